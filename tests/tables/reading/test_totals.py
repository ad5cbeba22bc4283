import io
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.frames import array_table
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.schema.training_set import training_set

LEFT_OUT, KEPT = "rows that total or average others are left out", "kept as data"


def firms(rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"staff": rng.integers(5, 900, rows), "sales": rng.lognormal(5, 1, rows).round(2)}
    return pd.DataFrame({"firm": [f"F{n}" for n in range(rows)], **columns, "year": 2024})


def below(table, *statistics):
    """Adds a row for each statistic, rounded as a spreadsheet shows it."""
    found = table[["staff", "sales"]].agg(list(statistics)).round(1)
    return pd.concat([table, found.assign(firm="anything")])


@pytest.mark.parametrize("rows", [6, 40, 3_000])
@pytest.mark.parametrize(
    "statistics", ["sum", "mean", "sum mean", "mean sum", "min max mean", "mean std median sum"]
)
def test_last_rows_are_summaries_by_their_numbers(write, capsys, rows, statistics):
    table = read_table(write(below(firms(rows), *statistics.split())))
    assert table.lines.tolist() == list(range(2, rows + 2))
    assert LEFT_OUT in capsys.readouterr().err


def test_a_row_of_medians_is_a_summary(write):
    assert len(read_table(write(below(firms(200), "median")))) == 200


def test_a_total_may_stand_first_and_hold_a_ratio(write):
    table = below(firms(20), "sum").iloc[::-1].eval("each = sales / staff").round(2)
    assert read_table(write(table)).lines.tolist() == list(range(3, 23))


def test_a_total_of_figures_that_were_rounded_later(write):
    table = below(firms(50), "sum").round()
    assert table.sales.iloc[-1] != table.sales[:-1].sum()
    assert len(read_table(write(table.drop(columns="staff")))) == 50


def test_a_firm_called_total_keeps_its_prediction(symbnn, write):
    saved = Path(__file__).parents[2] / "regression" / "saved"
    table = pd.read_csv(saved / "v2_rows.csv", dtype=str)[:3].assign(id=["Shell", "BP", "Total"])
    result = symbnn("regress", "predict", saved / "v2.model", write(table), "--keep=id")
    found = pd.read_csv(io.StringIO(result.out))
    assert found.id.tolist() == ["Shell", "BP", "Total"] and found.iloc[:, 1].notna().all()


@pytest.mark.parametrize("name", ["Total", "Grand total", "Subtotal", "Average", "Summe"])
def test_no_name_makes_a_row_a_summary(write, capsys, name):
    table = firms(12)
    table.loc[[5, 11], "firm"] = name
    assert len(read_table(write(table))) == 12 and not capsys.readouterr().err


def filled_with_means():
    table = firms(30).assign(area=np.random.default_rng(1).uniform(20, 90, 30))
    table.loc[29, ["sales", "area"]] = table[:29][["sales", "area"]].mean()
    return table


REAL_ROWS = {
    "constant columns": pd.DataFrame(np.full((9, 4), 2.5)),
    "a centre point": pd.DataFrame([*itertools.product([100, 200], repeat=6), [150] * 6]),
    "a middling answer": pd.DataFrame(np.random.default_rng(0).integers(1, 6, (40, 20)))
    .T.assign(last=3)
    .T,
    "doses": pd.DataFrame({"dose": [1, *2 ** np.arange(14)]}),
    "levels": pd.DataFrame({"level": np.outer(range(1, 30), [10, 20, 30]).ravel()}),
    "a repeated pattern": pd.DataFrame({"size": [130, 470, 600] * 30}),
    "every row twice": firms(40).loc[np.arange(80) // 2],
    "a repeated maximum": pd.DataFrame({"a": [*range(3000), 2999], "b": [*range(7, 3007), 3006]}),
    "gaps filled with means": filled_with_means(),
    "values about zero": pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)).round(2)),
    "small counts": pd.DataFrame({"a": [1, 3, 4], "b": [2, 1, 3]}),
}


@pytest.mark.parametrize("name", REAL_ROWS)
def test_real_rows_that_fit_a_statistic_are_kept(write, name):
    table = REAL_ROWS[name].add_prefix("x")
    assert len(read_table(write(table))) == len(table)


def test_tiny_random_tables_keep_their_rows(write):
    rng = np.random.default_rng(0)
    for rows, top in itertools.product([3, 4, 6, 10] * 6, [3, 10, 100]):
        table = pd.DataFrame(rng.integers(top, size=(rows, 2)), columns=["a", "b"])
        assert len(read_table(write(table))) == rows


def test_a_real_row_of_zeros_above_a_total_is_kept(write):
    table = firms(20)
    table.loc[18:, ["staff", "sales"]] = 0
    assert len(read_table(write(below(table, "sum")))) == 20


@pytest.mark.parametrize("label", ["Subtotal,", ",{} yhteensä"])
@pytest.mark.parametrize("end", ["", "All,,,36.5\n"])
def test_subtotals_are_left_out_with_a_note(write, capsys, label, end):
    text = "region,shop,area,y\n"
    for region, values in (("North", [1, 2.5, 4]), ("South", [9]), ("East", [8, 12])):
        text += "".join(f"{region},shop {value},{50 + value},{value}\n" for value in values)
        text += f"{label.format(region)},,{sum(values)}\n"
    table = read_table(write(text + end))
    assert Cells(table, "y").numbers().tolist() == [1, 2.5, 4, 9, 8, 12]
    assert table.lines.tolist() == [2, 3, 4, 6, 8, 9]
    assert LEFT_OUT in capsys.readouterr().err


def test_subtotals_may_stand_above_their_rows(write):
    table = read_table(write("sex,y\nall,38\nmen,17\nwomen,21\nall,95\nmen,41\nwomen,54\n"))
    assert Cells(table, "y").numbers().tolist() == [17, 21, 41, 54]


def test_subtotals_that_do_not_cover_the_table_get_a_note(write, capsys):
    parts = [firms(5, 9), *(below(firms(5, seed), "sum") for seed in range(3))]
    parts[1].iloc[-1, 1:3] = 1
    assert len(read_table(write(pd.concat(parts)))) == 23
    assert f"{KEPT}: 2, the first in line 18" in capsys.readouterr().err


def test_a_doubtful_total_is_kept_with_a_note(write, capsys):
    assert len(read_table(write("y\n14\n9\n12\n7\n42\n"))) == 5
    assert f"{KEPT}: 1, the first in line 6" in capsys.readouterr().err


def test_a_brand_called_total_is_data(write):
    rng = np.random.default_rng(0)
    brands = [*rng.choice(["Total", "Shell", "Total Access"], 300), "Shell"]
    table = pd.DataFrame({"brand": brands, "pumps": rng.integers(4, size=301), "y": 1.5})
    assert len(read_table(write(table))) == 301


def test_a_small_count_that_equals_a_sum_is_chance(write):
    assert len(read_table(write("kind,n,y\na,1,3.5\na,1,4.1\nlump sum,2,3.3\na,4,8\n"))) == 4


def test_a_column_of_mostly_ones_is_data(write):
    sides = np.random.default_rng(0).choice([1, 2], 500, p=[0.85, 0.15])
    assert len(read_table(write(pd.DataFrame({"sides": sides})))) == 500


@pytest.mark.parametrize(("last", "noted"), [(55, True), (70, False)])
def test_a_total_in_a_data_frame_gets_a_note(last, noted):
    table = array_table("X", pd.DataFrame({"x": range(11), "y": [*range(1, 11), last]}))
    notes = []
    training_set(table, table, ["y"], notify=notes.append)
    assert ["row 10 is the sum" in note for note in notes] == [True] * noted
