"""Finding the header of a CSV or TSV file of texts by the name of a column, and the rows below."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symbnn_apps._files.csv_rows import Dialect, Row, dialects, is_declaration, split_rows
from symbnn_apps._files.decoding import is_undecoded
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources.fields import key_for

_MOST_TITLE_ROWS = 30


class Header(NamedTuple):
    """The names of the columns, which start on `line`."""

    names: list[str]
    separator: str
    line: int


def find_header(opening: str, names: Sequence[str]) -> Header | None:
    """Returns the first row with one of these column names, whichever separator shows it."""
    headers = filter(None, (_header(dialect, names) for dialect in dialects(opening)))
    return min(headers, key=lambda header: (header.line, -len(header.names)), default=None)


def _header(dialect: Dialect, names: Sequence[str]) -> Header | None:
    """Only titles may lie above it, unless a column "id" in it shows that it is no data."""
    widest = 0
    for row in dialect.rows[:_MOST_TITLE_ROWS]:
        is_first = widest < max(2, len(row.cells) - 1)
        found = {key_for(name, row.cells) for name in names} - {None}
        if found and (is_first or len({*found, key_for("id", row.cells)} - {None}) > 1):
            return Header(row.cells, dialect.separator if len(row.cells) > 1 else "\t", row.line)
        if not row.written.startswith("#") and not is_declaration(row):
            widest = max(widest, sum(map(bool, row.cells)))
    return None


def first_cells(opening: str) -> list[str]:
    """Returns the cells of the first row that has the most, for a message."""
    return max((row.cells for row in dialects(opening)[0].rows[:5]), key=len, default=[])


def rows_below(header: Header, source: Source) -> Iterator[Row]:
    """Yields the rows that are not blank. Other bytes or another number of cells are a fault."""
    width = len(header.names)
    lines = itertools.islice(source.lines(lenient=True), header.line - 1, None)
    for row in itertools.islice(split_rows(lines, header.separator, width, header.line), 1, None):
        if is_undecoded(row.written):
            yield row._replace(fault=source.not_text)
        elif row.fault or any(map(str.strip, row.cells)):
            fits = len(row.cells) >= width and not any(map(str.strip, row.cells[width:]))
            fault = row.fault or f"has {len(row.cells)} cells, not {width}"
            yield row if fits else row._replace(fault=fault)
