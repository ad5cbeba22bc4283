"""The layers of a model that hold weights, and why some of them are deterministic."""

from collections.abc import Iterator
from typing import NamedTuple

import keras

from tfp_symbnn._layers.attention import BayesianProjections
from tfp_symbnn._layers.base import BayesianLayer
from tfp_symbnn._layers.learned_noise import LearnedNoise
from tfp_symbnn._layers.nesting import children
from tfp_symbnn._symmetry.builder import MLP
from tfp_symbnn._symmetry.chains import find_calls
from tfp_symbnn._symmetry.counterparts import KINDS, obstacle
from tfp_symbnn._wrapper import Wrapper


class Weighted(NamedTuple):
    """A layer with weights of its own.

    Attributes:
        layer: The layer.
        name: Its name, after that of its attention layer if it is a projection.
        weights: Its weights, without those that are listed under another layer.
        deterministic: Why it has point weights. Empty for a Bayesian layer.
    """

    layer: keras.Layer
    name: str
    weights: list[keras.Variable]
    deterministic: str


def directions(layer: keras.Layer) -> list[keras.Layer]:
    """Returns the two layers of a `Bidirectional`, and any other layer alone."""
    if type(layer) is keras.layers.Bidirectional:
        return [layer.forward_layer, layer.backward_layer]
    return [layer]


def weighted_layers(model: keras.Layer) -> list[Weighted]:
    """Lists each layer with weights once. A learned c or noise level is no weight of a network."""
    in_reach = {id(part) for call in find_calls(model)[0] for part in directions(call.operation)}

    def reason(layer: keras.Layer) -> str:
        if isinstance(layer, BayesianLayer):
            return ""
        if found := obstacle(layer):
            return found
        if id(layer) not in in_reach:
            return "it is inside a subclassed model or layer"
        return "it was not converted" if layer.trainable else "it is frozen"

    def walk(layer: keras.Layer, prefix: str) -> Iterator[Weighted]:
        if isinstance(layer, Wrapper):  # Its own weights, such as samples, are no network's.
            yield from (item for network in layer._networks for item in walk(network, prefix))
            return
        is_whole = type(layer) in KINDS or isinstance(layer, keras.layers.RNN)
        parts = [] if is_whole else children(layer)
        elsewhere = {id(weight) for part in parts for weight in part.weights}
        weights = [weight for weight in layer.weights if id(weight) not in elsewhere]
        if weights and not isinstance(layer, MLP | LearnedNoise):
            yield Weighted(layer, prefix + layer.name, weights, reason(layer))
        for part in parts:
            yield from walk(part, f"{layer.name}/" * isinstance(layer, BayesianProjections))

    return list({id(item.layer): item for item in walk(model, "")}.values())
