"""What a step returns."""

import numpy as np

from . import _abi
from ._arguments import ArrayInput, Doubles
from ._arrays import OUTPUTS
from ._errors import InvalidError, StateError
from ._frameworks import Array
from ._torques import torques_on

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
    "solver",
    "external",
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

    def _array(self, name: str, keyword: str | None = None) -> Array:
        if OUTPUTS[name] not in self._arrays:
            keyword = keyword or f"{name}=True"
            raise StateError(f"the result has no {name}: the step needs {keyword}")
        return self._arrays[OUTPUTS[name]]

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
        return self._array("potentials")

    @property
    def fields(self) -> Array:
        """-dE/d(dipole) of each atom, of shape (atoms, 3)."""
        return self._array("fields")

    @property
    def field_gradients(self) -> Array:
        """Shape (atoms, 3, 3), and symmetric."""
        return self._array("field_gradients")

    @property
    def width_derivatives(self) -> Array:
        """dE/d(width) of each atom."""
        return self._array("width_derivatives")

    @property
    def atom_energies(self) -> Array:
        """Shape (atoms,). They add up to the energy."""
        return self._array("atom_energies")

    @property
    def atom_virials(self) -> Array:
        """Shape (atoms, 3, 3). They add up to the virial."""
        return self._array("atom_virials")

    @property
    def charges(self) -> Array:
        """After equilibration, of all atoms."""
        return self._array("charges", "to be equilibrate()")

    @property
    def dipoles(self) -> Array:
        """After polarisation, the permanent ones included."""
        return self._array("dipoles", "to be polarize()")

    @property
    def iterations(self) -> int:
        """Of the solver, or 0 without one. It needs energy=True."""
        return int(self._energies().iterations)

    def torques(
        self, dipoles: ArrayInput | None = None, quadrupoles: ArrayInput | None = None
    ) -> Array:
        """On these moments of the atoms, of shape (atoms, 3).

        Dipoles need the step's fields, and quadrupoles its field_gradients.
        """
        pairs = {}
        if dipoles is not None:
            pairs["dipoles"] = dipoles, self.fields
        if quadrupoles is not None:
            pairs["quadrupoles"] = quadrupoles, self.field_gradients
        if not pairs:
            raise InvalidError("torques needs the dipoles, the quadrupoles or both")
        return torques_on(pairs)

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
