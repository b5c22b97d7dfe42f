"""Fits the mesh windows of method esp and writes kernels/tables/window_rungs.c."""

import argparse
import sys
from pathlib import Path

from .check import check
from .ladder import all_rungs
from .table import from_source, to_source

TABLE = Path(__file__).resolve().parents[2] / "kernels" / "tables" / "window_rungs.c"


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python3 -m tools.windows", description=__doc__
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="measure every rung of that file, and write nothing",
    )
    parser.add_argument(
        "--every",
        type=int,
        choices=range(1, 6),
        default=1,
        help="with --check: each of the five trials takes one rung in so many",
    )
    told = parser.parse_args()
    if told.check:
        return 0 if check(from_source(TABLE.read_text()), told.every) else 1
    rungs = []
    for rung in all_rungs():
        print(rung, flush=True)
        rungs.append(rung)
    TABLE.write_text(to_source(rungs))
    return 0


if __name__ == "__main__":
    sys.exit(main())
