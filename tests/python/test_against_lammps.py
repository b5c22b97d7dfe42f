"""Per-atom energies and virials against those of LAMMPS's own Ewald sum."""

import shutil
import subprocess

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close

pytestmark = pytest.mark.skipif(not shutil.which("lmp"), reason="no lmp")

# Those of LAMMPS's metal units.
K, BAR_PER_EV_A3 = 14.399645, 1.6021765e6
EDGES, CUTOFF = np.array([13.0, 14.0, 15.0]), 6.0
SIGMAS, EPSILONS = np.array([2.5, 3.1]), np.array([0.02, 0.05])

_random = np.random.default_rng(0)
_sites = np.array(list(np.ndindex(3, 3, 4))) + _random.uniform(0.35, 0.65, (36, 3))
POSITIONS, TYPES = _sites / [3, 3, 4] * EDGES, np.arange(36) % 2
CHARGES = _random.uniform(-1, 1, 36)
CHARGES -= CHARGES.mean()
BONDS = np.array(
    [(0, 1), (6, 7), (20, 21)]
)  # LAMMPS scales only those inside its cutoff
COULOMB_SCALE, VDW_SCALE = 0.8, 0.5

SCRIPT = """
units metal
atom_style full
region box block 0 {0} 0 {1} 0 {2}
create_box 2 box bond/types 1 extra/bond/per/atom 1 extra/special/per/atom 2
mass * 1
pair_style lj/cut/coul/long {cutoff} 12
pair_modify mix arithmetic table 0
bond_style zero
bond_coeff *
special_bonds lj {vdw} 1 1 coul {coulomb} 1 1
{atoms}
kspace_style ewald 1e-10
compute energy all pe/atom
compute stress all stress/atom NULL pair kspace
dump atoms all custom 1 atoms c_energy c_stress[*]
dump_modify atoms sort id format float %.17g
run 0
"""


def by_lammps(folder, epsilons, bonds):
    """Each atom's energy, and its virial in the order xx, yy, zz, xy, xz, yz."""
    lines = [f"pair_coeff {t + 1} {t + 1} {epsilons[t]} {SIGMAS[t]}" for t in (0, 1)]
    for atom, ((x, y, z), kind, charge) in enumerate(zip(POSITIONS, TYPES, CHARGES), 1):
        lines += [f"create_atoms {kind + 1} single {x} {y} {z} units box"]
        lines += [f"set atom {atom} charge {charge}"]
    lines += [f"create_bonds single/bond 1 {i} {j}" for i, j in bonds + 1]
    scales = {"vdw": VDW_SCALE, "coulomb": COULOMB_SCALE}
    script = SCRIPT.format(*EDGES, cutoff=CUTOFF, atoms="\n".join(lines), **scales)
    (folder / "script").write_text(script)
    command = ["lmp", "-in", "script", "-nocite"]
    subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, timeout=100, check=True
    )
    table = np.loadtxt(folder / "atoms", skiprows=9)
    return table[:, 0], -table[:, 1:] / BAR_PER_EV_A3


@pytest.mark.parametrize("is_whole", [False, True], ids=["charges", "molecules"])
def test_per_atom_energies_and_virials(tmp_path, is_whole):
    bonds = BONDS if is_whole else BONDS[:0]
    energies, virials = by_lammps(tmp_path, is_whole * EPSILONS, bonds)
    whole = {
        "vdw": "cutoff",
        "vdw_cutoff": CUTOFF,
        "sigmas": SIGMAS[TYPES],
        "epsilons": EPSILONS[TYPES],
        "pairs": bonds,
        "coulomb_scales": np.full(len(bonds), COULOMB_SCALE),
        "vdw_scales": np.full(len(bonds), VDW_SCALE),
    }
    system = coulombd.System(
        POSITIONS,
        CHARGES,
        EDGES,
        coulomb_constant=K,
        tolerance=1e-8,
        **whole if is_whole else {},
    )
    result = system.evaluate(atom_energies=True, atom_virials=True)
    # LAMMPS's erfc is a polynomial, which is good to 1.5e-7.
    assert_close(result.atom_energies, energies, 1e-5)
    assert_close(
        result.atom_virials.reshape(-1, 9)[:, [0, 4, 8, 1, 2, 5]], virials, 1e-5
    )
