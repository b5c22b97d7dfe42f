"""Measures the margin of a batch's error model, and fails if any result is past its bound.

Prints the worst error over its bound, by family of systems. The reference is the batch
at 1e-11, which tests/physics holds against a direct sum.
"""

import argparse
import sys

import coulombd
import numpy as np
from batch_samples import FAMILIES
from coulombd import _abi
from coulombd._batch import run_batch
from coulombd._operator.operands import MEMBERS

TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
BOUNDARIES = (0, 0, 0, 0, 1, 4, 3, 7)

# Each bound, in tolerances, and its floor's powers of the source and of the spacing.
BOUNDS = {
    "forces": (1, 2, 2),
    "potentials": (5, 1, 1),
    "energies": (3, 2, 1),
    "virials": (30, 2, 1),
    "fields": (2, 1, 2),
    "field_gradients": (10, 1, 3),
    "width_derivatives": (10, 2, 2),
}
PER_DIRECTION = 3


def evaluate(connection, system, boundary, tolerance, directions):
    arrays = {
        name: np.array(each, order="C")
        for name, each in system.items()
        if name != "cell"
    }
    arrays["cells"] = np.array(system["cell"][None], float)
    outputs = {"energies": np.empty(1)}
    for name, along, gradient in MEMBERS:
        if name in arrays:
            outputs[gradient] = np.empty_like(arrays[name])
        if name in arrays and directions:
            arrays[along] = np.array([each[name] for each in directions])
    arrays["atom_counts"] = np.array([len(system["charges"])], np.int32)
    arrays["boundaries"] = np.array([boundary], np.int32)
    if "pairs" in arrays:
        arrays["pairs"] = arrays["pairs"].astype(np.int32)
    batch = _abi.Batch(
        systems=1,
        coulomb_constant=1,
        tolerance=tolerance,
        pair_count=len(arrays.get("pairs", ())),
        direction_count=len(directions),
        **{name: each.ctypes.data for name, each in (arrays | outputs).items()},
    )
    run_batch(connection, batch, None)
    return outputs


def scales_of(system, boundary):
    """The RMS source and the spacing of the floors. A padded cell counts as 3 times as wide."""
    cell, positions = system["cell"], system["positions"]
    open_axes = [axis for axis in range(3) if boundary >> axis & 1]
    extents = np.ptp(positions @ np.linalg.inv(cell), axis=0)[open_axes]
    padding = 8 * np.prod(3 * np.maximum(extents, 0.3)) if open_axes else 1
    spacing = (abs(np.linalg.det(cell)) * padding / len(positions)) ** (1 / 3)
    squares = sum(
        (system[name] ** 2).sum() / spacing ** (2 * rank)
        for rank, name in enumerate(("charges", "dipoles", "quadrupoles"))
        if name in system
    )
    return np.sqrt(squares / len(positions)), spacing


def make_direction(random, system):
    """It changes each variable by about its own size, and strains the atoms with the cell."""
    direction = {
        name: np.sqrt((each**2).mean()) * random.normal(size=each.shape)
        for name, each in system.items()
        if name not in ("positions", "cell", "pairs")
    }
    strain = 0.3 * random.normal(size=(3, 3))
    moves = random.normal(size=system["positions"].shape)
    return direction | {
        "positions": moves + system["positions"] @ strain,
        "cells": system["cell"][None] @ strain,
    }


def measure(connection, system, boundary, directions):
    """Yields each error over its bound."""
    exact = evaluate(connection, system, boundary, 1e-11, directions)
    # The energy's derivative vanishes along some directions, so the energy counts too.
    plain = evaluate(connection, system, boundary, 1e-3, []) if directions else exact
    energy = max(abs(exact["energies"][0]), abs(plain["energies"][0]))
    source, spacing = scales_of(system, boundary)
    atoms = len(system["charges"])
    for tolerance in TOLERANCES:
        found = evaluate(connection, system, boundary, tolerance, directions)
        for name, values in exact.items():
            bound, of_source, of_spacing = BOUNDS[name]
            floor = 0.1 * source**of_source / spacing**of_spacing * np.sqrt(atoms)
            if name in ("energies", "virials"):
                floor = max(floor * np.sqrt(atoms), energy)
            error = np.linalg.norm(found[name] - values) / max(
                np.linalg.norm(values), floor
            )
            yield (
                name,
                tolerance,
                error / (bound * tolerance * PER_DIRECTION ** len(directions)),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--systems", type=int, default=100, help="of each family")
    parser.add_argument("--most-atoms", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    connection = coulombd.connect("embedded", backend=arguments.backend)
    columns = (*BOUNDS, "one direction", "two")
    print("| Family | " + " | ".join(columns) + " |")
    has_failed = False
    for kind, family in enumerate(FAMILIES):
        worst = {}
        for number in range(arguments.systems):
            random = np.random.default_rng([arguments.seed, kind, number])
            system = family(
                random, round(2 * (arguments.most_atoms / 2) ** random.random())
            )
            boundary = random.choice(BOUNDARIES)
            order = (0, 0, 0, 1, 0, 0, 0, 1, 0, 2)[number % 10]
            directions = [make_direction(random, system) for _ in range(order)]
            for name, tolerance, ratio in measure(
                connection, system, boundary, directions
            ):
                column = columns[len(BOUNDS) + order - 1] if order else name
                worst[column] = max(worst.get(column, 0), ratio)
                if not ratio <= 1:
                    has_failed = True
                    case = f"{family.__name__} {number}, {len(system['charges'])} atoms"
                    print(
                        f"{case}, boundary {boundary}, order {order}: {name} at {tolerance:g} is {ratio:.2g} of its bound",
                        file=sys.stderr,
                    )
        cells = [f"{worst[name]:.2f}" if name in worst else "" for name in columns]
        print(f"| {family.__name__} | " + " | ".join(cells) + " |", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
