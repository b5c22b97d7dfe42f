"""The systems of openmm_speed.py: proteins as in OpenMM's own benchmark, and tiled water."""

import gzip
import re
from collections import deque
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit

Vectors = NDArray[np.float64]

CUTOFF_NM = 0.9
NONBONDED_GROUP = 1
KJ_PER_MOL_IN_EV = 0.01036426966
EXAMPLES = Path(__file__).resolve().parents[2] / "client/examples"

# As in main.c: the shipped cube, and its copies along each axis.
WATERS = {
    "w3k": ("water1000.xyz", 1),
    "w24k": ("water1000.xyz", 2),
    "w96k": ("water500.xyz", 4),
    "w1m": ("water1000.xyz", 7),
}
# As in rigid_water.c, but in nm.
WATER_MASSES = [15.9994, 1.008, 1.008]
WATER_BONDS = [(0, 1, 0.09572), (0, 2, 0.09572), (1, 2, 0.15139)]


@dataclass(frozen=True)
class Protein:
    pdb: str
    force_field: tuple[str, ...]
    cutoff_nm: float = CUTOFF_NM
    switch_nm: float | None = None


PROTEINS = {
    "dhfr": Protein("5dfr_solv-cube_equil.pdb", ("amber99sb.xml", "tip3p.xml")),
    "apoa1": Protein(
        "apoa1.pdb",
        ("amber14/protein.ff14SB.xml", "amber14/lipid17.xml", "amber14/tip3p.xml"),
    ),
    "charmm": Protein(
        "5dfr_solv-cube_equil.pdb", ("charmm36.xml", "charmm36/water.xml"), 1.2, 1.0
    ),
}


@dataclass
class Model:
    """The system's non-bonded forces, and no others, are in NONBONDED_GROUP."""

    system: openmm.System
    positions: Vectors
    residues: NDArray[np.int64]  # of each atom


def plain(quantity: unit.Quantity) -> Any:
    """The value in nm, ps, kJ/mol and e."""
    return quantity.value_in_unit_system(unit.md_unit_system)


def forces_of(system: openmm.System, *kinds: type) -> list[Any]:
    return [force for force in system.getForces() if isinstance(force, kinds)]


def remove_forces(system: openmm.System, kind: type) -> None:
    for index in reversed(range(system.getNumForces())):
        if isinstance(system.getForce(index), kind):
            system.removeForce(index)


def call_for_each(method: Any, *columns: Any) -> None:
    """A loop in C, since a million atoms take four million calls."""
    deque(map(method, *columns), maxlen=0)


def tiled_water(file: str, copies: int) -> Model:
    path = EXAMPLES / file
    lattice = re.search(r'Lattice="(\S+)', path.read_text())
    assert lattice
    edge = float(lattice[1]) / 10
    columns = np.loadtxt(path, skiprows=2, usecols=range(1, 7))
    shifts = edge * np.indices([copies] * 3).reshape(3, -1).T
    positions = (shifts[:, None] + columns[:, :3] / 10).reshape(-1, 3)
    atoms, molecules = len(positions), len(positions) // 3
    sites = columns[:3, 3:] * [1, 0.1, 1 / KJ_PER_MOL_IN_EV]

    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*copies * edge * np.eye(3))
    force.setNonbondedMethod(force.PME)
    force.setCutoffDistance(CUTOFF_NM)
    force.setForceGroup(NONBONDED_GROUP)
    call_for_each(system.addParticle, WATER_MASSES * molecules)
    call_for_each(force.addParticle, *(row * molecules for row in sites.T.tolist()))
    for first, second, length in WATER_BONDS:
        ends = range(first, atoms, 3), range(second, atoms, 3)
        call_for_each(system.addConstraint, *ends, repeat(length))
        call_for_each(force.addException, *ends, repeat(0.0), repeat(1.0), repeat(0.0))
    system.addForce(force)
    system.addForce(openmm.CMMotionRemover())
    return Model(system, positions, np.arange(atoms) // 3)


def parametrised(protein: Protein, inputs: Path) -> Model:
    pdb = app.PDBFile(str(inputs / protein.pdb))
    system = app.ForceField(*protein.force_field).createSystem(
        pdb.topology,
        nonbondedMethod=app.PME,
        nonbondedCutoff=protein.cutoff_nm,
        switchDistance=protein.switch_nm,
        constraints=app.HBonds,
        hydrogenMass=1.5 * unit.amu,
    )
    for force in forces_of(system, openmm.NonbondedForce, openmm.CustomNonbondedForce):
        force.setForceGroup(NONBONDED_GROUP)
    residues = np.array([atom.residue.index for atom in pdb.topology.atoms()])
    return Model(system, plain(pdb.getPositions(asNumpy=True)), residues)


def load(name: str, inputs: Path | None, prepared: Path | None) -> Model:
    """A protein is read from prepared if it is there, and otherwise is left there."""
    if name in WATERS:
        return tiled_water(*WATERS[name])
    if prepared and (prepared / f"{name}.npz").exists():
        xml = gzip.decompress((prepared / f"{name}.xml.gz").read_bytes()).decode()
        with np.load(prepared / f"{name}.npz") as arrays:
            system = openmm.XmlSerializer.deserialize(xml)
            return Model(system, arrays["positions"], arrays["residues"])
    if not inputs:
        raise ValueError(f"{name} is not prepared, so it needs --inputs")
    model = parametrised(PROTEINS[name], inputs)
    if prepared:
        prepared.mkdir(parents=True, exist_ok=True)
        xml = openmm.XmlSerializer.serialize(model.system)
        (prepared / f"{name}.xml.gz").write_bytes(gzip.compress(xml.encode(), 6))
        np.savez_compressed(
            prepared / f"{name}.npz", positions=model.positions, residues=model.residues
        )
    return model


def make_alchemical(model: Model, residues: range, parameter: str) -> int:
    """Has a new global parameter scale the residues' charges, epsilons and 1-4 pairs.

    Returns the number of their atoms.
    """
    (force,) = forces_of(model.system, openmm.NonbondedForce)
    force.addGlobalParameter(parameter, 1)
    atoms = set(np.flatnonzero(np.isin(model.residues, residues)).tolist())
    for atom in sorted(atoms):
        charge, sigma, epsilon = map(plain, force.getParticleParameters(atom))
        force.setParticleParameters(atom, 0, sigma, 0)
        force.addParticleParameterOffset(parameter, atom, charge, 0, epsilon)
    for index in range(force.getNumExceptions()):
        first, second, *values = force.getExceptionParameters(index)
        if first in atoms or second in atoms:
            product, sigma, epsilon = map(plain, values)
            if product or epsilon:
                force.setExceptionParameters(index, first, second, 0, sigma, 0)
                force.addExceptionParameterOffset(parameter, index, product, 0, epsilon)
    return len(atoms)
