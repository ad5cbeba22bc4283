"""Drawing from one mean-field network in NumPy."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from symbnn_apps._tables.model.features import waves
from symbnn_apps._tables.model.interface import paired_noise
from symbnn_apps._tables.model.tangent import Weights
from symbnn_apps._tables.schema.columns import UNKNOWN

_NUMBERS_IN_CACHE = 2**16
# The weights hold this factor, which makes GELU's cubic coefficient 1 and saves two passes.
_SCALE = (0.044715 * math.sqrt(2 / math.pi)) ** (1 / 3)


class DrawnMember:
    """One network under `count` draws of its weights.

    Arrays have the rows on their last axis, so that NumPy's inner loops are long, and the hidden
    layers take a few draws at a time, so that they stay in the processor's cache.
    """

    def __init__(
        self, member: Weights, shares: Sequence[np.ndarray], count: int, rng: np.random.Generator
    ) -> None:
        def drawn(layer: str, scale: float) -> np.ndarray:
            mean = member[f"{layer}_mean"]
            weights = mean + member[f"{layer}_stddev"] * paired_noise(rng, count, *mean.shape)
            weights[:, :-1] /= 2 * _SCALE
            return np.ascontiguousarray(scale * weights.swapaxes(1, 2))

        def side_by_side(part: str) -> np.ndarray:
            first, linear = _SCALE * member[f"first_{part}"], member[f"linear_{part}"]
            return np.hstack([first, np.pad(linear, [(len(first) - len(linear), 0), (0, 0)])])

        # Given a row, the outputs of the two layers that read the inputs are independent Gaussians.
        self.kernel, self.variances = side_by_side("mean"), side_by_side("stddev") ** 2
        self.first_noise = paired_noise(rng, count, self.kernel.shape[1], 1)
        self.second, self.output = drawn("second", _SCALE), drawn("output", 1)
        self.width, self.locations = self.second.shape[1], member["linear_mean"].shape[1]
        self.frequencies = member.get("frequencies")
        starts = np.cumsum([0, *map(len, shares)])
        self.stand_ins = [
            start + rng.choice(len(p), count, p=p) for start, p in zip(starts, shares, strict=False)
        ]

    def __call__(self, dense: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Returns an array of shape (outputs, draws, rows)."""
        (count, outputs, _), rows, width = self.output.shape, len(dense), self.width
        dense, unknown = np.ascontiguousarray(dense.T), (codes.T == UNKNOWN).astype(np.float32)
        if self.frequencies is not None:
            dense = np.vstack([waves(dense[None], self.frequencies[..., None])[0], dense])
        known_mean = _through(self.kernel, dense, codes)
        known_variance = _through(self.variances, dense**2, codes)
        mean, stddev, has_unknown = known_mean, np.sqrt(known_variance), unknown.any()
        found = np.empty((outputs, count, rows), np.float32)
        step = min(count, max(1, _NUMBERS_IN_CACHE // (width * rows)))
        before, after = np.ones((2, step, width + 1, rows), np.float32)  # The last 1 is the bias's.
        for start in range(0, count, step):
            own = slice(start, start + step)
            noise = self.first_noise[own]
            full, x, y = after[: len(noise)], before[: len(noise), :-1], after[: len(noise), :-1]
            if has_unknown:
                picked = len(dense) + np.transpose(self.stand_ins)[own]
                mean = known_mean + self.kernel[picked].swapaxes(1, 2) @ unknown
                stddev = np.sqrt(known_variance + self.variances[picked].swapaxes(1, 2) @ unknown)
            np.multiply(stddev[:, :width], noise[:, :width], out=x)
            x += mean[:, :width]
            _gelu(x, out=y)
            np.matmul(self.second[own], full, out=x)
            _gelu(x, out=y)
            np.matmul(self.output[own], full, out=found[:, own].swapaxes(0, 1))
            linear = mean[:, width:] + stddev[:, width:] * noise[:, width:]
            found[: self.locations, own] += linear.swapaxes(0, 1)
        return found


def _through(weights: np.ndarray, dense: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Applies a layer to all but the unknown categories, and gives the shape (1, units, rows)."""
    total = weights[: len(dense)].T @ dense + weights[-1, :, None]
    if codes.size:
        of_codes = np.vstack([weights[len(dense) : -1], 0 * weights[-1]])  # UNKNOWN is the last.
        total += functools.reduce(np.add, (of_codes.take(own, axis=0) for own in codes.T)).T
    return total[None]


def _gelu(x: np.ndarray, out: np.ndarray) -> None:
    """The tanh form of GELU: takes `_SCALE` times its input to 2 · `_SCALE` times its output."""
    np.square(x, out=out)
    out += math.sqrt(2 / math.pi) / _SCALE
    out *= x
    np.tanh(out, out=out)
    out += 1
    out *= x
