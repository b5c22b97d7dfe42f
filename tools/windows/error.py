"""The force error on random charges: Hockney and Eastwood's integral over the Brillouin zone.

Lengths are in units of L. Errors are for unit charges at unit density, and leave out a charge's
force on itself, which does not grow with the density.
"""

import numpy as np

from .aliases import THETA, THETA_WEIGHT, powers
from .numerics import Array, gauss_rule
from .prolate import power_beyond_band
from .split import reach, rough_filter

# Where the weights do not sum to 1, the potential leaks into the forces, and the potential of
# random charges grows with the cell. Errors are stated for a cube of this edge.
CELL_EDGE = 32.0

# Adding its square to k^2 makes the integral of 1/k^4 equal the sum over that cube's modes.
LOWEST_WAVE = 3.76 / CELL_EDGE


def potential(bandwidth: float, k2: Array) -> Array:
    """The transform of the potential that the mesh carries."""
    return 4 * np.pi * rough_filter(bandwidth, np.sqrt(k2)) / (k2 + LOWEST_WAVE**2)


def lost_waves(bandwidth: float, fineness: float) -> tuple[Array, Array]:
    """Wave numbers that the mesh omits, and the squared error that each stands for."""
    x, dx = gauss_rule(32)
    nyquist = np.pi * fineness
    span = max(reach(bandwidth) - nyquist, 0)
    k = nyquist + span * x
    outside_zone = np.minimum(3 * (1 - nyquist / k), 1)
    squares = 8 * span * dx * outside_zone * rough_filter(bandwidth, k) ** 2
    if not bandwidth:
        return k, squares
    # Beyond the band, the power is spread about evenly over c / k.
    beyond = 8 * power_beyond_band(bandwidth) * dx
    return np.concatenate([k, bandwidth / x]), np.concatenate([squares, beyond])


def random_error(window: Array, bandwidth: float, fineness: float) -> float:
    """The RMS error of the whole pipeline on a cubic mesh: a rung's stated error."""
    used = THETA * fineness < reach(bandwidth)
    k, dk = fineness * THETA[used], fineness * THETA_WEIGHT[used] / np.pi
    power = powers(window)
    near, slope = power.near[used], fineness**2 * power.slope[used]
    ax, ay, az = np.ix_(*3 * [near + power.far[used]])
    kx, ky, kz = np.ix_(k, k, k)
    across = ay + az + ay * az
    spread = ax + across + ax * across

    # The x component of the force, which by symmetry holds a third of the square.
    gather = slope[:, None, None] * (1 + across) + kx**2 * across
    carried = potential(bandwidth, kx**2 + ky**2 + kz**2)
    density = carried**2 * (kx**2 * spread + gather * (1 + spread))

    # An alias within the band supplies part of a wave that lost_waves() counts as missing.
    alias2 = (2 * np.pi * fineness - kx) ** 2 + ky**2 + kz**2
    density -= 2 * carried * potential(bandwidth, alias2) * alias2 * near[:, None, None]
    return float(
        np.sqrt(3 * density @ dk @ dk @ dk + lost_waves(bandwidth, fineness)[1].sum())
    )
