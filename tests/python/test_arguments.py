"""Any way to hold the right numbers gives the same result, and the rest is refused."""

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close, cloud

POSITIONS, CHARGES, CELL = cloud()


def forces_of(positions, charges, cell, pairs=None):
    with coulombd.System(positions, charges, cell, pairs=pairs) as system:
        return system.evaluate(positions, cell=cell, charges=charges).forces


def read_only(array):
    return np.frombuffer(array.tobytes()).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "hold",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        unaligned,
        lambda array: array.astype(">f8"),
        lambda array: array.astype(np.longdouble),
        lambda array: array[::-1].copy()[::-1],
        lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    ],
)
def test_layouts(hold):
    pairs = np.array([[0, 2, 4], [1, 3, 5]], np.uint64).T
    found = forces_of(hold(POSITIONS), hold(CHARGES), hold(CELL), pairs)
    assert_close(found, forces_of(POSITIONS, CHARGES, CELL, pairs.tolist()), 0)


@pytest.mark.parametrize("kind", [np.int8, np.int64, np.float16, np.float32])
def test_narrow_types(kind):
    exact = np.round(10 * POSITIONS), np.sign(CHARGES), np.round(10 * CELL)
    found = forces_of(*(array.astype(kind) for array in exact))
    assert_close(found, forces_of(*exact), 0)


def test_left_handed_cell():
    left, right = (
        coulombd.evaluate(POSITIONS, CHARGES, cell, tolerance=1e-9)
        for cell in (CELL[::-1], CELL)
    )
    assert_close(left.forces, right.forces)
    assert_close(left.virial, right.virial)


BAD_ARRAYS = [
    ({"positions": POSITIONS[:, :2]}, r"positions must have the shape \(., 3\)"),
    ({"positions": POSITIONS.ravel()}, "positions must have the shape"),
    ({"positions": 1.0}, "positions must have the shape"),
    ({"positions": POSITIONS + 0j}, "positions must hold real numbers, not complex"),
    ({"positions": POSITIONS.astype(object)}, "real numbers, not object"),
    ({"positions": POSITIONS.astype(str)}, "positions must hold real numbers"),
    ({"positions": [[0, 0, 0], [1, 1]]}, "positions is not an array"),
    ({"positions": POSITIONS * np.nan}, "finite"),
    ({"charges": CHARGES[:7]}, r"charges must have the shape \(8,\), not \(7,\)"),
    ({"charges": []}, "charges must have the shape"),
    ({"charges": CHARGES > 0}, "real numbers, not bool"),
    ({"charges_b": CHARGES[:1]}, "charges_b must have the shape"),
    ({"cell": CELL[:2]}, "cell must have the shape"),
    ({"cell": np.zeros((3, 3))}, "cell"),
]
LENNARD_JONES = {"vdw": "cutoff", "vdw_cutoff": 2}


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        *BAD_ARRAYS,
        ({"positions": None}, "positions must hold real numbers, not None"),
        ({"cell": None, "pbc": True}, "'cell' is missing"),
        ({"pbc": [True, False]}, "pbc must have the shape"),
        ({"pbc": "False"}, "pbc must hold booleans"),
        ({"pairs": [[0, 2**32 + 1]]}, "pairs holds 4294967297"),
        ({"pairs": np.array([[0, 2**64 - 1]], np.uint64)}, "past 32 bits"),
        ({"pairs": [[0, 2**70]]}, "pairs must hold integers"),
        ({"pairs": [[0, 1.5]]}, "pairs must hold integers"),
        ({"pairs": [[0, 8]]}, "pair 0"),
        ({"pairs": [0, 1]}, "pairs must have the shape"),
        ({"pairs": [[0, 1]], "coulomb_scales": []}, "coulomb_scales must have"),
        ({"coulomb_scales": [1]}, "coulomb_scales must have"),
        ({"sigmas": [1], "epsilons": [1], **LENNARD_JONES}, "must have the shape"),
        ({"types": [0] * 8, "type_table": np.ones((2, 1, 2))}, "type_table must have"),
        ({"sigmas": np.ones(8)}, "needs the option vdw"),
        ({"max_probes": -1}, "max_probes must be a whole number"),
        ({"max_probes": 2**64 + 1}, "max_probes must be a whole number"),
        ({"max_probes": 2**40}, "past the limit"),
        ({"dtype": np.float16}, "dtype must be float64 or float32"),
        ({"units": "furlongs"}, "the choices are: eV-angstrom"),
        ({"units": "kJ/mol-nm", "coulomb_constant": 1}, "not both"),
        ({"coulomb_constant": "1"}, "coulomb_constant must be a real number"),
        ({"method": "magic"}, "the choices are"),
        ({"method": "pme\0magic"}, "null character"),
        ({"tolerance": 0}, "tolerance must be"),
        ({"tolerance": 1e-15}, "tolerance"),
        ({"grid": (8, 8)}, "grid takes 3"),
        ({"order": 4.5}, "whole number"),
    ],
)
def test_bad_description(keywords, cause):
    good = {"positions": POSITIONS, "charges": CHARGES, "cell": CELL}
    with pytest.raises(coulombd.Error, match=cause) as caught:
        coulombd.System(**good | keywords)
    assert isinstance(caught.value, ValueError)


def test_unknown_keyword():
    with pytest.raises(TypeError, match="tolerence"):
        coulombd.System(POSITIONS, CHARGES, tolerence=1e-6)


@pytest.fixture(scope="module")
def system():
    with coulombd.System(
        POSITIONS, CHARGES, CELL, tolerance=1e-6, max_probes=2
    ) as shared:
        yield shared


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        *BAD_ARRAYS,
        ({"positions": POSITIONS[:7]}, r"positions must have the shape \(8, 3\)"),
        ({"indices": range(8)}, "indices need a system with members"),
        ({"charges_b": CHARGES}, "created with charges_b"),
        ({"lambda_": None}, "lambda_ must be a real number"),
        ({"probe_positions": POSITIONS}, "past the system's max_probes"),
        ({"probe_positions": [0, 0, 0]}, "probe_positions must have the shape"),
    ],
)
def test_bad_step_leaves_the_system_usable(system, keywords, cause):
    good = {"positions": POSITIONS, "charges": CHARGES, "cell": CELL}
    before = system.evaluate(**good)
    with pytest.raises(ValueError, match=cause):
        system.evaluate(**keywords)
    assert_close(system.evaluate(**good).forces, before.forces, 1e-4)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"atom_counts": [4, 5]}, "add up to 9"),
        ({"atom_counts": [9, -1]}, "system 1: "),
        ({"atom_counts": [2**32 + 4, 4]}, "past 32 bits"),
        ({"charges": CHARGES[:7]}, "charges must have the shape"),
        ({"cells": CELL}, r"cells must have the shape \(2, 3, 3\)"),
        ({"cells": None, "pbc": True}, "cell"),
        ({"pbc": [True, False]}, r"pbc must have the shape \(2, 3\)"),
        ({"tolerance": 0}, "tolerance must be"),
        ({"positions": np.zeros((8, 3))}, "system 0: .* coincide"),
    ],
)
def test_bad_batch(keywords, cause):
    good = {"positions": POSITIONS, "charges": CHARGES, "atom_counts": [4, 4]}
    with pytest.raises(ValueError, match=cause):
        coulombd.evaluate_batch(**good | {"cells": [CELL, CELL]} | keywords)
