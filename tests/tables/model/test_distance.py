import numpy as np
import pytest

from symbnn_apps._tables.model.distance import measure_distance
from symbnn_apps._tables.schema.training_set import split_sets


def doubt(x, function, *rows):
    """Returns the doubt at `rows` about a function of the scaled inputs, known at `x`."""
    training, test = (np.column_stack([a, np.arange(len(a))]) for a in (x, np.array(rows, float)))
    data, new = split_sets(training, test, targets=1)
    distance = measure_distance(data.schema, data.inputs, lambda i: function(i.dense)[:, None], 0)
    return distance.stddevs(new.inputs.dense)[:, 0]


@pytest.fixture
def x():
    """Two columns on a grid from -2 to 2."""
    return np.stack(np.meshgrid(*[np.linspace(-2, 2, 21)] * 2), axis=-1).reshape(-1, 2)


def test_beyond_the_ends_it_grows_with_the_slope_and_the_uncompressed_distance(x):
    rows = [0, 0], [12, 0], [1002, 0], [0, -12]
    inside, near, far, other = doubt(x, lambda d: d @ [3.0, 1.0], *rows)
    assert inside == 0
    assert (far / near, near / other) == pytest.approx((100, 3), rel=1e-3)


def test_a_column_without_effect_adds_none(x):
    assert doubt(x, lambda d: d[:, 0], [0, 50]) == pytest.approx(0, abs=1e-3)


def test_a_step_hidden_in_a_gap_counts_although_the_data_are_flat(x):
    edge, near, middle = doubt(x[abs(x[:, 0]) > 0.9], lambda d: np.sign(d[:, 0]), *x[215:221:2])
    assert edge == pytest.approx(0, abs=1e-3) and 0.2 < near < middle


def test_in_a_gap_a_straight_trend_counts_less_than_a_bend(x):
    sides = x[abs(x[:, 0]) > 0.9]
    straight, bent = (doubt(sides, f, [0, 0]) for f in (lambda d: d[:, 0], lambda d: d[:, 0] ** 2))
    assert 0 < straight < bent / 1.5


def test_a_gap_adds_no_more_doubt_than_the_function_varies(x):
    (found,) = doubt(x[abs(x[:, 0]) > 0.9], lambda d: np.sign(np.sin(12 * d[:, 0])), [0, 0])
    assert found == pytest.approx(1, abs=0.02)


def test_an_unseen_combination_of_familiar_values_counts(x):
    band = x[abs(x[:, 0] - x[:, 1]) < 0.5]
    usual, unseen = doubt(band, lambda d: d.sum(axis=1), [2, 2], [2, -2])
    assert usual == pytest.approx(0, abs=1e-3) and unseen > 0.3
