"""Which pair styles `pairs yes` takes over, and that the answer is LAMMPS's whoever does the work."""

import chains
import numpy as np
import pytest
from comparison import LOOK, REAL, after_each, compare

SPLIT = (
    "kspace_modify gewald 0.6"  # the same on both sides, where the answer depends on it
)
MORSE = "pair_coeff * * morse 0.1 1.2 3"
OVERLAY = "hybrid/overlay coul/long 7 {}\npair_coeff * * coul/long\n"


def script_of(lines, first=""):
    style, _, rest = lines.partition("\n")
    return f"""{first}{chains.preamble(REAL)}
        pair_style none
        pair_style {style}
        pair_modify table 0
        {rest}
        KSPACE
        {SPLIT}
        fix move all nve
        velocity all create 2000 1 loop geom
        run 4 post no
        MEASURE
    """


def log_of(lammps, lines, first="", **options):
    (outcome,) = compare(lammps, script_of(lines, first), ["whole"], 2, **options)
    return outcome.log


TABULATED = {
    "charmmfsw": "lj/charmmfsw/coul/long 4 6 7\npair_coeff * * 0.1 2.6\npair_coeff 2 2 0.2 3",
    "class2": "lj/class2/coul/long 6 7\npair_coeff * * 0.1 3",
    "buckingham": "buck/coul/long 6 7\npair_coeff * * 9000 0.25 90\npair_coeff 1 2 7000 0.26 0 5",
    "born": "born/coul/long 6 7\npair_modify shift yes\npair_coeff * * 5 0.3 2.3 30 40",
    "core-shell": "born/coul/long/cs 6 7\npair_coeff * * 5 0.3 2.3 30 40",
    "singular": "lj/expand/coul/long 5 7\npair_coeff * * 0.1 2 0.5",
    "cutoffs by type": "lj/cut/coul/long 6 7\npair_coeff * * 0.1 2.6\npair_coeff 2 3 0.1 2 3.5",
    "negative epsilon": "lj/cut/coul/long 6 7\npair_coeff * * 0.1 2.6\npair_coeff 1 3 -0.001 2",
    "morse": OVERLAY.format("morse 5") + MORSE,
    "two overlaid": OVERLAY.format("morse 5 gauss 5")
    + MORSE
    + "\npair_coeff 1 2 gauss 1 0.3",
    "soft": OVERLAY.format("soft 3") + "pair_coeff * * soft 20",
}


@pytest.mark.parametrize("name", TABULATED)
def test_tabulated(lammps, name):
    log = log_of(lammps, TABULATED[name])
    assert "pair tables of" in log
    assert "leaves" not in log and "LAMMPS adds" not in log


@pytest.mark.parametrize(
    "lines, form",
    [
        ("lj/cut/coul/long 6 7\npair_coeff * * 0.1 2.6", "cutoff"),
        (
            "lj/cut/coul/long 6 7\npair_modify shift yes\npair_coeff * * 0.1 2.6",
            "potential-shift",
        ),
        ("lj/charmm/coul/long 4.5 6 7\npair_coeff * * 0.1 2.6", "charmm-switch"),
        (OVERLAY.format("lj/cut 6") + "pair_coeff 1* 2 lj/cut 0.1 2.6", "cutoff"),
    ],
)
def test_analytic_kernels_are_kept(lammps, lines, form):
    assert f"Lennard-Jones as {form}\n" in log_of(lammps, lines)


def test_coulomb_alone(lammps):
    log = log_of(lammps, "coul/long 7\npair_coeff * *")
    assert "takes coul/long\n" in log and "coulombd has" not in log


@pytest.mark.parametrize("interpolation", ["linear 3000", "spline 1000"])
def test_table_file(lammps, interpolation):
    """It raises an error below its first distance, and `linear` is not smooth."""
    r = np.linspace(1.0, 6, 2000)
    rows = zip(r, 900 * np.exp(-3 * r), 2700 * np.exp(-3 * r))
    text = "".join(f"{k + 1} {a} {b} {c}\n" for k, (a, b, c) in enumerate(rows))
    files = {"chains": chains.data_file(REAL), "table": f"WALL\nN 2000\n\n{text}"}
    lines = OVERLAY.format(f"table {interpolation}") + "pair_coeff * * table table WALL"
    log = log_of(lammps, lines, files=files, tolerance=1e-4, limit=2e-4)
    assert "takes table" in log and "ERROR" not in log


STAYING = {
    "a step inside a longer style": (
        OVERLAY.format("morse 6 lj/cut 3.3")
        + MORSE
        + "\npair_coeff * * lj/cut 0.2 2.6",
        "leaves lj/cut with LAMMPS: no table",
    ),
    "a step in the Ewald style": (
        "hybrid/overlay lj/cut/coul/long 3.3 7 morse 6\n"
        + MORSE
        + "\npair_coeff * * lj/cut/coul/long 0.2 2.6",
        "takes lj/cut/coul/long\ncoulombd leaves morse with LAMMPS: no table",
    ),
    "special_bonds of its own": (
        OVERLAY.format("morse 5")
        + MORSE
        + "\nspecial_bonds lj 0 0.1 0.5 coul 0 0 0.8\n"
        "pair_modify pair morse special lj 0 0.3 0.2",
        "leaves morse with LAMMPS: its forces are not",
    ),
    "a term for each atom": (
        OVERLAY.format("coul/wolf 0.3 7") + "pair_coeff 1 1 coul/wolf",
        "leaves coul/wolf with LAMMPS",
    ),
    "a screened Coulomb term": (
        "coul/slater/long 0.4 7\npair_coeff * *",
        "adds its own Coulomb term for 6 of 6 pairs of types, out to 4",
    ),
    "soft cores": (
        (
            "hybrid lj/cut/coul/long 6 7 lj/cut/coul/long/soft 2 0.5 10 6 7\n"
            "pair_coeff * * lj/cut/coul/long 0.1 2.6\n"
            "pair_coeff 1*3 3 lj/cut/coul/long/soft 0.1 2.6 0.4"
        ),
        "their force depends on the split",
    ),
    "types without Ewald pairs": (
        (
            "hybrid lj/cut/coul/long 6 7 morse 5\npair_coeff * * lj/cut/coul/long 0.1 2.6\n"
            "pair_coeff 1 2 morse 0.1 1.2 3\npair_coeff 3 3 none"
        ),
        "have no Ewald pair style",
    ),
    "many-body": (
        OVERLAY.format("sw") + "pair_coeff * * sw sw A NULL NULL",
        "leaves sw with LAMMPS",
    ),
}


@pytest.mark.parametrize("newton", ["on", "off"])
@pytest.mark.parametrize("name", STAYING)
def test_what_stays_with_lammps(lammps, name, newton):
    if name == "many-body" and newton == "off":
        newton = "on off"
    lines, notice = STAYING[name]
    files = {
        "chains": chains.data_file(REAL),
        "sw": "A A A 0.5 2.4 1.8 21 1.2 -0.333333 7.05 0.6 4 0 0\n",
    }
    assert notice in log_of(lammps, lines, f"newton {newton}", files=files)


@pytest.mark.parametrize("name", ["soft cores", "a step inside a longer style"])
def test_threads(lammps, name):
    lines, notice = STAYING[name]
    assert notice in log_of(lammps, lines, flags=["-sf", "omp", "-pk", "omp", "2"])


@pytest.mark.parametrize("newton", ["on", "off"])
def test_exclusions(lammps, newton):
    """With cutoffs below half the box, since LAMMPS would exclude a molecule's own images too."""
    script = f"""newton {newton}{chains.preamble(REAL)}
        group some molecule 1:9
        group others molecule 7:12
        KSPACE
        {SPLIT}
    """ + after_each(
        "neigh_modify exclude type 1 2 exclude type 3 3",
        "neigh_modify exclude none exclude group some some",
        "neigh_modify exclude group some others",
        "group others molecule 20",
        "pair_coeff 1 2 0.1 2.6 5",  # tables
        "neigh_modify exclude none exclude molecule/intra some",
        "pair_coeff 1 2 0.1 2.6",
        "fix move some rigid/small molecule\nvelocity all create 900 1 loop geom\nrun 5 post no",
    )
    (outcome,) = compare(lammps, script, ["whole"], 2)
    assert "some charged pairs are excluded" in outcome.log


def test_overlap_of_excluded_atoms(lammps):
    script = f"""{chains.preamble(REAL)}
        set atom 2 x $(x[40] + 0.2) y $(y[40]) z $(z[40])
        group pair id 2 40
        neigh_modify exclude group pair pair
        KSPACE
        {SPLIT}
        {LOOK}
    """
    compare(lammps, script, ["whole"])


def test_compute_pair_sees_each_sub_style(lammps):
    lines = "hybrid/overlay lj/cut/coul/long 6 7 morse 5\npair_coeff * * lj/cut/coul/long 0.1 2.6\n"
    script = script_of(
        f"""{lines}{MORSE}
        compute a all pair lj/cut/coul/long evdwl
        compute b all pair morse
        variable a equal c_a
        variable b equal c_b
        variable both atom v_a*(id%2)+v_b*(1-id%2)
        dump both all custom 4 both v_both"""
    )
    compare(lammps, script.replace("MEASURE", "MEASURE v_both"), ["whole"])


def test_tail_of_a_hybrid_in_later_runs(lammps):
    lines = (
        OVERLAY.format("lj/cut 6")
        + "pair_coeff * * lj/cut 0.1 2.6\npair_modify tail yes"
    )
    script = script_of(lines) + after_each(
        "variable ramp equal ramp(0.1,0.2)\n"
        "fix change all adapt 1 pair lj/cut epsilon 1 1 v_ramp\nrun 2 post no",
        "unfix change\nspecial_bonds lj 0 0 0.4 coul 0 0 0.8",
        "pair_modify pair lj/cut special lj 0 0 0.1",
    )
    compare(lammps, script, ["whole"], 2)


@pytest.mark.parametrize("flags", [[], ["-sf", "omp"]], ids=["plain", "omp"])
def test_change_that_single_does_not_show(lammps, flags):
    lines = """coul/long 7
        pair_coeff * *
        variable ramp equal ramp(1,0.5)
        fix change all adapt 1 pair coul/long scale 1 2 v_ramp"""
    log_of(lammps, lines, flags=flags)


def test_tables_that_differ_in_one_stretch(lammps):
    r = np.linspace(0.9, 6, 1500)
    x = np.clip((r - 4.6) / 0.3, -1, 1)
    text = ""
    for name, height in ("A", 0), ("B", 1):
        energy, force = height * (1 - x**2) ** 4, height * 8 * x * (1 - x**2) ** 3 / 0.3
        rows = zip(r, energy + 900 * np.exp(-3 * r), force + 2700 * np.exp(-3 * r))
        text += f"{name}\nN {len(r)}\n\n"
        text += (
            "".join(f"{k} {a} {b} {c}\n" for k, (a, b, c) in enumerate(rows, 1)) + "\n"
        )
    files = {"chains": chains.data_file(REAL), "table": text}
    lines = (
        OVERLAY.format("table spline 4000")
        + "pair_coeff * * table table A\npair_coeff 1 2 table table B"
    )
    script = script_of(lines) + after_each("pair_coeff 2 2 table table B")
    (outcome,) = compare(lammps, script, ["whole"], files=files, tolerance=1e-5)
    assert "2 pair tables" in outcome.log


def test_styles_that_read_variables_or_sizes_stay(lammps):
    lines = (
        OVERLAY.format("lepton 5")
        + 'variable ramp equal ramp(1,9)\npair_coeff * * lepton "v_ramp*exp(-r)"'
    )
    assert "leaves lepton" in log_of(lammps, lines)
    script = f"""units lj
        atom_style hybrid sphere charge
        lattice sc 0.5
        region box block 0 6 0 6 0 6
        create_box 1 box
        create_atoms 1 box
        displace_atoms all random 0.05 0.05 0.05 1
        mass 1 1
        set atom 1*20 charge 1
        set atom 21*40 charge -1
        set atom 77 diameter 1.2
        pair_style hybrid/overlay coul/long 3.5 lj/cut/sphere 2
        pair_coeff * * coul/long
        pair_coeff * * lj/cut/sphere 1
        KSPACE
        THERMO
        {LOOK}
    """
    assert "leaves lj/cut/sphere" in compare(lammps, script, ["whole"])[0].log
