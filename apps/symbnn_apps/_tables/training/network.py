"""The network of the table models."""

import functools
import warnings
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps._tables.model.features import waves
from symbnn_apps._tables.model.tangent import LAYERS
from symbnn_apps._tables.training.recipe import EnsembleRecipe, Member
from tfp_symbnn import BayesianDense, EmpiricalBayes, SymmetryWarning, mlp

_MOST_FREQUENCIES = 64
_FREQUENCIES = (
    0.15,
    1.5,
)  # The range, in turns for each standard deviation of an input.

gelu = functools.partial(keras.activations.gelu, approximate=True)


class Shape(NamedTuple):
    """The widths that a table and its likelihood set.

    Attributes:
        inputs: All the inputs.
        numbers: How many of the first inputs may get waves.
        outputs: All the outputs.
        locations: How many of the first outputs are means or logits, which the linear path reaches.
    """

    inputs: int
    numbers: int
    outputs: int
    locations: int


class TrainedNetwork(NamedTuple):
    """One trained network.

    Attributes:
        model: It takes the dense inputs, their contrasts and the categories' marks.
        layers: Its Bayesian layers by the names in `LAYERS`, each with the gate before it.
        weights: The means, as `NetworkTangent` reads them.
        stddevs: Their standard deviations in the mean-field fit.
    """

    model: keras.Layer
    layers: dict[str, tuple[BayesianDense, np.ndarray]]
    weights: dict[str, np.ndarray]
    stddevs: dict[str, np.ndarray]


class Network(keras.Model):
    """Three dense layers, each behind a learned gate, beside a linear path.

    A gate is a point estimate that scales one input of a layer, which gives that input's weights a
    prior scale of their own (automatic relevance determination). Closing it silences an irrelevant
    column or an unused neuron at no cost in KL. Without gates, small tables underfit badly.

    Args:
        stack: A built model of three dense layers, which reads the waves and then the inputs.
        linear: A layer from the inputs to the first outputs.
        inputs: Number of inputs.
        frequencies: The waves' starting frequencies, of shape (numbers, count).
    """

    def __init__(
        self, stack: keras.Model, linear: keras.Layer, inputs: int, frequencies: np.ndarray
    ) -> None:
        super().__init__()
        self.stack, self.linear = stack, linear
        sizes = [inputs, *(layer.units for layer in stack.layers[:-1])]
        self.gates = [self.add_weight((size,), "ones") for size in sizes]
        self.frequencies = None
        if frequencies.size:
            self.frequencies = self.add_weight(frequencies.shape, "zeros")
            self.frequencies.assign(frequencies)
        self.build((None, inputs))

    def build(self, input_shape: tuple[Any, ...]) -> None:
        self.linear.build(input_shape)

    def gated_layers(self) -> list[tuple[str, Any, tf.Tensor]]:
        """Returns the name, layer and gate of the linear path and then of the stack."""
        gates = [tf.convert_to_tensor(gate) for gate in (self.gates[0], *self.gates)]
        if self.frequencies is not None:  # A column's waves share its gate.
            numbers, count = self.frequencies.shape
            gates[1] = tf.concat([tf.repeat(gates[0][:numbers], 2 * count), gates[0]], axis=0)
        names = ("linear", "first", "second", "output")
        return list(zip(names, [self.linear, *self.stack.layers], gates, strict=True))

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        (_, linear, gate), *stack = self.gated_layers()
        line = linear(inputs * gate, training=training)
        if self.frequencies is not None:
            inputs = tf.concat([waves(inputs, self.frequencies, keras.ops), inputs], axis=1)
        for _, layer, gate in stack:
            inputs = layer(inputs * gate, training=training)
        return inputs + tf.pad(line, [[0, 0], [0, inputs.shape[-1] - line.shape[-1]]])


def starting_frequencies(member: Member, numbers: int, rng: np.random.Generator) -> np.ndarray:
    """Returns frequencies of shape (numbers, count): one from each band, the lowest first."""
    count = min(member.frequencies, _MOST_FREQUENCIES // max(1, numbers))
    low, high = np.log(_FREQUENCIES)
    bands = np.linspace(low, high, member.frequencies + 1)[: count + 1]
    return np.exp(rng.uniform(bands[:-1], bands[1:], (numbers, count)))


def build_network(
    recipe: EnsembleRecipe, member: Member, shape: Shape, rows: int, rng: np.random.Generator
) -> Network:
    """Returns one untrained Bayesian network."""
    frequencies = starting_frequencies(member, shape.numbers, rng)
    shared: dict[str, Any] = {
        "num_data": rows,
        "prior": EmpiricalBayes(alpha=1.0, beta=1.0),
        "seed": int(rng.integers(2**31 - 1)),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SymmetryWarning)  # The recipe's choice, not the user's.
        stack = mlp(
            [2 * frequencies.size + shape.inputs, recipe.width, recipe.width, shape.outputs],
            activation=gelu,
            scheme=member.scheme,
            scale=recipe.width**-0.5,
            **shared,
        )
    linear = BayesianDense(shape.locations, use_bias=False, kernel_initializer="zeros", **shared)
    # TensorBoard shows these names.
    for layer, name in zip([*stack.layers, linear], LAYERS, strict=True):
        layer.name = f"{member.name}_{name}"
    return Network(stack, linear, shape.inputs, frequencies)


def export(network: Network) -> TrainedNetwork:
    """Returns the network in NumPy, with each gate multiplied into the kernel behind it."""
    found = TrainedNetwork(network, {}, {}, {})
    if network.frequencies is not None:
        found.weights["frequencies"] = network.frequencies.numpy()
    for name, layer, gate in network.gated_layers():
        q, scale = layer.posterior(), gate.numpy()[:, None]
        zeros = np.zeros(layer.units, np.float32)
        bias_mean, bias_stddev = (q.bias_mean, q.bias_stddev) if layer.use_bias else (zeros, zeros)
        found.layers[name] = layer, gate.numpy()
        found.weights[name] = np.vstack([scale * q.kernel_mean, bias_mean])
        found.stddevs[name] = np.vstack([np.abs(scale) * q.kernel_stddev, bias_stddev])
    return found
