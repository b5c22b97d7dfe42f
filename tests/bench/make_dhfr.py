"""Writes DHFR in water, with Amber ff99SB-ILDN and TIP3P, for coulomb-bench --files.

Needs OpenMM. The folder gets dhfr.xyz, dhfr.pairs and dhfr.frames, in angstrom, e and eV.
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit

KELVIN, STEP_PS, FRAMES = 300, 0.002, 200
# Strong friction brings both kinetic and potential energy to 300 K within a picosecond or two.
# Weak friction then leaves the atoms to move as they do in production.
SETTLING_STEPS, SETTLING_FRICTION, FRICTION = 1000, 10, 0.1
COULOMB_14, LENNARD_JONES_14 = 1 / 1.2, 0.5
KJ_PER_MOL_IN_EV = 0.01036426966

Site = tuple[float, float, float]


def in_our_units(
    charge: unit.Quantity, sigma: unit.Quantity, epsilon: unit.Quantity
) -> Site:
    depth = epsilon.value_in_unit(unit.kilojoule_per_mole) * KJ_PER_MOL_IN_EV
    size = sigma.value_in_unit(unit.angstrom) if depth else 0
    return charge.value_in_unit_system(unit.md_unit_system), size, depth


def pair_lines(force: openmm.NonbondedForce, sites: list[Site]) -> Iterator[str]:
    """OpenMM keeps a 1-4 pair's products; Amber's scales must give them back."""
    for index in range(force.getNumExceptions()):
        i, j, *parameters = force.getExceptionParameters(index)
        product, sigma, epsilon = in_our_units(*parameters)
        if product == epsilon == 0:
            yield f"{i} {j} 0 0\n"
            continue
        a, b = sites[i], sites[j]
        assert math.isclose(product, COULOMB_14 * a[0] * b[0], rel_tol=1e-5)
        assert math.isclose(epsilon, LENNARD_JONES_14 * math.sqrt(a[2] * b[2]))
        assert epsilon == 0 or math.isclose(sigma, (a[1] + b[1]) / 2)
        yield f"{i} {j} {COULOMB_14:.9g} {LENNARD_JONES_14}\n"


def xyz_lines(
    topology: app.Topology, positions: NDArray[np.float32], sites: list[Site]
) -> Iterator[str]:
    rows = topology.getPeriodicBoxVectors().value_in_unit(unit.angstrom)
    lattice = " ".join(f"{value:.9g}" for row in rows for value in row)
    columns = "species:S:1:pos:R:3:charge:R:1:sigma:R:1:epsilon:R:1"
    yield f'{len(sites)}\nLattice="{lattice}" Properties={columns} pbc="T T T"\n'
    for atom, position, site in zip(topology.atoms(), positions, sites):
        words = [f"{x:.4f}" for x in position] + [f"{value:.9g}" for value in site]
        yield f"{atom.element.symbol} {' '.join(words)}\n"


def simulate(system: openmm.System, pdb: app.PDBFile) -> NDArray[np.float32]:
    integrator = openmm.LangevinMiddleIntegrator(KELVIN, SETTLING_FRICTION, STEP_PS)
    integrator.setRandomNumberSeed(1)
    context = openmm.Context(system, integrator)
    context.setPositions(pdb.positions)
    context.applyConstraints(1e-6)
    context.setVelocitiesToTemperature(KELVIN, 1)
    integrator.step(SETTLING_STEPS)
    integrator.setFriction(FRICTION)
    frames = []
    for _ in range(FRAMES):
        integrator.step(1)
        positions = context.getState(getPositions=True).getPositions(asNumpy=True)
        frames.append(positions.value_in_unit(unit.angstrom))
    freedoms = 3 * system.getNumParticles() - system.getNumConstraints() - 3
    kinetic = context.getState(getEnergy=True).getKineticEnergy()
    kelvin = 2 * kinetic / freedoms / unit.MOLAR_GAS_CONSTANT_R / unit.kelvin
    print(f"{FRAMES} frames of {system.getNumParticles()} atoms at {kelvin:.1f} K")
    return np.array(frames, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdb", help="5dfr_solv-cube_equil.pdb, from OpenMM's examples")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    pdb = app.PDBFile(arguments.pdb)
    system = app.ForceField("amber99sbildn.xml", "tip3p.xml").createSystem(
        pdb.topology, app.PME, 9 * unit.angstrom, constraints=app.HBonds
    )
    force = next(f for f in system.getForces() if isinstance(f, openmm.NonbondedForce))
    atoms = range(force.getNumParticles())
    sites = [in_our_units(*force.getParticleParameters(i)) for i in atoms]

    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "dhfr.pairs").write_text("".join(pair_lines(force, sites)))
    frames = simulate(system, pdb)
    frames.tofile(folder / "dhfr.frames")
    (folder / "dhfr.xyz").write_text("".join(xyz_lines(pdb.topology, frames[0], sites)))


if __name__ == "__main__":
    main()
