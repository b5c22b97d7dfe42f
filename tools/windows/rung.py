"""One entry of the table, as kernels/tables/window_rungs.h describes it."""

from dataclasses import dataclass

import numpy as np

from .numerics import Array
from .window import from_half, plain_prolate


@dataclass(frozen=True)
class Rung:
    order: int
    fineness: float
    bandwidth: float
    error: float
    prolate: float
    half: tuple[float, ...]

    def window(self) -> Array:
        """The table that the engine builds from this rung."""
        if self.prolate:
            return plain_prolate(self.order, self.prolate)
        return from_half(np.reshape(self.half, (-1, self.order + 1)))

    def __str__(self) -> str:
        split = f"c = {self.bandwidth:g}" if self.bandwidth else "Gaussian"
        return f"{split}, order {self.order}, fineness {self.fineness:g}, error {self.error:.2e}"
