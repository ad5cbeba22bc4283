"""The residual process: doubt that the network's own weights cannot express.

It is a random sum of ridges, max(0, min(p − low, high − p)), where p is a random projection of the
standardised inputs. Splines are ridges that start among the training rows and never end. They are
conditioned on those rows together with the weights. Slabs span a range of p that holds no training
row, in a gap or beyond the last one. They are 0 at every such row, and so keep their prior.
"""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import ridges
from tfp_symbnn._backend import gradients, random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.embedding import BayesianEmbedding
from tfp_symbnn._layers.nesting import descendants
from tfp_symbnn._layers.plans import mean_outputs

_GAP_FACTOR = 2.0  # Slabs in gaps are steeper, since only a few of them meet any one gap.
_SLABS = 512  # The first half lie in gaps.
_MOST_SPLINES = 256
_MOST_SPLINE_WEIGHTS = 2048
_MOST_READ = 1024  # Numbers of each input.
RESOLUTION = 0.1  # The least standard deviation of p, and the most that a slab keeps from a row.
NO_END = 1e30
_EMBEDDINGS = keras.layers.Embedding | BayesianEmbedding

Reading = tuple[int, ...]
"""An input's place among the flattened inputs, and the positions and channels that are read."""


def readings_of(model: keras.Layer, inputs: Any) -> list[Reading]:
    """Chooses what to read of some rows. Strings and token ids have no distances, and are left."""
    readings: list[Reading] = []
    declared = _declared(model, inputs)
    for place, array in enumerate(map(np.asarray, keras.tree.flatten(inputs))):
        if array.dtype.kind in "OSU" or _are_ids(model, inputs, place, bool(declared)):
            continue
        is_fixed = array.ndim > 1 and (not declared or declared[place].shape[-1] is not None)
        channels = array.shape[-1] if is_fixed and array.shape[-1] <= _MOST_READ else 1
        readings.append((place, min(array[0].size, _MOST_READ) // channels, channels))
    return readings


def _declared(model: keras.Layer, inputs: Any) -> list[Any]:
    """Returns the `keras.Input` of each flattened input, or none for a subclassed model."""
    declared = getattr(model, "inputs", None) or []
    if isinstance(inputs, dict) and {own.name for own in declared} == set(inputs):
        declared = keras.tree.flatten({own.name: own for own in declared})
    return declared if len(declared) == len(keras.tree.flatten(inputs)) else []


def _are_ids(model: keras.Layer, inputs: Any, place: int, converts: bool) -> bool:
    """Ids are whole numbers that an embedding looks up. Unlike an age, they have no gradient."""
    flat = keras.tree.flatten(inputs)
    has_embedding = any(isinstance(layer, _EMBEDDINGS) for layer in descendants(model))
    if not has_embedding or np.any(np.asarray(flat[place]) % 1):
        return False
    if not converts and not keras.backend.is_float_dtype(flat[place].dtype):
        return True
    flat[place] = ops.cast(flat[place], keras.config.floatx())
    floats = keras.tree.pack_sequence_as(inputs, flat)
    (is_reached,) = gradients.reaching(
        lambda: keras.tree.flatten(mean_outputs(model, floats)), [flat[place]]
    )
    return not is_reached


def read(inputs: Any, readings: list[Reading]) -> Tensor:
    """Returns (rows, numbers). Images and sequences of any size are read at spread positions."""
    flat, parts = keras.tree.flatten(inputs), []
    for place, positions, channels in readings:
        values = ops.cast(flat[place], keras.config.floatx())
        length = math.prod(ops.shape(values)[1:]) // channels
        if not isinstance(length, int) or length != positions:
            # An even stride could meet only one column of an image.
            shares = np.arange(positions) + np.arange(1, positions + 1) * 0.618 % 1 * 0.8 + 0.1
            chosen = ops.cast(ops.cast(length, "float32") * np.float32(shares / positions), "int32")
            values = ops.take(ops.reshape(values, [-1, length, channels]), chosen, axis=1)
        parts.append(ops.reshape(values, [-1, positions * channels]))
    values = ops.concatenate(parts, axis=1)
    return ops.where(ops.equal(values, values), values, 0.0)  # The model may take NaN as missing.


class Residual(keras.Layer):
    """The ridges of one network.

    Args:
        readings: What it reads of the inputs.
        widths: The last axis of each flattened output.
        slabs: For a table's process, which has no splines, their number.

    Attributes:
        centre: What is taken from the inputs before they are projected.
        directions: The projections, (numbers read, ridges). The splines come first.
        low: Where each ridge starts.
        high: Where it ends.
        amplitudes: For each output, the prior standard deviation of a spline's weight, and in a
            second row of a slab's. A table's has a row for each slab.
    """

    def __init__(
        self, readings: list[Reading], widths: list[int], slabs: int | None = None
    ) -> None:
        super().__init__(dtype=keras.config.floatx(), name="residual")
        self.readings, self.widths = [tuple(own) for own in readings], tuple(widths)
        self.slabs, width = slabs, sum(widths)
        self.splines = 0 if slabs else max(1, min(_MOST_SPLINES, _MOST_SPLINE_WEIGHTS // width))
        size, count = sum(own[1] * own[2] for own in readings), self.splines + (slabs or _SLABS)
        self.centre, self.directions, self.low, self.high, self.amplitudes = (
            self.add_weight(shape, "zeros", trainable=False)
            for shape in ((size,), (size, count), (count,), (count,), (slabs or 2, width))
        )
        self.built = True

    def arguments(self) -> dict[str, Any]:
        """Returns what builds an empty one like this."""
        readings = list(map(list, self.readings))
        return {"readings": readings, "widths": list(self.widths), "slabs": self.slabs}

    def projections(self, inputs: Any) -> Tensor:
        """Returns p, (rows, ridges)."""
        return ops.matmul(read(inputs, self.readings) - self.centre, self.directions)

    def ridges(self, projections: Tensor) -> Tensor:
        """Returns each ridge's height."""
        return ridges.heights(projections, self.low, self.high, ops)

    def weights_of(self, splines: Tensor, seed: Tensor | None) -> Tensor:
        """Returns the ridges' weights, (draws, ridges, outputs), given the splines' in prior units.

        The slabs' are 0 without a seed. With one, each draw has a random size of its own: some
        functions carry on much as the network does, and a few depart far from it.
        """
        count, width = splines.shape[0], sum(self.widths)
        splines = ops.reshape(splines, [count, self.splines, width]) * self.amplitudes[0]
        shape = [count, self.slabs or _SLABS, width]
        slabs = ops.zeros(shape)
        if seed is not None:
            slabs = random.normal(shape, seed, self.dtype)
            size = random.normal([count, 1, 1], random.salted(seed, 1), self.dtype)
            if self.slabs:
                levels = (1 + ops.erf(size / 2**0.5)) / 2
                slabs *= self.amplitudes * ops.cast(ridges.sizes_at(levels, ops), self.dtype)
            else:
                slabs *= self.amplitudes[1] * size
                slabs *= np.repeat([[_GAP_FACTOR], [1]], _SLABS // 2, axis=0).astype(self.dtype)
        return ops.concatenate([splines, slabs], axis=1)

    def added(self, moves: list[Tensor], values: Tensor) -> list[Tensor]:
        """Adds (rows, outputs) to each output's moves, at all its positions alike."""
        ends, sums = np.cumsum(self.widths).tolist(), []
        for move, width, end in zip(moves, self.widths, ends, strict=True):
            shape = [-1, *[1] * (len(move.shape) - 2), width]
            sums.append(move + ops.reshape(values[:, end - width : end], shape))
        return sums


class Layout:
    """Places a `Residual`'s ridges by a sample of the rows, and then narrows its slabs by them all.

    Args:
        residual: The layer to fill.
        sample: What `read` gave for the sample.
        spreads: Each output's standard deviation.
        slopes: Each output's `Link.slope`.
        rng: Source of the directions.
    """

    def __init__(
        self,
        residual: Residual,
        sample: np.ndarray,
        spreads: np.ndarray,
        slopes: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.residual, self._rng, splines = residual, rng, residual.splines
        centre = sample.mean(axis=0)
        scales = _channel_scales(sample, residual.readings)
        # Heavy tails give some directions along one input, and some across many.
        directions = rng.standard_cauchy(tuple(residual.directions.shape))
        directions *= abs(directions)
        directions /= np.linalg.norm(directions, axis=0) * scales[:, None]
        p = (sample - centre) @ directions
        units = np.hypot(p.std(axis=0), RESOLUTION)
        shares = np.r_[_spread(splines), _spread(_SLABS // 2), np.ones(_SLABS // 2)]
        knots = (p.min(axis=0) + shares * np.ptp(p, axis=0)) / units
        # A spline rises away from the centre.
        signs = np.where((knots < 0) & (np.arange(len(knots)) < splines), -1, 1)
        residual.centre.assign(centre)
        residual.directions.assign(directions * signs / units)
        residual.low.assign(knots * signs)
        residual.high.assign(np.full(len(knots), NO_END))
        # Half of the slabs beyond the rows lie on any one side of them.
        residual.amplitudes.assign(
            np.stack([spreads / splines**0.5, spreads * slopes / (_SLABS / 4) ** 0.5])
        )
        self._start(np.where(shares < 1, knots, NO_END)[splines:])

    def _start(self, knots: np.ndarray) -> None:
        """Makes each slab endless, around a point that it will keep."""
        self._knots = knots
        self._low, self._high = np.full(len(knots), -NO_END), np.full(len(knots), NO_END)

    def meet(self, inputs: Any) -> np.ndarray:
        """Keeps the slabs clear of some training rows, and returns the splines' heights there."""
        projections, splines = self.residual.projections(inputs), self.residual.splines
        p = ops.convert_to_numpy(projections)[:, splines:]
        is_below = p <= self._knots
        self._low = np.maximum(self._low, np.where(is_below, p, -NO_END).max(axis=0))
        self._high = np.minimum(self._high, np.where(is_below, NO_END, p).min(axis=0))
        return ops.convert_to_numpy(self.residual.ridges(projections))[:, :splines]

    def finish(self, spline_variance: float) -> list[np.ndarray]:
        """Returns the layer's final weights. The slabs' ends are blurred, to give no row away."""
        centre, directions, low, high, amplitudes = self.residual.get_weights()
        blur = self._rng.uniform(0, RESOLUTION, (2, _SLABS))
        low[-_SLABS:], high[-_SLABS:] = self._low + blur[0], self._high - blur[1]
        return [centre, directions, low, high, amplitudes * [[spline_variance**0.5], [1]]]


def _spread(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def _channel_scales(sample: np.ndarray, readings: list[Reading]) -> np.ndarray:
    """A channel has one standard deviation at all its positions, and a constant one has 1."""
    scales, start = [], 0
    for _, positions, channels in readings:
        values = sample[:, start : (start := start + positions * channels)].reshape(-1, channels)
        scales.append(np.tile(np.where(np.ptp(values, axis=0), values.std(axis=0), 1), positions))
    return np.concatenate(scales)
