"""What the posterior gives a user: whole functions, suggestions, and a file without rows."""

import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import spatial

from symbnn_apps._files.archive import load_archive
from symbnn_apps.regression import BayesianRegressor
from symbnn_apps.regression._suggestions import varied_batch

pytestmark = [pytest.mark.xdist_group("regressor"), pytest.mark.filterwarnings("ignore:X")]
SAVED = Path(__file__).parent / "saved"


@pytest.fixture(scope="module")
def model(trained):
    return BayesianRegressor.load(trained.model).set_params(missing="fill")


def test_a_draw_is_one_function_whatever_the_other_rows(model, houses):
    table = houses(3, 1).assign(area=[100, 400, 400]).iloc[[0, 1, 1, 2]]
    noisy, smooth = (model.sample_y(table, 300, noise=noise)[:, 0] for noise in (True, False))
    np.testing.assert_allclose(smooth[1], smooth[2], rtol=1e-4)
    assert np.corrcoef(noisy)[1, 2] > 0.95 and smooth[0].std() < noisy[0].std() / 1.5
    alone = model.sample_y(table[3:], 300, noise=False)[0, 0]
    np.testing.assert_allclose(alone, smooth[3], rtol=1e-3, atol=1e-2)


def test_draws_agree_with_the_intervals_near_and_far(model, houses):
    table = houses(4, 1).assign(area=[60, 150, 260, np.nan])
    draws, found = model.sample_y(table, 2_000), model.predict_quantiles(table, [0.1, 0.9])
    below = np.mean(draws[..., None, :] < found[..., None], axis=-1)
    np.testing.assert_allclose(below, np.broadcast_to([0.1, 0.9], below.shape), atol=0.035)


def test_a_filled_cell_widens_the_interval_as_far_as_its_column_matters(model, houses):
    table = houses(20, 1)
    whole, no_area, no_noise = (
        model.predict_frame(table.assign(**blank)).price_std.median()
        for blank in ({}, {"area": [np.nan] * 19 + [90]}, {"noise": [np.nan] * 19 + [0]})
    )
    assert no_area == pytest.approx(np.std(table.area + 40 * np.sin(table.area / 20)), rel=0.4)
    assert no_noise == pytest.approx(whole, rel=0.05)


def test_an_unknown_category_is_the_known_ones_in_their_proportions(model, houses):
    found = model.predict_frame(
        houses(1, 1).iloc[[0] * 4].assign(district=["North", "South", "Süd", "West"])
    )
    assert found.price_mean.iloc[3] == pytest.approx(found.price_mean[:3].mean(), abs=3)
    assert found.price_epistemic.iloc[3] == pytest.approx(
        found.price_mean[:3].std(ddof=0), rel=0.15
    )


def test_predict_warns_once_of_unfamiliar_rows(model, houses):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(houses(3, 1))
        model.predict(houses(3, 1).assign(area=[100, 900, 900]))
    (warning,) = caught
    assert "2 of 3, the first at row 1 (out of range: area)" in str(warning.message)


def share_found(arrays, rows):
    """Returns the share of rows whose first and last inputs stand together in some array."""
    pairs = [
        turned.reshape(-1, turned.shape[-1])[:, [0, -1]]
        for array in arrays
        if array.ndim > 1 and array.size
        for turned in (array, array.swapaxes(-1, -2))
    ]
    tree = spatial.KDTree(np.clip(np.vstack(pairs), -99, 99))
    return np.mean(tree.query(rows[:, [0, -1]])[0] < 2e-5)


def test_no_training_row_is_in_the_file(trained, model, houses):
    rows = model._inputs(houses(500, 0))[0].dense
    arrays = load_archive(trained.model, "regressor", 3).arrays.values()
    assert share_found(arrays, rows) < 0.01 and share_found([*arrays, rows.T], rows) == 1
    assert max(n for array in arrays for n in array.shape) < 200  # Nothing has a place for each.


def test_rare_names_are_not_in_the_file_and_predict_alike(linear_training, tmp_path):
    rng = np.random.default_rng(0)
    names = [f"Person {n}" for n in range(25) for _ in range(1 + n % 4)] + ["Agency"] * 30
    table = pd.DataFrame({"employee": names, "years": rng.normal(size=len(names))})
    BayesianRegressor().fit(table, rng.normal(size=len(names))).save(tmp_path / "model")
    saved = str(load_archive(tmp_path / "model", "regressor", 3).metadata).lower()
    assert "agency" in saved and "person" not in saved
    model = BayesianRegressor.load(tmp_path / "model").set_params(unknown="refuse")
    found = model.predict(pd.DataFrame({"employee": [*names[:4], "Stranger"], "years": 0.0}))
    np.testing.assert_allclose(found, found[0])


@pytest.mark.parametrize("options", [{}, {"categorical": ["ward"]}])
def test_a_label_of_one_row_is_neither_in_the_file_nor_to_be_found(
    linear_training, tmp_path, options
):
    wards = ["East"] * 20 + ["West"] * 20 + ["Annex"] * 3 + ["Hospice"]
    y = np.repeat([0, 10, 20, 77], [20, 20, 3, 1]) + np.random.default_rng(0).normal(size=44)
    BayesianRegressor(**options).fit(pd.DataFrame({"ward": wards}), y).save(tmp_path / "model")
    assert "hospice" not in str(load_archive(tmp_path / "model", "regressor", 3).metadata).lower()
    new = pd.DataFrame({"ward": ["Annex", "Hospice", "Roof"]})
    found = BayesianRegressor.load(tmp_path / "model").predict_frame(new)
    np.testing.assert_allclose(found.y_mean, [20, y.mean(), y.mean()], atol=3)
    assert found.y_mean[1] == pytest.approx(found.y_mean[2])
    assert found.unfamiliar.tolist() == ["", *["unseen category: ward"] * 2]
    # Nor does any input lead to that row's target, for one who reads the weights.
    model = BayesianRegressor.load(tmp_path / "model")._model
    every = model.schema.zeros(model.schema.width)
    every.codes[:, 0] = range(model.schema.width)
    assert model.predict(every).mean.max() < 25


def test_rounding_makes_no_row_unfamiliar(model, houses):
    table = houses(500, 0)
    for count in range(1, 11):
        assert not model.predict_frame(table[: 3 * count : 3]).unfamiliar.any()


def test_a_blank_is_no_reason_to_try_a_row(model, houses):
    table = houses(1, 1).iloc[[0, 0]].assign(area=[np.nan, 160], district="Süd")
    assert model.suggest(table.reset_index(drop=True), target="price").index[0] == 1


def test_a_file_that_holds_rows_says_so():
    with pytest.warns(UserWarning, match="holds the inputs.*training it again removes them"):
        older = BayesianRegressor.load(SAVED / "v2.model")
    rows = pd.read_csv(SAVED / "v2_rows.csv")[:2]
    draws = older.sample_y(rows, 1_000)
    np.testing.assert_allclose(
        draws.mean(axis=-1), older.predict(rows), atol=0.2 * draws.std(axis=-1).max()
    )
    with pytest.raises(ValueError, match="older format"):
        older.suggest(rows)


def test_a_batch_hedges_and_passes_over_copies():
    rng = np.random.default_rng(0)
    one, other, hopeless = rng.normal([[1], [0], [-50]], 1, (3, 500))
    leads = np.stack([hopeless, one, one - 0.01, other])
    assert varied_batch(leads, 9) == [1, 3, 0, 2]


def test_the_command_and_python_suggest_the_same_best_rows(symbnn, trained, model, houses, write):
    table = houses(200, 5)
    for flags in ([], ["--minimise"]):
        run = symbnn(
            "regress",
            "suggest",
            trained.model,
            write(table),
            "--target",
            "price",
            "--count",
            "3",
            *flags,
        )
        found = pd.read_csv(io.StringIO(run.out))
        ours = model.suggest(table, 3, minimise=bool(flags), target="price")
        assert found.id.tolist() == ours.index.tolist() and found.id.is_unique
        assert found.columns.tolist() == [*table.columns[:-2], *ours.columns]
        assert table.price.rank(ascending=bool(flags))[ours.index[0]] <= 5


def test_suggest_needs_one_target(refused, trained, houses, write):
    assert "'price', 'loss'" in refused("suggest", trained.model, write(houses(5, 5)))


@pytest.mark.parametrize("columns", [["district"], ["sold"], ["district", "sold", "area"]])
@pytest.mark.parametrize("rows", [3, 60])
def test_any_kinds_of_column_with_blanks_and_wild_cells(houses, linear_training, columns, rows):
    table = pd.concat([houses(rows, 2)] * 2)  # A category of one row would be left out.
    model = BayesianRegressor(missing="fill").fit(table[columns], table.price)
    new = houses(3, 1).assign(area=[1e30, -1e30, None], sold=["2150-01-01", None, "2022-03-01"])
    new = new.assign(district=["North", None, "West"])[columns]
    assert np.isfinite(model.predict_frame(new).iloc[:, :-1]).all(axis=None)
    assert np.isfinite(model.sample_y(new, 3)).all() and len(model.suggest(new, 5)) == 3
