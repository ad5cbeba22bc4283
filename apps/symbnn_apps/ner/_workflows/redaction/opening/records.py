"""JSON and CSV, one record at a time. A bad record is reported and left out."""

import functools
import json
import re
from collections.abc import Callable, Iterator

from symbnn_apps._files.csv_rows import find_dialect, split_rows
from symbnn_apps._files.decoding import is_undecoded
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.json_values import json_values
from symbnn_apps._files.source import Source
from symbnn_apps.ner._workflows.redaction.opening.grids import Grid
from symbnn_apps.ner._workflows.redaction.opening.spots import Spot, rewritten, spliced, spot
from symbnn_apps.ner._workflows.redaction.pieces import Distinct, Edit, Kind, Opened, applied
from symbnn_apps.ner._workflows.redaction.recognisers.keys import is_heading

Fail = Callable[[InputError], None]

_TOKEN = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?|[]{}[,]|-?\d[\d.eE+-]*')
_JSON_ESCAPES = (
    re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\."),
    lambda written: json.loads(f'"{written}"'),
)
_DOUBLED_QUOTES = re.compile('""'), lambda written: written[0]


def json_documents(source: Source, fail: Fail) -> Iterator[Opened[str]]:
    """Yields each value. A broken array is refused, as it cannot be written valid."""
    held: str | None = None  # The gap before a record that is left out serves the next.
    for own in json_values(source.chunks(lenient=True)):
        fault = f"line {own.line} {source.not_text}" if is_undecoded(own.written) else own.fault
        if fault and own.item:
            raise InputError(f"{source.name}: {fault}; --input-format text reads it as plain text")
        gap, held = own.gap if held is None else held, None
        if fault:
            fail(InputError(f"{source.name}: {fault}; it is left out"))
            held = gap
        else:
            yield spliced(text := gap + own.written, json_spots(text, len(gap), len(text)))


def json_spots(source: str, start: int, end: int) -> Iterator[Spot]:
    """Yields every key, string and number of valid JSON. A number that goes becomes a string."""
    path: list[str] = []
    keys = Distinct()

    def quoted(text: str, edits: list[Edit], is_key: bool) -> str:
        new = applied(text, edits)
        return json.dumps(keys.name(text, new) if is_key else new)

    names: list[str] = []  # The last list that had headings, for the rows of a table of lists.
    cells: list[list[str] | None] = []  # Those of each open list so far, or None for an object.
    for token in _TOKEN.finditer(source, start, end):
        is_row = len(cells) > 1 and None not in cells[-2:]
        row = cells[-1] if cells else None
        column = len(row) - 1 if row else 0
        column_keys = (*path, *names[column : column + 1]) if is_row else tuple(path)
        if token[0] in "{[":
            path += [""] * (token[0] == "{")
            cells.append([""] if token[0] == "[" else None)
        elif token[0] in "]}":
            path, closed = path[:-1] if token[0] == "}" else path, cells.pop()
            if closed and not (is_row and names) and any(map(is_heading, closed[:100])):
                names = closed
        elif token[0] == ",":
            if row:
                row.append("")
        elif token[2]:
            own = spot(source, token.span(1), Kind.HEADING, escapes=_JSON_ESCAPES)
            path[-1] = keys.name(own.piece.text, own.piece.text)
            write = functools.partial(quoted, own.piece.text, is_key=True)
            yield rewritten(own, (token.start(), token.start(2)), write)
        elif token[1] is not None:
            if row:
                row[-1] = token[1][:60]
            yield spot(source, token.span(1), keys=column_keys, escapes=_JSON_ESCAPES)
        else:
            write = functools.partial(quoted, token[0], is_key=False)
            yield rewritten(spot(source, token.span(), keys=column_keys), token.span(), write)


def csv_documents(source: Source, fail: Fail) -> Iterator[Opened[str]]:
    """Yields each row. One with more cells than the header has lost its columns, and is bad."""
    dialect = find_dialect(source.opening)
    grid = Grid([row.cells for row in dialect.rows])
    width = max(dialect.width, len(dialect.rows[grid.top].cells))
    rows = split_rows(source.lines(lenient=True), dialect.separator, dialect.width)
    for number, row in enumerate(rows):
        fault = source.not_text if is_undecoded(row.written) or "\0" in row.written else row.fault
        if grid.has_header and number > grid.top and any(map(str.strip, row.cells[width:])):
            fault = fault or f"has {len(row.cells)} cells, not {width}"
        if fault and number == grid.top:
            raise InputError(f"{source.name}: line {row.line} {fault}")
        if fault:
            fail(InputError(f"{source.name}: line {row.line} {fault}; it is left out"))
            continue
        cells = [
            spot(row.written, (start, end), escapes=_DOUBLED_QUOTES if is_quoted else None)
            for start, end, is_quoted in row.extents()
        ]
        yield spliced(row.written, grid.placed(number, cells))
