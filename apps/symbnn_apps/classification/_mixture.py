"""The boosted trees that join a classifier's networks, and the share that they earn.

A class says little about its row, so on a small table the networks learn the noise by heart,
however their KL is weighted, and are sure of their mistakes. Trees err on other rows, and find
steps and rare values that the networks smooth over.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training.stacking import stacked_share
from symbnn_apps.classification._forest import Forest

_FEWEST_ROWS, _MOST_SMALL_ROWS = 20, 2_000
_MOST_CLASSES = 30
_MOST_CELLS = 10_000_000  # Rows times inputs times classes, which bounds the trees' work.
_FEWEST_IN_LEAF = 5  # So that no leaf gives one row's class away.
_SMALL_STAGES, _MOST_TREES = 50, 400
_IMAGINED_ROWS = 2


def fit_forest(data: EncodedRows, pilot: dict[int, float]) -> Forest | None:
    """Returns the trees, unless the table is too small or too wide for them, or has one class.

    Args:
        data: The networks' rows.
        pilot: The first round's log-likelihood of each row that it left out.
    """
    schema, rows, held = data.schema, len(data.y), np.array([*pilot], int)
    most = _MOST_CELLS // (schema.width * schema.locations)
    is_too_wide = schema.locations > _MOST_CLASSES or most < min(rows, _MOST_SMALL_ROWS)
    if rows < _FEWEST_ROWS or is_too_wide or not pilot or not np.ptp(data.labels):
        return None
    used, is_small = np.random.default_rng(0).permutation(rows)[:most], rows <= _MOST_SMALL_ROWS
    stages = _SMALL_STAGES if is_small else _MOST_TREES // schema.locations
    verdicts = _log_likelihoods(data.take(np.setdiff1d(used, held)), data.take(held), stages)
    if not is_small:  # Few rows could not tell where to stop.
        stages = 1 + int(verdicts.sum(axis=1).argmax())
    share, _ = stacked_share(verdicts[stages - 1], np.array([*pilot.values()]), _IMAGINED_ROWS)
    return Forest.of(boosted(data.take(used), stages), schema, share)


def boosted(data: EncodedRows, stages: int) -> HistGradientBoostingClassifier:
    """Fits so many stages of trees, which have more leaves for more rows."""
    return HistGradientBoostingClassifier(
        max_iter=stages,
        max_leaf_nodes=int(np.clip(len(data.y) // 150, 8, 24)),
        min_samples_leaf=_FEWEST_IN_LEAF,
        l2_regularization=1.0,
        max_features=0.3,
        early_stopping=False,
        random_state=0,
    ).fit(data.design_matrix().toarray(), data.labels)


def _log_likelihoods(training: EncodedRows, test: EncodedRows, stages: int) -> np.ndarray:
    """Returns each test row's after each stage: (stages, rows)."""
    trees, found = boosted(training, stages), np.zeros((stages, len(test.y), test.schema.locations))
    staged = np.array([*trees.staged_predict_proba(test.design_matrix().toarray())])
    found[..., trees.classes_] = staged[..., : len(trees.classes_)]
    return np.log(np.maximum(found[:, np.arange(len(test.y)), test.labels], 1e-6))
