"""coulombd.torch under PyTorch's compilers and function transforms."""

import io

import numpy as np
import pytest
from operands import Batch, system

torch = pytest.importorskip("torch")
from coulombd.torch import energy, equilibrate, fields, potentials
from torch import func
from torch.autograd import functional, grad
from torch.fx.experimental.proxy_tensor import make_fx
from torch_operands import assert_near

pytestmark = pytest.mark.filterwarnings("ignore")
BATCH = Batch()


class Model(torch.nn.Module):
    """It calls every function, and has its atoms' systems in a tensor."""

    def forward(self, positions, charges, cell, widths, batch, pbc):
        options = {"batch": batch, "pbc": pbc, "widths": widths}
        solved = equilibrate(positions, charges, 25.0, cell, **options)
        felt = potentials(positions, solved, cell, **options)
        pushed = fields(positions, charges, cell, **options)
        return energy(
            positions, charges + 0.1 * felt, cell, dipoles=0.1 * pushed, **options
        )


@pytest.fixture
def inputs(put):
    arrays = put(BATCH.arrays)
    leaves = [
        arrays[name].requires_grad_()
        for name in ("positions", "charges", "cell", "widths")
    ]
    return *leaves, put(BATCH.owners), put(BATCH.pbc)


def assert_same_model(model, inputs):
    found, expected = model(*inputs), Model()(*inputs)
    assert_near(found, expected)
    for pair in zip(
        *(grad(each.square().sum(), inputs[:4]) for each in (found, expected))
    ):
        assert_near(*pair)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.mark.parametrize(
    "compiler, dynamic", [("aot_eager", False), ("aot_eager", True)]
)
def test_compile_takes_the_whole_graph(inputs, compiler, dynamic):
    assert_same_model(
        torch.compile(Model(), fullgraph=True, backend=compiler, dynamic=dynamic),
        inputs,
    )


def test_the_default_compiler_with_lists_and_a_connection(put, connection):
    def function(x, q):
        return energy(
            x + 1,
            q,
            [9.0, 9, 9],
            atom_counts=[2, 2],
            pbc=[True, True, False],
            pairs=[[2, 3]],
            units="hartree-bohr",
            connection=connection,
        )

    x, q = put(system(4)["positions"]).requires_grad_(), put(system(4)["charges"])
    found, expected = torch.compile(function, fullgraph=True)(x, q), function(x, q)
    assert_near(found, expected)
    assert_near(*(grad(each.square().sum(), x)[0] for each in (found, expected)))


def test_compile_of_a_batch_that_alone_tells_its_systems(put):
    arrays = put(system(6))

    def function(batch):
        return energy(arrays["positions"], arrays["charges"], batch=batch)

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    for batch in put([0, 1, 0, 1, 1, 0]), put([2, 1, 0, 1, 2, 0]):
        assert_near(compiled(batch), function(batch))


def test_compile_trains_on_forces(put):
    """Autograd cannot go back through a compiled graph twice, so the forces are part of it."""
    arrays = put(system(5))
    x, q, cell = arrays["positions"], arrays["charges"].requires_grad_(), arrays["cell"]

    def loss(x, q):
        return func.grad(lambda x: energy(x, q, cell))(x).square().sum()

    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    assert_near(*(grad(each(x, q), q)[0] for each in (compiled, loss)))


@pytest.mark.parametrize("strict", [False, True])
def test_export_saves_and_loads(inputs, strict):
    stored = io.BytesIO()
    torch.export.save(torch.export.export(Model(), inputs, strict=strict), stored)
    stored.seek(0)
    assert_same_model(torch.export.load(stored).module(), inputs)


def test_export_takes_any_number_of_atoms_and_systems(put, inputs):
    any_size = {0: torch.export.Dim.DYNAMIC}
    model = torch.export.export(Model(), inputs, dynamic_shapes=[any_size] * 6).module()
    fewer = [each[:2] if len(each) == 5 else each[:7] for each in inputs]
    assert_near(model(*fewer), Model()(*fewer))


def test_make_fx_holds_the_forces(inputs):
    def forces(*inputs):
        return grad(Model()(*inputs).sum(), inputs[0], create_graph=True)[0]

    traced = make_fx(forces)(*inputs)
    moved = (inputs[0].detach() * 1.01).requires_grad_(), *inputs[1:]
    assert_near(traced(*moved), forces(*moved))


@pytest.mark.parametrize("function", [energy, potentials, fields, equilibrate])
def test_jacobians_and_hessians(put, function):
    arrays = put(system(3))
    more = (25.0, arrays["cell"]) if function is equilibrate else (arrays["cell"],)

    def of(x):
        return function(x, arrays["charges"], *more, widths=arrays["widths"])

    def scalar(x):
        return of(x).square().sum()

    x = arrays["positions"]
    jacobian, hessian = functional.jacobian(of, x), functional.hessian(scalar, x)
    assert_near(func.grad(scalar)(x), functional.jacobian(scalar, x))
    for outer in func.jacrev, func.jacfwd:
        assert_near(outer(of)(x), jacobian)
        for inner in func.jacrev, func.jacfwd:
            assert_near(outer(inner(scalar))(x), hessian)
    assert_near(functional.hessian(scalar, x, vectorize=True), hessian)
    assert_near(functional.hvp(scalar, x, x)[1], (hessian * x).sum((2, 3)))


def test_vmap_over_any_arguments(put):
    copies = [
        put(system(4, seed)) | {"batch": put(np.roll([0, 0, 1, 1], seed))}
        for seed in range(3)
    ]
    for names in ["charges"], ["positions", "cell"], list(copies[0]):

        def function(mapped):
            arrays = copies[0] | mapped

            def total(x):
                return energy(**arrays | {"positions": x}, systems=2).square().sum()

            return func.grad(total)(arrays["positions"])

        stacked = {
            name: torch.stack([each[name] for each in copies], 1) for name in names
        }
        alone = [function({name: each[name] for name in names}) for each in copies]
        assert_near(func.vmap(function, 1)(stacked), torch.stack(alone), 1e-12)


@pytest.mark.parametrize("order", [0, 1])
def test_opcheck(put, order):
    names = "positions", "charges", "widths", "dipoles", "quadrupoles", "cell"
    variables = [put(BATCH.arrays[name]).requires_grad_() for name in names]
    direction = [
        torch.rand_like(each).requires_grad_() if order else None for each in variables
    ]
    rest = (
        put(BATCH.counts),
        put(BATCH.pbc),
        put(BATCH.options["pairs"]),
        None,
        1e-8,
        1.0,
        0,
    )
    torch.library.opcheck(
        torch.ops.coulombd.differentiate, (*variables, *direction, *[None] * 6, *rest)
    )
    positions, drive, widths, _, _, cell = variables
    totals = put(np.zeros(5)).requires_grad_() if order else None
    problem = drive, totals, (widths + 2).detach().requires_grad_(), widths > 0.5
    torch.library.opcheck(
        torch.ops.coulombd.solve, (*problem, positions, widths, cell, *rest)
    )


@pytest.mark.parametrize("cells", [0, 1], ids=["open", "one cell as MACE stores it"])
def test_compile_differentiates_a_batch_that_alone_tells_its_systems(put, cells):
    arrays = put(system(6))
    x, cell = arrays["positions"].requires_grad_(), arrays["cell"] if cells else None
    batch = put([0] * 6 if cells else [0, 1, 0, 1, 2, 2])

    def function(x):
        return energy(x, arrays["charges"], cell, batch=batch).square().sum()

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert_near(*(grad(each(x), x)[0] for each in (compiled, function)))


def test_symbolic_make_fx_takes_other_sizes(inputs):
    traced = make_fx(Model(), tracing_mode="symbolic")(*inputs)
    fewer = [each[:3] if len(each) == 5 else each[:7] for each in inputs]
    assert_near(traced(*fewer), Model()(*fewer))


def test_an_exported_program_refuses_forward_mode(inputs):
    x, *rest = (each.detach() for each in inputs)
    model = torch.export.export(Model(), (x, *rest)).module()
    with pytest.raises(NotImplementedError, match="no forward mode"):
        func.jvp(lambda x: model(x, *rest), (x,), (torch.ones_like(x),))
