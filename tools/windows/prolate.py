"""The prolate spheroidal function of order zero, psi."""

from functools import cache

import numpy as np
from numpy.polynomial import Legendre

from .numerics import gauss_rule

# Bandwidths are whole multiples of this, so the table states them exactly.
BANDWIDTH_STEP = 1 / 16


@cache
def prolate(bandwidth: float) -> Legendre:
    """psi on [-1, 1], with unit integral over [0, 1]."""
    n = 2.0 * np.arange(int(bandwidth / 2) + 18)
    square = bandwidth**2
    own = n * (n + 1) + square * (2 * n * (n + 1) - 1) / ((2 * n + 3) * (2 * n - 1))
    m = n[:-1]
    link = (
        square * (m + 1) * (m + 2) / ((2 * m + 3) * np.sqrt((2 * m + 1) * (2 * m + 5)))
    )
    _, vectors = np.linalg.eigh(np.diag(own) + np.diag(link, 1) + np.diag(link, -1))
    series = np.zeros(2 * n.size - 1)
    series[::2] = np.sqrt(2 * n + 1) * vectors[:, 0] / vectors[0, 0]
    return Legendre(series)


@cache
def power_beyond_band(bandwidth: float) -> float:
    """The integral over u > c of the square of psi's cosine transform on [0, 1].

    Slepian's expansion gives the share of the power that lies there. Subtracting the band's
    power from the whole would lose it to rounding.
    """
    c = bandwidth
    share = (
        4 * np.sqrt(np.pi * c) * np.exp(-2 * c) * (1 - 7 / (16 * c) - 91 / (512 * c**2))
    )
    x, dx = gauss_rule(64)
    return float(share * np.pi / 2 * (dx @ prolate(c)(x) ** 2))
