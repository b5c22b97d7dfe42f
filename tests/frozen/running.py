"""Runs a build's daemon, and a release's client against the build's library."""

import subprocess
import tempfile
from contextlib import contextmanager


class NoDaemon(Exception):
    pass


@contextmanager
def serve(build, backend):
    """Yields the endpoints by carrier."""
    with tempfile.TemporaryDirectory(prefix="coulomb-frozen.") as folder:
        endpoints = {
            "local": f"unix:{folder}/local",
            "zeromq": f"ipc://{folder}/zeromq",
        }
        command = [build / "bin/coulombd", "--backend", backend]
        command += [f"--listen={endpoint}" for endpoint in endpoints.values()]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                if not any("listening at" in line for line in daemon.stderr):
                    raise NoDaemon
                yield endpoints
            finally:
                daemon.kill()


def start_client(release, build, endpoint, folder):
    library = build / "lib/libcoulomb.so.1"
    flags = [
        "-std=c11",
        "-Wall",
        "-Werror",
        f"-Wl,-rpath,{library.parent}",
        "-o",
        "client",
    ]
    subprocess.run(
        ["cc", release / "client.c", library, *flags], cwd=folder, check=True
    )
    return subprocess.Popen(
        ["./client", endpoint], cwd=folder, stdout=subprocess.PIPE, text=True
    )


def exported_symbols(build):
    """Each with its symbol version."""
    command = ["nm", "--dynamic", "--defined-only", build / "lib/libcoulomb.so.1"]
    table = map(str.split, subprocess.check_output(command, text=True).splitlines())
    return sorted(name for _, kind, name in table if kind != "A")
