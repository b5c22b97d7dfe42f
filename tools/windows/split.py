"""The two splits of 1/r. A bandwidth of 0 names the Gaussian.

The unit of length L is the cutoff for the prolate split and 1/alpha for the Gaussian.
"""

from functools import cache

import numpy as np

from .numerics import Array
from .prolate import prolate

# The Gaussian filter is below 1e-18 from this wave number on.
GAUSSIAN_REACH = 13.0


def reach(bandwidth: float) -> float:
    """The wave number beyond which the filter vanishes."""
    return bandwidth or GAUSSIAN_REACH


def exact_filter(bandwidth: float, k: Array) -> Array:
    """f(k), where the mesh carries 4 pi f / k^2."""
    values = np.zeros_like(k)
    inside = k <= reach(bandwidth)
    if bandwidth:
        psi = prolate(bandwidth)
        values[inside] = psi(k[inside] / bandwidth) / psi(0)
    else:
        values[inside] = np.exp(-(k[inside] ** 2) / 4)
    return values


@cache
def _samples(bandwidth: float) -> tuple[Array, Array]:
    k = np.linspace(0, reach(bandwidth), 1024)
    return k, exact_filter(bandwidth, k)


def rough_filter(bandwidth: float, k: Array) -> Array:
    """f(k) to three digits, which is enough to weigh errors."""
    return np.interp(k, *_samples(bandwidth), right=0)
