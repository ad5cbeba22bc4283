"""Scoring a regressor's predictions against the true values."""

from typing import Any

import numpy as np

from symbnn_apps._tables.schema.schema import Schema
from symbnn_apps.regression._model.distribution import Summary


def scores(schema: Schema, summary: Summary, y: np.ndarray) -> dict[str, Any]:
    """Returns `rows`, and `rmse`, `log_likelihood` and `coverage_95` in original units.

    Each is the mean over targets, and `targets` has each target's own.
    """
    each = {
        "rmse": np.sqrt(np.mean((summary.mean - y) ** 2, axis=0)),
        "log_likelihood": summary.log_likelihood.mean(axis=0),
        "coverage_95": np.mean(np.abs(summary.rank - 0.5) <= 0.475, axis=0),
    }
    targets = {
        target.name: {name: float(values[index]) for name, values in each.items()}
        for index, target in enumerate(schema.targets)
    }
    return {"rows": len(y), **{n: float(v.mean()) for n, v in each.items()}, "targets": targets}
