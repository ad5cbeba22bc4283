"""The window network in Keras. `WindowLayout` describes what each layer reads."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps.ner._encoders.encoder import HASH_BUCKETS, Encoding
from symbnn_apps.ner._model.network.layout import Head, WindowLayout
from symbnn_apps.ner._training.network.design import Design
from tfp_symbnn import BayesianDense, Prior, symmetry_masks

# The network's input is (rows, tokens, 4). The last three indices are below the row's length.
ROW, SENTENCE, PASSAGE, MENTION = range(4)

_SHORTCUT_DROPOUT = 0.7
_SHORTCUT_RATE = 0.6  # Of learning, against that of the other weights.
_HASH_DROPOUT = 0.2
_WINDOW_DROPOUT = 0.15
_HIDDEN_DROPOUT = 0.25

DenseFactory = Callable[[str, int, int, str | None], keras.Layer]
"""Makes a layer from its name, its numbers of inputs and units, and its activation."""


class _Dropper(keras.Layer):
    """Base of the layers that use dropout, at a quarter of the stock layer's cost in randomness."""

    def __init__(self, seed: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._seeds = keras.random.SeedGenerator(seed)

    def _kept(self, shape: tf.Tensor, rate: float) -> tf.Tensor:
        """Returns ones, with zeros at `rate`. Each random word serves as four bytes."""
        seed = tf.cast(self._seeds.next(), tf.int64)
        if context := tf.distribute.get_replica_context():
            seed += tf.cast(context.replica_id_in_sync_group, tf.int64) * [2**32, 0]
        size = tf.reduce_prod(shape)
        words = tf.random.stateless_uniform([size // 4 + 1], seed, None, None, tf.int32)
        noise = tf.reshape(tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size], shape)
        return tf.cast(noise >= round(256 * rate), tf.float32)

    def _drop(self, values: tf.Tensor, rate: float, training: bool | None) -> tf.Tensor:
        if not training:
            return values
        return values * (self._kept(tf.shape(values), rate) * (256 / (256 - round(256 * rate))))


class Tables:
    """An `Encoding` as tensors, which the heads share."""

    def __init__(self, encoding: Encoding) -> None:
        self.vectors, self.traits, self.hashes = map(tf.constant, encoding[1:])
        self.step = encoding.step


class Embedder(_Dropper):
    """Maps each token's row of the encoding to its embedding, with point weights."""

    def __init__(self, tables: Tables, design: Design, seed: int) -> None:
        super().__init__(seed, name="embedder")
        self._tables, layout = tables, design.layout
        self._vector_dropout, self._word_dropout = design.vector_dropout, design.word_dropout
        inputs = tables.vectors.shape[1] + tables.traits.shape[1]
        inputs += tables.hashes.shape[1] * layout.hashed
        small = keras.initializers.RandomUniform(-0.15, 0.15, seed)
        is_used = tables.hashes.shape[1] > 0
        shape = (HASH_BUCKETS if is_used else 1, layout.hashed)
        self.hashed = self.add_weight(shape, small, trainable=is_used)
        self.kernel = self.add_weight(
            (inputs, layout.embedding), keras.initializers.GlorotUniform(seed + 1)
        )
        self.bias = self.add_weight((layout.embedding,), "zeros")

    def call(self, indices: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        row, tables = indices[..., ROW], self._tables
        vectors = tf.gather(tables.vectors, row)
        # Reading the whole table makes its gradient dense, as the optimiser would anyway.
        hashed = tf.gather(tf.identity(self.hashed) + 0, tf.gather(tables.hashes, row))
        vectors = self._drop(tf.cast(vectors, tf.float32), self._vector_dropout, training)
        hashed = tf.unstack(hashed, axis=2)
        if training and self._word_dropout:
            each_token = tf.shape(row[..., None])
            vectors *= self._kept(each_token, self._word_dropout)
            hashed[1:] = [part * self._kept(each_token, _HASH_DROPOUT) for part in hashed[1:]]
        # The vectors get a product of their own, which then needs no gradient for its input.
        of_vectors, of_rest = tf.split(self.kernel, [vectors.shape[-1], -1])
        rest = tf.concat([tf.gather(tables.traits, row), *hashed], axis=-1)
        embedded = tf.tensordot(vectors, of_vectors, 1) * tables.step
        return embedded + tf.tensordot(rest, of_rest, 1) + self.bias


class Shortcut(_Dropper):
    """Adds to the logits a linear map of each token's own vector. `WindowLayout` says why.

    Args:
        tables: The encoding.
        is_new: For each type, whether its classes learn here.
        start: The (width, classes) map that an earlier model had, if any.
        seed: Seed of the dropout.
    """

    def __init__(
        self, tables: Tables, is_new: Sequence[bool], start: np.ndarray | None, seed: int
    ) -> None:
        super().__init__(seed, name="shortcut")
        self._tables = tables
        # A class is the sum of its type and its role, so that few examples go four times as far.
        types = np.diag(np.array(is_new, np.float32))
        parts = np.vstack([np.kron(types, np.ones(4)), np.kron(types.diagonal(), np.eye(4))])
        self._parts = (_SHORTCUT_RATE * np.pad(parts, [(0, 0), (1, 0)])).astype(np.float32)
        self._start = np.float32(0) if start is None else start
        self.factors = self.add_weight((tables.vectors.shape[1], len(parts)), "zeros")

    def kernel(self) -> tf.Tensor:
        """Returns the (width, classes) map."""
        return self._start + self.factors @ self._parts

    def call(
        self, logits: tf.Tensor, indices: tf.Tensor, training: bool | None = None
    ) -> tf.Tensor:
        vectors = tf.cast(tf.gather(self._tables.vectors, indices[..., ROW]), tf.float32)
        vectors = self._drop(vectors, _SHORTCUT_DROPOUT, training)
        return logits + tf.tensordot(vectors, self.kernel(), 1) * self._tables.step


class _EmbeddingWindow(_Dropper):
    """Gathers the hidden layer's input from the embeddings."""

    def __init__(self, layout: WindowLayout, seed: int) -> None:
        super().__init__(seed, name="window")
        self._layout = layout

    def call(self, own: tf.Tensor, indices: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        layout = self._layout
        marked = tf.pad(
            _start(own, layout.neighbours[0] - 1), [[0, 0], [0, 0], [1, 0]], "CONSTANT", 1
        )
        neighbours = [
            _shift(_start(marked, width), indices, step)
            for distance, width in enumerate(layout.neighbours, start=1)
            for step in (-distance, distance)
        ]
        topic = tf.split(own, [-1, layout.summary], axis=-1)[1]
        contexts = [_start(side, layout.context) for side in neighbours[:2]]
        contexts.append(_start(own, layout.summary))
        means = [
            _group_means(topic, indices[..., SENTENCE]),
            _group_means(topic, indices[..., PASSAGE]),
            _group_means(tf.concat(contexts, axis=-1), indices[..., MENTION]),
        ]
        return self._drop(tf.concat([own, *neighbours, *means], -1), _WINDOW_DROPOUT, training)


class _HiddenWindow(_Dropper):
    """Gathers the output layer's input from the hidden units."""

    def call(self, own: tf.Tensor, indices: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        own = self._drop(own, _HIDDEN_DROPOUT, training)
        first, second = tf.split(own, 2, axis=-1)
        sides = [_shift(first, indices, step) for step in (-1, 1)]
        return tf.concat([own, *sides, _group_means(second, indices[..., MENTION])], axis=-1)


def _start(values: tf.Tensor, width: int) -> tf.Tensor:
    """Returns `values[..., :width]`, with a much faster gradient than slicing has."""
    return tf.split(values, [width, -1], axis=-1)[0]


def _shift(values: tf.Tensor, indices: tf.Tensor, step: int) -> tf.Tensor:
    """Gives each token the values `step` places on, or zeros beyond its sentence."""

    def shifted(tensor: tf.Tensor) -> tf.Tensor:
        padded = tf.pad(tensor, [[0, 0], [max(-step, 0), max(step, 0)], [0, 0]])
        return tf.slice(padded, [0, max(step, 0), 0], [-1, tf.shape(tensor)[1], tensor.shape[2]])

    sentence = indices[..., SENTENCE, None]
    return shifted(values) * tf.cast(shifted(sentence) == sentence, values.dtype)


def _group_means(values: tf.Tensor, group: tf.Tensor) -> tf.Tensor:
    """Gives each token the mean of `values` over its group."""
    rows, length = tf.unstack(tf.shape(group))
    group += length * tf.range(rows)[:, None]
    return tf.gather(tf.math.unsorted_segment_mean(values, group, rows * length), group)


def build_network(
    tables: Tables,
    classes: int,
    design: Design,
    dense: DenseFactory,
    seed: int,
    shortcut: Shortcut | None = None,
) -> keras.Model:
    """Returns the model from (rows, tokens, 4) indices to (rows, tokens, classes) logits."""
    seeds = np.random.default_rng(seed).integers(2**30, size=3).tolist()
    indices, layout = keras.Input((None, 4), dtype="int32"), design.layout
    window = _EmbeddingWindow(layout, seeds[0])(
        Embedder(tables, design, seeds[1])(indices), indices
    )
    hidden = dense("hidden", window.shape[-1], layout.hidden, "relu")(window)
    hidden = _HiddenWindow(seeds[2], name="hidden_window")(hidden, indices)
    logits = dense("output", hidden.shape[-1], classes, None)(hidden)
    return keras.Model(indices, logits if shortcut is None else shortcut(logits, indices))


def bayesian_dense(
    scheme: str, seed: int, prior: Callable[[str], Prior], **arguments: Any
) -> DenseFactory:
    """Returns a maker of `BayesianDense` layers whose masked weights are fixed at ±1/√inputs.

    `prior` gives the prior of the layer with a name.
    """
    rng = np.random.default_rng(seed)
    sizes: list[int] = []

    def make(name: str, inputs: int, units: int, activation: str | None) -> BayesianDense:
        sizes.extend([units] if sizes else [inputs, units])
        layer_seed = int(rng.integers(2**31))
        fixed = {}
        if scheme != "none":
            mask = symmetry_masks(sizes, scheme, seed=seed)[-1]
            # The output layer's mask covers the token's own hidden units, which it reads first.
            mask = np.pad(mask, [(0, inputs - len(mask)), (0, 0)])
            values = mask * rng.choice([-1.0, 1.0], mask.shape) / np.sqrt(inputs)
            fixed = {"fixed_mask": mask, "fixed_value": values}
        return BayesianDense(
            units, activation, seed=layer_seed, name=name, prior=prior(name), **fixed, **arguments
        )

    return make


def export_weights(network: keras.Model) -> Head:
    """Returns a network's weights, rounded as the model's file will round them."""
    embedder = network.get_layer("embedder")
    weights = {
        "hashed": embedder.hashed,
        "embedding_kernel": embedder.kernel,
        "embedding_bias": embedder.bias,
    }
    if isinstance(network.layers[-1], Shortcut):
        weights["output_shortcut"] = network.layers[-1].kernel()
    for name in ("hidden", "output"):
        posterior = network.get_layer(name).posterior()
        weights |= {f"{name}_{part}": value for part, value in posterior._asdict().items()}
    return {name: w.numpy().astype(np.float16).astype(np.float32) for name, w in weights.items()}
