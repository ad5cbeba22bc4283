"""The posterior's noise around a mean pass, which tests hold to real draws in Keras.

It is drawn only for the tokens asked for.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._model.network.numpy_network import MeanPass, output_parts
from symbnn_apps.ner._model.network.row_arithmetic import STEPS, Matrix, runs_of

_NUMBERS_AT_ONCE = 1 << 16  # Draws are made in blocks that fit in the processor's cache.


class Noise(NamedTuple):
    """Some tokens' hidden units before the ReLU, and the size of the noise, times `STEPS`.

    A variance is multiplied by that twice.
    """

    own: np.ndarray  # (tokens, hidden units)
    own_stddev: np.ndarray
    sides: np.ndarray  # The same for the neighbours' units, the left one's first.
    side_stddev: np.ndarray
    output_variance: np.ndarray  # (tokens, classes), from the output layer's weights.


class Sampler:
    """Draws the logits of one of `TaggerModel.heads`.

    Args:
        weights: The head.
        samples: Draws for each token.
        seed: Seed of the noise. Every token meets the same noise, so that its draws depend on
            nothing outside its passage.
    """

    def __init__(self, weights: dict[str, np.ndarray], samples: int, seed: int) -> None:
        self._hidden_variance = Matrix.of_variances(weights["hidden_kernel_stddev"] ** 2)
        self._hidden_bias_variance = (STEPS * weights["hidden_bias_stddev"]) ** 2
        own, left, right, pooled = output_parts(weights)
        self._half, units = len(left), len(own)
        # Mentions of one word have like inputs, so their noise is taken to move together.
        response = own + np.vstack([np.zeros_like(pooled), pooled])
        self._response = Matrix(response)
        self._backward = Matrix(np.vstack([response, left, right]).T.copy(), STEPS)
        self._side_response = Matrix(np.vstack([left, right]))
        self._side_variance = Matrix.of_uneven(np.vstack([left, right]) ** 2)
        self._output_variance = Matrix.of_uneven(weights["output_kernel_stddev"] ** 2)
        self._output_bias_variance = (STEPS * weights["output_bias_stddev"]) ** 2

        # Pairs of opposite sign cancel the first-order error.
        shape = ((samples + 1) // 2, units + own.shape[1])
        noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
        self._output_noise = np.vstack([noise, -noise])[:samples, units:].copy()
        # NumPy is several times quicker on arrays of one shape than when it broadcasts.
        self._at_once = max(1, _NUMBERS_AT_ONCE // (samples * units))
        self._hidden_noise = noise[:, None, :units].repeat(self._at_once, axis=1)
        self._zeros = np.zeros(2 * self._hidden_noise.size, np.float32)

    def runs(self, tokens: int) -> list[slice]:
        """Splits so many tokens into runs whose draws fit in the cache."""
        return runs_of(tokens, _NUMBERS_AT_ONCE // self._output_noise.size)

    def draw_all(self, mean: MeanPass) -> Iterator[np.ndarray]:
        """Yields (tokens, samples, classes) draws of every token's logits, a run at a time."""
        tokens = np.arange(len(mean.logits))
        runs = (tokens[run] for run in self.runs(len(tokens)))
        return (self.draw(mean, run, self.noise(mean, run)) for run in runs)

    def noise(self, mean: MeanPass, tokens: np.ndarray) -> Noise:
        """Returns how the weights' noise reaches the chosen tokens."""
        inputs = np.concatenate([table[rows[tokens]] for table, rows in mean.blocks], axis=1)
        stddev = self._hidden_variance.consume(np.square(inputs, inputs))
        stddev += self._hidden_bias_variance
        own, stddev = mean.hidden.take(tokens, 0), np.sqrt(stddev, stddev)

        beside = mean.beside[tokens]
        is_there = (beside >= 0).astype(np.float32)[:, :, None]
        sides = (mean.hidden[beside, : self._half] * is_there).reshape(own.shape)
        # A neighbour's window is mostly the token's own, and so its variance is about the same.
        side_stddev = (stddev[:, None, : self._half] * is_there).reshape(own.shape)
        pooled = mean.pooled.take(mean.batch.mention[tokens], 0)
        read = np.concatenate([np.maximum(own, 0), np.maximum(sides, 0), pooled], axis=1)
        output = self._output_variance.consume(np.square(read, read)) + self._output_bias_variance
        return Noise(own, stddev, sides, side_stddev, output)

    def expected_logits(self, mean: MeanPass, tokens: np.ndarray, noise: Noise) -> np.ndarray:
        """Returns the posterior mean of the chosen tokens' logits. Noise lifts a ReLU's mean."""
        lift = self._response.consume(_relu_lift(noise.own, noise.own_stddev))
        lift += self._side_response.consume(_relu_lift(noise.sides, noise.side_stddev))
        return mean.logits[tokens] + lift / STEPS

    def draw(self, mean: MeanPass, tokens: np.ndarray, noise: Noise) -> np.ndarray:
        """Returns (tokens, samples, classes) draws of the chosen tokens' logits.

        A token's own hidden units are drawn from their exact Gaussian. Its neighbours' units and
        the output layer's weights add Gaussian noise of matching mean and variance.
        """
        own, stddev, sides, side_stddev, output = noise
        lift = self._side_response.consume(_relu_lift(sides, side_stddev))
        rest = output + self._side_variance.consume(np.square(side_stddev * (sides > 0)))
        logits = np.sqrt(rest)[:, None] * self._output_noise
        centre = STEPS * mean.logits[tokens] + lift - self._response.consume(np.maximum(own, 0))
        logits += centre[:, None]
        for run in runs_of(len(tokens), self._at_once):
            logits[run] += self._responses(own[run], stddev[run])
        logits *= 1 / STEPS
        return logits

    def _responses(self, centre: np.ndarray, stddev: np.ndarray) -> np.ndarray:
        """Returns the (tokens, samples, classes) logits that drawn hidden units give."""
        drawn = np.empty((2, len(self._hidden_noise), *centre.shape), np.float32)
        noise = np.multiply(self._hidden_noise[:, : len(centre)], stddev, drawn[1])
        np.add(centre, noise, drawn[0])
        np.subtract(centre, noise, noise)
        flat = drawn.reshape(-1)
        np.maximum(flat, self._zeros[: flat.size], out=flat)
        logits = self._response.consume(flat.reshape(-1, centre.shape[1]))
        samples, classes = self._output_noise.shape
        return logits.reshape(-1, len(centre), classes)[:samples].swapaxes(0, 1)

    def variance_along(self, noise: Noise, slopes: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        """Returns the variance over the weights of each span's sum of `slopes` times logits.

        It is the delta method, so it takes no draws. The arrays have a row for each token of the
        spans, which begin at the rows `firsts`. A hidden unit is read by its token and by both
        neighbours, and these paths add before they are squared. Different tokens' noise is taken
        to be independent.
        """
        half, variance = self._half, np.square(slopes) * noise.output_variance
        paths = self._backward.consume(slopes.copy())
        own, sides = paths[:, : 2 * half], paths[:, 2 * half :]
        continues = np.ones(len(slopes), bool)
        continues[firsts] = False
        (later,) = continues.nonzero()
        own[later - 1, :half] += sides[later, :half]
        own[later, :half] += sides[later - 1, half:]
        sides[later, :half] = sides[later - 1, half:] = 0
        own *= noise.own_stddev * (noise.own > 0)
        sides *= noise.side_stddev * (noise.sides > 0)
        total = np.square(paths, paths).sum(axis=1) + variance.sum(axis=1)
        return np.add.reduceat(total, firsts) / STEPS**2


def _relu_lift(mean: np.ndarray, stddev: np.ndarray) -> np.ndarray:
    """Returns how much Gaussian noise raises a ReLU's mean, to within 0.002 of `stddev`."""
    distance = np.abs(mean) / (stddev + 1e-6 * STEPS)
    return 0.3989 * stddev * np.exp(distance * (-1.25 - 0.32 * distance))
