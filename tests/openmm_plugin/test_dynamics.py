"""Integrators, barostats, the minimiser and other forces, together with coulombd."""

from dataclasses import replace

import numpy as np
import openmm
import pytest
from builders import (
    BOX,
    FIRST_ION,
    Model,
    add_soft_repulsion,
    change_particle,
    fluid,
    forces_of,
    plain,
    water,
)
from coulombd.openmm import is_active
from hosts import ALL, FLOAT_ROUNDING, TOLERANCE, context_of, outcome_of

cpu_only = pytest.mark.cpu_only


def langevin(kelvin=300, step=0.001):
    integrator = openmm.LangevinMiddleIntegrator(kelvin, 5, step)
    integrator.setRandomNumberSeed(1)
    return integrator


def verlet():
    return openmm.VerletIntegrator(0.001)


def velocity_verlet():
    """It reads the energy and then the forces, group by group."""
    integrator = openmm.CustomIntegrator(0.001)
    integrator.addGlobalVariable("seen", 0)
    for is_first_half in True, False:
        integrator.addComputeGlobal("seen", "energy")
        for group in range(3):
            integrator.addComputePerDof("v", f"v + dt*f{group}/(2*m)")
        if is_first_half:
            integrator.addComputePerDof("x", "x + dt*v")
    return integrator


def multiple_steps():
    return openmm.MTSIntegrator(0.002, [(2, 1), (1, 2), (0, 4)])


def velocities_of(context):
    return plain(context.getState(velocities=True).getVelocities(asNumpy=True))


@pytest.mark.parametrize("make", [verlet, velocity_verlet, multiple_steps])
def test_an_integrator_follows_the_stock_trajectory(host, make):
    """From rest the velocities are sums of forces, and have those forces' relative error."""
    model = fluid()
    model.force.setForceGroup(1)
    model.force.setReciprocalSpaceForceGroup(-1 if make is verlet else 2)
    run = host.start(model, make())
    stock = context_of(model.system, model.positions, make())
    run.step(4)
    stock.getIntegrator().step(4)
    found, exact = velocities_of(run.context), velocities_of(stock)
    bound = (2 * TOLERANCE + host.rounding) * np.linalg.norm(exact)
    assert np.linalg.norm(found - exact) <= bound
    if make is velocity_verlet:
        seen = run.context.getIntegrator().getGlobalVariableByName("seen")
        assert seen == pytest.approx(outcome_of(run.context).energy, rel=FLOAT_ROUNDING)
    run.check()


def test_the_energy_is_conserved(host):
    model = fluid()
    model.force.setUseSwitchingFunction(True)
    run = host.start(model, openmm.VerletIntegrator(0.0005))

    def energies():
        state = run.context.getState(energy=True)
        return plain(state.getPotentialEnergy()), plain(state.getKineticEnergy())

    before = energies()
    run.step(400)
    after = energies()
    assert abs(sum(after) - sum(before)) < 2e-3 * after[1]
    run.check()


def isotropic():
    return openmm.MonteCarloBarostat(500, 300, 1)


def anisotropic():
    return openmm.MonteCarloAnisotropicBarostat(
        (500, 100, 900), 300, True, True, True, 1
    )


def membrane():
    kind = openmm.MonteCarloMembraneBarostat
    return kind(500, 100, 300, kind.XYIsotropic, kind.ZFree, 1)


def squeeze(host, make):
    """Ends on a rejected move or an accepted one, and must be right after either."""
    model, barostat = fluid(), make()
    model.force.setUseDispersionCorrection(True)
    barostat.setRandomNumberSeed(1)
    model.system.addForce(barostat)
    run = host.start(model, langevin())
    volumes = []
    for _ in range(30):
        run.step(1)
        volumes.append(plain(run.context.getState().getPeriodicBoxVolume()))
    assert 3 < len(set(volumes)) < len(volumes)
    run.check()


@pytest.mark.everywhere
def test_an_isotropic_barostat(host):
    squeeze(host, isotropic)


@pytest.mark.parametrize("make", [anisotropic, membrane])
def test_other_barostats(host, make):
    squeeze(host, make)


@pytest.mark.parametrize("distance", [pytest.param(0.3, marks=cpu_only), 0.05])
def test_the_minimiser(host, distance):
    """The clash's force is beyond the fixed point in which GPU platforms sum."""
    model = fluid()
    model.positions[FIRST_ION + 2] = model.positions[FIRST_ION] + [distance, 0, 0]
    stock = outcome_of(context_of(model.system, model.positions))
    assert (abs(stock.forces).max() > 2**31) == (distance < 0.1)
    unclashed = outcome_of(context_of(model.system, fluid().positions))
    run = host.start(model)
    openmm.LocalEnergyMinimizer.minimize(run.context, 10, 150)
    after = outcome_of(run.context)
    assert after.energy < unclashed.energy - 500
    assert after.norm < unclashed.norm / 2
    run.check(rounding=10 * host.rounding)  # large terms now cancel


def drude_langevin():
    integrator = openmm.DrudeLangevinIntegrator(300, 5, 1, 20, 0.0005)
    integrator.setRandomNumberSeed(1)
    return integrator


def drude_scf():
    return openmm.DrudeSCFIntegrator(0.0005)


@pytest.mark.parametrize("make", [drude_langevin, drude_scf])
def test_drude_particles(host, make):
    """They start exactly on their atoms."""
    model = water("swm4ndp.xml")
    (springs,) = forces_of(model.system, openmm.DrudeForce)
    drude, atom = np.array([springs.getParticleParameters(i)[:2] for i in range(60)]).T
    model.positions[drude] = model.positions[atom]
    model.force.setForceGroup(1)
    run = host.start(model, make())
    run.check({1})
    run.step(5)
    run.check({1})
    stretches = np.linalg.norm(run.positions()[drude] - run.positions()[atom], axis=1)
    assert 1e-4 < stretches.mean() < 0.02


@pytest.mark.parametrize("method", ["NoCutoff", "CutoffNonPeriodic"])
def test_beside_implicit_solvent(host, method):
    model, solvent = fluid(method), openmm.GBSAOBCForce()
    model.force.setReactionFieldDielectric(1)
    solvent.setNonbondedMethod(getattr(solvent, method))
    solvent.setCutoffDistance(model.force.getCutoffDistance())
    solvent.setForceGroup(1)
    for atom in range(len(model.positions)):
        solvent.addParticle(model.force.getParticleParameters(atom)[0], 0.15, 0.8)
    model.system.addForce(solvent)
    run = host.start(model, langevin())
    run.step(5)
    run.check({0})
    run.check({1}, ALL, rounding=10 * host.rounding)


@pytest.mark.everywhere
def test_beside_a_custom_force_that_reorders_atoms(host):
    """GPU platforms swap like molecules every 250 steps. The update makes two of them unlike."""
    model = fluid(cell=BOX)
    add_soft_repulsion(model).setForceGroup(1)
    run = host.start(model, langevin(600, 0.002))
    assert is_active(run.context, run.force)
    assert not is_active(run.context, run.table)
    run.check({0}, {1})
    run.step(260)
    run.check({0}, {1})
    change_particle(run.force, 8, charge=-0.3)
    change_particle(run.force, FIRST_ION, charge=0.5)
    run.force.updateParametersInContext(run.context)
    run.check({0})
    run.step(260)
    run.check({0}, ALL)


def test_beside_a_soft_core_between_two_groups(host):
    """It shares the platform's pair list, which nothing builds any longer."""
    model = fluid(cell=BOX)
    soft = add_soft_repulsion(model)
    soft.addInteractionGroup(range(8), range(8, len(model.positions)))
    soft.setForceGroup(1)
    run = host.start(model, langevin(2000, 0.002))
    run.step(1000)
    run.check({0}, {1}, rounding=10 * host.rounding)


def test_a_run_outlasts_a_sort_that_was_put_off(host):
    """On CUDA the molecules are wrapped and swapped after about 10,000 steps."""
    run = host.start(fluid(cell=BOX), langevin(1000, 0.002))
    run.step(10500)
    run.check(rounding=10 * host.rounding)


def test_an_open_force_never_sees_wrapped_molecules(host):
    """GPU platforms refuse forces that disagree on the boundaries."""
    model = fluid("CutoffNonPeriodic", BOX)
    soft = add_soft_repulsion(model)
    soft.setNonbondedMethod(soft.CutoffPeriodic)
    soft.setForceGroup(1)
    model.positions -= 1
    if host.platform == "CUDA":
        with pytest.raises(openmm.OpenMMException, match="periodic"):
            host.start(model)
    else:
        host.start(model).check({0})


@pytest.mark.everywhere
def test_a_slow_atom_far_outside_the_box_still_moves(host):
    """In single precision its steps would round to nothing, were it not wrapped."""
    system, force = openmm.System(), openmm.NonbondedForce()
    force.setNonbondedMethod(force.PME)
    force.setCutoffDistance(0.9)
    system.addParticle(1)
    force.addParticle(0, 0.3, 0)
    system.addForce(force)
    in_single = replace(host, precision=host.precision and "single")
    run = in_single.start(Model(system, np.array([[4096.5, 0, 0]])), verlet())
    run.context.setVelocities([(0.05, 0, 0)])
    run.step(20)
    assert run.positions()[0, 0] - 4096.5 == pytest.approx(1e-3, rel=0.01)
