"""Runs the `lmp` on the PATH, and reads its forces and timings."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Forces = NDArray[np.float64]

SECTIONS = ("Pair", "Bond", "Kspace", "Neigh", "Comm", "Modify", "Output", "Other")
STRIDE = 10  # steps of the warm-up, and between looks at the clock
SECONDS_TO_HANG = 120


class Failure(Exception):
    """LAMMPS or the plugin stopped the run."""


class Timing(NamedTuple):
    forces: Forces  # before the first step
    steps: int
    step_ms: float
    sections_ms: dict[str, float]  # means over the ranks


def rms(forces: Forces) -> float:
    return float(np.sqrt(3 * np.mean(np.square(forces))))


def recording_forces(script: str) -> str:
    """Fixes act in the order of their lines, so this one sees the forces before SHAKE does."""
    ours = "fix raw all store/force\n"
    first = re.search(r"(?m)^fix\s", script)
    at = first.start() if first else len(script)
    return f"""{script[:at]}{ours}{script[at:]}
run 0 post no
write_dump all custom forces f_raw[*] modify sort id format float %.9g
unfix raw
"""


@dataclass
class Lammps:
    folder: Path
    plugins: Path
    endpoint: str

    def run(self, script: str, ranks: int, *flags: str) -> str:
        """Returns the log."""
        (self.folder / "script").write_text(script)
        settings = {
            "COULOMB_SERVER": self.endpoint,
            "LAMMPS_PLUGIN_PATH": str(self.plugins),
            "MPIEXEC_TIMEOUT": str(SECONDS_TO_HANG),
            "OMP_NUM_THREADS": "1",
        }
        ended = subprocess.run(
            ["mpiexec", "-n", str(ranks), "lmp", "-in", "script", "-nocite", *flags],
            cwd=self.folder,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if ended.returncode:
            error = re.search(r"(?m)^ERROR[^:]*: (.*)", ended.stdout)
            raise Failure(error[1] if error else ended.stdout[-2000:])
        return ended.stdout

    def styles(self) -> set[str]:
        return set(self.run("", 1, "-help").split())

    def forces(self, script: str, ranks: int) -> Forces:
        self.run(recording_forces(script), ranks)
        return self._recorded_forces()

    def time(self, script: str, ranks: int, most_steps: int, seconds: int) -> Timing:
        runs = f"""
run {min(STRIDE, most_steps)} post no
timer timeout {seconds} every {STRIDE}
run {most_steps} pre no
"""
        log = self.run(recording_forces(script) + runs, ranks)
        log = log[log.rindex("Loop time of") :]
        words = log.split()  # Loop time of SECONDS on RANKS procs for STEPS steps
        steps = int(words[8])
        means = re.findall(rf"(?m)^({'|'.join(SECTIONS)}) *\|[^|]*\|([^|]*)", log)
        sections = {name: 1e3 * float(mean) / steps for name, mean in means}
        step_ms = 1e3 * float(words[3]) / steps
        return Timing(self._recorded_forces(), steps, step_ms, sections)

    def _recorded_forces(self) -> Forces:
        return np.loadtxt(self.folder / "forces", skiprows=9)
