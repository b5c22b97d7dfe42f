"""JAX as a Framework."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._errors import InvalidError
from . import jax_primitive
from .conjugate_gradients import (
    MOST_ITERATIONS,
    RUNNING,
    SOLVED,
    Solver,
    State,
    check_status,
)
from .jax_primitive import hand_out
from .operands import (
    CHARGES,
    Array,
    Equilibration,
    Lists,
    Settings,
    Variables,
    check_systems,
    only,
)

xp: Any = jnp
differentiate, sum_by_system = jax_primitive.differentiate, jax_primitive.sum_by_system


def is_array(values: object) -> bool:
    return isinstance(values, (jax.Array, np.ndarray))


def kind_of(array: Array) -> str:
    return "f" if jnp.issubdtype(array.dtype, jnp.floating) else str(array.dtype.kind)


def as_array(values: object) -> Array:
    """In NumPy if it can be, where its values stay known under jit."""
    try:
        is_traced = any(isinstance(each, jax.Array) for each in jax.tree.leaves(values))
        return jnp.asarray(values) if is_traced else np.asarray(values)
    except (TypeError, ValueError) as cause:
        raise InvalidError(f"an argument is not an array of numbers: {cause}") from None


def beside(array: Array, other: Array, dtype: Any = None) -> Array:
    return (
        array
        if dtype is None
        else jnp.asarray(array, jax.dtypes.canonicalize_dtype(dtype))
    )


def widest_float() -> Any:
    return jax.dtypes.canonicalize_dtype(jnp.float64)


def bounds(array: Array, is_needed: bool = False) -> tuple[int, int] | None:
    if isinstance(array, jax.core.Tracer):
        return None
    values = np.asarray(array)
    return int(values.min()), int(values.max())


def sort(owners: Array, systems: int) -> tuple[Array, Array, Array]:
    check_systems(systems)
    order = jnp.argsort(owners, stable=True)
    places = (
        jnp.zeros_like(order).at[order].set(jnp.arange(len(order), dtype=order.dtype))
    )
    return order, places, jax.ops.segment_sum(jnp.ones_like(order), owners, systems)


def _checked(status: Array) -> Array:
    """Zero, once it is known that every system is solved."""

    def check(on_host: Array) -> Array:
        check_status(on_host)
        return np.zeros((), np.float32)

    zero = jnp.zeros((), jnp.float32)
    return jax.lax.cond(
        (status == SOLVED).all(),
        lambda: zero,
        lambda: jax.pure_callback(check, zero, status, vmap_method="sequential"),
    )


def solve(
    problem: Equilibration, variables: Variables, lists: Lists, settings: Settings
) -> Array:
    drive, totals, _, free = problem
    atoms, counts, has_totals = drive.shape[-1], lists.counts, totals is not None
    if not drive.size:
        return drive

    def potentials(charges: Array) -> Array:
        return differentiate(only(CHARGES, charges, variables), lists, settings)[1][
            CHARGES
        ]

    def solver(right: Equilibration) -> Solver:
        return Solver(
            jnp,
            right,
            settings.tolerance,
            potentials,
            lambda values: sum_by_system(values, counts),
            lambda values: hand_out(values, counts, drive.shape),
        )

    # JAX transposes a solution only if all that it solves for is one array.
    def joined(of_atoms: Array, of_systems: Array) -> Array:
        return jnp.concatenate([of_atoms, of_systems], -1)

    def times(unknowns: Array) -> Array:
        charges, multipliers = jnp.split(unknowns, [atoms], -1)
        charges, multipliers = jnp.where(free, charges, 0), has_totals * multipliers
        product = solver(problem).times(charges)
        product += jnp.where(free, hand_out(multipliers, counts, drive.shape), 0)
        return joined(product, has_totals * sum_by_system(charges, counts))

    def invert(_: object, right: Array) -> Array:
        of_atoms, of_systems = jnp.split(right, [atoms], -1)
        # The solver squares these, which a float could not hold at every size.
        _, powers = jnp.frexp(sum_by_system(abs(of_atoms), counts) + abs(of_systems))
        powers = joined(hand_out(powers, counts, drive.shape), powers)
        of_atoms, of_systems = jnp.split(jnp.ldexp(right, -powers), [atoms], -1)
        own = solver(
            problem._replace(drive=of_atoms, totals=of_systems if has_totals else None)
        )

        def is_unfinished(carry: tuple[Array, State]) -> Array:
            return (carry[0] < MOST_ITERATIONS) & (carry[1].status == RUNNING).any()

        _, state = jax.lax.while_loop(
            is_unfinished,
            lambda carry: (carry[0] + 1, own.step(carry[1])),
            (0, own.start()),
        )
        solution = jnp.ldexp(joined(state.charges, state.multipliers), powers)
        return solution + _checked(state.status)

    right = joined(
        drive, totals if has_totals else jnp.zeros(counts.shape, drive.dtype)
    )
    return jax.lax.custom_linear_solve(times, right, invert, symmetric=True)[
        ..., :atoms
    ]
