"""Turns the arguments of equilibrate() and polarize() into a solver's inputs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arguments import (
    ArrayInput,
    Doubles,
    Integers,
    filled,
    integers,
    is_number,
    reals,
)
from ._errors import InvalidError
from ._frameworks import HOST, framework_of, on_host
from ._memo import Memo

Settings = dict[str, NDArray[Any]]


class Problem(NamedTuple):
    """What one step solves. It repeats nothing of an earlier one's."""

    solved: str  # the name of its output
    # Arrays of our own, on the host, which never change. All that the solver takes are
    # either here or in viewed, so that one C system serves.
    settings: Settings
    viewed: dict[str, ArrayInput]  # on a GPU or under an index map, as they were given

    @property
    def group_count(self) -> int:
        return len(self.settings.get("group_charges", ()))

    @property
    def has_external_field(self) -> bool:
        return any(self.settings["external_field"].tolist())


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


def _groups(
    atoms: int,
    groups: ArrayInput | None,
    free: ArrayInput | None,
    index_map: ArrayInput | None,
) -> tuple[Integers, int]:
    """Each atom's, and how many they suggest. The engine names one that is out of range."""
    if groups is None:
        numbers = np.zeros(atoms, np.int32)
    else:
        numbers = _in_atom_order(integers("groups", groups, (atoms,)), index_map)
    if free is not None:
        numbers[~_mask(free, atoms, index_map)] = _abi.FIXED_CHARGE
    return numbers, min(int(numbers.max(initial=0)) + 1, atoms)


def _group_settings(count: int, **given: Any) -> Settings:
    """count holds unless an array is given."""
    arrays = {name: _group_values(name, values) for name, values in given.items()}
    lengths = {len(array) for array in arrays.values() if array.ndim}
    if len(lengths) > 1:
        raise InvalidError(
            "group_charges and group_potentials must have one value for each group, "
            f"but have {' and '.join(str(len(each)) for each in arrays.values())}"
        )
    count = max(lengths, default=count)
    return {name: np.full(count, array) for name, array in arrays.items()}


def _total(total_charge: ArrayInput | None) -> Doubles:
    if total_charge is None:
        return np.full(1, np.nan)
    total = np.full(1, reals("total_charge", total_charge, ()))
    if not np.isfinite(total[0]):
        raise InvalidError(f"total_charge must be finite or None, not {total[0]}")
    return total


class Problems:
    """Of one system. Arguments whose values stay give the same arrays, with no work."""

    def __init__(self, atoms: int, dtype: np.dtype[Any], group_count: int = 0) -> None:
        """For a patch, group_count is the whole system's."""
        self._atoms, self._dtype, self._memo = atoms, dtype, Memo()
        self._group_count = group_count

    def equilibration(
        self,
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
        given = {"group_charges": group_charges, "group_potentials": group_potentials}
        if groups is None:
            for name in (name for name, values in given.items() if values is not None):
                raise InvalidError(f"{name} needs groups")
        get = self._memo.get
        numbers, count = get(
            "groups",
            _groups,
            atoms=self._atoms,
            groups=groups,
            free=free,
            index_map=None if groups is free is None else index_map,
        )
        settings: Settings = {
            "total_charge": get("total", _total, total_charge=total_charge),
            "external_field": get("field", _field, external_field=external_field),
        }
        if count := self._group_count or count:
            settings["groups"] = numbers
            settings |= get("group values", _group_settings, count=count, **given)
        problem = Problem("solved_charges", settings, {})
        if self._group_count and problem.group_count != count:
            raise InvalidError(
                "group_charges and group_potentials must have one value for each of the "
                f"system's {count} groups, not {problem.group_count}"
            )
        self._add(problem, "electronegativities", electronegativities, index_map)
        self._add(problem, "hardnesses", hardnesses, index_map)
        return problem

    def polarization(
        self,
        polarizabilities: ArrayInput,
        external_field: ArrayInput | None,
        index_map: ArrayInput | None,
    ) -> Problem:
        field = self._memo.get("field", _field, external_field=external_field)
        problem = Problem("solved_dipoles", {"external_field": field}, {})
        self._add(problem, "polarizabilities", polarizabilities, index_map)
        return problem

    def _add(
        self,
        problem: Problem,
        name: str,
        values: ArrayInput,
        index_map: ArrayInput | None,
    ) -> None:
        """One number for all atoms needs no view, wherever the other arrays lie."""
        if is_number(values) or (
            index_map is None and framework_of(name, values) is HOST
        ):
            array = self._memo.get(name, self._per_atom, **{name: values})
            problem.settings[name] = array
        else:
            problem.viewed[name] = values

    def _per_atom(self, **given: ArrayInput) -> NDArray[Any]:
        ((name, values),) = given.items()
        array = filled(name, values, self._atoms, self._dtype)
        if array is None:
            array = reals(name, values, (self._atoms,), self._dtype).copy()
        return array
