import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from symbnn_apps.regression import BayesianRegressor

pytestmark = pytest.mark.xdist_group("regressor")


def noisy_curve(rows):
    """A curve with noise of sd 0.1, and a column that does not matter.

    Tests of the fit take 300 rows. On far fewer, it depends on the seed and the CPU's rounding.
    """
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (rows, 2))
    return x, np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=rows)


@pytest.fixture(scope="module")
def curve():
    return noisy_curve(120)


def test_cross_val_score():
    assert cross_val_score(BayesianRegressor(steps=1000), *noisy_curve(450), cv=3).min() > 0.96


def test_shapes_seeds_and_pickling():
    x, y = (array[:300] for array in noisy_curve(450))
    regressor = BayesianRegressor(steps=1000).fit(x.tolist(), y.tolist())
    mean, std = regressor.predict(x, return_std=True)
    assert mean.shape == std.shape == (300,) and regressor.n_features_in_ == 2
    assert 0.08 < np.median(std) < 0.13
    assert np.array_equal(pickle.loads(pickle.dumps(regressor)).predict(x), mean)
    assert np.array_equal(clone(regressor).fit(x, y[:, None]).predict(x), mean[:, None])
    assert not np.array_equal(regressor.set_params(random_state=1).fit(x, y).predict(x), mean)
    with pytest.raises(ValueError, match="1 features"):
        regressor.predict(x[:, :1])


def test_a_real_network_s_conformal_intervals_quantiles_and_samples():
    x, y = noisy_curve(2_000)
    regressor = BayesianRegressor(steps=1000, conformal=True).fit(x[:500], y[:500])
    found = regressor.predict_frame(x[500:], 0.8)
    assert 0.72 < np.mean((found.y_lower <= y[500:]) & (y[500:] <= found.y_upper)) < 0.88
    quantiles = regressor.predict_quantiles(x[500:], [0.1, 0.9])
    for values in (y[500:, None], regressor.sample_y(x[500:])):
        np.testing.assert_allclose(np.mean(values < quantiles, axis=0), [0.1, 0.9], atol=0.05)
    assert regressor.feature_importances_[0] > 0.99


def test_python_and_the_command_share_models(symbnn, trained, houses, write, tmp_path):
    table = houses(20, 4)
    regressor = BayesianRegressor.load(trained.model)
    regressor.save(tmp_path / "again.model")
    printed = symbnn("regress", "predict", tmp_path / "again.model", write(table)).out
    typed = table.assign(
        sold=pd.to_datetime(table.sold), district=table.district.astype("category")
    )
    found = regressor.predict_frame(typed.set_index("id"))
    assert found.index.tolist() == table.id.tolist()
    printed = pd.read_csv(io.StringIO(printed), keep_default_na=False).iloc[:, 1:]
    pd.testing.assert_frame_equal(found.reset_index(drop=True), printed, rtol=1e-9)
    assert np.array_equal(regressor.predict(table), found[["price_mean", "loss_mean"]])
    with pytest.warns(UserWarning, match="row 0, column 'district': 'West'"):
        regressor.predict(table.assign(district="West"))


def test_wrong_arguments_fail_before_training(curve):
    x, y = curve
    with pytest.raises(NotFittedError):
        BayesianRegressor().predict(x)
    for options, arguments, cause in (
        ({"missing": "skip"}, (x, y), "missing='skip'"),
        ({"steps": 0}, (x, y), "steps=0"),
        ({"drop": None}, (x, y), "drop=None"),
        ({}, (x, "price"), "not its name"),
        ({}, (x, y[1:]), "inconsistent numbers"),
        ({}, (np.where(x > 1.9, np.nan, x), y), r"X, row \d+, column '0'"),
        ({}, (x, np.r_[np.inf, y[1:]]), "y, row 0"),
    ):
        with pytest.raises(ValueError, match=cause):
            BayesianRegressor(**options).fit(*arguments)


@pytest.mark.filterwarnings("ignore:.*has two values")
@parametrize_with_checks([BayesianRegressor(steps=100, num_samples=8)])
def test_scikit_learn_s_checks(estimator, check, linear_training):
    check(estimator)


def test_any_frame_is_matched_by_name(trained, houses):
    table, regressor = houses(20, 4), BayesianRegressor.load(trained.model)
    frame = pl.DataFrame(table.to_dict("list")).with_columns(
        pl.col("sold").str.to_date(), pl.col("district").cast(pl.Categorical)
    )
    frame = frame.select(reversed(frame.columns))
    assert np.array_equal(regressor.predict(frame), regressor.predict(table))
    targets = table[["price", "loss"]]
    assert regressor.score(frame, frame.select("loss", "price")) == regressor.score(table, targets)
    shouted = table[["loss", "price"]].rename(columns=str.upper)
    assert regressor.score(table, shouted) == regressor.score(table, targets)
    with pytest.raises(ValueError, match="y has no column 'price'"):
        regressor.score(table, table[["loss", "area"]])


def test_whole_numbers_are_labels_too(inputs, tmp_path, linear_training):
    table = pd.read_csv(inputs / "reported" / "integer_column_labels.csv")
    X = table[["1", "0"]].set_axis([1, 0], axis=1)
    BayesianRegressor(steps=300).fit(X, table.y).save(tmp_path / "model")
    regressor, new = BayesianRegressor.load(tmp_path / "model"), pd.DataFrame([[8, 1], [2, 9]])
    for form in (new, new[[1, 0]], new[[1, 0]].to_numpy()):
        assert regressor.predict(form) == pytest.approx([81, 29], abs=1.5)
    with pytest.warns(UserWarning, match="not by their labels"):
        BayesianRegressor(steps=300).fit(X.to_numpy(), table.y).predict(X)


def test_arguments_and_names_survive_saving(curve, tmp_path, linear_training):
    X = pd.DataFrame(curve[0], columns=[" a  b", "ｃ"]).assign(code=np.arange(120) % 3)
    X.iloc[0, 0], y = np.nan, np.r_[curve[1][:-1], np.nan]
    options = {"drop": ["ｃ"], "categorical": ["code"], "missing": "drop", "likelihood": "real"}
    BayesianRegressor(steps=100, **options).fit(X, y).save(tmp_path / "model")
    regressor = BayesianRegressor.load(tmp_path / "model")
    assert {name: regressor.get_params()[name] for name in options} == options
    assert regressor.feature_names_in_.tolist() == list(X)
    assert regressor.score(X, y) == r2_score(y[1:-1], regressor.predict(X)[1:-1])
