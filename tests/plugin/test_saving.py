import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest

from tfp_symbnn import GaussianNLL, MonteCarlo, PosteriorMean, draw, mlp, predict, report

RELEASED = Path(__file__).parent / "released"
SAVED = Path(__file__).parent / "saved"

RESUME = """
import sys
import keras, numpy as np, tfp_symbnn

model = keras.saving.load_model(sys.argv[1], safe_mode=True)
x, y = np.load(sys.argv[2]).values()
mean = tfp_symbnn.predict(model, x, num_samples=4).mean
elbo = model.fit(x, y, batch_size=8, epochs=3, verbose=0).history["elbo"]
np.savez(sys.argv[2], mean=mean, elbo=elbo, steps=model.optimizer.iterations.numpy())
"""


def test_a_new_process_reloads_in_safe_mode_and_resumes(normal, tmp_path):
    x = normal(32, 3)
    model = MonteCarlo(mlp([3, 4, 2], num_data=32, activation="tanh", scheme="heavy"), 2)
    model.compile(keras.optimizers.Adam(0.03), GaussianNLL(0.5))
    elbo = model.fit(x, x[:, :2], batch_size=8, epochs=2, verbose=0).history["elbo"]
    paths = tmp_path / "model.keras", tmp_path / "arrays.npz"
    model.save(paths[0])
    np.savez(paths[1], x, x[:, :2])

    subprocess.run([sys.executable, "-c", RESUME, *paths], check=True)
    resumed = np.load(paths[1])
    np.testing.assert_array_equal(resumed["mean"], predict(model, x, num_samples=4).mean)
    assert resumed["steps"] == 5 * 4
    assert elbo[-1] < resumed["elbo"][0] < resumed["elbo"][-1]


def test_the_released_format_opens_whole():
    """The fixture holds every serialisable class. It must never be regenerated."""
    model = keras.saving.load_model(RELEASED / "format1.keras")
    expected = json.loads((RELEASED / "format1.json").read_text(encoding="utf-8"))
    x, y = np.float32(expected["x"]), np.float32(expected["y"])
    np.testing.assert_allclose(PosteriorMean(model)(x), expected["posterior_mean"], atol=1e-5)
    p = predict(model, x, num_samples=4000)
    np.testing.assert_allclose(p.mean, expected["mean"], atol=0.02)
    np.testing.assert_allclose(p.epistemic, expected["epistemic"], rtol=0.15)
    rows = [[row.fixed, row.free, row.prior_variance] for row in report(model)]
    np.testing.assert_allclose(rows, expected["report"], rtol=1e-5)
    model.fit(x, y, verbose=0)
    assert model.optimizer.iterations == expected["steps"] + 1


def saved(name):
    """Returns a fixture's model, inputs and predictions. These too must never be regenerated."""
    expected = json.loads((SAVED / "predictions.json").read_text(encoding="utf-8"))[name]
    return keras.saving.load_model(SAVED / f"{name}.keras"), np.array(expected.pop("x")), expected


def test_saved_sequence_layers_open_whole():
    model, x, expected = saved("sequence_layers")
    np.testing.assert_allclose(PosteriorMean(model)(x), expected["posterior_mean"], atol=1e-5)
    np.testing.assert_allclose(draw(model, 0)(x), expected["draw"], atol=1e-5)


@pytest.mark.parametrize("name", ["ensemble", "laplace_full", "laplace_kronecker", "mcmc"])
def test_a_saved_posterior_opens_whole(name):
    """The tolerance leaves room for another way of drawing."""
    model, x, expected = saved(name)
    p = predict(model, x, num_samples=2000)
    np.testing.assert_allclose(p.mean, expected["mean"], rtol=0.05, atol=0.03)
    for field in ("aleatoric", "epistemic"):
        np.testing.assert_allclose(getattr(p, field), expected[field], rtol=0.15)


@pytest.mark.parametrize("name", ["full", "kronecker", "cooled", "last_layer"])
def test_a_released_laplace_draws_as_it_did(name, tmp_path):
    expected = json.loads((SAVED / "laplace.json").read_text(encoding="utf-8"))[f"laplace_{name}"]
    keras.saving.load_model(SAVED / f"laplace_{name}.keras").save(tmp_path / "again.keras")
    model, x = keras.saving.load_model(tmp_path / "again.keras"), np.array(expected["x"])
    found = vars(predict(model, x, num_samples=10)) | {"draw": draw(model, 3)(x)}
    for field in ("mean", "epistemic", "draw"):
        np.testing.assert_allclose(found[field], expected[field], rtol=1e-3, atol=1e-6)
    assert [model.form, list(model.covered)] == [expected["form"], expected["covered"]]
    for field in ("prior_stddev", "temperature"):
        assert getattr(model, field) == pytest.approx(expected[field])


@pytest.mark.parametrize("form", ["full", "draws"])
def test_a_saved_default_laplace_draws_as_it_did(form):
    expected = json.loads((SAVED / "linearised.json").read_text(encoding="utf-8"))[form]
    model, x = (
        keras.saving.load_model(SAVED / f"linearised_{form}.keras"),
        np.array(expected.pop("x")),
    )
    found = vars(predict(model, x, num_samples=8)) | {"draw": draw(model, 3)(x)}
    for field, values in expected.items():
        np.testing.assert_allclose(found[field], values, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", ["calibrated", "predictive"])
def test_saved_draws_stay_the_same(name):
    model, x, expected = saved(name)
    found = vars(predict(model, x)) if name == "calibrated" else model(x)
    for field, values in expected.items():
        np.testing.assert_allclose(found[field], values, rtol=1e-3, atol=1e-5)


def test_a_later_format_is_refused(tmp_path):
    later = tmp_path / "later.keras"
    with zipfile.ZipFile(RELEASED / "format1.keras") as old, zipfile.ZipFile(later, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'_version": 1', b'_version": 99'))
    with pytest.raises(ValueError, match=r"format version 99 .* Upgrade"):
        keras.saving.load_model(later)


def test_pickle(normal):
    model, x = (
        PosteriorMean(mlp([3, 4, 2], num_data=1, activation="tanh", scheme="heavy")),
        normal(2, 3),
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(x), model(x))


def test_load_weights_into_a_twin_with_other_random_places(normal, tmp_path):
    first, second = (
        mlp([4, 4, 4], num_data=1, activation="tanh", scheme="heavy_random", seed=seed)
        for seed in (0, 2)
    )
    first.save_weights(tmp_path / "first.weights.h5")
    second.load_weights(tmp_path / "first.weights.h5")
    x = normal(2, 4)
    np.testing.assert_array_equal(PosteriorMean(second)(x), PosteriorMean(first)(x))
