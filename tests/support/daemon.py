"""A build's daemon, for the tests that pytest runs."""

import os
import signal
import subprocess
import tempfile
import time

import pytest

GPU_DEVICES = ["/dev/nvidiactl", "/dev/dxg"]
NO_GPU = "there is no GPU, or the CUDA back end was not built"


def can_use_gpu(build):
    """As in harness.c. It does not ask the daemon, whose failure must not pass for a skip."""
    has_module = (build / "lib/coulombd/cuda.so").exists()
    return has_module and any(map(os.path.exists, GPU_DEVICES))


class Daemon:
    """It has a unix: and an ipc:// endpoint in a folder of its own."""

    def __init__(self, build, backend, *flags):
        if backend == "cuda" and not can_use_gpu(build):
            pytest.skip(NO_GPU)
        self.folder = tempfile.TemporaryDirectory(prefix="coulomb-pytest.")
        self.endpoint = f"unix:{self.folder.name}/local.sock"
        self.zeromq_endpoint = f"ipc://{self.folder.name}/zeromq.sock"
        self.command = [
            *(build / "bin/coulombd", "--backend", backend, "--log-level", "error"),
            *("--listen", self.zeromq_endpoint, "--listen", self.endpoint, *flags),
        ]
        self.probe = [build / "bin/coulomb", "status", "--server", self.endpoint]

    def start(self):
        """Returns whether it came up. It listens before it knows, so it must answer."""
        self.process = subprocess.Popen(self.command)
        while self.process.poll() is None:
            if not subprocess.run(
                self.probe, capture_output=True, check=False
            ).returncode:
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
            pytest.fail(
                f"the daemon ended at its start, with status {self.process.returncode}"
            )
        return self

    def __exit__(self, *exception):
        self.kill()
        self.folder.cleanup()
