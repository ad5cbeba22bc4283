"""Products in which a row's result does not depend on the rest of its batch.

A library adds terms in an order that may vary with a row's place, so results would differ in their
last bits. Here both factors are rounded to a grid, and their sums are exact in any order.
"""

from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._onnx.graph import FUSED, Tensor, rounded_rows


class FineGrid(NamedTuple):
    """Whole numbers in float32, with `steps` of them to a unit. That is a power of two."""

    steps: float = 128
    dtype: type = np.float32

    def rounded(self, x: Tensor, *, relu: bool = False) -> Tensor:
        """Returns the nearest points, in steps."""
        return ((x.op("Relu") if relu else x) * float(self.steps)).op("Round")

    def squares(self, points: Tensor) -> tuple["FineGrid", Tensor]:
        """Returns a grid for the squares of points, and the squares on it.

        Terms of one sign add up faster, so it is coarser.
        """
        return FineGrid(16), (points * points * (16 / self.steps**2)).op("Round")

    def stacked(self, parts: list[np.ndarray]) -> np.ndarray:
        """Returns a kernel whose parts are each `on_grid`."""
        return np.vstack([*map(on_grid, parts)])

    def product(self, points: Tensor, kernel: np.ndarray, bias: np.ndarray | None = None) -> Tensor:
        """Multiplies by a kernel that is `on_grid`."""
        product = points.op("MatMul", kernel / self.steps)
        return product if bias is None else product + bias

    def close_product(self, points: Tensor, kernel: np.ndarray, bias: np.ndarray) -> Tensor:
        """The same, which is close already."""
        return self.product(points, kernel, bias)


class ByteGrid(NamedTuple):
    """Bytes, with `steps` to a unit and 0 at `zero`. Its products are four times as fast."""

    steps: float
    zero: int = 0
    dtype: type = np.uint8

    def rounded(self, x: Tensor, *, relu: bool = False) -> Tensor:
        """Returns the nearest points. With 0 at 0, that is a ReLU already."""
        return x.op("QuantizeLinear", *self._scale())

    def squares(self, points: Tensor) -> tuple["ByteGrid", Tensor]:
        """Returns a grid for the squares of points, and the squares on it."""
        grid = ByteGrid(255 * (self.steps / (255 - self.zero)) ** 2)
        factors = *self._scale(), points, *self._scale()
        return grid, points.op("QLinearMul", *factors, *grid._scale(), domain=FUSED)

    def stacked(self, parts: list[np.ndarray]) -> np.ndarray:
        """Returns a kernel of these parts. Only `product` rounds it, so that it is rounded once."""
        return np.vstack(parts)

    def product(self, points: Tensor, kernel: np.ndarray, bias: np.ndarray | None = None) -> Tensor:
        """Multiplies by a kernel, which is rounded to seven bits."""
        (weights, steps), (step, zero) = rounded_rows(kernel.T), self._scale()
        factors = weights.T, step, steps, zero, None
        return points.op("MatMulIntegerToFloat", *factors, bias, domain=FUSED)

    def close_product(self, points: Tensor, kernel: np.ndarray, bias: np.ndarray) -> Tensor:
        """Also multiplies by what that rounding leaves out, for twice the work."""
        (weights, steps), width = rounded_rows(kernel.T), len(bias)
        both = np.hstack([kernel, kernel - weights.T * steps])
        product = self.product(points, both, np.pad(bias, (0, width)))
        return product.columns(0, width) + product.columns(width, 2 * width)

    def _scale(self) -> tuple[float, np.uint8]:
        return 1 / self.steps, np.uint8(self.zero)


def on_grid(weights: np.ndarray, steps: int = 64) -> np.ndarray:
    """Rounds to multiples of a power of two, about `steps` of which are the root mean square.

    That is far below the posterior's own noise.
    """
    size = np.sqrt(np.mean(np.square(weights, dtype=float))) or 1.0
    step = np.float32(2.0 ** np.floor(np.log2(size)) / steps)
    return np.rint(weights / step) * step
