import bz2
import contextlib
import csv
import datetime
import gzip
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells, all_numbers
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.schema.training_set import training_set

VALUES = [[1204.5, 3, -0.25], [850.25, 2, 7], [2310, 5, 0.5]]
BODY = "1204.5,3,-0.25\n850.25,2,7\n2310,5,0.5\n"
CLEAN = "area,rooms,y\n" + BODY

SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces and tabs": CLEAN.replace(",", " \t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r").strip(),
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,\n,,\n" + CLEAN,
    "comments": "# Exported: 2025-03-09\n# by hand\n" + CLEAN + "# end\n",
    "groups": "House,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n  \n,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "totals": CLEAN + "Total,10,7.25\n",
    "totals and notes": CLEAN + "Total,10,7.25\nAverage,3,2\nSource: us,,\n",
    "wide comments": "# by Ann, Bob, and Cy\n" + CLEAN + "# old,6,9999\n",
    "Markdown": "| area | rooms | y |\n|:---|--:|---|\n|"
    + BODY.replace(",", "|").replace("\n", "|\n|"),
    "underlined": "area rooms y\n---- ----- ---\n" + BODY.replace(",", " "),
    "brackets": CLEAN.replace("-0.25", "(0.25)"),
    "thousands commas": CLEAN.replace("1204.5", '"1,204.5"').replace("2310", '"2,310"'),
    "thousands points": "area;rooms;y\n1.204,5;3;-0,25\n850,25;2;7\n2.310;5;0,5\n",
    "thousands spaces": CLEAN.replace("1204", "1\u00a0204"),
    "typography": CLEAN.replace("-", "−").replace("850", "８５０"),
    "exponents": CLEAN.replace("2310", "2.31E+03"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_clean_result(write, spelling):
    table = read_table(write(SPELLINGS[spelling]))
    assert table.names == ["area", "rooms", "y"]
    assert all_numbers(table).tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "Sales report\n" + BODY,
        "# area rooms y\n" + BODY.replace(",", " "),
        BODY.replace(",", " ").replace(".", ","),
        BODY.replace(",", ";").replace(".", ","),
        "1204.5 3\t-0.25\n850.25 2\t7\n2310 5\t0.5\n",
        "0,1,2\n" + BODY,
    ],
)
def test_columns_without_names_are_numbered(write, text):
    table = read_table(write(text))
    assert table.names == ["0", "1", "2"]
    assert all_numbers(table).tolist() == VALUES


def test_a_header_may_hold_numbers(write):
    assert read_table(write("900,902,fat\n" + BODY)).names == ["900", "902", "fat"]
    assert read_table(write("10m,20m,50m\n" + BODY)).names == ["10m", "20m", "50m"]
    assert read_table(write("2021,2022,2023\n" + BODY)).names == ["2021", "2022", "2023"]
    years = write("2003,2013,2023\n" + BODY)
    with pytest.raises(InputError, match=r"no header was found.*--header-line"):
        read_table(years).find("2023")
    assert all_numbers(read_table(years, header_line=1)).tolist() == VALUES


def test_a_last_row_called_average_is_data(write):
    assert len(read_table(write("quality,y\nGood,1\nGood,2\nAverage,3\n"))) == 3


def test_lines_are_counted_through_quoted_line_ends(write):
    table = read_table(write('note,y\n"two\nlines",1\n\nplain,2\n'))
    assert table.column("note").tolist() == ["two\nlines", "plain"]
    assert table.lines.tolist() == [2, 5]
    assert table.empty_lines == [4]


def test_empty_columns_and_rows(inputs):
    table = read_table(inputs / "empty_columns_rows.csv")
    assert (len(table), len(table.names)) == (6, 5)
    data = training_set(table, table, ["heat"], drop=["cool"])
    assert data.inputs.dense.shape == (6, 3)
    assert data.y.mean() == pytest.approx(20.0)


def test_semicolons_bom_and_a_missing_value(inputs):
    table = read_table(inputs / "semicolon_bom_missing.csv")
    assert table.names == ["salt level", "cellar days", "score"]
    with pytest.raises(InputError, match=r"line 4, column 'cellar days': '\?'"):
        training_set(table, table, ["score"])
    assert training_set(table, table, ["score"], missing="drop").y.ravel().tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        (b"\x7fELF\x00\x01", "binary"),
        ("a,ü\n1,2\n".encode("cp1252"), "byte 2 .*--encoding"),
        (CLEAN + "1,2\n", "line 5: expected 3 columns, found 2"),
        (CLEAN + "1,2,3,4\n", "line 5: expected 3 columns, found 4"),
        ("a,b,c\n1,5,2,5\n3,5,4,5\n", "line 2: expected 3 columns, found 4"),
        (CLEAN + '1,"2,3\n4,5,6\n', "line 5: has a stray quotation mark"),
        ("a,b,a\n1,2,3\n", "2 columns called 'a'"),
        (b"PK\x03\x04 cut short", "not an xlsx workbook"),
        (bz2.compress(CLEAN.encode()), "archive other than gzip; unpack it"),
        (b"\xd0\xcf\x11\xe0\0", "other Office file; save it as"),
        pytest.param("1," * 2000 + "1\n", "2,001 columns; the limit is 2,000", id="wide"),
        pytest.param("1," * 600_000, "line 1 is over the limit of 1,000,000 characters", id="long"),
    ],
)
def test_refusals_name_their_cause(write, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(write(content))


def test_json_is_refused_as_json(write):
    with pytest.raises(InputError, match=r"\.jsonl files are not read; save the table as CSV"):
        read_table(write('{"area": 1, "y": 2}\n', "rows.jsonl"))


def test_row_limit(write, monkeypatch):
    monkeypatch.setattr("symbnn_apps._tables.reading.table.MAX_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        read_table(write(CLEAN))


@pytest.mark.parametrize("codec", ["cp1252", "utf-16", "utf-8-sig"])
def test_other_encodings_and_gzip(write, codec):
    data = "ü\ty\n1\t2\n".encode(codec)
    for path in (write(data), write(gzip.compress(data), "t.csv.gz")):
        assert read_table(path, encoding="cp1252").names == ["ü", "y"]


def test_a_long_file_keeps_its_order(write):
    values = np.arange(200_000).reshape(-1, 2)
    table = read_table(write("a,b\r\n" + "".join(f"{a},{b}\r\n" for a, b in values.tolist())))
    assert np.array_equal(all_numbers(table), values)
    assert table.lines[-1] == 100_001


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported for the auditors"])
    sheet = book.create_sheet("Data")
    for row in (
        [None, "Sales"],
        [],
        [None, "day", "size", "y"],
        [None, datetime.date(1970, 1, 3), 1.234, 1],
        [None, datetime.datetime(1970, 1, 4, 12), "2,5", "#DIV/0!"],
    ):
        sheet.append(row)
    book.save(tmp_path / "book.XLSX")
    table = read_table(tmp_path / "book.XLSX")
    assert table.names == ["day", "size", "y"]
    assert Cells(table, "day").days(None)[0].tolist() == [2, 3.5]
    assert Cells(table, "size").numbers().tolist() == [1.234, 2.5]
    assert "(sheet Data), row 5, column 'y': '#DIV/0!'" in Cells(table, "y").describe(1)
    with pytest.raises(InputError, match="no sheet 'Sums'; it has 'Sheet', 'Data'"):
        read_table(tmp_path / "book.XLSX", sheet="Sums")


PIECES = [*',;\t|" \n\r#.-', "y", "a", "1", "2.5", "1,234", "1e999", "?", "$3", "1/2/2024", "Total"]


@given(
    st.binary()
    | st.text().map(str.encode)
    | st.lists(st.sampled_from(PIECES), max_size=60).map(lambda pieces: "".join(pieces).encode()),
    st.sampled_from([b"", b"a,y\n1,2\n3,4\n"]),
    st.sampled_from(["refuse", "drop", "fill"]),
)
@example(b"#\n1,2\n#", b"", "drop")
def test_any_file_gives_finite_arrays_or_our_error(tmp_path_factory, content, start, missing):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(start + content)
    with contextlib.suppress(InputError):
        table = read_table(path)
        data = training_set(table, table, table.names[-1:], missing=missing)
        assert np.isfinite(data.inputs.dense).all() and np.isfinite(data.y).all()


@given(
    st.lists(
        st.tuples(st.text(',;|" abcé\n'), st.floats(-1e30, 1e30), st.integers(-9999, 9999)),
        min_size=2,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, separator):
    rows = [(f"x{note}", number, count) for note, number, count in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("note", "number", "count"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    table = read_table(path, decimal=".")
    found = [table.column("note"), *(Cells(table, name).numbers() for name in table.names[1:])]
    assert list(zip(*found, strict=True)) == rows
