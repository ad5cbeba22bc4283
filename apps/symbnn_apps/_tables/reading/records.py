"""Splitting text files and workbooks into numbered rows of text."""

import datetime
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

from symbnn_apps._files.csv_rows import (
    SAMPLE_ROWS,
    SEPARATORS,
    Dialect,
    dialects,
    is_declaration,
    split_rows,
)
from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.source import Source
from symbnn_apps._tables.reading.spellings import cell_text, is_number
from symbnn_apps._tables.reading.table import quoted

Record = tuple[int, list[str]]  # The line or row number, and the cells.

MAX_LINE_CHARACTERS = 1_000_000


class Verbatim(str):
    """A row's first cell that stood in quotation marks or in a workbook, so is no comment."""


def text_records(source: Source, separator: str | None) -> tuple[str, Iterator[Record]]:
    """Returns a text file's separator (" " for any white space) and its rows."""
    dialect = _likeliest(dialects(source.opening, separator or SEPARATORS + " "))

    def records() -> Iterator[Record]:
        lines = source.lines(MAX_LINE_CHARACTERS)
        for row in split_rows(lines, dialect.separator, dialect.width, limit=MAX_LINE_CHARACTERS):
            cells, written, line, fault, is_bare = row
            if fault:
                raise InputError(f"{source.name}, line {line}: {fault}")
            if '"' in written and not is_bare and written.lstrip(" ").startswith('"'):
                cells[0] = Verbatim(cells[0])
            yield line, [] if line == 1 and is_declaration(row) else cells

    return dialect.separator, records()


def _likeliest(readings: list[Dialect]) -> Dialect:
    """Takes white space for the separator only where it parts numbers, and not words."""
    by_separator = {own.separator: own for own in readings}
    if len(readings) == 1:
        return readings[0]
    spaced, one_column = by_separator.pop(" "), by_separator[";"]
    best = next(iter(by_separator.values()))
    lines = [row.written for row in spaced.rows if row.cells]
    words = [word for line in lines[len(lines) // 2 :] for word in line.split()]
    # In "1,5 2,5" and "1 2<tab>3" every word is a number, and the other separator only seems one.
    fits = spaced.share >= best.share and (best.separator == "," or spaced.width > best.width)
    if fits and all(map(is_number, words)):
        return spaced
    if best.share >= min(0.5, spaced.share):
        return best if best.share else one_column
    return spaced if any(map(is_number, words)) else one_column


def workbook_records(
    stream: BinaryIO, source: str, sheet: str | None
) -> tuple[str, Iterator[Record]]:
    """Returns the name and the rows of `sheet`, or of the first sheet that holds a table."""
    import openpyxl

    damaged = InputError(f"{source} is not an xlsx workbook, or is cut short or damaged")

    def records(worksheet: Any) -> Iterator[Record]:
        worksheet.reset_dimensions()  # Some writers state a wrong size.
        try:
            for number, row in enumerate(worksheet.iter_rows(), 1):
                cells = [cell_text(_value(cell)) for cell in row]
                yield number, [Verbatim(cells[0]), *cells[1:]] if any(cells[1:]) else cells
        except Exception:  # openpyxl lets through whatever its parsers raise.
            raise damaged from None

    def holds_table(worksheet: Any) -> bool:
        rows = itertools.islice(records(worksheet), SAMPLE_ROWS)
        wide = [cells for _, cells in rows if sum(map(bool, cells)) > 1]
        return len(wide) > 1 and any(is_number(cell) for cells in wide for cell in cells)

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which are not read.
    try:
        book = openpyxl.load_workbook(io.BytesIO(stream.read()), read_only=True, data_only=True)
        sheets = {worksheet.title: worksheet for worksheet in book.worksheets}
        first = next(iter(sheets))
    except Exception:
        raise damaged from None
    if sheet is None:
        tables = [
            n for n, own in sheets.items() if own.sheet_state == "visible" and holds_table(own)
        ]
        sheet = tables[0] if tables else first
        if len(tables) > 1:
            note(f"{source}: reading sheet {quoted(sheet)}; --sheet chooses another")
    if sheet not in sheets:
        known = ", ".join(map(quoted, sheets))
        raise InputError(f"{source} has no sheet {quoted(sheet)}; it has {known}")
    return sheet, records(sheets[sheet])


def _value(cell: Any) -> Any:
    """Returns a workbook's value. openpyxl gives 27:30 in the format h:mm as a day of 1900."""
    value = cell.value
    if not isinstance(value, datetime.datetime) or not 1900 <= value.year < 1904:
        return value
    from openpyxl.utils.datetime import to_excel

    fields = set(re.sub(r'\[.*?\]|".*?"|\\.', "", cell.number_format).lower())
    is_duration = "y" not in fields and not fields.isdisjoint("hs")
    return datetime.timedelta(to_excel(value)) if is_duration else value
