"""Scoring class probabilities against the true classes."""

from typing import Any

import numpy as np

from symbnn_apps._tables.schema.classes import Classes
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_core.uncertainty import calibration_error

_LEAST_PROBABILITY = 1e-15  # Keeps a mean of logarithms finite.


def scores(
    classes: Classes, probabilities: np.ndarray, labels: np.ndarray, sets: np.ndarray | None = None
) -> dict[str, Any]:
    """Returns `rows`, `accuracy`, `log_likelihood`, `ece`, and each class's own under `classes`.

    A row whose label is `UNKNOWN` counts as wrong, and is left out of the log-likelihood. With the
    95% conformal `sets` there are also `coverage_95` and `set_size`.
    """
    predicted, known = probabilities.argmax(axis=1), np.flatnonzero(labels != UNKNOWN)
    right, of_truth = predicted == labels, probabilities[known, labels[known]]
    result: dict[str, Any] = {
        "rows": len(labels),
        "accuracy": float(right.mean()),
        "log_likelihood": float(np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).mean()),
        "ece": calibration_error(probabilities.max(axis=1), right),
    }
    if sets is not None:
        result["coverage_95"] = float(sets[known, labels[known]].sum() / len(labels))
        result["set_size"] = float(sets.sum(axis=1).mean())
    counts = [
        np.bincount(own, minlength=len(classes.texts)).tolist()
        for own in (labels[known], predicted, predicted[right])
    ]
    result["classes"] = {
        text: {
            "rows": true,
            "precision": both / claimed if claimed else None,
            "recall": both / true if true else None,
        }
        for text, true, claimed, both in zip(classes.texts, *counts, strict=True)
    }
    return result
