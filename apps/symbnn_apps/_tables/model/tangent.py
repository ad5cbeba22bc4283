"""A trained network in NumPy, as a linear function of changes to its weights.

The layers are "first", "second" and "output", and "linear", which goes from the inputs straight to
the first outputs, the *locations*. Each is a kernel with its bias as the last row. A network with
waves also has "frequencies", and its first layer reads them first.
"""

import math
from collections.abc import Mapping
from typing import Any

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
        reach: The least and the greatest contrasts that the network is to read.

    Attributes:
        outputs: Shape (rows, outputs).
    """

    def __init__(
        self,
        weights: Weights,
        contrasts: np.ndarray,
        inputs: Inputs,
        reach: np.ndarray | None = None,
    ) -> None:
        dense, codes = with_contrasts(inputs.dense, contrasts), inputs.codes
        if reach is not None and reach.size:
            dense[:, -reach.shape[1] :] = np.clip(dense[:, -reach.shape[1] :], *reach)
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
        self._second, self._second_slopes = _gelu(_affine(self._first, weights["second"]))
        self.outputs = _affine(self._second, weights["output"])
        self.outputs[:, : self._locations] += self._through(weights["linear"])

    def moves(self, changes: Weights) -> np.ndarray:
        """Returns Jδ as (rows, draws, locations), for changes of shape (inputs, draws, units).

        The changes of "output" are those of its locations alone. Without changes of
        "first", only the linear path moves.
        """
        rows, draws = len(self.outputs), changes["linear"].shape[1]

        def moved(name: str, before: np.ndarray | None = None) -> np.ndarray:
            kernel = changes[name].reshape(len(changes[name]), -1)
            found = (
                self._through(kernel, np.float32)
                if before is None
                else _affine(before, kernel, np.float32)
            )
            return found.reshape(rows, draws, -1)

        total = moved("linear")
        if "first" in changes:
            # How the locations move with each hidden unit: (rows, locations, units).
            output = self._weights["output"][:-1, : self._locations]
            second = self._second_slopes[:, None] * output.T
            first = second.reshape(-1, second.shape[2]) @ self._weights["second"][:-1].T
            first = first.reshape(rows, self._locations, -1) * self._first_slopes[:, None]
            total += moved("first") @ first.swapaxes(1, 2)
            total += moved("second", self._first) @ second.swapaxes(1, 2)
            total += moved("output", self._second)
        return total

    def _through(self, kernel: np.ndarray, dtype: Any = None) -> np.ndarray:
        """Applies a layer that reads the inputs. The linear path does not read the waves."""
        numbers = len(kernel) - 1 - self._marks.shape[1]
        dense = self._dense[:, self._dense.shape[1] - numbers :]
        total = _affine(dense, np.vstack([kernel[:numbers], kernel[-1:]]), dtype)
        if self._marks.shape[1]:
            total += self._marks @ kernel[numbers:-1]
        return total


def _affine(x: np.ndarray, kernel: np.ndarray, dtype: Any = None) -> np.ndarray:
    """A column of ones costs less than adding the bias to the many results."""
    return np.hstack([x, np.ones((len(x), 1), x.dtype)], dtype=dtype) @ kernel


def _gelu(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the tanh form of GELU, and its slopes in single precision."""
    gate = 0.5 + 0.5 * np.tanh(x * (_ROOT + _ROOT * _CUBIC * x * x))
    near, share = x.astype(np.float32), gate.astype(np.float32)
    return x * gate, share * (
        1 + (1 - share) * near * (2 * _ROOT + 6 * _ROOT * _CUBIC * near * near)
    )
