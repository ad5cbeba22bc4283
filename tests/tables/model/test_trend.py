import numpy as np
import pytest

from symbnn_apps._tables.model.trend import fit_trend
from symbnn_apps._tables.schema.columns import uncompressed
from symbnn_apps._tables.schema.training_set import split_sets

GRID = np.reshape(np.meshgrid(*[np.linspace(-2, 2, 21)] * 2), (2, -1)).T  # Its spread is 1.25.


def beyond(function, *rows):
    """Returns the rise at `rows`, and their inputs with nothing compressed beyond the grid."""
    training, test = (
        np.column_stack([a, np.arange(len(a))]) for a in (GRID, np.array(rows, float))
    )
    data, new = split_sets(training, test, targets=1)
    trend = fit_trend(
        data, np.zeros((3, 0)), lambda inputs: function(uncompressed(inputs.dense))[:, None]
    )
    _, whole, rise = trend.split(data.schema, new.inputs)
    return rise[:, 0], whole.dense


def test_a_plane_continues_and_distances_are_not_compressed():
    rise, whole = beyond(lambda d: d @ [3.0, 1.0], [102.2, 0], [1002.2, 0], [0, -102.2], [2.2, 0])
    assert rise == pytest.approx([240, 2400, -80, 0], rel=0.01, abs=0.05)
    assert whole[1, 0] - whole[3, 0] == pytest.approx(10 * (whole[0, 0] - whole[3, 0]), rel=0.01)


def test_a_hump_falls_on_both_sides():
    assert (beyond(lambda d: d[:, 0] / 2 - d[:, 0] ** 2, [-5, 0], [5, 0])[0] < -1).all()


def test_a_column_without_effect_adds_next_to_nothing():
    assert abs(beyond(lambda d: d[:, 0], [0, 50])[0]) < 1e-3
