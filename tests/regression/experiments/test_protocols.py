import json

import numpy as np
import pytest
from PIL import Image

from symbnn_apps._tables.schema.training_set import split_sets
from symbnn_apps.regression._experiments import paper, toy, uci
from symbnn_apps.regression._experiments.catalogue import ENERGY_SCHEMES, UCI_SHAPES
from symbnn_apps.regression._experiments.results import RECIPE_VERSION


@pytest.fixture
def two_draws(monkeypatch):
    """Tracing sixteen draws takes longer than these short runs."""
    monkeypatch.setattr(paper, "_TRAINING_DRAWS", 2)


def numbers(rows, features, targets):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, features))
    values = np.hstack([x, x[:, :targets] + 0.1 * rng.normal(size=(rows, targets))])
    return "".join(" ".join(f"{value:.4f}" for value in row) + "\n" for row in values)


def test_toy_data_follow_the_protocol():
    x, y = np.array([toy.toy_data(seed) for seed in range(300)])[..., 0].transpose(1, 0, 2)
    assert x.shape == (300, 30) and np.abs(x).min() > 0.75 and np.abs(x).max() < 2.5
    apart = np.abs(np.abs(x[:, :, None] - x[:, None]) - 0.2) < 0.02
    assert (y[:, :, None] * y[:, None])[apart].mean() == pytest.approx(np.exp(-0.5), abs=0.06)


@pytest.mark.usefixtures("two_draws")
def test_toy_draws_four_panels(symbnn, tmp_path):
    result = symbnn("regress", "toy", "--steps", 20, "--out", tmp_path / "toy.png")
    assert (result.code, len(result.out.splitlines())) == (0, 5)
    assert Image.open(tmp_path / "toy.png").size == (1100, 616)


@pytest.mark.usefixtures("two_draws")
def test_energy_learns_and_lists_its_runs(symbnn, write):
    table = write(numbers(100, 8, 2))
    options = ["--scheme", "HF", "--seed", 3, "--seed", 4, "--steps", 300, "--json"]
    runs = json.loads(symbnn("regress", "energy", table, *options).out)
    assert [(run["scheme"], run["seed"]) for run in runs] == [("HF", 3), ("HF", 4)]
    assert all(run["rmse"] < 0.7 and np.isfinite(run["lpp"]) for run in runs)
    assert runs[0]["rmse"] != runs[1]["rmse"]


def test_every_energy_scheme_but_the_default_is_the_papers():
    from symbnn_apps.regression._experiments.energy import _FIXINGS

    assert (*_FIXINGS, "Default") == ENERGY_SCHEMES


def test_energy_refuses_another_table(refused, write):
    assert "9 columns" in refused("energy", write(numbers(100, 8, 1)))


def test_splits_are_the_published_ones():
    random, values = np.random.RandomState(1), np.arange(308)
    splits = list(uci.standard_splits("yacht", values, 20))
    for training, test in splits:
        assert [*training, *test] == random.choice(308, 308, replace=False).tolist()
        assert len(test) == 31
    assert (len(splits), len(list(uci.standard_splits("protein", values, 20)))) == (20, 5)


def test_a_gap_split_holds_out_the_middle_third_of_an_input():
    values = np.column_stack([[5, 1, 1, 1, 1, 0], np.arange(6), np.arange(6)])
    (training, test), (_, other) = uci.gap_splits(values)
    assert (training[:, 2].tolist(), test[:, 2].tolist()) == ([5, 1, 4, 0], [2, 3])
    assert other[:, 2].tolist() == [2, 3]


def test_test_rows_do_not_reach_the_scaling():
    values = np.random.default_rng(0).normal(size=(50, 3))
    schemas = [split_sets(values[:40], k * values[40:], 1)[0].schema for k in (1, 1000)]
    assert schemas[0] == schemas[1]


@pytest.mark.usefixtures("linear_training")
def test_benchmark_resumes_from_runs_of_the_same_recipe(symbnn, refused, write, tmp_path):
    write(numbers(308, 6, 1), "yacht.txt")
    kept = {"table": "yacht", "split": 0, "steps": 300, "recipe": RECIPE_VERSION}
    kept |= {"rmse": 9.0, "log_likelihood": -9.0, "coverage_95": 0.5}
    stale = kept | {"split": 1, "recipe": "another"}
    results = write(json.dumps([kept, stale]), "results.json")
    options = [tmp_path, "--table", "yacht", "--splits", 2, "--steps", 300, "--results", results]
    (summary,) = json.loads(symbnn("regress", "benchmark", *options, "--json").out)
    first, _, second = json.loads(results.read_text(encoding="utf-8"))
    assert first == kept and second["split"] == 1 and second["rmse"] < 0.15
    assert summary["rmse"] == pytest.approx((9 + second["rmse"]) / 2)
    assert summary["rmse_se"] == pytest.approx((9 - second["rmse"]) / 2)
    assert "not a file of results" in refused("benchmark", *options[:-1], write("x,y\n"))
    write(numbers(300, 6, 1), "yacht.txt")
    assert "(308, 7)" in refused("benchmark", *options)


def test_the_real_tables_are_read_as_numpy_reads_them(data_dir):
    for name in UCI_SHAPES:
        expected = np.loadtxt(data_dir / "uci" / f"{name}.txt")[:, :17]
        assert np.array_equal(uci.load_table(data_dir / "uci", name), expected)
