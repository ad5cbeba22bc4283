"""The training rows in batches, with the network's outputs, and what a first pass learns."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from tfp_symbnn._backend.compiling import graph_for_any_rows
from tfp_symbnn._backend.keras_internals import padding_mask
from tfp_symbnn._data import blocks_of, count_rows, take_rows, targets_for
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._objective.stock_losses import counted_labels
from tfp_symbnn._posteriors.laplace import network, residual
from tfp_symbnn._posteriors.laplace.links import Link

_SAMPLE_ROWS = 2048
_USUAL_NUMBERS = 2**14  # In a batch's inputs or outputs, which stand for its activations.
_MOST_NUMBERS = 2**23
_ROWS = (32, 1024)

NOT_FINITE = (
    "The model's outputs or their gradients are not finite. Look for NaN in `x`, and for outputs "
    "that `likelihood` cannot take, such as negative probabilities or rates."
)


class Output(NamedTuple):
    """One output at some rows. The arrays have the shape (rows, ..., width).

    Attributes:
        centres: The output on its link's scale.
        is_counted: Whether an entry is neither padding nor of an `ignore_class`.
        errors: The targets less the centres, or NaN where there is no such thing.
        weights: What multiplies each entry's log-likelihood.
    """

    centres: np.ndarray
    is_counted: np.ndarray
    errors: np.ndarray
    weights: np.ndarray


class Rows:
    """Batches of inputs, each with its `Output`s. They can be gone through several times.

    Args:
        model: The trained network.
        data: The inputs or a dataset, the targets or None, and the sample weights or None.
        outputs: The network's outputs for one row.
        links: The link of each flattened output.
        size: Most rows in a batch, or None to suit the size of a row.
        dense_layers: The covered layers if they `are_dense`, and else none.
    """

    def __init__(
        self,
        model: keras.Layer,
        data: tuple[Any, Any, np.ndarray | None],
        outputs: Any,
        links: list[Link],
        size: int | None,
        dense_layers: list[keras.Layer],
    ) -> None:
        self.model, self.links, self.dense_layers = model, links, dense_layers
        self._data, self._weights, self._outputs = data[:2], data[2], outputs
        row = take_rows(next(blocks_of(*self._data))[0], 0, 1)
        numbers = max(math.prod(own.shape) for own in keras.tree.flatten((row, outputs)))
        usual = min(np.clip(_USUAL_NUMBERS // numbers, *_ROWS), _MOST_NUMBERS // numbers)
        self.size = size or max(1, int(usual))

        def run(inputs: Any) -> Any:
            found = mean_outputs(model, inputs)
            return network.linked(found, links), list(map(padding_mask, keras.tree.flatten(found)))

        self._run = run if dense_layers else graph_for_any_rows(run)

    def __iter__(self) -> Iterator[tuple[Any, list[Output]]]:
        for block, targets in blocks_of(*self._data):
            targets = targets_for(self.model, targets, self._outputs, count_rows(block))
            for start in range(0, count_rows(block), self.size):
                inputs, own = take_rows((block, targets), start, start + self.size)
                weights = 1.0 if self._weights is None else self._weights[start:][: self.size]
                each = zip(self.links, *self._run(inputs), own, strict=True)
                yield inputs, [_output(link, f, mask, y, weights) for link, f, mask, y in each]


def _output(link: Link, centres: Any, mask: Any, y: Any, weights: Any) -> Output:
    centres = ops.convert_to_numpy(centres).astype(float)
    weights = np.broadcast_to(np.transpose(weights), centres.shape[::-1]).T  # Rows line up.
    is_counted = weights > 0
    for kept in (mask, counted_labels(link.loss, y)):
        if kept is not None:
            is_counted &= np.reshape(kept, [*centres.shape[:-1], -1])
    if not np.isfinite(centres[is_counted]).all():
        raise ValueError(NOT_FINITE)
    errors = np.nan if y is None else link.errors(centres, y)
    errors = np.where(is_counted, errors, np.nan)
    return Output(np.where(is_counted, centres, 0), is_counted, errors, weights)


class Survey(NamedTuple):
    """What one pass over the rows shows. Each list has an array (width,) for each output.

    Attributes:
        rows: How many there are.
        numbers: How many of their outputs count.
        width: The most that count in one row.
        positions: How many predictions, each a last axis, those make.
        spreads: The standard deviation of the centres and their errors together, or 0 for noise.
        errors: The root of the mean weighted squared error, or NaN.
        rates: The classes' mean probabilities.
        sample: What the residual process reads, at a random choice of the rows.
    """

    rows: int
    numbers: int
    width: int
    positions: int
    spreads: list[np.ndarray]
    errors: list[np.ndarray]
    rates: list[np.ndarray]
    sample: np.ndarray


def survey(rows: Rows, readings: list[residual.Reading], rng: np.random.Generator) -> Survey:
    """Goes through the rows once, in bounded memory."""
    count, width, sums = 0, 0, [np.zeros((7, 1)) for _ in rows.links]
    sample = np.empty((0, 1 + sum(positions * channels for _, positions, channels in readings)))
    for inputs, outputs in rows:
        count += count_rows(inputs)
        each = [own.is_counted.reshape(len(own.centres), -1) for own in outputs]
        width = max(width, int(np.hstack(each).sum(axis=1).max()))
        for i, (link, own) in enumerate(zip(rows.links, outputs, strict=True)):
            f, is_counted, errors, weights = own
            terms = [
                is_counted,
                f,
                f**2,
                link.chances(f) * is_counted,
                ~np.isnan(errors),
                errors**2,
                weights * errors**2,
            ]
            sums[i] = sums[i] + np.nansum(np.reshape(terms, (7, -1, f.shape[-1])), axis=1)
        if readings:  # The rows with the smallest random keys are a fair sample.
            values = ops.convert_to_numpy(residual.read(inputs, readings))
            sample = np.vstack([sample, np.column_stack([rng.random(len(values)), values])])
            sample = sample[np.argsort(sample[:, 0])[:_SAMPLE_ROWS]]

    spreads, roots, rates = [], [], []
    for link, (counted, *moments, known, squares, weighted) in zip(rows.links, sums, strict=True):
        mean, square, rate = moments / np.maximum(counted, 1)
        error, noise = np.where(known, [squares, weighted], np.nan) / np.maximum(known, 1)
        spread = np.sqrt(np.maximum(square - mean**2, 0) + np.nan_to_num(error))
        spread[spread <= 1e-6 * abs(mean)] = 1  # As for an input that never varies.
        spreads.append(spread * (np.arange(len(spread)) < link.locations(len(spread))))
        roots.append(np.sqrt(noise))
        rates.append(rate)
    numbers, positions = sum(own[0].sum() for own in sums), max(own[0].max() for own in sums)
    return Survey(count, int(numbers), width, int(positions), spreads, roots, rates, sample[:, 1:])
