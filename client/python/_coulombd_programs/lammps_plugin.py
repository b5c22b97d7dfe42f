"""The entry point that LAMMPS's wheel calls when it is imported, so in every run of `lmp`."""

import os
from importlib import metadata

from . import PREFIX

# As in pyproject.toml. The plugin would stop any other LAMMPS as it loads.
RELEASE = "2025.7.22.4.0"


def folder() -> str:
    """What to put first on LAMMPS_PLUGIN_PATH. LAMMPS passes over an empty string."""
    try:
        if metadata.version("lammps") != RELEASE:
            return ""
    except metadata.PackageNotFoundError:
        return ""
    # LAMMPS keeps the first style of a name, so ours would hide one that the user chose.
    for chosen in os.environ.get("LAMMPS_PLUGIN_PATH", "").split(os.pathsep):
        if chosen and os.path.exists(os.path.join(chosen, "coulombdplugin.so")):
            return ""
    return os.path.join(PREFIX, "lib/coulombd/lammps")
