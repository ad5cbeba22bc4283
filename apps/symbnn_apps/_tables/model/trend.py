"""Carrying the fitted function beyond the training rows, along a line in each number."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from symbnn_apps._tables.model.features import with_contrasts
from symbnn_apps._tables.model.interface import block_rows
from symbnn_apps._tables.schema.columns import NumberColumn, uncompressed
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.schema.training_set import EncodedRows

_MARGIN = 0.05  # Of a column's range: how far beyond it the networks are still asked.
_NO_END = 1e30
_WILDEST = 90.0  # A compressed number counts up to here, which is 1e13 spreads out.
_SHRINKAGE = 1e-3
_KINK = 0.3  # The scale of a change in slope, which is shrunk more than the slope itself.


class Trend(NamedTuple):
    """Where the networks' inputs stop, and how the locations go on from there.

    Attributes:
        ends: Shape (2, dense inputs).
        reach: Shape (2, contrasts): where those stop. They magnify an unseen combination wildly.
        slopes: Shape (2, numbers, locations): below and above the ends, on the uncompressed scale.
    """

    ends: np.ndarray
    reach: np.ndarray
    slopes: np.ndarray

    def split(self, schema: Schema, inputs: Inputs) -> tuple[Inputs, Inputs, np.ndarray]:
        """Returns the rows cut off at the ends, the rows uncompressed beyond, and the rise."""
        inside = inputs._replace(dense=np.clip(inputs.dense, *self.ends))
        edge, dense = _straight(schema, inside), inside.dense.astype(float)
        beyond = _straight(schema, inputs) - edge
        stretch = _straight(schema, inside._replace(dense=dense + 0.01)) - edge
        dense[:, _places(schema)] += beyond * 0.01 / np.maximum(stretch, 0.01)
        rise = np.minimum(beyond, 0) @ self.slopes[0] + np.maximum(beyond, 0) @ self.slopes[1]
        return inside, inputs._replace(dense=dense), rise


def fit_trend(
    data: EncodedRows, contrasts: np.ndarray, predict: Callable[[Inputs], np.ndarray]
) -> Trend:
    """Fits a line to the networks' locations on each side of each number's mean.

    So it does not matter which of their layers carry a trend. Logits get none, since it would make
    a classifier surest where it has seen nothing.
    """
    from sklearn.linear_model import Ridge

    schema, inputs, places = data.schema, data.inputs, _places(data.schema)
    dense = with_contrasts(inputs.dense, contrasts)
    margins = _MARGIN * np.ptp(dense, axis=0)
    ends = np.stack([dense.min(axis=0) - margins, dense.max(axis=0) + margins])
    ends, reach = np.hsplit(ends, [schema.dense_width])
    ends[:, np.setdiff1d(range(schema.dense_width), places).astype(int)] = [[-_NO_END], [_NO_END]]
    if schema.classes:
        return Trend(ends, reach, np.zeros((2, len(places), schema.locations)))

    numbers, design = _straight(schema, inputs), data.design_matrix()
    spreads = np.where(np.ptp(numbers, axis=0), numbers.std(axis=0), 1)
    numbers = (numbers - numbers.mean(axis=0)) / spreads
    lines = sparse.csr_matrix(np.hstack([numbers, _KINK * np.abs(numbers)]))
    x = sparse.hstack([lines, design[:, np.setdiff1d(range(schema.width), places)]], format="csr")
    fitted = np.vstack([predict(inputs.take(rows)) for rows in block_rows(inputs, schema.width)])
    ridge = Ridge(_SHRINKAGE * len(fitted), solver="lsqr", tol=1e-6).fit(x, fitted.astype(float))
    slopes = ridge.coef_.reshape(schema.locations, -1).T
    middle, kinks, _ = np.split(slopes, [len(places), 2 * len(places)])
    return Trend(
        ends, reach, np.stack([middle - _KINK * kinks, middle + _KINK * kinks]) / spreads[:, None]
    )


def _places(schema: Schema) -> list[int]:
    return [place.start for _, place in schema.dense_slices()]


def _straight(schema: Schema, inputs: Inputs) -> np.ndarray:
    """Returns the numbers and the dates' trends, with no tail compressed."""
    values = inputs.dense[:, _places(schema)].astype(float)
    is_compressed = [isinstance(column, NumberColumn) for column, _ in schema.dense_slices()]
    return np.where(is_compressed, uncompressed(np.clip(values, -_WILDEST, _WILDEST)), values)
