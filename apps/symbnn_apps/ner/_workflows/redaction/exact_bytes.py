"""Editing a file's text so that every other byte stays as it was."""

import codecs
import io
from collections.abc import Iterable, Iterator

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import decode_chunks
from symbnn_apps.ner._workflows.redaction.placeholders import Edit

# The mark that a decoder drops, and the encoding of what follows it.
_MARKS = {
    "utf-8": {codecs.BOM_UTF8: "utf-8"},
    "utf-8-sig": {codecs.BOM_UTF8: "utf-8", b"": "utf-8"},
    "utf-16": {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"},
    "utf-32": {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"},
}


def mark_and_encoding(data: bytes, encoding: str) -> tuple[bytes, str]:
    """Returns the byte order mark that opens a file, if any, and the encoding of the rest."""
    marks = _MARKS.get(codecs.lookup(encoding).name, {})
    mark = next(filter(data.startswith, marks), b"")
    return mark, marks.get(mark, encoding)


class EncodedText:
    """A file's bytes, and their `text` as every command reads it."""

    def __init__(self, data: bytes, name: str, encoding: str) -> None:
        self.text = "".join(decode_chunks(io.BytesIO(data), name, encoding))
        self._data = data
        self._name = name
        self._mark, self._encoding = mark_and_encoding(data, encoding)

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """Returns the bytes after edits that are in order and do not overlap."""
        out = io.BytesIO()
        out.writelines(self._pieces(edits))
        return out.getvalue()

    def _pieces(self, edits: Iterable[Edit]) -> Iterator[bytes]:
        yield self._mark
        position, byte = 0, len(self._mark)
        for start, end, replacement in edits:
            kept = self._bytes_of(self.text[position:start], byte)
            byte += len(kept)
            byte += len(self._bytes_of(self.text[start:end], byte))
            position = end
            yield kept + replacement.encode(self._encoding, "replace")
        yield self._bytes_of(self.text[position:], byte)

    def _bytes_of(self, piece: str, byte: int) -> bytes:
        """Copies from the file, since some encodings have two ways to write a character."""
        own = self._data[byte : byte + len(piece.encode(self._encoding, "replace"))]
        if own.decode(self._encoding, "replace") != piece:
            raise InputError(
                f"{self._name}: text in {self._encoding} cannot be edited byte for byte; "
                "convert the file to UTF-8"
            )
        return own
