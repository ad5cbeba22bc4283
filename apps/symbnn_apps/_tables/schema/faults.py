"""Missing cells and unknown categories: counting them, and applying the user's rule for each."""

from collections.abc import Callable

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.spellings import split_unit, tidy
from symbnn_apps._tables.schema.columns import UNKNOWN


class Faults:
    """Those of one column, which may come in several blocks.

    Attributes:
        missing: The number of cells that are not of the column's kind.
    """

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self.missing = self._unknown = 0
        self._first_missing = self._first_unknown = ""
        self._are_gaps = True

    def add(self, cells: Cells, values: np.ndarray) -> None:
        """Counts in a block, whose `values` were read from its `cells`."""
        missing = np.flatnonzero(np.isnan(values))
        if len(missing) and not self.missing:
            self._first_missing = self._complaint(cells, missing[0])
        self.missing += len(missing)
        self._are_gaps = self._are_gaps and len(missing) == len(values) and cells.are_gaps()
        if self._kind == "category" and len(unknown := np.flatnonzero(values == UNKNOWN)):
            self._first_unknown = self._first_unknown or cells.describe(unknown[0])
            self._unknown += len(unknown)

    def _complaint(self, cells: Cells, row: int) -> str:
        text = cells.text(row)
        is_nan = not text and cells.table.column(cells.name).dtype.kind == "f"
        has_unit = self._kind == "number" and bool(split_unit(tidy(text))[1])
        manner = " in the unit that its column is read in" * has_unit
        return f"{cells.describe(row)}{' (NaN)' * is_nan} is not a {self._kind}{manner}"

    def check_missing(self, rule: str) -> None:
        """Applies the rule for missing cells."""
        if rule == "refuse" and self.missing:
            others = f" (nor are {self.missing - 1:,} more)" if self.missing > 1 else ""
            raise InputError(
                f"{self._first_missing}{others}; "
                "correct it, or give --missing drop or --missing fill"
            )

    def check_filling(self, rows: int, *, had_gaps: bool) -> None:
        """Refuses to fill in all the rows, unless they are plainly empty and that is to expect."""
        if self.missing == rows and not (self._are_gaps and (rows == 1 or had_gaps)):
            raise InputError(
                f"{self._first_missing}, and its column has no usable cell; "
                "correct the column, as filling it would ignore it"
            )

    def check_unknown(self, rule: str | None, notify: Callable[[str], None]) -> None:
        """Applies the rule for unknown categories, if there is one."""
        if self._unknown and rule:
            found = f"{self._first_unknown} is a category that training never saw"
            if rule == "refuse":
                raise InputError(f"{found}; correct it, or give --unknown average")
            notify(f"{found}; averaging over the known ones in {self._unknown:,} of the rows")


def accept(cells: Cells, values: np.ndarray, kind: str, missing: str) -> None:
    """Applies the rule for missing cells to a whole column."""
    faults = Faults(kind)
    faults.add(cells, values)
    faults.check_missing(missing)
