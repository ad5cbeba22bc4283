import numpy as np
import pytest

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.schema.training_set import split_sets
from symbnn_apps.regression._likelihood_choice import choose_likelihoods

COLUMNS = {
    "a line through 0": ("real", lambda x, rng: 3 * x + rng.normal(0, 0.3, len(x))),
    "a line above 0": ("real", lambda x, rng: 3 * x + 7 + rng.normal(0, 0.2, len(x))),
    "grades": ("real", lambda x, rng: np.clip(np.round(5.5 + rng.normal(x / 2, 0.6)), 3, 8)),
    "prices": ("positive", lambda x, rng: rng.lognormal(x, 0.3)),
    "whole prices": ("positive", lambda x, rng: np.round(rng.lognormal(12 + x / 2, 0.3))),
    "amounts, often 0": ("positive", lambda x, rng: np.maximum(rng.normal(x), 0)),
    "low counts": ("count", lambda x, rng: rng.poisson(np.exp(x - 1))),
    "high counts": ("count", lambda x, rng: rng.poisson(np.exp(x / 4 + 3))),
    "0 or 1": ("count", lambda x, rng: rng.normal(x) > 0),
}


def table(column, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, 300)
    values = np.column_stack([x, COLUMNS[column][1](x, rng)])
    return split_sets(values, values, targets=1)[0]


@pytest.mark.parametrize("column", COLUMNS)
def test_the_column_decides(column):
    for seed in range(5):
        data = table(column, seed)
        (likelihood,), y = choose_likelihoods(data), data.y[:, 0]
        assert likelihood.name == COLUMNS[column][0]
        middles = y + 0.5 * (likelihood.name == "count")
        np.testing.assert_allclose(likelihood.values(likelihood.scaled(middles)), y, atol=1e-6)


def test_a_name_overrides_the_column_if_the_values_allow():
    for name in ("real", "positive", "count"):
        assert choose_likelihoods(table("grades"), name)[0].name == name
    for column, name, cause in (
        ("a line through 0", "positive", r"holds -\d.*--likelihood real"),
        ("prices", "count", r"holds \d+\.\d"),
        ("prices", "poisson", "likelihood='poisson'"),
    ):
        with pytest.raises(InputError, match=cause):
            choose_likelihoods(table(column), name)


def test_only_a_column_of_0_and_1_has_a_ceiling():
    ceilings = [choose_likelihoods(table(name))[0].most for name in ("0 or 1", "low counts")]
    assert ceilings == [1, None]
