import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from scipy import stats

from tfp_symbnn import BayesianDense, GaussianNLL, MonteCarlo, PosteriorMean, mlp, predict

DRAWS = 3000


def repeat(function):
    """Stacks the results of many calls."""
    run = tf.function(lambda: tf.map_fn(lambda _: function(), tf.zeros(DRAWS)), autograph=False)
    return run().numpy()


def stock_layer(kind, q):
    def posterior(mean, stddev):
        return lambda *_: tfp.distributions.Independent(
            tfp.distributions.Normal(mean, stddev), len(mean.shape)
        )

    return kind(
        q.bias_mean.shape[0],
        kernel_posterior_fn=posterior(q.kernel_mean, q.kernel_stddev),
        bias_posterior_fn=posterior(q.bias_mean, q.bias_stddev),
        kernel_prior_fn=None,
    )


@pytest.fixture
def layer(scramble):
    layer = BayesianDense(3, num_data=10, seed=0, estimator="local")
    layer.build((None, 4))
    return scramble(layer)


def test_forward_pass_goes_through_tfp(layer, normal, monkeypatch):
    monkeypatch.setattr(tfp.layers.DenseReparameterization, "call", lambda _, x: x[:, :3] + 1e3)
    assert np.min(layer(normal(2, 4))) > 900
    assert np.min(MonteCarlo(layer, 2)(normal(2, 4))) > 900


@pytest.mark.parametrize("path", ["one call", "many draws", "local"])
def test_outputs_match_a_stock_tfp_layer_in_distribution(layer, normal, path):
    x = tf.constant(normal(2, 4))
    stock = stock_layer(tfp.layers.DenseReparameterization, layer.posterior())
    expected = repeat(lambda: stock(x)).reshape(DRAWS, -1)
    model = MonteCarlo(layer, 3)
    forward = (
        (lambda: model(x)[:, 2])
        if path == "many draws"
        else lambda: layer(x, training=path == "local")
    )
    ours = repeat(forward).reshape(DRAWS, -1)

    assert stats.ks_2samp(ours, expected).pvalue.min() > 1e-3
    correlation = np.eye(6) if path == "local" else np.corrcoef(expected.T)
    np.testing.assert_allclose(np.corrcoef(ours.T), correlation, atol=0.1)


def test_local_estimator_has_finite_gradients_at_zero_variance():
    layer = BayesianDense(
        2, num_data=1, estimator="local", use_bias=False, fixed_mask=[[1, 0], [1, 0]]
    )
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(layer(np.array([[0.0, 0.0], [1.0, 2.0]]), training=True))
    assert np.isfinite(tape.gradient(total, layer.trainable_weights)).all()


@pytest.mark.parametrize("shape", [(5, 4), (3, 3, 4), (2, 3, 4), (2, 3, 5, 4), (0, 4)])
def test_any_rank_gets_one_kernel_for_each_draw(layer, normal, shape):
    x = np.broadcast_to(normal(4), shape)
    assert layer(x).shape == (*shape[:-1], 3)
    draws = MonteCarlo(layer, 3)(x).numpy()
    assert draws.shape == (shape[0], 3, *shape[1:-1], 3)
    if x.size:
        by_draw = np.moveaxis(draws, 1, 0).reshape(3, -1, 3)
        assert by_draw.std(axis=1).max() < 1e-5 < by_draw.std(axis=0).min()


class Subclassed(keras.Model):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second

    def call(self, x):
        return self.second(self.first(x))


def functional(first, second):
    inputs = keras.Input([3])
    return keras.Model(inputs, second(first(inputs)))


@pytest.mark.parametrize(
    ("build", "mode"),
    [
        (lambda *layers: keras.Sequential(list(layers)), {"run_eagerly": True}),
        (functional, {"jit_compile": True}),
        (Subclassed, {"jit_compile": False}),
        (lambda *layers: MonteCarlo(Subclassed(*layers), 2), {"jit_compile": True}),
    ],
)
def test_plain_fit_learns_a_classifier(build, mode, normal):
    x = normal(200, 3)
    y = (x[:, 0] > x[:, 1]).astype(int)
    model = build(BayesianDense(8, "relu", num_data=200), BayesianDense(2, "softmax", num_data=200))
    model.compile(
        keras.optimizers.Adam(0.1), "sparse_categorical_crossentropy", metrics=["accuracy"], **mode
    )
    history = model.fit(x, y, batch_size=50, epochs=4, verbose=0).history
    assert history["accuracy"][-1] > 0.9


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16", "float64"])
def test_dtype_policies(policy, normal):
    keras.config.set_dtype_policy(policy)
    try:
        network = mlp(
            [3, 4, 4, 1], num_data=64, activation="tanh", scheme="heavy", estimator="local"
        )
        model = MonteCarlo(network, 2)
        model.compile(keras.optimizers.Adam(0.03), GaussianNLL(0.5))
        x = normal(64, 3)
        history = model.fit(x, x[:, 0], batch_size=8, epochs=6, verbose=0).history
    finally:
        keras.config.set_dtype_policy("float32")
    assert history["nll"][-1] < history["nll"][0]
    assert network(x).dtype == policy.removeprefix("mixed_")
    assert network.weights[0].dtype == ("float64" if policy == "float64" else "float32")
    assert np.corrcoef(predict(model, x, num_samples=4).mean[:, 0], x[:, 0])[0, 1] > 0.8


@pytest.mark.parametrize("jit_compile", [False, True])
def test_the_same_seed_gives_the_same_draws(jit_compile, normal):
    x = normal(2, 3)

    def two_draws(seed):
        layer = BayesianDense(2, num_data=1, seed=seed)
        layer.build(x.shape)
        call = tf.function(layer, jit_compile=jit_compile)
        return np.array([call(x), call(x)])

    first = two_draws(2**40)
    np.testing.assert_array_equal(first, two_draws(2**40))
    assert (first[0] != first[1]).all()
    assert (first != two_draws(1)).all()


def test_draws_are_independent_between_layers_and_tied_within_one(normal):
    first, second = (BayesianDense(2, num_data=1, seed=0) for _ in range(2))
    inputs = keras.Input([3])
    model = keras.Model(inputs, [first(inputs), first(inputs), second(inputs)])
    once, again, other = MonteCarlo(model, 2)(normal(2, 3))
    np.testing.assert_array_equal(once, again)
    assert np.all(once != other)


def test_posterior_mean_is_the_mean_network(layer, normal):
    x, q = normal(5, 4), layer.posterior()
    np.testing.assert_allclose(PosteriorMean(layer)(x), x @ q.kernel_mean + q.bias_mean, atol=1e-6)
