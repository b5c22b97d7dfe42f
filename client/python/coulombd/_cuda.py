"""Memory on a GPU through CUDA's driver, for arrays of no known framework.

All of it is ordered on the default stream.
"""

import functools
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from numpy.typing import NDArray

from ._errors import DeviceError, OutOfMemoryError

_OUT_OF_MEMORY = 2
_DEFAULT_STREAMS = {0, 1, 2}  # as DLPack numbers them


@functools.cache
def _driver() -> CDLL:
    try:
        return CDLL("libcuda.so.1")
    except OSError as cause:
        raise DeviceError(f"an array on a GPU needs CUDA's driver: {cause}") from None


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        text = c_char_p()
        _driver().cuGetErrorString(status, byref(text))
        kind = OutOfMemoryError if status == _OUT_OF_MEMORY else DeviceError
        raise kind(f"{(text.value or b'unknown error').decode()} ({function})")


@functools.cache
def _primary_context(device: int) -> c_void_p:
    context = c_void_p()
    _call("cuInit", 0)
    _call("cuDevicePrimaryCtxRetain", byref(context), device)
    return context


def _context_on(device: int) -> c_void_p:
    """The current one if it is on that device, as the library chooses."""
    context, current = c_void_p(), c_int()
    if _driver().cuCtxGetDevice(byref(current)) or current.value != device:
        return _primary_context(device)
    _call("cuCtxGetCurrent", byref(context))
    return context


@contextmanager
def _inside(context: c_void_p) -> Iterator[None]:
    _call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        _call("cuCtxPopCurrent_v2", byref(c_void_p()))


def _free(
    context: c_void_p, address: c_void_p, streams: set[int], process: int
) -> None:
    if process == os.getpid():  # CUDA does not survive a fork
        with suppress(DeviceError), _inside(context):
            if streams - _DEFAULT_STREAMS:  # which may be gone, so none can be named
                _call("cuCtxSynchronize")
            _call("cuMemFreeAsync", address, None)


def allocate(owner: object, device: int, size: int, streams: set[int]) -> int:
    """The address of so many bytes.

    They last as long as the owner, and the work of the streams that are added to the set.
    """
    context, address = _context_on(device), c_void_p()
    with _inside(context):
        # The plain calls would synchronise the whole device.
        _call("cuMemAllocAsync", byref(address), c_size_t(max(size, 1)), None)
    release = weakref.finalize(owner, _free, context, address, streams, os.getpid())
    release.atexit = False
    return address.value or 0


def download(device: int, address: int, array: NDArray[Any]) -> None:
    _copy("cuMemcpyDtoH_v2", device, array.ctypes.data, address, array.nbytes)


def upload(device: int, address: int, array: NDArray[Any]) -> None:
    _copy("cuMemcpyHtoD_v2", device, address, array.ctypes.data, array.nbytes)


def _copy(function: str, device: int, target: int, source: int, size: int) -> None:
    if size:
        with _inside(_context_on(device)):
            _call(function, c_void_p(target), c_void_p(source), c_size_t(size))
            _call("cuStreamSynchronize", None)
