"""Leaving out the rows of a table that sum up other rows. The numbers decide, and no label does."""

import collections
import contextlib
from collections.abc import Iterator

import numpy as np

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._tables.reading import coincidence
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.table import Table

_SURE, _POSSIBLE = 1e-3, 0.02  # Chances that real rows would fit as well.
_MISFIT = 100.0  # Multiplies the chance for a number that sums up nothing, as a ratio may not.
_FURTHER_ROW = 10.0  # Likewise for each summary below a first one that is no total.
_SET_APART = 0.1  # Likewise for a total with a label or a gap in a column that is otherwise full.
_LAST_ROWS = 8
_MOST_COLUMNS = 64
_TELLING_ROWS = 500  # Those that show whether a column holds numbers.
_PLAIN_COLUMNS = 4  # After so many full columns without a sign of a summary, the search ends.


def without_summaries(table: Table) -> Table:
    """Leaves out totals, averages and subtotals, and notes them and any doubtful ones."""
    while len(table) > 2:
        found = [*_candidates(table)]
        least = min((chance for _, chance, _ in found), default=1.0)
        if least > _POSSIBLE:
            break
        sure = [
            rows for rows, chance, fits in found if fits and chance <= min(_SURE, _MISFIT * least)
        ]
        # Of readings that are about as good, the one that keeps the most rows.
        rows = min(sure, key=len) if sure else min(found, key=lambda own: own[1])[0]
        which = f"{len(rows):,}, the first in {table.line_word} {table.lines[rows.min()]}"
        if not sure:
            note(f"{table.source}: rows that may sum up others are kept as data: {which}")
            break
        note(f"{table.source}: rows that total or average others are left out: {which}")
        table = table.take(~np.isin(np.arange(len(table)), rows))
    return table


def _candidates(table: Table) -> Iterator[tuple[np.ndarray, float, bool]]:
    """Yields sets of rows, with their chance and whether they may be left out."""
    size, plain = len(table), 0
    ends, set_apart = collections.defaultdict(list), set()
    chains: dict[tuple[bool, tuple[int, ...]], float] = collections.defaultdict(lambda: 1.0)
    for values in _columns_of_numbers(table):
        step, gaps = coincidence.grid_step(values), np.isnan(values)
        # A total may also stand first.
        as_total = 1.0 if gaps[0] else coincidence.of_sum(values[:0:-1], values[0], step)
        found = {range(1): np.full((2, 1), as_total)}
        for start in range(max(2, size - _LAST_ROWS), size):
            data, below = np.split(values, [start])
            found[range(start, size)] = coincidence.of_summaries(data, below, step)
        for span, chances in found.items():
            ends[span].append(chances)
            if gaps[span.start] and gaps.sum() == gaps[span].sum():
                set_apart.add(span)
        least = min(chances.min() for chances in found.values())
        for order, spare in ((np.arange(size), _LAST_ROWS), (np.arange(size)[::-1], 1)):
            rows, chance, is_whole = coincidence.of_subtotals(values[order], step, spare)
            if rows:
                chains[is_whole, tuple(order[rows])] *= chance
                least = min(least, chance)
        plain += least > _POSSIBLE and not gaps.any()
        if plain == _PLAIN_COLUMNS:
            break
    for (is_whole, chain), chance in chains.items():
        # Among so many places to start and to stop, a broken chain is easily luck.
        yield np.array(chain), chance * _MISFIT ** (plain + 2 * (not is_whole)), is_whole
    for span, columns in ends.items():
        as_sums, as_others = np.stack(columns, axis=-1)
        best = np.minimum(as_sums, as_others)
        # A real row may have gaps that were filled with the means, but it never holds a sum.
        fits = np.isfinite(best).all(axis=1) | (as_sums < 1).any(axis=1)
        chance = np.where(np.isinf(best), _MISFIT, best).prod()
        if (as_sums[0] < 1).any():
            chance *= _SET_APART if span in set_apart else 1
        else:
            chance *= _FURTHER_ROW ** (len(span) - 1)
        yield np.array(span), chance, fits.all()


def _columns_of_numbers(table: Table) -> Iterator[np.ndarray]:
    half, top = _MOST_COLUMNS // 2, np.clip(len(table) - _LAST_ROWS, 3, _TELLING_ROWS)
    for name in dict.fromkeys(table.names[:half] + table.names[-half:]):
        with contextlib.suppress(InputError):  # Raised again later, if the column is used.
            first = next(table.blocks(name))  # Labels at its end must not sway a short column.
            kind, unit = Cells(first.take(np.arange(len(first)) < top), name).kind()
            if kind == "number":
                yield np.hstack([Cells(block, name).numbers(unit) for block in table.blocks(name)])


def ends_in_total(values: np.ndarray) -> bool:
    """Tells whether the last row may be the sum of the others in some column."""
    return len(values) > 2 and any(
        coincidence.of_sum(own[:-1], own[-1], coincidence.grid_step(own)) < _POSSIBLE
        for own in values.T
    )
