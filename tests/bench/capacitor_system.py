"""The capacitor of capacitor_speed.py: water between two electrodes, for both engines."""

import math
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm_systems import (
    EXAMPLES,
    KJ_PER_MOL_IN_EV,
    WATER_BONDS,
    WATER_MASSES,
    Vectors,
    call_for_each,
)

# In nm and kJ/mol. The electrodes are platinum's (100) face, with Siepmann and Sprik's
# Gaussians, which OpenMM writes as exp(-r^2 / w^2).
CUBE_FILE, CUBE_EDGE = "water500.xyz", 2.46605
SITES_ALONG_A_CUBE, LAYER_SPACING = 9, 0.196
GAUSSIAN_W = 0.0554
METAL_SIGMA, METAL_EPSILON = 0.29, 1.0
CLEARANCE, VACUUM = 0.25, 2.0  # between water and metal, and behind the electrodes
POTENTIALS = [-0.5 / KJ_PER_MOL_IN_EV, 0.5 / KJ_PER_MOL_IN_EV]  # 1 V apart


@dataclass
class Capacitor:
    """The water comes first, and then each electrode."""

    positions: Vectors
    edges: Vectors
    sites: Vectors  # each atom's charge, sigma and epsilon
    groups: NDArray[np.int32]  # each atom's electrode, or -1

    @property
    def water_atoms(self) -> int:
        return int(np.count_nonzero(self.groups < 0))

    def bond_ends(self) -> list[tuple[range, range]]:
        count = self.water_atoms
        return [(range(a, count, 3), range(b, count, 3)) for a, b, _ in WATER_BONDS]


def capacitor(across: int, along: int, layers: int) -> Capacitor:
    """Of so many cubes of water, and layers in each electrode."""
    cube = np.loadtxt(EXAMPLES / CUBE_FILE, skiprows=2, usecols=range(1, 7))
    shifts = CUBE_EDGE * np.indices([across, across, along]).reshape(3, -1).T
    water = (shifts[:, None] + cube[:, :3] / 10).reshape(-1, 3)
    side, height = SITES_ALONG_A_CUBE * across, along * CUBE_EDGE
    x, y, layer = np.indices([side, side, layers]).reshape(3, -1)
    plane = (np.c_[x, y] + layer[:, None] % 2 / 2) * CUBE_EDGE / SITES_ALONG_A_CUBE
    depth = CLEARANCE + LAYER_SPACING * layer
    positions = np.r_[water, np.c_[plane, -depth], np.c_[plane, height + depth]]
    positions[:, 2] += depth.max() + VACUUM / 2
    edges = np.array([*2 * [across * CUBE_EDGE], height + 2 * depth.max() + VACUUM])
    sites = np.r_[
        np.tile(cube[:, 3:] * [1, 0.1, 1 / KJ_PER_MOL_IN_EV], (len(shifts), 1)),
        np.tile([0, METAL_SIGMA, METAL_EPSILON], (2 * len(plane), 1)),
    ]
    groups = np.repeat([-1, 0, 1], [len(water), len(plane), len(plane)])
    return Capacitor(positions, edges, sites, groups.astype(np.int32))


def electrostatics(
    model: Capacitor, cutoff: float, ewald_tolerance: float, cg_tolerance: float
) -> openmm.System:
    """Its only force is the ConstantPotentialForce."""
    system, force = openmm.System(), openmm.ConstantPotentialForce()
    system.setDefaultPeriodicBoxVectors(*np.diag(model.edges))
    metal_atoms = len(model.groups) - model.water_atoms
    masses = WATER_MASSES * (model.water_atoms // 3) + [0.0] * metal_atoms
    call_for_each(system.addParticle, masses)
    call_for_each(force.addParticle, model.sites[:, 0].tolist())
    for ends in model.bond_ends():
        call_for_each(force.addException, *ends, repeat(0.0))
    for group, potential in enumerate(POTENTIALS):
        atoms = set(np.flatnonzero(model.groups == group).tolist())
        force.addElectrode(atoms, potential, GAUSSIAN_W, 0.0)
    force.setCutoffDistance(cutoff)
    force.setEwaldErrorTolerance(ewald_tolerance)
    force.setConstantPotentialMethod(force.CG)
    force.setCGErrorTolerance(cg_tolerance)
    force.setUsePreconditioner(True)
    force.setUseChargeConstraint(True)
    force.setChargeConstraintTarget(0.0)
    system.addForce(force)
    return system


def add_mechanics(system: openmm.System, model: Capacitor, cutoff: float) -> None:
    """What dynamics needs besides: rigid molecules, and Lennard-Jones."""
    force = openmm.NonbondedForce()
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(cutoff)
    call_for_each(force.addParticle, repeat(0.0), *model.sites.T[1:].tolist())
    for ends, (*_, length) in zip(model.bond_ends(), WATER_BONDS):
        call_for_each(system.addConstraint, *ends, repeat(length))
        call_for_each(force.addException, *ends, repeat(0.0), repeat(1.0), repeat(0.0))
    system.addForce(force)


def description(model: Capacitor) -> dict[str, Any]:
    """The keywords of a coulombd.System."""
    return {
        "charges": model.sites[:, 0],
        "cell": model.edges,
        "units": "kJ/mol-nm",
        "widths": np.where(model.groups < 0, 0, GAUSSIAN_W / math.sqrt(2)),
        "pairs": np.concatenate([np.transpose(ends) for ends in model.bond_ends()]),
    }


def problem(model: Capacitor, coulomb_constant: float) -> dict[str, Any]:
    """Those of its equilibrate. The hardness is the Gaussian's self-energy."""
    return {
        "electronegativities": 0.0,
        "hardnesses": coulomb_constant * math.sqrt(2 / math.pi) / GAUSSIAN_W,
        "groups": model.groups,
        "group_potentials": np.array(POTENTIALS),
    }
