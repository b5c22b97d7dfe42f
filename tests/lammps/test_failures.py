"""What is refused by name, and how daemons are found and lost."""

import re
from pathlib import Path

import chains
import pytest
from chains import Units
from host import MODES, rms

PREAMBLE = chains.preamble(Units())
FILES = {"chains": chains.data_file(Units())}
LONG = "kspace_style coulombd 1e-4\n"
WHOLE = "kspace_style coulombd 1e-4 pairs yes\n"
DISPERSION = "pair_style lj/long/coul/long long long 6\npair_coeff * * 0.1 2\n"

REFUSALS = [
    ("kspace_style coulombd", "expected a tolerance"),
    ("kspace_style coulombd 0", "tolerance"),
    ("kspace_style coulombd 1e-14", "tolerance"),
    ("kspace_style coulombd 1e-4 pair yes", "unknown keyword pair"),
    ("kspace_style coulombd 1e-4 pairs maybe", "maybe"),
    ("kspace_style coulombd 1e-4 backend abacus", "abacus"),
    ("kspace_style coulombd 1e-4 method cutoff", "method cutoff"),
    (LONG + "kspace_modify force 0.01", "kspace_modify force"),
    (LONG + "kspace_modify slab 3", "kspace_modify slab needs"),
    (LONG + "change_box all boundary p p f\nkspace_modify slab nozforce", "nozforce"),
    (LONG + "kspace_modify wire 3", "kspace_modify wire needs"),
    (
        LONG + "pair_style lj/cut 6\npair_coeff * * 1 1",
        "pair_style lj/cut has no Ewald",
    ),
    (LONG + "pair_style tip4p/long 1 2 1 1 0.1 6\npair_coeff * *", "angle type 1"),
    (
        LONG + DISPERSION + "pair_coeff 1 2 1 2",
        "needs geometric mixing, but types 1 and 2",
    ),
    (LONG + DISPERSION + "pair_coeff 3 3 0.1 2 5", "needs one cutoff"),
    (LONG + "fix tune all tune/kspace 10", "fix tune/kspace"),
    (LONG + "fix q all coulombd/equilibrate type 1 1 20 width 1", "needs `pairs yes`"),
    (WHOLE + "neigh_modify exclude molecule/inter all", "molecule/inter"),
    (
        WHOLE + "pair_style hybrid/scaled 1 coul/long 6\npair_coeff * * coul/long",
        "hybrid/scaled",
    ),
    (WHOLE + "run_style respa 2 2", "run_style respa"),
    (WHOLE + "pair_modify compute no", "pair_modify compute no"),
    (WHOLE + "kspace_modify compute no", "kspace_modify compute no"),
    (WHOLE + "compute t all pe/tally all", "compute pe/tally"),
    (WHOLE + "fix n all numdiff/virial 1 1e-4", "fix numdiff/virial"),
    (
        WHOLE
        + "compute v all pressure NULL virial\ncompute b all born/matrix numdiff 1e-4 v",
        "compute born/matrix",
    ),
    (
        LONG + "pair_style lj/cut/coul/long 6 0\npair_coeff * * 0.1 2",
        "Coulomb cutoff above 0",
    ),
    (LONG + "kspace_modify order 0", "order must be 1 or more"),
]


def assert_refused(outcome, cause):
    assert outcome.status != 0
    assert re.search(f"ERROR.*kspace_style coulombd: .*{cause}", outcome.log), (
        outcome.log[-2000:]
    )


@pytest.mark.parametrize("lines, cause", REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_refusals(lammps, lines, cause):
    assert_refused(lammps.attempt(f"{PREAMBLE}{lines}\nrun 0", files=FILES), cause)


@pytest.mark.parametrize(
    "lines, warning",
    [
        (LONG + "set atom 2 charge 5", "not charge neutral"),
        (
            WHOLE + "pair_style lj/cut/coul/long 6 3\npair_coeff * * 0.1 2",
            "past the Coulomb cutoff",
        ),
    ],
)
def test_warnings(lammps, lines, warning):
    assert warning not in lammps.run(f"{PREAMBLE}{WHOLE}run 0", files=FILES).log
    assert warning in lammps.run(f"{PREAMBLE}{lines}\nrun 0", 2, FILES).log


def test_two_dimensions(lammps):
    script = f"""
        dimension 2
        atom_style charge
        region box block 0 9 0 9 -1 1
        create_box 1 box
        mass 1 1
        {LONG}run 0
    """
    assert_refused(lammps.attempt(script), "dimension 2")


def test_fault_in_one_ranks_atoms_stops_all(lammps):
    script = f"""{PREAMBLE}{WHOLE}
        set atom 2 x 1 y 1 z 1
        run 0
        set atom 9 x 1 y 1 z 1
        run 0
    """
    assert_refused(lammps.attempt(script, 2, FILES), "ID 2 and ID 9")


def test_missing_daemon_stops_all(lammps):
    script = f"{PREAMBLE}kspace_style coulombd 1e-4 server unix:/dev/null/none\nrun 0"
    assert_refused(lammps.attempt(script, 2, FILES), "/dev/null/none")


@pytest.mark.parametrize("mode", MODES)
def test_private_daemon_serves_all_ranks(lammps, backend, mode):
    style = f"kspace_style coulombd 1e-5 backend {backend} {MODES[mode]}\n"
    script = f"{PREAMBLE}{style}run 0\nMEASURE\n{style}run 0\nMEASURE"
    private = lammps.run(script, 2, FILES, environment={})
    folders = re.findall(
        f"at unix:(/tmp/coulombd-lammps-.*)/socket, back end {backend}", private.log
    )
    assert len(folders) == 2 and not any(Path(each).exists() for each in folders)
    for ours, shared in zip(
        private.states, lammps.run(script, 1, FILES).states, strict=True
    ):
        assert rms(ours.forces - shared.forces) <= 1e-5 * rms(shared.forces)
