import numpy as np
import pandas as pd
import pytest
from table_fixtures import linear_network

from symbnn_apps._tables.model.familiarity import column_voids, mark_columns
from symbnn_apps._tables.reading.frames import array_table
from symbnn_apps._tables.schema.encoding import encode
from symbnn_apps._tables.schema.training_set import training_set
from symbnn_apps._tables.training.fit_posterior import TrainedEnsemble, fit_posterior

COLUMNS = {
    "uniform": lambda rng, shape: rng.random(shape),
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(2, shape),
    "mostly zero": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) < 0.1),
    "counts": lambda rng, shape: rng.poisson(2, shape),
}


def reasons(old, new):
    """Judges `new` rows as a model of the `old` ones does."""
    targets = array_table("y", np.arange(len(old))[:, None])
    data = training_set(array_table("X", old), targets, ["0"], missing="fill")
    line = linear_network(np.zeros((data.schema.width + 1, 1)), 1.0, 1)
    networks = TrainedEnsemble([line], np.ones(1), np.zeros((data.schema.dense_width + 1, 0)))
    posterior = fit_posterior(networks, data, np.ones_like)
    inputs, _ = encode(data.schema, array_table("X", new), "fill", "average", lambda _: None)
    found = posterior.unseen_combinations(inputs, posterior.survey(data.inputs))
    return mark_columns(found, data.schema, column_voids(data.schema, data.inputs), inputs).tolist()


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(("rows", "columns"), [(40, 2), (100, 10), (2000, 5)])
def test_at_most_one_like_row_in_fifty_is_flagged(kind, rows, columns):
    rng = np.random.default_rng(0)
    tables = [COLUMNS[kind](rng, (rows + 500, columns)) for _ in range(6)]
    assert np.mean([np.not_equal(reasons(t[:rows], t[rows:]), "") for t in tables]) <= 0.02


@pytest.mark.parametrize("name", ["concrete", "energy", "power", "wine", "yacht"])
def test_real_rows_are_seldom_flagged(data_dir, name):
    rows = np.random.default_rng(0).permutation(np.loadtxt(data_dir / "uci" / f"{name}.txt"))
    assert np.not_equal(reasons(rows[::2, :-1], rows[1::2, :-1]), "").mean() <= 0.02


def test_values_beyond_a_line(inputs):
    old = pd.read_csv(inputs / "reported" / "line_0_to_10_train.csv")[["x"]]
    new = pd.read_csv(inputs / "reported" / "line_0_to_10_predict_outside.csv")
    assert reasons(old, new) == ["", *["out of range: x"] * 4]


def test_a_gap_is_not_hidden_by_a_typing_error_nor_shown_for_a_filled_cell():
    x = np.r_[np.linspace(-3, -1, 100), np.linspace(1, 3, 99), 1e6, np.nan]
    new = pd.DataFrame({"x": [-2, 0, 0.95, 50, np.nan]})
    assert reasons(pd.DataFrame({"x": x}), new) == ["", "in a gap: x", "", "in a gap: x", ""]


def test_combinations_name_their_columns():
    rng = np.random.default_rng(0)
    height, is_flat = rng.uniform(150, 200, 1000), rng.random(1000) < 0.5
    old = pd.DataFrame(
        {
            "height": height,
            "age": rng.uniform(20, 60, 1000),
            "weight": height - 100 + rng.normal(0, 3, 1000),
            "home": np.where(is_flat, "flat", "farm"),
            "area": np.where(is_flat, 50, 300) + rng.normal(0, 10, 1000),
        }
    )
    new = [
        [190, 40, 90, "flat", 50],
        [190, 40, 55, "flat", 50],
        [160, 40, 60, "flat", 300],
        [160, 40, 60, "boat", 50],
    ]
    assert reasons(old, pd.DataFrame(new, columns=old.columns)) == [
        "",
        "unseen combination: height and weight",
        "unseen combination: area and home",
        "unseen category: home",
    ]


def test_two_rows_are_enough():
    assert reasons(np.eye(2), np.array([[1, 0], [900, 0]])) == ["", "out of range: 0"]
