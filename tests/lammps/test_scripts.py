"""What input scripts do, each run with LAMMPS's Ewald sum and then in both modes."""

import chains
import pytest
from chains import Units
from comparison import LIMIT, LOOK, REAL, TOLERANCE, after_each, compare
from host import MODES, rms


def test_commands_between_runs(lammps):
    script = (
        chains.preamble(REAL)
        + after_each(
            "KSPACE",
            "pair_modify shift yes mix arithmetic",
            "pair_modify shift no tail yes mix sixthpower",
            "pair_coeff 2 2 0.3 2.8\npair_coeff 3 3 0 0 2.0",
            "dielectric 2.5",
            "set type 3 charge 0.1\nset type 2 charge -0.55",
            "set mol 3 type 3",
            "special_bonds lj 0 1 1 coul 0 0.5 1",
            "pair_coeff * * 0.1 2.0 2.4",  # weighted 1-3 and 1-4 pairs on both sides of the cutoff
            "create_bonds single/bond 1 6 114",
            "group gone molecule 5 6\ndelete_atoms group gone",
            "change_box all x scale 1.3 remap",
            "replicate 1 2 1",
            "write_restart saved\nclear\nread_restart saved\nTHERMO\nKSPACE",
            "write_data saved\nkspace_style ewald 1e-9",
            "KSPACE",
        )
    )
    compare(lammps, script, ranks=2)


def test_lennard_jones_cutoffs_of_zero(lammps):
    """They switch pairs of types off, wherever those come in the table."""
    script = chains.preamble(REAL) + after_each(
        "KSPACE",
        "pair_coeff 1 1 0.1 2.6 0",  # and so the mixed pair 1 2
        "pair_coeff 1 1 0.1 2.6\npair_coeff 2 3 0.2 2.8 0",
        "pair_modify shift yes\npair_coeff 1 2 0.2 2.8 0",  # weighted 1-4 pairs
        "variable ramp equal ramp(0.2,0.4)\n"
        "fix change all adapt 1 pair lj/cut/coul/long epsilon 2 * v_ramp\n"
        "run 2 post no\nunfix change",
        "pair_style lj/cut/coul/long 0 7\npair_coeff * * 0.1 2.6",
        "pair_coeff 3 3 0.1 2.6 6",
    )
    for outcome in compare(lammps, script, ranks=2):
        energies = [state.thermo["evdwl"] for state in outcome.states]
        assert energies[5] == 0 and len(set(energies)) == len(energies)


def test_charmm_switch_from_zero(lammps):
    style = "lj/charmm/coul/long 0 6 7"
    compare(lammps, chains.preamble(REAL, pair_style=style) + after_each("KSPACE"))


def test_whole_force_needs_no_coulomb_cutoff(lammps):
    files = {"chains": chains.data_file(REAL)}
    last = after_each("kspace_style coulombd 1e-6 pairs yes")
    without, usual = (
        lammps.run(chains.preamble(REAL, pair_style=style) + last, files=files).states[
            0
        ]
        for style in ("lj/cut/coul/long 6 0", None)
    )
    assert rms(without.forces - usual.forces) <= TOLERANCE * rms(usual.forces)


def test_zeros_that_ask_for_defaults(lammps):
    script = chains.preamble(REAL) + after_each(
        "KSPACE", "kspace_modify gewald 0 mesh 0 0 0"
    )
    compare(lammps, script)


def test_charmm_switch_with_newton_off(lammps):
    style = "lj/charmm/coul/long 3 6 7"  # 1-4 pairs are switched
    script = (
        "newton off" + chains.preamble(REAL, pair_style=style) + after_each("KSPACE")
    )
    compare(lammps, script, ranks=2)


@pytest.mark.parametrize(
    "units",
    [
        Units("metal", 1, 0.0433641, 1),
        Units("lj", 0.4, 3, 20),
        Units("si", 1e-10, 6.9477e-21, 1.60218e-19),
        Units("cgs", 1e-8, 6.9477e-14, 4.8032e-10),
        Units("electron", 1.88973, 1.5936e-3, 1),
        Units("micro", 1e-4, 6.9477e-6, 1.60218e-7),
        Units("nano", 0.1, 6.9477, 1),
    ],
    ids=lambda units: units.name,
)
def test_units(lammps, units):
    script = chains.preamble(units) + after_each("KSPACE")
    compare(lammps, script, files={"chains": chains.data_file(units)})


def test_triclinic_flip_and_npt(lammps):
    """Nothing is integrated over the flip, at which LAMMPS's own Ewald forces are off."""
    script = f"""{chains.preamble(REAL)}
        change_box all triclinic xy final 7.3 xz final -2 yz final 3 remap units box
        KSPACE
        {LOOK}
        fix shear all deform 1 xy final 7.9 units box
        run 8 post no
        MEASURE
        if "$(xy) > 0" then "quit 1"
        unfix shear
        fix move all npt temp 300 300 100 tri 1 1 200
        run 8 post no
        MEASURE
    """
    compare(lammps, script, ranks=2)


def test_slab(lammps):
    """The second rank has no atoms."""
    script = f"""processors 1 1 *{chains.preamble(REAL, "p p f")}
        change_box all z final -1 40 units box
        KSPACE
        kspace_modify slab 3
        {LOOK}
    """
    # LAMMPS's dipole correction has no part in its virial.
    compare(lammps, script, ranks=2, pressure=False)


@pytest.mark.parametrize("mode", MODES)
def test_open_boundary_is_the_plain_sum(lammps, mode):
    files = {"chains": chains.data_file(REAL)}
    plain = chains.preamble(REAL, "s s s", "lj/cut/coul/cut 6 30") + LOOK
    script = (
        chains.preamble(REAL, "s s s")
        + f"kspace_style coulombd 1e-6 {MODES[mode]}\n{LOOK}"
    )
    (theirs,), (ours,) = (
        lammps.run(each, files=files).states for each in (plain, script)
    )
    assert rms(ours.forces - theirs.forces) <= LIMIT * rms(theirs.forces)
    assert ours.thermo["pe"] == pytest.approx(theirs.thermo["pe"], rel=LIMIT)
    assert rms(ours.pressure - theirs.pressure) <= LIMIT * rms(theirs.pressure)


def test_changes_during_a_run(lammps):
    """Most of these are seen by one rank only. The cell gains a net charge, whose background LAMMPS
    leaves out of its pressure."""
    fixes = [
        "adapt 1 atom charge v_ramp",
        "adapt 1 pair lj/cut/coul/long epsilon 1 1 v_ramp",
        "bond/break 2 1 1.62",
        "evaporate 2 1 corner 5 molecule yes",
        "deposit 1 3 2 5 region corner near 2.0 attempt 500",
    ]
    script = f"""{chains.preamble(REAL)}
        KSPACE
        variable ramp equal ramp(0.2,0.4)
        region corner block 0 7 0 7 0 7 units box
        group middles type 3
        fix move all nve
    """
    for fix in fixes:
        script += f"fix change {'middles' if 'charge' in fix else 'all'} {fix}\n"
        script += "run 3 post no\nMEASURE\nunfix change\n"
    for outcome in compare(lammps, script, ranks=2, pressure=False):
        counts = [len(state.atoms) for state in outcome.states]
        assert counts[3] < counts[2] and counts[4] > counts[3]


def test_minimize_and_rerun(lammps):
    script = f"""{chains.preamble(REAL)}
        KSPACE
        dump frames all custom 1 frames id x y z
        dump_modify frames format float %.17g
        min_style quickmin
        minimize 0 0 4 10
        MEASURE
        undump frames
        rerun frames last 2 dump x y z
        MEASURE
    """
    compare(lammps, script)


def test_equal_runs_share_a_system(lammps):
    script = chains.preamble(REAL) + after_each(
        "KSPACE", "write_data saved", "thermo 5"
    )
    for outcome in compare(lammps, script):
        assert outcome.log.count("coulombd: ") == 1


def test_other_lists_are_still_built(lammps):
    script = f"""{chains.preamble(REAL)}
        KSPACE
        compute near all coord/atom cutoff 4
        dump near all custom 1 near c_near
        run 1 post no
        MEASURE c_near
    """
    for outcome in compare(lammps, script):
        assert outcome.states[0].further.sum() > 0


@pytest.mark.parametrize("suffix", ["opt", "omp"])
def test_suffixes(lammps, suffix):
    flags = ["-sf", suffix, *(["-pk", "omp", "2"] if suffix == "omp" else [])]
    compare(lammps, chains.preamble(REAL) + after_each("KSPACE"), flags=flags)


def test_what_only_the_long_range_mode_allows(lammps):
    script = chains.preamble(REAL) + after_each(
        "KSPACE\nneigh_modify exclude molecule/inter all\nkspace_modify gewald 0.6",
        "neigh_modify exclude none\npair_style hybrid/scaled 1 coul/long 7 0.5 morse 5\n"
        "pair_modify table 0\npair_coeff * * coul/long\npair_coeff * * morse 0.1 1 3",
        "variable half equal 0.5\nfix half all adapt 0 kspace v_half",
        "unfix half\nKSPACE\nrun_style respa 2 2\nfix move all nve\nrun 2 post no",
    )
    compare(lammps, script, modes=["long-range"])


def test_fixed_parameters_are_kept(lammps):
    script = f"""{chains.preamble(REAL)}
        kspace_style coulombd 1e-4 method p3m precision double
        kspace_modify gewald 0.45 mesh 20 24 30 order 6 diff ik
        {LOOK}
    """
    log = lammps.run(script, files={"chains": chains.data_file(REAL)}).log
    assert (
        "by p3m in double precision, cutoff 7, gewald 0.45, mesh 20 24 30, order 6"
        in log
    )


@pytest.mark.parametrize("mode", MODES)
def test_no_charges_and_no_atoms(lammps, mode):
    script = chains.preamble(REAL) + after_each(
        f"kspace_style coulombd 1e-6 {MODES[mode]}\nset group all charge 0",
        "kspace_style ewald 1e-4\nkspace_modify gewald 0.3 kmax/ewald 1 1 1",
    )
    script += (
        f"\nkspace_style coulombd 1e-6 {MODES[mode]}\ndelete_atoms group all\nrun 1"
    )
    ours, theirs = lammps.run(script, files={"chains": chains.data_file(REAL)}).states
    assert ours.coulomb == 0
    assert rms(ours.forces - theirs.forces) <= LIMIT * rms(theirs.forces)
