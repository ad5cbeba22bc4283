"""From a training set to a trained model."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.schema.training_set import TrainingSet
from symbnn_apps.regression._likelihoods import Likelihood, choose_likelihoods
from symbnn_apps.regression._model import Model
from symbnn_apps.regression._noise import OUTPUTS_PER_TARGET


def fit_model(
    data: TrainingSet,
    *,
    seed: int,
    steps: int | None = None,
    likelihood: str | Sequence[Likelihood] = "auto",
    **options: Any,
) -> Model:
    """Trains the default recipe.

    Args:
        data: The rows.
        seed: Seed of the whole run.
        steps: Training steps of each round, in place of the recipe's.
        likelihood: A name for `choose_likelihoods`, or its result.
        **options: `monitor` and `strategy`, as in `train_ensemble`, and `variant`, a dictionary of
            the recipe's fields to change.

    Raises:
        InputError: The likelihood does not suit a target, or training diverged.
    """
    chosen = choose_likelihoods(data, likelihood) if isinstance(likelihood, str) else likelihood
    from symbnn_apps._tables.training.recipe import default_recipe
    from symbnn_apps._tables.training.train_ensemble import train_ensemble
    from symbnn_apps.regression._loss import count_nll, density_nll, loss_targets

    posterior = train_ensemble(
        data.schema,
        data.inputs,
        loss_targets(chosen, data.y),
        count_nll if any(own.name == "count" for own in chosen) else density_nll,
        dataclasses.replace(default_recipe(len(data.y), steps), **options.pop("variant", {})),
        outputs=OUTPUTS_PER_TARGET * len(chosen),
        locations=len(chosen),
        seed=seed,
        **options,
    )
    model = Model(data.schema, posterior, data.missing, tuple(chosen))
    if not model.is_sound():
        raise InputError(
            "training diverged, so there is no model; look for extreme values in the table, "
            "or try another --seed"
        )
    return model
