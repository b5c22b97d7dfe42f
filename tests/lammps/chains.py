"""A small liquid of charged chains of five atoms, with gaps between the atom IDs."""

from dataclasses import dataclass

import numpy as np

CHARGES = [0.6, -0.5, 0.3, -0.8, 0.4]
TYPES = [1, 2, 3, 2, 1]
EDGE = 15.0


@dataclass
class Units:
    """An ångström, a kcal/mol and the electron's charge in one of LAMMPS's unit systems."""

    name: str = "real"
    length: float = 1
    energy: float = 1
    charge: float = 1


def data_file(units):
    random = np.random.default_rng(7)
    atoms, bonds = [], []
    for chain, corner in enumerate(np.ndindex(2, 4, 4)):
        start = (np.array(corner) + [0.1, 0.4, 0.4]) * EDGE / [2, 4, 4]
        for link, (charge, kind) in enumerate(zip(CHARGES, TYPES)):
            place = (
                start
                + [1.2 * link, 0.8 * (link % 2), 0]
                + random.uniform(-0.15, 0.15, 3)
            )
            number = 7 * chain + link + 2
            columns = np.append(charge * units.charge, place * units.length)
            atoms.append(f"{number} {chain + 1} {kind} {' '.join(map(str, columns))}")
            if link:
                bonds.append(f"{len(bonds) + 1} 1 {number - 1} {number}")
    box = [f"0 {EDGE * units.length} {axis}lo {axis}hi" for axis in "xyz"]
    head = [
        f"{len(atoms)} atoms",
        f"{len(bonds)} bonds",
        "3 atom types",
        "1 bond types",
        *box,
    ]
    return "\n".join(
        ["chains", "", *head, "\nAtoms\n", *atoms, "\nBonds\n", *bonds, ""]
    )


def preamble(units, boundary="p p p", pair_style=None):
    length, energy = units.length, units.energy
    pair_style = pair_style or f"lj/cut/coul/long {6 * length} {7 * length}"
    return f"""
        units {units.name}
        atom_style full
        boundary {boundary}
        special_bonds lj 0 0 0.5 coul 0 0 0.8333
        pair_style {pair_style}
        pair_modify table 0
        bond_style harmonic
        read_data chains extra/angle/types 1 extra/bond/per/atom 2 extra/special/per/atom 20
        mass * 12
        bond_coeff 1 {30 * energy / length**2} {1.45 * length}
        pair_coeff 1 1 {0.10 * energy} {2.6 * length}
        pair_coeff 2 2 {0.15 * energy} {3.0 * length}
        pair_coeff 3 3 {0.05 * energy} {2.2 * length}
        pair_coeff 1 3 {0.20 * energy} {2.5 * length}
        neighbor {length} bin
        neigh_modify delay 0
        THERMO
    """
