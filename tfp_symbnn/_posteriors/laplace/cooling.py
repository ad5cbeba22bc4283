"""Narrowing a classifier's posterior until its draws agree with the rows that it was trained on.

A row that the network is sure of has no curvature, so the Gaussian leaves its logits almost free.
The likelihood does not: it allows them to grow, and forbids them to fall far. Under the evidence's
prior the draws then get many training rows wrong, and new rows likewise.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import optimize, special

from tfp_symbnn._backend import random
from tfp_symbnn._backend.keras_internals import padding_mask
from tfp_symbnn._data import take_rows
from tfp_symbnn._objective.stock_losses import loss_name
from tfp_symbnn._posteriors.laplace.curvature import Batch
from tfp_symbnn._posteriors.laplace.linearised import Laplace

ADDED_ENTROPY = 0.025  # In nats for each label. docs/library-benchmarks.md gives its effect.
_MOST_ROWS = 256
_MOST_LOGITS = 2**16
_ROUNDS, _MOVES_PER_ROUND = 6, 4
_LEAST_LOG_SCALE = -20.0


def rows_to_check(width: int) -> int:
    """Returns how many training rows suffice, for a model with so many outputs."""
    return max(1, min(_MOST_ROWS, _MOST_LOGITS // width))


def temperature(posterior: Laplace, losses: list[Any], batches: Iterable[Batch]) -> float:
    """Returns the factor of the covariance, at most 1, at which the draws add `ADDED_ENTROPY`."""
    parts = [part for batch in batches for part in _logits_and_moves(posterior, losses, batch)]
    labels = sum(len(logits) for logits, _ in parts)

    def entropy(scale: float) -> float:
        means = (special.softmax(f + scale * moves, axis=-1).mean(axis=0) for f, moves in parts)
        return sum(special.entr(mean).sum() for mean in means)

    allowed = entropy(0.0) + ADDED_ENTROPY * labels

    def excess(log_scale: float) -> float:
        return entropy(np.exp(log_scale)) - allowed

    if not excess(_LEAST_LOG_SCALE) < 0 < excess(0.0):
        return 1.0
    return float(np.exp(2 * optimize.brentq(excess, _LEAST_LOG_SCALE, 0.0, xtol=0.01)))


def _logits_and_moves(
    posterior: Laplace, losses: list[Any], batch: Batch
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields for each output the logits that count, (labels, classes), and draws of their moves."""
    inputs, counted, seed = batch
    tangent = posterior._linearise(inputs, posterior._probe(take_rows(inputs, 0, 1)).details)
    rounds = (
        tangent.moves(_MOVES_PER_ROUND, random.salted(seed, 1000 * n)) for n in range(_ROUNDS)
    )
    moves = zip(*(move for own in rounds for move in own), strict=True)
    for loss, centre, own, is_counted in zip(losses, tangent.centres, moves, counted, strict=True):
        values = np.array([centre, *own], float)
        values = values[..., None] if values.ndim == 2 else values
        kept = np.ones(values.shape[1:-1], bool)
        for mask in (padding_mask(centre), is_counted):
            if mask is not None:
                kept &= np.reshape(mask, [*kept.shape, -1]).any(axis=-1)
        values = values[:, kept]
        if loss_name(loss).startswith("binary"):
            values = values.reshape(len(values), -1, 1) * [0, 1]
        yield values[0], np.concatenate([values[1:], -values[1:]])
