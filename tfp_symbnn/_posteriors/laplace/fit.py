"""One call from a trained model to its Laplace approximation."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from tqdm.auto import tqdm

from symbnn_core import checks
from tfp_symbnn._backend.tensors import Dataset
from tfp_symbnn._data import blocks_of, count_rows, for_each_output, take_rows
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._layers.priors import EmpiricalBayes
from tfp_symbnn._objective.likelihoods import GaussianNLL
from tfp_symbnn._objective.stock_losses import loss_name, scale_mismatch
from tfp_symbnn._posteriors.ensemble import Ensemble
from tfp_symbnn._posteriors.interface import Posterior, check_posterior
from tfp_symbnn._posteriors.laplace.axes import AlongAxes, whole_rows
from tfp_symbnn._posteriors.laplace.cover import Cover, choose_layers, cover_of, named_layers
from tfp_symbnn._posteriors.laplace.curvature import Curvature, Plan, plan_for
from tfp_symbnn._posteriors.laplace.dense import are_dense
from tfp_symbnn._posteriors.laplace.evidence import LinearModel
from tfp_symbnn._posteriors.laplace.linearised import Linearised, networks_of
from tfp_symbnn._posteriors.laplace.links import link_of
from tfp_symbnn._posteriors.laplace.residual import Layout, Reading, Residual, readings_of
from tfp_symbnn._posteriors.laplace.rows import Output, Rows, Survey, survey
from tfp_symbnn._wrapper import without_sample_axis

_FORMS = ("auto", "full", "draws", "last_layer")
_LEAST_NOISE = 1e-4  # Of an output's spread. Single precision resolves no less.


def laplace(
    model: keras.Layer,
    x: Any,
    y: Any = None,
    *,
    likelihood: Any = None,
    prior: float | EmpiricalBayes | None = None,
    layers: Iterable[str | keras.Layer] | None = None,
    form: str = "auto",
    columns: Sequence[int] | None = None,
    sample_weight: Any = None,
    batch_size: int | None = None,
    verbose: bool = True,
) -> keras.Model:
    """Returns a posterior around a trained model's weights, which it does not change.

    The weights get the precision Σ JᵀΛJ + the prior's, with J the Jacobian of a row's outputs and Λ
    the likelihood's Fisher information in them. Draws are of the linearised network, f + Jδ (Immer
    et al., 2021). By default a residual process is added, whose doubt grows with the distance from
    the training rows (after Kristiadi et al., 2021), and the mean takes up any pattern that
    training left in Gaussian errors.

    Args:
        model: A trained Keras model, a `MonteCarlo` or an `Ensemble`. The result shares it, so do
            not train it further. Of Bayesian layers, the free means are covered.
        x: The training inputs, in any form that `predict` takes.
        y: Their targets, or None for a dataset that holds them.
        likelihood: A `Likelihood` such as `GaussianNLL`, a Keras cross-entropy, "poisson", or "mse"
            for Gaussian noise of a level that is estimated. The default is the compiled loss.
        prior: None takes the Bayesian layers' own priors, or else the standard deviation that
            maximises the evidence. A number is that standard deviation, and `EmpiricalBayes` finds
            one for each kernel or unit. Those two give the linearised posterior alone, centred on
            the model's outputs.
        layers: The layers to cover, or their names. The default is all the trainable ones.
        form: "full" keeps the exact covariance. "draws" keeps draws of all the weights together,
            in time and memory that suit any size. "auto" takes the first where it is quick.
            "last_layer" does likewise for only the layers that are nearest to the outputs.
        columns: For a table, the indices of its columns that have distances. The residual process
            then lies along those and their principal axes, and is only as steep as the network's
            slopes that way suggest. So it is narrower than the default, above all along a line.
        sample_weight: What multiplies each row's log-likelihood, (rows,), or each entry's, in the
            shape of the one output. With `GaussianNLL(1.0)`, that is one over the noise's variance.
        batch_size: Most rows in a batch. The default suits the size of a row.
        verbose: Whether to show progress on standard error.

    Returns:
        A `keras.Model` for `predict`, `draw`, `Predictive` and `calibrate`. Its `loss`, `form`,
        `covered` and `prior_stddev` say what was chosen.
    """
    check_posterior("model", model)
    if not model.built or (isinstance(model, Posterior) and not isinstance(model, Ensemble)):
        checks.refuse("model", "a trained Keras 3 network, or an Ensemble of them", model)
    if prior is not None and not isinstance(prior, EmpiricalBayes):
        try:
            prior = checks.positive("prior", prior)
        except ValueError:
            checks.refuse("prior", "None, a standard deviation or EmpiricalBayes()", prior)
    checks.one_of("form", form, _FORMS)
    batch_size = None if batch_size is None else checks.positive_int("batch_size", batch_size)
    likelihood = getattr(model, "loss", None) if likelihood is None else likelihood
    model = without_sample_axis(model)
    if (first := next(blocks_of(x, y), None)) is None:
        checks.refuse("x", "at least one row", x)
    row, networks = take_rows(first[0], 0, 1), networks_of(model)
    outputs = mean_outputs(networks[0], row)
    losses = for_each_output(networks[0], likelihood, outputs, "likelihood")
    for message in filter(None, map(scale_mismatch, losses, keras.tree.flatten(outputs))):
        raise ValueError(message)
    if columns is not None and prior is not None:
        checks.refuse("columns", "None with a `prior`, which has no residual process", columns)
    data = x, y, None if sample_weight is None else _weights(sample_weight, x, first[0], outputs)
    named = None if layers is None else named_layers(model, layers)

    fits, covered = [], []
    links = [link_of(GaussianNLL(1.0) if _is_mse(loss) else loss) for loss in losses]
    for number, own in enumerate(networks):
        chosen = choose_layers(own, row, named, form == "last_layer")
        cover, rng = cover_of(own, chosen, prior), np.random.default_rng(number)
        dense = chosen if are_dense(own, chosen, row) else []
        rows = Rows(own, data, outputs, links, batch_size, dense)
        if columns is not None:
            readings = whole_rows(row, columns)
        else:
            readings = readings_of(own, take_rows(first[0], 0, rows.size)) if prior is None else []
        fits.append(_fit(rows, readings, columns, losses, cover, prior, form, rng, verbose))
        covered += cover.names
    if any(map(_is_mse, losses)):
        each = zip(losses, zip(*(fit.noises for fit in fits), strict=True), strict=True)
        losses = [_with_noise(loss, np.sqrt(np.mean(np.square(own), 0))) for loss, own in each]
        likelihood = losses[0] if len(losses) == 1 else losses
    stddev = float(np.sqrt(np.mean([fit.prior_variance for fit in fits])))
    posterior = Linearised(model, likelihood, covered, stddev, [fit.arguments for fit in fits])
    for gaussian, fit in zip(posterior._gaussians, fits, strict=True):
        gaussian.set_weights(fit.arrays)
    return posterior


class _Fit(NamedTuple):
    """What makes one network's `Gaussian`, its prior's mean variance, and each output's noise."""

    arguments: dict[str, Any]
    arrays: list[np.ndarray]
    prior_variance: float
    noises: list[np.ndarray]


def _is_mse(loss: Any) -> bool:
    return loss_name(loss) == "mean_squared_error"


def _with_noise(loss: Any, noise: np.ndarray) -> Any:
    return GaussianNLL(noise.squeeze().tolist()) if _is_mse(loss) else loss


def _weights(given: Any, x: Any, inputs: Any, outputs: Any) -> np.ndarray:
    if isinstance(x, Dataset):
        checks.refuse("sample_weight", "None when `x` is a dataset", given)
    rows = count_rows(inputs)
    shapes = [(rows,)] + ([] if keras.tree.is_nested(outputs) else [(rows, *outputs.shape[1:])])
    try:
        weights = np.asarray(given, float)
    except (TypeError, ValueError):
        weights = np.array(np.nan)
    if weights.shape not in shapes or weights.min() < 0 or not 0 < weights.sum() < np.inf:
        expected = f"numbers of 0 or more, not all 0, of shape {' or '.join(map(str, shapes))}"
        checks.refuse("sample_weight", expected, given)
    return weights


def _layout(
    rows: Rows, found: Survey, readings: list[Reading], columns: Any, rng: np.random.Generator
) -> Layout | None:
    if columns is not None:
        return AlongAxes(rows, found, columns, rng)
    if not readings:
        return None
    residual = Residual(readings, list(map(len, found.spreads)))
    slopes = np.repeat([link.slope for link in rows.links], residual.widths)
    return Layout(residual, found.sample, np.concatenate(found.spreads), slopes, rng)


def _fit(
    rows: Rows,
    readings: list[Reading],
    columns: Any,
    losses: list[Any],
    cover: Cover,
    prior: Any,
    form: str,
    rng: np.random.Generator,
    verbose: bool,
) -> _Fit:
    """Goes through the rows twice: for a survey, and for the curvature."""
    found = survey(rows, readings, rng)
    noises = _noises(losses, found)
    links = [link_of(_with_noise(*pair)) for pair in zip(losses, noises, strict=True)]
    plan = plan_for(form, found, len(cover.values), prior is not None)
    cover, scale = _folded(cover, plan, prior, rng)
    layout = _layout(rows, found, readings, columns, rng)

    # A row that a classifier is sure of has no curvature, and would leave its logits free. So each
    # weight brings one made-up label at the base rates.
    free = np.count_nonzero(scale)
    for link, rates in zip(links, found.rates, strict=True):
        link.add_labels(rates, free / max(found.positions, 1) if prior is None else 0.0)
    title = f"laplace ({plan.form})"
    with tqdm(total=found.rows, desc=title, unit="row", disable=not verbose) as bar:
        curvature = Curvature(rows, links, cover, scale, plan, layout, rng)
        equations = curvature.equations(_shown(rows, bar), found.numbers)
        solved = LinearModel(equations, fits_noise=all(map(_is_mse, losses)))
        narrowing = _solve(solved, cover, prior, losses, layout)
        mean, factor = solved.mean_and_factor(rng if plan.form == "draws" else None)

    scale = scale * np.sqrt(narrowing * solved.variances)
    places = {id(weight): place for place, weight in enumerate(rows.model.weights)}
    arguments = {
        "form": plan.form,
        "positions": [places[id(weight)] for weight in cover.weights],
        "sizes": [len(scale), plan.columns, len(factor)],
        "residual": layout and layout.residual.arguments(),
    }
    ridges = layout.finish(narrowing * solved.spline_variance) if layout else []
    noises = [noise * solved.noise**0.5 for noise in noises]
    return _Fit(arguments, [scale, mean, factor, *ridges], np.sum(scale**2) / free, noises)


def _solve(
    model: LinearModel, cover: Cover, prior: Any, losses: list[Any], layout: Layout | None
) -> float:
    """Sets all that is open. Returns the share of the prior's variance that could be kept."""
    model.fit_prior(cover, prior)
    if prior is not None:
        if model.undo_sketch(at_any_price=False) < 1:
            warnings.warn(
                "The rows determine more weights than the draws can resolve, so this posterior is "
                'wider than the exact one. For that, use form="full" with fewer `layers`.',
                stacklevel=4,
            )
        return 1.0
    if layout and layout.residual.splines:
        model.fit_splines()
    model.fit_mean()
    # What sums leave unresolved is kept as doubt, which protects a network that has learned its
    # rows by heart. A classifier's chances, though, would all be pulled towards the even. A
    # precise table's intervals would be many times too wide.
    is_classifier = all(loss_name(loss).endswith("crossentropy") for loss in losses)
    if is_classifier or isinstance(layout, AlongAxes):
        return model.undo_sketch(at_any_price=True)
    return 1.0


def _noises(losses: list[Any], found: Survey) -> list[np.ndarray]:
    """Returns the errors on the training rows, which are where an estimate of the noise starts."""
    for loss, errors in zip(losses, found.errors, strict=True):
        if _is_mse(loss) and not np.isfinite(errors).all():
            raise ValueError('`y` must hold finite targets, to estimate the noise of "mse" from.')
    pairs = zip(found.errors, found.spreads, strict=True)
    return [np.maximum(errors, _LEAST_NOISE * spreads) for errors, spreads in pairs]


def _folded(
    cover: Cover, plan: Plan, prior: Any, rng: np.random.Generator
) -> tuple[Cover, np.ndarray]:
    """Returns the cover and each weight's scale, with a random sign if weights share columns."""
    if plan.columns == len(cover.values):
        return cover, np.sqrt(cover.variances)
    if isinstance(prior, EmpiricalBayes) and cover.groups is not None:
        # The evidence cannot tell folded groups apart, so each is taken as wholly determined.
        squares, sizes = (np.bincount(cover.groups, v) for v in (cover.values**2, cover.variances))
        variances = (squares + 2 * prior.beta) / (sizes + 2 * prior.alpha + 2)
        cover = cover._replace(variances=cover.variances * variances[cover.groups], groups=None)
    return cover, np.sqrt(cover.variances) * rng.choice([-1, 1], len(cover.values))


def _shown(rows: Rows, bar: tqdm) -> Iterator[tuple[Any, list[Output]]]:
    for batch in rows:
        yield batch
        bar.update(count_rows(batch[0]))
