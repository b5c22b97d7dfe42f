"""Runs the package from the source tree against a build:

    pytest tests/python --build build --backend cpu

One daemon serves all tests. $COULOMB_SERVER names it, so it is also behind the default
connection and those of child processes.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2] / "client/python"


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the build folder")
    parser.addoption("--backend", default="cpu", choices=("cpu", "cuda"))


def pytest_configure(config):
    for name in [name for name in os.environ if name.startswith("COULOMB_")]:
        del os.environ[name]
    library = Path(config.getoption("build")).resolve() / "lib/libcoulomb.so.1"
    os.environ["COULOMB_LIBRARY"] = str(library)
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(SOURCE), os.environ.get("PYTHONPATH")])
    )
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.path.insert(0, str(SOURCE))


class Daemon:
    """A daemon with a unix: and an ipc:// endpoint in a folder of its own."""

    def __init__(self, build, backend, *flags):
        self.folder = tempfile.TemporaryDirectory(prefix="coulomb-python.")
        self.path = f"{self.folder.name}/local.sock"
        self.endpoint = f"unix:{self.path}"
        self.zeromq_endpoint = f"ipc://{self.folder.name}/zeromq.sock"
        self.command = [
            *(build / "bin/coulombd", "--backend", backend, "--log-level", "error"),
            *("--listen", self.zeromq_endpoint, "--listen", self.endpoint, *flags),
        ]

    def start(self):
        """Returns whether it came up."""
        self.process = subprocess.Popen(self.command)
        while self.process.poll() is None:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self.path) == 0:
                    return True
            time.sleep(0.005)
        return False

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        # Without WNOWAIT, pausing a paused daemon would wait for ever.
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOWAIT)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        if not self.start():
            self.folder.cleanup()
            if "cuda" in self.command:
                pytest.skip("the CUDA back end does not start")
            pytest.fail("the daemon does not start")
        return self

    def __exit__(self, *exception):
        self.kill()
        self.folder.cleanup()


@pytest.fixture(scope="session")
def build():
    return Path(os.environ["COULOMB_LIBRARY"]).parents[1]


@pytest.fixture(scope="session")
def backend(pytestconfig):
    return pytestconfig.getoption("backend")


@pytest.fixture(scope="session", autouse=True)
def daemon(build, backend):
    """The shared daemon."""
    with Daemon(build, backend) as shared:
        os.environ["COULOMB_SERVER"] = shared.endpoint
        yield shared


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
