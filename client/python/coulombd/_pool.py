"""The C systems of one System.

A C system's sources, outputs and solver are fixed, and each of them slows it. So a
System keeps up to four: one for steps without further outputs, one for steps with them,
and one for each solver, whose start is extrapolated from its own earlier steps.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ._arrays import Kind
from ._connection import Connection
from ._description import Blueprint, parameters_of
from ._library import library
from ._resident import HostArrays, Resident, settle

_Slot = str | bool


def _slot_of(kind: Kind) -> _Slot:
    return kind.solved or bool(kind.outputs)


class Pool:
    def __init__(self, first: Resident, blueprint: Blueprint | None) -> None:
        """A member that joined has no blueprint."""
        self._connection = first.connection
        self._blueprint = blueprint
        self._max_probes: int = first.shape.max_probes
        self._residents = {_slot_of(first.kind): first}
        self._missed: dict[_Slot, set[str]] = {}  # the parameters that each still lacks

    def __iter__(self) -> Iterator[Resident]:
        return iter(list(self._residents.values()))

    def find(self, kind: Kind, has_probes: bool) -> Resident | Kind:
        """The one that takes such a step, or else the kind to create."""
        if self._max_probes and (has_probes or kind.is_plain):
            kind = kind._replace(max_probes=self._max_probes)
        old = self._residents.get(_slot_of(kind))
        if not old or old.kind.sources != kind.sources:
            return kind
        if old.kind.outputs != kind.outputs:  # or outputs in turn would create in turn
            kind = kind._replace(outputs=kind.outputs | old.kind.outputs)
        return old if old.kind == kind else kind

    def create(self, kind: Kind, inputs: HostArrays) -> Resident:
        """It joins the pool only once it has taken a step."""
        assert self._blueprint, "a member keeps its one C system"
        return create(self._connection, self._blueprint, kind, inputs)

    def keep(self, resident: Resident) -> None:
        """Drops those that no step can need again. Each is freed with its last array."""
        slot, sources = _slot_of(resident.kind), resident.kind.sources
        self._missed.pop(slot, None)
        self._residents = {
            each: other
            for each, other in self._residents.items()
            if other.kind.sources == sources
        } | {slot: resident}

    def set_parameters(self, current: Resident, given: Mapping[str, Any]) -> None:
        """The others get them before their next step."""
        blueprint = self._blueprint
        # A member that joined knows no shapes, and the library refuses it.
        arrays = blueprint.parameters_from(given) if blueprint else {}

        def note() -> None:
            if blueprint:
                blueprint.take_parameters(arrays)
            for slot, resident in self._residents.items():
                if resident is not current:
                    self._missed.setdefault(slot, set()).update(arrays)

        current.set_parameters(parameters_of(arrays), note)

    def catch_up(self, resident: Resident) -> None:
        slot = _slot_of(resident.kind)
        names = self._missed.get(slot)
        if names and self._blueprint and self._residents.get(slot) is resident:
            arrays = {name: self._blueprint.arrays[name] for name in names}
            resident.set_parameters(parameters_of(arrays), names.clear)


def create(
    connection: Connection, blueprint: Blueprint, kind: Kind, inputs: HostArrays
) -> Resident:
    description = blueprint.describe(kind, inputs)
    make = library.coulomb_create
    return settle(connection, kind, make, description, blueprint.options_for(kind))
