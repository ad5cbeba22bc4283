import numpy as np
import pytest

from symbnn_apps._tables.model.residual import fit_residual
from symbnn_apps._tables.schema.columns import uncompressed
from symbnn_apps._tables.schema.training_set import split_sets


def process(x, function, *rows):
    """Returns the trend and the doubt at `rows`, for a function of the scaled inputs known at x."""
    training, test = (np.column_stack([a, np.arange(len(a))]) for a in (x, np.array(rows, float)))
    data, new = split_sets(training, test, targets=1)
    found = fit_residual(data, lambda inputs: function(uncompressed(inputs.dense))[:, None])
    heights = found.heights(data.schema, new.inputs)
    doubt = np.sqrt(np.sum(heights**2, axis=1) @ found.slopes**2)
    return found.split(data.schema, new.inputs)[1][:, 0], doubt[:, 0]


@pytest.fixture
def x():
    """Two columns on a grid from -2 to 2, whose spread is 1.25."""
    return np.stack(np.meshgrid(*[np.linspace(-2, 2, 21)] * 2), axis=-1).reshape(-1, 2)


def test_no_training_row_is_touched(x):
    rows = np.random.default_rng(0).lognormal(size=(50, 2))
    assert not np.any(process(rows, lambda d: np.sin(d).sum(axis=1), *rows))


def test_a_plane_continues_and_its_doubt_grows_with_the_distance(x):
    trend, doubt = process(x, lambda d: d @ [3.0, 1.0], [102.2, 0], [1002.2, 0], [0, -102.2])
    assert trend == pytest.approx([240, 2400, -80], rel=0.01)
    assert (doubt[1] / doubt[0], doubt[0] / doubt[2]) == pytest.approx((10, 3), rel=0.03)


def test_a_hump_falls_on_both_sides(x):
    trend, _ = process(x, lambda d: d[:, 0] / 2 - d[:, 0] ** 2, [-5, 0], [5, 0])
    assert (trend < -1).all()


def test_a_column_without_effect_adds_next_to_nothing(x):
    trend, doubt = process(x, lambda d: d[:, 0], [0, 50], [50, 0])
    assert abs(trend[0]) < 1e-3 and doubt[0] < doubt[1] / 20


def test_a_step_hidden_in_a_gap_counts_although_the_data_are_flat(x):
    sides = x[abs(x[:, 0]) > 0.9]
    edge, near, middle = process(sides, lambda d: np.sign(d[:, 0]), [-1, 0], [-0.5, 0], [0, 0])[1]
    assert edge == 0 < near < middle and middle > 0.1


def test_in_a_gap_a_straight_trend_counts_less_than_a_bend(x):
    sides = x[abs(x[:, 0]) > 0.9]
    straight, bent = (process(sides, lambda d, p=p: d[:, 0] ** p, [0, 0])[1] for p in (1, 2))
    assert 0 < straight < bent / 3


def test_an_unseen_combination_of_familiar_values_counts(x):
    band = x[abs(x[:, 0] - x[:, 1]) < 0.5]
    usual, unseen = process(band, lambda d: d.sum(axis=1), [2, 2], [2, -2])[1]
    assert usual == 0 and unseen > 0.2
