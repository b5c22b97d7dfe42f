"""Times LAMMPS's peptide example, replicated, alone and through the plugin. Prints a table."""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path


def script(example: Path, plugin: Path, kspace: str, copies: int, steps: int) -> str:
    """The example with another kspace style. Its first, short run is not timed."""
    text = (example / "in.peptide").read_text()
    for old, new in [
        (r"kspace_style.*", f"plugin load {plugin}\nkspace_style {kspace}"),
        (
            r"read_data.*",
            f"read_data {example}/data.peptide\nreplicate {copies} {copies} {copies}",
        ),
        (r"(?m)^run\s+300", f"run 10\nrun {steps}"),
    ]:
        text = re.sub(old, new, text)
    return text


def measure(text: str, ranks: int) -> tuple[int, float, float]:
    """The atoms, and the milliseconds of a step in all and in the pair, list and kspace parts."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "script").write_text(text)
        command = ["mpiexec", "-n", str(ranks), "lmp", "-in", "script", "-nocite"]
        ended = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
    if ended.returncode:
        raise SystemExit(ended.stdout[-2000:])
    last = ended.stdout[ended.stdout.rindex("Loop time of") :]
    loop = re.match(
        r"Loop time of (\S+) on \d+ procs for (\d+) steps with (\d+) atoms", last
    )
    assert loop
    parts = re.findall(r"(?m)^(?:Pair|Neigh|Kspace) *\|[^|]*\|([^|]*)", last)
    scale = 1e3 / int(loop[2])
    return int(loop[3]), float(loop[1]) * scale, sum(map(float, parts)) * scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("peptide", type=Path, help="LAMMPS's examples/peptide")
    parser.add_argument("--backend", default="cuda", choices=("cuda", "cpu"))
    parser.add_argument("--copies", type=int, default=3, help="along each axis")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--ranks", default="1,4")
    asked = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    plugin = asked.build.resolve() / "lib/coulombd/coulombdplugin.so"
    ours = f"coulombd 1e-4 backend {asked.backend}"

    print("| Atoms | Ranks | `kspace_style` | Step, ms | Non-bonded, ms | Speed-up |")
    print("|---|---|---|---|---|---|")
    for ranks in map(int, asked.ranks.split(",")):
        alone = None
        for kspace in ("pppm 1e-4", ours, f"{ours} pairs yes"):
            text = script(
                asked.peptide.resolve(), plugin, kspace, asked.copies, asked.steps
            )
            atoms, step, nonbonded = measure(text, ranks)
            alone = alone or step
            figures = f"{step:.2f} | {nonbonded:.2f} | {alone / step:.1f}"
            print(f"| {atoms:,} | {ranks} | `{kspace}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
