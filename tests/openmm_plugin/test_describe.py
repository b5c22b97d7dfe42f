"""describe(): an OpenMM system as the keywords of a coulombd.System."""

import copy

import coulombd
import openmm
import pytest
import readers
from builders import (
    FIRST_ION,
    METHODS,
    SWITCH,
    add_offsets,
    add_soft_repulsion,
    exception_between,
    exceptions_of,
    fluid,
    forces_of,
    move_lennard_jones_to_a_table,
    protein,
)
from coulombd.openmm import describe, use_coulombd
from hosts import DOUBLE_ROUNDING, TOLERANCE, Outcome, bounds, context_of, outcome_of
from openmm import unit

pytestmark = pytest.mark.cpu_only
NONBONDED = openmm.NonbondedForce, openmm.CustomNonbondedForce, openmm.CustomBondForce


@pytest.fixture(scope="module")
def engine():
    with coulombd.connect("embedded", backend="cpu") as connection:
        yield connection


def described(model, engine):
    keywords = describe(model.system) | {"tolerance": TOLERANCE, "connection": engine}
    with coulombd.System(model.positions, **keywords) as system:
        result = system.evaluate(model.positions)
        return Outcome(result.energy, result.forces)


def set_corrections(model, is_on):
    model.force.setUseDispersionCorrection(is_on)
    for table in forces_of(model.system, openmm.CustomNonbondedForce):
        table.setUseLongRangeCorrection(is_on)


def drop_charge_products(force):
    """OpenMM gives them no reaction field, and a coulombd.System would."""
    for index, (first, second, _, *values) in enumerate(exceptions_of(force)):
        force.setExceptionParameters(index, first, second, 0, *values)


def stock_of(model):
    """A context with the non-bonded forces in group 1."""
    system = copy.deepcopy(model.system)
    for force in system.getForces():
        force.setForceGroup(int(isinstance(force, NONBONDED)))
    return context_of(system, model.positions)


def check(model, engine):
    set_corrections(model, False)
    stock = stock_of(model)
    found, exact = described(model, engine), outcome_of(stock, {1})
    force_bound, energy_bound = bounds(model.system, stock, TOLERANCE)
    assert found.force_error(exact) <= force_bound + DOUBLE_ROUNDING * exact.norm
    assert abs(found.energy - exact.energy) <= energy_bound


@pytest.mark.parametrize("switch", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_each_method(engine, method, switch):
    model = fluid(method)
    model.force.setUseSwitchingFunction(switch)
    model.force.setReactionFieldDielectric(20)
    if method.startswith("Cutoff"):
        drop_charge_products(model.force)
    check(model, engine)


@pytest.mark.parametrize("nbfix", [False, True])
@pytest.mark.parametrize("read", [readers.charmm, readers.amber, readers.gromacs])
def test_a_readers_system(engine, tmp_path, read, nbfix):
    check(read(tmp_path, nbfix, switchDistance=SWITCH * unit.nanometer), engine)


@pytest.mark.parametrize("rule, nbfix", [(1, False), (3, False), (3, True)])
def test_gromacs_with_geometric_means(engine, tmp_path, rule, nbfix):
    model = readers.gromacs(tmp_path, nbfix, rule)
    assert forces_of(model.system, openmm.CustomBondForce)[0].getNumBonds()
    check(model, engine)


def test_charmm36_with_its_force_of_1_4_pairs(engine):
    model = protein("charmm36.xml", "charmm36/water.xml")
    assert forces_of(model.system, openmm.CustomBondForce)[0].getNumBonds()
    check(model, engine)


@pytest.mark.parametrize("has_table", [False, True])
def test_the_dispersion_correction_becomes_the_tail_correction(engine, has_table):
    """The two differ in whether a particle is paired with itself: by about one in N."""
    model = fluid("CutoffPeriodic")
    drop_charge_products(model.force)
    if has_table:
        move_lennard_jones_to_a_table(model)
    energies = []
    for is_on in False, True:
        set_corrections(model, is_on)
        assert bool(describe(model.system).get("tail_correction")) == is_on
        stock = outcome_of(stock_of(model), {1})
        energies.append((described(model, engine).energy, stock.energy))
    found, exact = (on - off for off, on in zip(*energies))
    assert found == pytest.approx(exact, rel=2 / len(model.positions))


def test_the_units_and_the_cell_are_included():
    keywords = describe(fluid().system)
    assert keywords["units"] == "kJ/mol-nm"
    assert list(keywords["cell"][1]) == [0.375, 2.125, 0]


def test_a_marked_system(engine):
    model = fluid()
    unmarked = described(model, engine)
    use_coulombd(model.system)
    before = openmm.XmlSerializer.serialize(model.system)
    assert described(model, engine).energy == unmarked.energy
    assert openmm.XmlSerializer.serialize(model.system) == before


def test_offsets_count_at_their_default_values(engine):
    model = fluid()
    add_offsets(model.force)
    check(model, engine)


def a_product_without_a_charge(model):
    index = exception_between(model.force, 5, 7)
    model.force.setExceptionParameters(index, 5, 7, 0.1, 1, 0)


def a_product_in_a_reaction_field(model):
    model.force.setNonbondedMethod(model.force.CutoffPeriodic)


def a_second_force(model):
    model.system.addForce(copy.deepcopy(model.force))


def a_further_exclusion_in_the_table(model):
    move_lennard_jones_to_a_table(model).addExclusion(0, FIRST_ION)


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (add_soft_repulsion, "CustomNonbondedForce"),
        (a_further_exclusion_in_the_table, "CustomNonbondedForce|exclusion"),
        (a_product_without_a_charge, "5 and 7"),
        (a_product_in_a_reaction_field, "reaction field"),
        (a_second_force, "NonbondedForce"),
        (lambda model: model.system.removeForce(0), "NonbondedForce"),
    ],
)
def test_what_cannot_be_expressed_is_refused(spoil, cause):
    model = fluid()
    spoil(model)
    with pytest.raises(ValueError, match=cause):
        describe(model.system)
