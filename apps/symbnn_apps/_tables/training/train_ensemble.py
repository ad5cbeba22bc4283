"""Training the ensemble of a table model, for any outputs and any loss."""

import functools
import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from scipy import special

from symbnn_apps._tables.model.features import find_contrasts, with_contrasts
from symbnn_apps._tables.model.tangent import NetworkTangent
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training import network
from symbnn_apps._tables.training.fit_posterior import TrainedEnsemble
from symbnn_apps._tables.training.recipe import default_recipe
from symbnn_apps._tables.training.stacking import stacked_share
from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps._training.steps import train_in_turn
from tfp_symbnn import Ensemble, set_kl

Loss = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
"""Takes targets and outputs, both with a row for each example, to each row's −log-likelihood."""

_JUDGING_SHARE = 0.2
_MOST_JUDGING_ROWS = 1_000
_FEWEST_TO_JUDGE = 100  # Below this, luck would set the width of a regressor's intervals.
_JUDGING_DRAWS = 32
_BEYOND_LUCK = 3.0  # A gain in the held-out rows' log-likelihood: odds of twenty to one.


def train_ensemble(
    data: EncodedRows,
    y: np.ndarray,
    loss: Loss,
    outputs: int,
    *,
    seed: int,
    steps: int | None = None,
    monitor: Monitor,
    strategy: tf.distribute.Strategy | None = None,
) -> tuple[TrainedEnsemble, dict[int, float]]:
    """Trains every round of the default recipe.

    The first round leaves some rows out. How its two members fare on them picks the KL weights of
    the other rounds, which train on every row, and each member's share of the mixture.

    Args:
        data: The rows. Their targets are not read.
        y: Whatever `loss` takes as targets, with a row for each example.
        loss: The negative log-likelihood. Passing the same object again saves compiling.
        outputs: Number of outputs, of which the first are the means or logits.
        seed: Seed of the whole run.
        steps: Training steps of each round, in place of the recipe's.
        monitor: Progress bar, logs and checkpoint.
        strategy: Where to train.

    Returns:
        The networks, and the first round's log-likelihood of each row that it left out, by index.
    """
    schema, inputs, rows = data.schema, data.inputs, len(y)
    recipe, rng = default_recipe(rows, steps), np.random.default_rng(seed)
    contrasts = find_contrasts(inputs.dense)
    shape = network.Shape(
        schema.width + contrasts.shape[1], schema.dense_width, outputs, schema.locations
    )
    with (strategy or tf.distribute.get_strategy()).scope():
        worker, *rounds = (
            Ensemble([network.build_network(recipe, m, shape, rows, rng) for m in recipe.members])
            for _ in range(1 + recipe.rounds)
        )
    judging_rows = min(int(_JUDGING_SHARE * rows), _MOST_JUDGING_ROWS)
    judging_rows *= rows >= _FEWEST_TO_JUDGE or schema.classes is not None
    judging, rest = np.split(rng.permutation(rows), [judging_rows])

    @functools.cache
    def verdicts() -> list[np.ndarray]:
        pilots = [network.export(member) for member in rounds[0].members]
        held_out = inputs.take(judging), y[judging]
        return [_log_likelihoods(pilot, contrasts, *held_out, loss) for pilot in pilots]

    def judged() -> float | None:
        return sharpness_of(*verdicts()) if judging_rows else None

    def weigh_kl(turn: int, compiled: Ensemble) -> None:
        weights = recipe.kl_weights(turn, judged() if turn else None)
        for member, weight in zip(compiled.members, weights, strict=True):
            set_kl(member, weight=weight, num_data=rows)

    train_in_turn(
        worker,
        [(model, np.arange(rows) if turn else rest) for turn, model in enumerate(rounds)],
        loss,
        (with_contrasts(inputs.dense, contrasts), inputs.codes, y),
        recipe.schedule,
        seed=seed,
        monitor=monitor,
        kind=(recipe, loss, shape),
        prepare=functools.partial(_with_categories, schema.width - schema.dense_width),
        before_turn=weigh_kl,
    )

    members = [network.export(member) for model in rounds for member in model.members]
    shares = recipe.shares(judged())
    pilot = special.logsumexp(verdicts(), axis=0, b=recipe.rounds * shares[:2, None])
    kept = np.flatnonzero(shares)
    networks = TrainedEnsemble([members[index] for index in kept], shares[kept], contrasts)
    return networks, dict(zip(judging.tolist(), pilot.tolist(), strict=True))


def sharpness_of(smooth: np.ndarray, sharp: np.ndarray) -> float:
    """Returns the sharp member's share, from each one's log-likelihood of some held-out rows."""
    share, gain = stacked_share(sharp, smooth)
    return share if gain > _BEYOND_LUCK else 0.0


def _log_likelihoods(
    member: network.TrainedNetwork, contrasts: np.ndarray, inputs: Inputs, y: np.ndarray, loss: Loss
) -> np.ndarray:
    if not len(y):
        return np.zeros(0)
    rng, outputs = np.random.default_rng(0), []
    for _ in range(_JUDGING_DRAWS // 2):
        noise = {n: s * rng.standard_normal(s.shape, np.float32) for n, s in member.stddevs.items()}
        for sign in (1, -1):
            drawn = {name: w + sign * noise.get(name, 0) for name, w in member.weights.items()}
            outputs.append(NetworkTangent(drawn, contrasts, inputs).outputs)
    losses = loss(tf.constant(np.concatenate([y] * _JUDGING_DRAWS)), tf.concat(outputs, axis=0))
    terms = -np.reshape(losses, (_JUDGING_DRAWS, -1)).astype(float)
    return special.logsumexp(terms, axis=0) - math.log(_JUDGING_DRAWS)


def _with_categories(
    width: int, dense: tf.Tensor, codes: tf.Tensor, y: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    if width:
        ones = tf.math.bincount(codes, minlength=width, axis=-1, dtype=tf.float32)
        dense = tf.concat([dense, tf.ensure_shape(ones, (dense.shape[0], width))], axis=1)
    return dense, y
