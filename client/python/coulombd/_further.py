"""What a step has beyond point charges, and which C system takes it."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._arguments import ArrayInput, filled, reals
from ._arrays import FURTHER_OUTPUTS, ROW_SHAPES, SOURCES, Kind
from ._errors import UnsupportedError
from ._problem import Problem, rows_of_atoms
from ._resident import Flight, Resident
from ._state import State

_DECLARED_BY = {"solved_charges": "member_solver", "solved_dipoles": "member_solver"}


class FurtherKeywords(TypedDict, total=False):
    """The sources that a step may bring, and the outputs that it may ask for."""

    widths: ArrayInput | None
    dipoles: ArrayInput | None
    quadrupoles: ArrayInput | None
    fields: bool
    field_gradients: bool
    width_derivatives: bool
    atom_energies: bool
    atom_virials: bool


def output_bits(names: Iterable[str]) -> int:
    return sum(FURTHER_OUTPUTS.get(name, 0) for name in names)


class Further:
    def __init__(
        self,
        state: State,
        atoms: int,
        keywords: Mapping[str, Any],
        problem: Problem | None,
    ) -> None:
        self._state, self._atoms, self._problem = state, atoms, problem
        self.outputs = [problem.solved] if problem else []
        if not problem and state.shape.members and state.current.kind.solved:
            self.outputs.append(state.current.kind.solved)  # every step solves
        self.must_stay = bool(problem and problem.has_external_field)
        self._settings = problem.settings if problem else {}
        self._sources: set[str] = set()
        self.per_atom = dict(problem.viewed) if problem else {}
        # One number for all atoms needs no view, wherever the other arrays lie.
        self.uniform: dict[str, NDArray[Any]] = {}
        for name, value in keywords.items():
            if name in SOURCES:
                if value is not None:
                    self._add_source(name, value)
            elif name not in FURTHER_OUTPUTS:
                raise TypeError(f"a step takes no keyword argument {name!r}")
            elif not isinstance(value, (int, np.bool_)):
                raise TypeError(
                    f"{name} asks for an output, and must be True or False; "
                    "your own array for it goes in out"
                )
            elif value:
                self.outputs.append(name)

    def _add_source(self, name: str, values: ArrayInput) -> None:
        self._sources.add(name)
        array = filled(name, values, self._atoms, self._state.dtype)
        if array is None:
            self.per_atom[name] = values
        else:
            self.uniform[name] = array

    def choose(
        self,
        flight: Flight,
        has_probes: bool,
        viewed: Mapping[str, ArrayInput],
        index_map: ArrayInput | None,
    ) -> Resident:
        """The C system for a step that has its own inputs. Adds the rest."""
        state, problem, inputs = self._state, self._problem, flight.inputs
        if state.shape.members:
            return self._choose_for_member(flight)
        kind = Kind(
            state.current.kind.sources | self._sources,
            output_bits(flight.rows),
            problem.solved if problem else None,
            problem.group_count if problem else 0,
        )
        resident = state.pool.find(kind, has_probes)
        if self._sources:
            flight.replaced = state.copies_of(self._sources)
        if resident is not state.current:
            carried = state.latest_but(inputs.keys() | viewed.keys())
            flight.carried = set(carried)
            inputs |= carried
        if isinstance(resident, Kind):
            first = inputs | self._settings | self._on_host(viewed, index_map)
            first.pop("probe_positions", None)
            resident = state.pool.create(resident, first)
        elif resident is not state.current:
            state.pool.catch_up(resident)

        # An array that comes from the host costs a step on a GPU a transfer.
        held, resident.settings = resident.settings, {}
        for name, array in self._settings.items():
            old = held.get(name)
            if old is not array and (old is None or old.tobytes() != array.tobytes()):
                inputs[name] = array
        flight.settings = self._settings
        for name in flight.rows:
            setattr(flight.step, name, getattr(resident.buffers, name))
        return resident

    def _choose_for_member(self, flight: Flight) -> Resident:
        """A patch repeats nothing, and cannot have more than the creator has declared."""
        resident = self._state.current
        for name in (*self._sources, *flight.rows):
            if name not in resident.arrays:
                keyword = (
                    name
                    if name in SOURCES
                    else _DECLARED_BY.get(name, "member_outputs")
                )
                raise UnsupportedError(
                    f"a member's step has {name}, but its system was created without "
                    f"that: the creator needs {keyword}"
                )
        flight.inputs |= self._settings
        for name in flight.rows:
            setattr(flight.step, name, getattr(resident.buffers, name))
        return resident

    def _on_host(
        self, viewed: Mapping[str, ArrayInput], index_map: ArrayInput | None
    ) -> dict[str, NDArray[Any]]:
        """A C system is planned for the configuration of its first step."""
        atoms, dtype = self._state.shape.atoms, self._state.dtype
        order = slice(None) if index_map is None else rows_of_atoms(index_map, atoms)
        return {
            name: reals(name, values, (atoms, *ROW_SHAPES[name]), dtype)[order]
            for name, values in viewed.items()
            if name != "probe_positions"
        }
