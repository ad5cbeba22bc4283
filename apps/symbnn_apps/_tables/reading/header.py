"""Telling a table's header from the titles and comments above it and the units below it."""

import itertools
import re

import numpy as np

from symbnn_apps._tables.reading.records import Verbatim
from symbnn_apps._tables.reading.spellings import is_blank, is_number, marks_gap, split_unit, tidy
from symbnn_apps._tables.reading.times import is_clock, is_date

_INFINITE = ("inf", "-inf", "Inf", "-Inf")


def is_comment(cells: list[str], width: int) -> bool:
    """Tells whether a row looks like a comment. A lone # in a full row is a column's name."""
    if len(cells) != width:
        return bool(re.match(r"#([\s#]|$)|```", cells[0]))
    is_data = isinstance(cells[0], Verbatim) and any(cells[1:])
    return bool(re.match(r"#[\s#]|```", cells[0])) and not is_data


class Sample:
    """A file's first rows, with what their lower half shows about each of `width` columns."""

    def __init__(self, rows: list[list[str]], width: int) -> None:
        self._raw, self._width = rows, width
        self._rows = [[tidy(cell) for cell in cells] for cells in rows]
        self._half = len(rows) // 2
        body = [row for row in self._rows[self._half :] if len(row) == width]
        columns = [[cell for cell in column if cell] for column in zip(*body, strict=True)]
        self._used = sum(map(bool, columns))
        self._seen = [set(cells) for cells in columns]
        self._units = {  # For each column of numbers or dates.
            index: {"", *(split_unit(cell)[1] for cell in cells)}
            for index, cells in enumerate(columns)
            if 2 * sum(map(_is_value, cells)) > len(cells)
        }

    def find_start(self) -> tuple[int, bool]:
        """Returns the index of the table's first row, below any title, and if it is a header."""
        rows = self._rows
        full = [index for index in range(len(rows)) if 2 * self._filled(index) > self._used] or [0]
        if not self._units:
            return full[0], True
        # The header is the fullest of the rows above the values. Short ones are titles or groups.
        if above := list(itertools.takewhile(lambda index: not self._is_data(index), full)):
            return max(above, key=self._likeness_to_header), True
        cells = [cell for cell in rows[full[0]] if cell]
        if len(cells) > 1 and cells == [str(index) for index in range(len(cells))]:
            return full[0], True  # What pandas writes above an array.
        if _are_years(rows[full[0]]) and not _are_years(rows[full[-1]]):
            return full[0], True
        starts = (index for index in range(full[0]) if self._filled(index) and self._is_data(index))
        return next(starts, full[0]), False

    def lacks_label_name(self, header: int) -> bool:
        """Tells whether the rows start with labels that the header does not name, as R writes."""
        body = [row for row in self._raw[header + 1 :] if len(row) == self._width]
        if len(self._raw[header]) != self._width - 1 or not any(row[-1] for row in body):
            return False
        values, words = self._values_and_words(header + 1)
        if words and not values:  # The row is a title, and the header follows.
            return False
        labels = [row[0] for row in body]
        are_quoted = all(isinstance(label, Verbatim) for label in labels)
        are_counted = labels == [str(number + 1) for number in range(len(body))]
        return (are_quoted or are_counted) and len(set(labels)) == len(labels)

    def are_units(self, index: int) -> bool:
        """Tells whether a row names units where its columns hold values."""
        if index + 1 >= len(self._rows) or self._values_and_words(index)[0]:
            return False
        named = {i: cell for i, cell in enumerate(self._rows[index]) if not marks_gap(cell)}
        units = [cell for i, cell in named.items() if i in self._units]
        if any(_is_value(unit.lstrip("<>≤≥~ ")) and "/" not in unit for unit in units):
            return False  # 50 kg and <5 are values.
        recurs = any(named.get(i) in seen for i, seen in enumerate(self._seen))
        if (recurs and index < self._half) or any(unit in _INFINITE for unit in units):
            return False
        # A single word may be a cell that is wrong, unless the rest of the row says otherwise.
        is_alone = len(named) == len(units) == 1 < self._width
        return len(units) > 1 or is_alone or any(unit[0] + unit[-1] in "[] ()" for unit in units)

    def is_rule(self, index: int) -> bool:
        """Tells whether a row only underlines the header, as in Markdown or a query's output."""
        cells = [*filter(None, self._rows[index])] if index < len(self._rows) else []
        return len(cells) > 1 and all(re.fullmatch(r"[-:]{3,}", cell) for cell in cells)

    def is_numbered(self, cells: list[str]) -> bool:
        """Tells whether a row starts with a name like `# 202`, in a column of names."""
        return 0 not in self._units and bool(re.fullmatch(r"# \d+", cells[0]))

    def _values_and_words(self, index: int) -> tuple[int, int]:
        row = self._rows[index]
        cells = {i: row[i] for i in self._units if i < len(row) and not is_blank(row[i])}
        values = sum(_is_value(c) and split_unit(c)[1] in self._units[i] for i, c in cells.items())
        return values, sum(cell not in ("NA", "inf") for cell in cells.values()) - values

    def _is_data(self, index: int) -> bool:
        values, words = self._values_and_words(index)
        return values > 0 and words == 0

    def _filled(self, index: int) -> int:
        row = self._rows[index]
        return (
            0 if len(row) != self._width and is_comment(row, self._width) else sum(map(bool, row))
        )

    def _likeness_to_header(self, index: int) -> tuple[bool, bool, int]:
        row = self._rows[index]  # A header's first cell may be empty, above row labels.
        names = len(row) if self.lacks_label_name(index) else sum(map(bool, row[1:]))
        is_plain = not is_comment(self._raw[index], self._width)
        return is_plain, self._values_and_words(index)[0] == 0, names


def _is_value(cell: str) -> bool:
    return is_number(split_unit(cell)[0]) or is_date(cell) or is_clock(cell)


def _are_years(row: list[str]) -> bool:
    numbers = [cell for cell in row if is_number(cell)]
    years = [int(cell) for cell in numbers if re.fullmatch(r"(19|20)\d\d", cell)]
    return len(years) == len(numbers) > 1 and set(np.diff(years)) <= {-1, 1}
