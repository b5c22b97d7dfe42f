"""Checks and converts arguments. The library trusts each array's type and length."""

from ctypes import addressof, c_char
from numbers import Integral, Real
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _abi
from ._dlpack import SupportsDLPack
from ._errors import InvalidError, UnsupportedError
from ._frameworks import on_host

ArrayInput: TypeAlias = ArrayLike | SupportsDLPack
Floats = NDArray[np.floating[Any]]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int32]
Shape = tuple[int | None, ...]  # None stands for any length

DTYPES: dict[int, np.dtype[Any]] = {
    _abi.FLOAT64: np.dtype(np.float64),
    _abi.FLOAT32: np.dtype(np.float32),
}

_BOUNDARY_BITS = (_abi.BOUNDARY_SLAB_A, _abi.BOUNDARY_SLAB_B, _abi.BOUNDARY_SLAB_C)
_MAY_BE_UNIFORM = {"widths", "electronegativities", "hardnesses", "polarizabilities"}


def real_number(name: str, value: object) -> float:
    if not isinstance(value, (float, Real)):
        raise InvalidError(f"{name} must be a real number, not {value!r}")
    return float(value)


def whole_number(name: str, value: object, bits: int = 64) -> int:
    if not isinstance(value, Integral) or not 0 <= int(value) < 2**bits:
        raise InvalidError(
            f"{name} must be a whole number from 0 to 2**{bits} - 1, not {value!r}"
        )
    return int(value)


def array_type_of(dtype: DTypeLike) -> int:
    for array_type, known in DTYPES.items():
        if known == dtype:
            return array_type
    raise UnsupportedError(f"dtype must be float64 or float32, not {dtype!r}")


def _array(name: str, values: ArrayInput, kinds: str, what: str) -> NDArray[Any]:
    array = on_host(name, values)
    if array.dtype.kind not in kinds and array.size:
        found = None if values is None else array.dtype
        raise InvalidError(f"{name} must hold {what}, not {found}")
    return array


def _shaped(name: str, array: NDArray[Any], shape: Shape) -> NDArray[Any]:
    if array.shape == shape:
        return array
    if array.shape == (0,) and not shape[0]:  # an empty list
        return array.reshape([length or 0 for length in shape])
    if array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape)
    ):
        return array
    refuse_shape(name, shape, array.shape)


def refuse_shape(name: str, shape: Shape, found: tuple[int, ...]) -> NoReturn:
    wanted = str(shape).replace("None", "n")
    raise InvalidError(f"{name} must have the shape {wanted}, not {tuple(found)}")


def refuse_rounding(name: str) -> NoReturn:
    raise UnsupportedError(
        f"{name} holds float64 and the system float32, but an array on a GPU or under "
        "an index_map is not rounded: convert it, or use dtype=float64"
    )


def reals(
    name: str, values: ArrayInput, shape: Shape, dtype: DTypeLike = DTYPES[_abi.FLOAT64]
) -> NDArray[Any]:
    """The values as the library reads them. Copies only if it must."""
    if type(values) is np.ndarray and values.dtype is dtype and values.shape == shape:
        array = values
    else:
        array = _shaped(name, _array(name, values, "fiu", "real numbers"), shape)
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


def coordinates(
    name: str, values: ArrayInput, shape: Shape, dtype: np.dtype[Any]
) -> NDArray[Any]:
    """Like reals(), but doubles if dtype could not hold them all exactly."""
    if dtype.itemsize == 4 and getattr(values, "dtype", None) is not dtype:
        values = _array(name, values, "fiu", "real numbers")
        if not np.can_cast(values.dtype, dtype):
            dtype = DTYPES[_abi.FLOAT64]
    return reals(name, values, shape, dtype)


def is_number(value: object) -> bool:
    return getattr(value, "shape", None) == () or isinstance(value, (float, Real))


def filled(
    name: str, value: ArrayInput, atoms: int, dtype: DTypeLike
) -> NDArray[Any] | None:
    """One number for each atom, if that may be so given and is. Otherwise None."""
    if name not in _MAY_BE_UNIFORM or not is_number(value):
        return None
    return np.full(atoms, reals(name, value, ()), dtype)


def integers(name: str, values: ArrayInput, shape: Shape) -> Integers:
    """Always a copy, which cannot change between the library's check and its use."""
    array = _shaped(name, _array(name, values, "iu", "integers"), shape)
    narrow = array.astype(np.int32, order="C")
    if array.dtype != np.int32 and (lost := narrow != array).any():
        raise InvalidError(f"{name} holds {array[lost][0]}, which is past 32 bits")
    return narrow


def cell_vectors(cell: ArrayInput) -> Doubles:
    """Always a copy."""
    if type(cell) is np.ndarray and cell.shape == (3, 3) and cell.dtype.kind == "f":
        return cell.astype(np.float64, order="C")
    array = _array("cell", cell, "fiu", "real numbers")
    array = np.diag(array) if array.shape == (3,) else _shaped("cell", array, (3, 3))
    return np.array(array, np.float64, order="C")


def boundaries(pbc: ArrayInput, systems: int | None = None) -> Integers:
    """COULOMB_BOUNDARY_* of one system, or of each of so many."""
    periodic = _array("pbc", pbc, "biu", "booleans")
    shape = (3,) if systems is None else (systems, 3)
    if periodic.ndim and periodic.shape != (3,):
        periodic = _shaped("pbc", periodic, shape)
    is_open = np.broadcast_to(periodic == 0, shape)
    return np.asarray(is_open @ _BOUNDARY_BITS, np.int32)


def periodic_vectors(boundary: int) -> NDArray[np.bool_]:
    """Which of the three cell vectors a COULOMB_BOUNDARY_* leaves periodic."""
    return np.array([not boundary & bit for bit in _BOUNDARY_BITS])


def address(array: NDArray[Any] | None) -> int | None:
    """Valid only while the caller holds the array."""
    if array is None:
        return None
    try:
        return addressof(c_char.from_buffer(array.data))  # several times as fast
    except (TypeError, ValueError):  # it is read-only or empty
        return array.ctypes.data
