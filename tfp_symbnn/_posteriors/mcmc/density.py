"""The density that the samplers follow."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import compiling
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.convolution import BayesianConv
from tfp_symbnn._layers.nesting import descendants
from tfp_symbnn._layers.plans import plan_of
from tfp_symbnn._objective import stock_losses
from tfp_symbnn._objective.likelihoods import shaped_like
from tfp_symbnn._posteriors.mcmc.weights import FreeWeights

SummedLoss = Callable[[Tensor, Tensor], Tensor]
"""Takes targets and outputs to their whole negative log-likelihood."""


@dataclasses.dataclass(frozen=True)
class LogPosterior:
    """(log prior + log-likelihood) · power, as a function of the free weights."""

    model: keras.Layer
    free: FreeWeights
    losses: list[SummedLoss]
    rows: int
    power: float

    def __call__(self, position: Tensor, data: Any) -> Tensor:
        """`data` holds the inputs and each output's targets. Fewer rows are scaled up to all."""
        (inputs, targets), weights = data, self.free.weights(position)
        with keras.StatelessScope(), scope.following(plan_of(self.free.layers, weights)):
            outputs = keras.tree.flatten(self.model(inputs, training=False))
        terms = zip(self.losses, targets, outputs, strict=True)
        nll = sum(ops.cast(loss(y, output), position.dtype) for loss, y, output in terms)
        scale = self.rows / targets[0].shape[0]
        return (self.free.log_prior(weights) - scale * nll) * self.power


class _FunctionLoss(keras.Loss):
    def __init__(self, function: SummedLoss) -> None:
        super().__init__(name="likelihood")
        self._function = function

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return self._function(y_true, y_pred)


def summed_loss(likelihood: Any) -> SummedLoss:
    """Returns a loss summed over rows and labels, and refuses one that is no likelihood."""
    try:
        loss = keras.losses.get(likelihood)
    except (TypeError, ValueError):
        loss = None
    name = stock_losses.loss_name(loss)
    if loss is None or name.endswith(stock_losses._NOT_LIKELIHOODS) or "focal" in name:
        expected = "a negative log-likelihood, such as GaussianNLL(stddev) or a cross-entropy"
        checks.refuse("likelihood", expected, likelihood)
    summed = copy.copy(loss) if isinstance(loss, keras.Loss) else _FunctionLoss(loss)
    summed.reduction = "sum"
    is_averaged = name in stock_losses._AVERAGED

    def total(y: Tensor, outputs: Tensor) -> Tensor:
        if outputs.shape.rank == 1:  # Else the rows would pass for labels.
            outputs = outputs[:, None]
        if is_averaged or outputs.shape[-1] == 1:
            y = shaped_like(y, outputs.shape)
        return summed(y, outputs) * (outputs.shape[-1] if is_averaged else 1)

    return total


def suits_xla(model: keras.Layer) -> bool:
    """On a CPU, XLA makes a loop over a convolution's gradients several times slower."""
    kinds = (BayesianConv, keras.layers.Conv1D, keras.layers.Conv2D, keras.layers.Conv3D)
    has_convolution = any(isinstance(layer, kinds) for layer in descendants(model))
    return not has_convolution or compiling.has_gpu()
