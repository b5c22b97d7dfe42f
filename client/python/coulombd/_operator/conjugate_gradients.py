"""Solves an Equilibration for all systems at once (Hestenes and Stiefel 1952).

The hardnesses precondition it, and a projection keeps the totals. A system that has
converged rests, so its result does not depend on the others.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._errors import InvalidError, SolverError
from .operands import Array, Equilibration, naming_copies

MOST_ITERATIONS = 1000
RUNNING, SOLVED, NOT_FINITE, NOT_HARD, INDEFINITE = range(5)


class State(NamedTuple):
    """The first three are of each atom, and the rest of each system."""

    charges: Array
    residual: Array
    direction: Array
    multipliers: Array
    misfit: Array  # the residual's square, over the hardnesses
    softest: Array  # the least curvature so far, over the hardnesses'
    status: Array


class Solver(NamedTuple):
    xp: Any
    problem: Equilibration
    tolerance: float
    potentials: Callable[[Array], Array]
    add_up: Callable[[Array], Array]  # over each system's atoms
    hand_out: Callable[[Array], Array]  # to each system's atoms

    def _ratio(self, a: Array, b: Array) -> Array:
        return self.xp.where(b > 0, a / self.xp.where(b > 0, b, 1), 0)

    def _softness(self) -> Array:
        return self.xp.where(
            self.problem.free, self._ratio(1, self.problem.hardnesses), 0
        )

    def times(self, charges: Array) -> Array:
        product = self.potentials(charges) + self.problem.hardnesses * charges
        return self.xp.where(self.problem.free, product, 0)

    def _turn(self, state: State) -> State:
        """Takes the multipliers out of the residual, and finds the next direction."""
        xp, softness = self.xp, self._softness()
        residual, multipliers = state.residual, state.multipliers
        is_running = state.status == RUNNING
        if self.problem.totals is not None:
            mean = self._ratio(self.add_up(softness * residual), self.add_up(softness))
            mean = xp.where(is_running, mean, 0)
            residual, multipliers = residual - self.hand_out(mean), multipliers + mean
        misfit = self.add_up(softness * residual**2)
        size = self.add_up(self.problem.hardnesses * state.charges**2)
        is_close = misfit <= (self.tolerance * state.softest) ** 2 * size
        status = xp.where(is_running & is_close, SOLVED, state.status)
        status = xp.where(is_running & ~xp.isfinite(misfit), NOT_FINITE, status)
        kept = self.hand_out(self._ratio(misfit, state.misfit)) * state.direction
        direction = xp.where(
            self.hand_out(status == RUNNING), softness * residual + kept, 0
        )
        return State(
            state.charges,
            residual,
            direction,
            multipliers,
            misfit,
            state.softest,
            status,
        )

    def start(self) -> State:
        xp, softness = self.xp, self._softness()
        drive, totals, hardnesses, free = self.problem
        ones, nothing = xp.ones_like(softness), xp.zeros_like(softness)
        flaws = self.add_up(xp.where(xp.isfinite(drive + hardnesses), nothing, ones))
        zeros = xp.zeros_like(flaws)
        flaws = flaws + (zeros if totals is None else ~xp.isfinite(totals))
        is_soft = self.add_up(xp.where(free & (hardnesses <= 0), ones, nothing)) > 0
        status = xp.where(flaws > 0, NOT_FINITE, xp.where(is_soft, NOT_HARD, RUNNING))
        charges, residual = nothing, xp.where(free, drive, 0)
        if totals is not None:
            share = self._ratio(
                xp.where(status == RUNNING, totals, 0), self.add_up(softness)
            )
            charges = xp.where(
                self.hand_out(status == RUNNING), softness * self.hand_out(share), 0
            )
            residual = residual - self.times(charges)
        return self._turn(
            State(charges, residual, nothing, zeros, zeros, zeros + 1, status)
        )

    def step(self, state: State) -> State:
        xp, direction = self.xp, state.direction
        product = self.times(direction)
        curvature = self.add_up(direction * product)
        is_running = state.status == RUNNING
        own = self._ratio(
            curvature, self.add_up(self.problem.hardnesses * direction**2)
        )
        length = self.hand_out(self._ratio(state.misfit, curvature))
        moved = state._replace(
            charges=state.charges + length * direction,
            residual=state.residual - length * product,
            softest=xp.where(is_running, xp.minimum(state.softest, own), state.softest),
            status=xp.where(is_running & ~(curvature > 0), INDEFINITE, state.status),
        )
        return self._turn(moved)


_CAUSES = {
    RUNNING: f"the solver has not converged in {MOST_ITERATIONS} iterations",
    NOT_FINITE: "an electronegativity, a hardness or the total charge is not finite",
    NOT_HARD: "a hardness is not positive; it must include the site's self-energy",
    INDEFINITE: "the matrix is indefinite, so the charges' energy has no minimum. Free "
    "atoms are too close for their hardnesses and widths",
}


def check_status(status: Array) -> None:
    """Takes the last state's, on the host."""
    statuses = np.asarray(status).reshape(-1)
    for system in np.flatnonzero(statuses != SOLVED)[:1]:
        kind = InvalidError if statuses[system] == NOT_FINITE else SolverError
        error = kind(f"system {system}: {_CAUSES[int(statuses[system])]}")
        raise naming_copies(error, status.shape)
