"""The doubt that format 2 adds away from its training rows: a distance times a slope."""

from typing import NamedTuple

import numpy as np

_ROWS_IN_CACHE = 64
_STEEPEST = 2.0  # In output sds. Steeper slopes are ripples, or cancel between twin columns.
_KNEE = 3.0  # Where `NumberColumn` starts to compress.
_FARTHEST = 30.0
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

    def _to_nearest(self, dense: np.ndarray) -> np.ndarray:
        """Returns the distance to the nearest anchor, in which an input counts by its slope."""
        squares = self.slopes.astype(float) ** 2
        scale = np.sqrt(np.mean(squares / (squares.sum(axis=0) + 1e-30), axis=1))
        rows, anchors = dense * scale, self.anchors * scale
        return np.linalg.norm(rows - anchors[nearest(rows, anchors)], axis=1)


def nearest(rows: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Returns the index of each row's nearest anchor."""
    rows = np.column_stack([rows, np.ones(len(rows), rows.dtype)])
    anchors = np.vstack([anchors.T, -np.sum(anchors**2, axis=1) / 2])
    found = np.empty(len(rows), int)
    for start in range(0, len(rows), _ROWS_IN_CACHE):
        nearness = rows[start : start + _ROWS_IN_CACHE] @ anchors
        found[start : start + _ROWS_IN_CACHE] = nearness.argmax(axis=1)
    return found


def spread_of_draws(count: int) -> np.ndarray:
    """Returns each draw's multiple of the doubt. Most gaps are harmless, and a few are far off."""
    return _SPREADS[np.arange(count) // 2 % len(_SPREADS)]
