"""From training rows to a trained classifier."""

from typing import Any

import numpy as np
from scipy import special

from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training.linearise import linearise
from symbnn_apps.classification._mixture import with_other_members
from symbnn_apps.classification._model import ClassificationModel

_SMOOTHING = 0.02  # A row that a network is sure of has no curvature, and would leave it free.


def fit_model(data: EncodedRows, **run: Any) -> ClassificationModel:
    """Trains the default recipe, with the options of `train_ensemble`."""
    from symbnn_apps._tables.training.train_ensemble import train_ensemble
    from symbnn_apps.classification._loss import cross_entropy

    labels = data.y.astype(np.float32)
    networks, pilot = train_ensemble(data, labels, cross_entropy, data.schema.locations, **run)
    networks, forest = with_other_members(networks, data, pilot)
    posterior = linearise(networks, data, softmax_root)
    model = ClassificationModel(data.schema, posterior, data.missing, forest=forest)

    def probabilities(inputs: Inputs) -> np.ndarray:
        found = special.softmax(networks.locations(inputs), axis=-1)
        return found + forest.share * (forest.probabilities(inputs) - found) if forest else found

    model.record(data, probabilities)
    return model


def softmax_root(logits: np.ndarray, y: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `Root` of the cross-entropy, whose curvature is diag(p) − ppᵀ."""
    p = special.softmax(logits, axis=-1)
    p += _SMOOTHING * (1 / p.shape[1] - p)
    return np.sqrt(p) * v - p * np.sum(np.sqrt(p) * v, axis=-1, keepdims=True), np.zeros_like(v)
