"""The ASE calculator's keywords, and the arrays that they stand for."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from ase import Atoms

from ._arguments import ArrayInput
from ._arrays import ROW_SHAPES, SOURCES
from ._description import Description, Interactions, Options
from ._errors import InvalidError, UnsupportedError

# The values, the name of one of atoms.arrays, or a value for each chemical symbol.
PerAtom: TypeAlias = ArrayInput | str | Mapping[str, Any] | None


class _Physics(TypedDict, total=False):
    widths: PerAtom
    dipoles: PerAtom
    quadrupoles: PerAtom
    electronegativities: PerAtom
    hardnesses: PerAtom
    total_charge: float | None
    free: PerAtom
    groups: PerAtom
    group_charges: ArrayInput | Sequence[float | None] | None
    group_potentials: ArrayInput | None
    polarizabilities: PerAtom
    external_field: ArrayInput | None


class Keywords(Options, _Physics, Interactions, total=False):
    """Those of the calculator."""


# Those that a step brings. A new value of any other needs a new System.
OF_STEPS = _Physics.__annotations__.keys()
PER_ATOM = [name for name, kind in _Physics.__annotations__.items() if kind is PerAtom]

_OF_EQUILIBRATION = OF_STEPS - {*SOURCES, "polarizabilities", "external_field"}


def description_of(parameters: Mapping[str, Any]) -> dict[str, Any]:
    names = Description.__annotations__.keys() - OF_STEPS
    return {name: value for name, value in parameters.items() if name in names}


def _per_atom(name: str, value: Any, atoms: Atoms) -> Any:
    if isinstance(value, str):
        if value not in atoms.arrays:
            raise InvalidError(
                f"{name} names atoms.arrays[{value!r}], which is missing"
            )
        array = atoms.arrays[value]
        is_flat = name == "quadrupoles" and array.shape[1:] == (9,)  # as in a file
        return array.reshape(-1, *ROW_SHAPES[name]) if is_flat else array
    if isinstance(value, Mapping):
        symbols = list(atoms.symbols)
        if missing := sorted(set(symbols) - value.keys()):
            raise InvalidError(f"{name} has no value for {', '.join(missing)}")
        return np.array([value[symbol] for symbol in symbols])
    return value


def step_arguments(parameters: Mapping[str, Any], atoms: Atoms) -> dict[str, Any]:
    """For evaluate, or for equilibrate or polarize if they have that one's arrays."""
    given = {
        name: _per_atom(name, value, atoms) if name in PER_ATOM else value
        for name, value in parameters.items()
        if name in OF_STEPS and value is not None
    }
    if names := sorted(given.keys() & _OF_EQUILIBRATION):
        if "polarizabilities" in given:
            raise UnsupportedError(
                f"polarizabilities does not go with {names[0]}: a step has one solver"
            )
        if missing := sorted({"electronegativities", "hardnesses"} - given.keys()):
            raise InvalidError(f"{names[0]} needs {' and '.join(missing)}")
        total = float(np.sum(atoms.arrays.get("initial_charges", 0)))
        given["total_charge"] = parameters.get("total_charge", total)
    elif "external_field" in given and "polarizabilities" not in given:
        raise UnsupportedError("external_field needs hardnesses or polarizabilities")
    return given
