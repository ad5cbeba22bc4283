"""Drawing from a trained ensemble in NumPy, so that predicting does not wait for TensorFlow."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps._tables.model.distance import spread_of_draws
from symbnn_apps._tables.model.features import waves, with_contrasts
from symbnn_apps._tables.model.posterior import Gaussians, TrainedEnsemble
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs

_MOST_ROWS = 960  # With a power of 2, the lines of an array compete for one place in the cache.
_NUMBERS_IN_BLOCK = 2**19
_NUMBERS_IN_CACHE = 2**16
# The weights hold this factor, which makes GELU's cubic coefficient 1 and saves two passes.
_SCALE = (0.044715 * math.sqrt(2 / math.pi)) ** (1 / 3)


class Draws(NamedTuple):
    """The draws for a block of rows, which all weigh alike.

    Attributes:
        rows: Where the block lies.
        outputs: The networks' outputs, of shape (draws, rows, outputs).
        widening: Shape (draws, rows, locations): the sd of a further Gaussian doubt about the first
            outputs, which is 0 among the training rows and grows away from them.
    """

    rows: slice
    outputs: np.ndarray
    widening: np.ndarray

    def sampled(self, seed: int = 0) -> np.ndarray:
        """Returns the first outputs with a draw of the widening added, the same for each row."""
        count, _, locations = self.widening.shape
        noise = _paired_noise(np.random.default_rng(seed), count, 1, locations)
        return self.outputs[..., :locations] + self.widening * noise[_partners_adjacent(count)]


def draw_outputs(
    posterior: TrainedEnsemble, inputs: Inputs, shares: Sequence[np.ndarray], count: int, seed: int
) -> Iterator[Draws]:
    """Yields the draws for one block of rows after another.

    Each row's draws follow the posterior and do not depend on the other rows.

    Args:
        posterior: The trained ensemble.
        inputs: The rows.
        shares: For each categorical column, how often each input was 1 in training. An unknown
            category is replaced in each draw by one picked with these probabilities.
        count: Number of draws, which the members divide by their shares.
        seed: Seed of the draws.
    """
    rng = np.random.default_rng(seed)
    pairs = (np.arange(count) // 2 + 0.5) / math.ceil(count / 2)
    counts = np.bincount(np.searchsorted(np.cumsum(posterior.shares), pairs))
    members = [
        _DrawnMember(member, shares, own, rng)
        for member, own in zip(posterior.members, counts.tolist(), strict=False)
        if own
    ]
    first = members[0]
    numbers = max(count * first.output.shape[1], len(first.kernel))
    size = min(_MOST_ROWS, max(1, _NUMBERS_IN_BLOCK // numbers))
    spread = spread_of_draws(count)[:, None, None]
    for start in range(0, len(inputs.dense), size):
        rows = slice(start, start + size)
        dense, codes = inputs.take(rows)
        if posterior.distance is None:
            widening = np.zeros((len(dense), first.locations))
        else:
            widening = posterior.distance.stddevs(dense)
        dense = with_contrasts(dense, posterior.contrasts)
        outputs = np.concatenate([member(dense, codes) for member in members], axis=1)
        yield Draws(rows, outputs.transpose(1, 2, 0), spread * widening)


def mean_locations(posterior: TrainedEnsemble, inputs: Inputs) -> np.ndarray:
    """Returns the first outputs at the mean weights, averaged over members: a quick prediction.

    The rows must hold no unknown category.
    """
    dense, total = with_contrasts(inputs.dense, posterior.contrasts), np.zeros(())
    shares = [np.ones(1)] * inputs.codes.shape[1]
    for share, member in zip(posterior.shares, posterior.members, strict=True):
        still = {name: a * (not name.endswith("_stddev")) for name, a in member.items()}
        network = _DrawnMember(still, shares, 1, np.random.default_rng(0))
        total = total + share * network(dense, inputs.codes)[: network.locations, 0].T
    return total


class _DrawnMember:
    """One network under `count` draws of its weights.

    Arrays have the rows on their last axis, so that NumPy's inner loops are long, and the hidden
    layers take a few draws at a time, so that they stay in the processor's cache.
    """

    def __init__(
        self, member: Gaussians, shares: Sequence[np.ndarray], count: int, rng: np.random.Generator
    ) -> None:
        def drawn(layer: str, scale: float) -> np.ndarray:
            mean = member[f"{layer}_mean"]
            weights = mean + member[f"{layer}_stddev"] * _paired_noise(rng, count, *mean.shape)
            weights[:, :-1] /= 2 * _SCALE
            return np.ascontiguousarray(scale * weights.swapaxes(1, 2))

        def side_by_side(part: str) -> np.ndarray:
            first, linear = _SCALE * member[f"first_{part}"], member[f"linear_{part}"]
            return np.hstack([first, np.pad(linear, [(len(first) - len(linear), 0), (0, 0)])])

        # Given a row, the outputs of the two layers that read the inputs are independent Gaussians.
        self.kernel, self.variances = side_by_side("mean"), side_by_side("stddev") ** 2
        self.first_noise = _paired_noise(rng, count, self.kernel.shape[1], 1)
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


def _paired_noise(rng: np.random.Generator, count: int, *shape: int) -> np.ndarray:
    half = rng.standard_normal(((count + 1) // 2, *shape), dtype=np.float32)
    return np.concatenate([half, -half])[:count]  # Opposite pairs steady the mean.


def _partners_adjacent(count: int) -> np.ndarray:
    """Orders paired noise so that opposite draws meet the same spread of the widening."""
    index = np.arange(count)
    return index // 2 + index % 2 * ((count + 1) // 2)


def _gelu(x: np.ndarray, out: np.ndarray) -> None:
    """The tanh form of GELU: takes `_SCALE` times its input to 2 · `_SCALE` times its output."""
    np.square(x, out=out)
    out += math.sqrt(2 / math.pi) / _SCALE
    out *= x
    np.tanh(out, out=out)
    out += 1
    out *= x
