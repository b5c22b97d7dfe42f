"""The textbook Ewald sum for small periodic systems, with tin-foil boundaries."""

import itertools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def _lattice(vectors: Array, radius: float) -> Array:
    """The lattice points within `radius` of the origin."""
    reach = (radius * np.linalg.norm(np.linalg.inv(vectors), axis=0)).astype(int)
    points: Array = (
        np.array(list(itertools.product(*(range(-n, n + 1) for n in reach)))) @ vectors
    )
    inside: Array = points[np.linalg.norm(points, axis=1) <= radius]
    return inside


def ewald(
    cell: Array,
    positions: Array,
    charges: Array,
    excluded: Iterable[tuple[int, int]] = (),
    split: float = 5.0,
) -> tuple[float, Array]:
    """Energy and forces for a Coulomb constant of 1. A net charge gets a uniform background.

    An excluded pair loses the interaction of its nearest image. `split` is alpha times the
    cell's mean width, and must not change the result.
    """
    volume = abs(float(np.linalg.det(cell)))
    alpha = split / volume ** (1 / 3)
    # Both sums end where their terms have fallen by exp(-depth^2), about 1e-11.
    depth = 5.0
    inverse = np.linalg.inv(cell)
    products = np.outer(charges, charges)
    nearest = positions[:, None] - positions[None]
    nearest -= np.round(nearest @ inverse) @ cell

    cutoff = depth / alpha
    shifts = _lattice(cell, cutoff + float(np.linalg.norm(nearest, axis=2).max()))
    vectors = nearest[:, :, None] + shifts
    distances = np.linalg.norm(vectors, axis=3)
    i, j, image = np.nonzero((distances > 0) & (distances < cutoff))
    r = distances[i, j, image]
    screened = np.array([math.erfc(x) for x in alpha * r]) / r
    slope = (
        screened + 2 * alpha / math.sqrt(math.pi) * np.exp(-((alpha * r) ** 2))
    ) / r**2
    energy = 0.5 * products[i, j] @ screened
    forces = np.zeros_like(positions)
    np.add.at(forces, i, (products[i, j] * slope)[:, None] * vectors[i, j, image])

    k = _lattice(2 * math.pi * inverse.T, 2 * alpha * depth)
    k = k[k.any(axis=1)]
    k2 = (k**2).sum(axis=1)
    weights = 4 * math.pi / volume * np.exp(-k2 / (4 * alpha**2)) / k2
    phases = np.exp(1j * (positions @ k.T))
    structure = charges @ phases
    energy += 0.5 * weights @ np.abs(structure) ** 2
    forces += charges[:, None] * (((phases * structure.conj()).imag * weights) @ k)

    energy -= alpha / math.sqrt(math.pi) * (charges @ charges)
    energy -= math.pi * charges.sum() ** 2 / (2 * volume * alpha**2)

    for a, b in excluded:
        distance = np.linalg.norm(nearest[a, b])
        energy -= products[a, b] / distance
        forces[a] -= products[a, b] * nearest[a, b] / distance**3
        forces[b] += products[a, b] * nearest[a, b] / distance**3
    return float(energy), forces
