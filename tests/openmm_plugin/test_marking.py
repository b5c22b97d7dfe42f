"""use_coulombd() and is_active(): the mark, its options, and the life of marked contexts."""

import copy
import gc
import json
import pickle
import subprocess
import sys

import coulombd
import numpy as np
import openmm
import pytest
from builders import (
    FIRST_ION,
    add_offsets,
    add_soft_repulsion,
    change_particle,
    fluid,
    move_lennard_jones_to_a_table,
)
from coulombd.openmm import is_active, use_coulombd
from hosts import TOLERANCE, context_of, outcome_of
from openmm import XmlSerializer
from support.daemon import Daemon

cpu_only = pytest.mark.cpu_only

WITHOUT_THE_PLUGIN = """
import json, sys, numpy, openmm
xml, positions, name, properties = json.load(sys.stdin)
system, platform = openmm.XmlSerializer.deserialize(xml), openmm.Platform.getPlatform(name)
context = openmm.Context(system, openmm.VerletIntegrator(1), platform, properties)
context.setPositions(positions)
forces = context.getState(energy=True, forces=True).getForces(asNumpy=True)
numpy.save(sys.argv[1], forces / forces.unit)
"""


@cpu_only
def test_marking_changes_nothing_but_names():
    model = fluid()
    move_lennard_jones_to_a_table(model)
    force = model.force
    force.setName("mine")
    names = [force.getName() for force in model.system.getForces()]
    before = XmlSerializer.serialize(model.system)
    assert use_coulombd(model.system, tolerance=TOLERANCE) is None
    assert force.getName().startswith("mine") and force.getName() != "mine"
    for force, name in zip(model.system.getForces(), names, strict=True):
        force.setName(name)
    assert XmlSerializer.serialize(model.system) == before


@cpu_only
def test_a_force_from_before_the_marking_stays_in_use(host):
    model = fluid()
    force = model.force
    use_coulombd(model.system, tolerance=TOLERANCE, **host.options)
    context = host.context(model.system, model.positions)
    before = outcome_of(context).energy
    change_particle(force, FIRST_ION, charge=-1)
    force.updateParametersInContext(context)
    assert is_active(context, force)
    assert abs(outcome_of(context).energy - before) > 1


@cpu_only
def test_marking_again_replaces_the_options():
    twice, once = fluid(), fluid()
    use_coulombd(twice.system, tolerance=1e-2, method="pme", order=4)
    for model in twice, once:
        use_coulombd(model.system, tolerance=TOLERANCE)
    assert XmlSerializer.serialize(twice.system) == XmlSerializer.serialize(once.system)


def through_xml(system):
    return XmlSerializer.deserialize(XmlSerializer.serialize(system))


def through_pickle(system):
    return pickle.loads(pickle.dumps(system))


@cpu_only
@pytest.mark.parametrize("duplicate", [through_xml, through_pickle, copy.deepcopy])
def test_a_copy_keeps_the_mark_and_its_options(host, duplicate):
    model = fluid()
    move_lennard_jones_to_a_table(model)
    run = host.start(model, tolerance=1e-2)
    original = outcome_of(run.context)
    system = duplicate(run.system)
    context = host.context(system, model.positions)
    assert [is_active(context, f) for f in system.getForces()] == [True, False, True]
    assert outcome_of(context).force_error(original) <= host.rounding * original.norm


def test_an_unmarked_system_is_untouched(host, tmp_path):
    assert_untouched(host, tmp_path)


@cpu_only
@pytest.mark.everywhere
def test_an_unmarked_system_is_untouched_on_each_platform(host, tmp_path):
    assert_untouched(host, tmp_path)


def assert_untouched(host, tmp_path):
    """It gives the bits of a process that has never loaded the plugin."""
    marked, model = host.start(fluid()), fluid()
    model.force.setEwaldErrorTolerance(1e-3)
    add_soft_repulsion(model)
    properties = host.properties
    if host.platform in ("CPU", "CUDA"):
        properties["DeterministicForces"] = "true"
    context = context_of(
        model.system, model.positions, None, host.platform, **properties
    )
    assert not is_active(context)
    assert not any(is_active(context, force) for force in model.system.getForces())
    xml = XmlSerializer.serialize(model.system)
    subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_PLUGIN, tmp_path / "stock.npy"],
        input=json.dumps([xml, model.positions.tolist(), host.platform, properties]),
        text=True,
        check=True,
    )
    assert np.array_equal(outcome_of(context).forces, np.load(tmp_path / "stock.npy"))
    assert is_active(marked.context)


@cpu_only
def test_a_context_from_before_the_marking_stays_stock_until_reinitialised(host):
    model = fluid()
    context = host.context(model.system, model.positions)
    before = outcome_of(context)
    use_coulombd(model.system, tolerance=1e-2, **host.options)
    assert not is_active(context)
    assert outcome_of(context).force_error(before) == 0
    context.reinitialize(preserveState=True)
    assert is_active(context)
    assert 0 < outcome_of(context).force_error(before) < 1e-2 * before.norm


def test_reinitialising(host):
    run = host.start(fluid())
    run.step(3)
    run.force.setCutoffDistance(0.8)
    run.force.addException(0, FIRST_ION, 0.2, 0.3, 1)
    run.context.reinitialize(preserveState=True)
    assert is_active(run.context)
    run.check()


def test_a_checkpoint(host):
    model = fluid()
    add_offsets(model.force)
    run = host.start(model)
    run.context.setParameter("a", 0.9)
    run.step(5)
    checkpoint = run.context.createCheckpoint()
    run.step(10)
    first_time = run.positions()

    run.context.setParameter("a", 0.1)
    run.context.setPositions(fluid(seed=2).positions)
    run.step(1)
    for again in run, host.start(model):
        again.context.loadCheckpoint(checkpoint)
        again.check()
        again.step(10)
        # Another plan's forces differ by 2 T of 1,000 kJ/mol/nm at most, for 0.01 ps.
        assert np.abs(again.positions() - first_time).max() < 2e-6


def test_two_contexts_at_once(host):
    """They have the same system, and one outlives the other."""
    model = fluid()
    add_offsets(model.force)
    run = host.start(model)
    contexts = [run.context, host.context(run.system, fluid(seed=2).positions)]
    contexts[1].setParameter("a", 1)
    for index in 0, 1, 0, 1:
        run.context = contexts[index]
        run.step(2)
        run.check()
    del contexts[0]
    gc.collect()
    run.step(2)
    assert is_active(run.context)
    run.check()


@pytest.mark.parametrize(
    "options",
    [
        {"precision": "double", "deterministic": True},
        *(
            pytest.param(options, marks=cpu_only)
            for options in [
                {"method": "ewald"},
                {"method": "pme", "order": 6},
                {"method": "p3m", "differentiation": "ik"},
                {"method": "esp", "cutoff": 0.7},
            ]
        ),
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_the_engines_options(host, options):
    host.start(fluid(), **options).check()


@cpu_only
def test_the_engines_options_have_an_effect(host):
    variants = [{"order": 4}, {"order": 6}, {"order": 6, "cutoff": 0.7}]
    runs = [host.start(fluid(), method="pme", **options) for options in variants]
    runs.append(host.start(fluid(), method="ewald"))
    assert len({outcome_of(run.context).energy for run in runs}) == len(runs)


def with_ljpme(change):
    def spoil(model):
        model.force.setNonbondedMethod(model.force.LJPME)
        change(model.force)

    return spoil


def with_a_second_force_refused(model):
    second = fluid("LJPME")
    second.force.setIncludeDirectSpace(False)
    model.system.addForce(copy.deepcopy(second.force))


@cpu_only
@pytest.mark.parametrize(
    "spoil, options, cause",
    [
        (None, {"tolerence": 1e-4}, "tolerence"),
        (None, {"vdw_cutoff": 1.0}, "vdw_cutoff"),
        (lambda model: model.system.removeForce(0), {}, "NonbondedForce"),
        (with_ljpme(lambda f: f.setReciprocalSpaceForceGroup(1)), {}, "LJPME"),
        (with_ljpme(lambda f: f.setIncludeDirectSpace(False)), {}, "LJPME"),
        (with_a_second_force_refused, {}, "LJPME"),
    ],
)
def test_what_is_unsupported_is_refused_when_marking(spoil, options, cause):
    model = fluid()
    if spoil:
        spoil(model)
    before = XmlSerializer.serialize(model.system)
    with pytest.raises(ValueError, match=cause):
        use_coulombd(model.system, **options)
    assert XmlSerializer.serialize(model.system) == before


@cpu_only
@pytest.mark.parametrize(
    "name, value",
    [
        ("tolerance", -1),
        ("method", "magic"),
        ("pair_kernel", "a b"),
        ("backend", "tpu"),
    ],
)
def test_a_bad_value_is_named(host, name, value):
    with pytest.raises((ValueError, openmm.OpenMMException), match=f"{name}|{value}"):
        outcome_of(host.start(fluid(), **{name: value}).context)


@pytest.mark.everywhere
def test_an_error_in_a_step_reaches_the_caller_and_passes(host):
    model = fluid()
    run = host.start(model)
    run.step(1)
    spoilt = model.positions.copy()
    spoilt[FIRST_ION + 1] = spoilt[FIRST_ION]
    run.context.setPositions(spoilt)
    with pytest.raises(
        openmm.OpenMMException, match=f"{FIRST_ION} and {FIRST_ION + 1}"
    ):
        outcome_of(run.context)
    run.context.setPositions(model.positions)
    run.check()


@cpu_only
def test_a_cell_smaller_than_two_cutoffs_is_refused_as_by_openmm(host):
    run = host.start(fluid())
    run.context.setPeriodicBoxVectors(*1.7 * np.eye(3))
    with pytest.raises(openmm.OpenMMException, match="cutoff"):
        outcome_of(run.context)


@cpu_only
@pytest.mark.parametrize("way", ["endpoint", "connection", "environment"])
def test_a_daemon_does_the_work(host, build, monkeypatch, way):
    with Daemon(build, "cpu") as own, coulombd.connect(own.endpoint) as connection:
        if way == "environment":
            monkeypatch.setenv("COULOMB_SERVER", own.endpoint)
        named = {"endpoint": own.endpoint, "connection": connection}.get(way)
        run = host.start(fluid(), connection=named)
        run.step(5)
        run.check()
        status = json.loads(subprocess.check_output([*own.probe, "--json"]))
        (held,) = status["systems"]
        assert held["steps"] >= 5


@cpu_only
def test_a_lost_daemon_is_an_error_after_the_connections_timeout(host, build):
    with (
        Daemon(build, "cpu") as own,
        coulombd.connect(own.endpoint, timeout=3) as connection,
    ):
        run = host.start(fluid(), connection=connection)
        run.check()
        own.kill()
        with pytest.raises(openmm.OpenMMException):
            run.step(2)


@cpu_only
def test_a_simulation_outlives_its_daemons_restart(host, build):
    with Daemon(build, "cpu") as own:
        run = host.start(fluid(), connection=own.endpoint)
        run.step(2)
        own.kill()
        assert own.start()
        run.step(2)
        run.check()


def test_the_embedded_engine_despite_a_server_in_the_environment(
    host, monkeypatch, tmp_path
):
    """It is the default on the CUDA platform, and elsewhere can be asked for."""
    monkeypatch.setenv("COULOMB_SERVER", f"unix:{tmp_path}/absent.sock")
    connection = None if host.platform == "CUDA" else "embedded"
    host.start(fluid(), connection=connection, backend=None).check()


@cpu_only
def test_a_context_that_failed_leaves_no_later_one_active(host):
    plain, broken = fluid(), fluid()
    broken.system.addForce(openmm.CustomExternalForce("unknown(x)"))
    use_coulombd(broken.system, **host.options)
    for _ in range(5):
        with pytest.raises(openmm.OpenMMException, match="unknown"):
            host.context(broken.system, broken.positions)
        assert not is_active(host.context(plain.system, plain.positions))


@cpu_only
def test_options_take_openmm_units():
    model, unit = fluid(), openmm.unit
    use_coulombd(model.system, cutoff=5 * unit.angstrom, timeout=2 * unit.minute)
    assert model.force.getName().endswith(" cutoff=0.5 timeout=120.0)")
    with pytest.raises(ValueError, match="cutoff cannot be in second"):
        use_coulombd(model.system, cutoff=unit.second * 1)


@cpu_only
def test_a_bad_dielectric_or_grid_is_refused_at_marking():
    field, mesh = fluid("CutoffPeriodic"), fluid()
    field.force.setReactionFieldDielectric(0.5)
    mesh.force.setPMEParameters(3, 24, 4, 24)
    for model, cause in (field, "dielectric"), (mesh, "setPMEParameters.*not 4"):
        with pytest.raises(ValueError, match=cause):
            use_coulombd(model.system)


@cpu_only
def test_a_step_that_times_out_raises_and_is_not_added_to_the_next(host, build):
    with Daemon(build, "cpu") as own:
        run = host.start(fluid(), connection=own.endpoint, timeout=2)
        run.check()
        own.pause()
        try:
            with pytest.raises(openmm.OpenMMException, match="coulombd: .*time"):
                outcome_of(run.context)
        finally:
            own.resume()
        run.check()
