"""From training rows to a trained classifier."""

from typing import Any

import numpy as np

from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.classification._mixture import with_other_members
from symbnn_apps.classification._model import ClassificationModel


def fit_model(data: EncodedRows, **run: Any) -> ClassificationModel:
    """Trains the default recipe, with the options of `train_ensemble`."""
    from symbnn_apps._tables.training.train_ensemble import train_ensemble
    from symbnn_apps.classification._loss import cross_entropy

    labels = data.y.astype(np.float32)
    networks, pilot = train_ensemble(data, labels, cross_entropy, data.schema.locations, **run)
    posterior, forest = with_other_members(networks, data, pilot)
    model = ClassificationModel(data.schema, posterior, data.missing, forest=forest)
    model.record(data)
    return model
