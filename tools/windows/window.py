"""Windows as window_at() reads them: P rows of P + 1 coefficients, lowest power first.

Row j is the weight on node j as a polynomial in t, the offset within the cell less 1/2.
"""

from functools import cache
from math import comb, factorial

import numpy as np
from numpy.polynomial import polynomial

from .numerics import Array
from .prolate import prolate


def centres(order: int) -> Array:
    """The charge's distance from each node at t = 0, in cells."""
    return (order - 1) / 2 - np.arange(order, dtype=np.float64)


def weights_and_slopes(window: Array, t: Array) -> tuple[Array, Array]:
    """Both have the window's leading axes, then one for the node and one for t."""
    powers = t ** np.arange(window.shape[-1])[:, None]
    return window @ powers, polynomial.polyder(window, axis=-1) @ powers[:-1]


def mirrored(window: Array) -> Array:
    """The table of w(-x)."""
    return window[..., ::-1, :] * (-1.0) ** np.arange(window.shape[-1])


def from_half(half: Array) -> Array:
    """The even window with these first rows, its weights corrected to sum to 1."""
    order = half.shape[1] - 1
    window = np.concatenate([half, mirrored(half)[order % 2 :]])
    excess = window.sum(axis=0)
    excess[0] -= 1
    window -= excess / order
    return window


@cache
def bspline(order: int) -> Array:
    """The cardinal B-spline, summed from its truncated powers in integers."""
    degree = order - 1
    window = np.zeros((order, order + 1))
    for row, power in np.ndindex(order, order):
        total = sum(
            (-1) ** i
            * comb(order, i)
            * (2 * (degree - row - i) + 1) ** (degree - power)
            for i in range(order - row)
        )
        window[row, power] = (
            total * comb(degree, power) / (2 ** (degree - power) * factorial(degree))
        )
    return window


def plain_prolate(order: int, bandwidth: float) -> Array:
    """psi(2x/P) with unit integral, interpolated at each cell's P + 1 Chebyshev nodes."""
    t = np.cos(np.pi * (np.arange(order + 1) + 0.5) / (order + 1)) / 2
    values = prolate(bandwidth)(2 * (t[:, None] + centres(order)) / order) / order
    return np.asarray(
        np.linalg.solve(np.vander(t, increasing=True), values).T, np.float64
    )


@cache
def free_directions(order: int) -> Array:
    """An orthonormal basis of the changes that a fitted window allows.

    They keep it even, continuous and zero at its ends, and leave the sum of its weights alone.
    """
    size = order * (order + 1)
    units = np.eye(size).reshape(size, order, order + 1)
    ends, _ = weights_and_slopes(units, np.array([-0.5, 0.5]))
    jumps = np.pad(ends[..., 0], ((0, 0), (1, 0))) - np.pad(
        ends[..., 1], ((0, 0), (0, 1))
    )
    odd_part = (units - mirrored(units)).reshape(size, size)
    left, singular, _ = np.linalg.svd(np.hstack([jumps, odd_part, units.sum(axis=1)]))
    return np.asarray(
        left.T[singular < 1e-10].reshape(-1, order, order + 1), np.float64
    )
