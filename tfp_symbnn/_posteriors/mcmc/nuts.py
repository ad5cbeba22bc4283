"""TFP's No-U-Turn sampler (Hoffman and Gelman, 2014), with its step size and mass adapted."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow_probability as tfp
from keras import ops

from tfp_symbnn._backend import compiling
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._data import take_rows
from tfp_symbnn._posteriors.mcmc.density import LogPosterior
from tfp_symbnn._posteriors.mcmc.diagnostics import Transition

_FIRST_STEP_SIZE = 0.01
_WINDOW_ENDS = (0.1, 0.15, 0.25, 0.45, 0.85)  # As shares of the warm-up.
_FEWEST_FOR_A_VARIANCE = 5


class _DualAveraging:
    """Steers the step size to a mean acceptance, by the paper's algorithm 5.

    TFP has this too, but inside the graph, where each change of the mass would compile it anew.
    """

    def __init__(self, step_size: float, target: float) -> None:
        self.step_size = self.settled = step_size
        self._centre, self._target = math.log(10 * step_size), target
        self._count, self._shortfall = 0, 0.0

    def update(self, acceptance: float) -> None:
        self._count += 1
        self._shortfall += (self._target - acceptance - self._shortfall) / (self._count + 10)
        self.step_size = math.exp(self._centre - 20 * self._count**0.5 * self._shortfall)
        self.settled *= (self.step_size / self.settled) ** (self._count**-0.75)


class Nuts:
    """One compiled transition, which all chains share."""

    def __init__(
        self, density: LogPosterior, data: Any, target_acceptance: float, max_tree_depth: int
    ) -> None:
        self._data, self._target = take_rows(data, 0, density.rows), target_acceptance

        def transition(position: Tensor, steps: Tensor, seed: Tensor, data: Any) -> Any:
            # A step size for each weight is the same as a diagonal mass.
            kernel = tfp.mcmc.NoUTurnSampler(lambda at: density(at, data), steps, max_tree_depth)
            position, found = kernel.one_step(position, kernel.bootstrap_results(position), seed)
            acceptance = ops.exp(found.log_accept_ratio)
            return position, acceptance, found.has_divergence, found.reach_max_depth

        self._transition = compiling.xla_or_graph(transition)

    def chain(
        self, position: np.ndarray, warmup: int, rng: np.random.Generator
    ) -> Iterator[Transition]:
        """Yields transitions for ever. The first `warmup` adapt, in growing windows as in Stan."""

        def advance(steps: np.ndarray) -> tuple[Transition, float]:
            seed = rng.integers(2**31 - 1, size=2, dtype=np.int32)
            found = self._transition(position, steps, seed, self._data)
            moved, acceptance, diverged, cut_short = (part.numpy() for part in found)
            return Transition(moved, bool(diverged), bool(cut_short)), float(acceptance)

        ends = [round(share * warmup) for share in _WINDOW_ENDS]
        scales, tuner = np.ones_like(position), _DualAveraging(_FIRST_STEP_SIZE, self._target)
        count, mean, squares = 0, 0.0, 0.0
        for number in range(warmup):
            transition, acceptance = advance(tuner.step_size * scales)
            position = transition.position
            tuner.update(acceptance if math.isfinite(acceptance) else 0.0)
            if number >= ends[0]:
                count += 1
                gap = position - mean
                mean, squares = mean + gap / count, squares + gap * gap * (1 - 1 / count)
            if number + 1 in ends and count >= _FEWEST_FOR_A_VARIANCE:
                # The pull towards a small variance keeps a weight that has not moved from sticking.
                floor = np.square(tuner.settled * scales)
                before, scales = scales, np.sqrt((squares + floor) / count)
                step_size = tuner.settled * float(np.min(before / scales))
                tuner = _DualAveraging(step_size, self._target)
                count, mean, squares = 0, 0.0, 0.0
            yield transition
        while True:
            transition, _ = advance(tuner.settled * scales)
            position = transition.position
            yield transition
