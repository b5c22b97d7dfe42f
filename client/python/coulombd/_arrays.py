"""The arrays of a step by their names in the library, and which a C system has."""

from typing import NamedTuple

from . import _abi

SOURCES = ("widths", "dipoles", "quadrupoles")

# The inputs that a step need not bring. They belong to the System, whichever of its C
# systems takes the step.
REPEATED = ("positions", "charges", "charges_b", *SOURCES)

FURTHER_OUTPUTS = {
    "fields": _abi.OUTPUT_FIELDS,
    "field_gradients": _abi.OUTPUT_FIELD_GRADIENTS,
    "width_derivatives": _abi.OUTPUT_WIDTH_DERIVATIVES,
    "atom_energies": _abi.OUTPUT_ATOM_ENERGIES,
    "atom_virials": _abi.OUTPUT_ATOM_VIRIALS,
}

# The library's name for each array of a Result.
OUTPUTS = {
    name: name
    for name in (
        *("forces", "potentials", "probe_fields", "probe_potentials"),
        *FURTHER_OUTPUTS,
    )
} | {"charges": "solved_charges", "dipoles": "solved_dipoles"}

# Of what each atom or probe has in the arrays of the system's dtype.
ROW_SHAPES: dict[str, tuple[int, ...]] = {
    "positions": (3,),
    "charges": (),
    "charges_b": (),
    "widths": (),
    "dipoles": (3,),
    "quadrupoles": (3, 3),
    "electronegativities": (),
    "hardnesses": (),
    "polarizabilities": (),
    "forces": (3,),
    "potentials": (),
    "fields": (3,),
    "field_gradients": (3, 3),
    "width_derivatives": (),
    "atom_energies": (),
    "atom_virials": (3, 3),
    "solved_charges": (),
    "solved_dipoles": (3,),
    "probe_positions": (3,),
    "probe_fields": (3,),
    "probe_potentials": (),
}


class Kind(NamedTuple):
    """What is fixed when a C system is created, and may differ within one System."""

    sources: frozenset[str] = frozenset()
    outputs: int = 0  # bits of FURTHER_OUTPUTS
    solved: str | None = None  # its solver's output
    group_count: int = 0
    max_probes: int = 0

    @classmethod
    def of_member(cls, shape: _abi.Shape, buffers: _abi.Buffers) -> "Kind":
        """As its buffers show it, which is all that one who has joined knows."""
        solved = ("solved_charges", "solved_dipoles")
        return cls(
            frozenset(name for name in SOURCES if getattr(buffers, name)),
            sum(bit for name, bit in FURTHER_OUTPUTS.items() if getattr(buffers, name)),
            next((name for name in solved if getattr(buffers, name)), None),
            shape.group_count,
        )

    @property
    def is_plain(self) -> bool:
        """Whether it has point charges alone, which are the fastest."""
        return not (self.sources or self.outputs or self.solved)

    def takes_bare_step(self, has_probes: bool) -> bool:
        """Whether it suits one with no further source, further output or solver."""
        return not (self.outputs or self.solved or (has_probes and self.sources))
