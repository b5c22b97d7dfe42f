"""Owns a C system: its memory, and its step in flight."""

import threading
import time
from contextlib import AbstractContextManager, suppress
from ctypes import c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi
from ._arguments import DTYPES, address, coordinates
from ._connection import Connection
from ._errors import Error, StateError, TimedOutError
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
    """A step from its submission until its result is taken.

    The library is only ever given the system's own buffers to write to, so nothing
    here must outlive a step that is abandoned.
    """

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
        self.rows = rows  # of each output
        self.in_place = in_place
        self.placement = placement
        self.totals = _abi.Result.from_buffer_copy(_BLANK_TOTALS)
        self.statuses: list[int] = []
        self.is_promised = False  # to a wait() that has not begun


class Resident:
    def __init__(self, connection: Connection, handle: c_void_p) -> None:
        """The caller holds the link's lock."""
        link, memory = connection._link, _Memory()
        link.adopt(handle, self, memory)
        self.connection = connection
        self.link = link
        self.handle = handle
        self._turn = threading.RLock()
        self._flight: Flight | None = None
        self.narrowing: Narrowing | None = None  # with float32 arrays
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
        if name in _POINTS and self.narrowing and not self.narrowing.is_lent:
            self._lend_points(self.narrowing)
        if name in _REPEATED and not self.shape.members:
            # It may now change at any time, so every step reads it.
            setattr(self.blank_step, name, getattr(self.buffers, name))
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

    def store(self, name: str, values: ArrayLike) -> None:
        """Assigns to a buffer."""
        buffer, narrowing = self.lend(name), self.narrowing
        if name in _POINTS and narrowing:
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

    def narrow(self, inputs: dict[str, NDArray[Any]]) -> Placement | None:
        """Makes floats of the doubles among a step's positions."""
        if not self.narrowing or not self.narrowing.has_work(inputs):
            return None
        positions, held = inputs.get("positions"), None
        if positions is None or (
            self.narrowing.placement.given is not None
            and not self.shape.members
            and address(positions) == self.buffers.positions
        ):
            held = self._array("positions")
        return self.narrowing.narrow(inputs, held)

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
            self._flight = flight
            status = library.coulomb_submit(self.handle, flight.step)
            flight.inputs.clear()
            if status:
                self._flight = None
                raise last_error(status)
            if self.narrowing and flight.placement:
                self.narrowing.placement = flight.placement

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
                self._flight = None
                raise

    def wait(self) -> Result:
        flight = self._flight
        if not flight:
            raise StateError("the system has no step in flight")
        flight.is_promised = False
        self._await(flight)
        if status := flight.statuses[-1]:
            self._flight = None
            raise last_error(status)
        if self.narrowing and self.narrowing.placement.rounding:
            self._check_rounding(self.narrowing, flight)
        arrays = {}
        for name, rows in flight.rows.items():
            output = self._array(name, rows)
            arrays[name] = output if flight.in_place else output.copy()
        result = Result(
            flight.totals, arrays, flight.step.flags, self.shape.charge_states
        )
        self._flight = None
        return result
