"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import keras
import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def case(page):
    marks = [pytest.mark.xdist_group("spark")] * (page.name == "deploying.md")
    return pytest.param(page, id=page.name, marks=marks)


@pytest.mark.filterwarnings("error::tfp_symbnn.SymmetryWarning")
@pytest.mark.parametrize("page", [case(page) for page in PAGES if examples(page)])
def test_examples_run(page, tmp_path, monkeypatch, request):
    keras.utils.set_random_seed(0)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for example in examples(page):
        if "BayesianRegressor" in example:  # tests/regression trains the real networks.
            request.getfixturevalue("linear_training")
        if "pyspark" in example:  # Its `getOrCreate` then finds the session on loopback.
            request.getfixturevalue("spark")
            request.getfixturevalue("linear_training")
            table = ROOT / "examples/houses.csv", "--target=price", "--drop=id"
            symbnn = request.getfixturevalue("symbnn")
            trained = symbnn("regress", "train", *table, "--out=houses.model")
            assert trained.code == 0, trained.err
        exec(compile(example, page.name, "exec"), namespace)
    if page.name == "README.md":
        beyond = np.r_[-6:-2:50j, 2:6:50j][:, None]
        x, truth = np.r_[namespace["x"], beyond], np.r_[namespace["y"], np.sin(2 * beyond)]
        result = namespace["predict"](namespace["posterior"], x)
        is_covered = (result.lower < truth) & (truth < result.upper)
        assert is_covered[:-100].mean() > 0.92 and is_covered[-100:].mean() > 0.9
        assert result.stddev[:-100].mean() < 0.11


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_covers_every_public_name():
    import tfp_symbnn

    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in tfp_symbnn.__all__ if f"`{name}" not in reference] == []


def test_the_manual_stays_short():
    assert len(PAGES) <= 18
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) <= 28_000
