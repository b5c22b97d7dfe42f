"""A result on a GPU, for a caller whose own array type is not known."""

from math import prod
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from . import _cuda, _dlpack


class DeviceArray:
    """A contiguous array on a GPU. Any framework's from_dlpack takes it with no copy."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, device: int) -> None:
        self._shape, self._dtype, self._device = shape, np.dtype(dtype), device
        self._streams: set[int] = set()  # on which consumers may use it
        size = prod(shape) * self._dtype.itemsize
        self._address = _cuda.allocate(self, device, size, self._streams)

    @property
    def shape(self) -> tuple[int, ...]:
        """As in NumPy."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """As in NumPy."""
        return self._dtype

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CUDA, self._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """A result is complete when it is returned, so no stream has to wait."""
        if dl_device == (_dlpack.CPU, 0) and copy is not False:
            on_host = np.empty(self._shape, self._dtype)
            _cuda.download(self._device, self._address, on_host)
            return on_host.__dlpack__()
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a coulombd.DeviceArray can be copied only to the host")
        self._streams.add(stream or 0)
        interface = {
            "version": 3,
            "data": (self._address, False),
            "shape": self._shape,
            "typestr": self._dtype.str,
        }
        span = SimpleNamespace(owner=self, __array_interface__=interface)
        return _dlpack.capsule_on_gpu(np.asarray(span), self._device)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a coulombd.DeviceArray cannot be pickled or copied")

    def __repr__(self) -> str:
        kind = f"{self._shape} {self._dtype}"
        return f"<coulombd.DeviceArray of {kind} on GPU {self._device}>"
