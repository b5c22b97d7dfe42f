"""Small systems, and a direct sum to hold results against."""

import time

import numpy as np

MADELUNG = 1.747564594633182


def rock_salt():
    """Eight ions, 1 apart: positions, charges and cell."""
    positions = np.array(list(np.ndindex(2, 2, 2)), float)
    return positions, (-1.0) ** positions.sum(axis=1), 2 * np.eye(3)


def cloud(seed=0):
    """Eight unlike charges in a skewed cell."""
    random = np.random.default_rng(seed)
    positions = rock_salt()[0] + random.uniform(-0.2, 0.2, (8, 3))
    cell = np.array([[2.2, 0, 0], [0.4, 2.3, 0], [-0.3, 0.2, 2.4]])
    return positions, random.uniform(-1, 1, 8), cell


def field_and_potential(points, positions, charges, scales=1.0):
    """Of an open system, with a Coulomb constant of 1."""
    apart = points[:, None] - positions
    distance = np.linalg.norm(apart, axis=2)
    distance[distance == 0] = np.inf
    each = scales * charges / distance
    return np.einsum("ij,ijk->ik", each / distance**2, apart), each.sum(axis=1)


def direct_sum(positions, charges, scales=1.0):
    """Energy, forces and potentials."""
    field, potentials = field_and_potential(positions, positions, charges, scales)
    return charges @ potentials / 2, charges[:, None] * field, potentials


def assert_close(found, expected, tolerance=1e-7):
    assert np.shape(found) == np.shape(expected)
    assert np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected)


class Bare:
    """Shows nothing of an array but DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **keywords):
        return self._array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
