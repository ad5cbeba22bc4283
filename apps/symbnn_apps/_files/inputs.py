"""Finding the files that a command is to read."""

import os
from collections.abc import Callable, Sequence

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.guard import identity, redirections
from symbnn_apps._files.source import STANDARD_INPUT

_BOOKKEEPING = ("_SUCCESS", "_metadata", "_common_metadata")  # Of Spark, Hadoop and Dask.


def find_files(paths: Sequence[str], fail: Callable[[Exception], None]) -> list[str]:
    """Replaces each folder by the files below it, and passes over the command's own output.

    That is a log of its notes, or a file that the shell emptied for its results. One that the
    results would be added to stays an input, for `check_outputs` to refuse.
    """
    results, notes = redirections()

    def is_own(path: str) -> bool:
        own = identity(path)
        return not os.path.getsize(path) if own == results else own == notes

    files = []
    for path in paths:
        if path != STANDARD_INPUT and os.path.isdir(path):
            below = [file for file in files_below(path, fail) if not is_own(file)]
            empty = {file for file in below if os.path.isfile(file) and not os.path.getsize(file)}
            if len(empty) == len(below):
                unless = " but empty ones" if empty else ""
                fail(InputError(f"{path}: the folder holds no files{unless}"))
            elif empty:  # Such as the one that `tee` is about to fill.
                note(f"note: {path}: empty files passed over: {len(empty):,} (first {min(empty)})")
            files += [file for file in below if file not in empty]
        elif len(paths) > 1 and is_own(path):
            note(f"note: {path} is this command's own output, and is not read")
        else:
            files.append(path)
    return files


def files_below(folder: str, fail: Callable[[Exception], None]) -> list[str]:
    """Returns the files at any depth, except hidden ones. `fail` hears of barred folders."""
    below = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        names = [name for name in names if not name.startswith(".") and name not in _BOOKKEEPING]
        below += [os.path.join(parent, name) for name in names]
    # A pipe or a device would block, while a broken link is for its reader to report.
    return sorted(file for file in below if os.path.isfile(file) or not os.path.exists(file))
