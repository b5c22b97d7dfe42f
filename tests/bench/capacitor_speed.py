"""Times the solved forces of a capacitor, by OpenMM and by coulombd.

OpenMM records dynamics, which both then replay with no other force. A step is timed from
positions on the GPU to forces there. Each engine runs at several tolerances. Every run of
OpenMM is compared with the fastest of coulombd whose errors, in the forces and in the
electrodes' charges, are no larger. Errors are relative RMS, against coulombd at 1e-7.
"""

import argparse
import sys
import time
from collections.abc import Iterator

import capacitor_system as systems
import coulombd
import numpy as np
import openmm
from capacitor_engines import (
    STEP_PS,
    CoulombdEngine,
    Engine,
    Frames,
    Line,
    Memory,
    OpenMMEngine,
    Solution,
    context_of,
    gpu_memory,
)
from capacitor_system import Capacitor
from columns import Columns
from openmm_systems import CUTOFF_NM, plain

KELVIN, FRICTION, SEED = 300, 1, 1
MOLAR_GAS_CONSTANT = 0.008314462618
RECORDING_CG_TOLERANCE, REFERENCE_TOLERANCE = 1e-2, 1e-7
SAMPLES = 4  # the frames whose errors are measured
# Past so many Ewald tolerances, OpenMM and the reference solve different problems.
MOST_OPENMM_ERROR = 10


def record(model: Capacitor, told: argparse.Namespace) -> Frames:
    tolerances = told.ewald_tolerance, RECORDING_CG_TOLERANCE
    system = systems.electrostatics(model, told.cutoff, *tolerances)
    systems.add_mechanics(system, model, told.cutoff)
    integrator = openmm.LangevinMiddleIntegrator(KELVIN, FRICTION, STEP_PS)
    integrator.setRandomNumberSeed(SEED)
    context = context_of(system, integrator, told.on_gpu)
    context.setPositions(model.positions)
    context.applyConstraints(1e-6)
    context.setVelocitiesToTemperature(KELVIN, SEED)
    integrator.step(told.settling)
    frames = np.empty((told.frames, *model.positions.shape), np.float32)
    for frame in frames:
        integrator.step(1)
        frame[:] = plain(context.getState(positions=True).getPositions(asNumpy=True))
    kinetic = plain(context.getState(energy=True).getKineticEnergy())
    kelvin = kinetic / (model.water_atoms * MOLAR_GAS_CONSTANT)
    if not kelvin < 2 * KELVIN:
        sys.exit(f"the trajectory has blown up: {kelvin} K")
    print(
        f"{len(model.groups)} atoms, {len(model.groups) - model.water_atoms} in the "
        f"electrodes; {told.frames} frames {1000 * STEP_PS:g} fs apart, at {kelvin:.0f} K",
        flush=True,
    )
    return frames


def sampled(count: int) -> list[int]:
    """From the second half, where a solver's start has a history."""
    return sorted({round(n) for n in np.linspace(count // 2, count - 1, SAMPLES)})


def first_pass(engine: Engine, count: int) -> list[Solution]:
    """Warms the engine up, and leaves it at the last frame."""
    solutions = []
    for frame in range(count):
        if frame in sampled(count):
            solutions.append(engine.solve(frame))
        else:
            engine.step(frame)
    return solutions


def there_and_back(count: int) -> Iterator[int]:
    """From the last frame to the last, so that the atoms never jump."""
    yield from range(count - 2, 0, -1)
    yield from range(count)


def timed(engine: Engine, count: int, seconds: float) -> Line:
    times: list[float] = []
    deadline = time.monotonic() + seconds
    while not times or time.monotonic() < deadline:
        times += map(engine.step, there_and_back(count))
    return {
        "mean_us": 1e6 * float(np.mean(times)),
        "median_us": 1e6 * float(np.median(times)),
        "steps": len(times),
    }


def errors_of(found: list[Solution], exact: list[Solution], free: slice) -> Line:
    """Relative RMS, of all forces and of the electrodes' charges."""

    def error(name: str, atoms: slice) -> float:
        ours, theirs = (
            np.array([getattr(each, name)[atoms] for each in solutions])
            for solutions in (found, exact)
        )
        return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))

    return {
        "force_error": error("forces", slice(None)),
        "charge_error": error("charges", free),
    }


def is_as_accurate(run: Line, other: Line) -> bool:
    return all(run[name] <= other[name] for name in ("force_error", "charge_error"))


class Comparison:
    def __init__(self, told: argparse.Namespace) -> None:
        self.told, self.model = told, systems.capacitor(*told.size)
        self.frames = record(self.model, told)
        self.count = len(self.frames)
        with coulombd.connect("embedded", backend=told.backend) as connection:
            print(f"on {connection.device}")
            reference = CoulombdEngine(
                self.model,
                self.frames.astype(np.float64),
                Memory(),
                tolerance=REFERENCE_TOLERANCE,
                precision="double",
                connection=connection,
            )
            self.exact = [reference.solve(frame) for frame in sampled(self.count)]
        self.table = Columns(
            engine=(8, ""),
            tolerance=(7, ".1e"),
            mean_us=(8, ".0f"),
            median_us=(8, ".0f"),
            force_error=(8, ".2e"),
            charge_error=(8, ".2e"),
            iterations=(4, ".1f"),
            method=(5, ""),
            order=(2, ""),
            grid=(11, "grid"),
            cutoff=(5, ".3f"),
        )

    def measure(self, engine: Engine, name: str, tolerance: float) -> Line:
        line: Line = {"engine": name, "tolerance": tolerance}
        free = slice(self.model.water_atoms, None)
        line |= errors_of(first_pass(engine, self.count), self.exact, free)
        line |= timed(engine, self.count, self.told.seconds)
        if isinstance(engine, CoulombdEngine):
            line["iterations"] = np.mean(engine.iterations(there_and_back(self.count)))
        self.table.add(line | engine.plan())
        return line

    def run_openmm(self) -> Iterator[Line]:
        told = self.told
        for tolerance in told.cg_tolerances:
            system = systems.electrostatics(
                self.model, told.cutoff, told.ewald_tolerance, tolerance
            )
            try:
                engine = OpenMMEngine(system, self.frames, told.on_gpu)
                yield self.measure(engine, "openmm", tolerance)
            except openmm.OpenMMException as error:  # floats may not reach a tolerance
                print(f"OpenMM at {tolerance:g} has failed: {error}")

    def run_coulombd(self) -> Iterator[Line]:
        memory = gpu_memory() if self.told.on_gpu else Memory()
        with coulombd.connect("embedded", backend=self.told.backend) as connection:
            for tolerance in self.told.tolerances:
                engine = CoulombdEngine(
                    self.model,
                    self.frames,
                    memory,
                    tolerance=tolerance,
                    connection=connection,
                )
                yield self.measure(engine, "coulombd", tolerance)


def print_ratios(theirs: list[Line], ours: list[Line]) -> None:
    print("\nOpenMM's time over that of coulombd's fastest run that is as accurate:")
    table = Columns(openmm=(7, ".1e"), coulombd=(7, ".1e"), ratio=(5, ".2f"))
    for run in theirs:
        row = {"openmm": run["tolerance"]}
        if matches := [each for each in ours if is_as_accurate(each, run)]:
            fastest = min(matches, key=lambda each: each["mean_us"])
            row["coulombd"] = fastest["tolerance"]
            row["ratio"] = run["mean_us"] / fastest["mean_us"]
        table.add(row)


def compare(told: argparse.Namespace) -> None:
    comparison = Comparison(told)
    theirs = list(comparison.run_openmm())
    most_error = MOST_OPENMM_ERROR * told.ewald_tolerance
    if not any(run["force_error"] <= most_error for run in theirs):
        sys.exit("OpenMM has no run that agrees with the reference")
    print_ratios(theirs, list(comparison.run_coulombd()))


def numbers(text: str) -> list[float]:
    return [float(each) for each in text.split(",")]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--backend", choices=("cuda", "cpu"), default="cuda")
    add("--small", action="store_true", help="a trial with 1,662 atoms and 6 frames")
    add(
        "--seconds",
        type=float,
        default=0.3,
        help="at least, for each row (default 0.3)",
    )
    add("--cutoff", type=float, default=CUTOFF_NM, help="OpenMM's, in nm (default 0.9)")
    add("--ewald-tolerance", type=float, default=5e-4, help="OpenMM's, and its default")
    add(
        "--cg-tolerances",
        type=numbers,
        default="1e-4,1e-2,1e-1,1",
        help="OpenMM's, in kJ/mol/e (default %(default)s; the first is its own)",
    )
    add(
        "--tolerances",
        type=numbers,
        default="5e-4,7e-4,1e-3,1.4e-3,2e-3",
        help="coulombd's (default %(default)s)",
    )
    told = parser.parse_args()
    told.on_gpu = told.backend == "cuda"
    told.size = (1, 1, 1) if told.small else (2, 3, 3)
    told.settling, told.frames = (2, 6) if told.small else (300, 60)
    return told


if __name__ == "__main__":
    compare(parse())
