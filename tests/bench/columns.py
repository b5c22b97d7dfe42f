"""Prints a plain table a row at a time, so that a run which fails still shows something."""

from collections.abc import Mapping
from typing import Any


def cell(value: Any, form: str) -> str:
    if value is None:
        return "-"
    return "x".join(map(str, value)) if form == "grid" else format(value, form)


class Columns:
    def __init__(self, **columns: tuple[int, str]) -> None:
        """Each name has a width, and a format or "grid"."""
        self._columns = columns
        self._print({name: name for name in columns})

    def add(self, row: Mapping[str, Any]) -> None:
        forms = self._columns.items()
        self._print({name: cell(row.get(name), form) for name, (_, form) in forms})

    def _print(self, cells: Mapping[str, str]) -> None:
        widths = {name: max(len(name), each[0]) for name, each in self._columns.items()}
        print(
            *(cells[name].rjust(widths[name]) for name in widths), sep="  ", flush=True
        )
