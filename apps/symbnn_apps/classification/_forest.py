"""A random forest as plain arrays, which can be saved without code and walked in NumPy."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs, Schema

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

_ROWS_IN_BLOCK = 256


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
    """

    share: np.ndarray
    roots: np.ndarray
    columns: np.ndarray
    bounds: np.ndarray
    children: np.ndarray
    votes: np.ndarray
    stand_ins: np.ndarray

    @classmethod
    def of(cls, fitted: "RandomForestClassifier", schema: Schema, share: float) -> "Forest":
        """Converts a forest that was fitted to `design_matrix` and to indices of classes."""
        trees, dense = [own.tree_ for own in fitted.estimators_], schema.dense_width
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        inputs, thresholds, left, right, values = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("feature", "threshold", "children_left", "children_right", "value")
        )
        is_leaf, inputs = (left < 0)[:, None], np.maximum(inputs, 0)
        children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
        children = np.where(is_leaf, np.arange(len(left))[:, None], children)
        votes = np.zeros((len(left), schema.locations), np.float32)
        votes[:, fitted.classes_] = values[:, 0] * is_leaf

        widths = [1] * dense + [column.width for column in schema.categories]
        columns = np.repeat(np.arange(len(widths), dtype=np.int32), widths)[inputs]
        of_numbers = [thresholds, np.full(len(inputs), np.inf)]
        bounds = np.where(inputs < dense, of_numbers, inputs - dense + np.array([[-0.5], [0.5]]))

        rng, stand_ins = np.random.default_rng(0), np.zeros((len(trees), len(widths) - dense), int)
        starts = schema.category_starts()
        for index, column in enumerate(schema.categories):
            start = starts[column.name]
            stand_ins[:, index] = start + rng.choice(column.width, len(trees), p=column.shares())
        return cls(
            np.array(share), roots, columns, bounds, children.astype(np.int32), votes, stand_ins
        )

    def probabilities(self, inputs: Inputs) -> np.ndarray:
        """Returns an array of shape (rows, classes)."""
        blocks = [
            self.votes[self._leaves(inputs.take(slice(start, start + _ROWS_IN_BLOCK)))].mean(
                axis=1, dtype=float
            )
            for start in range(0, len(inputs.dense), _ROWS_IN_BLOCK)
        ]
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
