"""Tables from Python: arrays, and the data frames of pandas, Polars, PyArrow and their kin."""

import sys
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.spellings import cell_text, tidy
from symbnn_apps._tables.reading.table import Table, check_names, quoted

_NESTED = "lists or records"


class _Unreadable(NamedTuple):
    """Fills a column that is refused only if a model uses it."""

    holds: str


def to_pandas(data: Any) -> Any:
    """Converts any library's frame or series, and returns other things as they are."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if pa := sys.modules.get("pyarrow"):
        if isinstance(data, pa.Array | pa.ChunkedArray):
            return arrow_series(data)
        if isinstance(data, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
            return _arrow_frame(pa.table(data))
    found = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(found, nw.LazyFrame):
        return to_pandas(found.collect().to_native())
    if isinstance(found, nw.DataFrame):
        return pd.DataFrame({column.name: _series(column) for column in found.iter_columns()})
    return _series(found) if isinstance(found, nw.Series) else data


def _series(column: Any) -> pd.Series:
    # The libraries' own `to_pandas` need PyArrow.
    dtype, name = column.dtype, column.name or None
    if dtype.is_nested() or dtype == nw.Binary:
        return _unreadable(_NESTED if dtype.is_nested() else "bytes", len(column)).rename(name)
    if dtype == nw.Int128 or (dtype.is_integer() and column.null_count()):
        return pd.Series(column.to_list(), name=name, dtype=object)  # Floats would round ids.
    kind = "category" if dtype in (nw.Categorical, nw.Enum) else None
    return pd.Series(column.to_numpy(), name=name, dtype=kind)


def _unreadable(holds: str, rows: int) -> pd.Series:
    return pd.Series([_Unreadable(holds)] * rows, dtype=object)


def _arrow_frame(table: Any) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(arrow_series, table.columns))))
    frame.columns = pd.Index(table.column_names)
    index = [name for name in index_columns(table.schema) if name in table.column_names]
    return frame.set_index(index) if index else frame


def index_columns(schema: Any) -> list[str]:
    """Returns the columns of an Arrow schema in which pandas stored its index."""
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in stored if isinstance(name, str)]


def arrow_series(column: Any) -> pd.Series:
    """Converts an Arrow array, and loses no digit of a whole number."""
    import pyarrow as pa

    kind = column.type
    if pa.types.is_dictionary(kind):
        return arrow_series(column.cast(kind.value_type)).astype("category")
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name.startswith("pandas."):  # Periods and intervals.
            return column.to_pandas().rename(None)
        if kind.extension_name == "arrow.uuid":
            return pd.Series(column.to_pylist(), dtype=object)
        return arrow_series(column.cast(kind.storage_type))
    if pa.types.is_nested(kind):
        return _unreadable(_NESTED, len(column))
    if "binary" in str(kind):
        return _unreadable("bytes", len(column))
    if pa.types.is_timestamp(kind):  # The values are in UTC, so no zone need be looked up.
        column = column.cast(pa.timestamp(kind.unit))
    if pa.types.is_time(kind):
        column = column.cast(pa.time64("us"), safe=False)
    nullable = {kind: pd.UInt64Dtype() if kind == pa.uint64() else pd.Int64Dtype()}
    mapper = nullable.get if pa.types.is_integer(kind) and column.null_count else None
    return column.to_pandas(date_as_object=False, types_mapper=mapper).rename(None)


def array_table(source: str, data: Any) -> Table:
    """Wraps a data frame or a two-dimensional array. Its rows are counted from 0."""
    frame = pd.DataFrame(data)
    has_header = any(isinstance(name, str) for name in frame.columns)
    labels: Any = frame.columns if has_header else range(frame.shape[1])
    names = [tidy(str(name)) for name in labels]
    check_names(source, names)

    def load(index: int) -> np.ndarray:
        return series_cells(frame.iloc[:, index], source, names[index])

    table = Table(source, names, load, range(len(frame)), "row", has_header, likely_decimal=".")
    table.categorical = [n for n, t in zip(names, frame.dtypes, strict=True) if _is_category(t)]
    return table


def _is_category(dtype: Any) -> bool:
    is_dictionary = isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("dictionary")
    return is_dictionary or isinstance(dtype, pd.CategoricalDtype)


def series_cells(column: pd.Series, source: str, name: str) -> np.ndarray:
    """Returns a column as `Table.load` does."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = arrow_series(column.array.__arrow_array__())
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "f":
        column = column.astype(column.cat.categories.dtype)
    kind = column.dtype.kind
    if kind == "f":
        own = getattr(column.dtype, "numpy_dtype", getattr(column.dtype, "subtype", column.dtype))
        return _as_printed(column.to_numpy(dtype=own, na_value=np.nan))
    if kind in "iu" and not (column.abs() > 2**53).any():
        return column.to_numpy(dtype=float, na_value=np.nan)
    if kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
    if kind == "m":
        return column.to_numpy()
    values = column.to_numpy(dtype=object)
    if len(values) and isinstance(values[0], _Unreadable):
        raise InputError(
            f"{source}, column {quoted(name)} holds {values[0].holds}, which a model cannot read; "
            "turn it into columns of numbers or text, or leave it out with --drop"
        )
    return np.array([v if type(v) is str else cell_text(v) for v in values], dtype=object)


def _as_printed(values: np.ndarray) -> np.ndarray:
    """Widens floats to the shortest decimals that stand for them, which a CSV file would hold.

    Going through text gives the same numbers, and costs as much as predicting does.
    """
    wide = values.astype(float)
    if values.itemsize >= wide.itemsize:
        return wide
    fewest, rows = np.finfo(values.dtype).precision, np.flatnonzero(np.isfinite(wide) & (wide != 0))
    for digits in range(fewest, fewest + 4):
        own = wide[rows]
        places = digits - 1 - np.floor(np.log10(np.abs(own)))
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        rounded = np.rint(own * up / down) * down / up
        with np.errstate(over="ignore"):
            fits = rounded.astype(values.dtype) == values[rows]
        wide[rows[fits]], rows = rounded[fits], rows[~fits]
    return wide
