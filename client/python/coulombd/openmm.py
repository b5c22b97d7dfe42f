"""Has coulombd compute the non-bonded forces of an OpenMM simulation."""

import warnings
from typing import Any

import openmm
from openmm import unit

from . import Connection, UnsupportedError
from ._description import option_text
from ._openmm_description import describe
from ._openmm_plugin import LACKS_CUDA, computes, mark

__all__ = ["describe", "is_active", "use_coulombd"]


def _without_unit(name: str, value: Any) -> object:
    if not unit.is_quantity(value):
        return value
    wanted = {"cutoff": unit.nanometer, "timeout": unit.second}.get(name)
    if wanted is None or not value.unit.is_compatible(wanted):
        raise UnsupportedError(f"the option {name} cannot be in {value.unit}")
    return value.value_in_unit(wanted)


def use_coulombd(
    system: openmm.System,
    *,
    connection: Connection | str | None = None,
    **options: object,
) -> None:
    """Marks the system's NonbondedForces, for the contexts that are made from now on.

    The options are tolerance, precision, method, cutoff, order, differentiation,
    pair_kernel, deterministic, backend and timeout. A connection, or an endpoint, names
    a daemon. After a ValueError the system is unchanged.
    """
    if isinstance(connection, Connection):
        own = {"backend": connection.backend, "timeout": connection.timeout}
        options, connection = own | options, connection.endpoint
    words = ""
    for name, value in options.items():
        text = option_text(_without_unit(name, value))
        if name == "endpoint" or len(f"{name}={text}".split()) != 1:
            raise UnsupportedError(f"the OpenMM plugin takes no option {name}={text!r}")
        words += "" if value is None else f" {name}={text}"
    mark(system, f"{words} endpoint={connection}" if connection else words)
    if LACKS_CUDA:
        warnings.warn(
            "coulombd was built without CUDA, so it will slow OpenMM's CUDA platform",
            stacklevel=2,
        )


def is_active(context: openmm.Context, force: openmm.Force | None = None) -> bool:
    """Whether coulombd computes for the context, or computes that force of its system."""
    return computes(context, force)
