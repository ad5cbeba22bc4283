"""What a regressor reports for new rows: intervals, conformal or not, quantiles and samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.model.diagnostics import CONFORMAL_SCORES
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps.regression._model import Model, scores
from symbnn_apps.regression._predictive import Summary
from symbnn_core import conformal

_FIELDS = ("mean", "std", "aleatoric", "epistemic", "lower", "upper")
_BASE_LEVEL = 0.95  # The interval that a conformal one stretches.


def conformal_scores(model: Model, summary: Summary, y: np.ndarray) -> np.ndarray:
    """Returns by what factor each 95% interval must stretch about its mean to hold `y`."""
    below, above = _sides(model, summary)
    return np.maximum((summary.mean - y) / below, (y - summary.mean) / above)


def _sides(model: Model, summary: Summary) -> tuple[np.ndarray, np.ndarray]:
    least = [target.least_noise for target in model.schema.targets]
    sides = summary.mean - summary.lower, summary.upper - summary.mean
    return np.maximum(sides[0], least), np.maximum(sides[1], least)


def summarise(
    model: Model, inputs: Inputs, y: np.ndarray | None, *, level: float, **draws: int
) -> Summary:
    """`Model.predict`, but with conformal intervals if the model was trained to give them."""
    if CONFORMAL_SCORES not in model.extra_arrays:
        return model.predict(inputs, y, level=level, **draws)
    held_out = model.extra_arrays[CONFORMAL_SCORES].T
    stretch = np.array([conformal.threshold(own, level, InputError) for own in held_out])
    summary = model.predict(inputs, y, level=_BASE_LEVEL, **draws)
    below, above = _sides(model, summary)
    lower, upper = summary.mean - stretch * below, summary.mean + stretch * above
    for index, likelihood in enumerate(model.likelihoods):
        if likelihood.name != "real":
            lower[:, index] = np.maximum(lower[:, index], 0)
        if likelihood.name == "count":  # The whole numbers inside, and at least the nearest one.
            nearest = summary.mean[:, index].round()
            lower[:, index] = np.minimum(np.ceil(lower[:, index]), nearest)
            upper[:, index] = np.clip(np.floor(upper[:, index]), nearest, likelihood.most)
    return summary._replace(lower=lower, upper=upper)


def predicted_columns(
    model: Model, inputs: Inputs, level: float, probabilities: Sequence[float] = (), **draws: int
) -> dict[str, np.ndarray]:
    """Names each target's predictions, and then its quantiles at the `probabilities`."""
    summary, names = (
        summarise(model, inputs, None, level=level, **draws),
        model.schema.target_names(),
    )
    columns = {
        f"{name}_{field}": getattr(summary, field)[:, index]
        for index, name in enumerate(names)
        for field in _FIELDS
    }
    if probabilities:
        found = quantiles(model, inputs, probabilities, **draws)
        for index, name in enumerate(names):
            columns |= {f"{name}_q{p}": found[:, index, i] for i, p in enumerate(probabilities)}
    return columns


def quantiles(
    model: Model, inputs: Inputs, probabilities: Sequence[float], **draws: int
) -> np.ndarray:
    """Returns an array of shape (rows, targets, probabilities)."""
    blocks = [
        [[target.quantile(probability) for probability in probabilities] for target in targets]
        for _, targets in model.distributions(inputs, **draws)
    ]
    return np.concatenate(blocks, axis=-1).transpose(2, 0, 1)


def sample(
    model: Model, inputs: Inputs, count: int, rng: np.random.Generator, **draws: int
) -> np.ndarray:
    """Returns independent values of shape (rows, targets, count)."""
    blocks = [
        [target.sample(count, rng) for target in targets]
        for _, targets in model.distributions(inputs, **draws)
    ]
    return np.concatenate(blocks, axis=-1).transpose(2, 0, 1)


def evaluate(
    model: Model, inputs: Inputs, y: np.ndarray, *, intervals: bool, **draws: int
) -> tuple[dict[str, Any], Summary]:
    """Returns `scores`, whose coverage is that of the intervals that the model reports.

    Without `intervals`, the summary may lack them.
    """
    if CONFORMAL_SCORES not in model.extra_arrays:
        summary = model.predict(inputs, y, level=0.95 if intervals else None, **draws)
        return scores(model.schema, summary, y), summary
    summary = summarise(model, inputs, y, level=0.95, **draws)
    rank = np.where((summary.lower <= y) & (y <= summary.upper), 0.5, 1.0)
    return scores(model.schema, summary._replace(rank=rank), y), summary
