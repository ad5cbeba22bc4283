"""The trained network's posterior mean in ONNX Runtime, which tests hold to the Keras network."""

import functools
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._encoders.encoder import WHOLE_STEPS, Encoding
from symbnn_apps.ner._model.network.grid import ByteGrid, FineGrid, on_grid
from symbnn_apps.ner._model.network.layout import Head, WindowLayout
from symbnn_apps.ner._onnx.graph import Graph, Run, Tensor, whole
from symbnn_apps.ner._text.batch import Batch

_GROUPS = ("sentence", "passage", "mention")
_STATES = ByteGrid(WHOLE_STEPS, 128)
_ROWS_AT_ONCE = 256  # So many stay in the processor's cache between one operation and the next.


class MeanPass(NamedTuple):
    """A batch's pass through one head with every weight at its posterior mean.

    Attributes:
        batch: The tokens.
        beside: (tokens, 2) left and right neighbours, or -1 beyond the sentence.
        logits: (tokens, classes).
        inputs: Each token's input to the hidden layer, as points of the head's `input_grid`.
        hidden: (tokens, hidden units), before the ReLU.
        read: Each token's input to the output layer, as points of the head's `hidden_grid`.
    """

    batch: Batch
    beside: np.ndarray
    logits: np.ndarray
    inputs: np.ndarray
    hidden: np.ndarray
    read: np.ndarray


def places_of(batch: Batch, row: np.ndarray, reach: int) -> dict[str, np.ndarray]:
    """Returns where each token's neighbours and groups are, which all heads need."""
    tokens = np.arange(len(row))
    window = tokens[:, None] + _offsets(reach)
    window[np.concatenate([batch.sentence, [-1] * reach])[window] != batch.sentence[:, None]] = -1
    places = {"row": row, "beside": window[0], "rows": np.concatenate([row, [-1]])[window]}
    for name in _GROUPS:
        places[name] = group = getattr(batch, name)
        places[f"{name}_shares"] = np.reciprocal(np.bincount(group), dtype=np.float32)[:, None]
    return places


@functools.cache
def _offsets(reach: int) -> np.ndarray:
    return np.arange(1, reach + 1)[:, None, None] * (-1, 1)


class MeanNetwork:
    """Runs the posterior mean of a `Head`: in eight bits, if it has `steps`."""

    input_grid: FineGrid | ByteGrid = FineGrid()
    hidden_grid: FineGrid | ByteGrid = FineGrid()

    def __init__(self, layout: WindowLayout, weights: Head) -> None:
        self.weights, self._layout = weights, layout
        if "steps" in weights:
            of_inputs, of_hidden = weights["steps"].tolist()
            self.input_grid, self.hidden_grid = ByteGrid(of_inputs, 128), ByteGrid(of_hidden)
        self._embedder = functools.cache(self._embedding_graph)
        self._window = self._window_graph()

    def run(self, batch: Batch, encoding: Encoding, places: dict[str, np.ndarray]) -> MeanPass:
        """Returns the logits, and what the posterior's noise needs."""
        vectors, traits, hashes = *encoding[1:3], encoding.hashes.astype(np.int32)
        if in_bytes := vectors.dtype == np.int8:
            vectors = vectors.view(np.uint8) ^ _STATES.zero
        embed = self._embedder(vectors.shape[1], in_bytes)
        runs = runs_of(len(vectors), _ROWS_AT_ONCE)
        parts = [embed(vectors=vectors[r], traits=traits[r], hashes=hashes[r])[0] for r in runs]
        table = np.concatenate([*parts, np.zeros((1, parts[0].shape[1]), np.float32)])
        return MeanPass(batch, places["beside"], *self._window(table=table, **places))

    def _embedding_graph(self, width: int, in_bytes: bool) -> Run:
        """From rows of an encoding to a 1, their embeddings, and any shortcut's logits."""
        graph, grid, weights = Graph(), FineGrid(), self.weights
        kernel = np.pad(on_grid(weights["embedding_kernel"]), [(0, 0), (1, 0)])
        bias = np.append(1, weights["embedding_bias"])
        if (shortcut := weights.get("output_shortcut")) is not None:
            shortcut = np.pad(on_grid(shortcut), [(0, len(kernel) - width), (0, 0)])
            kernel, bias = np.hstack([kernel, shortcut]), np.pad(bias, (0, shortcut.shape[1]))
        hashed = graph.constant(weights["hashed"])[graph.input("hashes", np.int32)].op("Flatten")
        vectors = graph.input("vectors", np.uint8 if in_bytes else np.float32)
        rest = graph.input("traits"), hashed
        if not in_bytes:
            return graph.compiled(grid.product(grid.rounded(vectors.beside(*rest)), kernel, bias))
        of_rest = grid.product(grid.rounded(Tensor.beside(*rest)), kernel[width:], bias)
        if "steps" in weights:
            return graph.compiled(_STATES.product(vectors, kernel[:width]) + of_rest)
        points = vectors.op("DequantizeLinear", 1.0, np.uint8(_STATES.zero))
        return graph.compiled(FineGrid(WHOLE_STEPS).product(points, kernel[:width]) + of_rest)

    def _window_graph(self) -> Run:
        """From a table of those, and `places_of` a batch, to the rest of a `MeanPass`."""
        graph, layout, weights = Graph(), self._layout, self.weights
        table, end, half = graph.input("table"), 1 + layout.embedding, layout.hidden // 2
        row, beside, every = (graph.input(name, np.int64) for name in ("row", "beside", "rows"))
        rows = [every[graph.constant(np.int64(n))] for n in range(len(layout.neighbours))]
        sentence, passage, mention = (_Groups(graph, name) for name in _GROUPS)

        grid = self.input_grid
        points = grid.rounded(table)
        widths = zip(layout.neighbours, rows, strict=True)
        topic = table.columns(end - layout.summary, end)[row]
        context = table.columns(0, layout.context)[rows[0]].op("Flatten")
        context = context.beside(table.columns(1, 1 + layout.summary)[row])
        context = mention.means(context, 2 * layout.context + layout.summary)
        inputs = points.columns(1, end)[row].beside(
            *(points.columns(0, width)[own].op("Flatten") for width, own in widths),
            grid.rounded(sentence.means(topic, layout.summary))[sentence.group],
            grid.rounded(passage.means(topic, layout.summary))[passage.group],
            grid.rounded(context)[mention.group],
        )
        blocks = [layout.embedding, *np.repeat(layout.neighbours, 2), *[layout.summary] * 2]
        parts = np.split(weights["hidden_kernel_mean"], np.cumsum(blocks))
        hidden = grid.close_product(inputs, grid.stacked(parts), weights["hidden_bias_mean"])

        grid = self.hidden_grid
        active = grid.rounded(hidden, relu=True)
        sides = active.columns(0, half).op("Pad", whole(0, 0, 1, 0))[beside].op("Flatten")
        pooled = mention.means(hidden.columns(half, 2 * half).op("Relu"), half)
        read = active.beside(sides, grid.rounded(pooled)[mention.group])
        kernel = grid.stacked(output_parts(weights))
        logits = grid.close_product(read, kernel, weights["output_bias_mean"])
        if "output_shortcut" in weights:
            logits += table.columns(end, end + kernel.shape[1])[row]
        return graph.compiled(logits, inputs, hidden, read)


class _Groups:
    """Tokens in groups that are numbered from 0 without gaps. Sums run in the tokens' order."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.group, self._shares = graph.input(name, np.int64), graph.input(f"{name}_shares")
        self._column = self.group.op("Unsqueeze", whole(1))

    def means(self, values: Tensor, width: int) -> Tensor:
        """Returns each group's mean of (tokens, width) values."""
        zeros = self._shares * np.zeros(width)
        return zeros.op("ScatterND", self._column, values, reduction="add") * self._shares


def output_parts(weights: Head) -> list[np.ndarray]:
    """Returns the output kernel's rows for a token, both neighbours, and its word's mentions."""
    kernel = weights["output_kernel_mean"]
    return np.split(kernel, len(kernel) // 5 * np.array([2, 4]))


def runs_of(count: int, size: int) -> list[slice]:
    """Splits the numbers below `count` into runs of `size`, or of 1 if that is 0."""
    return [slice(start, start + (size or 1)) for start in range(0, count, size or 1)]
