"""Forces by textbook sums that share nothing with the daemon, good to 1e-12."""

import math

import numpy as np
from system import COULOMB_CONSTANT, Array, System

# Both of Ewald's sums stop where their terms have fallen by exp(-REACH^2).
REACH = 5.6

erfc = np.vectorize(math.erfc, otypes=[float])


def pair_fields(system: System, box: Array | None, alpha: float) -> Array:
    """Takes nearest images alone, so erfc must vanish within half the box."""
    fields = np.zeros_like(system.positions)
    for i in range(1, len(fields)):
        apart = system.positions[i] - system.positions[:i]
        if box is not None:
            apart -= box * np.rint(apart / box)
        r = np.linalg.norm(apart, axis=1)
        near = np.flatnonzero(alpha * r < REACH)
        apart, r, x = apart[near], r[near], alpha * r[near]
        share = erfc(x) + 2 / math.sqrt(math.pi) * x * np.exp(-x * x)
        share -= system.molecules[near] == system.molecules[i]
        unit_fields = (share / r**3)[:, None] * apart
        fields[i] += system.charges[near] @ unit_fields
        fields[near] -= system.charges[i] * unit_fields
    return fields


def wave_fields(system: System, box: Array, alpha: float) -> Array:
    tops = np.ceil(REACH * alpha * box / math.pi)
    kx, ky, kz = (2 * math.pi * np.arange(-n, n + 1) / e for n, e in zip(tops, box))
    x, y, z = system.positions.T
    along_y, along_z = np.exp(1j * np.outer(y, ky)), np.exp(1j * np.outer(z, kz))
    fields = np.zeros_like(system.positions)
    for k in kx[kx >= 0]:
        squares = k**2 + ky[:, None] ** 2 + kz**2
        squares[squares == 0] = np.inf
        weights = (2 if k else 1) * np.exp(-squares / (4 * alpha**2)) / squares
        in_plane = np.exp(1j * k * x)[:, None] * along_y
        waves = weights * ((system.charges * in_plane.T) @ along_z).conj()
        seen = in_plane * (along_z @ waves.T)
        fields[:, 0] += k * seen.imag.sum(axis=1)
        fields[:, 1] += seen.imag @ ky
        fields[:, 2] += ((in_plane @ waves) * along_z).imag @ kz
    return 4 * math.pi / box.prod() * fields


def exact_forces(system: System) -> Array:
    """A slab must be neutral."""
    forces_per_field = COULOMB_CONSTANT * system.charges[:, None]
    if system.boundary == "open":
        return forces_per_field * pair_fields(system, None, 0)
    box, alpha = np.full(3, system.edge), 2 * REACH / system.edge
    heights = system.positions[:, 2]
    if system.boundary == "slab":
        # Across this gap, all that layers feel of each other is their dipole, to exp(-10 pi).
        box[2] = np.ptp(heights) + 5 * system.edge
    fields = pair_fields(system, box, alpha) + wave_fields(system, box, alpha)
    if system.boundary == "slab":
        fields[:, 2] -= 4 * math.pi / box.prod() * (system.charges @ heights)
    return forces_per_field * fields
