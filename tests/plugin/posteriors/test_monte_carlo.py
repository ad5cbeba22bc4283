import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import special, stats

from tfp_symbnn import (
    BayesianDense,
    GaussianNLL,
    LearnedNoise,
    MonteCarlo,
    PosteriorMean,
    make_bayesian,
    mlp,
    predict,
    set_kl,
)

ROWS = 12


def linear(units=2, **options):
    """A layer whose draws are all but equal, so that its loss has a closed form."""
    options = {"num_data": ROWS, "initial_stddev": 1e-7} | options
    return keras.Sequential([keras.Input([3]), BayesianDense(units, **options)])


def exact_kl(layer):
    q = layer.posterior()
    mean, stddev = np.append(q.kernel_mean, q.bias_mean), np.append(q.kernel_stddev, q.bias_stddev)
    return ((stddev**2 + mean**2 - 1) / 2 - np.log(stddev)).sum()


@pytest.mark.parametrize(("samples", "batch_size"), [(1, 12), (3, 5), (4, 4)])
def test_loss_is_the_weighted_elbo_at_any_batch_size_and_draws(samples, batch_size, normal, rng):
    x, y, weights = normal(ROWS, 3), normal(ROWS, 2), rng.uniform(0, 2, ROWS)
    network = linear(kl_weight=0.25)
    model = MonteCarlo(network, samples)
    model.compile("sgd", GaussianNLL([0.5, 2.0]))
    logs = model.evaluate(x, y, batch_size, 0, weights, return_dict=True)

    nll = -(weights @ stats.norm.logpdf(y, PosteriorMean(network)(x), [0.5, 2.0])).sum() / ROWS
    kl = exact_kl(network.layers[0]) / ROWS
    expected = {"nll": nll, "kl": kl, "elbo": -nll - kl, "loss": nll + 0.25 * kl}
    assert logs == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_set_kl_reaches_a_compiled_step_and_leaves_the_elbo_untempered(jit_compile, normal):
    x, y, network = normal(ROWS, 3), normal(ROWS, 2), linear()
    model, kl = MonteCarlo(network, 2), exact_kl(network.layers[0])
    model.compile(keras.optimizers.SGD(0.0), GaussianNLL(1.0), jit_compile=jit_compile)
    nll = model.train_on_batch(x, y, return_dict=True)["nll"]
    set_kl(model, weight=0.25, num_data=50)
    logs = {name: values[0] for name, values in model.fit(x, y, verbose=0).history.items()}
    expected = {"nll": nll, "kl": kl / 50, "elbo": -nll - kl / 50, "loss": nll + 0.25 * kl / 50}
    assert logs == pytest.approx(expected, rel=1e-4)
    network.layers[0].kl_weight = 2.0
    assert float(sum(network.losses)) == pytest.approx(2 * kl / 50, rel=1e-4)


def test_what_set_kl_sets_is_saved(tmp_path):
    inputs = keras.Input([2, 3])
    attended = keras.layers.MultiHeadAttention(1, 2)(inputs, inputs)
    model = make_bayesian(keras.Model(inputs, keras.layers.Dense(1)(attended)), num_data=5)
    before = float(sum(model.losses))
    set_kl(model, weight=0.5, num_data=20)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert float(sum(loaded.losses)) == pytest.approx(before / 8)
    with pytest.raises(ValueError, match="`weight` must be"):
        set_kl(model, weight=-1)
    with pytest.raises(ValueError, match="a built model with Bayesian layers"):
        set_kl(BayesianDense(1, num_data=1), weight=1)


def test_loss_averages_log_likelihoods_over_draws(normal):
    x, y = normal(ROWS, 3), normal(ROWS, 2)
    network = linear(initial_stddev=0.5, seed=0)
    model = MonteCarlo(network, 8)
    model.compile("sgd", GaussianNLL(1.0), steps_per_execution=100)
    data = tf.data.Dataset.from_tensors((x, y)).repeat(500)
    nll = model.evaluate(data, verbose=0, return_dict=True)["nll"]
    spread = 0.5**2 * ((x**2).sum(axis=1, keepdims=True) + 1)
    expected = (-stats.norm.logpdf(y, PosteriorMean(network)(x)) + spread / 2).sum() / ROWS
    assert nll == pytest.approx(expected, rel=0.02)


def test_a_shared_layer_pays_its_kl_once_without_the_wrapper(normal):
    layer, inputs = BayesianDense(3, num_data=ROWS), keras.Input([3])
    model = keras.Model(inputs, layer(layer(inputs)))
    model(normal(2, 3))
    assert float(sum(model.losses)) == pytest.approx(exact_kl(layer) / ROWS, rel=1e-5)


def test_other_penalties_count_once_and_stay_out_of_the_elbo(normal):
    dense = keras.layers.Dense(3, kernel_regularizer="l2", activity_regularizer="l1")
    network = keras.Sequential([keras.Input([3]), dense, linear()])
    model = MonteCarlo(network, 3)
    model.compile("sgd", GaussianNLL(1.0))
    x, y = normal(ROWS, 3), normal(ROWS, 2)
    logs = model.evaluate(x, y, verbose=0, return_dict=True)
    dense(x)
    penalties = float(sum(dense.losses))
    nll = -stats.norm.logpdf(y, PosteriorMean(network)(x)).sum() / ROWS
    assert logs["nll"] == pytest.approx(nll, rel=1e-4)
    assert logs["loss"] + logs["elbo"] == pytest.approx(penalties, rel=1e-3)


def test_padded_tokens_are_left_out(rng):
    tokens = np.array([[1, 2, 0, 0], [3, 1, 2, 0]])
    labels = rng.integers(3, size=tokens.shape)
    embedding = keras.layers.Embedding(4, 3, mask_zero=True, embeddings_initializer="he_normal")
    head = BayesianDense(3, num_data=5, initial_stddev=1e-7)
    network = keras.Sequential([keras.Input([4], dtype="int32"), embedding, head])
    model = MonteCarlo(network, 2)
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    log_p = special.log_softmax(PosteriorMean(network)(tokens), axis=-1)
    expected = -np.take_along_axis(log_p, labels[..., None], -1)[tokens > 0].mean()
    nll = model.evaluate(tokens, labels, batch_size=1, verbose=0, return_dict=True)["nll"]
    assert nll == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("batch_size", "estimator"), [(64, "weights"), (16, "weights"), (16, "local")]
)
def test_fit_recovers_the_closed_form_mean_field_posterior(batch_size, estimator, normal):
    x = normal(64, 3) @ np.float32([[1, 0.6, 0], [0, 1, 0], [0, 0, 0.3]])
    y = x @ np.float32([1, -2, 0.5]) + 0.7 + normal(64)
    design = np.c_[x, np.ones(64)]
    precision = design.T @ design / 1.5**2 + np.eye(4) / 0.5**2
    mean, stddev = np.linalg.solve(precision, design.T @ y / 1.5**2), np.diag(precision) ** -0.5

    layer = BayesianDense(1, num_data=64, prior=0.5, seed=0, estimator=estimator)
    model = MonteCarlo(layer, 4)
    rate = keras.optimizers.schedules.CosineDecay(0.03, 3000)
    model.compile(keras.optimizers.Adam(rate), GaussianNLL(1.5), steps_per_execution=500)
    data = tf.data.Dataset.from_tensor_slices((x, y)).batch(batch_size).cache().repeat()
    model.fit(data, steps_per_epoch=3000, shuffle=False, verbose=0)

    q = layer.posterior()
    np.testing.assert_allclose(np.append(q.kernel_mean, q.bias_mean), mean, atol=0.03)
    np.testing.assert_allclose(np.append(q.kernel_stddev, q.bias_stddev), stddev, rtol=0.08)


def fit_noise(network, x, y):
    model = MonteCarlo(network, 1)
    rate = keras.optimizers.schedules.CosineDecay(0.03, 800)
    model.compile(keras.optimizers.Adam(rate), GaussianNLL("predicted"), steps_per_execution=200)
    model.fit(
        tf.data.Dataset.from_tensors((x, y)).repeat(), steps_per_epoch=800, shuffle=False, verbose=0
    )
    return model


def test_learned_noise_finds_each_targets_level(normal):
    x = normal(1000, 3)
    network = keras.Sequential([BayesianDense(2, num_data=1000), LearnedNoise(0.5)])
    model = fit_noise(network, x, x[:, :2] + np.float32([0.2, 1.0]) * normal(1000, 2))
    noise = predict(model, x[:1], num_samples=2).aleatoric[0] ** 0.5
    np.testing.assert_allclose(noise, [0.2, 1.0], rtol=0.1)


def test_input_dependent_noise_is_found(normal):
    x = normal(1000, 1)
    y = np.where(x > 0, 1.0, 0.2).astype("float32") * normal(1000, 1)
    model = fit_noise(
        mlp([1, 8, 8, 2], num_data=1000, activation="tanh", scheme="heavy", seed=0), x, y
    )
    noise = predict(model, [[-1.0], [1.0]], num_samples=16).aleatoric[:, 0] ** 0.5
    np.testing.assert_allclose(noise, [0.2, 1.0], rtol=0.25)


def test_objectives_that_are_not_the_elbo_are_caught(normal):
    model = MonteCarlo(linear(activation="sigmoid"), 2)
    with pytest.warns(UserWarning, match="not a negative log-likelihood"):
        model.compile("sgd", "mse")
    with pytest.warns(UserWarning, match="weight decay"):
        model.compile("adamw", GaussianNLL(1.0))
    with pytest.raises(ValueError, match="reduction='sum'"):
        model.compile("sgd", keras.losses.BinaryCrossentropy(reduction="sum"))
    model.compile("sgd", "binary_crossentropy")
    with pytest.warns(UserWarning, match="loss_weights=2"):
        model.evaluate(normal(4, 3), np.ones((4, 2)), verbose=0)
    model.compile("sgd", GaussianNLL(1.0))
    with pytest.raises(ValueError, match=r"targets has shape \(1,\)"):
        model.evaluate(normal(4, 3), np.ones((4, 1)), verbose=0)
    with pytest.raises(ValueError, match="`num_data` must be the same"):
        MonteCarlo(keras.Sequential([keras.Input([3]), linear(3), linear(num_data=5)]), 2)


def test_a_confidently_wrong_softmax_keeps_its_whole_loss():
    start = keras.initializers.Constant([[15, -15], [0, 0], [0, 0]])
    model = MonteCarlo(linear(activation="softmax", kernel_initializer=start), 2)
    model.compile("sgd", "sparse_categorical_crossentropy")
    logs = model.evaluate(np.ones((1, 3)), np.array([1]), verbose=0, return_dict=True)
    assert logs["nll"] == pytest.approx(30)


def test_outputs_without_a_last_axis_are_not_summed_over_rows(normal):
    network = keras.Sequential([keras.Input([3]), linear(1), keras.layers.Reshape(())])
    model, x, y = MonteCarlo(network, 2), normal(ROWS, 3), normal(ROWS)
    model.compile("sgd", GaussianNLL(1.0))
    expected = -stats.norm.logpdf(y, PosteriorMean(network)(x)).mean()
    assert model.evaluate(x, y, verbose=0, return_dict=True)["nll"] == pytest.approx(expected)


def test_metrics_do_not_see_predicted_noise(normal):
    network, x = linear(1), normal(ROWS, 3)
    model = MonteCarlo(keras.Sequential([network, LearnedNoise()]), 2)
    model.compile("sgd", GaussianNLL("predicted"), metrics=["mae"])
    logs = model.evaluate(x, PosteriorMean(network)(x) + 0.5, verbose=0, return_dict=True)
    assert logs["mae"] == pytest.approx(0.5, abs=1e-5)


def test_a_model_frozen_when_wrapped_can_be_thawed():
    network = linear()
    network.trainable = False
    model = MonteCarlo(network, 2)
    assert not model.trainable_weights
    network.trainable = True
    assert len(model.trainable_weights) == 4
