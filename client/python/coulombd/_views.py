"""Gives the library a step's arrays where they lie, as coulomb_views."""

from ctypes import addressof

from . import _abi, _dlpack
from ._arguments import refuse_rounding, refuse_shape
from ._arrays import ROW_SHAPES
from ._dlpack import Layout
from ._errors import InvalidError, UnsupportedError
from ._frameworks import HOST, Array, Framework, Shape, is_of

_TYPES = {"float64": _abi.FLOAT64, "float32": _abi.FLOAT32, "int64": _abi.FIXED64}
_REAL_KINDS = ("float", "bfloat", "int", "uint")

_BLANK = _abi.Views()  # copying is faster than making one


def _has_usable_strides(layout: Layout) -> bool:
    """A view has one stride within a row, and the library reads 0 as a default."""
    shape, strides = layout.shape, layout.strides
    if len(shape) == 3 and shape[0] and strides[1] != 3 * strides[2]:
        return False
    if 0 not in strides or 0 in shape:
        return True
    return all(stride or size == 1 for stride, size in zip(strides, shape))


class Views:
    """All lie in the memory of one framework, on whose stream the step then runs."""

    def __init__(self, lead: Framework, step: _abi.Step, buffers: _abi.Buffers) -> None:
        self.lead = lead
        self._step, self._buffers = step, buffers
        self._stream = lead.stream()
        self._views = views = _abi.Views.from_buffer_copy(_BLANK)
        views.memory = _abi.MEMORY_HOST if lead is HOST else _abi.MEMORY_DEVICE
        views.stream = self._stream
        step.views = addressof(views)
        self.owners: list[object] = [views]  # to be held until the step has ended

    def _layout(self, name: str, array: Array, framework: Framework) -> Layout:
        if framework is self.lead:
            return framework.layout(name, array)
        if framework.device != self.lead.device:
            raise InvalidError(
                f"{name} is on {framework}, but must be on {self.lead} "
                "with the step's other arrays"
            )
        return _dlpack.read(name, array, self._stream)

    def _converted(
        self, name: str, array: Array, framework: Framework, dtype: str
    ) -> Layout:
        if (copy := framework.converted(array, dtype)) is None:
            raise UnsupportedError(
                f"{name} is of no known framework, so it cannot be converted: "
                f"give it as a contiguous array of {dtype}"
            )
        return self._layout(name, copy, framework)

    def _put(self, name: str, layout: Layout, flags: int = 0) -> None:
        rows = layout.shape[0]
        # An empty array may have no address, so it comes by the system's own.
        setattr(self._step, name, None if rows else getattr(self._buffers, name))
        if rows:
            strides = layout.strides
            if len(strides) == 3:
                strides = strides[::2]
            view = (layout.address, _TYPES[layout.dtype], flags, *strides)
            setattr(self._views, name, view)
            self.owners.append(layout.owner)

    def read(
        self,
        name: str,
        array: Array,
        framework: Framework,
        rows: int | None,
        dtype: str,
    ) -> int:
        """Adds an input for a system of that dtype, and returns its rows."""
        layout = self._layout(name, array, framework)
        row = ROW_SHAPES[name]
        found = layout.shape
        if not found or found[1:] != row or rows not in (None, found[0]):
            refuse_shape(name, (rows, *row), found)
        if layout.dtype not in (dtype, "float32"):
            if layout.dtype == "float64":
                refuse_rounding(name)
            if not layout.dtype.startswith(_REAL_KINDS):
                raise InvalidError(f"{name} must hold real numbers, not {layout.dtype}")
            layout = self._converted(name, array, framework, dtype)
        elif not _has_usable_strides(layout):
            layout = self._converted(name, array, framework, dtype)
        self._put(name, layout)
        return found[0]

    def write(
        self, name: str, array: Array, framework: Framework, shape: Shape, adds: bool
    ) -> int:
        """Adds an output in the caller's own array, and returns its address."""
        label = f"the array for {name}"
        layout = self._layout(label, array, framework)
        if not layout.is_writable or is_of(array, "jax", "Array"):
            raise InvalidError(f"{label} is read-only")
        if layout.shape != shape:
            refuse_shape(label, shape, layout.shape)
        if layout.dtype not in _TYPES or (layout.dtype == "int64" and name != "forces"):
            fixed = ", or int64 for fixed point" if name == "forces" else ""
            raise InvalidError(
                f"{label} must hold float64 or float32{fixed}, not {layout.dtype}"
            )
        if not _has_usable_strides(layout):
            raise InvalidError(
                f"{label} is broadcast, or its elements are not aligned, or those of "
                "a matrix not evenly spaced"
            )
        self._put(name, layout, _abi.VIEW_ADD if adds else 0)
        return layout.address

    def make(self, name: str, framework: Framework, shape: Shape, dtype: str) -> Array:
        """Adds an output in a new array."""
        array = framework.empty(shape, dtype)
        self._put(name, self._layout(name, array, framework))
        return array

    def map_rows(self, index_map: Array, framework: Framework, rows: int) -> None:
        layout = self._layout("index_map", index_map, framework)
        if layout.shape != (rows,):
            refuse_shape("index_map", (rows,), layout.shape)
        if not rows:
            return
        if layout.dtype not in ("int32", "int64"):
            raise InvalidError(
                f"index_map must hold int32 or int64, not {layout.dtype}"
            )
        if layout.dtype == "int64" and hasattr(index_map, "clip"):
            index_map = index_map.clip(-1, rows)  # so that none wraps into range
        if layout.dtype == "int64" or (rows > 1 and layout.strides != (1,)):
            layout = self._converted("index_map", index_map, framework, "int32")
        self._views.index_map = layout.address
        self.owners.append(layout.owner)
