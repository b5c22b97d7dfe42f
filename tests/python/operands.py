"""Seeded batches with every source, in NumPy, and what resident systems make of them."""

import coulombd
import numpy as np

BULK, SLAB, WIRE, OPEN = (
    (True,) * 3,
    (True, False, True),
    (False, True, False),
    (False,) * 3,
)
SOURCES = ("charges", "widths", "dipoles", "quadrupoles")
VARIABLES = ("positions", "cell", *SOURCES)


def system(atoms, seed=0):
    """Skewed and with a net charge."""
    random = np.random.default_rng([atoms, seed])
    cell = (
        2.6 * max(atoms, 6) ** (1 / 3) * (np.eye(3) + 0.1 * random.normal(size=(3, 3)))
    )
    side = int(np.ceil(atoms ** (1 / 3)))
    sites = random.permutation(np.indices((side,) * 3).reshape(3, -1).T)[:atoms]
    moments = 0.2 * random.normal(size=(atoms, 3, 3))
    moments += moments.transpose(0, 2, 1)
    moments -= np.eye(3) * np.einsum("nii", moments)[:, None, None] / 3
    return {
        "positions": (sites + random.uniform(0.2, 0.8, (atoms, 3)))
        / max(side, 1)
        @ cell,
        "cell": cell,
        "charges": random.normal(size=atoms),
        "widths": random.uniform(0.4, 0.9, atoms),
        "dipoles": 0.4 * random.normal(size=(atoms, 3)),
        "quadrupoles": moments,
    }


class Batch:
    """Every boundary, and an empty system. Each other system lists its first two atoms."""

    counts = (4, 3, 0, 5, 3)
    pbc = (BULK, SLAB, BULK, WIRE, OPEN)

    def __init__(self):
        self.systems = [system(atoms, seed) for seed, atoms in enumerate(self.counts)]
        self.arrays = {
            name: (np.stack if name == "cell" else np.concatenate)(
                [each[name] for each in self.systems]
            )
            for name in VARIABLES
        }
        self.owners = np.repeat(np.arange(len(self.counts)), self.counts)
        firsts = (np.cumsum(self.counts) - self.counts)[np.array(self.counts) > 0]
        self.options = {
            "pbc": self.pbc,
            "pairs": firsts[:, None] + [0, 1],
            "coulomb_scales": 0.5,
        }

    def residents(self, connection):
        for each, pbc in zip(self.systems, self.pbc):
            if len(each["charges"]):
                listed = {"pairs": [[0, 1]], "coulomb_scales": [0.5]}
                with coulombd.System(
                    **each, **listed, pbc=pbc, tolerance=1e-9, connection=connection
                ) as resident:
                    yield resident

    def expected(self, connection):
        """The energies, the potentials and the fields."""
        results = [
            each.evaluate(energy=True, potentials=True, fields=True)
            for each in self.residents(connection)
        ]
        return (
            np.insert([each.energy for each in results], 2, 0),
            np.concatenate([each.potentials for each in results]),
            np.concatenate([each.fields for each in results]),
        )


def assert_near(found, expected, most=1e-8):
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape
    assert np.linalg.norm(found - expected) <= most * np.linalg.norm(expected)
