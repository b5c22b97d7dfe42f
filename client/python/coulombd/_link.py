"""Owns a C connection: who may call it, and when it and its systems are freed."""

import atexit
import os
import sys
import threading
import weakref
from _thread import LockType
from collections.abc import Callable
from ctypes import c_void_p
from typing import Protocol

from . import _abi
from ._errors import StateError
from ._library import check, library, word_for
from ._threads import Value, in_background, interruptibly, is_held_here

EMBEDDED = "embedded"

# After this, closing goes on in the background, since the daemon may hang.
_SECONDS_TO_CLOSE = 0.5

_process = os.getpid()


def _note_fork() -> None:
    global _process
    _process = os.getpid()


os.register_at_fork(after_in_child=_note_fork)


class Closable(Protocol):
    def let_go(self) -> None: ...


class Link:
    """Only the holder of the lock calls the library, and so frees anything.

    Closing just leaves a note. That makes it safe from finalizers and signal handlers,
    and while an interrupted call still holds the lock.

    An embedded engine cannot hang as a daemon can, and must not be left running by an
    interrupt. So it is called on the caller's own thread.
    """

    def __init__(self, handle: c_void_p, timeout: float) -> None:
        self.handle = handle
        self.timeout = timeout
        self.lock = threading.RLock()
        self.is_closed = False
        self._process = _process
        self._allowed: float | None = None
        self._systems: dict[int | None, tuple[weakref.ref[Closable], object]] = {}
        self._unused: list[c_void_p] = []
        self.read_daemon()
        self._is_embedded = self.endpoint == EMBEDDED
        if self._is_embedded:
            _embedded.add(self)

    def read_daemon(self) -> None:
        """A recovery may change these. As copies, they can be read at any time."""
        server = _abi.ServerInfo()
        check(library.coulomb_get_server_info(self.handle, server))
        self.backend = word_for("backend", server.backend)
        self.device: str = server.device.decode(errors="replace")
        self.endpoint = os.fsdecode(library.coulomb_endpoint(self.handle))

    @property
    def is_inherited(self) -> bool:
        return self._process != _process

    def check(self) -> None:
        """Call this before taking the lock, which a fork may have left locked."""
        if self._process != _process:
            raise StateError("a forked process must open a connection of its own")
        if self.is_closed:
            raise StateError("the connection is closed")

    def allow(self, seconds: float) -> None:
        """Sets the library's timeout. The caller holds the lock."""
        if seconds != self._allowed:
            self._allowed = None  # in case of an interrupt
            library.coulomb_set_timeout(self.handle, seconds)
            self._allowed = seconds

    def call(self, work: Callable[[], Value]) -> Value:
        """Runs work that may block in the library."""
        self.check()
        is_nested = is_held_here(self.lock)
        is_wanted = True

        def locked() -> Value:
            with self.lock:
                if not is_nested:
                    self._free_unused()
                self.check()
                if not is_wanted:
                    raise StateError("the call was interrupted")
                self.allow(self.timeout)
                value = work()
                self.read_daemon()
                return value

        try:
            return locked() if is_nested or self._is_embedded else interruptibly(locked)
        finally:
            is_wanted = False

    def adopt(
        self, handle: c_void_p, system: Closable, memory: object, in_use: object
    ) -> None:
        """The system is destroyed once nothing refers to its memory.

        in_use is held until then, for the arrays that a step in flight may still write.
        """
        self._systems[handle.value] = weakref.ref(system), in_use
        weakref.finalize(memory, self._retire, handle).atexit = False

    def let_go(self) -> None:
        self.is_closed = True
        for reference, _ in list(self._systems.values()):
            if system := reference():
                system.let_go()
        if not self.is_inherited:
            self._tidy_soon()

    def settle(self) -> None:
        """Gives what has been let go a moment to be freed."""
        if not self.is_inherited and (unfinished := self._tidy_soon()):
            unfinished.acquire(timeout=_SECONDS_TO_CLOSE)

    def _retire(self, handle: c_void_p) -> None:
        if not self.is_inherited:
            self._unused.append(handle)
            self._tidy_soon()

    def _tidy_soon(self) -> LockType | None:
        """Never waits for the lock. Returns what in_background() does."""
        if (
            self._is_embedded
            and not is_held_here(self.lock)
            and not sys.is_finalizing()
        ):
            try:
                if self.lock.acquire(blocking=False):
                    self._free_unused()
                    return None
            finally:
                if is_held_here(self.lock):
                    self.lock.release()
        return in_background(self._tidy)

    def _tidy(self) -> None:
        with self.lock:
            self._free_unused()

    def _free_unused(self) -> None:
        while self._unused:
            handle = self._unused.pop()
            try:
                library.coulomb_destroy(handle)
            finally:
                del self._systems[handle.value]
        if self.is_closed and not self._systems:
            handle, self.handle = self.handle, c_void_p()
            library.coulomb_disconnect(handle)


_embedded: weakref.WeakSet[Link] = weakref.WeakSet()


@atexit.register
def _keep_other_threads_out() -> None:
    """Exiting unloads CUDA, which would crash a thread that is still in the engine."""
    for link in list(_embedded):
        if not link.is_inherited:
            link.lock.acquire()
