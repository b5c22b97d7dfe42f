"""The scripts that lammps_speed.py times, up to their first run."""

import re
from pathlib import Path


def bks(style: str = "") -> str:
    """Silica by van Beest, Kramer and van Santen, Phys. Rev. Lett. 64, 1955. Type 1 is silicon."""
    return f"""
pair_coeff 1 1 {style} 0 1 0
pair_coeff 1 2 {style} 18003.7572 $(1/4.87318) 133.5381
pair_coeff 2 2 {style} 1388.7730 $(1/2.76) 175.0
"""


# Melts 1,152 atoms of beta-cristobalite. The melt is replicated, since melting all takes too long.
MELTING = f"""
units metal
atom_style charge
region box block 0 $(3*7.16) 0 $(4*7.16) 0 $(4*7.16) units box
create_box 2 box
lattice diamond 7.16
create_atoms 1 box
lattice fcc 7.16 origin 0.125 0.125 0.125
create_atoms 2 box
lattice fcc 7.16 origin 0.125 0.375 0.375
create_atoms 2 box
lattice fcc 7.16 origin 0.375 0.125 0.375
create_atoms 2 box
lattice fcc 7.16 origin 0.375 0.375 0.125
create_atoms 2 box
mass 1 28.0855
mass 2 15.9994
set type 1 charge 2.4
set type 2 charge -1.2

# Walls keep hot atoms from falling into each other.
pair_style hybrid/overlay buck/coul/long 6.0 lj/cut 1.8
{bks("buck/coul/long")}
pair_coeff 1 2 lj/cut 1 1.2 1.347
pair_coeff 2 2 lj/cut 1 1.6 1.796
kspace_style pppm 1e-2
timestep 0.0015
fix move all nve/limit 0.1
fix heat all langevin 10000 10000 0.1 1
run 800
fix heat all langevin 2200 2200 0.05 2
run 200
write_data melt.data nocoeff
"""


def melt(data: Path, copies: int) -> str:
    """From the file that MELTING wrote. New velocities set the copies apart. Much hotter, and
    some pair would cross the potential's inner barrier."""
    return f"""
units metal
atom_style charge
read_data "{data}"
replicate {copies} {copies} {copies}
pair_style buck/coul/long 10.0
{bks()}
kspace_style pppm 1e-4
velocity all create 2200 1 loop geom
fix move all nvt temp 2200 2200 0.1
timestep 0.001
thermo 50
"""


def from_file(path: Path) -> str:
    """An input such as bench/in.rhodo, made to run in any folder."""
    script = re.split(r"(?m)^run\s", path.read_text())[0]
    script = re.sub(
        r"(?m)^include\s+(\S+).*",
        lambda line: (path.parent / line[1]).read_text(),
        script,
    )
    return re.sub(
        r'(?m)^read_data\s+"?([^\s"]+)"?',
        lambda line: f'read_data "{path.resolve().parent / line[1]}"',
        script,
    )


def with_kspace(script: str, style: str) -> str:
    return re.sub(r"(?m)^kspace_style\s.*", f"kspace_style {style}", script)


def argument_of(command: str, script: str) -> str:
    line = re.search(rf"(?m)^{command}\s+(.*)", script)
    if not line:
        raise SystemExit(f"an input has no {command} before its first run")
    return line[1].strip()
