import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from ai_edge_litert.interpreter import Interpreter

import tfp_symbnn as sb

LOGITS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
FILES = {"tf_saved_model": "saved", "litert": "model.tflite", "onnx": "model.onnx"}


def served(model, format, folder):
    """Exports a model, and returns the function by which that format's own runtime runs it."""
    path = str(folder / FILES[format])
    model.export(path, format, verbose=False)
    if format == "tf_saved_model":
        saved = tf.saved_model.load(path)
        return lambda x: saved.serve(x)
    if format == "litert":
        runner = Interpreter(path).get_signature_runner("serving_default")
        return lambda x: runner(**dict.fromkeys(runner.get_input_details(), x))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return lambda x: dict(
        zip(names, session.run(None, {session.get_inputs()[0].name: x}), strict=True)
    )


def assert_same(results, predictions, rows=None):
    """`predictions` maps each prefix to a `Prediction`."""
    expected = {
        prefix + field: value[:rows]
        for prefix, p in predictions.items()
        for field, value in (vars(p) | {"stddev": p.stddev}).items()
        if value is not None
    }
    assert sorted(results) == sorted(expected)
    for name, value in expected.items():
        np.testing.assert_allclose(results[name], value, rtol=1e-3, atol=2e-4, err_msg=name)


@pytest.fixture
def heads(scramble):
    """A convolution with a head for a number and one for a class."""
    losses = {"gauss": sb.GaussianNLL("predicted"), "label": LOGITS}
    inputs = keras.Input([4, 2])
    hidden = keras.layers.Flatten()(sb.BayesianConv1D(2, 3, activation="tanh", num_data=1)(inputs))
    outputs = [sb.BayesianDense(2, num_data=1, name=name)(hidden) for name in losses]
    model = sb.MonteCarlo(scramble(keras.Model(inputs, outputs)), 1)
    model.compile(loss=losses)
    return model


@pytest.mark.parametrize("format", ["litert", "onnx"])
def test_an_export_matches_predict_at_any_batch_size(format, heads, normal, tmp_path):
    x, options = normal(7, 4, 2), {"num_samples": 2, "level": 0.9, "seed": 3}
    run = served(sb.Predictive(heads, **options), format, tmp_path)
    prefixes = [f"{name}_" for name in heads.output_names]
    predictions = dict(zip(prefixes, sb.predict(heads, x, **options), strict=True))
    for rows in (7, 1, 2):
        assert_same(run(x[:rows]), predictions, rows)


@pytest.mark.parametrize(
    ("kind", "formats"),
    [("ensemble", ["litert"]), ("mcmc", ["onnx"]), ("laplace", ["litert", "onnx"])],
)
def test_every_posterior_calibrates_reloads_and_exports(
    kind, formats, linear, normal, rng, tmp_path
):
    x, y = normal(30, 25), rng.integers(2, size=30)
    options = {"likelihood": LOGITS, "verbose": False}
    if kind == "ensemble":
        posterior = sb.Ensemble([linear(normal(25, 2) / 5, 0.3) for _ in range(2)])
    elif kind == "mcmc":
        with pytest.warns(UserWarning):  # Such short chains have not converged.
            short = {"method": "sghmc", "chains": 2, "num_samples": 8, "warmup": 8}
            posterior = sb.mcmc(linear(normal(25, 2) / 5), x, y, **short, **options)
    else:
        network = keras.Sequential(
            [
                keras.Input([25]),
                keras.layers.Reshape([5, 5, 1]),
                keras.layers.Conv2D(2, 2, activation="relu"),
                keras.layers.MaxPooling2D(),
                keras.layers.Conv2D(3, 1, activation="tanh"),
                keras.layers.GlobalAveragePooling2D(),
                keras.layers.Dense(2),
            ]
        )
        posterior = sb.laplace(network, x, y, form="draws", **options)
    calibrated = sb.calibrate(posterior, x, y, likelihood=LOGITS, num_samples=2)
    sb.Predictive(calibrated, num_samples=2).save(tmp_path / "served.keras")
    loaded = keras.saving.load_model(tmp_path / "served.keras", safe_mode=True)
    expected = sb.predict(calibrated, x, num_samples=2)
    assert expected.mutual_information.any()
    assert_same(loaded(x), {"": expected})
    for format in formats:
        run = served(loaded, format, tmp_path)
        for rows in (5, 1):
            assert_same(run(x[:rows]), {"": expected}, rows)


def test_it_agrees_with_predict_by_default(linear, normal):
    model, x, likelihood = linear(normal(3, 2), 0.5), normal(4, 3), sb.GaussianNLL(0.1)
    expected = sb.predict(model, x, likelihood=likelihood)
    assert_same(sb.Predictive(model, likelihood=likelihood)(x), {"": expected})


def test_counts_follow_the_weights_reload_and_serve(network, normal, scramble, tmp_path):
    x, options = normal(5, 3), {"likelihood": sb.NegativeBinomialNLL("predicted"), "num_samples": 2}
    model = sb.Predictive(network, **options)
    scramble(network)
    model.save(tmp_path / "served.keras")
    loaded = keras.saving.load_model(tmp_path / "served.keras", safe_mode=True)
    expected = {"": sb.predict(network, x, **options)}
    assert_same(served(loaded, "tf_saved_model", tmp_path)(x[:2]), expected, 2)


def test_conformal_intervals_and_sets_export(scramble, normal, rng, tmp_path):
    inputs = keras.Input([3])
    outputs = {name: sb.BayesianDense(3, num_data=1)(inputs) for name in ("count", "label", "size")}
    model, x = scramble(keras.Model(inputs, outputs)), normal(40, 3)
    y = {"count": rng.poisson(2, (40, 3)), "label": rng.integers(3, size=40)}
    y["size"] = rng.lognormal(size=(40, 3))
    likelihood = {"count": sb.PoissonNLL(), "label": LOGITS, "size": sb.LogNormalNLL(0.3)}
    calibrated = sb.calibrate(model, x, y, method="conformal", likelihood=likelihood, num_samples=2)
    x, run = normal(9, 3), served(sb.Predictive(calibrated, level=0.7), "litert", tmp_path)
    predictions = sb.predict(calibrated, x, level=0.7)
    assert_same(run(x), {f"{name}_": p for name, p in predictions.items()})


@pytest.mark.parametrize("format", ["litert", "onnx"])
def test_what_a_format_lacks_is_refused_and_nothing_is_lost(format, linear, own, tmp_path):
    path, model = tmp_path / FILES[format], linear([[1.0]])
    path.write_bytes(b"earlier")
    with pytest.raises(ValueError, match=r"interval of a count .* level=None"):
        sb.Predictive(model, likelihood="poisson").export(path, format)
    options = {"likelihood": own(lambda o: tfp.distributions.Gamma(2.0, o)), "num_samples": 1}
    with pytest.raises(ValueError, match=r"lacks operations .* Igamma.* level=None"):
        sb.Predictive(model, **options).export(path, format)
    assert path.read_bytes() == b"earlier"
    results = served(sb.Predictive(model, level=None, **options), format, tmp_path)(
        np.float32([[4]])
    )
    assert sorted(results) == ["aleatoric", "epistemic", "mean", "stddev"]
    np.testing.assert_allclose(results["mean"], [[0.5]], rtol=0.2)


@pytest.mark.parametrize("format", ["litert", "onnx"])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_stochastic_export_points_to_predictive(format, linear, tmp_path):
    model = linear([[2.0]])
    with pytest.raises(UserWarning, match=r"draws at random.* Export Predictive"):
        sb.MonteCarlo(model, 2).export(tmp_path / FILES[format], format)
    results = served(sb.PosteriorMean(model), format, tmp_path)(np.float32([[3]]))
    np.testing.assert_allclose(list(results.values()), [[[6]]])


def test_mistakes_are_named(network):
    with pytest.raises(ValueError, match="`likelihood` must be"):
        sb.Predictive(network)
    with pytest.raises(ValueError, match="`level` must be"):
        sb.Predictive(network, likelihood=LOGITS, level=95)
    with pytest.raises(ValueError, match="`model` must be a posterior"):
        sb.predict(sb.Predictive(network, likelihood=LOGITS), np.ones((1, 3)))
