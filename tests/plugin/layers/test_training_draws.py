"""The short cuts of a training step, against TFP and against the plain way."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from tfp_symbnn import (
    BayesianConv1D,
    BayesianDense,
    EmpiricalBayes,
    GaussianNLL,
    MonteCarlo,
    PosteriorMean,
    mlp,
)
from tfp_symbnn._backend import compiling, random
from tfp_symbnn._layers import training_draws

ROWS = 7


@pytest.fixture
def all_large(monkeypatch):
    """Makes three inputs a wide batch, and twelve weights a large kernel."""
    monkeypatch.setattr(training_draws, "_FEWEST_INPUTS_TO_SHARE", 3)
    monkeypatch.setattr(training_draws, "_FEWEST_WEIGHTS_TO_FUSE", 12)


def noise_of(shape, pair):
    return np.random.default_rng([pair, *shape]).normal(size=shape).astype("float32")


@pytest.fixture
def known_noise(monkeypatch):
    def stacked(shape, *_):
        if not isinstance(shape, list):  # A lone draw has no axis of pairs.
            return tf.constant(noise_of(shape, 0))
        return tf.stack([noise_of(shape[1:], pair) for pair in range(shape[0])])

    def single(shape, _, pair):
        return tf.constant(noise_of(shape, int(tf.get_static_value(pair))))

    monkeypatch.setattr(random, "many_normal", stacked)
    monkeypatch.setattr(random, "compiled_normal", single)


def step_graph(model, x, y):
    function = tf.function(model.train_step, autograph=False)
    return function.get_concrete_function((tf.constant(x), tf.constant(y))).graph


def uses_xla(graph):
    return any("_XlaMustCompile" in f.attr for f in graph.as_graph_def().library.function)


def drawn_outputs(layers, x, count):
    """Each draw's outputs under `known_noise`, written out."""
    for sign, pair in [*itertools.product((1, -1), range((count + 1) // 2))][:count]:
        hidden = x
        for layer in layers:
            q = layer.posterior()
            kernel, bias = (m + sign * s * noise_of(m.shape, pair) for m, s in (q[:2], q[2:]))
            hidden = layer.activation(hidden @ kernel + bias)
        yield hidden


def kl_by_tfp(layer, prior):
    q, total = layer.posterior(), 0
    for mean, stddev in (q[:2], q[2:]):
        free, scale = tf.cast(stddev > 0, "float32"), prior
        if isinstance(prior, EmpiricalBayes):
            axis = 0 if prior.per == "unit" else None
            moment, size = np.sum(free * (mean**2 + stddev**2), axis), np.sum(free, axis)
            scale = np.sqrt((moment + 2 * prior.beta) / (size + 2 * prior.alpha + 2))
        kl = tfd.Normal(mean, stddev + (1 - free)).kl_divergence(tfd.Normal(0.0, np.float32(scale)))
        total += tf.reduce_sum(free * kl)
    return total


@pytest.mark.parametrize(
    ("count", "prior", "scheme", "jit"),
    [
        (1, EmpiricalBayes(per="unit"), "heavy", "auto"),
        (5, EmpiricalBayes(), "heavy", "auto"),
        (2, 0.7, "none", True),
        (4, 0.7, "heavy", False),
    ],
)
@pytest.mark.usefixtures("all_large", "known_noise")
@pytest.mark.filterwarnings("ignore::tfp_symbnn.SymmetryWarning")
def test_a_step_follows_the_gradient_of_tfps_elbo(count, prior, scheme, jit, normal, scramble):
    x, y = normal(ROWS, 3), normal(ROWS, 2)
    network = scramble(mlp([3, 4, 2], num_data=9, activation="tanh", prior=prior, scheme=scheme))
    with tf.GradientTape() as tape:
        outputs = tf.stack([*drawn_outputs(network.layers, x, count)])
        nll = -tf.reduce_sum(tfd.Normal(outputs, 0.5).log_prob(y)) / (count * ROWS)
        kl = sum(kl_by_tfp(layer, prior) for layer in network.layers) / 9
        loss = nll + kl
    weights = network.trainable_weights
    expected = [w - g for w, g in zip(weights, tape.gradient(loss, weights), strict=True)]

    model = MonteCarlo(network, count)
    model.compile(keras.optimizers.SGD(1.0), GaussianNLL(0.5), jit_compile=jit)
    logs = model.train_on_batch(x, y, return_dict=True)
    assert (logs["nll"], logs["kl"]) == pytest.approx((float(nll), float(kl)), rel=1e-4)
    for weight, value in zip(weights, expected, strict=True):
        np.testing.assert_allclose(weight, value, atol=1e-4, err_msg=weight.path)


@pytest.mark.parametrize("kind", [BayesianDense, BayesianConv1D])
def test_training_draws_are_mirrored_and_spread_as_tfps(kind, normal, scramble):
    layer, x = kind(2, *[2] * (kind is BayesianConv1D), num_data=1, seed=0), normal(1, 2, 3)
    layer.build(x.shape)
    model, mean = MonteCarlo(scramble(layer), 3), PosteriorMean(layer)(x)

    @tf.function(autograph=False)
    def repeated(call):
        return tf.map_fn(lambda _: call()[0] - mean[0], tf.zeros(3000))

    paired = repeated(lambda: model(x, training=True)).numpy()
    spread = repeated(lambda: layer(x)).numpy().std(axis=0)
    np.testing.assert_allclose(paired[:, 0], -paired[:, 2], atol=1e-5)
    np.testing.assert_allclose(paired.std(axis=0) / spread, 1, atol=0.06)
    assert abs(np.corrcoef(paired[:, :2].reshape(3000, 2, -1)[..., 0].T)[0, 1]) < 0.06
    first, _, third = (model(x) - mean[:, None])[0]
    assert np.abs(first + third).max() > 0.01  # Outside training they are independent.


@pytest.mark.usefixtures("all_large", "known_noise")
def test_products_are_shared_only_by_a_layer_that_gets_the_batch_itself(normal, scramble):
    x, layer = tf.constant(normal(ROWS, 3)), BayesianDense(3, "tanh", num_data=1)
    inputs = keras.Input([3])
    twice = MonteCarlo(scramble(keras.Model(inputs, layer(layer(inputs)))), 5)
    scaled = MonteCarlo(keras.Model(inputs, layer(2 * inputs)), 5)
    for model, layers, seen in ((twice, [layer, layer], x), (scaled, [layer], 2 * x)):
        expected = tf.stack([*drawn_outputs(layers, seen, 5)], axis=1)
        np.testing.assert_allclose(model(x, training=True), expected, atol=1e-5)

    once = MonteCarlo(keras.Sequential([inputs, layer]), 6)
    graph = tf.function(lambda x: once(x, training=True), autograph=False).get_concrete_function(x)
    assert [op.type for op in graph.graph.get_operations()].count("MatMul") == 1 + 3


@pytest.mark.usefixtures("all_large")
def test_xla_is_used_unless_ruled_out_and_a_saved_model_remembers_which(normal, tmp_path):
    x, y = normal(ROWS, 3), normal(ROWS, 4)
    for options, expected in (({}, True), ({"jit_compile": False}, False)):
        model = MonteCarlo(keras.Sequential([keras.Input([3]), BayesianDense(4, num_data=1)]), 1)
        model.compile("sgd", GaussianNLL(1.0), **options)
        model.optimizer.build(model.trainable_variables)
        model.save(tmp_path / "model.keras")
        loaded = keras.saving.load_model(tmp_path / "model.keras")
        assert uses_xla(step_graph(loaded, x, y)) is expected


@pytest.mark.usefixtures("all_large")
def test_compiled_draws_are_fresh_at_each_step_and_work_in_mixed_precision(normal):
    layer = BayesianDense(4, num_data=1, use_bias=False, initial_stddev=1, dtype="mixed_bfloat16")
    model, x = MonteCarlo(keras.Sequential([keras.Input([3]), layer]), 1), normal(ROWS, 3)
    model.compile(keras.optimizers.SGD(0.0), GaussianNLL(1.0), steps_per_execution=50)
    batches = tf.data.Dataset.from_tensors((x, PosteriorMean(layer)(x))).repeat(1000)
    nll = model.fit(batches, shuffle=False, verbose=0).history["nll"][0]
    assert nll == pytest.approx(2 * (np.log(2 * np.pi) + (x**2).sum(axis=1).mean()), rel=0.04)


def test_a_fused_function_has_second_derivatives():
    fused = compiling.fused(lambda trained, factor: [factor * tf.exp(trained[0] * trained[1])])

    @tf.function(autograph=False)
    def derivatives(a, b):
        with tf.GradientTape() as outer:
            outer.watch(b)
            with tf.GradientTape() as inner:
                inner.watch(a)
                (value,) = fused([a, b], tf.constant(3.0))
            first = inner.gradient(value, a)
        return value, first, outer.gradient(first, b)

    expected = 3 * np.e * np.array([1, 2, 1 + 0.5 * 2])
    np.testing.assert_allclose(derivatives(tf.constant(0.5), tf.constant(2.0)), expected, rtol=1e-5)
