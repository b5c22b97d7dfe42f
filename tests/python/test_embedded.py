"""The engine in the caller's process."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close, cloud, direct_sum
from coulombd._library import library
from programs import check_dynamics, run_python

POSITIONS, CHARGES, CELL = cloud()


@pytest.fixture
def embedded(backend):
    with coulombd.connect("embedded", backend=backend) as connected:
        yield connected


def make(connection):
    return coulombd.System(
        POSITIONS, CHARGES, coulomb_constant=1, tolerance=1e-9, connection=connection
    )


def test_it_gives_a_daemons_bits(embedded, connection, backend):
    ours, theirs = (
        coulombd.evaluate(POSITIONS, CHARGES, CELL, potentials=True, connection=each)
        for each in (embedded, connection)
    )
    assert (embedded.endpoint, embedded.backend) == ("embedded", backend)
    assert ours.energy == theirs.energy
    assert np.array_equal(ours.forces, theirs.forces)
    assert np.array_equal(ours.potentials, theirs.potentials)


def test_batches_buffers_and_refusals(embedded):
    forces = direct_sum(POSITIONS, CHARGES)[1]
    batch = coulombd.evaluate_batch(
        POSITIONS, CHARGES, [8], coulomb_constant=1, connection=embedded
    )
    assert_close(batch.forces, forces)
    system = make(embedded)
    system.buffers.positions *= 2
    assert_close(system.evaluate(in_place=True).forces, forces / 4)
    with pytest.raises(coulombd.UnsupportedError, match="members need a daemon"):
        coulombd.System(POSITIONS, CHARGES, members=2, connection=embedded)


def test_the_variable_names_it_and_no_child_is_started():
    ended = run_python(
        """
        assert is_right(make())
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print(coulombd.default_connection().endpoint)
        print({"torch", "cupy", "jax"} & set(sys.modules))
        """,
        COULOMB_SERVER="embedded",
    )
    assert (ended.stdout, ended.stderr) == ("embedded\nset()\n", "")


@pytest.mark.parametrize("endpoint", ["embedded", None])
def test_it_is_called_on_the_callers_thread(monkeypatch, backend, endpoint):
    """A CUDA context is current for one thread only."""
    threads = {}

    def watch(name):
        call = getattr(library, f"coulomb_{name}")

        def watched(*arguments):
            threads.setdefault(name, []).append(threading.get_ident())
            return call(*arguments)

        monkeypatch.setattr(library, f"coulomb_{name}", watched)

    names = ("connect", "create", "destroy", "disconnect")
    for name in names:
        watch(name)
    monkeypatch.setenv("COULOMB_SERVER", "embedded")
    with coulombd.connect(endpoint, backend=backend) as connection:
        make(connection).close()
    assert all(threading.get_ident() in threads[name] for name in names)


def test_closing_and_garbage_free_a_system_in_flight(embedded):
    closed, dropped = make(embedded), make(embedded)
    closed.submit()
    dropped.submit()
    assert len(embedded.report()["systems"]) == 2
    closed.close()
    del dropped
    gc.collect()
    assert not embedded.report()["systems"]


def test_closing_under_a_stepping_thread(backend):
    forces = direct_sum(POSITIONS, CHARGES)[1]

    def step_until_closed(system):
        with pytest.raises(coulombd.StateError, match="closed"):
            while True:
                assert_close(system.evaluate(POSITIONS).forces, forces)

    with ThreadPoolExecutor(1) as pool:
        for _ in range(5):
            with coulombd.connect("embedded", backend=backend) as connection:
                system = make(connection)
                stepping = pool.submit(step_until_closed, system)
                system.evaluate()
            stepping.result()


def test_an_interrupted_creation_leaves_nothing(embedded, monkeypatch):
    create = library.coulomb_create

    def interrupted(*arguments):
        create(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(library, "coulomb_create", interrupted)
        make(embedded)
    assert not embedded.report()["systems"]


def test_ctrl_c_leaves_the_system_usable(backend):
    ended = run_python(f"""
        import signal
        system = make(coulombd.connect("embedded", backend="{backend}"))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for attempt in range(1, 30):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-4 * attempt)
                while True:
                    system.evaluate()
            except KeyboardInterrupt:
                print(is_right(system))
    """)
    assert ended.stdout == 29 * "True\n"


def test_a_forked_child_leaves_the_engine_alone(backend):
    ended = run_python(
        f"""
        system = make(coulombd.connect("embedded", backend="{backend}"))
        system.submit()
        if os.fork() == 0:
            try:
                system.wait()
            except coulombd.StateError as error:
                print(error)
            system.connection.close()
            del system
            sys.exit(not is_right(make(coulombd.connect("embedded", backend="cpu"))))
        assert os.wait()[1] == 0 and system.wait().energy < 0 and is_right(system)
        """,
        OMP_NUM_THREADS="2",
    )
    assert ended.stdout == "a forked process must open a connection of its own\n"


def test_exit_with_threads_in_the_engine(backend):
    ended = run_python(f"""
        connection = coulombd.connect("embedded", backend="{backend}")
        abandoned = make(connection)
        abandoned.submit()
        atexit.register(lambda: print(is_right(make(connection))))
        for work in (make(connection).evaluate, lambda: make(connection)):
            threading.Thread(target=all, args=[iter(work, None)], daemon=True).start()
    """)
    assert (ended.stdout, ended.stderr) == ("True\n", "")


def test_the_example_conserves_energy_on_the_cpu():
    pytest.importorskip("torch")
    check_dynamics("cpu", cells=3)
