"""Closing, garbage, threads, forks and the interpreter's exit."""

import copy
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close, cloud, direct_sum, eventually
from programs import run_python

POSITIONS, CHARGES, _ = cloud()
FORCES = direct_sum(POSITIONS, CHARGES)[1]


def make(connection=None):
    return coulombd.System(
        POSITIONS, CHARGES, coulomb_constant=1, tolerance=1e-9, connection=connection
    )


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def test_closing_and_garbage_free_the_daemons_memory(own_daemon):
    with coulombd.connect(own_daemon.endpoint) as connection:
        closed, dropped = make(connection), make(connection)
        with pytest.raises(ValueError) as kept_traceback:
            closed.evaluate(POSITIONS * np.nan)
        result = closed.evaluate(POSITIONS)
        closed.submit()
        dropped.submit()
        assert connection.report()["system_count"] == 2
        closed.close()
        del dropped
        eventually(lambda: connection.report()["system_count"] == 0)
    assert kept_traceback.value.status == "invalid"
    assert_close(result.forces, FORCES)


@pytest.mark.parametrize("closes", [True, False])
def test_array_outlives_its_system_and_connection(backend, closes):
    connection = coulombd.connect("private", backend=backend)
    daemon = connection.report()["pid"]
    system = make(connection)
    row = system.evaluate(in_place=True).forces[3]
    view = memoryview(system.buffers.positions)
    if closes:
        system.close()
        connection.close()
    del system, connection
    gc.collect()
    assert_close(row, FORCES[3])
    row[:] = 0
    del row
    assert_close(np.asarray(view), POSITIONS, 0)
    del view
    eventually(lambda: not is_running(daemon))


def test_system_keeps_its_connection(daemon):
    system = make(coulombd.connect(daemon.endpoint))
    gc.collect()
    assert_close(system.evaluate().forces, FORCES)


@pytest.mark.parametrize("owner", ["system", "connection"])
def test_use_after_close(connection, backend, owner):
    system = make(connection)
    buffers = system.buffers
    system.submit()
    for _ in range(2):
        (system if owner == "system" else connection).close()
    assert system.closed and "closed" in repr(system)
    assert connection.closed == (owner == "connection")
    assert connection.backend == backend
    uses = [system.evaluate, system.submit, system.wait]
    uses += [lambda: system.plan, lambda: system.token, lambda: buffers.forces]
    if connection.closed:
        uses += [connection.report, lambda: make(connection)]
        uses += [lambda: coulombd.evaluate_batch([], [], [], connection=connection)]
    for use in uses:
        with pytest.raises(coulombd.StateError, match=f"the {owner} is closed"):
            use()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_handles_are_not_duplicated(connection, duplicate):
    system = make(connection)
    for handle in (connection, system, system.buffers):
        with pytest.raises(TypeError, match="cannot be pickled or copied"):
            duplicate(handle)


def test_threads_share_a_connection_and_a_system(connection):
    shared = make(connection)

    def work(seed):
        positions = cloud(seed)[0]
        expected = direct_sum(positions, CHARGES)[1]
        for _ in range(10):
            assert_close(shared.evaluate(positions).forces, expected)
            assert_close(make(connection).evaluate(positions).forces, expected)
            with pytest.raises(ValueError, match=f"{seed + 1} probes are past"):
                shared.evaluate(probe_positions=positions[: seed + 1])
            assert connection.report()["systems"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_closing_under_a_stepping_thread(daemon):
    def step_until_closed(system):
        with pytest.raises(coulombd.StateError, match="closed"):
            while True:
                assert_close(system.evaluate(POSITIONS).forces, FORCES)

    with ThreadPoolExecutor(1) as pool:
        for _ in range(10):
            with coulombd.connect(daemon.endpoint) as connection:
                system = make(connection)
                stepping = pool.submit(step_until_closed, system)
                system.evaluate()
            stepping.result()


def test_forked_child_gets_a_connection_of_its_own(daemon):
    ended = run_python(f"""
        systems = [make(), make(coulombd.connect("{daemon.zeromq_endpoint}"))]
        if os.fork() == 0:
            for system in systems:
                try:
                    system.evaluate()
                except coulombd.StateError as error:
                    print(error)
                system.close()
                system.connection.close()
            del system, systems
            sys.exit(not is_right(make()))
        assert os.wait()[1] == 0 and all(map(is_right, systems))
    """)
    assert ended.stdout == 2 * "a forked process must open a connection of its own\n"


def test_exit_with_everything_open(backend):
    ended = run_python(f"""
        class Late:
            def __del__(self):
                os.write(1, b"%g" % self.positions[1, 0])
                self.system.close()

        connection = coulombd.connect("private", backend="{backend}")
        late = Late()
        late.system = make(connection)
        late.positions = late.system.buffers.positions
        late.system.submit()
        atexit.register(lambda: print(is_right(make(connection)), flush=True))

        endless = iter(make().evaluate, None)
        threading.Thread(target=all, args=[endless], daemon=True).start()
    """)
    assert (ended.stdout, ended.stderr) == ("True\n2", "")


@pytest.mark.skipif(
    any(Path("/run/coulombd").glob("*.sock")), reason="this machine has a daemon"
)
def test_private_daemon_is_announced_once(tmp_path):
    ended = run_python(
        """
        assert is_right(make())
        coulombd.default_connection().close()
        assert is_right(make())
        connection = coulombd.default_connection()
        print(connection.endpoint, connection.backend)
        """,
        COULOMB_SERVER="",
        XDG_RUNTIME_DIR=str(tmp_path),
    )
    endpoint, backend = ended.stdout.split()
    assert endpoint == "private"
    assert ended.stderr.count(f"a private one was started (back end: {backend})") == 1
