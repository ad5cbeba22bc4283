"""Cutting a text that arrives in pieces into lines, in bounded memory."""

import io
import itertools
from collections.abc import Iterable, Iterator

from symbnn_apps._files.errors import InputError


def split_lines(chunks: Iterable[str], name: str, limit: int) -> Iterator[str]:
    """Yields each line with its end (LF, CRLF or CR), and refuses one that is over `limit`."""
    held: list[str] = []  # The pieces of a line that goes on.
    last, size, number = "", 0, 1  # Even a CR may go on, with a line feed.
    for chunk in filter(None, chunks):
        *whole, rest = io.StringIO(last + chunk, newline="").readlines()
        if whole:
            whole[0], held, size = "".join([*held, whole[0]]), [], 0
        held.append(rest[:-1])
        last, size = rest[-1], size + len(rest) - 1
        if max(size + 1, *map(len, whole), 0) > limit:
            sizes = [len(line.rstrip("\r\n")) for line in whole]
            sizes.append(size + 1 - len(rest) + len(rest.rstrip("\r\n")))
            for place in (place for place, own in enumerate(sizes, number) if own > limit):
                raise InputError(f"{name}: line {place} is over the limit of {limit:,} characters")
        yield from whole
        number += len(whole)
    if last:
        yield "".join([*held, last])


def numbered_lines(chunks: Iterable[str], name: str, limit: int) -> Iterator[tuple[int, str]]:
    """Yields each line without its end, numbered from 1. Windows programs may double the CR."""
    pairs = itertools.pairwise(itertools.chain([""], split_lines(chunks, name, limit)))
    lines = (line for before, line in pairs if line != "\r\n" or not before.endswith("\r"))
    return enumerate((line.rstrip("\r\n") for line in lines), 1)
