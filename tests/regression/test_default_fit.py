"""The default recipe, at its full length. Tables of one input share one compiled model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from symbnn_apps.regression import BayesianRegressor

pytestmark = pytest.mark.xdist_group("curves")

CURVES = {
    "line": lambda x: 4 - 1.5 * x,
    "wave": lambda x: np.sin(1.3 * x + 1),
    "step": lambda x: np.where(x > 4.5, 1.0, -1.0),
    "growth": lambda x: np.exp(0.35 * x),
}
AWAY = {"hole": (3.6, 6.4), "below": (-3, -0.1), "above": (10.1, 13)}


def fitted(x, y, **options):
    """Returns a function from inputs to the predictions of a model of one input."""
    model = BayesianRegressor(**options).fit(x[:, None], y)
    return lambda new: model.predict_frame(np.reshape(new, (-1, 1)))


def holds(found, truth):
    return np.mean((found.y_lower <= truth) & (truth <= found.y_upper))


@pytest.mark.parametrize(("seed", "name"), list(enumerate(CURVES)))
def test_the_band_is_tight_on_a_curve_and_holds_it_in_a_hole_and_past_the_ends(seed, name):
    curve, rng = CURVES[name], np.random.default_rng(seed)
    x = np.r_[rng.uniform(0, 3.5, 100), rng.uniform(6.5, 10, 100)]
    noise = 0.05 * curve(x).std()
    predict = fitted(x, curve(x) + rng.normal(0, noise, 200), random_state=seed)
    tight = np.median(predict(x).eval("y_upper - y_lower"))
    assert tight < 1.4 * 3.92 * noise
    for place, ends in AWAY.items():
        grid = np.linspace(*ends, 30)
        found = predict(grid)
        assert np.median(found.y_upper - found.y_lower) > 2 * tight, place
        assert holds(found, curve(grid)) >= 0.9, place


def test_a_line_is_held_far_beyond_its_rows(inputs):
    table, x = (
        pd.read_csv(inputs / "reported" / "line_0_to_10_train.csv"),
        np.r_[5, 12, 20, 50, -10],
    )
    found = fitted(table.x.to_numpy(), table.y.to_numpy())(x)
    assert holds(found, 3 * x) == 1
    np.testing.assert_allclose(found.y_mean, 3 * x, rtol=0.025)
    assert found.y_upper[1] - found.y_lower[1] < 14
    assert found.y_upper[0] - found.y_lower[0] == pytest.approx(1.2, abs=0.2)


def test_a_falling_series_keeps_falling():
    days, later = np.arange(300.0), np.array([330, 365, 600, 3_000, 1e30])
    sales = 200 * np.exp(-days / 100 + np.random.default_rng(0).normal(0, 0.05, 300))
    found = fitted(days, sales)(later)
    np.testing.assert_allclose(found.y_mean[:3], 200 * np.exp(-later[:3] / 100), rtol=0.25)
    assert (np.diff(found.y_mean) <= 0).all() and np.isfinite(found.iloc[:, :-1]).all(axis=None)


@pytest.mark.parametrize("wild", [30, -1e9])
def test_a_wild_target_does_not_bend_the_fit(wild):
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(-2, 2, 150), np.linspace(-2, 2, 50)
    found = fitted(x, np.r_[wild, np.sin(2 * x[1:]) + rng.normal(0, 0.1, 149)])(grid)
    assert np.median(found.y_upper - found.y_lower) < 0.6
    assert np.median(np.abs(found.y_mean - np.sin(2 * grid))) < 0.05
    assert holds(found, np.sin(2 * grid)) == 1


def test_skewed_prices_get_positive_intervals_that_scale_with_them():
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(-2, 2, 400), np.array([-1.5, 0, 1.5])
    predict = fitted(x, rng.lognormal(x, 0.5))
    truth = np.exp(grid[:, None] + [-0.98, 0.125, 0.98])
    np.testing.assert_allclose(predict(grid)[["y_lower", "y_mean", "y_upper"]], truth, rtol=0.25)
    far = predict([-30, 30])
    assert (far.y_lower >= 0).all() and (far.y_mean < far.y_upper).all()


def test_counts_get_whole_intervals_and_a_poisson_s_spread():
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(-2, 2, 500), np.array([-1.0, 0, 1.5])
    found = fitted(x, rng.poisson(np.exp(x)), steps=1_000)(grid)
    np.testing.assert_allclose(found.y_mean, np.exp(grid), rtol=0.25)
    np.testing.assert_allclose(found.y_std, np.exp(grid / 2), rtol=0.25)
    assert found.y_lower[0] == 0 and not (found.y_upper % 1).any()


@pytest.mark.filterwarnings("ignore:.*classif")
def test_a_two_valued_target_has_a_spread_that_agrees_with_its_interval():
    X, y = load_breast_cancer(return_X_y=True)
    found = BayesianRegressor(steps=300).fit(X[::2, :10], y[::2]).predict_frame(X[1::2, :10])
    assert found.y_mean.between(0, 1).all() and found.y_upper.max() == 1
    np.testing.assert_allclose(found.y_std**2, found.y_mean * (1 - found.y_mean), atol=1e-6)
    assert np.mean(found.y_mean.round() == y[1::2]) > 0.9
