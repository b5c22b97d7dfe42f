"""Systems that stay resident in the daemon, and their steps."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Self, Unpack

import numpy as np

from ._arguments import ArrayInput, integers, reals, whole_number
from ._arrays import SOURCES, Kind
from ._buffers import Buffers
from ._connection import Connection, given_or_default
from ._description import (
    Description,
    blueprint_from,
    inputs_from,
    narrowing_for,
    options_from,
)
from ._frameworks import HOST, framework_of
from ._further import FurtherKeywords, output_bits
from ._library import library
from ._members import declare
from ._narrowing import narrowing_for_joiner
from ._plan import Plan, plan_from
from ._pool import create
from ._problem import Problem, Problems
from ._resident import settle
from ._result import Result
from ._routing import Outputs
from ._state import State
from ._step import StepKeywords, start
from ._units import constant_for

_USUAL = StepKeywords.__annotations__.keys() - FurtherKeywords.__annotations__.keys()


def _first_state(
    positions: ArrayInput,
    charges: ArrayInput,
    cell: ArrayInput | None,
    pbc: ArrayInput | None,
    coulomb_constant: float,
    connection: Connection | None,
    keywords: Mapping[str, Any],
    outputs: int = 0,
) -> State:
    options = options_from(keywords)
    given = {name: value for name, value in keywords.items() if value is not None}
    inputs = inputs_from(positions, charges, cell, given)
    blueprint = blueprint_from(inputs, pbc, coulomb_constant, given, options)
    if narrowing := narrowing_for(blueprint):
        narrowing.placement = narrowing.narrow(inputs, held=None)
    kind = Kind(
        frozenset(inputs.keys() & SOURCES),
        outputs,
        max_probes=whole_number("max_probes", given.get("max_probes", 0)),
    )
    kind = declare(kind, inputs, given)
    first = create(given_or_default(connection), blueprint, kind, inputs)
    state = State(first, blueprint)
    state.cell, state.narrowing = inputs.get("cell"), narrowing
    if (home := framework_of("positions", positions)) is not HOST:
        state.home = home
    return state


class System:
    """Atoms for which the daemon has chosen parameters, ready for many steps.

    positions has the shape (atoms, 3), and charges (atoms,). The rows of cell are its
    vectors; three lengths will do. pbc is one bool or three, and by default true if
    there is a cell. units is a key of COULOMB_CONSTANTS, by default "eV-angstrom";
    or give coulomb_constant. Description lists the other keywords, such as tolerance,
    the relative RMS force error, which is 1e-4 by default, and widths, dipoles and
    quadrupoles, of the shapes (atoms,), (atoms, 3) and (atoms, 3, 3).

    An array is anything that NumPy takes or that has DLPack, on the host or a GPU.
    """

    def __init__(
        self,
        positions: ArrayInput,
        charges: ArrayInput,
        cell: ArrayInput | None = None,
        *,
        pbc: ArrayInput | None = None,
        units: str | None = None,
        coulomb_constant: float | None = None,
        connection: Connection | None = None,
        **keywords: Unpack[Description],
    ) -> None:
        constant = constant_for(units, coulomb_constant)
        self._state = _first_state(
            positions, charges, cell, pbc, constant, connection, keywords
        )

    @classmethod
    def _of(cls, state: State) -> Self:
        self = cls.__new__(cls)
        self._state = state
        return self

    @property
    def connection(self) -> Connection:
        """The connection that holds the system."""
        return self._state.current.connection

    @property
    def atoms(self) -> int:
        """The number of atoms in the whole system."""
        return int(self._state.shape.atoms)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the per-atom arrays."""
        return self._state.dtype

    @property
    def plan(self) -> Plan:
        """The latest step's parameters. They may change in one whose result has notes."""
        return plan_from(self._state.current.plan())

    @property
    def token(self) -> int:
        """The secret by which the other members join(). Only member 0 has it."""
        return self._state.current.token()

    @property
    def buffers(self) -> Buffers:
        """The arrays for working in place."""
        self._state.current.check()
        return Buffers(self._state)

    def set_parameters(
        self,
        *,
        sigmas: ArrayInput | None = None,
        epsilons: ArrayInput | None = None,
        types: ArrayInput | None = None,
        type_table: ArrayInput | None = None,
        coulomb_scales: ArrayInput | None = None,
        vdw_scales: ArrayInput | None = None,
        vdw_parameters: ArrayInput | None = None,
        table_indices: ArrayInput | None = None,
        table_ranges: ArrayInput | None = None,
        table_values: ArrayInput | None = None,
        type_dispersions: ArrayInput | None = None,
    ) -> None:
        """Replaces these arrays between steps, which is quick enough for every step.

        Each keeps its shape, and one that is left out keeps its values. After an error
        the system is unchanged. Of a system's members, only the creator can call it.
        """
        given = {
            "sigmas": sigmas,
            "epsilons": epsilons,
            "types": types,
            "type_table": type_table,
            "coulomb_scales": coulomb_scales,
            "vdw_scales": vdw_scales,
            "vdw_parameters": vdw_parameters,
            "table_indices": table_indices,
            "table_ranges": table_ranges,
            "table_values": table_values,
            "type_dispersions": type_dispersions,
        }
        self._state.set_parameters(given)

    def evaluate(
        self,
        positions: ArrayInput | None = None,
        *,
        cell: ArrayInput | None = None,
        charges: ArrayInput | None = None,
        charges_b: ArrayInput | None = None,
        lambda_: float = 0.0,
        probe_positions: ArrayInput | None = None,
        indices: ArrayInput | None = None,
        potentials: bool = False,
        energy: bool = True,
        check: bool = False,
        in_place: bool = False,
        out: Outputs | None = None,
        add_to: Outputs | None = None,
        index_map: ArrayInput | None = None,
        **further: Unpack[FurtherKeywords],
    ) -> Result:
        """Computes a step. Positions, cell and sources stay as they were unless given.

        It may bring widths, dipoles and quadrupoles, and ask for fields, field_gradients,
        width_derivatives, atom_energies and atom_virials, each with =True. The first
        step that has a new one of these takes as long as creating a system.

        lambda_ mixes two charge states. A member's step has the indices of its atoms.
        energy asks for energies and the virial, and check has the error measured. With
        in_place the result's arrays are the system's buffers, and not copies of them.

        The result's arrays are where the latest positions were, on the host or a GPU.
        out is your own array for the forces, or a mapping from the result's names to
        such arrays; add_to is the same, but is added to. Forces in int64 count units of
        2**-32. index_map holds the atom in each row of this step's per-atom arrays.
        """
        with self._state.turn():
            start(
                self._state,
                further,
                None,
                positions,
                cell,
                charges,
                charges_b,
                lambda_,
                probe_positions,
                indices,
                potentials,
                energy,
                check,
                in_place,
                out,
                add_to,
                index_map,
            )
            return self._state.wait()

    def submit(
        self,
        positions: ArrayInput | None = None,
        *,
        cell: ArrayInput | None = None,
        charges: ArrayInput | None = None,
        charges_b: ArrayInput | None = None,
        lambda_: float = 0.0,
        probe_positions: ArrayInput | None = None,
        indices: ArrayInput | None = None,
        potentials: bool = False,
        energy: bool = True,
        check: bool = False,
        in_place: bool = False,
        out: Outputs | None = None,
        add_to: Outputs | None = None,
        index_map: ArrayInput | None = None,
        **further: Unpack[FurtherKeywords],
    ) -> None:
        """Starts a step like evaluate()'s.

        Your inputs are free again on return; those on a GPU, for work on the step's
        stream. Leave out and add_to alone until the step has ended.
        """
        with self._state.turn():
            flight = start(
                self._state,
                further,
                None,
                positions,
                cell,
                charges,
                charges_b,
                lambda_,
                probe_positions,
                indices,
                potentials,
                energy,
                check,
                in_place,
                out,
                add_to,
                index_map,
            )
            flight.is_promised = True

    def wait(self) -> Result:
        """Ends the step in flight. After a timeout or Ctrl-C it may be called again."""
        with self._state.turn():
            return self._state.wait()

    def equilibrate(
        self,
        electronegativities: ArrayInput,
        hardnesses: ArrayInput,
        total_charge: ArrayInput | None = 0,
        *,
        free: ArrayInput | None = None,
        groups: ArrayInput | None = None,
        group_charges: ArrayInput | Sequence[float | None] | None = None,
        group_potentials: ArrayInput | None = None,
        external_field: ArrayInput | None = None,
        **step: Unpack[StepKeywords],
    ) -> Result:
        """A step at the charges q that minimise E + sum(chi q + J q**2 / 2).

        chi and J are the first two arguments, with one number for each atom or for all.
        total_charge is the whole system's, or None to leave it free. free is a mask or
        the indices of the atoms whose charges may change; the default is all. groups
        numbers each atom's group from 0, or is -1 for one that keeps its charge. A group
        keeps its entry of group_charges unless that is None, and its entry of
        group_potentials is taken from its atoms' chi. external_field is uniform.

        The other keywords are evaluate()'s. The result has the charges of all atoms;
        the system keeps those that it was given.
        """
        return self._solve(
            lambda problems: problems.equilibration(
                electronegativities,
                hardnesses,
                total_charge,
                free,
                groups,
                group_charges,
                group_potentials,
                external_field,
                step.get("index_map"),
            ),
            step,
        )

    def polarize(
        self,
        polarizabilities: ArrayInput,
        *,
        external_field: ArrayInput | None = None,
        **step: Unpack[StepKeywords],
    ) -> Result:
        """A step at the induced dipoles m that minimise E + sum(k m**2 / (2 alpha)).

        alpha is a volume, with one for each atom or for all, and k is the Coulomb
        constant. The widths are the damping. external_field is uniform.

        The other keywords are evaluate()'s. The result has the dipoles, the permanent
        ones included; the system keeps only the permanent ones.
        """
        return self._solve(
            lambda problems: problems.polarization(
                polarizabilities, external_field, step.get("index_map")
            ),
            step,
        )

    def _pose(self, pose: Callable[[Problems], Problem], indices: Any) -> Problem:
        state = self._state
        if not state.shape.members:
            return pose(state.problems)
        try:
            atoms = len(integers("indices", indices, (None,)))
            return pose(Problems(atoms, state.dtype, state.shape.group_count))
        except Exception:
            with state.turn():
                state.abort_for_members()
            raise

    def _solve(
        self, pose: Callable[[Problems], Problem], keywords: Mapping[str, Any]
    ) -> Result:
        problem = self._pose(pose, keywords.get("indices"))
        usual = dict(keywords)
        further = {name: usual.pop(name) for name in keywords.keys() - _USUAL}
        with self._state.turn():
            start(self._state, further, problem, **usual)
            return self._state.wait()

    @property
    def closed(self) -> bool:
        """Also true once its connection is closed, and in a forked process."""
        return self._state.current.is_closed

    def close(self) -> None:
        """Frees the system in the daemon, and abandons a step in flight."""
        self._state.let_go()
        self._state.current.link.settle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a coulombd.System cannot be pickled or copied")

    def __repr__(self) -> str:
        if not hasattr(self, "_state"):  # in the traceback of a failed creation
            return "<coulombd.System, not created>"
        state = ", closed" if self.closed else ""
        return f"<coulombd.System of {self.atoms} atoms{state}>"


def join(token: int, member: int, *, connection: Connection | None = None) -> System:
    """Becomes member number 1 or higher of a system on the connection's daemon."""
    numbers = whole_number("token", token), whole_number("member", member, bits=32)
    first = settle(given_or_default(connection), Kind(), library.coulomb_join, *numbers)
    state = State(first)
    if state.dtype == np.float32:
        state.narrowing = narrowing_for_joiner(first.plan())
    return System._of(state)


def evaluate(
    positions: ArrayInput,
    charges: ArrayInput,
    cell: ArrayInput | None = None,
    *,
    pbc: ArrayInput | None = None,
    units: str | None = None,
    coulomb_constant: float | None = None,
    connection: Connection | None = None,
    potentials: bool = False,
    fields: bool = False,
    field_gradients: bool = False,
    width_derivatives: bool = False,
    atom_energies: bool = False,
    atom_virials: bool = False,
    lambda_: float = 0.0,
    probe_positions: ArrayInput | None = None,
    **keywords: Unpack[Description],
) -> Result:
    """One step of a new System. For a second step, keeping the System is faster."""
    if probe_positions is not None and keywords.get("max_probes") is None:
        probe_positions = reals("probe_positions", probe_positions, (None, 3))
        keywords["max_probes"] = max(len(probe_positions), 1)
    asked: FurtherKeywords = {
        "fields": fields,
        "field_gradients": field_gradients,
        "width_derivatives": width_derivatives,
        "atom_energies": atom_energies,
        "atom_virials": atom_virials,
    }
    outputs = output_bits(name for name, is_asked in asked.items() if is_asked)
    constant = constant_for(units, coulomb_constant)
    state = _first_state(
        positions, charges, cell, pbc, constant, connection, keywords, outputs
    )
    with System._of(state) as system:
        return system.evaluate(
            potentials=potentials,
            lambda_=lambda_,
            probe_positions=probe_positions,
            **asked,
        )
