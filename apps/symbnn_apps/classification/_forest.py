"""Trees as plain arrays, which can be saved without code and walked in NumPy."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from symbnn_apps._tables.model.interface import block_rows
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs, Schema

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier

_UNSEEN = -20.0  # The logit of a class that no training row had.


class Forest(NamedTuple):
    """All the trees' nodes, end to end. A row's cells are its dense inputs and then its codes.

    Attributes:
        share: The forest's share of the mixture.
        roots: Each tree's first node.
        columns: The cell that each node reads.
        bounds: Shape (2, nodes): a row goes right if its cell is above one and at most the other.
        children: Shape (nodes, 2): left and right. A leaf is its own child.
        votes: Shape (nodes, classes): what a leaf adds to the logits, and 0 at other nodes.
        stand_ins: Shape (trees, categorical columns): what a tree takes an unknown category for.
        offsets: What those are added to. Format 2 has none: it holds a random forest, whose votes
            are shares of the classes.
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
    def of(cls, fitted: "HistGradientBoostingClassifier", schema: Schema, share: float) -> "Forest":
        """Converts trees that were fitted to `design_matrix` and to indices of classes."""
        # scikit-learn has no public names for its trees and their start.
        trees = [tree.nodes for stage in fitted._predictors for tree in stage]
        classes = fitted.classes_[-fitted.n_trees_per_iteration_ :]  # Of two, only the second.
        offsets = np.where(np.isin(np.arange(schema.locations), fitted.classes_), 0.0, _UNSEEN)
        offsets[classes] = fitted._baseline_prediction[0]

        nodes, sizes, dense = np.concatenate(trees), [*map(len, trees)], schema.dense_width
        roots, own = np.cumsum([0, *sizes[:-1]]), np.arange(len(nodes))
        inputs, thresholds = nodes["feature_idx"], nodes["num_threshold"]
        children = (
            np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
        )
        children = np.where(nodes["is_leaf"][:, None], own[:, None], children).astype(np.int32)
        votes = np.zeros((len(nodes), schema.locations), np.float32)
        votes[own, np.repeat(np.resize(classes, len(trees)), sizes)] = (
            nodes["value"] * nodes["is_leaf"]
        )

        widths = [1] * dense + [column.width for column in schema.categories]
        columns = np.repeat(np.arange(len(widths), dtype=np.int32), widths)[inputs]
        of_numbers = [thresholds, np.full(len(inputs), np.inf)]
        bounds = np.where(inputs < dense, of_numbers, inputs - dense + np.array([[-0.5], [0.5]]))

        rng, stand_ins = np.random.default_rng(0), np.zeros((len(trees), len(widths) - dense), int)
        starts = schema.category_starts()
        for index, column in enumerate(schema.categories):
            start = starts[column.name]
            stand_ins[:, index] = start + rng.choice(column.width, len(trees), p=column.shares())
        return cls(np.array(share), roots, columns, bounds, children, votes, stand_ins, offsets)

    def probabilities(self, inputs: Inputs) -> np.ndarray:
        """Returns an array of shape (rows, classes)."""
        blocks = (inputs.take(rows) for rows in block_rows(inputs, 16 * len(self.roots)))
        sums = np.vstack([self.votes[self._leaves(own)].sum(axis=1, dtype=float) for own in blocks])
        if self.offsets is None:  # One more tree votes for all classes alike, to rule none out.
            return (sums + 1 / sums.shape[1]) / (len(self.roots) + 1)
        return special.softmax(self.offsets + sums, axis=1) + 1e-300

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
