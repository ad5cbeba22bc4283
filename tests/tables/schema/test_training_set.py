import numpy as np


def test_held_out_rows_do_not_move_the_scales(prepared, houses):
    table = houses(60, 0).rename(columns={"price": "y"}).drop(columns="id")
    table.loc[45:, ["area", "y"]] *= 1000
    table.loc[45:, "sold"] = "2040-01-01"
    table.loc[[3, 50], ["area", "sold"]] = None
    whole = prepared(table, missing="fill")
    before = whole.inputs.dense.copy()
    kept, held = whole.split(np.arange(45), np.arange(45, 60))
    alone = prepared(table[:45], missing="fill")
    assert kept.schema.targets == held.schema.targets == alone.schema.targets
    np.testing.assert_allclose(kept.inputs.dense, alone.inputs.dense, atol=1e-4)
    area = kept.schema.columns[0].decode(held.inputs.dense[:, :2])
    np.testing.assert_allclose(area, table.area[45:], rtol=1e-5)
    assert np.array_equal(whole.inputs.dense, before) and whole.schema != kept.schema
