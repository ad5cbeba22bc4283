"""Runs any posterior over any number of rows in bounded memory, keeping only summaries."""

import functools
import math
import warnings
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend.compiling import own_graph
from tfp_symbnn._backend.keras_internals import padding_mask
from tfp_symbnn._backend.tensors import Spec, Tensor
from tfp_symbnn._data import blocks_of, count_rows, for_each_output, take_rows, targets_for
from tfp_symbnn._objective import stock_losses
from tfp_symbnn._objective.likelihoods import shaped_like
from tfp_symbnn._objective.point_prediction import at_least_single, with_target_axis
from tfp_symbnn._posteriors.interface import Probe
from tfp_symbnn._posteriors.mean_field import as_posterior, warn_if_certain
from tfp_symbnn._prediction.calibrated import calibrations_of, draws_for
from tfp_symbnn._prediction.summaries import Calibration, Summary, check_likelihood
from tfp_symbnn._wrapper import without_sample_axis

_MOST_ROWS = 4096
_MOST_ROWS_WITH_POINT_LAYERS = 64  # Their activations, such as attention scores, are not measured.
_MOST_NUMBERS = 2**22  # In a batch's draws, or in one of its activations.

Summarise = Callable[[Any, Calibration, Tensor, Tensor | None], Summary]
"""Takes an output's loss, calibration, draws and any targets to arrays with their rows."""


class Request(NamedTuple):
    """What to compute from the draws.

    Attributes:
        summarise: What to keep of each output. Its `repr` tells one graph from another.
        is_calibration: If so, an output with padding or an `ignore_class` gets the field "mask",
            and a model with point weights is no surprise.
        keeps_draws: If so, each output gets the field "draws", of which each is one function.
    """

    summarise: Summarise
    is_calibration: bool = False
    keeps_draws: bool = False


class Results(NamedTuple):
    """One row's outputs, for their structure, and each flattened output's loss and arrays."""

    structure: Any
    losses: list[Any]
    fields: list[dict[str, np.ndarray]]


# Tracing costs more than a small prediction, so each model keeps its graphs while it lives.
_Graph = tuple[Probe, list[Any], Callable[..., list[Summary]]]
_graphs: weakref.WeakKeyDictionary[keras.Layer, dict[str, _Graph]] = weakref.WeakKeyDictionary()


def losses_for(model: keras.Layer, likelihood: Any, outputs: Any, stacklevel: int) -> list[Any]:
    """Returns the loss of each flattened output, and warns of one that misreads its output."""
    losses = for_each_output(model, likelihood, outputs, "likelihood")
    for loss, output in zip(losses, keras.tree.flatten(outputs), strict=True):
        check_likelihood(loss)
        if message := stock_losses.scale_mismatch(loss, output):
            warnings.warn(message, stacklevel=stacklevel + 1)
    return losses


def run(
    request: Request,
    model: keras.Layer,
    x: Any,
    y: Any,
    likelihood: Any,
    num_samples: int,
    batch_size: int | None,
    seed: int | None,
) -> Results:
    """Checks the arguments that `predict` and `calibrate` share, and summarises every row."""
    num_samples = checks.positive_int("num_samples", num_samples)
    batch_size = None if batch_size is None else checks.positive_int("batch_size", batch_size)
    num_samples, seed = draws_for(model, num_samples, checks.optional_seed(seed))
    draw_seed = ops.convert_to_tensor(seed)
    likelihood = getattr(model, "loss", None) if likelihood is None else likelihood
    model = without_sample_axis(model)

    batches: list[list[Summary]] = []
    shapes = set()
    for inputs, targets in blocks_of(x, y):
        row = take_rows(inputs, 0, 1)
        probe, losses, summarise = _graph(request, model, row, likelihood, num_samples)
        targets = targets_for(model, targets, probe.outputs, count_rows(inputs))
        shapes.add(tuple(tuple(output.shape[1:]) for output in keras.tree.flatten(probe.outputs)))
        if len(shapes) > 1:
            raise ValueError(
                f"The batches of `x` give outputs of different shapes, {sorted(shapes)}. Pad them "
                "to one length, or call `predict` on each."
            )
        per_draw = sum(math.prod(output.shape) for output in keras.tree.flatten(probe.outputs))
        most_rows = batch_size or (_MOST_ROWS_WITH_POINT_LAYERS if probe.is_opaque else _MOST_ROWS)
        size = max(1, min(most_rows, _MOST_NUMBERS // max(probe.widest, num_samples * per_draw)))
        row_shapes = repr([np.shape(target)[1:] for target in targets])
        for start in range(0, count_rows(inputs), size):
            batch = take_rows((inputs, targets), start, start + size)
            batches.append(summarise(*batch, draw_seed, row_shapes))
    if not batches:
        checks.refuse("x", "at least one row", x)
    fields = [
        {field: np.concatenate([part[field] for part in parts]) for field in parts[0]}
        for parts in zip(*batches, strict=True)
    ]
    return Results(probe.outputs, losses, fields)


def _graph(
    request: Request, model: keras.Layer, row: Any, likelihood: Any, num_samples: int
) -> _Graph:
    """Returns a probe, the losses, and the function from inputs, targets and seed to summaries."""
    if not model.built:
        model(row, training=False)
    key = repr(
        (
            keras.tree.map_structure(Spec.from_tensor, row),
            keras.tree.map_structure(_identity, likelihood),
            (request, num_samples, [id(weight) for weight in model.weights]),
        )
    )
    graphs = _graphs.setdefault(model, {})
    if key in graphs:
        return graphs[key]

    if not request.is_calibration:
        warn_if_certain(model, stacklevel=4)
    probe, weak_model = as_posterior(model)._probe(row), weakref.ref(model)
    losses = losses_for(model, likelihood, probe.outputs, stacklevel=4)
    calibrations, any_seed = calibrations_of(model, len(losses)), ops.convert_to_tensor(0)
    is_conformal = calibrations[0].scores is not None

    @own_graph
    def summarise(inputs: Any, targets: list[Any], seed: Tensor, _: str) -> list[Summary]:
        # The last argument names the targets' shapes, which a shared graph would forget.
        posterior = as_posterior(weak_model())
        draw = functools.partial(posterior._draw_outputs, inputs, count=num_samples, seed=seed)
        outputs = draw(probe._replace(is_joint=request.keeps_draws))
        # A conformal guarantee holds for the very draws that scored the held-out rows.
        scored = draw(probe) if request.keeps_draws and is_conformal else outputs
        summaries = apply_each(request.summarise, losses, calibrations, scored, targets)
        for summary, draws in zip(summaries, outputs, strict=True) if request.keeps_draws else ():
            summary["draws"] = ops.swapaxes(at_least_single(draws), 0, 1)
        if request.is_calibration:  # Of this pass only the masks are kept; the rest is pruned.
            outputs = keras.tree.flatten(posterior._call_draw(inputs, any_seed))
            for summary, output, loss, y in zip(summaries, outputs, losses, targets, strict=True):
                if (mask := _counted(output, loss, y)) is not None:
                    summary["mask"] = mask
        return summaries

    graphs[key] = probe, losses, summarise
    return graphs[key]


def _counted(outputs: Tensor, loss: Any, y: Tensor | None) -> Tensor | None:
    """Tells which positions are neither padding nor of an `ignore_class`, if any can be."""
    mask, labels = padding_mask(outputs), stock_losses.counted_labels(loss, y)
    if labels is None:
        return mask
    labels = shaped_like(labels, outputs.shape[:-1])
    return labels if mask is None else labels & mask


def apply_each(
    summarise: Summarise,
    losses: list[Any],
    calibrations: list[Calibration],
    outputs: list[Tensor],
    targets: list[Any],
) -> list[Summary]:
    """Summarises each output's draws. One number for each row gives one in each field."""
    summaries = []
    for loss, calibration, draws, y in zip(losses, calibrations, outputs, targets, strict=True):
        summary = summarise(loss, calibration, with_target_axis(draws), y)
        if len(draws.shape) == 2:
            summary = {k: v[:, 0] for k, v in summary.items()}
        summaries.append(summary)
    return summaries


def _identity(loss: Any) -> str:
    """Tells losses apart. The config of a user's own may leave out its arguments."""
    is_known = type(loss).__module__.startswith(("tfp_symbnn.", "keras.", "builtins"))
    return repr((keras.saving.serialize_keras_object(loss), None if is_known else id(loss)))
