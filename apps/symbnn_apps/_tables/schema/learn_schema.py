"""Working out from a training table what each column is, and how to scale it."""

import re
from collections.abc import Sequence

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.table import Table, quoted
from symbnn_apps._tables.schema.classes import learn_classes, rows_with_a_class
from symbnn_apps._tables.schema.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    NumberColumn,
    calendar,
    category_column,
    centre_and_spread,
    pooled,
)
from symbnn_apps._tables.schema.faults import accept
from symbnn_apps._tables.schema.schema import Schema
from symbnn_apps._tables.schema.targets import read_target, scaled_target, target_unit

MAX_INPUTS = 5_000
MAX_TARGETS = 100


def learn_schema(
    table: Table,
    target_table: Table,
    targets: Sequence[str],
    *,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: str,
    classes: bool = False,
) -> Schema:
    """Works out each column's kind and scale from the rows that have every target.

    Args:
        table: The input columns, and perhaps the targets too.
        target_table: The table that holds the targets.
        targets: Names of the columns to predict.
        drop: Names of columns to leave out.
        categorical: Names of columns to read as categories, whatever they look like.
        missing: "refuse", "drop" or "fill".
        classes: Whether the one target holds classes.
    """
    targets = list(dict.fromkeys(map(target_table.find, targets)))
    if len(targets) > MAX_TARGETS:
        raise InputError(f"there are {len(targets)} targets, and the limit is {MAX_TARGETS}")
    left_out = {table.find(name): "dropped" for name in drop}
    categorical = [table.find(name) for name in categorical]
    taken = targets if target_table is table else []
    for name in taken:
        if name in left_out or name in categorical:
            raise InputError(f"{quoted(name)} is a target, so it cannot be dropped or categorical")
    for name in table.names:
        is_index = name in table.row_labels or re.fullmatch(r"__index_level_\d+__", name)
        if is_index and name not in [*taken, *categorical]:
            left_out.setdefault(name, "row labels")
    named = set(categorical)
    categorical += [name for name in table.categorical if name not in [*taken, *left_out]]
    categorical = list(dict.fromkeys(categorical))

    target_cells = [Cells(target_table, name) for name in targets]
    if classes:
        complete = rows_with_a_class(target_cells[0])
        accept(target_cells[0], np.where(complete, 0, np.nan), "class", missing)
    else:
        units = [*map(target_unit, target_cells)]
        pairs = zip(targets, units, strict=True)
        values = np.array([read_target(target_table, *pair, missing) for pair in pairs])
        complete = ~np.isnan(values).any(axis=0)
    candidates = [name for name in table.names if name not in left_out and name not in taken]
    if missing == "drop":  # Rows that will be dropped must not add categories or move scales.
        for name in candidates:
            complete &= _filled_rows(Cells(table, name), name in categorical)
    rows = np.flatnonzero(complete)
    if len(rows) < 2:
        raise InputError(
            f"{table.source} has {len(rows)} usable rows; training needs at least 2, "
            "as one sample shows nothing"
        )

    columns = []
    for name in candidates:
        column = _learn_column(Cells(table, name), rows, name in categorical, missing)
        if isinstance(column, CategoryColumn):
            column = pooled(column, asked_for=name in named)
            if np.count_nonzero(column.counts) < 2:
                column = "varies only in rare values"
        if isinstance(column, str):
            left_out[name] = column
        else:
            columns.append(column)
    schema = Schema(columns, [], left_out, table.names, table.has_header, categorical)
    if classes:
        schema.classes = learn_classes(target_cells[0], rows)
    else:
        for name, unit, own in zip(targets, units, values[:, rows], strict=True):
            if not np.ptp(own):
                found = f"target {quoted(name)} is {own[0]:g} in every row"
                raise InputError(f"{target_table.source}: {found}")
            schema.targets.append(scaled_target(name, unit, own))
    if not columns:
        raise InputError(
            f"{table.source} has no column that varies, besides targets, dropped columns and "
            "labels that hardly repeat"
        )
    if schema.width > MAX_INPUTS:
        raise InputError(
            f"{table.source} makes {schema.width:,} inputs, one for each number and category, "
            f"and the limit is {MAX_INPUTS:,}; leave columns out with --drop"
        )
    return schema


def _filled_rows(cells: Cells, categorical: bool) -> np.ndarray | bool:
    kind, unit = cells.kind()
    if kind == "empty":
        return True
    if categorical or kind == "category":
        codes, labels = cells.labels()
        return np.array([bool(label) for label in labels])[codes]
    return ~np.isnan(cells.numbers(unit) if kind == "number" else cells.days()[0])


def _are_row_labels(cells: Cells, kind: str) -> bool:
    is_whole = kind == "number" and not (cells.numbers() % 1).any()
    return (is_whole or kind == "category") and len(cells.labels()[1]) == len(cells.table)


def _learn_column(cells: Cells, rows: np.ndarray, categorical: bool, missing: str) -> Column | str:
    """Returns the column, or why it is left out."""
    kind, unit = cells.kind()
    if kind == "empty":
        return "empty"
    if cells.name == "unnamed 0" and not categorical and _are_row_labels(cells, kind):
        return "row labels"
    if categorical or kind == "category":
        column = category_column(cells, rows, asked_for=categorical)
        accept(cells, column.read(cells), kind, missing if column.gaps else "fill")
        return column if len(column.labels) > 1 else "constant"
    values, order = (cells.numbers(unit), None) if kind == "number" else cells.days()
    accept(cells, values, kind, missing)
    values = values[rows]
    present = values[~np.isnan(values)]
    if len(present) == 0:
        return "empty"
    if np.ptp(present) <= 1e-14 * np.abs(present).max():
        if kind != "number" or len(present) == len(values):
            return "constant"
        return NumberColumn(cells.name, unit, float(present[0]), 1.0, gaps=True)
    centre, spread = centre_and_spread(present)
    if kind != "number":
        parts = np.flatnonzero(np.ptp(calendar(values), axis=0) > 1e-6).tolist()
        return DateColumn(cells.name, order, centre, spread, parts, unit)
    return NumberColumn(cells.name, unit, centre, spread, len(present) < len(values))
