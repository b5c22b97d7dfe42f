"""Flexible water with an induced dipole on each oxygen, at constant energy.

The model only shows the method: charges that give the gas phase's dipole, the molecule's
polarizability, and springs between its three atoms. Units are eV, angstroms, fs and u.
"""

import argparse
from pathlib import Path

import coulombd
import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float64]

TIME_STEP = 0.25
ACCELERATION = 9.648533e-3  # in angstrom/fs^2, of 1 eV/angstrom on 1 u
BOLTZMANN = 8.617333e-5
DEBYE = 0.2081943
REPORTS = 10

# Of O, H and H: mass, charge, width, polarizability, sigma and epsilon.
SITES = [[15.999, -0.66, 0.4, 1.44, 3.2, 0.007], *2 * [[1.008, 0.33, 0.3, 0, 0, 0]]]
# The two atoms, the length and the stiffness.
SPRINGS = [(0, 1, 0.9572, 45.0), (0, 2, 0.9572, 45.0), (1, 2, 1.5139, 10.0)]


def springs(positions: Vectors) -> tuple[float, Vectors]:
    energy, forces = 0.0, np.zeros_like(positions)
    for first, second, length, stiffness in SPRINGS:
        apart = positions[second::3] - positions[first::3]
        distance = np.linalg.norm(apart, axis=1, keepdims=True)
        energy += stiffness * np.sum((distance - length) ** 2) / 2
        pull = stiffness * (1 - length / distance) * apart
        forces[first::3] += pull
        forces[second::3] -= pull
    return energy, forces


def simulate(steps: int, tolerance: float) -> None:
    box = Path(__file__).with_name("water500.xyz")
    edge = float(box.read_text().split('Lattice="')[1].split()[0])
    positions = np.loadtxt(box, skiprows=2, usecols=(1, 2, 3))
    molecules = len(positions) // 3
    sites = np.tile(SITES, (molecules, 1))
    masses, (charges, widths, alphas, sigmas, epsilons) = sites[:, :1], sites.T[1:]
    speeds = np.sqrt(BOLTZMANN * 300 * ACCELERATION / masses)
    velocities = speeds * np.random.default_rng(0).normal(size=positions.shape)
    system = coulombd.System(
        positions,
        charges,
        3 * [edge],
        widths=widths,
        pairs=[
            (3 * m + a, 3 * m + b) for m in range(molecules) for a, b, *_ in SPRINGS
        ],
        sigmas=sigmas,
        epsilons=epsilons,
        vdw="force-switch",
        vdw_switch=7,
        vdw_cutoff=9,
        tolerance=tolerance,
    )

    kinetics, totals = [], []
    for step in range(steps + 1):  # velocity Verlet
        result = system.polarize(alphas, positions=positions)
        stretching, forces = springs(positions)
        kick = TIME_STEP / 2 * ACCELERATION * (forces + result.forces) / masses
        if step:
            velocities += kick
        kinetics.append(np.sum(masses * velocities**2) / (2 * ACCELERATION * molecules))
        totals.append(kinetics[-1] + (stretching + result.energy) / molecules)
        if step % max(steps // REPORTS, 1) == 0:
            induced = np.linalg.norm(result.dipoles[::3], axis=1).mean() / DEBYE
            print(
                f"step {step:5}: {kinetics[-1] / (4.5 * BOLTZMANN):3.0f} K, "
                f"{totals[-1]:.6f} eV per molecule, {induced:.2f} D induced "
                f"in {result.iterations} iterations"
            )
        velocities += kick
        positions += TIME_STEP * velocities

    drift = np.polyfit(TIME_STEP / 1000 * np.arange(steps + 1), totals, 1)[0]
    print(f"for each molecule, the kinetic energy varied by {np.ptp(kinetics):.2e} eV")
    print(
        f"and the total by {np.ptp(totals):.2e} eV, with a drift of {drift:.1e} eV/ps"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--tolerance", type=float, default=1e-5)
    given = parser.parse_args()
    if given.steps < 1:
        parser.error("a run needs 1 step or more")
    simulate(given.steps, given.tolerance)
