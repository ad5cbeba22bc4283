import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from symbnn_apps._files.csv_rows import find_dialect, split_rows

SEPARATOR = st.sampled_from(",;\t|")


@given(st.text('ab" ,;\t|\r\n', max_size=60), SEPARATOR, st.integers(0, 3))
def test_the_rows_of_any_text_add_up_to_it_and_know_where_their_cells_lie(text, separator, width):
    rows = [*split_rows(io.StringIO(text, newline=""), separator, width)]
    assert "".join(row.written for row in rows) == text
    for row in rows:
        for cell, (start, end, is_quoted) in zip(row.texts(), row.extents(), strict=True):
            assert row.written[start:end] == (cell.replace('"', '""') if is_quoted else cell)


@given(st.lists(st.lists(st.text('ab" ,;\t|\n'), min_size=3, max_size=3), max_size=8), SEPARATOR)
def test_what_a_csv_writer_wrote_is_found_and_read_back(rows, separator):
    rows, out = [["id", "name", "note"], *rows], io.StringIO()
    csv.writer(out, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    dialect = find_dialect(out.getvalue())
    assert (dialect.separator, dialect.width) == (separator, 3)
    assert [row.texts() for row in dialect.rows] == rows


@pytest.mark.parametrize(
    ("text", "separator", "width"),
    [
        ("name\nAnn\nLee, Bo\nCy\n", "\t", 1),
        ("sep=;\na,b;c\nd,e;f\n", ";", 2),
        ("Report, 2024\n\na;b\n1,5;2,5\n3;4\n", ";", 2),
        ('id,text\n1,"' + "a;b\n" * 500 + '"\n', ",", 2),
        ('id\ttext\n1\t"Go," he said\n2\t"No," I said\n', "\t", 2),
    ],
)
def test_dialects_are_found_without_any_columns_name(text, separator, width):
    dialect = find_dialect(text)
    assert (dialect.separator, dialect.width) == (separator, width)
