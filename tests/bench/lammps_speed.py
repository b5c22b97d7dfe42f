"""Times whole steps of LAMMPS through the plugin, against LAMMPS alone. Prints a table for each input.

The speed-up is over the fastest stock row, and the tolerance follows from that row's error. Errors
are RMS force errors at the first step, over the RMS Coulomb force. Times are milliseconds a step.
"""

import argparse
import tempfile
from pathlib import Path

import daemon
import lammps_inputs as inputs
from lammps_runs import SECTIONS, Failure, Lammps, Timing, rms

MODES = {"pairs": " pairs yes", "long-range": ""}
REFERENCE = "pppm 1e-6\nkspace_modify order 7"


def lines_of(variant: str) -> str:
    return "\n" + variant.replace(";", "\n") + "\n"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


class Table:
    def __init__(self, lammps: Lammps, script: str, asked: argparse.Namespace) -> None:
        self.lammps, self.script, self.asked = lammps, script, asked
        self.stock_ranks: int = max(asked.ranks)
        tight = inputs.with_kspace(script, REFERENCE) + "\npair_modify table 0\n"
        self.reference = lammps.forces(tight, self.stock_ranks)
        halved = lammps.forces(script + "\ndielectric 2\n", self.stock_ranks)
        self.coulomb_force = 2 * rms(self.reference - halved)

    def time(self, script: str, ranks: int) -> Timing:
        return self.lammps.time(script, ranks, self.asked.steps, self.asked.seconds)

    def error(self, timing: Timing) -> float:
        return rms(timing.forces - self.reference) / self.coulomb_force

    def stock_scripts(self) -> dict[str, str]:
        """Even with one thread, /omp styles can be faster than plain ones."""
        kspace = inputs.argument_of("kspace_style", self.script)
        pair = inputs.argument_of("pair_style", self.script).split()[0]
        styles = self.lammps.styles()
        scripts = {f"`{kspace}`": self.script}
        for suffix, start in ("opt", ""), ("omp", "package omp 1\n"):
            if f"{pair}/{suffix}" in styles:
                scripts[f"`{kspace}`, /{suffix}"] = (
                    f"{start}suffix {suffix}\n{self.script}"
                )
        return scripts | {
            f"{label}, `{variant}`": script + lines_of(variant)
            for variant in self.asked.stock_variant
            for label, script in scripts.items()
        }

    def add(self, label: str, ranks: int, timing: Timing, stock: Timing) -> None:
        error = self.error(timing)
        worse = ", above stock's" if error > 1.01 * self.error(stock) else ""
        print_row(
            label,
            ranks,
            f"{error:.2e}{worse}",
            f"{timing.step_ms:.2f}",
            f"{stock.step_ms / timing.step_ms:.2f}",
            *(f"{timing.sections_ms.get(name, 0):.2f}" for name in SECTIONS),
            timing.steps,
        )

    def add_ours(self, style: str, variant: str, stock: Timing) -> bool:
        """Returns whether it ran."""
        label = f"`{style}`" + (f", `{variant}`" if variant else "")
        script = inputs.with_kspace(self.script, style) + lines_of(variant)
        for ranks in self.asked.ranks:
            try:
                self.add(label, ranks, self.time(script, ranks), stock)
            except Failure as failure:
                print_row(label, ranks, f"Stopped: {failure}")
                return False
        return True

    def fill(self) -> bool:
        """Returns whether every row ran."""
        titles = [
            "`kspace_style`",
            "Ranks",
            "Error",
            "Step",
            "Speed-up",
            *SECTIONS,
            "Steps",
        ]
        print_row(*titles)
        print("|---" * len(titles) + "|")
        timings = {
            label: self.time(script, self.stock_ranks)
            for label, script in self.stock_scripts().items()
        }
        stock = min(timings.values(), key=lambda timing: timing.step_ms)
        for label, timing in timings.items():
            self.add(label, self.stock_ranks, timing, stock)

        # Rounding to two digits adds at most 5%.
        tolerance = self.asked.tolerance or 0.95 * self.error(stock)
        ran = [
            self.add_ours(f"coulombd {tolerance:.1e}{MODES[mode]}", variant, stock)
            for mode in self.asked.modes or MODES
            for variant in ["", *self.asked.variant]
        ]
        return all(ran)


def script_of(name: str, lammps: Lammps, copies: int) -> str:
    if name != "melt":
        return inputs.from_file(Path(name))
    lammps.run(inputs.MELTING, 1)
    return inputs.melt(lammps.folder / "melt.data", copies)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path)
    add(
        "inputs",
        nargs="+",
        help="a script such as bench/in.rhodo, or `melt` for silica",
    )
    add("--backend", default="cuda", choices=("cuda", "cpu"))
    add("--ranks", type=int, nargs="+", default=[1, 4, 16], help="stock gets the most")
    add("--modes", nargs="+", choices=MODES, help="by default both")
    add(
        "--tolerance", type=float, help="in place of the one that matches stock's error"
    )
    add("--seconds", type=int, default=1, help="of timed steps in each row")
    add("--steps", type=int, default=2000, help="the most in each row")
    add(
        "--copies",
        type=int,
        default=3,
        help="of the melt's 1,152 atoms, along each axis",
    )
    for flag, whose in ("--variant", "the plugin's"), ("--stock-variant", "stock's"):
        about = f"repeats {whose} rows with these lines, parted by `;`, before the run"
        add(flag, action="append", default=[], metavar="LINES", help=about)
    asked = parser.parse_args()
    if min(*asked.ranks, asked.seconds, asked.steps, asked.copies) < 1:
        parser.error("ranks, seconds, steps and copies must be 1 or more")
    return asked


def main() -> None:
    asked = parse()
    build = asked.build.resolve()
    all_ran = True
    with (
        daemon.running(build, asked.backend, {}) as shared,
        tempfile.TemporaryDirectory() as folder,
    ):
        lammps = Lammps(Path(folder), build / "lib/coulombd", shared.endpoint)
        for name in asked.inputs:
            table = Table(lammps, script_of(name, lammps, asked.copies), asked)
            print(f"\n{Path(name).name}, {len(table.reference):,} atoms\n")
            all_ran &= table.fill()
    if not all_ran:
        raise SystemExit("some rows did not run")


if __name__ == "__main__":
    main()
