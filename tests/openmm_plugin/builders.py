"""Small, seeded systems. Their Ewald tolerance is so tight that stock OpenMM is exact."""

import copy
import itertools
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import openmm
from openmm import NonbondedForce, app, unit

METHODS = ["NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "Ewald", "PME", "LJPME"]
TIGHT = 1e-6
CUTOFF, SWITCH = 0.9, 0.7
# Cells and positions are exact in float, also when moved by some tens of cells.
BOX = np.diag([2, 2.125, 2.25])
TRICLINIC = np.array([[2, 0, 0], [0.375, 2.125, 0], [-0.25, 0.5, 2.25]])
GRAIN = 2.0**-14

CHAINS, IONS = 36, 12
FIRST_ION = 4 * CHAINS
CHAIN = np.array([[-0.11, 0.12, 0], [-0.075, 0, 0], [0.075, 0, 0], [0.14, -0.1, 0.08]])
CHAIN_SPRINGS = [(0, 1), (1, 2), (2, 3), (0, 2), (1, 3)]
# Charge, sigma and epsilon. The two kinds of chain are alike in masses and bonds, so that only
# these keep a GPU platform from swapping them when it sorts its atoms. The site without an
# epsilon has too small a charge to pull anything through its neighbours' repulsion.
CHAIN_SITES = [
    [(0.4, 0.25, 0.3), (-0.5, 0.32, 0.6), (0.45, 0.3, 0.4), (-0.35, 0.28, 0.7)],
    [(-0.6, 0.29, 0.8), (0, 0.31, 0.5), (0.1, 0.2, 0), (0.5, 0.29, 0.3)],
]
ION_SITES = [(1, 0.26, 0.4), (-1, 0.33, 0.5), (0, 0.3, 1)]


def plain(quantity):
    """The value in nm, ps, kJ/mol and e."""
    return quantity.value_in_unit_system(unit.md_unit_system)


def forces_of(system, kind):
    return [force for force in system.getForces() if isinstance(force, kind)]


@dataclass
class Model:
    system: openmm.System
    positions: np.ndarray

    @property
    def force(self):
        return forces_of(self.system, NonbondedForce)[0]

    @property
    def table(self):
        return forces_of(self.system, openmm.CustomNonbondedForce)[0]


def scatter(shapes, cell, seed, gap=0.28):
    """Places the molecules at random, with a gap between any two in the periodic cell."""
    random = np.random.default_rng(seed)
    placed = np.empty((0, 3))
    for shape in shapes:
        while True:
            turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
            trial = shape @ turn + random.uniform(size=3) @ cell
            apart = (trial[:, None] - placed) @ np.linalg.inv(cell)
            if (np.linalg.norm((apart - apart.round()) @ cell, axis=2) > gap).all():
                break
        placed = np.r_[placed, trial]
    return (placed / GRAIN).round() * GRAIN


def fluid_positions(cell, seed=1):
    return scatter([CHAIN] * CHAINS + [np.zeros((1, 3))] * IONS, cell, seed)


def fluid(method="PME", cell=None, seed=1):
    """Chains of four atoms with a scaled 1-4 pair, and then cations, anions and neutral atoms."""
    if cell is None:
        cell = BOX if method == "Ewald" else TRICLINIC
    system, force = openmm.System(), NonbondedForce()
    springs = openmm.HarmonicBondForce()
    system.setDefaultPeriodicBoxVectors(*cell)
    force.setNonbondedMethod(getattr(force, method))
    force.setCutoffDistance(CUTOFF)
    force.setSwitchingDistance(SWITCH)
    force.setEwaldErrorTolerance(TIGHT)
    force.setUseDispersionCorrection(False)
    for site in np.resize(CHAIN_SITES, (FIRST_ION, 3)).tolist() + ION_SITES * 4:
        system.addParticle(14)
        force.addParticle(*site)
    starts = range(0, FIRST_ION, 4)
    for start, (i, j) in itertools.product(starts, CHAIN_SPRINGS):
        length = np.linalg.norm(CHAIN[i] - CHAIN[j])
        springs.addBond(start + i, start + j, length, 5e4)
    bonds = [(start + i, start + i + 1) for start in starts for i in range(3)]
    force.createExceptionsFromBonds(bonds, 1 / 1.2, 0.5)
    system.addForce(force)
    system.addForce(springs)
    return Model(system, fluid_positions(cell, seed))


def exceptions_of(force):
    """Rows of two particles, a charge product, sigma and epsilon."""
    rows = map(force.getExceptionParameters, range(force.getNumExceptions()))
    return [(i, j, *map(plain, values)) for i, j, *values in rows]


def exception_between(force, first, second):
    pairs = [{*row[:2]} for row in exceptions_of(force)]
    return pairs.index({first, second})


def change_particle(force, index, **changes):
    values = map(plain, force.getParticleParameters(index))
    old = dict(zip(("charge", "sigma", "epsilon"), values))
    force.setParticleParameters(index, *(old | changes).values())


def add_offsets(force):
    """Two parameters act on particles and exceptions. Some values are 0 where one is 0."""
    force.addGlobalParameter("a", 0.5)
    force.addGlobalParameter("b", 0)
    for atom in range(4):
        charge, _, epsilon = map(plain, force.getParticleParameters(atom))
        change_particle(force, atom, charge=0, epsilon=0)
        force.addParticleParameterOffset("a", atom, charge, 0, epsilon)
    force.addParticleParameterOffset("a", FIRST_ION, -0.7, 0.02, 0.3)
    force.addParticleParameterOffset("b", FIRST_ION, 0.2, -0.05, 0.1)
    force.addParticleParameterOffset("b", 6, 0, 0.05, 0.4)
    one_four, excluded = (
        exception_between(force, 8, 11),
        exception_between(force, 8, 10),
    )
    force.addExceptionParameterOffset("a", one_four, 0.2, 0.02, 0.5)
    force.addExceptionParameterOffset("b", excluded, -0.1, -0.8, 0.3)


def custom_pairs(model, expression):
    """A force without particles yet, with the NonbondedForce's cutoff and exclusions."""
    custom, force = openmm.CustomNonbondedForce(expression), model.force
    custom.setNonbondedMethod(min(force.getNonbondedMethod(), custom.CutoffPeriodic))
    custom.setCutoffDistance(force.getCutoffDistance())
    for first, second, *_ in exceptions_of(force):
        custom.addExclusion(first, second)
    model.system.addForce(custom)
    return custom


def add_soft_repulsion(model):
    """A CustomNonbondedForce that coulombd does not know."""
    custom = custom_pairs(model, "30*(1-r/0.9)^2")
    for _ in model.positions:
        custom.addParticle([])
    return custom


def move_lennard_jones_to_a_table(model):
    """As ForceField does for CHARMM, with one pair of types off the combination rule."""
    force = model.force
    sites = [force.getParticleParameters(i) for i in range(force.getNumParticles())]
    kinds, types = np.unique(
        [(plain(s), plain(e)) for _, s, e in sites], axis=0, return_inverse=True
    )
    sigmas = np.add.outer(kinds[:, 0], kinds[:, 0]) / 2
    epsilons = np.outer(kinds[:, 1], kinds[:, 1]) ** 0.5
    sigmas[1, 4] = sigmas[4, 1] = 0.33
    epsilons[1, 4] = epsilons[4, 1] = 1.5
    table = custom_pairs(model, "acoef(type1, type2)/r^12 - bcoef(type1, type2)/r^6;")
    for name, power in ("acoef", 12), ("bcoef", 6):
        values = (4 * epsilons * sigmas**power).ravel().tolist()
        function = openmm.Discrete2DFunction(len(kinds), len(kinds), values)
        table.addTabulatedFunction(name, function)
    table.addPerParticleParameter("type")
    table.setSwitchingDistance(SWITCH)
    for index, kind in enumerate(types.ravel().tolist()):
        table.addParticle([kind])
        change_particle(force, index, sigma=1, epsilon=0)
    return table


def water(*files):
    """Sixty rigid molecules, with the extra particles of their force field."""
    shape = np.array([[0, 0, 0], [0.0757, 0.0586, 0], [-0.0757, 0.0586, 0]])
    topology = app.Topology()
    chain = topology.addChain()
    for _ in range(60):
        residue = topology.addResidue("HOH", chain)
        oxygen = topology.addAtom("O", app.element.oxygen, residue)
        for name in "H1", "H2":
            topology.addBond(
                oxygen, topology.addAtom(name, app.element.hydrogen, residue)
            )
    topology.setPeriodicBoxVectors(BOX)
    positions = [openmm.Vec3(*row) for row in scatter([shape] * 60, BOX, 2, gap=0.24)]
    modeller = app.Modeller(topology, positions * unit.nanometer)
    return parametrised(modeller, files, nonbondedCutoff=CUTOFF)


def protein(*files):
    """The villin headpiece that OpenMM ships, which is charged, and a few of its waters."""
    return copy.deepcopy(_protein(files))


@cache
def _protein(files):
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data/test.pdb"))
    modeller = app.Modeller(pdb.topology, pdb.positions)
    residues = list(modeller.topology.residues())
    waters = [residue for residue in residues if residue.name == "HOH"]
    kept = {*residues[:35], *waters[:60]}
    modeller.delete([residue for residue in residues if residue not in kept])
    return parametrised(modeller, files, nonbondedCutoff=1.2, switchDistance=1.0)


def parametrised(modeller, files, **options):
    field = app.ForceField(*files)
    modeller.addExtraParticles(field)
    system = field.createSystem(
        modeller.topology, app.PME, ewaldErrorTolerance=TIGHT, **options
    )
    return Model(system, np.array(plain(modeller.positions)))
