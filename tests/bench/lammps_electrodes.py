"""Sets fix coulombd/equilibrate against fix electrode/conp, on an input of LAMMPS's ELECTRODE package
with two electrodes, such as examples/PACKAGES/electrode/graph-il/in.conp. Prints a table.

Differences are from LAMMPS's row at the first step: RMS over the RMS of the electrodes' charges, and
of the other charges' forces. Set-up is the rest of the run's wall time, in seconds.
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

import daemon
import lammps_inputs as inputs
import numpy as np
from lammps_runs import Forces, Lammps, rms

CONP = r"(?m)^fix\s+(\S+)\s+(\S+)\s+electrode/conp\s+(\S+)\s+(\S+)\s+couple\s+(\S+)\s+(\S+)\s+symm on.*"
EQUILIBRATE = (
    r"fix \1 all coulombd/equilibrate"
    r" electrode \2 potential \3 eta \4 electrode \5 potential \6 eta \4"
)
CHARGES = """
write_dump all custom before q modify sort id format float %.12g
run 0 post no
write_dump all custom after q modify sort id format float %.12g
"""


def measure(
    lammps: Lammps, script: str, ranks: int, asked: argparse.Namespace
) -> tuple[Forces, Forces, str]:
    """The solved charges, the other charges' forces, and the row's last cells."""
    started = time.monotonic()
    timing = lammps.time(script + CHARGES, ranks, asked.steps, asked.seconds)
    rest = time.monotonic() - started - timing.steps * timing.step_ms / 1e3
    before, after = (
        np.loadtxt(lammps.folder / name, skiprows=9) for name in ("before", "after")
    )
    is_solved = before != after
    return (
        after[is_solved],
        timing.forces[~is_solved & (before != 0)],
        f"{timing.step_ms:.2f} | {rest:.1f} |",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("input", type=Path)
    parser.add_argument("--backend", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument(
        "--ranks",
        type=int,
        nargs="+",
        default=[1, 4, 16],
        help="LAMMPS's own fix gets the most",
    )
    parser.add_argument("--tolerances", type=float, nargs="+", default=[1e-4, 1e-6])
    parser.add_argument(
        "--seconds", type=int, default=1, help="of timed steps in each row"
    )
    parser.add_argument("--steps", type=int, default=2000, help="the most in each row")
    asked = parser.parse_args()
    stock = inputs.from_file(asked.input)
    ours, count = re.subn(CONP, EQUILIBRATE, stock)
    if count != 1:
        raise SystemExit(
            "the input needs one fix electrode/conp with `couple` and `symm on`"
        )
    build = asked.build.resolve()
    with (
        daemon.running(build, asked.backend, {}) as shared,
        tempfile.TemporaryDirectory() as folder,
    ):
        lammps = Lammps(Path(folder), build / "lib/coulombd", shared.endpoint)
        print(
            "| Fix | Ranks | Charges | Forces | Step, ms | Set-up |\n"
            + "|---" * 6
            + "|"
        )
        charges, forces, cells = measure(lammps, stock, max(asked.ranks), asked)
        print(f"| `electrode/conp` | {max(asked.ranks)} | | | {cells}", flush=True)
        for tolerance in asked.tolerances:
            script = inputs.with_kspace(ours, f"coulombd {tolerance} pairs yes")
            for ranks in asked.ranks:
                solved, found, cells = measure(lammps, script, ranks, asked)
                errors = (
                    rms(solved - charges) / rms(charges),
                    rms(found - forces) / rms(forces),
                )
                print(
                    f"| Ours at {tolerance:.0e} | {ranks} | {errors[0]:.1e} | {errors[1]:.1e} | {cells}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
