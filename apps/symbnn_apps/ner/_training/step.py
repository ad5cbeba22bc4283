"""How far adapting moves a model that has all the files' types already.

A few sentences have quirks of their own. Weights halfway between the old and the trained ones keep
most of the gain and less of the quirks (Wortsman et al., 2022, "Robust fine-tuning").
"""

import math
from collections.abc import Callable

from symbnn_apps.ner._model.network.layout import Head

FEWEST_TO_SCORE = 30  # Held-out entities.

_NOISE = 0.5  # Over the root of the entities' number: about two standard errors of a gain in F1.


def between(old: list[Head], new: list[Head], step: float) -> list[Head]:
    """Returns the weights that lie a share `step` of the way from `old` to `new`."""
    pairs = zip(old, new, strict=True)
    return [{name: (1 - step) * a[name] + step * b[name] for name in b} for a, b in pairs]


def chosen_step(f1_at: Callable[[float], float], entities: int) -> float:
    """Returns half, unless the held-out entities show the whole step to be better, or no gain."""
    if entities < FEWEST_TO_SCORE:
        return 0.5
    start, half, whole = map(f1_at, (0.0, 0.5, 1.0))
    if whole > max(start, half) + _NOISE / math.sqrt(entities):
        return 1.0
    return 0.5 if half > start else 0.0
