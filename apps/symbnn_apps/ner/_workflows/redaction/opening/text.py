"""Plain text, with any tables that were pasted into it."""

import functools
import itertools
from collections.abc import Iterator

import regex

from symbnn_apps.ner._workflows.redaction.opening.grids import Grid
from symbnn_apps.ner._workflows.redaction.opening.spots import Spot, spot
from symbnn_apps.ner._workflows.redaction.recognisers.keys import is_heading

_HEADER = regex.compile(r"(?m)^[^\t|;,\r\n]{0,40}([\t|;,])(?:[^\t|;,\r\n]{0,40}\1?){1,200}+\r?$")
_LINE = regex.compile(r"([^\r\n]*)(?:\r?\n|\r|\Z)")


def text_spots(text: str) -> Iterator[Spot]:
    """Yields the prose, and the cells of lines that are split as a header above them is."""
    at = 0
    for header in _HEADER.finditer(text):
        names = [name for name in header[0].split(header[1]) if name.strip()]
        is_prose = any(len(name.split()) > 4 or ":" in name for name in names)
        # Sentences have commas too, but with a space after them.
        needed = 2 if ", " in header[0] or "; " in header[0] else 1
        if header.start() < at or is_prose or sum(map(is_heading, names)) < needed:
            continue
        if len(rows := _rows(text, header.start(), header[1])) > 1:
            yield spot(text, (at, header.start()))
            grid = Grid([[text[a:b] for a, b in row] for row in rows[:200]], str(header.start()))
            for number, row in enumerate(rows):
                yield from grid.placed(number, [spot(text, cell) for cell in row])
            at = rows[-1][-1][1]
    yield spot(text, (at, len(text)))


def _rows(text: str, start: int, separator: str) -> list[list[tuple[int, int]]]:
    """Returns where the cells lie, inside any quotes, as far as the rows are equally wide."""
    cell = _cell(separator)
    lines = _LINE.finditer(text, start)
    rows = ([own.span(1) for own in cell.finditer(text, *line.span(1))] for line in lines)
    first = next(rows)
    return [first, *itertools.takewhile(lambda row: len(row) == len(first) > 1, rows)]


@functools.cache
def _cell(separator: str) -> regex.Pattern:
    own = regex.escape(separator)
    return regex.compile(rf'(?<![^{own}\r\n])(?| *"([^"]*)" *(?![^{own}])|([^{own}]*))')
