"""Turns a step's arguments into the library's, and submits it."""

from collections.abc import Mapping
from types import MappingProxyType, NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arguments import (
    ArrayInput,
    address,
    cell_vectors,
    coordinates,
    integers,
    real_number,
    reals,
)
from ._arrays import ROW_SHAPES
from ._errors import InvalidError
from ._further import Further, FurtherKeywords
from ._problem import Problem
from ._resident import Flight
from ._routing import Outputs, Routing
from ._state import State

_SURELY_ON_HOST = {NoneType, np.ndarray, list}
_NOTHING: Mapping[str, Any] = MappingProxyType({})


class StepKeywords(FurtherKeywords, total=False):
    """Those of System.evaluate that equilibrate and polarize take too."""

    positions: ArrayInput | None
    cell: ArrayInput | None
    charges: ArrayInput | None
    indices: ArrayInput | None
    potentials: bool
    energy: bool
    check: bool
    in_place: bool
    out: Outputs | None
    add_to: Outputs | None
    index_map: ArrayInput | None


def start(
    state: State,
    keywords: Mapping[str, Any],
    problem: Problem | None,
    positions: ArrayInput | None = None,
    cell: ArrayInput | None = None,
    charges: ArrayInput | None = None,
    charges_b: ArrayInput | None = None,
    lambda_: float = 0.0,
    probe_positions: ArrayInput | None = None,
    indices: ArrayInput | None = None,
    potentials: bool = False,
    energy: bool = True,
    check: bool = False,
    in_place: bool = False,
    out: Outputs | None = None,
    add_to: Outputs | None = None,
    index_map: ArrayInput | None = None,
) -> Flight:
    """keywords are FurtherKeywords. The caller has the state's turn."""
    try:
        resident = state.current
        step = _abi.Step.from_buffer_copy(state.blank_step)
        step.flags = (_abi.STEP_ENERGY if energy else 0) | (
            _abi.STEP_CHECK if check else 0
        )
        if type(lambda_) is not float or lambda_:
            step.lambda_ = real_number("lambda_", lambda_)
        inputs: dict[str, NDArray[Any]] = {}
        if indices is not None or state.shape.members:
            inputs["indices"] = _patch(state, indices, positions)
            step.atoms = len(inputs["indices"])
        atoms, dtype = step.atoms, state.dtype
        rows = {"forces": atoms}
        if potentials:
            step.potentials, rows["potentials"] = resident.buffers.potentials, atoms

        given: dict[str, Any] = {}
        if positions is not None:
            given["positions"] = positions
        if charges is not None:
            given["charges"] = charges
        if charges_b is not None:
            given["charges_b"] = charges_b
        if has_probes := probe_positions is not None:
            given["probe_positions"] = probe_positions
        further = None
        if keywords or problem or not resident.kind.takes_bare_step(has_probes):
            further = Further(state, atoms, keywords, problem)
            given |= further.per_atom
            inputs |= further.uniform
            rows |= dict.fromkeys(further.outputs, atoms)

        routing = None
        if (
            state.home
            or not (out is add_to is index_map is None)
            or (given and not _SURELY_ON_HOST.issuperset(map(type, given.values())))
        ):
            routing = Routing(state, step, in_place, out, add_to, index_map)
            given = routing.take_inputs(given)
            if routing.imply_outputs(rows) and not further:
                further = Further(state, atoms, _NOTHING, None)

        for name, values in given.items():
            if name == "positions":
                inputs[name] = coordinates(name, values, (atoms, 3), dtype)
            elif name == "probe_positions":
                inputs[name] = coordinates(name, values, (None, 3), dtype)
                step.probe_count = len(inputs[name])
            else:
                inputs[name] = reals(name, values, (atoms, *ROW_SHAPES[name]), dtype)
        if has_probes:
            step.probe_fields = resident.buffers.probe_fields
            step.probe_potentials = resident.buffers.probe_potentials
            rows["probe_fields"] = rows["probe_potentials"] = step.probe_count
        flight = Flight(step, inputs, rows, in_place)
        if cell is not None:
            inputs["cell"] = flight.cell = cell_vectors(cell)
        viewed = routing.viewed if routing else _NOTHING
        if state.narrowing:
            must_stay = further is not None and further.must_stay
            flight.placement = state.narrow(inputs, "positions" in viewed, must_stay)
        if further:
            resident = further.choose(flight, has_probes, viewed, index_map)

        for name, array in inputs.items():
            first = address(array) or 0
            if first in resident.addresses and first != getattr(
                resident.buffers, name, None
            ):  # storing another input would overwrite it
                inputs[name] = array.copy()
                first = address(inputs[name]) or 0
            setattr(step, name, first)
        if routing:
            routing.add_outputs(flight)
    except Exception:
        state.abort_for_members()
        raise
    state.submit(resident, flight)
    return flight


def _patch(
    state: State, indices: ArrayInput | None, positions: ArrayInput | None
) -> NDArray[np.int32]:
    if not state.shape.members:
        raise InvalidError("indices need a system with members")
    if indices is None or positions is None:
        raise InvalidError("a member's step needs positions and indices")
    return integers("indices", indices, (None,))
