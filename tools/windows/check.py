"""Measures every rung on systems that the fit never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from .aliases import least_transform
from .fit import LEAST_TRANSFORM
from .forces import Charges
from .rung import Rung
from .window import weights_and_slopes

CHARGES = 600

# The cell's least edge, in units of L.
PROLATE_EDGE = 3.0
GAUSSIAN_EDGE = 5.0

LARGEST_COEFFICIENT = 2.0

# Rungs with smaller errors are measured in double precision, and the others in single.
SINGLE_PRECISION_FLOOR = 1e-4


@dataclass(frozen=True)
class Trial:
    name: str
    system: Charges
    density: float  # where the charges are
    allowed: float  # measured error over stated error
    refinement: tuple[float, float, float] = (1, 1, 1)
    expansion: float = 1  # of the cell and its mesh, at a fixed split

    # An even mesh has a plane of modes on the zone's edge, where the error peaks. With ten points
    # or fewer, that plane weighs far more than it does in the integral behind the stated error.
    is_even: bool = False


def _trials() -> list[Trial]:
    random = np.random.default_rng(1)
    signs = np.resize(np.array([1.0, -1.0]), CHARGES)
    ions = Charges(random.random((CHARGES, 3)), signs)

    # A ball with a tenth of its charge unbalanced, all of that in its outer layer.
    radius = 0.35
    directions = random.normal(size=(CHARGES, 3))
    directions /= np.linalg.norm(directions, axis=1)[:, None]
    depths = np.cbrt(np.sort(random.random(CHARGES)))
    charge = np.where(np.arange(CHARGES) < 0.9 * CHARGES, signs, 1)
    droplet = Charges(0.4 + radius * depths[:, None] * directions, charge)
    return [
        Trial("random ions", ions, CHARGES, 1.3),
        Trial("charged droplet", droplet, CHARGES / (4 / 3 * np.pi * radius**3), 1.3),
        Trial(
            "ions, mesh finer on two axes", ions, CHARGES, 1.3, refinement=(1, 1.2, 2)
        ),
        Trial("ions, mesh 5% coarser", ions, CHARGES, 4, expansion=1.05),
        Trial("ions, even mesh", ions, CHARGES, 2.5, is_even=True),
    ]


def _measured_over_stated(rung: Rung, trial: Trial) -> float:
    points = ceil(rung.fineness * (PROLATE_EDGE if rung.bandwidth else GAUSSIAN_EDGE))
    points += points % 2 == trial.is_even
    length = rung.fineness / points / trial.expansion
    x, y, z = (ceil(points * factor) for factor in trial.refinement)
    precision = np.float64 if rung.error < SINGLE_PRECISION_FLOOR else np.float32
    measured = trial.system.mesh_error(
        rung.window(), rung.bandwidth, length, (x, y, z), precision
    )
    return float(measured / (rung.error * np.sqrt(trial.density / length)))


def _shape_faults(rung: Rung) -> Iterator[str]:
    window = rung.window()
    if np.abs(window).max() > LARGEST_COEFFICIENT:
        yield "a coefficient is too large"
    if least_transform(window) < LEAST_TRANSFORM:
        yield "the transform comes near zero"
    ends, _ = weights_and_slopes(window, np.array([-0.5, 0.5]))
    jumps = np.append(0, ends[:, 0]) - np.append(ends[:, 1], 0)
    if rung.half and np.abs(jumps).max() > rung.error / 100:
        yield "the window is not continuous"


def _order_faults(rungs: Sequence[Rung]) -> Iterator[str]:
    for before, after in pairwise(rungs):
        first, second = (
            (not r.bandwidth, r.order, r.fineness) for r in (before, after)
        )
        if first >= second or (first[:2] == second[:2] and after.error >= before.error):
            yield f"{after}: out of order"


def check(rungs: Sequence[Rung], every: int = 1) -> bool:
    """Prints the range of ratios in each trial, then every fault. True if there is none."""
    faults = list(_order_faults(rungs))
    faults += [f"{rung}: {fault}" for rung in rungs for fault in _shape_faults(rung)]
    for number, trial in enumerate(_trials()):
        measured = rungs[number % every :: every]
        ratios = np.array([_measured_over_stated(rung, trial) for rung in measured])
        print(
            f"{trial.name}: measured over stated error from {ratios.min():.2f} to "
            f"{ratios.max():.2f}, median {np.median(ratios):.2f}, allowed {trial.allowed}",
            flush=True,
        )
        faults += [
            f"{rung}: {trial.name}: {ratio:.2f} times the stated error"
            for rung, ratio in zip(measured, ratios, strict=True)
            if not ratio <= trial.allowed
        ]
    print(*faults, f"{len(rungs)} rungs, {len(faults)} faults", sep="\n")
    return not faults
