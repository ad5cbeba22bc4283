"""Reading a table's column as numbers, dates or labels, with a message for what is ambiguous."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.limits import DATE_ORDERS
from symbnn_apps._tables.reading import spellings, times
from symbnn_apps._tables.reading.table import Table, quoted

_LARGEST = 1e100  # Squares of anything larger may overflow.
_KIND_SAMPLE = 2_000
_MANY_NUMBERS = 20


class Cells:
    """One column of a table. Text is parsed once for each distinct cell.

    A block of a long column is read as the whole column would be.
    """

    def __init__(self, table: Table, name: str) -> None:
        self.table = table
        self.name = table.find(name)
        self._values = table.column(name)
        self._decimal = "." if self.name in table.exact else table.decimal

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """For each row an index into the list of distinct, tidy texts; blank ones are ""."""
        codes, values = pd.factorize(self._values, use_na_sentinel=False)
        texts = (spellings.tidy(spellings.cell_text(value)) for value in values)
        return codes, ["" if spellings.is_blank(text) else text for text in texts]

    def _throughout(self, find: Callable[..., set], *arguments: Any) -> set:
        """Returns all that `find(cells, *arguments)` gives in the whole column."""
        whole, key = self.table.whole, (self.name, find, *arguments)
        if whole is None:
            return find(self, *arguments)
        if key not in whole.findings:
            found: set = set()
            for block in whole.blocks(self.name):
                found |= find(Cells(block, self.name), *arguments)
            whole.findings[key] = found
        return whole.findings[key]

    def _sample(self) -> list[str]:
        """Returns filled cells from all along the column."""
        values = self._values
        if values.dtype == object:
            values = values[values != ""]
        picked = values[:: len(values) // _KIND_SAMPLE + 1]
        texts = (spellings.tidy(spellings.cell_text(value)) for value in picked)
        return [text for text in texts if not spellings.is_blank(text) and text != "NA"]

    def kind(self) -> tuple[str, str]:
        """Returns what most cells are, and their unit.

        The kinds are "number" (durations too), "date", "time" (of day), "category" and "empty".
        """
        sample = self._sample()
        if not sample:
            return "empty", ""
        if self._values.dtype.kind == "m":
            return "number", times.TYPED
        dated = [times.is_date(text) for text in sample if not times.is_midnight(text)]
        if self._values.dtype.kind == "M" or 2 * sum(dated) > len(dated):
            return "date", ""
        if 2 * sum(map(times.is_clock, sample)) > len(sample):
            texts = self.distinct[1]
            kind = "number" if any(map(times.outlasts_a_day, texts)) else "time"
            return kind, times.duration_unit(texts)
        numbers = [
            pair for pair in map(spellings.split_unit, sample) if spellings.is_number(pair[0])
        ]
        units = Counter(unit for _, unit in numbers)
        unit, count = max(units.items(), key=lambda pair: pair[1], default=("", 0))
        distinct = len({number for number, own in numbers if own == unit})
        # Names such as 1st, 2nd and 3rd have few numbers to a unit, and seats several letters.
        are_names = unit and (
            distinct <= 2 or (len(unit) == 1 and unit.isupper() and len(units) > 1)
        )
        # One or two words among many numbers, such as "-" or "None", mark gaps however common.
        are_gaps = distinct > _MANY_NUMBERS and len(set(sample)) <= distinct + 2
        if (2 * count > len(sample) or are_gaps) and not are_names:
            return "number", unit
        return "category", ""

    def numbers(self, unit: str = "") -> np.ndarray:
        """Returns the values, with NaN where a cell is missing or is not a finite number."""
        if spellings.changes_value(unit):  # A workbook stores 12% as 0.12, and 950 is not 950k.
            why = f"lacks the {unit} that its column has; write its numbers all alike"
            self._refuse(spellings.is_number, self.distinct[1], why)
        values = self._values if self._values.dtype.kind == "f" else None
        mark = self._decimal or self.table.likely_decimal
        if self._values.dtype.kind == "m":
            values = self._values / np.timedelta64(1, "s")
        elif self._values.dtype == object and unit in times.DURATION_UNITS:
            values = self._seconds(unit)
        elif self._values.dtype == object and all(self._throughout(Cells._is_plain, mark)):
            values = spellings.plain_numbers(self._values.tolist(), mark)
        if values is None:
            values = self._parse_numbers(unit)
        return np.where(np.abs(values) <= _LARGEST, values, np.nan)

    def _is_plain(self, mark: str | None) -> set[bool]:
        is_text = self._values.dtype == object
        return {not (is_text and spellings.has_other_marks(self._values.tolist(), mark))}

    def check_durations(self, unit: str, among: Callable[[str], bool] = bool) -> None:
        """Refuses a cell, `among` some, that has another number of fields than `unit`."""
        self._refuse(
            lambda text: times.misfits(text, unit) and among(text),
            self.distinct[1],
            f"is among durations written as {unit}, so it may count hours or minutes; "
            "write them all alike",
        )

    def _seconds(self, unit: str) -> np.ndarray:
        self.check_durations(unit)
        codes, texts = self.distinct
        seconds = np.array([*map(times.to_seconds, texts)])[codes]
        return np.fmax(seconds, self.numbers()) if unit == times.TYPED else seconds

    def _parse_numbers(self, unit: str) -> np.ndarray:
        codes, texts = self.distinct
        if all(self._are_truths()) and all(self._throughout(Cells._are_truths)):
            return np.array([spellings.TRUTHS.get(text.lower(), np.nan) for text in texts])[codes]
        texts = self._without_unit(unit)
        marks = self._decimal or self._decimal_marks(texts, unit)
        return np.array([spellings.to_number(text, marks) for text in texts])[codes]

    def _are_truths(self) -> set[bool]:
        return {all(text.lower() in ("true", "false", "1", "0", "") for text in self.distinct[1])}

    def _without_unit(self, unit: str) -> list[str]:
        texts = self.distinct[1]
        units = (unit, "", unit.removesuffix("s") if len(unit) > 3 else "")  # 1 day, 2 days
        return [
            number if own in units else text
            for text, (number, own) in zip(texts, map(spellings.split_unit, texts), strict=True)
        ]

    def _sure_marks(self, unit: str) -> set[str]:
        return spellings.decimal_marks(self._without_unit(unit))

    def _decimal_marks(self, texts: list[str], unit: str) -> str:
        """Returns both marks, the one for ambiguous numbers first."""
        is_moot = not any(map(spellings.is_ambiguous, texts))
        own = set() if is_moot else self._throughout(Cells._sure_marks, unit)
        if len(own) != 1:
            # Other columns may show that a mark is decimal, but never that it marks thousands.
            likely = "" if own else self.table.likely_decimal or ""
            self._refuse(
                lambda text: spellings.is_ambiguous(text) and text[-4] != likely,
                texts,
                "has a decimal mark or a thousands mark; "
                "say which the file uses with --decimal point or --decimal comma",
            )
            own = {likely}
        return ",." if own == {","} else ".,"

    def days(
        self, usual_order: str | None = None, known: tuple[float, float] | None = None
    ) -> tuple[np.ndarray, str | None]:
        """Returns days since 1970, NaN where a cell is no date, and the order of the dates' fields.

        Args:
            usual_order: The order in training's file.
            known: The centre and spread of the training dates.
        """
        if self._values.dtype.kind == "M":
            return times.without_zero_dates(times.days_since_1970(self._values), known), None
        if self._values.dtype.kind == "m" and known and times.is_time_of_day(*known):
            return self._values / np.timedelta64(1, "D"), None
        codes, texts = self.distinct
        if times.is_time_of_day(*known) if known else self.kind()[0] == "time":
            return times.clock_days(texts)[codes], None
        why = "looks like a spreadsheet's serial date; format the column as dates and save it again"
        self._refuse(times.is_serial, texts, why)
        order = self.table.dates or self._order(texts, usual_order, known)
        days = times.without_zero_dates(times.to_days(texts, order)[codes], known)
        if any(map(times.has_short_year, texts)) and np.isfinite(days).any():
            centre, spread = known or (float(np.nanmedian(days)), 0)
            # A released model that was trained across a false century must still read its dates.
            remote = times.are_remote(days, centre, spread if usual_order else 0)
            far = {texts[code] for code in np.unique(codes[remote])}
            why = "does not show its century; write the years with four digits"
            self._refuse(lambda text: text in far and times.has_short_year(text), texts, why)
        return days, order

    def _order(
        self, texts: list[str], usual: str | None, known: tuple[float, float] | None
    ) -> str | None:
        dates = self._throughout(Cells._open_dates) if any(map(times.needs_order, texts)) else ()
        orders = times.possible_orders([*dates], known)
        if orders is None or usual in orders:
            return usual if usual != "year-first" or orders else None
        if len(orders) != 1:
            options = " or ".join(f"--dates {order}" for order in orders or DATE_ORDERS)
            fields = "year, day or month" if "year-first" in options else "day or month"
            why = f"is in a column that does not show whether {fields} comes first"
            self._refuse(times.needs_order, texts, f"{why}; give {options}, or write 2024-01-31")
        return orders[0]

    def _open_dates(self) -> set[str]:
        return {*map(times.without_time, self.distinct[1])}

    def labels(self) -> tuple[np.ndarray, list[str]]:
        """Returns for each row an index into a list of labels, in which "" means missing."""
        codes, texts = self.distinct
        labels, merged = np.unique(
            np.array([*map(spellings.label, texts)], object), return_inverse=True
        )
        return merged[codes], labels.tolist()

    def are_gaps(self) -> bool:
        """Tells whether every cell is blank or a mark for a missing value."""
        return all(map(spellings.marks_gap, self.distinct[1]))

    def _refuse(self, test: Callable[[str], bool], texts: list[str], why: str) -> None:
        """Raises an error at the first cell whose entry in `texts` passes `test`, if any does."""
        for code, text in enumerate(texts):
            if test(text):
                row = int(np.argmax(self.distinct[0] == code))
                raise InputError(f"{self.describe(row)} {why}")

    def text(self, row: int) -> str:
        """Returns one cell as the user wrote it."""
        return spellings.cell_text(self._values[row]).strip()

    def describe(self, row: int) -> str:
        """Says where a cell is and what it holds."""
        text = self.text(row)
        return f"{self.table.place(row, self.name)}: {quoted(text) if text else 'the empty cell'}"


def all_numbers(table: Table) -> np.ndarray:
    """Returns a table that holds only numbers as an array."""
    columns = [Cells(table, name) for name in table.names]
    values = np.column_stack([cells.numbers() for cells in columns])
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        raise InputError(f"{columns[column].describe(row)} is not a number")
    return values
