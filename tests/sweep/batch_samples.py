"""Seeded systems on which an error model for random charges is most likely to be wrong."""

import numpy as np
from samples import water

FCC = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
CRYSTALS = {  # fractional positions in a cube, and charges
    "rock salt": (np.vstack([FCC, FCC + [0.5, 0, 0]]), [1] * 4 + [-1] * 4),
    "caesium chloride": ([[0, 0, 0], [0.5, 0.5, 0.5]], [1, -1]),
    "zinc blende": (np.vstack([FCC, FCC + 0.25]), [2] * 4 + [-2] * 4),
    "perovskite": ([[0, 0, 0], [0.5, 0.5, 0.5], *FCC[1:]], [2, 4, -2, -2, -2]),
    "electron lattice": (FCC, [-1] * 4),
}


def skew(random, most):
    return np.eye(3) + random.uniform(-most, most, (3, 3))


def ions(random, atoms):
    side = int(np.ceil(atoms ** (1 / 3)))
    sites = random.permutation(np.indices((side,) * 3).reshape(3, -1).T)[:atoms]
    cell = (atoms / 0.08) ** (1 / 3) * skew(random, 0.2)
    positions = (sites + random.uniform(0.2, 0.8, (atoms, 3))) / side @ cell
    return {"positions": positions, "charges": random.normal(size=atoms), "cell": cell}


def crystals(random, atoms):
    """Ideal, or shaken so little that the forces are near their floor."""
    basis, charges = list(CRYSTALS.values())[random.integers(len(CRYSTALS))]
    side = (atoms / len(charges)) ** (1 / 3)
    copies = np.maximum(np.rint(side * np.exp(random.uniform(-0.4, 0.4, 3))), 1).astype(
        int
    )
    sites = (np.indices(copies).reshape(3, -1).T[:, None] + basis).reshape(-1, 3)
    lattice = random.uniform(3, 6) * skew(random, random.choice([0, 0, 0.01, 0.2]))
    shake = random.choice([0, 0.003, 0.03, 0.1]) * random.normal(size=sites.shape)
    return {
        "positions": sites @ lattice
        + shake
        + random.choice([0, 1]) * random.normal(size=3),
        "charges": np.tile(charges, copies.prod()).astype(float),
        "cell": copies[:, None] * lattice,
    }


def clumps(random, atoms):
    """In a vacuum, and some with charges all alike."""
    system = (ions, crystals)[random.integers(2)](random, atoms)
    system["cell"] = system["cell"] * random.choice([1, 2, 5, 20], (3, 1))
    if random.integers(3) == 0:
        system["charges"] = np.abs(system["charges"])
    return system


def contacts(random, atoms):
    """One close pair, or one strong charge, in a crystal."""
    system = crystals(random, atoms)
    if random.integers(2):
        system["charges"][0] *= 30
    else:
        system["positions"][0] = system["positions"][1] + 0.05 * random.normal(size=3)
    return system


def molecules(random, atoms):
    """Water with its pairs excluded: the whole box, or its middle."""
    bulk = water()
    distances = np.linalg.norm(bulk.positions[::3] - bulk.edge / 2, axis=1)
    kept = np.argsort(distances)[: max(atoms // 3, 1)]
    positions = bulk.positions.reshape(-1, 3, 3)[kept].reshape(-1, 3)
    pairs = 3 * np.arange(len(kept))[:, None, None] + [[0, 1], [0, 2], [1, 2]]
    return {
        "positions": positions + 0.01 * random.normal(size=positions.shape),
        "charges": bulk.charges[: len(positions)],
        "cell": bulk.edge * np.eye(3),
        "pairs": pairs.reshape(-1, 2),
    }


def multipoles(random, atoms):
    """With moments that are random or all alike, and with or without charges and widths."""
    system = (ions, crystals)[random.integers(2)](random, atoms)
    count = len(system["charges"])
    rows = random.choice([1, count])
    system["charges"] = system["charges"] * random.integers(2)
    system["dipoles"] = np.broadcast_to(random.normal(size=(rows, 3)), (count, 3))
    if random.integers(2):
        moments = random.normal(size=(rows, 3, 3))
        moments = moments + moments.transpose(0, 2, 1)
        moments -= np.eye(3) * np.einsum("nii", moments)[:, None, None] / 3
        system["quadrupoles"] = np.broadcast_to(moments, (count, 3, 3))
    if random.integers(2):
        system["widths"] = np.broadcast_to(random.uniform(0.2, 1.5, rows), count)
    return system


def gaussians(random, atoms):
    system = (ions, crystals)[random.integers(2)](random, atoms)
    count = len(system["charges"])
    widths = random.uniform(0.3, 2, random.choice([1, count]))
    return system | {"widths": np.broadcast_to(widths, count)}


FAMILIES = (ions, crystals, clumps, contacts, molecules, gaussians, multipoles)
