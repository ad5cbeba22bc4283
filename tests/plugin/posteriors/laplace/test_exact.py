"""With an explicit prior, `laplace` is the exact linearised posterior."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from scipy import optimize, special, stats

from tfp_symbnn import (
    EmpiricalBayes,
    GaussianNLL,
    PoissonNLL,
    PosteriorMean,
    Predictive,
    StudentTNLL,
    draw,
    laplace,
    mlp,
    predict,
    report,
)
from tfp_symbnn._posteriors.laplace import network
from tfp_symbnn._posteriors.laplace.links import link_of

QUIET = {"verbose": False}


@pytest.fixture
def line(regression):
    """The linear model at its exact posterior mean."""
    model = keras.Sequential([keras.Input([3]), layers.Dense(1)])
    model.set_weights([regression.mean[:3, None], regression.mean[3:]])
    return model


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


def jacobian(function, weights):
    """Of a vector in all the weights, by TensorFlow's own loop over its entries."""
    with tf.GradientTape(persistent=True) as tape:
        values = tf.reshape(function(), [-1])
    parts = tape.jacobian(values, [w.value for w in weights], experimental_use_pfor=False)
    return np.hstack([np.reshape(part, (len(values), -1)) for part in parts]).astype(float)


def covariance(posterior):
    """The covariance of the weights, rebuilt from what is stored."""
    (g,) = posterior._gaussians
    factor, scale = g.factor.numpy().astype(float), g.scale.numpy()
    root = np.eye(factor.shape[1]) - factor.T @ factor if g.form == "full" else factor
    root = root[:, np.arange(len(scale)) % g.sizes[1]] * scale
    return root.T @ root


def test_linear_regression_is_exact(line, regression, normal):
    x, y, before = regression.x, regression.y, line.get_weights()
    posterior = laplace(line, x, y, likelihood=regression.loss, prior=1.0, **QUIET)
    exact = np.linalg.inv(regression.precision)
    np.testing.assert_allclose(covariance(posterior), exact, atol=1e-5)

    new = 3 * normal(5, 3)
    p, design = predict(posterior, new, num_samples=6000), with_ones(new)
    np.testing.assert_allclose(p.mean[:, 0], design @ regression.mean, atol=1e-4)
    np.testing.assert_allclose(p.epistemic[:, 0], np.diag(design @ exact @ design.T), rtol=0.08)
    np.testing.assert_equal(line.get_weights(), before)


def test_whole_functions_have_the_exact_covariance(line, regression):
    options = {"likelihood": regression.loss, "prior": 1.0, "form": "draws", **QUIET}
    posterior, x = laplace(line, regression.x, regression.y, **options), tf.eye(3)
    values = [draw(posterior, seed)(x)[:, 0] for seed in range(100)]
    design = with_ones(x)
    exact = design @ np.linalg.inv(regression.precision) @ design.T
    np.testing.assert_allclose(np.cov(np.transpose(values)), exact, atol=0.3 * exact.max())
    with tf.GradientTape() as tape:
        tape.watch(x)
        value = draw(posterior, 0)(x)[:, 0]
    slopes = tape.gradient(value, x)[0]
    np.testing.assert_allclose(np.diff(slopes), np.diff(value), atol=1e-5)


@pytest.mark.parametrize("prior", [EmpiricalBayes(2.0, 0.5), EmpiricalBayes(per="unit")])
def test_the_prior_maximises_the_evidence(prior, scramble, normal):
    model = scramble(keras.Sequential([keras.Input([3]), layers.Dense(2, "tanh"), layers.Dense(1)]))
    x = normal(7, 3)  # Fewer rows than weights.
    root = jacobian(lambda: model(x), model.weights) / 0.3
    means = np.concatenate([np.ravel(weight) for weight in model.weights])
    kernel = [0, 4] * 3 if prior.per == "unit" else [0] * 6
    groups = np.array([*kernel, 1, 1, 2, 2, 3])

    def loss(logs):
        s = np.exp(logs)[groups]
        value = np.sum(means**2 / s) + np.linalg.slogdet(np.eye(7) + root * s @ root.T)[1]
        value -= 2 * stats.invgamma.logpdf(np.exp(logs), prior.alpha, scale=prior.beta).sum()
        return value

    best = np.exp(optimize.minimize(loss, np.zeros(groups.max() + 1)).x)[groups]
    posterior = laplace(model, x, None, likelihood=GaussianNLL(0.3), prior=prior, **QUIET)
    exact = np.linalg.inv(root.T @ root + np.diag(1 / best))
    np.testing.assert_allclose(covariance(posterior), exact, atol=0.01 * exact.max())
    assert posterior.prior_stddev == pytest.approx(best.mean() ** 0.5, rel=0.01)


def networks():
    yield [keras.Input([5, 2]), layers.Conv1D(2, 2, padding="causal", dilation_rate=2)]
    yield [keras.Input([5, 5, 1]), layers.Conv2D(2, 3, 2, "same", activation="tanh")]
    yield [keras.Input([3, 2]), layers.TimeDistributed(layers.Dense(2, "tanh"))]
    yield [keras.Input([3, 2]), layers.EinsumDense("abc,cde->abde", (3, 2, 2), bias_axes="de")]
    yield [keras.Input([3], dtype="int32"), layers.Embedding(4, 2), layers.GRU(2)]


@pytest.mark.parametrize("index", range(5), ids=["causal", "conv", "shared", "einsum", "recurrent"])
def test_a_classifier_matches_brute_force(index, scramble, rng):
    body = list(networks())[index]
    model = scramble(keras.Sequential([*body, layers.Flatten(), layers.Dense(3, "softmax")]))
    x = rng.uniform(0, 4, (8, *model.input_shape[1:])).astype(model.inputs[0].dtype)
    train, new = tf.constant(x[:6]), tf.constant(x[6:])
    # A log probability's score has the Fisher information as its covariance under p.
    scores = jacobian(lambda: tf.math.log(model(x)), model.weights)
    root = np.sqrt(np.ravel(model(train)))[:, None] * scores[:18]
    exact = np.linalg.inv(root.T @ root + np.eye(root.shape[1]) / 0.2**2)
    options = {"likelihood": "categorical_crossentropy", "prior": 0.2, "batch_size": 4, **QUIET}
    posterior = laplace(model, train, None, **options)
    np.testing.assert_allclose(covariance(posterior), exact, atol=2e-5)

    changes = rng.multivariate_normal(np.zeros(len(exact)), exact, 20_000) @ scores[18:].T
    draws = special.softmax(np.log(model(new)) + changes.reshape(-1, 2, 3), axis=-1)
    p = predict(posterior, new, num_samples=6000 if index < 4 else 2000)
    np.testing.assert_allclose(p.mean, draws.mean(0), atol=0.01)
    np.testing.assert_allclose(p.epistemic, draws.var(0), rtol=0.25)


@pytest.mark.parametrize(("rows", "width", "outputs"), [(3000, 12, 1), (40, 100, 1), (400, 6, 8)])
def test_draws_have_the_exact_variance_with_rows_or_weights_added_together(
    rows, width, outputs, scramble, normal
):
    stack = [layers.Dense(width, "tanh"), layers.Dense(width, "tanh"), layers.Dense(outputs)]
    model, x = scramble(keras.Sequential([keras.Input([3]), *stack])), normal(rows + 30, 3)

    def gradients(row):
        with tf.GradientTape() as tape:
            values = model(row[None])[0]
        parts = tape.jacobian(values, [w.value for w in model.weights])
        return tf.concat([tf.reshape(part, [outputs, -1]) for part in parts], axis=1)

    slopes = tf.function(lambda x: tf.map_fn(gradients, x))(x).numpy().astype(float)
    new, root = np.vstack(slopes[:30]), np.vstack(slopes[30:]) / 0.05
    _, values, vectors = np.linalg.svd(root, full_matrices=False)
    exact = np.sum(new**2, axis=1) - (new @ vectors.T) ** 2 @ (values**2 / (1 + values**2))
    options = {"likelihood": GaussianNLL(0.05), "prior": 1.0, "form": "draws", **QUIET}
    (found,) = laplace(model, x[30:], **options).arrays(600)
    changes = np.hstack([own[1:].reshape(600, -1) for own in found["changes"]])
    ratios = np.mean((changes @ new.T) ** 2, axis=0) / exact
    # So few draws give a ratio an sd of 0.11. Sums of one row's outputs also err on the wide side,
    # where that row alone decides some weights.
    assert 0.93 < ratios.mean() < (1.07 if outputs == 1 else 1.12)
    assert ratios.min() > 0.55 and ratios.max() < (1.45 if outputs == 1 else 1.8)


def test_a_prior_that_draws_cannot_resolve_is_reported(normal):
    model, x = keras.Sequential([keras.Input([1500]), layers.Dense(1)]), normal(2048, 1500)
    with pytest.warns(UserWarning, match="wider than the exact one"):
        laplace(model, x, likelihood=GaussianNLL(1.0), prior=1.0, form="draws", **QUIET)


def test_padding_changes_nothing(scramble, rng):
    stack = [layers.Embedding(5, 3, mask_zero=True), layers.Dense(2, "tanh"), layers.Dense(1)]
    model = scramble(keras.Sequential([keras.Input([None], dtype="int32"), *stack]))
    x = rng.integers(1, 5, (4, 4), dtype="int32") * np.tri(4, dtype="int32")
    root = jacobian(lambda: model(x), model.weights)[x.ravel() > 0] / 0.5
    posterior = laplace(model, x, likelihood=GaussianNLL(0.5), prior=1.0, **QUIET)
    exact = np.linalg.inv(root.T @ root + np.eye(root.shape[1]))
    np.testing.assert_allclose(covariance(posterior), exact, atol=1e-5)


def test_rows_of_nothing_but_padding_are_refused():
    stack = [keras.Input([3]), layers.Embedding(4, 2, mask_zero=True), layers.Dense(1)]
    with pytest.raises(ValueError, match="free of padding"):
        laplace(keras.Sequential(stack), np.zeros((4, 3)), likelihood=GaussianNLL(1.0), **QUIET)


def test_the_full_form_is_exact_for_many_rows_in_uneven_batches(line, normal):
    x = normal(1500, 3)
    data = tf.data.Dataset.from_tensor_slices(x).batch(700)
    posterior = laplace(line, data, likelihood=GaussianNLL(5.0), prior=1.0, **QUIET)
    exact = np.linalg.inv(with_ones(x).T @ with_ones(x) / 25 + np.eye(4))
    np.testing.assert_allclose(covariance(posterior), exact, atol=1e-6)


@pytest.mark.parametrize(
    ("loss", "fisher"),
    [
        (PoissonNLL(), np.exp),
        ("poisson", np.exp),
        ("binary_crossentropy", lambda z: special.expit(z) * special.expit(-z)),
        (StudentTNLL(0.5, df=4), lambda z: 5 / 7 / 0.5**2 + 0 * z),
        (
            GaussianNLL("predicted"),
            lambda z: np.array([1, 2 * special.expit(z[1]) ** 2]) / np.logaddexp(0, z[1]) ** 2,
        ),
    ],
)
def test_each_likelihood_has_its_fisher_information(loss, fisher):
    outputs = np.array([0.7, -0.4], "float32")
    root = link_of(loss).root(np.tile(outputs, [100, 1]), tf.constant([1, 2]))
    vectors = [root(np.tile(basis, [100, 1])) for basis in np.eye(2)]
    found = np.einsum("cri,crj->ij", vectors, vectors) / 100
    np.testing.assert_allclose(found, np.diag(fisher(outputs)), rtol=0.04, atol=0.05)


def test_many_outputs_padding_and_ignored_labels(scramble, rng):
    stack = [layers.Embedding(5, 3, mask_zero=True, trainable=False), layers.Dense(4)]
    model = scramble(keras.Sequential([keras.Input([6], dtype="int32"), *stack]))
    x, y = rng.integers(5, size=(300, 6), dtype="int32"), rng.integers(-1, 4, (300, 6))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=-1)
    data = tf.data.Dataset.from_tensor_slices((x, y)).batch(128)
    posterior = laplace(model, data, None, likelihood=loss, prior=1.0, **QUIET)

    tokens = x[(x > 0) & (y >= 0)]
    design, p = with_ones(stack[0](tokens)), special.softmax(stack[1](stack[0](tokens)), axis=1)
    pairs = zip(design, p, strict=True)
    exact = sum(np.kron(np.outer(a, a), np.diag(q) - np.outer(q, q)) for a, q in pairs)
    found = np.linalg.inv(covariance(posterior)) - np.eye(16)
    np.testing.assert_allclose(found, exact, atol=0.04 * exact.max())


@pytest.mark.filterwarnings("ignore::tfp_symbnn.SymmetryWarning")
def test_fixed_entries_stay_fixed(scramble, normal):
    model, x = (
        scramble(mlp([3, 3, 2], num_data=9, activation="tanh", scheme="heavy", seed=0)),
        normal(9, 3),
    )
    mean = PosteriorMean(model)
    slopes = jacobian(lambda: mean(x), [w for w in model.weights if w.name.endswith("_mean")])
    assert (~slopes.any(axis=0)).sum() == 4
    exact = slopes @ np.linalg.inv(slopes.T @ slopes + np.eye(20)) @ slopes.T
    options = {"likelihood": GaussianNLL(1.0), "prior": 1.0, **QUIET}
    p = predict(laplace(model, x, None, **options), x, num_samples=4000)
    np.testing.assert_allclose(p.epistemic.ravel(), np.diag(exact), rtol=0.12)


def test_every_trainable_layer_is_covered_at_any_size(normal):
    def chosen(width, rows=30, frozen="", **options):
        stack = [layers.Dense(width, "relu", name="a"), layers.LayerNormalization(name="b")]
        model = keras.Sequential([keras.Input([20]), *stack, layers.Dense(2, name="c")])
        for name in frozen:
            model.get_layer(name).trainable = False
        posterior = laplace(model, normal(rows, 20), likelihood=GaussianNLL(1.0), **options)
        return posterior.form, "".join(posterior.covered)

    assert chosen(8) == ("full", "abc")
    assert chosen(8, rows=600) == ("draws", "abc")
    assert chosen(9000) == ("draws", "abc")
    assert chosen(8, frozen="a") == ("full", "bc")
    assert chosen(8, frozen="abc") == chosen(8, form="last_layer") == ("full", "c")
    assert chosen(8, frozen="a", layers=["a", "c"], form="draws") == ("draws", "ac")
    with pytest.raises(ValueError, match=r"GiB.*Name fewer or smaller `layers`"):
        chosen(9000, rows=600, form="full")


def test_the_last_layers_are_all_that_reach_an_output_directly(normal):
    inputs = keras.Input([3])
    hidden = layers.Dense(4, "tanh")(inputs)
    heads = [layers.Dense(1, name=name)(hidden) for name in ("mean", "noise")]
    model = keras.Model(inputs, layers.concatenate(heads))
    options = {"likelihood": GaussianNLL("predicted"), "form": "last_layer", **QUIET}
    posterior = laplace(model, normal(5, 3), None, **options)
    assert set(posterior.covered) == {"mean", "noise"}
    assert report(posterior) == report(model)
    assert not any("call" in vars(layer) for layer in model.layers)


def test_a_slice_of_the_layers_is_covered_by_their_names(normal):
    stack = [layers.SimpleRNN(1, name="reader"), layers.Dropout(0.5), layers.Dense(1, name="head")]
    model = keras.Sequential([keras.Input([2, 1]), layers.Dense(1), *stack])
    options = {"likelihood": GaussianNLL(1.0), "layers": model.layers[-3:], **QUIET}
    assert laplace(model, normal(2, 2, 1), None, **options).covered == ("reader", "head")


def test_a_subclassed_model_that_folds_its_rows_and_slices_its_outputs(normal):
    class Folding(keras.Model):
        def __init__(self):
            super().__init__()
            self.each, self.head = layers.Dense(1, "tanh"), layers.Dense(1)

        def call(self, x):
            return self.head(tf.reshape(self.each(tf.reshape(x, [-1, 1])), [-1, 2]))[:, 0]

    model, x = Folding(), normal(4, 2)
    model(x)
    slopes = jacobian(lambda: model(x), model.weights)
    exact = slopes @ np.linalg.inv(slopes.T @ slopes + np.eye(5)) @ slopes.T
    posterior = laplace(model, x, None, likelihood=GaussianNLL(1.0), prior=1.0, **QUIET)
    found = predict(posterior, x, num_samples=4000).epistemic
    np.testing.assert_allclose(found, np.diag(exact), rtol=0.12)


def test_mixed_precision_serves_and_draws(request, normal):
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    keras.config.set_dtype_policy("mixed_float16")
    model, x = keras.Sequential([keras.Input([3]), layers.Dense(1)]), normal(4, 3)
    posterior = laplace(model, x, None, likelihood=GaussianNLL(1.0), prior=1.0, **QUIET)
    served = Predictive(posterior, num_samples=2)(x)["epistemic"]
    np.testing.assert_allclose(served, predict(posterior, x, num_samples=2).epistemic, rtol=0.01)
    assert np.all(draw(posterior, 0)(x) != draw(posterior, 1)(x))


def test_it_saves_with_several_inputs_and_outputs(normal, tmp_path, capsys):
    inputs = {"a": keras.Input([2], name="a"), "b": keras.Input([3], name="b")}
    hidden = layers.Dense(4, "tanh")(layers.concatenate([inputs["a"], inputs["b"]]))
    outputs = {"size": layers.Dense(1)(hidden), "kind": layers.Dense(1, "sigmoid")(hidden)}
    x, likelihood = {"a": normal(6, 2), "b": normal(6, 3)}, {"size": GaussianNLL(0.3)}
    likelihood["kind"] = "binary_crossentropy"
    posterior = laplace(keras.Model(inputs, outputs), x, None, likelihood=likelihood)
    assert "laplace (full)" in capsys.readouterr().err
    posterior.save(tmp_path / "laplace.keras")
    loaded = keras.saving.load_model(tmp_path / "laplace.keras")
    before, after = (predict(model, x, num_samples=4) for model in (posterior, loaded))
    for name in outputs:
        assert before[name].epistemic.all()
        np.testing.assert_array_equal(before[name].epistemic, after[name].epistemic)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"likelihood": None}, "`likelihood` must be .*or compiled as the loss"),
        ({"likelihood": "mse", "y": None}, "`y` must hold finite targets"),
        ({"likelihood": "gaussian"}, "`likelihood` must be .*GaussianNLL"),
        ({"likelihood": "binary_crossentropy", "x": np.full((40, 3), 99)}, "from_logits=True"),
        ({"x": tf.data.Dataset.from_tensors([[1.0] * 3]).repeat(), "y": None}, "dataset that ends"),
        ({"layers": []}, "`layers` must be layers with weights"),
        ({"prior": -1}, "`prior` must be None, a standard deviation"),
        ({"form": "kronecker"}, "`form` must be one of"),
        ({"layers": ["head"]}, "`layers` must be layers with weights, such as"),
        ({"x": np.full((2, 3), np.nan), "y": None}, "Look for NaN in `x`"),
        ({"y": np.ones(3)}, "`y` must have the 40 rows"),
    ],
)
def test_mistakes_are_named(options, message, line, regression):
    usual = {"x": regression.x, "y": regression.y, "likelihood": regression.loss, **QUIET}
    with pytest.raises(ValueError, match=message):
        laplace(line, **usual | options)


@pytest.mark.parametrize(("last", "loss"), [("softmax", "binary"), ("sigmoid", "categorical")])
def test_the_cross_entropy_of_the_other_activation_is_refused(last, loss):
    dense = layers.Dense(3, last, kernel_initializer="zeros")
    model = keras.Sequential([keras.Input([3]), dense])
    with pytest.raises(ValueError, match=f"the model ends with a {last}"):
        laplace(model, np.eye(3), np.eye(3), likelihood=f"{loss}_crossentropy")


def test_a_rows_width_is_that_of_its_widest_dense_layer(normal):
    def widest(*stack):
        model = keras.Sequential([keras.Input([None, 4]), *stack])
        return network.probe(model, tf.constant(normal(1, 30, 4))).widest

    each, pooled = widest(layers.Dense(50)), widest(layers.GlobalMaxPooling1D(), layers.Dense(200))
    assert each / pooled == 30 * 50 / 200
