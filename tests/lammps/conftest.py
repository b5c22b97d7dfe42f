"""Runs the `lmp` and `mpiexec` on the PATH with a build's plugin:

    pytest tests/lammps --build build --backend cpu --peptide FOLDER [--full]

FOLDER is LAMMPS's examples/peptide. One daemon serves all tests.
"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from host import Daemon, Host, NoDaemon, plugin_of


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the build folder")
    parser.addoption("--backend", default="cpu", choices=("cpu", "cuda"))
    parser.addoption("--peptide", help="LAMMPS's examples/peptide")
    parser.addoption(
        "--full", action="store_true", help="every trajectory on 1, 2 and 4 ranks"
    )


@pytest.fixture(scope="session")
def build(request):
    for program in ("lmp", "mpiexec"):
        if not shutil.which(program):
            pytest.skip(f"no {program}")
    folder = Path(request.config.getoption("build")).resolve()
    if not plugin_of(folder).exists():
        pytest.skip("the build has no LAMMPS plugin")
    return folder


@pytest.fixture(scope="session")
def backend(request):
    return request.config.getoption("backend")


@pytest.fixture(scope="session")
def lammps(build, backend, tmp_path_factory):
    for name in [name for name in os.environ if name.startswith("COULOMB_")]:
        del os.environ[name]
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    with tempfile.TemporaryDirectory(prefix="coulomb-lammps.") as runtime:
        os.environ["XDG_RUNTIME_DIR"] = runtime
        try:
            with Daemon(build, backend) as daemon:
                yield Host(build, tmp_path_factory.mktemp("lammps"), daemon.endpoint)
        except NoDaemon:
            if backend == "cuda":
                pytest.skip("the CUDA back end does not start")
            raise
