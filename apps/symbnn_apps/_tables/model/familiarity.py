"""Telling which rows are unlike the training rows, and why.

A row is unfamiliar where one of its numbers, or its place along a principal axis of the posterior's
slabs, lies in a stretch that training did not come near. Each of the two tests lets about 0.3% of
rows like the training rows fail.
"""

from collections.abc import Iterable

import numpy as np

from symbnn_apps._tables.schema.columns import UNKNOWN, Column
from symbnn_apps._tables.schema.schema import Inputs, Schema

_FALSE_ALARMS = 0.003
_TAIL_VALUES = 10  # The values next to an edge, which show how fast they thin out.
_TAIL_SLACK = 1.25  # For tails that are longer than those values show.
_LEAST_MARGIN = 0.05  # As a share of the column's range.
_MOST_FEATURES = 256
_COMMON_SHARE = 0.02  # Rarer categories are left out of combinations, which they would swamp.


class PlainFeatures:
    """Picks what combinations are judged on: numbers, dates' trends, and common categories.

    Attributes:
        places: Where they stand among the dense inputs and then the categories' marks.
    """

    def __init__(self, schema: Schema) -> None:
        numbers = schema.dense_slices()[:_MOST_FEATURES]
        starts = schema.category_starts()
        marks = [
            (index, starts[column.name] + code, column.name)
            for index, column in enumerate(schema.categories)
            for code, share in enumerate(column.shares())
            if share >= _COMMON_SHARE or code == 0
        ][: _MOST_FEATURES - len(numbers)]
        names = [column.name for column, _ in numbers] + [name for *_, name in marks]
        self._names, self._owners = np.unique(names, return_inverse=True)
        self._dense = [place.start for _, place in numbers]
        self._columns, self._codes = [mark[0] for mark in marks], [mark[1] for mark in marks]
        self.places = self._dense + [schema.dense_width + code for code in self._codes]

    def __call__(self, inputs: Inputs) -> np.ndarray:
        marks = inputs.codes[:, self._columns] == self._codes
        return np.hstack([inputs.dense[:, self._dense], marks], dtype=np.float32)

    def combinations(self, pulls: np.ndarray) -> list[str]:
        """Names the two columns that pull most, in each row of (rows, features)."""
        pairs = np.argsort(pulls @ np.eye(len(self._names))[self._owners])[:, -2:]
        return ["unseen combination: " + " and ".join(self._names[np.sort(own)]) for own in pairs]


def find_voids(columns: Iterable[np.ndarray], count: int, floor: float = 0.0) -> np.ndarray:
    """Returns rows of (index among the `count` columns, low, high).

    They are the stretches of values that training did not come near. Those beyond a column's range
    have an infinite end. Each keeps at least `floor` away from the values.
    """
    chance = _FALSE_ALARMS / 2 / max(count, 1)
    voids = [
        (i, *ends) for i, values in enumerate(columns) for ends in _voids(values, chance, floor)
    ]
    return np.reshape(voids, (-1, 3))


def column_voids(schema: Schema, inputs: Inputs) -> np.ndarray:
    """Returns the voids of the numbers and dates, as they are scaled."""
    numbers = schema.dense_slices()
    columns = (inputs.dense[_present(column, inputs, own), own.start] for column, own in numbers)
    return find_voids(columns, len(numbers))


def mark_columns(
    reasons: np.ndarray, schema: Schema, voids: np.ndarray, inputs: Inputs
) -> np.ndarray:
    """Writes into `reasons`, and returns it, wherever a single column is unfamiliar."""
    numbers = schema.dense_slices()
    # A plainer reason overwrites a subtler one, and an earlier column's a later one's.
    for index, low, high in sorted(voids[::-1].tolist(), key=lambda void: np.isinf(void).any()):
        column, place = numbers[int(index)]
        values = inputs.dense[:, place.start]
        rows = (low < values) & (values < high) & _present(column, inputs, place)
        kind = "out of range" if np.isinf([low, high]).any() else "in a gap"
        reasons[rows] = f"{kind}: {column.name}"
    for category, codes in zip(schema.categories, inputs.codes.T, strict=True):
        reasons[codes == UNKNOWN] = f"unseen category: {category.name}"
    return reasons


def _present(column: Column, inputs: Inputs, place: slice) -> np.ndarray:
    return (inputs.dense[:, place.stop - 1] == 0) | (not column.gaps)


def _voids(values: np.ndarray, chance: float, floor: float) -> list[tuple[float, float]]:
    """Returns the stretches beyond and between the values that a new one has little `chance` of."""
    levels, counts = np.unique(values.astype(float), return_counts=True)
    if not len(levels):
        return []
    least = _LEAST_MARGIN * (np.ptp(np.quantile(values, [0.01, 0.99])) or np.ptp(levels) or 1.0)
    least = max(least, floor)
    odds = max(1.0, 1 / (chance * (len(values) + 1)))

    def margin(edge: int, side: int) -> float:
        """How far new values may pass `levels[edge]`, if they thin out exponentially."""
        behind = np.abs(levels[edge::-side][: _TAIL_VALUES + 1] - levels[edge])
        # A value that recurs, with no thinning towards it, is a bound or a level.
        if len(behind) == 1 or counts[edge] >= max(_TAIL_VALUES, counts[edge - side] / 2):
            return least
        excess = (behind[-1] - behind[:-1]).sum()
        reach = _TAIL_SLACK * excess * (odds ** (1 / (len(behind) - 1)) - 1)
        return max(min(max(least, reach), 2 * np.ptp(levels)), floor)

    voids = [(-np.inf, levels[0] - margin(0, -1)), (levels[-1] + margin(-1, 1), np.inf)]
    for index in np.flatnonzero(np.diff(levels) > 2 * least).tolist():
        low, high = levels[index] + margin(index, 1), levels[index + 1] - margin(index + 1, -1)
        # Between the few values of a tail, only a stretch of twice the range is a gap.
        in_tail = min(counts[: index + 1].sum(), counts[index + 1 :].sum()) < _TAIL_VALUES
        if high - low > in_tail * 2 * least / _LEAST_MARGIN:
            voids.append((low, high))
    return voids
