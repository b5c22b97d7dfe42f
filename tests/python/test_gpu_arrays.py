"""Arrays of PyTorch, CuPy, JAX and of no known framework, on a GPU."""

import os
from types import SimpleNamespace

import coulombd
import numpy as np
import pytest
from charge_sets import Bare, assert_close, cloud, direct_sum, field_and_potential
from multipole_sets import ALPHAS, CHI, HARDNESSES, SOURCES
from programs import check_dynamics

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# The reason differs from daemon.NO_GPU, which makes the whole suite count as skipped.
pytestmark = pytest.mark.skipif(
    "config.getoption('backend') != 'cuda'",
    reason="arrays on a GPU need --backend cuda",
)

POSITIONS, CHARGES, CELL = cloud()
MOVED = cloud(1)[0]
_, FORCES, POTENTIALS = direct_sum(MOVED, CHARGES)
ORDER = np.array([3, 0, 7, 1, 6, 2, 4, 5], np.int32)
PROBES = POSITIONS[:3] + 5
OPEN = {"coulomb_constant": 1, "tolerance": 1e-7}
BUSY_CYCLES = 100_000_000  # some 50 ms


def torch_arrays():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return SimpleNamespace(
        module=torch,
        type=torch.Tensor,
        put=lambda array: torch.tensor(array, device="cuda"),
        get=lambda array: torch.from_dlpack(array).cpu().numpy(),
        show=lambda array: array,
    )


def bare_arrays():
    changes = {"type": coulombd.DeviceArray, "show": Bare}
    return SimpleNamespace(**vars(torch_arrays()) | changes)


def cupy_arrays():
    cupy = pytest.importorskip("cupy")
    return SimpleNamespace(
        module=cupy,
        type=cupy.ndarray,
        put=cupy.asarray,
        get=cupy.asnumpy,
        show=lambda array: array,
    )


def jax_arrays():
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")

    def put(array):
        with jax.enable_x64(True):
            return jax.device_put(array)

    return SimpleNamespace(
        module=jax, type=jax.Array, put=put, get=np.asarray, show=lambda array: array
    )


KINDS = {
    "torch": torch_arrays,
    "cupy": cupy_arrays,
    "jax": jax_arrays,
    "bare": bare_arrays,
}


def only(*kinds):
    return pytest.mark.parametrize("gpu", kinds, indirect=True)


@pytest.fixture(params=KINDS)
def gpu(request):
    """put() makes an array, show() gives what coulombd sees of it, and give() does both."""
    arrays = KINDS[request.param]()
    arrays.give = lambda array: arrays.show(arrays.put(array))
    return arrays


@pytest.fixture
def system(engine):
    with coulombd.System(
        POSITIONS, CHARGES, max_probes=3, connection=engine, **OPEN
    ) as made:
        yield made


def assert_on_gpu(gpu, found, expected, tolerance=1e-6):
    assert isinstance(found, gpu.type)
    assert found.__dlpack_device__()[0] == 2
    assert_close(gpu.get(found), expected, tolerance)


def test_results_follow_the_latest_positions(gpu, system):
    result = system.evaluate(
        gpu.give(MOVED), potentials=True, probe_positions=gpu.give(PROBES)
    )
    repeated = system.evaluate(charges=2 * CHARGES)
    fields, potentials = field_and_potential(PROBES, MOVED, CHARGES)
    assert_on_gpu(gpu, result.forces, FORCES)
    assert_on_gpu(gpu, result.potentials, POTENTIALS)
    assert_on_gpu(gpu, result.probe_fields, fields)
    assert_on_gpu(gpu, result.probe_potentials, potentials)
    assert_on_gpu(gpu, repeated.forces, 4 * FORCES)
    assert result.energy == pytest.approx(CHARGES @ POTENTIALS / 2)
    on_host = system.evaluate(2 * MOVED, charges=gpu.give(CHARGES)).forces
    assert type(on_host) is type(system.evaluate().forces) is np.ndarray
    assert_close(on_host, FORCES / 4, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_whole_description_on_the_gpu(gpu, engine, dtype):
    arrays = {
        "positions": POSITIONS.astype(np.float32),
        "charges": CHARGES.astype(np.float32),
        "cell": 2 * CELL,
        "pairs": np.array([[0, 1], [2, 5]]),
        "sigmas": np.full(8, 0.5),
        "epsilons": np.full(8, 0.1),
    }
    options = {"vdw": "cutoff", "vdw_cutoff": 1.5, "dtype": dtype, "connection": engine}
    wanted = coulombd.evaluate(**arrays, **options)
    given = {name: gpu.give(array) for name, array in arrays.items()}
    found = coulombd.evaluate(**given, **options)
    assert_on_gpu(gpu, found.forces, wanted.forces, 1e-5)
    assert gpu.get(found.forces).dtype == dtype


def test_a_batch_and_an_assignment(gpu, engine, system):
    arrays = map(gpu.give, (MOVED, CHARGES, np.array([8])))
    batch = coulombd.evaluate_batch(*arrays, connection=engine, **OPEN)
    assert_on_gpu(gpu, batch.forces, FORCES)
    assert_on_gpu(gpu, batch.energies, [CHARGES @ POTENTIALS / 2])
    system.buffers.positions = gpu.give(MOVED)
    assert np.array_equal(system.buffers.positions, MOVED)


def test_an_index_map(gpu, system):
    result = system.evaluate(gpu.give(MOVED[ORDER]), index_map=gpu.give(ORDER))
    assert_on_gpu(gpu, result.forces, FORCES[ORDER])
    assert_on_gpu(gpu, system.evaluate().forces, FORCES)
    with pytest.raises(coulombd.InvalidError, match="index_map is on the host"):
        system.evaluate(gpu.give(MOVED), index_map=ORDER)
    with pytest.raises(coulombd.InvalidError, match="names the same atom"):
        system.evaluate(gpu.give(MOVED), index_map=gpu.give(ORDER // 2))


@only("torch", "cupy", "bare")
def test_strided_inputs_and_the_callers_outputs(gpu, system):
    atoms, table = gpu.put(np.c_[MOVED, CHARGES]), gpu.put(np.ones((4, 8)))
    sums = gpu.put(np.full((8, 3), 2**32))
    system.evaluate(
        gpu.show(atoms[:, :3]),
        charges=gpu.show(atoms[:, 3]),
        add_to=gpu.show(table[:3].T),
        out={"potentials": gpu.show(table[3])},
    )
    system.evaluate(add_to=gpu.show(sums))
    assert_close(gpu.get(table).T, np.c_[1 + FORCES, POTENTIALS], 1e-6)
    assert_close(gpu.get(sums) / 2**32 - 1, FORCES, 1e-6)
    system.buffers.positions = gpu.show(atoms[:, 1:])
    assert np.array_equal(system.buffers.positions, np.c_[MOVED, CHARGES][:, 1:])


@only("torch", "cupy", "jax")
def test_other_types_are_converted_on_the_gpu(gpu, system):
    forces = direct_sum(MOVED, np.ones(8))[1][ORDER]
    for dtype in (np.int32, np.float16):
        result = system.evaluate(
            gpu.give(MOVED[ORDER]),
            charges=gpu.give(np.ones(8, dtype)),
            index_map=gpu.give(ORDER.astype(np.int64)),
        )
        assert_on_gpu(gpu, result.forces, forces)


@only("torch", "cupy")
def test_a_broadcast_input_is_copied(gpu, system):
    ones = gpu.module.broadcast_to(gpu.put(np.arange(1.0, 9))[:1], (8,))
    result = system.evaluate(gpu.give(MOVED), charges=ones)
    assert_on_gpu(gpu, result.forces, direct_sum(MOVED, np.ones(8))[1])


@only("torch")
def test_lent_buffers_give_way_to_the_gpu(gpu, system):
    buffer = system.buffers.positions
    system.evaluate(gpu.give(MOVED))
    assert_on_gpu(gpu, system.evaluate().forces, FORCES)
    assert_close(system.evaluate(in_place=True).forces, FORCES, 1e-6)
    with pytest.raises(coulombd.StateError, match="gave positions on a GPU"):
        system.buffers.positions[0] += 1
    system.evaluate(MOVED)
    buffer *= 2
    assert_close(system.evaluate().forces, FORCES / 4, 1e-6)


def test_doubles_are_not_rounded(gpu, engine):
    options = {"dtype": np.float32, "connection": engine}
    with pytest.raises(coulombd.UnsupportedError, match="positions holds float64"):
        coulombd.System(gpu.give(POSITIONS), CHARGES, **options)
    system = coulombd.System(POSITIONS, CHARGES, coulomb_constant=1, **options)
    with pytest.raises(coulombd.UnsupportedError, match="positions holds float64"):
        system.evaluate(gpu.give(MOVED))
    result = system.evaluate(gpu.give(MOVED.astype(np.float32)))
    assert_on_gpu(gpu, result.forces, FORCES, 1e-4)


@only("torch")
def test_refusals_name_their_cause(gpu, system):
    positions = gpu.put(MOVED)
    for keywords, cause in [
        ({"charges": gpu.put(CHARGES).requires_grad_()}, "charges requires grad"),
        ({"charges": Bare(gpu.put(ORDER))}, "charges is of no known framework"),
        ({"charges": gpu.put(CHARGES[1:])}, r"charges must have the shape \(8,\)"),
        ({"out": np.zeros((8, 3))}, "forces is on the host, but must be on GPU"),
        ({"in_place": True}, "in_place gives"),
    ]:
        with pytest.raises(ValueError, match=cause):
            system.evaluate(positions, **keywords)
    assert_on_gpu(gpu, system.evaluate(positions).forces, FORCES)


@only("jax")
def test_an_array_of_jax_is_no_output(gpu, system):
    with pytest.raises(coulombd.InvalidError, match="forces is read-only"):
        system.evaluate(gpu.give(MOVED), out=gpu.give(MOVED))


@only("torch", "bare")
def test_a_step_follows_the_work_on_a_stream_of_torch(gpu, system):
    torch = gpu.module
    positions, moved = gpu.put(POSITIONS), gpu.put(MOVED)
    system.evaluate(gpu.show(positions))  # a first step allocates, which may wait
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        positions.copy_(moved)
        assert_on_gpu(gpu, system.evaluate(gpu.show(positions)).forces, FORCES)


@only("cupy")
def test_a_step_follows_a_stream_of_cupy_and_one_of_torch(gpu, system):
    cupy, other = gpu.module, torch_arrays()
    torch = other.module
    positions, moved = gpu.put(POSITIONS), gpu.put(MOVED)
    charges = other.put(CHARGES)
    system.evaluate(positions, charges=1 * charges)
    stream = cupy.cuda.Stream(non_blocking=True)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        torch.cuda._sleep(BUSY_CYCLES)
    with stream, torch.cuda.stream(torch.cuda.Stream()):
        cupy.copyto(positions, moved)
        assert_on_gpu(gpu, system.evaluate(positions).forces, FORCES)
        torch.cuda._sleep(BUSY_CYCLES)
        charges *= 2
        assert_on_gpu(gpu, system.evaluate(charges=charges).forces, 4 * FORCES)


@only("torch")
def test_members_bring_patches_on_the_gpu(gpu, connection):
    first = coulombd.System(
        POSITIONS, CHARGES, members=3, connection=connection, **OPEN
    )
    members = [
        first,
        *(coulombd.join(first.token, n, connection=connection) for n in (1, 2)),
    ]
    patches = ORDER[:3], ORDER[3:], ORDER[:0]
    for member, patch in zip(members, patches):
        member.submit(gpu.give(MOVED[patch]), indices=gpu.give(patch))
    for member, patch in zip(members, patches):
        assert_on_gpu(gpu, member.wait().forces, FORCES[patch])


def test_sources_and_further_outputs(gpu, engine):
    names = "fields", "field_gradients", "width_derivatives", "atom_virials"
    asked = dict.fromkeys((*names, "atom_energies"), True)
    wanted = coulombd.evaluate(MOVED, CHARGES, **SOURCES, **asked, **OPEN)
    sources = {name: gpu.give(values) for name, values in SOURCES.items()}
    system = coulombd.System(POSITIONS, CHARGES, connection=engine, **OPEN)
    assert_on_gpu(gpu, system.evaluate(gpu.give(MOVED)).forces, FORCES)
    assert_on_gpu(gpu, system.evaluate(**sources).forces, wanted.forces)
    for result in (system.evaluate(**asked), system.evaluate(**sources, **asked)):
        for name in asked:
            assert_on_gpu(gpu, getattr(result, name), getattr(wanted, name))
    moments = [SOURCES[name] for name in ("dipoles", "quadrupoles")]
    if gpu.type is not getattr(gpu.module, "Array", None):  # JAX would round to floats
        torques = result.torques(*map(gpu.give, moments))
        assert_on_gpu(gpu, torques, wanted.torques(*moments))
    with pytest.raises(coulombd.InvalidError, match="width.*negative"):
        system.evaluate(widths=gpu.give(-SOURCES["widths"]))
    assert_on_gpu(gpu, system.evaluate(**sources).forces, wanted.forces)


def test_solvers(gpu, engine):
    keywords = OPEN | {"widths": SOURCES["widths"], "connection": engine}
    host = coulombd.System(POSITIONS, CHARGES, **keywords)
    system = coulombd.System(gpu.give(POSITIONS), gpu.give(CHARGES), **keywords)
    free = np.arange(8) > 1
    for positions in (POSITIONS, MOVED, POSITIONS):
        wanted = host.equilibrate(CHI, HARDNESSES, free=free, positions=positions)
        result = system.equilibrate(
            gpu.give(CHI),
            gpu.give(HARDNESSES),
            free=gpu.give(free),
            positions=gpu.give(positions),
        )
        assert_on_gpu(gpu, result.charges, wanted.charges)
        assert_on_gpu(gpu, result.forces, wanted.forces)
        wanted, result = host.polarize(ALPHAS), system.polarize(gpu.give(ALPHAS))
        assert_on_gpu(gpu, result.dipoles, wanted.dipoles)
        assert_on_gpu(gpu, result.forces, wanted.forces)


@only("torch")
def test_the_example_conserves_energy(gpu):
    check_dynamics("cuda", cells=6)
