"""From training rows to a trained regressor."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.regression._likelihood_choice import choose_likelihoods, rescaled
from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_apps.regression._model.model import RegressionModel
from symbnn_apps.regression._model.noise import OUTPUTS_PER_TARGET, noise_mixture


def fit_model(
    data: EncodedRows, likelihood: str = "auto", like: Sequence[TargetLikelihood] = (), **run: Any
) -> RegressionModel:
    """Trains the default recipe.

    Args:
        data: The rows.
        likelihood: A name for `choose_likelihoods`.
        like: Its result for a table that these rows are part of, whose kinds they keep.
        **run: Options of `train_ensemble`.
    """
    chosen = rescaled(like, data) if like else choose_likelihoods(data, likelihood)
    from symbnn_apps._tables.training.fit_posterior import fit_posterior
    from symbnn_apps._tables.training.train_ensemble import train_ensemble
    from symbnn_apps.regression._loss import count_nll, density_nll, loss_targets

    loss = count_nll if any(own.name == "count" for own in chosen) else density_nll
    outputs = OUTPUTS_PER_TARGET * len(chosen)
    networks, _ = train_ensemble(data, loss_targets(chosen, data.y), loss, outputs, **run)
    posterior = fit_posterior(networks, data, functools.partial(_precisions, chosen))
    model = RegressionModel(
        data.schema, posterior, data.missing, likelihoods=chosen, asked_for=likelihood
    )
    model.record(data, networks.locations)
    model.record_extremes(data)
    return model


def _precisions(likelihoods: Sequence[TargetLikelihood], outputs: np.ndarray) -> np.ndarray:
    """A row tells as much about its location as its core and its tail do, by their weights."""
    least_noise = np.array([own.least_noise for own in likelihoods])
    _, stddevs, log_weights = noise_mixture(outputs.astype(float), least_noise)
    return np.sum(np.exp(log_weights) / stddevs**2, axis=0)
