"""Choosing each target's likelihood, and its scale, from the training rows."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.limits import LIKELIHOODS
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps._tables.schema.columns import centre_and_spread
from symbnn_apps._tables.schema.encoding import Notify
from symbnn_apps._tables.schema.targets import Target
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.regression._model.likelihoods import (
    TargetLikelihood,
    ruled_out,
    warp,
    warp_log_slope,
)
from symbnn_core import checks

_LEAST_NOISE = 1e-3
_LARGEST_MEDIAN_COUNT = 100
_COARSE_GRID = 0.1  # Half a step, as a share of the spread.
_LEAST_GAIN = 0.01  # In log-likelihood for a row.
_MOST_ROWS = 5_000
_MOST_COLUMNS = 200


def choose_likelihoods(data: EncodedRows, name: str = "auto") -> tuple[TargetLikelihood, ...]:
    """Returns each target's likelihood: the one named, or with "auto" the one its values suggest.

    Raises:
        InputError: A target has values that the named likelihood cannot give.
    """
    checks.one_of("likelihood", name, LIKELIHOODS, error=InputError)
    pairs = zip(data.schema.targets, data.y.T, strict=True)
    return tuple(_choose(target, y, data.inputs.dense, name) for target, y in pairs)


def rescaled(
    likelihoods: Sequence[TargetLikelihood], data: EncodedRows
) -> tuple[TargetLikelihood, ...]:
    """Returns likelihoods of the same kinds, scaled by these rows alone."""
    found = []
    for likelihood, target, y in zip(likelihoods, data.schema.targets, data.y.T, strict=True):
        own = _choose(target, y, data.inputs.dense, likelihood.name) if np.ptp(y) else likelihood
        found.append(dataclasses.replace(own, most=likelihood.most))
    return tuple(found)


def warn_of_two_values(data: EncodedRows, notify: Notify, classifier: str) -> None:
    """Points to the `classifier` for each target that looks like two classes."""
    for name, y in zip(data.schema.target_names(), data.y.T, strict=True):
        if np.isin(y, [y.min(), y.max()]).all() and len(y) > 2:
            notify(
                f"target {quoted(name)} has two values, and unless they are 0 and 1 its "
                f"predictions can fall outside them; {classifier} suits it better"
            )


def _choose(target: Target, y: np.ndarray, dense: np.ndarray, name: str) -> TargetLikelihood:
    wrong = ruled_out(y, name)
    if name == "real" or (name == "auto" and wrong.any()):
        return TargetLikelihood.real(target)
    if wrong.any():
        raise InputError(
            f"target {quoted(target.name)} holds {y[wrong][0]:g}, which the likelihood {name!r} "
            "cannot give; correct it, or give --likelihood real"
        )
    # Grades and ratings are whole too, but stay clear of 0 and vary far less than counts do.
    looks_counted = np.median(y) <= _LARGEST_MEDIAN_COUNT and (
        y.min() == 0 or y.var() >= y.mean() / 2
    )
    if name == "count" or (name == "auto" and not (y % 1).any() and looks_counted):
        knee, _ = _best_knee(y + 0.5, dense)
        centre, spread = centre_and_spread(warp(y + 0.5, knee))
        most = 1 if name == "auto" and y.max() == 1 else None
        return TargetLikelihood("count", centre, spread, _LEAST_NOISE, knee, most=most)

    zeros = np.count_nonzero(y == 0)
    shift = float(np.quantile(y[y > 0], 0.05)) / 2 if zeros else 0.0
    knee, gain = _best_knee(y + shift, dense)
    is_coarse = target.least_noise > _COARSE_GRID * target.spread
    # A line or a wave that happens to stay above 0 gains nothing, and may well cross it later.
    is_bounded = zeros > 2 or (gain > _LEAST_GAIN + 2 / len(y) and not is_coarse)
    if name == "auto" and not is_bounded:
        return TargetLikelihood.real(target)
    centre, spread = centre_and_spread(warp(y + shift, knee))
    slope = math.exp(warp_log_slope(np.median(y[y > 0]) + shift, knee))
    least_noise = max(_LEAST_NOISE, target.least_noise * slope / spread * is_coarse)
    return TargetLikelihood("positive", centre, spread, least_noise, knee, shift)


def _best_knee(y: np.ndarray, dense: np.ndarray) -> tuple[float, float]:
    """Returns the knee that suits a linear model best, and its gain over no warp (as Box-Cox)."""
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    rows[:2] = y.argmin(), y.argmax()
    columns = min(_MOST_COLUMNS, len(rows) // 5)
    basis, _ = np.linalg.qr(np.column_stack([np.ones(len(rows)), dense[rows, :columns]]))
    y = y[rows]

    def misfit(values: np.ndarray) -> float:
        return math.log(np.std(values - basis @ (basis.T @ values)) + 1e-6 * np.std(values))

    knees = np.geomspace(np.quantile(y, 0.05) / 4, y.max(), 12)
    scores = [warp_log_slope(y, knee).mean() - misfit(warp(y, knee)) for knee in knees]
    return float(knees[np.argmax(scores)]), float(max(scores) + misfit(y))
