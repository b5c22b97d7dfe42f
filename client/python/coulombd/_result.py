"""What a step returns."""

import numpy as np

from . import _abi
from ._arguments import Doubles
from ._errors import StateError
from ._frameworks import Array

_NOTES = {
    "rechosen": _abi.NOTE_RECHOSEN,
    "checked": _abi.NOTE_CHECKED,
    "recovered": _abi.NOTE_RECOVERED,
}
_TERMS = (
    "mesh",
    "self",
    "background",
    "pairs",
    "listed",
    "vdw_pairs",
    "vdw_listed",
    "vdw_mesh",
    "vdw_tail",
)


class Result:
    """A step's outputs. Reading one that was not asked for raises StateError."""

    def __init__(
        self,
        totals: _abi.Result,
        arrays: dict[str, Array],
        step: _abi.Step,
        charge_states: int,
    ) -> None:
        self._totals = totals
        self._arrays = arrays
        self._atoms = step.atoms
        self._has_energy = step.flags & _abi.STEP_ENERGY
        self._has_states = charge_states == 2

    def _array(self, name: str, keyword: str) -> Array:
        if name not in self._arrays:
            raise StateError(f"the result has no {name}: the step needs {keyword}")
        return self._arrays[name]

    def _energies(self) -> _abi.Result:
        if not self._has_energy:
            raise StateError("the result has no energies: the step needs energy=True")
        return self._totals

    def _states(self) -> _abi.Result:
        if not self._has_states:
            raise StateError("the result has one state: the system needs charges_b")
        return self._energies()

    @property
    def forces(self) -> Array:
        """Shape (atoms, 3)."""
        return self._arrays["forces"]

    @property
    def potentials(self) -> Array:
        """dE/dq of each atom."""
        return self._array("potentials", "potentials=True")

    @property
    def probe_fields(self) -> Array:
        """Shape (probes, 3)."""
        return self._array("probe_fields", "probe_positions")

    @property
    def probe_potentials(self) -> Array:
        """Shape (probes,)."""
        return self._array("probe_potentials", "probe_positions")

    @property
    def energy(self) -> float:
        """The sum of energy_terms."""
        return float(self._energies().energy)

    @property
    def energy_terms(self) -> dict[str, float]:
        """By name, such as "mesh" or "vdw_pairs"."""
        return {term: getattr(self._energies(), f"energy_{term}") for term in _TERMS}

    @property
    def virial(self) -> Doubles:
        """-dE/d(strain), of shape (3, 3)."""
        return np.array(self._energies().virial[:], np.float64).reshape(3, 3)

    @property
    def energy_a(self) -> float:
        """The whole energy at lambda 0."""
        return float(self._states().energy_a)

    @property
    def energy_b(self) -> float:
        """The whole energy at lambda 1."""
        return float(self._states().energy_b)

    @property
    def dedl(self) -> float:
        """dE/d(lambda)."""
        return float(self._states().dedl)

    @property
    def notes(self) -> frozenset[str]:
        """Any of "rechosen", "checked" and "recovered"."""
        notes = self._totals.notes
        return frozenset(name for name, bit in _NOTES.items() if notes & bit)

    def __repr__(self) -> str:
        energy = f", energy {self.energy!r}" if self._has_energy else ""
        return f"<coulombd.Result of {self._atoms} atoms{energy}>"
