"""The quick paths of prediction, against SciPy and against float64."""

from pathlib import Path

import numpy as np
import pytest
from scipy import special

from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps.regression._loading import load_regressor
from symbnn_apps.regression._model import quick_math
from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_core.mixtures import GaussianMixture


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_functions_are_scipy_s(dtype):
    z = np.append(np.linspace(-9, 9, 10_001), [-1e30, -70, 70, 1e30]).astype(dtype)
    found, truth = quick_math.normal_cdf(z), special.ndtr(z.astype(float))
    np.testing.assert_allclose(found, truth, rtol=0, atol=3e-7)
    np.testing.assert_allclose(found[truth > 1e-3], truth[truth > 1e-3], rtol=1e-4)
    np.testing.assert_allclose(quick_math.softplus(z), special.softplus(z), rtol=1e-6, atol=1e-30)


@pytest.mark.parametrize("probability", [1e-6, 0.001, 0.025, 0.5, 0.9])
@pytest.mark.parametrize(("apart", "uneven"), [(0.3, 0.3), (3, 0.3), (1, 2.5), (30, 1)])
def test_a_quantile_has_its_probability_below_it(probability, apart, uneven):
    rng = np.random.default_rng(0)
    means, stddevs = rng.normal(0, apart, (6, 500)), rng.lognormal(0, uneven, (6, 500))
    parts = np.float32([means, stddevs, rng.dirichlet(np.ones(6), 500).T])
    found = quick_math.quantile(GaussianMixture(*parts), probability)
    below = np.sum(parts[2] * special.ndtr((found - parts[0]) / parts[1]), axis=0)
    np.testing.assert_allclose(special.ndtri(below), special.ndtri(probability), atol=3e-4)


@pytest.mark.parametrize(
    "likelihood",
    [
        TargetLikelihood("real", 1e9, 2.0, 0.001),
        TargetLikelihood("positive", -9.0, 2.0, 0.001, knee=1e6, shift=0.5),
        TargetLikelihood("positive", 4.0, 1e-6, 0.001, knee=1e6),
        TargetLikelihood("count", -1.0, 1.0, 0.001, knee=9.0),
    ],
)
def test_neither_float32_nor_the_batch_moves_a_prediction(likelihood, monkeypatch):
    model = load_regressor(Path(__file__).parents[1] / "saved" / "v2.model")
    model.likelihoods = (likelihood,) * len(model.likelihoods)
    rng, schema = np.random.default_rng(0), model.schema
    reach = np.repeat([0.5, 2, 8], 20)[:, None]  # Among the training rows, and far from them.
    dense = np.float32(reach * rng.normal(size=(60, schema.dense_width)))
    inputs = Inputs(dense, rng.choice([0, UNKNOWN], (60, len(schema.categories))))
    found = np.array(model.predict(inputs, level=0.95)[:5])
    alone = [model.predict(inputs.take([row]), level=0.95)[:5] for row in range(0, 60, 7)]
    monkeypatch.setattr("symbnn_apps.regression._model.model._LARGEST_SINGLE", 0)
    exact = model.predict(inputs, level=0.95)
    assert np.all(np.abs(found - exact[:5]) <= 1e-3 * exact.std + 1e-6)
    assert np.all(np.abs(found[:, ::7] - np.hstack(alone)) <= 1e-3 * exact.std[::7] + 1e-6)
