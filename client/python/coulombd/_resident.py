"""Owns a C system: its memory, and its step in flight."""

import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from ctypes import c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arguments import DTYPES, ArrayInput, address, coordinates
from ._connection import Connection
from ._errors import Error, StateError, TimedOutError
from ._frameworks import Array, Framework, on_host
from ._library import check, last_error, library
from ._narrowing import Narrowing, Placement
from ._result import Result
from ._threads import is_held_here

# A step is waited for in slices, between which signals and other threads have a turn.
_SLICE_SECONDS = 0.1
_SECONDS_BETWEEN_SLICES = 2e-4

# The inputs that a step need not bring.
_REPEATED = ("positions", "charges", "charges_b")

_POINTS = ("positions", "probe_positions")

_BLANK_TOTALS = _abi.Result()  # copying is faster than making one


class _Memory:
    """Stands for the system's buffers. Every array that shows them refers to it."""


class _Span:
    def __init__(
        self, memory: _Memory, start: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self.memory = memory
        self.__array_interface__ = {
            "version": 3,
            "data": (start, False),
            "shape": shape,
            "typestr": dtype.str,
        }


class Flight:
    """A step from its submission until its result is taken."""

    # Only a step with views has these.
    owners: Sequence[object] = ()  # of their arrays, which outlive an abandoned step
    viewed: Sequence[str] = ()  # the inputs among them
    has_gpu_views = False
    writes_given_arrays = False  # those of out and add_to
    home: Framework | None = None  # of the positions, if they are on a GPU

    def __init__(
        self,
        step: _abi.Step,
        inputs: dict[str, NDArray[Any]],
        rows: dict[str, int],
        in_place: bool,
        placement: Placement | None = None,
    ) -> None:
        self.step = step
        self.inputs = inputs  # which the step points at until it is submitted
        self.rows = rows  # of each output that is written to the system's buffers
        self.outputs: dict[str, Array] = {}  # the others
        self.in_place = in_place
        self.placement = placement
        self.totals = _abi.Result.from_buffer_copy(_BLANK_TOTALS)
        self.statuses: list[int] = []
        self.is_promised = False  # to a wait() that has not begun


class Resident:
    def __init__(self, connection: Connection, handle: c_void_p) -> None:
        """The caller holds the link's lock."""
        link, memory = connection._link, _Memory()
        self._owners: list[object] = []  # those of the step in flight
        link.adopt(handle, self, memory, self._owners)
        self.connection = connection
        self.link = link
        self.handle = handle
        self._turn = threading.RLock()
        self._flight: Flight | None = None
        self.narrowing: Narrowing | None = None  # with float32 arrays
        self.pair_count = self.type_count = 0  # of its description
        self.home: Framework | None = None  # of the latest positions, if on a GPU
        self._lent: set[str] = set()  # the repeated inputs whose buffers the caller has
        self._on_gpu: set[str] = set()  # and those whose buffers are out of date
        self.shape, self.buffers = _abi.Shape(), _abi.Buffers()
        check(library.coulomb_get_shape(handle, self.shape))
        check(library.coulomb_get_buffers(handle, self.buffers))
        self.dtype = DTYPES[self.shape.array_type]
        self.blank_step = _abi.Step(atoms=self.shape.atoms, forces=self.buffers.forces)
        self._arrays = self._show(memory)
        spans = [(each.ctypes.data, each.nbytes) for each in self._arrays.values()]
        self._addresses = range(min(spans)[0], sum(max(spans)))
        if link.is_closed:  # by another thread, meanwhile
            self.let_go()

    def _show(self, memory: _Memory) -> dict[str, NDArray[Any]]:
        shape = self.shape
        atoms = shape.max_patch_atoms if shape.members else shape.atoms
        layouts = {
            "positions": ((atoms, 3), self.dtype),
            "charges": ((atoms,), self.dtype),
            "charges_b": ((atoms,), self.dtype),
            "indices": ((atoms,), np.dtype(np.int32)),
            "forces": ((atoms, 3), self.dtype),
            "potentials": ((atoms,), self.dtype),
            "probe_positions": ((shape.max_probes, 3), self.dtype),
            "probe_fields": ((shape.max_probes, 3), self.dtype),
            "probe_potentials": ((shape.max_probes,), self.dtype),
        }
        return {
            name: np.asarray(_Span(memory, start, *layout))
            for name, layout in layouts.items()
            if (start := getattr(self.buffers, name))
        }

    def let_go(self) -> None:
        self._arrays = {}

    @property
    def is_closed(self) -> bool:
        return not self._arrays or self.link.is_inherited

    def check(self) -> None:
        """If this passes under the link's lock, the handle lasts as long as that."""
        self.link.check()
        if not self._arrays:
            raise StateError("the system is closed")

    def _array(self, name: str, rows: int | None = None) -> NDArray[Any]:
        try:
            return self._arrays[name][:rows]
        except KeyError:
            self.check()
            raise StateError(f"the system has no buffer {name!r}") from None

    def lend(self, name: str) -> NDArray[Any]:
        self.check()
        array = self._array(name)
        if name in self._on_gpu:
            raise StateError(
                f"a step gave {name} on a GPU, so the buffer is out of date: "
                f"assign to buffers.{name} first"
            )
        if name in _POINTS and self.narrowing and not self.narrowing.is_lent:
            self._lend_points(self.narrowing)
        if name in _REPEATED and not self.shape.members:
            # It may now change at any time, so every step reads it.
            setattr(self.blank_step, name, getattr(self.buffers, name))
            self._lent.add(name)
        return array

    def _lend_points(self, narrowing: Narrowing) -> None:
        if narrowing.placement.given is None or self.shape.members:
            narrowing.is_lent = True
            return
        with self.turn():
            if self._flight:  # the daemon may be reading them
                self._await(self._flight)
            narrowing.lend(self._array("positions"))
            self.blank_step.positions = self.buffers.positions

    def store(self, name: str, values: ArrayInput) -> None:
        """Assigns to a buffer."""
        if hasattr(values, "__dlpack_device__"):
            values = on_host(name, values)
        if name not in self._on_gpu:
            self._assign(name, self.lend(name), values)
            return
        self._assign(name, self._array(name), values)
        self._on_gpu.remove(name)
        self.lend(name)

    def _assign(self, name: str, buffer: NDArray[Any], values: Any) -> None:
        narrowing = self.narrowing
        if name in _POINTS and narrowing:
            narrowing.is_lent = True
            if np.shape(values) != buffer.shape:
                values = np.broadcast_to(values, buffer.shape)
            values = coordinates(name, values, buffer.shape, self.dtype)
            if name == "positions" and not self.shape.members:
                inputs = {name: values}
                narrowing.placement = narrowing.narrow(inputs, held=None)
                values = inputs[name]
            elif values.dtype != self.dtype:
                narrowing.check_in_place(values)
        np.copyto(buffer, values)

    def narrow(
        self, inputs: dict[str, NDArray[Any]], has_view: bool
    ) -> Placement | None:
        """Makes floats of the doubles among a step's positions."""
        if not self.narrowing or not self.narrowing.has_work(inputs):
            return None
        if has_view:
            return self.narrowing.narrow(inputs, None, has_view=True)
        positions, held = inputs.get("positions"), None
        if positions is None or (
            self.narrowing.placement.given is not None
            and not self.shape.members
            and address(positions) == self.buffers.positions
        ):
            held = self._array("positions")
        return self.narrowing.narrow(inputs, held)

    def holds(self, start: int) -> bool:
        """Whether an address lies in the buffers."""
        return start in self._addresses

    def is_foreign_buffer(self, name: str, start: int | None) -> bool:
        """Whether an input lies in the buffers, but not where it belongs."""
        return (start or 0) in self._addresses and start != getattr(
            self.buffers, name, None
        )

    def plan(self) -> _abi.Plan:
        plan = _abi.Plan()
        self.check()
        with self.link.lock:
            self.check()
            check(library.coulomb_get_plan(self.handle, plan))
        return plan

    def token(self) -> int:
        token = c_uint64()
        self.check()
        with self.link.lock:
            self.check()
            check(library.coulomb_get_token(self.handle, token))
        return token.value

    def set_parameters(self, parameters: _abi.Parameters) -> None:
        def change() -> None:
            self.check()
            check(library.coulomb_set_parameters(self.handle, parameters))

        with self.turn():
            if self._flight:
                self._drop(self._flight)
                self._land()
            self.link.call(change)

    def turn(self) -> AbstractContextManager[object]:
        """To be held around submit() and wait()."""
        self.check()
        if is_held_here(self._turn):
            raise StateError("this thread is already in a step of the system")
        return self._turn

    def submit(self, flight: Flight) -> None:
        if self._flight:
            self._drop(self._flight)
        with self.link.lock:
            self.check()
            self.link.allow(_SLICE_SECONDS)
            self._flight, self._owners[:] = flight, flight.owners
            statuses: list[int] = []
            try:
                # As in _await. An embedded engine may take long, so Ctrl-C is likely here.
                statuses[:] = map(library.coulomb_submit, [self.handle], [flight.step])
            finally:
                flight.inputs.clear()
                if statuses == [_abi.OK]:
                    self._note_inputs(flight)
                else:
                    self._land()
            if statuses[0]:
                raise last_error(statuses[0])

    def _note_inputs(self, flight: Flight) -> None:
        """Keeps track of what a later step repeats, and of where that lies."""
        if self.narrowing and flight.placement:
            self.narrowing.placement = flight.placement
        self.home = flight.home
        if self.shape.members or not (flight.viewed or self._on_gpu):
            return
        for name in _REPEATED:
            is_viewed = name in flight.viewed
            if is_viewed and flight.has_gpu_views:
                self._on_gpu.add(name)
                setattr(self.blank_step, name, None)
            elif name in self._on_gpu and (is_viewed or getattr(flight.step, name)):
                self._on_gpu.remove(name)
                if name in self._lent:
                    setattr(self.blank_step, name, getattr(self.buffers, name))

    def _land(self) -> None:
        """The library has no step, and so uses none of the caller's arrays."""
        self._flight = None
        self._owners.clear()

    def abort_for_members(self) -> None:
        """Tells the other members of a step that was refused here. The next drops it."""
        if self.shape.members:
            with suppress(Error), self.turn():
                self.submit(
                    Flight(_abi.Step(flags=_abi.STEP_ABORT), {}, {}, in_place=True)
                )

    def _drop(self, flight: Flight) -> None:
        """Ends a step whose wait was interrupted or has timed out."""
        if flight.is_promised:
            raise StateError("the system already has a step in flight")
        if flight.writes_given_arrays:
            raise StateError(
                "an unfinished step will still write to its out or add_to: "
                "call wait() first"
            )
        self._await(flight)

    def _await(self, flight: Flight) -> None:
        link, statuses = self.link, flight.statuses
        deadline = time.monotonic() + link.timeout
        seconds = min(link.timeout, _SLICE_SECONDS)
        while not statuses or statuses[-1] == _abi.E_TIMEOUT:
            with link.lock:
                self.check()
                link.allow(seconds)
                # No signal handler can run between this call and keeping its status.
                statuses[:] = map(library.coulomb_wait, [self.handle], [flight.totals])
                if flight.totals.notes & _abi.NOTE_RECOVERED:
                    link.read_daemon()
            if statuses[-1] == _abi.E_TIMEOUT:
                seconds = min(deadline - time.monotonic(), _SLICE_SECONDS)
                if seconds <= 0:
                    raise TimedOutError(str(last_error(_abi.E_TIMEOUT)))
                time.sleep(_SECONDS_BETWEEN_SLICES)

    def _check_rounding(self, narrowing: Narrowing, flight: Flight) -> None:
        if narrowing.may_spoil_a_crystal():
            state = "charges_b" if flight.step.lambda_ > 0.5 else "charges"
            try:
                narrowing.check_forces(self._array("forces"), self._array(state))
            except Error:
                self._land()
                raise

    def wait(self) -> Result:
        flight = self._flight
        if not flight:
            raise StateError("the system has no step in flight")
        flight.is_promised = False
        self._await(flight)
        if status := flight.statuses[-1]:
            self._land()
            raise last_error(status)
        if self.narrowing and self.narrowing.placement.rounding:
            self._check_rounding(self.narrowing, flight)
        arrays = flight.outputs
        for name, rows in flight.rows.items():
            output = self._array(name, rows)
            arrays[name] = output if flight.in_place else output.copy()
        result = Result(flight.totals, arrays, flight.step, self.shape.charge_states)
        self._land()
        return result
