"""Connections to a daemon, or to the engine in this process."""

from __future__ import annotations

import functools
import itertools
import json
import logging
import os
import threading
import weakref
from ctypes import c_char_p, c_void_p
from typing import Any, NoReturn, Self

from . import _abi
from ._arguments import real_number
from ._errors import InvalidError, StateError, UnsupportedError
from ._library import c_text, check, library
from ._link import EMBEDDED, Link
from ._threads import interruptibly

_BACKENDS = {
    "auto": _abi.BACKEND_AUTO,
    "cuda": _abi.BACKEND_CUDA,
    "cpu": _abi.BACKEND_CPU,
}


class Connection:
    """A connection to an engine, as made by connect(). Threads may share it."""

    _link: Link
    _number: int  # stands for it where only numbers can go, as in a compiled graph

    def __init__(self) -> None:
        raise TypeError("use coulombd.connect() to make a Connection")

    @classmethod
    def _open(cls, options: _abi.ConnectOptions) -> Connection:
        handle = c_void_p()
        try:
            check(library.coulomb_connect(options, handle))
        except BaseException:  # Ctrl-C is raised only once the call has returned
            library.coulomb_disconnect(handle)
            raise
        self = cls.__new__(cls)
        self._link = Link(handle, options.timeout)
        self._number = next(_numbers)
        _by_number[self._number] = self
        weakref.finalize(self, self._link.let_go).atexit = False
        return self

    @property
    def backend(self) -> str:
        """The back end in use: "cuda" or "cpu"."""
        return self._link.backend

    @property
    def device(self) -> str:
        """The name of the daemon's GPU or processor."""
        return self._link.device

    @property
    def endpoint(self) -> str:
        """Where the daemon is, or "private" or "embedded"."""
        return self._link.endpoint

    @property
    def timeout(self) -> float:
        """The seconds that each call may take."""
        return self._link.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._link.timeout = _checked_timeout(seconds)

    @property
    def closed(self) -> bool:
        """Also true in a forked process."""
        return self._link.is_closed or self._link.is_inherited

    def report(self) -> dict[str, Any]:
        """The daemon's device, clients, systems, memory and caches."""
        link = self._link

        def fetch() -> bytes:
            text = c_char_p()
            check(library.coulomb_get_report(link.handle, text))
            return text.value or b""

        report: dict[str, Any] = json.loads(link.call(fetch))
        return report

    def close(self) -> None:
        """Closes its systems too, and ends a private daemon or an embedded engine."""
        self._link.let_go()
        self._link.settle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a coulombd.Connection cannot be pickled or copied")

    def __repr__(self) -> str:
        state = "closed" if self.closed else self.backend
        return f"<coulombd.Connection to {self.endpoint}, {state}>"


_numbers = itertools.count(1)
_by_number: weakref.WeakValueDictionary[int, Connection] = weakref.WeakValueDictionary()


def numbered_connection(number: int) -> Connection | None:
    """None for 0."""
    connection = _by_number.get(number)
    if number and connection is None:
        raise StateError("the connection that this graph was made with is gone")
    return connection


def _checked_timeout(seconds: float) -> float:
    seconds = real_number("timeout", seconds)
    if not seconds > 0:
        raise InvalidError(f"the timeout must be positive, not {seconds:g}")
    return seconds


@functools.cache
def _announce_private_daemon(backend: str) -> None:
    logging.getLogger("coulombd").warning(
        "coulombd: no daemon is running, so a private one was started (back end: %s)",
        backend,
    )


def connect(
    endpoint: str | None = None,
    *,
    backend: str = "auto",
    timeout: float = 600.0,
    recover: bool = True,
    key_file: str | os.PathLike[str] | None = None,
    server_key_file: str | os.PathLike[str] | None = None,
    private_listen: str | None = None,
) -> Connection:
    """Connects to a daemon.

    endpoint is "unix:PATH", "ipc://PATH", "tcp://HOST:PORT" or "private". Without one
    this tries $COULOMB_SERVER, then the user's and the machine's daemons, and then
    starts a private one. A daemon on another backend than "cuda" or "cpu", if one is
    named, is refused. timeout is the seconds that each call may take. Unless recover is
    false, a call that loses its daemon waits for one to come back. The key files are
    for tcp://. Other processes can reach a private daemon at private_listen.

    The endpoint "embedded" needs no daemon. It runs the engine in this process, in the
    calling thread's current CUDA context.
    """
    if backend not in _BACKENDS:
        raise UnsupportedError(
            f"backend {backend!r} is not supported; the choices are: "
            + ", ".join(_BACKENDS)
        )
    options = _abi.ConnectOptions(
        endpoint=c_text("endpoint", endpoint),
        timeout=_checked_timeout(timeout),
        backend=_BACKENDS[backend],
        flags=_abi.CONNECT_OR_START | (0 if recover else _abi.CONNECT_NO_RECOVERY),
        key_file=c_text("key_file", key_file),
        server_key_file=c_text("server_key_file", server_key_file),
        private_listen=c_text("private_listen", private_listen),
    )
    named = endpoint if endpoint is not None else os.environ.get("COULOMB_SERVER")
    if named == EMBEDDED:  # a helper thread would have another CUDA context
        return Connection._open(options)
    connection = interruptibly(lambda: Connection._open(options))
    if not named and connection.endpoint == "private":
        _announce_private_daemon(connection.backend)
    return connection


_default: Connection | None = None
_default_lock = threading.RLock()


def _renew_lock() -> None:
    global _default_lock
    _default_lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def default_connection() -> Connection:
    """This process's own connect(), made on first use and again after it is closed."""
    global _default
    with _default_lock:
        if _default is None or _default.closed:
            _default = connect()
        return _default


def given_or_default(connection: Connection | None) -> Connection:
    if connection is None:
        return default_connection()
    if not isinstance(connection, Connection):
        raise TypeError(f"connection must come from connect(), not be {connection!r}")
    return connection
