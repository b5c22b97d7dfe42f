"""Hands tensors to the engine, where they are. Autograd does not see this."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _abi
from .._arguments import address
from .._batch import run_batch
from .._connection import Connection, connect, default_connection
from .._errors import Error, InvalidError, UnsupportedError
from .._frameworks import framework_of
from .conjugate_gradients import MOST_ITERATIONS, RUNNING, Solver, check_status
from .operands import (
    CHARGES,
    MEMBERS,
    POSITIONS,
    Equilibration,
    Lists,
    Settings,
    Variables,
    flat_lists,
    header,
    naming_copies,
    only,
)

_embedded: dict[int, Connection] = {}
_lock = threading.Lock()


def _connection_for(device: torch.device) -> Connection:
    if device.type == "cpu":
        return default_connection()
    with _lock:
        if device.index not in _embedded:
            with torch.cuda.device(device):
                torch.cuda.synchronize()  # which makes its context current
                _embedded[device.index] = connect("embedded", backend="cuda")
        return _embedded[device.index]


def _on_host(lists: Lists, atoms: int) -> Lists:
    counts, pbc, pairs, scales = (
        None if each is None else each.numpy(force=True) for each in lists
    )
    assert counts is not None
    for row in counts.reshape(math.prod(counts.shape[:-1]), counts.shape[-1]).tolist():
        if min(row, default=0) < 0:
            raise InvalidError(f"atom_counts holds the negative number {min(row)}")
        if sum(row) != atoms:
            raise InvalidError(
                f"the systems' atoms add up to {sum(row)}, not to {atoms}"
            )
    return Lists(counts, pbc, pairs, scales)


def _stacked(directions: Sequence[Tensor | None], like: Tensor) -> Tensor | None:
    if all(each is None for each in directions):
        return None
    parts = [torch.zeros_like(like) if each is None else each for each in directions]
    return parts[0] if len(parts) == 1 else torch.stack(parts)


def _check_like(
    name: str, tensor: Tensor, shape: Sequence[int], positions: Tensor
) -> None:
    """The library trusts each array's type and length."""
    if (tensor.shape, tensor.dtype, tensor.device) != (
        shape,
        positions.dtype,
        positions.device,
    ):
        raise InvalidError(
            f"{name} does not match the positions in shape, type or device"
        )


def differentiate(
    variables: Variables,
    directions: Sequence[Variables],
    lists: Lists,
    settings: Settings,
) -> tuple[Tensor, Variables]:
    positions: Tensor = variables[POSITIONS]
    if positions.dtype not in (torch.float32, torch.float64):
        raise UnsupportedError(
            f"positions must be float32 or float64, not {positions.dtype}"
        )
    per_atom, per_system = positions.shape[:-1], lists.counts.shape
    has_wrong_pbc = lists.pbc is not None and lists.pbc.shape != (*per_system, 3)
    if per_atom[:-1] != per_system[:-1] or has_wrong_pbc:
        raise InvalidError(
            "the systems do not match the positions in their leading axes"
        )
    members = flat_lists(np, _on_host(lists, per_atom[-1]), per_atom[-1])
    batch = header(
        members,
        per_atom.numel(),
        positions.dtype == torch.float64,
        len(directions),
        settings,
    )
    if "coulomb_scales" in members:
        scales = members["coulomb_scales"].reshape(batch.pair_count)
        members["coulomb_scales"] = scales.astype(f"f{positions.itemsize}", order="C")

    tensors = {"energies": positions.new_empty(per_system)}
    shapes = (
        (*per_atom, 3),
        per_atom,
        per_atom,
        (*per_atom, 3),
        (*per_atom, 3, 3),
        (*per_system, 3, 3),
    )
    for index, value in enumerate(variables):
        if value is None:
            continue
        name, direction_name, gradient_name = MEMBERS[index]
        along = [direction[index] for direction in directions]
        for each in (value, *along):
            if each is not None:
                _check_like(name, each, shapes[index], positions)
        tensors[name] = value.contiguous()
        tensors[gradient_name] = positions.new_empty(shapes[index])
        if along and (stacked := _stacked(along, value)) is not None:
            tensors[direction_name] = stacked.contiguous()
    results = tensors["energies"], tuple(tensors.get(names[2]) for names in MEMBERS)
    if batch.atoms == 0:
        for each in (results[0], *results[1]):
            if each is not None:
                each.zero_()
        return results

    kept: dict[str, Any] = {
        name: np.ascontiguousarray(each) for name, each in members.items()
    }
    for name, array in kept.items():
        setattr(batch, name, address(array))
    for name, tensor in tensors.items():
        setattr(batch, name, tensor.data_ptr())
    if positions.device.type != "cpu":
        batch.flags |= _abi.BATCH_ON_DEVICE
        batch.stream = framework_of("positions", results[0]).stream()
    connection = settings.connection or _connection_for(positions.device)
    try:
        run_batch(connection, batch, (kept, tensors))
    except Error as error:
        raise naming_copies(error, per_system) from None
    return results


def solve(
    problem: Equilibration, geometry: Variables, lists: Lists, settings: Settings
) -> tuple[Tensor, Tensor]:
    """The charges and the multipliers. Only the sums are in the tensors' own type."""
    drive, totals, hardnesses, free = problem
    shape, dtype = drive.shape, drive.dtype
    if not drive.numel():
        return torch.zeros_like(drive), drive.new_zeros(lists.counts.shape)
    _on_host(lists, shape[-1])
    lists = Lists(*(None if each is None else each.cpu() for each in lists))
    counts = lists.counts.reshape(-1).to(drive.device, torch.int64)
    owners = torch.repeat_interleave(counts, output_size=drive.numel())

    def potentials(charges: Tensor) -> Tensor:
        at = only(CHARGES, charges.to(dtype).reshape(shape), geometry)
        found: Tensor = differentiate(at, (), lists, settings)[1][CHARGES]
        return found.reshape(-1)

    def flat(tensor: Tensor) -> Tensor:
        return tensor.reshape(-1).double()

    solver = Solver(
        torch,
        Equilibration(
            flat(drive),
            None if totals is None else flat(totals),
            flat(hardnesses),
            free.reshape(-1),
        ),
        settings.tolerance,
        potentials,
        lambda values: torch.segment_reduce(values, "sum", lengths=counts, unsafe=True),
        lambda values: values[owners],
    )
    state = solver.start()
    for _ in range(MOST_ITERATIONS):
        if not (state.status == RUNNING).any():
            break
        state = solver.step(state)
    check_status(state.status.cpu().reshape(lists.counts.shape))
    return state.charges.to(dtype).reshape(shape), state.multipliers.to(dtype).reshape(
        lists.counts.shape
    )
