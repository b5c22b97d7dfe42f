"""Widths, dipoles, quadrupoles, further outputs and wires, as a System gives them."""

import pickle

import coulombd
import numpy as np
import pytest
from charge_sets import Bare, assert_close, direct_sum, field_and_potential
from multipole_sets import (
    CELL,
    CHARGES,
    DIPOLES,
    MOVED,
    OPEN,
    ORDER,
    POSITIONS,
    QUADRUPOLES,
    SOURCES,
    WIDTHS,
    gaussian_matrix,
    moments,
)

OUTPUTS = (
    *("fields", "field_gradients", "width_derivatives"),
    *("atom_energies", "atom_virials"),
)
EVERYTHING = dict.fromkeys(OUTPUTS, True)


def fresh(positions=POSITIONS, charges=CHARGES, **keywords):
    return coulombd.evaluate(positions, charges, **OPEN | keywords)


def slope(energy_at, step=1e-4):
    return (energy_at(step) - energy_at(-step)) / (2 * step)


@pytest.fixture
def system(engine):
    with coulombd.System(POSITIONS, CHARGES, connection=engine, **OPEN) as made:
        yield made


def test_gaussians_against_their_formula(engine):
    result = fresh(widths=WIDTHS, potentials=True, connection=engine)
    potentials = gaussian_matrix(POSITIONS, WIDTHS) @ CHARGES
    assert_close(result.potentials, potentials)
    assert result.energy == pytest.approx(CHARGES @ potentials / 2)
    assert fresh(widths=0.2).energy == fresh(widths=np.full(8, 0.2)).energy


def test_moments_against_the_charges_that_they_stand_for():
    """Two charges make a dipole, and three in a line a quadrupole."""
    axis, size, far = np.array([2, -1, 2]) / 3, 1e-3, np.array([[1, 0.5, -2]])
    ends = size * np.array([axis, -axis, 0 * axis])
    sites, zeros = np.r_[far, 0 * far], np.zeros((3, 3))
    quadrupole = np.outer(axis, axis) - np.eye(3) / 3
    for keywords, charges in [
        ({"dipoles": [0 * axis, axis]}, np.array([1, -1, 0]) / (2 * size)),
        ({"quadrupoles": [zeros, quadrupole]}, np.array([1, 1, -2]) / size**2),
    ]:
        result = fresh(sites, [1, 0], **keywords)
        field, potential = field_and_potential(far, ends, charges)
        assert result.energy == pytest.approx(potential[0], rel=1e-5)
        assert_close(result.forces[:1], field, 1e-5)


@pytest.mark.parametrize("pbc", [True, (1, 0, 1), (0, 1, 0), False])
def test_outputs_are_the_energys_derivatives(pbc):
    system = coulombd.System(POSITIONS, CHARGES, CELL, pbc=pbc, **OPEN, **SOURCES)
    result, changes = system.evaluate(**EVERYTHING), moments(seed=1)
    derivatives = {
        "widths": result.width_derivatives,
        "dipoles": -result.fields,
        "quadrupoles": -result.field_gradients,
    }

    def along(name):
        return lambda step: (
            (
                system.evaluate(
                    **SOURCES | {name: SOURCES[name] + step * changes[name]}
                )
            ).energy
        )

    for name, derivative in derivatives.items():
        wanted = np.vdot(derivative, changes[name])
        assert slope(along(name)) == pytest.approx(wanted, rel=1e-5)
    assert result.atom_energies.sum() == pytest.approx(result.energy)
    assert_close(result.atom_virials.sum(axis=0), result.virial)


def test_torques_balance_those_of_the_forces():
    result = fresh(**SOURCES, **EVERYTHING)
    torques = result.torques(DIPOLES, QUADRUPOLES)
    assert_close(torques.sum(axis=0), -np.cross(POSITIONS, result.forces).sum(axis=0))
    assert_close(result.torques(DIPOLES), np.cross(DIPOLES, result.fields))


def test_outputs_need_no_declaring(system):
    _, forces, potentials = direct_sum(MOVED, CHARGES)
    system.evaluate(MOVED)
    result = system.evaluate(fields=True, atom_virials=True)
    assert_close(result.fields, forces / CHARGES[:, None])
    assert_close(result.atom_virials.trace(axis1=1, axis2=2), CHARGES * potentials / 2)
    result = system.evaluate(charges=2 * CHARGES, atom_energies=True)
    assert_close(result.atom_energies, 2 * CHARGES * potentials)
    with pytest.raises(coulombd.StateError, match="needs fields=True"):
        _ = result.fields
    assert_close(system.evaluate().forces, 4 * forces)
    assert_close(pickle.loads(pickle.dumps(result)).atom_energies, result.atom_energies)


def test_sources_may_start_at_any_step_and_then_stay(system):
    given = {}
    for name, values in SOURCES.items():
        given[name] = values
        assert_close(system.evaluate(**{name: values}).forces, fresh(**given).forces)
    system.submit(MOVED, dipoles=-DIPOLES, fields=True)
    wanted = fresh(MOVED, **SOURCES | {"dipoles": -DIPOLES}, fields=True)
    assert_close(system.wait().fields, wanted.fields)
    assert_close(system.evaluate().forces, wanted.forces)


def test_steps_of_alternating_kinds_create_each_kind_once(system, monkeypatch):
    def alternate():
        for name in OUTPUTS:
            system.evaluate(**{name: True})
            system.evaluate()

    alternate()
    monkeypatch.delattr(coulombd._pool, "create")
    alternate()
    assert_close(system.evaluate().forces, direct_sum(POSITIONS, CHARGES)[1])


def test_buffers_serve_steps_of_every_kind(engine):
    system = coulombd.System(
        POSITIONS, CHARGES, dipoles=DIPOLES, connection=engine, **OPEN
    )
    positions, dipoles = system.buffers.positions, system.buffers.dipoles
    forces = system.buffers.forces
    positions[:], dipoles[:] = MOVED, -DIPOLES
    result = system.evaluate(fields=True, in_place=True)
    wanted = fresh(MOVED, dipoles=-DIPOLES, fields=True)
    assert np.shares_memory(result.fields, system.buffers.fields)
    assert_close(result.fields, wanted.fields)
    assert_close(forces, wanted.forces)
    system.evaluate(POSITIONS, widths=WIDTHS)
    assert np.array_equal(positions, POSITIONS)
    dipoles *= -1
    assert_close(system.evaluate().forces, fresh(widths=WIDTHS, dipoles=DIPOLES).forces)
    with pytest.raises(coulombd.StateError, match="no buffer 'quadrupoles'"):
        _ = system.buffers.quadrupoles


def test_new_parameters_reach_steps_of_every_kind(engine):
    keywords = {"pairs": [[0, 1]], "connection": engine}
    system = coulombd.System(POSITIONS, CHARGES, **keywords, **OPEN)
    system.evaluate(fields=True)
    for scale in (0.5, 0.25):
        system.set_parameters(coulomb_scales=[scale])
        wanted = fresh(coulomb_scales=[scale], **keywords).forces
        assert_close(system.evaluate().forces, wanted)
        assert_close(system.evaluate(fields=True).forces, wanted)
    assert_close(system.evaluate(widths=0).forces, wanted)


def test_own_outputs_an_index_map_and_dlpack(system):
    wanted = fresh(MOVED, **SOURCES, **EVERYTHING)
    virials, fields = np.ones((3, 3, 8)).transpose(2, 0, 1), np.empty((8, 3))
    result = system.evaluate(
        MOVED[ORDER],
        **{name: Bare(values[ORDER]) for name, values in SOURCES.items()},
        index_map=ORDER,
        atom_energies=True,
        out={"fields": fields},
        add_to={"atom_virials": virials},
    )
    assert_close(fields, wanted.fields[ORDER])
    assert_close(virials - 1, wanted.atom_virials[ORDER])
    assert_close(result.atom_energies, wanted.atom_energies[ORDER])
    assert_close(system.evaluate().forces, wanted.forces)


@pytest.mark.parametrize("charges", [CHARGES, 0 * CHARGES])
def test_floats_far_from_the_origin(charges):
    far = POSITIONS + np.array([3000, 0, -5000]) @ CELL
    wanted = fresh(charges=charges, cell=CELL, **SOURCES, **EVERYTHING)
    system = coulombd.System(
        far, charges, CELL, coulomb_constant=1, dtype="float32", **SOURCES
    )
    result = system.evaluate(**EVERYTHING)
    assert_close(result.forces, wanted.forces, 1e-4)
    for name in OUTPUTS:
        assert getattr(result, name).dtype == np.float32
        assert_close(getattr(result, name), getattr(wanted, name), 1e-3)


@pytest.mark.parametrize("axis", range(3))
def test_an_alternating_chain(axis):
    step = np.array([1.0, -0.5, 1.0])
    cell, pbc = np.zeros((3, 3)), np.arange(3) == axis
    cell[axis] = 2 * step
    result = fresh([0 * step, step], [1, -1], cell=cell, pbc=pbc)
    assert result.energy == pytest.approx(-2 * np.log(2) / 1.5)


def test_no_atoms():
    empty = {name: values[:0] for name, values in SOURCES.items()}
    result = fresh(POSITIONS[:0], [], **empty, **EVERYTHING)
    assert result.energy == 0 and result.atom_virials.shape == (0, 3, 3)


BAD_SOURCES = [
    ({"widths": WIDTHS * ([1] * 7 + [-1])}, "width.* 7 .*negative"),
    ({"widths": -1}, "width.*negative"),
    ({"widths": WIDTHS[1:]}, r"widths must have the shape \(8,\)"),
    ({"dipoles": DIPOLES.T}, r"dipoles must have the shape \(8, 3\)"),
    ({"dipoles": 1j * DIPOLES}, "dipoles must hold real numbers"),
    ({"dipoles": np.nan * DIPOLES}, "dipole.*not finite"),
    ({"quadrupoles": QUADRUPOLES.reshape(8, 9)}, r"quadrupoles .* \(8, 3, 3\)"),
    ({"quadrupoles": QUADRUPOLES + np.eye(3)}, "quadrupole.*trace"),
    ({"quadrupoles": QUADRUPOLES + np.eye(3, k=1)}, "quadrupole.*symmetric"),
]


@pytest.mark.parametrize("bad, cause", BAD_SOURCES)
def test_a_bad_source_is_named_and_not_kept(system, bad, cause):
    with pytest.raises(coulombd.InvalidError, match=cause):
        fresh(**bad)
    for sources in ({}, SOURCES):
        wanted = system.evaluate(**sources).forces
        for outputs in ({}, {"fields": True}):
            with pytest.raises(coulombd.InvalidError, match=cause):
                system.evaluate(**bad, **outputs)
            assert_close(system.evaluate().forces, wanted)


@pytest.mark.parametrize(
    "keywords, cause",
    [
        ({"charges_b": CHARGES}, "charges_b|charge states"),
        ({"max_probes": 1}, "probes"),
        ({"method": "esp"}, "esp"),
        ({"method": "pme", "order": 3}, "order"),
        ({"method": "reaction-field", "cutoff": 1}, "reaction-field"),
    ],
)
def test_combinations_are_refused_by_name(keywords, cause):
    with pytest.raises(coulombd.Error, match=cause):
        coulombd.System(POSITIONS, CHARGES, CELL, dipoles=DIPOLES, **keywords)


def test_bad_keywords_of_a_step(system):
    with pytest.raises(TypeError, match="'dipole'"):
        system.evaluate(dipole=DIPOLES)
    with pytest.raises(TypeError, match="fields asks for an output"):
        system.evaluate(fields=np.empty((8, 3)))
    with pytest.raises(coulombd.InvalidError, match="charges needs equilibrate"):
        system.evaluate(out={"charges": np.empty(8)})
