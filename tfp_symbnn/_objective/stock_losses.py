"""What the plugin knows about Keras's stock losses."""

import warnings
from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend.keras_internals import attached_logits
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._objective.count_likelihoods import KerasPoisson
from tfp_symbnn._objective.likelihoods import Likelihood

CROSS_ENTROPIES = (
    "binary_crossentropy",
    "categorical_crossentropy",
    "sparse_categorical_crossentropy",
)
_NOT_LIKELIHOODS = ("_error", "hinge", "huber", "log_cosh", "cosine_similarity", "dice", "tversky")
_MEAN_REDUCTIONS = ("sum_over_batch_size", "mean")
_AVERAGED = {
    "binary_crossentropy": ("binary cross-entropy", "labels"),
    "poisson": ("its Poisson loss", "counts"),
}


def loss_name(loss: Any) -> str:
    """Returns the name of the function behind a loss, however it was spelled, or else ""."""
    try:
        loss = keras.losses.get(loss)
    except (TypeError, ValueError):
        return ""
    return str(getattr(getattr(loss, "fn", loss), "__name__", ""))


def _option(loss: Any, name: str) -> Any:
    return loss.get_config().get(name) if isinstance(loss, keras.Loss) else None


def takes_logits(loss: Any) -> bool:
    """Tells whether a loss is a cross-entropy of logits."""
    return bool(_option(loss, "from_logits"))


def counted_labels(loss: Any, y: Any) -> Tensor | None:
    """Tells which labels are not the loss's `ignore_class`, if it has one."""
    ignored = _option(loss, "ignore_class")
    return None if ignored is None or y is None else ops.cast(y, "float32") != ignored


def scale_mismatch(loss: Any, outputs: Tensor) -> str | None:
    """Says how to mend a cross-entropy that does not suit the model's last activation."""
    if not (name := loss_name(loss)).endswith("crossentropy"):
        return None
    logits = attached_logits(outputs)
    if takes_logits(loss):
        if logits is None:
            return None
        return (
            "`likelihood` takes logits, but the model ends with a softmax or a sigmoid. Give a "
            "cross-entropy with from_logits=False."
        )
    if np.any((outputs < 0) | (outputs > 1.001)):
        return (
            "`likelihood` takes probabilities, but the model's outputs are not between 0 and 1. "
            "Give a cross-entropy from `keras.losses` with from_logits=True."
        )
    if logits is not None:
        is_binary = name.startswith("binary")
        expected = ops.sigmoid(logits) if is_binary else ops.softmax(logits)
        if np.any(abs(expected - ops.cast(outputs, expected.dtype)) > 0.01):
            found, right = ("softmax", "categorical") if is_binary else ("sigmoid", "binary")
            return (
                f"`likelihood` is {name}, but the model ends with a {found}. Give a {right} "
                "cross-entropy, in training too, or change the last activation."
            )
    return None


def as_likelihood(loss: Any) -> Likelihood | None:
    """Returns the `Likelihood` that a loss is or stands for. A cross-entropy has none."""
    if isinstance(loss, Likelihood):
        return loss
    return KerasPoisson() if loss_name(loss) == "poisson" else None


def check_is_likelihood(losses: Any) -> None:
    """Refuses or warns of compiled losses under which the objective is not −ELBO / N."""
    for loss in keras.tree.flatten(losses):
        reduction = getattr(loss, "reduction", "mean")
        if reduction not in _MEAN_REDUCTIONS:
            checks.refuse("reduction", "'sum_over_batch_size', to match KL / num_data", reduction)
        if loss_name(loss).endswith(_NOT_LIKELIHOODS):
            warnings.warn(
                f"The loss {loss_name(loss)} is not a negative log-likelihood, so the objective is "
                "not the ELBO and the uncertainty will be mis-scaled. Use GaussianNLL or a "
                "cross-entropy.",
                stacklevel=3,
            )


def warn_if_labels_are_averaged(loss: Any, width: int) -> None:
    """Warns of a loss over several labels or counts that Keras averages and must sum."""
    if width > 1 and loss_name(loss) in _AVERAGED:
        name, items = _AVERAGED[loss_name(loss)]
        warnings.warn(
            f"Keras averages {name} over the {width} {items}, and the ELBO needs their sum. "
            f"Compile with loss_weights={width}.",
            stacklevel=2,
        )
