"""Ctrl-C, timeouts and recovery, with a daemon that hangs or dies."""

import contextlib
import os
import signal
import sys
import threading

import coulombd
import pytest
from charge_sets import assert_close, cloud, direct_sum, eventually

POSITIONS, CHARGES, _ = cloud()
MOVED = cloud(1)[0]


def make(connection):
    return coulombd.System(
        POSITIONS, CHARGES, coulomb_constant=1, tolerance=1e-9, connection=connection
    )


def assert_right(result, positions):
    assert_close(result.forces, direct_sum(positions, CHARGES)[1])


def place_in_package():
    """The main thread's, if it is there. However slow it is, it must get there first."""
    frame = sys._current_frames()[threading.main_thread().ident]
    is_inside = frame.f_globals["__name__"].startswith("coulombd.")
    return is_inside and (frame.f_code, frame.f_lasti)


@contextlib.contextmanager
def signalled(daemon, handler):
    """Hangs the daemon and sends SIGINT. The thread that does so needs the GIL."""
    has_given_up, has_ended = threading.Event(), threading.Event()

    def press():
        earlier = None
        while not has_ended.wait(0.02):
            if (place := place_in_package()) and place == earlier:
                os.kill(os.getpid(), signal.SIGINT)
                break
            earlier = place
        if not has_ended.wait(10):
            has_given_up.set()
            daemon.resume()

    former = signal.signal(signal.SIGINT, handler)
    daemon.pause()
    finger = threading.Thread(target=press)
    finger.start()
    try:
        yield
    finally:
        has_ended.set()
        finger.join()
        signal.signal(signal.SIGINT, former)
    assert not has_given_up.is_set(), "the signal did not end the call"


def interrupt(daemon, call):
    with (
        signalled(daemon, signal.default_int_handler),
        pytest.raises(KeyboardInterrupt) as caught,
    ):
        call()
    return caught


@pytest.fixture(params=["endpoint", "zeromq_endpoint"])
def system(request, daemon):
    with coulombd.connect(getattr(daemon, request.param)) as connection:
        yield make(connection)
        daemon.resume()


CALLS = {
    "connect": lambda system: coulombd.connect(system.connection.endpoint),
    "create": lambda system: make(system.connection),
    "report": lambda system: system.connection.report(),
    "step": lambda system: system.evaluate(POSITIONS),
    "batch": lambda system: coulombd.evaluate_batch(
        POSITIONS, CHARGES, [8], connection=system.connection
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_leaves_all_usable_and_nothing_behind(daemon, backend, system, call):
    def holdings():
        report = system.connection.report()
        return report["client_count"], report["system_count"]

    before = holdings()
    kept_traceback = interrupt(daemon, lambda: CALLS[call](system))
    assert system.connection.backend == backend
    daemon.resume()
    assert_right(system.evaluate(MOVED), MOVED)
    eventually(lambda: all(now <= then for now, then in zip(holdings(), before)))
    del kept_traceback


def test_ctrl_c_behind_an_interrupted_call_and_then_closing(daemon, system):
    interrupt(daemon, system.connection.report)
    interrupt(daemon, system.evaluate)
    interrupt(daemon, lambda: make(system.connection))
    system.close()
    system.connection.close()
    assert system.closed and system.connection.closed


def test_interrupted_wait_goes_on(daemon, system):
    interrupt(daemon, lambda: system.evaluate(MOVED))
    daemon.resume()
    assert_right(system.wait(), MOVED)


def test_step_that_ends_as_ctrl_c_comes_is_kept(daemon, system):
    def press_then_resume():
        os.kill(os.getpid(), signal.SIGINT)
        daemon.resume()

    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    daemon.pause()
    system.submit(MOVED)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, press_then_resume).start()
        system.wait()
    signal.signal(signal.SIGINT, former)
    assert_right(system.wait(), MOVED)


def test_signal_handler_may_use_the_connection(daemon, system):
    seen = []

    def handler(*_):
        daemon.resume()
        seen.append(system.connection.report()["pid"])
        with pytest.raises(coulombd.StateError, match="already in a step"):
            system.evaluate()

    with signalled(daemon, handler):
        assert_right(system.evaluate(MOVED), MOVED)
    assert seen == [daemon.process.pid]


def test_timeouts(daemon, system):
    system.connection.timeout = 0.02
    daemon.pause()
    for call in (CALLS["report"], CALLS["create"], CALLS["batch"], CALLS["step"]):
        with pytest.raises(TimeoutError) as caught:
            call(system)
        assert caught.value.status == "timeout"
    daemon.resume()
    system.connection.timeout = float("inf")
    assert_right(system.wait(), POSITIONS)


def test_recovery_keeps_the_buffers(own_daemon):
    with coulombd.connect(own_daemon.endpoint) as connection:
        system = make(connection)
        positions = system.buffers.positions
        own_daemon.kill()
        positions[:] = MOVED
        system.submit()
        restart = threading.Timer(0.15, own_daemon.start)  # after a slice of the wait
        restart.start()
        result = system.wait()
        restart.join()  # its probe would wait minutes for a daemon that is killed under it
    assert "recovered" in result.notes
    assert_right(result, MOVED)


def test_without_recovery(own_daemon):
    with coulombd.connect(own_daemon.endpoint, recover=False) as connection:
        system = make(connection)
        own_daemon.kill()
        with pytest.raises(coulombd.DisconnectedError):
            system.evaluate()
