"""First and second derivatives of a batch's energies, from evaluations of the batch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import BatchResult, Connection, evaluate_batch

Doubles = NDArray[np.float64]

# A sum jumps where a pair crosses its cutoff, and in a crystal pairs sit right on it.
# So differences take the least tolerance, at which the jumps are about this small.
_DIFFERENCE_TOLERANCE = 1e-11
_DIFFERENCE_NOISE = 1e-14
_RATES_OF_ONE_STEP = 10  # the ratio of rates of change that one step suits


class Variables(NamedTuple):
    """A configuration, a direction from one, or the gradient at one."""

    positions: Doubles  # (atoms, 3)
    charges: Doubles  # (atoms,)
    cells: Doubles  # (systems, 3, 3)


def _transposed(matrices: Doubles) -> Doubles:
    return matrices.swapaxes(1, 2)


@dataclass
class Batch:
    """All that stays the same between the evaluations of a batch."""

    counts: NDArray[np.int64]  # (systems,)
    periodic: NDArray[np.bool_]  # (systems, 3); the other cell vectors must be zero
    tolerance: float
    units: str | None
    coulomb_constant: float | None
    connection: Connection | None

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """Each atom's system."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.counts) - self.counts

    def _reduce(self, operation: np.ufunc, per_atom: NDArray[Any]) -> Doubles:
        """Over each system's atoms; 0 for an empty one."""
        reduced = np.zeros((len(self.counts), *per_atom.shape[1:]))
        is_filled = self.counts > 0
        reduced[is_filled] = operation.reduceat(per_atom, self._starts[is_filled])
        return reduced

    def _largest(self, per_atom: NDArray[Any]) -> Doubles:
        sizes = self._reduce(np.maximum, abs(per_atom))
        return sizes if sizes.ndim == 1 else sizes.max(axis=1)

    def _scaled(self, vector: Variables, factors: Doubles, by: np.ufunc) -> Variables:
        return Variables(
            by(vector.positions, factors[self.owners, None]),
            by(vector.charges, factors[self.owners]),
            by(vector.cells, factors[:, None, None]),
        )

    def _duals(self, cells: Doubles) -> Doubles:
        """Positions times these are fractions of the periodic vectors."""
        finite = np.where(np.isfinite(cells), cells, 0)  # the daemon names the others
        return np.asarray(np.linalg.pinv(finite, 1e-13) * self.periodic[:, None, :])

    def _times_own(self, rows: Doubles, matrices: Doubles) -> Doubles:
        return np.asarray(np.einsum("ia,iab->ib", rows, matrices[self.owners]))

    def images(self, positions: Doubles, cells: Doubles) -> Doubles:
        """The cell that each atom lies in; 0 where the daemon will refuse the atom."""
        fractions = self._times_own(positions, self._duals(cells))
        return np.where(abs(fractions) <= 1e12, np.floor(fractions), 0)

    def _evaluate(self, at: Variables, tolerance: float, **units: Any) -> BatchResult:
        return evaluate_batch(
            at.positions,
            at.charges,
            self.counts,
            at.cells,
            pbc=self.periodic,
            tolerance=tolerance,
            connection=self.connection,
            **units,
        )

    def energies(self, at: Variables, tolerance: float) -> tuple[Doubles, Variables]:
        """Each system's energy, and the gradient of their sum."""
        result = self._evaluate(
            at, tolerance, units=self.units, coulomb_constant=self.coulomb_constant
        )
        # A strain moves the atoms with the cell, so take their share out of the virial.
        moments = at.positions[:, :, None] * result.forces[:, None, :]
        by_strain = self._reduce(np.add, moments) - result.virials
        by_cell = _transposed(self._duals(at.cells)) @ by_strain
        by_position = np.asarray(-result.forces, np.float64)
        by_charge = np.asarray(result.potentials, np.float64)
        return result.energies, Variables(by_position, by_charge, by_cell)

    def hessian_times(self, at: Variables, direction: Variables) -> Variables:
        """The gradient's derivative along the direction."""
        none = Variables(*map(np.zeros_like, direction))
        by_charges = self._slope(at, none._replace(charges=direction.charges))
        by_geometry = self._slope(at, direction._replace(charges=none.charges))
        return Variables(*map(np.add, by_charges, by_geometry))

    def _slope(self, at: Variables, direction: Variables) -> Variables:
        """Along a direction in the charges alone, or in the geometry alone."""
        sizes = np.maximum.reduce(
            [
                self._largest(direction.positions),
                self._largest(direction.charges),
                abs(direction.cells).max(axis=(1, 2)),
            ]
        )
        if not sizes.any():
            return direction
        # A system whose direction is not finite stays put and gets NaNs, as loss
        # scaling expects.
        sizes[~np.isfinite(sizes)] = np.nan
        unit = self._scaled(direction, np.where(sizes == 0, 1, sizes), np.divide)
        unit = Variables(*map(np.nan_to_num, unit))
        if unit.charges.any():
            # The energy is quadratic in them, so any step is exact.
            steps = self._largest(at.charges)
            steps[steps == 0] = 1
            slope = self._difference(at, unit, steps, self.tolerance)
        else:
            slope = self._geometry_slope(at, unit)
        return self._scaled(slope, sizes, np.multiply)

    def _difference(
        self, at: Variables, direction: Variables, steps: Doubles, tolerance: float
    ) -> Variables:
        move = self._scaled(direction, steps, np.multiply)
        _, ahead = self.energies(Variables(*map(np.add, at, move)), tolerance)
        _, behind = self.energies(Variables(*map(np.subtract, at, move)), tolerance)
        change = Variables(*map(np.subtract, ahead, behind))
        return self._scaled(change, 2 * steps, np.divide)

    def _geometry_slope(self, at: Variables, direction: Variables) -> Variables:
        """With steps that balance a central difference's truncation against its noise.

        An uncharged atom next to a charge needs a tiny step, but only for its own
        potential. That would drown the rest in noise, so such atoms get differences
        of their own, the fastest first.
        """
        is_charged = at.charges != 0
        nearness = self._nearness(at)
        rates = self._rates(at, direction, nearness)
        extents = self._largest(at.positions * is_charged[:, None])
        is_pending, by_charge = np.ones(len(rates), bool), np.zeros(len(rates))
        while True:
            is_moved = is_pending | is_charged
            fastest = self._largest(rates * is_moved)
            rounding = (
                np.finfo(float).eps * extents * self._largest(nearness * is_moved)
            )
            share = np.cbrt(np.maximum(rounding, _DIFFERENCE_NOISE))
            steps = share / np.where(fastest == 0, 1, fastest)
            moves = direction._replace(
                positions=direction.positions * is_moved[:, None]
            )
            slope = self._difference(at, moves, steps, _DIFFERENCE_TOLERANCE)
            by_charge[is_pending] = slope.charges[is_pending]
            is_pending &= rates * _RATES_OF_ONE_STEP < fastest[self.owners]
            if not is_pending.any():
                return slope._replace(charges=by_charge)

    def _rates(self, at: Variables, direction: Variables, nearness: Doubles) -> Doubles:
        """How fast any of an atom's distances changes, relative to itself."""
        strains = self._duals(at.cells) @ direction.cells
        unstrained = direction.positions - self._times_own(at.positions, strains)
        speeds = self._at_least_the_charges(at, abs(unstrained).max(axis=1))
        return np.asarray(
            abs(strains).max(axis=(1, 2))[self.owners] + speeds * nearness
        )

    def _at_least_the_charges(self, at: Variables, per_atom: Doubles) -> Doubles:
        """Raises each value to the largest among its system's charged atoms."""
        least = self._largest(per_atom * (at.charges != 0))
        return np.asarray(np.maximum(per_atom, least[self.owners]))

    def _nearness(self, at: Variables) -> Doubles:
        """About one over each atom's least distance to a charge or an image.

        That is its potential among unit charges, which one loose evaluation finds
        sooner than a search here. Their signs alternate, so far ones cancel.
        """
        places = np.arange(len(self.owners)) - self._starts[self.owners]
        signs = np.where(at.charges == 0, 0.0, 1 - 2 * (places % 2))
        result = self._evaluate(at._replace(charges=signs), 0.5, coulomb_constant=1)
        by_images = abs(self._duals(at.cells)).max(axis=(1, 2))
        nearness = np.maximum(abs(result.potentials), by_images[self.owners])
        return self._at_least_the_charges(at, nearness)
