"""The public functions, for either framework."""

from .arguments import Arguments
from .operands import (
    CHARGES,
    DIPOLES,
    POSITIONS,
    QUADRUPOLES,
    Array,
    Equilibration,
    Framework,
    Options,
    Variables,
    only,
)

# A solver magnifies the errors of its sums.
_SOLVER_SHARE = 0.1
_LEAST_TOLERANCES = {4: 1e-7, 8: 1e-11}  # by the bytes of a number


def _read(
    tools: Framework, positions: Array, charges: Array, cell: Array, options: Options
) -> tuple[Arguments, Variables]:
    given = Arguments(tools, positions, cell, options)
    charges = given.per_atom("charges", given.read_channels("charges", charges))
    return given, given.variables(charges)


def energy(
    tools: Framework, positions: Array, charges: Array, cell: Array, options: Options
) -> Array:
    given, variables = _read(tools, positions, charges, cell, options)
    energies, _ = tools.differentiate(variables, given.lists(), given.settings)
    return given.system_results(energies)


def potentials(
    tools: Framework, positions: Array, charges: Array, cell: Array, options: Options
) -> Array:
    given, variables = _read(tools, positions, charges, cell, options)
    _, gradient = tools.differentiate(variables, given.lists(), given.settings)
    return given.atom_results(gradient[CHARGES]) * 1  # a copy, for changes in place


def fields(
    tools: Framework, positions: Array, charges: Array, cell: Array, options: Options
) -> Array:
    given, variables = _read(tools, positions, charges, cell, options)
    if variables[DIPOLES] is None:
        variables = only(DIPOLES, tools.xp.zeros_like(variables[POSITIONS]), variables)
    _, gradient = tools.differentiate(variables, given.lists(), given.settings)
    return -given.atom_results(gradient[DIPOLES])


def equilibrate(
    tools: Framework,
    positions: Array,
    electronegativities: Array,
    hardnesses: Array,
    cell: Array,
    total_charge: Array | None,
    free: Array | None,
    charges: Array | None,
    options: Options,
) -> Array:
    xp, given = tools.xp, Arguments(tools, positions, cell, options)
    name = "electronegativities"
    drive = -given.per_atom(name, given.read_channels(name, electronegativities))
    hardnesses = given.per_atom("hardnesses", given.reals("hardnesses", hardnesses))
    free = given.array("free", True if free is None else free, "booleans")
    free = given.per_atom("free", tools.beside(free != 0, positions))
    totals = (
        None if total_charge is None else given.per_system("total_charge", total_charge)
    )
    fixed = xp.zeros_like(drive)
    if charges is not None:
        fixed = xp.where(
            free, 0, given.per_atom("charges", given.reals("charges", charges))
        )
    variables, lists = given.variables(fixed), given.lists()
    least = min(_LEAST_TOLERANCES[drive.dtype.itemsize], given.settings.tolerance)
    tolerance, constant, connection = given.settings
    settings = type(given.settings)(
        max(_SOLVER_SHARE * tolerance, least), constant, connection
    )

    if (
        charges is not None
        or variables[DIPOLES] is not None
        or variables[QUADRUPOLES] is not None
    ):
        drive = drive - tools.differentiate(variables, lists, settings)[1][CHARGES]
    if charges is not None and totals is not None:
        totals = totals - tools.sum_by_system(fixed, lists.counts)
    # What a fixed atom has here may be anything, as padding often is.
    problem = Equilibration(
        xp.where(free, drive, 0), totals, xp.where(free, hardnesses, 1), free
    )
    geometry = only(DIPOLES, None, only(QUADRUPOLES, None, variables))
    return given.atom_results(fixed + tools.solve(problem, geometry, lists, settings))
