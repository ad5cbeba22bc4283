"""Rows that sum up other rows, and so are not data."""

import contextlib
import re
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.records import Record
from symbnn_apps._tables.reading.table import Table

_ABROAD = (
    *("totaal", "ergebnis", "suma", "summa", "razem", "celkem", "toplam", "итог", "всего"),
    *("合計", "総計", "小計", "合计", "总计", "小计", "합계"),
)
STEMS = ("total", "sum", "gesamt", *_ABROAD)  # A column without any holds no total's label.
_TOTAL = re.compile(r"((grand |sub[- ]?)?totals?|sum):?", re.I)
_NAMED_TOTAL = re.compile(
    "|".join([r"\b((sub)?total[es]?|sum|(zwischen|gesamt)?summe|gesamt)\b", *_ABROAD]), re.I
)
_SURE_TOTAL = re.compile(r"^(grand |sub[- ]?)totals?\b|\b(grand |sub[- ]?)totals?\W*$", re.I)
_SUMMARY = re.compile(r"(average|mean|median|min|max|count):?", re.I)
_KEPT = "rows called Total are kept as data, as they are not sums of their neighbours"
_MOST_FOOTER_ROWS = 8
_SMALL_COUNT = 20


def without_footer(source: str, word: str, records: Iterator[Record]) -> Iterator[Record]:
    """Leaves out a row of totals at the end, with the summaries and footnotes below it."""

    def first_cell(record: Record) -> str:
        return next(cell.strip() for cell in record[1] if cell.strip())

    def is_footer(record: Record) -> bool:
        is_note = sum(bool(cell.strip()) for cell in record[1]) == 1 < len(record[1])
        return is_note or any(words.fullmatch(first_cell(record)) for words in (_TOTAL, _SUMMARY))

    last: deque[Record] = deque()
    for record in records:
        last.append(record)
        if len(last) > _MOST_FOOTER_ROWS:
            yield last.popleft()
    tail = list(last)
    for index, record in enumerate(tail):
        if index and _TOTAL.fullmatch(first_cell(record)) and all(map(is_footer, tail[index:])):
            note(f"{source}: the table ends above the totals in {word} {record[0]}")
            return
        yield record


def without_subtotals(table: Table, labelled: Sequence[str]) -> Table:
    """Leaves out the subtotals whose labels are in the `labelled` columns.

    "Total" may also be a category, so a row goes only if the sums bear its label out.
    """
    marked, sure, plain = np.zeros((3, len(table)), bool)
    for name in labelled:
        found = np.hstack([_total_labels(block.column(name)) for block in table.blocks(name)])
        for rows, own in zip((marked, sure, plain), found, strict=True):
            rows |= own
    if marked.all() or not marked.any():
        return table
    for name in table.names:
        cells = Cells(table, name)
        with contextlib.suppress(InputError):  # Raised again later, if the column is used.
            kind, unit = cells.kind()
            if kind == "number":
                sure |= _are_sums(np.nan_to_num(cells.numbers(unit)), marked)
    for rows, what in ((sure, "subtotals are left out"), (plain & ~sure, _KEPT)):
        if rows.any():
            first = f"{table.line_word} {table.lines[int(rows.argmax())]}"
            note(f"{table.source}: {what}: {rows.sum():,}, the first in {first}")
    return table.take(~sure)


def ends_in_total(values: np.ndarray) -> bool:
    """Tells whether the last row sums the others, and is too large to do so by chance."""
    others, last = np.nan_to_num(values[:-1]), values[-1]
    is_large = np.abs(last) > 3 * np.abs(others).max(axis=0, initial=0)
    return bool((is_large & np.isclose(last, others.sum(axis=0), rtol=1e-3, atol=0)).any())


def _total_labels(cells: np.ndarray) -> np.ndarray:
    """Tells which cells may name a total, which surely do, and which say nothing else."""
    codes, texts = pd.factorize(cells)
    tests = (_NAMED_TOTAL.search, _SURE_TOTAL.search, _TOTAL.fullmatch)
    return np.array([[bool(test(text.strip())) for text in texts] for test in tests])[:, codes]


def _are_sums(values: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Tells which marked rows hold the sum of the block above, the block below, or all rows."""
    data, block = np.where(marked, 0, values), np.cumsum(marked)
    sums, counts = np.bincount(block, data), np.bincount(block, data != 0)
    above, below = (
        np.isclose(values[marked], own, rtol=1e-3, atol=0) & (own != 0)
        for own in (sums[:-1], sums[1:])
    )
    found = np.isclose(values[marked], data.sum(), rtol=1e-6, atol=0) & (np.count_nonzero(data) > 2)
    for matches, terms in ((above, counts[:-1]), (below, counts[1:])):
        # Matches may be chance where a block is a single row, or most longer ones do not match.
        telling = values[marked][matches & (terms > 1)]
        is_chance = len(telling) < 2 and np.isin(telling, range(_SMALL_COUNT)).all()
        if not is_chance and 2 * len(telling) >= np.count_nonzero(terms > 1):
            found |= matches
    rows = marked.copy()
    rows[marked] = found & (values[marked] != 0)
    return rows
