"""The sweep's four systems, from seeds and the project's own water."""

from pathlib import Path

import numpy as np
from system import COULOMB_CONSTANT, Array, System, read_column

WATER_FILE = Path(__file__).parents[2] / "client/examples/water1000.xyz"


def nearest_image(apart: Array, edge: float) -> Array:
    return apart - edge * np.rint(apart / edge)


def water() -> System:
    edge = float(WATER_FILE.read_text().split('Lattice="')[1].split()[0])
    sites = read_column(WATER_FILE, "pos").reshape(-1, 3, 3)
    oxygens = sites[:, :1]
    positions = (oxygens % edge + nearest_image(sites - oxygens, edge)).reshape(-1, 3)
    charges = read_column(WATER_FILE, "charge")
    molecules = np.arange(len(charges)) // 3
    return System("water", "periodic", edge, positions, charges, molecules)


def droplet() -> System:
    """The largest ball in the box of water."""
    bulk = water()
    from_centre = np.linalg.norm(bulk.positions[::3] - bulk.edge / 2, axis=1)
    kept = np.repeat(from_centre < bulk.edge / 2, 3)
    atoms = bulk.positions[kept], bulk.charges[kept], bulk.molecules[kept]
    return System("droplet", "open", bulk.edge, *atoms)


def melt_forces(positions: Array, charges: Array, pairs: tuple, edge: float) -> Array:
    """Soft spheres with screened charges: enough for a melt's shells of alternating sign."""
    contact, screening = 2.7, 0.3
    i, j = pairs
    apart = nearest_image(positions[i] - positions[j], edge)
    r = np.sqrt(np.einsum("pc,pc->p", apart, apart))
    screened = charges[i] * charges[j] * np.exp(-((screening * r) ** 2))
    push = COULOMB_CONSTANT * (screened + 0.5 * (contact / r) ** 8) / r**3
    count = len(charges)
    return np.column_stack(
        [np.bincount(i, f, count) - np.bincount(j, f, count) for f in push * apart.T]
    )


def molten_salt() -> System:
    """1000 ions at the density of molten NaCl, melted and cooled by Langevin dynamics."""
    side, edge, reach = 10, 31.8, 7.5
    mass, step, friction = 30.0, 0.3, 0.01  # in u and units of 10.18 fs
    random = np.random.default_rng(1)
    lattice = np.indices((side,) * 3).reshape(3, -1).T
    charges = 1.0 - 2 * (lattice.sum(axis=1) % 2)
    positions = lattice * edge / side
    velocities = np.zeros_like(positions)
    for kelvin in np.repeat([6000, 1400], 20):
        squares = sum(nearest_image(x[:, None] - x, edge) ** 2 for x in positions.T)
        pairs = np.nonzero(np.triu(squares < reach**2, 1))
        kick = np.sqrt(friction * (2 - friction) * 8.617e-5 * kelvin / mass)
        for _ in range(30):
            velocities += step * melt_forces(positions, charges, pairs, edge) / mass
            velocities += (
                random.normal(0, kick, positions.shape) - friction * velocities
            )
            positions += step * velocities
    molecules = np.arange(len(charges))
    return System("salt", "periodic", edge, positions % edge, charges, molecules)


def charged_wall() -> System:
    """A square lattice of anions under a layer of counter-ions that thins with height."""
    side, spacing, closest, decay = 20, 5.0, 3.0, 6.0
    edge = side * spacing
    random = np.random.default_rng(2)
    positions = spacing * np.indices((side, side, 1)).reshape(3, -1).T
    while len(positions) < 2 * side**2:
        ion = [*random.uniform(0, edge, 2), closest + random.exponential(decay)]
        apart = nearest_image(positions - ion, edge)
        if np.linalg.norm(apart, axis=1).min() > closest:
            positions = np.vstack([positions, ion])
    charges = np.repeat([-1.0, 1.0], side**2)
    return System("wall", "slab", edge, positions, charges, np.arange(len(charges)))
