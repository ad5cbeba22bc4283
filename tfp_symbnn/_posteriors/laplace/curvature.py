"""A square root of the generalised Gauss-Newton matrix Σ JᵀΛJ of the training rows.

Λ = Σ vvᵀ for some vectors v in the shape of the outputs, so each Jᵀv is one backward pass, through
any kind of layer. Where they are too many, they are added up in a fixed number of equations with
random signs, which leaves the matrix right on average (a CountSketch). Such a sum over rows is
still one backward pass. Where the weights are too many, they are folded together likewise.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from tfp_symbnn._backend import gradients, random
from tfp_symbnn._backend.compiling import graph_for_any_rows
from tfp_symbnn._backend.tensors import stacked_loop
from tfp_symbnn._data import count_rows
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._posteriors.laplace import dense, network
from tfp_symbnn._posteriors.laplace.cover import Cover
from tfp_symbnn._posteriors.laplace.links import Link
from tfp_symbnn._posteriors.laplace.residual import Layout
from tfp_symbnn._posteriors.laplace.rows import NOT_FINITE, Output, Rows, Survey

_EQUATIONS = 1024
_MOST_COLUMNS = 2**13
_FULL_PASSES = 16  # For more outputs than this, even the full form may add some together.
_USUAL_NUMBERS = 1.2e7  # In a full form that "auto" chooses.
_EXACT_EQUATIONS = 50_000  # Likewise, where an explicit prior asks for the exact posterior.
_MOST_BYTES = 4 * 2**30
_BYTES_PER_NUMBER = 40  # Double precision, with the copies that a decomposition makes.


class Plan(NamedTuple):
    """How much of the matrix is kept.

    Attributes:
        form: "full" or "draws".
        passes: Backward passes through each row, among which its outputs are shared out.
        together: Rows in each backward pass.
        columns: How many columns the weights are folded into, or their number.
    """

    form: str
    passes: int
    together: int
    columns: int


def plan_for(form: str, found: Survey, weights: int, is_exact: bool) -> Plan:
    """Returns the plan for a form, or for "auto" the full one if that is as quick."""
    passes = max(1, min(found.width, _EQUATIONS // found.rows))
    full = Plan("full", max(passes, min(found.width, _FULL_PASSES)), 1, weights)
    equations = full.passes * found.rows
    numbers = weights * min(weights, equations)
    if form == "full" and numbers * _BYTES_PER_NUMBER > _MOST_BYTES:
        raise ValueError(
            f"The full form over {weights:,} weights would take about "
            f"{numbers * _BYTES_PER_NUMBER / 2**30:,.0f} GiB, and the limit is "
            f'{_MOST_BYTES >> 30} GiB. Name fewer or smaller `layers`, or use form="draws".'
        )
    is_quick = equations <= (_EXACT_EQUATIONS if is_exact else _EQUATIONS)
    if form == "full" or (form != "draws" and is_quick and numbers <= _USUAL_NUMBERS):
        return full
    together = max(1, round(found.rows / _EQUATIONS))
    return Plan("draws", passes, together, min(weights, _MOST_COLUMNS))


class Equations(NamedTuple):
    """A linear model with noise of variance 1, in weights whose prior variance is 1.

    Attributes:
        weights: What multiplies the network's weights, (equations, columns).
        splines: What multiplies those of the residual process.
        errors: What the trained network leaves of the targets.
        fitted: What its trained weights account for.
        size: How many equations there were, before any were rotated away.
        numbers: How many there would be, had none been added together.
    """

    weights: np.ndarray
    splines: np.ndarray
    errors: np.ndarray
    fitted: np.ndarray
    size: int
    numbers: int


class Curvature:
    """Turns batches of rows into `Equations`.

    Args:
        rows: The trained network and its rows.
        links: The link of each flattened output.
        cover: The uncertain weights.
        scale: What multiplies each weight's gradient: its prior's standard deviation, and a sign.
        plan: How much is added together.
        layout: That of the residual process, or None.
        rng: Source of the signs.
    """

    def __init__(
        self,
        rows: Rows,
        links: list[Link],
        cover: Cover,
        scale: np.ndarray,
        plan: Plan,
        layout: Layout | None,
        rng: np.random.Generator,
    ) -> None:
        model = rows.model
        self._links, self._plan, self._layout, self._rng = links, plan, layout, rng
        self._together = 0  # The first batch sets it, so that one graph serves them all.
        floatx = keras.config.floatx()
        factors, values = (ops.convert_to_tensor(own, floatx) for own in (scale, cover.values))

        def pull_back(piece: Any) -> Any:
            inputs, vectors = piece
            _, pull = gradients.vjp(
                lambda: network.linked(mean_outputs(model, inputs), links), cover.weights
            )
            flat = ops.concatenate([ops.cast(ops.reshape(g, [-1]), floatx) for g in pull(vectors)])
            padded = ops.pad(flat * factors, [[0, -len(scale) % plan.columns]])
            folded = ops.sum(ops.reshape(padded, [-1, plan.columns]), axis=0)
            return ops.concatenate([folded, ops.sum(flat * values)[None]])

        def pull_each(pieces: Any) -> Any:
            def one(number: Any) -> Any:
                return pull_back(keras.tree.map_structure(lambda own: own[number], pieces))

            return stacked_loop(one, ops.shape(pieces[1][0])[0], floatx)

        def pull_dense(pieces: Any) -> np.ndarray:
            flat = dense.summed_gradients(model, rows.dense_layers, links, *pieces)
            fitted = flat @ cover.values.astype(flat.dtype)
            flat *= scale.astype(flat.dtype)
            for start in range(plan.columns, len(scale), plan.columns):
                part = flat[:, start : start + plan.columns]
                flat[:, : part.shape[1]] += part
            return np.column_stack([flat[:, : plan.columns], fitted])

        self._pull_back = pull_dense if rows.dense_layers else graph_for_any_rows(pull_each)

    def equations(self, batches: Iterable[tuple[Any, list[Output]]], numbers: int) -> Equations:
        """Returns the equations of all the batches, which hold so many `numbers`."""
        blocks = (block for batch in batches for block in self._blocks(*batch))
        matrix, count = (_stacked if self._plan.form == "full" else _dealt)(blocks)
        if not count:
            raise ValueError("No output at these rows is free of padding and of an `ignore_class`.")
        if len(matrix) > matrix.shape[1]:
            matrix = np.asarray(np.linalg.qr(matrix, mode="r"))
        columns = self._plan.columns
        weights, fitted, errors, splines = np.split(matrix, [columns, columns + 1, columns + 2], 1)
        return Equations(weights, splines, errors[:, 0], fitted[:, 0], min(count, numbers), numbers)

    def _blocks(self, inputs: Any, outputs: list[Output]) -> Iterator[np.ndarray]:
        """Yields a batch's equations for each pass."""
        rows, layout = count_rows(inputs), self._layout
        together = self._together = self._together or min(self._plan.together, rows)
        # The last piece is filled up with repeated rows, which get no weight.
        places = np.arange(rows + -rows % together).reshape(-1, together)
        pieces, is_real = places % rows, places < rows
        cut = keras.tree.map_structure(lambda own: ops.take(own, pieces, axis=0), inputs)
        heights: Any = None if layout is None else layout.meet(inputs)[pieces]
        errors = [np.nan_to_num(own.errors)[pieces] for own in outputs]
        for direction in self._directions(outputs):
            vectors = [(v[pieces].T * is_real.T).T for v in direction]
            tensors = [ops.convert_to_tensor(v, keras.config.floatx()) for v in vectors]
            left = sum(
                (v * e).reshape(len(v), -1).sum(1) for v, e in zip(vectors, errors, strict=True)
            )
            parts = [np.asarray(self._pull_back((cut, tensors))), left]
            if layout is not None and layout.residual.splines:
                sums = [v.reshape(*pieces.shape, -1, v.shape[-1]).sum(axis=2) for v in vectors]
                sums = np.concatenate(sums, axis=-1) * layout.residual.amplitudes.numpy()[0]
                parts.append((heights.swapaxes(1, 2) @ sums).reshape(len(pieces), -1))
            block = np.column_stack(parts)
            if not np.isfinite(block).all():
                raise ValueError(NOT_FINITE)
            yield block[np.any([v.reshape(len(v), -1).any(axis=1) for v in vectors], axis=0)]

    def _directions(self, outputs: list[Output]) -> Iterator[list[np.ndarray]]:
        """Yields the vectors v of each pass, as an array for every output."""
        is_counted = np.hstack([own.is_counted.reshape(len(own.centres), -1) for own in outputs])
        signs = self._rng.choice([-1.0, 1.0], is_counted.shape) * is_counted
        turns = is_counted.cumsum(axis=1) % self._plan.passes
        ends = np.cumsum([own.centres[0].size for own in outputs])[:-1]
        roots = [
            link.root(own.centres, random.stream(0, self._rng.integers(2**31)))
            for link, own in zip(self._links, outputs, strict=True)
        ]
        for turn in range(self._plan.passes):
            parts = zip(roots, np.hsplit(signs * (turns == turn), ends), outputs, strict=True)
            yield [root(v.reshape(own.centres.shape)) * own.weights**0.5 for root, v, own in parts]


def _dealt(blocks: Iterable[np.ndarray]) -> tuple[np.ndarray, int]:
    """Adds each equation to one of a fixed number, in turn."""
    matrix, count = np.zeros(0), 0
    for block in blocks:
        matrix = matrix if count else np.zeros((_EQUATIONS, block.shape[1]))
        for equation in block:
            matrix[count % _EQUATIONS] += equation
            count += 1
    return matrix[:count], min(count, _EQUATIONS)


def _stacked(blocks: Iterable[np.ndarray]) -> tuple[np.ndarray, int]:
    """Keeps every equation. Once they outnumber the columns, a rotation leaves only so many."""
    kept: list[Any] = []
    count = 0
    for block in blocks:
        kept.append(block)
        count += len(block)
        if sum(map(len, kept)) > 3 * block.shape[1]:
            kept = [np.linalg.qr(np.vstack(kept), mode="r")]
    return np.vstack(kept), count
