"""Tabulates a step of water with widths, dipoles and quadrupoles against point charges.

All have the same tolerance. Points and widths bring only their positions to a step, and
the others their sources too. The quadrupoles come with dipoles. The error is that of the
last step's Coulomb forces, against a sum 100 times tighter; engine_error is the engine's
own measurement. Any other arguments, such as --vdw none or --tolerance 1e-4, go to
coulomb-bench.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from columns import Columns

Line = dict[str, Any]


def print_times(lines: list[Line]) -> None:
    setting = "{system}, {variant}, on {device}: {atoms} atoms, tolerance {tolerance:g}"
    print(f"{setting}, {{precision}} precision, vdw {{vdw}}".format(**lines[0]))
    table = Columns(
        sources=(11, ""),
        mean_us=(8, ".1f"),
        median_us=(8, ".1f"),
        ratio=(5, ".2f"),
        target=(3, ".1f"),
        method=(5, ""),
        order=(2, ""),
        grid=(11, "grid"),
        cutoff=(5, ".2f"),
        error=(8, ".2e"),
        engine_error=(8, ".2e"),
        rechosen=(3, ""),
        create_ms=(5, ".0f"),
    )
    for line in lines:
        errors = {
            "error": line["rel_rms_error"],
            "engine_error": line["measured_error"],
        }
        table.add(line | errors)


def print_stages(lines: list[Line]) -> None:
    print("\nMicroseconds by stage, in further steps that the engine timed:")
    stages = {name: (7, ".1f") for line in lines for name in line["stage_us"]}
    table = Columns(sources=(11, ""), **stages)
    for line in lines:
        table.add(line | line["stage_us"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("build", type=Path)
    add("--backend", choices=("cuda", "cpu"), default="cuda")
    add("--system", default="w24k", help="one of coulomb-bench's (default w24k)")
    add("--seconds", default="0.2", help="of timed steps for each row (default 0.2)")
    told, extra = parser.parse_known_args()
    command = [told.build / "bin/coulomb-bench", "--multipoles", "--server", "embedded"]
    command += ["--backend", told.backend, "--systems", told.system]
    command += ["--variants", "device" if told.backend == "cuda" else "in-place"]
    command += ["--seconds", told.seconds, *extra]
    run = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if lines := [json.loads(text) for text in run.stdout.splitlines()]:
        print_times(lines)
        print_stages(lines)
    return run.returncode


if __name__ == "__main__":
    sys.exit(main())
