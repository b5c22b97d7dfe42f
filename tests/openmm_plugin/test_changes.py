"""Parameters that change in a context: by offsets, and by updateParametersInContext."""

import numpy as np
import openmm
import pytest
from builders import (
    FIRST_ION,
    Model,
    add_offsets,
    change_particle,
    exception_between,
    fluid,
)
from hosts import outcome_of

cpu_only = pytest.mark.cpu_only
OTHER_METHODS = ["NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "Ewald", "LJPME"]
METHODS = ["PME", *(pytest.param(name, marks=cpu_only) for name in OTHER_METHODS)]


def corrected(method="PME"):
    model = fluid(method)
    model.force.setUseDispersionCorrection(True)
    return model


def update_and_check(run):
    before = outcome_of(run.context)
    run.force.updateParametersInContext(run.context)
    run.check()
    assert outcome_of(run.context).force_error(before) > 1e-3 * before.norm


@pytest.mark.parametrize("method", METHODS)
def test_offsets(host, method):
    model = corrected(method)
    add_offsets(model.force)
    run = host.start(model)
    run.check()
    for a, b in (0, 0), (1, 0), (1, 1), (0.3, 0.8):
        run.context.setParameter("a", a)
        run.context.setParameter("b", b)
        run.check()


@pytest.mark.everywhere
def test_a_parameter_that_changes_at_every_step(host):
    model = corrected()
    add_offsets(model.force)
    run = host.start(model)
    for step in range(21):
        run.context.setParameter("a", step / 20)
        run.step(1)
    run.check()


@cpu_only
def test_offsets_that_bring_all_charges_and_epsilons(host):
    model = corrected()
    force = model.force
    force.addGlobalParameter("on", 0)
    for atom in range(len(model.positions)):
        charge, sigma, epsilon = force.getParticleParameters(atom)
        force.setParticleParameters(atom, 0, sigma, 0)
        force.addParticleParameterOffset("on", atom, charge, 0, epsilon)
    run = host.start(model)
    for value in 0, 1, 0.01, 0:
        run.context.setParameter("on", value)
        run.check()


@cpu_only
def test_offsets_whose_scales_are_updated(host):
    model = corrected()
    add_offsets(model.force)
    run = host.start(model)
    run.context.setParameter("a", 0.9)
    run.force.setParticleParameterOffset(4, "a", FIRST_ION, 0.6, 0.01, 0.1)
    pair = exception_between(run.force, 8, 11)
    run.force.setExceptionParameterOffset(0, "a", pair, -0.3, 0, 0.2)
    update_and_check(run)


@pytest.mark.parametrize("method", METHODS)
def test_updated_particles(host, method):
    """Particle 5 starts without a charge, and 6 without an epsilon."""
    run = host.start(corrected(method))
    for changes in [
        {0: {"charge": -0.2}, FIRST_ION: {"charge": 2}},
        {3: {"charge": 0}, 5: {"charge": 0.5}},
        {1: {"sigma": 0.38}, FIRST_ION + 1: {"sigma": 0.41, "epsilon": 2}},
        {FIRST_ION + 1: {"epsilon": 0}, 6: {"sigma": 0.35, "epsilon": 0.9}},
    ]:
        for atom, values in changes.items():
            change_particle(run.force, atom, **values)
        update_and_check(run)


@pytest.mark.parametrize("method", METHODS)
def test_updated_exceptions(host, method):
    run = host.start(corrected(method))
    index = exception_between(run.force, 8, 11)
    for values in (0.4, 0.3, 1), (0, 0.36, 2), (-0.3, 0.3, 0):
        run.force.setExceptionParameters(index, 8, 11, *values)
        update_and_check(run)


@cpu_only
@pytest.mark.parametrize("name", ["charge", "epsilon"])
def test_all_values_updated_from_and_to_zero(host, name):
    model = corrected()
    atoms = range(len(model.positions))
    for atom in atoms:
        change_particle(model.force, atom, **{name: 0})
    run = host.start(model)
    run.check()
    for value in 0.4, 0:
        for atom in atoms:
            sign = (-1) ** atom if name == "charge" else 1
            change_particle(run.force, atom, **{name: sign * value})
        update_and_check(run)


@cpu_only
def test_an_update_before_the_first_evaluation(host):
    run = host.start(corrected())
    change_particle(run.force, 0, charge=1, sigma=0.3, epsilon=2)
    run.force.updateParametersInContext(run.context)
    run.check()


@cpu_only
def test_a_change_has_no_effect_until_it_is_updated(host):
    model = corrected()
    run = host.start(model)
    change_particle(run.force, 0, charge=1, epsilon=2)
    run.check(against=model.system)


@cpu_only
def test_an_update_cannot_add_particles(host):
    run = host.start(corrected())
    run.force.addParticle(0, 1, 0)
    with pytest.raises(openmm.OpenMMException, match="number of particles"):
        run.force.updateParametersInContext(run.context)


def pair_with_offsets(sigma, epsilon, distance, **scales):
    """Two neutral particles without a cutoff. Each keyword is a parameter that scales epsilon."""
    system, force = openmm.System(), openmm.NonbondedForce()
    for name in scales:
        force.addGlobalParameter(name, 0)
    for particle in range(2):
        system.addParticle(1)
        force.addParticle(0, sigma, epsilon)
        for name, scale in scales.items():
            force.addParticleParameterOffset(name, particle, 0, 0, scale)
    system.addForce(force)
    return Model(system, np.array([[0, 0, 0], [distance, 0, 0]]))


def test_a_huge_sigma_that_acts_later_still_has_no_cutoff(host):
    run = host.start(pair_with_offsets(40, 0, 52, on=1))
    assert outcome_of(run.context).energy == 0
    run.context.setParameter("on", 1)
    sixth = (40 / 52) ** 6
    assert outcome_of(run.context).energy == pytest.approx(
        4 * sixth * (sixth - 1), 1e-4
    )


@cpu_only
def test_offsets_that_cancel_leave_no_negative_epsilon(host):
    run = host.start(pair_with_offsets(0.3, 0.3, 0.4, a=-0.1, b=-0.2))
    assert outcome_of(run.context).energy < 0
    for name in "ab":
        run.context.setParameter(name, 1)
    assert outcome_of(run.context).energy == 0
