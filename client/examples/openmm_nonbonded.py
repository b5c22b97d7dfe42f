"""Hands the non-bonded force of an OpenMM system to coulombd.

Import use_coulombd() from a copy of this file, or run it for a demonstration on salt water.
"""

from __future__ import annotations

import copy
import gc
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
    description, far = describe(original), None
    if (
        "pairs" in description
        and not original.getExceptionsUsePeriodicBoundaryConditions()
    ):
        far = FarExceptions(description, ewald_alpha(original))
    force = openmm.PythonForce(
        Computation(description | options, dispersion_coefficient(original), far)
    )
    force.setUsesPeriodicBoundaryConditions(True)
    force.setForceGroup(original.getForceGroup())
    force.setName("coulombd")
    point_at_a_copy(original)
    system.removeForce(found[0])
    system.addForce(force)
    return force


def point_at_a_copy(force: openmm.Force) -> None:
    """removeForce() frees the C++ object, so each Python object for it gets a copy."""
    address, spare = int(force.this), copy.deepcopy(force)
    for holder in gc.get_objects():
        is_force = issubclass(type(holder), openmm.Force) and hasattr(holder, "this")
        if is_force and int(holder.this) == address:
            holder.this = spare.this


class FarExceptions:
    """OpenMM takes an exception between the positions as they are, and coulombd between the
    nearest images. This adds the difference, for those that are not the nearest."""

    def __init__(self, description: dict[str, Any], alpha: float) -> None:
        self.alpha = alpha
        self.pairs = np.asarray(description["pairs"])
        charges = np.asarray(description["charges"])[self.pairs]
        products = coulombd.COULOMB_CONSTANTS["kJ/mol-nm"] * charges.prod(axis=1)
        scaled = products * description["coulomb_scales"]
        self.parameters = np.c_[products, scaled, description["vdw_parameters"]]

    def correct(
        self, positions: NDArray[Any], cell: NDArray[Any], forces: NDArray[Any]
    ) -> float:
        """Adds to the forces, and returns the energy to add."""
        apart = positions[self.pairs[:, 0]] - positions[self.pairs[:, 1]]
        is_long = np.linalg.norm(apart, axis=1) > cell.diagonal().min() / 2
        total = 0.0
        for index in np.flatnonzero(is_long).tolist():
            for sign, vector in (1, apart[index]), (-1, nearest(apart[index], cell)):
                energy, force = self.interaction(index, vector)
                total += sign * energy
                forces[self.pairs[index]] += sign * force, -sign * force
        return total

    def interaction(
        self, index: int, apart: NDArray[Any]
    ) -> tuple[float, NDArray[Any]]:
        """The exception, less what the reciprocal sum has of its pair."""
        product, scaled, sigma, epsilon = self.parameters[index]
        r = max(float(np.linalg.norm(apart)), 1e-9)  # excluded sites may coincide
        coulomb = (scaled - product * math.erf(self.alpha * r)) / r
        gaussian = (
            2 * self.alpha / math.sqrt(math.pi) * math.exp(-((self.alpha * r) ** 2))
        )
        sixth = (sigma / r) ** 6
        energy = coulomb + 4 * epsilon * sixth * (sixth - 1)
        force_times_r = (
            coulomb + product * gaussian + 24 * epsilon * sixth * (2 * sixth - 1)
        )
        return energy, force_times_r / r**2 * apart


def nearest(apart: NDArray[Any], cell: NDArray[Any]) -> NDArray[Any]:
    """The shortest image of a vector, in OpenMM's reduced cell."""
    for axis in 2, 1, 0:
        apart = apart - round(apart[axis] / cell[axis, axis]) * cell[axis]
    images = apart + (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ cell
    return np.asarray(images[np.linalg.norm(images, axis=1).argmin()])


def ewald_alpha(force: openmm.NonbondedForce) -> float:
    """OpenMM's splitting parameter."""
    fixed = plain(force.getPMEParameters()[0])
    if fixed and force.getNonbondedMethod() == force.PME:
        return float(fixed)
    cutoff = float(plain(force.getCutoffDistance()))
    return math.sqrt(-math.log(2 * force.getEwaldErrorTolerance())) / cutoff


class Computation:
    """The callback. OpenMM pickles it, so it makes its resident system on the first call."""

    def __init__(
        self, description: dict[str, Any], dispersion: float, far: FarExceptions | None
    ) -> None:
        self.description = description
        self.dispersion = dispersion
        self.far = far
        self.resident: coulombd.System | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"resident": None}

    def __call__(self, state: openmm.State) -> tuple[float, NDArray[Any]]:
        positions = plain(state.getPositions(asNumpy=True))
        cell = plain(state.getPeriodicBoxVectors(asNumpy=True))
        if self.resident is None:
            self.resident = coulombd.System(positions, cell=cell, **self.description)
        result = self.resident.evaluate(positions, cell=cell)
        energy = result.energy + self.dispersion / plain(state.getPeriodicBoxVolume())
        if self.far:
            energy += self.far.correct(positions, cell, result.forces)
        return energy, result.forces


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
