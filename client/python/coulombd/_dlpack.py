"""Reads and makes DLPack capsules. NumPy's own reader takes no memory of a GPU."""

from ctypes import (
    POINTER,
    PYFUNCTYPE,
    Structure,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
    pythonapi,
)
from math import prod
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from ._errors import InvalidError, UnsupportedError

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13  # of DLDeviceType

_VERSION = (1, 0)
_LEGACY_STREAM = 1  # DLPack's number for CUDA's stream 0
_READ_ONLY, _IS_COPIED = 1, 2
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}

# Prototypes of our own, since all libraries share those of pythonapi.
_name_of = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))
_pointer_of = PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", pythonapi)
)


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


class Layout(NamedTuple):
    """Where an array's elements are, for as long as its owner is held."""

    owner: object
    address: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    is_writable: bool = True


class _Tensor(Structure):
    """DLTensor, with which a DLManagedTensor starts."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Versioned(Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


def _capsule_of(values: Any, stream: int | None) -> object:
    keywords = {} if stream is None else {"stream": stream or _LEGACY_STREAM}
    try:
        return values.__dlpack__(max_version=_VERSION, **keywords)
    except TypeError:  # a producer from before version 1
        return values.__dlpack__(**keywords)


def read(name: str, values: object, stream: int | None) -> Layout:
    """The producer makes the CUDA stream wait for the values. The host has no stream.

    The capsule is kept and not consumed, so its own destructor releases the array.
    """
    try:
        capsule = _capsule_of(values, stream)
        kind = _name_of(capsule)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as cause:
        raise InvalidError(f"{name} cannot be read through DLPack: {cause}") from cause
    if kind == b"dltensor":
        tensor, flags = _Tensor.from_address(_pointer_of(capsule, kind)), 0
    elif kind == b"dltensor_versioned":
        managed = _Versioned.from_address(_pointer_of(capsule, kind))
        if managed.major != _VERSION[0]:
            raise UnsupportedError(f"{name} comes in DLPack {managed.major}, not 1")
        tensor, flags = managed.tensor, managed.flags
    else:
        raise InvalidError(f"{name} gave the capsule {kind!r}, and no unused tensor")

    shape = tuple(tensor.shape[: tensor.ndim])
    if tensor.strides:
        strides = tuple(tensor.strides[: tensor.ndim])
    else:
        strides = tuple(prod(shape[axis + 1 :]) for axis in range(tensor.ndim))
    dtype = _KINDS.get(tensor.code, f"DLPack type {tensor.code} of width ")
    dtype += str(tensor.bits) if dtype != "bool" else ""
    dtype += f"x{tensor.lanes}" if tensor.lanes != 1 else ""
    address = (tensor.data or 0) + tensor.byte_offset
    is_writable = not flags & (_READ_ONLY | _IS_COPIED)
    return Layout(capsule, address, dtype, shape, strides, is_writable)


def capsule_on_gpu(stand_in: NDArray[Any], device: int) -> object:
    """stand_in has the address of memory on a GPU, and holds that memory's owner.

    NumPy makes the capsule, so that its deleter is in C and may run on any thread.
    """
    capsule = stand_in.__dlpack__()
    tensor = _Tensor.from_address(_pointer_of(capsule, b"dltensor"))
    tensor.device_type, tensor.device_id = CUDA, device
    return capsule
