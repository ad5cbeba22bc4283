"""The check that every command makes of its outputs, before it spends any work or writes."""

import os
import stat
from collections.abc import Hashable, Iterable
from pathlib import Path

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, check_writable
from symbnn_apps._files.source import STANDARD_INPUT

Paths = Iterable[PathLike | None]


def check_outputs(
    outputs: Paths, inputs: Paths, *, force: bool, folders: Paths = (), makes_folders: bool = False
) -> None:
    """Refuses outputs that cannot be written, or that would lose a file.

    Files are compared as the system knows them, so no link or other spelling gets past.
    Standard output counts among the outputs, and None stands for an option that was not given.

    Args:
        outputs: The files to write.
        inputs: All that is read: files, "-" for standard input, and folders that are read as one
            thing, such as Parquet parts, to which nothing may be added.
        force: Whether an output may replace a file that is no input.
        folders: Those that are added to, such as one of logs.
        makes_folders: Whether the command makes the folders that its outputs lack.
    """
    read: dict[Hashable, PathLike] = {}
    wholes: dict[Path, PathLike] = {}
    for path in filter(None, inputs):
        if path == STANDARD_INPUT:
            read[identity(0)] = "standard input"
        elif os.path.isdir(path):
            wholes[Path(path).resolve()] = path
            read |= {identity(file): file for file in Path(path).rglob("*") if file.is_file()}
        elif os.path.exists(path):
            read[identity(path)] = path
    for own in filter(read.__contains__, redirections()):
        raise InputError(f"{read[own]} is both an input and the output; redirect to another file")

    written: dict[Hashable, PathLike] = {}
    targets = [(path, False) for path in outputs if path is not None]
    targets += [(path, True) for path in folders if path is not None]
    for path, is_folder in targets:
        own, place = identity(path), Path(os.path.realpath(path))
        if own in read:
            name = "an input" if read[own] == path else f"the same file as {read[own]}"
            raise InputError(f"{path} is {name}, which writing would lose; choose another name")
        if own in redirections() and os.path.getsize(path):
            raise InputError(f"{path} is also where >> adds, which writing would lose; drop one")
        if own in written:
            raise InputError(f"{path} is named twice, so writing it would lose a file")
        for whole in filter(wholes.__contains__, (place, *place.parents)):
            raise InputError(
                f"{path} would become part of the input {wholes[whole]}; write it elsewhere"
            )
        if is_folder:
            _check_folder(path, place)
        elif makes_folders and not place.parent.is_dir():
            _check_folder(path, place.parent)
        else:
            check_writable(path, force=force)
        written[own] = path
    for path, _ in targets:
        for parent in Path(os.path.realpath(path)).parents:
            if (other := written.get(str(parent))) and (other, False) in targets:
                raise InputError(f"{other} is named as a file, and as a folder of {path}")


def check_training_outputs(
    out: PathLike,
    inputs: Paths,
    *,
    force: bool,
    logdir: PathLike | None,
    plot: PathLike | None = None,
) -> None:
    """Checks all that training writes. An earlier run's checkpoint needs no `force`."""
    from symbnn_apps._files.archive import saved_kind

    checkpoint = f"{out}.checkpoint"
    is_ours = os.path.isfile(checkpoint) and saved_kind(checkpoint) == "checkpoint"
    check_outputs(
        [out, plot, None if is_ours else checkpoint], inputs, force=force, folders=[logdir]
    )


def _check_folder(path: PathLike, folder: Path) -> None:
    """Refuses a folder that can be neither made nor added to."""
    nearest = next(filter(os.path.exists, (folder, *folder.parents)))
    if not nearest.is_dir():
        raise InputError(f"cannot write {path}: {nearest} is a file, and not a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {nearest}")


def identity(file: PathLike | int) -> Hashable:
    """Returns what is equal for all the names of one file. A pipe or a terminal equals nothing."""
    try:
        found = os.stat(file)
    except OSError:
        return object() if isinstance(file, int) else os.path.realpath(file)
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else object()


def redirections() -> tuple[Hashable, Hashable]:
    """Returns the `identity` of standard output and of standard error."""
    return identity(1), identity(2)
