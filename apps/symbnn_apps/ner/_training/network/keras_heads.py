"""The heads as one compiled `Ensemble`, with their priors, loss and optimiser."""

import functools
import warnings

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps.ner._settings import TrainSettings
from symbnn_apps.ner._training.examples import Examples
from symbnn_apps.ner._training.network.design import Design
from symbnn_apps.ner._training.network.keras_network import (
    Shortcut,
    Tables,
    bayesian_dense,
    build_network,
)
from symbnn_apps.ner._training.network.keras_start import EarlierPosterior, start_from
from symbnn_apps.ner._training.warm_start import WarmStart
from tfp_symbnn import EmpiricalBayes, Ensemble

FEW_TOKENS = 50_000  # With fewer, new types get the shortcut of `WindowLayout`.

_ANCHOR_STDDEV = 0.01  # Of the prior around the point weights that adapting starts from.


class _AnyAllowedClass(keras.losses.Loss):
    """The negative log probability of the classes that agree with a target. See `Examples`."""

    def __init__(self, examples: Examples) -> None:
        super().__init__()
        self._barred = np.where(examples.allowed, 0, -1e9).astype(np.float32)

    def call(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        barred = tf.gather(self._barred, tf.cast(targets, tf.int32))
        return -tf.reduce_logsumexp(tf.nn.log_softmax(logits) + barred, axis=-1)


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
    examples: Examples, design: Design, settings: TrainSettings, start: WarmStart | None = None
) -> Ensemble:
    """Returns the compiled networks."""
    tables, members = Tables(examples.encoding), []
    classes = examples.allowed.shape[1]
    is_new = start.is_new if start else [True] * (classes // 4)
    for number in range(design.heads):
        seed = settings.seed + number * 2**31
        head, shortcut = start.heads[number] if start else {}, None
        if "output_shortcut" in head or (any(is_new) and examples.tokens < FEW_TOKENS):
            shortcut = Shortcut(tables, is_new, head.get("output_shortcut"), seed % (2**31 - 1))
        prior = functools.partial(EarlierPosterior, head) if head else None
        bayesian = bayesian_dense(
            settings.scheme,
            seed,
            prior or (lambda _: EmpiricalBayes()),
            num_data=examples.tokens,
            kl_weight=settings.kl_weight,
            initial_stddev=design.initial_stddev,
        )
        members.append(build_network(tables, classes, design, bayesian, seed, shortcut))
        if head:
            start_from(members[-1], head, settings.kl_weight / examples.tokens / _ANCHOR_STDDEV**2)
    model = Ensemble(members)
    compile_model(model, examples, design, settings.epochs)
    return model
