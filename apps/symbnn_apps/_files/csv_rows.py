"""Separated values: guessing the dialect, and splitting rows so that a bad one loses no other."""

import collections
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from symbnn_apps._files.source import MAX_RECORD_CHARACTERS

SEPARATORS = "\t;|,"  # Of two that fit equally, the one that is rarer inside a cell comes first.
SAMPLE_ROWS = 200

_DECLARATION = re.compile(r"sep=([,;|\t])[ \t]*[\r\n]")  # Excel's.
_BACKSLASHED = """has \\" in a cell, where CSV has ""; in Spark, write with escape='"'"""


class Row(NamedTuple):
    """A row's cells, without the spaces before them, and its own characters from `line` on.

    `fault` says why its cells cannot be trusted, if so. In a row that `is_bare`, quotation marks
    are text.
    """

    cells: list[str]
    written: str
    line: int
    fault: str = ""
    is_bare: bool = False

    def extents(self) -> Iterator[tuple[int, int, bool]]:
        """Yields where each cell lies in `written`, inside any quotes, and whether it has them."""
        end = -1
        for cell in self.cells:
            start = at = end + 1
            while self.written.startswith(" ", at):
                at += 1
            if self.written.startswith('"', at) and not self.is_bare:
                end = at + len(cell) + cell.count('"') + 2
                yield at + 1, end - 1, True
            else:
                end = at + len(cell)
                yield start, end, False

    def texts(self) -> list[str]:
        """Returns the cells as `extents` has them: an unquoted one with the spaces before it."""
        placed = zip(self.cells, self.extents(), strict=True)
        return [cell if quoted else self.written[a:b] for cell, (a, b, quoted) in placed]


class Dialect(NamedTuple):
    """One way to read a text's opening.

    Attributes:
        separator: The character between cells, or " " for any run of spaces and tabs.
        rows: The first rows, blank ones too.
        width: The usual number of cells, in the rows that have several, or else 1.
        share: Of the lines that are not blank, those in rows of that many cells.
    """

    separator: str
    rows: list[Row]
    width: int
    share: float


def dialects(opening: str, separators: str = SEPARATORS) -> list[Dialect]:
    """Returns a reading for each separator, first the one that splits the text most evenly."""
    if len(separators) > 1 and (declared := _DECLARATION.match(opening)):
        separators = declared[1]
    return sorted((_dialect(opening, own) for own in separators), key=lambda own: -own.share)


def find_dialect(opening: str) -> Dialect:
    """Returns the best of the `dialects` or, if most rows lack its separator, one column of TSV."""
    best = dialects(opening)[0]
    filled = [row for row in best.rows if row.written.strip()]
    is_split = 2 * sum(len(row.cells) > 1 for row in filled) > len(filled)
    return best if is_split else _dialect(opening, "\t")


def is_declaration(row: Row) -> bool:
    """Tells a first line such as `sep=;`, which is no part of the table."""
    return row.line == 1 and bool(_DECLARATION.match(row.written))


def _dialect(opening: str, separator: str) -> Dialect:
    rows = [*itertools.islice(split_rows(io.StringIO(opening, newline=""), separator), SAMPLE_ROWS)]
    lines: collections.Counter[int] = collections.Counter()
    total = 0
    for row in rows:
        own = sum(bool(line.strip()) for line in re.split("[\r\n]", row.written))
        # A stray quotation mark is no sign of another separator, though what it encloses is.
        cells = (
            next(_reader([row.written], separator, strict=False), []) if row.fault else row.cells
        )
        total += own
        lines[len(cells)] += own * (len(cells) > 1)
    count, width = max(((count, width) for width, count in lines.items() if count), default=(0, 1))
    return Dialect(separator, rows, width, count / (total or 1))


def _reader(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def split_rows(
    lines: Iterable[str],
    separator: str,
    width: int = 0,
    line: int = 1,
    limit: int = MAX_RECORD_CHARACTERS,
) -> Iterator[Row]:
    """Yields every row, blank and bad ones too, so that their `written` add up to the text.

    Only a row over the limit, which has a fault and is the last, breaks that rule.

    Args:
        lines: With their ends.
        separator: As in a `Dialect`.
        width: The usual number of cells. A line of TSV with so many may hold stray quotation marks.
        line: The first line's number.
        limit: The most characters in a row.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    lines = iter(lines)
    again: collections.deque[str] = collections.deque()
    own: list[str] = []  # The lines of the row that is being read.
    size = 0

    def noted() -> Iterator[str]:
        nonlocal size
        while text := again.popleft() if again else next(lines, ""):
            size = size + len(text) if own else len(text)
            own.append(text)
            if size > limit:
                raise csv.Error("over the limit")
            yield text

    def is_bare(text: str) -> bool:
        return separator == "\t" and text.count("\t") == width - 1

    while True:
        try:
            for cells in _reader(noted(), separator, strict=True):
                # In TSV with no quoting, two stray marks would join the rows between them.
                if len(own) > 1 and width > 1 and all(map(is_bare, own)):
                    raise csv.Error
                yield Row(cells, "".join(own), line)
                line += len(own)
                own.clear()
            return
        except csv.Error as error:
            if "limit" in str(error):  # There is no telling where it ends.
                fault = f"is over the limit of {limit:,} characters; nothing after it is read"
                yield Row([], "", line, fault)
                return
        stray = _BACKSLASHED if '\\"' in own[-1] else "has a stray quotation mark"
        cells = [cell.lstrip(" ") for cell in own[0].rstrip("\r\n").split(separator)]
        yield Row(cells, own[0], line, "" if is_bare(own[0]) else stray, is_bare=True)
        again.extendleft(reversed(own[1:]))
        line += 1
        own.clear()
