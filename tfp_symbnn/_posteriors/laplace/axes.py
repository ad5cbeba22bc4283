"""The residual process of a table: slabs along its columns and its principal axes.

Random directions would share out the doubt among all the columns, whichever of them matter. Here
each axis has a slab beyond either end and one over each of its widest gaps, and the rows set their
steepness: it is how much the trained network's slope along that axis varies among them, with a
part of the slope itself. So a line is continued with some confidence, and a wave with none.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import gradients
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._posteriors.laplace import network
from tfp_symbnn._posteriors.laplace.residual import NO_END, RESOLUTION, Layout, Reading, Residual
from tfp_symbnn._posteriors.laplace.rows import Rows, Survey

_MOST_PRINCIPAL_AXES = 32
_GAPS = 4
_PROBES = 512
# From the variation of the network's slope to a slab's, under the largest of `ridges.SIZES`.
_IN_GAP, _BEYOND = 8.0, 20.0
_STEEPEST = 3.5  # Times the link's own slope.
_GRID = 1 / 16  # In standard deviations. A slab's ends are rounded to it, to give no row away.


def whole_rows(row: Any, columns: Any) -> list[Reading]:
    """Checks the argument `columns`, and returns the reading that takes all of a flat input."""
    shapes = [tuple(own.shape) for own in keras.tree.flatten(row)]
    if keras.tree.is_nested(row) or len(shapes[0]) != 2:
        checks.refuse("columns", "None, unless `x` is one array of shape (rows, columns)", columns)
    indices, width = np.asarray(columns), shapes[0][1]
    is_list = indices.ndim == 1 and indices.size and indices.dtype.kind in "iu"
    if not is_list or not np.isin(indices, range(width)).all():
        checks.refuse("columns", f"a list of indices from 0 to {width - 1}", columns)
    return [(0, 1, width)]


class AlongAxes(Layout):
    """Places a table's slabs by a sample of the rows. `Layout` narrows them by all the rows."""

    def __init__(self, rows: Rows, found: Survey, columns: Any, rng: np.random.Generator) -> None:
        sample, columns = found.sample, np.unique(columns)
        centre = sample.mean(axis=0)
        scales = np.where(np.ptp(sample, axis=0), sample.std(axis=0), 1)[columns]
        standard = (sample - centre)[:, columns] / scales
        axes, shares = _axes(standard)
        units = np.hypot((standard @ axes).std(axis=0), RESOLUTION)
        directions = np.zeros((len(centre), len(units)))
        directions[columns] = axes / scales[:, None] / units

        knots = np.array([*map(_knots, ((sample - centre) @ directions).T)])
        owners, places = np.nonzero(~np.isnan(knots))
        along = (_gradients(rows, sample, rng)[..., columns] * scales) @ (axes * units)
        bends = along.std(axis=1)[:, owners] * np.where(places < 2, _BEYOND, _IN_GAP)
        widths = list(map(len, found.spreads))
        trends, steepest = np.repeat([(own.trend, own.slope) for own in rows.links], widths, 0).T
        slopes = np.hypot(bends.T, trends * along.mean(axis=1).T[owners])
        slopes = np.minimum(slopes, _STEEPEST * steepest * np.concatenate(found.spreads))
        slopes *= shares[owners, None]

        self.residual = Residual([(0, 1, len(centre))], widths, slabs=len(owners))
        self.residual.centre.assign(centre)
        self.residual.directions.assign(directions[:, owners])
        self.residual.amplitudes.assign(slopes)
        self._start(knots[owners, places])

    def finish(self, spline_variance: float) -> list[np.ndarray]:
        """Returns the layer's final weights."""
        centre, directions, _, _, amplitudes = self.residual.get_weights()
        low, high = np.ceil(self._low / _GRID) * _GRID, np.floor(self._high / _GRID) * _GRID
        return [centre, directions, low, high, amplitudes]


def _axes(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the columns' own axes and the least principal ones, and how much each counts.

    Independent columns have principal axes too, which would lend one column's doubt to another. So
    an axis fades out within the variances that chance gives those (Marchenko and Pastur, 1967).
    """
    rows, columns = standard.shape
    count = _MOST_PRINCIPAL_AXES * (columns > 1)
    variances, axes = np.linalg.eigh(standard.T @ standard / rows)
    departures = abs(np.sqrt(abs(variances[:count])) - 1) / min(np.sqrt(columns / rows), 1)
    shares = np.r_[np.ones(columns), np.minimum(departures, 1) ** 4]
    return np.hstack([np.eye(columns), axes[:, :count]]), shares


def _knots(values: np.ndarray) -> np.ndarray:
    """Returns a point beyond each end, and the middles of the widest gaps, or NaN for too few."""
    levels = np.pad(np.unique(values), (0, _GAPS), mode="edge")
    widths = np.diff(levels)
    widest = np.argsort(widths)[-_GAPS:]
    middles = np.where(widths[widest] > 2 * _GRID, levels[widest] + widths[widest] / 2, np.nan)
    return np.r_[-NO_END, NO_END, middles]


def _gradients(rows: Rows, sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Returns (outputs, points, inputs), at points between rows, which see a step inside a gap."""
    one, other = sample[rng.integers(len(sample), size=(2, _PROBES))]
    points = one + rng.beta(0.5, 0.5, (_PROBES, 1)) * (other - one)
    points = ops.convert_to_tensor(points, keras.config.floatx())

    def run() -> list[Any]:
        outputs = network.linked(mean_outputs(rows.model, points), rows.links)
        means = [ops.mean(ops.reshape(own, [_PROBES, -1, own.shape[-1]]), 1) for own in outputs]
        return [ops.concatenate(means, axis=1)]

    (outputs,), pull = gradients.vjp(run, [points])
    return np.array([pull([0 * outputs + own])[0] for own in np.eye(outputs.shape[1])], float)
