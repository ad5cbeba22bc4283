"""Correcting a posterior's uncertainty on held-out rows."""

import warnings
from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor, stacked_loop
from tfp_symbnn._objective.likelihoods import has_distribution_of
from tfp_symbnn._objective.stock_losses import as_likelihood
from tfp_symbnn._posteriors.interface import check_posterior
from tfp_symbnn._prediction import batching
from tfp_symbnn._prediction.calibrated import Calibrated, calibrations_of
from tfp_symbnn._prediction.summaries import Calibration, Summary, mixture_of
from tfp_symbnn._prediction.target_mixtures import SCALABLE

# One pass scores them all, so that no draws need be kept.
_LOG_TEMPERATURES = np.linspace(-7, 7, 43)


def calibrate(
    posterior: keras.Layer,
    x: Any,
    y: Any = None,
    *,
    method: str = "temperature",
    likelihood: Any = None,
    num_samples: int = 100,
    batch_size: int | None = None,
    seed: int | None = 0,
) -> keras.Model:
    """Returns `posterior` with its uncertainty corrected on rows that it was not trained on.

    The result goes to `predict` and `Predictive`, and saves to `.keras`. Calling or exporting it
    gives the calibrated prediction, in the form of the network's outputs. It shares the weights of
    `posterior`, so calibrate again after any further training. Both methods assume that new rows
    resemble these. For both at once, calibrate the result of the first with the second.

    Args:
        posterior: Anything that `predict` takes.
        x: Held-out inputs, as in `predict`.
        y: Their targets, unless `x` is a dataset that holds them. Padding, an `ignore_class`, NaN
            and labels that are no class are left out.
        method: "temperature" fits one number, `.temperature`, by the predictive likelihood. It
            divides the logits of classes, or multiplies the spread of a Gaussian, Student-t or
            log-normal prediction. "conformal" makes `lower` and `upper`, or `sets` for classes,
            hold the truth with probability at least `level`, for any `level` that is asked for
            later and however wrong the model is.
        likelihood: As in `predict`.
        num_samples: Draws of the weights. A conformal result keeps these very draws, in place of
            those that `predict` or `Predictive` ask for.
        batch_size: As in `predict`.
        seed: Seed of the draws.
    """
    check_posterior("posterior", posterior)
    is_conformal = checks.one_of("method", method, ("temperature", "conformal")) == "conformal"
    seed = checks.optional_seed(seed)
    seed = random.spawn_seeds(None, 1)[0] if seed is None else seed
    model = posterior.model if isinstance(posterior, Calibrated) else posterior
    if isinstance(posterior, Calibrated) and posterior._learned.draws is not None:
        expected = "without conformal scores. Calibrate the original, a temperature first"
        checks.refuse("posterior", expected, posterior)

    job = batching.Request(_scores if is_conformal else _log_densities, is_calibration=True)
    results = batching.run(job, posterior, x, y, likelihood, num_samples, batch_size, seed)
    calibrations = []
    earlier = calibrations_of(posterior, len(results.losses))
    for calibration, fields in zip(earlier, results.fields, strict=True):
        values = fields["values"][fields["mask"]] if "mask" in fields else fields["values"]
        if is_conformal:
            scores = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
            _report_unusable(np.isnan(scores))
            calibrations.append(calibration._replace(scores=np.sort(scores, axis=0)))
        else:
            calibrations.append(Calibration(_best_temperature(values)))
    draws = (int(num_samples), seed) if is_conformal else None
    return Calibrated(model, results.losses, calibrations, draws)


def _required(y: Tensor | None) -> Tensor:
    if y is None:
        checks.refuse("y", "the targets of the held-out rows, for every output", y)
    return y


def _scores(loss: Any, calibration: Calibration, draws: Tensor, y: Tensor | None) -> Summary:
    """Returns each target's conformal score."""
    mixture = mixture_of(loss, draws, calibration.temperature)
    return {"values": mixture.scores(mixture.targets(_required(y)))}


def _log_densities(loss: Any, calibration: Calibration, draws: Tensor, y: Tensor | None) -> Summary:
    """Returns each target's log density at every temperature."""
    likelihood = as_likelihood(loss)
    if likelihood is not None and not has_distribution_of(likelihood, *SCALABLE):
        expected = "'conformal' for this likelihood, which has no logits and no scale to stretch"
        checks.refuse("method", expected, "temperature")

    def log_density(number: Tensor) -> Tensor:
        mixture = mixture_of(loss, draws, temperatures[number], smooths=calibration.smooths)
        return mixture.log_density(mixture.targets(_required(y)))

    temperatures = ops.convert_to_tensor(np.exp(_LOG_TEMPERATURES), draws.dtype)
    values = stacked_loop(log_density, len(_LOG_TEMPERATURES), draws.dtype)
    return {"values": ops.moveaxis(values, 0, -1)}


def _best_temperature(log_densities: np.ndarray) -> float:
    """Takes each target's log density at every temperature to the likeliest temperature.

    The logarithm has a standard normal prior. Without it, a few rows that were all classified
    rightly would send the temperature to 0.
    """
    from scipy.interpolate import CubicSpline  # Slow to import.

    log_densities = log_densities.reshape(-1, len(_LOG_TEMPERATURES))
    is_unusable = ~np.isfinite(log_densities).all(axis=1)
    _report_unusable(is_unusable, stacklevel=4)
    total = log_densities[~is_unusable].sum(axis=0, dtype=float) - _LOG_TEMPERATURES**2 / 2
    near = slice(max(total.argmax() - 3, 0), total.argmax() + 4)
    fine = np.linspace(_LOG_TEMPERATURES[near][0], _LOG_TEMPERATURES[near][-1], 2001)
    return float(np.exp(fine[CubicSpline(_LOG_TEMPERATURES[near], total[near])(fine).argmax()]))


def _report_unusable(is_unusable: np.ndarray, stacklevel: int = 3) -> None:
    causes = "NaN, outside the likelihood's support or no class, or the prediction is NaN"
    if is_unusable.all(axis=0).any():
        raise ValueError(f"`y` has no usable value for some target: each is {causes}.")
    if is_unusable.any():
        warnings.warn(
            f"Left out {is_unusable.sum():,} of the {is_unusable.size:,} values of `y`: each is "
            f"{causes}.",
            stacklevel=stacklevel,
        )
