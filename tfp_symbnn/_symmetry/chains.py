"""Finding the chains of layers in a model, along which masks can break symmetry.

Two kernels are links of a chain when the neurons of the first reach the second, and nothing else,
through layers that treat all neurons alike.
"""

import collections
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import keras
import numpy as np

from tfp_symbnn._backend.keras_internals import graph_nodes
from tfp_symbnn._layers.base import BayesianLayer
from tfp_symbnn._layers.learned_noise import LearnedNoise
from tfp_symbnn._layers.through_tfp import ThroughTFP
from tfp_symbnn._symmetry.builder import MLP
from tfp_symbnn._symmetry.counterparts import obstacle
from tfp_symbnn._symmetry.counting import FixedEntries
from tfp_symbnn._wrapper import Wrapper

_POINT_LAYERS = (keras.layers.Dense, keras.layers.Conv1D, keras.layers.Conv2D)

_NEURON_WISE = (
    LearnedNoise,
    keras.layers.Activation,
    keras.layers.ActivityRegularization,
    keras.layers.AlphaDropout,
    keras.layers.AveragePooling1D,
    keras.layers.AveragePooling2D,
    keras.layers.BatchNormalization,
    keras.layers.Cropping1D,
    keras.layers.Cropping2D,
    keras.layers.Dropout,
    keras.layers.ELU,
    keras.layers.Flatten,
    keras.layers.GaussianDropout,
    keras.layers.GaussianNoise,
    keras.layers.GlobalAveragePooling1D,
    keras.layers.GlobalAveragePooling2D,
    keras.layers.GlobalMaxPooling1D,
    keras.layers.GlobalMaxPooling2D,
    keras.layers.Identity,
    keras.layers.LayerNormalization,
    keras.layers.LeakyReLU,
    keras.layers.MaxPooling1D,
    keras.layers.MaxPooling2D,
    keras.layers.ReLU,
    keras.layers.Softmax,
    keras.layers.UpSampling1D,
    keras.layers.UpSampling2D,
    keras.layers.ZeroPadding1D,
    keras.layers.ZeroPadding2D,
)


class Chain(NamedTuple):
    """Layers with kernels, each feeding only the next."""

    layers: list[keras.Layer]
    gap: str | None
    """Why masks cannot guarantee anything for the last layer's neurons. None for model outputs."""

    @property
    def sizes(self) -> list[int]:
        """The numbers of neurons or channels, from the chain's input to its output."""
        shapes = [kernel_shape(layer) for layer in self.layers]
        return [shapes[0][-2], *(shape[-1] for shape in shapes)]

    def runs(self, belongs: Callable[[keras.Layer], bool]) -> list["Chain"]:
        """Returns the unbroken stretches of the layers that belong, as chains."""
        groups = itertools.groupby(self.layers, belongs)
        runs = [list(layers) for is_wanted, layers in groups if is_wanted]
        return [Chain(run, self.gap if run[-1] is self.layers[-1] else None) for run in runs]

    def fixed_entries(self) -> list[FixedEntries]:
        """Returns each kernel's mask and values, with the shape (positions, inputs, outputs).

        A dense kernel after `Flatten` has one row for each position and channel, so it is split
        like a convolution's.
        """
        kernels = []
        for layer, sizes in zip(self.layers, itertools.pairwise(self.sizes), strict=True):
            mask, values = fixed_entries(layer)
            kernels.append((mask.reshape(-1, *sizes), values.reshape(-1, *sizes)))
        return kernels


class Call(NamedTuple):
    """One use of a layer or another operation, with the numbers of its tensors."""

    operation: Any
    inputs: list[int]
    outputs: list[int]


def has_kernel(layer: Any) -> bool:
    """Tells whether `layer` is dense or a convolution, and Bayesian or able to become so."""
    return isinstance(layer, ThroughTFP) or (type(layer) in _POINT_LAYERS and not obstacle(layer))


def kernel_shape(layer: keras.Layer) -> tuple[int, ...]:
    """Returns the shape of a Bayesian or point-weight kernel."""
    return tuple((layer._kernel_mean if isinstance(layer, BayesianLayer) else layer.kernel).shape)


def fixed_entries(layer: keras.Layer) -> FixedEntries:
    """Returns a kernel's mask and values. Frozen point weights are all fixed."""
    if isinstance(layer, BayesianLayer):
        return layer._fixed_entries()
    return np.full(kernel_shape(layer), not layer.trainable), layer.kernel.numpy()


def find_calls(model: keras.Layer) -> tuple[list[Call], list[int]]:
    """Returns a model's calls in order, and its outputs' numbers. A subclassed one is one call."""
    calls: list[Call] = []
    tensors = itertools.count()
    inputs = [next(tensors) for _ in getattr(model, "inputs", [None])]
    return calls, _inline(model, inputs, 1, calls, tensors)


def find_chains(model: keras.Layer) -> list[Chain]:
    """Returns the chains of a built model. Layers inside a subclassed one belong to none."""
    calls, outputs = find_calls(model)
    readers = collections.defaultdict(list)
    for call in calls:
        for tensor in call.inputs:
            readers[tensor].append(call)
    uses = collections.Counter(id(call.operation) for call in calls)

    def follow(call: Call) -> Call | str | None:
        """Returns the next link, the reason that there is none, or None at a model output."""
        while True:
            tensor = call.outputs[0]
            if uses[id(call.operation)] > 1 and call.operation.weights:
                return f"'{call.operation.name}' is shared between several calls"
            if tensor in outputs:
                return None
            if len(readers[tensor]) != 1:
                return "its output branches"
            (call,) = readers[tensor]
            if has_kernel(call.operation):
                return call if uses[id(call.operation)] == 1 else "it feeds a shared layer"
            if not _is_neuron_wise(call.operation):
                return f"it feeds '{call.operation.name}', a {type(call.operation).__name__}"

    chains: list[Chain] = []
    seen: set[int] = set()
    for first in calls:
        if not has_kernel(first.operation) or id(first.operation) in seen:
            continue
        layers: list[keras.Layer] = []
        link: Call | str | None = first
        while isinstance(link, Call):
            layers.append(link.operation)
            link = follow(link)
        seen.update(map(id, layers))
        chains.append(Chain(layers, link))
    return chains


def spread_mask(mask: np.ndarray, layer: keras.Layer) -> np.ndarray:
    """Repeats a mask over channels at every position of `layer`'s kernel."""
    shape = kernel_shape(layer)
    return np.broadcast_to(mask, (math.prod(shape) // mask.size, *mask.shape)).reshape(shape)


def _is_neuron_wise(operation: Any) -> bool:
    is_channels_last = getattr(operation, "data_format", "channels_last") == "channels_last"
    return isinstance(operation, _NEURON_WISE) and is_channels_last


def _inline(
    operation: Any, inputs: list[int], count: int, calls: list[Call], tensors: Iterator[int]
) -> list[int]:
    """Appends the calls that make up `operation`, and returns the numbers of its outputs."""
    if isinstance(operation, Wrapper):
        each = [_inline(own, inputs, count, calls, tensors) for own in operation._networks]
        return list(itertools.chain(*each))
    if isinstance(operation, keras.layers.TimeDistributed):
        return _inline(operation.layer, inputs, count, calls, tensors)
    if isinstance(operation, keras.Sequential | MLP):
        for layer in operation.layers:
            inputs = _inline(layer, inputs, 1, calls, tensors)
        return inputs
    if isinstance(operation, keras.Function):
        numbers = collections.defaultdict(
            lambda: next(tensors), zip(map(id, operation.inputs), inputs, strict=False)
        )
        for inner, reads, writes in graph_nodes(operation):
            results = _inline(inner, [numbers[id(t)] for t in reads], len(writes), calls, tensors)
            numbers.update(zip(map(id, writes), results, strict=False))
        return [numbers[id(tensor)] for tensor in operation.outputs]
    calls.append(Call(operation, inputs, [next(tensors) for _ in range(count)]))
    return calls[-1].outputs
