"""A table from any source, which knows where each of its cells came from."""

import dataclasses
import difflib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.spellings import tidy
from symbnn_apps._tables.reading.spool import BLOCK_ROWS, in_blocks

MAX_COLUMNS = 2_000
MAX_ROWS = 10_000_000


def quoted(text: object) -> str:
    """Returns a cell or a name as messages show it."""
    text = str(text)
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


@dataclasses.dataclass
class Table:
    """Named columns of cells.

    Attributes:
        source: What messages call the table.
        names: Column names. Without a header they are "0", "1", ...
        load: Gives the column at an index: floats, `datetime64` or `timedelta64` values, or strings
            as objects.
        lines: For each row, the number that messages give for it.
        line_word: What those numbers count: "line" or "row".
        has_header: Whether the names came with the table.
        decimal: The decimal mark that the user named.
        likely_decimal: The mark for numbers like 1.234 whose own column does not settle it.
        empty_lines: Lines or rows between the table's rows that were skipped as empty.
        dates: The order of day, month and year that the user named.
        pieces: Gives the column at an index a few rows at a time, if the table is not in memory.
        originals: Likewise as Arrow arrays, if the table's file has types.
        categorical: The columns whose type is a category.
        exact: The columns of a decimal type, whose text has a point whatever `decimal` says.
        row_labels: The columns that were a data frame's index.
        whole: The table of which this one is a block.
        findings: What `Cells` has found out about whole columns, for the sake of their blocks.
    """

    source: str
    names: list[str]
    load: Callable[[int], np.ndarray]
    lines: np.ndarray | range
    line_word: str = "row"
    has_header: bool = True
    decimal: str | None = None
    likely_decimal: str | None = None
    empty_lines: Sequence[int] = ()
    dates: str | None = None
    pieces: Callable[[int], Iterator[np.ndarray]] | None = None
    originals: Callable[[int], Iterator[Any]] | None = None
    categorical: Sequence[str] = ()
    exact: Sequence[str] = ()
    row_labels: Sequence[str] = ()
    whole: "Table | None" = None
    findings: dict[Any, Any] = dataclasses.field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str) -> np.ndarray:
        """Returns the cells of the column that `find` gives."""
        return self.load(self.names.index(self.find(name)))

    def blocks(self, name: str) -> Iterator["Table"]:
        """Yields one column as tables of successive rows."""
        name = self.find(name)
        if self.pieces is None or len(self) <= BLOCK_ROWS:
            yield self
            return
        for number, cells in enumerate(in_blocks(self.pieces(self.names.index(name)), BLOCK_ROWS)):
            lines = self.lines[number * BLOCK_ROWS : (number + 1) * BLOCK_ROWS]
            load = [cells].__getitem__
            yield dataclasses.replace(
                self, names=[name], load=load, lines=lines, pieces=None, whole=self
            )

    def match(self, name: str) -> str | None:
        """Returns the column called `name`, or else the only one that differs just in case."""
        name = tidy(name)
        if name in self.names:
            return name
        alike = [own for own in self.names if own.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        """Returns `match(name)`, and refuses a name that matches nothing."""
        if (found := self.match(name)) is not None:
            return found
        if self.has_header:
            closest = difflib.get_close_matches(name, self.names, n=1)
            names = list(dict.fromkeys(closest + self.names))
            hint = "it has " + ", ".join(map(quoted, names[:12])) + ", ..." * (len(names) > 12)
        else:
            hint = f"no header was found, so its columns are 0 to {len(self.names) - 1}"
            hint += " (--header-line points to one)"
        raise InputError(f"{self.source} has no column {quoted(name)}; {hint}")

    def take(self, rows: np.ndarray) -> "Table":
        """Returns the rows that a mask marks."""

        def pieces(index: int) -> Iterator[np.ndarray]:
            for number, block in enumerate(self.blocks(name := self.names[index])):
                yield block.column(name)[rows[number * BLOCK_ROWS :][: len(block)]]

        lines = np.asarray(self.lines)[rows]
        return dataclasses.replace(
            self, load=lambda i: self.load(i)[rows], lines=lines, pieces=pieces, originals=None
        )

    def place(self, row: int, name: str) -> str:
        """Says where a cell is."""
        return f"{self.source}, {self.line_word} {self.lines[row]}, column {quoted(name)}"


def check_rows(source: str, count: int) -> None:
    """Refuses too many rows."""
    if count > MAX_ROWS:
        raise InputError(f"{source} has more than {MAX_ROWS:,} rows, which is the limit")


def check_names(source: str, names: Sequence[str]) -> None:
    """Refuses too many columns, and two of one name."""
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{source} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}")
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{source} has {count} columns called {quoted(name)}; rename them")
