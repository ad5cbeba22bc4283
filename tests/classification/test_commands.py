import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from symbnn_apps._files import archive
from symbnn_apps._files.files import reserved
from symbnn_apps.classification import BayesianClassifier

pytestmark = pytest.mark.xdist_group("classifier")

SAVED = Path(__file__).parent / "saved"
PROBABILITIES = ["kind_p_=rim", "kind_p_core", "kind_p_rare one"]


@pytest.fixture
def predicted(symbnn, classifier, write):
    def predicted(table, *options):
        result = symbnn("classify", "predict", classifier.model, write(table), *options)
        assert result.code == 0, result.err
        return pd.read_csv(io.StringIO(result.out), keep_default_na=False)

    return predicted


def test_training_reports_and_logs(classifier):
    rows = {line.split()[0]: line.split() for line in classifier.out.splitlines() if line}
    assert rows["kind"] == ["kind", "target", "(3", "classes)"]
    assert float(rows["network"][-2]) > float(rows["linear"][-2]) + 0.2
    assert "warning" not in classifier.err
    files = {path.name for path in classifier.folder.iterdir()}
    assert files == {"rings.csv", "rings.model", "logs", "fit.png"}
    events = EventAccumulator(str(classifier.folder / "logs" / "train")).Reload()
    assert "epoch_elbo" in events.Tags()["tensors"]


def test_the_estimator_trains_real_networks(classifier, rings, tmp_path):
    """The table has the shape of the command's, whose compiled model it takes over."""
    (table, _), (new, truth) = rings(1000, 4), rings(1000, 5)
    codes = {"=rim": -1, "core": 7, "rare one": 20}
    table.loc[:9, "a"] = new.loc[0, "a"] = np.nan
    estimator = BayesianClassifier(drop=["id"], missing="drop", steps=1000, conformal=True)
    estimator.fit(table.drop(columns="kind"), table.kind.map(codes)).save(tmp_path / "model")
    found, y = estimator.predict_proba(new), new.kind.map(codes)
    assert estimator.classes_.tolist() == [-1, 7, 20] and estimator.predict(new)[0] is None
    assert np.abs(found - truth)[1:].mean() < 0.04
    assert (
        estimator.score(new, y)
        > metrics.accuracy_score(y, estimator.classes_[truth.argmax(1)]) - 0.03
    )
    is_true = y.to_numpy()[:, None] == estimator.classes_
    assert 0.85 < estimator.predict_set(new, 0.9)[is_true].mean() < 0.96
    assert estimator.feature_importances_[1:3].sum() > 0.8
    np.testing.assert_array_equal(
        BayesianClassifier.load(tmp_path / "model").predict_proba(new), found
    )


def test_evaluation_nears_the_truth_and_agrees_with_predictions(
    symbnn, classifier, rings, write, predicted
):
    table, truth = rings(2000, 1)
    found = predicted(table)
    scores = json.loads(
        symbnn("classify", "evaluate", classifier.model, write(table), "--json").out
    )
    assert scores["rows"] == 2000 and scores["ece"] < 0.05
    assert scores["log_likelihood"] > -metrics.log_loss(table.kind, truth) - 0.05
    assert scores["log_likelihood"] == pytest.approx(
        -metrics.log_loss(table.kind, found[PROBABILITIES].to_numpy())
    )
    chosen = found.kind_class.str.lstrip("'")
    assert scores["accuracy"] == metrics.accuracy_score(table.kind, chosen)
    own = metrics.classification_report(table.kind, chosen, output_dict=True, zero_division=0)
    assert scores["classes"]["core"]["precision"] == own["core"]["precision"]
    assert scores["classes"]["core"]["recall"] == own["core"]["recall"]
    holds = [kind in text for kind, text in zip(table.kind, found.kind_set, strict=True)]
    assert 0.91 < scores["coverage_95"] == np.mean(holds) < 0.99


def test_columns(predicted, rings):
    found = predicted(rings(200, 2)[0])
    doubts = ["kind_aleatoric", "kind_epistemic"]
    assert list(found) == ["id", "kind_class", *PROBABILITIES, *doubts, "kind_set", "unfamiliar"]
    assert set(found.kind_class) <= {"'=rim", "core", "rare one"}
    p = found[PROBABILITIES]
    np.testing.assert_allclose(p.sum(axis=1), 1)
    np.testing.assert_allclose(found[doubts].sum(axis=1), (p * (1 - p)).sum(axis=1), atol=1e-9)


def test_odd_rows(predicted):
    table = pd.DataFrame({"side": "south", "b": 0, "a": ["1.9", "40", "?"]})
    found = predicted(table, "--missing", "drop")
    assert found.unfamiliar.tolist() == ["", "out of range: a", ""]
    assert float(found.kind_epistemic[1]) > float(found.kind_epistemic[0])
    assert set(found.iloc[2]) == {""}


def test_a_class_that_training_never_saw_counts_as_wrong(symbnn, classifier, write):
    table = pd.DataFrame({"side": "south", "b": 0, "a": [0, 0], "kind": ["CORE", "new"]})
    result = symbnn("classify", "evaluate", classifier.model, write(table), "--json")
    assert json.loads(result.out)["accuracy"] == 0.5 and "never saw: 1" in result.err


def test_python_and_the_command_share_models(classifier, rings, predicted):
    table, estimator = rings(50, 3)[0], BayesianClassifier.load(classifier.model)
    assert estimator.drop == ["id"] and estimator.conformal
    printed = predicted(table, "--level", 0.9)
    np.testing.assert_allclose(estimator.predict_proba(table), printed[PROBABILITIES], rtol=1e-9)
    sizes = printed.kind_set.str.count(r"\|") + 1
    assert estimator.predict_set(table, 0.9).sum(axis=1).tolist() == sizes.tolist()


def test_wrong_input_gets_one_line(symbnn, classifier, write, tmp_path):
    def refused(*args):
        result = symbnn("classify", *args)
        assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
        return result.err

    table, out = classifier.folder / "rings.csv", tmp_path / "out"
    one = write("x,y\n1,a\n2,a\n")
    assert "only one class" in refused("train", one, "--target", "y", "--out", out)
    assert "one --target" in refused("train", table, "--target", "kind", "side", "--out", out)
    with reserved(out, force=False):
        assert "another command" in refused("train", table, "--target", "kind", "--out", out)
    _, metadata, arrays = archive.load_archive(classifier.model, "classifier", 3)
    for kind, version, kept, cause in (
        ("regressor", 1, arrays, "is a saved regressor"),
        ("classifier", 4, arrays, "upgrade"),
        ("classifier", 1, {}, "damaged"),
    ):
        archive.save_archive(out, kind, version, metadata, kept)
        assert cause in refused("evaluate", out, table)


@pytest.mark.parametrize(
    ("model", "predictions"),
    [("v1.model", "predictions.csv"), ("v2.model", "v2.csv"), ("v3.model", "v3.csv")],
)
def test_each_format_still_loads_and_predicts_the_same_without_tensorflow(model, predictions):
    code = (
        "import sys; from symbnn_apps._cli import main; main(); assert 'keras' not in sys.modules"
    )
    arguments = ["classify", "predict", SAVED / model, SAVED / "rows.csv", "--unknown=average"]
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True)
    expected, found = pd.read_csv(SAVED / predictions), pd.read_csv(io.BytesIO(run.stdout))
    pd.testing.assert_frame_equal(found[list(expected)], expected, rtol=1e-3, atol=1e-6)
