"""An open input: unzipped and decoded, with its opening at hand to tell its format by."""

import codecs
import contextlib
import functools
import gzip
import io
import itertools
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import BinaryIO

from w3lib.encoding import html_body_declared_encoding

from symbnn_apps._files.decoding import decode_as_browser, mark_and_codec
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.lines import split_lines

STANDARD_INPUT = "-"
MAX_RECORD_CHARACTERS = 50_000_000  # In one record, line, page or message.
HEAD_BYTES = 1 << 20

_PIECE = 1 << 16

_WORD = "is a Word file; save it as plain text or HTML, or run `pandoc -t plain FILE.docx`"
_WORKBOOK = "is a workbook; save the sheet as CSV"
_UNREADABLE_OFFICE = {
    **dict.fromkeys([".doc", ".docm", ".docx", ".odt"], _WORD),
    **dict.fromkeys([".ods", ".xls", ".xlsx"], _WORKBOOK),
    ".msg": "is an Outlook message; save it as .eml",
}
_OTHER_ARCHIVE = re.compile(rb"(?s)BZh.1AY&SY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf|.{256}\0ustar")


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
    """An input, to be read once: as `stream`, `chunks`, `lines`, `text` or `page`.

    Args:
        data: The bytes, whole or in pieces.
        path: The file's path or an attachment's name, or "-".
        encoding: Of text that has no byte order mark.

    Attributes:
        path: As it was given.
        name: What messages call it.
        suffix: How its name ends, in lower case and before any `.gz`.
        file: The path of a plain file that holds just these bytes, if there is one.
        is_gzipped: Whether `head` and `stream` were unzipped, which its first bytes decide.
        head: The first megabyte.
        stream: All the bytes, from the start.
        mark: The byte order mark, if any. No text that is read includes it.
        codec: Of the bytes after the mark, so `mark + text.encode(codec)` writes a text back.
    """

    def __init__(self, data: bytes | Iterator[bytes], path: str, encoding: str = "utf-8") -> None:
        self.path = path
        self.file: str | None = None
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.suffix = PurePath(path.lower().removesuffix(".gz")).suffix
        self._read_head(iter([data]) if isinstance(data, bytes) else data)
        self.is_gzipped = self.head.startswith(b"\x1f\x8b")
        if self.is_gzipped:
            self._read_head(_unzipped(self.stream, self.name))
        if codecs.lookup(encoding).name == "utf-8-sig":  # It would write a mark of its own.
            encoding = "utf-8"
        self.mark, self.codec = mark_and_codec(self.head, encoding)

    def _read_head(self, pieces: Iterator[bytes]) -> None:
        head, fault = bytearray(), None
        try:
            while len(head) < HEAD_BYTES and (piece := next(pieces, b"")):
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

        self.head = bytes(head[:HEAD_BYTES])
        self._pieces = replayed(bytes(head))
        self.stream: BinaryIO = io.BufferedReader(_Pieces(self._pieces), _PIECE)

    @property
    def is_parquet(self) -> bool:
        """Whether the bytes open as Parquet does, and not as a text that begins with PAR1."""
        return self.head.startswith(b"PAR1") and b"\0" in self.head

    @functools.cached_property
    def opening(self) -> str:
        """The head as text, whether or not it is any."""
        return self.head[len(self.mark) :].decode(self.codec, "replace")

    @property
    def not_text(self) -> str:
        """What to say of bytes that are not in the encoding."""
        if self.mark:
            return f"is not {self.codec} text, as its byte order mark says; save it again"
        return (
            f"is not {self.codec} text; if this is a text file, give its encoding with --encoding"
        )

    def refuse_unreadable(self) -> None:
        """Raises an `InputError` that says how to convert a PDF, an Office file or an archive."""
        head, advice = self.head, None
        if head.lstrip().startswith(b"%PDF-"):
            advice = "is a PDF; extract its text first, as with `pdftotext FILE.pdf`"
        elif head.startswith(b"PK\3\4"):
            inside = _WORD if b"word/" in head else _WORKBOOK if b"xl/workbook" in head else None
            advice = _UNREADABLE_OFFICE.get(self.suffix, inside or "is a zip archive; unpack it")
        elif head.startswith(b"\xd0\xcf\x11\xe0"):
            other = "is a Word or other Office file; save it as plain text, HTML or CSV"
            advice = _UNREADABLE_OFFICE.get(self.suffix, other)
        elif _OTHER_ARCHIVE.match(head):
            advice = "is an archive other than gzip; unpack it"
        if advice:
            raise InputError(f"{self.name}: {advice}")

    def chunks(self, *, lenient: bool = False) -> Iterator[str]:
        """Yields the text in pieces, with its line ends as they are.

        Args:
            lenient: Whether to read on past NUL, and past bytes that are not in the encoding, so
                that only their record is lost. `is_undecoded` tells such a record.
        """
        errors = "surrogateescape" if lenient else "strict"
        decode = codecs.getincrementaldecoder(self.codec)(errors).decode
        first, read = next(self._pieces)[len(self.mark) :], len(self.mark)
        for piece in itertools.chain([first], self._pieces, [None]):
            read += len(piece or b"")
            try:
                text = decode(piece or b"", piece is None)
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    read -= len(error.object) - error.start
                raise InputError(f"{self.name}: byte {read} {self.not_text}") from None
            if not lenient and "\0" in text:
                raise InputError(
                    f"{self.name}: holds NUL characters, so it is a binary file or needs another "
                    "--encoding"
                )
            if text:
                yield text

    def lines(self, limit: int = MAX_RECORD_CHARACTERS, *, lenient: bool = False) -> Iterator[str]:
        """Yields the text of `chunks` as lines with their ends, and stops at one over `limit`."""
        return split_lines(self.chunks(lenient=lenient), self.name, limit)

    def text(self, limit: int = MAX_RECORD_CHARACTERS) -> str:
        """Returns the whole text, unless it has over `limit` characters."""
        chunks, size = [], 0
        for chunk in self.chunks():
            chunks.append(chunk)
            if (size := size + len(chunk)) > limit:
                raise InputError(
                    f"{self.name}: is over the limit of {limit:,} characters; split it"
                )
        return "".join(chunks)

    def page(self) -> str:
        """Returns the whole text of HTML or XML. The charset that reads it becomes the `codec`."""
        if self.mark or not (charset := html_body_declared_encoding(self.head)):
            return self.text()
        data = self.stream.read(MAX_RECORD_CHARACTERS + 1)
        if len(data) > MAX_RECORD_CHARACTERS:
            limit = f"{MAX_RECORD_CHARACTERS:,} bytes"
            raise InputError(f"{self.name}: is over the limit of {limit}; split it")
        try:
            text = decode_as_browser(data, charset)
        except InputError as error:
            raise InputError(f"{self.name}: {error}; correct the charset that it names") from None
        self.codec = "utf-8" if not text.isascii() and text.encode() == data else charset
        return text


@contextlib.contextmanager
def opened(
    path: PathLike,
    encoding: str = "utf-8",
    size: int | None = None,
    advance: Callable[[int], object] = int,
) -> Iterator[Source]:
    """Yields a file or standard input.

    Args:
        path: The file, or "-".
        encoding: Of text that has no byte order mark.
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
        source = Source(pieces(stream, sys.maxsize if size is None else size), str(path), encoding)
        if not is_piped and not source.is_gzipped and os.path.isfile(path):
            source.file = source.path
        yield source


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    """Returns the whole text of a file, within the limit of a record."""
    with opened(path, encoding) as source:
        return source.text()


def _unzipped(stream: BinaryIO, name: str) -> Iterator[bytes]:
    try:
        yield from iter(functools.partial(gzip.GzipFile(fileobj=stream).read1, _PIECE), b"")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{name}: the gzip file is cut short or damaged") from None
