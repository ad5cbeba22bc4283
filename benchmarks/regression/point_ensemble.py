"""The deep ensemble that the default recipe is measured against.

Five networks with point weights have the recipe's inputs, waves, gates, layers, likelihood and
optimiser. Three have waves and two have none. Each stops early on a tenth of the rows of its own:
left to run, point weights fit the noise and score terribly.
"""

import dataclasses

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps._tables.model._older.mean_field import MeanFieldEnsemble
from symbnn_apps._tables.model.features import find_contrasts, with_contrasts
from symbnn_apps._tables.model.interface import in_group
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training import network
from symbnn_apps._tables.training.recipe import EnsembleRecipe, Member, default_recipe
from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps._training.steps import train
from symbnn_apps.regression._likelihood_choice import choose_likelihoods
from symbnn_apps.regression._loss import density_nll, loss_targets
from symbnn_apps.regression._model.model import RegressionModel
from symbnn_apps.regression._model.noise import OUTPUTS_PER_TARGET
from tfp_symbnn import Ensemble

MEMBERS = 5
FOLDS = 10
PATIENCE = 15
RATE = 0.005  # Point weights have no noise to steady them at the recipe's rate.


def fold_nll(targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    """The loss without each member's own fold. `Ensemble` lists a row's members together."""
    members = tf.cast(tf.range(tf.shape(outputs)[0]) % MEMBERS, tf.float32)
    return tf.where(targets[:, -1] == members, 0.0, density_nll(targets[:, :-1], outputs))


def point_network(
    recipe: EnsembleRecipe, member: Member, inputs: int, numbers: int, rng
) -> keras.Model:
    frequencies = network.starting_frequencies(member, numbers, rng)
    hidden = [keras.layers.Dense(recipe.width, network.gelu) for _ in range(2)]
    start, end = (
        keras.Input((2 * frequencies.size + inputs,)),
        keras.layers.Dense(OUTPUTS_PER_TARGET),
    )
    linear = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    return network.Network(keras.Sequential([start, *hidden, end]), linear, inputs, frequencies)


class KeepBest(keras.callbacks.Callback):
    """Restores each member to its best epoch on its own fold."""

    def __init__(self, x: np.ndarray, targets: np.ndarray) -> None:
        super().__init__()
        folds = [targets[:, -1] == member for member in range(MEMBERS)]
        self.folds = [(x[rows], targets[rows, :-1]) for rows in folds]
        self.best, self.weights, self.waited = [np.inf] * MEMBERS, {}, 0

    def on_epoch_end(self, epoch: int, logs: dict | None = None) -> None:
        self.waited += 1
        for index, (member, (x, y)) in enumerate(zip(self.model.members, self.folds, strict=True)):
            if (loss := float(np.mean(density_nll(y, member(x))))) < self.best[index]:
                self.best[index], self.weights[index], self.waited = loss, member.get_weights(), 0
        self.model.stop_training = self.waited >= PATIENCE

    def on_train_end(self, logs: dict | None = None) -> None:
        for index, weights in self.weights.items():
            self.model.members[index].set_weights(weights)


def as_gaussians(member: network.Network) -> dict[str, np.ndarray]:
    """Returns point weights as format 2 keeps a network, with standard deviations of 0."""
    arrays = {} if member.frequencies is None else {"frequencies": member.frequencies.numpy()}
    for name, layer, gate in member.gated_layers():
        bias = layer.bias if layer.use_bias else np.zeros(layer.units, np.float32)
        arrays[f"{name}_mean"] = np.vstack([gate.numpy()[:, None] * layer.kernel.numpy(), bias])
        arrays[f"{name}_stddev"] = np.zeros_like(arrays[f"{name}_mean"])
    return arrays


def fit_point_ensemble(data: EncodedRows, seed: int) -> RegressionModel:
    """Trains on a table of numbers with one target, which is not a count."""
    rng, recipe = np.random.default_rng(seed), default_recipe(len(data.y))
    keras.utils.set_random_seed(seed)
    likelihoods, contrasts = choose_likelihoods(data), find_contrasts(data.inputs.dense)
    x = with_contrasts(data.inputs.dense, contrasts)
    folds = rng.permutation(len(x)) % FOLDS
    targets = np.column_stack([loss_targets(likelihoods, data.y), folds]).astype(np.float32)
    kinds = [recipe.members[index % 2 == 0] for index in range(MEMBERS)]
    model = Ensemble([point_network(recipe, k, x.shape[1], data.schema.width, rng) for k in kinds])
    train(
        model,
        fold_nll,
        (x, targets),
        dataclasses.replace(recipe.schedule, warmup=0.0, first_rate=RATE, last_rate=RATE / 200),
        seed=seed,
        monitor=Monitor(),
        callbacks=[KeepBest(x, targets)],
        kind="point ensemble",
    )
    arrays = {"shares": np.full(MEMBERS, 1 / MEMBERS), "contrasts": contrasts}
    for index, member in enumerate(model.members):
        arrays |= in_group(f"member{index}", as_gaussians(member))
    posterior = MeanFieldEnsemble(data.schema, arrays)
    return RegressionModel(data.schema, posterior, data.missing, likelihoods=likelihoods)
