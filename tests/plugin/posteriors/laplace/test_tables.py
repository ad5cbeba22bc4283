"""What `laplace` has for tables: `columns`, `sample_weight`, and dense layers in closed form."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, ops
from scipy import stats

import tfp_symbnn as sb
from symbnn_core import ridges

OPTIONS = {"likelihood": sb.GaussianNLL(0.01), "verbose": False}
GRID = np.float32(np.meshgrid(*[np.linspace(-2, 2, 11)] * 2)).reshape(2, -1).T
SIDES = GRID[abs(GRID[:, 0]) > 0.9]


class Known(keras.Model):
    """A given function, plus a weight."""

    def __init__(self, function):
        super().__init__()
        self.function, self.bias, self.built = function, self.add_weight((1,), "zeros"), True

    def call(self, x):
        return self.function(x[:, :1], x[:, 1:]) + self.bias


def slabs(arrays, rows):
    """Returns their standard deviation under the size 1."""
    p = (np.array(rows) - arrays["centre"]) @ arrays["directions"]
    heights = np.maximum(0, np.minimum(p - arrays["low"], arrays["high"] - p))
    return np.sqrt(heights**2 @ arrays["slopes"] ** 2)[:, 0]


def doubt(x, function, *rows, columns=(0, 1)):
    return slabs(sb.laplace(Known(function), x, columns=columns, **OPTIONS).arrays(1)[0], rows)


def test_no_training_row_is_touched_and_no_slab_ends_at_one(rng):
    x = np.float32(rng.lognormal(size=(2500, 2)))
    (arrays,) = sb.laplace(Known(ops.multiply), x, columns=[0, 1], **OPTIONS).arrays(1)
    assert slabs(arrays, x).max() < 1e-4 < slabs(arrays, [[-1, 1]])
    assert not np.any(16 * np.r_[arrays["low"], arrays["high"]] % 1)


def test_doubt_grows_with_the_distance_and_the_slope_in_the_named_columns():
    rows = [102, 0], [1002, 0], [0, -102]
    near, far, other = doubt(GRID * [1, 1.01], lambda a, b: 3 * a + b, *rows)
    assert far / near == pytest.approx(10, rel=0.02) and near > 1.3 * other
    assert doubt(GRID, lambda a, b: 3 * a + b, [0, 50], columns=[0]) == 0


def test_a_step_hidden_in_a_gap_counts_although_the_rows_are_flat():
    edge, near, middle = doubt(SIDES, lambda a, b: ops.tanh(5 * a), [-1.2, 0], [-0.8, 0], [0, 0])
    assert edge == 0 < near < middle and middle > 1


def test_in_a_gap_a_straight_trend_counts_less_than_a_bend():
    straight, bent = (doubt(SIDES, f, [0, 0]) for f in (lambda a, b: a, lambda a, b: a * a))
    assert 0 < straight < bent / 1.5


def test_an_unseen_combination_of_familiar_values_counts():
    band = GRID[abs(GRID[:, 0] - GRID[:, 1]) < 0.5]
    usual, unseen = doubt(band, ops.multiply, [2, 2], [2, -2])
    assert usual == 0 and unseen > 0.3


def test_an_irrelevant_column_borrows_little_doubt_from_an_independent_one():
    x = GRID @ np.float32([[1, 0.02], [0, 1]])
    irrelevant, relevant = doubt(x, lambda a, b: ops.sin(3 * a), [1.5, 9], [9, 1.5])
    assert irrelevant < relevant / 1_000


def test_draws_follow_the_sizes_and_survive_saving(tmp_path):
    model = keras.Sequential([keras.Input([2]), layers.Dense(1, kernel_initializer="ones")])
    posterior, far = sb.laplace(model, GRID, columns=[0, 1], **OPTIONS), np.float32([[30, 0]])
    draws = sb.predict(posterior, far, num_samples=4000, return_draws=True).draws.ravel() - 30
    stddevs = slabs(posterior.arrays(1)[0], far) * ridges.SIZES
    found = stats.kstest(draws, lambda y: stats.norm.cdf(y[:, None] / stddevs) @ ridges.CHANCES)
    assert found.statistic < 0.03
    posterior.save(tmp_path / "posterior.keras")
    loaded = keras.models.load_model(tmp_path / "posterior.keras")
    np.testing.assert_equal(loaded.arrays(3)[0]["ridges"], posterior.arrays(3)[0]["ridges"])


@pytest.mark.parametrize("shape", [(40,), (40, 2)])
def test_weights_give_each_row_its_own_noise(rng, shape):
    x, weights = rng.normal(size=(40, 3)), rng.exponential(size=shape) * (rng.random(shape) < 0.8)
    model = keras.Sequential([keras.Input([3]), layers.Dense(2, use_bias=False)])
    options = {"likelihood": sb.GaussianNLL(1.0), "prior": 1.0, "batch_size": 16, "verbose": False}
    (found,) = sb.laplace(model, x, sample_weight=weights, **options).arrays(20_000)
    for own, draws in zip(np.broadcast_to(weights.T, (2, 40)), found["changes"][0].T, strict=True):
        exact = np.linalg.inv(x.T * own @ x + np.eye(3))
        np.testing.assert_allclose(np.cov(draws), exact, atol=0.04 * exact.max())


@pytest.mark.filterwarnings("ignore::tfp_symbnn.SymmetryWarning")
@pytest.mark.parametrize(("rows", "width"), [(30, 5), (2101, 95)])
def test_the_closed_form_is_the_backward_pass_of_each_row(rng, monkeypatch, rows, width):
    model = sb.mlp([3, width, width, 2], activation="tanh", num_data=rows, seed=0)
    x, y = rng.normal(size=(rows, 3)), rng.normal(size=(rows, 2))

    def state():
        return sb.laplace(model, x, y, likelihood=sb.GaussianNLL(1.0), verbose=False).arrays(2)[0]

    with monkeypatch.context() as patch:
        patch.setattr(tf, "function", None)  # Nothing is traced.
        ours = state()
    monkeypatch.setattr("tfp_symbnn._posteriors.laplace.fit.are_dense", lambda *_: False)
    for own, expected in zip(ours["changes"], state()["changes"], strict=True):
        np.testing.assert_allclose(own, expected, atol=2e-3)


@pytest.mark.parametrize(
    "wrong",
    [
        {"columns": [2]},
        {"columns": []},
        {"columns": [0], "prior": 1.0},
        {"sample_weight": np.ones(3)},
        {"sample_weight": -np.ones(len(GRID))},
        {"sample_weight": np.zeros(len(GRID))},
        {"sample_weight": np.full(len(GRID), np.nan)},
        {"sample_weight": "balanced"},
    ],
)
def test_wrong_arguments_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        sb.laplace(Known(ops.add), GRID, **wrong, **OPTIONS)
