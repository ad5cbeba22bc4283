"""Logistic regression: the baseline of `train`, and a member of a small table's ensemble."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from symbnn_apps._tables.model.posterior import Gaussians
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


def best_prior(x: sparse.csr_matrix, labels: np.ndarray, classes: int) -> tuple[float, np.ndarray]:
    """Returns the best prior variance, and with it each held-out row's probability of its class."""
    trials = [(v, _cross_validated(x, labels, classes, v)) for v in _PRIOR_VARIANCES]
    return max(trials, key=lambda trial: np.log(trial[1]).sum())


def linear_member(data: EncodedRows, classes: int, variance: float, contrasts: int) -> Gaussians:
    """Returns a diagonal Laplace posterior, as a network that has only its linear path."""
    x, labels = data.design_matrix(), data.labels
    found = Logistic.fit(x, labels, classes, variance)
    p, x = found.probabilities(x), sparse.hstack([x, np.ones((len(labels), 1))])
    stddev = (x.power(2).T @ (p * (1 - p)) + 1 / variance) ** -0.5
    unused = np.full(contrasts, data.schema.dense_width)
    member: dict[str, np.ndarray] = {}
    for part, linear in (("mean", np.vstack(found)), ("stddev", stddev)):
        linear = np.insert(linear.astype(np.float32), unused, 0, axis=0)
        shapes = {"first": (len(linear), 1), "second": (2, 1), "output": (2, classes)}
        member |= {f"{name}_{part}": np.zeros(shape, np.float32) for name, shape in shapes.items()}
        member[f"linear_{part}"] = linear
    return member


def _cross_validated(
    x: sparse.csr_matrix, labels: np.ndarray, classes: int, prior_variance: float
) -> np.ndarray:
    """Returns each row's probability of its class, from a model that did not see the row."""
    folds, found = np.random.default_rng(0).permutation(len(labels)) % _FOLDS, np.empty(len(labels))
    for held in folds == np.arange(_FOLDS)[:, None]:
        model = Logistic.fit(x[~held], labels[~held], classes, prior_variance)
        found[held] = model.probabilities(x[held])[np.arange(held.sum()), labels[held]]
    return np.maximum(found, 1e-15)
