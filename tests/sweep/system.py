"""A set of charges, in angstrom and e, and its extended XYZ file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

COULOMB_CONSTANT = 14.399645478
PBC = {"periodic": "T T T", "slab": "T T F", "open": "F F F"}


@dataclass(frozen=True)
class System:
    """Molecules are whole, and their atoms exclude each other. A slab is open along z."""

    name: str
    boundary: Literal["periodic", "slab", "open"]
    edge: float  # of the cube, or of a slab's square
    positions: Array
    charges: Array
    molecules: NDArray[np.int64]


def write_xyz(system: System, path: Path) -> None:
    edge = system.edge
    keys = f'Lattice="{edge} 0 0 0 {edge} 0 0 0 {edge}" pbc="{PBC[system.boundary]}"'
    lines = [
        str(len(system.charges)),
        f"{keys} Properties=pos:R:3:charge:R:1:molecule:I:1",
    ]
    for (x, y, z), charge, molecule in zip(
        system.positions, system.charges, system.molecules
    ):
        lines.append(f"{x:.17g} {y:.17g} {z:.17g} {charge:.17g} {molecule}")
    path.write_text("\n".join(lines) + "\n")


def read_column(path: Path, name: str) -> Array:
    """A numeric column of a file that holds one frame."""
    _, header, *rows = path.read_text().splitlines()
    fields = header.split("Properties=")[1].split()[0].split(":")
    widths = [int(width) for width in fields[2::3]]
    index = fields[::3].index(name)
    first = sum(widths[:index])
    return np.loadtxt(rows, usecols=range(first, first + widths[index]))
