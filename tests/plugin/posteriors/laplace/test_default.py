"""What `laplace` adds when it is given no prior."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from scipy import optimize, special, stats

import tfp_symbnn as sb

QUIET = {"verbose": False}


def ridges(arrays, x):
    p = (x - arrays["centre"]) @ arrays["directions"]
    return np.maximum(0, np.minimum(p - arrays["low"], arrays["high"] - p))


def fitted(x, y, activation="tanh", loss="mse"):
    """Random features, and a last layer from least squares."""
    hidden = layers.Dense(12, activation, bias_initializer=keras.initializers.RandomNormal(0, 1))
    model = keras.Sequential([keras.Input(x.shape[1:]), hidden, layers.Dense(y.shape[1])])
    design = np.column_stack([hidden(x), np.ones(len(x))])
    solution = np.linalg.solve(design.T @ design + 1e-3 * np.eye(13), design.T @ y)
    model.layers[1].set_weights([solution[:-1], solution[-1]])
    model.compile(loss=loss)
    return model


def covered(p, y):
    return np.mean((p.lower < y) & (y < p.upper))


def test_it_is_the_gaussian_process_of_its_features(rng):
    x, new = rng.uniform(-2, 2, (60, 1)), np.linspace(-1.5, 1.5, 9)[:, None]
    y = rng.normal(np.sin(2 * x), 0.1)
    model = keras.Sequential([keras.Input([1]), layers.Dense(1)])
    model.set_weights([np.array([[0.2]]), np.array([0.1])])
    posterior = sb.laplace(model, x, y, likelihood=sb.GaussianNLL(0.1), **QUIET)
    (arrays,), residual = posterior.arrays(8000), posterior._gaussians[0].residual

    def features(x):
        splines = ridges(arrays, x)[:, : residual.splines] * residual.amplitudes.numpy()[0]
        return np.hstack([posterior.prior_stddev * np.column_stack([x, np.ones(len(x))]), splines])

    old, own = features(x), features(new)
    gains = np.linalg.solve(old @ old.T + 0.01 * np.eye(60), old @ own.T)
    exact = own @ own.T - own @ old.T @ gains
    slopes, biases = (change.reshape(1, -1) for change in arrays["changes"])
    splines = slice(residual.splines)
    moves = (
        new @ slopes + biases + ridges(arrays, new)[:, splines] @ arrays["ridges"][:, splines, 0].T
    )
    np.testing.assert_allclose(np.cov(moves[:, 1:]), exact, atol=0.06 * exact.max())
    # The line has left the whole wave in its errors, and the mean takes it up.
    mean = sb.predict(posterior, new).mean
    np.testing.assert_allclose(mean, model(new) + moves[:, :1], atol=1e-4)
    np.testing.assert_allclose(mean, model(new) + gains.T @ (y - model(x)), atol=0.03)
    np.testing.assert_array_equal(posterior(new), model(new))


@pytest.mark.parametrize(("activation", "rows"), [("tanh", 400), ("relu", 2500)])
def test_doubt_grows_beyond_and_between_the_rows_in_any_units(activation, rows, rng):
    x = rng.uniform(0.6, 2, (rows + 600, 1)) * rng.choice([-1, 1], (rows + 600, 1))
    y = 500 + 40 * rng.normal(x**2 / 2, 0.1)
    posterior = sb.laplace(fitted(x[:rows], y[:rows], activation), x[:rows], y[:rows], **QUIET)
    assert posterior.loss._noise == pytest.approx(4, rel=0.08)
    inside = sb.predict(posterior, x[rows:])
    assert 0.93 <= covered(inside, y[rows:]) <= 0.97
    assert np.median(inside.upper - inside.lower) < 1.1 * 3.92 * 4
    far = np.array([[0], [2.5], [3], [4], [-4]])
    p = sb.predict(posterior, far)
    assert covered(p, 500 + 20 * far**2) == 1
    assert 8 < p.stddev[0] < p.stddev[2] and p.stddev[1] < p.stddev[2] < p.stddev[3]
    # No slab touches a training row, though only a sample of those placed them.
    heights = ridges(posterior.arrays(1)[0], x[:rows])
    assert heights[:, posterior._gaussians[0].residual.splines :].max() < 1e-5


def test_the_prior_and_noise_maximise_the_linear_models_evidence(normal):
    x = normal(30, 20)
    y = x @ normal(20, 1) / 2 + 0.3 * normal(30, 1)
    design = np.column_stack([x, np.ones(30)])

    def loss(logs):
        covariance = np.exp(logs[0]) * design @ design.T + 0.09 * np.eye(30)
        return -stats.multivariate_normal.logpdf(y[:, 0], cov=covariance)

    model = keras.Sequential([keras.Input([20]), layers.Dense(1)])  # Its weights play no part.
    posterior = sb.laplace(model, x, y, likelihood=sb.GaussianNLL(0.3), **QUIET)
    assert posterior.prior_stddev**2 == pytest.approx(
        np.exp(optimize.minimize(loss, [0]).x[0]), rel=0.01
    )
    # Under a flat prior, the noise is that of least squares.
    solution, squares, *_ = np.linalg.lstsq(design, y)
    model.set_weights([solution[:-1], solution[-1]])
    posterior = sb.laplace(model, x, y, likelihood="mse", prior=100.0, **QUIET)
    assert posterior.loss._noise == pytest.approx((squares[0] / (30 - 21)) ** 0.5, rel=0.01)


def test_each_target_gets_its_own_noise_and_missing_ones_are_left_out(normal):
    x = normal(500, 2)
    y = x + [0.3, 2] * normal(500, 2)
    model = fitted(x, y)
    y[::7, 0] = np.nan
    data = tf.data.Dataset.from_tensor_slices((x, y)).batch(64)
    np.testing.assert_allclose(sb.laplace(model, data, **QUIET).loss._noise, [0.3, 2], rtol=0.1)


def test_the_density_has_no_holes_between_far_draws(rng):
    x = rng.uniform(-2, 2, (50, 1))
    posterior = sb.laplace(fitted(x, x), x, x, likelihood=sb.GaussianNLL(0.001), **QUIET)
    one = sb.predict(posterior, [[4.0]])
    steps = np.linspace(-8, 8, 801)[:, None]
    y = one.mean + one.stddev * steps
    density = np.exp(sb.predict(posterior, np.full((801, 1), 4.0), y).log_likelihood) * one.stddev
    moments = [np.sum(density * steps**power) * 0.02 for power in range(3)]
    np.testing.assert_allclose(moments, [1, 0, 1], atol=1e-3)
    assert density[abs(steps) < 2].min() > 0.01
    inside = np.sum(density[(one.lower < y) & (y < one.upper)]) * 0.02
    assert inside == pytest.approx(0.95, abs=0.002)


def test_returned_draws_are_whole_functions(rng):
    x = rng.uniform(-2, 2, (50, 1))
    posterior = sb.laplace(fitted(x, np.sin(x)), x, np.sin(x), form="draws", **QUIET)
    new = np.array([[5.0], [-5], [5], [5.1]])
    draws = sb.predict(posterior, new, batch_size=2, return_draws=True).draws[..., 0]
    np.testing.assert_allclose(draws[0], draws[2], atol=1e-4)
    assert np.corrcoef(draws)[0, 3] > 0.99 and abs(np.corrcoef(draws)[0, 1]) < 0.6


def test_bayesian_layers_bring_their_masks_and_priors(scramble, normal):
    def member(seed):
        options = {"scheme": "heavy", "prior": sb.EmpiricalBayes(2.0, 0.5), "seed": seed}
        network = scramble(sb.mlp([3, 3, 1], num_data=40, activation="tanh", **options))
        return keras.Sequential([keras.Input([3]), network, sb.LearnedNoise(0.5)])

    ensemble, x, y = (
        sb.Ensemble([sb.MonteCarlo(member(i), 2) for i in range(2)]),
        normal(40, 3),
        normal(40),
    )
    ensemble.compile(loss=sb.GaussianNLL("predicted"))
    posterior = sb.laplace(ensemble, x, y, **QUIET)
    assert len(posterior.covered) == 6 and posterior(x).shape == (40, 2, 2)
    for own, gaussian, arrays in zip(
        ensemble.members, posterior._gaussians, posterior.arrays(3), strict=True
    ):
        q = next(layer for layer in own.layers[0].layers if hasattr(layer, "posterior")).posterior()
        is_free = np.ravel(q.kernel_stddev) > 0
        moments = np.ravel(q.kernel_mean**2 + q.kernel_stddev**2)[is_free]
        variance = (moments.sum() + 1) / (is_free.sum() + 6)
        np.testing.assert_allclose(gaussian.scale[:9] ** 2, variance * is_free, rtol=1e-4)
        assert not is_free.all() and not arrays["changes"][0].reshape(4, 9)[:, ~is_free].any()
        assert arrays["ridges"][..., 0].any() and not arrays["ridges"][..., 1].any()  # The noise.
    # Members take turns, and each one's draws come in pairs about its own mean.
    draws = sb.predict(posterior, x, num_samples=4, return_draws=True).draws
    alone = sb.laplace(ensemble.members[0], x, y, likelihood=ensemble.loss, **QUIET)
    expected = sb.predict(alone, x, num_samples=2).mean
    np.testing.assert_allclose(draws[:, ::2, :1].mean(axis=1), expected, atol=1e-4)


def test_a_confident_classifier_stays_so_only_near_its_rows(rng):
    y = np.repeat(np.arange(3), 100)
    model = keras.Sequential([keras.Input([12]), layers.Dense(3, "softmax")])
    model.set_weights([2 * np.eye(12, 3), np.zeros(3)])
    model.compile(loss="sparse_categorical_crossentropy")
    x = rng.normal(6 * np.eye(12)[y]).astype("float32")
    default = sb.laplace(model, x, y.tolist(), **QUIET)
    alone = sb.laplace(model, x, y, prior=default.prior_stddev, **QUIET)
    own = special.entr(model(x)).sum(axis=1).mean()
    assert sb.predict(default, x).entropy.mean() - own < 0.005
    assert sb.predict(alone, x).entropy.mean() - own > 0.1
    assert sb.predict(default, x + 20 * np.eye(12)[5]).mutual_information.mean() > 0.5


def test_logistic_regression_on_many_rows_keeps_its_usual_variance(normal):
    model = keras.Sequential([keras.Input([2]), layers.Dense(1, "sigmoid")])
    model.set_weights([np.array([[1.0], [-1]]), np.array([-2.0])])
    x = normal(1000, 2)
    posterior = sb.laplace(model, x, likelihood="binary_crossentropy", **QUIET)
    design, p = np.column_stack([x, np.ones(1000)]), np.ravel(model(x))
    variances = np.diag(
        design[:50] @ np.linalg.inv(design.T * p * (1 - p) @ design) @ design[:50].T
    )
    found = special.logit(sb.predict(posterior, x[:50], num_samples=2000, return_draws=True).draws)
    assert 1 < np.median(found.var(axis=1).ravel() / variances) < 2  # The splines add some.


def test_a_recurrent_model_of_any_length_doubts_a_new_level(normal):
    model = keras.Sequential([keras.Input([None, 1]), layers.GRU(3, name="loop"), layers.Dense(1)])
    x = normal(1100, 6, 1)
    posterior = sb.laplace(model, x, model(x) + 0.05 * normal(1100, 1), likelihood="mse", **QUIET)
    assert (posterior.form, posterior.covered[0]) == ("draws", "loop")
    new = normal(20, 9, 1)
    usual, shifted = np.split(
        sb.predict(posterior, np.vstack([new, new + 6]), num_samples=16).stddev, 2
    )
    assert np.median(usual) < 0.07 and np.median(shifted) > 3 * np.std(model(x))


def test_a_token_that_training_never_met_keeps_its_doubt(rng):
    stack = [layers.Embedding(12, 4), layers.GlobalAveragePooling1D(), layers.Dense(1)]
    model, x = keras.Sequential([keras.Input([3]), *stack]), rng.integers(10, size=(200, 3))
    posterior = sb.laplace(model, x, model(x), likelihood=sb.GaussianNLL(0.001), **QUIET)
    assert "ridges" not in posterior.arrays(1)[0]
    seen, unseen = sb.predict(posterior, [[1, 2, 3], [1, 2, 11]]).epistemic
    assert unseen > 100 * seen


@pytest.mark.parametrize("dtype", [int, float])
def test_whole_numbers_beside_an_embedding_are_still_numbers(rng, dtype):
    ids, age = keras.Input([1], name="ids"), keras.Input([1], name="age")
    looked_up = layers.Flatten()(layers.Embedding(5, 1)(ids))
    model = keras.Model([ids, age], looked_up + layers.Dense(1, "tanh")(age / 20 - 2))
    x = {"ids": rng.integers(5, size=(60, 1)), "age": rng.integers(20, 60, (60, 1))}
    x = {name: own.astype(dtype) for name, own in x.items()}
    posterior = sb.laplace(model, x, model(x), likelihood=sb.GaussianNLL(0.01), **QUIET)
    np.testing.assert_allclose(posterior.arrays(1)[0]["centre"], [x["age"].mean()], rtol=1e-5)


def test_a_signal_of_any_length_can_be_predicted(rng):
    stack = [layers.Reshape([-1, 1]), layers.GlobalAveragePooling1D(), layers.Dense(1)]
    model, x = keras.Sequential([keras.Input([None]), *stack]), rng.normal(size=(60, 6))
    posterior = sb.laplace(model, x, model(x), likelihood=sb.GaussianNLL(0.01), **QUIET)
    for length in (4, 9):
        usual, shifted = sb.predict(posterior, np.outer([0, 9], np.ones(length))).stddev
        assert usual < 0.02 and shifted > np.std(model(x))


def test_counts_stay_within_reach_far_from_the_rows(rng):
    x = rng.uniform(-2, 2, (100, 1))
    model = fitted(x, 1 + x, loss=sb.PoissonNLL())
    p = sb.predict(sb.laplace(model, x, rng.poisson(np.exp(1 + x)), **QUIET), [[50.0]])
    rate = np.exp(model(np.array([[50.0]])))
    assert p.lower < rate / 5 and 5 * rate < p.upper and p.mean < 11 * rate


@pytest.mark.parametrize("x", [np.ones((1, 2)), np.ones((9, 2)), 1e6 + np.eye(2)])
def test_few_or_constant_rows_give_finite_doubt(x):
    model = keras.Sequential([keras.Input([2]), layers.Dense(3, "tanh"), layers.Dense(1)])
    posterior = sb.laplace(model, x, model(x), likelihood="mse", **QUIET)
    stddev = sb.predict(posterior, np.vstack([x[:1], x[:1] + 5]), num_samples=8).stddev
    assert 0 < stddev[0] < stddev[1] < np.inf
