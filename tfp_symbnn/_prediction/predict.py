"""One call from a trained model to predictions with their uncertainty."""

import dataclasses
import functools
from typing import Any

import keras
import numpy as np

from symbnn_core import checks
from tfp_symbnn._posteriors.interface import check_posterior
from tfp_symbnn._prediction import batching, summaries


@dataclasses.dataclass(frozen=True, eq=False)
class Prediction:
    """What `predict` returns. The arrays have the shape (rows, ..., targets or classes).

    Attributes:
        mean: The predictive mean, or each class's probability. A moment that a distribution
            lacks is NaN.
        aleatoric: Variance due to noise in the data; for classes, the mean of p(1 − p).
        epistemic: Variance due to uncertain weights; for classes, the variance of p.
        lower: Lower end of the central interval of the predictive mixture, or of the conformal
            one. A whole number for counts, and None for classes.
        upper: Its upper end.
        log_likelihood: The log predictive density of each target, or the log probability of each
            row's class (NaN for a label that is no class). None unless targets were given.
        entropy: For classes, the entropy of `mean` in nats: one for each row, or each binary label.
        mutual_information: The part of `entropy` due to uncertain weights.
        draws: The model's outputs under each draw, (rows, samples, ...), if asked for.
        sets: For classes after conformal calibration, whether each is in the row's set. Each binary
            label has a last axis of two, for 0 and 1.
    """

    mean: np.ndarray
    aleatoric: np.ndarray
    epistemic: np.ndarray
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    log_likelihood: np.ndarray | None = None
    entropy: np.ndarray | None = None
    mutual_information: np.ndarray | None = None
    draws: np.ndarray | None = None
    sets: np.ndarray | None = None

    @property
    def stddev(self) -> np.ndarray:
        """The predictive standard deviation, √(aleatoric + epistemic)."""
        return np.sqrt(self.aleatoric + self.epistemic)


def predict(
    model: keras.Layer,
    x: Any,
    y: Any = None,
    *,
    likelihood: Any = None,
    num_samples: int = 100,
    batch_size: int | None = None,
    level: float = 0.95,
    seed: int | None = 0,
    return_draws: bool = False,
) -> Any:
    """Returns a `Prediction`: the mean, and the aleatoric and epistemic uncertainty, of each row.

    Memory is bounded however many rows there are. Up to rounding, a row's result depends on `seed`
    and not on the other rows or on `batch_size`, unless other layers of the model are random.

    Args:
        model: Any posterior: a model with Bayesian layers, a `MonteCarlo` or `PosteriorMean` around
            one, an `Ensemble`, or the result of `laplace`, `mcmc` or `calibrate`.
        x: An array, a list or dictionary of arrays for several inputs, or a batched
            `tf.data.Dataset` of inputs or of (inputs, targets).
        y: Targets, if `log_likelihood` is wanted.
        likelihood: A `Likelihood` such as `GaussianNLL`, a Keras cross-entropy, or "poisson". The
            default is the compiled loss.
        num_samples: Draws of the weights.
        batch_size: Most rows in a batch. The default suits the model and `num_samples`.
        level: Probability that the interval holds.
        seed: Seed of the draws, or None for fresh ones.
        return_draws: Whether to keep every draw's outputs, which takes memory in proportion. Each
            draw is then one function over all the rows, and the other fields summarise these draws.

    Returns:
        A `Prediction`, or for several outputs a list or dictionary of them.
    """
    check_posterior("model", model)
    summarise = functools.partial(summaries.summarise, level=checks.fraction("level", level))
    request = batching.Request(summarise, keeps_draws=checks.boolean("return_draws", return_draws))
    results = batching.run(request, model, x, y, likelihood, num_samples, batch_size, seed)
    predictions = [Prediction(**fields) for fields in results.fields]
    return keras.tree.pack_sequence_as(results.structure, predictions)
