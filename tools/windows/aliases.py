"""What a window does to a wave of theta radians per cell, along one axis.

A charge at offset t spreads u(t) = sum_j w(x_j) exp(-i theta x_j) of the wave. The mean of u over
the cell is the transform W(theta), and its harmonics are the aliases W(theta + 2 pi m). So a
quadrature in t gives the sums over all aliases at once, with no cancellation.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from .numerics import Array, ComplexArray, gauss_rule
from .window import centres, weights_and_slopes

# A rule for theta in [0, pi], crowded towards 0, where a fine mesh has its whole band.
_ROOT, _ROOT_WEIGHT = gauss_rule(64)
THETA = np.pi * _ROOT**2
THETA_WEIGHT = 2 * np.pi * _ROOT * _ROOT_WEIGHT

# Half of a rule for t in [-1/2, 1/2]: an even window has u(-t) = conj u(t).
_CELL, _CELL_WEIGHT = gauss_rule(24)
OFFSET = _CELL[12:] - 0.5
OFFSET_WEIGHT = 2 * _CELL_WEIGHT[12:]

NEAR_HARMONIC = np.exp(-2j * np.pi * OFFSET)


@dataclass(frozen=True)
class Response:
    """Linear in the window. The last axis is theta, or t where theta comes before it."""

    transform: Array  # W(theta)
    near: Array  # the nearest alias, W(theta - 2 pi), up to its sign
    far: ComplexArray  # u less those two
    slope: ComplexArray  # the like of u for w', less its ideal i theta W


@dataclass(frozen=True)
class Powers:
    """Mean squares of a response's errors, over W^2."""

    near: Array
    far: Array
    slope: Array


@cache
def _phases(order: int) -> ComplexArray:
    return np.exp(-1j * THETA[:, None, None] * (centres(order)[:, None] + OFFSET))


def response(window: Array) -> Response:
    """Takes one even window or a stack of them."""
    phases = _phases(window.shape[-2])
    spread, gathered = (
        np.einsum("...jt,kjt->...kt", part, phases)
        for part in weights_and_slopes(window, OFFSET)
    )
    transform = spread.real @ OFFSET_WEIGHT
    ripple = spread - transform[..., None]
    near = (ripple / NEAR_HARMONIC).real @ OFFSET_WEIGHT
    far = ripple - near[..., None] * NEAR_HARMONIC
    return Response(
        transform, near, far, gathered - 1j * (THETA * transform)[..., None]
    )


def powers(window: Array) -> Powers:
    """Takes one even window or a stack of them."""
    wave = response(window)
    scale = wave.transform**-2
    return Powers(
        scale * wave.near**2,
        scale * (np.abs(wave.far) ** 2 @ OFFSET_WEIGHT),
        scale * (np.abs(wave.slope) ** 2 @ OFFSET_WEIGHT),
    )


def transform_at(window: Array, theta: Array) -> Array:
    """W at any wave numbers within the zone."""
    weights, _ = weights_and_slopes(window, OFFSET)
    x = centres(len(window))[:, None] + OFFSET
    return np.asarray(np.cos(np.outer(theta, x)) @ (weights * OFFSET_WEIGHT).ravel())


def least_transform(window: Array) -> float:
    """The smallest W in the zone."""
    return float(transform_at(window, np.linspace(0, np.pi, 65)).min())
