"""Times the solved forces of a capacitor, by OpenMM and by coulombd.

OpenMM records dynamics, which both then replay with no other force. A step is timed from
positions on the GPU to forces there. OpenMM's conjugate gradients run at several
tolerances, and the fastest that costs its forces no accuracy counts. coulombd takes the
loosest tolerance found at which its errors, in the forces and in the electrodes' charges,
are no larger than that run's. Errors are relative RMS, against coulombd at 1e-7.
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

TARGET = 3
KELVIN, FRICTION, SEED = 300, 1, 1
MOLAR_GAS_CONSTANT = 0.008314462618
REFERENCE_TOLERANCE = 1e-7
SAMPLES = 4  # the frames whose errors are measured
SAME_ERROR = 1.1  # a looser solver's forces may be worse than the best by this factor
# Past so many Ewald tolerances, OpenMM and the reference solve different problems.
MOST_OPENMM_ERROR = 10
MOST_TRIALS, TOLERANCES = 5, (2e-6, 1e-2)

_started = time.monotonic()


def elapsed() -> float:
    return time.monotonic() - _started


def record(model: Capacitor, told: argparse.Namespace) -> Frames:
    # OpenMM compiles the tolerance in, so this saves its first timed run some of that.
    tolerances = told.ewald_tolerance, told.cg_tolerances[0]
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


def excess(errors: Line, allowed: Line) -> float:
    names = "force_error", "charge_error"
    return float(max(errors[name] / allowed[name] for name in names))


class Comparison:
    def __init__(self, told: argparse.Namespace) -> None:
        self.told, self.model = told, systems.capacitor(*told.size)
        self.frames = record(self.model, told)
        self.count = len(self.frames)
        with coulombd.connect("embedded", backend=told.backend) as connection:
            print(f"on {connection.device}; at_s is the time since the start")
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
            at_s=(4, ".1f"),
        )

    def measure(self, engine: Engine, name: str, tolerance: float) -> Line:
        line: Line = {"engine": name, "tolerance": tolerance}
        free = slice(self.model.water_atoms, None)
        line |= errors_of(first_pass(engine, self.count), self.exact, free)
        line |= timed(engine, self.count, self.told.seconds)
        if isinstance(engine, CoulombdEngine):
            line["iterations"] = np.mean(engine.iterations(there_and_back(self.count)))
        self.table.add(line | engine.plan() | {"at_s": elapsed()})
        return line

    def openmm_at(self, tolerance: float) -> Line:
        told = self.told
        system = systems.electrostatics(
            self.model, told.cutoff, told.ewald_tolerance, tolerance
        )
        engine = OpenMMEngine(system, self.frames, told.on_gpu)
        return self.measure(engine, "openmm", tolerance)

    def run_openmm(self) -> list[Line]:
        runs: list[Line] = []
        for tolerance in self.told.cg_tolerances:
            if runs and elapsed() > self.told.patience:
                print(f"OpenMM at {tolerance:g} is left out, for lack of time")
                continue
            try:
                runs.append(self.openmm_at(tolerance))
            except openmm.OpenMMException as error:  # floats may not reach a tolerance
                print(f"OpenMM at {tolerance:g} has failed: {error}")
        return runs

    def best_of(self, runs: list[Line]) -> Line:
        least = min((run["force_error"] for run in runs), default=np.inf)
        if not least <= MOST_OPENMM_ERROR * self.told.ewald_tolerance:
            sys.exit("OpenMM has no run that agrees with the reference")
        as_good = [run for run in runs if run["force_error"] <= SAME_ERROR * least]
        return min(as_good, key=lambda run: run["mean_us"])

    def match(self, rival: Line) -> Line:
        """Errors are about proportional to the tolerance."""
        memory = gpu_memory() if self.told.on_gpu else Memory()
        tolerance, matches = rival["force_error"], []
        with coulombd.connect("embedded", backend=self.told.backend) as connection:
            for _ in range(MOST_TRIALS):
                engine = CoulombdEngine(
                    self.model,
                    self.frames,
                    memory,
                    tolerance=tolerance,
                    connection=connection,
                )
                line = self.measure(engine, "coulombd", tolerance)
                if (share := excess(line, rival)) <= 1:
                    matches.append(line)
                    if share > 0.7:
                        break
                tolerance = float(np.clip(tolerance * 0.85 / share, *TOLERANCES))
        if not matches:
            sys.exit("coulombd has no run that is as accurate")
        return max(matches, key=lambda run: run["tolerance"])


def compare(told: argparse.Namespace) -> None:
    comparison = Comparison(told)
    runs = comparison.run_openmm()
    rival = comparison.best_of(runs)
    ours = comparison.match(rival)
    print(
        f"\ncoulombd at {ours['tolerance']:.1e}, against each run that is no more accurate:"
    )
    table = Columns(cg_tolerance=(7, ".1e"), ratio=(5, ".2f"), target=(2, ""))
    for run in runs:
        if excess(ours, run) <= 1:
            ratio = run["mean_us"] / ours["mean_us"]
            target = TARGET if run is rival else None
            table.add(
                {"cg_tolerance": run["tolerance"], "ratio": ratio, "target": target}
            )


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
        type=lambda text: [float(each) for each in text.split(",")],
        default=[1e-2, 1e-1, 1, 1e-4],
        help="OpenMM's, in kJ/mol/e (default 1e-2,1e-1,1,1e-4; the last is its own)",
    )
    add(
        "--patience",
        type=float,
        default=26,
        help="seconds after which no further run of OpenMM starts (default 26)",
    )
    told = parser.parse_args()
    told.on_gpu = told.backend == "cuda"
    told.size = (1, 1, 1) if told.small else (2, 3, 3)
    told.settling, told.frames = (2, 6) if told.small else (300, 60)
    return told


if __name__ == "__main__":
    compare(parse())
