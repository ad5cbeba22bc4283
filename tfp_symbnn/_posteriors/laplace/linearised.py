"""The posterior that `laplace` returns: a Gaussian over weights, and the network's tangent."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfp_symbnn._backend import random
from tfp_symbnn._layers.nesting import descendants
from tfp_symbnn._posteriors.interface import Posterior, Probe, has_point_kernels, in_rounds
from tfp_symbnn._posteriors.laplace import network
from tfp_symbnn._posteriors.laplace.blocks import Block
from tfp_symbnn._posteriors.laplace.links import Link
from tfp_symbnn._posteriors.laplace.taps import Call, affine_weights, tapped
from tfp_symbnn._serialization import register
from tfp_symbnn._wrapper import Wrapper

_PAIRS_PER_ROUND = 4


class _Gaussian(keras.Layer):
    """A block's posterior, less its mean, in the eigenvectors of its curvature.

    Args:
        positions: Where the block's variables stand among the model's weights.
        shape: The block's rows and columns, and how many eigenvectors its columns have.
    """

    def __init__(self, positions: list[int], shape: list[int]) -> None:
        super().__init__(dtype=keras.config.floatx(), name=f"block_{positions[0]}")
        self.positions, self.shape = tuple(positions), tuple(shape)
        height, width, rank = shape
        self.rows, self.columns, self.shrinkage, self.prior_stddev = (
            self.add_weight(own, "zeros", trainable=False)
            for own in ((height, height), (width, rank), (height, rank), (width,))
        )
        self.built = True

    def fill(self, block: Block, variances: np.ndarray) -> None:
        """Takes a block whose curvature is measured in prior standard deviations."""
        self.rows.assign(block.rows.vectors)
        self.columns.assign(block.columns.vectors)
        self.shrinkage.assign((1 + np.outer(block.rows.values, block.columns.values)) ** -0.5)
        self.prior_stddev.assign(np.sqrt(variances))

    def weight_changes(self, count: int, seed: tf.Tensor) -> tf.Tensor:
        """Returns `count` draws of the block, each flattened."""
        height, width, rank = self.shape
        noise = random.normal([count * height, width], seed, tf.as_dtype(self.dtype))
        # The noise is a draw of the prior. Along each eigenvector, the data shrink it.
        along = tf.reshape(noise @ self.columns.value, [count, height, rank]) * (self.shrinkage - 1)
        noise += tf.matmul(tf.reshape(along, [-1, rank]), self.columns, transpose_b=True)
        changes = self.rows.value @ tf.reshape(noise * self.prior_stddev, [count, height, width])
        return tf.reshape(changes, [count, -1])

    def output_changes(self, call: Call) -> Callable[[int, tf.Tensor], tf.Tensor]:
        """Returns a sampler of the outputs of a layer that meets each row once.

        It costs a row's worth of work for each draw, where drawing weights costs a kernel's.
        """
        squares = tf.square(call.patches()[:, 0] @ self.rows.value)
        stddev = tf.sqrt(squares @ tf.square(self.shrinkage))

        def sample(count: int, seed: tf.Tensor) -> tf.Tensor:
            noise = random.normal([count, 1, self.shape[2]], seed, stddev.dtype)
            return tf.tensordot(stddev * noise, self.columns, [[2], [1]]) * self.prior_stddev

        return sample


class Tangent(NamedTuple):
    """The linearised network at some rows.

    Attributes:
        outputs: The trained model's outputs.
        links: The link of each flattened output.
        centres: Those outputs on their links' scales, f.
        moves: Takes a count and a seed to so many draws of Jδ, each like `centres`.
    """

    outputs: Any
    links: list[Link]
    centres: list[tf.Tensor]
    moves: Callable[[int, tf.Tensor], list[list[tf.Tensor]]]

    def draws(self, count: int, seed: tf.Tensor, signs: tuple[int, ...]) -> list[list[tf.Tensor]]:
        """Returns the flattened outputs for each move and each of its signs."""
        return [
            [
                link.inverse(f + sign * d)
                for link, f, d in zip(self.links, self.centres, move, strict=True)
            ]
            for move in self.moves(count, seed)
            for sign in signs
        ]


@register
class Laplace(Wrapper, Posterior):
    """What `laplace` returns. Calling it gives the trained model's own outputs.

    Attributes:
        model: The trained model, which it shares.
        form: "full" or "kronecker".
        covered: Names of the layers whose weights are uncertain.
        prior_stddev: The root of the prior's mean variance over those weights.
        temperature: What multiplies the covariance. It is 1 unless the default prior was cooled.
    """

    def __init__(
        self,
        model: keras.Layer,
        likelihood: Any,
        form: str,
        covered: list[str],
        blocks: list[dict[str, list[int]]],
        temperature: float = 1.0,
        **kwargs: Any,
    ) -> None:
        self._layout = blocks
        super().__init__(model, **kwargs)
        self.loss, self.form, self.covered = likelihood, form, tuple(covered)
        self.temperature = temperature

    def _add_state(self) -> None:
        self._gaussians = [_Gaussian(**block) for block in self._layout]

    @property
    def prior_stddev(self) -> float:
        variances = [np.tile(np.square(g.prior_stddev), g.shape[0]) for g in self._gaussians]
        return math.sqrt(np.concatenate(variances).mean() / self.temperature)

    def _cool(self, temperature: float) -> None:
        """Multiplies the covariance, of which the stored prior is a factor."""
        self.temperature *= temperature
        for gaussian in self._gaussians:
            gaussian.prior_stddev.assign(gaussian.prior_stddev * temperature**0.5)

    def call(self, inputs: Any) -> Any:
        return network.mean_outputs(self.model, inputs)

    def _tappable(self) -> dict[int, keras.Layer]:
        """Returns the layers that can be tapped, by their kernel's place among the weights."""
        places = {id(weight): place for place, weight in enumerate(self.model.weights)}
        layers = filter(affine_weights, descendants(self.model))
        return {places[id(affine_weights(layer)[0])]: layer for layer in layers}

    def _probe(self, row: Any) -> Probe:
        layers = self._tappable()
        with tapped(list(layers.values())) as calls:
            outputs = network.mean_outputs(self.model, row)
        direct = set()
        for place, layer in layers.items() if self.form == "kronecker" else ():
            if [tuple(c.patches().shape[:2]) for c in calls if c.layer is layer] == [(1, 1)]:
                direct.add(place)
        tensors = keras.tree.flatten([row, *(call[1:] for call in calls)])
        widest = _PAIRS_PER_ROUND * max(math.prod(tensor.shape) for tensor in tensors)
        return Probe(outputs, widest, has_point_kernels(self.model, list(layers.values())), direct)

    def _draw_outputs(
        self, inputs: Any, probe: Probe, count: int, seed: tf.Tensor
    ) -> list[tf.Tensor]:
        tangent = self._linearise(inputs, probe.details)
        pairs = min(math.ceil(count / 2), _PAIRS_PER_ROUND)

        def one_round(number: Any) -> list[tf.Tensor]:
            # A change and its opposite cost one pass, and their mean is the trained model.
            draws = tangent.draws(pairs, random.stream(seed, number), (1, -1))
            return [tf.stack(output) for output in zip(*draws, strict=True)]

        dtypes = [keras.config.floatx()] * len(keras.tree.flatten(probe.outputs))
        return in_rounds(one_round, 2 * pairs, count, seed, dtypes)

    def _call_draw(self, inputs: Any, seed: tf.Tensor) -> Any:
        tangent = self._linearise(inputs, set())
        (draw,) = tangent.draws(1, random.stream(seed, 0), (1,))
        return keras.tree.pack_sequence_as(tangent.outputs, draw)

    def _linearise(self, inputs: Any, direct: set[int]) -> Tangent:
        """Runs the model once, and returns its tangent there.

        Jᵀv is linear in v, so its gradient in v is the map from δ to Jδ. That map holds only the
        layers from the first covered one on: a frozen backbone is not run again for each draw.
        """
        weights, layers = self.model.weights, self._tappable()
        is_direct = [g.positions[0] in direct for g in self._gaussians]
        watched = [
            [] if own else [weights[place].value for place in gaussian.positions]
            for gaussian, own in zip(self._gaussians, is_direct, strict=True)
        ]
        backward = tf.GradientTape(watch_accessed_variables=False)
        taps = [layers[g.positions[0]] for g in self._gaussians if g.positions[0] in direct]
        with backward, tapped(taps, backward) as calls:
            backward.watch(watched)
            outputs = network.mean_outputs(self.model, inputs)
            links = network.links_of(self.model, self.loss, outputs)
            centres = network.linked(outputs, links)

        sources, samplers = [], []
        for gaussian, variables in zip(self._gaussians, watched, strict=True):
            own = (
                [] if variables else [c for c in calls if c.layer is layers[gaussian.positions[0]]]
            )
            sources.append(variables or [own[0].outputs])
            samplers.append(gaussian.output_changes(*own) if own else gaussian.weight_changes)
        vectors = list(map(tf.zeros_like, centres))
        with tf.GradientTape(persistent=True, watch_accessed_variables=False) as forward:
            forward.watch(vectors)
            pulled = network.gradients(backward, centres, keras.tree.flatten(sources), vectors)

        def sample(count: int, seed: tf.Tensor) -> list[list[tf.Tensor]]:
            blocks = [own(count, random.salted(seed, i)) for i, own in enumerate(samplers)]
            draws = []
            for changes in zip(*(tf.unstack(block, count) for block in blocks), strict=True):
                parts = keras.tree.flatten(list(map(_shaped_like, changes, sources)))
                moves = network.gradients(forward, pulled, vectors, parts)
                for f, d in zip(centres, moves, strict=True):
                    d.set_shape(f.shape)  # Some gradients, such as a slice's, forget it.
                draws.append(moves)
            return draws

        return Tangent(outputs, links, centres, sample)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "likelihood": keras.saving.serialize_keras_object(self.loss),
            "form": self.form,
            "covered": list(self.covered),
            "temperature": self.temperature,
            "blocks": [
                {"positions": list(g.positions), "shape": list(g.shape)} for g in self._gaussians
            ],
        }


def _shaped_like(change: tf.Tensor, sources: list[Any]) -> list[tf.Tensor]:
    """Cuts a block's draw into a part for each of its variables, or shapes it as its outputs."""
    sizes = [source.shape.num_elements() for source in sources]
    parts = tf.split(change, sizes) if len(sources) > 1 else [change]
    return [
        tf.cast(tf.reshape(part, keras.ops.shape(source)), source.dtype)
        for part, source in zip(parts, sources, strict=True)
    ]
