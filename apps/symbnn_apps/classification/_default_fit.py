"""From a training set to a trained model."""

import dataclasses
from typing import Any

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.model.diagnostics import record_diagnostics
from symbnn_apps._tables.schema.training_set import TrainingSet
from symbnn_apps.classification._mixture import with_other_members
from symbnn_apps.classification._model import Model


def fit_model(data: TrainingSet, *, seed: int, steps: int | None = None, **options: Any) -> Model:
    """Trains the default recipe.

    Args:
        data: The rows.
        seed: Seed of the whole run.
        steps: Training steps of each round, in place of the recipe's.
        **options: `monitor` and `strategy`, as in `train_ensemble`, and `variant`, a dictionary of
            the recipe's fields to change.

    Raises:
        InputError: Training diverged.
    """
    from symbnn_apps._tables.training.recipe import default_recipe
    from symbnn_apps._tables.training.train_ensemble import train_ensemble
    from symbnn_apps.classification._loss import cross_entropy

    assert data.schema.classes is not None
    count = len(data.schema.classes.texts)
    pilot: dict[int, float] = {}
    networks = train_ensemble(
        data.schema,
        data.inputs,
        data.y.astype(np.float32),
        cross_entropy,
        dataclasses.replace(default_recipe(len(data.y), steps), **options.pop("variant", {})),
        outputs=count,
        locations=count,
        seed=seed,
        on_pilot=pilot.update,
        **options,
    )
    posterior, forest = with_other_members(networks, data, pilot)
    model = Model(data.schema, posterior, data.missing, forest=forest)
    if not model.is_sound():
        raise InputError(
            "training diverged, so there is no model; look for extreme values in the table, "
            "or try another --seed"
        )
    record_diagnostics(model, data, model.quick_probabilities)
    return model
