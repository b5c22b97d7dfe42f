"""A system's arrays for working in place."""

from __future__ import annotations

from typing import Any, NoReturn

from numpy.typing import NDArray

from ._arguments import ArrayInput
from ._state import State


class _Buffer:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, buffers: Buffers, owner: type) -> NDArray[Any]:
        if buffers is None:  # asked of the class, as by help()
            return self
        return buffers._state.lend(self._name)

    def __set__(self, buffers: Buffers, values: ArrayInput) -> None:
        buffers._state.store(self._name, values)


class Buffers:
    """A system's own arrays, on the host, which the engine reads and writes directly.

    Leave them alone while a step is in flight. One that the system lacks raises
    StateError. So does an input that a step last gave on a GPU, until it is assigned
    to. A source or a further output is there once a step has had it. An array keeps its
    system alive, even after close().
    """

    __slots__ = ("_state",)

    positions = _Buffer()
    charges = _Buffer()
    charges_b = _Buffer()
    widths = _Buffer()
    dipoles = _Buffer()
    quadrupoles = _Buffer()
    indices = _Buffer()
    forces = _Buffer()
    potentials = _Buffer()
    fields = _Buffer()
    field_gradients = _Buffer()
    width_derivatives = _Buffer()
    atom_energies = _Buffer()
    atom_virials = _Buffer()
    probe_positions = _Buffer()
    probe_fields = _Buffer()
    probe_potentials = _Buffer()

    def __init__(self, state: State) -> None:
        self._state = state

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "coulombd.Buffers cannot be pickled or copied, but its arrays can"
        )
