"""A random forest or boosted trees as plain arrays, which can be saved without code and walked in NumPy."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs, Schema

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

_ROWS_IN_BLOCK = 256
_UNSEEN = -20.0  # The logit of a class that no training row had.


def smoothed(votes: np.ndarray, trees: int, classes: int) -> np.ndarray:
    """Adds a tree that votes for all classes alike, so that none is ruled out."""
    return (trees * votes + 1 / classes) / (trees + 1)


class Forest(NamedTuple):
    """All the trees' nodes, end to end. A row's cells are its dense inputs and then its codes.

    Attributes:
        share: The forest's share of the mixture.
        roots: Each tree's first node.
        columns: The cell that each node reads.
        bounds: Shape (2, nodes): a row goes right if its cell is above one and at most the other.
        children: Shape (nodes, 2): left and right. A leaf is its own child.
        votes: Shape (nodes, classes): a leaf's shares of the classes, and 0 at other nodes.
        stand_ins: Shape (trees, categorical columns): what a tree takes an unknown category for.
        offsets: For boosted trees, whose votes are parts of logits, what those are added to.
    """

    share: np.ndarray
    roots: np.ndarray
    columns: np.ndarray
    bounds: np.ndarray
    children: np.ndarray
    votes: np.ndarray
    stand_ins: np.ndarray
    offsets: np.ndarray | None = None

    @classmethod
    def of(cls, fitted: "RandomForestClassifier", schema: Schema) -> "Forest":
        """Converts a forest that was fitted to `design_matrix` and to indices of classes."""
        trees = []
        for tree in (own.tree_ for own in fitted.estimators_):
            votes = np.zeros((tree.node_count, schema.locations))
            votes[:, fitted.classes_] = tree.value[:, 0]
            trees.append(
                (tree.feature, tree.threshold, tree.children_left, tree.children_right, votes)
            )
        return cls._joined(trees, schema)

    @classmethod
    def boosted(cls, fitted: "HistGradientBoostingClassifier", schema: Schema) -> "Forest":
        """Converts boosted trees likewise. Of two classes, only the second has any."""
        trees, classes = [], fitted.classes_[-fitted.n_trees_per_iteration_ :]
        for stage in fitted._predictors:  # scikit-learn has no public name for them.
            for label, nodes in zip(classes, (tree.nodes for tree in stage), strict=True):
                votes = np.outer(nodes["value"], np.arange(schema.locations) == label)
                splits = (nodes[name] for name in ("feature_idx", "num_threshold", "left", "right"))
                trees.append((*splits, votes))
        offsets = np.where(np.isin(np.arange(schema.locations), fitted.classes_), 0.0, _UNSEEN)
        offsets[classes] = fitted._baseline_prediction[0]
        return cls._joined(trees, schema)._replace(offsets=offsets)

    @classmethod
    def _joined(cls, trees: list[Any], schema: Schema) -> "Forest":
        """Each tree is its nodes' inputs, thresholds, left and right children, and votes."""
        sizes, dense = [len(tree[0]) for tree in trees], schema.dense_width
        roots = np.cumsum([0, *sizes[:-1]])
        inputs, thresholds, left, right, votes = map(np.concatenate, zip(*trees, strict=True))
        is_leaf, inputs = (left <= 0)[:, None], np.maximum(inputs, 0)
        children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
        children = np.where(is_leaf, np.arange(len(left))[:, None], children)
        votes = np.float32(votes * is_leaf)

        widths = [1] * dense + [column.width for column in schema.categories]
        columns = np.repeat(np.arange(len(widths), dtype=np.int32), widths)[inputs]
        of_numbers = [thresholds, np.full(len(inputs), np.inf)]
        bounds = np.where(inputs < dense, of_numbers, inputs - dense + np.array([[-0.5], [0.5]]))

        rng, stand_ins = np.random.default_rng(0), np.zeros((len(trees), len(widths) - dense), int)
        starts = schema.category_starts()
        for index, column in enumerate(schema.categories):
            start = starts[column.name]
            stand_ins[:, index] = start + rng.choice(column.width, len(trees), p=column.shares())
        return cls(np.ones(()), roots, columns, bounds, children.astype(np.int32), votes, stand_ins)

    def probabilities(self, inputs: Inputs) -> np.ndarray:
        """Returns an array of shape (rows, classes)."""
        blocks = [
            self.votes[self._leaves(inputs.take(slice(start, start + _ROWS_IN_BLOCK)))].mean(
                axis=1, dtype=float
            )
            for start in range(0, len(inputs.dense), _ROWS_IN_BLOCK)
        ]
        if self.offsets is not None:
            return (
                special.softmax(self.offsets + len(self.roots) * np.vstack(blocks), axis=1) + 1e-300
            )
        return smoothed(np.vstack(blocks), len(self.roots), self.votes.shape[1])

    def is_sound(self) -> bool:
        """Tells whether every walk ends: a node's children come after it, or it is a leaf."""
        return bool((self.children >= np.arange(len(self.children))[:, None]).all())

    def _leaves(self, inputs: Inputs) -> np.ndarray:
        """Returns the leaf that each row reaches in each tree."""
        cells, dense = np.hstack(inputs), inputs.dense.shape[1]
        rows, trees = np.indices((len(cells), len(self.roots))).reshape(2, -1)
        nodes, walking = self.roots[trees], np.arange(len(rows))
        while len(walking):
            at = nodes[walking]
            columns = self.columns[at]
            values = cells[rows[walking], columns]
            unknown = (columns >= dense) & (values == UNKNOWN)
            values[unknown] = self.stand_ins[trees[walking[unknown]], columns[unknown] - dense]
            goes_right = (self.bounds[0, at] < values) & (values <= self.bounds[1, at])
            nodes[walking] = self.children[at, goes_right.astype(int)]
            walking = walking[nodes[walking] != at]
        return nodes.reshape(len(cells), -1)
