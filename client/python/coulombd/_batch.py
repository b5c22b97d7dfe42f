"""Many systems in one call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _abi
from ._arguments import (
    DTYPES,
    ArrayInput,
    address,
    array_type_of,
    boundaries,
    coordinates,
    filled,
    integers,
    real_number,
    reals,
)
from ._connection import Connection, given_or_default
from ._errors import InvalidError, ToleranceError
from ._frameworks import HOST, Array, Framework, Shape, framework_of
from ._library import check, library
from ._units import constant_for

_LEAST_FLOAT32_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class BatchResult:
    """In the memory of the positions. Per-atom arrays hold one system after another."""

    energies: Array  # (systems,)
    virials: Array  # (systems, 3, 3): -dE/d(strain)
    forces: Array  # (atoms, 3)
    potentials: Array  # (atoms,): dE/dq
    fields: Array | None = None  # (atoms, 3); these three only if they were asked for
    field_gradients: Array | None = None  # (atoms, 3, 3)
    width_derivatives: Array | None = None  # (atoms,)


def run_batch(connection: Connection, batch: _abi.Batch, arrays: object) -> None:
    """Holds the arrays, since a call that is interrupted goes on with them."""
    link = connection._link

    def evaluate() -> object:
        check(library.coulomb_evaluate_batch(link.handle, batch))
        return arrays

    link.call(evaluate)


def _is_packed(
    framework: Framework, name: str, array: Any, shape: Shape, dtype: str
) -> bool:
    layout = framework.layout(name, array)
    strides = np.empty(shape, np.bool_).strides if 0 not in shape else layout.strides
    is_dense = all(
        a == b or size == 1 for a, b, size in zip(layout.strides, strides, shape)
    )
    return (layout.dtype, tuple(layout.shape)) == (dtype, shape) and is_dense


def _placed(
    framework: Framework, name: str, values: Any, shape: Shape, dtype: str
) -> Array:
    """As the library reads it. What lies on the right GPU stays there if it can."""
    if framework is not HOST and framework_of(name, values) is framework:
        if _is_packed(framework, name, values, shape, dtype):
            return values
        if framework.layout(name, values).dtype.startswith("float"):
            converted = framework.converted(values, dtype)
            if converted is not None and _is_packed(
                framework, name, converted, shape, dtype
            ):
                return converted
    uniform = filled(name, values, shape[0], dtype)
    return framework.from_host(
        reals(name, values, shape, dtype) if uniform is None else uniform
    )


def _read_positions(
    framework: Framework, positions: Any, wanted: np.dtype[Any]
) -> tuple[Array, int, str]:
    """Doubles are sent as they are, whatever the results' type."""
    if framework is not HOST:
        layout = framework.layout("positions", positions)
        if len(layout.shape) == 2:
            dtype = wanted.name if layout.dtype == "float32" else "float64"
            atoms = layout.shape[0]
            return (
                _placed(framework, "positions", positions, (atoms, 3), dtype),
                atoms,
                dtype,
            )
    array = coordinates("positions", positions, (None, 3), wanted)
    return framework.from_host(array), len(array), array.dtype.name


def _as_type(framework: Framework, name: str, array: Array, dtype: str) -> Array:
    converted = framework.converted(array, dtype)
    if converted is None:
        return framework.from_host(framework.to_host(name, array).astype(dtype))
    return converted


def evaluate_batch(
    positions: ArrayInput,
    charges: ArrayInput,
    atom_counts: ArrayInput,
    cells: ArrayInput | None = None,
    *,
    pbc: ArrayInput | None = None,
    widths: ArrayInput | None = None,
    dipoles: ArrayInput | None = None,
    quadrupoles: ArrayInput | None = None,
    pairs: ArrayInput | None = None,
    coulomb_scales: ArrayInput | None = None,
    fields: bool = False,
    field_gradients: bool = False,
    width_derivatives: bool = False,
    tolerance: float = 1e-4,
    units: str | None = None,
    coulomb_constant: float | None = None,
    dtype: DTypeLike = np.float64,
    connection: Connection | None = None,
) -> BatchResult:
    """Coulomb's force in many systems that are each seen once.

    positions (atoms, 3) and charges (atoms,) hold one system after another, and
    atom_counts their sizes. cells has the shape (systems, 3, 3). pbc is one bool or
    three for all, or has the shape (systems, 3); by default it is true if there are
    cells. pairs counts the atoms of the whole batch. The other arguments are System's
    and its steps'.
    """
    wanted = DTYPES[array_type_of(dtype)]
    framework = framework_of("positions", positions)
    counts = integers("atom_counts", atom_counts, (None,))
    positions, atoms, sent = _read_positions(framework, positions, wanted)
    systems = len(counts)
    if (counted := counts.sum(dtype=np.int64)) != atoms:
        raise InvalidError(f"atom_counts add up to {counted}, not to {atoms} positions")
    if not real_number("tolerance", tolerance) > 0:
        raise InvalidError(f"tolerance must be above 0, not {tolerance}")
    if sent != wanted.name and float(tolerance) < _LEAST_FLOAT32_TOLERANCE:
        raise ToleranceError(
            f"tolerance {tolerance:g} is unreachable: the least with float32 arrays is "
            f"{_LEAST_FLOAT32_TOLERANCE:g}"
        )
    lists = {
        "atom_counts": counts,
        "boundaries": boundaries(cells is not None if pbc is None else pbc, systems),
        "pairs": integers("pairs", [] if pairs is None else pairs, (None, 2)),
    }
    if coulomb_scales is not None:
        lists["coulomb_scales"] = reals(
            "coulomb_scales", coulomb_scales, (len(lists["pairs"]),)
        )
    inputs = {
        "positions": positions,
        "charges": _placed(framework, "charges", charges, (atoms,), sent),
    }
    for name, values, shape, kind in (
        ("cells", cells, (systems, 3, 3), "float64"),
        ("widths", widths, (atoms,), sent),
        ("dipoles", dipoles, (atoms, 3), sent),
        ("quadrupoles", quadrupoles, (atoms, 3, 3), sent),
    ):
        if values is not None:
            inputs[name] = _placed(framework, name, values, shape, kind)
    per_atom = {
        name: framework.empty((atoms, *row), sent)
        for name, is_wanted, row in (
            ("forces", True, (3,)),
            ("potentials", True, ()),
            ("fields", fields, (3,)),
            ("field_gradients", field_gradients, (3, 3)),
            ("width_derivatives", width_derivatives, ()),
        )
        if is_wanted
    }
    totals = {
        "energies": framework.empty((systems,), "float64"),
        "virials": framework.empty((systems, 3, 3), "float64"),
    }
    layouts = {
        name: framework.layout(name, each)
        for name, each in (inputs | per_atom | totals).items()
    }
    batch = _abi.Batch(
        systems=systems,
        atoms=atoms,
        coulomb_constant=constant_for(units, coulomb_constant),
        tolerance=float(tolerance),
        array_type=array_type_of(sent),
        pair_count=len(lists["pairs"]),
        flags=0 if framework is HOST else _abi.BATCH_ON_DEVICE,
        stream=framework.stream(),
        **{name: address(array) for name, array in lists.items() if array.size},
        **{name: layout.address for name, layout in layouts.items()},
    )
    run_batch(given_or_default(connection), batch, (lists, layouts))
    if sent != wanted.name:
        per_atom = {
            name: _as_type(framework, name, each, wanted.name)
            for name, each in per_atom.items()
        }
    return BatchResult(**totals, **per_atom)
