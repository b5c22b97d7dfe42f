"""A system with members is one C system, so its creator declares what steps may have."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import reals
from ._arrays import FURTHER_OUTPUTS, Kind
from ._errors import InvalidError
from ._further import output_bits
from ._problem import Problems

_EQUILIBRATION = {"total_charge": 0} | dict.fromkeys(
    ("free", "groups", "group_charges", "group_potentials", "external_field")
)


def _outputs(names: str | Iterable[str]) -> int:
    names = names.split(",") if isinstance(names, str) else list(names)
    for name in (name for name in names if name not in FURTHER_OUTPUTS):
        raise InvalidError(
            f"member_outputs names {name!r}; they are: {', '.join(FURTHER_OUTPUTS)}"
        )
    return output_bits(set(names))


def declare(
    kind: Kind, inputs: dict[str, NDArray[Any]], given: Mapping[str, Any]
) -> Kind:
    """Follows member_outputs and member_solver, and adds the solver's inputs."""
    for name in given.keys() & {"member_outputs", "member_solver"}:
        if not given.get("members"):
            raise InvalidError(f"{name} needs members")
    kind = kind._replace(
        outputs=kind.outputs | _outputs(given.get("member_outputs", ()))
    )
    if (arguments := given.get("member_solver")) is None:
        return kind
    charges = inputs["charges"]
    problems = Problems(len(charges), charges.dtype)
    if "polarizabilities" in arguments:
        whole: dict[str, Any] = {"external_field": None, **arguments}
        problem = problems.polarization(**whole, index_map=None)
    else:
        whole = {**_EQUILIBRATION, **arguments}
        problem = problems.equilibration(**whole, index_map=None)
    inputs |= problem.settings
    for name, values in problem.viewed.items():
        inputs[name] = reals(name, values, np.shape(charges), charges.dtype)
    return kind._replace(solved=problem.solved, group_count=problem.group_count)
