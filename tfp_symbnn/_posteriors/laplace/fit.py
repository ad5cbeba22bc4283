"""One call from a trained model to its Laplace approximation."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm.auto import tqdm

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._data import (
    as_arrays,
    blocks_of,
    count_rows,
    for_each_output,
    take_rows,
    targets_for,
)
from tfp_symbnn._layers.base import BayesianLayer
from tfp_symbnn._layers.nesting import descendants
from tfp_symbnn._layers.priors import EmpiricalBayes
from tfp_symbnn._objective.stock_losses import (
    counted_labels,
    loss_name,
    scale_mismatch,
)
from tfp_symbnn._posteriors.interface import Posterior, has_point_kernels
from tfp_symbnn._posteriors.laplace import cooling, curvature, network
from tfp_symbnn._posteriors.laplace.blocks import Block, Spectrum, best_variances
from tfp_symbnn._posteriors.laplace.forms import FORMS, Cover, Work, choose_cover, own_weights
from tfp_symbnn._posteriors.laplace.linearised import Laplace
from tfp_symbnn._posteriors.laplace.links import Link
from tfp_symbnn._posteriors.laplace.taps import affine_weights, matrix_shape, tapped
from tfp_symbnn._wrapper import without_sample_axis

_MOST_ROWS = 1024
_MOST_ROWS_IF_OPAQUE = 64
_MOST_NUMBERS = 2**23  # In one array of a batch.


def laplace(
    model: keras.Layer,
    x: Any,
    y: Any,
    *,
    likelihood: Any,
    prior: float | EmpiricalBayes | None = None,
    layers: Iterable[str | keras.Layer] | None = None,
    form: str = "auto",
    batch_size: int | None = None,
    verbose: bool = True,
) -> keras.Model:
    """Returns a posterior around a trained model's weights, which it does not change.

    The weights get the precision Σ JᵀΛJ + the prior's, with J the Jacobian of a row's outputs and Λ
    the likelihood's Fisher information in them. Draws are of the linearised network, f + Jδ (Immer
    et al., 2021), so they are centred on the model's own outputs or logits.

    Args:
        model: A trained Keras model. The result shares it, so do not train it further. Of a model
            with Bayesian layers, their free means are covered and their fixed entries stay fixed.
        x: The training inputs, in any form that `predict` takes.
        y: Their targets, or None for a dataset. They serve only to leave out an `ignore_class`.
        likelihood: A `Likelihood` such as `GaussianNLL`, a Keras cross-entropy, or "poisson".
        prior: A standard deviation. None finds the one that maximises the evidence, and then
            narrows a classifier's posterior if its draws doubt the training rows. `EmpiricalBayes`
            finds one for each kernel or unit.
        layers: The layers to cover, or their names. The default is the trainable ones.
        form: "full" keeps every correlation. "kronecker" keeps those within each dense, einsum or
            convolution layer, and leaves other layers as they are. "last_layer" covers only those
            of them that are nearest to the outputs. "auto" takes the first of the three that is
            quick at this size, beside training.
        batch_size: Most rows in a batch. The default suits the model.
        verbose: Whether to show progress on standard error.

    Returns:
        A `keras.Model` for `predict`, `draw`, `Predictive` and `calibrate`. Its `form`, `covered`,
        `prior_stddev` and `temperature` say what was chosen.
    """
    if not isinstance(model, keras.Layer) or not model.built or isinstance(model, Posterior):
        checks.refuse("model", "one trained Keras 3 network", model)
    if prior is not None and not isinstance(prior, EmpiricalBayes):
        try:
            prior = checks.positive("prior", prior)
        except ValueError:
            checks.refuse("prior", "None, a standard deviation or EmpiricalBayes()", prior)
    checks.one_of("form", form, FORMS)
    model = without_sample_axis(model)
    if (first := next(blocks_of(x, y), None)) is None:
        checks.refuse("x", "at least one row", x)

    row, tappable = take_rows(first[0], 0, 1), list(filter(affine_weights, descendants(model)))
    with tapped(list(dict.fromkeys(tappable))) as calls:
        outputs = network.mean_outputs(model, row)
    links = network.links_of(model, likelihood, outputs)
    losses = for_each_output(model, likelihood, outputs, "likelihood")
    for message in filter(None, map(scale_mismatch, losses, keras.tree.flatten(outputs))):
        raise ValueError(message)
    rows = None if isinstance(x, tf.data.Dataset) else count_rows(first[0])
    width = sum(math.prod(output.shape) for output in keras.tree.flatten(outputs))
    work = Work(rows or math.inf, min(width, curvature.MOST_PASSES))
    called = list(dict.fromkeys(call.layer for call in calls))
    last_of = functools.partial(network.last_layers, model, row)
    cover = choose_cover(model, layers, form, called, last_of, work)

    weights = [weight for layer in cover.layers for weight in own_weights(layer)]
    sizes = [math.prod(tensor.shape) for call in calls for tensor in call[1:]]
    sizes += [math.prod(call.patches().shape) for call in calls if call.layer in cover.layers]
    sizes += [width * 256, sum(math.prod(w.shape) for w in weights) * (cover.form == "full")]
    most = _MOST_ROWS_IF_OPAQUE if has_point_kernels(model, called) else _MOST_ROWS
    size = max(1, min(most, _MOST_NUMBERS // max(sizes)))
    size = size if batch_size is None else checks.positive_int("batch_size", batch_size)

    batched = functools.partial(_batches, model, losses, outputs, size)

    with tqdm(total=rows, desc=f"laplace ({cover.form})", unit="row", disable=not verbose) as bar:
        batches = _shown(batched(blocks_of(x, y)), bar)
        try:
            blocks = _blocks(model, cover, links, batches, prior)
        except ValueError as error:
            if "infs or NaNs" not in str(error):
                raise
            raise ValueError(
                "The curvature is not finite. Look for NaN in `x`, and for outputs that "
                "`likelihood` cannot take, such as negative probabilities or rates."
            ) from None
        variances = _prior_variances(blocks, prior)
    posterior = _posterior(model, likelihood, cover, blocks, variances)
    if prior is None and all(loss_name(loss).endswith("crossentropy") for loss in losses):
        some = _some_rows(x, y, cooling.rows_to_check(width))
        posterior._cool(cooling.temperature(posterior, losses, batched(some)))
    return posterior


def _some_rows(x: Any, y: Any, most: int) -> Iterator[Any]:
    """Yields blocks of `most` rows in all: a random choice from arrays, or a dataset's first."""
    for inputs, targets in blocks_of(x, y):
        block = inputs, None if targets is None else as_arrays(targets)
        chosen = np.random.default_rng(0).permutation(count_rows(inputs))[:most]
        yield keras.tree.map_structure(functools.partial(_take, chosen), block)
        if not (most := most - len(chosen)):
            return


def _take(rows: np.ndarray, array: Any) -> Any:
    return None if array is None else np.asarray(array)[rows]


def _batches(
    model: keras.Layer, losses: list[Any], outputs: Any, size: int, blocks: Iterable[Any]
) -> Iterator[curvature.Batch]:
    numbers = itertools.count()
    for inputs, targets in blocks:
        rows = count_rows(inputs)
        counted = list(map(counted_labels, losses, targets_for(model, targets, outputs, rows)))
        for start in range(0, rows, size):
            batch, kept = take_rows((inputs, counted), start, start + size)
            yield batch, kept, random.stream(0, next(numbers))


def _shown(batches: Iterator[curvature.Batch], bar: tqdm) -> Iterator[curvature.Batch]:
    for batch in batches:
        yield batch
        bar.update(count_rows(batch[0]))


def _blocks(
    model: keras.Layer, cover: Cover, links: list[Link], batches: Iterator[Any], prior: Any
) -> list[Block]:
    """Returns one block of all the covered weights, or one for each layer."""
    per = prior.per if isinstance(prior, EmpiricalBayes) else None
    numbers = itertools.count()

    def groups(shape: tuple[int, ...]) -> np.ndarray:
        units = shape[-1] if per == "unit" and len(shape) > 1 else 1
        own = [next(numbers) if per else 0 for _ in range(units)]
        return np.broadcast_to(own, shape or (1,))

    if cover.form == "kronecker":
        factors = curvature.kronecker_factors(model, cover.layers, links, batches)
        matrices = [_flat(own_weights(own)).reshape(matrix_shape(own)) for own in cover.layers]
        return [Block(m, *f, groups(m.shape)[0]) for m, f in zip(matrices, factors, strict=True)]

    weights = [weight for layer in cover.layers for weight in own_weights(layer)]
    bayesian = [layer for layer in cover.layers if isinstance(layer, BayesianLayer)]
    fixed = {id(layer._kernel_mean): layer._fixed_entries()[0] for layer in bayesian}
    is_free = _flat([~fixed.get(id(w), np.zeros(w.shape, bool)) for w in weights]) > 0
    if all(map(affine_weights, cover.layers)):
        roots = curvature.tapped_roots(model, cover.layers, links, batches)
    else:
        roots = curvature.row_by_row_roots(model, weights, links, batches)
    matrix, one = curvature.full_matrix(roots, is_free), Spectrum(np.ones(1), np.ones((1, 1)))
    grouped = np.concatenate([groups(tuple(weight.shape)).ravel() for weight in weights])
    return [Block((_flat(weights) * is_free)[None], one, matrix, grouped)]


def _flat(arrays: list[Any]) -> np.ndarray:
    return np.concatenate([np.ravel(array) for array in arrays], dtype=float)


def _prior_variances(blocks: list[Block], prior: float | EmpiricalBayes | None) -> np.ndarray:
    if isinstance(prior, EmpiricalBayes):
        return best_variances(blocks, prior.alpha, prior.beta)
    return best_variances(blocks, -1.0, 0.0) if prior is None else np.array([prior**2])


def _posterior(
    model: keras.Layer, likelihood: Any, cover: Cover, blocks: list[Block], variances: np.ndarray
) -> Laplace:
    places = {id(weight): place for place, weight in enumerate(model.weights)}
    positions = [[places[id(weight)] for weight in own_weights(layer)] for layer in cover.layers]
    if cover.form == "full":
        positions = [list(itertools.chain(*positions))]
    scaled = [dataclasses.replace(b, columns=b.columns.scaled(variances[b.groups])) for b in blocks]
    layout = [
        {"positions": own, "shape": [*block.means.shape, len(block.columns.values)]}
        for own, block in zip(positions, scaled, strict=True)
    ]
    loops = {id(own.cell): own for own in descendants(model) if isinstance(own, keras.layers.RNN)}
    names = [loops.get(id(layer), layer).name for layer in cover.layers]
    result = Laplace(model, likelihood, cover.form, names, layout)
    for gaussian, block in zip(result._gaussians, scaled, strict=True):
        gaussian.fill(block, variances[block.groups])
    return result
