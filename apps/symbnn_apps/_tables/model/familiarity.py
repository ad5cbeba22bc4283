"""Telling which rows are unlike the training rows, and why.

Each of two tests lets about 0.3% of rows like the training rows fail. The first looks at one
column at a time, and the second at the distance to the nearest training row.
"""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from symbnn_apps._tables.model.distance import nearest
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs, Schema

_FALSE_ALARMS = 0.003
_TAIL_VALUES = 10  # The values next to an edge, which show how fast they thin out.
_TAIL_SLACK = 1.25  # For tails that are longer than those values show.
_LEAST_MARGIN = 0.05  # As a share of the column's range.

_REFERENCE_ROWS = 1_000
_CALIBRATION_ROWS = 4_000
_FOLDS = 5
_MOST_FEATURES = 256
_COMMON_SHARE = 0.02  # Rarer categories are left out of combinations, which they would swamp.
_RIDGE = 0.02  # No direction is stretched to more than seven times its length.
_SLACK = 1.15
_LEAST_DISTANCE = 0.75
_ROWS_IN_BLOCK = 2_048


class Neighbours(NamedTuple):
    """Some training rows, in a space where their features are uncorrelated and of one spread."""

    centre: np.ndarray
    scale: np.ndarray
    whitening: np.ndarray
    rows: np.ndarray

    @classmethod
    def learn(cls, features: np.ndarray, numbers: int) -> "Neighbours":
        """Learns from shuffled rows, whose first `numbers` features are not marks of categories."""
        centre, scale = features.mean(axis=0), features.std(axis=0)
        scale[numbers:] = 0.5
        scale[scale == 0] = 1
        rows = np.clip((features - centre) / scale, -4, 4)
        variances, directions = np.linalg.eigh(rows.T @ rows / len(rows))
        whitening = directions / np.sqrt(variances + _RIDGE)
        return cls(centre, scale, whitening, rows[:_REFERENCE_ROWS] @ whitening)

    def offsets(self, features: np.ndarray) -> np.ndarray:
        """Returns the step to each row from its nearest neighbour."""
        # One extreme value is the other test's business.
        rows = np.clip((features - self.centre) / self.scale, -4, 4) @ self.whitening
        return rows - self.rows[nearest(rows, self.rows)]


@dataclasses.dataclass
class FamiliarRegion:
    """What a model remembers of where its training rows lay.

    Attributes:
        schema: The model's columns.
        voids: Rows of (index among the numbers and dates, low, high): the stretches of scaled
            values that training did not come near. Those beyond the range have an infinite end.
        neighbours: Some of the training rows.
        reach: The distance from them beyond which a row is an unseen combination.
    """

    schema: Schema
    voids: np.ndarray
    neighbours: Neighbours
    reach: float

    @classmethod
    def learn(cls, schema: Schema, inputs: Inputs) -> "FamiliarRegion":
        """Learns from the encoded training rows."""
        numbers = schema.dense_slices()
        voids: list[tuple[int, float, float]] = []
        for index, (column, place) in enumerate(numbers):
            values = inputs.dense[:, place.start]
            values = values[inputs.dense[:, place.stop - 1] == 0] if column.gaps else values
            voids += [(index, *ends) for ends in _voids(values, _FALSE_ALARMS / 2 / len(numbers))]

        order = np.random.default_rng(0).permutation(len(inputs.dense))
        features = _Features(schema)(inputs.take(order[: _FOLDS * _CALIBRATION_ROWS]))
        distances: list[float] = []
        folds = np.arange(len(features)) % _FOLDS
        for fold in range(min(_FOLDS, len(features))):
            if len(distances) < _CALIBRATION_ROWS:
                others = Neighbours.learn(features[folds != fold], len(numbers))
                distances += np.linalg.norm(
                    others.offsets(features[folds == fold]), axis=1
                ).tolist()
        # A few rows cannot show how far the farthest 0.3% lie.
        slack = _SLACK + 10 / len(distances)
        reach = slack * np.quantile(distances, 1 - _FALSE_ALARMS, method="higher")
        neighbours = Neighbours.learn(features, len(numbers))
        return cls(schema, np.reshape(voids, (-1, 3)), neighbours, max(reach, _LEAST_DISTANCE))

    def reasons(self, inputs: Inputs) -> np.ndarray:
        """Returns for each row one reason why it is unfamiliar, or "", as an array of objects."""
        reasons = np.full(len(inputs.dense), "", object)
        if len(self.schema.columns) > 1:
            self._mark_combinations(inputs, reasons)
        numbers = self.schema.dense_slices()
        # A plainer reason overwrites a subtler one, and an earlier column's a later one's.
        for index, low, high in sorted(self.voids[::-1].tolist(), key=lambda v: np.isinf(v).any()):
            column, place = numbers[int(index)]
            values = inputs.dense[:, place.start]
            rows = (low < values) & (values < high)
            if column.gaps:
                rows &= inputs.dense[:, place.stop - 1] == 0
            kind = "out of range" if np.isinf([low, high]).any() else "in a gap"
            reasons[rows] = f"{kind}: {column.name}"
        for category, codes in zip(self.schema.categories, inputs.codes.T, strict=True):
            reasons[codes == UNKNOWN] = f"unseen category: {category.name}"
        return reasons

    def _mark_combinations(self, inputs: Inputs, reasons: np.ndarray) -> None:
        features = _Features(self.schema)
        names, owners = np.unique(features.names, return_inverse=True)
        texts: dict[tuple[str, ...], str] = {}  # Rows share their texts, which saves memory.
        for start in range(0, len(reasons), _ROWS_IN_BLOCK):
            block = inputs.take(slice(start, start + _ROWS_IN_BLOCK))
            offsets = self.neighbours.offsets(features(block))
            far = np.flatnonzero(np.linalg.norm(offsets, axis=1) > self.reach)
            # How much a change in each column would shorten the distance.
            pulls = np.abs(offsets[far] @ self.neighbours.whitening.T) @ np.eye(len(names))[owners]
            for row, pair in zip(far, np.sort(np.argsort(pulls)[:, -2:]), strict=True):
                key = tuple(names[pair])
                text = "unseen combination: " + " and ".join(key)
                reasons[start + row] = texts.setdefault(key, text)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Returns what `from_arrays` reads."""
        arrays = {"voids": self.voids, "reach": np.array(self.reach), **self.neighbours._asdict()}
        return {f"familiar_{name}": array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, schema: Schema, arrays: Mapping[str, np.ndarray]) -> "FamiliarRegion":
        """Rebuilds the object from a model's arrays."""
        neighbours = Neighbours(*(arrays[f"familiar_{name}"] for name in Neighbours._fields))
        return cls(schema, arrays["familiar_voids"], neighbours, float(arrays["familiar_reach"]))


class _Features:
    """Picks what combinations are judged on: numbers, dates' trends, and common categories."""

    def __init__(self, schema: Schema) -> None:
        numbers = schema.dense_slices()[:_MOST_FEATURES]
        starts = schema.category_starts()
        marks = [
            (index, starts[column.name] + code, column.name)
            for index, column in enumerate(schema.categories)
            for code, share in enumerate(column.shares())
            if share >= _COMMON_SHARE or code == 0
        ][: _MOST_FEATURES - len(numbers)]
        self.names = [column.name for column, _ in numbers] + [name for *_, name in marks]
        self._dense = [place.start for _, place in numbers]
        self._columns, self._codes = [mark[0] for mark in marks], [mark[1] for mark in marks]

    def __call__(self, inputs: Inputs) -> np.ndarray:
        marks = inputs.codes[:, self._columns] == self._codes
        return np.hstack([inputs.dense[:, self._dense], marks], dtype=np.float32)


def _voids(values: np.ndarray, chance: float) -> list[tuple[float, float]]:
    """Returns the stretches beyond and between the values that a new one has little `chance` of."""
    levels, counts = np.unique(values.astype(float), return_counts=True)
    if not len(levels):
        return []
    least = _LEAST_MARGIN * (np.ptp(np.quantile(values, [0.01, 0.99])) or np.ptp(levels) or 1.0)
    odds = max(1.0, 1 / (chance * (len(values) + 1)))

    def margin(edge: int, side: int) -> float:
        """How far new values may pass `levels[edge]`, if they thin out exponentially."""
        behind = np.abs(levels[edge::-side][: _TAIL_VALUES + 1] - levels[edge])
        # A value that recurs, with no thinning towards it, is a bound or a level.
        if len(behind) == 1 or counts[edge] >= max(_TAIL_VALUES, counts[edge - side] / 2):
            return least
        excess = (behind[-1] - behind[:-1]).sum()
        reach = _TAIL_SLACK * excess * (odds ** (1 / (len(behind) - 1)) - 1)
        return min(max(least, reach), 2 * np.ptp(levels))

    voids = [(-np.inf, levels[0] - margin(0, -1)), (levels[-1] + margin(-1, 1), np.inf)]
    for index in np.flatnonzero(np.diff(levels) > 2 * least).tolist():
        low, high = levels[index] + margin(index, 1), levels[index + 1] - margin(index + 1, -1)
        # Between the few values of a tail, only a stretch of twice the range is a gap.
        in_tail = min(counts[: index + 1].sum(), counts[index + 1 :].sum()) < _TAIL_VALUES
        if high - low > in_tail * 2 * least / _LEAST_MARGIN:
            voids.append((low, high))
    return voids
