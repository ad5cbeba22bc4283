"""A trained model as a linear function of changes to its weights."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from tfp_symbnn._backend import gradients, random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._data import for_each_output
from tfp_symbnn._layers.dense import BayesianDense
from tfp_symbnn._layers.nesting import descendants
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._posteriors.interface import Probe, has_point_kernels, in_rounds
from tfp_symbnn._posteriors.laplace.links import Link, link_of

_PAIRS_PER_ROUND = 4


def linked(outputs: Any, links: list[Link]) -> list[Tensor]:
    """Returns the flattened `outputs` on their links' scales, each with a last axis of targets."""
    pairs = zip(keras.tree.flatten(outputs), links, strict=True)
    values = [ops.cast(link.forward(own), keras.config.floatx()) for own, link in pairs]
    return [own[:, None] if len(own.shape) == 1 else own for own in values]


def probe(model: keras.Layer, row: Any) -> Probe:
    """Runs one row. Only dense layers are measured, by the shapes that they were built for."""
    kinds = keras.layers.Dense | BayesianDense
    dense = [layer for layer in descendants(model) if isinstance(layer, kinds)]
    shapes = [tuple(own.shape) for own in keras.tree.flatten(row)]
    longest, widest = max(map(max, shapes)), max(map(math.prod, shapes))
    for layer in dense:
        _, *positions, inputs = (layer.get_build_config() or {}).get("input_shape", (1, 1))
        count = math.prod(size or longest for size in positions)
        widest = max(widest, count * max(inputs, layer.units))
    is_opaque = has_point_kernels(model, dense)
    return Probe(mean_outputs(model, row), _PAIRS_PER_ROUND * widest, is_opaque)


class Tangent(NamedTuple):
    """The linearised network at some rows.

    Attributes:
        outputs: The trained model's outputs.
        links: The link of each flattened output.
        centres: The posterior's mean, on those links' scales.
        moves: Takes a count and a seed to so many draws less that mean, each like `centres`.
    """

    outputs: Any
    links: list[Link]
    centres: list[Tensor]
    moves: Callable[[int, Tensor], list[list[Tensor]]] = lambda count, seed: []

    def draws(self, count: int, seed: Tensor) -> list[Tensor]:
        """Returns each flattened output with the shape (count, rows, ...)."""
        pairs = min(math.ceil(count / 2), _PAIRS_PER_ROUND)

        def one_round(number: Any) -> list[Tensor]:
            # A change and its opposite cost one pass, and their mean is exact.
            moves = self.moves(pairs, random.stream(seed, number))
            draws = [self._moved(move, sign) for move in moves for sign in (1, -1)]
            return [ops.stack(output) for output in zip(*draws, strict=True)]

        dtypes = [keras.config.floatx()] * len(self.centres)
        return in_rounds(one_round, 2 * pairs, count, seed, dtypes)

    def function(self, seed: Tensor) -> Any:
        """Returns one draw, in the structure of the model's outputs."""
        (move,) = self.moves(1, random.stream(seed, 0))
        return keras.tree.pack_sequence_as(self.outputs, self._moved(move, 1))

    def _moved(self, move: list[Tensor], sign: int) -> list[Tensor]:
        parts = zip(self.links, self.centres, move, keras.tree.flatten(self.outputs), strict=True)
        return [
            link.inverse((f + sign * d)[:, 0] if len(own.shape) == 1 else f + sign * d)
            for link, f, d, own in parts
        ]


def linearise(
    model: keras.Layer, likelihood: Any, inputs: Any, sources: Sequence[Any]
) -> tuple[Tangent, gradients.LinearMap]:
    """Runs the model once. Returns its tangent, as yet without moves, and the map δ ↦ Jδ."""
    outputs, links = None, []

    def run() -> list[Tensor]:
        nonlocal outputs, links
        outputs = mean_outputs(model, inputs)
        links = list(map(link_of, for_each_output(model, likelihood, outputs, "likelihood")))
        return linked(outputs, links)

    centres, push = gradients.jvp(run, sources)
    return Tangent(outputs, links, centres), push


def shaped_as(change: Tensor, weights: Sequence[keras.Variable]) -> list[Tensor]:
    """Cuts a vector into a part for each of the weights."""
    ends = np.cumsum([math.prod(weight.shape) for weight in weights]).tolist()
    return [
        ops.cast(ops.reshape(change[start:end], weight.shape), weight.value.dtype)
        for weight, start, end in zip(weights, [0, *ends], ends, strict=False)
    ]
