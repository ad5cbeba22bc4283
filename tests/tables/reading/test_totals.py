import numpy as np
import pandas as pd
import pytest

from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.schema.training_set import training_set


@pytest.mark.parametrize(
    "label", ["Subtotal,", "{} Total,", ",Total", "TOTAL {},", "Summe,", "{} 合計,", "Итого,"]
)
@pytest.mark.parametrize("end", ["", "Grand Total,,,36.5\n", "Total,,,36.5\n"])
def test_subtotals_are_left_out_with_a_note(write, capsys, label, end):
    text = "region,shop,area,y\n"
    for region, values in (("North", [1, 2.5, 4]), ("South", [9]), ("East", [8, 12])):
        text += "".join(f"{region},shop {value},{50 + value},{value}\n" for value in values)
        text += f"{label.format(region)},,{sum(values)}\n"
    table = read_table(write(text + end))
    assert Cells(table, "y").numbers().tolist() == [1, 2.5, 4, 9, 8, 12]
    assert table.lines.tolist() == [2, 3, 4, 6, 8, 9]
    assert "subtotals are left out" in capsys.readouterr().err


def test_totals_may_stand_above_their_rows(write):
    table = read_table(write("sex,y\nTotal,3\nmen,1\nwomen,2\nTotal,9\nmen,4\nwomen,5\n"))
    assert Cells(table, "y").numbers().tolist() == [1, 2, 4, 5]


def test_a_brand_called_total_is_data(write, capsys):
    rng = np.random.default_rng(0)
    brands = [*rng.choice(["Total", "Shell", "Total Access"], 300), "Shell"]
    table = pd.DataFrame({"brand": brands, "pumps": rng.integers(4, size=301), "y": 1.5})
    assert len(read_table(write(table))) == 301
    assert "kept as data" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["lump sum", "total knee", "wrong subtotal on the bill"])
def test_a_small_count_that_equals_a_sum_is_chance(write, name):
    assert len(read_table(write(f"kind,n,y\na,1,3.5\na,1,4.1\n{name},2,3.3\na,4,8\n"))) == 4


def test_a_common_category_beside_a_column_of_mostly_ones_is_data(write):
    rng = np.random.default_rng(0)
    kinds = rng.choice(["total knee", "partial knee"], 500, p=[0.8, 0.2])
    table = pd.DataFrame({"kind": kinds, "sides": rng.choice([1, 2], 500, p=[0.85, 0.15])})
    assert len(read_table(write(table))) == 500


@pytest.mark.parametrize(("last", "noted"), [(55, True), (56, False)])
def test_a_total_without_a_label_gets_a_note(write, last, noted):
    table = read_table(write(pd.DataFrame({"x": range(11), "y": [*range(1, 11), last]})))
    notes = []
    training_set(table, table, ["y"], notify=notes.append)
    assert ["line 12 is the sum" in note for note in notes] == [True] * noted
