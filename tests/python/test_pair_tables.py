"""Pair tables in a System."""

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close

# Three uncharged atoms on a line. Only the first two are within a cutoff.
POSITIONS = np.array([[0, 0, 0], [0, 0, 1.5], [0, 0, 5.0]])


def born(spacing="geometric", strength=100.0, cutoff=3.0):
    r = (np.geomspace if spacing == "geometric" else np.linspace)(0.5, cutoff, 3000)
    energy = strength * np.exp(-2 * r)
    return {
        "table_ranges": [[0.5, cutoff]],
        "table_values": [np.column_stack([energy, 2 * energy])],
    }


def create(engine, **changes):
    given = {
        "vdw": "tabulated",
        "tolerance": 1e-9,
        "types": [0, 1, 0],
        "table_indices": [[-1, 0], [0, -1]],
        "table_spacing": "geometric",
        **born(),
    }
    return coulombd.System(POSITIONS, np.zeros(3), connection=engine, **given | changes)


@pytest.mark.parametrize("spacing", ["linear", "geometric", None])
def test_a_pair_has_its_tables_energy_and_force(engine, spacing):
    with create(engine, table_spacing=spacing, **born(spacing)) as system:
        result = system.evaluate()
    energy = 100 * np.exp(-3)
    assert_close(result.energy, energy)
    assert_close(result.forces[:, 2], [-2 * energy, 2 * energy, 0])


def test_further_outputs_keep_new_tables_and_the_first_cutoff(engine):
    with create(engine) as system:
        system.set_parameters(**born(strength=50, cutoff=2))
        energy = 50 * np.exp(-3)
        shares = system.evaluate(atom_energies=True).atom_energies
        assert_close(shares, [energy / 2, energy / 2, 0])
        system.set_parameters(**born())
        assert_close(system.evaluate(atom_energies=True).energy, 2 * energy)
        with pytest.raises(coulombd.InvalidError, match="past vdw_cutoff 3"):
            system.set_parameters(**born(cutoff=4))


def test_dispersion_alone_is_the_lattice_sum(engine):
    with coulombd.System(
        [[0, 0, 0]],
        [0],
        cell=[1, 1, 1],
        connection=engine,
        tolerance=1e-7,
        vdw="tabulated",
        vdw_cutoff=1.2,
        types=[0],
        type_dispersions=[2],
    ) as system:
        # A simple cubic lattice's sum of r^-6, less the six nearest neighbours.
        expected = -4 * (8.40192397 - 6) / 2
        assert system.evaluate().energy == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"table_fit": "both"}, "table_fit must be"),
        ({"table_spacing": "log"}, "table_spacing must be"),
        ({"table_values": np.ones((1, 5))}, "table_values must have the shape"),
        ({"table_values": None}, "table_ranges needs table_values"),
        ({"table_ranges": np.ones((2, 2))}, "table_ranges must have the shape"),
        ({"table_indices": [[0, 0]]}, "table_indices must have the shape"),
        ({"table_indices": np.zeros((2, 2))}, "table_indices must .* integers"),
        ({"type_dispersions": [1]}, "type_dispersions must have the shape"),
        ({"table_ranges": [[1.6, 3]]}, "atoms 0 and 1 are closer"),
    ],
)
def test_refusals(engine, changes, words):
    with pytest.raises(coulombd.InvalidError, match=words):
        create(engine, **changes)
