"""Keeps what was made of a call's arguments, for as long as their values stay."""

from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._frameworks import on_host

Made = TypeVar("Made")

_IMMUTABLE = {NoneType, float, int}


class _Snapshot:
    """Of an array or a list, which its owner may change in place."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._dtype, self._shape = array.dtype, array.shape
        self._bytes = array.tobytes()

    def matches(self, array: NDArray[Any]) -> bool:
        if array.dtype != self._dtype or array.shape != self._shape:
            return False
        # Anything but numbers has addresses for bytes, or is to be refused.
        if self._dtype.kind not in "biuf":
            return False
        return self._bytes.startswith(np.ascontiguousarray(array).data)  # with no copy


def _are_unchanged(kept: Mapping[str, object], arguments: Mapping[str, object]) -> bool:
    for name, value in arguments.items():
        old = kept[name]
        if old is value:
            continue
        if isinstance(old, _Snapshot):
            if not old.matches(on_host(name, value)):
                return False
        elif type(old) is not type(value) or old != value:
            return False
    return True


class Memo:
    def __init__(self) -> None:
        self._latest: dict[str, tuple[dict[str, object], Any]] = {}

    def get(self, key: str, make: Callable[..., Made], **arguments: object) -> Made:
        """make(**arguments), which must share no memory with them and never change.

        A key always comes with the same function and the same names.
        """
        latest = self._latest.get(key)
        if not latest or not _are_unchanged(latest[0], arguments):
            kept = {
                name: each
                if type(each) in _IMMUTABLE
                else _Snapshot(on_host(name, each))
                for name, each in arguments.items()
            }
            latest = self._latest[key] = kept, make(**arguments)
        made: Made = latest[1]
        return made
