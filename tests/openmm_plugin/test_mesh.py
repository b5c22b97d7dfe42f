"""The tolerance, the split into direct and reciprocal space, and meshes that the user fixes."""

import copy

import openmm
import pytest
from builders import CUTOFF, FIRST_ION, TIGHT, add_offsets, fluid
from hosts import ALL, bounds, context_of, outcome_of

cpu_only = pytest.mark.cpu_only
COARSE = (3.0, 12, 14, 15)


def loosened(model, tolerance):
    """Gives the model that Ewald tolerance, and returns the exact system that it had."""
    exact = copy.deepcopy(model.system)
    model.force.setEwaldErrorTolerance(tolerance)
    return exact


def force_error(run, system):
    exact = outcome_of(context_of(system, run.positions()))
    return outcome_of(run.context).force_error(exact)


@pytest.mark.parametrize(
    "method, tolerance",
    [
        ("PME", 5e-4),
        pytest.param("PME", 2e-5, marks=cpu_only),
        pytest.param("Ewald", 5e-4, marks=cpu_only),
        pytest.param("LJPME", 5e-4, marks=cpu_only),
    ],
)
def test_the_tolerance_is_the_forces_by_default(host, method, tolerance):
    model = fluid(method)
    exact = loosened(model, tolerance)
    host.start(model, tolerance=None).check(against=exact)


@cpu_only
def test_the_option_overrides_the_forces_tolerance(host):
    model = fluid()
    exact = loosened(model, 1e-2)
    host.start(model, tolerance=2e-5).check(against=exact)


@pytest.mark.everywhere
def test_a_group_for_reciprocal_space(host):
    model = fluid()
    model.force.setUseDispersionCorrection(True)
    model.force.setForceGroup(1)
    model.force.setReciprocalSpaceForceGroup(2)
    host.start(model).check({2}, {1}, {1, 2}, {2}, ALL)


@cpu_only
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffPeriodic", "Ewald", "PME"])
def test_a_group_for_reciprocal_space_with_other_features(host, method):
    model = fluid(method)
    add_offsets(model.force)
    model.force.addException(FIRST_ION + 2, 20, 0.3, 0.3, 1)
    model.force.setReciprocalSpaceForceGroup(2)
    run = host.start(model)
    run.check({0}, {2})
    run.context.setParameter("a", 1)
    run.check({2}, {0})


@cpu_only
def test_the_split_is_openmms_at_the_usual_tolerance(host):
    """Stock's direct space is no judge here: its truncation alone exceeds the tolerance."""
    model = fluid()
    exact = loosened(model, 5e-4)
    model.force.setReciprocalSpaceForceGroup(2)
    stock = context_of(model.system, model.positions)
    alpha = model.force.getPMEParametersInContext(stock)[0]
    run = host.start(model, tolerance=None)
    fine = run.unmarked()
    fine.getForce(0).setPMEParameters(alpha, 64, 64, 64)
    run.check({2}, against=fine)
    run.check(against=exact)


@pytest.mark.parametrize(
    "method",
    ["PME", *(pytest.param(m, marks=cpu_only) for m in ("Ewald", "CutoffPeriodic"))],
)
def test_without_direct_space(host, method):
    model = fluid(method)
    model.force.setUseDispersionCorrection(True)
    model.force.setIncludeDirectSpace(False)
    host.start(model).check()


@pytest.mark.parametrize("group", [-1, pytest.param(2, marks=cpu_only)])
def test_a_fixed_mesh_is_reproduced_with_its_error(host, group):
    model = fluid()
    model.force.setReciprocalSpaceForceGroup(group)
    exact = loosened(model, 2e-5)
    model.force.setPMEParameters(*COARSE)
    run = host.start(model, tolerance=None)
    run.check({0}, {2})
    assert force_error(run, exact) > 50 * bounds(exact, run.context, run.tolerance)[0]
    assert run.force.getPMEParametersInContext(run.context) == pytest.approx(COARSE)


@cpu_only
def test_a_tolerance_overrides_a_fixed_mesh(host):
    model = fluid()
    exact = loosened(model, TIGHT)
    model.force.setPMEParameters(*COARSE)
    host.start(model).check(against=exact)


@cpu_only
@pytest.mark.parametrize("method", ["PME", "LJPME"])
def test_the_parameters_in_the_context_make_a_good_stock_mesh(host, method):
    """Tools read them to give a second force, or a second run, the same mesh."""
    model = fluid(method)
    exact = loosened(model, 5e-4)
    run = host.start(model, tolerance=None)
    model.force.setPMEParameters(*run.force.getPMEParametersInContext(run.context))
    if method == "LJPME":
        found = run.force.getLJPMEParametersInContext(run.context)
        assert 1 < found[0] * CUTOFF < 5
        model.force.setLJPMEParameters(*found)
    usual = outcome_of(context_of(run.unmarked(), model.positions))
    fixed = outcome_of(context_of(model.system, model.positions))
    truth = outcome_of(context_of(exact, model.positions))
    assert fixed.force_error(truth) < 2 * usual.force_error(truth)


@cpu_only
def test_a_method_without_a_mesh_has_no_parameters(host):
    run = host.start(fluid("CutoffPeriodic"))
    with pytest.raises(openmm.OpenMMException, match="PME"):
        run.force.getPMEParametersInContext(run.context)
