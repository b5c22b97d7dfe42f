"""The CustomNonbondedForce in which OpenMM's readers put a table of Lennard-Jones pairs."""

import numpy as np
import openmm
import pytest
import readers
from builders import (
    FIRST_ION,
    SWITCH,
    change_particle,
    fluid,
    move_lennard_jones_to_a_table,
    protein,
)
from coulombd.openmm import is_active
from hosts import ALL, context_of, outcome_of
from openmm import unit

cpu_only = pytest.mark.cpu_only


def tabulated(method="PME"):
    model = fluid(method)
    move_lennard_jones_to_a_table(model)
    return model


def taken_over(host, model):
    run = host.start(model)
    assert is_active(run.context, run.force)
    assert is_active(run.context, run.table)
    return run


def test_charmm36_from_the_force_field(host):
    model = protein("charmm36.xml", "charmm36/water.xml")
    assert model.table.getUseSwitchingFunction()
    model.force.setForceGroup(1)
    model.table.setForceGroup(1)
    run = taken_over(host, model)
    run.check({1})
    run.check(ALL, rounding=10 * host.rounding)  # of the bonded forces
    others = [f for f in run.system.getForces() if f.getForceGroup() != 1]
    assert not any(is_active(run.context, force) for force in others)


@pytest.mark.parametrize("switch", [pytest.param(None, marks=cpu_only), SWITCH])
@pytest.mark.parametrize("read", [readers.charmm, readers.amber, readers.gromacs])
def test_nbfix_from_a_reader(host, tmp_path, read, switch):
    options = {"switchDistance": switch * unit.nanometer} if switch else {}
    model = read(tmp_path, **options)
    assert model.table.getUseSwitchingFunction() == bool(switch)
    taken_over(host, model).check()


@cpu_only
@pytest.mark.parametrize("rule", [1, 3])
def test_gromacs_with_geometric_means(host, tmp_path, rule):
    """Whoever computes this custom force, it counts once."""
    host.start(readers.gromacs(tmp_path, nbfix=False, rule=rule)).check()


@pytest.mark.everywhere
def test_a_switched_and_corrected_table_in_motion(host):
    model = tabulated()
    model.table.setUseSwitchingFunction(True)
    model.table.setUseLongRangeCorrection(True)
    run = taken_over(host, model)
    run.check()
    run.step(20)
    run.check()


@cpu_only
@pytest.mark.parametrize(
    "method", ["NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "Ewald"]
)
def test_a_table_with_each_method(host, method):
    taken_over(host, tabulated(method)).check()


@cpu_only
@pytest.mark.parametrize("switch", [False, True])
def test_the_long_range_correction_by_itself(host, switch):
    """Stock OpenMM integrates it numerically, to five digits."""
    model = tabulated("CutoffPeriodic")
    model.table.setUseSwitchingFunction(switch)
    energies = []
    for is_corrected in False, True:
        model.table.setUseLongRangeCorrection(is_corrected)
        ours, stock = taken_over(host, model), context_of(model.system, model.positions)
        energies.append([outcome_of(c).energy for c in (ours.context, stock)])
    found, exact = np.subtract(*energies)
    assert exact > 1
    assert found == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize("reciprocal", [-1, pytest.param(3, marks=cpu_only)])
def test_a_table_in_a_group_of_its_own(host, reciprocal):
    model = tabulated()
    model.force.setForceGroup(1)
    model.force.setReciprocalSpaceForceGroup(reciprocal)
    model.table.setForceGroup(2)
    model.table.setUseLongRangeCorrection(True)
    taken_over(host, model).check({2}, {1}, {3}, {1, 2}, {0}, ALL)


def test_an_updated_table(host):
    model = tabulated()
    model.table.setUseLongRangeCorrection(True)
    run = taken_over(host, model)
    run.check()

    for atom, kind in (0, 7), (6, 4), (FIRST_ION, 0):
        run.table.setParticleParameters(atom, [kind])
    run.table.updateParametersInContext(run.context)
    run.check()

    function = run.table.getTabulatedFunction(0)
    *sizes, values = function.getFunctionParameters()
    function.setFunctionParameters(*sizes, [1.5 * value for value in values])
    run.table.updateParametersInContext(run.context)
    run.check()

    change_particle(run.force, FIRST_ION, charge=-1)
    run.force.updateParametersInContext(run.context)
    run.check()


def another_cutoff(model):
    model.table.setCutoffDistance(0.6)


def a_further_exclusion(model):
    apart = np.linalg.norm(model.positions[:FIRST_ION] - model.positions[-1], axis=1)
    model.table.addExclusion(len(model.positions) - 1, int(apart.argmin()))


def an_exception_that_it_does_not_exclude(model):
    apart = np.linalg.norm(model.positions[:FIRST_ION] - model.positions[-1], axis=1)
    model.force.addException(len(model.positions) - 1, int(apart.argmin()), 0, 1, 0)


def an_interaction_group(model):
    model.table.addInteractionGroup(range(40), range(40, len(model.positions)))


def another_power(model):
    model.table.setEnergyFunction(model.table.getEnergyFunction().replace("^6", "^4"))


def epsilons_in_both(model):
    for atom in range(0, len(model.positions), 2):
        change_particle(model.force, atom, sigma=0.3, epsilon=1)


def repulsion_alone(model):
    function = model.table.getTabulatedFunction(1)
    *sizes, values = function.getFunctionParameters()
    function.setFunctionParameters(*sizes, [0] * len(values))


def a_second_table(model):
    model.system.addForce(openmm.XmlSerializer.clone(model.table))


def no_direct_space(model):
    model.force.setIncludeDirectSpace(False)


@cpu_only
@pytest.mark.parametrize(
    "vary",
    [
        another_cutoff,
        a_further_exclusion,
        an_exception_that_it_does_not_exclude,
        an_interaction_group,
        another_power,
        epsilons_in_both,
        repulsion_alone,
        a_second_table,
        no_direct_space,
    ],
)
def test_what_only_resembles_a_readers_table_stays_right(host, vary):
    model = tabulated()
    vary(model)
    host.start(model).check()
