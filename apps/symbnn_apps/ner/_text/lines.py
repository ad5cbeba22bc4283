"""Numbered lines of a text that arrives in pieces."""

import re
from collections.abc import Iterable, Iterator

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._limits import MAX_LINE_CHARACTERS

_LINE_END = re.compile(r"\r{0,2}\n|\r")  # Windows programs sometimes double the CR.


def numbered_lines(chunks: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    """Yields each line without its end (LF, CRLF or CR), numbered from 1."""
    number, rest = 0, ""
    for chunk in chunks:
        text = rest + chunk
        held = "\r" if text.endswith("\r") else ""  # Its line feed may be in the next piece.
        *lines, rest = _LINE_END.split(text.rstrip("\r"))
        for line in lines:
            number += 1
            _check_length(line, name, number)
            yield number, line
        _check_length(rest, name, number + 1)
        rest += held
    if rest:
        yield number + 1, rest.rstrip("\r")


def _check_length(line: str, name: str, number: int) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise InputError(
            f"{name}: line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters"
        )
