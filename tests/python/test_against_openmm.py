"""Multipoles and solvers against OpenMM's Reference platform, in nm and kJ/mol."""

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close
from multipole_sets import moments

openmm = pytest.importorskip("openmm")

K = coulombd.COULOMB_CONSTANTS["kJ/mol-nm"]
OPTIONS = {"units": "kJ/mol-nm", "tolerance": 1e-8}
CELL = np.array([[1.3, 0, 0], [0.2, 1.4, 0], [-0.3, 0.1, 1.5]])
CUTOFF, ALPHA, GRID = 0.64, 6.0, [80, 80, 90]
# On AMOEBA's mesh a quadrupole's force converges only as the spacing squared, and in CELL
# is off by 4e-3. In a cell so many times wider, the mesh has less of that force, and the
# images still give 3e-3 of it.
WIDER = 6
ATOMS = 18

_random = np.random.default_rng(0)
_sites = np.array(list(np.ndindex(2, 3, 3))) + _random.uniform(0.3, 0.7, (ATOMS, 3))
POSITIONS = _sites / [2, 3, 3] @ CELL
CHARGES = _random.uniform(-1, 1, ATOMS)
CHARGES -= CHARGES.mean()
ALPHAS = _random.uniform(1e-3, 4e-3, ATOMS)
_, DIPOLES, QUADRUPOLES = moments(ATOMS, length=0.4).values()


def plain(values):
    if openmm.unit.is_quantity(values):
        values = values.value_in_unit_system(openmm.unit.md_unit_system)
    return np.array(values)


def context_with(force, cell=CELL):
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors(*cell)
    for _ in range(ATOMS):
        system.addParticle(1)
    system.addForce(force)
    platform = openmm.Platform.getPlatform("Reference")
    context = openmm.Context(system, openmm.VerletIntegrator(1e-3), platform)
    context.setPositions(POSITIONS)
    return context


def assert_agrees(result, context):
    state = context.getState(energy=True, forces=True)
    assert result.energy == pytest.approx(plain(state.getPotentialEnergy()), rel=1e-5)
    assert_close(result.forces, plain(state.getForces(asNumpy=True)), 1e-5)


def amoeba(is_periodic, alphas):
    """With moments in the laboratory's frame, and no damping."""
    force = openmm.AmoebaMultipoleForce()
    for charge, dipole, quadrupole, alpha in zip(CHARGES, DIPOLES, QUADRUPOLES, alphas):
        force.addMultipole(
            *(charge, dipole.tolist(), quadrupole.ravel().tolist()),
            *(force.NoAxisType, -1, -1, -1, 0.39, 0, alpha),
        )
    force.setPolarizationType(force.Mutual)
    force.setMutualInducedTargetEpsilon(1e-8)
    if is_periodic:
        force.setNonbondedMethod(force.PME)
        force.setCutoffDistance(CUTOFF * WIDER)
        force.setPMEParameters(ALPHA / WIDER, *GRID)
    return force


def multipoles(is_periodic):
    sources = {"dipoles": DIPOLES, "quadrupoles": QUADRUPOLES}
    cell = WIDER * CELL if is_periodic else None
    return coulombd.System(POSITIONS, CHARGES, cell, **sources, **OPTIONS)


@pytest.mark.parametrize("is_periodic", [True, False])
def test_amoebas_fixed_moments(is_periodic):
    context = context_with(amoeba(is_periodic, 0 * ALPHAS), WIDER * CELL)
    assert_agrees(multipoles(is_periodic).evaluate(), context)


@pytest.mark.parametrize("is_periodic", [True, False])
def test_amoebas_induced_dipoles(is_periodic):
    force = amoeba(is_periodic, ALPHAS)
    context = context_with(force, WIDER * CELL)
    result = multipoles(is_periodic).polarize(ALPHAS)
    assert_agrees(result, context)
    assert_close(
        result.dipoles - DIPOLES, plain(force.getInducedDipoles(context)), 1e-5
    )


@pytest.mark.parametrize(
    "total, field, lengths",
    [
        (0, (0, 0, 0), (0, 0)),
        (0, (30, 0, -100), (0, 0)),
        (0, (0, 0, 0), (0.5, 2)),
        (0.5, (0, 0, 0), (0, 0)),
    ],
    ids=["neutral", "finite field", "Thomas-Fermi", "charged"],
)
def test_constant_potential(total, field, lengths):
    """OpenMM's Gaussian is exp(-r^2 / w^2), and its energy includes their own."""
    groups = np.repeat([0, -1, 1], [5, 9, 4])
    potentials, w = np.array([-50.0, 120.0]), np.array([0.06, 0.09])
    force = openmm.ConstantPotentialForce()
    for charge in CHARGES:
        force.addParticle(charge)
    force.addException(6, 7, 0.5 * CHARGES[6] * CHARGES[7])
    for group in (0, 1):
        atoms = set(np.flatnonzero(groups == group).tolist())
        force.addElectrode(atoms, potentials[group], w[group], lengths[group])
    force.setCutoffDistance(CUTOFF)
    force.setPMEParameters(ALPHA, *GRID)
    force.setConstantPotentialMethod(force.CG)
    force.setCGErrorTolerance(1e-5)
    force.setUseChargeConstraint(True)
    force.setChargeConstraintTarget(total)
    force.setExternalField(openmm.Vec3(*field))
    context = context_with(force)

    widths = np.where(groups < 0, 0, w[groups] / np.sqrt(2))
    hardnesses = K * (np.sqrt(2 / np.pi) / w + 4 * np.pi * np.array(lengths))
    # OpenMM gives a net charge the background of point charges, whatever their widths.
    chi = -2 * np.pi * K * total * widths**2 / np.linalg.det(CELL)
    listed = {"pairs": [[6, 7]], "coulomb_scales": [0.5]}
    system = coulombd.System(
        POSITIONS, CHARGES, CELL, widths=widths, **listed, **OPTIONS
    )
    result = system.equilibrate(
        *(chi, hardnesses[groups], total),
        groups=groups,
        group_potentials=potentials,
        external_field=field,
    )
    assert_agrees(result, context)
    assert_close(result.charges, plain(force.getCharges(context)), 1e-5)
