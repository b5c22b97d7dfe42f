"""Systems that stay resident in the daemon, and their steps."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, NoReturn, Self, Unpack

import numpy as np

from ._arguments import ArrayInput, reals, whole_number
from ._buffers import Buffers
from ._connection import Connection, given_or_default
from ._description import Description, description_from, options_from, parameters_from
from ._frameworks import HOST, framework_of
from ._library import check, library
from ._narrowing import narrowing_for_joiner
from ._plan import Plan, plan_from
from ._resident import Resident
from ._result import Result
from ._routing import Outputs
from ._step import prepare
from ._units import constant_for


class System:
    """Atoms for which the daemon has chosen parameters, ready for many steps.

    positions has the shape (atoms, 3), and charges (atoms,). The rows of cell are its
    vectors; three lengths will do. pbc is one bool or three, and by default true if
    there is a cell. units is a key of COULOMB_CONSTANTS, by default "eV-angstrom";
    or give coulomb_constant. Description lists the other keywords, such as tolerance,
    the relative RMS force error, which is 1e-4 by default.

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
        options = options_from(keywords)
        constant = constant_for(units, coulomb_constant)
        description, narrowing = description_from(
            positions, charges, cell, pbc, constant, keywords, options
        )
        self._open(connection, library.coulomb_create, description, options)
        self._resident.narrowing = narrowing
        self._resident.pair_count = description.pair_count
        self._resident.type_count = description.type_count
        if (home := framework_of("positions", positions)) is not HOST:
            self._resident.home = home

    def _open(
        self, connection: Connection | None, make: Callable[..., int], *inputs: object
    ) -> None:
        connection = given_or_default(connection)
        link = connection._link

        def settle() -> Resident:
            handle = c_void_p()
            try:
                check(make(link.handle, *inputs, handle))
            except BaseException:  # Ctrl-C is raised only once the call has returned
                library.coulomb_destroy(handle)
                raise
            return Resident(connection, handle)

        self._resident = link.call(settle)

    @property
    def connection(self) -> Connection:
        """The connection that holds the system."""
        return self._resident.connection

    @property
    def atoms(self) -> int:
        """The number of atoms in the whole system."""
        return int(self._resident.shape.atoms)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the per-atom arrays."""
        return self._resident.dtype

    @property
    def plan(self) -> Plan:
        """The parameters in use. They may change in a step whose result has notes."""
        return plan_from(self._resident.plan())

    @property
    def token(self) -> int:
        """The secret by which the other members join(). Only member 0 has it."""
        return self._resident.token()

    @property
    def buffers(self) -> Buffers:
        """The arrays for working in place."""
        self._resident.check()
        return Buffers(self._resident)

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
    ) -> None:
        """Replaces these arrays between steps, which is quick enough for every step.

        Each keeps its shape, and one that is left out keeps its values. After an error
        the system is unchanged. Of a system's members, only the creator can call it.
        """
        resident = self._resident
        given = {
            "sigmas": sigmas,
            "epsilons": epsilons,
            "types": types,
            "type_table": type_table,
            "coulomb_scales": coulomb_scales,
            "vdw_scales": vdw_scales,
            "vdw_parameters": vdw_parameters,
        }
        if resident.shape.member:  # it knows no shapes, and the library refuses it
            given.clear()
        resident.set_parameters(
            parameters_from(given, self.atoms, resident.pair_count, resident.type_count)
        )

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
    ) -> Result:
        """Computes a step. Positions, cell and charges stay as they were unless given.

        lambda_ mixes two charge states. A member's step has the indices of its atoms.
        energy asks for energies and the virial, and check has the error measured. With
        in_place the result's arrays are the system's buffers, and not copies of them.

        The result's arrays are where the latest positions were, on the host or a GPU.
        out is your own array for the forces, or a mapping from the result's names to
        such arrays; add_to is the same, but is added to. Forces in int64 count units of
        2**-32. index_map holds the atom in each row of this step's per-atom arrays.
        """
        flight = prepare(
            self._resident,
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
        with self._resident.turn():
            self._resident.submit(flight)
            return self._resident.wait()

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
    ) -> None:
        """Starts a step like evaluate()'s.

        Your inputs are free again on return; those on a GPU, for work on the step's
        stream. Leave out and add_to alone until the step has ended.
        """
        flight = prepare(
            self._resident,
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
        with self._resident.turn():
            self._resident.submit(flight)
            flight.is_promised = True

    def wait(self) -> Result:
        """Ends the step in flight. After a timeout or Ctrl-C it may be called again."""
        with self._resident.turn():
            return self._resident.wait()

    @property
    def closed(self) -> bool:
        """Also true once its connection is closed, and in a forked process."""
        return self._resident.is_closed

    def close(self) -> None:
        """Frees the system in the daemon, and abandons a step in flight."""
        self._resident.let_go()
        self._resident.link.settle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a coulombd.System cannot be pickled or copied")

    def __repr__(self) -> str:
        if not hasattr(self, "_resident"):  # in the traceback of a failed creation
            return "<coulombd.System, not created>"
        state = ", closed" if self.closed else ""
        return f"<coulombd.System of {self.atoms} atoms{state}>"


def join(token: int, member: int, *, connection: Connection | None = None) -> System:
    """Becomes member number 1 or higher of a system on the connection's daemon."""
    numbers = whole_number("token", token), whole_number("member", member, bits=32)
    system = System.__new__(System)
    system._open(connection, library.coulomb_join, *numbers)
    if system.dtype == np.float32:
        system._resident.narrowing = narrowing_for_joiner(system._resident.plan())
    return system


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
    lambda_: float = 0.0,
    probe_positions: ArrayInput | None = None,
    **keywords: Unpack[Description],
) -> Result:
    """One step of a new System. For a second step, keeping the System is faster."""
    if probe_positions is not None and keywords.get("max_probes") is None:
        probe_positions = reals("probe_positions", probe_positions, (None, 3))
        keywords["max_probes"] = max(len(probe_positions), 1)
    with System(
        positions,
        charges,
        cell,
        pbc=pbc,
        units=units,
        coulomb_constant=coulomb_constant,
        connection=connection,
        **keywords,
    ) as system:
        return system.evaluate(
            potentials=potentials, lambda_=lambda_, probe_positions=probe_positions
        )
