"""Runs the package from the source tree against a build, on OpenMM's platforms.

A test runs on the back end's first host. The mark `everywhere` adds its other hosts, and
`cpu_only` leaves the test out of the run on a GPU, where a context takes about a second.
"""

import os
import sys
from pathlib import Path

import pytest
from support.daemon import NO_GPU, can_use_gpu

SOURCE = Path(__file__).resolve().parents[2] / "client/python"
# A platform, and its precision or "daemon".
HOSTS = {
    "cpu": ["Reference", "Reference-daemon", "CPU", "OpenCL-mixed"],
    "cuda": ["CUDA-mixed", "CUDA-single", "CUDA-double", "CPU"],
}


def pytest_configure(config):
    library = Path(config.getoption("build")).resolve() / "lib/libcoulomb.so.1"
    os.environ["COULOMB_LIBRARY"] = str(library)
    os.environ.setdefault("OPENMM_CPU_THREADS", "1")
    sys.path.insert(0, str(SOURCE))
    config.addinivalue_line("markers", "everywhere: runs on all hosts of the back end")
    config.addinivalue_line("markers", "cpu_only: runs only with --backend=cpu")


def pytest_generate_tests(metafunc):
    if "host" in metafunc.fixturenames:
        hosts = HOSTS[metafunc.config.getoption("backend")]
        is_everywhere = metafunc.definition.get_closest_marker("everywhere")
        chosen = hosts if is_everywhere else hosts[:1]
        metafunc.parametrize("host", chosen, indirect=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("backend") != "cpu":
        items[:] = [item for item in items if not item.get_closest_marker("cpu_only")]


@pytest.fixture
def host(request, build, backend):
    from hosts import Host, has_platform

    platform, _, variant = request.param.partition("-")
    if backend == "cuda" and not can_use_gpu(build):
        pytest.skip(NO_GPU)
    if platform == "CUDA" and not has_platform(platform):
        pytest.skip(f"OpenMM has no CUDA platform: {NO_GPU}")
    if not has_platform(platform):
        pytest.skip(f"OpenMM has no {platform} platform")
    if variant == "daemon":
        endpoint = request.getfixturevalue("daemon").endpoint
        return Host(platform, None, {"backend": backend, "connection": endpoint})
    return Host(platform, variant or None, {"backend": backend})
