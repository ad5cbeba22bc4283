"""A second opinion on new types: Fisher's linear discriminant of the encoder's vectors.

From a few examples, gradient descent learns mostly the directions in which the vectors vary most.
A discriminant weighs the others too, and so makes other errors than the network.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from symbnn_apps.ner._model.network.layout import Head
from symbnn_apps.ner._model.network.mean_pass import runs_of
from symbnn_apps.ner._training.examples import Examples

_RIDGE = 0.25  # Added to each variance, which is about 1.
_WEIGHT = 0.05  # Of its log odds, which are far too sure, beside the network's.
_ROWS_AT_ONCE = 2_048


class Discriminant(NamedTuple):
    """What a head's logits gain: a (width, classes) map of each token's vector, and a bias."""

    kernel: np.ndarray
    bias: np.ndarray

    def added_to(self, head: Head) -> Head:
        """Returns the head with this in its shortcut, rounded as the model's file will round it."""
        names = ("output_shortcut", "output_bias_mean")
        return head | {
            name: (head[name] + own).astype(np.float16).astype(np.float32)
            for name, own in zip(names, self, strict=True)
        }


def discriminants(examples: Examples, is_new: list[bool]) -> list[Discriminant]:
    """Returns one for each of `examples.shares`' columns, from the tokens that it learns from.

    A class's score is that of its type plus that of its role, each against all tokens of no new
    type. So the odds among O and the old types stay as they were.
    """
    types = np.diag(is_new)[is_new]
    by_type = _with_rest(np.kron(types, np.ones(4)))
    by_role = _with_rest(np.kron(is_new, np.eye(4)))
    groups = np.vstack([by_type, by_role]).T

    rows, target, part = examples.training_tokens()
    # An O that may hide a new type is no evidence.
    is_sure = (examples.allowed @ by_type.T > 0).sum(axis=1)[target] == 1
    member = groups[examples.allowed.argmax(axis=1)]
    moments = {
        own: _moments(examples, rows[chosen], member[target[chosen]])
        for own in np.unique(part[is_sure])
        for chosen in [is_sure & (part == own)]
    }
    found = []
    for shares in examples.shares.T:
        total = sum(shares[own] * moment for own, moment in moments.items())
        weights = _log_odds(np.asarray(total), [len(by_type), len(by_role)]) @ groups.T
        found.append(Discriminant(_WEIGHT * weights[1:], _WEIGHT * weights[0]))
    return found


def _with_rest(groups: np.ndarray) -> np.ndarray:
    """Takes groups of entity classes to groups of all classes, first that of those left over."""
    groups = np.pad(groups, [(0, 0), (1, 0)])
    return np.vstack([1 - groups.sum(axis=0), groups]).astype(np.float32)


def _moments(examples: Examples, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Returns the sum of the outer products of each token's [1, groups, vector]."""
    encoding, total = examples.encoding, np.zeros((), np.float32)
    for run in runs_of(len(rows), _ROWS_AT_ONCE):
        vectors = encoding.vectors[rows[run]] * np.float32(encoding.step)
        table = np.hstack([np.ones_like(vectors[:, :1]), groups[run], vectors])
        total = total + table.T @ table
    return total


def _log_odds(moments: np.ndarray, sizes: list[int]) -> np.ndarray:
    """Returns the map from [1, vector] to each group's log likelihood, less its partition's first.

    The partitions of these sizes share one factorisation, by Woodbury's identity.
    """
    first = 1 + sum(sizes)
    moments = moments / moments[0, 0]
    shares, mean = moments[0, 1:first] + 1e-9, moments[0, first:]
    between = moments[first:, 1:first] - np.outer(mean, shares - 1e-9)
    spread = moments[first:, first:] - np.outer(mean, mean)
    spread[np.diag_indices(len(mean))] += _RIDGE
    solved = linalg.cho_solve(linalg.cho_factor(spread), between).astype(float)
    maps = []
    for own in np.split(np.arange(len(shares)), np.cumsum(sizes)[:-1]):
        within = np.diag(shares[own]) - between[:, own].T @ solved[:, own]
        kernel = solved[:, own] @ np.linalg.inv(within)
        bias = -np.sum(kernel * (mean[:, None] + between[:, own] / shares[own] / 2), axis=0)
        scores = np.vstack([bias, kernel])
        maps.append(scores - scores[:, :1])
    return np.hstack(maps)
