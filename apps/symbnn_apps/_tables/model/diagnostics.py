"""What a model records beside its networks: where its rows lay, and which columns matter."""

import functools
from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model.draws import mean_locations
from symbnn_apps._tables.model.familiarity import Familiarity
from symbnn_apps._tables.model.importance import column_importances
from symbnn_apps._tables.model.posterior import TrainedEnsemble
from symbnn_apps._tables.schema.schema import Inputs, Notify, Schema
from symbnn_apps._tables.schema.training_set import TrainingSet

CONFORMAL_SCORES = "conformal_scores"
"""The array of held-out rows' scores, which only a model trained to be conformal has."""


class TableModel(Protocol):
    """A trained regressor or classifier."""

    schema: Schema
    posterior: TrainedEnsemble
    missing: str
    extra_arrays: dict[str, np.ndarray]

    def save(self, path: PathLike) -> None: ...


def record_diagnostics(
    model: TableModel, data: TrainingSet, predict: Callable[[Inputs], np.ndarray] | None = None
) -> None:
    """Adds to a model's arrays. Importances measure `predict`, or else the first outputs."""
    model.extra_arrays |= Familiarity.learn(model.schema, data.inputs).to_arrays()
    model.extra_arrays["importances"] = column_importances(
        model.schema, data.inputs, predict or functools.partial(mean_locations, model.posterior)
    )


def importances(model: TableModel) -> dict[str, float]:
    """Returns each used column's share, or nothing for a model that has no record of them."""
    shares = model.extra_arrays.get("importances", ())
    return {c.name: float(share) for c, share in zip(model.schema.columns, shares, strict=False)}


def output_columns(
    model: TableModel,
    predicted: Mapping[str, np.ndarray],
    inputs: Inputs,
    usable: np.ndarray,
    notify: Notify,
) -> dict[str, np.ndarray]:
    """Empties the predictions of rows that are not `usable`, and adds the column `unfamiliar`."""
    familiarity = Familiarity.from_arrays(model.schema, model.extra_arrays)
    if familiarity is None:
        notify("this model cannot tell which rows are unfamiliar; train it again to learn that")
    reasons = familiarity.reasons(inputs) if familiarity else np.full(len(usable), "", object)
    reasons[~usable] = ""
    for column in predicted.values():
        column[~usable] = None if column.dtype == object else np.nan
    return {**predicted, "unfamiliar": reasons}
