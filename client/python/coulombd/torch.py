"""The Coulomb energy as a PyTorch function that can be differentiated twice."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from . import Connection, InvalidError
from ._derivatives import Batch, Doubles, Variables

__all__ = ["energy"]

_DEFAULT_TOLERANCES = {torch.float32: 1e-5, torch.float64: 1e-10}

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _uncompiled(function: _Function) -> _Function:
    """torch.compile cannot trace ctypes, so it must break its graph at these."""
    disable = cast(Callable[[_Function], _Function], torch.compiler.disable)
    return disable(function)


@_uncompiled
def energy(
    positions: Tensor,
    charges: Tensor | ArrayLike,
    cell: Tensor | ArrayLike | None = None,
    *,
    batch: Tensor | ArrayLike | None = None,
    atom_counts: Tensor | ArrayLike | None = None,
    pbc: Tensor | ArrayLike | None = None,
    tolerance: float | None = None,
    units: str | None = None,
    coulomb_constant: float | None = None,
    connection: Connection | None = None,
) -> Tensor:
    """The Coulomb energy of one system, or that of each system in a batch.

    positions has the shape (atoms, 3), and charges (atoms,). A batch also has either
    batch, each atom's system, or atom_counts for one system after another. cell is
    (3, 3) or (systems, 3, 3), with the vectors as rows. pbc is one bool or three, or
    (systems, 3); by default it is true if there is a cell. tolerance is by default
    1e-10 for float64 positions and 1e-5 for float32. The rest is as for System.

    The result has the positions' type and device. It has first and second derivatives
    by positions, charges and cell; a third raises NotImplementedError.
    """
    if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call, unused-ignore]
        raise NotImplementedError("torch.jit.trace would freeze the batch's layout")
    if getattr(positions, "dtype", None) not in _DEFAULT_TOLERANCES:
        raise InvalidError("positions must be a tensor of float32 or float64")
    if positions.ndim != 2 or positions.shape[1] != 3:
        _refuse_shape("positions", positions.shape, "(atoms, 3)")
    x, q = _doubles("positions", positions), _doubles("charges", charges)
    if q.shape != (len(x),):
        _refuse_shape("charges", q.shape, f"({len(x)},)")
    cells = _cells(cell)
    periodic = _array("pbc", cell is not None if pbc is None else pbc, "booleans")
    if cell is None and periodic.any():
        raise InvalidError("a periodic system needs a cell")

    if batch is None:
        counts = _counts(atom_counts, len(x))
    elif atom_counts is None:
        counts, order = _grouped(batch, len(x), cells, periodic)
        x, q = x[order], q[order]
    else:
        raise InvalidError("give batch or atom_counts, not both")
    if cells.shape not in ((3, 3), (len(counts), 3, 3)):
        _refuse_shape("cell", cells.shape, f"(3, 3) or ({len(counts)}, 3, 3)")
    if periodic.shape not in ((), (3,), (len(counts), 3)):
        _refuse_shape("pbc", periodic.shape, f"(3,) or ({len(counts)}, 3)")

    if tolerance is None:
        tolerance = _DEFAULT_TOLERANCES[positions.dtype]
    periodic = (periodic != 0) & np.repeat(counts[:, None] > 0, 3, axis=1)
    systems = Batch(counts, periodic, tolerance, units, coulomb_constant, connection)
    cells = torch.where(torch.from_numpy(periodic)[:, :, None], cells, 0)
    energies = _apply(_Energies, systems, _wrapped(systems, x, cells), q, cells)
    if batch is None and atom_counts is None:
        energies = energies[0]
    result: Tensor = energies.to(positions.dtype).to(positions.device)
    return result


def _refuse_shape(name: str, shape: Sequence[int], wanted: str) -> NoReturn:
    raise InvalidError(f"{name} must have the shape {wanted}, not {tuple(shape)}")


def _array(name: str, values: Tensor | ArrayLike, what: str) -> NDArray[Any]:
    array = np.array(values.numpy(force=True) if isinstance(values, Tensor) else values)
    kinds = {"booleans": "biu", "integers": "iu", "real numbers": "fiu"}[what]
    if array.dtype.kind not in kinds and array.size:
        raise InvalidError(f"{name} must hold {what}, not {array.dtype}")
    return array


def _doubles(name: str, values: Tensor | ArrayLike) -> Tensor:
    """On the CPU. Autograd takes each gradient back to its input's type and device."""
    if not isinstance(values, Tensor):
        values = torch.from_numpy(_array(name, values, "real numbers"))
    if values.is_complex():
        raise InvalidError(f"{name} must hold real numbers, not {values.dtype}")
    return values.cpu().double()


def _cells(cell: Tensor | ArrayLike | None) -> Tensor:
    cells = _doubles("cell", np.zeros((3, 3)) if cell is None else cell)
    return cells.diag() if cells.shape == (3,) else cells


def _indices(name: str, values: Tensor | ArrayLike) -> NDArray[np.int64]:
    array = _array(name, values, "integers").astype(np.int64)
    if array.ndim != 1:
        _refuse_shape(name, array.shape, "(n,)")
    if (array < 0).any():
        raise InvalidError(f"{name} holds the negative number {array.min()}")
    return array


def _counts(atom_counts: Tensor | ArrayLike | None, atoms: int) -> NDArray[np.int64]:
    counts = _indices("atom_counts", [atoms] if atom_counts is None else atom_counts)
    if counts.sum() != atoms:
        raise InvalidError(
            f"atom_counts add up to {counts.sum()}, not to {atoms} atoms"
        )
    return counts


def _grouped(
    batch: Tensor | ArrayLike, atoms: int, cells: Tensor, periodic: NDArray[Any]
) -> tuple[NDArray[np.int64], Tensor]:
    """The atom counts, and the order that puts one system after another."""
    owners = _indices("batch", batch)
    if len(owners) != atoms:
        _refuse_shape("batch", owners.shape, f"({atoms},)")
    # Only these can tell of empty systems at the end.
    listed = (
        len(cells) if cells.ndim == 3 else len(periodic) if periodic.ndim == 2 else 0
    )
    if listed and (owners >= listed).any():
        raise InvalidError(
            f"batch names system {owners.max()}, but cell or pbc has only {listed}"
        )
    order = torch.from_numpy(np.argsort(owners, kind="stable"))
    return np.bincount(owners, minlength=listed), order


def _wrapped(systems: Batch, positions: Tensor, cells: Tensor) -> Tensor:
    """Inside their cells, so that a small change of a cell is small for every pair."""
    images = torch.from_numpy(systems.images(*_arrays(positions, cells)))
    if not images.any():
        return positions
    own_cells = cells[torch.from_numpy(systems.owners)]
    return positions - (images[:, :, None] * own_cells).sum(1)


def _arrays(*tensors: Tensor) -> list[Doubles]:
    try:
        return [tensor.numpy(force=True) for tensor in tensors]
    except RuntimeError as cause:
        raise NotImplementedError(
            "coulombd.torch.energy needs its tensors' values, so it does not work under "
            "torch.func, torch.export or vectorize=True; use torch.autograd.grad"
        ) from cause


def _tensors(arrays: Variables) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, arrays))


@_uncompiled
def _apply(function: Any, *arguments: object) -> Any:
    """Function.apply, which has no annotations."""
    return function.apply(*arguments)


# Below, `at` is the positions, the charges and the cells. A backward that returned
# stored numbers would have a silent zero for its own derivative, so each is a Function.


class _Energies(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, systems: Batch, *at: Tensor) -> Tensor:
        ctx.save_for_backward(*at)
        ctx.systems = systems
        point = Variables(*_arrays(*at))
        energies, ctx.gradient = systems.energies(point, systems.tolerance)
        return torch.from_numpy(energies)

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        (weights,) = incoming
        by_position, by_charge, by_cell = _apply(
            _Gradient, ctx.systems, ctx.gradient, *ctx.saved_tensors
        )
        per_atom = weights[torch.from_numpy(ctx.systems.owners)]
        return (
            None,
            per_atom[:, None] * by_position,
            per_atom * by_charge,
            weights[:, None, None] * by_cell,
        )


class _Gradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, systems: Batch, gradient: Variables, *at: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.save_for_backward(*at)
        ctx.systems = systems
        return _tensors(gradient)

    @staticmethod
    def backward(ctx: Any, *direction: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *_hessian_times(ctx.systems, ctx.saved_tensors, direction)


def _hessian_times(
    systems: Batch, at: Sequence[Tensor], direction: Sequence[Tensor]
) -> list[Tensor]:
    """Differentiable by the direction, as torch.autograd.functional.hvp needs."""
    products = _apply(_HessianProduct, systems, at, *direction)
    zero = _apply(_NoThirdDerivative, *at)
    return [product + zero for product in products]


class _HessianProduct(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, systems: Batch, at: Sequence[Tensor], *direction: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.save_for_backward(*at)
        ctx.systems = systems
        point, along = Variables(*_arrays(*at)), Variables(*_arrays(*direction))
        return _tensors(systems.hessian_times(point, along))

    @staticmethod
    def backward(ctx: Any, *direction: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *_hessian_times(ctx.systems, ctx.saved_tensors, direction)


class _NoThirdDerivative(torch.autograd.Function):
    """A node of its own, which autograd visits only if a result depends on it."""

    @staticmethod
    def forward(ctx: Any, *at: Tensor) -> Tensor:
        return at[0].new_zeros(())

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor) -> NoReturn:
        raise NotImplementedError("coulombd.torch.energy has no third derivatives")
