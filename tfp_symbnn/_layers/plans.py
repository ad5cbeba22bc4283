"""Plans for passes through a model: the posterior mean, and many draws at once."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.base import BayesianLayer, Gaussians
from tfp_symbnn._layers.embedding import BayesianEmbedding
from tfp_symbnn._layers.scope import Affine, Plan
from tfp_symbnn._layers.training_draws import paired_draws


def mean_plan(layers: Sequence[BayesianLayer]) -> Plan:
    """Returns the plan that uses every weight's mean."""
    plan = {}
    for layer in layers:
        q = layer.posterior()
        plan[id(layer)] = functools.partial(layer._apply, q.kernel_mean, q.bias_mean)
    return plan


def draw_plans(
    layers: Sequence[BayesianLayer], count: int, inputs: Any, training: bool | None
) -> list[Plan]:
    """Returns `count` plans for a model's `inputs`, each a draw from the layers' own seeds.

    The draws are independent, except in training, where they come in pairs.
    """
    draws = {}
    for position, layer in enumerate(layers):
        if layer._own_estimator(training) is not None:
            continue
        seed = layer._next_seed(salt=2 * position)  # Like layers may have been given one seed.
        if training and not isinstance(layer, BayesianEmbedding):
            draws[id(layer)] = paired_draws(layer, count, seed, None if position else inputs)
        else:
            draws[id(layer)] = draw_weights(layer, layer.posterior(), count, seed)
    return by_draw(draws, count)


def by_draw(draws: dict[int, list[Affine]], count: int) -> list[Plan]:
    """Turns each layer's list of draws into each draw's plan."""
    return [{layer: affines[index] for layer, affines in draws.items()} for index in range(count)]


def draw_weights(
    layer: BayesianLayer,
    q: Gaussians,
    count: int,
    seed: Tensor,
    draw_kernels: Callable[..., list[Tensor]] = random.independent,
) -> list[Affine]:
    """Returns a layer's affine map under `count` draws, for which σ is computed only once."""
    if isinstance(layer, BayesianEmbedding):
        return layer._draw_lookups(q, count, seed)
    kernels, biases = draw_kernels(q.kernel_mean, q.kernel_stddev, count, seed), [None] * count
    if layer.use_bias:
        biases = random.independent(q.bias_mean, q.bias_stddev, count, random.salted(seed, 1))
    return [functools.partial(layer._apply, *pair) for pair in zip(kernels, biases, strict=True)]
