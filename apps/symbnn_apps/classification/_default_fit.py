"""From training rows to a trained classifier."""

from typing import Any

import numpy as np
from scipy import special

from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.classification._model import ClassificationModel


def fit_model(data: EncodedRows, **run: Any) -> ClassificationModel:
    """Trains the default recipe, with the options of `train_ensemble`."""
    from symbnn_apps._tables.training.fit_posterior import fit_posterior
    from symbnn_apps._tables.training.train_ensemble import train_ensemble
    from symbnn_apps.classification._loss import cross_entropy
    from symbnn_apps.classification._mixture import fit_forest

    labels = data.y.astype(np.float32)
    networks, pilot = train_ensemble(data, labels, cross_entropy, data.schema.locations, **run)
    posterior, forest = fit_posterior(networks, data), fit_forest(data, pilot)
    model = ClassificationModel(data.schema, posterior, data.missing, forest=forest)

    def probabilities(inputs: Inputs) -> np.ndarray:
        found = special.softmax(networks.locations(inputs), axis=-1)
        return found + forest.share * (forest.probabilities(inputs) - found) if forest else found

    model.record(data, probabilities)
    return model
