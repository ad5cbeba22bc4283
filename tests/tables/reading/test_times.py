import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_fixtures import table_of

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.reading.times import to_seconds


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/1/31", "2024/02/01"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/24", "2/1/24"],
        ["31.01.2024", "1.2.2024"],
        ["31. 1. 2024", "01.02.2024."],
        ["2024. 01. 31.", "2024年2月1日 0:00"],
        ["Wednesday, January 31, 2024", "01feb2024"],
        ["2024-01-31 00:00:00+00", "2024-02-01 02:00:00+02"],
        ["31 Jan 2024", "1-FEB-24"],
        ["January 31, 2024", "Feb 1 2024"],
        ["2024-01-31T01:00:00+01:00", "2024-02-01 12:00 AM"],
    ],
)
def test_date_spellings(write, cells):
    column = Cells(read_table(write(table_of(cells))), "x")
    assert column.kind() == ("date", "")
    assert column.days(None)[0].tolist() == [19753, 19754]


def test_ambiguous_dates_need_an_option_which_the_model_remembers(prepared, write):
    text = table_of(["01/02/2024", "03/02/2024"])
    with pytest.raises(InputError, match=r"line 2, column 'x': '01/02/2024'.*--dates"):
        prepared(text)
    (column,) = prepared(text, {"dates": "day-first"}).schema.columns
    assert column.read(Cells(read_table(write(text)), "x")).tolist() == [19754, 19756]


def days(*dates):
    return [(pd.Timestamp(date) - pd.Timestamp(0)).days for date in dates]


RECENT = ["2023-02-01", "2023-09-20", "2024-10-15"]


@pytest.mark.parametrize("cells", [["23/05/06", "24/01/15"], ["24.05.23"], ["23/05/06"]])
def test_a_year_that_may_come_first_needs_an_option(reread, cells):
    with pytest.raises(InputError, match=r"line 2.*year, day or month.*--dates year-first"):
        reread(RECENT, cells)


def test_short_years_are_read_where_one_order_is_plausible(reread, prepared):
    cells = ["23/05/06", "24/01/15"]
    assert reread(RECENT, cells, dates="year-first") == days("2023-05-06", "2024-01-15")
    assert reread(RECENT, ["31/01/24", "02/03/24"]) == days("2024-01-31", "2024-03-02")
    assert reread(["99/01/31", "98/02/03"], ["99/03/04"]) == days("1999-03-04")
    assert reread(["31/01/2023", "15/02/2023"], ["23/05/24"]) == days("2024-05-23")
    with pytest.raises(InputError, match="--dates year-first"):
        prepared(table_of([*cells, "23/11/28"]))


def test_a_year_in_doubt_about_its_century_is_refused(prepared):
    with pytest.raises(InputError, match="line 2, column 'x': '15/03/55' does not show its cent"):
        prepared(table_of(["15/03/55", "20/04/75", "21/05/80"]))


def test_dates_in_two_orders_are_refused(prepared):
    with pytest.raises(InputError, match="--dates"):
        prepared(table_of(["31/01/2024", "30/01/2024", "01/29/2024"]), missing="fill")


def test_a_time_among_dates_is_missing(reread, prepared):
    np.testing.assert_equal(reread(RECENT, ["00:00:00", "1970-01-03"]), [np.nan, 2])
    assert len(prepared(table_of([*RECENT, "00:00:00"]), missing="drop").y) == 3


@pytest.mark.parametrize("zero", ["00:00:00", "1899-12-30", "30/12/1899 00:00", "0001-01-01"])
def test_a_date_that_was_never_set_is_missing_however_common(reread, prepared, zero):
    np.testing.assert_equal(reread(RECENT, [zero, "1970-01-03"]), [np.nan, 2])
    data = prepared(table_of([*RECENT, *[zero] * 4]), missing="drop")
    assert (len(data.y), data.schema.columns[0].centre) == (3, *days(RECENT[1]))


def test_a_series_may_run_through_1900(reread):
    series = [f"{year}-01-01" for year in range(1880, 2020, 10)]
    assert reread(series, series) == days(*series)


@pytest.mark.parametrize("cell", ["15/03/55", "15-Mar-55"])
def test_a_short_year_is_not_read_in_another_century_than_training_s(reread, cell):
    with pytest.raises(InputError, match="does not show its century"):
        reread(["15/03/1950", "20/04/1975", "21/05/1990"], [cell])


def test_serial_dates_are_named(reread, prepared):
    with pytest.raises(InputError, match="'45321' looks like a spreadsheet's serial date"):
        reread(RECENT, ["45321", "45322.5"])
    with pytest.raises(InputError, match=r"line 5.*serial date"):
        prepared(table_of([*RECENT, "45321"]), missing="fill")
    notes = []
    prepared("Order date,y\n45321,1\n45400,2\n", notify=notes.append)
    assert "'Order date' is read as numbers; if they are a spreadsheet's serial" in notes[0]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1:23:45", "27:30:00"], [5025, 99000]),
        (["5:30", "32:15"], [330, 1935]),
        (["1:05.5", "0:59,25"], [65.5, 59.25]),
        (["45:10", "1:02:03"], [2710, 3723]),
        (["0 days 01:00:00", "2 days, 0:00:01"], [3600, 172801]),
        (["-0:00:30", "-1 days +23:59:00"], [-30, -60]),
    ],
)
def test_durations(reread, cells, seconds):
    assert reread(cells, cells) == seconds


@pytest.mark.parametrize(
    ("training", "cell"),
    [
        (["1:00:00", "30:00:01"], "12:00"),
        (["5:30", "32:15"], "1:00:00"),
        (["5:30", "12:15"], "1:02:03"),
        (["0:05:30", "0:20:10"], "12:15"),
        (["23:10", "27:30:00"], ""),
    ],
)
def test_durations_that_may_count_hours_or_minutes_are_refused(reread, training, cell):
    with pytest.raises(InputError, match="hours or minutes"):
        reread(training, [cell])


def test_durations_that_looked_like_times_of_day_may_pass_a_day(reread):
    assert reread(["3:00:00", "18:00:00"], ["12:00:00", "36:00:00"]) == [0.5, 1.5]


def test_times_of_day_may_gain_or_lose_their_seconds(reread):
    assert reread(["08:30", "17:00"], ["6:00:00", "12:00:00"]) == [0.25, 0.5]
    assert reread(["08:30:10", "17:00:20"], ["12:00"]) == [0.5]


def test_a_target_of_durations_is_in_seconds(prepared):
    assert prepared("x,y\n1,0:01:00\n2,1:00:00\n").y.ravel().tolist() == [60, 3600]


@given(st.lists(st.timedeltas(datetime.timedelta(-99), datetime.timedelta(99)), min_size=1))
def test_what_python_prints_for_a_duration_is_read_back(durations):
    found = [to_seconds(str(duration)) for duration in durations]
    assert found == pytest.approx([duration.total_seconds() for duration in durations], abs=1e-6)


@pytest.mark.parametrize("style", ["[h]:mm:ss", "h:mm:ss", "mm:ss", "dd:hh:mm", 'd "days" h:mm'])
def test_a_workbook_s_durations(tmp_path, style):
    book = openpyxl.Workbook()
    book.active.append(["x", "founded", "y"])
    for row, value in enumerate([0.25, 1.125, 400.5], 2):
        book.active.append([value, datetime.date(1900, 1, row), row])
        book.active.cell(row, 1).number_format = style
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    cells = Cells(table, "x")
    assert cells.numbers(cells.kind()[1]).tolist() == [6 * 3600, 27 * 3600, 9_612 * 3600]
    assert Cells(table, "founded").days()[0][0] == days("1900-01-02")[0]
