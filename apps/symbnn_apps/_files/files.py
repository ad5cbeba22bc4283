"""Writing a file so that neither an accident nor another command loses what was there."""

import contextlib
import functools
import os
import secrets
import signal
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from symbnn_apps._files.errors import InputError, note

PathLike = str | os.PathLike[str]

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_temporary_files: list[Path] = []


def check_writable(path: PathLike, *, force: bool) -> None:
    """Refuses an output path before any work is spent on it."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    if path.exists() and not force:
        raise InputError(f"{path} exists; use --force to replace it")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK) and not _is_stream(path):
        raise InputError(f"cannot write {path}: no permission to write in {path.parent}")


@contextlib.contextmanager
def reserved(path: PathLike, *, force: bool, refusal: str = "") -> Iterator[None]:
    """Keeps an output path from other commands until the block ends.

    A path that another command holds is refused or, with `force` and no `refusal`, waited for.
    """
    from filelock import FileLock, Timeout

    check_writable(path, force=force)
    if _is_stream(Path(path)):
        yield
        return
    target = Path(os.path.realpath(path))
    lock = FileLock(target.with_name(f".symbnn-{zlib.crc32(os.fsencode(target.name)):x}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if refusal or not force:
            usual = f"another command is writing {path}; choose another name"
            raise InputError(refusal or usual) from None
        note(f"waiting for another command to finish writing {path}")
        lock.acquire()
    with contextlib.ExitStack() as stack:
        stack.callback(lock.release)
        stack.enter_context(_temporary(Path(lock.lock_file)))
        check_writable(path, force=force)  # The other command may just have finished.
        yield


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextlib.contextmanager
def atomic_write(path: PathLike, *, private: bool = False) -> Iterator[BinaryIO]:
    """Yields a binary file that replaces `path` only when the block ends without an error.

    A `private` one is its owner's alone from its first byte.
    """
    if _is_stream(Path(path)):  # A pipe or a device is written to, never replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".symbnn-{secrets.token_hex(6)}.partial")
    try:
        with _temporary(partial):
            opener = functools.partial(os.open, mode=0o600 if private else 0o666)
            with open(partial, "xb", opener=opener) as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists() and not private:
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextlib.contextmanager
def _temporary(path: Path) -> Iterator[None]:
    """Removes `path` when the block ends, or when a signal ends the process inside it."""
    may_handle = threading.current_thread() is threading.main_thread()
    fatal = [s for s in _ENDING_SIGNALS if may_handle and signal.getsignal(s) == signal.SIG_DFL]
    _temporary_files.append(path)
    for number in fatal:
        signal.signal(number, _clean_up_and_die)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()
        _temporary_files.remove(path)
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _clean_up_and_die(number: int, _: object) -> None:
    for path in _temporary_files:
        with contextlib.suppress(OSError):
            path.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
