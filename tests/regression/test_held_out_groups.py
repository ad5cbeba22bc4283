import io

import numpy as np
import pandas as pd
import pytest

from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps.regression import BayesianRegressor

pytestmark = pytest.mark.usefixtures("linear_training")


def shops(rows=300):
    rng = np.random.default_rng(0)
    x, shop = rng.normal(size=rows), np.arange(rows) % 10
    side = rng.choice(["north", "south"], rows)
    y = x + shop + rng.normal(0, 0.1, rows)
    return pd.DataFrame({"x": x, "side": side, "shop": [f"shop {n}" for n in shop], "y": y})


def test_a_category_that_is_wholly_held_out_is_unknown(prepared):
    whole, is_held = prepared(shops()), np.arange(300) % 10 == 3
    is_held[:2] = True
    kept, held = whole.split(np.flatnonzero(~is_held), np.flatnonzero(is_held))
    assert (held.inputs.codes == UNKNOWN).sum(axis=0).tolist() == [0, 30]
    assert np.array_equal(kept.inputs.codes, whole.inputs.codes[~is_held])
    assert sorted(kept.schema.categories[1].counts) == [0, 29, 29, *[30] * 7]
    assert UNKNOWN not in whole.inputs.codes


def test_a_conformal_model_takes_its_held_out_groups_as_new_ones(symbnn, write, tmp_path):
    table, model = shops(), tmp_path / "model"
    options = ["--target=y", "--conformal", "--hold-out-group=shop", "--out", model]
    assert symbnn("regress", "train", write(table), *options).code == 0

    def predicted(table, *options):
        found = symbnn("regress", "predict", model, write(table), *options).out
        return pd.read_csv(io.StringIO(found))

    found, new = predicted(table), predicted(table.assign(shop="new"), "--unknown=average")
    is_held = found.unfamiliar == "unseen category: shop"
    assert is_held.sum() == 60 and table.shop[is_held].nunique() == 2
    pd.testing.assert_frame_equal(found[is_held], new[is_held])


def test_a_conformal_interval_of_zeros_and_ones_stays_within_them():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 1))
    with pytest.warns(UserWarning, match="two values"):
        regressor = BayesianRegressor(conformal=True).fit(x, (x[:, 0] > 0) * 1)
    regressor._model.records["conformal_scores"][:] = 5.0  # As after very surprising rows.
    assert regressor.predict_frame(x).y_upper.max() == 1
