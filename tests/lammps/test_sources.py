"""TIP4P's sites, point dipoles and long-range dispersion."""

import math

import chains
import numpy as np
import pytest
import water
from comparison import LIMIT, LOOK, REAL, after_each, compare, plans
from host import MODES, rms

TIP4P = {
    "limit": 1e-4,  # this water has next to no pressure
    "stock": "pppm/tip4p 1e-8\nkspace_modify order 7",
    "files": {"water": water.data_file()},
}
PER_ATOM = """compute e all pe/atom
    compute s all stress/atom NULL virial
    dump both all custom 1 both c_e c_s[1]"""
DISPERSION = "pppm/disp 1e-7\nkspace_modify gewald 0.6 order 7 gewald/disp 0.6 order/disp 7 mesh/disp 48 48 48"


@pytest.mark.parametrize("ranks", [1, 2])
def test_tip4p(lammps, ranks):
    script = water.preamble() + after_each(
        "KSPACE",
        "fix move all nve\nvelocity all create 900 1\nrun 6 post no",
        "group gone molecule 3 60\ndelete_atoms group gone compress no",
    )
    for outcome in compare(lammps, script, ranks=ranks, **TIP4P):
        assert plans(outcome) == 1


def test_tip4p_per_atom_stress(lammps):
    script = water.preamble() + f"KSPACE\n{PER_ATOM}\n{LOOK} c_s[*]"
    compare(lammps, script, ranks=2, **TIP4P)


@pytest.mark.parametrize("mode", MODES)
def test_tip4p_per_atom_energy(lammps, mode):
    """LAMMPS leaves a site's self term on the oxygen, so only the molecules' sums compare."""
    script = water.preamble() + f"kspace_style KSPACE\n{PER_ATOM}\n{LOOK} mol c_e"
    theirs, ours = (
        lammps.run(script.replace("KSPACE", style), 2, TIP4P["files"]).states[0].further
        for style in (TIP4P["stock"], f"coulombd 1e-6 {MODES[mode]}")
    )
    theirs, ours = (np.bincount(a[:, 0].astype(int), a[:, 1]) for a in (theirs, ours))
    assert rms(ours - theirs) <= LIMIT * rms(theirs)


def test_tip4p_with_soft_cores_and_exclusions(lammps):
    style = "lj/cut/tip4p/long/soft 1 2 1 1 0.15 2 0.5 10 6 7"
    script = water.preamble(style, "1") + after_each(
        "pair_coeff 1 3 0.1 2.9 0.5\npair_coeff 2 3 0 1 0.5\nKSPACE\nkspace_modify gewald 0.6",
        "group some molecule 1:30\nneigh_modify exclude group some some",
    )
    compare(lammps, script, ["whole"], 2, **TIP4P)


def test_tip4p_without_its_hydrogens(lammps):
    script = water.preamble() + "set atom 2 type 3\nkspace_style coulombd 1e-4\nrun 0"
    log = lammps.attempt(script, 2, TIP4P["files"]).log
    assert "oxygen with ID 1 is not followed by its two hydrogens" in log


def test_dipoles(lammps):
    """LAMMPS's virial has a part from the torques, and ours is symmetric: only the traces agree."""
    script = """
        units lj
        atom_style hybrid sphere dipole
        lattice sc 0.7
        region box block 0 6 0 6 0 6
        create_box 2 box
        create_atoms 1 box
        displace_atoms all random 0.07 0.07 0.07 1
        mass * 1
        set group all dipole/random 2 0.8
        set atom 1*9 charge 0.7
        set atom 101*109 charge -0.7
        pair_style lj/cut/dipole/long 2.5 3.3
        pair_coeff * * 1 1
        KSPACE
        kspace_modify gewald 1.4
        THERMO
        fix move all nve/sphere update dipole
        run 3 post no
        MEASURE tqx tqy tqz
    """
    stock = lammps.run(script.replace("KSPACE", "kspace_style ewald/disp 1e-9")).states[
        0
    ]
    for outcome in compare(
        lammps, script, ranks=2, pressure=False, stock="ewald/disp 1e-9"
    ):
        trace = outcome.states[0].pressure[:3].sum()
        assert trace == pytest.approx(stock.pressure[:3].sum(), rel=1e-4)


@pytest.mark.parametrize(
    "lines",
    [
        "lj/long/coul/long long long 7\npair_coeff 1 1 0.1 2.6\npair_coeff 2 2 0.2 3\npair_coeff 3 3 0 1",
        "lj/long/coul/long long off 7\npair_coeff * * 0.1 2.6\nset group all charge 0",
        "buck/long/coul/long long long 7\npair_coeff * * 9000 0.25 90",
    ],
    ids=["lennard-jones", "no charges", "buckingham"],
)
def test_dispersion(lammps, lines):
    script = chains.preamble(REAL) + after_each(
        f"pair_style none\npair_style {lines}\npair_modify table 0 table/disp 0\nKSPACE",
    )
    for outcome in compare(lammps, script, MODES, 2, terms=False, stock=DISPERSION):
        assert "dispersion on mesh" in outcome.log


@pytest.mark.parametrize("mode", MODES)
def test_wire(lammps, mode):
    """An alternating chain of spacing d has -2 ln 2 k/d for each pair of ions."""
    script = f"""units lj
        atom_style charge
        boundary f f p
        region box block -4 4 -4 4 0 4
        create_box 1 box
        create_atoms 1 single 0 0 1
        create_atoms 1 single 0 0 3
        set atom 1 charge 1
        set atom 2 charge -1
        mass 1 1
        pair_style coul/long 5
        pair_coeff * *
        kspace_style coulombd 1e-5 {MODES[mode]}
        kspace_modify wire 3
        THERMO
        thermo_modify norm no
        {LOOK}
    """
    assert lammps.run(script).states[0].coulomb == pytest.approx(-math.log(2), rel=3e-5)
