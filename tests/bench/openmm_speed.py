"""Times whole OpenMM simulations, stock and with coulombd, and prints a JSON line for each.

The proteins are read from OpenMM's examples/benchmarks. The section prepare only fills
--prepared, and needs no GPU. What fails is printed as a line with the key "failed", and
the rest goes on.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openmm
import openmm_systems as systems
from openmm_systems import NONBONDED_GROUP, Model, Vectors, forces_of, plain

Line = dict[str, Any]
Advance = Callable[[openmm.Context, int], None]

ENGINES = ["stock", "coulombd"]
SYSTEMS = ["dhfr", "dhfr-npt", "apoa1", "apoa1-npt", "w96k", "w1m", "charmm"]
KELVIN, FRICTION, BAR, SEED = 300, 1, 1, 1
KT = 0.008314462618 * KELVIN
STEP_PS, DRIFT_STEP_PS, DRIFT_CONSTRAINT_TOLERANCE = 0.004, 0.002, 1e-8
# Stock OpenMM sorts its atoms every 250 steps. Five blocks of a multiple of 50 steps give
# that its exact share.
BLOCKS, BLOCK_MULTIPLE = 5, 50
DRIFT_BLOCKS, DRIFT_SAMPLES = 10, 500
ALCHEMICAL_RESIDUES, ALCHEMICAL_PERIOD = range(20, 25), 2000
# The reference takes the first of these whose mesh is small enough. On a GPU, one of 1.5e8
# points gives nonsense.
REFERENCE_TOLERANCES = [1e-7, 1e-6, 1e-5, 3e-5]
REFERENCE_POINTS = {"gpu": 1e8, "host": 5e6}


def langevin() -> openmm.Integrator:
    integrator = openmm.LangevinMiddleIntegrator(KELVIN, FRICTION, STEP_PS)
    integrator.setRandomNumberSeed(SEED)
    return integrator


def verlet() -> openmm.Integrator:
    integrator = openmm.VerletIntegrator(DRIFT_STEP_PS)
    integrator.setConstraintTolerance(DRIFT_CONSTRAINT_TOLERANCE)
    return integrator


@dataclass
class Bench:
    told: argparse.Namespace
    section: str = ""
    has_failed: bool = False

    def emit(self, line: Line) -> None:
        about = {"section": self.section, "platform": self.told.platform}
        if self.is_on_gpu():
            about["precision"] = self.told.precision
        print(json.dumps(about | self.told.options | line), flush=True)

    @contextmanager
    def surviving(self, **about: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except (OSError, RuntimeError, ValueError, openmm.OpenMMException) as error:
            self.has_failed = True
            self.emit(about | {"failed": str(error)})
        took = f"took {time.monotonic() - started:.1f} s"
        print(self.section, *about.values(), took, file=sys.stderr)

    def is_on_gpu(self) -> bool:
        return self.told.platform not in ("Reference", "CPU")

    def load(self, name: str) -> Model:
        return systems.load(name, self.told.inputs, self.told.prepared)

    def context(
        self, system: openmm.System, integrator: openmm.Integrator, precision: str
    ) -> openmm.Context:
        if self.is_on_gpu():
            name, properties = self.told.platform, {"Precision": precision}
        else:
            name = "Reference" if precision == "double" else self.told.platform
            properties = {}
        platform = openmm.Platform.getPlatform(name)
        return openmm.Context(system, integrator, platform, properties)

    def start(
        self, model: Model, make_integrator: Callable[[], openmm.Integrator]
    ) -> dict[str, openmm.Context]:
        """A context for each engine, with the same start. The model is left unmarked.

        They share the system, because a copy of a large one takes many seconds.
        """
        contexts = {}
        for engine in self.told.engines:
            integrator = make_integrator()
            if engine == "stock":
                context = self.context(model.system, integrator, self.told.precision)
            else:
                context = self.marked_context(model.system, integrator)
            context.setPositions(model.positions)
            context.applyConstraints(integrator.getConstraintTolerance())
            context.setVelocitiesToTemperature(KELVIN, SEED)
            contexts[engine] = context
        return contexts

    def marked_context(
        self, system: openmm.System, integrator: openmm.Integrator
    ) -> openmm.Context:
        from coulombd.openmm import is_active, use_coulombd

        forces = forces_of(system, openmm.NonbondedForce, openmm.CustomNonbondedForce)
        names = [force.getName() for force in forces]
        use_coulombd(system, **self.told.options)
        try:
            context = self.context(system, integrator, self.told.precision)
            for force, name in zip(forces, names):
                if not is_active(context, force):
                    raise RuntimeError(f"coulombd has not taken over {name}")
            return context
        finally:
            for force, name in zip(forces, names):
                force.setName(name)


def integrate(context: openmm.Context, steps: int) -> None:
    context.getIntegrator().step(steps)


def timed(context: openmm.Context, steps: int, advance: Advance) -> float:
    """The energy is asked for to wait for the GPU, as in OpenMM's own benchmark."""
    started = time.perf_counter()
    advance(context, steps)
    energy = plain(context.getState(energy=True).getPotentialEnergy())
    if not math.isfinite(energy):
        raise RuntimeError("the simulation has blown up")
    return time.perf_counter() - started


def warm_up(context: openmm.Context, seconds: float, advance: Advance) -> int:
    """Runs for one or two blocks of that length, and returns the steps of a block."""
    timed(context, 1, advance)  # compiles and plans
    steps = 2
    while (took := timed(context, steps, advance)) < seconds / 2:
        steps *= 2
    steps = math.ceil(steps * seconds / took)
    return BLOCK_MULTIPLE * round(steps / BLOCK_MULTIPLE) or steps


def race(contexts: dict[str, openmm.Context], seconds: float, advance: Advance) -> Line:
    """Times the engines in alternating blocks. The figures are means, so rare costs count."""
    steps = {e: warm_up(c, seconds / BLOCKS, advance) for e, c in contexts.items()}
    blocks: dict[str, list[float]] = {engine: [] for engine in contexts}
    for _ in range(BLOCKS):
        for engine, context in contexts.items():
            took = timed(context, steps[engine], advance)
            blocks[engine].append(1e6 * took / steps[engine])
    line: Line = {}
    means = {engine: sum(times) / BLOCKS for engine, times in blocks.items()}
    for engine, mean in means.items():
        line[f"{engine}_ns_per_day"] = round(STEP_PS * 1e-3 * 86400e6 / mean, 2)
        line[f"{engine}_us"] = round(mean, 1)
        line[f"{engine}_blocks_us"] = [round(block, 1) for block in blocks[engine]]
        line[f"{engine}_steps"] = BLOCKS * steps[engine]
    if len(means) == len(ENGINES):
        line["ratio"] = round(means["stock"] / means["coulombd"], 3)
    return line


def mesh_points(force: openmm.NonbondedForce, cell: Vectors, tolerance: float) -> float:
    """By the rule in OpenMM's user guide."""
    alpha = math.sqrt(-math.log(2 * tolerance)) / plain(force.getCutoffDistance())
    return float(np.prod(2 * alpha * cell.diagonal() / (3 * tolerance**0.2)))


class Reference:
    """Stock OpenMM in double precision, at a tight Ewald tolerance."""

    def __init__(self, bench: Bench, system: openmm.System) -> None:
        (force,) = forces_of(system, openmm.NonbondedForce)
        cell = np.array([plain(row) for row in system.getDefaultPeriodicBoxVectors()])
        most = REFERENCE_POINTS["gpu" if bench.is_on_gpu() else "host"]
        self.tolerance = next(
            (t for t in REFERENCE_TOLERANCES if mesh_points(force, cell, t) <= most),
            REFERENCE_TOLERANCES[-1],
        )
        usual = force.getEwaldErrorTolerance()
        force.setEwaldErrorTolerance(self.tolerance)
        try:
            self.context = bench.context(system, verlet(), "double")
        finally:
            force.setEwaldErrorTolerance(usual)

    def errors(self, contexts: dict[str, openmm.Context]) -> Line:
        """Of the non-bonded force, on the last frame of the last engine.

        The frame is wrapped and rounded to float, so that all see the same positions.
        """
        *_, last = contexts.values()
        state = last.getState(positions=True, enforcePeriodicBox=True)
        cell, positions = (
            plain(array).astype(np.float32).astype(np.float64)
            for array in (state.getPeriodicBoxVectors(True), state.getPositions(True))
        )

        def forces_in(context: openmm.Context) -> Any:
            context.setPeriodicBoxVectors(*cell)
            context.setPositions(positions)
            state = context.getState(forces=True, groups={NONBONDED_GROUP})
            return plain(state.getForces(asNumpy=True))

        exact = forces_in(self.context)
        line = {"reference_tolerance": self.tolerance}
        for engine, context in contexts.items():
            error = np.linalg.norm(forces_in(context) - exact) / np.linalg.norm(exact)
            line[f"{engine}_error"] = float(f"{error:.3g}")
        return line


def speed(bench: Bench) -> None:
    """A system and its variant under a barostat share their model and reference."""
    loaded, model, reference = "", None, None
    for name in bench.told.systems or SYSTEMS:
        with bench.surviving(system=name):
            base = name.removesuffix("-npt")
            if model is None or base != loaded:
                model = reference = None
                loaded, model = base, bench.load(base)
            if not reference and not bench.told.no_errors:
                reference = Reference(bench, model.system)
            bench.emit({"system": name} | simulate(bench, name, model, reference))


def simulate(
    bench: Bench, name: str, model: Model, reference: Reference | None
) -> Line:
    line = {"atoms": len(model.positions)}
    if name.endswith("-npt"):
        line["barostat_interval"] = bench.told.barostat_interval
        barostat = openmm.MonteCarloBarostat(BAR, KELVIN, bench.told.barostat_interval)
        barostat.setRandomNumberSeed(SEED)
        model.system.addForce(barostat)
    contexts = {}
    try:
        contexts = bench.start(model, langevin)
        line |= race(contexts, bench.told.seconds, integrate)
        return line | (reference.errors(contexts) if reference else {})
    finally:
        contexts.clear()
        systems.remove_forces(model.system, openmm.MonteCarloBarostat)


def drift_of(context: openmm.Context, nanoseconds: float) -> Line:
    """The total energy wanders, so the slope's error comes from the slopes of blocks."""
    system = context.getSystem()
    freedoms = 3 * system.getNumParticles() - system.getNumConstraints()
    steps = round(1e3 * nanoseconds / DRIFT_STEP_PS)
    each_block = max(2, min(steps, DRIFT_SAMPLES) // DRIFT_BLOCKS)
    interval = max(1, steps // (each_block * DRIFT_BLOCKS))
    integrate(context, min(steps // 10, 1000))  # the start's strain relaxes
    energies = np.empty((DRIFT_BLOCKS, each_block))
    for sample in range(energies.size):
        integrate(context, interval)
        state = context.getState(energy=True)
        total = plain(state.getPotentialEnergy() + state.getKineticEnergy())
        energies.flat[sample] = total / KT / freedoms
    if not np.isfinite(energies).all():
        raise RuntimeError("the simulation has blown up")
    times = 1e-3 * DRIFT_STEP_PS * interval * np.arange(1, energies.size + 1)
    slope = np.polyfit(times, energies.ravel(), 1)[0]
    slopes = np.polyfit(times[:each_block], energies.T, 1)[0]
    error = slopes.std(ddof=1) / math.sqrt(DRIFT_BLOCKS)
    kinetic = plain(state.getKineticEnergy())
    return {
        "ns": round(times[-1], 6),
        "drift_kt_per_ns_per_dof": float(f"{slope:.3g}"),
        "standard_error": float(f"{error:.2g}"),
        "last_kelvin": round(2 * kinetic / freedoms / KT * KELVIN, 1),
    }


def drift(bench: Bench) -> None:
    for name in bench.told.systems or ["dhfr"]:
        with bench.surviving(system=name):
            model = bench.load(name)
            systems.remove_forces(model.system, openmm.CMMotionRemover)
            for engine, context in bench.start(model, verlet).items():
                figures = drift_of(context, bench.told.drift_ns)
                bench.emit({"system": name, "engine": engine} | figures)


def integrate_changing(context: openmm.Context, steps: int) -> None:
    """Swings lambda between 1 and 0.2, where the residues still keep other atoms out."""
    integrator, first = context.getIntegrator(), context.getStepCount()
    for step in range(first, first + steps):
        phase = 2 * math.pi * step / ALCHEMICAL_PERIOD
        context.setParameter("lambda", 0.6 + 0.4 * math.cos(phase))
        integrator.step(1)


def alchemy(bench: Bench) -> None:
    for name in bench.told.systems or ["dhfr"]:
        with bench.surviving(system=name):
            model = bench.load(name)
            atoms = systems.make_alchemical(model, ALCHEMICAL_RESIDUES, "lambda")
            contexts = bench.start(model, langevin)
            figures = race(contexts, bench.told.seconds, integrate_changing)
            bench.emit({"system": name, "changing_atoms": atoms} | figures)


def prepare(bench: Bench) -> None:
    names = {name.removesuffix("-npt") for name in bench.told.systems or SYSTEMS}
    for name in sorted(names & set(systems.PROTEINS)):
        with bench.surviving(system=name):
            bench.load(name)


SECTIONS = {"speed": speed, "alchemy": alchemy, "drift": drift, "prepare": prepare}


def parse() -> argparse.Namespace:
    def list_of(known: list[str]) -> Callable[[str], list[str]]:
        def split(text: str) -> list[str]:
            if unknown := set(text.split(",")) - set(known):
                names = ", ".join(sorted(unknown))
                raise argparse.ArgumentTypeError(f"unknown: {names}")
            return text.split(",")

        return split

    names = [*systems.PROTEINS, *systems.WATERS]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--inputs", type=Path, help="OpenMM's examples/benchmarks")
    add("--prepared", type=Path, help="a folder that keeps the parametrised proteins")
    add(
        "--sections",
        type=list_of(list(SECTIONS)),
        default="speed,alchemy",
        help=f"of {', '.join(SECTIONS)}; by default the first two",
    )
    add(
        "--systems",
        type=list_of(names + [f"{name}-npt" for name in names]),
        help=f"in place of each section's own, of {', '.join(names)}; "
        "in the section speed, the suffix -npt adds a barostat",
    )
    add("--engines", type=list_of(ENGINES), default=ENGINES, help="stock, coulombd")
    add("--platform", default="CUDA", help="OpenMM's (default CUDA)")
    add("--precision", default="mixed", choices=("single", "mixed", "double"))
    add("--options", type=json.loads, default={}, help="for use_coulombd, as JSON")
    add("--seconds", type=float, default=1, help="for each figure (default 1)")
    add("--barostat-interval", type=int, default=100, help="in steps (default 100)")
    add("--drift-ns", type=float, default=1, help="the drift's length (default 1)")
    add("--no-errors", action="store_true", help="leave out the force errors")
    told = parser.parse_args()
    if "prepare" in told.sections and not told.prepared:
        parser.error("the section prepare needs --prepared")
    has_barostat = any(name.endswith("-npt") for name in told.systems or [])
    if has_barostat and {"alchemy", "drift"} & set(told.sections):
        parser.error("only the section speed takes a barostat: give --sections speed")
    return told


def main() -> None:
    bench = Bench(parse())
    for name in bench.told.sections:
        bench.section = name
        SECTIONS[name](bench)
    sys.exit(bench.has_failed)


if __name__ == "__main__":
    main()
