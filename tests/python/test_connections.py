"""Finding a daemon."""

import socket
import subprocess

import coulombd
import pytest
from support.daemon import Daemon


def test_what_it_tells(daemon, backend, connection):
    report = connection.report()
    assert report["pid"] == daemon.process.pid
    assert connection.backend == report["backend"] == backend
    assert (connection.endpoint, connection.device) == (
        daemon.endpoint,
        report["device"],
    )


def test_default_is_shared(daemon):
    system = coulombd.System([[0, 0, 0]], [1])
    assert system.connection is coulombd.default_connection()
    assert system.connection.endpoint == daemon.endpoint


def test_named_daemon_is_never_replaced(tmp_path):
    with pytest.raises(ConnectionError, match="nothing.sock") as caught:
        coulombd.connect(f"unix:{tmp_path}/nothing.sock")
    assert caught.value.status == "no-server"


def test_other_backend_is_refused(backend):
    with pytest.raises(coulombd.UnsupportedError, match=f"has the {backend} back end"):
        coulombd.connect(backend={"cpu": "cuda", "cuda": "cpu"}[backend])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"backend": "gpu"}, "the choices are: auto, cuda, cpu"),
        ({"timeout": 0}, "timeout must be positive"),
        ({"timeout": float("nan")}, "timeout must be positive"),
        ({"endpoint": "private\0"}, "null character"),
        ({"endpoint": "pigeon"}, "pigeon"),
    ],
)
def test_bad_arguments(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        coulombd.connect(**keywords)


def test_keys(build, backend, tmp_path):
    for name in ("server", "client", "stranger"):
        command = [build / "bin/coulomb", "keygen", name]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with socket.socket() as finder:
        finder.bind(("127.0.0.1", 0))
        endpoint = f"tcp://127.0.0.1:{finder.getsockname()[1]}"
    flags = ["--listen", endpoint, "--secret-key", tmp_path / "server.key"]
    flags += ["--allowed-keys", tmp_path / "client.pub"]

    def connect(name):
        return coulombd.connect(
            endpoint, key_file=tmp_path / name, server_key_file=tmp_path / "server.pub"
        )

    with Daemon(build, backend, *flags) as daemon:
        coulombd.connect(daemon.endpoint).close()  # it now listens everywhere
        with connect("client.key") as connection:
            assert connection.report()["pid"] == daemon.process.pid
        with pytest.raises(PermissionError, match="does not allow"):
            connect("stranger.key")
