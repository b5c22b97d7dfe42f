"""Hands JAX's arrays to the engine: by XLA's own interface, or by Python to a connection."""

import functools
import math
from collections.abc import Sequence
from ctypes import CDLL
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .. import _abi
from .._arguments import address
from .._batch import run_batch
from .._connection import Connection
from .._errors import Error
from .._library import LIBRARY_FILE
from .operands import (
    MEMBERS,
    POSITIONS,
    Array,
    Lists,
    Settings,
    Variables,
    flat_lists,
    header,
    naming_copies,
)

_TARGET = "coulombd_batch"

try:
    _handler = CDLL(
        str(Path(LIBRARY_FILE).resolve().parent / "coulombd/jax_handler.so")
    )
except OSError as cause:
    raise ImportError(
        f"cannot load the handler for JAX; install coulombd[jax]. {cause}"
    ) from None
jax.ffi.register_ffi_target(
    _TARGET, jax.ffi.pycapsule(_handler.coulombd_jax_on_host), "cpu"
)
jax.ffi.register_ffi_target(
    _TARGET, jax.ffi.pycapsule(_handler.coulombd_jax_on_gpu), "CUDA"
)


def _run_on_host(
    connection: Connection,
    head: bytes,
    shapes: dict[str, Any],
    inputs: dict[str, Array],
) -> dict[str, Array]:
    batch = _abi.Batch.from_buffer_copy(head)
    outputs = {name: np.empty(each.shape, each.dtype) for name, each in shapes.items()}
    arrays = {
        name: np.ascontiguousarray(each) for name, each in inputs.items()
    } | outputs
    for name, array in arrays.items():
        setattr(batch, name, address(array))
    try:
        run_batch(connection, batch, arrays)
    except Error as error:
        raise naming_copies(error, shapes["energies"].shape) from None
    return outputs


def differentiate(
    variables: Variables,
    directions: Sequence[Variables],
    lists: Lists,
    settings: Settings,
) -> tuple[Array, Variables]:
    positions: Array = variables[POSITIONS]
    atoms, dtype = math.prod(positions.shape[:-1]), positions.dtype
    inputs = flat_lists(jnp, lists, positions.shape[-2])
    head = bytes(header(inputs, atoms, dtype == jnp.float64, len(directions), settings))
    shapes = {"energies": jax.ShapeDtypeStruct(lists.counts.shape, dtype)}
    for index, (name, direction_name, gradient_name) in enumerate(MEMBERS):
        if (value := variables[index]) is None:
            continue
        inputs[name], shapes[gradient_name] = (
            value,
            jax.ShapeDtypeStruct(value.shape, dtype),
        )
        along = [direction[index] for direction in directions]
        if any(each is not None for each in along):
            inputs[direction_name] = jnp.stack(
                [jnp.zeros_like(value) if each is None else each for each in along]
            )

    if atoms == 0:
        outputs = {name: jnp.zeros(each.shape, dtype) for name, each in shapes.items()}
    elif settings.connection is not None:
        run = functools.partial(_run_on_host, settings.connection, head, shapes)
        outputs = jax.pure_callback(run, shapes, inputs)
    else:
        offsets = [getattr(_abi.Batch, name).offset for name in (*inputs, *shapes)]
        results = jax.ffi.ffi_call(_TARGET, list(shapes.values()))(
            *inputs.values(),
            batch=np.frombuffer(head, np.uint8),
            offsets=np.array(offsets, np.int32),
            systems=np.uint64(lists.counts.shape[-1]),
        )
        outputs = dict(zip(shapes, results))
    return outputs["energies"], tuple(outputs.get(names[2]) for names in MEMBERS)
