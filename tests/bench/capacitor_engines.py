"""OpenMM and coulombd as capacitor_speed.py steps them, through recorded frames."""

import importlib
import importlib.util
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import capacitor_system as systems
import coulombd
import numpy as np
import openmm
from capacitor_system import Capacitor
from numpy.typing import NDArray
from openmm_systems import Vectors, plain

Line = dict[str, Any]
Frames = NDArray[np.floating[Any]]

STEP_PS = 0.002


@dataclass
class Solution:
    forces: Vectors
    charges: Vectors


class Engine(Protocol):
    def step(self, frame: int) -> float:
        """Returns the seconds from positions on the device to forces there."""

    def solve(self, frame: int) -> Solution:
        """Steps too."""

    def plan(self) -> Line:
        """Its method, order, grid and cutoff."""


def context_of(
    system: openmm.System, integrator: openmm.Integrator, on_gpu: bool
) -> openmm.Context:
    platform = openmm.Platform.getPlatform("CUDA" if on_gpu else "CPU")
    properties = {"Precision": "mixed"} if on_gpu else {}
    return openmm.Context(system, integrator, platform, properties)


class OpenMMEngine:
    """An integrator that only sums the forces has them computed, and left where they are."""

    def __init__(self, system: openmm.System, frames: Frames, on_gpu: bool) -> None:
        self._frames, self._force = frames, system.getForce(0)
        self._integrator = openmm.CustomIntegrator(STEP_PS)
        self._integrator.addGlobalVariable("total", 0)
        self._integrator.addComputeSum("total", "f")
        self._context = context_of(system, self._integrator, on_gpu)
        self._system = system  # which owns the force

    def step(self, frame: int) -> float:
        self._context.setPositions(self._frames[frame].astype(np.float64))
        started = time.perf_counter()
        self._integrator.step(1)
        self._integrator.getGlobalVariable(0)  # waits for the GPU
        return time.perf_counter() - started

    def solve(self, frame: int) -> Solution:
        self.step(frame)
        forces = self._context.getState(forces=True).getForces(asNumpy=True)
        charges = self._force.getCharges(self._context)
        if openmm.unit.is_quantity(charges):
            charges = plain(charges)
        return Solution(np.array(plain(forces)), np.array(charges))

    def plan(self) -> Line:
        _, *grid = self._force.getPMEParametersInContext(self._context)
        cutoff = plain(self._force.getCutoffDistance())
        return {"method": "pme", "order": 5, "grid": grid, "cutoff": cutoff}


@dataclass
class Memory:
    """How arrays get to where coulombd's steps have them, and back."""

    put: Callable[[NDArray[Any]], Any] = np.asarray
    get: Callable[[Any], NDArray[Any]] = np.asarray


def gpu_memory() -> Memory:
    """Either framework makes the GPU's context current, for the engine to join."""
    if importlib.util.find_spec("cupy"):
        cupy = importlib.import_module("cupy")
        memory = Memory(cupy.asarray, cupy.asnumpy)
    else:
        torch = importlib.import_module("torch")
        memory = Memory(
            lambda array: torch.from_numpy(array).cuda(), lambda it: it.cpu().numpy()
        )
    memory.put(np.zeros(1))
    return memory


class CoulombdEngine:
    def __init__(
        self, model: Capacitor, frames: Frames, memory: Memory, **keywords: Any
    ) -> None:
        self._frames, self._memory = list(memory.put(frames)), memory
        self._system = coulombd.System(
            frames[0], **systems.description(model), dtype=frames.dtype, **keywords
        )
        self._problem = systems.problem(model, coulombd.COULOMB_CONSTANTS["kJ/mol-nm"])
        self._out = {
            "forces": memory.put(np.zeros_like(frames[0])),
            "charges": memory.put(np.zeros(len(frames[0]), frames.dtype)),
        }

    def _equilibrate(self, frame: int, energy: bool) -> coulombd.Result:
        return self._system.equilibrate(
            **self._problem, positions=self._frames[frame], energy=energy, out=self._out
        )

    def step(self, frame: int) -> float:
        started = time.perf_counter()
        self._equilibrate(frame, energy=False)
        return time.perf_counter() - started

    def solve(self, frame: int) -> Solution:
        self.step(frame)
        on_host = map(self._memory.get, self._out.values())
        return Solution(*(np.array(each, np.float64) for each in on_host))

    def iterations(self, frames: Iterator[int]) -> list[int]:
        return [self._equilibrate(frame, energy=True).iterations for frame in frames]

    def plan(self) -> Line:
        names = "method", "order", "grid", "cutoff", "precision"
        return {name: getattr(self._system.plan, name) for name in names}
