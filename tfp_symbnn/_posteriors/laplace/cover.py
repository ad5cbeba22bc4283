"""The weights that the posterior covers, and their prior."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import gradients
from tfp_symbnn._layers.base import BayesianLayer, bayesian_layers
from tfp_symbnn._layers.nesting import children, descendants
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._layers.priors import EmpiricalBayes


class Cover(NamedTuple):
    """Uncertain weights. The arrays have an entry for each of their numbers.

    Attributes:
        names: Their layers' names.
        weights: Their variables.
        values: The trained values, with 0 for a fixed entry.
        variances: The prior's, as far as they are known beforehand, with 0 for a fixed entry.
        groups: None if that is all. Else, which entries share a factor that the evidence sets.
    """

    names: list[str]
    weights: list[keras.Variable]
    values: np.ndarray
    variances: np.ndarray
    groups: np.ndarray | None


def own_weights(layer: keras.Layer) -> list[keras.Variable]:
    """Returns the weights that training sets, frozen or not, less those of the layers inside."""
    if isinstance(layer, BayesianLayer):
        return [layer._kernel_mean, layer._bias_mean] if layer.use_bias else [layer._kernel_mean]
    if any(isinstance(own, BayesianLayer) and own._scale for own in children(layer)):
        return []  # It holds only c, the size of the fixed entries.
    inner = {id(weight) for child in children(layer) for weight in child.weights}
    # A frozen layer has forgotten which of its weights were trainable.
    names = ("kernel", "bias", "embeddings", "gamma", "beta")
    weights = layer.trainable_weights or [w for w in layer.weights if w.name.endswith(names)]
    return [w for w in weights if id(w) not in inner and keras.backend.is_float_dtype(w.dtype)]


def named_layers(model: keras.Layer, wanted: Any) -> list[keras.Layer]:
    """Finds the `layers` argument. A slice of `model.layers` may hold dropout or the like."""
    expected = f"layers with weights, such as {[layer.name for layer in _weighted([model])][-8:]}"
    is_many = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    found = []
    for item in wanted if is_many else [wanted]:
        matches = [layer for layer in descendants(model) if layer is item or layer.name == item]
        if not matches:
            checks.refuse("layers", expected, item)
        found += matches
    if not _weighted(found):
        checks.refuse("layers", expected, wanted)
    return _weighted(found)


def _weighted(parents: Iterable[keras.Layer]) -> list[keras.Layer]:
    inside = {id(layer): layer for parent in parents for layer in descendants(parent)}
    return [layer for layer in inside.values() if own_weights(layer)]


def choose_layers(
    model: keras.Layer, row: Any, named: list[keras.Layer] | None, only_last: bool
) -> list[keras.Layer]:
    """Returns a network's named layers, or its trainable ones, or failing those its last."""
    layers = _weighted([model])
    if named is not None:
        layers = [layer for layer in layers if layer in named]
    elif trainable := [layer for layer in layers if layer.trainable]:
        layers = trainable
    else:
        only_last = True
    layers = _last_layers(model, row, layers) if only_last else layers
    if not layers:
        expected = f"some with weights in '{model.name}'" + ", and with a kernel" * only_last
        checks.refuse("layers", expected, named and [layer.name for layer in named])
    return layers


def _last_layers(model: keras.Layer, row: Any, layers: list[keras.Layer]) -> list[keras.Layer]:
    """Returns the layers with a kernel that reach an output through no other of them."""
    layers = [own for own in layers if any("kernel" in w.name for w in own_weights(own))]
    marks = [ops.zeros(()) for _ in layers]

    def cut(call: Any, mark: Any) -> Any:
        def marked(value: Any) -> Any:
            return ops.stop_gradient(value) + ops.cast(mark, value.dtype)

        return lambda *args, **kwargs: keras.tree.map_structure(marked, call(*args, **kwargs))

    try:
        for layer, mark in zip(layers, marks, strict=True):
            vars(layer)["call"] = cut(layer.call, mark)  # Keras has no hooks.
        reached = gradients.reaching(lambda: keras.tree.flatten(mean_outputs(model, row)), marks)
    finally:
        for layer in layers:
            vars(layer).pop("call", None)
    return list(itertools.compress(layers, reached))


def cover_of(
    model: keras.Layer, layers: list[keras.Layer], prior: float | EmpiricalBayes | None
) -> Cover:
    """Returns the layers' weights under `prior`, or for None under the Bayesian layers' own."""
    weights = list({id(w): w for layer in layers for w in own_weights(layer)}.values())
    fixed, learned = {}, {}
    for layer in bayesian_layers(model):
        fixed[id(layer._kernel_mean)] = layer._fixed_entries()[0]
        for weight, q in zip(own_weights(layer), layer._mean_fields(), strict=True):
            learned[id(weight)] = ops.convert_to_numpy(layer._prior._variance(q))

    def flat(parts: Iterable[Any]) -> np.ndarray:
        pairs = zip(parts, weights, strict=True)
        return np.concatenate([np.broadcast_to(part, tuple(w.shape)).ravel() for part, w in pairs])

    is_free = ~flat(fixed.get(id(weight), False) for weight in weights)
    values = flat(weight.numpy() for weight in weights).astype(float) * is_free
    variances, groups = flat(learned.get(id(weight), np.nan) for weight in weights), None
    is_unknown = np.isnan(variances)
    if isinstance(prior, EmpiricalBayes):
        units = [w.shape[-1] if prior.per == "unit" and len(w.shape) > 1 else 1 for w in weights]
        variances = np.ones(len(values))
        groups = flat(map(np.squeeze, np.split(np.arange(sum(units)), np.cumsum(units)[:-1])))
    elif prior is not None:
        variances = np.full(len(values), prior**2)
    elif is_unknown.all():
        variances, groups = np.ones(len(values)), np.zeros(len(values), int)
    elif is_unknown.any():
        variances[is_unknown] = np.mean(values[is_unknown] ** 2)

    loops = {id(own.cell): own for own in descendants(model) if isinstance(own, keras.layers.RNN)}
    names = [loops.get(id(layer), layer).name for layer in layers]
    return Cover(names, weights, values, variances * is_free, groups)
