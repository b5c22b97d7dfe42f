"""Times a step with pair tables against the same Lennard-Jones in its analytic form.

The system is a jittered lattice of ions at water's density of atoms, all with
Lennard-Jones and a type at random, and a cutoff of 10 angstroms. Each pair of types has
its own table. A step brings positions from the host, and asks for forces. A swap is a
call of set_parameters that exchanges two atoms' types, and a retable one that replaces a
table. The error is that of the total force, against the analytic form in doubles.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import coulombd
import numpy as np
from columns import Columns

SPACING, CUTOFF, FIRST_DISTANCE = 2.15, 10.0, 0.01


def median_us(work: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times) < 3:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1e6 * statistics.median(times)


def potentials(types: int, points: int) -> dict[str, dict[str, Any]]:
    own = np.linspace(1.7, 2.0, types)
    sigmas, epsilon = (own[:, None] + own) / 2, 0.15
    upper = np.triu_indices(types)
    indices = np.zeros((types, types), int)
    indices[upper] = indices.T[upper] = np.arange(len(upper[0]))
    r = np.geomspace(FIRST_DISTANCE, CUTOFF, points)
    x = (sigmas[upper][:, None] / r) ** 6
    return {
        "analytic": {
            "vdw": "cutoff",
            "vdw_cutoff": CUTOFF,
            "type_table": np.dstack([sigmas, np.full_like(sigmas, epsilon)]),
        },
        "tabulated": {
            "vdw": "tabulated",
            "table_spacing": "geometric",
            "table_indices": indices,
            "table_ranges": np.tile([FIRST_DISTANCE, CUTOFF], (len(x), 1)),
            "table_values": 4
            * epsilon
            * np.dstack([x * (x - 1), x * (12 * x - 6) / r]),
        },
    }


def time_changes(
    system: coulombd.System, types: Any, values: Any, seconds: float
) -> dict[str, float]:
    def swap() -> None:
        types[[0, -1]] = types[[-1, 0]]
        system.set_parameters(types=types)

    def retable() -> None:
        values[0] *= 1 + 1e-9
        system.set_parameters(table_values=values)

    return {
        "swap_us": median_us(swap, seconds),
        "retable_us": np.nan if values is None else median_us(retable, seconds),
    }


def compare(told: argparse.Namespace, type_count: int, table: Columns) -> None:
    random = np.random.default_rng(1)
    places = np.indices((told.edge,) * 3).reshape(3, -1).T
    positions = SPACING * places + random.uniform(-0.25, 0.25, places.shape)
    types = random.integers(type_count, size=len(places))
    types[[0, -1]] = 0, type_count - 1
    forms = potentials(type_count, told.points)

    def create(form: str, tolerance: float) -> coulombd.System:
        return coulombd.System(
            positions,
            places.sum(axis=1) % 2 - 0.5,
            cell=[SPACING * told.edge] * 3,
            units="kcal/mol-angstrom",
            connection=coulombd.connect("embedded", backend=told.backend),
            tolerance=tolerance,
            types=types,
            **forms[form],
        )

    with create("analytic", min(told.tolerance / 30, 1e-6)) as tight:
        exact = tight.evaluate().forces
    for form, given in forms.items():
        began = time.perf_counter()
        with create(form, told.tolerance) as system:
            forces = system.evaluate().forces
            create_ms = 1e3 * (time.perf_counter() - began)

            def step(system: coulombd.System = system) -> None:
                system.evaluate(positions, energy=False, in_place=True)

            row = {
                "types": type_count,
                "form": form,
                "precision": system.plan.precision,
                "error": np.linalg.norm(forces - exact) / np.linalg.norm(exact),
                "create_ms": create_ms,
                "step_us": median_us(step, told.seconds),
            }
            values = given.get("table_values")
            table.add(row | time_changes(system, types.copy(), values, told.seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--backend", choices=("cuda", "cpu"), default="cuda")
    add("--edge", type=int, default=32, help="atoms along the cell (default 32)")
    add("--types", type=int, nargs="+", default=[2, 30])
    add("--points", type=int, default=2000)
    add("--tolerance", type=float, default=1e-4)
    add("--seconds", type=float, default=0.2, help="for each time (default 0.2)")
    told = parser.parse_args()
    table = Columns(
        types=(5, ""),
        form=(9, ""),
        precision=(9, ""),
        error=(8, ".2e"),
        create_ms=(9, ".0f"),
        step_us=(8, ".1f"),
        swap_us=(8, ".1f"),
        retable_us=(10, ".0f"),
    )
    for type_count in told.types:
        compare(told, type_count, table)


if __name__ == "__main__":
    main()
