"""Preconditioned stochastic-gradient HMC (Chen et al., 2014), with its step size adapted.

Each step is Langevin dynamics on a minibatch's gradient g, split as BAOAB (Leimkuhler and
Matthews, 2013). A weight's step is h / √v, with v the running mean of its g².

There is no accept step, so the gradient's noise heats the chain. Most of that noise cancels
against the same batch's gradient at a recent anchor, where the whole gradient is known (Dubey et
al., 2016). The warm-up measures the rest by the change from one kick to the next, and finds the h
at which it is a small share of the injected noise in every direction. Then h and v are frozen.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from tfp_symbnn._backend import compiling, gradients
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._posteriors.mcmc.density import LogPosterior, suits_xla
from tfp_symbnn._posteriors.mcmc.diagnostics import Transition

BATCHES_AT_ONCE = 8  # For an anchor's whole gradient.
_STEPS = 50  # In a transition.
_KEPT = 0.97  # Share of the momentum that survives a step's friction.
_INJECTED = 1 - _KEPT**2  # Variance of the noise that makes up for it.
_ALLOWED_HEAT = 0.1
_DESCENT_SHARE = 0.3  # Of the warm-up.
_DESCENT_STEP_SIZE = 0.01  # With the momentum, like Adam at 0.003.
_AVERAGING_RATE = 0.002


class _State(NamedTuple):
    position: Tensor
    momentum: Tensor
    squares: Tensor  # v
    noisiest: Tensor  # The direction in which the kicks vary most, by power iteration.


class _Anchor(NamedTuple):
    position: Tensor
    gradient: Tensor


class Sghmc:
    """One compiled run of steps, which all chains share."""

    def __init__(self, density: LogPosterior, data: Any, batch_size: int) -> None:
        self._density, self._data = density, data
        self._batch_size = min(batch_size, density.rows)
        with_xla = suits_xla(density.model)
        self._run, self._gradient_on = (
            compiling.xla_or_graph(f, with_xla) for f in (self._steps, self._gradient)
        )

    def _take(self, rows: np.ndarray) -> Any:
        return keras.tree.map_structure(lambda array: array[rows], self._data)

    def _gradient(self, position: Tensor, batch: Any) -> Tensor:
        return gradients.gradient(lambda at: self._density(at, batch), position)

    def _anchor_at(self, position: Tensor) -> _Anchor:
        rows, size = self._density.rows, BATCHES_AT_ONCE * self._batch_size
        blocks = np.split(np.arange(rows), range(size, rows, size))
        parts = (self._gradient_on(position, self._take(b)).numpy() * len(b) for b in blocks)
        return _Anchor(position, ops.array(sum(parts) / rows))

    def _steps(
        self,
        state: _State,
        anchor: _Anchor | None,
        settings: Tensor,
        batches: Any,
        noise: Tensor,
    ) -> tuple[_State, Tensor]:
        """Returns the new state, and the heat in the worst direction."""
        step_size, is_descent, rate = ops.unstack(settings)

        def step(
            number: Any, position: Any, momentum: Any, squares: Any, last: Any, pull: Any
        ) -> Any:
            batch = keras.tree.map_structure(lambda array: array[number], batches)
            gradient = self._gradient(position, batch)
            if anchor is not None:
                gradient += anchor.gradient - self._gradient(anchor.position, batch)
            squares += rate * (ops.square(gradient) - squares)
            scales = ops.rsqrt(squares)
            steps = step_size * ops.where(is_descent > 0, ops.sqrt(scales), scales)
            kick = steps * gradient
            change = ops.where(number > 0, kick - last, 0)
            pull += change * ops.sum(change * state.noisiest)
            damped = _KEPT * (momentum + kick) + _INJECTED**0.5 * noise[number]
            position += steps * (momentum + kick + damped) / 2
            return number + 1, position, damped, squares, kick, pull

        zeros = ops.zeros_like(state.position)
        start = (0, state.position, state.momentum, state.squares, zeros, zeros)
        _, position, momentum, squares, _, pull = ops.while_loop(
            lambda number, *_: number < _STEPS, step, start
        )
        norm = ops.sqrt(ops.sum(ops.square(pull)))
        return _State(position, momentum, squares, pull / norm), norm / (2 * _STEPS * _INJECTED)

    def _batches(self, rng: np.random.Generator) -> Iterator[Any]:
        """Yields each transition's minibatches, from shuffled epochs."""
        rows, needed = self._density.rows, _STEPS * self._batch_size
        waiting = np.empty(0, np.int64)
        while True:
            if (epochs := math.ceil((needed - len(waiting)) / rows)) > 0:
                waiting = np.concatenate([waiting, *(rng.permutation(rows) for _ in range(epochs))])
            yield self._take(waiting[:needed].reshape(_STEPS, -1))
            waiting = waiting[needed:]

    def chain(
        self, position: np.ndarray, warmup: int, rng: np.random.Generator
    ) -> Iterator[Transition]:
        """Yields transitions for ever. The first `warmup` descend as Adam would, and then adapt."""
        ones, rows = np.ones_like(position), self._density.rows
        state = _State(*map(ops.array, (position, 0 * ones, ones, ones / len(ones) ** 0.5)))
        descent, epoch = round(_DESCENT_SHARE * warmup), math.ceil(rows / _STEPS / self._batch_size)
        step_size, anchor = _DESCENT_STEP_SIZE, None
        for number, batches in enumerate(self._batches(rng)):
            if number >= descent and (number - descent) % epoch == 0 and self._batch_size < rows:
                anchor = self._anchor_at(state.position)
            settings = (step_size, number < descent, _AVERAGING_RATE * (number < warmup))
            noise = rng.standard_normal((_STEPS, len(position)), position.dtype)
            moved, heat = self._run(state, anchor, np.array(settings, ones.dtype), batches, noise)
            diverged = not all(np.isfinite(part.numpy()).all() for part in moved)
            state = state._replace(momentum=ops.array(0 * ones)) if diverged else moved
            if diverged and number < warmup:
                step_size /= 2
            elif descent <= number < warmup:
                gain = 0.02 + 0.1 * (warmup - number) / (warmup - descent)
                step_size *= math.exp(gain * max(1 - float(heat) / _ALLOWED_HEAT, -5))
            yield Transition(state.position.numpy(), diverged, False)
