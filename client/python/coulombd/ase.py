"""An ASE calculator for the Coulomb energy of the atoms' initial charges."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any, Unpack

import numpy as np
from ase import Atoms
from ase.calculators.calculator import (
    Calculator,
    PropertyNotImplementedError,
    all_changes,
)
from ase.outputs import Properties
from numpy.typing import NDArray

from . import Connection, Description, InvalidError, Result, System, UnsupportedError

__all__ = ["CoulombCalculator"]

# Not the daemon's default: at this it computes in double precision on a GPU too, which
# line searches and finite differences need.
_DEFAULT_TOLERANCE = 1e-6

_FILES_CHARGES = (
    "ASE reads a file's 'charge' column as a result, which atoms.get_charges() gives "
    "until another calculator is attached"
)
_CHARGE_NAME = re.compile(r"charge(?!_b$)|(^|_)q($|_)", re.IGNORECASE)

_PARAMETERS = Description.__annotations__.keys() - {
    "dtype",
    "charges_b",
    "max_probes",
    "members",
    "max_patch_atoms",
    "member_timeout",
}


class CoulombCalculator(Calculator):
    """Energy, forces, stress and potentials of the initial charges, in eV and angstroms.

    The keywords are System's options, listed pairs and Lennard-Jones parameters.
    tolerance, the relative RMS force error, is 1e-6 by default. A copy or a pickle
    leaves the connection out, and uses the default one.
    """

    implemented_properties = [  # noqa: RUF012
        *("energy", "free_energy", "energies", "forces", "stress", "potentials")
    ]

    def __init__(
        self, *, connection: Connection | None = None, **keywords: Unpack[Description]
    ) -> None:
        self._connection = connection
        self._system: System | None = None
        self._system_pbc: list[bool] = []
        super().__init__()
        self.set(**{"tolerance": None, **keywords})

    def set(self, **keywords: Any) -> dict[str, Any]:
        """Changes keywords other than connection, and returns those that were new."""
        for name in keywords.keys() - _PARAMETERS:
            raise TypeError(f"CoulombCalculator has no parameter {name!r}")
        if keywords.get("tolerance", _DEFAULT_TOLERANCE) is None:
            keywords["tolerance"] = _DEFAULT_TOLERANCE
        # ASE compares by value, so an array must not change behind its back.
        changed: dict[str, Any] = super().set(**deepcopy(keywords))
        if changed:
            self.reset()
            self._system = None
        return changed

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] | None = None,
        system_changes: Sequence[str] = all_changes,
    ) -> None:
        self.results = {}
        if atoms is not None:
            _check_zero_charges(atoms)  # a copy has lost its calculator's charges
            self.atoms = atoms.copy()
        if self.atoms is None:
            raise InvalidError("the calculator has been given no atoms")
        self.results = self._results_for(self.atoms)
        if "stress" in (properties or ()) and "stress" not in self.results:
            raise PropertyNotImplementedError("stress needs three cell vectors")
        if "energies" in (properties or ()) and "energies" not in self.results:
            raise PropertyNotImplementedError("Lennard-Jones has no per-atom energies")

    def get_potentials(self, atoms: Atoms | None = None) -> NDArray[np.float64]:
        """dE/dq of each atom, in volts."""
        return np.asarray(self.get_property("potentials", atoms))

    def export_properties(self) -> Properties:
        """Without the potentials, which ASE's Properties refuses."""
        return Properties({k: v for k, v in self.results.items() if k != "potentials"})

    def __getstate__(self) -> dict[str, Any]:
        unshared = {"parameters": copy(self.parameters), "results": copy(self.results)}
        return self.__dict__ | unshared | {"_connection": None, "_system": None}

    def _results_for(self, atoms: Atoms) -> dict[str, Any]:
        _check_atoms(atoms)
        step = self._evaluate(atoms)
        results = {
            "energy": step.energy,
            "free_energy": step.energy,
            "forces": step.forces,
            "potentials": step.potentials,
        }
        if self.parameters.get("vdw") in (None, "none"):
            results["energies"] = atoms.get_initial_charges() * step.potentials / 2
        if atoms.cell.volume > 0:
            voigt_order = [0, 4, 8, 5, 2, 1]
            results["stress"] = -step.virial.ravel()[voigt_order] / atoms.cell.volume
        return results

    def _evaluate(self, atoms: Atoms) -> Result:
        positions, charges = atoms.positions, atoms.get_initial_charges()
        cell, pbc = atoms.cell.array, atoms.pbc.tolist()
        system = self._system
        if (
            not system
            or system.closed
            or (system.atoms, self._system_pbc) != (len(atoms), pbc)
        ):
            self._system = system = None  # first, so that the daemon never holds both
            self._system = system = System(
                positions,
                charges,
                cell,
                pbc=pbc,
                connection=self._connection,
                **self.parameters,
            )
            self._system_pbc = pbc
            if len(atoms) and not charges.any() and not self.parameters.get("vdw"):
                logging.getLogger("coulombd").warning(
                    "coulombd: the initial charges are all 0. %s", _FILES_CHARGES
                )
        return system.evaluate(positions, cell=cell, charges=charges, potentials=True)


def _check_zero_charges(atoms: Atoms) -> None:
    """ASE writes zeros as initial charges, beside the column that has the real ones."""
    if not atoms.has("initial_charges") or atoms.get_initial_charges().any():
        return
    others = {
        f"atoms.arrays[{name!r}]": values
        for name, values in atoms.arrays.items()
        if _CHARGE_NAME.search(name) and values.ndim == 1 and values.dtype.kind in "fi"
    }
    others["atoms.get_charges()"] = getattr(atoms.calc, "results", {}).get("charges", 0)
    for source, values in others.items():
        if np.any(values):
            raise InvalidError(
                f"the initial charges are all 0, but {source} is not: give it to "
                "atoms.set_initial_charges(), or remove it if the zeros are meant"
            )


def _check_atoms(atoms: Atoms) -> None:
    if len(atoms) and not atoms.has("initial_charges"):
        raise InvalidError(
            "the atoms have no initial charges: call atoms.set_initial_charges(). "
            + _FILES_CHARGES
        )
    if atoms.pbc.sum() == 1:
        raise UnsupportedError(
            f"pbc={atoms.pbc.tolist()} is a wire, which is not supported: "
            "three, two or no directions may be periodic"
        )
