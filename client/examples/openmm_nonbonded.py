"""Hands the non-bonded force of an OpenMM system to coulombd.

Import use_coulombd() from a copy of this file, or run it for a demonstration on salt water.
"""

from __future__ import annotations

import copy
import math
from typing import Any

import coulombd
import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit


def use_coulombd(system: openmm.System, **options: Any) -> openmm.PythonForce:
    """Replaces the system's NonbondedForce with a PythonForce, and returns that.

    The options are coulombd.System's, such as tolerance and connection. After a ValueError the
    system is unchanged.
    """
    forces = system.getForces()
    found = [i for i, f in enumerate(forces) if isinstance(f, openmm.NonbondedForce)]
    if len(found) != 1:
        raise ValueError(f"the system needs one NonbondedForce, and has {len(found)}")
    original = forces[found[0]]
    refuse_unsupported(original)
    force = openmm.PythonForce(
        Computation(describe(original) | options, dispersion_coefficient(original))
    )
    force.setUsesPeriodicBoundaryConditions(True)
    force.setForceGroup(original.getForceGroup())
    force.setName("coulombd")
    system.removeForce(found[0])
    system.addForce(force)
    return force


class Computation:
    """The callback. OpenMM pickles it, so it makes its resident system on the first call."""

    def __init__(self, description: dict[str, Any], dispersion: float) -> None:
        self.description = description
        self.dispersion = dispersion
        self.resident: coulombd.System | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"resident": None}

    def __call__(self, state: openmm.State) -> tuple[float, NDArray[Any]]:
        positions = plain(state.getPositions(asNumpy=True))
        cell = plain(state.getPeriodicBoxVectors(asNumpy=True))
        if self.resident is None:
            self.resident = coulombd.System(positions, cell=cell, **self.description)
        result = self.resident.evaluate(positions, cell=cell)
        volume = plain(state.getPeriodicBoxVolume())
        return result.energy + self.dispersion / volume, result.forces


def plain(quantity: unit.Quantity) -> Any:
    """The value in nm, kJ/mol and e."""
    return quantity.value_in_unit_system(unit.md_unit_system)


def refuse_unsupported(force: openmm.NonbondedForce) -> None:
    for name in "NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "LJPME":
        if force.getNonbondedMethod() == getattr(force, name):
            raise ValueError(f"the method {name} is not supported: use PME or Ewald")
    if (
        force.getNumParticleParameterOffsets()
        or force.getNumExceptionParameterOffsets()
    ):
        raise ValueError("parameter offsets are not supported")
    if not force.getIncludeDirectSpace():
        raise ValueError("a NonbondedForce without its direct space is not supported")
    if force.getReciprocalSpaceForceGroup() not in (-1, force.getForceGroup()):
        raise ValueError("a separate force group for reciprocal space is not supported")


def particle_parameters(force: openmm.NonbondedForce) -> NDArray[np.float64]:
    """A row of charge, sigma and epsilon for each particle."""
    rows = map(force.getParticleParameters, range(force.getNumParticles()))
    return np.array([[plain(value) for value in row] for row in rows])


def describe(force: openmm.NonbondedForce) -> dict[str, Any]:
    """The force as keywords of coulombd.System."""
    charges, sigmas, epsilons = particle_parameters(force).T
    description = {
        "charges": charges,
        "sigmas": sigmas,
        "epsilons": epsilons,
        "units": "kJ/mol-nm",
        "tolerance": force.getEwaldErrorTolerance(),
        "vdw": "cutoff",
        "vdw_cutoff": plain(force.getCutoffDistance()),
    }
    if force.getUseSwitchingFunction():
        description["vdw"] = "potential-switch"
        description["vdw_switch"] = plain(force.getSwitchingDistance())
    if force.getNumExceptions():
        description |= describe_exceptions(force, charges)
    return description


def describe_exceptions(
    force: openmm.NonbondedForce, charges: NDArray[np.float64]
) -> dict[str, Any]:
    """An exception has a charge product of its own, where a listed pair scales its atoms'."""
    rows = [force.getExceptionParameters(i) for i in range(force.getNumExceptions())]
    pairs = np.array([row[:2] for row in rows])
    parameters = np.array([[plain(value) for value in row[2:]] for row in rows])
    products, unscaled = parameters[:, 0], charges[pairs].prod(axis=1)
    for first, second in pairs[(unscaled == 0) & (products != 0)]:
        raise ValueError(
            f"the exception of particles {first} and {second} has a charge product, "
            "but one of them has no charge"
        )
    return {
        "pairs": pairs,
        "coulomb_scales": products / np.where(unscaled == 0, 1, unscaled),
        "vdw_scales": np.where(parameters[:, 2] == 0, 0.0, 1.0),
        "vdw_parameters": parameters[:, 1:],
    }


def dispersion_coefficient(force: openmm.NonbondedForce) -> float:
    """OpenMM's dispersion correction times the volume.

    It differs from coulombd's tail correction in counting pairs and in making up for a switch, so
    OpenMM is asked: it is the whole energy of the particles, uncharged and out of each other's reach.
    """
    if not force.getUseDispersionCorrection():
        return 0.0
    gas, sparse = openmm.System(), openmm.NonbondedForce()
    sparse.setNonbondedMethod(sparse.CutoffPeriodic)
    sparse.setCutoffDistance(force.getCutoffDistance())
    sparse.setUseSwitchingFunction(force.getUseSwitchingFunction())
    sparse.setSwitchingDistance(force.getSwitchingDistance())
    for _, sigma, epsilon in particle_parameters(force):
        gas.addParticle(1)
        sparse.addParticle(0, sigma, epsilon)
    gas.addForce(sparse)

    count = gas.getNumParticles()
    side = math.ceil(count ** (1 / 3)) + 1
    spacing = 1.5 * plain(force.getCutoffDistance())
    gas.setDefaultPeriodicBoxVectors(*(side * spacing * np.eye(3)))
    platform = openmm.Platform.getPlatform("Reference")
    context = openmm.Context(gas, openmm.VerletIntegrator(1), platform)
    context.setPositions(spacing * np.indices([side] * 3).reshape(3, -1).T[:count])
    energy = plain(context.getState(energy=True).getPotentialEnergy())
    return float(energy * (side * spacing) ** 3)


def main() -> None:
    field = app.ForceField("amber14/tip3p.xml")
    box = app.Modeller(app.Topology(), [])
    box.addSolvent(field, boxSize=(2, 2, 2), ionicStrength=0.5 * unit.molar)
    original = field.createSystem(
        box.topology,
        nonbondedMethod=app.PME,
        nonbondedCutoff=0.9,
        switchDistance=0.8,
        ewaldErrorTolerance=1e-6,
    )
    system = copy.deepcopy(original)
    use_coulombd(system, tolerance=1e-5)
    system.addForce(openmm.MonteCarloBarostat(1, 300, 10))

    integrator = openmm.LangevinMiddleIntegrator(300, 10, 0.001)
    simulation = app.Simulation(box.topology, system, integrator)
    simulation.context.setPositions(box.positions)
    simulation.step(50)
    ours = simulation.context.getState(positions=True, energy=True, forces=True)

    platform = openmm.Platform.getPlatform("Reference")
    context = openmm.Context(original, openmm.VerletIntegrator(1), platform)
    context.setPeriodicBoxVectors(*ours.getPeriodicBoxVectors())
    context.setPositions(ours.getPositions())
    theirs = context.getState(energy=True, forces=True)

    forces, expected = (plain(s.getForces(asNumpy=True)) for s in (ours, theirs))
    difference = np.linalg.norm(forces - expected) / np.linalg.norm(expected)
    print(f"{system.getNumParticles()} atoms after 50 steps at 300 K and 1 bar")
    print(f"coulombd's energy: {plain(ours.getPotentialEnergy()):.2f} kJ/mol")
    print(f"OpenMM's energy: {plain(theirs.getPotentialEnergy()):.2f} kJ/mol")
    print(f"relative RMS force difference: {difference:.1e}")


if __name__ == "__main__":
    main()
