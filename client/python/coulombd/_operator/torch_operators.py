"""torch.ops.coulombd.differentiate and .solve, and their derivatives."""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

from .._connection import numbered_connection
from . import torch_engine
from .operands import (
    CELLS,
    CHARGES,
    MEMBERS,
    MOST_DIRECTIONS,
    NO_DIRECTION,
    POSITIONS,
    WIDTHS,
    Equilibration,
    Lists,
    Settings,
    Variables,
    only,
)
from .torch_registry import Tensors, register

_COUNT = len(MEMBERS)
_LISTS = "Tensor atom_counts, Tensor? pbc, Tensor? pairs, Tensor? coulomb_scales"
_SETTINGS = "float tolerance, float coulomb_constant, int connection"


def _schema_of(prefix: str) -> str:
    return ", ".join(f"Tensor? {prefix}{names[0]}" for names in MEMBERS)


def _read_rest(rest: Sequence[Any]) -> tuple[Lists, Settings]:
    """Both operators end in the lists and the settings."""
    *lists, tolerance, constant, number = rest
    return Lists(*lists), Settings(tolerance, constant, numbered_connection(number))


def _hold_connection(arguments: Sequence[Any]) -> object:
    return numbered_connection(arguments[-1])


def _added(a: Tensor | None, b: Tensor | None) -> Tensor | None:
    return b if a is None else a if b is None else a + b


def _is_given(direction: Variables) -> bool:
    return any(each is not None for each in direction)


def owners_of(counts: Tensor, like: Tensor) -> Tensor:
    """Each atom's system. Unlike repeat_interleave, this works under vmap."""
    ends = counts.cumsum(-1).to(like.device, non_blocking=True)
    atoms = torch.arange(like.shape[-1], device=like.device)
    atoms = atoms.expand(like.shape).contiguous() if like.ndim > 1 else atoms
    return torch.searchsorted(ends, atoms, right=True)


# ---- The energy and its gradient ----


def _split(
    arguments: Sequence[Any],
) -> tuple[Variables, dict[int, Variables], Sequence[Any]]:
    """The variables, the directions that are given by their slots from 1, and the rest."""
    slots = {slot: _slot_of(arguments, slot) for slot in (1, 2)}
    directions = {slot: each for slot, each in slots.items() if _is_given(each)}
    return _slot_of(arguments, 0), directions, arguments[3 * _COUNT :]


def _slot_of(arguments: Sequence[Any], slot: int) -> tuple[Any, ...]:
    return tuple(arguments[slot * _COUNT : (slot + 1) * _COUNT])


def _with_gaps_filled(energies: Tensor, gradient: Variables) -> tuple[Tensor, ...]:
    """An operator cannot return None."""
    gap = (*energies.shape[:-1], 0)
    return energies, *(
        energies.new_empty(gap) if each is None else each for each in gradient
    )


def _compute(*arguments: Any) -> tuple[Tensor, ...]:
    variables, directions, rest = _split(arguments)
    return _with_gaps_filled(
        *torch_engine.differentiate(
            variables, list(directions.values()), *_read_rest(rest)
        )
    )


def _make_fakes(*arguments: Any) -> tuple[Tensor, ...]:
    variables, _, (counts, *_) = _split(arguments)
    gradient = tuple(
        None if each is None else each.new_empty(each.shape) for each in variables
    )
    return _with_gaps_filled(arguments[POSITIONS].new_empty(counts.shape), gradient)


def _refuse_third() -> NoReturn:
    raise NotImplementedError(
        "coulombd.torch has three derivatives of the energy, and two of all else"
    )


class _NoFurther(torch.autograd.Function):
    """A zero, whose node autograd visits only if a result depends on it."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*variables: Tensor) -> Tensor:
        return variables[POSITIONS].new_zeros(())

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *incoming: Any) -> NoReturn:
        _refuse_third()

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> NoReturn:
        _refuse_third()


def differentiate(
    variables: Variables, directions: Sequence[Variables], rest: Sequence[Any]
) -> tuple[Tensor, Variables]:
    if len(directions) > MOST_DIRECTIONS:
        _refuse_third()
    zero = None
    if len(directions) == MOST_DIRECTIONS:
        zero = _NoFurther.apply(*(each for each in variables if each is not None))
        variables = tuple(None if each is None else each.detach() for each in variables)
    first, second = (*directions, NO_DIRECTION, NO_DIRECTION)[:MOST_DIRECTIONS]
    outputs = _differentiate(*variables, *first, *second, *rest)
    energies, *gradient = outputs if zero is None else [each + zero for each in outputs]
    return energies, tuple(
        None if a is None else b for a, b in zip(variables, gradient)
    )


def _is(size: object, number: int) -> bool:
    """A size that a compiler does not know yet must not be compared."""
    return type(size) is int and size == number


def _weighted(
    weights: Tensor, counts: Tensor, gradient: Variables, wanted: Sequence[bool]
) -> Variables:
    """The gradient of the energies' weighted sum."""
    of_atoms, found = weights, []
    if _is(weights.stride(-1), 0) and not weights.requires_grad:  # as from their sum
        of_atoms = weights[..., :1]
    elif not _is(counts.shape[-1], 1) and any(wanted[:CELLS]):
        of_atoms = weights.gather(-1, owners_of(counts, gradient[CHARGES]))
    for index, part in enumerate(gradient):
        factor = weights if index == CELLS else of_atoms
        found.append(
            factor[(..., *[None] * (part.ndim - factor.ndim))] * part
            if wanted[index] and part is not None
            else None
        )
    return tuple(found)


def _go_back(
    arguments: Sequence[Any], outputs: Tensors, incoming: Tensors, needs: Sequence[bool]
) -> Tensors:
    """Derivatives are symmetric, so what comes in is one more direction."""
    variables, directions, rest = _split(arguments)
    weights = incoming[0]
    along = tuple(None if a is None else b for a, b in zip(variables, incoming[1:]))
    found: list[Tensor | None] = [None] * (3 * _COUNT)
    for slot in (0, *directions):
        wanted, parts = _slot_of(needs, slot), NO_DIRECTION
        others = [each for k, each in directions.items() if k != slot]
        if any(wanted) and weights is not None:
            gradient = (
                differentiate(variables, others, rest)[1]
                if slot
                else tuple(outputs[1:])
            )
            parts = _weighted(weights, rest[0], gradient, wanted)
        if any(wanted) and _is_given(along):
            parts = tuple(
                map(_added, parts, differentiate(variables, [*others, along], rest)[1])
            )
        for index in range(_COUNT):
            found[slot * _COUNT + index] = parts[index] if wanted[index] else None
    return found


def _go_forward(
    arguments: Sequence[Any], outputs: Tensors, tangents: Tensors
) -> Tensors:
    variables, directions, rest = _split(arguments)
    found: Tensors = [None] * len(outputs)
    for slot in (0, *directions):
        if _is_given(along := _slot_of(tangents, slot)):
            others = [each for k, each in directions.items() if k != slot]
            energies, gradient = differentiate(variables, [*others, along], rest)
            found = list(map(_added, found, (energies, *gradient)))
    return [
        torch.zeros_like(a) if b is None and a is not None else b
        for a, b in zip(outputs, found)
    ]


_differentiate = register(
    f"differentiate({_schema_of('')}, {_schema_of('first_')}, {_schema_of('second_')}, "
    f"{_LISTS}, {_SETTINGS}) -> ({', '.join(['Tensor'] * (1 + _COUNT))})",
    _compute,
    _make_fakes,
    _go_back,
    _go_forward,
    _hold_connection,
    unread=0,
)


# ---- Equilibration, differentiated by the implicit function theorem ----

_GEOMETRY = (POSITIONS, WIDTHS, CELLS)


def _variables(geometry: Tensors, charges: Tensor | None = None) -> Variables:
    positions, widths, cells = geometry
    return positions, charges, widths, None, None, cells


def _compute_solution(*arguments: Any) -> tuple[Tensor, ...]:
    problem, geometry = Equilibration(*arguments[:4]), _variables(arguments[4:7])
    return torch_engine.solve(problem, geometry, *_read_rest(arguments[7:]))


def _fake_solution(*arguments: Any) -> tuple[Tensor, ...]:
    drive, counts = arguments[0], arguments[7]
    return drive.new_empty(drive.shape), drive.new_empty(counts.shape)


def _solve_for(
    arguments: Sequence[Any], drive: Tensor | None, totals: Tensor | None
) -> Sequence[Tensor]:
    """With the same matrix, which is symmetric."""
    drive = (
        torch.zeros_like(arguments[0])
        if drive is None
        else torch.where(arguments[3], drive, 0)
    )
    if arguments[1] is None or totals is None:
        totals = None if arguments[1] is None else torch.zeros_like(arguments[1])
    return _solve(drive, totals, *arguments[2:])


def _solve_back(
    arguments: Sequence[Any], outputs: Tensors, incoming: Tensors, needs: Sequence[bool]
) -> Tensors:
    response, multipliers = _solve_for(arguments, *incoming)
    by_geometry = NO_DIRECTION
    if any(needs[4:7]):
        at = _variables(arguments[4:7], outputs[0])
        _, by_geometry = differentiate(at, [only(CHARGES, -response)], arguments[7:])
    found = [
        response,
        multipliers,
        -response * outputs[0],
        None,
        *(by_geometry[k] for k in _GEOMETRY),
    ]
    return [part if is_wanted else None for part, is_wanted in zip(found, needs)]


def _solve_forward(
    arguments: Sequence[Any], outputs: Tensors, tangents: Tensors
) -> Tensors:
    drive, totals, hardnesses, _ = tangents[:4]
    along = _variables(tangents[4:7])
    if hardnesses is not None:
        drive = _added(drive, -hardnesses * outputs[0])
    if _is_given(along):
        at = _variables(arguments[4:7], outputs[0])
        drive = _added(drive, -differentiate(at, [along], arguments[7:])[1][CHARGES])
    return _solve_for(arguments, drive, totals)


_solve = register(
    "solve(Tensor drive, Tensor? totals, Tensor hardnesses, Tensor free, Tensor positions, "
    f"Tensor? widths, Tensor? cells, {_LISTS}, {_SETTINGS}) -> (Tensor, Tensor)",
    _compute_solution,
    _fake_solution,
    _solve_back,
    _solve_forward,
    _hold_connection,
    unread=1,
)


def solve(problem: Equilibration, geometry: Variables, rest: Sequence[Any]) -> Tensor:
    return _solve(*problem, *[geometry[k] for k in _GEOMETRY], *rest)[0]
