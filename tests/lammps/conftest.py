"""Runs the `lmp` and `mpiexec` on the PATH with a build's plugin."""

import os
import shutil

import pytest
from host import Host, plugin_of


def pytest_addoption(parser):
    parser.addoption("--peptide", help="LAMMPS's examples/peptide")


@pytest.fixture(scope="session")
def lammps(build, daemon, tmp_path_factory):
    for program in ("lmp", "mpiexec"):
        if not shutil.which(program):
            pytest.skip(f"no {program}")
    if not plugin_of(build).exists():
        pytest.skip("the build has no LAMMPS plugin")
    os.environ["XDG_RUNTIME_DIR"] = daemon.folder.name  # which has no user's socket
    return Host(build, tmp_path_factory.mktemp("lammps"), daemon.endpoint)
