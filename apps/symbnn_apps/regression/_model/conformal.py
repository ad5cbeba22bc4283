"""Conformal intervals: the model's own 95% interval, stretched about its mean."""

from collections.abc import Sequence

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.schema.targets import Target
from symbnn_apps.regression._model.distribution import Summary
from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_core.conformal import threshold

BASE_LEVEL = 0.95


def needed_stretch(targets: Sequence[Target], summary: Summary, y: np.ndarray) -> np.ndarray:
    """Returns by what factor each interval must stretch to hold `y`."""
    below, above = _sides(targets, summary)
    return np.maximum((summary.mean - y) / below, (y - summary.mean) / above)


def stretched(
    targets: Sequence[Target],
    likelihoods: Sequence[TargetLikelihood],
    summary: Summary,
    held_out: np.ndarray,
    level: float,
) -> Summary:
    """Returns intervals that hold at that `level`, given held-out rows' `needed_stretch`."""
    stretch = np.array([threshold(own, level, InputError) for own in held_out.T])
    below, above = _sides(targets, summary)
    lower, upper = summary.mean - stretch * below, summary.mean + stretch * above
    for index, likelihood in enumerate(likelihoods):
        if likelihood.name != "real":
            lower[:, index] = np.maximum(lower[:, index], 0)
        if likelihood.name == "count":  # The whole numbers inside, and at least the nearest one.
            nearest = summary.mean[:, index].round()
            lower[:, index] = np.minimum(np.ceil(lower[:, index]), nearest)
            upper[:, index] = np.clip(np.floor(upper[:, index]), nearest, likelihood.most)
    return summary._replace(lower=lower, upper=upper)


def _sides(targets: Sequence[Target], summary: Summary) -> tuple[np.ndarray, np.ndarray]:
    least = [target.least_noise for target in targets]
    sides = summary.mean - summary.lower, summary.upper - summary.mean
    return np.maximum(sides[0], least), np.maximum(sides[1], least)
