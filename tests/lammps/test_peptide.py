"""LAMMPS's peptide example under NPT, against LAMMPS's own tight Ewald sum."""

import re
from pathlib import Path

import numpy as np
import pytest
from host import MODES, rms

TOLERANCE = 1e-5
EWALD = "ewald 1e-9"
ATMOSPHERES = 68568.415  # in a kcal/mol per cubic ångström


@pytest.fixture(scope="module")
def run_example(request, lammps):
    folder = request.config.getoption("peptide")
    if not folder:
        pytest.skip("no --peptide")
    example = (Path(folder) / "in.peptide").read_text()
    data = {"data.peptide": (Path(folder) / "data.peptide").read_text()}

    def run(kspace, ranks=1, steps=0, changes=""):
        """The first state is from before SHAKE, whose forces would mix with those in question."""
        script = example
        for old, new in [
            (r"kspace_style.*", f"kspace_style {kspace}\npair_modify table 0"),
            (r"thermo_style.*", f"THERMO\n{changes}\nrun 0\nMEASURE"),
            (r"(fix.*)nvt(.*\n)(fix.*shake.*\n)", r"\3\1npt iso 1 1 1000\2"),
            (r"(?m)^run\s+300", f"run {steps}\nMEASURE" if steps else ""),
        ]:
            script, count = re.subn(old, new, script)
            assert count == 1
        return lammps.run(script, ranks, data)

    return run


@pytest.fixture(scope="module")
def reference(run_example):
    return run_example(EWALD, steps=100).states


@pytest.fixture(scope="module")
def coulomb_force(run_example):
    """The RMS force that the tolerance is relative to."""
    alone = [f"{term}_style none" for term in ("bond", "angle", "dihedral", "improper")]
    alone += ["pair_style coul/long 10", "pair_coeff * *"]
    return rms(run_example("pppm 1e-4", changes="\n".join(alone)).states[0].forces)


@pytest.mark.parametrize("ranks", [1, 2, 4])
@pytest.mark.parametrize("mode", MODES)
def test_matches_ewald(run_example, reference, coulomb_force, mode, ranks):
    outcome = run_example(f"coulombd {TOLERANCE} {MODES[mode]}", ranks, 100)
    ours, theirs = outcome.states[0], reference[0]
    # A liquid's pressure is a small difference; its Coulomb part is about the energy over 3 V.
    coulomb_pressure = abs(theirs.coulomb) / (3 * theirs.thermo["vol"]) * ATMOSPHERES
    errors = {
        "force": rms(ours.forces - theirs.forces) / coulomb_force,
        "energy": abs(ours.thermo["pe"] / theirs.thermo["pe"] - 1),
        "evdwl": abs(ours.thermo["evdwl"] / theirs.thermo["evdwl"] - 1),
        "pressure": np.abs(ours.pressure - theirs.pressure).max() / coulomb_pressure,
    }
    limits = dict.fromkeys(errors, TOLERANCE) | {"pressure": 30 * TOLERANCE}

    ours, theirs = outcome.states[1], reference[1]
    assert rms(theirs.positions - reference[0].positions) > 0.5
    assert abs(theirs.thermo["vol"] / reference[0].thermo["vol"] - 1) > 1e-4
    errors["last positions"] = rms(ours.positions - theirs.positions)
    errors["last volume"] = abs(ours.thermo["vol"] / theirs.thermo["vol"] - 1)
    errors["last energy"] = abs(ours.thermo["pe"] / theirs.thermo["pe"] - 1)
    limits |= {"last positions": 2e-3, "last volume": 1e-5, "last energy": 1e-4}
    print(f"\n{mode} on {ranks}:", ", ".join(f"{k} {v:.1e}" for k, v in errors.items()))
    assert not {
        name: error for name, error in errors.items() if not error <= limits[name]
    }
    assert ("Total # of neighbors = 0" in outcome.log) == (mode == "whole")
