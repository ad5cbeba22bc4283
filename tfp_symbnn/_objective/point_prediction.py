"""What metrics are shown of a model that has several draws."""

from typing import Any

from keras import ops

from tfp_symbnn._backend.keras_internals import padding_mask, with_padding_mask
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._objective.stock_losses import as_likelihood

_DRAWS = "_symbnn_draws"


def point_prediction(draws: Tensor, loss: Any) -> Tensor:
    """Takes (rows, samples, ...) to the mean of the targets, (rows, ...).

    Keras hands a metric one tensor, so the draws and the loss ride on it, as a padding mask does.
    """
    mask, means = padding_mask(draws), draws
    if (likelihood := as_likelihood(loss)) is not None:
        outputs = with_target_axis(draws)
        means = per_draw(likelihood._mean(folded(outputs)), outputs)
        means = means[..., 0] if len(draws.shape) == 2 else means
    mean = with_padding_mask(ops.mean(means, axis=1), None if mask is None else mask[:, 0])
    setattr(mean, _DRAWS, (draws, loss))
    return mean


def attached_draws(mean: Tensor) -> tuple[Tensor, Any] | None:
    """Returns the draws and the loss behind a `point_prediction`."""
    return getattr(mean, _DRAWS, None)


def at_least_single(draws: Tensor) -> Tensor:
    """Raises half precision to single."""
    return draws if draws.dtype.size >= 4 else ops.cast(draws, "float32")


def with_target_axis(draws: Tensor) -> Tensor:
    """Gives draws of one number for each row a last axis, and at least single precision."""
    draws = at_least_single(draws)
    return draws[..., None] if len(draws.shape) == 2 else draws


def folded(draws: Tensor) -> Tensor:
    """Joins the first two axes, so that a likelihood sees the shape that it sees in training."""
    return ops.reshape(draws, [-1, *ops.shape(draws)[2:]])


def per_draw(values: Tensor, draws: Tensor) -> Tensor:
    """Parts again the two axes of `draws` that were `folded`."""
    return ops.reshape(values, [*ops.shape(draws)[:2], *ops.shape(values)[1:]])
