"""Holds `coulomb eval` to each tolerance on four systems, and prints a JSON line a run.

Other arguments, such as --backend cuda or --method esp, go to `coulomb eval`.
Exits with 1 if a force error is over its tolerance, or a liquid's is needlessly far under.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import samples
from reference import exact_forces
from system import Array, System, read_column, write_xyz

TOLERANCES = [1e-3, 5e-4, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9]

# At everyday tolerances, accuracy that nobody asked for is time wasted.
LIQUIDS = {"water", "salt"}
LEAST_EVERYDAY_TOLERANCE = 1e-4
MOST_OVERSHOOT = 5


def evaluate(command: list[str], system: System, tolerance: float) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "system.xyz"
        write_xyz(system, path)
        subprocess.run(
            [*command, path, "-o", path, "--tolerance", str(tolerance)],
            check=True,
            capture_output=True,
            text=True,
        )
        return read_column(path, "forces")


def verdict_on(name: str, tolerance: float, error: float) -> str:
    if not error <= tolerance:
        return "over the tolerance"
    is_everyday = name in LIQUIDS and tolerance >= LEAST_EVERYDAY_TOLERANCE
    if is_everyday and error < tolerance / MOST_OVERSHOOT:
        return "needlessly exact"
    return "ok"


def sweep(name: str, command: list[str], system: System, exact: Array) -> bool:
    has_passed = True
    for tolerance in TOLERANCES:
        try:
            forces = evaluate(command, system, tolerance)
            error = float(np.linalg.norm(forces - exact) / np.linalg.norm(exact))
            verdict = verdict_on(name, tolerance, error)
        except subprocess.CalledProcessError as failure:
            error, verdict = None, failure.stderr.strip()
        run = {"system": name, "atoms": len(exact), "tolerance": tolerance}
        print(json.dumps(run | {"error": error, "verdict": verdict}), flush=True)
        has_passed &= verdict == "ok"
    return has_passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--coulomb", default="coulomb", metavar="PATH")
    parser.add_argument("--method", default="auto")
    arguments, extra = parser.parse_known_args()
    command = [arguments.coulomb, "eval", *extra, "--method"]

    has_passed = True
    for make in (
        samples.water,
        samples.molten_salt,
        samples.droplet,
        samples.charged_wall,
    ):
        system = make()
        exact = exact_forces(system)
        has_passed &= sweep(system.name, [*command, arguments.method], system, exact)
        if system.boundary == "open" and arguments.method == "auto":
            # Left to itself, the daemon may sum so small a system directly.
            has_passed &= sweep("droplet on a mesh", [*command, "esp"], system, exact)
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
