"""The column of each cell, in a table of any format."""

import itertools
from collections.abc import Iterator, Sequence

import regex

from symbnn_apps.ner._workflows.redaction.opening.spots import Spot
from symbnn_apps.ner._workflows.redaction.pieces import Kind
from symbnn_apps.ner._workflows.redaction.recognisers.keys import is_heading

_LONGEST_HEADING = 60
_IS_NUMBER = regex.compile(r"\W*\d[\W\d]*").fullmatch


class Grid:
    """Finds the header among a table's first rows. Without one, the first row is data.

    Attributes:
        top: The number of the first row below any titles.
        has_header: Whether that row names the columns.
    """

    def __init__(self, rows: Sequence[Sequence[str]], table: str = "") -> None:
        widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
        widest = [0, *itertools.accumulate(widths, max)]
        wider = [number for number, width in enumerate(widths) if width > widest[number]]
        self.top = max(wider[::-1], key=lambda n: sum(map(is_heading, rows[n])), default=0)
        first, second = (rows[n] if n < len(rows) else () for n in (self.top, self.top + 1))
        self._table, self._names = table, [cell.strip()[:_LONGEST_HEADING] for cell in first]
        is_typed = any(map(_IS_NUMBER, second)) and not any(map(_IS_NUMBER, first))
        labels = [is_heading(cell) for row in rows for cell in row[::2]]
        is_paired = widest[-1] % 2 == 0 and not any(map(is_heading, first[1::2]))
        self._is_form = is_paired and sum(labels) > max(1, len(labels) / 2)
        self.has_header = not self._is_form and (is_typed or any(map(is_heading, first)))

    def placed(self, number: int, cells: Sequence[Spot]) -> Iterator[Spot]:
        """Gives the cells of a row their columns or, in a form, the label beside them."""
        for column, (piece, placed) in enumerate(cells):
            if self._is_form:
                piece = piece._replace(keys=(cells[column - 1].piece.text,) * (column % 2))
            elif number == self.top and self.has_header and len(piece.text) < _LONGEST_HEADING:
                piece = piece._replace(kind=Kind.HEADING)
            elif number >= self.top and column < len(self._names):
                piece = piece._replace(keys=(self._names[column],), table=f"{self._table}:{column}")
            yield Spot(piece, placed)
