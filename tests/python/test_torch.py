"""coulombd.torch against PyTorch's own checks and against sums in plain PyTorch."""

import coulombd
import pytest

torch = pytest.importorskip("torch")
import torch_ewald
from coulombd.torch import energy, potentials
from torch.autograd import functional, grad, gradcheck, gradgradcheck

BULK, OPEN = (True, True, True), (False, False, False)
SLABS = (False, True, True), (True, False, True), (True, True, False)
SECOND_ERROR = 1e-8


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(1)


def normal(*shape):
    return torch.randn(shape, dtype=torch.float64)


def system(atoms, pbc=BULK):
    """Skewed and with a net charge. Vectors that are not periodic are zero."""
    cell = 5 * torch.eye(3) + 0.6 * normal(3, 3)
    positions = torch.rand(atoms, 3).double() @ cell
    return positions, normal(atoms), cell * torch.tensor(pbc)[:, None]


def rock_salt():
    sites = torch.cartesian_prod(*[torch.arange(2.0).double()] * 3)
    return 2.82 * sites, 1 - 2 * (sites.sum(1) % 2), 5.64 * torch.eye(3).double()


class Mixed:
    """A batch with every boundary, empty systems and a lone atom."""

    counts = (4, 0, 3, 3, 2, 4, 1, 0)
    pbc = (BULK, BULK, *SLABS, OPEN, OPEN, SLABS[0])

    def __init__(self):
        positions, charges, cells = zip(*map(system, self.counts, self.pbc))
        self.at = torch.cat(positions), torch.cat(charges), torch.stack(cells)
        self.owners = torch.repeat_interleave(torch.tensor(self.counts))

    def ours(self, *at):
        return energy(*at, atom_counts=self.counts, pbc=self.pbc)

    def exact(self, positions, charges, cells):
        parts = positions.split(self.counts), charges.split(self.counts)
        return torch.stack(list(map(torch_ewald.energy, *parts, cells, self.pbc)))


def leaves(tensors):
    return [tensor.detach().clone().requires_grad_() for tensor in tensors]


def derivatives(function, at, direction):
    """The energies, their gradient, and its derivative along the direction."""
    at = leaves(at)
    energies = function(*at)
    options = {"allow_unused": True, "materialize_grads": True}
    gradient = grad(energies.sum(), at, create_graph=True, **options)
    along = sum((part * way).sum() for part, way in zip(gradient, direction))
    return [energies], gradient, grad(along, at, **options)


def error(found, expected):
    """The worst relative RMS difference among the tensors."""
    errors = [
        ((a.cpu() - b).norm() / b.norm()).item() if b.any() else a.norm().item()
        for a, b in zip(found, expected, strict=True)
    ]
    return torch.tensor(errors).max().item()


def errors_of_one(at, pbc=BULK, direction=None, **options):
    direction = direction or [normal(*part.shape) for part in at]
    found = derivatives(lambda *at: energy(*at, pbc=pbc, **options), at, direction)
    expected = derivatives(lambda *at: torch_ewald.energy(*at, pbc), at, direction)
    return list(map(error, found, expected))


@pytest.mark.parametrize("pbc", [BULK, SLABS[1], OPEN])
def test_gradcheck_and_gradgradcheck(pbc):
    at = leaves(system(3, pbc))
    assert gradcheck(lambda *at: energy(*at, pbc=pbc), at)
    assert gradgradcheck(lambda *at: energy(*at, pbc=pbc), at)


def test_checks_pass_in_an_ideal_crystal():
    at = leaves(rock_salt())
    assert energy(*at).item() == pytest.approx(-4 * 1.74756459463 * 14.399645478 / 2.82)
    assert gradcheck(energy, at)
    assert gradgradcheck(energy, at)


def test_checks_pass_in_a_batch_that_shares_a_cell():
    at, batch = leaves(system(4)), torch.tensor([1, 0, 0, 1])
    assert gradcheck(lambda *at: energy(*at, batch=batch), at)
    assert gradgradcheck(lambda *at: energy(*at, batch=batch), at)


def test_mixed_batch():
    mixed = Mixed()
    direction = [normal(*part.shape) for part in mixed.at]
    found = derivatives(mixed.ours, mixed.at, direction)
    expected = derivatives(mixed.exact, mixed.at, direction)
    value, first, second = map(error, found, expected)
    assert max(value, first) < 1e-10 and second < SECOND_ERROR
    is_ignored = ~torch.tensor(mixed.pbc)
    assert not found[1][2][is_ignored].any() and not found[2][2][is_ignored].any()


def test_ignored_vectors_may_hold_anything():
    mixed = Mixed()
    positions, charges, cells = mixed.at
    spoilt = cells.where(torch.tensor(mixed.pbc)[:, :, None], torch.nan)
    spoilt[1] = torch.inf  # an empty system's
    found = derivatives(mixed.ours, (positions, charges, spoilt), mixed.at)
    assert max(map(error, found, derivatives(mixed.ours, mixed.at, mixed.at))) == 0


def test_batch_index_in_any_order():
    mixed = Mixed()
    positions, charges, cells = mixed.at
    order = torch.randperm(len(charges))

    def shuffled(x, q, cells):
        batch = mixed.owners[order]
        return energy(x[order], q[order], cells, batch=batch, pbc=mixed.pbc)

    direction = normal(*positions.shape), charges, normal(*cells.shape)
    found = derivatives(shuffled, mixed.at, direction)
    assert found[0][0].shape == (len(mixed.counts),)
    assert max(map(error, found, derivatives(mixed.ours, mixed.at, direction))) < 1e-8


@pytest.mark.parametrize("pbc", [BULK, SLABS[2], OPEN])
@pytest.mark.parametrize("case", ["plain", "far", "close", "uncharged", "no charges"])
def test_hard_configurations(case, pbc):
    positions, charges, cell = system(6, pbc)
    if case == "far":
        positions += torch.randint(-300, 300, (6, 3)).double() @ cell + 100
    if case in ("close", "uncharged"):
        positions[4] = positions[0] + 1e-3 * normal(3) + cell[0]
    if case == "uncharged":
        charges[4] = 0
    if case == "no charges":
        charges[:] = 0
    value, first, second = errors_of_one((positions, charges, cell), pbc)
    assert max(value, first) < 1e-9 and second < SECOND_ERROR


def test_second_derivatives_in_a_crystal_at_a_loose_tolerance():
    at = rock_salt()
    direction = normal(8, 3), torch.zeros(8), normal(3, 3)
    assert errors_of_one(at, BULK, direction, tolerance=1e-3)[2] < 3e-3


def test_unreduced_left_handed_cell():
    positions, charges, cell = system(5)
    skew = torch.tensor([[0.0, 1, 0], [1, 7, 0], [-5, 3, 1]]).double()
    at, direction = (positions, charges, cell), (normal(5, 3), normal(5), normal(3, 3))
    found = derivatives(lambda x, q, cell: energy(x, q, skew @ cell), at, direction)
    expected = derivatives(lambda *at: torch_ewald.energy(*at, BULK), at, direction)
    assert max(map(error, found, expected)) < SECOND_ERROR


@pytest.mark.parametrize("length, charge", [(1e-10, 1.6e-19), (1e8, 1e5)])
def test_any_units(length, charge):
    positions, charges, cell = system(5)
    at = length * positions, charge * charges, length * cell
    direction = length * normal(5, 3), charge * normal(5), length * normal(3, 3)
    assert max(errors_of_one(at, BULK, direction)) < SECOND_ERROR


def test_units_and_connection(connection):
    positions, charges = torch.tensor([[0.0, 0, 0], [0, 2, 0]]), [1, -3]
    assert energy(positions, charges, units="hartree-bohr").item() == -1.5
    options = {"coulomb_constant": 4, "connection": connection}
    assert energy(positions, charges, **options).item() == -6
    connection.close()
    with pytest.raises(coulombd.StateError):
        energy(positions, charges, **options)


def test_each_system_has_its_own_size_of_incoming_gradient():
    mixed = Mixed()
    sizes = torch.tensor([1e-290, 1, 1e290, 0, torch.inf, 1, 1, 1], dtype=torch.float64)
    sizes = sizes[mixed.owners]
    direction = normal(len(sizes), 3), normal(len(sizes)), 0
    scaled = sizes[:, None] * direction[0], sizes * direction[1], 0
    found = derivatives(mixed.ours, mixed.at, scaled)[2][1]
    expected = sizes * derivatives(mixed.ours, mixed.at, direction)[2][1]
    assert found[sizes.isinf()].isnan().all()
    is_finite = sizes.isfinite()
    assert torch.allclose(found[is_finite], expected[is_finite], rtol=1e-7, atol=0)


def test_masked_padding_may_coincide():
    positions, charges, cell = system(6)
    positions[3:] = 0  # a real atom, and two that pad
    mask = torch.tensor([1, 1, 1, 1, 0, 0])
    at, direction = (positions, charges, cell), (normal(6, 3), normal(6), normal(3, 3))
    found = derivatives(lambda x, q, cell: energy(x, mask * q, cell), at, direction)
    expected = derivatives(lambda x, q, c: energy(x[:4], q[:4], c), at, direction)
    assert max(map(error, found, expected)) < SECOND_ERROR


@pytest.mark.parametrize("pbc", [BULK, SLABS[2], OPEN])
@pytest.mark.parametrize("distance", [2e-16, 1e-12, 1e-8, 1e-5, 1e6])
def test_padding_at_any_distance_changes_no_derivative(distance, pbc):
    positions, charges, cell = system(6, pbc)
    positions -= positions[0].clone()
    positions[4:] = (
        distance * normal(2, 3) @ (cell if any(pbc) else torch.eye(3).double())
    )
    charges[3] = 0  # no pad: the derivative of its potential counts
    mask = torch.tensor([1, 1, 1, 1, 0, 0])
    at, direction = (positions, charges, cell), (normal(6, 3), normal(6), normal(3, 3))
    found = derivatives(lambda x, q, c: energy(x, mask * q, c, pbc=pbc), at, direction)
    expected = derivatives(
        lambda x, q, c: torch_ewald.energy(x[:4], q[:4], c, pbc), at, direction
    )
    assert max(map(error, found, expected)) < SECOND_ERROR


def test_a_force_loss_on_carbon_dioxide_with_a_pad_on_its_carbon():
    heights = torch.tensor([2e-16, 1.178658, -1.178658, 0], dtype=torch.float64)
    positions = torch.outer(heights, torch.tensor([0, 0, 1.0]).double())
    (charges,) = leaves([torch.tensor([0.7, -0.3, -0.4], dtype=torch.float64)])
    padded = torch.cat([charges, charges.new_zeros(1)])
    total = energy(positions.requires_grad_(), padded)
    (gradient,) = grad(total, positions, create_graph=True)
    (found,) = grad(gradient.square().sum(), charges)
    assert found.tolist() == pytest.approx([34.5946, -7.3057, -41.2019], abs=1e-4)


def test_no_atoms():
    at = leaves(system(0))
    assert [part.tolist() for part in derivatives(energy, at, at)[0]] == [0]
    assert energy(*at, batch=torch.zeros(0, dtype=torch.long)).shape == (0,)


def weight_gradients(function, mixed, weights, dtype, device):
    """Of a loss on energies, forces and stresses, for charges that follow positions."""
    positions, _, cells = (part.to(device, dtype) for part in mixed.at)
    inner, outer = weights = leaves(part.to(device, dtype) for part in weights)
    positions, strains = leaves([positions, torch.zeros_like(cells)])
    strained = positions + (positions[:, None] @ strains[mixed.owners])[:, 0]
    charges = torch.tanh(strained @ inner) @ outer
    energies = function(strained, charges, cells + cells @ strains)
    assert (energies.dtype, energies.device) == (dtype, positions.device)
    slopes = grad(energies.sum(), [positions, strains], create_graph=True)
    losses = [(part - 1).square().mean() for part in (energies, *slopes)]
    return [part for loss in losses for part in grad(loss, weights, retain_graph=True)]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_training_on_energies_forces_and_stresses(dtype, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    mixed, weights = Mixed(), (0.3 * normal(3, 4), normal(4))

    def ours(*at):
        batch, pbc = mixed.owners.to(device), torch.tensor(mixed.pbc, device=device)
        return energy(*at, batch=batch, pbc=pbc)

    found = weight_gradients(ours, mixed, weights, getattr(torch, dtype), device)
    expected = weight_gradients(mixed.exact, mixed, weights, torch.float64, "cpu")
    assert error(found, expected) < {"float64": SECOND_ERROR, "float32": 3e-5}[dtype]


@pytest.mark.filterwarnings("ignore")
def test_data_loader_workers():
    samples = [system(atoms) for atoms in (2, 3, 4)]
    expected = [energy(*sample).item() for sample in samples]
    loader = torch.utils.data.DataLoader(
        samples,
        collate_fn=lambda batch: energy(*batch[0]).item(),
        num_workers=2,
        multiprocessing_context="fork",
        timeout=100,
    )
    assert list(loader) == expected


def test_hessian_and_its_products():
    positions, charges, cell = system(3)
    along = normal(3, 3)
    for tool, extra in (functional.hessian, ()), (functional.hvp, (along,)):
        found = tool(lambda x: energy(x, charges, cell), positions, *extra)
        exact = tool(
            lambda x: torch_ewald.energy(x, charges, cell, BULK), positions, *extra
        )
        assert error(found, exact) < SECOND_ERROR


def test_third_derivatives_of_the_energy():
    at, direction = system(3), system(3)

    def third(function):
        leaf = leaves(at)
        value = function(*leaf)
        for _ in range(3):
            gradient = grad(value, leaf, create_graph=True)
            value = sum((part * way).sum() for part, way in zip(gradient, direction))
        return gradient

    assert (
        error(third(energy), third(lambda *at: torch_ewald.energy(*at, BULK)))
        < SECOND_ERROR
    )


@pytest.mark.parametrize("by", range(3))
def test_third_derivatives_of_the_potentials_raise(by):
    at = leaves(system(3))
    (first,) = grad(potentials(*at)[0], at[0], create_graph=True)
    (second,) = grad(first[0, 0], at[0], create_graph=True)
    with pytest.raises(NotImplementedError, match="two of all else"):
        grad(second[1, 1], at[by])


def test_a_change_in_place_before_backward_raises():
    positions, charges, _ = system(3)
    total = energy(positions.requires_grad_(), charges)
    charges *= 2
    with pytest.raises(RuntimeError, match="inplace"):
        total.backward()


@pytest.mark.parametrize(
    "change, message",
    [
        ({"positions": torch.zeros(3, 3).half()}, "float32 or float64"),
        ({"positions": torch.zeros(1, 3, 3)}, r"positions .* \(atoms, 3\)"),
        ({"positions": torch.zeros(3, 3)}, "atoms 0 and 1 .* coincide"),
        ({"positions": torch.tensor([1, 2, torch.nan]).diag()}, "atom 2 is not finite"),
        ({"charges": torch.ones(4, 1)}, r"charges .* \(3, channels\), not \(4, 1\)"),
        ({"charges": torch.ones(3) * 1j}, "real numbers"),
        ({"cell": torch.ones(2, 3, 3)}, r"cell .* not \(2, 3, 3\)"),
        ({"cell": torch.ones(3, 3)}, "system 0: .*cell"),
        ({"cell": torch.full((3, 3), torch.nan)}, "system 0: .*cell"),
        ({"cell": None, "pbc": True}, "needs a cell"),
        ({"widths": [0, -1, 0]}, "system 0: the width of atom 1 is negative"),
        ({"dipoles": torch.ones(3, 2)}, r"dipoles .* \(3, 3\), not \(3, 2\)"),
        ({"dipoles": torch.full((3, 3), torch.inf)}, "system 0: the dipole of atom 0"),
        ({"pairs": [[0, 3]]}, "listed pair 0 .* out of range"),
        ({"pairs": [[0, 1]], "batch": [1, 0, 1]}, "system 0: .* of another system"),
        ({"pairs": [0, 1]}, "pairs must have the shape"),
        ({"coulomb_scales": [0.5]}, "needs pairs"),
        ({"atom_counts": [4, -1]}, "negative"),
        ({"atom_counts": [3], "systems": 2}, "systems is 2"),
        ({"pbc": [True, False]}, "pbc must have the shape"),
        ({"batch": [0, 0]}, "batch must have the shape"),
        ({"batch": [0, 0.5, 1]}, "integers"),
        ({"batch": [0, 1, 10**9]}, "systems are past the limit"),
        ({"batch": torch.arange(3).to(torch.uint32), "systems": 2}, "names system 2"),
        ({"batch": [0, -1, 1]}, "negative"),
        ({"batch": [0, 1, 2], "pbc": [BULK, BULK]}, "names system 2"),
        ({"batch": [0, 0, 0], "atom_counts": [3]}, "not both"),
        ({"atom_counts": [1, 1]}, "add up to 2"),
        ({"tolerance": 1e-15}, "tolerance"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = dict(zip(("positions", "charges", "cell"), system(3))) | change
    with pytest.raises(coulombd.Error, match=message):
        energy(**arguments)
