"""Callbacks: KL warm-up, and TensorBoard summaries of the posterior."""

import os
from typing import Any

import keras

from symbnn_core import checks
from tfp_symbnn._backend import tensorboard
from tfp_symbnn._layers.base import bayesian_layers


class KLWarmup(keras.callbacks.Callback):
    """Raises the KL's weight in the loss linearly from 0 to `kl_weight`.

    It counts the optimiser's steps, so it carries on after a resume. Under `steps_per_execution`
    the weight rises once an execution. Validation, the logged `elbo` and saved models are not
    affected.

    Args:
        steps: Training steps until the full weight.
    """

    def __init__(self, steps: int) -> None:
        super().__init__()
        self._steps = checks.positive_int("steps", steps)
        self._current: float | None = None

    def _set(self, value: float) -> None:
        if value != self._current:
            for layer in bayesian_layers(self.model):
                layer._penalty.refresh(warmup=value)
            self._current = value

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._current = None
        if not bayesian_layers(self.model):
            raise ValueError(
                f"KLWarmup found no built Bayesian layer in '{self.model.name}'. Start the model "
                "with keras.Input, or call it on a batch, before `fit`."
            )

    def on_train_batch_begin(self, batch: int, logs: dict[str, Any] | None = None) -> None:
        middle = int(self.model.optimizer.iterations.numpy()) + self.model.steps_per_execution / 2
        self._set(min(1.0, middle / self._steps))

    def on_test_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._set(1.0)

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        self._set(1.0)


class PosteriorLogger(keras.callbacks.Callback):
    """Writes each layer's prior variance and histogram of σ, and a learned c, for TensorBoard.

    The summaries go to the run `posterior` after every epoch. Among several workers only the chief
    writes.

    Args:
        log_dir: The folder given to `keras.callbacks.TensorBoard`.
    """

    def __init__(self, log_dir: str | os.PathLike[str]) -> None:
        super().__init__()
        self._folder = os.path.join(log_dir, "posterior")

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._writer = tensorboard.open_writer(self._folder, self.model.distribute_strategy)

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        layers, values = bayesian_layers(self.model), {}
        names = [layer.name for layer in layers]
        for position, (layer, name) in enumerate(zip(layers, names, strict=True)):
            tag = name if names.count(name) == 1 else f"{name}/{position}"
            q, (is_fixed, _) = layer.posterior(), layer._fixed_entries()
            values[f"prior_variance/{tag}"] = layer._prior_variance()
            values[f"kernel_stddev/{tag}"] = q.kernel_stddev[~is_fixed]
            if q.bias_stddev is not None:
                values[f"bias_stddev/{tag}"] = q.bias_stddev
            if layer._scale is not None and is_fixed.any():
                values[f"c/{tag}"] = layer._scale()
        tensorboard.write(self._writer, epoch, values)

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        self._writer.close()
