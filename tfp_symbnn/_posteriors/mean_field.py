"""The posterior of a model with Bayesian layers, and its shortcuts to many draws."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import keras
import numpy as np
from keras import ops

from tfp_symbnn._backend import compiling, random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers import plans, scope
from tfp_symbnn._layers.base import bayesian_layers
from tfp_symbnn._layers.dense import BayesianDense
from tfp_symbnn._layers.einsum_dense import BayesianEinsumDense
from tfp_symbnn._layers.recurrent.base import BayesianRecurrent
from tfp_symbnn._posteriors.interface import Posterior, Probe, has_point_kernels, in_rounds
from tfp_symbnn._symmetry.batch_norm import warn_if_noise_is_hidden
from tfp_symbnn._wrapper import without_sample_axis

_DRAWS_PER_ROUND = 8
_FEWEST_INPUTS_TO_FLIP = 256

_Sampler = Callable[[Tensor], list[scope.Affine]]


class _First(NamedTuple):
    """The first Bayesian layer, where it is called once and has the same inputs in every draw.

    Attributes:
        position: Its place among the Bayesian layers.
        is_direct: Whether it is dense and gets one vector for each row, so that its outputs are
            independent Gaussians.
    """

    position: int
    is_direct: bool


class MeanFieldPosterior(Posterior):
    """Independent Gaussians over the weights of a model's Bayesian layers."""

    def __init__(self, model: keras.Layer) -> None:
        self._model = model

    def _probe(self, row: Any) -> Probe:
        """Runs one row through the mean network, twice, to see whether anything else is random."""
        model, layers = self._model, bayesian_layers(self._model)
        warn_if_noise_is_hidden(model, stacklevel=4)
        means = plans.mean_plan(layers)
        order: list[int] = []
        seen: list[Tensor] = []
        sizes = [tensor.shape.num_elements() for tensor in keras.tree.flatten(row)]

        def record(position: int, inputs: Tensor, **arguments: Any) -> Any:
            layer = layers[position]
            outputs = means[id(layer)](inputs, **arguments)
            order.append(position)
            seen.append(inputs)
            sizes.extend(x.shape.num_elements() or 1 for x in keras.tree.flatten((inputs, outputs)))
            if isinstance(layer, BayesianRecurrent):  # It holds every step's gates.
                sizes.append((inputs.shape[:-1].num_elements() or 1) * layer._kernel_mean.shape[-1])
            return outputs

        weights = set(map(id, model.weights))
        seeds = [(v, v.numpy()) for v in model.variables if id(v) not in weights]
        with scope.following({id(x): functools.partial(record, i) for i, x in enumerate(layers)}):
            outputs, _ = model(row, training=False), model(row, training=False)

        is_reusable = (
            bool(order)
            and order.count(order[0]) == 2
            and not compiling.is_symbolic(seen[0])
            and np.array_equal(seen[0], seen[len(seen) // 2])
            and all(np.array_equal(variable.numpy(), before) for variable, before in seeds)
        )
        first = None
        if is_reusable:
            is_vector = seen[0].shape[:-1].num_elements() == 1
            first = _First(order[0], is_vector and isinstance(layers[order[0]], BayesianDense))
        may_attend = any(isinstance(layer, BayesianEinsumDense) for layer in layers)
        return Probe(outputs, max(sizes), may_attend or has_point_kernels(model, layers), first)

    def _draw_outputs(self, inputs: Any, probe: Probe, count: int, seed: Tensor) -> list[Tensor]:
        model, layers, found = self._model, bayesian_layers(self._model), probe.details
        size = min(count, _DRAWS_PER_ROUND)
        samplers: list[_Sampler] = [
            functools.partial(layer._draws, layer.posterior(), size, draw_kernels=_kernels)
            for layer in layers
        ]
        plan = dict(plans.mean_plan(layers))
        kept: list[tuple[Tensor, dict[str, Any]]] = []

        def keep(affine: scope.Affine, layer_inputs: Tensor, **arguments: Any) -> Any:
            kept.append((layer_inputs, arguments))
            return affine(layer_inputs, **arguments)

        # This pass gives the outputs' types and the first layer's inputs. The rest of it is pruned,
        # and so is whatever precedes that layer in the draws.
        if found is not None:
            first = layers[found.position]
            plan[id(first)] = functools.partial(keep, plan[id(first)])
        with scope.following(plan):
            examples = keras.tree.flatten(model(inputs, training=False))
        if found is not None and found.is_direct and not probe.is_joint:
            moments = cast(BayesianDense, first)._output_moments(kept[0][0])
            samplers[found.position] = functools.partial(_direct_draws, *moments, size)
        elif found is not None:
            samplers[found.position] = functools.partial(
                _draws_on, *kept[0], samplers[found.position]
            )

        def one_round(number: Tensor | int) -> list[Tensor]:
            round_seed = random.stream(seed, number)
            draws = {
                id(layer): sampler(random.salted(round_seed, 2 * position))
                for position, (layer, sampler) in enumerate(zip(layers, samplers, strict=True))
            }
            outputs = []
            for plan in plans.by_draw(draws, size):
                with scope.following(plan):
                    outputs.append(keras.tree.flatten(model(inputs, training=False)))
            return [ops.stack(output) for output in zip(*outputs, strict=True)]

        return in_rounds(one_round, size, count, seed, [example.dtype for example in examples])

    def _call_draw(self, inputs: Any, seed: Tensor) -> Any:
        draws = {
            id(layer): layer._draws(layer.posterior(), 1, random.stream(seed, i))
            for i, layer in enumerate(bayesian_layers(self._model))
        }
        with scope.following(*plans.by_draw(draws, 1)):
            return self._model(inputs, training=False)


def as_posterior(model: keras.Layer) -> Posterior:
    """Returns `model` if it is a posterior, and else that of its Bayesian layers."""
    return model if isinstance(model, Posterior) else MeanFieldPosterior(without_sample_axis(model))


def warn_if_certain(model: keras.Layer, stacklevel: int) -> None:
    """Warns of a built model whose draws are all alike."""
    if model.built and not isinstance(model, Posterior) and not bayesian_layers(model):
        warnings.warn(
            f"'{model.name}' has no Bayesian layer, so no uncertainty comes from its weights. "
            "Use what `laplace` or `make_bayesian` returns: they leave their argument as it was.",
            stacklevel=stacklevel + 1,
        )


def _kernels(mean: Tensor, stddev: Tensor, count: int, seed: Tensor) -> list[Tensor]:
    """Draws kernels. Wide ones share their noise, with random signs for each input.

    As in Flipout (Wen et al., 2018), each draw is exact and any two are uncorrelated.
    """
    inputs = mean.shape[-2] if len(mean.shape) > 1 else 1
    if inputs < _FEWEST_INPUTS_TO_FLIP:
        return random.independent(mean, stddev, count, seed)
    noise_seed, sign_seed = random.halves(seed)
    noise = stddev * random.many_normal(mean.shape, noise_seed, mean.dtype)
    flips = random.normal([count, inputs, 1], sign_seed, mean.dtype) < 0
    return [mean + noise * signs for signs in ops.unstack(1 - 2 * ops.cast(flips, mean.dtype))]


def _direct_draws(mean: Tensor, stddev: Tensor, count: int, seed: Tensor) -> list[scope.Affine]:
    """Draws a layer's outputs with noise that all rows share, at no cost in matrix products."""
    noise = ops.unstack(random.normal([count, mean.shape[-1]], seed, mean.dtype))
    return [_constant(mean + stddev * epsilon) for epsilon in noise]


def _draws_on(
    inputs: Tensor, arguments: dict[str, Any], sampler: _Sampler, seed: Tensor
) -> list[scope.Affine]:
    return [_constant(affine(inputs, **arguments)) for affine in sampler(seed)]


def _constant(outputs: Any) -> scope.Affine:
    return lambda _, **__: outputs
