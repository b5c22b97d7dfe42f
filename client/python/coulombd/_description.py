"""Turns a system's keywords into the library's description and options."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _abi
from ._arguments import (
    DTYPES,
    ArrayInput,
    Shape,
    address,
    array_type_of,
    boundaries,
    cell_vectors,
    coordinates,
    integers,
    periodic_vectors,
    real_number,
    reals,
    refuse_rounding,
    whole_number,
)
from ._frameworks import HOST, framework_of
from ._library import c_text, check, library
from ._narrowing import DEFAULT_TOLERANCE, Narrowing, sensitivity_of


class Options(TypedDict, total=False):
    """How to compute. The daemon chooses whatever is left out or None."""

    tolerance: float | None
    precision: str | None
    terms: str | Iterable[str] | None
    method: str | None
    cutoff: float | None
    alpha: float | None
    grid: Sequence[int] | None
    order: int | None
    differentiation: str | None
    pair_kernel: str | None
    rf_epsilon: float | None
    vdw: str | None
    vdw_cutoff: float | None
    vdw_switch: float | None
    combination: str | None
    tail_correction: bool | None
    deterministic: bool | None
    free_charges: bool | None
    max_iterations: int | None


class Description(Options, total=False):
    """The options, and all that a system may have beyond charges in a cell."""

    dtype: DTypeLike | None
    pairs: ArrayInput | None
    coulomb_scales: ArrayInput | None
    sigmas: ArrayInput | None
    epsilons: ArrayInput | None
    types: ArrayInput | None
    type_table: ArrayInput | None
    vdw_scales: ArrayInput | None
    vdw_parameters: ArrayInput | None
    charges_b: ArrayInput | None
    max_probes: int | None
    members: int | None
    max_patch_atoms: int | None
    member_timeout: float | None


def option_text(value: object) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "on" if value else "off"
    if isinstance(value, np.ndarray):
        return option_text(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        return ",".join(map(option_text, value))
    return str(value)


def options_from(keywords: Mapping[str, object]) -> _abi.Options:
    options = _abi.Options()
    for name, value in keywords.items():
        if name not in Description.__annotations__:
            raise TypeError(f"a system takes no keyword argument {name!r}")
        if name in Options.__annotations__ and value is not None:
            text = c_text(name, option_text(value))
            check(library.coulomb_set_option(options, name.encode(), text))
    return options


def _parameter_arrays(
    given: Mapping[str, Any], atoms: int, pairs: int, types: int
) -> dict[str, NDArray[Any]]:
    doubles: dict[str, Shape] = {
        "sigmas": (atoms,),
        "epsilons": (atoms,),
        "type_table": (types, types, 2),
        "coulomb_scales": (pairs,),
        "vdw_scales": (pairs,),
        "vdw_parameters": (pairs, 2),
    }
    arrays = {
        name: reals(name, given[name], shape)
        for name, shape in doubles.items()
        if name in given
    }
    if "types" in given:
        arrays["types"] = integers("types", given["types"], (atoms,))
    return arrays


def _arrays_from(
    given: Mapping[str, Any], atoms: int, dtype: DTypeLike
) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}
    if "pairs" in given:
        arrays["pairs"] = integers("pairs", given["pairs"], (None, 2))
    if "charges_b" in given:
        arrays["charges_b"] = reals("charges_b", given["charges_b"], (atoms,), dtype)
    pairs = len(arrays.get("pairs", ()))
    types = len(reals("type_table", given.get("type_table", ()), (None, None, 2)))
    return arrays | _parameter_arrays(given, atoms, pairs, types)


def parameters_from(
    keywords: Mapping[str, Any], atoms: int, pairs: int, types: int
) -> _abi.Parameters:
    given = {name: value for name, value in keywords.items() if value is not None}
    arrays = _parameter_arrays(given, atoms, pairs, types)
    return _abi.Parameters(
        **{name: address(array) for name, array in arrays.items()}, kept_alive=arrays
    )


def _check_unrounded(arrays: Mapping[str, object]) -> None:
    """Refuses at once the doubles on a GPU that a step of floats would refuse."""
    for name, values in arrays.items():
        framework = framework_of(name, values)
        if framework is not HOST and framework.layout(name, values).dtype == "float64":
            refuse_rounding(name)


def description_from(
    positions: ArrayInput,
    charges: ArrayInput,
    cell: ArrayInput | None,
    pbc: ArrayInput | None,
    coulomb_constant: float,
    keywords: Mapping[str, Any],
    options: _abi.Options,
) -> tuple[_abi.Description, Narrowing | None]:
    given = {name: value for name, value in keywords.items() if value is not None}
    array_type = array_type_of(given.get("dtype", np.float64))
    dtype = DTYPES[array_type]
    if array_type == _abi.FLOAT32:
        second = given.get("charges_b")
        _check_unrounded(
            {"positions": positions, "charges": charges, "charges_b": second}
        )
    positions = coordinates("positions", positions, (None, 3), dtype)
    atoms = len(positions)
    arrays = _arrays_from(given, atoms, dtype)
    arrays["positions"] = positions
    arrays["charges"] = reals("charges", charges, (atoms,), dtype)
    if cell is not None:
        arrays["cell"] = cell_vectors(cell)
    counts = given.keys() & {"max_probes", "members", "max_patch_atoms"}
    boundary = int(boundaries(cell is not None if pbc is None else pbc))
    narrowing = None
    if array_type == _abi.FLOAT32:
        narrowing = Narrowing(
            tolerance=options.tolerance or DEFAULT_TOLERANCE,
            sensitivity=sensitivity_of(
                options.terms, bool(options.vdw) and "pairs" not in arrays
            ),
            periodic=periodic_vectors(boundary),
            coulomb_constant=coulomb_constant,
            has_members=bool(given.get("members")),
            has_all_terms=not options.terms,
        )
        narrowing.placement = narrowing.narrow(arrays, held=None)
    description = _abi.Description(
        atoms=atoms,
        coulomb_constant=coulomb_constant,
        array_type=array_type,
        boundary=boundary,
        pair_count=len(arrays.get("pairs", ())),
        type_count=len(arrays.get("type_table", ())),
        member_timeout=real_number("member_timeout", given.get("member_timeout", 0)),
        **{name: whole_number(name, given[name]) for name in counts},
        **{name: address(array) for name, array in arrays.items()},
        kept_alive=arrays,
    )
    return description, narrowing
