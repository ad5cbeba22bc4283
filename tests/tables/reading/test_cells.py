import numpy as np
import pytest
from table_fixtures import table_of

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.reader import read_table


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["1.234", "5"], ";"),
        (["1,234", "5"], "\t"),
        (['"1,234"', "5"], ","),
        (["1.234", "950"], ","),
        (["1.234", "950"], "\t"),
    ],
)
def test_ambiguous_numbers_need_an_option(write, cells, separator):
    path = write(table_of(cells, separator))
    with pytest.raises(InputError, match=r"line 2, column 'x'.*--decimal"):
        Cells(read_table(path), "x").numbers()
    found = {Cells(read_table(path, decimal=mark), "x").numbers()[0] for mark in ".,"}
    assert found == {1.234, 1234}


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["$1", "$2.50", "-$3"], ("number", "$")),
        (["1 kg", "2,5 kg", "3kg"], ("number", "kg")),
        (["1st", "2nd", "3rd", "3rd", "3rd"], ("category", "")),
        (["1_1", "1_2", "2_1"], ("category", "")),
        (["1", "2", "about 3"], ("number", "")),
        (["NA", "NA", "1.5"], ("number", "")),
        (["08:30", "17:00"], ("time", "m:ss")),
        (["8:30 AM", "5:00 PM"], ("time", "")),
        (["08:30", "24:01"], ("number", "m:ss")),
        (["40 m2", "50 m2", "60 m2"], ("number", "m2")),
        (["1A", "2A", "3A", "2B"], ("category", "")),
        (["40 m²", "50 m²", "(60 m²)"], ("number", "m²")),
        ([*range(30), *["None"] * 50], ("number", "")),
        (["", "?"], ("empty", "")),
    ],
)
def test_kinds(write, cells, kind):
    assert Cells(read_table(write(table_of(cells))), "x").kind() == kind


@pytest.mark.parametrize("training", ["True False", "yes no", "T F", "1 0", "WAHR FALSCH"])
@pytest.mark.parametrize("cells", ["TRUE FALSE", "1 0", "1.0 0.0"])
def test_truth_is_read_however_it_is_written(reread, training, cells):
    known = 2 * training.split()
    assert reread(known, cells.split()) == reread(known, training.split())


def test_a_stray_truth_is_no_number(reread):
    np.testing.assert_equal(reread([5, 6], [7, "true"]), [7, np.nan])


def test_a_unit_may_be_singular(reread):
    cells = ["1 day", "2 days", "3 days", "5 days"]
    assert reread(cells, cells) == [1, 2, 3, 5]
    np.testing.assert_equal(reread(["2 ms", "3 ms", "5 ms"], ["2 ms", "1 m"]), [2, np.nan])


def test_only_a_decimal_point_elsewhere_settles_points_beside_hundreds(write):
    with pytest.raises(InputError, match="--decimal"):
        Cells(read_table(write('x,y\n1.234 €,"1,5"\n950 €,2\n')), "x").numbers("€")
    assert Cells(read_table(write("x,y\n1.234,1.5\n950,2\n")), "x").numbers()[0] == 1.234


@pytest.mark.parametrize(
    "cells",
    [
        ["1234567.50-", "2.50-", "3"],
        ["–1234567.5", "–2.5", "3"],
        ["-12,34,567.50", "-2.50", "3"],
        ["-R$ 1.234.567,50", "R$ -2,50", "R$ 3,00"],
        ["CHF -1’234’567.50", "CHF -2.50", "CHF 3.00"],
    ],
)
def test_signs_and_currencies_of_other_countries(reread, cells):
    assert reread(cells, cells) == [-1234567.5, -2.5, 3]
