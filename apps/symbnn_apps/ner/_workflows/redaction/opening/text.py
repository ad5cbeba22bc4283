"""Plain text, with any tables that were pasted into it."""

import itertools
import tomllib
from collections.abc import Iterable, Iterator

import regex

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._workflows.redaction.opening.grids import Grid
from symbnn_apps.ner._workflows.redaction.opening.spots import Spot, spliced, spot
from symbnn_apps.ner._workflows.redaction.pieces import Edit, Opened, bare
from symbnn_apps.ner._workflows.redaction.recognisers.keys import is_heading
from symbnn_apps.ner._workflows.redaction.recognisers.words import is_ordinary

_HEADER = regex.compile(r"(?m)^[^\t|;,\r\n]{0,40}([\t|;,])(?:[^\t|;,\r\n]{0,40}\1?){1,200}+\r?$")
# Quotes may hold line ends only as a program writes them, so that a stray one joins no rows.
_CELL = (
    r'(?>(?: *"(?P<cell>(?:[^"\r\n]|"")*+)" *|"(?P<cell>\w(?:[^"]|"")*+)")(?![^{0}\r\n])'
    r"|(?P<cell>[^{0}\r\n]*))"
)
_ROW = rf"{_CELL}(?:[{{0}}]{_CELL})*+(?:\r?\n|\r|\Z)"
_ROWS = {separator: regex.compile(_ROW.format(separator)) for separator in "\t|;,"}
_BARE_VALUE = regex.compile(r"(?m)(?<=^[^\"'#\n]{1,200}[=,\[] *)")
_PLAIN_KEY = regex.compile(r"(?m)(?<=^[ -]{0,80})\p{Ll}+(?= ?[:=])")
_STRING = r"'((?:[^'\\]|''|\\.)*+)'"
_SQL = regex.compile(
    r"(?i)\b(?:INSERT INTO|COPY) [^\s(]+\s*\((?:[\s,`\"]*(?P<name>\w++)[`\"]?)++\s*\)\s*"
    rf"(?:(?P<copy>FROM stdin;\r?\n)|VALUES(?:[\s,]*\((?P<row>(?:{_STRING}|\(\w*\)|[^'()])*+)\))++)"
)
_SQL_VALUE = regex.compile(rf"(?|{_STRING}|([^\s,'][^,']*+(?!')))")

_Rows = list[list[tuple[int, int]]]


def text_document(text: str, suffix: str = "", name: str = "") -> Opened[str]:
    """Opens a text. YAML and TOML are read as any other, but stay valid."""
    spots = text_spots(text)
    if suffix in (".yaml", ".yml"):  # A placeholder's bracket would open a list.
        return spliced(text, (own.then(lambda e: bare(_outside_keys(text, e))) for own in spots))
    if suffix == ".toml":
        document = spliced(text, (own.then(lambda e: _in_toml(text, e)) for own in spots))
        return document.then(lambda new: _valid_toml(new, name))
    return spliced(text, spots)


def _in_toml(text: str, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Quotes a placeholder that stands for a number or a date."""
    for start, end, new in _outside_keys(text, edits):
        yield start, end, f'"{new}"' if _BARE_VALUE.match(text, start) else new


def _outside_keys(text: str, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Keeps a key that is an everyday word, as JSON does. The tagger may take it for a speaker."""
    for start, end, new in edits:
        key = _PLAIN_KEY.match(text, start)
        if not (key and key.end() == end and is_ordinary(key[0])):
            yield start, end, new


def _valid_toml(text: str, name: str) -> str:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name}: cannot be redacted as valid TOML: {error}") from None
    return text


def text_spots(text: str) -> Iterator[Spot]:
    """Yields the prose, and the cells of the tables in it."""
    at = 0
    for rows in sorted([*_split_tables(text), *_sql_tables(text)]):
        if rows[0][0][0] >= at:
            grid = Grid([[text[a:b] for a, b in row] for row in rows[:200]], str(at))
            for number, row in enumerate(rows):
                yield from grid.placed(number, [spot(text, cell) for cell in row])
                for start, end in row:
                    if any(map(str.isalnum, text[at:start])):
                        yield spot(text, (at, start))
                    at = end
    yield spot(text, (at, len(text)))


def _split_tables(text: str) -> Iterator[_Rows]:
    """Yields the lines that are split as a header above them is."""
    at = 0
    for header in _HEADER.finditer(text):
        names = [name for name in header[0].split(header[1]) if name.strip()]
        is_prose = any(len(name.split()) > 4 or ":" in name for name in names)
        # Sentences have commas too, but with a space after them.
        needed = 2 if ", " in header[0] or "; " in header[0] else 1
        if header.start() < at or is_prose or sum(map(is_heading, names)) < needed:
            continue
        if len(rows := _rows(text, header.start(), header[1])) > 1:
            at = rows[-1][-1][1]
            yield rows


def _sql_tables(text: str) -> Iterator[_Rows]:
    """Yields the columns that INSERT or COPY names, and its values."""
    for table in _SQL.finditer(text):
        values = [
            [own.span(1) for own in _SQL_VALUE.finditer(text, *row)] for row in table.spans("row")
        ]
        rows = _rows(text, table.end(), "\t") if table["copy"] else filter(None, values)
        yield [table.spans("name"), *rows]


def _rows(text: str, start: int, separator: str) -> _Rows:
    """Returns where the cells lie, inside any quotes, as far as the rows are equally wide."""
    rows = (own.spans("cell") for own in _ROWS[separator].finditer(text, start))
    first = next(rows)
    return [first, *itertools.takewhile(lambda row: len(row) == len(first) > 1, rows)]
