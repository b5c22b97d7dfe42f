"""Owns a C system: its memory, and its step in flight."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from ctypes import c_uint64, c_void_p
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arguments import DTYPES, Doubles
from ._arrays import ROW_SHAPES, Kind
from ._connection import Connection
from ._errors import StateError, TimedOutError
from ._frameworks import Array, Framework
from ._library import check, last_error, library
from ._narrowing import Placement

HostArrays = Mapping[str, NDArray[Any]]

# A step is waited for in slices, between which signals and other threads have a turn.
_SLICE_SECONDS = 0.1
_SECONDS_BETWEEN_SLICES = 2e-4

_BLANK_TOTALS = _abi.Result()  # copying is faster than making one
_NO_ARRAYS: HostArrays = MappingProxyType({})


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

    cell: Doubles | None = None  # a copy of the one that it brings

    # Only a step with views has these.
    owners: Sequence[object] = ()  # of their arrays, which outlive an abandoned step
    viewed: Collection[str] = ()  # the inputs among them
    has_gpu_views = False
    writes_given_arrays = False  # those of out and add_to
    home: Framework | None = None  # of the positions, if they are on a GPU

    # Only a step beyond point charges, or the first after one, has these.
    carried: Collection[str] = ()  # the inputs that come from another C system
    replaced = _NO_ARRAYS  # the sources as they were before it
    settings = _NO_ARRAYS  # of its solver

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
    def __init__(self, connection: Connection, handle: c_void_p, kind: Kind) -> None:
        """The caller holds the link's lock."""
        link, memory = connection._link, _Memory()
        self._owners: list[object] = []  # those of the step in flight
        link.adopt(handle, self, memory, self._owners)
        self.connection = connection
        self.link = link
        self.handle = handle
        self.flight: Flight | None = None
        self.settings = _NO_ARRAYS  # of its solver, if the latest step has succeeded
        self.shape, self.buffers = _abi.Shape(), _abi.Buffers()
        check(library.coulomb_get_shape(handle, self.shape))
        check(library.coulomb_get_buffers(handle, self.buffers))
        if self.shape.members:
            kind = Kind.of_member(self.shape, self.buffers)
        self.kind = kind._replace(max_probes=self.shape.max_probes)
        self.dtype = DTYPES[self.shape.array_type]
        self.arrays = self._show(memory)
        spans = [(each.ctypes.data, each.nbytes) for each in self.arrays.values()]
        self.addresses = range(min(spans)[0], sum(max(spans)))
        if link.is_closed:  # by another thread, meanwhile
            self.let_go()

    def _show(self, memory: _Memory) -> dict[str, NDArray[Any]]:
        shape, arrays = self.shape, {}
        atoms = shape.max_patch_atoms if shape.members else shape.atoms
        for name, row in (ROW_SHAPES | {"indices": ()}).items():
            if start := getattr(self.buffers, name):
                rows = shape.max_probes if name.startswith("probe_") else atoms
                dtype = np.dtype(np.int32) if name == "indices" else self.dtype
                arrays[name] = np.asarray(_Span(memory, start, (rows, *row), dtype))
        return arrays

    def let_go(self) -> None:
        self.arrays = {}

    @property
    def is_closed(self) -> bool:
        return not self.arrays or self.link.is_inherited

    def check(self) -> None:
        """If this passes under the link's lock, the handle lasts as long as that."""
        self.link.check()
        if not self.arrays:
            raise StateError("the system is closed")

    def array(self, name: str, rows: int | None = None) -> NDArray[Any]:
        try:
            return self.arrays[name][:rows]
        except KeyError:
            self.check()
            raise StateError(f"the system has no buffer {name!r}") from None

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

    def set_parameters(
        self, parameters: _abi.Parameters, note: Callable[[], object]
    ) -> None:
        """Calls note once they are set, even if the caller has been interrupted."""

        def change() -> None:
            self.check()
            check(library.coulomb_set_parameters(self.handle, parameters))
            note()

        self.drop()
        self.link.call(change)

    def submit(self, flight: Flight) -> None:
        """However this ends, self.flight tells whether the library has taken the step."""
        if self.flight:
            self.drop()
        with self.link.lock:
            if self.link.is_closed or not self.arrays:  # saves a call in every step
                self.check()
            self.link.allow(_SLICE_SECONDS)
            self.flight, self._owners[:] = flight, flight.owners
            statuses: list[int] = []
            try:
                # As in finish. An embedded engine may take long, so Ctrl-C is likely here.
                statuses[:] = map(library.coulomb_submit, [self.handle], [flight.step])
            finally:
                flight.inputs.clear()
                if statuses != [_abi.OK]:
                    self.land()
            if statuses[0]:
                raise last_error(statuses[0])

    def finish(self, flight: Flight) -> int:
        """Waits for the step's status."""
        link, statuses = self.link, flight.statuses
        deadline = time.monotonic() + link.timeout
        seconds = min(link.timeout, _SLICE_SECONDS)
        while not statuses or statuses[-1] == _abi.E_TIMEOUT:
            with link.lock:
                if link.is_closed or not self.arrays:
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
        return statuses[-1]

    def land(self) -> None:
        """The library has no step, and so uses none of the caller's arrays."""
        self.flight = None
        self._owners.clear()

    def drop(self) -> None:
        """Ends a step whose wait was interrupted or has timed out, if there is one."""
        if not (flight := self.flight):
            return
        if flight.is_promised:
            raise StateError("the system already has a step in flight")
        if flight.writes_given_arrays:
            raise StateError(
                "an unfinished step will still write to its out or add_to: "
                "call wait() first"
            )
        self.finish(flight)
        self.land()

    def download(self) -> None:
        """Brings the inputs that were given on a GPU to the buffers.

        The library does so for any step without views, even for one that then fails.
        """
        step = _abi.Step(atoms=self.shape.atoms, forces=self.buffers.forces)
        self.submit(Flight(step, {}, {"forces": step.atoms}, in_place=False))
        self.drop()


def settle(
    connection: Connection, kind: Kind, make: Callable[..., int], *inputs: object
) -> Resident:
    """make is coulomb_create or coulomb_join."""
    link = connection._link

    def work() -> Resident:
        handle = c_void_p()
        try:
            check(make(link.handle, *inputs, handle))
        except BaseException:  # Ctrl-C is raised only once the call has returned
            library.coulomb_destroy(handle)
            raise
        return Resident(connection, handle, kind)

    return link.call(work)
