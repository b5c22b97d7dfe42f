"""Makes one system of a pool of C systems: what steps repeat, and where that lies.

The current C system, which took the latest step, has the latest of every input. A step
that goes to another takes along those that it does not bring itself.
"""

import threading
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arguments import ArrayInput, Doubles, address, coordinates
from ._arrays import REPEATED, SOURCES
from ._description import Blueprint
from ._errors import Error, InvalidError, StateError
from ._frameworks import Framework, on_host
from ._library import last_error
from ._narrowing import Narrowing, Placement
from ._pool import Pool
from ._problem import Problems
from ._resident import Flight, Resident
from ._result import Result
from ._threads import is_held_here

_POINTS = ("positions", "probe_positions")


class State:
    def __init__(self, first: Resident, blueprint: Blueprint | None = None) -> None:
        self.pool = Pool(first, blueprint)
        self.current = first
        self.shape, self.dtype = first.shape, first.dtype
        self.problems = Problems(self.shape.atoms, self.dtype)
        self.blank_step = _abi.Step(atoms=self.shape.atoms, forces=first.buffers.forces)
        self.cell: Doubles | None = None  # the latest
        self.narrowing: Narrowing | None = None  # with float32 arrays
        self.home: Framework | None = None  # of the latest positions, if on a GPU
        self._addresses = [first.addresses]  # of the buffers that can still be seen
        self._turn = threading.RLock()
        self._is_let_go = False
        self._lenders: dict[str, Resident] = {}  # of the buffers that the caller has
        self._mirrored: list[str] = []  # those among them that are not the current's
        self._on_gpu: set[str] = set()  # the inputs that the caller last gave there
        self._only_on_gpu: set[str] = set()  # and that the current's buffers lack

    def let_go(self) -> None:
        self._is_let_go = True
        for resident in (self.current, *self.pool, *list(self._lenders.values())):
            resident.let_go()

    def turn(self) -> AbstractContextManager[object]:
        """To be held from preparing a step to submit(), and around wait()."""
        self.current.check()
        if is_held_here(self._turn):
            raise StateError("this thread is already in a step of the system")
        return self._turn

    def holds(self, start: int) -> bool:
        """Whether an address lies in any of the buffers."""
        for addresses in self._addresses:
            if start in addresses:
                return True
        return False

    def _lender(self, name: str) -> Resident:
        """Whose buffer the caller sees under that name. Once lent, it stays the same."""
        current = self.current
        if name in self._lenders:
            return self._lenders[name]
        if name in SOURCES and name not in current.kind.sources:
            raise StateError(f"the system has no buffer {name!r}")
        if name in current.arrays:
            return current
        return next((each for each in self.pool if name in each.arrays), current)

    def _pin(self, name: str) -> NDArray[Any]:
        lender = self._lender(name)
        array = lender.array(name)
        if name not in self._lenders:
            self._lenders[name] = lender
            self._find_mirrored()
        if name in REPEATED and not self.shape.members and name not in self._on_gpu:
            # It may now change at any time, so every step reads it.
            setattr(self.blank_step, name, getattr(lender.buffers, name))
        return array

    def _find_mirrored(self) -> None:
        lenders = self._lenders.items()
        self._mirrored = [name for name, each in lenders if each is not self.current]

    def lend(self, name: str) -> NDArray[Any]:
        self.current.check()
        if name in self._on_gpu:
            raise StateError(
                f"a step gave {name} on a GPU, so the buffer is out of date: "
                f"assign to buffers.{name} first"
            )
        self._lender(name).array(name)  # which may be missing
        if name in _POINTS and self.narrowing and not self.narrowing.is_lent:
            self._lend_points(self.narrowing)
        return self._pin(name)

    def _lend_points(self, narrowing: Narrowing) -> None:
        if narrowing.placement.given is None or self.shape.members:
            narrowing.is_lent = True
            return
        with self.turn():
            if flight := self.current.flight:  # the daemon may be reading them
                self.current.finish(flight)
            narrowing.lend(self._lender("positions").array("positions"))
            self._pin("positions")

    def store(self, name: str, values: ArrayInput) -> None:
        """Assigns to a buffer."""
        if hasattr(values, "__dlpack_device__"):
            values = on_host(name, values)
        if name not in self._on_gpu:
            self._assign(name, self.lend(name), values)
            return
        self._assign(name, self._lender(name).array(name), values)
        self._on_gpu.remove(name)
        self._only_on_gpu.discard(name)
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
        self, inputs: dict[str, NDArray[Any]], has_view: bool, must_stay: bool
    ) -> Placement | None:
        """Makes floats of the doubles among a step's positions."""
        narrowing = self.narrowing
        if not narrowing or not narrowing.has_work(inputs):
            return None
        if has_view:
            return narrowing.narrow(inputs, None, has_view=True)
        positions, held = inputs.get("positions"), None
        lender = self._lenders.get("positions", self.current)
        if positions is None or (
            narrowing.placement.given is not None
            and not self.shape.members
            and address(positions) == lender.buffers.positions
        ):
            held = lender.array("positions")
        return narrowing.narrow(inputs, held, must_stay=must_stay)

    def latest_but(self, brought: Collection[str]) -> dict[str, NDArray[Any]]:
        """On the host, the inputs that a step does not bring, for another C system."""
        current = self.current
        current.drop()
        names = {"positions", "charges", *current.kind.sources}
        if self.shape.charge_states == 2:
            names.add("charges_b")
        names.difference_update(brought)
        if names & self._only_on_gpu:
            current.download()
            self._only_on_gpu.clear()
        latest = {
            name: (current if name in self._on_gpu else self._lender(name)).array(name)
            for name in names
        }
        if self.cell is not None and "cell" not in brought:
            latest["cell"] = self.cell
        return latest

    def copies_of(self, names: Collection[str]) -> dict[str, NDArray[Any]]:
        """Of those among these sources that the system has on the host."""
        held = self.current.kind.sources.intersection(names) - self._on_gpu
        return {name: self._lender(name).array(name).copy() for name in held}

    def set_parameters(self, given: Mapping[str, Any]) -> None:
        with self.turn():
            self.pool.set_parameters(self.current, given)

    def submit(self, resident: Resident, flight: Flight) -> None:
        try:
            resident.submit(flight)
        finally:
            if resident.flight is flight:
                if resident is not self.current:
                    self._make_current(resident)
                self._note_inputs(flight)

    def _make_current(self, resident: Resident) -> None:
        self.current = resident
        self.blank_step.forces = resident.buffers.forces
        self.pool.keep(resident)
        alive = {*self.pool, *self._lenders.values()}
        self._addresses = [each.addresses for each in alive]
        self._find_mirrored()
        self._only_on_gpu.clear()
        if self._is_let_go:  # by another thread, meanwhile
            resident.let_go()

    def _note_inputs(self, flight: Flight) -> None:
        if flight.placement and self.narrowing:
            self.narrowing.placement = flight.placement
        if flight.cell is not None:
            self.cell = flight.cell
        self.home = flight.home
        if (flight.viewed or self._on_gpu) and not self.shape.members:
            self._note_places(flight)
        for name in self._mirrored:
            if name in REPEATED and name not in self._on_gpu:
                lender = self._lenders[name]
                if getattr(flight.step, name) != getattr(lender.buffers, name):
                    np.copyto(lender.array(name), self.current.array(name))

    def _note_places(self, flight: Flight) -> None:
        """Keeps track of which inputs lie on a GPU."""
        if flight.has_gpu_views:
            for name in flight.viewed:
                if name in REPEATED and name not in self._only_on_gpu:
                    self._on_gpu.add(name)
                    self._only_on_gpu.add(name)
                    setattr(self.blank_step, name, None)
        for name in list(self._on_gpu):
            if name in flight.viewed:
                is_given_on_host = not flight.has_gpu_views
            else:
                is_brought = getattr(flight.step, name)
                is_given_on_host = is_brought and name not in flight.carried
            if is_given_on_host:
                self._on_gpu.remove(name)
                self._only_on_gpu.discard(name)
                if name in self._lenders:
                    self._pin(name)

    def abort_for_members(self) -> None:
        """Tells the other members of a step that was refused here. The next drops it."""
        if self.shape.members:
            step = _abi.Step(flags=_abi.STEP_ABORT)
            with suppress(Error):
                self.submit(self.current, Flight(step, {}, {}, in_place=True))

    def _check_rounding(self, narrowing: Narrowing, flight: Flight) -> None:
        if narrowing.may_spoil_a_crystal():
            array = self.current.array
            state = "charges_b" if flight.step.lambda_ > 0.5 else "charges"
            try:
                narrowing.check_forces(array("forces"), array(state))
            except Error:
                self.current.land()
                raise

    def _fail(self, status: int, flight: Flight) -> Error:
        error = last_error(status)
        self.current.land()
        if isinstance(error, InvalidError):  # or later steps would repeat bad sources
            for name, former in flight.replaced.items():
                if name not in self._on_gpu:
                    np.copyto(self._pin(name), former)
        return error

    def wait(self) -> Result:
        resident = self.current
        flight = resident.flight
        if not flight:
            raise StateError("the system has no step in flight")
        flight.is_promised = False
        if status := resident.finish(flight):
            raise self._fail(status, flight)
        if self.narrowing and self.narrowing.placement.rounding:
            self._check_rounding(self.narrowing, flight)
        resident.settings = flight.settings
        arrays = flight.outputs
        for name, rows in flight.rows.items():
            output = resident.array(name, rows)
            if name in self._mirrored:
                computed, output = output, self._lenders[name].array(name, rows)
                np.copyto(output, computed)
            arrays[name] = output if flight.in_place else output.copy()
        result = Result(flight.totals, arrays, flight.step, self.shape.charge_states)
        resident.land()
        return result
