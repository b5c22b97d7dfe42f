"""Several members step one system, each with a patch of its atoms."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close, cloud, direct_sum

POSITIONS, CHARGES, _ = cloud()
MOVED = cloud(1)[0]
PATCHES = [6, 0, 3], [7, 1, 2, 5, 4]


def create(connection=None, **keywords):
    tight = {"coulomb_constant": 1, "tolerance": 1e-9}
    return coulombd.System(
        POSITIONS, CHARGES, members=2, connection=connection, **tight, **keywords
    )


@pytest.fixture(params=["endpoint", "zeromq_endpoint"])
def members(request, daemon, connection):
    with (
        coulombd.connect(getattr(daemon, request.param)) as other,
        create(connection) as first,
        coulombd.join(first.token, 1, connection=other) as second,
    ):
        yield first, second


def assert_step(members, positions, patches):
    for member, patch in zip(members, patches):
        member.submit(positions[patch], indices=patch, potentials=True)
    energy, forces, potentials = direct_sum(positions, CHARGES)
    for member, patch in zip(members, patches):
        result = member.wait()
        assert_close(result.energy, energy)
        assert_close(result.forces, forces[patch])
        assert_close(result.potentials, potentials[patch])


def test_patches_change_from_step_to_step(members):
    assert [member.atoms for member in members] == [8, 8]
    assert_step(members, POSITIONS, PATCHES)
    assert_step(members, MOVED, PATCHES[::-1])
    assert_step(members, POSITIONS, ([], list(range(8))))


def test_patches_in_place(members):
    for member, patch in zip(members, PATCHES):
        own = member.buffers.positions[: len(patch)]
        own[:] = MOVED[patch]
        member.submit(own, indices=patch, in_place=True)
    for member, patch in zip(members, PATCHES):
        forces = member.wait().forces
        assert np.shares_memory(forces, member.buffers.forces)
        assert_close(forces, direct_sum(MOVED, CHARGES)[1][patch])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"positions": POSITIONS}, "needs positions and indices"),
        ({"positions": POSITIONS, "indices": [0]}, r"shape \(1, 3\)"),
        ({"positions": np.zeros((9, 3)), "indices": range(9)}, "9 atoms"),
    ],
)
def test_a_refused_step_is_never_made_up_by_the_next(members, keywords, cause):
    first, second = members
    first.submit(POSITIONS[PATCHES[0]], indices=PATCHES[0])
    with pytest.raises(ValueError, match=cause):
        second.evaluate(**keywords)
    with pytest.raises(coulombd.MemberError, match="member 1 has aborted"):
        first.wait()
    second.submit(MOVED[PATCHES[1]], indices=PATCHES[1])
    forces = direct_sum(MOVED, CHARGES)[1]
    result = first.evaluate(MOVED[PATCHES[0]], indices=PATCHES[0])
    assert_close(result.forces, forces[PATCHES[0]])
    assert_close(second.wait().forces, forces[PATCHES[1]])


@contextmanager
def team(daemon, **keywords):
    with (
        coulombd.connect(daemon.endpoint) as other,
        create(**keywords) as first,
        coulombd.join(first.token, 1, connection=other) as second,
    ):
        yield first, second


def alone(**keywords):
    return coulombd.System(
        POSITIONS, CHARGES, coulomb_constant=1, tolerance=1e-9, **keywords
    )


def test_sources_and_outputs_that_the_creator_has_declared(daemon):
    described, brought = np.random.default_rng(3).normal(0, 0.1, (2, 8, 3))
    acting = described.copy()
    acting[PATCHES[1]] = brought[PATCHES[1]]
    widths = np.full(8, 0.1)
    widths[PATCHES[1]] = 0.11
    whole = alone().evaluate(
        MOVED, dipoles=acting, widths=widths, fields=True, atom_energies=True
    )
    outputs = ["fields", "atom_energies"]
    with team(daemon, dipoles=described, widths=0.1, member_outputs=outputs) as both:
        first, second = both
        first.submit(MOVED[PATCHES[0]], indices=PATCHES[0], atom_energies=True)
        theirs = second.evaluate(
            MOVED[PATCHES[1]],
            indices=PATCHES[1],
            dipoles=brought[PATCHES[1]],
            widths=0.11,
            fields=True,
        )
        assert_close(theirs.fields, whole.fields[PATCHES[1]])
        assert_close(first.wait().atom_energies, whole.atom_energies[PATCHES[0]])
        with pytest.raises(coulombd.UnsupportedError, match="needs member_outputs"):
            second.evaluate(MOVED[:1], indices=[0], atom_virials=True)
        with pytest.raises(coulombd.MemberError, match="member 1 has aborted"):
            first.evaluate(MOVED[:1], indices=[0])


def test_members_equilibrate(daemon):
    chi, groups = np.linspace(-1, 1, 8), np.array([0, 1, 2, -1] * 2)
    solver = {"electronegativities": 0, "hardnesses": 20, "groups": groups}
    common = {"total_charge": 0.5, "group_potentials": [0, 1, -1]}
    whole = alone().equilibrate(chi, 20, positions=MOVED, groups=groups, **common)

    def solve(member, rows, **values):
        patch = {"positions": MOVED[rows], "indices": rows, "groups": groups[rows]}
        return member.equilibrate(chi[rows], 20, **patch, **common | values)

    with team(daemon, member_solver=solver) as both, ThreadPoolExecutor(2) as pool:
        with pytest.raises(coulombd.InvalidError, match="system's 3 groups, not 2"):
            solve(both[1], PATCHES[1], group_potentials=[0, 1])
        with pytest.raises(coulombd.MemberError, match="member 1 has aborted"):
            solve(both[0], PATCHES[0])
        for patches in PATCHES, ([], list(range(8))):
            for rows, result in zip(patches, pool.map(solve, both, patches)):
                assert_close(result.charges, whole.charges[rows])


def test_every_step_of_a_members_solver_solves(daemon):
    solver = {"polarizabilities": 0.02, "external_field": [0, 0, 1]}
    whole = alone(widths=0.2).polarize(**solver, positions=MOVED)
    with team(daemon, widths=0.2, member_solver=solver) as both:
        for member, rows in zip(both, PATCHES):
            member.submit(MOVED[rows], indices=rows)
        for member, rows in zip(both, PATCHES):
            assert_close(member.wait().dipoles, whole.dipoles[rows])


def test_bad_declarations():
    with pytest.raises(coulombd.InvalidError, match="member_outputs needs members"):
        alone(member_outputs="fields")
    with pytest.raises(coulombd.InvalidError, match="names 'field'"):
        create(member_outputs="field")


def test_a_member_that_leaves(members):
    first, second = members
    first.submit(POSITIONS[:4], indices=range(4))
    second.close()
    with pytest.raises(coulombd.MemberError, match="member 1 has left"):
        first.wait()


def test_a_member_that_never_comes():
    with (
        create(member_timeout=0.05) as first,
        pytest.raises(coulombd.MemberError, match="member 1 has not joined"),
    ):
        first.evaluate(POSITIONS[:4], indices=range(4))


def test_bad_joins(members):
    token = members[0].token
    for numbers in (token, 0), (token, 1), (token, 2), (token ^ 1, 1), (-1, 1):
        with pytest.raises(coulombd.Error, match="member|token"):
            coulombd.join(*numbers)
    assert_step(members, POSITIONS, PATCHES)


def step_as_second(token):
    with coulombd.join(token, 1) as second:
        return second.evaluate(MOVED[PATCHES[1]], indices=PATCHES[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_member_in_another_process():
    forces = direct_sum(MOVED, CHARGES)[1]
    with create() as first, multiprocessing.get_context("fork").Pool(1) as pool:
        theirs = pool.apply_async(step_as_second, [first.token])
        ours = first.evaluate(MOVED[PATCHES[0]], indices=PATCHES[0])
        assert_close(ours.forces, forces[PATCHES[0]])
        assert_close(theirs.get(100).forces, forces[PATCHES[1]])
        with pytest.raises(coulombd.InvalidError, match="token must be") as caught:
            pool.apply_async(step_as_second, [-1]).get(100)
    assert caught.value.status == "invalid"
