"""A long table is read a block at a time, with the results and messages of a short one."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from table_fixtures import table_of

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.reading.spool import in_blocks
from symbnn_apps._tables.schema.encoding import encode, encode_in_blocks

KINDS = [
    (["1", "2.5", "3"], ["1.234", "1,234", "1.234,5", "2,5", "2.5", "7", "true", "", "x"]),
    (["2024-01-05", "2024-03-01"], ["01/02/2024", "25/02/2024 08:00", "02/25/2024", "2024-01-09"]),
    (["a", "b", "a", "b"], ["a", "b", "c", "", "Subtotal"]),
]


@given(st.lists(st.integers(0, 9)), st.integers(1, 7))
def test_blocks_keep_every_row_in_order(lengths, size):
    rows = np.arange(sum(lengths))
    found = list(in_blocks(np.split(rows, np.cumsum(lengths, dtype=int)), size))
    assert [list(b) for b in found] == [list(rows[i : i + size]) for i in range(0, len(rows), size)]


@pytest.mark.parametrize(("mark", "other"), [(".", "0.5"), (",", "0,5")])
def test_a_late_million_shows_that_the_mark_is_for_thousands(mark, other, write, monkeypatch):
    monkeypatch.setattr("symbnn_apps._tables.reading.table.BLOCK_ROWS", 2)
    monkeypatch.setattr("symbnn_apps._tables.reading.reader.SAMPLE_ROWS", 3)
    cells = ["1 234", "2 500", "3 000", "1 234 567"]
    rows = "".join(f"{cell.replace(' ', mark)};{other}\n" for cell in cells)
    blocks = read_table(write("x;y\n" + rows)).blocks("x")
    found = [Cells(block, "x").numbers().tolist() for block in blocks]
    assert found == [[1234, 2500], [3000, 1234567]]


@pytest.mark.parametrize(("training", "spellings"), KINDS)
@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_blocks_change_no_value_and_no_message(training, spellings, prepared, write, data):
    schema = prepared(table_of(training)).schema
    cells = data.draw(st.lists(st.sampled_from(spellings), min_size=3, max_size=7))
    missing = data.draw(st.sampled_from(["refuse", "drop", "fill"]))
    path = write(table_of(cells, data.draw(st.sampled_from(";\t"))))

    def outcome(rows):
        notes = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("symbnn_apps._tables.reading.table.BLOCK_ROWS", rows)
            patch.setattr("symbnn_apps._tables.reading.spool._BYTES_IN_MEMORY", rows)
            table = read_table(path, header_line=1)
            try:
                if rows > len(cells):
                    blocks = [encode(schema, table, missing, "average", notes.append)]
                else:
                    blocks = [*encode_in_blocks(schema, table, missing, "average", notes.append, 3)]
            except InputError as error:
                return str(error)
        return np.vstack(
            [np.column_stack([*own, usable]) for own, usable in blocks]
        ).tolist(), notes

    assert repr(outcome(2)) == repr(outcome(100))  # A dropped row's NaN equals no other.
