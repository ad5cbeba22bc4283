"""Which threshold labelled entities show to give a precision."""

import functools
import math

import numpy as np

from symbnn_apps.ner._workflows.promises import bounds

_GRID = np.append([0.999, 0.998], np.arange(199, -1, -1) / 200)
_NEAR_BEST = 0.1  # Of the widest expected margin, what a start gives up to have more entities.


class Thresholds:
    """The bound on precision at each threshold of a grid, from the highest down."""

    def __init__(self, confidence: np.ndarray, right: np.ndarray, groups: bounds.Clusters) -> None:
        def hope(kept: np.ndarray) -> tuple[float, float]:
            share = confidence[kept].sum() / max(1, kept.sum())
            return share, bounds.effective_size(np.full(kept.sum(), share), groups.at(kept))

        def bound(threshold: float) -> float:
            kept = confidence >= threshold
            return bounds.lower_bound(right[kept], groups.at(kept))

        self._hoped, self._sizes = np.transpose([hope(confidence >= own) for own in _GRID])
        self._bound = functools.cache(bound)

    def start(self, precision: float) -> float:
        """Returns the lowest threshold whose test is about the likeliest to pass.

        Higher up, too few entities pass, and precision need not even rise; lower down, too many
        are wrong. The confidences judge this: which entities are in fact right must play no part.
        """
        if not (is_tested := self._sizes > 0).any():
            return 0.0
        margins = ((self._hoped - precision) * np.sqrt(self._sizes))[is_tested]
        enough = margins.max() - _NEAR_BEST * abs(margins.max())
        return float(_GRID[is_tested][margins >= enough].min())

    def lowest(self, precision: float) -> float | None:
        """Returns the lowest threshold shown to give `precision`, or None."""
        grid = _GRID[self.start(precision) >= _GRID].tolist()
        return bounds.last_to_pass(grid, map(self._bound, grid), precision)

    def offer(self, refused: float) -> tuple[float, float] | None:
        """Returns the highest precision in hundredths that `lowest` grants, and its threshold."""
        for hundredths in range(math.ceil(100 * refused - 1e-9) - 1, 0, -1):
            if (threshold := self.lowest(hundredths / 100)) is not None:
                return hundredths / 100, threshold
        return None
