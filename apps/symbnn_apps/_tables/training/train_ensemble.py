"""Training the ensemble of a table model, for any outputs and any loss."""

import functools
import math
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from scipy import special

from symbnn_apps._tables.model.distance import measure_distance
from symbnn_apps._tables.model.draws import draw_outputs, mean_locations
from symbnn_apps._tables.model.features import find_contrasts, with_contrasts
from symbnn_apps._tables.model.posterior import TrainedEnsemble
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.training import network
from symbnn_apps._tables.training.recipe import Recipe, nominal_rows
from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps._training.steps import train_in_turn
from tfp_symbnn import Ensemble

Loss = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
"""Takes targets and outputs, both with a row for each example, to each row's −log-likelihood."""

_JUDGING_SHARE = 0.2
_MOST_JUDGING_ROWS = 1_000
_JUDGING_DRAWS = 32
_HEAD_START = 6  # Imagined rows that only the smooth member explains, so that luck counts little.
_LUCKY = 0.3  # Luck gives no greater share than this, so the head start costs no more beyond it.


def train_ensemble(
    schema: Schema,
    inputs: Inputs,
    y: np.ndarray,
    loss: Loss,
    recipe: Recipe,
    *,
    outputs: int,
    locations: int,
    seed: int,
    monitor: Monitor,
    strategy: tf.distribute.Strategy | None = None,
    on_pilot: Callable[[dict[int, float]], None] | None = None,
) -> TrainedEnsemble:
    """Trains every round of a recipe.

    The first round leaves some rows out. How its two members fare on them sets the temperatures of
    the other rounds, which train on every row, and each member's share of the mixture.

    Args:
        schema: The inputs' columns. Its targets are not read.
        inputs: The encoded rows.
        y: Whatever `loss` takes as targets, with a row for each example.
        loss: The negative log-likelihood. Passing the same object again saves compiling.
        recipe: The members and their schedule.
        outputs: Number of outputs.
        locations: How many of the first outputs are means or logits.
        seed: Seed of the whole run.
        monitor: Progress bar, logs and checkpoint.
        strategy: Where to train.
        on_pilot: Takes the first round's likelihood of each row that it left out, by its index.
    """
    rows, rng = len(y), np.random.default_rng(seed)
    contrasts = find_contrasts(inputs.dense)
    shape = network.Shape(schema.width + contrasts.shape[1], schema.dense_width, outputs, locations)
    # The layers' `num_data` is compiled in. The temperatures and the logs make up for its error.
    nominal = nominal_rows(rows)
    with (strategy or tf.distribute.get_strategy()).scope():
        worker, *rounds = (
            Ensemble(
                [network.build_network(recipe, m, shape, nominal, rng) for m in recipe.members]
            )
            for _ in range(1 + recipe.rounds)
        )
    judging_rows = min(int(_JUDGING_SHARE * rows), _MOST_JUDGING_ROWS)
    judging, rest = np.split(rng.permutation(rows), [judging_rows])

    @functools.cache
    def verdicts() -> list[np.ndarray]:
        pilots = [network.export(member) for member in rounds[0].members]
        alone = [TrainedEnsemble([pilot], np.ones(1), contrasts, None) for pilot in pilots]
        held_out = inputs.take(judging), y[judging]
        return [_log_likelihoods(one, schema, *held_out, loss) for one in alone]

    def set_temperatures(turn: int) -> None:
        chosen = recipe.temperatures(stacked_share(*verdicts()) if turn else None)
        for member, temperature in zip(rounds[turn].members, chosen, strict=True):
            member.temperature.assign(temperature * nominal / rows)

    def correct_logs(epoch: int, logs: dict[str, float]) -> None:
        logs["kl"] *= nominal / rows
        logs["elbo"] = -logs["nll"] - logs["kl"]

    set_temperatures(0)
    train_in_turn(
        worker,
        [(model, np.arange(rows) if turn else rest) for turn, model in enumerate(rounds)],
        loss,
        (with_contrasts(inputs.dense, contrasts), inputs.codes, y),
        recipe.schedule,
        seed=seed,
        monitor=monitor,
        kind=(recipe, loss, shape, nominal),
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=correct_logs)],
        prepare=functools.partial(_with_categories, schema.width - schema.dense_width),
        before_turn=set_temperatures,
    )

    members = [network.export(member) for model in rounds for member in model.members]
    sharpness = stacked_share(*verdicts())
    if on_pilot is not None:
        likelihoods = np.array([1 - sharpness, sharpness]) @ np.exp(verdicts())
        on_pilot(dict(zip(judging.tolist(), likelihoods.tolist(), strict=True)))
    shares = recipe.shares(sharpness)
    kept = np.flatnonzero(shares)
    posterior = TrainedEnsemble([members[index] for index in kept], shares[kept], contrasts, None)
    predict = functools.partial(mean_locations, posterior)
    return posterior._replace(distance=measure_distance(schema, inputs, predict, seed))


def stacked_share(smooth: np.ndarray, sharp: np.ndarray) -> float:
    """Returns the sharp member's share of the mixture that best predicts some held-out rows.

    This is stacking (Yao et al., 2018). The arguments are each row's log-likelihood.
    """
    shares = np.linspace(0, 0.99, 100)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        mixed = np.logaddexp(smooth + np.log1p(-shares), sharp + np.log(shares))
    scores = np.nansum(mixed, axis=1) + _HEAD_START * np.log1p(-np.minimum(shares[:, 0], _LUCKY))
    return float(shares[scores.argmax(), 0])


def _log_likelihoods(
    posterior: TrainedEnsemble, schema: Schema, inputs: Inputs, y: np.ndarray, loss: Loss
) -> np.ndarray:
    if not len(y):
        return np.zeros(0)
    shares = [column.shares() for column in schema.categories]
    blocks = draw_outputs(posterior, inputs, shares, _JUDGING_DRAWS, seed=0)
    outputs = np.hstack([draws.outputs for draws in blocks])
    losses = loss(tf.constant(np.concatenate([y] * _JUDGING_DRAWS)), tf.concat([*outputs], axis=0))
    terms = -np.reshape(losses, (_JUDGING_DRAWS, -1)).astype(float)
    return special.logsumexp(terms, axis=0) - math.log(_JUDGING_DRAWS)


def _with_categories(
    width: int, dense: tf.Tensor, codes: tf.Tensor, y: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    if width:
        ones = tf.math.bincount(codes, minlength=width, axis=-1, dtype=tf.float32)
        dense = tf.concat([dense, tf.ensure_shape(ones, (dense.shape[0], width))], axis=1)
    return dense, y
