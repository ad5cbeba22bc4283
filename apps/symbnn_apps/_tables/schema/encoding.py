"""Turning a table's columns into a model's inputs, under the user's rules for faulty cells."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.spool import Spool
from symbnn_apps._tables.reading.table import Table, quoted
from symbnn_apps._tables.schema.columns import UNKNOWN, CategoryColumn, Column
from symbnn_apps._tables.schema.faults import Faults
from symbnn_apps._tables.schema.schema import Inputs, Schema

Notify = Callable[[str], None]


def align(schema: Schema, table: Table, notify: Notify) -> Table:
    """Names the columns of a table without a header, which may lack those not needed."""
    if table.has_header:
        return table
    no_targets = schema.input_names()
    no_dropped = [name for name in no_targets if name not in schema.dropped()]
    for names in (schema.names, no_targets, no_dropped):
        if len(names) == len(table.names):
            if schema.has_header:
                notify(f"{table.source} has no header: its columns are taken in training's order")
            return dataclasses.replace(table, names=names)
    raise InputError(
        f"{table.source} has {len(table.names)} columns and no header; "
        f"the model was trained with {len(no_dropped)} besides its targets"
    )


def encode(
    schema: Schema, table: Table, missing: str, unknown: str | None, notify: Notify
) -> tuple[Inputs, np.ndarray]:
    """Returns the inputs of every row, and which rows are usable under `missing`.

    In training `unknown` is None, and a category with no input of its own counts as the commonest.
    """
    usable, inputs = np.ones(len(table), dtype=bool), schema.zeros(len(table))
    places = schema.places(inputs)
    for index, rows, encoded in _encoded(schema, table, missing, unknown, notify, usable):
        places[index][rows] = encoded
    return inputs, usable


def encode_in_blocks(
    schema: Schema, table: Table, missing: str, unknown: str, notify: Notify, size: int
) -> Iterator[tuple[Inputs, np.ndarray]]:
    """Yields `encode`'s result for `size` rows at a time, once the whole table has passed."""
    usable, spool = np.ones(len(table), dtype=bool), Spool()
    starts: dict[int, int] = {}
    for index, _, encoded in _encoded(schema, table, missing, unknown, notify, usable):
        starts.setdefault(index, spool.append(encoded.tobytes())[0])
    for first in range(0, len(table), size):
        inputs = schema.zeros(min(size, len(table) - first))
        for index, place in enumerate(schema.places(inputs)):
            data = spool.read(starts[index] + first * place[0].nbytes, place.nbytes)
            place[:] = np.frombuffer(data, place.dtype).reshape(place.shape)
        yield inputs, usable[first : first + size]


def encode_values(schema: Schema, values: Sequence[np.ndarray]) -> Inputs:
    """Returns the inputs for what each column's `read` gave, with no check of it."""
    inputs = schema.zeros(len(values[0]))
    for place, column, own in zip(schema.places(inputs), schema.columns, values, strict=True):
        place[:] = _column_inputs(schema, column, own)
    return inputs


def _encoded(
    schema: Schema,
    table: Table,
    missing: str,
    unknown: str | None,
    notify: Notify,
    usable: np.ndarray,
) -> Iterator[tuple[int, slice, np.ndarray]]:
    """Yields a column's index, some rows and their inputs in turn, and updates `usable`."""
    for column in schema.columns:
        table.find(column.name)
    filled: dict[str, int] = {}
    for index, column in enumerate(schema.columns):
        faults, rows = Faults(column.kind), slice(0, 0)
        for block in table.blocks(column.name):
            cells, rows = Cells(block, column.name), slice(rows.stop, rows.stop + len(block))
            values = column.read(cells)
            faults.add(cells, values)
            usable[rows] &= ~np.isnan(values) | (missing == "fill")
            encoded = _column_inputs(schema, column, values)
            if unknown is None and isinstance(column, CategoryColumn):
                encoded[encoded == UNKNOWN] = schema.category_starts()[column.name]
            yield index, rows, encoded
        faults.check_missing(missing)
        if missing == "fill" and faults.missing:
            faults.check_filling(len(table), had_gaps=column.gaps)
            filled[column.name] = faults.missing
        faults.check_unknown(unknown, notify)
    if filled:
        each = [f"{count:,} in {quoted(name)}" for name, count in filled.items()]
        listed = ", ".join(each[:10]) + ", ..." * (len(each) > 10)
        notify(f"{table.source}: missing cells filled in: {sum(filled.values()):,} ({listed})")


def _column_inputs(schema: Schema, column: Column, values: np.ndarray) -> np.ndarray:
    """Returns a column's (rows, width) part of the dense inputs, or its one column of codes."""
    encoded = column.encode(values)
    if isinstance(column, CategoryColumn):
        start = schema.category_starts()[column.name]
        return column.placed(encoded, start).astype(np.int32)[:, None]
    return encoded.astype(np.float32)
