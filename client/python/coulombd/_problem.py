"""Turns the arguments of equilibrate() and polarize() into a solver's inputs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arguments import ArrayInput, Doubles, Integers, integers, reals
from ._errors import InvalidError
from ._frameworks import on_host


class Problem(NamedTuple):
    """What one step solves. It repeats nothing of an earlier one's."""

    solved: str  # the name of its output
    per_atom: dict[str, ArrayInput]  # as they were given
    # Arrays of our own, on the host. All are always there, so that one C system serves.
    settings: dict[str, NDArray[Any]]

    @property
    def group_count(self) -> int:
        return len(self.settings.get("group_charges", ()))

    @property
    def has_external_field(self) -> bool:
        return bool(self.settings["external_field"].any())


def _field(external_field: ArrayInput | None) -> Doubles:
    if external_field is None:
        return np.zeros(3)
    return reals("external_field", external_field, (3,)).copy()


def _in_atom_order(rows: NDArray[Any], index_map: ArrayInput | None) -> NDArray[Any]:
    return rows if index_map is None else rows[rows_of_atoms(index_map, len(rows))]


def rows_of_atoms(index_map: ArrayInput, atoms: int) -> NDArray[np.intp]:
    """The inverse of the map. The step refuses one that has none."""
    return np.argsort(integers("index_map", index_map, (atoms,)))


def _mask(
    free: ArrayInput, atoms: int, index_map: ArrayInput | None
) -> NDArray[np.bool_]:
    chosen = on_host("free", free)
    if chosen.dtype == bool:
        if chosen.shape != (atoms,):
            raise InvalidError(
                f"free, as a mask, must have the shape ({atoms},), not {chosen.shape}"
            )
        return _in_atom_order(chosen, index_map)
    indices, mask = integers("free", chosen, (None,)), np.zeros(atoms, bool)
    if (outside := (indices < -atoms) | (indices >= atoms)).any():
        raise InvalidError(f"free names atom {indices[outside][0]} of only {atoms}")
    mask[indices] = True
    if np.count_nonzero(mask) < len(indices):
        raise InvalidError("free names an atom twice; a mask must hold booleans")
    return mask


def _group_values(name: str, values: Any) -> Doubles:
    """One for each group, or one for all. NaN stands for None."""
    if values is None:
        return np.array(np.nan if name == "group_charges" else 0.0)
    if isinstance(values, (list, tuple)):
        values = [np.nan if each is None else each for each in values]
    array = on_host(name, values)
    return reals(name, array, (None,) if array.ndim else ()).reshape(array.shape)


def _group_settings(
    groups: Integers, group_charges: Any, group_potentials: Any
) -> dict[str, NDArray[Any]]:
    if not len(groups):
        return {}
    given = {"group_charges": group_charges, "group_potentials": group_potentials}
    arrays = {name: _group_values(name, values) for name, values in given.items()}
    lengths = {len(array) for array in arrays.values() if array.ndim}
    if len(lengths) > 1:
        raise InvalidError(
            "group_charges and group_potentials must have one value for each group, "
            f"but have {' and '.join(str(len(each)) for each in arrays.values())}"
        )
    # The engine names an atom whose group is out of range.
    count = (
        max(lengths) if lengths else min(int(groups.max(initial=0)) + 1, len(groups))
    )
    filled = {name: np.full(count, array) for name, array in arrays.items()}
    return filled | {"groups": groups}


def equilibration(
    atoms: int,
    electronegativities: ArrayInput,
    hardnesses: ArrayInput,
    total_charge: ArrayInput | None,
    free: ArrayInput | None,
    groups: ArrayInput | None,
    group_charges: Any,
    group_potentials: ArrayInput | None,
    external_field: ArrayInput | None,
    index_map: ArrayInput | None,
) -> Problem:
    numbers = np.zeros(atoms, np.int32)
    if groups is None:
        given = {"group_charges": group_charges, "group_potentials": group_potentials}
        for name in (name for name, values in given.items() if values is not None):
            raise InvalidError(f"{name} needs groups")
    else:
        numbers = _in_atom_order(integers("groups", groups, (atoms,)), index_map)
    if free is not None:
        numbers[~_mask(free, atoms, index_map)] = _abi.FIXED_CHARGE
    total = np.full(1, np.nan)
    if total_charge is not None:
        total[:] = reals("total_charge", total_charge, ())
        if not np.isfinite(total[0]):
            raise InvalidError(f"total_charge must be finite or None, not {total[0]}")
    return Problem(
        "solved_charges",
        {"electronegativities": electronegativities, "hardnesses": hardnesses},
        _group_settings(numbers, group_charges, group_potentials)
        | {"total_charge": total, "external_field": _field(external_field)},
    )


def polarization(
    polarizabilities: ArrayInput, external_field: ArrayInput | None
) -> Problem:
    return Problem(
        "solved_dipoles",
        {"polarizabilities": polarizabilities},
        {"external_field": _field(external_field)},
    )
