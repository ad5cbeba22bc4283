"""The rows that a table model trains on, encoded by a schema learned from them."""

import copy
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps._tables.reading import times
from symbnn_apps._tables.reading.frames import array_table
from symbnn_apps._tables.reading.table import Table, quoted
from symbnn_apps._tables.schema.columns import centre_and_spread
from symbnn_apps._tables.schema.learn_schema import learn_schema, scaled_target
from symbnn_apps._tables.schema.schema import Inputs, Notify, Schema


class TrainingSet(NamedTuple):
    """The usable rows of a table, encoded, with their targets in original units.

    A classifier's `y` holds indices of classes. `rows` gives each row's index in its table.
    """

    schema: Schema
    inputs: Inputs
    y: np.ndarray
    rows: np.ndarray
    missing: str

    def take(self, rows: np.ndarray | slice) -> "TrainingSet":
        """Returns some of the rows."""
        return self._replace(inputs=self.inputs.take(rows), y=self.y[rows], rows=self.rows[rows])

    def split(self, kept: np.ndarray, held: np.ndarray) -> tuple["TrainingSet", "TrainingSet"]:
        """Returns two sets of rows, with the scales and categories of the `kept` ones alone."""
        schema, parts = copy.deepcopy(self.schema), (self.take(kept), self.take(held))
        for column, place in schema.dense_slices():
            values = [column.decode(part.inputs.dense[:, place]) for part in parts]
            present = values[0][~np.isnan(values[0])]
            if len(present) and np.ptp(present):
                column.centre, column.spread = centre_and_spread(present)
            for part, own in zip(parts, values, strict=True):
                part.inputs.dense[:, place.start] = column.encode(own)[:, 0]
        offset = 0
        for index, category in enumerate(schema.categories):
            seen, others = (part.inputs.codes[:, index] - offset for part in parts)
            category.counts = np.bincount(seen, minlength=len(category.labels)).tolist()
            parts[1].inputs.codes[:, index] = category.placed(others, offset)
            offset += category.width
        for index, (target, own) in enumerate(zip(schema.targets, parts[0].y.T, strict=False)):
            if np.ptp(own):
                schema.targets[index] = scaled_target(target.name, target.unit, own)
        return parts[0]._replace(schema=schema), parts[1]._replace(schema=schema)


def training_set(
    table: Table,
    target_table: Table,
    targets: Sequence[str],
    *,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: str = "refuse",
    classes: bool = False,
    notify: Notify = lambda _: None,
) -> TrainingSet:
    """Learns the preprocessing and applies it. `learn_schema` explains the arguments."""
    schema = learn_schema(
        table,
        target_table,
        targets,
        drop=drop,
        categorical=categorical,
        missing=missing,
        classes=classes,
    )
    for column, _ in schema.dense_slices():
        is_serial = column.kind == "number" and times.is_serial(f"{column.centre:.0f}")
        if is_serial and re.search("date|datum|time", column.name, re.I):
            notify(
                f"{table.source}, column {quoted(column.name)} is read as numbers; if they are a "
                "spreadsheet's serial dates, format them as dates to use weekdays and seasons too"
            )
    rows = schema.labelled_rows(table, target_table, missing, None, notify)
    return TrainingSet(schema, *rows, missing)


def split_sets(
    training: np.ndarray, test: np.ndarray, targets: int
) -> tuple[TrainingSet, TrainingSet]:
    """Encodes a benchmark's split, whose last columns are targets, by its training rows alone."""
    table, test_table = array_table("the training rows", training), array_table("test rows", test)
    data = training_set(table, table, table.names[-targets:])
    rows = data.schema.labelled_rows(test_table, test_table, "refuse", "refuse", print)
    return data, TrainingSet(data.schema, *rows, data.missing)
