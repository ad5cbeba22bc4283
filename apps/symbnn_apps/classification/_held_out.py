"""Training with a score on held-out rows, beside a linear baseline."""

import functools
from typing import Any, NamedTuple

import numpy as np

from symbnn_apps._tables.model.diagnostics import CONFORMAL_SCORES
from symbnn_apps._tables.schema.training_set import TrainingSet
from symbnn_apps._tables.training import baseline
from symbnn_apps._tables.training.hold_out import HoldOut
from symbnn_apps.classification._default_fit import fit_model
from symbnn_apps.classification._linear import Logistic
from symbnn_apps.classification._model import Model
from symbnn_core.conformal import class_scores


class HeldOut(NamedTuple):
    """The true classes of held-out rows, and the probabilities from models that never saw them."""

    labels: np.ndarray
    network: np.ndarray
    linear: np.ndarray


def fit_and_score(
    data: TrainingSet, hold_out: HoldOut, *, monitor: Any, **options: Any
) -> tuple[Model, HeldOut | None]:
    """Returns the model, and a score unless no row is held out. `options` go to `fit_model`."""
    model, trial = hold_out.train(data, functools.partial(fit_model, **options), monitor)
    if trial is None:
        return model, None
    scored, training, test = trial
    labels, network = test.y[:, 0].astype(int), scored.predict(test.inputs).mean
    if hold_out.conformal:
        model.extra_arrays[CONFORMAL_SCORES] = class_scores(network)[np.arange(len(labels)), labels]
    training = training.take(slice(baseline.MOST_ROWS))
    x, new = baseline.design_matrix(training), baseline.design_matrix(test)
    linear = Logistic.fit(x, training.y[:, 0].astype(int), network.shape[1]).probabilities(new)
    return model, HeldOut(labels, network, linear)
