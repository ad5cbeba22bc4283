"""A model's preprocessing: which columns it uses, and how a table becomes arrays."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.spool import Spool
from symbnn_apps._tables.reading.table import Table, quoted
from symbnn_apps._tables.reading.totals import ends_in_total
from symbnn_apps._tables.schema.classes import Classes
from symbnn_apps._tables.schema.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    NumberColumn,
)
from symbnn_apps._tables.schema.faults import Faults, accept

Notify = Callable[[str], None]


class Inputs(NamedTuple):
    """Rows ready for the network. Categories stay as codes until a batch is needed.

    Attributes:
        dense: Floats of shape (rows, inputs from numbers and dates).
        codes: Shape (rows, categorical columns): the index of each column's 1 among all the
            categorical inputs, or `UNKNOWN`.
    """

    dense: np.ndarray
    codes: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Inputs":
        """Returns some of the rows."""
        return Inputs(self.dense[rows], self.codes[rows])


@dataclasses.dataclass
class Target:
    """A column to predict. The network sees (value − centre) / spread.

    Attributes:
        least_noise: The smallest noise sd, in original units. For a target on a grid, such as a
            count or a grade, it is half a step: any less, and the density could grow without bound
            on the grid's points and the log-likelihood would mean nothing.
    """

    name: str
    unit: str
    centre: float
    spread: float
    least_noise: float


@dataclasses.dataclass
class Schema:
    """What a model keeps of its training table.

    Attributes:
        columns: The columns that feed the network.
        targets: The columns that it predicts.
        left_out: For every other column, why.
        names: All the table's columns, in order.
        has_header: Whether those names came from a header.
        categorical: The columns that the user asked to read as categories.
        labels: If the table was a data frame, its column labels as they were given.
        classes: What a classifier predicts. It has no `targets`.
    """

    columns: list[Column]
    targets: list[Target]
    left_out: dict[str, str]
    names: list[str]
    has_header: bool
    categorical: list[str] = dataclasses.field(default_factory=list)
    labels: list[str] = dataclasses.field(default_factory=list)
    classes: Classes | None = None

    @property
    def categories(self) -> list[CategoryColumn]:
        return [column for column in self.columns if isinstance(column, CategoryColumn)]

    @property
    def width(self) -> int:
        """The number of the network's inputs."""
        return sum(column.width for column in self.columns)

    @property
    def dense_width(self) -> int:
        """The number of those that come from numbers and dates, which stand first."""
        return self.width - sum(column.width for column in self.categories)

    def dense_slices(self) -> list[tuple[NumberColumn | DateColumn, slice]]:
        """Returns each column of numbers or dates, with its place among the dense inputs."""
        columns = [c for c in self.columns if not isinstance(c, CategoryColumn)]
        ends = itertools.accumulate(column.width for column in columns)
        return [(c, slice(end - c.width, end)) for c, end in zip(columns, ends, strict=True)]

    def dropped(self) -> list[str]:
        """Returns the columns that the user left out."""
        return [name for name, why in self.left_out.items() if why == "dropped"]

    def input_names(self) -> list[str]:
        """Returns the training table's columns, used or not, besides its targets."""
        inputs = {column.name for column in self.columns} | set(self.left_out)
        return [name for name in self.names if name in inputs]

    def target_names(self) -> list[str]:
        """Returns the columns that the model predicts."""
        return [self.classes.name] if self.classes else [target.name for target in self.targets]

    def target_scales(self) -> np.ndarray:
        """Returns three rows: the targets' centres, spreads, and least noise in scaled units."""
        return np.array([(t.centre, t.spread, t.least_noise / t.spread) for t in self.targets]).T

    def to_json(self) -> dict[str, Any]:
        """Returns what `from_json` reads."""
        columns = [{"kind": c.kind, **dataclasses.asdict(c)} for c in self.columns]
        return dataclasses.asdict(self) | {"columns": columns}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        """Rebuilds a schema."""
        kinds: dict[str, Any] = {k.kind: k for k in (NumberColumn, DateColumn, CategoryColumn)}
        columns = [kinds[fields.pop("kind")](**fields) for fields in map(dict, saved["columns"])]
        targets = [Target(**fields) for fields in saved["targets"]]
        fields: dict[str, Any] = {**saved, "columns": columns, "targets": targets}
        if fields.get("classes"):
            fields["classes"] = Classes(**fields["classes"])
        return cls(**fields)

    def align(self, table: Table, notify: Notify) -> Table:
        """Names the columns of a table without a header, which may lack those not needed."""
        if table.has_header:
            return table
        no_targets = self.input_names()
        no_dropped = [name for name in no_targets if name not in self.dropped()]
        for names in (self.names, no_targets, no_dropped):
            if len(names) == len(table.names):
                if self.has_header:
                    notify(
                        f"{table.source} has no header: its columns are taken in training's order"
                    )
                return dataclasses.replace(table, names=names)
        raise InputError(
            f"{table.source} has {len(table.names)} columns and no header; "
            f"the model was trained with {len(no_dropped)} besides its targets"
        )

    def encode(
        self, table: Table, missing: str, unknown: str | None, notify: Notify
    ) -> tuple[Inputs, np.ndarray]:
        """Returns the inputs of every row, and which rows are usable under `missing`.

        In training `unknown` is None, as a category is then unknown only in a row that is left out.
        """
        usable = np.ones(len(table), dtype=bool)
        inputs = self._no_inputs(len(table))
        places = self._places(inputs)
        for index, rows, encoded in self._encoded(table, missing, unknown, notify, usable):
            places[index][rows] = encoded
        return inputs, usable

    def encode_in_blocks(
        self, table: Table, missing: str, unknown: str, notify: Notify, size: int
    ) -> Iterator[tuple[Inputs, np.ndarray]]:
        """Yields `encode`'s result for `size` rows at a time, once the whole table has passed."""
        usable, spool = np.ones(len(table), dtype=bool), Spool()
        starts: dict[int, int] = {}
        for index, _, encoded in self._encoded(table, missing, unknown, notify, usable):
            starts.setdefault(index, spool.append(encoded.tobytes())[0])
        for first in range(0, len(table), size):
            inputs = self._no_inputs(min(size, len(table) - first))
            for index, place in enumerate(self._places(inputs)):
                data = spool.read(starts[index] + first * place[0].nbytes, place.nbytes)
                place[:] = np.frombuffer(data, place.dtype).reshape(place.shape)
            yield inputs, usable[first : first + size]

    def encode_values(self, values: Sequence[np.ndarray]) -> Inputs:
        """Returns the inputs for what each column's `read` gave, with no check of it."""
        inputs = self._no_inputs(len(values[0]))
        parts = zip(self._places(inputs), self.columns, values, self._offsets(), strict=True)
        for place, column, own, offset in parts:
            place[:] = _column_inputs(column, own, offset)
        return inputs

    def _offsets(self) -> list[int]:
        """Returns for each column how many codes the categories before it take."""
        widths = [c.width if isinstance(c, CategoryColumn) else 0 for c in self.columns]
        return [0, *itertools.accumulate(widths)][:-1]

    def _no_inputs(self, rows: int) -> Inputs:
        dense = np.empty((rows, self.dense_width), np.float32)
        return Inputs(dense, np.empty((rows, len(self.categories)), np.int32))

    def _places(self, inputs: Inputs) -> list[np.ndarray]:
        """Returns each column's part of the inputs, as a view of shape (rows, its width)."""
        places = {column.name: inputs.dense[:, own] for column, own in self.dense_slices()}
        places |= {c.name: inputs.codes[:, i : i + 1] for i, c in enumerate(self.categories)}
        return [places[column.name] for column in self.columns]

    def _encoded(
        self, table: Table, missing: str, unknown: str | None, notify: Notify, usable: np.ndarray
    ) -> Iterator[tuple[int, slice, np.ndarray]]:
        """Yields a column's index, some rows and their inputs in turn, and updates `usable`."""
        for column in self.columns:
            table.find(column.name)
        filled: dict[str, int] = {}
        for index, (column, offset) in enumerate(zip(self.columns, self._offsets(), strict=True)):
            faults, rows = Faults(column.kind), slice(0, 0)
            for block in table.blocks(column.name):
                cells, rows = Cells(block, column.name), slice(rows.stop, rows.stop + len(block))
                values = column.read(cells)
                faults.add(cells, values)
                usable[rows] &= ~np.isnan(values) | (missing == "fill")
                yield index, rows, _column_inputs(column, values, offset)
            faults.check_missing(missing)
            if missing == "fill" and faults.missing:
                faults.check_filling(len(table), had_gaps=column.gaps)
                filled[column.name] = faults.missing
            faults.check_unknown(unknown, notify)
        if filled:
            each = [f"{count:,} in {quoted(name)}" for name, count in filled.items()]
            listed = ", ".join(each[:10]) + ", ..." * (len(each) > 10)
            notify(f"{table.source}: missing cells filled in: {sum(filled.values()):,} ({listed})")

    def read_targets(self, table: Table, missing: str) -> np.ndarray:
        """Returns an array of shape (rows, targets), with NaN where `missing` allows a gap."""
        if self.classes:
            cells = Cells(table, self.classes.name)
            indices = self.classes.read(cells)
            accept(cells, indices, "class", missing)
            return indices[:, None]
        return np.column_stack([read_target(table, t.name, t.unit, missing) for t in self.targets])

    def labelled_rows(
        self, table: Table, target_table: Table, missing: str, unknown: str | None, notify: Notify
    ) -> tuple[Inputs, np.ndarray, np.ndarray]:
        """Returns the inputs, targets and indices of the usable rows that have every target."""
        y = self.read_targets(target_table, missing)
        if self.targets and ends_in_total(y):
            notify(
                f"{target_table.source}: the target in {table.line_word} {table.lines[-1]} is the "
                "sum of those above it; if that is a row of totals, delete it"
            )
        inputs, usable = self.encode(table, missing, unknown, notify)
        usable &= ~np.isnan(y).any(axis=1)
        if not usable.any():
            raise InputError(f"{table.source} has no complete row")
        return inputs if usable.all() else inputs.take(usable), y[usable], np.flatnonzero(usable)


def _column_inputs(column: Column, values: np.ndarray, offset: int) -> np.ndarray:
    """Returns a column's (rows, width) part of the dense inputs, or its one column of codes."""
    encoded = column.encode(values)
    if isinstance(column, CategoryColumn):
        return column.placed(encoded, offset).astype(np.int32)[:, None]
    return encoded.astype(np.float32)


def read_target(table: Table, name: str, unit: str, missing: str) -> np.ndarray:
    """Returns the numbers of a target, NaN where the rule for missing cells allows."""
    cells = Cells(table, name)
    values = cells.numbers(unit)
    accept(cells, values, "number", missing)
    return values
