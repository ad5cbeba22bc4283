"""Reading text and writing outputs without losing what was there."""

import codecs
import contextlib
import os
import secrets
import signal
import threading
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from symbnn_apps._files.errors import InputError, note

PathLike = str | os.PathLike[str]

_CHUNK_BYTES = 1 << 20
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_temporary_files: list[Path] = []


def decode_chunks(
    stream: BinaryIO, name: str, encoding: str = "utf-8", errors: str = "strict"
) -> Iterator[str]:
    """Yields the text of `stream` in pieces, without a UTF-8 BOM and with line ends untranslated.

    Raises:
        InputError: The bytes are not in `encoding`, or are not text.
    """
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    decoder = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else encoding)(errors)
    bytes_read = 0
    while True:
        chunk = stream.read(_CHUNK_BYTES)
        bytes_read += len(chunk)
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            unread = len(error.object) - error.start if isinstance(error, UnicodeDecodeError) else 0
            raise InputError(
                f"{name}: byte {bytes_read - unread} is not {encoding} text; "
                "if this is a text file, give its encoding with --encoding"
            ) from None
        if "\0" in text:
            raise InputError(
                f"{name}: holds NUL characters, so it is a binary file or needs another --encoding"
            )
        if text:
            yield text
        if not chunk:
            return


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    """Returns a whole file as `decode_chunks` reads it."""
    with open(path, "rb") as stream:
        return "".join(decode_chunks(stream, str(path), encoding))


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
def reserved(path: PathLike, *, force: bool) -> Iterator[None]:
    """Keeps an output path from other commands until the block ends.

    A path that another command holds is refused or, with `force`, waited for.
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
        if not force:
            raise InputError(f"another command is writing {path}; choose another name") from None
        note(f"waiting for another command to finish writing {path}")
        lock.acquire()
    with contextlib.ExitStack() as stack:
        stack.callback(lock.release)
        stack.enter_context(_temporary(Path(lock.lock_file)))
        check_writable(path, force=force)  # The other command may just have finished.
        yield


def check_distinct(inputs: Iterable[PathLike | None], *outputs: PathLike | None) -> None:
    """Refuses to write over a file that the command reads or also writes."""
    paths = {os.path.realpath(path) for path in inputs if path}
    for output in filter(None, outputs):
        if os.path.realpath(output) in paths:
            raise InputError(f"{output} is named twice, so writing it would lose a file")
        paths.add(os.path.realpath(output))


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yields a binary file that replaces `path` only when the block ends without an error."""
    if _is_stream(Path(path)):  # A pipe or a device is written to, never replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".symbnn-{secrets.token_hex(6)}.partial")
    try:
        with _temporary(partial):
            with open(partial, "xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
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
