"""The members that join a classifier's networks, and the share that each earns.

A class says little about its row, so on a small table the networks learn the noise by heart,
however their KL is weighted, and are sure of their mistakes. A line and a forest err on other rows.
On a larger table, boosted trees find sharp steps and rare values that the networks smooth over.
Shares come from stacking (Yao et al., 2018), on rows that the members did not train on.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training.linearise import TrainedEnsemble
from symbnn_apps._tables.training.stacking import stacked_share
from symbnn_apps.classification._forest import Forest, smoothed
from symbnn_apps.classification._linear import best_prior, linear_member

_FEWEST_ROWS, _MOST_FOREST_ROWS = 20, 2_000
_MOST_BOOSTED_CELLS = 10_000_000  # Rows times inputs times classes, which bounds the work.
_FEWEST_IN_LEAF = 5  # So that no leaf gives one row's class away.
_MOST_CLASSES = 30
_TREES, _MOST_BOOSTED_TREES = 100, 400
_LEAST_LINEAR, _MOST_LINEAR = 0.2, 0.6
_LEAST_FOREST = 0.1
_SHARES = np.linspace(0.02, 0.98, 49)
_IMAGINED_ROWS = 2  # That only the forest explains, and as many for the networks.


def with_other_members(
    networks: TrainedEnsemble, data: EncodedRows, pilot: dict[int, float]
) -> tuple[TrainedEnsemble, Forest | None]:
    """Adds a logistic regression to the networks, and gives a forest, if each earns a share.

    Args:
        networks: The trained networks.
        data: Their rows.
        pilot: The first round's log-likelihood of each row that it left out.
    """
    classes, labels = data.schema.locations, data.labels
    if len(labels) < _FEWEST_ROWS or classes > _MOST_CLASSES:
        return networks, None
    if len(labels) > _MOST_FOREST_ROWS:
        return networks, _boosted_trees(data, pilot)
    x = data.design_matrix()
    fitted = RandomForestClassifier(
        _TREES, min_samples_leaf=_FEWEST_IN_LEAF, max_features=0.3, oob_score=True, random_state=0
    ).fit(x.toarray() if x.shape[1] < 1_000 else x, labels)
    cells = np.arange(len(labels)), fitted.classes_.searchsorted(labels)
    votes = np.log(smoothed(fitted.oob_decision_function_[cells], _TREES, classes))

    # The forest speaks for all flexible members here, as it has a verdict on every row.
    variance, line = best_prior(x, labels, classes)
    linear = min(stacked_share(np.log(line), votes, _SHARES), _MOST_LINEAR)
    linear *= linear >= _LEAST_LINEAR
    forest = (1 - linear) * _share_of_trees(votes[[*pilot]], pilot)
    forest *= forest >= _LEAST_FOREST

    if linear:
        member = linear_member(data, variance, networks.contrasts.shape[1])
        shares = np.append((1 - forest - linear) * networks.shares, linear) / (1 - forest)
        networks = networks._replace(members=[*networks.members, member], shares=shares)
    return networks, Forest.of(fitted, data.schema)._replace(
        share=np.array(forest)
    ) if forest else None


def _boosted_trees(data: EncodedRows, pilot: dict[int, float]) -> Forest | None:
    """Tries them without the pilot's held-out rows, and if they earn a share fits them to all."""
    schema, held = data.schema, data.take(np.array([*pilot]))
    most = _MOST_BOOSTED_CELLS // (schema.width * schema.locations)
    rows = np.random.default_rng(0).permutation(len(data.y))[:most]
    rest = data.take(rows[~np.isin(rows, [*pilot])])
    if most < _MOST_FOREST_ROWS or len(np.unique(rest.labels)) < 2:
        return None
    trees = HistGradientBoostingClassifier(
        max_iter=_MOST_BOOSTED_TREES // schema.locations,
        max_leaf_nodes=24,
        min_samples_leaf=2 * _FEWEST_IN_LEAF,
        l2_regularization=1.0,
        max_features=0.3,
        early_stopping=False,
        random_state=0,
    ).fit(rest.design_matrix().toarray(), rest.labels)
    is_true = trees.classes_ == held.labels[:, None]
    stages = trees.staged_predict_proba(held.design_matrix().toarray())
    verdicts = np.log([np.sum(p * is_true, axis=1) + 1e-9 for p in stages])
    best = int(verdicts.sum(axis=1).argmax())
    if (share := _share_of_trees(verdicts[best], pilot)) < _LEAST_FOREST:
        return None
    data = data.take(rows)
    trees.set_params(max_iter=best + 1).fit(data.design_matrix().toarray(), data.labels)
    return Forest.boosted(trees, schema)._replace(share=np.array(share))


def _share_of_trees(verdicts: np.ndarray, pilot: dict[int, float]) -> float:
    log_prior = _IMAGINED_ROWS * np.log(_SHARES * (1 - _SHARES))
    return stacked_share(verdicts, np.array([*pilot.values()]), _SHARES, log_prior)
