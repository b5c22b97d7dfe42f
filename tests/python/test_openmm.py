"""The OpenMM example against OpenMM's own NonbondedForce."""

import copy
import sys
from pathlib import Path

import numpy as np
import pytest

openmm = pytest.importorskip("openmm", minversion="8.5")
from openmm import app

sys.path.insert(0, str(Path(__file__).parents[2] / "client/examples"))
from openmm_nonbonded import main, plain, use_coulombd

CELL = np.array([[2.0, 0, 0], [0.4, 2.1, 0], [-0.3, 0.5, 2.2]])


def peptide(water="tip3p", **options):
    """Charged, with 1-4 pairs, in a few waters of a triclinic cell."""
    protein = app.PDBFile(str(Path(app.__file__).parent / "data/test.pdb"))
    model = app.Modeller(protein.topology, protein.positions)
    residues = list(model.topology.residues())
    waters = [residue for residue in residues if residue.name == "HOH"]
    kept = {*residues[:35], *waters[:60]}
    model.delete([residue for residue in residues if residue not in kept])
    model.topology.setPeriodicBoxVectors(protein.topology.getPeriodicBoxVectors())
    field = app.ForceField("amber14/protein.ff14SB.xml", f"amber14/{water}.xml")
    model.addExtraParticles(field)
    system = field.createSystem(
        model.topology, nonbondedMethod=app.PME, ewaldErrorTolerance=1e-6, **options
    )
    return system, plain(model.positions)


def ions():
    """Of several kinds, with exceptions of their own and a net charge."""
    random = np.random.default_rng(1)
    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*CELL)
    force.setNonbondedMethod(force.PME)
    force.setCutoffDistance(0.9)
    force.setEwaldErrorTolerance(1e-6)
    for index in range(27):
        system.addParticle(20)
        force.addParticle([1, -0.8, 0][index % 3], 0.3 + 0.02 * (index % 4), index % 2)
    force.addException(0, 1, 0, 1, 0)
    force.addException(3, 4, 0.3, 0.4, 2)
    force.addException(1, 2, 0, 0.5, 1)
    system.addForce(force)
    sites = np.indices((3, 3, 3)).reshape(3, -1).T + random.uniform(0, 0.3, (27, 3))
    return system, sites / 3 @ CELL


def context_of(system, positions, platform="Reference"):
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatform(platform))
    context.setPositions(positions)
    context.computeVirtualSites()
    return context


def assert_alike(ours, theirs, groups=-1):
    states = [
        c.getState(energy=True, forces=True, groups=groups) for c in (ours, theirs)
    ]
    found, expected = (plain(state.getForces(asNumpy=True)) for state in states)
    assert np.linalg.norm(found - expected) < 1e-5 * np.linalg.norm(expected)
    found, expected = (plain(state.getPotentialEnergy()) for state in states)
    assert found == pytest.approx(expected, rel=1e-5)


def handed_over(system, **options):
    system = copy.deepcopy(system)
    use_coulombd(system, **options)
    assert not any(isinstance(f, openmm.NonbondedForce) for f in system.getForces())
    return system


def test_a_protein_in_water_with_virtual_sites():
    system, positions = peptide("tip4pew", switchDistance=0.8)
    assert system.isVirtualSite(system.getNumParticles() - 1)
    for force in system.getForces():
        force.setForceGroup(3 if isinstance(force, openmm.NonbondedForce) else 0)
    ours = context_of(handed_over(system), positions)
    assert_alike(ours, context_of(system, positions), groups={3})


@pytest.mark.parametrize("switch", [False, True])
@pytest.mark.parametrize("dispersion", [False, True])
def test_switch_and_dispersion_correction(switch, dispersion, connection):
    system, positions = ions()
    force = system.getForce(0)
    force.setUseSwitchingFunction(switch)
    force.setSwitchingDistance(0.6)
    force.setUseDispersionCorrection(dispersion)
    ours = context_of(handed_over(system, connection=connection), positions)
    assert_alike(ours, context_of(system, positions))


def test_plain_ewald():
    system, positions = ions()
    system.getForce(0).setNonbondedMethod(openmm.NonbondedForce.Ewald)
    system.setDefaultPeriodicBoxVectors(*np.diag(CELL.diagonal()))
    ours = context_of(handed_over(system), positions)
    assert_alike(ours, context_of(system, positions))


@pytest.mark.parametrize("platform", ["Reference", "CPU"])
def test_under_a_barostat(platform):
    system, positions = ions()
    squeezed = handed_over(system)
    barostat = openmm.MonteCarloBarostat(100, 300, 1)
    barostat.setRandomNumberSeed(1)
    squeezed.addForce(barostat)
    ours = context_of(squeezed, positions, platform)
    ours.getIntegrator().step(20)
    state = ours.getState(positions=True)
    assert plain(state.getPeriodicBoxVolume()) != pytest.approx(np.linalg.det(CELL))
    theirs = context_of(system, state.getPositions())
    theirs.setPeriodicBoxVectors(*state.getPeriodicBoxVectors())
    assert_alike(ours, theirs)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("platform", ["Reference", "CPU"])
def test_exceptions_longer_than_half_the_cell(platform, periodic):
    system, positions = ions()
    force = system.getForce(0)
    force.addException(0, 24, 0.2, 0.9, 3)
    force.addException(1, 25, 0, 1, 0)
    force.setExceptionsUsePeriodicBoundaryConditions(periodic)
    positions[4] += CELL[0] - 2 * CELL[2]
    ours = context_of(handed_over(system), positions, platform)
    assert_alike(ours, context_of(system, positions))


def test_an_exclusion_across_two_thirds_of_the_box():
    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*3 * np.eye(3))
    force.setNonbondedMethod(force.PME)
    force.setEwaldErrorTolerance(1e-6)
    for charge in 1, -1:
        system.addParticle(1)
        force.addParticle(charge, 0.3, 0)
    force.addException(0, 1, 0, 1, 0)
    system.addForce(force)
    context = context_of(handed_over(system), [(0.2, 0, 0), (2.2, 0, 0)])
    energy = plain(context.getState(energy=True).getPotentialEnergy())
    assert energy == pytest.approx(-82.0826, abs=1e-3)


def test_the_old_force_stays_valid_and_has_no_effect():
    system, positions = ions()
    theirs = context_of(copy.deepcopy(system), positions)
    old, same = system.getForce(0), system.getForces()[0]
    before = openmm.XmlSerializer.serialize(old)
    use_coulombd(system)
    assert old.thisown and same.thisown  # else reading them may pass by luck
    assert openmm.XmlSerializer.serialize(old) == before
    old.setParticleParameters(0, 5, 0.3, 1)
    del old
    assert plain(same.getParticleParameters(0)[0]) == 5
    assert_alike(context_of(system, positions), theirs)


def test_a_system_in_use_can_be_serialised():
    system, positions = ions()
    ours = handed_over(system)
    context_of(ours, positions).getState(energy=True)
    loaded = openmm.XmlSerializer.deserialize(openmm.XmlSerializer.serialize(ours))
    assert_alike(context_of(loaded, positions), context_of(system, positions))


def test_the_daemons_errors_reach_the_caller():
    system, positions = ions()
    positions[7] = positions[6]
    with pytest.raises(openmm.OpenMMException, match="6 and 7"):
        context_of(handed_over(system), positions).getState(energy=True)


def add_offset(force):
    force.addGlobalParameter("lambda", 1)
    force.addParticleParameterOffset("lambda", 0, 1, 0, 0)


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda force: force.setNonbondedMethod(force.LJPME), "LJPME"),
        (lambda force: force.setNonbondedMethod(force.NoCutoff), "NoCutoff"),
        (lambda force: force.setIncludeDirectSpace(False), "direct space"),
        (lambda force: force.setReciprocalSpaceForceGroup(1), "reciprocal space"),
        (lambda force: force.addException(5, 6, 0.1, 1, 0), "particles 5 and 6"),
        (add_offset, "offsets"),
    ],
)
def test_what_is_not_handled_is_refused(spoil, message):
    system, _ = ions()
    spoil(system.getForce(0))
    before = openmm.XmlSerializer.serialize(system)
    with pytest.raises(ValueError, match=message):
        use_coulombd(system)
    assert openmm.XmlSerializer.serialize(system) == before


def test_a_second_call_is_refused():
    with pytest.raises(ValueError, match="one NonbondedForce, and has 0"):
        use_coulombd(handed_over(ions()[0]))


def test_the_demonstration(capsys):
    main()
    assert float(capsys.readouterr().out.split()[-1]) < 2e-5
