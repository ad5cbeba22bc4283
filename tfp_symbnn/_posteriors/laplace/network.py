"""A trained model as a differentiable function of its weights, on the linearised scale."""

from typing import Any

import keras
import tensorflow as tf

from tfp_symbnn._backend.keras_internals import padding_mask, with_padding_mask
from tfp_symbnn._data import for_each_output
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.base import bayesian_layers
from tfp_symbnn._layers.plans import mean_plan
from tfp_symbnn._posteriors.laplace.links import Link, link_of
from tfp_symbnn._posteriors.laplace.taps import tapped


def mean_outputs(model: keras.Layer, inputs: Any) -> Any:
    """Runs `model` at its trained weights, which for a Bayesian layer are its means."""
    with scope.following(mean_plan(bayesian_layers(model))):
        return model(inputs, training=False)


def last_layers(model: keras.Layer, row: Any, layers: list[keras.Layer]) -> list[keras.Layer]:
    """Returns those of some tappable `layers` that reach an output through no other of them."""
    tape = tf.GradientTape(watch_accessed_variables=False)
    with tape, tapped(layers, tape, is_cut=True) as calls:
        outputs = keras.tree.flatten(mean_outputs(model, row))
    found = tape.gradient(outputs, [call.outputs for call in calls]) if calls else []
    reaching = [call.layer for call, own in zip(calls, found, strict=True) if own is not None]
    return list(dict.fromkeys(reaching))


def links_of(model: keras.Layer, likelihood: Any, outputs: Any) -> list[Link]:
    """Returns a link for each of the flattened `outputs`."""
    return list(map(link_of, for_each_output(model, likelihood, outputs, "likelihood")))


def linked(outputs: Any, links: list[Link]) -> list[tf.Tensor]:
    """Returns the flattened `outputs` on their links' scales, with their padding masks."""
    return [
        with_padding_mask(tf.cast(link.forward(own), keras.config.floatx()), padding_mask(own))
        for own, link in zip(keras.tree.flatten(outputs), links, strict=True)
    ]


def gradients(tape: tf.GradientTape, targets: Any, sources: Any, upstream: Any) -> list[tf.Tensor]:
    """Returns dense gradients, which are zeros where a source does not reach the targets."""
    found = tape.gradient(targets, sources, upstream, tf.UnconnectedGradients.ZERO)
    return list(map(tf.convert_to_tensor, found))
