"""Systems that stay resident in the daemon, and their steps."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, NoReturn, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import reals, whole_number
from ._buffers import Buffers
from ._connection import Connection, given_or_default
from ._description import Description, description_from, options_from
from ._library import check, library
from ._narrowing import narrowing_for_joiner
from ._plan import Plan, plan_from
from ._resident import Resident
from ._result import Result
from ._step import prepare
from ._units import constant_for


class System:
    """Atoms for which the daemon has chosen parameters, ready for many steps.

    positions has the shape (atoms, 3), and charges (atoms,). The rows of cell are its
    vectors; three lengths will do. pbc is one bool or three, and by default true if
    there is a cell. units is a key of COULOMB_CONSTANTS, by default "eV-angstrom";
    or give coulomb_constant. Description lists the other keywords, such as tolerance,
    the relative RMS force error, which is 1e-4 by default.
    """

    def __init__(
        self,
        positions: ArrayLike,
        charges: ArrayLike,
        cell: ArrayLike | None = None,
        *,
        pbc: ArrayLike | None = None,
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

    def _open(
        self, connection: Connection | None, make: Callable[..., int], *inputs: object
    ) -> None:
        connection = given_or_default(connection)
        link = connection._link

        def settle() -> Resident:
            handle = c_void_p()
            check(make(link.handle, *inputs, handle))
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

    def evaluate(
        self,
        positions: ArrayLike | None = None,
        *,
        cell: ArrayLike | None = None,
        charges: ArrayLike | None = None,
        charges_b: ArrayLike | None = None,
        lambda_: float = 0.0,
        probe_positions: ArrayLike | None = None,
        indices: ArrayLike | None = None,
        potentials: bool = False,
        energy: bool = True,
        check: bool = False,
        in_place: bool = False,
    ) -> Result:
        """Computes a step. Positions, cell and charges stay as they were unless given.

        lambda_ mixes two charge states. A member's step has the indices of its atoms.
        energy asks for energies and the virial, and check has the error measured. With
        in_place the result's arrays are the system's buffers, and not copies of them.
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
        )
        with self._resident.turn():
            self._resident.submit(flight)
            return self._resident.wait()

    def submit(
        self,
        positions: ArrayLike | None = None,
        *,
        cell: ArrayLike | None = None,
        charges: ArrayLike | None = None,
        charges_b: ArrayLike | None = None,
        lambda_: float = 0.0,
        probe_positions: ArrayLike | None = None,
        indices: ArrayLike | None = None,
        potentials: bool = False,
        energy: bool = True,
        check: bool = False,
        in_place: bool = False,
    ) -> None:
        """Starts a step like evaluate()'s. Your own arrays are free again on return."""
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
    positions: ArrayLike,
    charges: ArrayLike,
    cell: ArrayLike | None = None,
    *,
    pbc: ArrayLike | None = None,
    units: str | None = None,
    coulomb_constant: float | None = None,
    connection: Connection | None = None,
    potentials: bool = False,
    lambda_: float = 0.0,
    probe_positions: ArrayLike | None = None,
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
