"""Takes a caller's arguments to operands, and results back. Compilers trace this."""

from typing import Any, NoReturn

from .._connection import Connection
from .._errors import InvalidError
from .._units import constant_for
from .operands import (
    Array,
    Framework,
    Lists,
    Options,
    Settings,
    Variables,
)

_KINDS = {"booleans": "biu", "integers": "iu", "real numbers": "fiu"}
_KEYWORDS = tuple(Options.__annotations__)
_LEAST_FLOAT32_TOLERANCE = 1e-6


def _refuse_shape(name: str, array: Array, wanted: str) -> NoReturn:
    raise InvalidError(f"{name} must have the shape {wanted}, not {tuple(array.shape)}")


class Arguments:
    """Operands hold one system after another, and have any channels as a first axis."""

    def __init__(
        self, tools: Framework, positions: Array, cell: Array | None, options: Options
    ) -> None:
        for keyword in options:
            if keyword not in _KEYWORDS:
                raise TypeError(f"unexpected keyword argument {keyword!r}")
        self.tools, self.options, xp = tools, options, tools.xp
        if not tools.is_array(positions) or positions.dtype not in (
            xp.float32,
            xp.float64,
        ):
            raise InvalidError("positions must be an array of float32 or float64")
        if positions.ndim != 2 or positions.shape[1] != 3:
            _refuse_shape("positions", positions, "(atoms, 3)")
        self.positions, self.atoms = positions, positions.shape[0]
        self.channels: tuple[int, ...] = ()
        self.order: Array | None = None
        self.settings = self._read_settings()
        cells = None if cell is None else self.array("cell", cell, "real numbers")
        # A rounded cell would move every image.
        is_fine = cells is not None and cells.dtype == xp.float64
        is_fine = is_fine or self.settings.tolerance < _LEAST_FLOAT32_TOLERANCE
        self.dtype = tools.widest_float() if is_fine else positions.dtype
        self._read_systems(cells)

    def array(self, name: str, values: Any, what: str) -> Array:
        array = values if self.tools.is_array(values) else self.tools.as_array(values)
        if self.tools.kind_of(array) not in _KINDS[what] and 0 not in array.shape:
            raise InvalidError(f"{name} must hold {what}, not {array.dtype}")
        return array

    def reals(self, name: str, values: object) -> Array:
        array = self.array(name, values, "real numbers")
        return self.tools.beside(array, self.positions, self.dtype)

    def _read_settings(self) -> Settings:
        options = self.options
        tolerance, connection = options.get("tolerance"), options.get("connection")
        if tolerance is None:
            types = self.positions.dtype, self.tools.widest_float()
            tolerance = 1e-5 if self.tools.xp.float32 in types else 1e-10
        if not tolerance > 0:
            raise InvalidError(f"tolerance must be above 0, not {tolerance}")
        if connection is not None and not isinstance(connection, Connection):
            raise TypeError(
                f"connection must come from connect(), not be {connection!r}"
            )
        constant = constant_for(options.get("units"), options.get("coulomb_constant"))
        return Settings(float(tolerance), constant, connection)

    def _read_pbc(self, has_cell: bool) -> Array | None:
        given = self.options.get("pbc")
        if given is None and has_cell:
            return None
        pbc = self.array("pbc", False if given is None else given, "booleans")
        if given is not None and not has_cell and 0 not in pbc.shape:
            bounds = self.tools.bounds(pbc != 0)
            if bounds is not None and bounds[1]:
                raise InvalidError("a periodic system needs a cell")
        if pbc.ndim == 1 and pbc.shape[0] != 3 and pbc.shape[0] % 3 == 0:
            return pbc.reshape(-1, 3)
        return pbc

    def _read_systems(self, cells: Array | None) -> None:
        xp, options = self.tools.xp, self.options
        pbc = self._read_pbc(cells is not None)
        if cells is not None:
            cells = self.reals("cell", cells)
            if cells.ndim == 1 and cells.shape[0] == 3:
                cells = xp.diag(cells)
            elif cells.ndim == 2 and cells.shape[0] != 3 and cells.shape[0] % 3 == 0:
                cells = cells.reshape(-1, 3, cells.shape[1])
        batch, counts = options.get("batch"), options.get("atom_counts")
        self.is_batch = batch is not None or counts is not None
        if batch is not None and counts is not None:
            raise InvalidError("give batch or atom_counts, not both")
        if batch is not None:
            systems = options.get("systems")
            if systems is None and cells is not None and cells.ndim == 3:
                systems = cells.shape[0]
            if systems is None and pbc is not None and pbc.ndim == 2:
                systems = pbc.shape[0]
            counts = self._sort(self.array("batch", batch, "integers"), systems)
        elif counts is not None:
            counts = self.array("atom_counts", counts, "integers")
            if counts.ndim != 1:
                _refuse_shape("atom_counts", counts, "(systems,)")
        else:
            counts = xp.full((1,), self.atoms)
        self.counts, systems = counts, counts.shape[0]
        if options.get("systems") not in (None, systems):
            raise InvalidError(
                f"systems is {options['systems']}, but there are {systems}"
            )
        if cells is not None and not (
            cells.shape[-2:] == (3, 3)
            and (cells.ndim == 2 or cells.shape[:-2] == (systems,))
        ):
            _refuse_shape(
                "cell", cells, f"(3, 3), ({systems}, 3, 3) or ({3 * systems}, 3)"
            )
        if (
            pbc is not None
            and pbc.ndim
            and not (
                pbc.shape[-1] == 3 and (pbc.ndim == 1 or pbc.shape[:-1] == (systems,))
            )
        ):
            _refuse_shape("pbc", pbc, f"(3,) or ({systems}, 3)")
        self.cells, self.pbc = cells, pbc

    def _sort(self, batch: Array, systems: int | None) -> Array:
        if batch.ndim != 1 or batch.shape[0] != self.atoms:
            _refuse_shape("batch", batch, f"({self.atoms},)")
        batch = self.tools.beside(batch, self.positions)
        bounds = self.tools.bounds(batch, systems is None) if self.atoms else (0, -1)
        if bounds is not None and bounds[0] < 0:
            raise InvalidError(f"batch holds the negative number {bounds[0]}")
        if systems is None and bounds is None:
            raise InvalidError(
                "a batch that is traced does not tell its number of systems; give systems="
            )
        if systems is None:
            systems = bounds[1] + 1 if bounds else 0
        elif bounds is not None and bounds[1] >= systems:
            raise InvalidError(
                f"batch names system {bounds[1]}, but there are only {systems}"
            )
        self.order, self.places, counts = self.tools.sort(batch, systems)
        return counts

    def read_channels(self, name: str, values: object) -> Array:
        """The array that decides whether there are any."""
        array = self.reals(name, values)
        if array.ndim not in (1, 2) or array.shape[0] != self.atoms:
            _refuse_shape(name, array, f"({self.atoms},) or ({self.atoms}, channels)")
        self.channels = tuple(array.shape[1:])
        return array

    def copied(self, array: Array, shape: tuple[Any, ...]) -> Array:
        """For each channel."""
        wanted = (*self.channels, *shape)
        is_ready = array.ndim == len(wanted) and not self.channels
        return array if is_ready else self.tools.xp.broadcast_to(array, wanted)

    def per_atom(self, name: str, array: Array, row: tuple[int, ...] = ()) -> Array:
        """It may have channels, or serve all. So may one number, in place of a row of one."""
        shape = (self.atoms, *row)
        if array.ndim == 0 and not row:
            return self.copied(array, shape)
        has_channels = bool(self.channels) and array.ndim == len(shape) + 1
        if tuple(array.shape) != (
            (self.atoms, *self.channels, *row) if has_channels else shape
        ):
            with_channels = f" or {(self.atoms, *self.channels, *row)}"
            _refuse_shape(
                name, array, f"{shape}{with_channels if self.channels else ''}"
            )
        if self.order is not None:
            array = array[self.order]
        return (
            self.tools.xp.moveaxis(array, 1, 0)
            if has_channels
            else self.copied(array, shape)
        )

    def per_system(self, name: str, values: object) -> Array:
        array, systems = self.reals(name, values), self.counts.shape[0]
        if self.channels and tuple(array.shape) == (systems, *self.channels):
            return self.tools.xp.moveaxis(array, 1, 0)
        if array.ndim and tuple(array.shape) != (systems,):
            _refuse_shape(name, array, f"() or {(systems, *self.channels)}")
        return self.copied(array, (systems,))

    def variables(self, charges: Array) -> Variables:
        """Takes charges that are an operand already."""
        given: dict[str, Any] = dict(self.options)
        rows = (("widths", ()), ("dipoles", (3,)), ("quadrupoles", (3, 3)))
        sources = [
            None
            if given.get(name) is None
            else self.per_atom(name, self.reals(name, given[name]), row)
            for name, row in rows
        ]
        positions = self.tools.beside(self.positions, self.positions, self.dtype)
        positions = self.per_atom("positions", positions, (3,))
        shape = (self.counts.shape[0], 3, 3)
        return (
            positions,
            charges,
            *sources,
            None if self.cells is None else self.copied(self.cells, shape),
        )

    def lists(self) -> Lists:
        systems, xp = self.counts.shape[0], self.tools.xp
        pairs, scales = self.options.get("pairs"), self.options.get("coulomb_scales")
        if pairs is not None:
            pairs = self.array("pairs", pairs, "integers")
            if pairs.ndim and pairs.shape[0] == 0:
                pairs = scales = None
            elif pairs.ndim != 2 or pairs.shape[1] != 2:
                _refuse_shape("pairs", pairs, "(pairs, 2)")
        elif scales is not None:
            raise InvalidError("coulomb_scales needs pairs")
        if scales is not None and pairs is not None:
            scales = self.array("coulomb_scales", scales, "real numbers")
            if scales.ndim and tuple(scales.shape) != (pairs.shape[0],):
                _refuse_shape("coulomb_scales", scales, f"({pairs.shape[0]},)")
            scales = self.copied(
                self.tools.beside(scales, scales, self.dtype), (pairs.shape[0],)
            )
        if pairs is not None and self.order is not None:
            pairs = self.tools.beside(pairs, self.positions)
            is_inside = (pairs >= 0) & (pairs < self.atoms)
            pairs = xp.where(is_inside, self.places[xp.where(is_inside, pairs, 0)], -1)
        return Lists(
            self.copied(self.counts, (systems,)),
            None if self.pbc is None else self.copied(self.pbc, (systems, 3)),
            None if pairs is None else self.copied(pairs, tuple(pairs.shape)),
            scales,
        )

    def _returned(self, array: Array) -> Array:
        array = self.tools.xp.moveaxis(array, 0, 1) if self.channels else array
        return self.tools.beside(array, self.positions, self.positions.dtype)

    def atom_results(self, array: Array) -> Array:
        array = self._returned(array)
        return array if self.order is None else array[self.places]

    def system_results(self, array: Array) -> Array:
        array = self._returned(array)
        return array if self.is_batch else array[0]
