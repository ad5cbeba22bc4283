"""A trained network in NumPy, as a linear function of changes to its weights.

The layers are "first", "second" and "output", and "linear", which goes from the inputs straight to
the first outputs, the *locations*. Each is a kernel with its bias as the last row. A network with
waves also has "frequencies", and its first layer reads them first.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import sparse

from symbnn_apps._tables.model.features import waves, with_contrasts
from symbnn_apps._tables.schema.schema import Inputs

LAYERS = ("first", "second", "output", "linear")
_ROOT, _CUBIC = math.sqrt(2 / math.pi), 0.044715

Weights = Mapping[str, np.ndarray]


class NetworkTangent:
    """One network at some rows.

    Args:
        weights: Its kernels.
        contrasts: The result of `find_contrasts`.
        inputs: The rows, with no missing cell and no unknown category.

    Attributes:
        outputs: Shape (rows, outputs).
    """

    def __init__(self, weights: Weights, contrasts: np.ndarray, inputs: Inputs) -> None:
        dense, codes = with_contrasts(inputs.dense, contrasts), inputs.codes
        starts = np.arange(len(codes) + 1) * codes.shape[1]
        shape = len(codes), len(weights["linear"]) - 1 - dense.shape[1]
        self._marks = sparse.csr_array(
            (np.ones(codes.size, np.float32), codes.ravel(), starts), shape
        )
        self._weights = weights
        if "frequencies" in weights:
            dense = np.hstack([waves(dense, weights["frequencies"]), dense])
        self._dense, self._locations = dense, weights["linear"].shape[1]
        self._first, self._first_slopes = _gelu(self._through(weights["first"]))
        self._second, self._second_slopes = _gelu(self._first @ weights["second"])
        self.outputs = self._second @ weights["output"]
        self.outputs[:, : self._locations] += self._through(weights["linear"])

    def moves(self, changes: Weights) -> np.ndarray:
        """Returns Jδ as (draws, rows, locations), for changes of shape (draws, inputs, units).

        The changes of "output" are those of its locations alone.
        """
        second, output = self._weights["second"][:-1], self._weights["output"][:-1]
        found = []
        for own in zip(*(changes[name] for name in LAYERS), strict=True):
            moved = (self._through(own[0]) * self._first_slopes) @ second + self._first @ own[1]
            moved = (moved * self._second_slopes) @ output[:, : self._locations]
            found.append(moved + self._second @ own[2] + self._through(own[3]))
        return np.stack(found)

    def factors(self, vectors: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Returns Jᵀv for each row's vector of locations: for each layer, an outer product."""
        weights = self._weights
        second = vectors @ weights["output"][:-1, : self._locations].T * self._second_slopes
        first = second @ weights["second"][:-1].T * self._first_slopes
        inputs = np.hstack([self._dense, self._marks.toarray(), self._first[:, -1:]])
        return {
            "first": (inputs, first),
            "second": (self._first, second),
            "output": (self._second, vectors),
            "linear": (inputs[:, -len(weights["linear"]) :], vectors),
        }

    def _through(self, kernel: np.ndarray) -> np.ndarray:
        """Applies a layer that reads the inputs. The linear path does not read the waves."""
        numbers = len(kernel) - 1 - self._marks.shape[1]
        total = self._dense[:, self._dense.shape[1] - numbers :] @ kernel[:numbers]
        if self._marks.shape[1]:
            total += self._marks @ kernel[numbers:-1]
        total += kernel[-1]
        return total


def _gelu(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the tanh form of GELU, with a last column of ones for the bias, and its slopes."""
    square = x * x
    curve = np.tanh(_ROOT * x * (1 + _CUBIC * square))
    slopes = (1 + curve + _ROOT * x * (1 - curve * curve) * (1 + 3 * _CUBIC * square)) / 2
    return np.hstack([x * (1 + curve) / 2, np.ones((len(x), 1), x.dtype)]), slopes
