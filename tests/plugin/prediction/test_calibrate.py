import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from scipy import optimize, special, stats

import tfp_symbnn as sb

LOGITS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def labels_of(logits, rng):
    return (logits + rng.gumbel(size=logits.shape)).argmax(-1)


def test_the_temperature_maximises_the_mixtures_likelihood(linear, normal, rng):
    # On sequences, `return_draws` gives the very draws that a call without it summarises.
    layer, x = linear(4 * np.eye(3), 0.5).layers[0], normal(1500, 2, 3)
    model = keras.Sequential([keras.Input([2, 3]), layer])
    y, options = labels_of(x, rng), {"likelihood": LOGITS, "num_samples": 4}
    draws = sb.predict(model, x, return_draws=True, **options).draws

    def probabilities(temperature):
        return special.softmax(draws / temperature, -1).mean(1)

    best = optimize.minimize_scalar(
        lambda t: -np.log(np.take_along_axis(probabilities(t), y[..., None], -1)).sum(),
        bounds=(1, 9),
    )
    calibrated = sb.calibrate(model, x, y, **options)
    assert calibrated.temperature == pytest.approx(best.x, rel=0.01)
    p = sb.predict(calibrated, x, num_samples=4)
    np.testing.assert_allclose(p.mean, probabilities(calibrated.temperature), atol=1e-5)


def test_a_plain_sigmoid_on_padded_sequences(normal, rng):
    head = keras.layers.Dense(1, "sigmoid", kernel_initializer="ones", bias_initializer="ones")
    model = keras.Sequential([keras.Input([4, 1]), keras.layers.Masking(), head])
    x = normal(2000, 4, 1)
    y = rng.uniform(size=x.shape) < special.expit(2 * (x + 1))
    x[:, 2:], y[:, 2:] = 0, 0
    data = tf.data.Dataset.from_tensor_slices((x, y)).batch(500)
    calibrated = sb.calibrate(model, data, likelihood="binary_crossentropy", num_samples=1)
    assert calibrated.temperature == pytest.approx(0.5, rel=0.1)


def test_an_ignored_class_is_left_out(linear, normal, rng):
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=0)
    model, x, y = linear(np.eye(3)), normal(40, 3), rng.integers(3, size=40)
    whole, kept = (
        sb.calibrate(model, x[rows], y[rows], likelihood=loss, num_samples=1).temperature
        for rows in (y >= 0, y > 0)
    )
    assert whole == pytest.approx(kept, rel=1e-3)
    exact = -special.log_softmax(x, -1)[range(40), y][y > 0].mean()
    assert float(sb.PredictiveNLL(loss)(y, x)) == pytest.approx(exact, rel=1e-5)


def test_a_few_right_answers_do_not_make_a_model_certain(linear):
    x, y = 3 * np.eye(3), np.arange(3)
    calibrated = sb.calibrate(linear(np.eye(3)), x, y, likelihood=LOGITS, num_samples=1)
    assert 0.5 < calibrated.temperature < 1


@pytest.mark.parametrize(
    ("likelihood", "truth"),
    [
        (sb.StudentTNLL(0.01), lambda x: stats.t(4, x, 0.5)),
        (sb.LogNormalNLL(0.01), lambda x: stats.lognorm(0.5, scale=np.exp(x))),
    ],
)
def test_a_scale_recovers_the_noise(likelihood, truth, linear, normal):
    x = normal(4000, 1)
    model, y = linear([[1.0]], 1e-6), truth(x).rvs(random_state=1)
    calibrated = sb.calibrate(model, x, y, likelihood=likelihood, num_samples=1)
    assert calibrated.temperature == pytest.approx(50, rel=0.04)
    p = sb.predict(calibrated, x, num_samples=1)
    np.testing.assert_allclose(truth(x).cdf(p.upper), 0.975, atol=0.005)


@pytest.mark.parametrize("kind", ["gaussian", "log-normal", "counts", "no moments"])
def test_conformal_intervals_of_a_wrong_model_cover(kind, linear, own, normal, rng):
    """Each of 400 targets is a simulation of its own, with 29 held-out rows."""
    likelihood = {
        "gaussian": sb.GaussianNLL(0.05),
        "log-normal": sb.LogNormalNLL(0.05),
        "counts": sb.PoissonNLL(),
        "no moments": own(lambda outputs: tfp.distributions.Cauchy(outputs, 0.01)),
    }[kind]
    x = normal(129, 400)
    y = np.ceil(np.exp(3 + np.sin(2 * x) + 0.5 * rng.standard_t(5, x.shape)))
    model = linear(0.3 * np.eye(400), 0.01)
    options = {"method": "conformal", "likelihood": likelihood, "num_samples": 3, "seed": 7}
    p = sb.predict(sb.calibrate(model, x[:29], y[:29], **options), x, level=0.9)
    inside = (p.lower - 1e-3 <= y) & (y <= p.upper + 1e-3)
    assert inside[29:].mean() == pytest.approx(0.9, abs=0.012)
    assert (inside[:29].sum(0) == 27).all()  # So `predict` used the draws that were scored.
    if kind == "counts":
        assert not (np.array([p.lower, p.upper]) % 1).any() and p.lower.min() == 0


def test_conformal_sets_cover_after_a_temperature_and_a_reload(linear, normal, rng, tmp_path):
    model, x = linear(8 * np.eye(5) + 3 * normal(5, 5), 0.5, "softmax"), normal(12_000, 5)
    y, few = labels_of(2 * x, rng), {"num_samples": 2}
    cooled = sb.calibrate(
        model, x[:500], y[:500], likelihood="sparse_categorical_crossentropy", **few
    )
    with pytest.warns(UserWarning, match="Left out 1 of the 4,001"):
        calibrated = sb.calibrate(cooled, x[:4001], [*y[:4000], 5], method="conformal", **few)
    calibrated.save(tmp_path / "calibrated.keras")
    loaded = keras.saving.load_model(tmp_path / "calibrated.keras", safe_mode=True)
    assert loaded.temperature == cooled.temperature > 3
    p = sb.predict(loaded, x[4000:], level=0.9)
    assert p.sets[range(8000), y[4000:]].mean() == pytest.approx(0.9, abs=0.015)
    assert 1 <= p.sets.sum(1).min() < p.sets.sum(1).max()
    np.testing.assert_allclose(p.mean, sb.predict(cooled, x[4000:], **few).mean, atol=1e-6)


def test_mistakes_are_named(linear, normal):
    model, x = linear([[1.0]]), normal(10, 1)
    options = {"likelihood": sb.GaussianNLL(1.0), "num_samples": 1, "method": "conformal"}
    calibrated = sb.calibrate(model, x, x, **options)
    for use in (lambda: sb.predict(calibrated, x), lambda: sb.Predictive(calibrated)):
        with pytest.raises(ValueError, match="at least 19 held-out rows, and there are 10"):
            use()
    with pytest.raises(ValueError, match="`posterior` must be without conformal scores"):
        sb.calibrate(calibrated, x, x)
    with pytest.raises(ValueError, match="`y` has no usable value"):
        sb.calibrate(model, x, x * np.nan, **options)
    with pytest.raises(ValueError, match="`y` must be the targets"):
        sb.calibrate(model, x, **options)
    with pytest.raises(ValueError, match="`method` must be 'conformal' for this likelihood"):
        sb.calibrate(model, x, x, likelihood="poisson")
    with pytest.raises(ValueError, match="`method` must be one of"):
        sb.calibrate(model, x, x, method="platt")


@pytest.mark.parametrize("activation", ["softmax", None])
def test_calling_and_exporting_give_the_calibrated_chances(
    activation, linear, normal, rng, tmp_path
):
    model, x = linear(4 * np.eye(3), 0.5, activation), normal(300, 3)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=activation is None)
    calibrated = sb.calibrate(model, x, labels_of(x, rng), likelihood=loss)
    expected = sb.predict(calibrated, x).mean
    assert np.abs(expected - sb.predict(model, x, likelihood=loss).mean).max() > 0.1
    if activation is None:
        found = [special.softmax(calibrated(x), axis=1)]
    else:
        calibrated.export(tmp_path / "served", verbose=False)
        served = tf.saved_model.load(tmp_path / "served")
        found = [calibrated.predict(x, batch_size=300, verbose=0), served.serve(x)]
    for chances in found:
        np.testing.assert_allclose(chances, expected, atol=1e-5)


def test_calling_gives_binary_logits_and_predicted_spreads_calibrated(linear, normal):
    model, x = linear(np.eye(2), 0.3), normal(50, 2)
    spread = sb.calibrate(model, x, 3 * normal(50, 1), likelihood=sb.GaussianNLL("predicted"))
    found, expected = spread.loss.distribution(spread(x)), sb.predict(spread, x)
    np.testing.assert_allclose(
        [found.mean(), found.stddev()], [expected.mean, expected.stddev], atol=1e-4
    )
    binary = sb.calibrate(model, x, x > 0, likelihood=keras.losses.BinaryCrossentropy(True))
    np.testing.assert_allclose(special.expit(binary(x)), sb.predict(binary, x).mean, atol=1e-5)
