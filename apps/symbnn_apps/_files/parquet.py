"""What the tagger and the table models share in opening Parquet."""

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike

# In nanoseconds, the default, the timestamps that Spark writes would wrap round after 2262.
READ_OPTIONS = {"coerce_int96_timestamp_unit": "us", "pre_buffer": False}


def require_pyarrow(name: PathLike) -> None:
    """Refuses a Parquet file where PyArrow is not installed."""
    try:
        import pyarrow.parquet  # noqa: F401
    except ImportError:
        raise InputError(f"{name}: Parquet needs PyArrow; run `pip install pyarrow`") from None
