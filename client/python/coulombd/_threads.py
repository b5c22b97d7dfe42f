"""Keeps the main thread out of the library, where it would not notice Ctrl-C."""

import _thread
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")

# A signal that another thread has taken does not wake the main one.
_SECONDS_BETWEEN_LOOKS = 0.1


def is_held_here(lock: _thread.RLock) -> bool:
    """True in a signal handler or finalizer that has cut into the lock's holder."""
    return lock._is_owned()  # type: ignore[attr-defined, no-any-return]


def in_background(work: Callable[[], object]) -> _thread.LockType | None:
    """Returns a lock that is held until the work ends, or None if it cannot start.

    Unlike a threading.Thread, this may be started by a finalizer.
    """
    unfinished = _thread.allocate_lock()
    unfinished.acquire()

    def run() -> None:
        try:
            work()
        finally:
            unfinished.release()

    if sys.is_finalizing():
        return None
    try:
        _thread.start_new_thread(run, ())
    except RuntimeError:  # the interpreter is exiting, or is out of threads
        return None
    return unfinished


def interruptibly(work: Callable[[], Value]) -> Value:
    """After an interrupt the work goes on, and what it returns is dropped."""
    if threading.get_ident() != threading.main_thread().ident:
        return work()
    values: list[Value] = []
    failures: list[Exception] = []

    def run(values: list[Value] = values, failures: list[Exception] = failures) -> None:
        try:
            values.append(work())
        except Exception as failure:  # noqa: BLE001 - the caller raises it
            failures.append(failure)

    try:
        unfinished = in_background(run)
        if unfinished is None:
            return work()
        while not unfinished.acquire(timeout=_SECONDS_BETWEEN_LOOKS):
            pass
        if failures:
            raise failures.pop()
        return values.pop()
    finally:
        del run, values, failures  # a traceback must not keep what arrives later
