"""Decides which of a step's arrays go in views, and where its results are put."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _abi
from ._arrays import FURTHER_OUTPUTS, OUTPUTS, ROW_SHAPES
from ._dlpack import SupportsDLPack
from ._errors import InvalidError, UnsupportedError
from ._frameworks import HOST, Array, Framework, framework_of, on_host
from ._resident import Flight
from ._state import State
from ._views import Views

Outputs = SupportsDLPack | Mapping[str, SupportsDLPack]

# What a step needs for each output that an array for it does not ask for.
_NEEDS = {
    "probe_fields": "probe_fields needs probe_positions",
    "probe_potentials": "probe_potentials needs probe_positions",
    "solved_charges": "charges needs equilibrate()",
    "solved_dipoles": "dipoles needs polarize()",
}


class Routing:
    """Of a step that has more than host inputs and new host results.

    An input goes in a view if it is on a GPU or follows an index map. An output does
    if it is the caller's own, if it follows an index map, or if the positions are on a
    GPU. The rest go by pointers.
    """

    def __init__(
        self,
        state: State,
        step: _abi.Step,
        in_place: bool,
        out: Outputs | None,
        add_to: Outputs | None,
        index_map: Array | None,
    ) -> None:
        self._state, self._step, self._in_place = state, step, in_place
        self._dtype = "float64" if state.dtype.itemsize == 8 else "float32"
        self._views: Views | None = None
        self._home: Framework | None = None  # of the positions, if on a GPU
        self._index_map = index_map
        self._given: dict[str, tuple[Array, Framework, bool]] = {}
        self.viewed: dict[str, Array] = {}  # the inputs
        if out is not None:
            self._note_outputs("out", out)
        if add_to is not None:
            self._note_outputs("add_to", add_to)

    def _note_outputs(self, keyword: str, outputs: Outputs) -> None:
        named = outputs if isinstance(outputs, Mapping) else {"forces": outputs}
        for name, array in named.items():
            if name not in OUTPUTS:
                raise InvalidError(
                    f"{keyword} names {name!r}; the outputs are: {', '.join(OUTPUTS)}"
                )
            if OUTPUTS[name] in self._given:
                raise InvalidError(f"both out and add_to have an array for {name}")
            if not hasattr(array, "__dlpack__"):
                raise InvalidError(
                    f"{keyword} needs an array with DLPack for {name}, "
                    f"not a {type(array).__name__}"
                )
            framework = framework_of(f"the array for {name}", array)
            self._given[OUTPUTS[name]] = array, framework, keyword == "add_to"

    def _views_in(self, framework: Framework) -> Views:
        """The first array to need a view decides the memory and the stream of all."""
        if not self._views:
            self._views = Views(framework, self._step, self._state.current.buffers)
        return self._views

    def take_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """Takes those that go in views, and returns the rest. Positions come first."""
        left: dict[str, Any] = {}
        for name, values in inputs.items():
            if (values := self._take(name, values, "positions" in left)) is not None:
                left[name] = values
        if "positions" not in inputs and not self._step.positions:
            self._home = self._state.home
        return left

    def imply_outputs(self, rows: dict[str, int]) -> bool:
        """Adds those that have an array of the caller's. True if any is a further one."""
        has_further = False
        for name in self._given:
            if name not in _NEEDS:
                rows[name] = self._step.atoms
                has_further |= name in FURTHER_OUTPUTS
        return has_further

    def _take(self, name: str, values: Any, has_host_positions: bool) -> Any:
        framework, is_probes = framework_of(name, values), name == "probe_positions"
        if framework is HOST:
            if is_probes or self._index_map is None:
                return values
            values = on_host(name, values)
            if not values.flags.aligned or self._state.holds(values.ctypes.data):
                values = values.copy()
        elif name == "positions":
            self._home = framework
        elif is_probes and self._may_be_shifted(has_host_positions):
            return values
        rows = None if is_probes else self._step.atoms
        rows = self._views_in(framework).read(
            name, values, framework, rows, self._dtype
        )
        if is_probes:
            self._step.probe_count = rows
        self.viewed[name] = values
        return None

    def _may_be_shifted(self, has_host_positions: bool) -> bool:
        """Probes must follow atoms that were moved before they were rounded."""
        narrowing = self._state.narrowing
        if not narrowing or "positions" in self.viewed:
            return False
        return has_host_positions or narrowing.placement.shift is not None

    def add_outputs(self, flight: Flight) -> None:
        step, index_map, given = self._step, self._index_map, self._given
        if self._in_place and (
            given or index_map is not None or "positions" in self.viewed
        ):
            raise UnsupportedError(
                "in_place gives the system's buffers on the host, so it does not go "
                "with positions on a GPU, out, add_to or index_map"
            )
        flight.writes_given_arrays = bool(given)
        for name, (array, framework, adds) in given.items():
            if name not in flight.rows:
                raise InvalidError(f"an array for {_NEEDS[name]}")
            shape = (flight.rows.pop(name), *ROW_SHAPES[name])
            start = self._views_in(framework).write(name, array, framework, shape, adds)
            if framework is HOST and self._state.holds(start):
                raise InvalidError(
                    f"the array for {name} is one of the system's buffers: use in_place"
                )
            flight.outputs[name] = array

        target = None if self._in_place else self._home
        if index_map is not None:
            framework = framework_of("index_map", index_map)
            if framework is HOST:
                index_map = np.array(on_host("index_map", index_map))
            self._views_in(framework).map_rows(index_map, framework, step.atoms)
            target = target or framework
        if target and flight.rows:
            views = self._views_in(target)
            if views.lead is HOST:  # by out or index_map, though the atoms are on a GPU
                target = HOST
            for name, rows in flight.rows.items():
                shape = (rows, *ROW_SHAPES[name])
                flight.outputs[name] = views.make(name, target, shape, self._dtype)
            flight.rows = {}

        flight.home = self._home
        if self._views:
            flight.owners = self._views.owners
            flight.viewed, flight.has_gpu_views = (
                self.viewed,
                self._views.lead is not HOST,
            )
            self._check_rounding(flight)

    def _check_rounding(self, flight: Flight) -> None:
        narrowing = self._state.narrowing
        is_rounded = narrowing and (flight.placement or narrowing.placement).rounding
        if is_rounded and flight.has_gpu_views and "forces" in flight.outputs:
            raise UnsupportedError(
                "positions that were rounded to float32 are checked against forces on "
                "the host: for forces on a GPU, give the positions as float32"
            )
