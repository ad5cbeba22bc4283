"""Fitting the network with Keras, and saving its best epoch."""

import dataclasses
import functools
import itertools
import warnings
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.files import PathLike
from symbnn_apps._training.checkpoint import Checkpoint, fingerprint
from symbnn_apps._training.devices import is_chief
from symbnn_apps._training.monitored_fit import fit
from symbnn_apps.ner._corpora.scoring import gold_spans
from symbnn_apps.ner._corpora.training_set import TrainingSet
from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._model.confidence.familiarity import EverydayWords
from symbnn_apps.ner._model.saving import save_model
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TrainSettings
from symbnn_apps.ner._training.dev_set import held_out_calibration, held_out_f1
from symbnn_apps.ner._training.discriminant import Discriminant, discriminants
from symbnn_apps.ner._training.examples import Examples
from symbnn_apps.ner._training.network.design import Design, design_for
from symbnn_apps.ner._training.network.keras_network import (
    DenseFactory,
    Shortcut,
    Tables,
    bayesian_dense,
    build_network,
    export_weights,
)
from symbnn_apps.ner._training.network.keras_start import EarlierPosterior, start_from
from symbnn_apps.ner._training.warm_start import WarmStart
from tfp_symbnn import EmpiricalBayes, Ensemble

_FEWEST_TO_CHOOSE_BY = (
    100  # Held-out entities. With fewer, the best epoch would be a matter of luck.
)
_FEW_TOKENS = 50_000  # With fewer, new types get the shortcut of `Layout`.
_ANCHOR_STDDEV = 0.01  # Of the prior around the point weights that adapting starts from.

_Heads = list[dict[str, np.ndarray]]


class _KeepBest(keras.callbacks.Callback):
    """Logs the dev F1, keeps the best epoch's weights in `best`, and stops when it stays best.

    With no `patience`, the latest epoch counts as the best. Any `added` go into the heads.
    """

    def __init__(
        self, score: Callable[[_Heads], float], patience: int | None, added: list[Discriminant]
    ) -> None:
        super().__init__()
        self._added = added
        self._score = score
        self._patience = patience
        self.best: dict[str, np.ndarray] = {}

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        heads = [*map(export_weights, self.model.members)]
        if self._added:
            heads = [*map(Discriminant.added_to, itertools.cycle(self._added), heads)]
        weights = {name: np.stack([head[name] for head in heads]) for name in heads[0]}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError(f"training diverged in epoch {epoch + 1}, and no model was written")
        f1 = logs["val_f1"] = self._score(heads)
        if f1 > self.best.get("f1", -1) or self._patience is None:
            self.best.update(weights, f1=np.array(f1), epoch=np.array(epoch + 1))
        elif epoch + 1 - self.best["epoch"] >= self._patience:
            self.model.stop_training = True

    def result(self) -> tuple[_Heads, int, float]:
        """Returns the best epoch's heads, number and F1."""
        weights = dict(self.best)
        f1, epoch = float(weights.pop("f1")), int(weights.pop("epoch"))
        heads = [
            dict(zip(weights, own, strict=True)) for own in zip(*weights.values(), strict=True)
        ]
        return heads, epoch, f1


class _AnyAllowedClass(keras.losses.Loss):
    """The negative log probability of the classes that agree with a target. See `Examples`."""

    def __init__(self, examples: Examples) -> None:
        super().__init__()
        self._barred = np.where(examples.allowed, 0, -1e9).astype(np.float32)
        self._shares = examples.shares

    def call(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        targets, heads = tf.cast(targets, tf.int32), self._shares.shape[1]
        barred = tf.gather(self._barred, targets % len(self._barred))
        head = tf.range(tf.shape(targets)[0])[:, None] % heads  # `Ensemble` repeats each row.
        share = tf.gather(self._shares.ravel(), targets // len(self._barred) * heads + head)
        return -share * tf.reduce_logsumexp(tf.nn.log_softmax(logits) + barred, axis=-1)


def compile_model(model: keras.Model, examples: Examples, design: Design, epochs: int) -> None:
    """Sets the loss, and Adam with a learning rate that falls to nothing."""
    steps = epochs * examples.steps
    schedule = keras.optimizers.schedules.PolynomialDecay(design.learning_rate, steps, 1e-5)
    optimizer = keras.optimizers.Adam(
        schedule, beta_2=0.99, weight_decay=design.weight_decay or None
    )
    optimizer.exclude_from_weight_decay(var_names=["_mean", "_stddev"])  # These have a prior.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*weight decay")  # `Ensemble` misses the exclusion.
        model.compile(optimizer, _AnyAllowedClass(examples), jit_compile=False)


def build_heads(
    examples: Examples,
    design: Design,
    recipe: TrainSettings,
    start: WarmStart | None = None,
    dense: DenseFactory | None = None,
) -> Ensemble:
    """Returns the compiled networks. `dense` makes other layers than the Bayesian ones."""
    tables, members = Tables(examples.encoding), []
    classes = examples.allowed.shape[1]
    is_new = [label in start.added for label in start.labels] if start else [True] * (classes // 4)
    for number in range(design.heads):
        seed = recipe.seed + number * 2**31
        head, shortcut = start.heads[number] if start else {}, None
        if "output_shortcut" in head or (any(is_new) and examples.tokens < _FEW_TOKENS):
            shortcut = Shortcut(tables, is_new, head.get("output_shortcut"), seed % (2**31 - 1))
        prior = functools.partial(EarlierPosterior, head) if head else None
        bayesian = bayesian_dense(
            recipe.scheme,
            seed,
            prior or (lambda _: EmpiricalBayes()),
            num_data=examples.tokens,
            kl_weight=recipe.kl_weight,
            initial_stddev=design.initial_stddev,
        )
        members.append(build_network(tables, classes, design, dense or bayesian, seed, shortcut))
        if head:
            start_from(members[-1], head, recipe.kl_weight / examples.tokens / _ANCHOR_STDDEV**2)
    model = Ensemble(members)
    compile_model(model, examples, design, recipe.epochs)
    return model


def training_data(examples: Examples, epochs: range, seed: int) -> tf.data.Dataset:
    """Returns the batches of the given epochs, one after another."""

    def batches_of(epoch: tf.Tensor) -> tf.data.Dataset:
        # Not `from_generator`, which retunes the process's allocator and so slows every step.
        types = [tf.int32, tf.int32, tf.float32]
        arrays = tf.numpy_function(lambda e: tuple(examples.epoch(int(e), seed)), [epoch], types)
        shapes = ([None, None, None, 4], [None] * 3, [None] * 3)
        return tf.data.Dataset.from_tensor_slices(tuple(map(tf.ensure_shape, arrays, shapes)))

    return _shared(tf.data.Dataset.range(epochs.start, epochs.stop).flat_map(batches_of))


def _shared(data: tf.data.Dataset) -> tf.data.Dataset:
    """Every worker makes the same batches, and takes its own rows of each."""
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return data.with_options(options)


def fit_tagger(
    corpora: TrainingSet,
    encoder: Encoder,
    recipe: TrainSettings,
    out: PathLike,
    *,
    start: WarmStart | None = None,
    design: Design | None = None,
    resume: bool = False,
    logdir: PathLike | None = None,
    strategy: Any = None,
    progress: bool = False,
) -> dict[str, list[float]]:
    """Trains, calibrates and saves a tagger, and returns the history. See `train`."""
    strategy = strategy or tf.distribute.get_strategy()
    design, familiarity = design or design_for(encoder), EverydayWords()
    if start:
        design = design._replace(layout=start.model.layout, heads=len(start.heads), weight_decay=0)
        familiarity = start.model.familiarity
    examples = Examples(
        corpora, encoder, strategy.num_replicas_in_sync, len(start.heads) if start else 1
    )
    added = []
    if start and start.added and encoder.is_contextual and examples.tokens < _FEW_TOKENS:
        added = discriminants(examples, [label in start.added for label in start.labels])
    with strategy.scope():
        model = build_heads(examples, design, recipe, start)

    settings = dataclasses.asdict(recipe)
    tagger = functools.partial(
        TaggerModel, corpora.labels, design.layout, encoder, training=settings
    )
    entities = sum(len(gold_spans(corpus.sentences)) for corpus in corpora.dev)
    patience = (
        recipe.patience if entities >= _FEWEST_TO_CHOOSE_BY or not corpora.is_held_out else None
    )
    keeper = _KeepBest(lambda heads: held_out_f1(tagger(heads), examples.held), patience, added)
    dev_rows = examples.dev()
    given = [*examples.encoding[1:], *examples.epoch(0, 0), *dev_rows, examples.allowed]
    given += [w for head in (start.heads if start else []) for w in head.values()]
    run = fingerprint([settings, corpora.labels], *given)
    checkpoint = Checkpoint(out, run, resume=resume, state=keeper.best)
    epochs = range(checkpoint.restore(model), recipe.epochs)
    history = fit(
        model,
        training_data(examples, epochs, recipe.seed),
        epochs=recipe.epochs,
        steps_per_epoch=examples.steps,
        validation_data=_shared(tf.data.Dataset.from_tensor_slices(tuple(dev_rows)).batch(8)),
        callbacks=[keeper],
        progress="training" if progress else None,
        logdir=logdir,
        checkpoint=checkpoint,
    )
    if is_chief(strategy):
        heads, epoch, f1 = keeper.result()
        best = tagger(heads, training=settings | {"epoch": epoch, "dev_f1": f1})
        best.calibration = held_out_calibration(best, examples.held)
        best.familiarity = familiarity.extended(corpora)
        save_model(best, out)
        checkpoint.discard()
        if progress:
            note(f"wrote {out}: epoch {epoch}, dev F1 {f1:.4f}")
    return history
