"""Holds a build to what each release has promised:

    pytest tests/frozen --build build --backend cpu

A release's folder is made once, by record.py, and never changed.
"""

from pathlib import Path

import pytest
from running import NoDaemon, serve

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the build folder")
    parser.addoption("--backend", default="cpu", choices=("cpu", "cuda"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def build(pytestconfig):
    return Path(pytestconfig.getoption("build")).resolve()


@pytest.fixture(scope="session")
def endpoints(build, pytestconfig):
    backend = pytestconfig.getoption("backend")
    try:
        with serve(build, backend) as found:
            yield found
    except NoDaemon:
        if backend == "cuda":
            pytest.skip("the CUDA back end does not start")
        raise
