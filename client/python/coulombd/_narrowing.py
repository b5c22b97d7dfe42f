"""Rounds double positions for a system of float32 arrays, within its tolerance.

Floats are coarse far from the origin. Where that matters, the atoms are first wrapped
into the cell and centred along the open directions, which changes no result.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arguments import Doubles, Floats
from ._errors import ToleranceError
from ._lattice import Lattice, Spacing

DEFAULT_TOLERANCE = 1e-4

# The daemon aims at 0.8 of the tolerance, and independent errors add in squares.
_SHARE_OF_TOLERANCE = 0.6

# A sensitivity is the relative force error over the RMS rounding of a coordinate, in
# spacings. These were measured by moving the atoms at random.
_LIQUID_SENSITIVITY = 12.0  # water 7, or 11 with Lennard-Jones; molten salt 10
_ARGON_SENSITIVITY = 35.0  # Lennard-Jones is steeper, and no bond shortens the spacing
_MESH_SENSITIVITY = 2.0  # without the pairs, the force is smooth
_CRYSTAL_SENSITIVITY = 75.0  # rock salt 70, relative to the floor
_FORCE_FLOOR = 0.1  # times k q^2 / spacing^2

_FLOAT_PRECISION = 3.5e-8  # the RMS error of rounding to float32, relative, at most
_SPACINGS_IN_A_CUTOFF = 2.0  # at least
_USES_OF_A_SPACING = 64  # measuring it costs as much as several steps' rounding


class Placement(NamedTuple):
    """How the positions that the library holds came from the caller's."""

    cell: Doubles | None = None
    rounding: float = 0.0  # RMS, of a coordinate; 0 if it cannot matter
    given: Doubles | None = None  # these two only if the atoms were moved
    moved: Floats | None = None
    shift: Doubles | None = None  # taken from all atoms and probes


@dataclass
class Narrowing:
    """Of one system. A member that joined knows neither its cell nor its boundary."""

    tolerance: float
    sensitivity: float
    periodic: NDArray[np.bool_] | None = None
    coulomb_constant: float = 0.0
    has_members: bool = True
    has_all_terms: bool = False
    most_spacing: float = np.inf

    def __post_init__(self) -> None:
        self.placement = Placement()
        self.is_lent = False  # the caller can see the buffers of positions
        self._spacing = Spacing(np.inf, np.inf)
        self._spacing_uses = 0

    def has_work(self, inputs: dict[str, NDArray[Any]]) -> bool:
        """False for the steps of a caller who gives floats, which must stay quick."""
        if self.placement.rounding or self.placement.given is not None:
            return True
        for array in inputs.values():
            if array.itemsize == 8:
                return True
        return False

    def narrow(
        self,
        inputs: dict[str, NDArray[Any]],
        held: Floats | None,
        has_view: bool = False,
        must_stay: bool = False,
    ) -> Placement:
        """Makes floats of the positions and probe positions among a step's inputs.

        held is the buffer of positions if the step repeats it, and has_view says that
        it brings floats in a view. must_stay forbids moving the atoms, which an external
        field would notice. The result is to become self.placement once the library has
        taken the step.
        """
        placement = self.placement
        cell = inputs["cell"].copy() if "cell" in inputs else placement.cell
        positions = inputs.get("positions")
        if held is not None:
            if self.is_lent and not _are_equal(held, placement.moved):
                placement = Placement(placement.cell)
            # Wrapped atoms are other atoms in another cell.
            is_same_cell = "cell" not in inputs or _are_equal(cell, placement.cell)
            positions = None if is_same_cell and not must_stay else placement.given
        if has_view:
            placement = Placement(cell)
        elif positions is None:
            placement = placement._replace(cell=cell)
        elif positions.itemsize == 4:
            placement = Placement(cell)
        else:
            inputs["positions"], placement = self._place(positions, cell, must_stay)
            if placement.given is not None and cell is not None:
                inputs["cell"] = cell
        if "probe_positions" in inputs:
            inputs["probe_positions"] = self._probes(
                inputs["probe_positions"], placement
            )
        return placement

    def lend(self, buffer: Floats) -> None:
        """Puts the atoms in the buffer back where the caller has them, if it can."""
        placement = self.placement
        if placement.given is not None:
            floats, rounding = _rounded(placement.given)
            if self._liquid_error(rounding) <= self._allowed:
                buffer[:] = floats
                self.placement = Placement(placement.cell, rounding)
            elif placement.shift is not None:
                raise self._refusal(self._liquid_error(rounding), "centre the atoms")
        self.is_lent = True

    def check_in_place(self, points: Doubles) -> None:
        """For points that must be rounded where they are."""
        rounding = _rounded(points)[1]
        if rounding and not self._spacing_uses and self.has_members:
            self._measure(points, self._lattice(self.placement.cell))
        if (error := self._liquid_error(rounding)) > self._allowed:
            raise self._refusal(error, "give them to the step, and not to its buffer")

    def may_spoil_a_crystal(self) -> bool:
        """Whether check_forces() has anything to check."""
        allowed = self._allowed * self._spacing.mean / _CRYSTAL_SENSITIVITY
        # The forces must be the whole system's, and all of them.
        is_whole = self.has_all_terms and not self.has_members
        return self.placement.rounding > allowed and is_whole

    def check_forces(self, forces: Floats, charges: Floats) -> None:
        """Where forces cancel, the same rounding is a larger part of them."""
        if self.periodic is None or not self.periodic.any():
            return  # those on a surface do not
        spacing = self._spacing.mean
        floor = _FORCE_FLOOR * self.coulomb_constant * (_rms(charges) / spacing) ** 2
        error = _CRYSTAL_SENSITIVITY * self.placement.rounding / spacing * floor
        scale = max(np.sqrt(3) * _rms(forces), floor)
        if error > self._allowed * scale:
            raise self._refusal(error / scale, "loosen the tolerance")

    @property
    def _allowed(self) -> float:
        return _SHARE_OF_TOLERANCE * self.tolerance

    def _liquid_error(self, rounding: float) -> float:
        return self.sensitivity * rounding / min(self._spacing.near, self.most_spacing)

    def _is_harmless(self, rounding: float) -> bool:
        spacing = min(self._spacing.near, self.most_spacing)
        return _CRYSTAL_SENSITIVITY * rounding <= self._allowed * spacing

    def _lattice(self, cell: Doubles | None) -> Lattice:
        if cell is None or self.periodic is None:
            return Lattice(np.empty((0, 3)))
        return Lattice(cell[self.periodic])

    def _measure(self, positions: Doubles, lattice: Lattice) -> None:
        self._spacing, self._spacing_uses = lattice.spacing(positions), 1

    def _place(
        self, given: Doubles, cell: Doubles | None, must_stay: bool
    ) -> tuple[Floats, Placement]:
        size = _rms(given)
        if not 0 < size < np.inf:  # the daemon names an atom that is not finite
            return given.astype(np.float32), Placement(cell)
        if 0 < self._spacing_uses < _USES_OF_A_SPACING:
            self._spacing_uses += 1
        else:
            self._measure(given, self._lattice(cell))
        if self._is_harmless(_FLOAT_PRECISION * size):
            return given.astype(np.float32), Placement(cell)

        floats, rounding = _rounded(given)
        placement, lattice = Placement(cell, rounding), self._lattice(cell)
        if self.is_lent:
            may_stay = self._liquid_error(rounding) <= self._allowed
        else:  # a shift that came and went would have the daemon plan anew each time
            may_stay = self._is_harmless(rounding) and self.placement.shift is None
        if not (may_stay or must_stay):
            shift = self._shift(given, lattice)
            moved, less = _rounded(
                lattice.wrap(given if shift is None else given - shift)
            )
            if less < rounding:
                floats = moved
                placement = Placement(cell, less, given.copy(), moved, shift)
        if self._liquid_error(placement.rounding) > self._allowed:
            if self._spacing_uses > 1:
                self._measure(given, lattice)
            if (error := self._liquid_error(placement.rounding)) > self._allowed:
                raise self._refusal(error, self._remedy())
        return floats, placement

    def _shift(self, positions: Doubles, lattice: Lattice) -> Doubles | None:
        """None where other members, or a caller with the buffers, could not follow."""
        if self.has_members or self.is_lent:
            return None
        shift = lattice.open_part(positions.mean(axis=0))
        return shift if shift.any() else None

    def _probes(self, probes: NDArray[Any], placement: Placement) -> Floats:
        if placement.shift is not None:
            probes = probes - placement.shift
        if probes.itemsize == 4:
            return probes
        if np.isfinite(probes).all():
            wrapped = self._lattice(placement.cell).wrap(probes)
            probes = wrapped if _rms(wrapped) < _rms(probes) else probes
        return probes.astype(np.float32)

    def _remedy(self) -> str:
        if self.periodic is None:
            return "wrap the atoms into the cell, which a member that joined cannot do"
        if (self.has_members or self.is_lent) and not self.periodic.all():
            return "centre the atoms"
        return "loosen the tolerance"

    def _refusal(self, error: float, remedy: str) -> ToleranceError:
        return ToleranceError(
            f"float32 is too coarse for these positions at tolerance {self.tolerance:g}: "
            f"rounding them would change the forces by about {error:.1e}; "
            f"use dtype=float64, or {remedy}"
        )


def sensitivity_of(terms: int, is_like_argon: bool) -> float:
    if terms and not terms & ~(_abi.TERM_MESH | _abi.TERM_SELF):
        return _MESH_SENSITIVITY
    return _ARGON_SENSITIVITY if is_like_argon else _LIQUID_SENSITIVITY


def narrowing_for_joiner(plan: _abi.Plan) -> Narrowing:
    # A patch that is not wrapped looks sparse, so the cutoff bounds its spacing.
    return Narrowing(
        tolerance=plan.tolerance or DEFAULT_TOLERANCE,
        sensitivity=sensitivity_of(plan.terms, is_like_argon=False),
        most_spacing=plan.cutoff / _SPACINGS_IN_A_CUTOFF or np.inf,
    )


def _are_equal(first: Floats | None, second: Floats | None) -> bool:
    return first is not None and second is not None and np.array_equal(first, second)


def _rms(values: NDArray[Any]) -> float:
    flat = values.ravel().astype(np.float64, copy=False)
    return float(np.sqrt(np.einsum("i,i", flat, flat) / max(len(flat), 1)))


def _rounded(points: Doubles) -> tuple[Floats, float]:
    """As floats, and the RMS error of that."""
    with np.errstate(over="ignore"):
        floats = points.astype(np.float32)
    return floats, _rms(floats - points)
