"""coulombd.jax against resident systems, JAX's own checks and its transforms."""

import os

import coulombd
import numpy as np
import pytest
from operands import BULK, OPEN, SLAB, WIRE, Batch, assert_near, system

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
import jax.numpy as jnp
from coulombd.jax import energy, equilibrate, fields, potentials
from jax.test_util import check_grads

FUNCTIONS = energy, potentials, fields
BATCH = Batch()


@pytest.fixture(autouse=True)
def place(backend):
    """On the CUDA back end, arrays are on the GPU."""
    if backend == "cuda" and jax.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    with jax.default_device(jax.devices(backend)[0]), jax.enable_x64(True):
        yield


def put(arrays, dtype=None):
    return {name: jnp.asarray(each, dtype) for name, each in arrays.items()}


@pytest.fixture(scope="module")
def expected(engine):
    return BATCH.expected(engine)


@pytest.mark.parametrize("has_doubles", [True, False])
def test_values_are_those_of_resident_systems(engine, expected, has_doubles):
    options = BATCH.options | {"atom_counts": BATCH.counts}
    with jax.enable_x64(has_doubles):
        for function, values in zip(FUNCTIONS, expected):
            for connection in None, engine:
                found = function(**put(BATCH.arrays), **options, connection=connection)
                assert found.dtype == (np.float64 if has_doubles else np.float32)
                assert_near(found, values, 1e-8 if has_doubles else 1e-5)


def test_jit_with_all_arguments_traced_and_atoms_in_any_order(engine, expected):
    order = np.random.default_rng(0).permutation(len(BATCH.owners))
    arrays = {
        name: each.reshape(-1, 3) if name == "cell" else each[order]
        for name, each in BATCH.arrays.items()
    }
    lists = BATCH.options | {
        "pairs": np.argsort(order)[BATCH.options["pairs"]],
        "batch": BATCH.owners[order],
    }
    for function, values in zip(FUNCTIONS, expected):
        assert_near(
            jax.jit(function)(**put(arrays | lists)),
            values if function is energy else values[order],
        )


@pytest.mark.parametrize(
    "function, pbc",
    [(energy, BULK), (energy, WIRE), (potentials, SLAB), (fields, OPEN)],
)
def test_two_derivatives_by_all_inputs_in_both_modes(function, pbc):
    def of(arrays):
        return function(**arrays, pbc=pbc, pairs=[[0, 2]], coulomb_scales=0.3)

    check_grads(jax.jit(of), (put(system(3)),), 2, eps=1e-5, rtol=1e-4)


def test_forces_and_the_stress_of_a_batch(connection):
    arrays = put(BATCH.arrays)

    def total(positions, strains):
        strained = {
            "positions": positions
            + jnp.einsum("na,nab->nb", positions, strains[BATCH.owners]),
            "cell": arrays["cell"] + arrays["cell"] @ strains,
        }
        return energy(**arrays | strained, batch=BATCH.owners, **BATCH.options).sum()

    by_place, by_strain = jax.jit(jax.grad(total, (0, 1)))(
        arrays["positions"], jnp.zeros((5, 3, 3))
    )
    results = [each.evaluate(energy=True) for each in BATCH.residents(connection)]
    assert_near(-by_place, np.concatenate([each.forces for each in results]))
    assert_near(
        -np.delete(by_strain + by_strain.mT, 2, 0) / 2,
        [each.virial for each in results],
    )


def test_hessian_vmap_and_channels():
    arrays = put(system(3))
    x, q, cell = arrays["positions"], arrays["charges"], arrays["cell"]
    gradient = jax.grad(lambda x: energy(x, q, cell))
    steps = 1e-4 * jnp.eye(9).reshape(9, 3, 3)
    differences = (jax.vmap(gradient)(x + steps) - jax.vmap(gradient)(x - steps)) / 2e-4
    assert_near(jax.hessian(energy)(x, q, cell).reshape(9, 3, 3), differences, 1e-5)
    channels = jnp.stack([q, q**2], 1)
    for function in FUNCTIONS:
        alone = jnp.stack(
            [function(x, each, cell) for each in channels.T],
            int(function is not energy),
        )
        mapped = jax.vmap(function, (None, 1, None), int(function is not energy))(
            x, channels, cell
        )
        assert (function(x, channels, cell) == alone).all() and (mapped == alone).all()


def test_a_system_of_padding_with_no_cell():
    arrays = put(system(4))
    x, q = (
        jnp.vstack([arrays["positions"], jnp.zeros((3, 3))]),
        jnp.pad(arrays["charges"], (0, 3)),
    )
    cells = jnp.stack([arrays["cell"], jnp.zeros((3, 3))])
    padded = jax.grad(
        lambda x: energy(x, q, cells, atom_counts=jnp.array([4, 3])).sum()
    )(x)
    assert (
        padded == jnp.pad(jax.grad(energy)(x[:4], q[:4], cells[0]), ((0, 3), (0, 0)))
    ).all()


def test_equilibrate(connection):
    given = {name: each for name, each in BATCH.arrays.items() if name != "charges"}
    chi, options = (
        3 * BATCH.arrays["charges"],
        BATCH.options | {"atom_counts": BATCH.counts},
    )

    @jax.jit
    def solve(arrays):
        return equilibrate(**arrays, **options)

    arrays = put(
        given | {"electronegativities": chi, "hardnesses": 24.0, "total_charge": 0.5}
    )
    found = np.asarray(solve(arrays))
    for number, resident in zip(np.unique(BATCH.owners), BATCH.residents(connection)):
        own = BATCH.owners == number
        assert_near(found[own], resident.equilibrate(chi[own], 24.0, 0.5).charges)
    check_grads(solve, (arrays,), 2, ["rev"], eps=1e-5, rtol=1e-3)
    assert_near(
        jax.vmap(solve)(jax.tree.map(lambda each: each[None], arrays))[0], found
    )
    with pytest.raises(Exception, match="system 0: the matrix is indefinite"):
        solve(arrays | {"hardnesses": jnp.asarray(1e-3)}).block_until_ready()


def test_a_bad_system_is_named():
    arrays = put(BATCH.arrays)
    arrays["positions"] = arrays["positions"].at[8].set(jnp.nan)
    with pytest.raises(Exception, match="system 3: the position of atom 1"):
        jax.jit(energy)(**arrays, batch=BATCH.owners).block_until_ready()
    with pytest.raises(coulombd.InvalidError, match="give systems="):
        jax.jit(energy)(arrays["positions"], arrays["charges"], batch=BATCH.owners)


def test_a_bad_channel_or_copy_is_named(connection):
    arrays = put(system(6))
    x, q = arrays["positions"], arrays["charges"]
    charges = jnp.stack([q, q, q.at[4].set(jnp.nan)], 1)
    for way in None, connection:
        with pytest.raises(Exception, match="system 1, in channel or copy 2: "):
            energy(x, charges, atom_counts=[3, 3], connection=way).block_until_ready()
    mapped = jax.vmap(lambda counts: energy(x, q, atom_counts=counts))
    with pytest.raises(Exception, match="system 0, in channel or copy 0: .*count"):
        mapped(jnp.array([[2, 2], [4, 4]])).block_until_ready()


def test_floats_alone_serve_for_any_size_of_electronegativity():
    arrays = system(6)
    with jax.enable_x64(False):
        small, plain, large = (
            equilibrate(arrays["positions"], size * arrays["charges"], 30.0) / size
            for size in (1e-25, 1, 1e25)
        )
    assert_near(small, plain, 1e-5)
    assert_near(large, plain, 1e-5)


def test_third_derivatives_of_the_potentials_raise():
    arrays = put(system(2))
    with pytest.raises(NotImplementedError, match="two of all else"):
        jax.jacfwd(jax.hessian(potentials))(arrays["positions"], arrays["charges"])
