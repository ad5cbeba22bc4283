"""Splitting text files and workbooks into numbered rows of text."""

import csv
import datetime
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.files import decode_chunks
from symbnn_apps._tables.reading.spellings import cell_text, is_number
from symbnn_apps._tables.reading.table import quoted

Record = tuple[int, list[str]]  # The line or row number, and the cells.

SAMPLE_ROWS = 200
MAX_LINE_CHARACTERS = 1_000_000


class Verbatim(str):
    """A row's first cell that stood in quotation marks or in a workbook, so is no comment."""


def text_records(
    stream: BinaryIO, source: str, encoding: str, separator: str | None
) -> tuple[str, Iterator[Record]]:
    """Returns a text file's separator (" " for any white space) and its rows."""
    lines = _lines(stream, source, encoding)
    sample = list(itertools.islice(lines, SAMPLE_ROWS))
    if sample and (declared := re.fullmatch(r"sep=([,;|\t])\s*", sample[0])):
        separator, sample[0] = separator or declared[1], "\n"
    separator = separator or _find_separator([line for line in sample if line.strip()])

    def records() -> Iterator[Record]:
        raw: list[str] = []  # The lines of the row that is being read.

        def noted() -> Iterator[str]:
            for line in itertools.chain(sample, lines):
                raw.append(line)
                yield line

        reader = _split(noted(), separator, strict=True)
        start = 1
        try:
            for cells in reader:
                if '"' in raw[0] and cells and raw[0].lstrip(" ").startswith('"'):
                    cells[0] = Verbatim(cells[0])
                yield start, cells
                start += len(raw)
                raw.clear()
        except csv.Error as error:
            raise InputError(
                f"{source}, line {start}: a quotation mark is out of place or a cell is too long "
                f"({error})"
            ) from None

    return separator, records()


def _lines(stream: BinaryIO, source: str, encoding: str) -> Iterator[str]:
    last = ""
    for chunk in decode_chunks(stream, source, encoding):
        *whole, last = lines = io.StringIO(last + chunk, newline="").readlines()
        if max(map(len, lines)) > MAX_LINE_CHARACTERS:
            raise InputError(f"{source} has a line of over {MAX_LINE_CHARACTERS:,} characters")
        yield from whole
    if last:
        yield last


def _split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """Returns the separator that splits the most lines into one number of cells."""

    def shape(separator: str) -> tuple[int, int]:
        try:
            widths = Counter(len(cells) for cells in _split(lines, separator) if len(cells) > 1)
        except csv.Error:
            return 0, 0
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    shapes = {separator: shape(separator) for separator in "\t;|, "}
    best = max("\t;|,", key=lambda separator: shapes[separator][0])
    count, width = shapes[best]
    # In "1,5 2,5" and "1 2<tab>3" every word is a number, and the other separator only seems one.
    words = [word for line in lines[len(lines) // 2 :] for word in line.split()]
    spaced = shapes[" "][0] >= count and (best == "," or shapes[" "][1] > width)
    if spaced and all(map(is_number, words)):
        return " "
    if 2 * count >= len(lines) or count >= shapes[" "][0]:
        return best if count else ";"
    return " " if any(map(is_number, words)) else ";"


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
