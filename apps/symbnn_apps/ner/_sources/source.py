"""An open input: unzipped, with its opening at hand to tell its format by."""

import contextlib
import functools
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import BinaryIO

from symbnn_apps._files.errors import InputError

STANDARD_INPUT = "-"

_HEAD_BYTES = 1 << 20
_PIECE = 1 << 16
_UNDECODED = re.compile("[\udc80-\udcff]")


class _Pieces(io.RawIOBase):
    """A stream of the bytes that an iterator yields."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._left = self._left or memoryview(next(self._pieces, b""))
        piece, self._left = self._left[: len(buffer)], self._left[len(buffer) :]
        buffer[: len(piece)] = piece
        return len(piece)


class Source:
    """An input's bytes, to be read once.

    Attributes:
        path: As it was given.
        name: What messages call it.
        suffix: How its name ends, in lower case and before any `.gz`.
        is_gzipped: Whether `head` and `stream` were unzipped, which its first bytes decide.
        head: The first megabyte.
        stream: All the bytes, from the start.
    """

    def __init__(self, pieces: Iterator[bytes], path: str) -> None:
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.suffix = PurePath(path.lower().removesuffix(".gz")).suffix
        self._read_head(pieces)
        self.is_gzipped = self.head.startswith(b"\x1f\x8b")
        if self.is_gzipped:
            self._read_head(_unzipped(self.stream, self.name))

    def _read_head(self, pieces: Iterator[bytes]) -> None:
        head, fault = bytearray(), None
        try:
            while len(head) < _HEAD_BYTES and (piece := next(pieces, b"")):
                head += piece
        except InputError as error:
            if not head:
                raise
            fault = error  # The records before it can still be read.

        def replayed(first: bytes) -> Iterator[bytes]:
            yield first
            if fault:
                raise fault
            yield from pieces

        self.head = bytes(head)
        self.stream: BinaryIO = io.BufferedReader(_Pieces(replayed(self.head)), _PIECE)

    @property
    def is_parquet(self) -> bool:
        """Whether the bytes open as Parquet does, and not as a text that begins with PAR1."""
        return self.head.startswith(b"PAR1") and b"\0" in self.head

    def opening(self, encoding: str) -> str:
        """Returns the head as text, whether or not it is any."""
        return self.head.decode(encoding, "replace").removeprefix("\ufeff")

    def lines(self, encoding: str) -> Iterator[str]:
        """Yields the lines with their ends and any BOM. `is_undecoded` tells a bad one."""
        return self._decoded(encoding, iter)

    def chunks(self, encoding: str) -> Iterator[str]:
        """Yields the same text as `lines`, in pieces of bounded size."""
        return self._decoded(encoding, lambda text: iter(lambda: text.readline(_PIECE), ""))

    def _decoded(
        self, encoding: str, cut: Callable[[io.TextIOWrapper], Iterator[str]]
    ) -> Iterator[str]:
        try:
            yield from cut(io.TextIOWrapper(self.stream, encoding, "surrogateescape", newline=""))
        except UnicodeError:
            raise InputError(f"{self.name}: {not_text(encoding)}") from None

    @contextlib.contextmanager
    def seekable(self) -> Iterator[BinaryIO]:
        """Yields the file itself, or else a temporary copy of the bytes."""
        if self.path != STANDARD_INPUT and os.path.isfile(self.path) and not self.is_gzipped:
            with open(self.path, "rb") as file:
                yield file
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(self.stream, copy)
                yield copy


def is_undecoded(text: str) -> bool:
    """Tells whether text from a `Source` held bytes that are not in the encoding."""
    return not text.isascii() and bool(_UNDECODED.search(text))


def not_text(encoding: str) -> str:
    """Returns what to say of bytes that are not in the encoding."""
    return f"is not {encoding} text; give its encoding with --encoding"


@contextlib.contextmanager
def opened(
    path: str, size: int | None = None, advance: Callable[[int], object] = int
) -> Iterator[Source]:
    """Yields a file or standard input.

    Args:
        path: The file, or "-".
        size: How far to read, since `tee` may be adding our own output to the file.
        advance: Is told the size of each piece that is read.
    """

    def pieces(stream: BinaryIO, left: int) -> Iterator[bytes]:
        while piece := stream.read(min(_PIECE, left)):
            left -= len(piece)
            advance(len(piece))
            yield piece

    with contextlib.ExitStack() as stack:
        is_piped = path == STANDARD_INPUT
        stream = sys.stdin.buffer if is_piped else stack.enter_context(open(path, "rb"))
        yield Source(pieces(stream, sys.maxsize if size is None else size), path)


def _unzipped(stream: BinaryIO, name: str) -> Iterator[bytes]:
    try:
        yield from iter(functools.partial(gzip.GzipFile(fileobj=stream).read1, _PIECE), b"")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{name}: the gzip file is cut short or damaged") from None
