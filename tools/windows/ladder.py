"""Chooses the rungs: for each split and order, finer and finer meshes with falling errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from math import ceil, log, log10

from .error import random_error
from .fit import Fit, best_fitted, best_plain
from .numerics import Array
from .objective import objective
from .prolate import BANDWIDTH_STEP
from .rung import Rung
from .window import bspline

# Fitted ladders run from the first error to their order's last. The relative error in water is
# a tenth to a half of a rung's error.
FIRST_FITTED_ERROR = 0.15
LAST_FITTED_ERROR = {3: 7e-4, 4: 3e-5, 5: 2e-6, 6: 3e-7, 7: 3e-8, 8: 3e-8}

# Plain ladders run until their side lobes stop them. The last order goes on with fitted windows.
PLAIN_ORDERS = (9, 10, 11, 12)
FIRST_PLAIN_ERROR = 5e-4
LAST_ERROR = 1e-13

# A ladder has stalled when a mesh this much finer does not give the next error.
LONGEST_FITTED_STEP = 2.0
LONGEST_PLAIN_STEP = 1.15

# A rung is taken when its error is within this share of a step from its target.
STEP_TOLERANCE = 0.2


@dataclass(frozen=True)
class Ladder:
    order: int
    is_gaussian: bool
    is_plain: bool
    ratio: float  # of one rung's error to the next


def _best_window(
    ladder: Ladder, bandwidth: float, fineness: float, start: Array
) -> Fit:
    goal = objective(bandwidth, fineness)
    return (
        best_plain(goal, ladder.order) if ladder.is_plain else best_fitted(goal, start)
    )


def _best_bandwidth(ladder: Ladder, fineness: float, near: Rung) -> tuple[float, Fit]:
    """A pattern search from a neighbouring rung, with the window refitted at each bandwidth."""
    start = bspline(ladder.order) if near.prolate else near.window()

    @cache
    def fit(bandwidth: float) -> Fit:
        return _best_window(ladder, bandwidth, fineness, start)

    best = near.bandwidth
    for steps in () if ladder.is_gaussian else (8, 4, 2, 1):
        for step in (steps * BANDWIDTH_STEP, -steps * BANDWIDTH_STEP):
            while best + step >= 2 and fit(best + step).cost < fit(best).cost:
                best += step
    return best, fit(best)


def _rung_at(ladder: Ladder, fineness: float, near: Rung) -> Rung:
    """Rounded as the table prints it, with the error of what was rounded."""
    fineness = float(f"{fineness:.4g}")
    bandwidth, fit = _best_bandwidth(ladder, fineness, near)
    decimals = min(ceil(-log10(fit.cost) / 2) + 3, 17)
    rows = [] if fit.prolate else fit.window[: (ladder.order + 1) // 2].ravel().tolist()
    half = tuple(round(x, decimals) + 0.0 for x in rows)
    rung = Rung(ladder.order, fineness, bandwidth, 0, fit.prolate, half)
    return replace(
        rung, error=float(f"{random_error(rung.window(), bandwidth, fineness):.2e}")
    )


def _rung_with(
    ladder: Ladder, error: float, coarse: Rung, longest: float
) -> Rung | None:
    """Searches the meshes up to `longest` times finer than a rung for one with a smaller error."""
    fine = None
    while fine is None or fine.fineness > 1.002 * coarse.fineness:
        if fine is None:
            step = min(1.1, longest)
            longest /= step
        else:
            share = log(coarse.error / error) / log(coarse.error / fine.error)
            step = (fine.fineness / coarse.fineness) ** min(max(share, 0.1), 0.9)
        rung = _rung_at(ladder, step * coarse.fineness, coarse)
        if abs(log(rung.error / error)) < STEP_TOLERANCE * log(ladder.ratio):
            return rung
        if rung.error < error:
            if fine and rung.fineness == fine.fineness:
                break
            fine = rung
        elif rung.fineness == coarse.fineness:
            break
        else:
            coarse = rung
    return fine


def _descend(ladder: Ladder, rung: Rung, last_error: float) -> Iterator[Rung]:
    """The rungs after this one."""
    longest = LONGEST_PLAIN_STEP if ladder.is_plain else LONGEST_FITTED_STEP
    while rung.error > last_error:
        found = _rung_with(ladder, rung.error / ladder.ratio, rung, longest)
        if found is None:
            return
        rung = found
        yield rung


def _rungs(ladder: Ladder, first_error: float, last_error: float) -> list[Rung]:
    half = tuple(bspline(ladder.order)[: (ladder.order + 1) // 2].ravel())
    seed = Rung(ladder.order, 0, 0 if ladder.is_gaussian else 4, 0, 0, half)
    coarsest = _rung_at(ladder, 0.5 if ladder.is_gaussian else 1, seed)
    first = _rung_with(ladder, first_error, coarsest, 10)
    if first is None:
        raise ArithmeticError(f"{ladder} does not reach its first error, {first_error}")
    return [first, *_descend(ladder, first, last_error)]


def all_rungs() -> Iterator[Rung]:
    """In the table's order."""
    for is_gaussian in (False, True):
        for order, last_error in LAST_FITTED_ERROR.items():
            ratio = 2 if is_gaussian or order == 3 else 1.4
            ladder = Ladder(order, is_gaussian, is_plain=False, ratio=ratio)
            yield from _rungs(ladder, FIRST_FITTED_ERROR, last_error)
        for order in PLAIN_ORDERS:
            ladder = Ladder(order, is_gaussian, is_plain=True, ratio=2)
            plain = _rungs(ladder, FIRST_PLAIN_ERROR, LAST_ERROR)
            yield from plain
        ladder = replace(ladder, is_plain=False)
        first_fitted = _rung_at(ladder, 1.01 * plain[-1].fineness, plain[-1])
        yield first_fitted
        yield from _descend(ladder, first_fitted, LAST_ERROR)
