"""Reading a model's columns so that a cell's value never depends on the cells around it.

A file's reader lets a whole column settle its decimal mark and the order of its dates. A worker
sees an arbitrary part of each column, so here only the cell, the model and the caller settle them.
"""

import collections
import dataclasses
import re

import numpy as np
import pyarrow as pa
from pyspark.sql import Column as Expression
from pyspark.sql import types

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading import spellings, times
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.frames import arrow_series, series_cells
from symbnn_apps._tables.reading.table import Table, quoted
from symbnn_apps._tables.schema.columns import UNKNOWN, CategoryColumn, Column, DateColumn
from symbnn_apps.spark._mapping import each_or_error, texts_of

_MOMENTS = (types.DateType, types.TimestampType, types.TimestampNTZType)
_AMOUNTS = (types.NumericType, types.DayTimeIntervalType)
_TYPED = (*_MOMENTS, *_AMOUNTS)
_PLACE = re.compile(r"^, row 0, ")
_FLAG = re.compile(r"--(decimal|dates) ([a-z-]+)")
_DIGIT = re.compile(r"[1-9]|(?<=[0-9])0")  # A leading zero tells 0,123 from 1,123.


def prepared(column: Column, source: Expression, kind: types.DataType) -> Expression:
    """Has Spark turn a column into numbers, moments, durations or the bytes of text.

    Raises:
        InputError: No cell of this type could be read.
    """
    if not isinstance(kind, _TYPED):
        if isinstance(kind, types.AtomicType | types.NullType):
            return source.cast("string").cast("binary")
    elif isinstance(kind, _readable(column)):
        return source.try_cast("timestamp_ntz") if isinstance(kind, types.DateType) else source
    needed = "text such as '12%'" if not _readable(column) else f"a {column.kind}"
    raise InputError(
        f"the column {quoted(column.name)} holds {kind.simpleString()}, "
        f"and the model needs {needed}"
    )


def _readable(column: Column) -> tuple[type, ...]:
    """Returns the types, besides text, that may hold the column."""
    if isinstance(column, CategoryColumn):
        return _TYPED
    if isinstance(column, DateColumn):
        is_clock = times.is_time_of_day(column.centre, column.spread)
        return (types.DayTimeIntervalType,) if is_clock else _MOMENTS
    return () if column.unit == "%" else _AMOUNTS


@dataclasses.dataclass(frozen=True)
class CellRules:
    """The caller's choices. See `add_predictions`; `decimal` is the mark itself."""

    missing: str
    unknown: str
    decimal: str | None
    dates: str | None

    def values(self, column: Column, array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Returns what `column.read` does for each cell, and its error or None."""
        if pa.types.is_binary(array.type) or pa.types.is_large_binary(array.type):
            distinct = array.dictionary_encode(null_encoding="encode")
            codes, cells = distinct.indices.to_numpy(), texts_of(distinct.dictionary)
            values, errors = self._from_text(column, ["" if c is None else c for c in cells])
            return values[codes], errors[codes]
        typed = series_cells(arrow_series(array), "", column.name)
        values = self._read(column, typed, ".")
        return values, self._errors(column, typed, values)

    def _from_text(
        self, column: Column, cells: list[str | Exception]
    ) -> tuple[np.ndarray, np.ndarray]:
        texts = np.array(cells, object)
        found = texts.copy()
        # Cells that differ only in their digits settle nothing for each other.
        shapes = collections.defaultdict(list)
        for index, cell in enumerate(cells):
            if isinstance(cell, str):
                shape = "" if isinstance(column, CategoryColumn) else _DIGIT.sub("9", cell)
                shapes[shape].append(index)

        def read(own: list[str]) -> np.ndarray:
            return self._read(column, np.array(own, object), self.decimal)

        for alike in shapes.values():
            if self._lacks_order(column, texts[alike[0]]):
                found[alike] = [_order_wanted(text) for text in texts[alike]]
            else:
                found[alike] = each_or_error(read, texts[alike].tolist())
        failed = np.array([isinstance(own, Exception) for own in found], bool)
        values, errors = np.where(failed, np.nan, found).astype(float), np.full(len(cells), None)
        errors[~failed] = self._errors(column, texts[~failed], values[~failed])
        errors[failed] = [_reworded(column, error) for error in found[failed]]
        return values, errors

    def _order(self, column: Column) -> str | None:
        return (self.dates or column.order) if isinstance(column, DateColumn) else None

    def _lacks_order(self, column: Column, text: str) -> bool:
        is_open = isinstance(column, DateColumn) and not self._order(column)
        return is_open and times.needs_order(spellings.tidy(text))

    def _read(self, column: Column, cells: np.ndarray, decimal: str | None) -> np.ndarray:
        table = Table("", [column.name], lambda _: cells, np.zeros(len(cells), int))
        table.decimal, table.dates = decimal, self._order(column)
        return column.read(Cells(table, column.name))

    def _errors(self, column: Column, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        errors, order = np.full(len(cells), None), self._order(column)
        refuses_unknown = isinstance(column, CategoryColumn) and self.unknown == "refuse"
        for row in np.flatnonzero(np.isnan(values) | (values == UNKNOWN) & refuses_unknown):
            text = spellings.tidy(spellings.cell_text(cells[row]))
            if values[row] == UNKNOWN:
                why = f"{quoted(text)} is a category that training never saw"
            elif order and times.needs_order(text):
                why = f"{quoted(text)} is not a {order} date; correct it, or give dates="
            elif not spellings.marks_gap(text):
                why = f"{quoted(text)} is not a {column.kind}"
            elif self.missing != "fill":
                why = 'the value is missing; correct it, or give missing="fill"'
            else:
                continue
            errors[row] = f"column {quoted(column.name)}: {why}"
        return errors


def _order_wanted(text: str) -> InputError:
    return InputError(
        f"{quoted(text)} needs the order of its day, month and year; "
        'give dates="day-first", "month-first" or "year-first"'
    )


def _reworded(column: Column, error: Exception) -> str:
    """Drops the file's line from a message, and turns its flags into arguments."""
    message, has_place = _PLACE.subn("", _FLAG.sub(r'\1="\2"', str(error)))
    return message if has_place else f"column {quoted(column.name)}: {message}"
