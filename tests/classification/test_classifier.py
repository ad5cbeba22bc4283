import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from symbnn_apps.classification import BayesianClassifier

pytestmark = pytest.mark.usefixtures("linear_training")

X = np.repeat([[0.0], [1.0]], 10, axis=0)


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr("symbnn_apps.classification._mixture._SMALL_STAGES", 25)


@parametrize_with_checks([BayesianClassifier(steps=100, num_samples=8)])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "classes", [[False, True], [-1, 7], [1.0, 2.0], ["One", "one"], ["007", "7"], ["?", "null"]]
)
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_classes_keep_their_values_through_saving(tmp_path, classes, wrap):
    y = np.repeat(classes, 10)
    BayesianClassifier().fit(X, wrap(y.tolist())).save(tmp_path / "model")
    classifier = BayesianClassifier.load(tmp_path / "model")
    assert classifier.classes_.dtype.kind == y.dtype.kind
    assert classifier.predict(X).tolist() == classifier.predict_frame(X).y_class.tolist() == [*y]
    assert classifier.score(X, y) == 1


def test_missing_cells_and_classes():
    x, y = np.r_[X, [[np.nan], [1]]], ["a"] * 10 + ["b"] * 10 + ["c", None]
    with pytest.raises(ValueError, match="y, row 21"):
        BayesianClassifier().fit(x, y)
    classifier = BayesianClassifier(missing="drop").fit(x, y)
    assert classifier.classes_.tolist() == ["a", "b"]
    assert classifier.predict(x)[-2:].tolist() == [None, "b"]
    assert classifier.score(x, ["new", *y[1:]]) == 19 / 20


def test_sets_need_held_out_rows():
    with pytest.raises(ValueError, match="conformal=False"):
        BayesianClassifier().fit(X, X[:, 0]).predict_set(X)


def test_a_class_of_one_row_may_be_held_out(symbnn, write, tmp_path):
    table = pd.DataFrame({"x": np.arange(40), "y": ["a"] * 39 + ["b"]})
    arguments = ["--target=y", "--hold-out-time=x", "--out", tmp_path / "model"]
    result = symbnn("classify", "train", write(table), *arguments)
    assert result.code == 0 and "On 8 held-out rows (the latest by 'x')" in result.out
