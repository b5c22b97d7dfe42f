"""Forces on point charges in the periodic unit cube, by particle-mesh and by Ewald sums.

Both leave out the bare Coulomb force between nearest images. It is the same in each, and its
rounding at close pairs would hide the smallest errors.
"""

from functools import cached_property

import numpy as np
from numpy.polynomial import Legendre

from .aliases import transform_at
from .numerics import Array, gauss_rule
from .prolate import prolate
from .split import GAUSSIAN_REACH, exact_filter
from .window import weights_and_slopes

Grid = tuple[int, int, int]
Precision = type[np.float32] | type[np.float64]  # of the mesh and its transforms

# 1/alpha of the reference: erfc is 2e-17 at half the cell, so nearest images suffice.
REFERENCE_LENGTH = 1 / 12


def _influence(bandwidth: float, length: float, modes: tuple[Array, ...]) -> Array:
    x, y, z = np.ix_(*modes)
    squares = np.rint(x**2 + y**2 + z**2).astype(np.int64)
    k = 2 * np.pi * np.sqrt(np.arange(1, squares.max() + 1))
    by_square = np.append(0, 4 * np.pi * exact_filter(bandwidth, k * length) / k**2)
    return np.asarray(by_square[squares])


class Charges:
    def __init__(self, position: Array, charge: Array) -> None:
        self.position, self.charge = position % 1, charge
        self._first, self._second = np.triu_indices(len(charge), 1)
        apart = self.position[self._first] - self.position[self._second]
        self._apart = apart - np.rint(apart)
        self._distance = np.linalg.norm(self._apart, axis=1)

    def _pair_sum(self, force_over_r: Array) -> Array:
        size = len(self.charge)
        strength = self.charge[self._first] * self.charge[self._second] * force_over_r
        columns = [
            np.bincount(self._first, part, size) - np.bincount(self._second, part, size)
            for part in strength * self._apart.T
        ]
        return np.stack(columns, axis=1).astype(np.float64)

    def prolate_pairs(self, bandwidth: float, cutoff: float) -> Array:
        """What the mesh should carry between nearest images: the force of S(r)."""
        inside = self._distance < cutoff
        x = Legendre.identity()
        smooth = prolate(bandwidth).integ(lbnd=0) // x
        force_over_r = self._distance**-3
        r = self._distance[inside]
        force_over_r[inside] = -smooth.deriv()(r / cutoff) / (r * cutoff**2)
        return self._pair_sum(force_over_r)

    def gaussian_waves(self, length: float) -> Array:
        """The reciprocal part of the Ewald sum with 1/alpha = length, mode by mode."""
        top = int(GAUSSIAN_REACH / (2 * np.pi * length))
        modes = np.arange(-top, top + 1.0)
        x, y, z = np.exp(2j * np.pi * self.position.T[:, :, None] * modes)
        xy = (x[:, :, None] * y[:, None, :]).reshape(len(x), -1)
        density = xy.T @ (self.charge[:, None] * z)
        field = density.conj() * _influence(0, length, (modes,) * 3).reshape(
            density.shape
        )
        planes = ((z @ field.T) * xy).imag.reshape(len(x), modes.size, modes.size)
        columns = [
            planes.sum(2) @ modes,
            planes.sum(1) @ modes,
            ((xy @ field) * z).imag @ modes,
        ]
        return np.asarray(2 * np.pi * self.charge[:, None] * np.stack(columns, axis=1))

    @cached_property
    def reference(self) -> Array:
        """The exact force, less the bare force between nearest images."""
        alpha = 1 / REFERENCE_LENGTH
        # The force of erf(alpha r) / r, as an integral that does not cancel at small r.
        terms = [
            dt * t**2 * np.exp(-((alpha * t * self._distance) ** 2))
            for t, dt in zip(*gauss_rule(40), strict=True)
        ]
        force_over_r = 4 * alpha**3 / np.sqrt(np.pi) * np.sum(terms, axis=0)
        return self.gaussian_waves(REFERENCE_LENGTH) - self._pair_sum(force_over_r)

    def mesh(
        self,
        window: Array,
        bandwidth: float,
        length: float,
        grid: Grid,
        precision: Precision,
    ) -> Array:
        """The engine's pipeline: spread, transform, multiply, transform back, gather."""
        nodes, weights, slopes = [], [], []
        for coordinate, points in zip(self.position.T, grid, strict=True):
            first, offset = np.divmod(coordinate * points, 1)
            weight, slope = weights_and_slopes(window, offset - 0.5)
            nodes.append(
                (first.astype(np.int64) + np.arange(len(window))[:, None]) % points
            )
            weights.append(weight)
            slopes.append(points * slope)
        index = (nodes[0][:, None, None] * grid[1] + nodes[1][:, None]) * grid[
            2
        ] + nodes[2]
        shares = (
            self.charge * weights[0][:, None, None] * weights[1][:, None] * weights[2]
        )
        density = np.bincount(index.ravel(), shares.ravel(), np.prod(grid)).reshape(
            grid
        )

        spectrum = np.fft.rfftn(density.astype(precision))
        modes = tuple(
            np.fft.fftfreq(points, 1 / points)[:kept].astype(np.float64)
            for points, kept in zip(grid, spectrum.shape, strict=True)
        )
        x, y, z = np.ix_(
            *(
                transform_at(window, 2 * np.pi * m / n)
                for m, n in zip(modes, grid, strict=True)
            )
        )
        spectrum *= _influence(bandwidth, length, modes) / (x * y * z) ** 2
        nearby = np.fft.irfftn(spectrum, grid, (0, 1, 2), norm="forward").ravel()[index]

        gradient = [
            np.einsum(
                "abcn,an,bn,cn->n", nearby, *weights[:axis], slope, *weights[axis + 1 :]
            )
            for axis, slope in enumerate(slopes)
        ]
        return np.asarray(-self.charge[:, None] * np.stack(gradient, axis=1))

    def mesh_error(
        self,
        window: Array,
        bandwidth: float,
        length: float,
        grid: Grid,
        precision: Precision,
    ) -> float:
        """RMS over the charges. For the Gaussian split it is the mesh's part alone."""
        if bandwidth:
            wanted = self.reference + self.prolate_pairs(bandwidth, length)
        else:
            wanted = self.gaussian_waves(length)
        wrong = self.mesh(window, bandwidth, length, grid, precision) - wanted
        return float(np.linalg.norm(wrong) / np.sqrt(len(wrong)))
