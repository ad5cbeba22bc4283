"""The members that join a classifier's networks, and the share that each earns.

A class says little about its row, so on a small table the networks learn the noise by heart,
however their KL is weighted, and are sure of their mistakes. A line errs on other rows, and
boosted trees find steps and rare values that the networks smooth over.
Shares come from stacking (Yao et al., 2018), on rows that the members did not train on.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training.fit_posterior import TrainedEnsemble
from symbnn_apps._tables.training.network import TrainedNetwork, linear_network
from symbnn_apps._tables.training.stacking import stacked_share
from symbnn_apps.classification._forest import Forest
from symbnn_apps.classification._linear import Logistic, best_prior, cross_validated

_FEWEST_ROWS, _MOST_SMALL_ROWS = 20, 2_000
_MOST_CLASSES = 30
_MOST_CELLS = 10_000_000  # Rows times inputs times classes, which bounds the trees' work.
_FEWEST_IN_LEAF = 5  # So that no leaf gives one row's class away.
_SMALL_STAGES, _MOST_TREES = 50, 400
_LEAST_LINEAR, _MOST_LINEAR = 0.2, 0.6
_LEAST_FOREST = 0.15
_SHARES = np.linspace(0.02, 0.98, 49)
_IMAGINED_ROWS = 2  # That only the trees explain, and as many for the networks.


def with_other_members(
    networks: TrainedEnsemble, data: EncodedRows, pilot: dict[int, float]
) -> tuple[TrainedEnsemble, Forest | None]:
    """Adds a logistic regression to the networks, and gives boosted trees, if each earns a share.

    Args:
        networks: The trained networks.
        data: Their rows.
        pilot: The first round's log-likelihood of each row that it left out.
    """
    schema, rows, held = data.schema, len(data.y), np.array([*pilot], int)
    most = _MOST_CELLS // (schema.width * schema.locations)
    if (
        rows < _FEWEST_ROWS
        or schema.locations > _MOST_CLASSES
        or most < min(rows, _MOST_SMALL_ROWS)
    ):
        return networks, None
    used, linear = np.random.default_rng(0).permutation(rows)[:most], 0.0
    if rows <= _MOST_SMALL_ROWS:
        # The trees speak for all flexible members here, as they have a verdict on every row.
        stages = _SMALL_STAGES
        verdicts = cross_validated(data, lambda rest, test: _staged(rest, test, stages)[-1])
        variance, line = best_prior(data)
        linear = min(stacked_share(line, verdicts, _SHARES), _MOST_LINEAR)
        linear, verdicts = linear * (linear >= _LEAST_LINEAR), verdicts[held]
    else:
        rest, test = data.take(np.setdiff1d(used, held)), data.take(held)
        staged = _staged(rest, test, _MOST_TREES // schema.locations)
        each = np.log(staged[:, np.arange(len(held)), test.labels])
        stages = 1 + int(each.sum(axis=1).argmax())
        verdicts = each[stages - 1]
    log_prior = _IMAGINED_ROWS * np.log(_SHARES * (1 - _SHARES))
    share = (1 - linear) * stacked_share(verdicts, np.array([*pilot.values()]), _SHARES, log_prior)
    share *= share >= _LEAST_FOREST

    if linear:
        member = linear_member(data, variance, networks.contrasts.shape[1])
        shares = np.append((1 - share - linear) * networks.shares, linear) / (1 - share)
        networks = networks._replace(members=[*networks.members, member], shares=shares)
    return networks, Forest.of(boosted(data.take(used), stages), schema, share) if share else None


def linear_member(data: EncodedRows, variance: float, contrasts: int) -> TrainedNetwork:
    """Returns a logistic regression, as a network that has only its linear path."""
    classes = data.schema.locations
    kernel = np.vstack(Logistic.fit(data.design_matrix(), data.labels, classes, variance))
    unused = np.full(contrasts, data.schema.dense_width)
    return linear_network(np.insert(kernel, unused, 0, axis=0), variance**0.5, classes)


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


def _staged(training: EncodedRows, test: EncodedRows, stages: int) -> np.ndarray:
    """Returns the test rows' probabilities after each stage: (stages, rows, classes)."""
    trees, found = boosted(training, stages), np.zeros((stages, len(test.y), test.schema.locations))
    staged = np.array([*trees.staged_predict_proba(test.design_matrix().toarray())])
    found[..., trees.classes_] = staged[..., : len(trees.classes_)]
    return found + 1e-6
