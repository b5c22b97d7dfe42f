"""Runs LAMMPS scripts, and compares what they measured."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MODES = {"long-range": "", "whole": "pairs yes"}
PRESSURES = ["pxx", "pyy", "pzz", "pxy", "pxz", "pyz"]
THERMO = ["pe", "evdwl", "ecoul", "elong", "vol", *PRESSURES]


def plugin_of(build):
    return build / "lib/coulombd/coulombdplugin.so"


def rms(vectors):
    return np.sqrt(np.mean(np.square(vectors)) * 3)


@dataclass
class State:
    """The thermo values and the atoms at a script's line MEASURE."""

    thermo: dict
    atoms: (
        np.ndarray
    )  # by ID: the ID, the unwrapped position, the force and any further columns

    positions = property(lambda self: self.atoms[:, 1:4])
    forces = property(lambda self: self.atoms[:, 4:7])
    further = property(lambda self: self.atoms[:, 7:])
    coulomb = property(lambda self: self.thermo["ecoul"] + self.thermo["elong"])
    pressure = property(lambda self: np.array([self.thermo[key] for key in PRESSURES]))


@dataclass
class Outcome:
    status: int
    log: str
    states: list


def expand(script):
    """THERMO asks for the values that a line `MEASURE [COLUMN]...` then records."""
    values = " ".join(f"$({key}:%.17g)" for key in THERMO)
    script = script.replace("THERMO", f"thermo_style custom step {' '.join(THERMO)}")
    measure = (
        f'print "{values}" append thermo screen no\n'
        r"write_dump all custom atoms id xu yu zu fx fy fz\1 "
        "modify sort id append yes format float %.17g"
    )
    return re.sub("MEASURE(.*)", measure, script)


def read_states(folder):
    if not (folder / "atoms").exists():
        return []
    frames = (folder / "atoms").read_text().split("ITEM: TIMESTEP")[1:]
    tables = [frame.split("ITEM: ATOMS")[1].splitlines()[1:] for frame in frames]
    rows = np.loadtxt(folder / "thermo", ndmin=2)
    return [
        State(dict(zip(THERMO, row)), np.loadtxt(table, ndmin=2))
        for row, table in zip(rows, tables, strict=True)
    ]


class Host:
    def __init__(self, build, folder, endpoint):
        self.plugin, self.folder, self.endpoint = plugin_of(build), folder, endpoint

    def attempt(self, script, ranks=1, files=None, flags=(), environment=None):
        """Runs the script in a new folder with these files."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        files = {"script": f"{expand(script)}\n", **(files or {})}
        for name, text in files.items():
            (folder / name).write_text(text)
        settings = (
            {"COULOMB_SERVER": self.endpoint} if environment is None else environment
        )
        ended = subprocess.run(
            [
                "mpiexec",
                "-n",
                str(ranks),
                "lmp",
                "-in",
                "script",
                "-nocite",
                "-nonbuf",
                *flags,
            ],
            cwd=folder,
            env={
                **os.environ,
                "MPIEXEC_TIMEOUT": "600",
                "LAMMPS_PLUGIN_PATH": str(self.plugin.parent),
                **settings,
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return Outcome(ended.returncode, ended.stdout, read_states(folder))

    def run(self, *arguments, **options):
        outcome = self.attempt(*arguments, **options)
        assert outcome.status == 0, outcome.log[-3000:]
        return outcome
