"""coulombd.torch with every source and output: values, derivatives, channels and padding."""

import coulombd
import numpy as np
import pytest
from operands import BULK, OPEN, SLAB, WIRE, Batch, system

torch = pytest.importorskip("torch")
from coulombd.torch import energy, equilibrate, fields, potentials
from torch.autograd import grad, gradcheck, gradgradcheck
from torch_operands import assert_near, by_position

FUNCTIONS = energy, potentials, fields
BATCH = Batch()


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(1)


@pytest.fixture(scope="module")
def expected(engine):
    return BATCH.expected(engine)


@pytest.mark.parametrize("dtype, most", [(torch.float64, 1e-8), (torch.float32, 1e-5)])
def test_values_are_those_of_resident_systems(put, engine, expected, dtype, most):
    arrays = put(BATCH.arrays, dtype)
    for function, values in zip(FUNCTIONS, expected):
        for connection in None, engine:
            found = function(
                **arrays,
                atom_counts=BATCH.counts,
                **BATCH.options,
                connection=connection,
            )
            assert (found.dtype, found.device) == (dtype, arrays["positions"].device)
            assert_near(found, values, most)


def test_atoms_in_any_order_and_cells_as_mace_stores_them(put, engine, expected):
    order = np.random.default_rng(0).permutation(len(BATCH.owners))
    arrays = put(
        {
            name: each.reshape(-1, 3) if name == "cell" else each[order]
            for name, each in BATCH.arrays.items()
        }
    )
    options = BATCH.options | {
        "pairs": np.argsort(order)[BATCH.options["pairs"]],
        "pbc": put(BATCH.pbc).ravel(),
    }
    for function, values in zip(FUNCTIONS, expected):
        found = function(**arrays, batch=put(BATCH.owners[order]), **options)
        assert_near(found, values if function is energy else values[order])


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("pbc", [BULK, SLAB, WIRE, OPEN])
def test_gradcheck_and_gradgradcheck_in_all_inputs(put, function, pbc):
    checked = by_position(
        function, put(system(3)), pbc=pbc, pairs=[[0, 2]], coulomb_scales=0.3
    )
    is_quick = function is not energy or pbc != BULK
    assert gradcheck(*checked, fast_mode=is_quick, check_forward_ad=True)
    assert gradgradcheck(*checked, fast_mode=is_quick, check_fwd_over_rev=True)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("pbc", [BULK, OPEN])
@pytest.mark.parametrize("has_widths", [False, True])
def test_checks_pass_for_two_charges_that_nearly_touch(put, function, pbc, has_widths):
    arrays = system(3)
    arrays["positions"][:2] = [0, 0, 0], [-6e-5, 0, 8e-5]  # across the cell's edge
    if has_widths:
        checked = by_position(function, put(arrays), pbc=pbc)
        assert gradcheck(*checked, fast_mode=True) and gradgradcheck(
            *checked, fast_mode=True
        )
        return
    positions, charges, cell = (
        put(arrays[name]) for name in ("positions", "charges", "cell")
    )

    def of(moves, charges, cell):
        """A difference needs a step that is far below their distance."""
        return function(positions + 1e-4 * moves, charges, cell, pbc=pbc)

    leaves = [
        each.requires_grad_() for each in (torch.zeros_like(positions), charges, cell)
    ]
    # It also loses the last bits of the pair's own terms, which are huge.
    rounding = 1e-9 * of(*leaves).abs().max().item()
    assert gradcheck(of, leaves, eps=1e-4, atol=rounding)
    assert gradgradcheck(of, leaves, eps=1e-4, atol=rounding)


@pytest.mark.parametrize("dtype, most", [(torch.float64, 1e-8), (torch.float32, 1e-4)])
def test_a_close_pair_adds_nothing_to_the_cells_derivatives(put, dtype, most):
    """So they are those of the same pair excluded."""
    arrays = {
        name: each
        for name, each in system(4).items()
        if name in ("positions", "cell", "charges")
    }
    arrays["positions"][:2] = [0, 0, 0], [-6e-5, 0, 8e-5]
    found = []
    for pairs in None, [[0, 1]]:
        function, leaves = by_position(energy, put(arrays, dtype), pairs=pairs)
        first = grad(function(*leaves), leaves[:2], create_graph=True)
        found.append((first[1], *grad(first[0][0].sum() + first[1].sum(), leaves[1])))
    for pair in zip(*found):
        assert_near(*pair, most)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_channels_are_independent(put, function):
    arrays = put(BATCH.arrays)
    options = BATCH.options | {"batch": BATCH.owners}
    channels = [
        arrays | {"charges": arrays["charges"] ** n, "dipoles": n * arrays["dipoles"]}
        for n in (1, 2, 3)
    ]
    stacked = {
        name: torch.stack([each[name] for each in channels], 1)
        for name in ("charges", "dipoles")
    }
    alone = [function(**each, **options) for each in channels]
    assert torch.equal(function(**arrays | stacked, **options), torch.stack(alone, 1))
    single = put(system(3)) | {"charges": put(np.eye(3, 2))}
    assert (
        function(**single).shape
        == {energy: (2,), potentials: (3, 2), fields: (3, 2, 3)}[function]
    )
    assert gradgradcheck(*by_position(function, single), fast_mode=True)


@pytest.mark.parametrize("pbc", [BULK, SLAB, WIRE, OPEN])
@pytest.mark.parametrize("dtype, most", [(torch.float64, 1e-8), (torch.float32, 2e-4)])
def test_masked_padding_anywhere(put, pbc, dtype, most):
    """Pads lie on an atom, on each other, far away, and in a system of their own with no cell."""
    real = system(4)
    places, batch = [0, 2, 5, 6], [0, 0, 0, 1, 0, 0, 0, 1, 0]
    padded = system(9) | {"cell": np.stack([real["cell"], np.zeros((3, 3))])}
    padded["positions"][:] = 0
    padded["positions"][[1, 8]] = real["positions"][0], [1e5, -1e5, 3e4]
    for name in real.keys() - {"cell"}:
        padded[name][places] = real[name]
    mask = put(np.isin(np.arange(9), places))

    def train(arrays, mask, **options):
        arrays = {
            name: each.requires_grad_()
            for name, each in put(arrays, dtype).items()
            if name != "widths"
        }
        masked = {
            name: (arrays[name].movedim(0, -1) * mask).movedim(-1, 0)
            for name in ("charges", "dipoles", "quadrupoles")
        }
        features = potentials(**arrays | masked, pbc=pbc, **options) * mask
        total = (
            energy(**arrays | masked, pbc=pbc, **options).sum()
            + features.square().sum()
        )
        (gradient,) = grad(total, arrays["positions"], create_graph=True)
        return grad(gradient.square().sum(), [arrays["charges"], arrays["positions"]])

    for found, alone in zip(
        train(padded, mask, batch=batch), train(real, mask[places])
    ):
        assert_near(found[places], alone, most)
        assert not found[~mask].any()


def test_a_large_system_is_that_of_a_resident_one(put, connection):
    arrays = {
        name: each
        for name, each in system(20000).items()
        if name in ("positions", "cell", "charges")
    }
    function, leaves = by_position(energy, put(arrays, torch.float32), tolerance=1e-4)
    rounded = {
        name: each.numpy(force=True).astype(float) for name, each in zip(arrays, leaves)
    }
    exact = coulombd.evaluate(
        **rounded, tolerance=1e-6, potentials=True, connection=connection
    )
    by_place, _, by_charge = grad(function(*leaves), leaves)
    assert_near(-by_place, exact.forces, 1e-4)
    assert_near(by_charge, exact.potentials, 5e-4)


def test_a_bad_system_is_named_and_the_next_call_is_right(put, expected):
    arrays, options = put(BATCH.arrays), BATCH.options | {"atom_counts": BATCH.counts}
    spoilt = arrays["charges"].clone()
    spoilt[8] = torch.nan
    with pytest.raises(coulombd.InvalidError, match="system 3: the charge of atom 1"):
        energy(**arrays | {"charges": spoilt}, **options)
    assert_near(energy(**arrays, **options), expected[0])


def test_a_bad_channel_is_named(put):
    arrays = put(system(6))
    charges = arrays["charges"][:, None].repeat(1, 3)
    charges[4, 2] = torch.nan
    with pytest.raises(
        coulombd.InvalidError, match="^system 1, in channel or copy 2: "
    ):
        energy(arrays["positions"], charges, atom_counts=[3, 3])
    with pytest.raises(
        coulombd.InvalidError, match="^system 1, in channel or copy 2: "
    ):
        equilibrate(arrays["positions"], charges, 30.0, atom_counts=[3, 3])
    assert energy(arrays["positions"], charges[:, :0], atom_counts=[3, 3]).shape == (
        2,
        0,
    )


@pytest.mark.parametrize("function", [*FUNCTIONS, equilibrate])
def test_a_result_may_change_in_place(put, function):
    arrays = put(system(4))
    x = arrays["positions"].requires_grad_()
    arguments = (
        x,
        arrays["charges"],
        *[30.0] * (function is equilibrate),
        arrays["cell"],
    )
    changed = function(*arguments)
    changed += 1
    expected = function(*arguments) + 1
    assert_near(*(grad(each.square().sum(), x)[0] for each in (changed, expected)))


def test_tensors_stay_on_their_stream(put, backend):
    if backend != "cuda":
        pytest.skip("streams need --backend cuda")
    arrays, stream = put(system(50)), torch.cuda.Stream()
    expected = potentials(**arrays)
    late = torch.zeros_like(arrays["charges"])
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)
        late += arrays["charges"]
        assert torch.equal(potentials(**arrays | {"charges": late}), expected)


def solver_inputs(arrays):
    atoms = len(arrays["charges"])
    given = {name: each for name, each in arrays.items() if name != "charges"}
    return given | {
        "electronegativities": 3 * arrays["charges"],
        "hardnesses": 22 + np.arange(atoms) % 3.0,
    }


@pytest.mark.parametrize("total", [None, 0.7])
@pytest.mark.parametrize("dtype, most", [(torch.float64, 1e-8), (torch.float32, 1e-5)])
def test_equilibrate_is_that_of_resident_systems(put, connection, total, dtype, most):
    inputs = solver_inputs(BATCH.arrays)
    free = np.arange(len(BATCH.owners)) % 4 != 1
    found = equilibrate(
        **put(inputs, dtype),
        total_charge=total,
        free=free,
        charges=BATCH.arrays["charges"],
        batch=BATCH.owners,
        **BATCH.options,
    )
    for number, resident in zip(np.unique(BATCH.owners), BATCH.residents(connection)):
        own = BATCH.owners == number
        chi, hardnesses = inputs["electronegativities"][own], inputs["hardnesses"][own]
        assert_near(
            found[own],
            resident.equilibrate(chi, hardnesses, total, free=free[own]).charges,
            most,
        )


@pytest.mark.parametrize("has_total", [False, True])
def test_equilibrate_has_two_derivatives(put, has_total):
    inputs = solver_inputs(system(4)) | {"charges": [0.1, 0.2, 0.3, 0.4]}
    options = {"free": [True, True, False, True]} | (
        {} if has_total else {"total_charge": None}
    )
    checked = by_position(
        equilibrate,
        put(inputs | ({"total_charge": 0.5} if has_total else {}), torch.float64),
        **options,
    )
    assert gradcheck(*checked, fast_mode=True, check_forward_ad=True)
    assert gradgradcheck(*checked, fast_mode=True)


@pytest.mark.parametrize(
    "name, value, error, words",
    [
        ("hardnesses", 0, coulombd.SolverError, "a hardness is not positive"),
        ("hardnesses", 1e-3, coulombd.SolverError, "the matrix is indefinite"),
        ("electronegativities", np.nan, coulombd.InvalidError, "an electronegativity"),
    ],
)
def test_equilibrate_names_a_system_that_it_cannot_solve(
    put, name, value, error, words
):
    inputs = solver_inputs(BATCH.arrays)
    inputs[name][BATCH.owners == 3] = value
    with pytest.raises(error, match=f"system 3: {words}"):
        equilibrate(**put(inputs), atom_counts=BATCH.counts, pbc=BATCH.pbc)
