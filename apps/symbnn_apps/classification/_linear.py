"""Logistic regression: the baseline of `train`."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from symbnn_apps._tables.schema.training_set import EncodedRows


class Logistic(NamedTuple):
    """A kernel of shape (inputs, classes), and a bias."""

    kernel: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, x: sparse.csr_matrix, labels: np.ndarray, classes: int) -> "Logistic":
        """Finds the likeliest weights. A class that is not in `labels` gets one row's worth."""
        seen = np.unique(labels)
        kernel, bias = np.zeros((x.shape[1], classes)), np.full(classes, -np.log(len(labels)))
        bias[seen] = 0
        if len(seen) > 1:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                found = LogisticRegression(max_iter=200).fit(x, labels)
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
