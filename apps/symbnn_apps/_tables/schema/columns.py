"""The three kinds of input column, and how each becomes inputs of the network.

Every field is saved with a model, so a change here needs a new format version.
"""

import dataclasses
from typing import ClassVar

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.spellings import TRUTHS, other_spellings
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps._tables.reading.times import YEAR_DAYS, is_stopwatch

MAX_CATEGORIES = 10_000
UNKNOWN = -1  # The code of a category that training never saw.
_OWN_INPUTS = 1_000  # Rarer categories than these share one input.
_POOL = "\0"  # The label of all the rare values together, which a saved model must not name.
_FEWEST_ROWS = 5
_FEW_VALUES = 10
_GAP_MARK = 13  # The last of the calendar's features.
_SHORT_DAYS = 3 / 24  # Times that are all this early are more likely durations.
_KNEE = 3.0  # Standard deviations beyond which a number is compressed like its logarithm.


def centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    """Returns a mean and standard deviation that outliers do not move."""
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
    # The middle 80% of a Gaussian spans 2.56 standard deviations.
    spread = (high - low) / 2.56
    if spread == 0:  # Mostly one value: the others set the scale.
        spread = np.median(np.abs(values[values != median] - median)) / 2.56
    return float(median), float(spread)


def uncompressed(inputs: np.ndarray) -> np.ndarray:
    """Takes a number's inputs to its distance from the centre, in spreads."""
    return _KNEE * np.sinh(inputs / _KNEE)


@dataclasses.dataclass
class NumberColumn:
    """A number, scaled and with its tails compressed.

    Attributes:
        gaps: Whether training met missing values, which are then the median, with an input
            that marks them. Otherwise a missing value stays NaN.
    """

    kind: ClassVar[str] = "number"
    name: str
    unit: str
    centre: float
    spread: float
    gaps: bool

    def read(self, cells: Cells) -> np.ndarray:
        """Returns one value for each row, NaN where there is none."""
        return cells.numbers(self.unit)

    @property
    def width(self) -> int:
        return 1 + self.gaps

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Returns inputs of shape (rows, width)."""
        scaled = _KNEE * np.arcsinh((values - self.centre) / self.spread / _KNEE)
        parts = [np.nan_to_num(scaled), np.isnan(values)] if self.gaps else [scaled]
        return np.column_stack(parts)

    def decode(self, inputs: np.ndarray) -> np.ndarray:
        """Undoes `encode`."""
        values = self.centre + self.spread * uncompressed(inputs[:, 0].astype(float))
        return np.where(self.gaps & (inputs[:, -1] == 1), np.nan, values)


@dataclasses.dataclass
class DateColumn:
    """A date as a trend, a season, a weekday and a time of day.

    Attributes:
        order: How the training file ordered day, month and year, if that mattered.
        parts: Indices of the calendar features that varied in training.
        unit: For times of day, which may be short durations, how training wrote them.
    """

    kind: ClassVar[str] = "date"
    name: str
    order: str | None
    centre: float
    spread: float
    parts: list[int]
    unit: str = ""

    def read(self, cells: Cells) -> np.ndarray:
        """Returns days since 1970, NaN where there is no date."""
        if self.unit:
            is_short = self.centre + 2 * self.spread < _SHORT_DAYS
            cells.check_durations(self.unit, lambda text: is_short or is_stopwatch(text))
        return cells.days(self.order, (self.centre, self.spread))[0]

    @property
    def width(self) -> int:
        return 1 + len(self.parts)

    @property
    def gaps(self) -> bool:
        return _GAP_MARK in self.parts

    def encode(self, days: np.ndarray) -> np.ndarray:
        """Returns inputs of shape (rows, width)."""
        trend = (days - self.centre) / self.spread
        trend = np.nan_to_num(trend) if self.gaps else trend
        return np.column_stack([trend, calendar(days)[:, self.parts]])

    def decode(self, inputs: np.ndarray) -> np.ndarray:
        """Undoes `encode`."""
        days = self.centre + self.spread * inputs[:, 0].astype(float)
        return np.where(self.gaps & (inputs[:, -1] == 1), np.nan, days)


def calendar(days: np.ndarray) -> np.ndarray:
    """Returns waves of one year, one day and half a day, seven weekday marks and a gap mark."""
    turns = [np.floor(days) / YEAR_DAYS, days % 1, 2 * days % 1]
    waves = [wave(2 * np.pi * turn) for turn in turns for wave in (np.sin, np.cos)]
    weekdays = [np.floor(days) % 7 == weekday for weekday in range(7)]
    return np.nan_to_num(np.column_stack([*waves, *weekdays, np.isnan(days)]))


@dataclasses.dataclass
class CategoryColumn:
    """A label, with one input for each value. The label "" stands for a missing cell.

    Attributes:
        labels: The commonest first. If the last is `_POOL`, it takes every other value.
        counts: Training rows with each label, which are none if its rows were held out or
            were too few. Those few train as the commonest label, so no weight is theirs alone.
    """

    kind: ClassVar[str] = "category"
    name: str
    labels: list[str]
    counts: list[int]

    def read(self, cells: Cells) -> np.ndarray:
        """Returns each row's index in `labels`, `UNKNOWN`, or NaN for a missing cell."""
        codes, labels = cells.labels()
        known = label_indices(self.labels)
        other = known.get(_POOL, UNKNOWN)
        return np.array([known.get(label, other) for label in labels], dtype=float)[codes]

    @property
    def width(self) -> int:
        return min(len(self.labels), _OWN_INPUTS + 1)

    @property
    def gaps(self) -> bool:
        return "" in self.labels

    def encode(self, indices: np.ndarray) -> np.ndarray:
        """Returns for each row which of the `width` inputs is 1, or `UNKNOWN`."""
        missing = self.labels.index("") if self.gaps else UNKNOWN
        return np.minimum(np.nan_to_num(indices, nan=missing), _OWN_INPUTS).astype(np.int32)

    def shares(self) -> np.ndarray:
        """Returns the share of training rows in which each input is 1."""
        counts = np.bincount(self.encode(np.arange(len(self.labels))), self.counts)
        return counts / counts.sum()

    def placed(self, inputs: np.ndarray, offset: int) -> np.ndarray:
        """Returns `Inputs.codes`. An input that no training row had counts as `UNKNOWN`."""
        return np.where(
            (inputs == UNKNOWN) | (self.shares()[inputs] == 0), UNKNOWN, inputs + offset
        )


Column = NumberColumn | DateColumn | CategoryColumn


def label_indices(labels: list[str]) -> dict[str, float]:
    """Returns the index that each spelling of the labels stands for, and NaN for ""."""
    known = {label: index for index, label in enumerate(labels)} | {"": np.nan}
    truths = {TRUTHS.get(label): index for label, index in known.items() if label.strip(_POOL)}
    if set(truths) == {0, 1}:  # Programs differ in how they write true and false.
        known = {label: truths[truth] for label, truth in TRUTHS.items()} | known
    return {o: index for label, index in known.items() for o in other_spellings(label)} | known


def category_column(cells: Cells, rows: np.ndarray, *, asked_for: bool) -> CategoryColumn:
    """Counts the labels in the chosen `rows`, and refuses a column of identifiers."""
    codes, labels = cells.labels()
    counts = np.bincount(codes[rows], minlength=len(labels))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    found = f"{cells.table.source}, column {quoted(cells.name)} has {len(order):,} different values"
    if len(order) > MAX_CATEGORIES:
        raise InputError(f"{found}, and the limit is {MAX_CATEGORIES:,}; leave it out with --drop")
    if not asked_for and len(order) > max(20, counts.sum() / 2):
        raise InputError(
            f"{found} that are not numbers or dates, such as {quoted(cells.text(rows[0]))}; "
            "leave it out with --drop, or keep it with --categorical"
        )
    return CategoryColumn(cells.name, [labels[index] for index in order], counts[order].tolist())


def pooled(column: CategoryColumn, *, asked_for: bool) -> CategoryColumn:
    """Returns the column with its rare labels as one. A label of one row would give that row away.

    A few labels, or those that the user asked for, are taken for the levels of a trial, however
    small. Many may be people's names, so each needs more rows.
    """
    kept = dict(zip(column.labels, column.counts, strict=True))
    fewest = 2 if asked_for or len(kept) <= _FEW_VALUES else _FEWEST_ROWS
    if rare := [label for label, count in kept.items() if label and count < fewest]:
        count = sum(map(kept.pop, rare))
        kept[_POOL] = count if count >= _FEWEST_ROWS else 0
    if kept.get("") == 1:
        del kept[""]
    return CategoryColumn(column.name, list(kept), list(kept.values()))
