"""Running a job over a frame's Arrow batches, and adding its columns to the frame's own."""

import functools
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import Column, DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_type

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.spellings import tidy
from symbnn_apps._tables.reading.table import Table, check_names, quoted

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_CARRIED_AS_TEXT = (types.YearMonthIntervalType, types.CalendarIntervalType)


class BatchJob(Protocol):
    """A model and its settings. It is pickled on the driver, and called on workers."""

    @property
    def fields(self) -> list[pa.Field]:
        """The new columns."""

    def __call__(self, inputs: list[pa.Array]) -> list[pa.Array]:
        """Returns the new columns for a batch of the inputs."""


def column_names(frame: DataFrame) -> list[str]:
    """Returns the frame's names, and refuses a frame of another library."""
    if not isinstance(frame, DataFrame):
        kind = f"{type(frame).__module__}.{type(frame).__name__}"
        raise TypeError(f"frame must be a pyspark.sql.DataFrame, got {kind}")
    return frame.columns


def position(names: Sequence[str], wanted: str) -> int:
    """Finds a column as the table commands do, whatever its letter case."""
    header = Table("the frame", [*map(tidy, names)], np.empty, np.empty(0))
    found = header.find(wanted)
    check_names(header.source, [name for name in header.names if name == found])
    return header.names.index(found)


def numbered(frame: DataFrame) -> DataFrame:
    """Renames the columns for `column_at`, as Spark cannot map names that repeat or hold dots."""
    return frame.toDF(*(f"old{index}" for index in range(len(frame.columns))))


def column_at(index: int) -> Column:
    """Returns a column of a `numbered` frame, such as one of the `inputs` of `add_columns`."""
    return functions.col(f"old{index}")


def add_columns(
    frame: DataFrame, inputs: Sequence[Column], job: BatchJob, prefix: str
) -> DataFrame:
    """Adds the job's columns after the frame's own, which never become Python objects."""
    names = [prefix + field.name for field in job.fields]
    taken = {name.casefold() for name in frame.columns}
    for name in names:
        if name.casefold() in taken:
            raise InputError(
                f"the frame already has a column {quoted(name)}; rename it, or give the new "
                "columns another prefix="
            )
    plain = numbered(frame)
    odd = [field for field in plain.schema if _carried(field.dataType) != field.dataType]
    fed = plain.select("*", *(column.alias(f"in{index}") for index, column in enumerate(inputs)))
    for field in odd:
        carried = _nullable(_carried(field.dataType))
        fed = fed.withColumn(field.name, fed[field.name].cast(carried))
    fields = fed.schema.fields[: len(plain.columns)] + [
        types.StructField(f"new{index}", from_arrow_type(field.type))
        for index, field in enumerate(job.fields)
    ]
    task = functools.partial(_run, cloudpickle.dumps(job), len(plain.columns))
    mapped = fed.mapInArrow(task, types.StructType(fields))
    for field in odd:
        restored = mapped[field.name].cast(_nullable(field.dataType))
        mapped = mapped.withColumn(field.name, restored).withMetadata(field.name, field.metadata)
    return mapped.toDF(*frame.columns, *names)


def _nullable(kind: types.DataType) -> types.DataType:
    is_nested = isinstance(kind, types.ArrayType | types.MapType | types.StructType)
    return kind.toNullable() if is_nested else kind


def _carried(kind: types.DataType) -> types.DataType:
    """Returns a type that PySpark can send through Arrow, and that casts back without loss."""
    if isinstance(kind, _CARRIED_AS_TEXT):
        return types.StringType()
    if isinstance(kind, types.ArrayType):
        is_void = isinstance(kind.elementType, types.NullType)
        return types.ArrayType(_carried(kind.elementType), kind.containsNull or is_void)
    if isinstance(kind, types.MapType):
        parts = _carried(kind.keyType), _carried(kind.valueType)
        return types.MapType(*parts, kind.valueContainsNull)
    if isinstance(kind, types.StructType):
        repeats = len(set(kind.names)) < len(kind)
        struct = types.StructType()
        for index, own in enumerate(kind):
            name = f"old{index}" if repeats else own.name
            struct.add(name, _carried(own.dataType), own.nullable, own.metadata)
        return struct
    return kind


@functools.lru_cache(maxsize=4)
def _unpickled(job: bytes) -> BatchJob:
    """A job travels as bytes, which a worker unpickles only the first time that it sees them."""
    return pickle.loads(job)


def _run(pickled: bytes, width: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        job = _unpickled(pickled)
        columns = batch.columns[:width] + job(batch.columns[width:])
        names = batch.schema.names[:width] + [f"new{i}" for i in range(len(job.fields))]
        yield pa.RecordBatch.from_arrays(columns, names)


def each_or_error(
    work: Callable[[list[_Item]], Iterable[_Result]], items: list[_Item]
) -> list[_Result | Exception]:
    """Returns the work's result for each item, or the error that this item alone causes."""
    try:
        return list(work(items))
    except (ValueError, ArithmeticError) as error:
        if len(items) < 2:
            return [error.with_traceback(None)] * len(items)
    half = len(items) // 2
    return each_or_error(work, items[:half]) + each_or_error(work, items[half:])


def texts_of(array: pa.Array) -> list[Any]:
    """Returns each cell as a string, None or an error: Spark's strings may hold any bytes."""

    def decoded(cell: bytes | None) -> Any:
        try:
            return cell if cell is None else cell.decode()
        except UnicodeDecodeError as error:
            return InputError(f"the text is not UTF-8, at byte {error.start:,}")

    return [decoded(cell) for cell in array.to_pylist()]
