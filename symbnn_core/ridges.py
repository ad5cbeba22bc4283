"""The ridges of a residual process, computed alike on NumPy arrays and on tensors."""

from typing import Any

import numpy as np

SIZES = np.array([1 / 25, 1 / 5, 1])
"""What may multiply all the slabs of one function of a table's columns, with these `CHANCES`.

The prior has a heavy tail, since most gaps are harmless and a few hide a jump.
"""
CHANCES = np.array([4, 2, 1]) / 7


def heights(projections: Any, low: Any, high: Any, ops: Any = np) -> Any:
    """Returns the height of ridges that rise from `low` and fall to `high`, with a slope of 1."""
    return ops.maximum(ops.minimum(projections - low, high - projections), 0)


def sizes_at(levels: Any, ops: Any = np) -> Any:
    """Takes uniform draws to draws of `SIZES`."""
    steps = zip(np.cumsum(CHANCES).tolist(), np.diff(SIZES).tolist(), strict=False)
    return float(SIZES[0]) + sum(ops.where(levels > edge, step, 0.0) for edge, step in steps)
