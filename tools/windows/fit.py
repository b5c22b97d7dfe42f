"""Finds the window that minimises an objective, among fitted or among plain prolate windows."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from .aliases import (
    NEAR_HARMONIC,
    OFFSET_WEIGHT,
    THETA,
    THETA_WEIGHT,
    Powers,
    Response,
    least_transform,
    powers,
    response,
)
from .numerics import Array
from .objective import Objective
from .prolate import BANDWIDTH_STEP
from .window import bspline, free_directions, plain_prolate

# Coefficients at unit distance from the B-spline's cost this share of the objective. That settles
# the directions which the error hardly sees, and keeps the table fit for single precision.
RIDGE = 1e-2

# A transform of half the B-spline's throughout the zone costs this share. The error asks for a
# transform that plunges at the zone's edge, but dividing by that would amplify rounding.
BARRIER = 0.1
_BARRIER_WEIGHT = np.sqrt(BARRIER * THETA_WEIGHT / np.pi)

# For the same reason, plain windows with a smaller transform at the zone's edge are not tried.
LEAST_TRANSFORM = 1e-3

MAX_ITERATIONS = 30
CONVERGED = 1e-4


@dataclass(frozen=True)
class Fit:
    window: Array
    cost: float
    prolate: float = 0.0  # the bandwidth of a plain window


def _residuals(goal: Objective, wave: Response, scale: Array) -> Array:
    """Their squares sum to the window's part of the objective, when scale is 1 / W."""
    near, far, slope = (
        wave.near * scale,
        wave.far * scale[..., None],
        wave.slope * scale[..., None],
    )
    ripple = far + near[..., None] * NEAR_HARMONIC
    own = goal.self_force @ (slope.real + THETA[:, None] * ripple.imag)
    used = goal.slope > 0
    blocks = [(near * np.sqrt(goal.near))[..., used], own * np.sqrt(OFFSET_WEIGHT)]
    for part, weight in ((far, goal.far), (slope, goal.slope)):
        block = part[..., used, :] * np.sqrt(np.outer(weight[used], OFFSET_WEIGHT))
        block = block.reshape(*near.shape[:-1], -1)
        blocks += [block.real, block.imag]
    return np.concatenate(blocks, axis=-1)


@cache
def _direction_responses(order: int) -> Response:
    return response(free_directions(order))


@cache
def _bspline_transform(order: int) -> Array:
    return response(bspline(order)).transform


def _penalties(window: Array, transform: Array) -> Array:
    """Their squares sum to the share by which the cost exceeds the objective."""
    order = len(window)
    distance = np.tensordot(free_directions(order), window - bspline(order))
    deficit = _bspline_transform(order) / transform - 1
    return np.concatenate([np.sqrt(RIDGE) * distance, _BARRIER_WEIGHT * deficit])


def _penalty_jacobian(order: int, transform: Array) -> Array:
    change = _direction_responses(order).transform
    deficit = -_bspline_transform(order) * change / transform**2
    return np.hstack([np.sqrt(RIDGE) * np.eye(len(change)), _BARRIER_WEIGHT * deficit])


def _cost(goal: Objective, window: Array) -> float:
    """Infinite if the transform, which the engine divides by, has a zero in the zone."""
    wave = response(window)
    if wave.transform.min() <= 0:
        return np.inf
    squares = np.sum(_residuals(goal, wave, 1 / wave.transform) ** 2) + goal.lost
    return float(squares * (1 + np.sum(_penalties(window, wave.transform) ** 2)))


def _gauss_newton_step(goal: Objective, fit: Fit) -> Array:
    order = len(fit.window)
    directions, change = free_directions(order), _direction_responses(order)
    wave = response(fit.window)
    scale = 1 / wave.transform
    jacobian = _residuals(goal, change, scale) - _residuals(
        goal, wave, change.transform * scale**2
    )
    penalties = _penalties(fit.window, wave.transform)
    weight = np.sqrt(fit.cost) / (1 + penalties @ penalties)
    matrix = np.hstack([jacobian, weight * _penalty_jacobian(order, wave.transform)]).T
    target = np.concatenate([_residuals(goal, wave, scale), weight * penalties])
    return np.tensordot(np.linalg.lstsq(matrix, -target, rcond=1e-16)[0], directions, 1)


def best_fitted(goal: Objective, start: Array) -> Fit:
    """Gauss-Newton from the allowed window nearest to `start`, halving steps that do not gain."""
    origin, directions = bspline(len(start)), free_directions(len(start))
    start = origin + np.tensordot(
        np.tensordot(directions, start - origin), directions, 1
    )
    fit = Fit(start, _cost(goal, start))
    for _ in range(MAX_ITERATIONS):
        step, before = _gauss_newton_step(goal, fit), fit.cost
        for halvings in range(6):
            window = fit.window + step / 2**halvings
            cost = _cost(goal, window)
            if cost < before:
                fit = Fit(window, cost)
                break
        if fit.cost > (1 - CONVERGED) * before:
            break
    return fit


@cache
def _plain_candidates(order: int) -> tuple[Array, Array, Powers]:
    """From a band that just covers the zone to one that reaches the zero wave's first alias."""
    bandwidths = np.arange(np.ceil(1.6 * order), 3.25 * order, BANDWIDTH_STEP)
    windows = np.array([plain_prolate(order, float(c)) for c in bandwidths])
    usable = np.array(
        [least_transform(window) >= LEAST_TRANSFORM for window in windows]
    )
    return bandwidths[usable], windows[usable], powers(windows[usable])


def best_plain(goal: Objective, order: int) -> Fit:
    """Tries them all: the side lobes give the cost many local minima."""
    bandwidths, windows, power = _plain_candidates(order)
    costs = goal.of(power)
    best = np.argmin(costs)
    return Fit(windows[best], float(costs[best]), float(bandwidths[best]))
