"""DLPack, the caller's own outputs and index maps, all on the host."""

import gc
import weakref

import coulombd
import numpy as np
import pytest
from charge_sets import (
    Bare,
    assert_close,
    cloud,
    direct_sum,
    eventually,
    field_and_potential,
)

POSITIONS, CHARGES, CELL = cloud()
MOVED = cloud(1)[0]
_, FORCES, POTENTIALS = direct_sum(MOVED, CHARGES)
ORDER = np.array([3, 0, 7, 1, 6, 2, 4, 5])
PROBES = POSITIONS[:3] + 5


class Unversioned(Bare):
    def __dlpack__(self, stream=None):
        return super().__dlpack__()


def make(connection, **keywords):
    keywords = {"tolerance": 1e-9, "max_probes": 3, "coulomb_constant": 1} | keywords
    return coulombd.System(POSITIONS, CHARGES, connection=connection, **keywords)


@pytest.fixture
def system(engine):
    with make(engine) as made:
        yield made


@pytest.mark.parametrize("wrap", [Bare, Unversioned])
def test_arrays_with_only_dlpack(engine, wrap):
    pairs = np.array([[0, 1]])
    arrays = POSITIONS, CHARGES, CELL
    wanted = coulombd.System(*arrays, pairs=pairs, connection=engine).evaluate(MOVED)
    system = coulombd.System(*map(wrap, arrays), pairs=wrap(pairs), connection=engine)
    forces = np.zeros((8, 3))
    system.evaluate(wrap(np.asfortranarray(MOVED)), out=wrap(forces))
    assert np.array_equal(forces, wanted.forces)
    system.buffers.positions = wrap(POSITIONS)
    assert np.array_equal(system.buffers.positions, POSITIONS)
    batch = map(wrap, (MOVED, CHARGES, np.array([8])))
    found = coulombd.evaluate_batch(
        *batch, coulomb_constant=1, tolerance=1e-9, connection=engine
    )
    assert_close(found.forces, FORCES)


def test_tensors_on_the_host(system):
    torch = pytest.importorskip("torch")
    positions, forces = torch.tensor(MOVED), torch.zeros(3, 8, dtype=torch.float64).T
    assert system.evaluate(positions, out=forces).forces is forces
    assert_close(forces.numpy(), FORCES)
    with pytest.raises(coulombd.InvalidError, match="positions requires grad"):
        system.evaluate(positions.requires_grad_())
    with torch.no_grad():
        assert_close(system.evaluate(positions).forces, FORCES)
    with pytest.raises(coulombd.UnsupportedError, match="positions is on meta"):
        system.evaluate(torch.empty(8, 3, device="meta"))


def test_outputs_are_written_and_added_to_between_other_values(system):
    table, fields = np.ones((8, 5)), np.ones((3, 3))
    result = system.evaluate(
        MOVED,
        probe_positions=PROBES,
        out={"potentials": table[::-1, 4]},
        add_to={"forces": table[:, :3], "probe_fields": fields},
    )
    wanted = field_and_potential(PROBES, MOVED, CHARGES)
    assert_close(table, np.c_[1 + FORCES, np.ones(8), POTENTIALS[::-1]])
    assert_close(fields - 1, wanted[0])
    assert_close(result.probe_potentials, wanted[1])
    assert result.probe_fields is fields


def test_forces_in_fixed_point(engine):
    sums = np.full((8, 3), 2**32)
    make(engine, tolerance=1e-6).evaluate(MOVED, add_to=sums)
    assert_close(sums / 2**32 - 1, FORCES, 1e-6)


def test_an_index_map_orders_one_steps_inputs_and_results(system):
    result = system.evaluate(
        MOVED[ORDER],
        charges=list(2 * CHARGES[ORDER]),
        index_map=ORDER,
        potentials=True,
        probe_positions=PROBES,
    )
    assert_close(result.forces, 4 * FORCES[ORDER])
    assert_close(result.potentials, 2 * POTENTIALS[ORDER])
    assert_close(
        result.probe_fields, 2 * field_and_potential(PROBES, MOVED, CHARGES)[0]
    )
    assert_close(system.evaluate().forces, 4 * FORCES)
    assert_close(system.evaluate(index_map=range(7, -1, -1)).forces, 4 * FORCES[::-1])


@pytest.mark.parametrize(
    "ones", [np.broadcast_to(1.0, 8), np.ones(8, int), np.ones(8, np.float16)]
)
def test_what_no_view_takes_is_converted(system, ones):
    result = system.evaluate(MOVED[ORDER], charges=ones, index_map=ORDER)
    assert_close(result.forces, direct_sum(MOVED, np.ones(8))[1][ORDER])


def test_views_go_with_lent_buffers(system):
    buffer = system.buffers.positions
    buffer[:] = MOVED[ORDER]
    assert_close(system.evaluate(buffer, index_map=ORDER).forces, FORCES[ORDER])
    buffer *= 2
    assert_close(system.evaluate(out=np.empty((8, 3))).forces, FORCES / 4)
    with pytest.raises(coulombd.InvalidError, match="one of the system's buffers"):
        system.evaluate(out=system.buffers.forces)


def test_floats_in_a_view_replace_doubles_that_were_moved(engine):
    system = make(engine, dtype=np.float32, tolerance=1e-4)
    system.evaluate(POSITIONS + 1e5)
    floats = MOVED[ORDER].astype(np.float32)
    result = system.evaluate(floats, index_map=ORDER, probe_positions=PROBES)
    assert_close(result.forces, FORCES[ORDER], 1e-4)
    assert_close(
        result.probe_fields, field_and_potential(PROBES, MOVED, CHARGES)[0], 1e-4
    )
    with pytest.raises(coulombd.UnsupportedError, match="positions holds float64"):
        system.evaluate(MOVED, index_map=ORDER)


def frozen(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"out": [[0.0] * 3] * 8}, "out needs an array with DLPack"),
        ({"out": np.zeros((7, 3))}, r"forces must have the shape \(8, 3\)"),
        ({"out": frozen(np.zeros((8, 3)))}, "forces is read-only"),
        ({"out": np.zeros((8, 3), np.int32)}, "or int64 for fixed point, not int32"),
        ({"out": np.zeros((8, 3), np.float32)}, "that would round them"),
        ({"out": np.ndarray((8, 3), float, np.zeros(3), 0, (0, 8))}, "is broadcast"),
        ({"out": {"potentials": np.zeros(8, int)}}, "or float32, not int64"),
        ({"out": {"force": np.zeros((8, 3))}}, "out names 'force'"),
        ({"out": {"probe_fields": np.zeros((3, 3))}}, "needs probe_positions"),
        ({"out": np.zeros((8, 3)), "add_to": np.zeros((8, 3))}, "both out and add_to"),
        ({"out": np.zeros((8, 3)), "in_place": True}, "in_place gives"),
        ({"index_map": ORDER[1:]}, r"index_map must have the shape \(8,\)"),
        ({"index_map": ORDER * 1.0}, "index_map must hold int32 or int64"),
        ({"index_map": ORDER // 2}, "names the same atom"),
        ({"index_map": ORDER + 2**32}, "out of range"),
        ({"index_map": ORDER, "charges": CHARGES * 1j}, "must hold real numbers"),
        ({"index_map": ORDER, "charges": 1.0}, r"charges must have the shape \(8,\)"),
    ],
)
def test_refusals_name_their_cause(system, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        system.evaluate(MOVED, **keywords)
    assert_close(system.evaluate(MOVED).forces, FORCES)


def test_another_kind_of_device_is_refused(system):
    class OnRocm(Bare):
        def __dlpack_device__(self):
            return 10, 0

    with pytest.raises(coulombd.UnsupportedError, match="positions is on .* type 10"):
        system.evaluate(OnRocm(MOVED))


def test_a_step_that_adds_to_an_array_is_not_dropped(own_daemon):
    with coulombd.connect(own_daemon.endpoint) as connection:
        system, total = make(connection), np.zeros((8, 3))
        own_daemon.pause()
        connection.timeout = 0.01
        with pytest.raises(coulombd.TimedOutError):
            system.evaluate(MOVED, add_to=total)
        own_daemon.resume()
        connection.timeout = 60
        with pytest.raises(coulombd.StateError, match="wait"):
            system.evaluate(MOVED, add_to=total)
        system.wait()
        assert_close(total, FORCES)


@pytest.mark.parametrize("ending", ["wait", "close"])
def test_an_output_is_held_while_its_step_may_write_it(own_daemon, ending):
    with coulombd.connect(own_daemon.endpoint) as connection:
        system, forces = make(connection), np.empty((8, 3))
        watched = weakref.ref(forces)
        own_daemon.pause()
        connection.timeout = 0.01
        with pytest.raises(coulombd.TimedOutError):
            system.evaluate(MOVED, out=forces)
        del forces
        gc.collect()
        assert watched() is not None
        own_daemon.resume()
        connection.timeout = 60
        if ending == "wait":
            assert_close(system.wait().forces, FORCES)
        else:
            del system
        eventually(lambda: watched() is None)
