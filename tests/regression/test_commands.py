import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from symbnn_apps._files.archive import load_archive
from symbnn_apps.regression import BayesianRegressor

pytestmark = pytest.mark.xdist_group("regressor")

FIELDS = ["mean", "std", "aleatoric", "epistemic", "lower", "upper"]
SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def predicted(symbnn, trained, write):
    def predicted(table, *options):
        result = symbnn("regress", "predict", trained.model, write(table), *options)
        assert result.code == 0, result.err
        return pd.read_csv(io.StringIO(result.out), dtype={"id": str})

    return predicted


def test_training_reports_columns_and_beats_its_linear_baseline(trained):
    rows = [line.split() for line in trained.out.splitlines()]
    for expected in ("id left out (dropped)", "district category (3 values)", "sold date"):
        assert expected.split() in rows
    assert ["storeys", "left", "out", "(constant)"] in rows
    rmse = {tuple(row[:2]): float(row[-3]) for row in rows[-4:]}
    assert rmse["price", "network"] < rmse["price", "linear"] / 3
    shares = {row[0]: float(row[1]) for row in rows[rows.index(["column", "importance"]) + 1 :][:4]}
    assert list(shares) == ["area", "district", "sold", "noise"] and shares["noise"] < 0.01
    assert "100 held-out rows" in trained.out and "training:" not in trained.err
    files = {path.name for path in trained.folder.iterdir()}
    assert files == {"houses.csv", "houses.model", "logs", "fit.png"}


def test_training_logs_the_elbo(trained):
    events = EventAccumulator(str(trained.folder / "logs" / "train")).Reload()
    assert {"epoch_elbo", "epoch_nll", "epoch_kl"} <= set(events.Tags()["tensors"])
    assert "epoch_loss" not in events.Tags()["tensors"]
    events = EventAccumulator(str(trained.folder / "logs" / "posterior")).Reload()
    assert {"prior_variance/smooth_first", "kernel_stddev/sharp_linear"} <= set(
        events.Tags()["tensors"]
    )


def test_evaluation_nears_the_true_noise_and_agrees_with_predictions(
    symbnn, trained, houses, write, predicted
):
    table = houses(1000, 1)
    scores = json.loads(symbnn("regress", "evaluate", trained.model, write(table), "--json").out)
    found = predicted(table)
    assert scores["rows"] == 1000
    for target, noise in (("price", 5), ("loss", 0.1)):
        own, y = scores["targets"][target], table[target]
        assert noise * 0.9 < own["rmse"] < noise * 1.3
        assert own["log_likelihood"] == pytest.approx(-np.log(noise) - 1.419, abs=0.25)
        assert 0.92 < own["coverage_95"] < 0.99
        assert own["rmse"] == pytest.approx(np.sqrt(np.mean((found[f"{target}_mean"] - y) ** 2)))
        inside = y.between(found[f"{target}_lower"], found[f"{target}_upper"])
        assert own["coverage_95"] == pytest.approx(inside.mean())
    assert scores["rmse"] == pytest.approx(np.mean([t["rmse"] for t in scores["targets"].values()]))


def test_predictions_follow_names_and_rows(predicted, houses):
    table = houses(300, 2)
    found = predicted(table)
    assert list(found) == [
        "id",
        *(f"{t}_{field}" for t in ("price", "loss") for field in FIELDS),
        "unfamiliar",
    ]
    assert found.id.tolist() == table.id.tolist()
    np.testing.assert_allclose(
        found.price_std, np.hypot(found.price_aleatoric, found.price_epistemic)
    )
    other = table.drop(columns=["price", "loss", "storeys"]).assign(extra="?").iloc[::-7, ::-1]
    again = predicted(other.rename(columns=str.upper)).iloc[:, 1:-1]
    np.testing.assert_allclose(again, found.iloc[::-7, 1:-1], rtol=1e-3, atol=1e-4)


def test_uncertainty_grows_away_from_the_data_and_with_the_level(predicted, houses):
    table = houses(1, 3).iloc[[0, 0]].assign(area=[100, 2000])
    found, narrow = predicted(table), predicted(table, "--level", 0.5)
    assert found.price_epistemic[1] > 5 * found.price_epistemic[0]
    assert (narrow.price_upper < found.price_upper).all()


def test_unfamiliar_rows_are_named_and_counted(symbnn, trained, houses, write):
    table = houses(3, 3).assign(area=[100, 2000, 90], sold=["2022-06-01"] * 2 + ["2031-01-01"])
    result = symbnn("regress", "predict", trained.model, write(table))
    found = pd.read_csv(io.StringIO(result.out), keep_default_na=False).unfamiliar
    assert found.tolist() == ["", "out of range: area", "out of range: sold"]
    assert "2 of 3, the first at line 3" in result.err


def test_quantiles_agree_with_the_interval(predicted, houses):
    found = predicted(houses(5, 3), "--level", 0.8, "--quantiles", 0.1, 0.9)
    assert list(found)[-5:] == ["price_q0.1", "price_q0.9", "loss_q0.1", "loss_q0.9", "unfamiliar"]
    np.testing.assert_allclose(found["price_q0.1"], found.price_lower, rtol=1e-5)
    np.testing.assert_allclose(found["loss_q0.9"], found.loss_upper, rtol=1e-5)


def test_unknown_category(predicted, refused, trained, houses, write):
    table = houses(1, 3).iloc[[0, 0]].assign(district=["North", "West"])
    assert "line 3, column 'district': 'West'" in refused("predict", trained.model, write(table))
    found = predicted(table, "--unknown", "average")
    assert found.price_std[1] > 3 * found.price_std[0]


def test_missing_cells_and_columns(predicted, refused, trained, houses, write):
    table = houses(3, 3).assign(area=["50", "big", "70"])
    assert "line 3, column 'area': 'big'" in refused("predict", trained.model, write(table))
    assert predicted(table, "--missing", "drop").price_mean.isna().tolist() == [False, True, False]
    assert predicted(table, "--missing", "fill").price_mean.notna().all()
    assert "no column 'area'" in refused(
        "predict", trained.model, write(table.drop(columns="area"))
    )
    assert "no column 'loss'" in refused(
        "evaluate", trained.model, write(table.drop(columns="loss"))
    )


def test_formulas_stay_text(symbnn, trained, houses, write, tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", " +A1", "-2.5", "\x1b[31mred"]
    table = houses(6, 3).assign(id=cells, **{"=note": "a,b"})
    out = tmp_path / "out.csv"
    symbnn("regress", "predict", trained.model, write(table), "--keep", "=note", "--out", out)
    header, *rows = csv.reader(out.read_text(encoding="utf-8").splitlines())
    assert header[:2] == ["id", "'=note"] and rows[0][1] == "a,b"
    assert [row[0] for row in rows] == [
        "'=1+1",
        "'@SUM(A1)",
        "'-2+3",
        "'+A1",
        "-2.5",
        r"\x1b[31mred",
    ]


def predict_without_tensorflow(model):
    code = (
        "import sys; from symbnn_apps._cli import main; main(); assert 'keras' not in sys.modules"
    )
    rows = SAVED / ("rows.csv" if model == "v1.model" else "v2_rows.csv")
    arguments = ["regress", "predict", SAVED / model, rows, "--unknown", "average"]
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True)


@pytest.mark.parametrize("name", ["v2", "v3"])
def test_each_later_format_loads_and_predicts_the_same_without_tensorflow(name):
    run = predict_without_tensorflow(f"{name}.model")
    found, expected = map(pd.read_csv, (io.BytesIO(run.stdout), SAVED / f"{name}_predictions.csv"))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-3)
    assert (b"holds the inputs" in run.stderr) == (name == "v2")


@pytest.mark.parametrize("name", ["v1.model", "v2.model", "v3.model"])
def test_a_model_is_saved_again_as_it_was_loaded(name, tmp_path):
    BayesianRegressor.load(SAVED / name).save(tmp_path / name)
    found, expected = (load_archive(own / name, "regressor", 3) for own in (tmp_path, SAVED))
    assert found.format_version == int(name[1])
    np.testing.assert_equal(found.arrays, expected.arrays)
    rows = pd.read_csv(SAVED / ("rows.csv" if name == "v1.model" else "v2_rows.csv"))[:3]
    np.testing.assert_array_equal(
        *(BayesianRegressor.load(own / name).predict(rows) for own in (tmp_path, SAVED))
    )


def test_the_first_format_still_loads_and_predicts_the_same_without_tensorflow():
    run = predict_without_tensorflow("v1.model")
    expected = pd.read_csv(SAVED / "predictions.csv")
    found = pd.read_csv(io.BytesIO(run.stdout))
    assert found.pop("unfamiliar").isna().all() and b"cannot tell which rows" in run.stderr
    pd.testing.assert_frame_equal(found, expected, rtol=1e-3)


def test_evaluate_names_targets_that_the_likelihood_cannot_give(symbnn, write, linear_training):
    table = write("x,y\n" + "".join(f"{row},{row // 3}\n" for row in range(15)))
    model = table.with_suffix(".model")
    assert symbnn("regress", "train", table, "--target", "y", "--out", model).code == 0
    result = symbnn("regress", "evaluate", model, write("x,y\n1,0\n2,-1\n8,2.5\n"))
    assert result.code == 0
    assert "count likelihood cannot give: 2, such as -1;" in result.err
