"""Opening a Parquet file of texts, to read it a few rows at a time."""

import contextlib
from collections.abc import Iterator
from typing import Any

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.parquet import READ_OPTIONS, require_pyarrow
from symbnn_apps.ner._sources.source import Source

BATCH_ROWS = 2_048


@contextlib.contextmanager
def parquet_file(source: Source) -> Iterator[Any]:
    """Yields a `ParquetFile`. Whatever pyarrow cannot read in the block is an `InputError`."""
    require_pyarrow(source.name)
    import pyarrow.parquet

    with source.seekable() as file:
        try:
            yield pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, **READ_OPTIONS)
        except (pyarrow.ArrowException, OSError, OverflowError, UnicodeError) as error:
            if getattr(error, "errno", None):
                raise
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{source.name}: cannot be read as Parquet: {cause}") from None
