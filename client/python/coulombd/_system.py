"""Systems that stay resident in the daemon, and their steps."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, NoReturn, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi
from ._arguments import (
    address,
    cell_vectors,
    integers,
    real_number,
    reals,
    whole_number,
)
from ._connection import Connection, given_or_default
from ._description import Description, description_from, options_from
from ._errors import InvalidError
from ._library import check, library
from ._plan import Plan, plan_from
from ._resident import Flight, Resident
from ._result import Result
from ._units import constant_for

# The inputs that a step need not bring.
_REPEATED = ("positions", "charges", "charges_b")


class _Buffer:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, buffers: Buffers, owner: type) -> NDArray[Any]:
        if buffers is None:  # asked of the class, as by help()
            return self
        return buffers._system._lend(self._name)

    def __set__(self, buffers: Buffers, values: ArrayLike) -> None:
        np.copyto(buffers._system._lend(self._name), values)


class Buffers:
    """A system's own arrays, which a local daemon reads and writes directly.

    Leave them alone while a step is in flight. One that the system lacks raises
    StateError. An array keeps its system in the daemon, even after close().
    """

    __slots__ = ("_system",)

    positions = _Buffer()
    charges = _Buffer()
    charges_b = _Buffer()
    indices = _Buffer()
    forces = _Buffer()
    potentials = _Buffer()
    probe_positions = _Buffer()
    probe_fields = _Buffer()
    probe_potentials = _Buffer()

    def __init__(self, system: System) -> None:
        self._system = system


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
        description = description_from(
            positions, charges, cell, pbc, constant, keywords
        )
        self._open(connection, library.coulomb_create, description, options)

    def _open(
        self, connection: Connection | None, make: Callable[..., int], *inputs: object
    ) -> None:
        connection = given_or_default(connection)
        link = connection._link

        def settle() -> Resident:
            handle = c_void_p()
            check(make(link.handle, *inputs, handle))
            return Resident(link, handle)

        self._resident = link.call(settle)
        self._connection = connection
        self._lent: dict[str, int] = {}

    @property
    def connection(self) -> Connection:
        """The connection that holds the system."""
        return self._connection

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
        return Buffers(self)

    def _lend(self, name: str) -> NDArray[Any]:
        resident = self._resident
        resident.check()
        array = resident.array(name)
        if name in _REPEATED and not resident.shape.members:
            # It may now change at any time, so each step reads it.
            self._lent = {**self._lent, name: getattr(resident.buffers, name)}
        return array

    def _prepare(
        self,
        positions: ArrayLike | None,
        cell: ArrayLike | None,
        charges: ArrayLike | None,
        charges_b: ArrayLike | None,
        lambda_: float,
        probe_positions: ArrayLike | None,
        indices: ArrayLike | None,
        potentials: bool,
        energy: bool,
        check: bool,
        in_place: bool,
    ) -> tuple[Flight, dict[str, NDArray[Any]]]:
        """Also returns the inputs, which must be held until the step is submitted."""
        resident = self._resident
        resident.check()
        atoms, dtype = resident.shape.atoms, resident.dtype
        inputs: dict[str, NDArray[Any]] = {}
        if (indices is None) == bool(resident.shape.members):
            raise InvalidError("a step has indices if, and only if, it is a member's")
        if indices is not None:
            inputs["indices"] = integers("indices", indices, (None,))
            atoms = len(inputs["indices"])
        if positions is not None:
            inputs["positions"] = reals("positions", positions, (atoms, 3), dtype)
        if cell is not None:
            inputs["cell"] = cell_vectors(cell)
        if charges is not None:
            inputs["charges"] = reals("charges", charges, (atoms,), dtype)
        if charges_b is not None:
            inputs["charges_b"] = reals("charges_b", charges_b, (atoms,), dtype)

        step = _abi.Step(atoms=atoms, **self._lent)
        step.flags = _abi.STEP_ENERGY * bool(energy) | _abi.STEP_CHECK * bool(check)
        step.lambda_ = real_number("lambda_", lambda_)
        rows = {"forces": atoms}
        if potentials:
            rows["potentials"] = atoms
        if probe_positions is not None:
            probes = reals("probe_positions", probe_positions, (None, 3), dtype)
            inputs["probe_positions"], step.probe_count = probes, len(probes)
            rows["probe_fields"] = rows["probe_potentials"] = len(probes)
        for name, array in inputs.items():
            setattr(step, name, address(array))
        for name in rows:
            setattr(step, name, getattr(resident.buffers, name))
        return Flight(step, rows, in_place), inputs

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
        flight, _inputs = self._prepare(
            *(positions, cell, charges, charges_b, lambda_, probe_positions, indices),
            *(potentials, energy, check, in_place),
        )
        with self._resident.turn:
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
        flight, _inputs = self._prepare(
            *(positions, cell, charges, charges_b, lambda_, probe_positions, indices),
            *(potentials, energy, check, in_place),
        )
        with self._resident.turn:
            self._resident.submit(flight)
            flight.is_promised = True

    def wait(self) -> Result:
        """Ends the step in flight. After a timeout or Ctrl-C it may be called again."""
        self._resident.check()
        with self._resident.turn:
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
        *(positions, charges, cell),
        pbc=pbc,
        units=units,
        coulomb_constant=coulomb_constant,
        connection=connection,
        **keywords,
    ) as system:
        return system.evaluate(
            potentials=potentials, lambda_=lambda_, probe_positions=probe_positions
        )
