"""One fluid, written in the formats of CHARMM, Amber and GROMACS and read by OpenMM's readers."""

import itertools
import math

import numpy as np
from builders import BOX, CHAINS, CUTOFF, FIRST_ION, IONS, TIGHT, Model, fluid_positions
from openmm import app, unit

# Sigma in nm and epsilon in kJ/mol.
TYPES = {"CA": (0.3, 0.5), "CB": (0.26, 0.3), "CC": (0.2, 0.0), "NA": (0.28, 0.7)}
FIXED_PAIR, FIXED_VALUES = ("CA", "NA"), (0.33, 1.4)
# Type and charge. The ions leave a net charge.
CHAIN_ATOMS = [("CA", -0.5), ("CC", 0.4), ("CB", 0.3), ("CB", -0.3)]
ION = ("NA", 0.5)
ATOMS = CHAIN_ATOMS * CHAINS + [ION] * IONS
RESIDUE_STARTS = [*range(0, FIRST_ION, 4), *range(FIRST_ION, len(ATOMS))]
KJ_IN_KCAL, RMIN_IN_SIGMAS = 4.184, 2 ** (1 / 6)


def runs_of(length):
    """The bonds, angles or dihedrals of all chains."""
    starts = itertools.product(range(0, FIRST_ION, 4), range(5 - length))
    return [range(chain + i, chain + i + length) for chain, i in starts]


def model_from(reader, *arguments, **options):
    usual = {"nonbondedMethod": app.PME, "ewaldErrorTolerance": TIGHT}
    options = usual | {"nonbondedCutoff": CUTOFF * unit.nanometer} | options
    return Model(reader.createSystem(*arguments, **options), fluid_positions(BOX))


def charmm(folder, nbfix=True, **options):
    def section(title, rows):
        return f"\n{len(rows):8d} !{title}\n" + "".join(f"{row}\n" for row in rows)

    residues = np.searchsorted(RESIDUE_STARTS, range(len(ATOMS)), "right")
    atoms = [
        f"{i + 1} A {residue} MOL C{i % 4} {kind} {charge} 14.0 0"
        for i, (residue, (kind, charge)) in enumerate(zip(residues, ATOMS))
    ]
    psf = "PSF\n" + section("NTITLE", ["* fluid"]) + section("NATOM", atoms)
    for title, length in ("NBOND", 2), ("NTHETA", 3), ("NPHI", 4):
        rows = [" ".join(str(i + 1) for i in run) for run in runs_of(length)]
        psf += section(title, rows)
    for title in "NIMPHI", "NDON", "NACC":
        psf += section(title, []) + "\n"
    psf += "\n1 0 !NGRP NST2\n0 0 0\n\n0 0 !NUMLP NUMLPH\n\n"
    (folder / "fluid.psf").write_text(psf)

    def well(sigma, epsilon):
        return f"{-epsilon / KJ_IN_KCAL} {10 * RMIN_IN_SIGMAS * sigma}"

    kinds = [kind for kind, _ in CHAIN_ATOMS]
    lines = ["ATOMS", *(f"MASS {i + 1} {kind} 14.0" for i, kind in enumerate(TYPES))]
    lines += ["BONDS", *(" ".join(kinds[i : i + 2]) + " 50 1.4" for i in range(3))]
    lines += ["ANGLES", *(" ".join(kinds[i : i + 3]) + " 20 112" for i in range(2))]
    lines += ["DIHEDRALS", " ".join(kinds) + " 0.1 3 0", "NONBONDED"]
    for kind, (sigma, epsilon) in TYPES.items():
        own, one_four = well(sigma / 2, epsilon), well(0.45 * sigma, 0.6 * epsilon)
        lines.append(f"{kind} 0 {own} 0 {one_four}")
    if nbfix:
        lines += ["NBFIX", f"{' '.join(FIXED_PAIR)} {well(*FIXED_VALUES)}"]
    (folder / "fluid.prm").write_text("\n".join([*lines, "END\n"]))

    reader = app.CharmmPsfFile(str(folder / "fluid.psf"))
    reader.setBox(*BOX.diagonal().tolist())
    parameters = app.CharmmParameterSet(str(folder / "fluid.prm"))
    return model_from(reader, parameters, **options)


def amber(folder, nbfix=True, **options):
    names, count = list(TYPES), len(TYPES)
    wells = []
    for first, second in itertools.product(names, repeat=2):
        (s, e), (t, f) = TYPES[first], TYPES[second]
        is_fixed = nbfix and {first, second} == set(FIXED_PAIR)
        wells.append(FIXED_VALUES if is_fixed else ((s + t) / 2, math.sqrt(e * f)))

    def coefficients(power):
        return [4 * e / KJ_IN_KCAL * (10 * s) ** power for s, e in wells]

    def terms(length):
        return [word for run in runs_of(length) for word in [*(3 * i for i in run), 1]]

    later = [range(i + 2, i // 4 * 4 + 5) for i in range(FIRST_ION)] + [[]] * IONS
    excluded = [list(atoms) or [0] for atoms in later]
    pointers = [0] * 31
    pointers[0], pointers[1], pointers[11] = len(ATOMS), count, len(RESIDUE_STARTS)
    pointers[27] = 1  # periodic
    sections = {
        "POINTERS": pointers,
        "ATOM_NAME": [f"C{i % 4}" for i in range(len(ATOMS))],
        "CHARGE": [18.2223 * charge for _, charge in ATOMS],
        "MASS": [14] * len(ATOMS),
        "ATOM_TYPE_INDEX": [names.index(kind) + 1 for kind, _ in ATOMS],
        "AMBER_ATOM_TYPE": [kind for kind, _ in ATOMS],
        "NUMBER_EXCLUDED_ATOMS": map(len, excluded),
        "EXCLUDED_ATOMS_LIST": itertools.chain(*excluded),
        "NONBONDED_PARM_INDEX": range(1, count**2 + 1),
        "LENNARD_JONES_ACOEF": coefficients(12),
        "LENNARD_JONES_BCOEF": coefficients(6),
        "RESIDUE_LABEL": ["MOL"] * len(RESIDUE_STARTS),
        "RESIDUE_POINTER": [start + 1 for start in RESIDUE_STARTS],
        "BONDS_WITHOUT_HYDROGEN": terms(2),
        "BOND_FORCE_CONSTANT": [50],
        "BOND_EQUIL_VALUE": [1.4],
        "ANGLES_WITHOUT_HYDROGEN": terms(3),
        "ANGLE_FORCE_CONSTANT": [20],
        "ANGLE_EQUIL_VALUE": [1.95],
        "DIHEDRALS_WITHOUT_HYDROGEN": terms(4),
        "DIHEDRAL_FORCE_CONSTANT": [0.1],
        "DIHEDRAL_PERIODICITY": [3],
        "DIHEDRAL_PHASE": [0],
        "BOX_DIMENSIONS": [90, *10 * BOX.diagonal()],
    }
    sections |= {
        f"{kind}_INC_HYDROGEN": [] for kind in ("BONDS", "ANGLES", "DIHEDRALS")
    }
    sections |= {"HBOND_ACOEF": [], "HBOND_BCOEF": []}
    lines = ["%VERSION 1"]
    for flag, values in sections.items():
        lines += [f"%FLAG {flag}", "%FORMAT(1a80)", *map(str, values)]
    (folder / "fluid.prmtop").write_text("\n".join(lines) + "\n")
    return model_from(app.AmberPrmtopFile(str(folder / "fluid.prmtop")), **options)


def gromacs(folder, nbfix=True, rule=2, **options):
    """The combination rule is 1 or 3 for geometric means, and 2 for Lorentz and Berthelot's."""

    def well(sigma, epsilon):
        if rule == 1:
            return f"{4 * epsilon * sigma**6} {4 * epsilon * sigma**12}"
        return f"{sigma} {epsilon}"

    def atoms(sites):
        rows = enumerate(sites, 1)
        return [f"{i} {kind} 1 MOL C{i} {i} {q} 14.0" for i, (kind, q) in rows]

    sections = [
        ("defaults", [f"1 {rule} yes 0.5 0.8333"]),
        ("atomtypes", [f"{k} 6 14.0 0.0 A {well(*v)}" for k, v in TYPES.items()]),
        ("nonbond_params", [f"{' '.join(FIXED_PAIR)} 1 {well(*FIXED_VALUES)}"] * nbfix),
        ("moleculetype", ["CHAIN 3"]),
        ("atoms", atoms(CHAIN_ATOMS)),
        ("bonds", [f"{i} {i + 1} 1 0.14 4e4" for i in (1, 2, 3)]),
        ("pairs", ["1 4 1"]),
        ("angles", [f"{i} {i + 1} {i + 2} 1 112 160" for i in (1, 2)]),
        ("dihedrals", ["1 2 3 4 1 0 0.4 3"]),
        ("moleculetype", ["ION 3"]),
        ("atoms", atoms([ION])),
        ("system", ["fluid"]),
        ("molecules", [f"CHAIN {CHAINS}", f"ION {IONS}"]),
    ]
    lines = [line for title, rows in sections for line in [f"[ {title} ]", *rows]]
    (folder / "fluid.top").write_text("\n".join(lines) + "\n")
    reader = app.GromacsTopFile(str(folder / "fluid.top"), periodicBoxVectors=BOX)
    return model_from(reader, **options)
