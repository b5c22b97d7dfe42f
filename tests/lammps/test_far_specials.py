"""The warning that `pairs yes` weights special neighbours which LAMMPS would not."""

import re

import pytest

WARNING = "special neighbours lie past the Coulomb cutoff"


def chain(places, weights="0 0 0"):
    """Bonded atoms along x, with a cutoff of 7. Two ranks meet at x = 45."""
    lines = [
        f"""
        units real
        atom_style full
        processors * 1 1
        region box block 0 90 0 30 0 30
        create_box 1 box bond/types 1 extra/bond/per/atom 2 extra/special/per/atom 6
        mass 1 12
        pair_style lj/cut/coul/long 7
        pair_coeff * * 0.1 2
        bond_style zero
        bond_coeff *
        special_bonds lj/coul {weights}
        """
    ]
    for number, x in enumerate(places, 1):
        lines.append(f"create_atoms 1 single {x} 9 9 units box")
        lines.append(f"set atom {number} charge {(-1) ** number}")
    for number in range(1, len(places)):
        lines.append(f"create_bonds single/bond 1 {number} {number + 1}")
    lines.append(f"group last id {len(places)}")
    lines.append("kspace_style coulombd 1e-5 pairs yes")
    lines.append('thermo_style custom step pe\nthermo_modify format int "STEP %d"')
    return "\n".join([*lines, "thermo 1\n"])


def warned_steps(log):
    """The step whose thermo line comes next after each warning."""
    return [int(n) for n in re.findall(rf"(?s){WARNING}.*?STEP (\d+)", log)]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("lists", ["every 1 delay 0 check no", "once yes"])
def test_bond_that_stretches(lammps, ranks, lists):
    """Only the last rank sees it pass the cutoff: at step 3, and again between runs."""
    outcome = lammps.run(
        f"""{chain([60, 66])}
        neigh_modify {lists}
        fix pull last move linear 0.4 0 0 units box
        run 4 post no
        run 1 post no
        displace_atoms last move -2 0 0 units box
        unfix pull
        reset_timestep 7
        run 2 post no
        displace_atoms last move 1.5 0 0 units box
        run 0 post no
        """,
        ranks,
    )
    assert warned_steps(outcome.log) == [3, 4, 9]
    assert outcome.log.count("whole non-bonded force") == 1


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize("weights, steps", [("0 1 0.5", [0]), ("0 1 1", [])])
def test_ends_that_are_not_each_others_ghosts(lammps, ranks, weights, steps):
    log = lammps.run(chain([35, 41.5, 48, 54.5], weights) + "run 1", ranks).log
    assert warned_steps(log) == steps


@pytest.mark.parametrize("ranks", [1, 2])
def test_near_image_and_deleted_partner_are_not_far(lammps, ranks):
    script = f"""{chain([87, 89, 1, 3])}
        fix drift all move linear 0.7 0 0 units box
        run 6 post no
        delete_bonds last multi any remove
        delete_atoms group last compress no
        run 1 post no
    """
    assert WARNING not in lammps.run(script, ranks).log
