"""The model that `mcmc` returns."""

import dataclasses
import itertools
import math
from typing import Any, NoReturn

import keras
import numpy as np
from keras import ops

from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor, gather
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.base import bayesian_layers
from tfp_symbnn._layers.plans import plan_of
from tfp_symbnn._posteriors.interface import Posterior, Probe, in_rounds
from tfp_symbnn._posteriors.mcmc.diagnostics import Diagnostics
from tfp_symbnn._posteriors.mcmc.weights import unflatten
from tfp_symbnn._posteriors.mean_field import MeanFieldPosterior
from tfp_symbnn._serialization import register
from tfp_symbnn._wrapper import Wrapper

_GOLDEN_SECTION = (math.sqrt(5) - 1) / 2


@register
class Chains(Wrapper, Posterior):
    """Samples of a model's weights. Each call runs the model with one of them, chosen at random.

    It keeps its own copy of the fixed entries and of the point weights, so training `model`
    afterwards does not change it.

    Attributes:
        diagnostics: How well the chains have converged.
    """

    diagnostics: Diagnostics

    def __init__(
        self,
        model: keras.Layer,
        shape: tuple[int, int, int],
        samples_dtype: str,
        likelihood: Any,
        diagnostics: dict[str, Any] | None = None,
        held: list[dict[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        self._shape, self._samples_dtype = np.array(shape), samples_dtype
        self._held_layout = held  # On loading, Keras builds a subclassed model only after this.
        super().__init__(model, **kwargs)
        self.loss = likelihood
        if diagnostics is not None:
            self.diagnostics = Diagnostics(**diagnostics)

    def _add_state(self) -> None:
        def add(shape: Any, dtype: str, name: str) -> keras.Variable:
            return self.add_weight(
                shape, "zeros", dtype, trainable=False, autocast=False, name=name
            )

        chains, count, size = self._shape.tolist()
        self._samples = add((chains * count, size), self._samples_dtype, "samples")
        layout = self._held_layout or _layout_of(self._point_weights())
        self._held = [add(**own, name=f"held_{number}") for number, own in enumerate(layout)]
        if self._held_layout is None:
            for held, weight in zip(self._held, self._point_weights(), strict=True):
                held.assign(weight)
        self._seed_generator = keras.random.SeedGenerator(0)

    def _point_weights(self) -> list[keras.Variable]:
        layers = bayesian_layers(self.model)
        activations = [getattr(layer, "activation", None) for layer in layers]
        sampled = {id(weight) for layer in layers for weight in layer.weights}
        sampled -= {id(weight) for own in activations for weight in getattr(own, "weights", ())}
        return [weight for weight in self.model.weights if id(weight) not in sampled]

    def weight_samples(self) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Returns each Bayesian layer's kernels and biases, of shape (chains, samples, ...)."""
        weights = unflatten(bayesian_layers(self.model), ops.reshape(self._samples, [*self._shape]))
        return [
            (kernel.numpy(), None if bias is None else bias.numpy()) for kernel, bias in weights
        ]

    def _call_sample(self, inputs: Any, index: Tensor) -> Any:
        layers = bayesian_layers(self.model)
        plan = plan_of(layers, unflatten(layers, gather(self._samples.value, index)))
        held = list(zip(self._point_weights(), self._held, strict=True))
        with keras.StatelessScope(held), scope.following(plan):
            return self.model(inputs, training=False)

    def _index(self, seed: Tensor, number: int | Tensor) -> Tensor:
        """Goes through all samples before any repeats, in strides that spread over the chains."""
        total = self._samples.shape[0]
        strides = itertools.count(round(_GOLDEN_SECTION * total))
        stride = next(stride for stride in strides if math.gcd(stride, total) == 1)
        first = random.folded(random.stream(seed, 0), 0)[0]
        return (ops.cast(first, "int64") + stride * ops.cast(number, "int64")) % total

    def _probe(self, row: Any) -> Probe:
        with keras.StatelessScope():
            return MeanFieldPosterior(self.model)._probe(row)

    def _draw_outputs(self, inputs: Any, probe: Probe, count: int, seed: Tensor) -> list[Tensor]:
        def one_round(number: int | Tensor) -> list[Tensor]:
            outputs = self._call_sample(inputs, self._index(seed, number))
            return [output[None] for output in keras.tree.flatten(outputs)]

        dtypes = [output.dtype for output in keras.tree.flatten(probe.outputs)]
        return in_rounds(one_round, 1, count, seed, dtypes)

    def _call_draw(self, inputs: Any, seed: Tensor) -> Any:
        return self._call_sample(inputs, self._index(seed, 0))

    def call(self, inputs: Any) -> Any:
        return self._call_sample(inputs, self._index(self._seed_generator.next()[1], 0))

    def fit(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Samples cannot be trained. Train their `.model`, and call `mcmc` again.")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "shape": self._shape.tolist(),
            "samples_dtype": self._samples_dtype,
            "likelihood": keras.saving.serialize_keras_object(self.loss),
            "diagnostics": dataclasses.asdict(self.diagnostics),
            "held": _layout_of(self._held),
        }


def _layout_of(weights: list[keras.Variable]) -> list[dict[str, Any]]:
    return [{"shape": list(weight.shape), "dtype": weight.dtype} for weight in weights]
