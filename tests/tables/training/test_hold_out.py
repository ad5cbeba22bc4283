from types import SimpleNamespace

import numpy as np
import pytest

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.training.hold_out import HoldOut
from symbnn_apps._training.monitored_fit import Monitor


@pytest.fixture
def hold_out(prepared, tmp_path):
    def hold_out(frame, **options):
        data = prepared(frame.rename(columns={"price": "y"}), drop=["id"], missing="fill")
        return data, HoldOut(data, 0, table=read_table(tmp_path / "table.csv"), **options)

    return hold_out


def test_by_time_the_latest_days_are_held_whole(hold_out, houses):
    table = houses(1000, 0)
    table.loc[:9, "price"] = None
    data, rows = hold_out(table, time="sold")
    held, kept = table.sold[data.rows[rows.held]], table.sold[data.rows[rows.kept]]
    assert held.min() > kept.max() and 190 < len(held) < 206 and len(held) + len(kept) == 990


def test_by_group_no_group_is_on_both_sides(hold_out, houses):
    table = houses(300, 0).assign(id=[f"owner {row % 30}" for row in range(300)])
    _, rows = hold_out(table, group="id")
    assert len(rows.held) == 60 and not set(table.id[rows.held]) & set(table.id[rows.kept])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time": "district"}, "line 2, column 'district'.* gives no time"),
        ({"group": "storeys"}, "'2' is in every row"),
        ({"group": "owner"}, "no column 'owner'"),
    ],
)
def test_refusals(hold_out, houses, options, cause):
    with pytest.raises(InputError, match=cause):
        hold_out(houses(50, 0), **options)


@pytest.mark.parametrize(
    ("rows", "options", "sizes"),
    [(10, {}, [10]), (100, {}, [100, 80]), (100, {"conformal": True}, [80])],
)
def test_the_scored_model_never_sees_the_held_out_rows(hold_out, houses, rows, options, sizes):
    _, chosen = hold_out(houses(rows, 0), **options)
    seen, calibrating = [], []

    def fit(own, monitor):
        seen.append(SimpleNamespace(rows=own.rows, calibrate=calibrating.append))
        return seen[-1]

    model, trial = chosen.train(fit, Monitor())
    assert [len(own.rows) for own in seen] == sizes and model is seen[0]
    assert trial is None or not np.isin(trial[2].rows, trial[0].rows).any()
    assert [own is trial[2] for own in calibrating] == [True] * bool(options)
