"""Training with a score on held-out rows, beside a linear baseline."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import Ridge

from symbnn_apps._tables.model.diagnostics import CONFORMAL_SCORES, record_diagnostics
from symbnn_apps._tables.schema.training_set import TrainingSet
from symbnn_apps._tables.training import baseline
from symbnn_apps._tables.training.hold_out import HoldOut
from symbnn_apps.regression._default_fit import fit_model
from symbnn_apps.regression._likelihoods import Likelihood, choose_likelihoods
from symbnn_apps.regression._model import Model
from symbnn_apps.regression._noise import Noise
from symbnn_apps.regression._outputs import conformal_scores
from symbnn_apps.regression._predictive import Predictive, Summary


class HeldOut(NamedTuple):
    """The true targets of held-out rows, and the predictions of models that never saw them."""

    y: np.ndarray
    network: Summary
    linear: Summary


def two_valued(data: TrainingSet) -> list[str]:
    """Returns the targets that look like two classes."""
    pairs = zip(data.schema.target_names(), data.y.T, strict=True)
    return [name for name, y in pairs if np.isin(y, [y.min(), y.max()]).all() and len(y) > 2]


def fit_and_record(data: TrainingSet, likelihood: str, **options: Any) -> Model:
    """Returns the model of `fit_model`, with its diagnostics and the `likelihood` asked for."""
    model = fit_model(data, likelihood=options.pop("chosen", likelihood), **options)
    record_diagnostics(model, data)
    model.extra_metadata["likelihood"] = likelihood
    return model


def fit_and_score(
    data: TrainingSet,
    hold_out: HoldOut,
    *,
    likelihood: str,
    monitor: Any,
    **options: Any,
) -> tuple[Model, HeldOut | None]:
    """Returns the model, and a score unless no row is held out. `options` go to `fit_model`."""
    likelihoods = choose_likelihoods(data, likelihood)

    def fit(rows: TrainingSet, monitor: Any) -> Model:
        own = likelihoods if rows is data else _rescaled(likelihoods, rows)
        return fit_and_record(rows, likelihood, chosen=own, monitor=monitor, **options)

    model, trial = hold_out.train(data, fit, monitor)
    if trial is None:
        return model, None
    scored, training, test = trial
    network = scored.predict(test.inputs, test.y, level=0.95)
    if hold_out.conformal:
        model.extra_arrays[CONFORMAL_SCORES] = conformal_scores(model, network, test.y)
    return model, HeldOut(test.y, network, _linear(training.take(slice(baseline.MOST_ROWS)), test))


def _rescaled(likelihoods: Sequence[Likelihood], data: TrainingSet) -> list[Likelihood]:
    """Returns likelihoods of the same kinds, scaled by these rows alone."""
    rescaled = []
    for likelihood, target, y in zip(likelihoods, data.schema.targets, data.y.T, strict=True):
        alone = data._replace(
            schema=dataclasses.replace(data.schema, targets=[target]), y=y[:, None]
        )
        own = choose_likelihoods(alone, likelihood.name)[0] if np.ptp(y) else likelihood
        rescaled.append(dataclasses.replace(own, most=likelihood.most))
    return rescaled


def _linear(training: TrainingSet, test: TrainingSet) -> Summary:
    """Ridge regression on the network's inputs. Its noise level is the best for the test rows."""
    matrix = baseline.design_matrix
    centre, spread, least_noise = test.schema.target_scales()
    ridge = Ridge(solver="lsqr", tol=1e-8).fit(matrix(training), (training.y - centre) / spread)
    y = (test.y - centre) / spread
    mean = ridge.predict(matrix(test)).reshape(y.shape)
    noise = np.maximum(np.sqrt(np.mean((mean - y) ** 2, axis=0)), least_noise)
    zeros = np.zeros((1, len(y)))
    summaries = [
        Predictive(
            Noise(*np.broadcast_arrays(mean[:, index], noise[index], zeros[None])),
            zeros,
            Likelihood.real(target),
        ).summary(test.y[:, index], None)
        for index, target in enumerate(test.schema.targets)
    ]
    return Summary(*np.stack(summaries, axis=-1))
