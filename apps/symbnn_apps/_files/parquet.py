"""Opening a Parquet file, to read it a few rows at a time."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.source import MAX_RECORD_CHARACTERS, Source

_BATCH_BYTES = 1 << 25
_ROW_BYTES = 4 * MAX_RECORD_CHARACTERS


def require_pyarrow(name: PathLike) -> None:
    """Refuses a Parquet file where PyArrow is not installed."""
    try:
        import pyarrow.parquet  # noqa: F401
    except ImportError:
        raise InputError(f"{name}: Parquet needs PyArrow; run `pip install pyarrow`") from None


@contextlib.contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    """Makes an `InputError` of whatever PyArrow cannot read in the block."""
    require_pyarrow(name)
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, OverflowError, ValueError) as error:
        if isinstance(error, InputError) or getattr(error, "errno", None):
            raise
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{name}: cannot be read as Parquet, and may be cut short or damaged ({cause})"
        ) from None


@contextlib.contextmanager
def parquet_file(source: Source | str, *, int96: str = "us", metadata: Any = None) -> Iterator[Any]:
    """Yields a `ParquetFile`, inside `parquet_errors`.

    Args:
        source: An open input, or a plain file's path.
        int96: The unit for the timestamps that Spark writes. In "ns" they wrap round after 2262.
        metadata: The file's, if it was read before.
    """
    name, path = (source, source) if isinstance(source, str) else (source.name, source.file)
    with parquet_errors(name), open(path, "rb") if path else tempfile.TemporaryFile() as file:
        import pyarrow.parquet

        if isinstance(source, Source) and not path:
            shutil.copyfileobj(source.stream, file)
        options = {"coerce_int96_timestamp_unit": int96, "pre_buffer": False}
        yield pyarrow.parquet.ParquetFile(file, metadata=metadata, buffer_size=1 << 16, **options)


def parquet_batches(
    file: Any, name: str, columns: Sequence[str] | None = None, rows: int = 2_048
) -> Iterator[Any]:
    """Yields the batches of a `parquet_file`, each of at most `rows` and of fewer if they are long.

    A row with more bytes than any text within the limit ends the reading, before it is copied.
    """
    too_long = InputError(
        f"{name}: has a row of over {MAX_RECORD_CHARACTERS:,} characters, the limit"
    )
    paths = enumerate(file.reader.column_paths)
    leaves = [index for index, path in paths if columns is None or path[0] in columns]
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        size = sum(group.column(index).total_uncompressed_size for index in leaves)
        if size > _ROW_BYTES * group.num_rows > 0:
            raise too_long
        fitting = max(1, min(rows, _BATCH_BYTES * group.num_rows // max(1, size)))
        for batch in file.iter_batches(fitting, [number], columns, use_threads=False):
            if batch.nbytes > _ROW_BYTES and any(
                batch.slice(row, 1).nbytes > _ROW_BYTES for row in range(len(batch))
            ):
                raise too_long
            yield batch
