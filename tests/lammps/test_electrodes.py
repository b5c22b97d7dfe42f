"""Fix coulombd/equilibrate, and ELECTRODE's own fixes on our kspace style."""

import math
import re

import numpy as np
import pytest
from comparison import compare
from host import rms

CAPACITOR = """units real
    atom_style charge
    atom_modify map yes
    boundary p p f
    processors * 1 1
    region box block 0 12 0 12 -10 10
    create_box 3 box
    lattice sc 2.4
    region plates block 0 11.9 0 11.9 -7.3 7.3 units box
    create_atoms 1 region plates
    variable between atom abs(z)<7
    group ions variable between
    variable gone atom abs(z)<7&&(abs(z)>4||id%3!=0)
    group gone variable gone
    delete_atoms group gone compress no
    variable kind atom 2+id%2
    variable charge atom (id%2-0.5)*0.6
    set group ions type v_kind
    set group ions charge v_charge
    variable even atom q-$(charge(ions)/count(ions))
    set group ions charge v_even
    displace_atoms ions random 0.3 0.3 0.3 1 units box
    variable low atom z<-7
    variable high atom z>7
    group bottom variable low
    group top variable high
    mass * 20
    pair_style lj/cut/coul/long 5.5
    pair_modify table 0
    pair_coeff * * 0.05 2
    fix move ions nve
    THERMO
"""
RUN = "\nrun 4 post no\nMEASURE q"
STOCK = "kspace_style ewald/electrode 1e-9\nkspace_modify slab 5\n"
OURS = "kspace_style coulombd 1e-6 pairs yes\n"


def assert_alike(ours, theirs):
    assert rms(ours.further - theirs.further) <= 3e-5 * rms(theirs.further)
    assert rms(ours.forces - theirs.forces) <= 3e-5 * rms(theirs.forces)


@pytest.mark.parametrize("ranks", [1, 2])
def test_constant_potential(lammps, ranks):
    ramp = "variable top equal ramp(1,3)\n"
    theirs = "fix plates bottom electrode/conp -1 1.8 couple top v_top symm on"
    ours = """fix plates all coulombd/equilibrate &
        electrode bottom potential -1 eta 1.8 electrode top potential v_top eta 1.8"""
    start = CAPACITOR + ramp
    reference = lammps.run(start + STOCK + theirs + RUN, ranks).states[0]
    outcome = lammps.run(
        start
        + OURS
        + ours
        + RUN
        + '\nprint "TOP $(f_plates[2]:%.12g) $(charge(top):%.12g)"',
        ranks,
    )
    assert_alike(outcome.states[0], reference)
    reported, summed = map(
        float, re.search("^TOP (.*) (.*)", outcome.log, re.MULTILINE).groups()
    )
    assert reported == pytest.approx(summed) and summed > 0


def test_constant_charge(lammps):
    theirs = "fix plates bottom electrode/conq -0.5 1.8 couple top 0.2"
    ours = """fix plates all coulombd/equilibrate &
        electrode bottom charge -0.5 eta 1.8 electrode top charge 0.2 width $(sqrt(0.5)/1.8)"""
    reference = lammps.run(CAPACITOR + STOCK + theirs + RUN, 2).states[0]
    assert_alike(lammps.run(CAPACITOR + OURS + ours + RUN, 2).states[0], reference)


@pytest.mark.parametrize("algorithm", ["mat_inv", "cg 1e-9"])
def test_electrode_package_on_our_style(lammps, algorithm):
    script = f"""{CAPACITOR}
        KSPACE
        kspace_modify slab 5 gewald 0.75
        fix plates bottom electrode/conp -1 1.8 couple top 1 symm on algo {algorithm}
        {RUN}"""
    compare(lammps, script, ranks=2, pressure=False, stock="ewald/electrode 1e-9")


def test_charge_equilibration_of_two_atoms(lammps):
    """They are in the open, where the minimum has a closed form."""
    script = f"""units metal
        atom_style charge
        boundary f f f
        region box block -5 5 -5 5 -5 5
        create_box 2 box
        create_atoms 1 single -1 0 0
        create_atoms 2 single 1 0 0
        mass * 1
        pair_style coul/long 4
        pair_coeff * *
        {OURS}
        fix charges all coulombd/equilibrate type 1 3 12 width 0.6 type 2 8 15 width 0.8
        THERMO
        run 0 post no
        MEASURE q
    """
    (state,) = lammps.run(script, 2).states
    coupling = 14.399645 * math.erf(2 / math.sqrt(2 * 0.6**2 + 2 * 0.8**2)) / 2
    softness = 12 + 15 - 2 * coupling
    assert state.further[:, 0] == pytest.approx(np.array([5, -5]) / softness, rel=1e-5)
    assert state.thermo["pe"] == pytest.approx(-25 / 2 / softness, rel=1e-5)


def test_equilibration_conserves_energy(lammps):
    script = f"""{CAPACITOR}{OURS}
        fix charges ions coulombd/equilibrate type 2 2 14 width 0.7 type 3 6 16 width 0.6 &
            electrode bottom potential 0 eta 1.8 electrode top potential 2 eta 1.8
        timestep 0.5
        thermo_style custom step pe ke
        run 0 post no
        print "ENERGY $(pe:%.12g) $(ke:%.12g)"
        run 60 post no
        print "ENERGY $(pe:%.12g) $(ke:%.12g)"
    """
    rows = re.findall("^ENERGY (.*) (.*)", lammps.run(script, 2).log, re.MULTILINE)
    (first, _), (potential, kinetic) = np.array(rows, float)
    assert kinetic > 0.1 and abs(potential + kinetic - first) < 2e-3 * kinetic


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("", "expected the keyword"),
        ("plate top", "unknown keyword plate"),
        ("electrode top potential 1", "needs 5 values"),
        ("electrode lid potential 1 eta 2", "no group lid"),
        ("electrode top volts 1 eta 2", "potential or charge"),
        ("electrode top potential high eta 2", "a number, not high"),
        ("electrode top potential v_none eta 2", "no equal-style variable none"),
        ("electrode top potential 1 width 0", "width must be above 0"),
        (
            "electrode top potential 1 eta 2 electrode all potential 0 eta 2",
            "more than one",
        ),
        ("type 2 1 -3 width 1", "hardness must be above 0"),
        ("type * 1 0.01 width 0.3", "indefinite"),
    ],
)
def test_refusals(lammps, arguments, cause):
    script = f"{CAPACITOR}{OURS}fix q all coulombd/equilibrate {arguments}\nrun 0"
    assert re.search(f"ERROR.*{cause}", lammps.attempt(script).log)
