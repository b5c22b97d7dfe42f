"""Several members step one system, each with a patch of its atoms."""

import multiprocessing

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
