"""A Gaussian over blocks of weights, each with the curvature rows ⊗ columns."""

import contextlib
import math
from typing import Any

import keras
import numpy as np
from keras import ops

from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.nesting import descendants
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._posteriors.interface import Posterior, Probe
from tfp_symbnn._posteriors.laplace import network
from tfp_symbnn._posteriors.laplace._older import taps
from tfp_symbnn._serialization import register
from tfp_symbnn._wrapper import Wrapper


class _Gaussian(keras.Layer):
    """A block's posterior, less its mean, in the eigenvectors of its curvature.

    Keras files its weights under this class's name.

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

    def weight_changes(self, count: int, seed: Tensor) -> Tensor:
        """Returns `count` draws of the block, each flattened."""
        height, width, rank = self.shape
        noise = random.normal([count * height, width], seed, self.dtype)
        along = ops.reshape(noise @ self.columns.value, [count, height, rank]) * (
            self.shrinkage - 1
        )
        noise += ops.reshape(along, [-1, rank]) @ ops.transpose(self.columns)
        changes = self.rows.value @ ops.reshape(noise * self.prior_stddev, [count, height, width])
        return ops.reshape(changes, [count, -1])

    def output_changes(self, patches: Tensor, count: int, seed: Tensor) -> Tensor:
        """Returns draws of the outputs of a layer that meets each row once, row by row."""
        squares = ops.square(patches[:, 0] @ self.rows.value)
        stddev = ops.sqrt(squares @ ops.square(self.shrinkage))
        noise = random.normal([count, 1, self.shape[2]], seed, self.dtype)
        return ops.tensordot(stddev * noise, self.columns, [[2], [1]]) * self.prior_stddev


@register
class Laplace(Wrapper, Posterior):
    """A saved posterior whose `form` is "full", with one block, or "kronecker"."""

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

    def call(self, inputs: Any) -> Any:
        return mean_outputs(self.model, inputs)

    def _layer_of(self, block: int) -> keras.Layer:
        kernel = self.model.weights[self._gaussians[block].positions[0]]
        return next(own for own in descendants(self.model) if taps.kernel_of(own) is kernel)

    def _probe(self, row: Any) -> Probe:
        """The details are the blocks whose layers meet each row once."""
        blocks = range(len(self._gaussians) if self.form == "kronecker" else 0)
        with contextlib.ExitStack() as stack:
            seen = {i: stack.enter_context(taps.tapped(self._layer_of(i))) for i in blocks}
            probe = network.probe(self.model, row)
        direct = [
            i
            for i in blocks
            if [tuple(self._patches(i, inputs).shape[:2]) for inputs in seen[i]] == [(1, 1)]
        ]
        return probe._replace(details=direct)

    def _patches(self, block: int, inputs: Tensor) -> Tensor:
        return taps.patches(self._layer_of(block), inputs, self._gaussians[block].shape[0])

    def _draw_outputs(self, inputs: Any, probe: Probe, count: int, seed: Tensor) -> list[Tensor]:
        return self._linearise(inputs, [] if probe.is_joint else probe.details).draws(count, seed)

    def _call_draw(self, inputs: Any, seed: Tensor) -> Any:
        return self._linearise(inputs, []).function(seed)

    def _linearise(self, inputs: Any, direct: list[int]) -> network.Tangent:
        rows, weights = ops.shape(keras.tree.flatten(inputs)[0])[0], self.model.weights
        sources = [
            [ops.zeros([rows, g.shape[1]])] if i in direct else [weights[p] for p in g.positions]
            for i, g in enumerate(self._gaussians)
        ]
        with contextlib.ExitStack() as stack:
            seen = {
                i: stack.enter_context(taps.tapped(self._layer_of(i), *sources[i])) for i in direct
            }
            tangent, push = network.linearise(
                self.model, self.loss, inputs, keras.tree.flatten(sources)
            )
        patches = {i: self._patches(i, *seen[i]) for i in direct}

        def parts(block: int, count: int, seed: Tensor) -> list[list[Tensor]]:
            gaussian = self._gaussians[block]
            if block in direct:
                return [
                    [own]
                    for own in ops.unstack(
                        gaussian.output_changes(patches[block], count, seed), count
                    )
                ]
            changes = ops.unstack(gaussian.weight_changes(count, seed), count)
            return [network.shaped_as(change, sources[block]) for change in changes]

        def moves(count: int, seed: Tensor) -> list[list[Tensor]]:
            each = [parts(i, count, random.salted(seed, i)) for i in range(len(sources))]
            return [push(keras.tree.flatten(draw)) for draw in zip(*each, strict=True)]

        return tangent._replace(moves=moves)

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
