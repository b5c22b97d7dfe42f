"""System.set_parameters() gives what a new system would."""

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close, cloud

POSITIONS, CHARGES, _ = cloud()
ATOMS = len(CHARGES)
FIXED = {
    "coulomb_constant": 1,
    "tolerance": 1e-9,
    "vdw": "cutoff",
    "vdw_cutoff": 5,
    "pairs": [[0, 1], [2, 5]],
}
BY_RULE = {"sigmas": np.full(ATOMS, 0.5), "epsilons": np.ones(ATOMS)}
BY_TABLE = {"types": np.arange(ATOMS) % 2, "type_table": np.full((2, 2, 2), 0.5)}


def create(engine, **arrays):
    return coulombd.System(POSITIONS, CHARGES, connection=engine, **FIXED, **arrays)


@pytest.mark.parametrize(
    "first, changed",
    [
        (BY_RULE, {"epsilons": np.arange(ATOMS)}),
        (BY_RULE, {"sigmas": np.linspace(0.3, 0.6, 2 * ATOMS)[::2]}),
        (BY_RULE, {"coulomb_scales": [0.5, 1], "vdw_scales": [1, 0.5]}),
        (BY_RULE, {"vdw_scales": [1, 1], "vdw_parameters": [[1, 2], [np.nan] * 2]}),
        (BY_TABLE, {"types": [0] * ATOMS, "type_table": np.full((2, 2, 2), 0.6)}),
    ],
)
def test_like_a_new_system(engine, first, changed):
    with create(engine, **first) as system, create(engine, **first | changed) as new:
        before = system.evaluate()
        system.set_parameters(**changed)
        result, expected = system.evaluate(), new.evaluate()
    assert result.energy != before.energy
    assert_close(result.energy, expected.energy)
    assert_close(result.forces, expected.forces)


@pytest.mark.parametrize(
    "changed, words",
    [
        ({"sigmas": np.ones(ATOMS + 1)}, "sigmas must have the shape"),
        ({"vdw_scales": [1]}, "vdw_scales must have the shape"),
        ({"type_table": np.ones((2, 2, 2))}, "type_table must have the shape"),
        ({"epsilons": -np.ones(ATOMS)}, "atom 0"),
    ],
)
def test_refusals_change_nothing(engine, changed, words):
    with create(engine, **BY_RULE) as system:
        before = system.evaluate()
        with pytest.raises(coulombd.InvalidError, match=words):
            system.set_parameters(coulomb_scales=[1, 1], **changed)
        assert system.evaluate().energy == before.energy


def test_only_between_steps(engine):
    with create(engine, **BY_RULE) as system:
        system.submit()
        with pytest.raises(coulombd.StateError, match="in flight"):
            system.set_parameters(**BY_RULE)
        system.wait()
    with pytest.raises(coulombd.StateError, match="closed"):
        system.set_parameters(**BY_RULE)
