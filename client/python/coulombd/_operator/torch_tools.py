"""PyTorch as a Framework."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from .._errors import InvalidError, UnsupportedError
from . import torch_operators
from .operands import Equilibration, Lists, Settings, Variables, check_systems

xp: Any = torch


def is_array(values: object) -> bool:
    return isinstance(values, Tensor)


def kind_of(array: Tensor) -> str:
    if array.dtype == torch.bool:
        return "b"
    return "f" if array.is_floating_point() else "c" if array.is_complex() else "i"


def as_array(values: object) -> Tensor:
    if torch.compiler.is_dynamo_compiling():  # which traces NumPy too, but more poorly
        array = torch.as_tensor(values)
        return (
            torch.as_tensor(values, dtype=torch.float64)
            if array.is_floating_point()
            else array
        )
    try:
        return torch.from_numpy(np.array(values))
    except (TypeError, ValueError) as cause:
        raise InvalidError(f"an argument is not an array of numbers: {cause}") from None


def beside(array: Tensor, other: Tensor, dtype: Any = None) -> Tensor:
    is_ready = array.device == other.device and dtype in (None, array.dtype)
    return array if is_ready else array.to(other.device, dtype or array.dtype)


def widest_float() -> torch.dtype:
    return torch.float64


def _is_traced() -> bool:
    return torch.compiler.is_compiling() or get_proxy_mode() is not None


def bounds(array: Tensor, is_needed: bool = False) -> tuple[int, int] | None:
    array = array.long()
    if _is_traced():
        return (0, array.max().item()) if is_needed else None  # type: ignore[return-value]
    try:
        least, greatest = torch.stack(array.aminmax()).tolist()
    except RuntimeError:  # under vmap, or with fake tensors
        return None
    return least, greatest


def sort(owners: Tensor, systems: int) -> tuple[Tensor, Tensor, Tensor]:
    if not _is_traced():
        check_systems(systems)
    in_order, order = torch.sort(owners.long(), stable=True)
    numbers = torch.arange(order.shape[0], device=order.device)
    starts = torch.searchsorted(
        in_order, torch.arange(systems + 1, device=order.device)
    )
    return (
        order,
        torch.zeros_like(order).scatter(0, order, numbers),
        starts[1:] - starts[:-1],
    )


def sum_by_system(values: Tensor, counts: Tensor) -> Tensor:
    owners = torch_operators.owners_of(counts, values).clamp(max=counts.shape[-1] - 1)
    return values.new_zeros(counts.shape).scatter_add(-1, owners, values)


def _rest(lists: Lists, settings: Settings) -> tuple[Any, ...]:
    if lists.scales is not None and lists.scales.requires_grad:
        raise UnsupportedError(
            "there is no derivative by coulomb_scales; detach() them"
        )
    tolerance, constant, connection = settings
    return *lists, tolerance, constant, 0 if connection is None else connection._number


def differentiate(
    variables: Variables, lists: Lists, settings: Settings
) -> tuple[Tensor, Variables]:
    return torch_operators.differentiate(variables, (), _rest(lists, settings))


def solve(
    problem: Equilibration, variables: Variables, lists: Lists, settings: Settings
) -> Tensor:
    return torch_operators.solve(problem, variables, _rest(lists, settings))
