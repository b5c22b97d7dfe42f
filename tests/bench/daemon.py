"""A daemon of the benchmark's own, and what can be read of it from outside."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

SECONDS_TO_START, SECONDS_TO_END, SECONDS_BETWEEN_READINGS = 60, 20, 0.02


class Daemon(NamedTuple):
    endpoint: str
    pid: int

    def processor_seconds(self) -> float:
        """Of all its threads, in user and kernel mode."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running(build: Path, backend: str, environment: dict[str, str]) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        endpoint = f"unix:{socket}"
        process = subprocess.Popen(
            [build / "bin/coulombd", "--backend", backend, "--listen", endpoint],
            env=os.environ | environment,
            stdout=sys.stderr,
        )
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while not socket.exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the daemon did not start on {backend}")
                time.sleep(0.01)
            yield Daemon(endpoint, process.pid)
        finally:
            process.terminate()  # the tracer writes its last records on a clean exit
            try:
                process.wait(SECONDS_TO_END)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def tracing(build: Path, trace: Path) -> dict[str, str]:
    """The environment in which a daemon logs its kernels."""
    tracer = build / "lib/libkernel_tracer.so"
    if not tracer.exists():
        raise RuntimeError(f"{tracer} is missing: it is built only with CUDA and CUPTI")
    environment = {"CUDA_INJECTION64_PATH": str(tracer), "COULOMB_TRACE": str(trace)}
    # CUPTI is seldom on the loader's path, and the build may come from another machine.
    cuda = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    roots = [cuda, cuda / "extras/CUPTI"]
    roots += [root for folder in sys.path for root in Path(folder).glob("nvidia/cu*")]
    found = [path for root in roots for path in root.glob("lib*/libcupti.so.*")]
    return environment | ({"LD_PRELOAD": str(found[0])} if found else {})


def gpu_mib_in_use() -> float:
    query = ["--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return float(subprocess.check_output(["nvidia-smi", *query], timeout=20))


class Reading(NamedTuple):
    began_ns: int
    value: float
    ended_ns: int


@contextmanager
def watching(gauge: Callable[[], float]) -> Iterator[list[Reading]]:
    """Reads a gauge again and again, since a window is known only once it is over."""
    gauge()  # one that cannot work fails here, not in the thread
    readings = []
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(SECONDS_BETWEEN_READINGS):
            readings.append(Reading(time.monotonic_ns(), gauge(), time.monotonic_ns()))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield readings
    finally:
        is_over.set()
        thread.join()


def within(readings: list[Reading], window_ns: list[int]) -> list[Reading]:
    opened, closed = window_ns
    inside = [r for r in readings if opened <= r.began_ns and r.ended_ns <= closed]
    if not inside:
        raise RuntimeError("no reading fell within the timed steps; raise --seconds")
    return inside
