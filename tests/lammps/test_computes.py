"""Per-atom energy and stress, and the computes that call the styles themselves."""

import chains
import pytest
from comparison import LOOK, REAL, compare, plans

SOFT = """pair_style hybrid lj/cut/coul/long 6 7 lj/cut/coul/long/soft 2 0.5 10 6 7
    pair_modify table 0
    pair_coeff * * lj/cut/coul/long 0.1 2.6
    pair_coeff 1*3 3 lj/cut/coul/long/soft 0.1 2.6 0.4"""
TABLES = "pair_coeff 1 2 0.1 2.6 5"
SPLIT = "kspace_modify gewald 0.6"


def script_of(lines, compute, columns):
    return f"""{chains.preamble(REAL)}
        {lines}
        KSPACE
        {SPLIT}
        {compute}
        dump each all custom 1 each {columns}
        {LOOK} {columns}
    """


def as_column(values):
    """Global values, as a per-atom variable that takes them in turn."""
    lines = [f"variable v{k} equal {value}" for k, value in enumerate(values)]
    terms = (f"v_v{k}*(id%{len(values)}=={k})" for k in range(len(values)))
    return "\n".join([*lines, f"variable all atom {'+'.join(terms)}"])


@pytest.mark.parametrize(
    "lines", ["", TABLES, SOFT], ids=["analytic", "tables", "soft"]
)
@pytest.mark.parametrize(
    "compute, columns",
    [("pe/atom", "c_each"), ("stress/atom NULL virial", "c_each[*]")],
    ids=["energy", "stress"],
)
def test_per_atom(lammps, lines, compute, columns):
    compare(lammps, script_of(lines, f"compute each all {compute}", columns), ranks=2)


def test_per_atom_energy_of_a_charged_cell(lammps):
    script = script_of("set atom 2 charge 1.6", "compute each all pe/atom", "c_each")
    compare(lammps, script, pressure=False)


def test_centroid_stress_is_the_plain_one_for_pairs(lammps):
    compute = """compute a all centroid/stress/atom NULL pair kspace
        compute b all stress/atom NULL pair kspace"""
    for mode in "no", "yes":
        script = script_of(SOFT, compute, "c_a[1] c_a[7] c_b[1] c_b[4]")
        script = script.replace("KSPACE", f"kspace_style coulombd 1e-5 pairs {mode}")
        (state,) = lammps.run(script, 2, {"chains": chains.data_file(REAL)}).states
        assert state.further.all()
        assert state.further[:, :2] == pytest.approx(state.further[:, 2:], rel=1e-9)


@pytest.mark.parametrize("boundary", ["p p p", "p p f"])
@pytest.mark.parametrize(
    "second", ["type 3", "molecule 5:20"], ids=["apart", "overlapping"]
)
def test_group_group(lammps, boundary, second):
    compute = f"""group first type 1
        group second {second}
        compute g first group/group second kspace yes
        {as_column(["c_g", "c_g[1]", "c_g[2]", "c_g[3]"])}"""
    lines = ""
    if boundary != "p p p":
        lines = f"change_box all boundary {boundary} z final -1 16 units box"
        compute += "\nkspace_modify slab 4"
    compare(lammps, script_of(lines, compute, "v_all"), ranks=2, pressure=False)


@pytest.mark.parametrize(
    "lines, perturbation",
    [
        ("", "pair lj/cut/coul/long epsilon 1 1*2 v_step"),
        ("", "atom charge 3 v_step"),
        (TABLES, "pair lj/cut/coul/long sigma 2 2 v_step atom charge 3 v_step"),
        (SOFT, "pair lj/cut/coul/long/soft lambda 1*3 3 v_step"),
    ],
    ids=["epsilon", "charge", "both", "lambda"],
)
def test_fep(lammps, lines, perturbation):
    compute = f"""variable step equal 0.1
        compute fep all fep 300 {perturbation}
        {as_column(["c_fep[1]"])}
        fix move all nve"""
    script = script_of(lines, compute, "v_all").replace("run 0", "run 3")
    for outcome in compare(lammps, script, ranks=2, limit=1e-4):
        assert plans(outcome) <= 1 + ("charge" in perturbation)
