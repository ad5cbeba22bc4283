"""The posterior's noise around a mean pass, which tests hold to real draws in Keras.

It is worked out only for the tokens asked for.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._model.network.grid import ByteGrid, FineGrid, on_grid
from symbnn_apps.ner._model.network.mean_pass import MeanNetwork, MeanPass, output_parts, runs_of
from symbnn_apps.ner._onnx.graph import Graph, Run, whole

_NUMBERS_AT_ONCE = 1 << 16  # Draws are made in blocks that fit in the processor's cache.
_UNEVEN = 512  # Steps for the output layer's variances, whose least entries matter.
_CORRELATION = 0.5  # Of the noise at two mentions of a word, which share about half their input.
_TINY = 1e-12
_PEAK = 0.3989  # Of the standard normal density.
_GRID, _LIFTS, _SLOPES = FineGrid(), ByteGrid(128), ByteGrid(127, 128)


class TokenNoise(NamedTuple):
    """How the weights' noise reaches some tokens. Each array has a row for each."""

    stddev: np.ndarray  # Of the token's hidden units.
    passed: np.ndarray  # The variance of those and of the neighbours' that the mean's ReLU passes.
    output_variance: np.ndarray  # Of the logits, from the output layer's weights.
    lifts: np.ndarray  # What all these units add to the logits' mean; then the neighbours' alone.


class Sampler:
    """Draws the logits of one head, or gives their moments.

    Args:
        network: The head.
        samples: Draws for each token.
        seed: Seed of the noise. Every token meets the same noise, so that its draws depend on
            nothing outside its passage.
    """

    def __init__(self, network: MeanNetwork, samples: int, seed: int) -> None:
        own, self._sides, pooled = output_parts(network.weights)
        # In draws, the noise at a word's mentions is taken to move together.
        self._response = own + np.vstack([np.zeros_like(pooled), pooled])
        self._units, classes = own.shape
        # Pairs of opposite sign cancel the first-order error.
        shape = ((samples + 1) // 2, self._units + classes)
        normal = np.random.default_rng(seed).standard_normal(shape, np.float32)
        normal = np.vstack([normal, -normal])[:samples]
        self._hidden_normal, self._output_normal = np.hsplit(normal, [self._units])
        self.tokens_at_once = max(1, _NUMBERS_AT_ONCE // self._output_normal.size)
        self._noise, self._delta = self._noise_graph(network), self._delta_graph(own, pooled)

    def draw_all(self, mean: MeanPass) -> Iterator[np.ndarray]:
        """Yields (tokens, samples, classes) draws of every token's logits, a run at a time."""
        tokens = np.arange(len(mean.logits))
        runs = (tokens[run] for run in runs_of(len(tokens), self.tokens_at_once))
        return (self.draw(mean, run, self.noise(mean, run)) for run in runs)

    def noise(self, mean: MeanPass, tokens: np.ndarray) -> TokenNoise:
        """Returns how the weights' noise reaches the chosen tokens."""
        layers = {"inputs": mean.inputs, "hidden": mean.hidden, "read": mean.read}
        return TokenNoise(*self._noise(**layers, tokens=tokens, beside=mean.beside[tokens]))

    def expected_logits(self, mean: MeanPass, tokens: np.ndarray, noise: TokenNoise) -> np.ndarray:
        """Returns the posterior mean of the chosen tokens' logits."""
        return mean.logits[tokens] + noise.lifts[:, : mean.logits.shape[1]]

    def draw(self, mean: MeanPass, tokens: np.ndarray, noise: TokenNoise) -> np.ndarray:
        """Returns (tokens, samples, classes) draws of the chosen tokens' logits.

        A token's own hidden units are drawn from their exact Gaussian. Its neighbours' units and
        the output layer's weights add Gaussian noise of matching mean and variance.
        """
        rest = noise.output_variance + self._side_variance(passed=noise.passed)[0]
        logits = np.sqrt(rest)[:, None] * self._output_normal
        logits += (mean.logits[tokens] + noise.lifts[:, mean.logits.shape[1] :])[:, None]
        own, stddev = mean.hidden[tokens, None], noise.stddev[:, None]
        for run in runs_of(len(tokens), _NUMBERS_AT_ONCE // self._hidden_normal.size):
            logits[run] += self._responses(own=own[run], stddev=stddev[run])[0]
        return logits

    def variance_along(
        self, noise: TokenNoise, slopes: np.ndarray, firsts: np.ndarray, mentions: np.ndarray
    ) -> np.ndarray:
        """Returns the variance over the weights of each span's sum of `slopes` times logits.

        It is the delta method, so it takes no draws. The arrays have a row for each token of the
        spans, which begin at the rows `firsts`. A hidden unit is read by its token and by both
        neighbours, and these paths add before they are squared. Different tokens' noise is taken
        to be independent, except among the `mentions` of one word.
        """
        is_cut = np.zeros((len(slopes) + 1, 1), np.float32)
        is_cut[firsts] = is_cut[-1] = 1
        shared = (_CORRELATION + (1 - _CORRELATION) / mentions).astype(np.float32)[:, None]
        ends = {"is_first": is_cut[:-1], "is_last": is_cut[1:]}
        (squares,) = self._delta(slopes=slopes, shared=shared, **ends)
        # NumPy's sums along a row do not depend on the row's place.
        variance = np.einsum("tu,tu->t", squares, noise.passed)
        variance += np.einsum("tc,tc->t", slopes * slopes, noise.output_variance)
        return np.add.reduceat(variance, firsts)

    def _noise_graph(self, network: MeanNetwork) -> Run:
        graph, half = Graph(), self._units // 2
        tokens, beside = graph.input("tokens", np.int64), graph.input("beside", np.int64)

        def variances(layer: str, steps: int) -> tuple[np.ndarray, np.ndarray]:
            kernel, bias = (network.weights[f"{layer}_{p}_stddev"] for p in ("kernel", "bias"))
            return on_grid(kernel**2, steps), bias**2 + _TINY

        dtype = network.input_grid.dtype
        grid, squares = network.input_grid.squares(graph.input("inputs", dtype)[tokens])
        variance = grid.product(squares, *variances("hidden", 32))
        grid, squares = network.hidden_grid.squares(graph.input("read", dtype)[tokens])
        output = grid.close_product(squares, *variances("output", _UNEVEN))

        hidden, own_stddev = graph.input("hidden"), variance.op("Sqrt")
        shut = beside.floats().op("Clip", None, 0.0) * 1e4  # Beyond the sentence.
        sides = hidden[beside].columns(0, half) + shut.op("Unsqueeze", whole(2))
        mean = hidden[tokens].beside(sides.op("Flatten"))
        # A neighbour's window is mostly the token's own, and so its variance is about the same.
        stddev = own_stddev.beside(*[own_stddev.columns(0, half)] * 2)
        passed = stddev * stddev * mean.op("Greater", 0.0).floats()
        # Noise raises a ReLU's mean by this, to within 0.002 of `stddev`.
        distance = mean.op("Abs").op("Div", stddev).op("Clip", None, 6.0)
        lift = (distance * (distance * -0.32 + -1.25)).op("Exp") * stddev * _PEAK
        response, sides_response = on_grid(self._response), on_grid(self._sides)
        kernel = np.block([[response, np.zeros_like(response)], [sides_response] * 2])
        grid = _LIFTS if isinstance(network.hidden_grid, ByteGrid) else _GRID
        return graph.compiled(own_stddev, passed, output, grid.product(grid.rounded(lift), kernel))

    def _delta_graph(self, own: np.ndarray, pooled: np.ndarray) -> Run:
        """From slopes in the logits to the squares of those in the units of `TokenNoise.passed`."""
        graph = Graph()
        kernels = np.hsplit(np.vstack([own, self._sides, pooled]).T, 5)
        slopes, shared = graph.input("slopes"), graph.input("shared")
        to_left, to_right = slopes * graph.input("is_first"), slopes * graph.input("is_last")
        # What does not leave the span reaches the units of the token before or after.
        from_right = (slopes - to_left).op("Pad", whole(-1, 0, 1, 0))
        from_left = (slopes - to_right).op("Pad", whole(1, 0, -1, 0))
        rows = slopes.beside(from_right, from_left), slopes, to_left, to_right, slopes
        kernels[0] = np.vstack([kernels[0], *kernels[2:4]])
        first, second, left, right, mean = map(_SLOPES.product, map(_SLOPES.rounded, rows), kernels)
        # The mean over mentions has this share of a token's variance, and as much covariance.
        both = second * second + (second + second + mean) * mean * shared
        return graph.compiled((first * first).beside(both, left * left, right * right))

    @functools.cached_property
    def _side_variance(self) -> Run:
        graph, grid = Graph(), FineGrid(32)
        passed = graph.input("passed").columns(self._units, 2 * self._units)
        return graph.compiled(grid.product(grid.rounded(passed), on_grid(self._sides**2, _UNEVEN)))

    @functools.cached_property
    def _responses(self) -> Run:
        """Gives what drawn hidden units add to the logits."""
        graph, kernel = Graph(), on_grid(self._response)
        own = graph.input("own")
        both = own + graph.input("stddev") * self._hidden_normal, own
        drawn, usual = (_GRID.product(_GRID.rounded(x, relu=True), kernel) for x in both)
        return graph.compiled(drawn - usual)
