"""What the fit minimises: the squared force error of a screened liquid with some free charge.

To first order in the aliases the three axes add, so the integral over the zone becomes a weighted
sum over theta of the window's alias powers. Lengths are in units of L.
"""

from dataclasses import dataclass

import numpy as np

from .aliases import THETA, THETA_WEIGHT, Powers
from .error import lost_waves, potential
from .numerics import Array, gauss_rule
from .split import reach

# Water's charge structure factor rises to that of random charges near 2.5 per angstrom. These are
# that wave number at a cutoff of 7 angstrom, and at 1/alpha = 2.4 angstrom.
PROLATE_SCREENING = 17.5
GAUSSIAN_SCREENING = 6.0

# The share of unscreened charge. It trades the error in water against that on random ions.
WHITE_FLOOR = 0.015

# The density at which that charge's force on itself is weighed: about one in a cube of the cutoff.
PROLATE_DENSITY = 1.0
GAUSSIAN_DENSITY = 0.04

# The meshes that a rung serves: fineness over its own, and weight.
MESHES = ((0.95, 0.1), (1.0, 0.6), (1.15, 0.2), (2.0, 0.1))


@dataclass(frozen=True)
class Objective:
    """Weights, by theta, on each of the alias powers."""

    near: Array
    far: Array
    slope: Array
    self_force: Array  # takes a wave's force on its own source to a residual
    lost: float  # the part that no window changes

    def of(self, power: Powers) -> Array:
        """The value for each window of a stack, less the force of a charge on itself."""
        return (
            power.near @ self.near
            + power.far @ self.far
            + power.slope @ self.slope
            + self.lost
        )


def structure_factor(bandwidth: float, k: Array) -> Array:
    rise = (k / (PROLATE_SCREENING if bandwidth else GAUSSIAN_SCREENING)) ** 4
    return WHITE_FLOOR + rise / (1 + rise)


def _planes(bandwidth: float, fineness: float) -> tuple[Array, Array]:
    """For each theta, a rule in |k| for the plane of waves with that component along one axis."""
    x, dx = gauss_rule(24)
    along = fineness * THETA[:, None]
    span = np.maximum(np.log(reach(bandwidth) / along), 0)
    k = along * np.exp(span * x)
    return k, fineness * THETA_WEIGHT[:, None] * span * dx * k**2 / (2 * np.pi**2)


def _alias_weights(bandwidth: float, fineness: float) -> Array:
    k, volume = _planes(bandwidth, fineness)
    weight = 3 * volume * potential(bandwidth, k**2) ** 2
    sources = weight * structure_factor(bandwidth, k)
    across2 = k**2 - (fineness * THETA[:, None]) ** 2

    # Spreading folds an alias's charge into the band; gathering ripples the band's own field.
    near, far = (
        weight
        * k**2
        * structure_factor(bandwidth, np.sqrt(alias[:, None] ** 2 + across2))
        + sources * across2
        for alias in (fineness * (2 * np.pi - THETA), fineness * (2 * np.pi + THETA))
    )
    return np.asarray(np.sum([near, far, fineness**2 * sources], axis=2))


def objective(bandwidth: float, fineness: float) -> Objective:
    near, far, slope = np.sum(
        [
            share * _alias_weights(bandwidth, scale * fineness)
            for scale, share in MESHES
        ],
        axis=0,
    )
    k, volume = _planes(bandwidth, fineness)
    self_force = fineness * (volume * potential(bandwidth, k**2)).sum(axis=1)
    self_force *= np.sqrt(
        3 * WHITE_FLOOR / (PROLATE_DENSITY if bandwidth else GAUSSIAN_DENSITY)
    )
    waves, squares = lost_waves(bandwidth, fineness)
    lost = float(squares @ structure_factor(bandwidth, waves))
    return Objective(near, far, slope, self_force, lost)
