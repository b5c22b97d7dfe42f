"""Where an array lies, and how its framework makes, converts and orders arrays there.

No framework is imported here: whoever has one of its arrays has imported it.
"""

import functools
import importlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cuda, _dlpack
from ._device_array import DeviceArray
from ._dlpack import Layout
from ._errors import InvalidError, UnsupportedError

Array = Any  # NumPy's, or one on a GPU
Shape = tuple[int, ...]

_USUAL_DTYPES = ("float32", "float64", "int32", "int64")
_NAMES = {np.dtype(name): name for name in _USUAL_DTYPES}  # dtype.name is slow


def _layout_like_numpy(array: Any, address: int, is_writable: bool) -> Layout:
    """A stride that is no whole number of elements becomes 0, which no view takes."""
    size = array.itemsize
    strides = tuple([0 if each % size else each // size for each in array.strides])
    dtype = _NAMES.get(array.dtype) or str(array.dtype)
    return Layout(array, address, dtype, array.shape, strides, is_writable)


class Framework:
    """One kind of array in one memory. This base serves any DLPack array on a GPU."""

    def __init__(self, device: int) -> None:
        self.device = device

    def __str__(self) -> str:
        return f"GPU {self.device}"

    def stream(self) -> int:
        return 0

    def layout(self, name: str, array: Array) -> Layout:
        """For work on stream()."""
        return _dlpack.read(name, array, 0)

    def empty(self, shape: Shape, dtype: str) -> Array:
        return DeviceArray(shape, dtype, self.device)

    def converted(self, array: Array, dtype: str) -> Array | None:
        """Contiguous and of that type, or None if the framework cannot tell how."""
        return None

    def to_host(self, name: str, array: Array) -> NDArray[Any]:
        layout = self.layout(name, array)
        try:
            dtype = np.dtype(layout.dtype)
        except TypeError:
            raise InvalidError(f"{name} cannot hold {layout.dtype}") from None
        if 0 in layout.shape:
            return np.empty(layout.shape, dtype)
        strides = [stride * dtype.itemsize for stride in layout.strides]
        reaches = [stride * (size - 1) for stride, size in zip(strides, layout.shape)]
        below = -sum(reach for reach in reaches if reach < 0)
        extent = np.empty(sum(map(abs, reaches)) + dtype.itemsize, np.uint8)
        _cuda.download(self.device, layout.address - below, extent)
        return np.ndarray(layout.shape, dtype, extent, below, strides)

    def from_host(self, array: NDArray[Any]) -> Array:
        copy = DeviceArray(array.shape, array.dtype, self.device)
        _cuda.upload(self.device, copy._address, np.ascontiguousarray(array))
        return copy


class _Host(Framework):
    def __str__(self) -> str:
        return "the host"

    def layout(self, name: str, array: Array) -> Layout:
        if isinstance(array, np.ndarray):
            return _layout_like_numpy(array, array.ctypes.data, array.flags.writeable)
        return _dlpack.read(name, array, None)

    def empty(self, shape: Shape, dtype: str) -> Array:
        return np.empty(shape, dtype)

    def converted(self, array: Array, dtype: str) -> Array:
        return np.array(array, dtype, order="C")

    def to_host(self, name: str, array: Array) -> NDArray[Any]:
        is_bare = hasattr(array, "__dlpack__") and not hasattr(array, "__array__")
        try:
            return np.from_dlpack(array) if is_bare else np.asarray(array)
        except (BufferError, RuntimeError, TypeError, ValueError) as cause:
            raise InvalidError(f"{name} is not an array: {cause}") from None

    def from_host(self, array: NDArray[Any]) -> Array:
        return array


class _Torch(Framework):
    def __init__(self, device: int) -> None:
        super().__init__(device)
        self._torch = torch = sys.modules["torch"]
        self._place = torch.device("cuda", device)
        self._names = {getattr(torch, name): name for name in _USUAL_DTYPES}
        # The public call builds a Stream, which takes microseconds.
        self._raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None)

    def stream(self) -> int:
        if self._raw_stream:
            return int(self._raw_stream(self.device))
        return int(self._torch.cuda.current_stream(self.device).cuda_stream)

    def layout(self, name: str, array: Array) -> Layout:
        dtype = self._names.get(array.dtype) or str(array.dtype).removeprefix("torch.")
        return Layout(array, array.data_ptr(), dtype, array.shape, array.stride())

    def empty(self, shape: Shape, dtype: str) -> Array:
        kind = getattr(self._torch, dtype)
        return self._torch.empty(shape, dtype=kind, device=self._place)

    def converted(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self._torch, dtype)).contiguous()

    def to_host(self, name: str, array: Array) -> NDArray[Any]:
        is_unknown_to_numpy = array.dtype == self._torch.bfloat16
        array = array.float() if is_unknown_to_numpy else array
        return HOST.to_host(name, array.detach().cpu())

    def from_host(self, array: NDArray[Any]) -> Array:
        return self._torch.from_numpy(array).to(self._place)


class _CuPy(Framework):
    def __init__(self, device: int) -> None:
        super().__init__(device)
        self._cupy = sys.modules["cupy"]

    def stream(self) -> int:
        with self._cupy.cuda.Device(self.device):
            return int(self._cupy.cuda.get_current_stream().ptr)

    def layout(self, name: str, array: Array) -> Layout:
        return _layout_like_numpy(array, array.data.ptr, True)

    def empty(self, shape: Shape, dtype: str) -> Array:
        with self._cupy.cuda.Device(self.device):
            return self._cupy.empty(shape, dtype)

    def converted(self, array: Array, dtype: str) -> Array:
        with self._cupy.cuda.Device(self.device):
            return array.astype(dtype, order="C")

    def to_host(self, name: str, array: Array) -> NDArray[Any]:
        with self._cupy.cuda.Device(self.device):
            return np.asarray(array.get())

    def from_host(self, array: NDArray[Any]) -> Array:
        with self._cupy.cuda.Device(self.device):
            return self._cupy.asarray(array)


class _Jax(Framework):
    """JAX shows no stream, so DLPack orders its arrays on the default one."""

    def __init__(self, device: int, place: object) -> None:
        super().__init__(device)
        self._jax, self._place = sys.modules["jax"], place
        has_it = hasattr(self._jax, "enable_x64")
        module = self._jax if has_it else importlib.import_module("jax.experimental")
        self._enable_x64 = module.enable_x64  # or JAX makes floats in place of doubles
        self._zeros = self._jax.jit(  # many times as fast as the plain call
            self._jax.numpy.zeros,
            static_argnums=(0, 1),
            out_shardings=self._jax.sharding.SingleDeviceSharding(place),
        )

    def empty(self, shape: Shape, dtype: str) -> Array:
        """It may be written, since nothing else sees it until the step has ended."""
        with self._enable_x64(True):
            return self._zeros(shape, dtype)

    def converted(self, array: Array, dtype: str) -> Array:
        with self._enable_x64(True):
            return array.astype(dtype)

    def to_host(self, name: str, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def from_host(self, array: NDArray[Any]) -> Array:
        with self._enable_x64(True):
            return self._jax.device_put(array, self._place)


HOST = _Host(-1)


@functools.cache
def _instance(kind: type[Framework], *arguments: Any) -> Framework:
    return kind(*arguments)


def is_of(values: object, module: str, kind: str) -> bool:
    """Such as is_of(values, "jax", "Array")."""
    return isinstance(values, getattr(sys.modules.get(module), kind, ()))


def _framework_of_tensor(name: str, tensor: Any) -> Framework:
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise InvalidError(
            f"{name} requires grad, but autograd cannot follow this call: "
            "detach() it, or use coulombd.torch.energy"
        )
    if tensor.layout is not torch.strided or tensor.is_neg():
        raise UnsupportedError(f"{name} is a sparse or lazily negated tensor")
    if tensor.is_cuda and not torch.version.hip:
        return _instance(_Torch, tensor.get_device())
    if tensor.device.type != "cpu":
        raise UnsupportedError(f"{name} is on {tensor.device}, not the host or CUDA")
    return HOST


def framework_of(name: str, values: Any) -> Framework:
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack_device__"):
        return HOST
    if is_of(values, "torch", "Tensor"):
        return _framework_of_tensor(name, values)
    try:
        memory, device = values.__dlpack_device__()
    except (BufferError, RuntimeError, TypeError, ValueError) as cause:
        if hasattr(values, "__array__") and not is_of(values, "jax", "Array"):
            return HOST  # such as a column that only NumPy's protocol can export
        raise InvalidError(f"{name} has no single device: {cause}") from cause
    if memory in (_dlpack.CPU, _dlpack.CUDA_HOST):
        return HOST
    if memory not in (_dlpack.CUDA, _dlpack.CUDA_MANAGED):
        raise UnsupportedError(
            f"{name} is on DLPack's device type {int(memory)}, not the host or CUDA"
        )
    if is_of(values, "cupy", "ndarray"):
        return _instance(_CuPy, device)
    if is_of(values, "jax", "Array"):
        return _instance(_Jax, device, *values.devices())
    return _instance(Framework, device)


def on_host(name: str, values: object) -> NDArray[Any]:
    """Copies only from a GPU, or from what is no array."""
    if type(values) is np.ndarray:
        return values
    return framework_of(name, values).to_host(name, values)
