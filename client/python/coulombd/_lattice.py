"""Periodic images of positions, and the distances between neighbours."""

from typing import NamedTuple

import numpy as np

from ._arguments import Doubles

_SAMPLES = 9
_NEIGHBOURS = 8  # that a local density is taken from
_MOST_CELLS = 1e12  # the daemon refuses a position farther out


class Spacing(NamedTuple):
    """Lengths over which forces change. They are infinite for a lone atom."""

    near: float  # between atoms where they are, and less within a molecule
    mean: float  # the same, with any vacuum shared out


class Lattice:
    """The periodic vectors as rows: three, two, one or none."""

    def __init__(self, vectors: Doubles) -> None:
        # The daemon names what is wrong with a cell.
        is_cell = np.isfinite(vectors).all() and np.linalg.det(vectors @ vectors.T) > 0
        self.vectors = vectors if is_cell else vectors[:0]
        self._duals = np.linalg.pinv(self.vectors)

    def wrap(self, points: Doubles) -> Doubles:
        """Into the cell that is centred on the origin, where floats are finest."""
        images = np.rint(points @ self._duals)
        if not abs(images).max(initial=0) <= _MOST_CELLS:
            return points
        return np.asarray(points - images @ self.vectors)

    def open_part(self, vector: Doubles) -> Doubles:
        """What is normal to every periodic vector."""
        if len(self.vectors) == 3:
            return np.zeros(3)
        return np.asarray(vector - vector @ self._duals @ self.vectors)

    def spacing(self, positions: Doubles) -> Spacing:
        """From the neighbours of a few atoms, and from the cell's size."""
        rows = np.linspace(0, len(positions) - 1, min(_SAMPLES, len(positions)))
        samples = [self._spacing_at(positions, int(row)) for row in rows]
        local, bonded = np.median(samples or [(np.inf, np.inf)], axis=0)
        if not len(self.vectors):
            return Spacing(min(local, bonded), local)
        size = np.linalg.svd(self.vectors, compute_uv=False).prod()
        even = (size / max(len(positions), 1)) ** (1 / len(self.vectors))
        if len(self.vectors) == 3:
            return Spacing(min(local, bonded, even), even)
        return Spacing(min(local, bonded), max(local, even))

    def _spacing_at(self, positions: Doubles, atom: int) -> tuple[float, float]:
        """The spacing round an atom, by the density there and by its bonds."""
        apart = self.wrap(positions - positions[atom])
        squares = np.einsum("ij,ij->i", apart, apart)
        squares = squares[squares > 0]
        count = min(_NEIGHBOURS, len(squares))
        if not count:
            return np.inf, np.inf
        nearest = np.sqrt(np.sort(np.partition(squares, count - 1)[:count]))
        # The second neighbour, since the first may be a virtual site. In water, 1.5
        # times its distance is the spacing.
        return nearest[-1] * np.cbrt(4 * np.pi / 3 / count), 1.5 * nearest[:2][-1]
