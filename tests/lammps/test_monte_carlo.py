"""Moves that change types, coefficients and atoms follow LAMMPS's own run, on one plan."""

import chains
import pytest
import water
from comparison import REAL, compare, plans

TABLES = "pair_coeff 1 2 0.1 2.6 5"
DIMER = """dimer

2 atoms
1 bonds

Coords

1 0 0 0
2 1.45 0 0

Types

1 1
2 2

Charges

1 0.2
2 -0.2

Bonds

1 1 1 2
"""


def script_of(lines, steps=10):
    return f"""{chains.preamble(REAL)}
        KSPACE
        {lines}
        run {steps} post no
        MEASURE type
    """


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("lines", ["", TABLES], ids=["analytic", "tables"])
def test_swaps(lammps, lines, ranks):
    lines += "\nset type 1 charge 0.5\nset type 2 charge -0.65\nfix swap all atom/swap 1 3 1 30000 types 1 3"
    first = [kind for _ in range(32) for kind in chains.TYPES]
    for outcome in compare(lammps, script_of(lines), ranks=ranks):
        assert list(outcome.states[0].further[:, 0]) != first
        assert plans(outcome) == 1


@pytest.mark.parametrize(
    "lines, style",
    [
        ("", "lj/cut/coul/long epsilon 1 1*2"),
        (TABLES, "lj/cut/coul/long epsilon 1 1*2"),
        (
            "pair_style buck/coul/long 6 7\npair_modify table 0\npair_coeff * * 9000 0.25 0",
            "buck/coul/long c 2 2",
        ),
        (
            "pair_style lj/cut/coul/long/soft 2 0.5 10 6 7\npair_coeff * * 0.1 2.6 1",
            "lj/cut/coul/long/soft lambda 3 3",
        ),
    ],
    ids=["analytic", "tables", "a table splits off", "soft core"],
)
def test_adapt(lammps, lines, style):
    lines += f"""\nkspace_modify gewald 0.6
        variable ramp equal ramp(1,0)
        fix change all adapt 1 pair {style} v_ramp
        fix move all nve"""
    for outcome in compare(lammps, script_of(lines), ranks=2):
        assert plans(outcome) == 1


@pytest.mark.parametrize("lines", ["", TABLES], ids=["analytic", "tables"])
def test_grand_canonical_molecules(lammps, lines):
    """The second plan makes room for further molecules."""
    lines += """
        molecule dimer dimer
        group gas empty
        fix exchange gas gcmc 1 8 0 0 5 300 5 0.5 mol dimer full_energy"""
    files = {"chains": chains.data_file(REAL), "dimer": DIMER}
    for outcome in compare(lammps, script_of(lines, 12), files=files):
        assert len(outcome.states[0].atoms) > 160
        assert plans(outcome) == 2


def test_atoms_that_come_and_go_on_two_ranks(lammps):
    lines = """region box block 0 15 0 15 0 15 units box
        group gas empty
        fix add gas deposit 12 3 1 5 region box near 2.2 attempt 900
        fix take gas evaporate 3 1 box 5"""
    for outcome in compare(lammps, script_of(lines, 12), ranks=2):
        assert len(outcome.states[0].atoms) > 165
        assert plans(outcome) == 2


def test_water_that_evaporates(lammps):
    script = f"""{water.preamble()}
        KSPACE
        region box block 0 16 0 16 0 16 units box
        group water type 1 2
        fix take water evaporate 1 3 box 5 molecule yes
        run 5 post no
        MEASURE
    """
    stock = "pppm/tip4p 1e-8\nkspace_modify order 7"
    files = {"water": water.data_file()}
    for outcome in compare(lammps, script, ranks=2, stock=stock, files=files):
        assert len(outcome.states[0].atoms) == 371 - 15
        assert plans(outcome) == 1


def test_trial_in_the_place_of_an_atom_is_rejected(lammps):
    """Two fixes with one seed try the same places."""
    lines = """group gas empty
        set type 3 mol 0
        fix first gas gcmc 1 2 0 3 5 300 60 0.5 full_energy
        fix second gas gcmc 1 2 0 3 5 300 60 0.5 full_energy"""
    (outcome,) = compare(lammps, script_of(lines, 3), ["whole"])
    assert len(outcome.states[0].atoms) > 160


def test_swaps_with_soft_cores(lammps):
    """With equal cutoffs, LAMMPS makes no new lists for a trial."""
    lines = """pair_style lj/cut/coul/long/soft 2 0.5 10 7
        pair_coeff * * 0.1 2.6 1
        pair_coeff 1*3 3 0.1 2.6 0.5
        kspace_modify gewald 0.6
        set type 1 charge 0.5
        set type 2 charge -0.75
        set type 3 charge 0.5
        fix swap all atom/swap 1 4 1 3000 types 1 3"""
    compare(lammps, script_of(lines), ["whole"])
