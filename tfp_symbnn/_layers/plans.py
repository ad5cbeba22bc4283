"""Plans for passes through a model: given weights, the posterior mean, and many draws at once."""

import functools
from collections.abc import Sequence
from typing import Any

import keras

from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.base import BayesianLayer, bayesian_layers
from tfp_symbnn._layers.embedding import BayesianEmbedding
from tfp_symbnn._layers.scope import Affine, Plan, following
from tfp_symbnn._layers.training_draws import paired_draws

Weights = list[tuple[Tensor, Tensor | None]]
"""Each layer's kernel and bias."""


def plan_of(layers: Sequence[BayesianLayer], weights: Weights) -> Plan:
    """Returns the plan that runs the layers with the given weights."""
    pairs = zip(layers, weights, strict=True)
    return {id(layer): functools.partial(layer._apply, *own) for layer, own in pairs}


def mean_plan(layers: Sequence[BayesianLayer]) -> Plan:
    """Returns the plan that uses every weight's mean."""
    gaussians = [layer.posterior() for layer in layers]
    return plan_of(layers, [(q.kernel_mean, q.bias_mean) for q in gaussians])


def mean_outputs(model: keras.Layer, inputs: Any, training: bool | None = False) -> Any:
    """Runs `model` at its trained weights, which for a Bayesian layer are its means."""
    with following(mean_plan(bayesian_layers(model))):
        return model(inputs, training=training)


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
            draws[id(layer)] = layer._draws(layer.posterior(), count, seed)
    return by_draw(draws, count)


def by_draw(draws: dict[int, list[Affine]], count: int) -> list[Plan]:
    """Turns each layer's list of draws into each draw's plan."""
    return [{layer: affines[index] for layer, affines in draws.items()} for index in range(count)]
