"""What the folders frozen, lammps and python share. Run one at a time:

pytest tests/python --build build --backend cpu
"""

import os
from pathlib import Path

import pytest
from support.daemon import Daemon

for name in [name for name in os.environ if name.startswith("COULOMB_")]:
    del os.environ[name]
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the build folder")
    parser.addoption("--backend", default="cpu", choices=("cpu", "cuda"))


@pytest.fixture(scope="session")
def build(pytestconfig):
    return Path(pytestconfig.getoption("build")).resolve()


@pytest.fixture(scope="session")
def backend(pytestconfig):
    return pytestconfig.getoption("backend")


@pytest.fixture(scope="session")
def daemon(build, backend):
    """The one that serves all tests."""
    with Daemon(build, backend) as shared:
        yield shared
