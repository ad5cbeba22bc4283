"""Finding the table in a file: its rows and columns, without what surrounds them."""

import array
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from symbnn_apps._files.csv_rows import SAMPLE_ROWS
from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.source import opened
from symbnn_apps._tables.reading import parquet, totals
from symbnn_apps._tables.reading.header import Sample, is_comment
from symbnn_apps._tables.reading.records import Record, text_records, workbook_records
from symbnn_apps._tables.reading.spellings import (
    decimal_marks,
    is_ambiguous,
    is_number,
    split_unit,
    tidy,
)
from symbnn_apps._tables.reading.spool import Spool
from symbnn_apps._tables.reading.table import Table, check_names, check_rows

_OTHER_FORMATS = "xls ods numbers zip arrow feather orc avro json jsonl html"
NOT_READ = tuple(f".{name}" for name in _OTHER_FORMATS.split())
_ROWS_IN_PIECE = 320  # Few enough to stay in the cache, and to spare the garbage collector.


def read_table(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    sheet: str | None = None,
    header_line: int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Table:
    """Reads a CSV, TSV, white-space, xlsx or Parquet table. What is None is found from the file.

    Args:
        path: The file, or a folder of Parquet files.
        encoding: Encoding of a text file.
        separator: The character between cells, or " " for any run of spaces and tabs.
        sheet: Name of a workbook's sheet.
        header_line: Line of the column names, counting from 1, or 0 if there are none.
        decimal: The decimal mark, "." or ",".
        dates: "day-first", "month-first" or "year-first", for dates like 01/02/24.

    Raises:
        InputError: The file holds no table, or its rows differ in length.
    """
    source, suffix = str(path), Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix in NOT_READ:
        raise InputError(
            f"{source}: {suffix} files are not read; save the table as CSV, xlsx or Parquet"
        )
    if Path(path).is_dir():
        return _read_parquet(path, decimal, dates)
    with opened(path, encoding) as file:
        if parquet.is_parquet(path) or file.is_parquet:
            return _read_parquet(path, decimal, dates)
        is_workbook = suffix == ".xlsx" or file.head.startswith(b"PK\x03\x04")
        if is_workbook:
            sheet, records = workbook_records(file.stream, source, sheet)
            source = f"{source} (sheet {sheet})"
        else:
            file.refuse_unreadable()
            separator, records = text_records(file, separator)
        empty: list[int] = []
        filled = _filled_records(records, empty)
        sample = list(itertools.islice(filled, SAMPLE_ROWS + (header_line or 0)))
        if not sample:
            raise InputError(f"{source} is empty")
        table = _assemble(source, sample, filled, header_line, is_workbook)

    table.likely_decimal = _likely_decimal(sample, separator)
    table.decimal, table.dates = decimal, dates
    table = totals.without_summaries(table)
    table.empty_lines = [line for line in empty if table.lines[0] < line < table.lines[-1]]
    return table


def _read_parquet(path: PathLike, decimal: str | None, dates: str | None) -> Table:
    table = parquet.read_parquet(path)
    table.decimal, table.dates = decimal, dates  # For its columns of text.
    return table


def _filled_records(records: Iterable[Record], empty: list[int]) -> Iterator[Record]:
    for record in records:
        if any(map(str.strip, record[1])):
            yield record
        else:
            empty.append(record[0])


def _likely_decimal(sample: list[Record], separator: str | None) -> str | None:
    """Returns the decimal mark that a file's first rows suggest, if they suggest one."""
    rows = [[split_unit(tidy(cell))[0] for cell in cells] for _, cells in sample]
    marks = decimal_marks(itertools.chain(*rows))
    if marks and separator != ",":
        return marks.pop() if len(marks) == 1 else None
    if "." in marks:
        return "."
    # Commas and tabs part cells in every country, and 1.234 beside 950 may well be thousands.
    for column in itertools.zip_longest(*rows, fillvalue=""):
        unsure = "".join(filter(is_ambiguous, column))
        has_hundreds = any(len(cell) == 3 and cell.isdigit() for cell in column)
        if ("," in unsure and separator != ",") or ("." in unsure and has_hundreds):
            return None
    return None if separator == ";" else "."


def _assemble(
    source: str,
    sample: list[Record],
    rest: Iterator[Record],
    header_line: int | None,
    is_workbook: bool,
) -> Table:
    word = "row" if is_workbook else "line"
    if is_workbook:  # A workbook's rows end at their last value.
        width = max(_filled_width(cells) for _, cells in sample)
        sample = [(number, _padded(cells, width)) for number, cells in sample]
    else:
        width = Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0][0]
    check_names(source, [str(index) for index in range(width)])

    top = Sample([cells for _, cells in sample], width)
    if header_line is None:
        start, has_header = top.find_start()
        if start:
            note(f"{source}: the table starts at {word} {sample[start][0]}")
        if has_header and any(is_number(tidy(cell)) for cell in sample[start][1]):
            advice = "if it holds values, give --header-line 0"
            note(f"{source}: {word} {sample[start][0]} is taken for the header; {advice}")
    else:
        has_header = header_line > 0
        start = next((i for i, record in enumerate(sample) if record[0] == header_line), 0)
        if has_header and sample[start][0] != header_line:
            raise InputError(f"{source}: {word} {header_line} is empty, so it is not the header")
    header = [tidy(cell) for cell in sample[start][1]] if has_header else [""] * width
    if has_header and top.lacks_label_name(start):
        note(f"{source}: the header is one name short, so each row's first cell is its label")
        header.insert(0, "")
    if has_header and top.are_units(start + 1):
        start += 1
        note(f"{source}: {word} {sample[start][0]} is left out, as it gives units and no values")
    if has_header and top.is_rule(start + 1):
        start += 1
        note(f"{source}: {word} {sample[start][0]} is left out, as it only underlines the header")
    least = _filled_width(header if has_header else max((c for _, c in sample), key=_filled_width))

    hashed = sum(is_comment(cells, width) for _, cells in sample if len(cells) == width)
    commented_out: list[int] = []

    def rows() -> Iterator[Record]:
        for number, cells in itertools.chain(sample[start + has_header :], rest):
            if cells[0].startswith(("#", "`")) and is_comment(cells, width):
                if len(cells) != width:
                    continue
                if 2 * hashed <= len(sample) and not top.is_numbered(cells):
                    commented_out.append(number)
                    continue
            if len(cells) != len(header):
                is_short = len(cells) < min(least, len(header)) and not is_workbook
                if is_short or _filled_width(cells) > len(header):
                    raise InputError(
                        f"{source}, {word} {number}: expected {len(header)} columns, "
                        f"found {len(cells)}"
                    )
                cells = _padded(cells, len(header))
            yield number, cells

    packed = _Packed(source, rows())
    if commented_out:
        note(
            f"{source}: rows that start with # are left out as comments: {len(commented_out):,}, "
            f"the first in {word} {commented_out[0]}; put the cell in quotation marks to keep one"
        )
    used = sorted(packed.used)
    if has_header:
        named = {
            i: name or f"unnamed {i}" for i, name in enumerate(header) if name or i in packed.used
        }
    else:
        named = {i: str(i - used[0]) for i in range(used[0], used[-1] + 1)}
    check_names(source, list(named.values()))
    kept = list(named)

    def pieces(index: int) -> Iterator[np.ndarray]:
        return packed.pieces(kept[index])

    def load(index: int) -> np.ndarray:
        return np.concatenate([*pieces(index)])

    return Table(source, list(named.values()), load, packed.lines, word, has_header, pieces=pieces)


def _filled_width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


class _Packed:
    """Rows of text, regrouped by column and kept in a `Spool`.

    Attributes:
        lines: Each row's number.
        used: The indices of the columns that hold anything.
    """

    def __init__(self, source: str, records: Iterable[Record]) -> None:
        self._spool, self._edges = Spool(), []
        self.used: set[int] = set()
        lines = array.array("I")
        while block := list(itertools.islice(records, _ROWS_IN_PIECE)):
            numbers, rows = zip(*block, strict=True)
            lines.extend(numbers)
            check_rows(source, len(lines))
            texts = ["\0".join(cells) for cells in zip(*rows, strict=True)]
            self.used.update(index for index, text in enumerate(texts) if text.strip("\0 "))
            encoded = [text.encode(errors="surrogatepass") for text in texts]
            start, _ = self._spool.append(b"".join(encoded))
            self._edges.append(np.cumsum([start, *map(len, encoded)]))
        if not lines:
            raise InputError(f"{source} has no rows of values")
        self.lines = np.asarray(lines)

    def pieces(self, index: int) -> Iterator[np.ndarray]:
        """Yields a column's cells."""
        for edges in self._edges:
            data = self._spool.read(edges[index], edges[index + 1] - edges[index])
            yield np.array(data.decode(errors="surrogatepass").split("\0"), dtype=object)
