import pytest
from hypothesis import given
from hypothesis import strategies as st

from symbnn_apps._tables.writer import as_text


@given(st.text("=+-@\t\r\n 1.A＝") | st.text())
def test_only_a_number_may_start_like_a_formula(cell):
    if (text := as_text(cell)).strip().startswith(tuple("=+-@＝")) or text.startswith(("\t", "\r")):
        float(text.replace(" ", ""))


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("a;=1+1", "a;'=1+1"),
        ("a\t=1+1|@b", "a\t'=1+1|'@b"),
        ('a; "=1+1', "a;' \"=1+1"),
        ("a;-5;b - c", "a;-5;b - c"),
        ("−0.4", "−0.4"),
        ("−0.4+1", "'−0.4+1"),
        ("two\r\nlines\rmore", "two\nlines\nmore"),
        ("a\r\n=1+1", "a\n'=1+1"),
    ],
)
def test_no_piece_of_a_cell_is_a_formula(cell, written):
    assert as_text(cell) == written


@pytest.mark.parametrize("form", ["{}", "{} kg", "{}%"])
@pytest.mark.parametrize("minus", "-−")
def test_a_copied_number_reads_as_its_original(reread, form, minus):
    cells = [form.format(number).replace("-", minus) for number in (-1.5, 2, -3, 4)]
    assert reread(cells, [*map(as_text, cells)]) == [-1.5, 2, -3, 4]
