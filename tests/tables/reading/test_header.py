import pytest

from symbnn_apps._tables.reading.reader import read_table


@pytest.mark.parametrize("units", ["m2,,EUR", "[m²],-,(k€)", "1/s,name,%", ",,EUR", "[m],name,"])
def test_a_row_of_units_is_left_out_with_a_note(write, capsys, units):
    table = read_table(write(f"area,side,y\n{units}\n50,north,3\n60,south,4\n70,north,5\n"))
    assert table.names == ["area", "side", "y"] and table.lines.tolist() == [3, 4, 5]
    assert "line 2 is left out, as it gives units" in capsys.readouterr().err


@pytest.mark.parametrize(
    "row", ["big,north,3", "big,north,", "n.d.,,n.d.", "--,--,--", "50 m2,,3 EUR"]
)
def test_a_first_row_with_wrong_cells_is_not_taken_for_units(write, row):
    assert len(read_table(write(f"area,side,y\n{row}\n50,north,3\n60,south,4\n70,east,5\n"))) == 4


@pytest.mark.parametrize(
    "text",
    [
        '"a" "y"\n"Fiat 128" 1.5 3\n"Volvo" 2.5 4\n',
        '"a","y"\n"7",1.5,3\n"9",2.5,4\n',
        "a\ty\n1\t1.5\t3\n2\t2.5\t4\n",
    ],
)
def test_r_s_row_labels_are_not_used(prepared, text):
    data = prepared(text)
    assert data.schema.left_out == {"unnamed 0": "row labels"}
    assert (data.schema.columns[0].centre, data.y.ravel().tolist()) == (2, [3, 4])


def test_a_cell_may_start_with_a_hash(write, capsys):
    table = read_table(write('id,y\na,1\n"# b",2\n# 3,3\n# old,4\nc,5\nd,6\ne,7\n'))
    assert table.column("id").tolist() == ["a", "# b", "# 3", "c", "d", "e"]
    assert "left out as comments: 1, the first in line 5" in capsys.readouterr().err


@pytest.mark.parametrize("row", ["<5,,<1", "error,north,error", "inf,,-inf"])
def test_a_first_row_of_failed_measurements_is_data(write, row):
    text = f"area,side,y\n{row}\n50,south,3\n60,north,4\n70,south,5\n80,north,6\n"
    assert len(read_table(write(text))) == 5


@pytest.mark.parametrize(
    "text",
    [
        'Sales, final\n"name","a","y"\n"Al",1,3\n"Bo",2,4\n"Cy",3,6\n',
        'My data\n"a" "y"\n"1" 1 3\n"2" 2 4\n"3" 3 6\n',
    ],
)
def test_a_title_that_is_one_cell_short_is_not_r_s_header(write, text):
    table = read_table(write(text))
    assert (table.names[1:], table.column("y").tolist()) == (["a", "y"], ["3", "4", "6"])
