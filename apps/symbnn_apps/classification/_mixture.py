"""The members that join a small table's networks, and the share that each earns.

A class says little about its row, so on a small table the networks learn the noise by heart,
however their KL is weighted, and are sure of their mistakes. A line and a forest err on other rows.
Shares come from stacking (Yao et al., 2018), on rows that the members did not train on.
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from symbnn_apps._tables.model.posterior import TrainedEnsemble
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training.stacking import stacked_share
from symbnn_apps.classification._forest import Forest, smoothed
from symbnn_apps.classification._linear import best_prior, linear_member

_ROWS = range(20, 10_001)
_MOST_CLASSES = 30
_TREES, _MOST_LEAVES = 100, 1_000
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
    if len(labels) not in _ROWS or classes > _MOST_CLASSES:
        return networks, None
    x = data.design_matrix()
    fitted = RandomForestClassifier(
        _TREES, max_leaf_nodes=_MOST_LEAVES, oob_score=True, random_state=0
    ).fit(x.toarray() if x.shape[1] < 1_000 else x, labels)
    cells = np.arange(len(labels)), fitted.classes_.searchsorted(labels)
    votes = np.log(smoothed(fitted.oob_decision_function_[cells], _TREES, classes))

    # The forest speaks for all flexible members here, as it has a verdict on every row.
    variance, line = best_prior(x, labels, classes)
    linear = min(stacked_share(np.log(line), votes, _SHARES), _MOST_LINEAR)
    linear *= linear >= _LEAST_LINEAR
    of_networks = np.array([*pilot.values()])
    log_prior = _IMAGINED_ROWS * np.log(_SHARES * (1 - _SHARES))
    forest = (1 - linear) * stacked_share(votes[[*pilot]], of_networks, _SHARES, log_prior)
    forest *= forest >= _LEAST_FOREST

    if linear:
        member = linear_member(data, classes, variance, networks.contrasts.shape[1])
        shares = np.append((1 - forest - linear) * networks.shares, linear) / (1 - forest)
        networks = networks._replace(members=[*networks.members, member], shares=shares)
    return networks, Forest.of(fitted, data.schema, forest) if forest else None
