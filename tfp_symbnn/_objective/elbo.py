"""Training networks on several draws, with the ELBO and its parts as metrics."""

import functools
import inspect
import warnings
from typing import Any

import keras
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import adam, compiling, replicas
from tfp_symbnn._backend.keras_internals import padding_mask, rearranged
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._data import for_each_output
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.base import bayesian_layers
from tfp_symbnn._layers.plans import draw_plans
from tfp_symbnn._objective import stock_losses
from tfp_symbnn._objective.point_prediction import folded, point_prediction
from tfp_symbnn._symmetry.batch_norm import warn_if_noise_is_hidden
from tfp_symbnn._wrapper import Wrapper


class ElboModel(Wrapper, replicas.DistributedModel):
    """Runs each of its networks under `num_samples` draws, and trains each on its own ELBO."""

    num_samples: int
    _asked_jit: bool | str = False

    def __init__(self, model: Any, **kwargs: Any) -> None:
        super().__init__(model, **kwargs)
        self._check_num_data()

    @property
    def _passes(self) -> int:
        return self.num_samples * len(self._networks)

    def _add_state(self) -> None:
        self._trackers = [
            keras.metrics.Mean(name, keras.config.floatx()) for name in ("elbo", "nll", "kl")
        ]

    def _check_num_data(self) -> None:
        sizes = sorted({layer.num_data for layer in bayesian_layers(self)})
        if len(sizes) > 1:
            checks.refuse("num_data", "the same in every layer", sizes)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        super().compile(*args, **kwargs)
        stock_losses.check_is_likelihood(self.loss)
        for network in self._networks:
            warn_if_noise_is_hidden(network, stacklevel=2)
        if getattr(self.optimizer, "weight_decay", None):
            warnings.warn(
                "The optimiser's weight decay pulls every σ towards 1, and the prior regularises "
                "the weights already. Use an optimiser without it.",
                stacklevel=2,
            )
        asked = inspect.signature(super().compile).bind(*args, **kwargs).arguments
        self._has_loss_weights = asked.get("loss_weights") is not None
        self._asked_jit = asked.get("jit_compile", "auto")

    def get_compile_config(self) -> dict[str, Any]:
        # Keras saves what "auto" came to, and a False would keep XLA from the large kernels.
        config = super().get_compile_config()
        return config and config | {"jit_compile": self._asked_jit}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras will not run an overridden `compile` on loading.
        self.compile(**keras.saving.deserialize_keras_object(config))
        if self.built and self.optimizer is not None:
            self.optimizer.build(self.trainable_variables)

    def _begin(self, phase: str, force: bool) -> None:
        """Undoes, as `fit` or `evaluate` starts, what an interrupted `KLWarmup` left behind."""
        self._check_num_data()
        for layer in bayesian_layers(self):
            layer._penalty.refresh(warmup=1.0)
        super()._begin(phase, force)

    def train_step(self, data: Any) -> dict[str, Tensor]:
        # On a CPU, "auto" means only that Keras finds XLA too slow for the whole step.
        may_compile = self._asked_jit == "auto" or self.jit_compile
        may_compile = may_compile and compiling.is_tracing() and not compiling.has_gpu()
        with (
            scope.holding(scope.may_use_xla, may_compile),
            scope.holding(scope.step_fields, {}),
            adam.fused_updates(self.optimizer),
        ):
            return super().train_step(data)

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        # Separate passes beat one batched product: they fit in cache and run side by side.
        draws = []
        for network in self._networks:
            for plan in draw_plans(bayesian_layers(network), self.num_samples, inputs, training):
                with scope.following(plan):
                    draws.append(network(inputs, training=training))
        return keras.tree.map_structure(functools.partial(rearranged, _stack), *draws)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        outputs = self._with_losses(y_pred)
        for output, loss in [] if self._has_loss_weights else outputs:
            width = output.shape[2:][-1:].num_elements() or 1
            stock_losses.warn_if_labels_are_averaged(loss, width)
        rows, mask = ops.shape(outputs[0][0])[0], padding_mask(outputs[0][0])
        items = rows if mask is None else ops.count_nonzero(mask[:, 0])
        copies = self.distribute_strategy.num_replicas_in_sync
        self._check_num_data()  # A model without `keras.Input` is built only by its first step.
        with scope.holding(scope.kl_is_counted, True):
            y = keras.tree.map_structure(self._repeat, y)
            sample_weight = self._map_weights(sample_weight, y_pred, self._repeat, self._for_passes)
            y_pred = keras.tree.map_structure(functools.partial(rearranged, folded), y_pred)
            total = super().compute_loss(x, y, y_pred, sample_weight, training)
            penalties = _total(self.losses)
            on_weights = _total([w.regularizer(w) for w in self.trainable_weights if w.regularizer])
        # Keras has divided by the number of replicas, and has added each pass's `add_loss`.
        nll = total * copies - penalties
        penalties = on_weights + (penalties - on_weights) / self.num_samples

        networks = len(self._networks)
        layers = bayesian_layers(self)
        parts = [layer._kl(self.num_samples) * layer._penalty.shares for layer in layers]
        weighted, kl = ops.unstack(sum(parts, ops.zeros(2, total.dtype)))
        kl, penalties = kl / networks, penalties + weighted
        for metric, value in zip(self._trackers, (-nll - kl, nll, kl), strict=True):
            metric.update_state(value, sample_weight=items)
        loss = (_weighted_by_share(nll, rows, copies) + penalties / networks) / copies
        # The value is the networks' mean, and each gets the gradient of its own loss.
        return loss if networks == 1 else _with_gradient_times(loss, networks)

    def compute_metrics(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None
    ) -> dict[str, Tensor]:
        means = [point_prediction(*pair) for pair in self._with_losses(y_pred)]
        pooled = functools.partial(ops.mean, axis=-1)
        sample_weight = self._map_weights(sample_weight, y_pred, lambda shared: shared, pooled)
        y_pred = keras.tree.pack_sequence_as(y_pred, means)
        return super().compute_metrics(x, y, y_pred, sample_weight)

    def _repeat(self, tensor: Any) -> Tensor | None:
        return None if tensor is None else ops.repeat(tensor, self._passes, axis=0)

    def _for_passes(self, weights: Tensor) -> Tensor:
        """Takes (rows, ..., networks) to (rows · passes, ...)."""
        return folded(ops.repeat(ops.moveaxis(weights, -1, 1), self.num_samples, axis=1))

    def _map_weights(self, sample_weight: Any, y_pred: Any, if_shared: Any, if_own: Any) -> Any:
        """Maps each array of sample weights, by whether its last axis runs over the networks."""
        rank = max(2, *(len(draws.shape) - 1 for draws in keras.tree.flatten(y_pred)))

        def apply(weights: Any) -> Any:
            # A loss sums over an output's last axis, so shared weights lack it or have it as 1.
            is_own = weights is not None and len(weights.shape) == rank
            if is_own and weights.shape[-1] == len(self._networks) > 1:
                return if_own(ops.cast(weights, keras.config.floatx()))
            return if_shared(weights)

        return keras.tree.map_structure(apply, sample_weight)

    def _with_losses(self, y_pred: Any) -> list[tuple[Tensor, Any]]:
        """Pairs each output with its loss, or with None where losses span nested outputs."""
        outputs = keras.tree.flatten(y_pred)
        try:
            losses = for_each_output(self, self.loss, y_pred, "loss")
        except ValueError:
            losses = [None] * len(outputs)
        return list(zip(outputs, losses, strict=True))


def _total(terms: list[Tensor]) -> Tensor:
    dtype = keras.config.floatx()
    return sum((ops.sum(ops.cast(term, dtype)) for term in terms), ops.zeros((), dtype))


def _weighted_by_share(nll: Tensor, rows: Tensor, copies: int) -> Tensor:
    """Scales the gradient by this replica's share of the rows, as a last batch splits unevenly.

    The value stays, because Keras's running mean of the loss is weighted by rows already.
    """
    if copies == 1:
        return nll
    rows = ops.cast(rows, nll.dtype)
    return _with_gradient_times(nll, rows / replicas.mean(rows))


def _with_gradient_times(loss: Tensor, factor: int | Tensor) -> Tensor:
    value = ops.stop_gradient(loss)
    return value + (loss - value) * factor


def _stack(*draws: Tensor) -> Tensor:
    """Takes each draw's (rows, ...) to (rows, samples, ...)."""
    return ops.stack(draws, axis=1)
