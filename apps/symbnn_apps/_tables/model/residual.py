"""The residual process: what the function may do where no training row lies.

It is a random sum of ridges along the numeric columns and the table's principal axes. Each ridge is
0 at every training row, so it keeps its prior: it rises beyond the last row, or is a tent over a
gap. Its slope is a share of how much the fitted function bends that way, and a little of its trend.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from symbnn_apps._tables.model.familiarity import PlainFeatures, find_voids
from symbnn_apps._tables.model.importance import column_effects
from symbnn_apps._tables.model.interface import block_rows
from symbnn_apps._tables.schema.columns import CategoryColumn, NumberColumn, uncompressed
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.schema.training_set import EncodedRows

_MOST_ROWS = 20_000
_MOST_AXES = 32
_GAPS = 4
_MARGIN = 0.05  # Of a column's range: how far beyond it the networks are still asked.
_NO_END = 1e30
_WILDEST = 90.0  # A compressed number counts up to here, which is 1e13 spreads out.
_GRID = 1 / 32
_SHRINKAGE = 1e-3
_BEND, _TREND = 1.0, 0.1
_BEYOND = 2.0  # A ridge that rows hold on one side only is so much steeper.
_KINK = 0.3  # The scale of a change in slope, which is shrunk more than the slope itself.
_FARTHEST = 4.0  # In sds. Along the axes, one extreme value is its own column's business.


class ResidualProcess(NamedTuple):
    """The ridges, and the trend that carries the mean beyond the rows.

    Attributes:
        ends: Shape (2, dense inputs): where the networks' inputs stop.
        trend: Shape (2, numbers, locations): the mean's slope below and above those, uncompressed.
        standard: Shape (2, features): the centre and spread of the `PlainFeatures`.
        axes: Shape (features, axes): their least principal axes.
        voids: What `find_voids` gives along those.
        edges: Shape (2, ridges, directions): the ridges' feet. The numbers come before the axes.
        slopes: Shape (directions, locations): the prior sd of a ridge's slope.
    """

    ends: np.ndarray
    trend: np.ndarray
    standard: np.ndarray
    axes: np.ndarray
    voids: np.ndarray
    edges: np.ndarray
    slopes: np.ndarray

    def split(self, schema: Schema, inputs: Inputs) -> tuple[Inputs, np.ndarray]:
        """Returns the rows as the networks read them, and what the trend adds to the locations."""
        inside = inputs._replace(dense=np.clip(inputs.dense, *self.ends))
        beyond = _straight(schema, inputs) - _straight(schema, inside)
        return inside, np.minimum(beyond, 0) @ self.trend[0] + np.maximum(beyond, 0) @ self.trend[1]

    def along_axes(self, features: np.ndarray) -> np.ndarray:
        """Returns (rows, axes)."""
        centre, spread = self.standard
        return np.clip((features - centre) / spread, -_FARTHEST, _FARTHEST) @ self.axes

    def heights(self, schema: Schema, inputs: Inputs) -> np.ndarray:
        """Returns (rows, ridges, directions)."""
        axes = self.along_axes(PlainFeatures(schema)(inputs))
        places = np.hstack([_straight(schema, inputs), axes])[:, None]
        heights = np.maximum(np.minimum(places - self.edges[0], self.edges[1] - places), 0)
        heights[:, :2] *= _BEYOND
        return heights


def fit_residual(data: EncodedRows, predict: Callable[[Inputs], np.ndarray]) -> ResidualProcess:
    """Surveys the training rows. `predict` gives the networks' locations."""
    schema, dense = data.schema, data.inputs.dense
    # A sample would miss the ends of a column, so it is joined by the rows that hold them.
    sample = np.random.default_rng(0).permutation(len(dense))[:_MOST_ROWS]
    data = data.take(np.unique(np.r_[sample, dense.argmin(axis=0), dense.argmax(axis=0)]))
    inputs, places = data.inputs, [place.start for _, place in schema.dense_slices()]
    ends = np.full((2, schema.dense_width), [[-_NO_END], [_NO_END]], np.float32)
    low, high = dense.min(axis=0)[places], dense.max(axis=0)[places]
    ends[:, places] = low - _MARGIN * (high - low), high + _MARGIN * (high - low)

    straight = _straight(schema, inputs)
    spreads = _spreads(straight)[:, None]
    fitted = np.vstack([predict(inputs.take(rows)) for rows in block_rows(inputs, schema.width)])
    line, trend = _trends(data, (straight - straight.mean(axis=0)) / spreads.T, fitted)
    bends = column_effects(
        schema, inputs, lambda x: predict(x) - _straight(schema, x) @ (line / spreads)
    )
    bends = bends[[not isinstance(column, CategoryColumn) for column in schema.columns]]
    variances = _BEND**2 * np.minimum(bends, fitted.var(axis=0)) + (_TREND * line) ** 2

    reader = PlainFeatures(schema)
    features = reader(inputs).astype(float)
    standard = np.stack([features.mean(axis=0), _spreads(features)])
    standard[1, reader.numbers :] = 0.5
    found = ResidualProcess(
        ends, trend / spreads, standard, np.eye(len(standard.T)), *np.zeros((3, 0))
    )
    clipped = found.along_axes(features)
    axes = np.linalg.eigh(clipped.T @ clipped)[1][:, : _MOST_AXES * (len(schema.columns) > 1)]
    along = clipped @ axes
    of_axes = axes[: reader.numbers].T ** 2 @ variances[: reader.numbers]
    return found._replace(
        axes=axes,
        voids=np.clip(find_voids(along.T, axes.shape[1]), -_NO_END, _NO_END),
        edges=np.reshape([*map(_edges, [*straight.T, *along.T])], (-1, 2, 2 + _GAPS)).transpose(
            1, 2, 0
        ),
        slopes=np.sqrt(np.vstack([variances / spreads**2, of_axes])),
    )


def _trends(data: EncodedRows, numbers: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns the slopes of the networks' function in the standardised numbers.

    The first are those of one plane, and the second those below and above each number's mean. So
    it does not matter which of the networks' layers carry a trend.
    """
    from sklearn.linear_model import Ridge

    count, places = numbers.shape[1], [place.start for _, place in data.schema.dense_slices()]
    design = data.design_matrix()
    others = design[:, np.setdiff1d(np.arange(design.shape[1]), places)]

    def slopes(*columns: np.ndarray) -> np.ndarray:
        x = sparse.hstack([sparse.csr_matrix(np.hstack(columns)), others], format="csr")
        ridge = Ridge(_SHRINKAGE * len(fitted), solver="lsqr", tol=1e-6).fit(
            x, fitted.astype(float)
        )
        return ridge.coef_.reshape(fitted.shape[1], -1).T

    middle, kinks, _ = np.split(slopes(numbers, _KINK * np.abs(numbers)), [count, 2 * count])
    return slopes(numbers)[:count], np.stack([middle - _KINK * kinks, middle + _KINK * kinks])


def _straight(schema: Schema, inputs: Inputs) -> np.ndarray:
    """Returns the numbers and the dates' trends, with no tail compressed."""
    numbers = schema.dense_slices()
    values = inputs.dense[:, [place.start for _, place in numbers]].astype(float)
    is_compressed = [isinstance(column, NumberColumn) for column, _ in numbers]
    return np.where(is_compressed, uncompressed(np.clip(values, -_WILDEST, _WILDEST)), values)


def _spreads(values: np.ndarray) -> np.ndarray:
    return np.where(np.ptp(values, axis=0), values.std(axis=0), 1)


def _edges(values: np.ndarray) -> np.ndarray:
    """Returns the feet of the ridges beyond both ends and over the widest gaps."""
    levels = np.pad(np.unique(values), (0, _GAPS), mode="edge")
    widest = np.argsort(np.diff(levels))[-_GAPS:]
    low, high = [-_NO_END, levels[-1], *levels[widest]], [levels[0], _NO_END, *levels[widest + 1]]
    # Rounded to a coarse grid, they give no row's place away.
    step = _GRID * 2 ** np.round(np.log2(np.std(values) + 1e-3))
    return step * np.stack([np.ceil(np.array(low) / step), np.floor(np.array(high) / step)])
