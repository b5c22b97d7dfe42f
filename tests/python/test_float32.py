"""Double positions in systems of float32 arrays: within the tolerance, or refused."""

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close

T = 1e-5
FLOATS = {"dtype": np.float32, "tolerance": T}
CELL = np.array([[12.4, 0, 0], [3.1, 12.4, 0], [-3.1, 3.1, 12.4]])
BULK, SLAB, OPEN = (True, True, True), (True, False, True), (False, False, False)
OXYGENS = 3 * np.arange(64)[:, None]
PAIRS = np.concatenate([OXYGENS + pair for pair in ([0, 1], [0, 2], [1, 2])])
CHARGES = np.tile([-0.834, 0.417, 0.417], 64)


def water(seed=0):
    random = np.random.default_rng(seed)
    sites = 3.1 * np.array(list(np.ndindex(4, 4, 4))) + random.normal(0, 0.1, (64, 3))
    turns = np.linalg.qr(random.normal(size=(64, 3, 3)))[0]
    shape = np.array([[0, 0, 0], [0.957, 0, 0], [-0.24, 0.927, 0]])
    return (sites[:, None] + shape @ turns).reshape(-1, 3)


def scattered(points, pbc=BULK, cell=CELL):
    """Each in an image of its own, and all far from the origin."""
    images = np.random.default_rng(1).integers(-1000, 1000, points.shape) * pbc
    return points + images @ cell + [3000.3, -7000.7, 500.1]


def exact(positions, cell=CELL, **keywords):
    return coulombd.evaluate(
        positions, CHARGES, cell, pairs=PAIRS, tolerance=1e-9, **keywords
    )


def assert_total_close(found, expected, tolerance):
    """Molecules at random angles have next to no energy, so its floor counts."""
    density = len(CHARGES) / np.linalg.det(CELL)
    constant = coulombd.COULOMB_CONSTANTS["eV-angstrom"]
    floor = 0.1 * constant * (CHARGES**2).sum() * np.cbrt(density)
    scale = max(np.linalg.norm(expected), floor)
    assert np.linalg.norm(found - expected) <= tolerance * scale


def floats_system(positions, **keywords):
    return coulombd.System(positions, CHARGES, CELL, pairs=PAIRS, **FLOATS | keywords)


@pytest.mark.parametrize("pbc", [BULK, SLAB, OPEN])
def test_far_atoms_and_probes(pbc):
    probes = scattered(water()[::9] + [0.4, 1.2, -0.9], pbc)
    first, second = scattered(water(), pbc), scattered(water(1), pbc) + 0.25
    with floats_system(first, pbc=pbc, max_probes=len(probes)) as system:
        for positions, given in (first, None), (second, second.tolist()):
            found = system.evaluate(given, probe_positions=probes, potentials=True)
            expected = exact(
                positions, pbc=pbc, probe_positions=probes, potentials=True
            )
            assert found.forces.dtype == np.float32
            assert_close(found.forces, expected.forces, T)
            assert_total_close(found.energy, expected.energy, 3 * T)
            assert_close(found.potentials, expected.potentials, 5 * T)
            assert_total_close(found.virial, expected.virial, 30 * T)
            assert_close(found.probe_fields, expected.probe_fields, 3 * T)


def test_float_probes_follow_atoms_that_were_centred():
    positions = water() + 4096
    probes = (positions[::9] + [0.4, 1.2, -0.9]).astype(np.float32)
    with floats_system(positions, pbc=OPEN, max_probes=len(probes)) as system:
        for given in positions, positions.astype(np.float32):
            found = system.evaluate(given, probe_positions=probes)
            expected = exact(given, pbc=OPEN, probe_positions=probes)
            assert_close(found.probe_fields, expected.probe_fields, 3 * T)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_new_cell_keeps_the_callers_positions_and_not_their_images(in_place):
    positions, cell = scattered(water()), 1.00002 * CELL
    with floats_system(water()) as system:
        if in_place:
            system.buffers.positions = positions
        else:
            system.evaluate(positions)
        given = system.buffers.positions if in_place else None
        found = system.evaluate(given, cell=cell)
        assert_close(found.forces, exact(positions, cell).forces, T)
        positions = scattered(water(1), cell=cell)
        assert_close(
            system.evaluate(positions).forces, exact(positions, cell).forces, T
        )


def test_floats_are_taken_as_they_are():
    positions = scattered(water()).astype(np.float32)
    with floats_system(scattered(water(1))) as system:
        assert_close(system.evaluate(positions).forces, exact(positions).forces, T)
        assert np.array_equal(system.buffers.positions, positions)


@pytest.mark.parametrize("pbc", [BULK, SLAB, OPEN])
def test_the_buffer_has_the_callers_positions_wherever_they_will_do(pbc):
    positions = water() + 15
    with floats_system(positions, pbc=pbc) as system:
        system.submit()
        assert np.array_equal(system.buffers.positions, positions.astype(np.float32))
        assert_close(system.wait().forces, exact(positions, pbc=pbc).forces, T)
        system.buffers.positions[0] += 0.125
        expected = exact(system.buffers.positions, 1.01 * CELL, pbc=pbc)
        assert_close(system.evaluate(cell=1.01 * CELL).forces, expected.forces, T)


def test_the_buffer_of_a_far_droplet_is_refused():
    with floats_system(water() + 5000, pbc=OPEN) as system:
        with pytest.raises(ValueError, match="float32 is too coarse.*centre the atoms"):
            _ = system.buffers.positions
        assert_close(system.evaluate().forces, exact(water(), pbc=OPEN).forces, T)


def test_members():
    far = scattered(water())
    near = water() + [3000.3, -7000.7, 500.1]
    near -= np.rint(near @ np.linalg.inv(CELL)) @ CELL
    mine, theirs = np.arange(90), np.arange(90, 192)
    with (
        floats_system(far, members=2) as first,
        coulombd.join(first.token, 1) as second,
    ):
        first.submit(far[mine], indices=mine)
        with pytest.raises(ValueError, match="too coarse.*wrap the atoms"):
            second.evaluate(far[theirs], indices=theirs)
        with pytest.raises(coulombd.MemberError):
            first.wait()
        first.submit(far[mine], indices=mine)
        last = second.evaluate(near[theirs], indices=theirs)
        found = np.concatenate([first.wait().forces, last.forces])
        assert_close(found, exact(far).forces, T)


def test_a_batch():
    pbc = [BULK, SLAB, OPEN]
    positions = np.concatenate([scattered(water(), each) for each in pbc])
    arguments = positions, np.tile(CHARGES, 3), [192] * 3, [CELL] * 3
    found = coulombd.evaluate_batch(*arguments, pbc=pbc, **FLOATS)
    expected = coulombd.evaluate_batch(*arguments, pbc=pbc, tolerance=1e-9)
    assert found.forces.dtype == found.potentials.dtype == np.float32
    assert_close(found.forces, expected.forces, T)
    with pytest.raises(coulombd.ToleranceError, match="float32"):
        coulombd.evaluate_batch(*arguments, dtype=np.float32, tolerance=1e-8)


def test_floats_too_coarse_for_the_tolerance_are_refused():
    with pytest.raises(coulombd.ToleranceError, match="too coarse.*dtype=float64"):
        floats_system(water(), tolerance=2e-7)
    apart = water() + np.repeat([[0.0], [5000]], 96, axis=0)
    with floats_system(water(), pbc=OPEN) as system:
        with pytest.raises(coulombd.ToleranceError, match="too coarse"):
            system.evaluate(apart)
        assert_close(system.evaluate().forces, exact(water(), pbc=OPEN).forces, T)


def test_a_crystal_is_refused_at_a_tolerance_that_its_melt_keeps():
    sites = np.array(list(np.ndindex(6, 6, 6)))
    moves = np.random.default_rng(0).uniform(-1, 1, sites.shape)
    crystal, melt = 2.82 * sites + 0.01 * moves, 2.82 * sites + 0.8 * moves
    rest = (-1.0) ** sites.sum(axis=1), [16.92] * 3
    with coulombd.System(melt, *rest, dtype=np.float32, tolerance=2e-6) as system:
        with pytest.raises(coulombd.ToleranceError, match="too coarse"):
            system.evaluate(crystal)
        expected = coulombd.evaluate(melt, *rest, tolerance=1e-9)
        assert_close(system.evaluate(melt).forces, expected.forces, 2e-6)


def test_doubles_that_are_floats_are_never_too_coarse():
    positions = water().astype(np.float32).astype(np.float64)
    with floats_system(positions, tolerance=3e-7) as system:
        assert_close(system.evaluate().forces, exact(positions).forces, 3e-7)


@pytest.mark.parametrize(
    "positions, cell, message",
    [
        (np.where(np.eye(192, 3), np.nan, water()), CELL, "not finite"),
        (water(), np.ones((3, 3)), "singular"),
        (water(), np.nan * CELL, "cell"),
    ],
)
def test_bad_input_keeps_its_own_message(positions, cell, message):
    with pytest.raises(coulombd.InvalidError, match=message):
        coulombd.System(positions, CHARGES, cell, **FLOATS)
