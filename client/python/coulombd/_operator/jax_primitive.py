"""The engine's call as a primitive of JAX.

It is linear in its last direction and its own transpose there, which gives reverse
mode. The energies are of use only without a direction.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._errors import UnsupportedError
from . import jax_engine
from .operands import CELLS, CHARGES, MOST_DIRECTIONS, Array, Lists, Settings, Variables

_primitive = Primitive("coulombd")
_primitive.multiple_results = True


def _bind(
    variables: Variables,
    directions: Sequence[Variables],
    lists: Lists,
    settings: Settings,
) -> Any:
    if len(directions) > MOST_DIRECTIONS:
        raise NotImplementedError(
            "coulombd.jax has three derivatives of the energy, and two of all else"
        )
    leaves, tree = jax.tree.flatten((variables, tuple(directions), lists))
    return _primitive.bind(*leaves, tree=tree, settings=settings)


def _fill(variables: Variables, parts: Sequence[Array]) -> Variables:
    """Parts are those of the variables that are given."""
    rest = iter(parts)
    return tuple(None if each is None else next(rest) for each in variables)


def differentiate(
    variables: Variables, lists: Lists, settings: Settings
) -> tuple[Array, Variables]:
    energies, *gradient = _bind(variables, (), lists, settings)
    return energies, _fill(variables, gradient)


def hand_out(values: Array, counts: Array, shape: Sequence[int]) -> Array:
    """From each system to its atoms, which have that shape."""
    atoms = functools.reduce(int.__mul__, shape, 1)
    return jnp.repeat(
        values.ravel(), counts.ravel(), total_repeat_length=atoms
    ).reshape(shape)


def sum_by_system(values: Array, counts: Array) -> Array:
    if not values.size:
        return jnp.zeros(counts.shape, values.dtype)
    owners = hand_out(jnp.arange(counts.size), counts, values.shape).ravel()
    sums = jax.ops.segment_sum(
        values.ravel(), owners, counts.size, indices_are_sorted=True
    )
    return sums.reshape(counts.shape)


def _compute(*leaves: Array, tree: Any, settings: Settings) -> list[Array]:
    variables, directions, lists = tree.unflatten(leaves)
    energies, gradient = jax_engine.differentiate(
        variables, directions, lists, settings
    )
    return [energies, *(each for each in gradient if each is not None)]


def _shapes(*leaves: Any, tree: Any, settings: Settings) -> list[Any]:
    variables, _, lists = tree.unflatten(leaves)
    given = [each.update(weak_type=False) for each in variables if each is not None]
    return [jax.core.ShapedArray(lists.counts.shape, given[0].dtype), *given]


def _along_energies(gradient: Variables, along: Variables, counts: Array) -> Array:
    """From the gradient that is at hand, so that reverse mode needs no second call."""
    total = jnp.zeros(counts.shape, gradient[CHARGES].dtype)
    for index, (part, way) in enumerate(zip(gradient, along)):
        if way is not None:
            row = (part * way).sum(range(counts.ndim, way.ndim))
            total += row if index == CELLS else sum_by_system(row, counts)
    return total


def _jvp(
    leaves: Sequence[Array], tangents: Sequence[Any], *, tree: Any, settings: Settings
) -> Any:
    variables, directions, lists = tree.unflatten(leaves)
    moved, turned, changed = tree.unflatten(
        [None if type(each) is ad.Zero else each for each in tangents]
    )
    if changed.scales is not None:
        raise UnsupportedError("there is no derivative by coulomb_scales")
    energies, *gradient = outputs = _bind(variables, directions, lists, settings)
    calls = [(directions, moved)]
    calls += [
        ((*directions[:k], *directions[k + 1 :]), along)
        for k, along in enumerate(turned)
    ]
    slopes = [
        _bind(variables, (*others, along), lists, settings)[1:]
        for others, along in calls
        if any(each is not None for each in along)
    ]
    of_energies = jnp.zeros_like(energies)
    if not directions:
        of_energies = _along_energies(_fill(variables, gradient), moved, lists.counts)
    return outputs, [
        of_energies,
        *(functools.reduce(jnp.add, each) for each in zip(*slopes)),
    ]


def _transpose(
    cotangents: Sequence[Any], *leaves: Any, tree: Any, settings: Settings
) -> Any:
    variables, directions, lists = tree.unflatten(leaves)
    along = _fill(
        variables, [None if type(each) is ad.Zero else each for each in cotangents[1:]]
    )
    (linear,) = (
        k for k, each in enumerate(directions) if any(map(ad.is_undefined_primal, each))
    )
    others = (*directions[:linear], *directions[linear + 1 :])
    gradient = _fill(variables, _bind(variables, (*others, along), lists, settings)[1:])
    found = iter(
        part
        for part, way in zip(gradient, directions[linear])
        if ad.is_undefined_primal(way)
    )
    return [next(found) if ad.is_undefined_primal(each) else None for each in leaves]


def _vmap(
    leaves: Sequence[Array], axes: Sequence[int | None], **parameters: Any
) -> Any:
    """Every operand gets vmap's axis in front, where it holds independent copies."""
    size = next(
        each.shape[axis] for each, axis in zip(leaves, axes) if axis is not None
    )
    copies = [
        jnp.broadcast_to(each, (size, *jnp.shape(each)))
        if axis is None
        else jnp.moveaxis(each, axis, 0)
        for each, axis in zip(leaves, axes)
    ]
    outputs = _primitive.bind(*copies, **parameters)
    return outputs, [0] * len(outputs)


_primitive.def_impl(jax.jit(_compute, static_argnames=("tree", "settings")))
_primitive.def_abstract_eval(_shapes)
mlir.register_lowering(_primitive, mlir.lower_fun(_compute))
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _vmap
