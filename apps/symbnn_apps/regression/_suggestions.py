"""Choosing the candidates to try next: a batch that is expected to improve most on the best row.

This is expected improvement over joint draws, with the batch built greedily (Wilson et al., 2018).
"""

from collections.abc import Iterator

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps.regression._model.model import RegressionModel

_FUNCTIONS = 256
_SHORTLIST = 20_000
_ALIKE = 0.95  # Trying a candidate settles one whose draws are more correlated than this with its.


def suggested_rows(
    model: RegressionModel,
    inputs: Inputs,
    usable: np.ndarray,
    count: int,
    *,
    minimise: bool = False,
    target: str | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Returns the indices of `count` usable rows, or of all if there are fewer, the best first."""
    names = model.schema.target_names()
    if "extremes" not in model.records:
        raise InputError("this model is in an older format, which cannot suggest; train it again")
    if target not in names and (target is not None or len(names) > 1):
        raise InputError(
            f"give one of the model's targets as --target: {', '.join(map(quoted, names))}"
        )
    if not usable.any():
        raise InputError("no candidate is a complete row")
    index, sign = names.index(target or names[0]), -1 if minimise else 1
    best = np.max(sign * model.records["extremes"][:, index])

    def leads(rows: np.ndarray) -> Iterator[np.ndarray]:
        is_blank = np.isnan(inputs.dense[rows]).any(axis=1, keepdims=True)
        for block, values in model.functions(inputs.take(rows), _FUNCTIONS, seed, noise=False):
            own = sign * values[:, index] - best
            # The doubt about a blank is no reason to try its row.
            yield np.where(is_blank[block], own.mean(axis=1, keepdims=True), own)

    rows = np.flatnonzero(usable)
    if len(rows) > _SHORTLIST:
        alone = np.concatenate([_worth(block, np.zeros(_FUNCTIONS)) for block in leads(rows)])
        rows = rows[np.sort(np.argsort(-alone)[:_SHORTLIST])]
    return rows[varied_batch(np.concatenate([*leads(rows)]), count)]


def varied_batch(leads: np.ndarray, count: int) -> list[int]:
    """Picks rows of (candidates, draws), which hold each one's lead over the best so far.

    Each pick adds most to the expected best of the batch. Candidates that a pick would settle wait
    until no others are left.
    """
    shapes = leads - leads.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-300
    bar, turns, picks = np.zeros(leads.shape[1]), np.zeros(len(leads)), []
    for _ in range(min(count, len(leads))):
        pick = int(np.argmax(np.where(turns == turns.min(), _worth(leads, bar), -np.inf)))
        bar = np.maximum(bar, leads[pick])
        turns += shapes @ shapes[pick] > _ALIKE
        turns[pick] = np.inf
        picks.append(pick)
    return picks


def _worth(leads: np.ndarray, bar: np.ndarray) -> np.ndarray:
    """Returns the mean gain over the bar. With no gain in any draw, it is the nearest miss."""
    gains = leads - bar
    return np.maximum(gains, 0).mean(axis=1) + np.minimum(gains.max(axis=1), 0)
