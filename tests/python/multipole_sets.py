"""Small systems of Gaussians, dipoles and quadrupoles, and sums to hold results against.

The sums are for an open system, with a Coulomb constant of 1.
"""

import math

import numpy as np
from charge_sets import cloud

POSITIONS, CHARGES, CELL = cloud()
MOVED = cloud(1)[0]
ORDER = np.array([3, 0, 7, 1, 6, 2, 4, 5], np.int32)
OPEN = {"coulomb_constant": 1, "tolerance": 1e-8}


def moments(atoms=8, seed=0, length=1.0):
    """For sites that are about that length apart."""
    random = np.random.default_rng(seed)
    raw = random.normal(0, 0.02 * length**2, (atoms, 3, 3))
    traces = np.trace(raw, axis1=1, axis2=2)[:, None, None]
    return {
        "widths": random.uniform(0.1, 0.3, atoms) * length,
        "dipoles": random.normal(0, 0.1 * length, (atoms, 3)),
        "quadrupoles": (raw + raw.swapaxes(1, 2)) / 2 - traces * np.eye(3) / 3,
    }


SOURCES = moments()
WIDTHS, DIPOLES, QUADRUPOLES = SOURCES.values()
CHI, HARDNESSES, ALPHAS = (
    np.random.default_rng(1).uniform([-1, 5, 0.01], [1, 6, 0.05], (8, 3)).T.copy()
)


def gaussian_matrix(positions, widths):
    """The energy is half of q.A.q."""
    distance = np.linalg.norm(positions[:, None] - positions, axis=2)
    np.fill_diagonal(distance, np.inf)
    spread = np.sqrt(2 * np.add.outer(widths**2, widths**2))
    return np.vectorize(math.erf)(distance / spread) / distance


def equilibrated(positions, chi, totals):
    """totals pairs a mask of atoms with the sum of their charges."""
    matrix = gaussian_matrix(positions, WIDTHS) + np.diag(HARDNESSES)
    masks = np.array([mask for mask, _ in totals], float).reshape(-1, len(chi))
    bordered = np.block([[matrix, masks.T], [masks, np.zeros(2 * [len(masks)])]])
    return np.linalg.solve(bordered, np.r_[-chi, [q for _, q in totals]])[: len(chi)]


def induced(positions, fields):
    """The point dipoles that these fields induce, with each other's."""
    apart = positions[:, None] - positions
    distance = np.linalg.norm(apart, axis=2)[..., None, None]
    distance[distance == 0] = np.inf
    outer = apart[..., None] * apart[..., None, :]
    blocks = np.eye(3) / distance**3 - 3 * outer / distance**5
    matrix = blocks.swapaxes(1, 2).reshape(fields.size, -1)
    matrix += np.diag(np.repeat(1 / ALPHAS, 3))
    return np.linalg.solve(matrix, fields.ravel()).reshape(-1, 3)
