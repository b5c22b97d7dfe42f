"""Runs the package from the source tree against a build."""

import os
import sys
from pathlib import Path

import pytest
from support.daemon import Daemon

SOURCE = Path(__file__).resolve().parents[2] / "client/python"


def pytest_configure(config):
    library = Path(config.getoption("build")).resolve() / "lib/libcoulomb.so.1"
    os.environ["COULOMB_LIBRARY"] = str(library)
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(SOURCE), os.environ.get("PYTHONPATH")])
    )
    sys.path.insert(0, str(SOURCE))


@pytest.fixture(scope="session", autouse=True)
def default_server(daemon):
    """Puts the shared daemon behind the default connection, also of child processes."""
    os.environ["COULOMB_SERVER"] = daemon.endpoint


@pytest.fixture
def own_daemon(build, backend):
    """A daemon to pause or kill."""
    with Daemon(build, backend) as own:
        yield own


@pytest.fixture
def connection(daemon, backend):
    import coulombd

    with coulombd.connect(daemon.endpoint, backend=backend, timeout=120) as connected:
        yield connected


@pytest.fixture(scope="module", params=["embedded", "daemon"])
def engine(request, daemon, backend):
    """A connection of each kind."""
    import coulombd

    endpoint = "embedded" if request.param == "embedded" else daemon.endpoint
    with coulombd.connect(endpoint, backend=backend, timeout=120) as connected:
        yield connected


@pytest.fixture
def put(backend):
    """Makes PyTorch's tensors, on the GPU if the back end is."""
    import torch

    if backend == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")

    def put(values, dtype=None):
        if isinstance(values, dict):
            return {name: put(each, dtype) for name, each in values.items()}
        return torch.tensor(values, dtype=dtype, device=backend)

    return put
