"""Split-conformal prediction (Lei et al., 2018; Sadinle et al., 2019).

A score says how strange an answer is. Score the true answers of held-out rows, and keep for a new
row every answer that scores at most their `threshold`. If the rows are exchangeable, the truth is
kept with probability at least `level`, on average over rows, however wrong the model is.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np


def _exact(level: float) -> Fraction:
    """In floats 0.55 · 100 is above 55, which would cost a rank."""
    return Fraction(str(float(level)))


def fewest_rows(level: float) -> int:
    """Returns how many held-out rows a finite threshold needs."""
    return math.ceil(_exact(level) / (1 - _exact(level)))


def threshold(scores: np.ndarray, level: float, error: type[ValueError] = ValueError) -> float:
    """Returns the ⌈(n + 1) · level⌉-th smallest of n held-out scores."""
    if len(scores) < fewest_rows(level):
        raise error(
            f"A conformal level of {level:g} needs at least {fewest_rows(level):,} held-out rows, "
            f"and there are {len(scores):,}. Hold out more rows, or lower the level."
        )
    index = math.ceil((len(scores) + 1) * _exact(level)) - 1
    return float(np.partition(scores, index)[index])


def class_scores(probabilities: Any, ops: Any = np) -> Any:
    """Scores each class on the last axis by minus its probability, which gives the smallest sets.

    The likeliest class gets the lowest score, −1, so that no set is empty.
    """
    is_likeliest = probabilities >= ops.max(probabilities, axis=-1, keepdims=True)
    return -ops.where(is_likeliest, 1.0, probabilities)


def class_sets(probabilities: Any, threshold: float, ops: Any = np) -> Any:
    """Tells which classes are in each row's set."""
    return class_scores(probabilities, ops) <= threshold
