"""Writing predictions as CSV or Parquet, beside cells copied from the user's table."""

import contextlib
import csv
import decimal
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, TextIO

import numpy as np
import pandas as pd

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.spreadsheets import inert
from symbnn_apps._tables.reading.spellings import is_number
from symbnn_apps._tables.reading.spool import in_blocks
from symbnn_apps._tables.reading.table import Table

Block = Mapping[str, Any]
"""Some rows, by column: arrays of floats or of objects, or Arrow arrays."""

_ROWS_AS_TEXT = 2_048


def as_text(cell: str) -> str:
    """Returns a user's cell as `inert` text, unless it is a number."""
    return inert(cell, lambda piece: is_number(piece.replace("−", "-")))


def copied_blocks(table: Table, name: str, size: int) -> Iterator[Any]:
    """Yields a column as its file has it, `size` rows at a time: as text, or as Arrow arrays."""
    if table.originals is None:
        return in_blocks((block.column(name) for block in table.blocks(name)), size)
    import pyarrow as pa

    index = table.names.index(name)
    for _ in table.originals(index):  # A damaged page is to be found before any row is written.
        pass
    return in_blocks(table.originals(index), size, pa.chunked_array)


def write_csv(stream: TextIO, blocks: Iterable[Block]) -> None:
    """Writes blocks of rows under one header. None and NaN are empty cells."""
    writer = csv.writer(stream, lineterminator="\n")
    for number, columns in enumerate(blocks):
        if not number:
            writer.writerow(map(as_text, columns))
        for start in range(0, len(next(iter(columns.values()))), _ROWS_AS_TEXT):
            cells = [_texts(own[start : start + _ROWS_AS_TEXT]) for own in columns.values()]
            writer.writerows(zip(*cells, strict=True))


def _texts(column: Any) -> list[str]:
    if not isinstance(column, np.ndarray):
        column = np.array(_arrow_texts(column), object)
    if column.dtype == object:
        texts = {text: as_text(text) if text else "" for text in set(column)}
        return [texts[text] for text in column]
    return ("%.12g," * len(column) % tuple(column.tolist())).replace("nan", "").split(",")[:-1]


def _arrow_texts(column: Any) -> list[str | None]:
    import pyarrow as pa

    if pa.types.is_floating(column.type):  # Python's own would widen a float32.
        return column.cast(pa.string()).to_pylist()
    if pa.types.is_time(column.type):
        column = column.cast(pa.time64("us"), safe=False)
    try:
        is_period = getattr(column.type, "extension_name", "") == "pandas.period"
        values = column.to_pandas() if is_period else column.to_pylist()
    except (OverflowError, ValueError) as error:
        raise InputError(
            f"a copied column of {column.type} cannot be written as CSV ({error}); "
            "give --out a name that ends in .parquet"
        ) from None
    return [None if value is None or value is pd.NaT else _value_text(value) for value in values]


def _value_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_value_text)
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    return value.hex() if isinstance(value, bytes) else str(value)


def write_parquet(
    stream: BinaryIO, blocks: Iterable[Block], examples: Mapping[str, Sequence[Any]]
) -> None:
    """Writes a row group for each block. None and NaN are nulls.

    A column of objects is text, unless it has `examples` of its values.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    def typed(name: str, column: Any) -> Any:
        if not isinstance(column, np.ndarray):
            return column
        kind = pa.array(examples.get(name, [""])).type if column.dtype == object else pa.float64()
        return pa.array(column, kind, from_pandas=True)

    with contextlib.ExitStack() as stack:
        writer = None
        for columns in blocks:
            table = pa.table({name: typed(name, column) for name, column in columns.items()})
            writer = writer or stack.enter_context(pq.ParquetWriter(stream, table.schema))
            writer.write_table(table)
