"""Inputs that the network derives from a table's numbers: contrasts and waves."""

from typing import Any

import numpy as np

_MINOR_VARIANCE = 0.05
_LEAST_VARIANCE = 1e-4  # Limits how far a contrast is magnified.
_ROUNDING_VARIANCE = 1e-9
_MOST_CONTRASTS = 16
_MOST_COLUMNS = 200
_MOST_ROWS = 20_000
_FEWEST_ROWS_PER_COLUMN = 10
_WAVE_HEIGHT = 0.3


def find_contrasts(dense: np.ndarray) -> np.ndarray:
    """Returns a kernel, with its bias as the last row, that magnifies the minor principal axes.

    Where columns nearly repeat each other the signal may lie in their small differences, which
    gradient descent is very slow to find and a prior on the weights forbids.
    """
    rows, columns = dense.shape
    if not 2 <= columns <= min(_MOST_COLUMNS, rows / _FEWEST_ROWS_PER_COLUMN):
        return np.zeros((columns + 1, 0), np.float32)
    sample = dense[:: 1 + rows // _MOST_ROWS].astype(float)
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    spread[spread == 0] = 1
    variances, axes = np.linalg.eigh(np.cov((sample - centre) / spread, rowvar=False))
    minor = np.flatnonzero((variances > _ROUNDING_VARIANCE) & (variances < _MINOR_VARIANCE))
    minor = minor[-_MOST_CONTRASTS:]
    kernel = axes[:, minor] / np.sqrt(variances[minor] + _LEAST_VARIANCE) / spread[:, None]
    return np.vstack([kernel, -centre @ kernel]).astype(np.float32)


def with_contrasts(dense: Any, contrasts: np.ndarray, ops: Any = np) -> Any:
    """Appends each row's contrasts, with their tails compressed. `ops` is as for `waves`."""
    if not contrasts.size:
        return dense
    found = 3 * ops.arcsinh((dense @ contrasts[:-1] + contrasts[-1]) / 3)
    return ops.concatenate([dense, found], axis=1)


def waves(inputs: Any, frequencies: Any, ops: Any = np) -> Any:
    """Returns two waves, a quarter turn apart, for each entry of `frequencies` (inputs, count).

    These are the periodic inputs of Gorishniy et al. (2022), which let a small network follow sharp
    detail. Each half wave is a parabola, which is near a sine and far cheaper. The result has the
    shape (rows, inputs · 2 · count), and `ops` is `numpy` or `keras.ops`. Both arguments may have
    a further last axis, which the result keeps.
    """
    columns, count = frequencies.shape[:2]
    turns = inputs[:, :columns, None] * frequencies
    turns = ops.concatenate([turns, turns + 0.25], axis=2)
    turns = turns - ops.floor(turns + 0.5)
    heights = _WAVE_HEIGHT * turns * (8 - 16 * ops.abs(turns))
    return ops.reshape(heights, (-1, columns * 2 * count, *inputs.shape[2:]))
