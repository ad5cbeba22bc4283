"""Editing a file's text so that every other byte stays as it was."""

import io
from collections.abc import Iterable, Iterator

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.source import Source
from symbnn_apps.ner._workflows.redaction.placeholders import Edit


class EncodedText:
    """A file's bytes, and their `text` as every command reads it."""

    def __init__(self, data: bytes, name: str, encoding: str) -> None:
        source = Source(data, name, encoding)
        self.text = source.text()
        self._data = data
        self._name = name
        self._mark, self._encoding = source.mark, source.codec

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
