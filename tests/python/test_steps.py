"""Each argument reaches the daemon, and each output comes back."""

import pickle

import coulombd
import numpy as np
import pytest
from charge_sets import (
    MADELUNG,
    assert_close,
    cloud,
    direct_sum,
    field_and_potential,
    rock_salt,
)

TIGHT = {"coulomb_constant": 1, "tolerance": 1e-9}


@pytest.mark.parametrize("units", [None, *coulombd.COULOMB_CONSTANTS])
def test_rock_salt_in_each_unit(units):
    constant = coulombd.COULOMB_CONSTANTS[units or "eV-angstrom"]
    result = coulombd.evaluate(*rock_salt(), units=units, tolerance=1e-9)
    assert_close(result.energy, -4 * MADELUNG * constant)
    assert_close(result.virial, result.energy / 3 * np.eye(3))
    assert_close(sum(result.energy_terms.values()), result.energy)


@pytest.mark.parametrize("carrier", ["endpoint", "zeromq_endpoint"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_open_system(daemon, carrier, dtype):
    positions, charges, _ = cloud()
    with (
        coulombd.connect(getattr(daemon, carrier)) as connection,
        coulombd.System(
            positions, charges, coulomb_constant=1, dtype=dtype, connection=connection
        ) as system,
    ):
        assert (system.atoms, system.dtype) == (8, dtype)
        first = system.evaluate(potentials=True)
        moved, recharged, _ = cloud(1)
        system.submit(moved, charges=recharged, potentials=True)
        second = system.wait()
    for result, expected in (
        (first, direct_sum(positions, charges)),
        (second, direct_sum(moved, recharged)),
    ):
        assert result.forces.dtype == result.potentials.dtype == dtype
        for found, each in zip(
            (result.energy, result.forces, result.potentials), expected
        ):
            assert_close(found, each, 1e-4)


def test_virial_is_the_derivative_by_strain():
    positions, charges, cell = cloud()
    strain = 1e-5 * np.array([[1, 2, 0], [2, -1, 3], [0, 3, 0.5]])
    with coulombd.System(positions, charges, cell, **TIGHT) as system:
        virial = system.evaluate().virial
        more, less = (
            system.evaluate(positions @ change, cell=cell @ change).energy
            for change in (np.eye(3) + strain, np.eye(3) - strain)
        )
    assert_close((less - more) / 2, np.sum(virial * strain), 1e-5)


@pytest.mark.parametrize("axis", range(3))
def test_slab_ignores_the_vector_that_is_not_periodic(axis):
    square = np.array([[0, 0, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1]])
    result = coulombd.evaluate(
        np.roll(square, axis, axis=1),
        [1, -1, 1, -1],
        np.roll([0, 2, 2], axis),
        pbc=np.roll([False, True, True], axis),
        **TIGHT,
    )
    assert_close(result.energy, -2 * 1.6155426267128)


def test_pbc_false_ignores_the_cell():
    positions, charges, cell = cloud()
    result = coulombd.evaluate(positions, charges, cell, pbc=False, **TIGHT)
    assert_close(result.forces, direct_sum(positions, charges)[1])


def test_listed_pairs():
    positions, charges, _ = cloud()
    scales = np.ones((8, 8))
    scales[[0, 5, 2, 3], [5, 0, 3, 2]] = 0, 0, 0.5, 0.5
    result = coulombd.evaluate(
        positions, charges, pairs=[(0, 5), (3, 2)], coulomb_scales=[0, 0.5], **TIGHT
    )
    assert_close(result.forces, direct_sum(positions, charges, scales)[1])


@pytest.mark.parametrize(
    ("keywords", "term", "sigma", "epsilon"),
    [
        ({}, "vdw_pairs", 1.25, 0.6),
        ({"combination": "geometric"}, "vdw_pairs", 1.5**0.5, 0.6),
        ({"pairs": [(0, 1)], "vdw_scales": [0.5]}, "vdw_listed", 1.25, 0.3),
        (
            {"pairs": [(0, 1)], "vdw_scales": [1], "vdw_parameters": [(1.1, 2)]},
            *("vdw_listed", 1.1, 2),
        ),
        (
            {
                **dict.fromkeys(["sigmas", "epsilons"]),
                "types": [1, 0],
                "type_table": [[(1, 1), (1.2, 3)], [(1.2, 3), (1, 1)]],
            },
            *("vdw_pairs", 1.2, 3),
        ),
    ],
)
def test_lennard_jones(keywords, term, sigma, epsilon):
    result = coulombd.evaluate(
        [[0, 0, 0], [1.5, 0, 0]],
        [0, 0],
        vdw="cutoff",
        vdw_cutoff=3,
        **{"sigmas": [1, 1.5], "epsilons": [0.4, 0.9]} | keywords | TIGHT,
    )
    sixth = (sigma / 1.5) ** 6
    assert_close(result.energy_terms[term], 4 * epsilon * (sixth**2 - sixth))


def test_two_states():
    positions, charges, _ = cloud()
    others = cloud(1)[1]
    a, b = direct_sum(positions, charges), direct_sum(positions, others)
    with coulombd.System(positions, charges, charges_b=charges, **TIGHT) as system:
        result = system.evaluate(charges_b=others, lambda_=0.25)
    assert_close(result.forces, 0.75 * a[1] + 0.25 * b[1])
    found = result.energy_a, result.energy_b, result.dedl
    assert_close(np.array(found), np.array([a[0], b[0], b[0] - a[0]]))


def test_probes():
    positions, charges, _ = cloud()
    points = cloud(1)[0][:3] + 0.5
    result = coulombd.evaluate(positions, charges, probe_positions=points, **TIGHT)
    field, potential = field_and_potential(points, positions, charges)
    assert_close(result.probe_fields, field)
    assert_close(result.probe_potentials, potential)


def test_options_show_in_the_plan():
    options = {
        "method": "pme",
        "grid": (8, 9, 10),
        "order": 5,
        "alpha": 2.5,
        "cutoff": np.float32(1.25),
        "precision": "double",
        "terms": ("mesh", "self"),
        "deterministic": True,
    }
    with coulombd.System(*cloud(), **options) as system:
        assert {name: getattr(system.plan, name) for name in options} == options
        assert system.evaluate().energy_terms["pairs"] == 0


def test_check_is_noted():
    with coulombd.System(*cloud(), tolerance=1e-6) as system:
        assert system.plan.measured_error <= system.plan.tolerance == 1e-6
        assert not system.evaluate().notes
        assert "checked" in system.evaluate(check=True).notes


def test_what_was_not_asked_for_is_no_number():
    with coulombd.System(*cloud()) as system:
        result = system.evaluate(energy=False)
    for name in ("energy", "virial", "potentials", "probe_fields", "dedl"):
        with pytest.raises(coulombd.StateError, match="needs"):
            getattr(result, name)
    assert_close(pickle.loads(pickle.dumps(result)).forces, result.forces, 0)


def test_buffers_are_read_at_every_step():
    positions, charges, _ = cloud()
    with coulombd.System(positions, charges, **TIGHT) as system:
        buffers = system.buffers
        held = buffers.positions
        assert_close(held, positions, 0)
        copied = system.evaluate()
        held[0] -= 0.3
        buffers.charges *= 2
        result = system.evaluate(in_place=True, potentials=True)
        assert np.shares_memory(result.forces, buffers.forces)
        assert_close(buffers.forces, direct_sum(held, 2 * charges)[1])
        assert_close(buffers.potentials, direct_sum(held, 2 * charges)[2])
        assert_close(copied.forces, direct_sum(positions, charges)[1])
        with pytest.raises(coulombd.StateError, match="no buffer 'charges_b'"):
            buffers.charges_b = charges


def test_buffers_may_stand_in_for_each_other():
    positions, charges, _ = cloud()
    others = cloud(1)[1]
    with coulombd.System(positions, charges, charges_b=others, **TIGHT) as system:
        buffers = system.buffers
        result = system.evaluate(charges=buffers.charges_b, charges_b=buffers.charges)
    assert_close(result.energy_a, direct_sum(positions, others)[0])
    assert_close(result.energy_b, direct_sum(positions, charges)[0])


def test_one_step_in_flight():
    with coulombd.System(*rock_salt(), **TIGHT) as system:
        with pytest.raises(coulombd.StateError, match="no step in flight"):
            system.wait()
        system.submit()
        with pytest.raises(coulombd.StateError, match="already has a step"):
            system.evaluate()
        assert_close(system.wait().energy, -4 * MADELUNG)


def test_nothing_at_all():
    assert coulombd.evaluate([], [], [2, 2, 2], pairs=[]).forces.shape == (0, 3)
    assert coulombd.evaluate_batch([], [], []).virials.shape == (0, 3, 3)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-6)])
def test_batch_equals_its_systems(dtype, tolerance):
    counts = [8, 0, 3, 5]
    pbc = [[1, 1, 1], [1, 1, 1], [0, 0, 0], [1, 0, 1]]
    systems = [
        (positions[:count], charges[:count], cell * (1 + count / 9))
        for count, (positions, charges, cell) in zip(counts, map(cloud, range(4)))
    ]
    positions, charges, cells = zip(*systems)
    batch = coulombd.evaluate_batch(
        np.concatenate(positions),
        np.concatenate(charges),
        counts,
        cells,
        pbc=pbc,
        units="kJ/mol-nm",
        tolerance=tolerance,
        dtype=dtype,
    )
    singles = [
        coulombd.evaluate(
            *system, pbc=each, units="kJ/mol-nm", tolerance=1e-9, potentials=True
        )
        for system, each in zip(systems, pbc)
    ]
    assert batch.forces.dtype == dtype
    for found, gather, name in (
        (batch.energies, np.array, "energy"),
        (batch.virials, np.array, "virial"),
        (batch.forces, np.concatenate, "forces"),
        (batch.potentials, np.concatenate, "potentials"),
    ):
        expected = gather([getattr(single, name) for single in singles])
        assert_close(found, expected, 100 * tolerance)
