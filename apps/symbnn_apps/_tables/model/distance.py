"""The doubt that a row's distance from the training rows adds to a prediction.

Networks agree with each other in places where no row constrains them, so their disagreement is not
enough. A function that moves by g for each unit of an input among the data may be off by about g·d
at a distance d from them. That product is the standard deviation here. Between rows a straight
trend is nearly safe, so there g counts mostly the slope's departures from it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symbnn_apps._tables.schema.columns import NumberColumn
from symbnn_apps._tables.schema.schema import Inputs, Schema

_GAPS = 16
_MOST_ANCHORS = 1_000
_MOST_ANCHOR_NUMBERS = 200_000
_MOST_PROBES = 256
_MOST_PROBE_NUMBERS = 20_000_000
_ROWS_IN_CACHE = 64
_NUDGE = 0.2
_TREND_SHARE = 0.2
_STEEPEST = 2.0  # In output sds. Steeper slopes are ripples, or cancel between twin columns.
_FAMILIAR_SHARE = 0.95
_KNEE = 3.0  # Where `NumberColumn` starts to compress.
_FARTHEST = 30.0

# Multiples of slope · distance, chosen on gaps cut from training rows and on generated curves.
_BEYOND, _BETWEEN, _APART = 2.0, 1.75, 1.25
_SPREADS = np.array([0.6, 4.0, 0.0, 0.15, 1.2, 0.0, 0.3, 0.05])


class Distance(NamedTuple):
    """Where the training rows lie among the numeric inputs, and how fast the outputs move there.

    Attributes:
        slopes: Shape (inputs, locations): the root mean square slope of each output.
        bends: The same, with most of each input's linear trend taken out.
        sizes: Shape (locations,): each output's sd over the rows. No gap adds more doubt than that.
        ends: Shape (2, inputs): the least and the greatest value.
        gaps: Shape (2, gaps, inputs): the edges of the widest stretches without a value.
        compressed: Which inputs have compressed tails. Beyond the ends that is undone.
        anchors: Some of the training rows.
        usual: How far a training row may be from the nearest anchor, itself aside.
    """

    slopes: np.ndarray
    bends: np.ndarray
    sizes: np.ndarray
    ends: np.ndarray
    gaps: np.ndarray
    compressed: np.ndarray
    anchors: np.ndarray
    usual: np.ndarray

    def stddevs(self, dense: np.ndarray) -> np.ndarray:
        """Returns the doubt about each output, of shape (rows, locations).

        Three distances count: beyond an input's ends, between the edges of one of its gaps, and
        apart from every anchor, as an unseen combination of familiar values is.
        """
        between = np.zeros_like(dense)
        for low, high in zip(*self.gaps, strict=True):
            np.maximum(between, np.minimum(dense - low, high - dense), out=between)
        dense = dense.astype(float)
        inside = np.clip(dense, *self.ends)
        far, edge = (np.clip(x / _KNEE, -_FARTHEST, _FARTHEST) for x in (dense, inside))
        stretched = _KNEE * (np.sinh(far) - np.sinh(edge)) / np.cosh(edge)
        beyond = np.where(self.compressed, stretched, dense - inside)
        apart = np.maximum(self._to_nearest(inside) - self.usual, 0)
        among = (_BETWEEN * between) ** 2 + (_APART * apart[:, None]) ** 2
        among = np.minimum(among @ self.bends**2, self.sizes**2)
        slopes = np.minimum(self.slopes, _STEEPEST * self.sizes)
        return np.sqrt((_BEYOND * beyond) ** 2 @ slopes**2 + among)

    def _to_nearest(self, dense: np.ndarray, *, itself_aside: bool = False) -> np.ndarray:
        """Returns the distance to the nearest anchor, in which an input counts by its slope."""
        squares = self.slopes.astype(float) ** 2
        scale = np.sqrt(np.mean(squares / (squares.sum(axis=0) + 1e-30), axis=1))
        rows, anchors = dense * scale, self.anchors * scale
        return np.linalg.norm(rows - anchors[nearest(rows, anchors, itself_aside)], axis=1)


def nearest(rows: np.ndarray, anchors: np.ndarray, itself_aside: bool = False) -> np.ndarray:
    """Returns the index of each row's nearest anchor. `itself_aside` is for the anchors as rows."""
    rows = np.column_stack([rows, np.ones(len(rows), rows.dtype)])
    anchors = np.vstack([anchors.T, -np.sum(anchors**2, axis=1) / 2])
    found = np.empty(len(rows), int)
    for start in range(0, len(rows), _ROWS_IN_CACHE):
        nearness = rows[start : start + _ROWS_IN_CACHE] @ anchors
        if itself_aside:
            np.fill_diagonal(nearness[:, start:], -np.inf)
        found[start : start + _ROWS_IN_CACHE] = nearness.argmax(axis=1)
    return found


def spread_of_draws(count: int) -> np.ndarray:
    """Returns each draw's multiple of the doubt. Most gaps are harmless, and a few are far off."""
    return _SPREADS[np.arange(count) // 2 % len(_SPREADS)]


def measure_distance(
    schema: Schema, inputs: Inputs, predict: Callable[[Inputs], np.ndarray], seed: int
) -> Distance | None:
    """Surveys the training rows, if they have numeric inputs. `predict` gives (rows, locations)."""
    dense, width = inputs.dense, schema.dense_width
    if not width:
        return None
    order = np.random.default_rng(seed).permutation(len(dense))
    probes = inputs.take(order[: np.clip(_MOST_PROBE_NUMBERS // width**2, 8, _MOST_PROBES)])
    compressed = np.zeros(width, bool)
    for column, place in schema.dense_slices():
        compressed[place] = isinstance(column, NumberColumn)
    found = Distance(
        *_slopes_and_bends(probes, dense, predict),
        predict(inputs.take(order[:_MOST_PROBES])).std(axis=0),
        np.stack([dense.min(axis=0), dense.max(axis=0)]),
        np.stack([_widest_gaps(column) for column in dense.T], axis=-1),
        compressed,
        dense[order[: min(_MOST_ANCHORS, _MOST_ANCHOR_NUMBERS // width)]],
        np.zeros(()),
    )
    distances = found._to_nearest(found.anchors, itself_aside=True)
    return found._replace(usual=np.array(np.quantile(distances, _FAMILIAR_SHARE)))


def _slopes_and_bends(
    probes: Inputs, dense: np.ndarray, predict: Callable[[Inputs], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Takes the steeper of two measures: nudges see ripples, and leaps see a step inside a gap."""
    before, slopes, bends = predict(probes), [], []
    rng = np.random.default_rng(0)

    def changes(index: int, moved: np.ndarray) -> np.ndarray:
        changed = probes.dense.copy()
        changed[:, index] = moved
        return predict(probes._replace(dense=changed)) - before

    for index, column in enumerate(dense.T):
        own, values = probes.dense[:, index], np.unique(column)
        # Both moves end on values that training saw: the network means nothing elsewhere.
        nudged = values[np.minimum(np.searchsorted(values, own + _NUDGE), len(values) - 1)]
        moves = np.stack([nudged, rng.choice(values, len(own))])
        rises, runs = np.stack([changes(index, moved) for moved in moves]), (moves - own)[..., None]
        lengths = np.sum(runs**2, axis=1) + 1e-6
        trend = np.sum(rises[1] * runs[1], axis=0) / lengths[1]
        slopes.append(np.max(np.sum(rises**2, axis=1) / lengths, axis=0))
        departure = np.max(np.sum((rises - trend * runs) ** 2, axis=1) / lengths, axis=0)
        bends.append(departure + (_TREND_SHARE * trend) ** 2)
    return np.sqrt(slopes, dtype=np.float32), np.sqrt(bends, dtype=np.float32)


def _widest_gaps(column: np.ndarray) -> np.ndarray:
    values = np.pad(np.unique(column), (0, _GAPS), mode="edge")
    widest = np.argsort(np.diff(values))[-_GAPS:]
    return np.stack([values[widest], values[widest + 1]])
