"""Logistic regression: the baseline of `train`, and a member of a small table's ensemble."""

import functools
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from symbnn_apps._tables.schema.training_set import EncodedRows

_PRIOR_VARIANCES = (0.03, 0.1, 0.5, 3.0)
_FOLDS = 4


class Logistic(NamedTuple):
    """A kernel of shape (inputs, classes), and a bias."""

    kernel: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(
        cls, x: sparse.csr_matrix, labels: np.ndarray, classes: int, prior_variance: float = 1.0
    ) -> "Logistic":
        """Finds the likeliest weights. A class that is not in `labels` gets one row's worth."""
        seen = np.unique(labels)
        kernel, bias = np.zeros((x.shape[1], classes)), np.full(classes, -np.log(len(labels)))
        bias[seen] = 0
        if len(seen) > 1:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                found = LogisticRegression(C=prior_variance, max_iter=200).fit(x, labels)
            own = seen[-len(found.coef_) :]  # Of two classes, only the second has weights.
            kernel[:, own], bias[own] = found.coef_.T, found.intercept_
        return cls(kernel, bias)

    def probabilities(self, x: sparse.csr_matrix) -> np.ndarray:
        """Returns an array of shape (rows, classes)."""
        return special.softmax(x @ self.kernel + self.bias, axis=1)


def baseline(training: EncodedRows, test: EncodedRows) -> np.ndarray:
    """Returns the test rows' probabilities."""
    model = Logistic.fit(training.design_matrix(), training.labels, training.schema.locations)
    return model.probabilities(test.design_matrix())


def best_prior(data: EncodedRows) -> tuple[float, np.ndarray]:
    """Returns the best prior variance, and with it each held-out row's log-likelihood."""

    def predict(variance: float, training: EncodedRows, test: EncodedRows) -> np.ndarray:
        model = Logistic.fit(
            training.design_matrix(), training.labels, data.schema.locations, variance
        )
        return model.probabilities(test.design_matrix())

    trials = [(v, cross_validated(data, functools.partial(predict, v))) for v in _PRIOR_VARIANCES]
    return max(trials, key=lambda trial: trial[1].sum())


def cross_validated(
    data: EncodedRows, predict: Callable[[EncodedRows, EncodedRows], np.ndarray]
) -> np.ndarray:
    """Returns each row's log-likelihood under `predict(training, test)`, from the other folds."""
    folds, found = np.random.default_rng(0).permutation(len(data.y)) % _FOLDS, np.empty(len(data.y))
    for held in folds == np.arange(_FOLDS)[:, None]:
        found[held] = predict(data.take(~held), data.take(held))[
            np.arange(held.sum()), data.labels[held]
        ]
    return np.log(np.maximum(found, 1e-15))
