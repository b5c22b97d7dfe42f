"""The ASE calculator beyond point charges."""

import io
import pickle

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close
from multipole_sets import ALPHAS, CELL, CHARGES, CHI, DIPOLES, POSITIONS, SOURCES

pytest.importorskip("ase")
import ase.io
from ase import Atoms
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from coulombd.ase import CoulombCalculator

BY_ELEMENT = {
    "electronegativities": {"O": 8.7, "H": 4.5},
    "hardnesses": {"O": 70, "H": 80},
    "widths": {"O": 0.3, "H": 0.2},
}
MODELS = {
    "multipoles": SOURCES,
    "equilibration": BY_ELEMENT,
    "polarization": {"dipoles": DIPOLES, "polarizabilities": ALPHAS},
    "lennard-jones": {
        "vdw": "force-switch",
        "vdw_switch": 0.9,
        "vdw_cutoff": 1.05,
        "sigmas": np.full(8, 0.8),
        "epsilons": np.full(8, 0.5),
    },
}


def atoms_with(pbc=True, **keywords):
    atoms = Atoms("O4H4", POSITIONS, cell=CELL, pbc=pbc, charges=CHARGES)
    atoms.calc = CoulombCalculator(tolerance=1e-8, **keywords)
    return atoms


@pytest.mark.parametrize("pbc", [True, (1, 0, 0)])
@pytest.mark.parametrize("model", MODELS)
def test_derivatives_and_the_atoms_shares(model, pbc):
    atoms = atoms_with(pbc, **MODELS[model])
    forces, stress = atoms.get_forces(), atoms.get_stress()
    assert_close(atoms.get_stresses().sum(axis=0), stress, 1e-6)
    energy = atoms.get_potential_energy()
    assert atoms.get_potential_energies().sum() == pytest.approx(energy)
    assert_close(calculate_numerical_forces(atoms, 1e-4, [0, 5]), forces[[0, 5]], 1e-4)
    assert_close(calculate_numerical_stress(atoms, 1e-4), stress, 1e-4)


def test_sources_in_the_atoms_arrays_follow_them_and_a_file():
    atoms = atoms_with(widths="sigma", dipoles="mu", quadrupoles="theta")
    for name, values in zip(("sigma", "mu", "theta"), SOURCES.values()):
        atoms.new_array(name, values.reshape(8, 9) if name == "theta" else values)
    wanted = coulombd.evaluate(POSITIONS, CHARGES, CELL, tolerance=1e-8, **SOURCES)
    assert_close(atoms.get_forces(), wanted.forces)
    assert_close(atoms.get_dipole_moment(), CHARGES @ POSITIONS + DIPOLES.sum(axis=0))

    file = io.StringIO()
    ase.io.write(file, atoms, format="extxyz")
    file.seek(0)
    read = ase.io.read(file, format="extxyz")
    read.calc = pickle.loads(pickle.dumps(atoms.calc))
    assert_close(read.get_forces(), wanted.forces, 1e-6)

    atoms.arrays["mu"] *= -1
    turned = atoms_with(**SOURCES | {"dipoles": -DIPOLES})
    assert_close(atoms.get_forces(), turned.get_forces())


def test_equilibration_keeps_the_initial_total_unless_told():
    atoms = atoms_with(**BY_ELEMENT)
    assert atoms.get_charges().sum() == pytest.approx(CHARGES.sum())
    assert np.array_equal(atoms.get_initial_charges(), CHARGES)
    del atoms.arrays["initial_charges"]
    charges = atoms.get_charges()
    assert charges.sum() == pytest.approx(0, abs=1e-10)
    assert charges[:4].max() < 0 < charges[4:].min()
    atoms.calc.set(total_charge=1)
    assert atoms.get_charges().sum() == pytest.approx(1)


def test_electrodes_by_tags():
    groups = np.array([0, 0, 0, 1, 1, 1, -1, -1])
    problem = {"electronegativities": CHI, "hardnesses": 70, "group_potentials": [0, 2]}
    atoms = atoms_with(groups="tags", total_charge=0, **problem)
    atoms.set_tags(groups)
    system = coulombd.System(POSITIONS, CHARGES, CELL, tolerance=1e-8)
    wanted = system.equilibrate(groups=groups, **problem)
    assert_close(atoms.get_charges(), wanted.charges)


def test_induced_dipoles(tmp_path):
    atoms = atoms_with(False, **MODELS["polarization"])
    system = coulombd.System(POSITIONS, CHARGES, dipoles=DIPOLES, tolerance=1e-8)
    dipoles = system.polarize(ALPHAS).dipoles
    assert_close(atoms.calc.get_dipoles(atoms), dipoles)
    assert_close(atoms.get_dipole_moment(), CHARGES @ POSITIONS + dipoles.sum(axis=0))
    for name in ("atoms.traj", "atoms.xyz"):
        ase.io.write(tmp_path / name, atoms)
        assert_close(ase.io.read(tmp_path / name).get_forces(), atoms.get_forces())


@pytest.mark.parametrize(
    "keywords, cause",
    [
        ({"widths": {"O": 0.3}}, "widths has no value for H"),
        ({"widths": -1}, "width.*negative"),
        ({"dipoles": "mu"}, r"dipoles names atoms.arrays\['mu'\]"),
        ({"hardnesses": 70}, "hardnesses needs electronegativities"),
        ({"total_charge": 1}, "total_charge needs"),
        ({"external_field": [0, 0, 1]}, "external_field needs"),
        (BY_ELEMENT | {"polarizabilities": 1}, "one solver"),
    ],
)
def test_refusals(keywords, cause):
    with pytest.raises(coulombd.Error, match=cause):
        atoms_with(**keywords).get_forces()
