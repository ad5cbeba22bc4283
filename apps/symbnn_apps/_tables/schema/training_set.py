"""The rows that a table model trains on, encoded by a schema learned from them."""

import copy
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading import times
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.frames import array_table
from symbnn_apps._tables.reading.table import Table, quoted
from symbnn_apps._tables.reading.totals import ends_in_total
from symbnn_apps._tables.schema.columns import UNKNOWN, centre_and_spread
from symbnn_apps._tables.schema.encoding import Notify, encode
from symbnn_apps._tables.schema.faults import accept
from symbnn_apps._tables.schema.learn_schema import learn_schema
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.schema.targets import read_target, scaled_target


class EncodedRows(NamedTuple):
    """The usable rows of a table, encoded, with their targets in original units.

    `rows` gives each row's index in its table.
    """

    schema: Schema
    inputs: Inputs
    y: np.ndarray
    rows: np.ndarray
    missing: str

    @property
    def labels(self) -> np.ndarray:
        """For a classifier, the index of each row's class."""
        return self.y[:, 0].astype(int)

    def take(self, rows: np.ndarray | slice) -> "EncodedRows":
        """Returns some of the rows."""
        return self._replace(inputs=self.inputs.take(rows), y=self.y[rows], rows=self.rows[rows])

    def design_matrix(self) -> sparse.csr_matrix:
        """Returns the inputs for a linear model, with a column for each known category."""
        dense, codes = self.inputs
        rows, columns = np.nonzero(codes != UNKNOWN)
        shape = (len(codes), self.schema.width - self.schema.dense_width)
        ones = sparse.csr_matrix((np.ones(len(rows)), (rows, codes[rows, columns])), shape)
        return sparse.hstack([sparse.csr_matrix(dense), ones], format="csr", dtype=float)

    def split(self, kept: np.ndarray, held: np.ndarray) -> tuple["EncodedRows", "EncodedRows"]:
        """Returns two sets of rows, with the scales and categories of the `kept` ones alone."""
        schema, parts = copy.deepcopy(self.schema), (self.take(kept), self.take(held))
        for column, place in schema.dense_slices():
            values = [column.decode(part.inputs.dense[:, place]) for part in parts]
            present = values[0][~np.isnan(values[0])]
            if len(present) and np.ptp(present):
                column.centre, column.spread = centre_and_spread(present)
            for part, own in zip(parts, values, strict=True):
                part.inputs.dense[:, place.start] = column.encode(own)[:, 0]
        starts = schema.category_starts()
        for index, category in enumerate(schema.categories):
            seen, others = (part.inputs.codes[:, index] - starts[category.name] for part in parts)
            counts = np.bincount(seen)  # A row that is left alone must not keep its own input.
            seen = np.where(counts[seen] == 1, counts.argmax(), seen)
            parts[0].inputs.codes[:, index] = seen + starts[category.name]
            category.counts = np.bincount(seen, minlength=len(category.labels)).tolist()
            parts[1].inputs.codes[:, index] = category.placed(others, starts[category.name])
        for index, (target, own) in enumerate(zip(schema.targets, parts[0].y.T, strict=False)):
            if np.ptp(own):
                schema.targets[index] = scaled_target(target.name, target.unit, own)
        return parts[0]._replace(schema=schema), parts[1]._replace(schema=schema)


def training_set(
    table: Table,
    target_table: Table,
    targets: Sequence[str],
    *,
    missing: str = "refuse",
    notify: Notify = lambda _: None,
    **choices: Any,
) -> EncodedRows:
    """Learns the preprocessing and applies it. `learn_schema` explains the arguments."""
    schema = learn_schema(table, target_table, targets, missing=missing, **choices)
    for column, _ in schema.dense_slices():
        is_serial = column.kind == "number" and times.is_serial(f"{column.centre:.0f}")
        if is_serial and re.search("date|datum|time", column.name, re.I):
            notify(
                f"{table.source}, column {quoted(column.name)} is read as numbers; if they are a "
                "spreadsheet's serial dates, format them as dates to use weekdays and seasons too"
            )
    return labelled_rows(schema, table, target_table, missing, None, notify)


def labelled_rows(
    schema: Schema,
    table: Table,
    target_table: Table,
    missing: str,
    unknown: str | None,
    notify: Notify,
) -> EncodedRows:
    """Returns the usable rows that have every target."""
    y = read_targets(schema, target_table, missing)
    if schema.targets and ends_in_total(y):
        notify(
            f"{target_table.source}: the target in {table.line_word} {table.lines[-1]} is the "
            "sum of those above it; if that is a row of totals, delete it"
        )
    inputs, usable = encode(schema, table, missing, unknown, notify)
    usable &= ~np.isnan(y).any(axis=1)
    if not usable.any():
        raise InputError(f"{table.source} has no complete row")
    every = EncodedRows(schema, inputs, y, np.arange(len(y)), missing)
    return every if usable.all() else every.take(usable)


def read_targets(schema: Schema, table: Table, missing: str) -> np.ndarray:
    """Returns an array of shape (rows, targets), with NaN where `missing` allows a gap."""
    if schema.classes:
        cells = Cells(table, schema.classes.name)
        indices = schema.classes.read(cells)
        accept(cells, indices, "class", missing)
        return indices[:, None]
    return np.column_stack([read_target(table, t.name, t.unit, missing) for t in schema.targets])


def split_sets(
    training: np.ndarray, test: np.ndarray, targets: int
) -> tuple[EncodedRows, EncodedRows]:
    """Encodes a benchmark's split, whose last columns are targets, by its training rows alone."""
    table, test_table = array_table("the training rows", training), array_table("test rows", test)
    data = training_set(table, table, table.names[-targets:])
    return data, labelled_rows(data.schema, test_table, test_table, "refuse", "refuse", print)
