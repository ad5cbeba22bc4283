"""Keeping a long table out of memory: a temporary file, and columns cut into blocks of rows."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

BLOCK_ROWS = 32_768
_BYTES_IN_MEMORY = 1 << 23


class Spool:
    """Bytes that move to a nameless temporary file once they are many."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> tuple[int, int]:
        """Returns the start and the size that `read` takes."""
        start = self._file.seek(0, os.SEEK_END)
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            why = f"{error.strerror}, for a working copy of the table; TMPDIR names another folder"
            raise OSError(error.errno, why, tempfile.gettempdir()) from None
        return start, len(data)

    def read(self, start: int, size: int) -> bytes:
        """Returns some of the bytes."""
        self._file.seek(start)
        return self._file.read(size)


def in_blocks(
    pieces: Iterable[Any], size: int, join: Callable[[list[Any]], Any] = np.concatenate
) -> Iterator[Any]:
    """Regroups arrays so that each but the last has `size` rows."""
    held: list[Any] = []
    room = size
    for piece in pieces:
        while len(piece) >= room:
            yield join([*held, piece[:room]])
            held, piece, room = [], piece[room:], size
        if len(piece):
            held.append(piece)
            room -= len(piece)
    if held:
        yield join(held)
