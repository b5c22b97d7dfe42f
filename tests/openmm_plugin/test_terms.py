"""Each feature of NonbondedForce on one frame, against the stock Reference platform."""

import numpy as np
import openmm
import pytest
from builders import (
    BOX,
    FIRST_ION,
    METHODS,
    TIGHT,
    TRICLINIC,
    Model,
    add_offsets,
    change_particle,
    exception_between,
    fluid,
    plain,
    protein,
    water,
)
from hosts import ALL, FLOAT_ROUNDING, TOLERANCE, context_of, outcome_of

cpu_only = pytest.mark.cpu_only


def on_cpu(*values):
    return pytest.param(*values, marks=cpu_only)


@pytest.mark.everywhere
def test_pme_with_its_usual_features(host):
    model = fluid()
    model.force.setUseSwitchingFunction(True)
    model.force.setUseDispersionCorrection(True)
    host.start(model).check()


@pytest.mark.parametrize("method", METHODS)
def test_each_method(host, method):
    host.start(fluid(method, BOX)).check()


@cpu_only
@pytest.mark.parametrize("method", ["CutoffPeriodic", "PME", "LJPME"])
def test_the_most_skewed_cell(host, method):
    """The Reference platform of OpenMM 8.6 misses pairs in it, so the CPU platform judges."""
    most_skewed = np.array([[2, 0, 0], [1, 2.125, 0], [-1, 1.0625, 2.25]])
    host.start(fluid(method, most_skewed)).check(
        platform="CPU", rounding=FLOAT_ROUNDING
    )


@cpu_only
@pytest.mark.parametrize("method", ["CutoffNonPeriodic", "CutoffPeriodic"])
@pytest.mark.parametrize("dielectric", [1, 5])
def test_the_reaction_field(host, method, dielectric):
    model = fluid(method)
    model.force.setReactionFieldDielectric(dielectric)
    host.start(model).check()


@pytest.mark.parametrize("method", [*map(on_cpu, METHODS[:-1]), "LJPME"])
def test_switching(host, method):
    """Stock OpenMM ignores it without a cutoff."""
    model = fluid(method)
    model.force.setUseSwitchingFunction(True)
    model.force.setSwitchingDistance(0.4)
    host.start(model).check()


@cpu_only
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("switch", [False, True])
def test_the_dispersion_correction_by_itself(host, method, switch):
    """As a difference, because a miscount of its pairs is within the energy's tolerance."""
    model = fluid(method)
    model.force.setEwaldErrorTolerance(1e-3)
    model.force.setUseSwitchingFunction(switch)
    energies = []
    for is_corrected in False, True:
        model.force.setUseDispersionCorrection(is_corrected)
        contexts = host.start(model).context, context_of(model.system, model.positions)
        energies.append([outcome_of(context).energy for context in contexts])
    found, exact = np.subtract(*energies)
    assert (exact > 1) == (method in ("CutoffPeriodic", "Ewald", "PME"))
    assert found == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("method", [on_cpu("Ewald"), "PME", on_cpu("LJPME")])
def test_a_net_charge(host, method):
    model = fluid(method)
    for anion in range(FIRST_ION + 1, len(model.positions), 3):
        change_particle(model.force, anion, charge=1)
    host.start(model).check()


@pytest.mark.parametrize("method", [*map(on_cpu, METHODS[:-2]), "PME", on_cpu("LJPME")])
def test_exceptions_with_values_of_their_own(host, method):
    """Particles 5 and 13 have no charge, and 6 has no epsilon."""
    model = fluid(method)
    for first, second, *values in [
        (0, 3, 0.3, 0.3, 2),
        (8, 11, 0, 0.32, 1),
        (16, 19, -0.4, 1, 0),
        (5, 7, 0.25, 0.2, 0.5),
        (4, 6, 0, 0.22, 0.8),
        (12, 13, -0.05, 1, 0),
    ]:
        index = exception_between(model.force, first, second)
        model.force.setExceptionParameters(index, first, second, *values)
    host.start(model).check()


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("method", [*map(on_cpu, METHODS[:-2]), "PME", on_cpu("LJPME")])
def test_exceptions_beyond_the_cutoff_and_across_the_cell(host, method, periodic):
    cell = BOX if method == "Ewald" else TRICLINIC
    model = fluid(method, cell)
    for ion in range(FIRST_ION, len(model.positions)):
        values = (0, 1, 0) if ion % 2 else (0.4, 0.35, 2)
        model.force.addException(ion, 8 * (ion - FIRST_ION), *values)
    model.force.setExceptionsUsePeriodicBoundaryConditions(periodic)
    model.system.removeForce(1)
    model.positions[3] += cell[0] - 2 * cell[2]
    model.positions[9] -= cell[1]
    host.start(model).check()


def test_an_exclusion_across_two_thirds_of_the_box(host):
    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*3 * np.eye(3))
    force.setNonbondedMethod(force.PME)
    force.setEwaldErrorTolerance(TIGHT)
    for charge in 1, -1:
        system.addParticle(1)
        force.addParticle(charge, 0.3, 0)
    force.addException(0, 1, 0, 1, 0)
    system.addForce(force)
    model = Model(system, np.array([(0.2, 0, 0), (2.2, 0, 0)]))
    run = host.start(model, tolerance=1e-5)
    assert outcome_of(run.context).energy == pytest.approx(-82.0826, rel=3e-5)


@pytest.mark.parametrize("method", [on_cpu("CutoffPeriodic"), "PME", on_cpu("LJPME")])
def test_molecules_far_outside_the_cell(host, method):
    model = fluid(method)
    shifts = np.random.default_rng(3).integers(-20, 21, model.positions.shape)
    shifts[:FIRST_ION] = shifts[:FIRST_ION:4].repeat(4, axis=0)
    model.positions += shifts @ TRICLINIC
    host.start(model).check()


@cpu_only
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffNonPeriodic"])
def test_an_open_system_that_flies_apart(host, method):
    model = fluid(method)
    run = host.start(model)
    run.check()
    model.positions[FIRST_ION:] *= 30
    run.context.setPositions(model.positions - 5)
    run.check()


@cpu_only
@pytest.mark.parametrize("missing", ["charge", "epsilon"])
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffPeriodic", "PME", "LJPME"])
def test_without_any_charge_or_any_epsilon(host, method, missing):
    model = fluid(method)
    for atom in range(len(model.positions)):
        change_particle(model.force, atom, **{missing: 0})
    host.start(model).check()


def test_a_protein_in_water_with_virtual_sites(host):
    model = protein("amber14/protein.ff14SB.xml", "amber14/tip4pew.xml")
    assert model.system.isVirtualSite(model.system.getNumParticles() - 1)
    model.force.setForceGroup(3)
    host.start(model).check({3})


@cpu_only
def test_virtual_sites_out_of_the_plane(host):
    """Passing their forces on to the atoms magnifies the errors, by less than two."""
    run = host.start(water("tip5p.xml"), tolerance=TOLERANCE / 2)
    run.tolerance = TOLERANCE
    run.step(5)
    run.check()


def test_force_groups(host):
    model = fluid()
    model.force.setForceGroup(31)
    model.force.setUseDispersionCorrection(True)
    run = host.start(model)
    run.check({31}, {0}, ALL, {31})
    nothing = outcome_of(run.context, {4})
    assert nothing.energy == nothing.norm == 0


@cpu_only
@pytest.mark.everywhere
def test_forces_and_energy_asked_for_separately(host):
    run = host.start(fluid())
    energy = plain(run.context.getState(energy=True).getPotentialEnergy())
    forces = plain(run.context.getState(forces=True).getForces(asNumpy=True))
    run.check()
    both = outcome_of(run.context)
    assert energy == pytest.approx(both.energy, rel=host.rounding)
    assert np.linalg.norm(forces - both.forces) <= host.rounding * both.norm


def test_several_nonbonded_forces(host):
    model, other = fluid(), fluid("CutoffPeriodic")
    for atom in range(0, len(model.positions), 3):
        change_particle(other.force, atom, charge=0.2, epsilon=0.1)
    other.force.setForceGroup(2)
    model.system.addForce(openmm.XmlSerializer.clone(other.force))
    host.start(model).check({0}, {2}, ALL)


@pytest.mark.parametrize(
    "method", [on_cpu("NoCutoff"), on_cpu("CutoffPeriodic"), "PME", on_cpu("LJPME")]
)
def test_another_cell(host, method):
    model = fluid(method)
    model.force.setUseDispersionCorrection(True)
    run = host.start(model)
    for stretch in [1, 1, 1], [1.002, 1, 0.999], [0.92, 0.95, 1.2]:
        run.context.setPeriodicBoxVectors(*TRICLINIC * stretch)
        run.context.setPositions(model.positions * stretch)
        run.check()


@pytest.mark.parametrize("seed", [0, 1, 2, *map(on_cpu, range(3, 30))])
def test_random_combinations(host, seed):
    random = np.random.default_rng([18, seed])

    def toss():
        return bool(random.integers(2))

    method = str(random.choice(METHODS))
    model = fluid(method, BOX if method == "Ewald" or toss() else TRICLINIC, seed)
    force, atoms = model.force, len(model.positions)
    force.setCutoffDistance(random.uniform(0.8, 0.99))
    force.setUseSwitchingFunction(toss())
    force.setUseDispersionCorrection(toss())
    force.setReactionFieldDielectric(random.uniform(1, 80))
    force.setExceptionsUsePeriodicBoundaryConditions(toss())
    force.setForceGroup(int(random.integers(3)))
    if method in ("Ewald", "PME") and toss():
        force.setReciprocalSpaceForceGroup(int(random.integers(3)))
    for ion in range(FIRST_ION, FIRST_ION + random.integers(4)):
        values = random.uniform([-0.5, 0.2, 0], [0.5, 0.3, 1]) * [toss(), 1, toss()]
        force.addException(ion, int(random.integers(FIRST_ION)), *values)
    if toss():
        add_offsets(force)
    run = host.start(model)
    run.check({0}, {1}, {2})

    for name in run.context.getParameters():
        run.context.setParameter(name, random.uniform())
    if toss():
        for atom in random.integers(atoms, size=5).tolist():
            values = random.uniform([-1, 0.2, 0], [1, 0.3, 1]) * [toss(), 1, toss()]
            run.force.setParticleParameters(atom, *values)
        run.force.updateParametersInContext(run.context)
    run.step(3)
    run.check()


@cpu_only
def test_the_comparison_notices_a_small_mistake(host):
    """One charge is off by a hundredth."""
    run = host.start(fluid())
    wrong = run.unmarked()
    change_particle(wrong.getForce(0), FIRST_ION, charge=1.01)
    with pytest.raises(AssertionError):
        run.check(against=wrong)
