import numpy as np
import pytest
from scipy import stats

from symbnn_apps._tables.training.recipe import default_recipe
from symbnn_apps._tables.training.train_ensemble import sharpness_of


@pytest.mark.parametrize("share", [0.0, 0.3, 0.9])
def test_stacking_finds_the_share_that_made_the_rows(share):
    rng = np.random.default_rng(0)
    y = rng.normal(size=5_000) * np.where(rng.random(5_000) < share, 0.1, 1)
    found = sharpness_of(stats.norm.logpdf(y), stats.norm.logpdf(y, scale=0.1))
    assert found == pytest.approx(share, abs=0.02)


def test_without_evidence_no_member_has_a_lighter_kl():
    recipe, nothing = default_recipe(4), np.zeros(0)
    assert sharpness_of(nothing, nothing) == sharpness_of(np.zeros(3), np.full(3, 0.5)) == 0
    assert recipe.kl_weights(1, 0) == recipe.kl_weights(2, 0) == (1, 1)
    assert recipe.shares(0)[1] == 0 and recipe.shares(0).sum() == pytest.approx(1)


def test_a_lucky_lead_counts_for_nothing_and_a_steady_one_lightens_the_kl():
    recipe = default_recipe(500)
    assert sharpness_of(np.zeros(100), np.full(100, 0.02)) == 0
    sharpness = sharpness_of(np.zeros(100), np.full(100, 0.2))
    assert max(recipe.kl_weights(1, sharpness)) < 1
    shares = recipe.shares(sharpness)
    assert shares.sum() == pytest.approx(1) and 0.05 < shares[::2].sum() < 0.2


def test_without_held_out_rows_both_settings_are_tried_and_count_alike():
    recipe = default_recipe(50)
    assert max(recipe.kl_weights(1, None)) < 1 == min(recipe.kl_weights(2, None))
    np.testing.assert_allclose(recipe.shares(None), 1 / 6)
