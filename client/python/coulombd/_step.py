"""Turns a step's arguments into the library's."""

from types import NoneType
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
from ._errors import InvalidError
from ._resident import Flight, Resident
from ._routing import Outputs, Routing

_SURELY_ON_HOST = {NoneType, np.ndarray, list}


def prepare(resident: Resident, *arguments: Any) -> Flight:
    try:
        return _flight_from(resident, *arguments)
    except Exception:
        resident.abort_for_members()
        raise


def _flight_from(
    resident: Resident,
    positions: ArrayInput | None,
    cell: ArrayInput | None,
    charges: ArrayInput | None,
    charges_b: ArrayInput | None,
    lambda_: float,
    probe_positions: ArrayInput | None,
    indices: ArrayInput | None,
    potentials: bool,
    energy: bool,
    check: bool,
    in_place: bool,
    out: Outputs | None,
    add_to: Outputs | None,
    index_map: ArrayInput | None,
) -> Flight:
    step = _abi.Step.from_buffer_copy(resident.blank_step)
    atoms, dtype = step.atoms, resident.dtype
    inputs: dict[str, NDArray[Any]] = {}
    if resident.shape.members:
        if indices is None or positions is None:
            raise InvalidError("a member's step needs positions and indices")
        inputs["indices"] = integers("indices", indices, (None,))
        step.atoms = atoms = len(inputs["indices"])
    elif indices is not None:
        raise InvalidError("indices need a system with members")
    rows = {"forces": atoms}
    if potentials:
        step.potentials, rows["potentials"] = resident.buffers.potentials, atoms
    has_probes = probe_positions is not None

    routing = None
    if (
        resident.home
        or not (out is add_to is index_map is None)
        or type(positions) not in _SURELY_ON_HOST
        or type(charges) not in _SURELY_ON_HOST
        or type(charges_b) not in _SURELY_ON_HOST
        or type(probe_positions) not in _SURELY_ON_HOST
    ):
        routing = Routing(resident, step, in_place, out, add_to, index_map)
        positions, charges, charges_b, probe_positions = routing.take_inputs(
            positions, charges, charges_b, probe_positions
        )

    if positions is not None:
        inputs["positions"] = coordinates("positions", positions, (atoms, 3), dtype)
    if cell is not None:
        inputs["cell"] = cell_vectors(cell)
    if charges is not None:
        inputs["charges"] = reals("charges", charges, (atoms,), dtype)
    if charges_b is not None:
        inputs["charges_b"] = reals("charges_b", charges_b, (atoms,), dtype)
    if probe_positions is not None:
        probes = coordinates("probe_positions", probe_positions, (None, 3), dtype)
        inputs["probe_positions"], step.probe_count = probes, len(probes)
    if has_probes:
        step.probe_fields = resident.buffers.probe_fields
        step.probe_potentials = resident.buffers.probe_potentials
        rows["probe_fields"] = rows["probe_potentials"] = step.probe_count
    placement = resident.narrow(inputs, bool(routing and "positions" in routing.viewed))
    for name, array in inputs.items():
        start = address(array)
        if resident.is_foreign_buffer(name, start):  # storing would overwrite it
            inputs[name] = array.copy()
            start = address(inputs[name])
        setattr(step, name, start)
    step.flags = (_abi.STEP_ENERGY if energy else 0) | (_abi.STEP_CHECK if check else 0)
    step.lambda_ = real_number("lambda_", lambda_)
    flight = Flight(step, inputs, rows, in_place, placement)
    if routing:
        routing.add_outputs(flight)
    return flight
