"""The reading of cells, without Spark."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from symbnn_apps._tables.schema.columns import CategoryColumn, DateColumn, NumberColumn
from symbnn_apps.spark._cells import CellRules

COLUMNS = [
    *(NumberColumn("x", unit, 0, 1, False) for unit in ("", "kg", "%", "m:ss")),
    *(DateColumn("x", order, 19700, 100, []) for order in (None, "day-first", "month-first")),
    DateColumn("x", None, 0.5, 0.1, [], "h:mm:ss"),
    CategoryColumn("x", ["yes", "no"], [1, 1]),
]
CELLS = [None, "", "NA", "-", "x", "true", "0", "1", "7", "-1", "١٢", "inf", "1_2", "44621"]
CELLS += ["1,5", "1.5", "1,234", "0,234", "1.234", "0.234", "1.234,5", "1,234.5", "5 kg", "12%"]
CELLS += ["12:30", "1:02:03", "01/02/2024", "13/01/2024", "01/13/2024", "01/02/24", "01/02/70"]
CELLS += ["2024-01-31", "2024-01-31 10:00:00.123456789", "0001-01-01", "9999-12-31", "3 Feb 2024"]


def read(column, cells, missing="refuse", decimal=None, dates=None):
    array = pa.array(cells, pa.string()).cast(pa.binary())
    values, errors = CellRules(missing, "average", decimal, dates).values(column, array)
    return [error or value for value, error in zip(values.tolist(), errors, strict=True)]


@hypothesis_settings(max_examples=60)
@given(
    st.sampled_from(COLUMNS),
    st.lists(st.sampled_from(CELLS), min_size=8, max_size=20),
    st.sampled_from(["refuse", "fill"]),
    st.sampled_from([None, ".", ","]),
)
def test_a_cell_reads_the_same_alone_as_among_others(column, cells, missing, decimal):
    alone = [read(column, [cell], missing, decimal)[0] for cell in cells]
    np.testing.assert_equal(read(column, cells, missing, decimal), alone)


def test_a_date_against_the_order_is_an_error_and_is_not_turned_round():
    column, cells = DateColumn("x", "month-first", 19700, 100, []), ["01/02/2024", "13/01/2024"]
    second, error = read(column, cells, "fill")
    assert second == np.datetime64("2024-01-02").astype(int)
    assert error.startswith("column 'x': '13/01/2024' is not a month-first date")
    days = np.array(["2024-02-01", "2024-01-13"], "datetime64[D]").astype(int)
    assert read(column, cells, dates="day-first") == days.tolist()


@pytest.mark.parametrize("cell", [None, "", "n/a", "-"])
def test_only_a_gap_is_filled(cell):
    gap, word = read(COLUMNS[0], [cell, "large"], "fill")
    assert np.isnan(gap)
    assert word == "column 'x': 'large' is not a number"


@pytest.mark.parametrize("centre", [0, 900])
def test_a_mark_that_may_part_thousands_is_an_error_whatever_training_saw(centre):
    price = NumberColumn("x", "€", centre, 1, False)
    cells = ["1.234", "(2.500 €)", "950,125", "1.234,5", "1.25", "0.125"]
    found = read(price, cells)
    assert all('decimal="comma"' in error for error in found[:3])
    assert found[3:] == [1234.5, 1.25, 0.125]
    assert read(price, cells[:4], decimal=",") == [1234, -2500, 950.125, 1234.5]
    assert read(price, cells[:3], decimal=".") == [1.234, -2.5, 950125]


def test_other_grouping_or_an_exponent_shows_the_decimal_mark():
    cells = ["1 234,567", "1'234.567", "1,234e3", "1.234e3"]
    assert read(COLUMNS[0], cells) == [1234.567, 1234.567, 1234, 1234]
