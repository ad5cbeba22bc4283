"""Choosing the rows to hold out, and training a model to keep and one to score on them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.model.table_model import TableModel
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.table import Table, quoted
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_core.conformal import fewest_rows

_FEWEST_ROWS = 20
_SHARE = 0.2
_MOST_ROWS = 2_000
_NEGLIGIBLE_SHARE = 0.05  # Rows that are not worth a second run.
_MOST_BASELINE_ROWS = 100_000

_Model = TypeVar("_Model", bound=TableModel)


class HoldOut:
    """The rows of a training set that give its model a score.

    Args:
        data: The usable rows.
        seed: Seed of the choice.
        table: The table that `data` came from, which `time` and `group` need.
        time: A column of dates or numbers whose latest rows are held out.
        group: A column whose values are held out whole. Without either, rows are picked at random.
        conformal: Whether the rows will calibrate the model that is kept, which must not see them.

    Attributes:
        kept: Indices of the rows to train on, shuffled.
        held: Indices of the others, of which a very small table has none.
        description: How they were chosen, as the end of a sentence.
    """

    def __init__(
        self,
        data: EncodedRows,
        seed: int,
        *,
        table: Table | None = None,
        time: str | None = None,
        group: str | None = None,
        conformal: bool = False,
    ) -> None:
        rows, rng = len(data.y), np.random.default_rng(seed)
        count = min(round(_SHARE * rows), _MOST_ROWS) if rows >= _FEWEST_ROWS else 0
        order, name = rng.permutation(rows), group if time is None else time
        self.description, self._data, self._conformal = "", data, conformal
        if table is not None and name is not None:
            cells = Cells(table, name)
            keys = _groups(cells, rng) if time is None else -_moments(cells)
            is_held = _first_keys(cells, keys, data.rows, count)
            order, count = order[np.argsort(~is_held[order], kind="stable")], int(is_held.sum())
            how = "whole groups of" if time is None else "the latest by"
            self.description = f" ({how} {quoted(cells.name)})"
        self.held, self.kept = np.split(order, [count])
        if conformal and count < fewest_rows(0.95):
            raise InputError(
                f"conformal prediction needs at least {fewest_rows(0.95)} held-out rows, "
                f"and {rows:,} usable rows give {count}"
            )
        self._is_final = conformal or (name is None and 0 < count <= _NEGLIGIBLE_SHARE * rows)

    def train(
        self, fit: Callable[..., _Model], monitor: Any
    ) -> tuple[_Model, tuple[_Model, EncodedRows, EncodedRows] | None]:
        """Calls `fit(rows, monitor=...)` once, or twice if the model to keep should see every row.

        Returns:
            The model to keep. Then, unless no row is held out, a model that never saw the held-out
            rows, the rows that a linear baseline may train on, and the held-out ones.
        """
        if not len(self.held):
            return fit(self._data, monitor=monitor), None
        training, test = self._data.split(self.kept, self.held)
        if self._is_final:
            model = scored = fit(training, monitor=monitor)
        else:
            model = fit(self._data, monitor=monitor)
            scored = fit(training, monitor=type(monitor)(monitor.progress and "scoring run"))
        if self._conformal:
            model.calibrate(test)
        return model, (scored, training.take(slice(_MOST_BASELINE_ROWS)), test)


def _moments(cells: Cells) -> np.ndarray:
    kind, unit = cells.kind()
    return cells.days()[0] if kind in ("date", "time") else cells.numbers(unit)


def _groups(cells: Cells, rng: np.random.Generator) -> np.ndarray:
    codes, labels = cells.labels()
    return np.where(np.array(labels) == "", np.nan, rng.permutation(len(labels)))[codes]


def _first_keys(cells: Cells, keys: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Marks about `count` of the rows, those with the lowest keys, and never parts equal keys."""
    keys = keys[rows]
    if np.isnan(keys).any():
        found = cells.describe(rows[np.isnan(keys).argmax()])
        raise InputError(f"{found} gives no time or group to hold its row out by")
    levels, counts = np.unique(keys, return_counts=True)
    if len(levels) == 1:
        raise InputError(f"{cells.describe(rows[0])} is in every row, so none can be held out")
    last = np.abs(np.cumsum(counts)[:-1] - count).argmin()
    return (keys <= levels[last]) & (count > 0)
