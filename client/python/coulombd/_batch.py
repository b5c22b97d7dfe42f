"""Many small systems in one call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _abi
from ._arguments import (
    DTYPES,
    ArrayInput,
    address,
    array_type_of,
    boundaries,
    coordinates,
    integers,
    real_number,
    reals,
)
from ._connection import Connection, given_or_default
from ._errors import InvalidError, ToleranceError
from ._frameworks import Array, framework_of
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


def evaluate_batch(
    positions: ArrayInput,
    charges: ArrayInput,
    atom_counts: ArrayInput,
    cells: ArrayInput | None = None,
    *,
    pbc: ArrayInput | None = None,
    tolerance: float = 1e-4,
    units: str | None = None,
    coulomb_constant: float | None = None,
    dtype: DTypeLike = np.float64,
    connection: Connection | None = None,
) -> BatchResult:
    """Coulomb's force in many small systems that are each seen once.

    positions (atoms, 3) and charges (atoms,) hold one system after another, and
    atom_counts their sizes. cells has the shape (systems, 3, 3). pbc is one bool or
    three for all, or has the shape (systems, 3); by default it is true if there are
    cells. The other arguments are System's. Arrays on a GPU pass through the host.
    """
    wanted = DTYPES[array_type_of(dtype)]
    framework = framework_of("positions", positions)
    counts = integers("atom_counts", atom_counts, (None,))
    # A batch is summed in double anyway, so doubles are sent as they are.
    positions = coordinates("positions", positions, (None, 3), wanted)
    dtype = positions.dtype
    systems, atoms = len(counts), len(positions)
    if (counted := counts.sum(dtype=np.int64)) != atoms:
        raise InvalidError(f"atom_counts add up to {counted}, not to {atoms} positions")
    if not real_number("tolerance", tolerance) > 0:
        raise InvalidError(f"tolerance must be above 0, not {tolerance}")
    if dtype != wanted and float(tolerance) < _LEAST_FLOAT32_TOLERANCE:
        raise ToleranceError(
            f"tolerance {tolerance:g} is unreachable: the least with float32 arrays is "
            f"{_LEAST_FLOAT32_TOLERANCE:g}"
        )
    result = BatchResult(
        energies=np.empty(systems),
        virials=np.empty((systems, 3, 3)),
        forces=np.empty((atoms, 3), dtype),
        potentials=np.empty(atoms, dtype),
    )
    arrays: dict[str, NDArray[Any] | None] = {
        "atom_counts": counts,
        "boundaries": boundaries(cells is not None if pbc is None else pbc, systems),
        "cells": None if cells is None else reals("cells", cells, (systems, 3, 3)),
        "positions": positions,
        "charges": reals("charges", charges, (atoms,), dtype),
        **vars(result),
    }
    batch = _abi.Batch(
        systems=systems,
        atoms=atoms,
        coulomb_constant=constant_for(units, coulomb_constant),
        tolerance=float(tolerance),
        array_type=array_type_of(dtype),
        **{name: address(array) for name, array in arrays.items()},
        kept_alive=arrays,
    )
    link = given_or_default(connection)._link
    link.call(lambda: check(library.coulomb_evaluate_batch(link.handle, batch)))
    return BatchResult(
        energies=framework.from_host(result.energies),
        virials=framework.from_host(result.virials),
        forces=framework.from_host(result.forces.astype(wanted, copy=False)),
        potentials=framework.from_host(result.potentials.astype(wanted, copy=False)),
    )
