"""The parameters that a system uses."""

from dataclasses import dataclass, fields

from . import _abi
from ._library import word_for

_TERMS = {
    "mesh": _abi.TERM_MESH,
    "self": _abi.TERM_SELF,
    "pairs": _abi.TERM_PAIRS,
    "listed": _abi.TERM_LISTED,
    "vdw": _abi.TERM_VDW,
}


@dataclass(frozen=True)
class Plan:
    """The members of coulomb_plan, with choices as words. What does not apply is 0."""

    method: str
    precision: str
    tolerance: float
    measured_error: float
    cutoff: float
    alpha: float
    bandwidth: float
    grid: tuple[int, int, int]
    order: int
    modes: int
    differentiation: str
    pair_kernel: str
    terms: tuple[str, ...]
    deterministic: bool
    min_stretch: float
    max_stretch: float
    vdw_tolerance: float
    vdw_measured_error: float
    vdw_alpha: float
    vdw_reach: float
    vdw_grid: tuple[int, int, int]
    vdw_order: int


def plan_from(raw: _abi.Plan) -> Plan:
    values = {field.name: getattr(raw, field.name) for field in fields(Plan)}
    for name in ("method", "precision", "differentiation", "pair_kernel"):
        values[name] = word_for(name, values[name])
    for name in ("grid", "vdw_grid"):
        values[name] = tuple(values[name])
    values["terms"] = tuple(
        name for name, bit in _TERMS.items() if raw.terms & bit or not raw.terms
    )
    values["deterministic"] = word_for("deterministic", raw.deterministic) == "on"
    return Plan(**values)
