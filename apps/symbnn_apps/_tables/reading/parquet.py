"""Reading a Parquet file, or a folder of them, one column and one block of rows at a time."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.parquet import (
    parquet_batches,
    parquet_errors,
    parquet_file,
    require_pyarrow,
)
from symbnn_apps._tables.reading.frames import arrow_series, index_columns, series_cells
from symbnn_apps._tables.reading.records import MAX_LINE_CHARACTERS
from symbnn_apps._tables.reading.spellings import tidy
from symbnn_apps._tables.reading.spool import BLOCK_ROWS, in_blocks
from symbnn_apps._tables.reading.table import Table, check_names, check_rows, quoted

_NAME = re.compile(r"\.(parquet|parq|pq)(\.(snappy|gz|gzip|zst|zstd))?$", re.I)


def is_parquet(path: PathLike | None) -> bool:
    """Tells whether a name says Parquet, perhaps with its inner compression as `.parquet.gzip`."""
    return path is not None and bool(_NAME.search(str(path)))


def read_parquet(path: PathLike) -> Table:
    """Opens a file, or the files under a folder as one table. Its rows are counted from 0."""
    require_pyarrow(path)
    import pyarrow as pa

    pd.io.parquet.get_engine("pyarrow")  # Teaches Arrow the types of pandas, such as periods.
    source = str(path)
    if not os.path.isdir(path) and not os.path.isfile(path):
        raise InputError(f"{source}: Parquet cannot be read from a pipe; save it as a file first")
    files = _part_files(Path(path)) if os.path.isdir(path) else {source: {}}
    parts = [_Part(file, keys) for file, keys in files.items()]
    parts = [part for part in parts if part.metadata.num_rows]
    if not parts:
        raise InputError(f"{source} has no rows of values")
    rows = sum(part.metadata.num_rows for part in parts)
    check_rows(source, rows)
    try:
        schema = pa.unify_schemas([part.schema for part in parts], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"{source}: its files differ in their columns ({error})") from None
    names = [tidy(name) or f"unnamed {index}" for index, name in enumerate(schema.names)]
    check_names(source, names)

    def originals(index: int) -> Iterator[Any]:
        for part in parts:
            yield from part.column(schema.field(index))

    def cells(index: int, size: int) -> Iterator[np.ndarray]:
        for block in in_blocks(originals(index), size, pa.chunked_array):
            with parquet_errors(source):
                series = arrow_series(block)
            yield series_cells(series, source, names[index])

    def load(index: int) -> np.ndarray:
        return next(cells(index, rows))

    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {c.get("field_name") for c in described if c["pandas_type"] == "categorical"}
    categorical |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
    index = {*index_columns(schema), *(name for part in parts for name in part.ranges)}
    shown = dict(zip(schema.names, names, strict=True))
    return Table(
        source,
        names,
        load,
        range(rows),
        likely_decimal=".",
        pieces=lambda index: cells(index, BLOCK_ROWS),
        originals=originals,
        categorical=[shown[name] for name in shown if name in categorical - index],
        exact=[shown[field.name] for field in schema if pa.types.is_decimal(field.type)],
        row_labels=[shown[name] for name in shown if name in index],
    )


class _Part:
    """One file. Its folders' names give it the columns `keys`, and pandas perhaps some `ranges`."""

    def __init__(self, path: str, keys: dict[str, Any]) -> None:
        import pyarrow as pa

        with parquet_file(path) as file:
            self.metadata, schema = file.metadata, file.schema_arrow
            stored = (schema.pandas_metadata or {}).get("index_columns", [])
        check_names(path, schema.names)
        if b"org.apache.spark.version" in (self.metadata.metadata or {}):  # Its INT96 is in UTC.
            moments = {own.path for own in file.schema if own.physical_type == "INT96"}
            utc = pa.timestamp("us", "UTC")
            fields = [own.with_type(utc) if own.name in moments else own for own in schema]
            schema = pa.schema(fields, schema.metadata)
        self._path, self._stored = path, set(schema.names)
        self._keys = {name: key for name, key in keys.items() if name not in self._stored}
        # Of an index that counts evenly, pandas stores only the ends.
        self.ranges = {
            str(own["name"]): range(own["start"], own["stop"], own["step"])
            for own in stored
            if isinstance(own, dict) and own["name"] and str(own["name"]) not in self._stored
        }
        self.ranges = {n: r for n, r in self.ranges.items() if len(r) == self.metadata.num_rows}
        added = [(name, key.type) for name, key in self._keys.items()]
        added += [(name, pa.int64()) for name in self.ranges]
        self.schema = pa.schema([*schema, *added], schema.metadata)

    def column(self, field: Any) -> Iterator[Any]:
        """Yields a column in pieces. One that only other files have is null."""
        import pyarrow as pa

        name, rows = field.name, self.metadata.num_rows
        if name not in self._stored:
            for start in range(0, rows, BLOCK_ROWS):
                if name in self.ranges:
                    yield pa.array(self.ranges[name][start : start + BLOCK_ROWS], field.type)
                else:
                    key = self._keys.get(name, pa.scalar(None, field.type))
                    yield pa.repeat(key, min(BLOCK_ROWS, rows - start))
            return
        with parquet_file(self._path, metadata=self.metadata) as file:
            for batch in parquet_batches(file, self._path, [name], BLOCK_ROWS):
                own = batch.column(name)
                own.validate(full=True)  # Reading does not check that text is UTF-8.
                if own.nbytes > MAX_LINE_CHARACTERS and _longest(own) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{self._path}: column {quoted(name)} has a cell of over "
                        f"{MAX_LINE_CHARACTERS:,} characters, the limit"
                    )
                yield own if own.type == field.type else own.cast(field.type)


def _longest(cells: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = cells.dictionary if pa.types.is_dictionary(cells.type) else cells
    is_text = cells.type in (pa.string(), pa.large_string())
    return pc.max(pc.utf8_length(cells)).as_py() or 0 if is_text else 0


def _part_files(folder: Path) -> dict[str, dict[str, Any]]:
    """Returns the files in the order of their numbers, with the values of folders like `year=1`."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    for log, kind in (("_delta_log", "a Delta"), (".hoodie", "a Hudi"), ("metadata", "an Iceberg")):
        if (folder / log).is_dir():
            raise InputError(
                f"{folder} is {kind} table, whose files also hold deleted rows; "
                "save its current rows as plain Parquet"
            )
    root = str(folder.resolve())
    with parquet_errors(str(folder)):
        dataset = ds.dataset(root, format="parquet", partitioning="hive")
        fragments = list(dataset.get_fragments())
    if not fragments:
        raise InputError(f"{folder} is a folder with no Parquet file in it")
    values = {own.path: ds.get_partition_keys(own.partition_expression) for own in fragments}
    keys = [field for field in dataset.schema if any(field.name in own for own in values.values())]
    return {
        str(folder / os.path.relpath(path, root)): {
            key.name: pa.scalar(values[path].get(key.name), key.type) for key in keys
        }
        for path in sorted(values, key=_with_numbers)
    }


def _with_numbers(name: str) -> list[Any]:
    return [int(text) if i % 2 else text for i, text in enumerate(re.split("([0-9]+)", name))]
