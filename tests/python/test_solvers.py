"""System.equilibrate and System.polarize, against dense linear algebra."""

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close, field_and_potential
from multipole_sets import (
    ALPHAS,
    CELL,
    CHARGES,
    CHI,
    DIPOLES,
    HARDNESSES,
    MOVED,
    OPEN,
    ORDER,
    POSITIONS,
    WIDTHS,
    equilibrated,
    induced,
)

ALL, GROUPS = np.ones(8, bool), np.array([0, 0, 0, 1, 1, 1, -1, -1])
FIELD = np.array([0.1, -0.2, 0.3])


def kept(*atoms):
    return [(np.arange(8) == atom, CHARGES[atom]) for atom in atoms]


def fresh(positions, charges, **keywords):
    return coulombd.evaluate(positions, charges, **OPEN | keywords)


@pytest.fixture
def system(engine):
    keywords = OPEN | {"widths": WIDTHS, "connection": engine}
    with coulombd.System(POSITIONS, CHARGES, **keywords) as made:
        yield made


def test_equilibration_is_a_step_at_the_solved_charges(system):
    given = system.evaluate(MOVED)
    result = system.equilibrate(CHI, HARDNESSES, total_charge=0, fields=True)
    charges = equilibrated(MOVED, CHI, [(ALL, 0)])
    wanted = fresh(MOVED, charges, widths=WIDTHS, fields=True)
    assert_close(result.charges, charges, 1e-6)
    assert_close(result.forces, wanted.forces, 1e-6)
    assert_close(result.fields, wanted.fields, 1e-6)
    own = CHI @ charges + HARDNESSES @ charges**2 / 2
    assert result.energy_terms["solver"] == pytest.approx(own)
    assert result.energy == pytest.approx(wanted.energy + own)
    assert_close(system.evaluate().forces, given.forces)


def test_one_system_solves_one_problem_after_another(system):
    first, second = GROUPS == 0, GROUPS == 1
    for keywords, chi, totals in [
        ({"total_charge": 1.5}, CHI, [(ALL, 1.5)]),
        ({"total_charge": None}, CHI, []),
        ({"free": GROUPS >= 0}, CHI, [(ALL, 0), *kept(6, 7)]),
        ({"free": range(1, 8)}, CHI, [(ALL, 0), *kept(0)]),
        ({"external_field": FIELD}, CHI - POSITIONS @ FIELD, [(ALL, 0)]),
        (
            {"groups": GROUPS, "group_potentials": [1, -2]},
            CHI - first + 2 * second,
            [(ALL, 0), *kept(6, 7)],
        ),
        (
            {"groups": GROUPS, "group_charges": [None, 1], "total_charge": None},
            CHI,
            [(second, 1), *kept(6, 7)],
        ),
        ({"groups": 1 * first, "group_charges": [-1, 1]}, CHI, [(ALL, 0), (first, 1)]),
        ({}, CHI, [(ALL, 0)]),
    ]:
        found = system.equilibrate(CHI, HARDNESSES, **keywords).charges
        assert_close(found, equilibrated(POSITIONS, chi, totals), 1e-6)


def test_arrays_that_change_in_place_are_read_again(system):
    chi, potentials = CHI.copy(), np.zeros(2)
    groups = np.arange(8, dtype=np.int32) % 2
    for _ in range(3):
        found = system.equilibrate(
            chi, HARDNESSES, groups=groups, group_potentials=potentials
        )
        wanted = equilibrated(POSITIONS, chi - potentials[groups], [(ALL, 0)])
        assert_close(found.charges, wanted, 1e-6)
        chi *= 2
        potentials[0] += 1
        groups[:3] = 1 - groups[:3]


def test_any_one_argument_may_change_in_place(system):
    problem = {
        "electronegativities": np.repeat(CHI, 2)[::2],
        "hardnesses": HARDNESSES.tolist(),
        "total_charge": np.array(0.0),
        "free": ALL.copy(),
        "groups": GROUPS.copy(),
        "group_charges": [None, 0.5],
        "group_potentials": [0.0, 0.0],
        "external_field": np.zeros(3),
    }
    for name, index, value in [
        ("electronegativities", 5, 2.0),
        ("hardnesses", 5, 9.0),
        ("total_charge", (), 1.0),
        ("free", 0, False),
        ("groups", 7, 0),
        ("group_charges", 1, None),
        ("group_potentials", 1, 1.0),
        ("external_field", 2, 0.3),
    ]:
        before = system.equilibrate(**problem).charges
        problem[name][index] = value
        new = coulombd.System(POSITIONS, CHARGES, widths=WIDTHS, **OPEN)
        wanted = new.equilibrate(**problem).charges
        assert np.abs(wanted - before).max() > 1e-3
        for _ in range(2):
            assert_close(system.equilibrate(**problem).charges, wanted, 1e-6)


def test_the_same_bytes_in_another_type_or_shape_are_judged_again(system):
    groups = np.zeros(8, np.int32)
    for other in (groups.view(np.float32), groups.reshape(2, 4)):
        system.equilibrate(CHI, HARDNESSES, groups=groups)
        with pytest.raises(coulombd.InvalidError, match="groups must"):
            system.equilibrate(CHI, HARDNESSES, groups=other)


def test_a_step_brings_only_what_has_changed(system, monkeypatch):
    library, brought = coulombd._library.library, []
    submit, alphas = library.coulomb_submit, ALPHAS.copy()
    inputs = "positions charges widths electronegativities hardnesses groups"
    inputs += (
        " group_charges group_potentials total_charge polarizabilities external_field"
    )

    def spy(handle, step):
        brought[:] = [name for name in inputs.split() if getattr(step, name)]
        return submit(handle, step)

    monkeypatch.setattr(library, "coulomb_submit", spy)
    for volts, changed in [(0, None), (0, []), (1, ["group_potentials"])]:
        system.equilibrate(
            CHI.copy(), 6, groups=GROUPS, group_potentials=[0, volts], positions=MOVED
        )
        assert changed is None or brought == ["positions", *changed]
    for factor, changed in [(1, None), (1, []), (0.5, ["polarizabilities"])]:
        alphas *= factor
        result = system.polarize(alphas, positions=MOVED, fields=True)
        assert changed is None or brought == ["positions", *changed]
        assert_close(result.dipoles, alphas[:, None] * result.fields, 1e-6)


def test_a_step_under_an_index_map_leaves_none_of_its_arrays_behind(system):
    wanted = system.equilibrate(CHI, HARDNESSES).charges
    system.equilibrate(CHI, HARDNESSES, index_map=ORDER)
    assert_close(system.equilibrate(CHI, HARDNESSES).charges, wanted, 1e-6)


def test_an_index_map_orders_a_solvers_arrays(system):
    charges = np.empty(8)
    system.equilibrate(
        *(CHI[ORDER], HARDNESSES[ORDER]),
        positions=MOVED[ORDER],
        groups=GROUPS[ORDER],
        index_map=ORDER,
        out={"charges": charges},
    )
    assert_close(
        charges, equilibrated(MOVED, CHI, [(ALL, 0), *kept(6, 7)])[ORDER], 1e-6
    )


def test_polarization(engine):
    system = coulombd.System(POSITIONS, CHARGES, connection=engine, **OPEN)
    fields = field_and_potential(MOVED, MOVED, CHARGES)[0]
    result = system.polarize(ALPHAS, positions=MOVED, external_field=FIELD)
    assert_close(result.dipoles, induced(MOVED, fields + FIELD), 1e-6)
    result, dipoles = system.polarize(ALPHAS), induced(MOVED, fields)
    wanted = fresh(MOVED, CHARGES, dipoles=dipoles)
    assert_close(result.dipoles, dipoles, 1e-6)
    assert_close(result.forces, wanted.forces, 1e-6)
    own = np.sum(dipoles**2 / (2 * ALPHAS[:, None]))
    assert result.energy == pytest.approx(wanted.energy + own)
    assert result.iterations > 0 and system.evaluate().iterations == 0


def test_the_dipoles_include_the_permanent_ones_which_stay(system):
    given = system.evaluate(dipoles=DIPOLES)
    for alphas in (ALPHAS, 0.03, ALPHAS * (GROUPS == 0)):
        result = system.polarize(alphas, fields=True)
        wanted = DIPOLES + np.reshape(alphas, (-1, 1)) * result.fields
        assert_close(result.dipoles, wanted, 1e-6)
    assert_close(system.evaluate().forces, given.forces)
    with pytest.raises(coulombd.StateError, match="no dipoles.*polarize"):
        _ = system.equilibrate(CHI, HARDNESSES).dipoles


@pytest.mark.parametrize("pbc", [True, (1, 1, 0), (0, 0, 1)])
def test_equilibration_levels_the_chemical_potential(pbc):
    system = coulombd.System(
        POSITIONS, np.zeros(8), CELL, pbc=pbc, widths=WIDTHS, **OPEN
    )
    result = system.equilibrate(CHI, HARDNESSES, potentials=True)
    assert np.ptp(CHI + HARDNESSES * result.charges + result.potentials) < 1e-6
    assert result.charges.sum() == pytest.approx(0, abs=1e-10)


def test_floats_stay_where_an_external_field_sees_them():
    far, keywords = POSITIONS + 20, {"coulomb_constant": 1, "dtype": "float32"}
    system = coulombd.System(far, CHARGES, widths=WIDTHS, **keywords)
    found = system.equilibrate(CHI, HARDNESSES, None, external_field=FIELD).charges
    assert found.dtype == np.float32
    assert_close(found, equilibrated(far, CHI - far @ FIELD, []), 1e-3)


def test_failures_name_their_cause_and_leave_the_system_usable(system):
    system.equilibrate(CHI, HARDNESSES)
    system.polarize(ALPHAS)
    with pytest.raises(coulombd.SolverError, match="indefinite"):
        system.equilibrate(CHI, 0.01)
    with pytest.raises(coulombd.SolverError, match="catastrophe"):
        system.polarize(10)
    found = system.equilibrate(CHI, HARDNESSES).charges
    assert_close(found, equilibrated(POSITIONS, CHI, [(ALL, 0)]), 1e-6)
    result = system.polarize(ALPHAS, fields=True)
    assert_close(result.dipoles, ALPHAS[:, None] * result.fields, 1e-6)


def test_too_many_iterations():
    system = coulombd.System(POSITIONS, CHARGES, max_iterations=1, **OPEN)
    with pytest.raises(coulombd.SolverError, match="iterations"):
        system.equilibrate(CHI, HARDNESSES)
    assert_close(system.evaluate().forces, fresh(POSITIONS, CHARGES).forces)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"electronegativities": CHI[1:]}, r"electronegativities .* \(8,\)"),
        ({"electronegativities": np.nan}, "electronegativit.*not finite"),
        ({"electronegativities": None}, "electronegativities must hold real"),
        ({"hardnesses": "hard"}, "hardnesses must hold real"),
        ({"total_charge": np.inf}, "total_charge must be finite"),
        ({"total_charge": [0, 1]}, "total_charge must have the shape"),
        ({"free": [8]}, "free names atom 8"),
        ({"free": [0, 1, 1, 0, 0, 0, 0, 0]}, "a mask must hold booleans"),
        ({"free": ALL[1:]}, r"free, as a mask, .* \(8,\)"),
        ({"free": []}, "total"),
        ({"groups": GROUPS - 1}, "group"),
        ({"groups": GROUPS / 2}, "groups must hold integers"),
        ({"groups": GROUPS, "group_potentials": [1]}, "group"),
        ({"groups": GROUPS, "group_charges": [1, 1]}, "total"),
        (
            {"groups": GROUPS, "group_charges": [0, 0], "group_potentials": [1]},
            "one value for each",
        ),
        ({"group_potentials": [0, 1]}, "group_potentials needs groups"),
        ({"external_field": [0, 1]}, r"external_field .* \(3,\)"),
    ],
)
def test_a_bad_problem_is_named(system, change, cause):
    good = {"electronegativities": CHI, "hardnesses": HARDNESSES}
    for _ in range(2):  # as the system's first problem, and as a later one
        with pytest.raises(coulombd.InvalidError, match=cause):
            system.equilibrate(**good | change)
        found = system.equilibrate(**good).charges
        assert_close(found, equilibrated(POSITIONS, CHI, [(ALL, 0)]), 1e-6)


def test_other_refusals(system):
    with pytest.raises(coulombd.InvalidError, match="polarizabilit.*negative"):
        system.polarize(-ALPHAS)
    with pytest.raises(TypeError, match="'lambda_'"):
        system.polarize(ALPHAS, lambda_=0.5)
    with pytest.raises(coulombd.UnsupportedError, match="member_solver|members need"):
        first = coulombd.System(POSITIONS, CHARGES, members=2)
        first.polarize(0.1, positions=POSITIONS[:1], indices=[0])
