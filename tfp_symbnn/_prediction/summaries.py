"""From draws of a model's outputs to a predictive mean, its uncertainty and intervals."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from symbnn_core import checks, conformal
from symbnn_core.mixtures import Arithmetic
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._objective.stock_losses import (
    CROSS_ENTROPIES,
    as_likelihood,
    loss_name,
    takes_logits,
)
from tfp_symbnn._prediction import quantiles
from tfp_symbnn._prediction.class_mixture import ClassMixture
from tfp_symbnn._prediction.target_mixtures import TargetMixture, target_mixture

Mixture = ClassMixture | TargetMixture
Summary = dict[str, Tensor]


class Calibration(NamedTuple):
    """What held-out rows taught about one output.

    Attributes:
        temperature: What divides the logits, or multiplies the spread.
        scores: The conformal scores, (items, targets), with NaN for those left out.
        smooths: Whether to fill the holes between the draws of a Gaussian's mean. The posterior
            says so, where they can lie much further apart than the noise.
    """

    temperature: float | None = None
    scores: np.ndarray | None = None
    smooths: bool = False

    def thresholds(self, level: float | None) -> np.ndarray | None:
        """Returns each target's conformal threshold."""
        if self.scores is None or level is None:
            return None
        return np.array([conformal.threshold(s[~np.isnan(s)], level) for s in self.scores.T])


def check_likelihood(loss: Any) -> None:
    """Refuses a loss that does not say how the targets are distributed."""
    if as_likelihood(loss) is None and loss_name(loss) not in CROSS_ENTROPIES:
        expected = (
            "a Likelihood such as GaussianNLL, a Keras cross-entropy or 'poisson', given here or "
            "compiled as the loss"
        )
        checks.refuse("likelihood", expected, loss)


def mixture_of(
    loss: Any,
    draws: Tensor,
    temperature: Any = None,
    arithmetic: Arithmetic = quantiles.FAST,
    smooths: bool = False,
) -> Mixture:
    """Returns the predictive distribution that a loss and draws of the outputs imply."""
    if (likelihood := as_likelihood(loss)) is not None:
        return target_mixture(likelihood, draws, temperature, arithmetic, smooths)
    return ClassMixture(loss_name(loss), takes_logits(loss), draws, temperature)


def summarise(
    loss: Any,
    calibration: Calibration,
    draws: Tensor,
    y: Tensor | None,
    level: float | None,
    arithmetic: Arithmetic = quantiles.FAST,
) -> Summary:
    """Takes draws (samples, rows, ...) to a `Prediction`'s fields. Without `level`, no interval."""
    thresholds = calibration.thresholds(level)
    mixture = mixture_of(loss, draws, calibration.temperature, arithmetic, calibration.smooths)
    summary = mixture.split._asdict()
    if isinstance(mixture, ClassMixture):
        summary["entropy"], summary["mutual_information"] = mixture.entropies()
        if thresholds is not None:
            summary["sets"] = mixture.sets(thresholds)
    elif thresholds is not None:
        summary["lower"], summary["upper"] = mixture.within(thresholds)
    elif level is not None and mixture.has_cdf:
        summary["lower"] = mixture.quantile((1 - level) / 2)
        summary["upper"] = mixture.quantile((1 + level) / 2)
    elif level is not None:
        warnings.warn(
            f"TFP has no cdf for each target of {type(loss).__name__}'s distribution, so there "
            'is no `lower` or `upper`. calibrate(..., method="conformal") gives them.',
            stacklevel=2,
        )
    if y is not None:
        summary["log_likelihood"] = mixture.log_density(mixture.targets(y))
    return summary
