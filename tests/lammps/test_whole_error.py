"""The error of the force that LAMMPS ends up with: what it is, and what the log says it is."""

import re

import chains
import pytest
from chains import Units
from host import MODES, rms

FILES = {"chains": chains.data_file(Units())}
LOOK = "run 0 post no\nMEASURE\n"
PLAIN = "pair_style coul/long 7\npair_coeff * *"
SOFT = "pair_style coul/long/soft 1 10 7\npair_coeff * * 1"  # at 1, the plain force
HYBRID = "pair_style hybrid/overlay zero 4 coul/long 7\npair_coeff * * zero\npair_coeff * * coul/long"
TILTED = "replicate 2 1 2\nchange_box all triclinic xy final 5 xz final -4 yz final 3 remap units box"
EXACT = f"""pair_style none
    {PLAIN}
    pair_modify table 20 tabinner 0.01
    kspace_style ewald 1e-10
    {LOOK}"""
REFERENCE_ERROR = 2e-8  # its table rounds to floats too


def script_of(style, lines, pair=PLAIN):
    """Coulomb's force alone. The tolerance is relative to it."""
    return f"""{chains.preamble(Units())}
        bond_style zero
        bond_coeff *
        {pair}
        kspace_style coulombd {style}
        {lines}
    """


def empty_box(edge, types):
    return f"""units real
        atom_style charge
        region box block 0 {edge} 0 {edge} 0 {edge}
        create_box {types} box
        mass * 12"""


def error_of(ours, exact):
    return rms(ours.forces - exact.forces) / rms(exact.forces)


def logged_errors(log):
    return [float(each) for each in re.findall(r"measured error (\S+)", log)]


def measure(lammps, tolerance, lines, pair=PLAIN, ranks=1):
    """The true error after these lines, and the log."""
    outcome = lammps.run(
        script_of(tolerance, f"{lines}\n{LOOK}{EXACT}", pair), ranks, FILES
    )
    return error_of(*outcome.states), outcome.log


@pytest.mark.parametrize(
    "tolerance, lines, pair, refines",
    [
        (1e-4, "", PLAIN, False),
        (1e-5, "", PLAIN, False),
        (1e-4, "pair_modify table 0", PLAIN, False),
        (1e-6, "", PLAIN, True),
        (1e-6, TILTED, PLAIN, True),
        (1e-7, "pair_modify table 0", PLAIN, True),
        (1e-5, "pair_modify table 9", PLAIN, True),
        (2e-7, "", HYBRID, True),
        (2e-7, "pair_modify table 0", PLAIN.replace("long", "long/cs"), True),
        (1e-6, "", SOFT, False),
    ],
)
def test_pair_table_is_counted(lammps, tolerance, lines, pair, refines):
    error, log = measure(lammps, tolerance, lines, pair, ranks=2)
    assert error <= tolerance
    assert logged_errors(log) == [pytest.approx(error, rel=0.2, abs=REFERENCE_ERROR)]
    assert ("sets pair_modify table" in log) == refines


@pytest.mark.parametrize("lines", ["", TILTED], ids=["cubic", "tilted"])
@pytest.mark.parametrize("gewald, tolerance", [(0.3, 2e-2), (0.44, 1e-4), (0.6, 1e-4)])
def test_truncation_is_counted(lammps, gewald, tolerance, lines):
    error, log = measure(lammps, tolerance, f"{lines}\nkspace_modify gewald {gewald}")
    (logged,) = logged_errors(log)
    assert error <= tolerance
    assert 0.85 * error <= logged <= 1.5 * error


@pytest.mark.parametrize("gap", [0.05, 0.3])
def test_contact_in_the_first_run_does_not_loosen_the_next(lammps, gap):
    lines = f"""write_dump all custom healthy.dump id x y z modify format float %.15g
        set atom 2 x $(x[40] + {gap}) y $(y[40]) z $(z[40])
        run 0 post no
        read_dump healthy.dump 0 x y z"""
    error, _ = measure(lammps, 1e-4, lines)
    assert error <= 1e-4


def test_refusal_gives_the_true_error(lammps):
    lines = "kspace_modify gewald 0.27"
    error, _ = measure(lammps, 0.5, f"{lines} mesh 30 30 30 order 6")
    outcome = lammps.attempt(script_of(1e-4, f"{lines}\nrun 0"), 2, FILES)
    assert outcome.status != 0
    assert logged_errors(outcome.log) == [pytest.approx(error, rel=0.1)]
    assert re.search("ERROR.*gewald 0.27 leaves .* Coulomb cutoff of 7", outcome.log)


@pytest.mark.parametrize(
    "style, lines, pair, cause",
    [
        ("1e-4", "kspace_modify gewald 0.005", PLAIN, "gewald 0.005 leaves"),
        ("1e-9", "", PLAIN, "erfc of pair_style coul/long errs"),
        ("1e-7", "", SOFT, "erfc of pair_style coul/long/soft errs"),
    ],
)
def test_refusals_name_the_largest_part(lammps, style, lines, pair, cause):
    outcome = lammps.attempt(script_of(style, f"{lines}\nrun 0", pair), 2, FILES)
    assert outcome.status != 0
    assert re.search(f"ERROR.*above the tolerance.*{cause}", outcome.log), outcome.log


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "lines",
    [
        "kspace_modify mesh 4 4 4 order 3",
        "kspace_modify gewald 0.5 mesh 8 8 8 order 4",
        "kspace_modify order 40",
    ],
)
def test_tolerance_wins_over_a_given_mesh(lammps, mode, lines):
    error, log = measure(
        lammps, f"1e-5 {MODES[mode]}", f"{lines}\nrun 0 post no", ranks=2
    )
    assert error <= 1e-5
    assert log.count("chooses its own") == 1


def test_gewald_is_free_where_the_daemon_sums_the_pairs(lammps):
    pair = "pair_style lj/cut/coul/long 7\npair_coeff * * 0 1"
    error, _ = measure(lammps, "1e-5 pairs yes", "kspace_modify gewald 0.27", pair)
    assert error <= 1e-5


@pytest.mark.parametrize("pair", [PLAIN, HYBRID], ids=["plain", "hybrid"])
def test_box_that_fills_in_mid_run(lammps, pair):
    """Nothing can be measured at the start, and the first gewald is too small for a gas."""
    script = f"""
        {empty_box(40, types=2)}
        {pair}
        kspace_style coulombd 1e-6
        THERMO
        molecule ions ions
        fix add all deposit 30 0 1 7 region box mol ions near 3 attempt 100
        run 32 post no
        MEASURE
        unfix add
        {EXACT}
    """
    ions = "ions\n\n2 atoms\n\nCoords\n\n1 0 0 0\n2 5 0 0\n\nTypes\n\n1 1\n2 2\n\nCharges\n\n1 1\n2 -1\n"
    outcome = lammps.run(script, 2, {"ions": ions})
    assert len(outcome.states[0].atoms) == 60
    assert error_of(*outcome.states) <= 1e-6
    assert len(set(re.findall(r"gewald (\S+),", outcome.log))) > 1


def test_truncation_that_grows_in_mid_run_is_refused(lammps):
    """Two ions close in on the cutoff from afar."""
    script = f"""
        {empty_box(60, types=1)}
        create_atoms 1 single 10 9 9
        create_atoms 1 single 35 9 9
        set atom 1 charge 1
        set atom 2 charge -1
        {PLAIN}
        kspace_style coulombd 1e-4
        kspace_modify gewald 0.25
        group second id 2
        fix close second move linear -1 0 0
        run 0
        print STARTED
        run 17
    """
    outcome = lammps.attempt(script)
    assert outcome.status != 0
    assert re.search("(?s)STARTED.*ERROR.*gewald 0.25 leaves", outcome.log)


@pytest.mark.parametrize("mode", MODES)
def test_shells_that_start_on_their_cores(lammps, mode):
    """The polynomial is exact at the start, and fails a step later."""
    pair = PLAIN.replace("long", "long/cs")
    lines = """set atom 3 x $(x[2]) y $(y[2]) z $(z[2])
        group shell id 3
        fix apart shell move linear 1e-4 0 0 units box
        run 2 post no
        MEASURE
        unfix apart
        """
    exact = EXACT.replace("table 20 tabinner 0.01", "table 22 tabinner 1e-5")
    outcome = lammps.run(
        script_of(f"1e-6 {MODES[mode]}", lines + exact, pair), 1, FILES
    )
    assert error_of(*outcome.states) <= 1e-6
    assert re.search("WARNING.*coulombd.*erfc", outcome.log)


@pytest.mark.parametrize(
    "lines",
    [
        "special_bonds lj/coul 1 1 1\nneigh_modify exclude molecule/intra all",
        "set atom 2 x $(x[40] + 0.02) y $(y[40]) z $(z[40])\ngroup two id 2 40\nneigh_modify exclude group two two",
    ],
    ids=["rigid molecules", "overlap"],
)
def test_excluded_pairs_do_not_loosen_the_daemon(lammps, lines):
    split = "kspace_modify gewald 0.6"
    exact = EXACT.replace("1e-10", f"1e-10\n{split}")
    outcome = lammps.run(
        script_of("1e-4 pairs yes", f"{lines}\n{split}\n{LOOK}{exact}"), 2, FILES
    )
    logged = logged_errors(outcome.log)[-1]
    assert (
        error_of(*outcome.states) <= 1.2 * logged + REFERENCE_ERROR and logged <= 1e-4
    )
