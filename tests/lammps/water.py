"""A small box of TIP4P water with two ions, whose molecules straddle the box's faces."""

import numpy as np

EDGE = 15.6


def data_file():
    random = np.random.default_rng(3)
    atoms, bonds, angles = [], [], []
    for molecule, corner in enumerate(np.ndindex(5, 5, 5), 1):
        centre = np.array(corner) * EDGE / 5 + random.uniform(-0.1, 0.1, 3)
        first = len(atoms) + 1
        if molecule in (7, 90):
            sites = [(3, 1 if molecule == 7 else -1, centre)]
        else:
            axes = np.linalg.qr(random.normal(size=(3, 3)))[0]
            sites = [(1, -1.04, centre)] + [
                (2, 0.52, centre + axes @ [0.586, side, 0]) for side in (0.757, -0.757)
            ]
            bonds += [f"1 {first} {first + 1}", f"1 {first} {first + 2}"]
            angles.append(f"1 {first + 1} {first} {first + 2}")
        atoms += [f"{molecule} {t} {q} {x} {y} {z}" for t, q, (x, y, z) in sites]
    sections = {"atom": atoms, "bond": bonds, "angle": angles}
    lines = ["water", ""] + [f"{len(rows)} {name}s" for name, rows in sections.items()]
    lines += ["3 atom types", "1 bond types", "1 angle types"]
    lines += [f"0 {EDGE} {axis}lo {axis}hi" for axis in "xyz"]
    for name, rows in sections.items():
        lines += ["", f"{name.title()}s", ""]
        lines += [f"{number} {row}" for number, row in enumerate(rows, 1)]
    return "\n".join(lines) + "\n"


def preamble(pair_style="lj/cut/tip4p/long 1 2 1 1 0.15 6 7", more=""):
    return f"""
        units real
        atom_style full
        pair_style {pair_style}
        pair_modify table 19 tabinner 0.5
        bond_style harmonic
        angle_style harmonic
        read_data water
        mass * 16
        bond_coeff 1 450 0.9572
        angle_coeff 1 55 104.52
        pair_coeff * * 0 1 {more}
        pair_coeff 1 1 0.155 3.15 {more}
        pair_coeff 1 3 0.1 2.9 {more}
        neighbor 1 bin
        neigh_modify delay 0
        THERMO
    """
