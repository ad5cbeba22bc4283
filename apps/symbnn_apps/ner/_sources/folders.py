"""Finding the files to tag."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable

from symbnn_apps._files.errors import InputError

_BOOKKEEPING = ("_SUCCESS", "_metadata", "_common_metadata")  # Of Spark, Hadoop and Dask.


def files_below(folder: str, output: str | None, fail: Callable[[Exception], None]) -> list[str]:
    """Returns the files at any depth, except hidden ones and those that this command writes."""
    below = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        names = [name for name in names if not name.startswith(".") and name not in _BOOKKEEPING]
        below += [os.path.join(parent, name) for name in names]
    written = output and os.path.realpath(output)
    below = [f for f in below if not _is_special(f) and os.path.realpath(f) != written]
    below = [f for f in below if not is_redirected_to(f) and not _awaits_output(f)]
    if not below:
        fail(InputError(f"{folder}: the folder holds no files"))
    return sorted(below)


def is_redirected_to(path: str) -> bool:
    """Tells whether standard output or standard error goes to this file."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return os.path.isfile(path)
    return False


def _awaits_output(path: str) -> bool:
    """Tells an empty file that a program such as `tee` has open for writing. Only Linux can."""
    if sys.platform != "linux" or not os.path.isfile(path) or os.path.getsize(path):
        return False
    import fcntl

    try:
        with open(path, "rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The lease's own signal would kill.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)  # Refused while there is a writer.
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _is_special(path: str) -> bool:
    """Tells a pipe or a device, which would block, from a file or a broken link to report."""
    return os.path.exists(path) and not os.path.isfile(path)
