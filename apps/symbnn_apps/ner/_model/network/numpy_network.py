"""The trained network's posterior mean in NumPy, which tests hold to the Keras network.

Most of a token's input is some token's embedding, so the hidden layer's mean is a sum of products,
computed once for each row of the encoding.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._encoders.encoder import Encoding
from symbnn_apps.ner._model.network.layout import WindowLayout
from symbnn_apps.ner._model.network.row_arithmetic import STEPS, Groups, Matrix, runs_of, sum_rows
from symbnn_apps.ner._text.batch import Batch

_ROWS_AT_ONCE = 256  # So many stay in the processor's cache between one operation and the next.


class _Block(NamedTuple):
    """Some columns of the hidden layer's input: token t has `table[rows[t]]` there."""

    table: np.ndarray
    rows: np.ndarray


class MeanPass(NamedTuple):
    """A batch's pass through the network with every weight at its posterior mean.

    All activations but the logits are multiplied by `STEPS`.
    """

    batch: Batch
    blocks: list[_Block]
    hidden: np.ndarray  # (tokens, hidden units), before the ReLU.
    pooled: np.ndarray  # (groups of mentions, hidden units / 2)
    beside: np.ndarray  # (tokens, 2): the left and right neighbour, or -1 beyond the sentence.
    logits: np.ndarray  # (tokens, classes)


class NumpyNetwork:
    """Runs the posterior mean of one of `TaggerModel.heads` on encoded batches."""

    def __init__(self, layout: WindowLayout, weights: dict[str, np.ndarray]) -> None:
        self._layout = layout
        self._hashed = weights["hashed"]
        self._embedding = Matrix(weights["embedding_kernel"])
        self._embedding_bias = STEPS * weights["embedding_bias"]
        shortcut = weights.get("output_shortcut")
        self._shortcut = None if shortcut is None else Matrix(shortcut)

        reach = len(layout.neighbours)
        self._offsets = np.outer(np.arange(1, reach + 1), [-1, 1]).reshape(-1, 1)
        self._beyond = np.full(reach, -1)
        self._widths = np.repeat(layout.neighbours, 2).tolist()
        edges = np.cumsum([layout.embedding, *self._widths, layout.summary, layout.summary])
        self._hidden = [*map(Matrix, np.split(weights["hidden_kernel_mean"], edges))]
        self._hidden_bias = STEPS * weights["hidden_bias_mean"]

        own, left, right, pooled = output_parts(weights)
        self._own, self._pooled = Matrix(own), Matrix(pooled)
        self._sides = Matrix(np.hstack([left, right]))
        self._output_bias = STEPS * weights["output_bias_mean"]

    def mean_pass(self, batch: Batch, encoding: Encoding) -> MeanPass:
        """Returns the mean network's logits, and what drawing needs."""
        hashed = self._hashed.take(encoding.hashes, 0).reshape(len(encoding.vectors), -1)
        embeddings = _map_encoding(self._embedding, encoding, encoding.traits, hashed)
        embeddings += self._embedding_bias
        places = np.arange(len(batch.word))
        window = places + self._offsets
        window[np.concatenate([batch.sentence, self._beyond])[window] != batch.sentence] = -1
        mentions, beside = Groups(batch.mention), window[:2].T

        blocks = self._blocks(batch, encoding.row, embeddings, window, mentions)
        hidden = self._hidden_means(blocks)
        active, half = np.maximum(hidden, 0), self._layout.hidden // 2
        pooled = mentions.means(active.reshape(-1, half), 2 * places + 1)
        logits = self._own.consume(active)
        classes = logits.shape[1]
        sides = np.zeros((len(active) + 1, 2 * classes), np.float32)
        self._sides.of_whole(active[:, :half], sides[:-1])
        logits += sides[window[0], :classes]
        logits += sides[window[1], classes:]
        logits += (self._pooled.of_whole(np.rint(pooled)) + self._output_bias)[batch.mention]
        if self._shortcut:
            logits += _map_encoding(self._shortcut, encoding)[encoding.row]
        logits *= 1 / STEPS
        return MeanPass(batch, blocks, hidden, pooled, beside, logits)

    def _blocks(
        self,
        batch: Batch,
        row: np.ndarray,
        embeddings: np.ndarray,
        window: np.ndarray,
        mentions: Groups,
    ) -> list[_Block]:
        """Returns the hidden layer's input, in the order that `WindowLayout` gives."""
        layout = self._layout
        marked = np.zeros((len(embeddings) + 1, self._widths[0]), np.float32)
        marked[:-1, 0], marked[:-1, 1:] = STEPS, embeddings[:, : marked.shape[1] - 1]
        rows = np.where(window < 0, len(embeddings), row[window])
        topic, context = embeddings[:, -layout.summary :].copy(), marked[:, : layout.context].copy()
        of_mentions = [
            mentions.means(context, rows[0]),
            mentions.means(context, rows[1]),
            mentions.means(embeddings[:, : layout.summary], row),
        ]
        return [
            _Block(embeddings, row),
            *[_Block(marked[:, :n], own) for n, own in zip(self._widths, rows, strict=True)],
            _Block(Groups(batch.sentence).means(topic, row), batch.sentence),
            _Block(Groups(batch.passage).means(topic, row), batch.passage),
            _Block(np.concatenate(of_mentions, axis=1), batch.mention),
        ]

    def _hidden_means(self, blocks: Sequence[_Block]) -> np.ndarray:
        """Multiplies each block's table once, then sums each token's rows in one pass."""
        edges = [0, *itertools.accumulate(len(block.table) for block in blocks)]
        products = np.empty((edges[-1], self._layout.hidden), np.float32)
        marked = np.rint(blocks[1].table)
        tables = [np.rint(blocks[0].table), *[marked[:, :width] for width in self._widths]]
        tables += [np.rint(block.table) for block in blocks[len(tables) :]]
        for kernel, table, start in zip(self._hidden, tables, edges, strict=False):
            kernel.of_whole(table, products[start : start + len(table)])
        products[: edges[1]] += self._hidden_bias
        rows = np.array([block.rows for block in blocks])
        return sum_rows(products, rows + np.array(edges[:-1])[:, None])


def output_parts(weights: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Returns the output kernel's rows for a token, its left and right, and its word's mentions."""
    kernel = weights["output_kernel_mean"]
    return np.split(kernel, len(kernel) // 5 * np.arange(2, 5))


def _map_encoding(matrix: Matrix, encoding: Encoding, *more: np.ndarray) -> np.ndarray:
    """Multiplies the vectors with more columns beside them, without copying all rows at once."""
    parts, products = (encoding.vectors, *more), []
    for run in runs_of(len(encoding.vectors), _ROWS_AT_ONCE):
        rows = np.concatenate([part[run] for part in parts], axis=1, dtype=np.float32)
        if encoding.step != 1:
            rows[:, : encoding.vectors.shape[1]] *= encoding.step
        rows *= STEPS
        products.append(matrix.consume(rows))
    return np.concatenate(products)
