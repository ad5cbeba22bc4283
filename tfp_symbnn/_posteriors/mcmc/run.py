"""`mcmc`: from a model and its data to chains and their diagnostics."""

import itertools
import math
import warnings
from typing import Any

import keras
import numpy as np
from keras import ops
from tqdm.auto import tqdm

from symbnn_core import checks
from tfp_symbnn._backend import compiling, random
from tfp_symbnn._backend.tensors import Dataset, Tensor, gather
from tfp_symbnn._data import as_arrays, count_rows, for_each_output, take_rows, targets_for
from tfp_symbnn._layers.base import bayesian_layers
from tfp_symbnn._layers.learned_noise import LearnedNoise
from tfp_symbnn._layers.nesting import descendants
from tfp_symbnn._objective import stock_losses
from tfp_symbnn._posteriors.mcmc.chains import Chains
from tfp_symbnn._posteriors.mcmc.density import LogPosterior, summed_loss
from tfp_symbnn._posteriors.mcmc.diagnostics import Diagnostics, complaint, worst
from tfp_symbnn._posteriors.mcmc.nuts import Nuts
from tfp_symbnn._posteriors.mcmc.sghmc import BATCHES_AT_ONCE, Sghmc
from tfp_symbnn._posteriors.mcmc.weights import FreeWeights
from tfp_symbnn._posteriors.mean_field import MeanFieldPosterior
from tfp_symbnn._wrapper import Wrapper, without_sample_axis

_MOST_BYTES = 2**30  # For the samples, and again for one gradient's activations.
_FEWEST_SAMPLES = 8
_DEEPEST_TREE = 15
_WATCHED_ROWS = 64
_WATCHED_OUTPUTS = 1024


def mcmc(
    model: keras.Layer,
    x: Any,
    y: Any,
    *,
    likelihood: Any,
    method: str = "nuts",
    chains: int = 4,
    seed: int | None = 0,
    num_samples: int = 500,
    warmup: int = 500,
    thin: int = 1,
    start: str = "random",
    temperature: float = 1.0,
    target_acceptance: float = 0.9,
    max_tree_depth: int = 10,
    batch_size: int = 128,
    verbose: bool = True,
) -> Chains:
    """Samples the free weights of a model's Bayesian layers, and leaves the model unchanged.

    The layers give the priors, masks and fixed values. Their `num_data` and `kl_weight` play no
    part. Point weights, such as c and those of `LearnedNoise`, keep their present values. Chains
    converge more surely without masks.

    Args:
        model: A model with Bayesian layers, trained or not.
        x: An array, or a list or dictionary of arrays for several inputs.
        y: The targets.
        likelihood: A Keras loss that is a negative log-likelihood, or one for each output.
        method: "nuts" is exact, and reads all rows for every gradient. "sghmc" reads minibatches,
            and is approximate. One of its transitions is 50 minibatches.
        chains: Independent chains, which run one after another.
        seed: Seed of the starts and of the chains, or None for fresh ones.
        num_samples: Samples that each chain keeps.
        warmup: Transitions in which each chain adapts, before any is kept.
        thin: Transitions for each kept sample.
        start: "random" starts each chain at new weights, so that R̂ can reveal separate modes.
            "model" starts it at a draw from the model, which suits a large trained one.
        temperature: The posterior density is raised to the power 1 / `temperature`.
        target_acceptance: For "nuts". Higher gives smaller steps and fewer divergences.
        max_tree_depth: For "nuts". A transition takes up to 2 ** `max_tree_depth` gradients.
        batch_size: For "sghmc". Rows in a minibatch.
        verbose: Whether to show progress on standard error.

    Returns:
        A `keras.Model` for `predict` and the other functions that take a posterior. Its
        `diagnostics` has `r_hat_weights`, `r_hat_outputs`, `ess_weights`, `ess_outputs`,
        `divergences` and `cut_short`. Its `weight_samples()` gives each Bayesian layer's kernels
        and biases, with the shape (chains, samples, ...).

    Warns:
        UserWarning: The chains disagree in their outputs, mix slowly, or diverge.
    """
    model = without_sample_axis(model)
    if not isinstance(model, keras.Layer) or isinstance(model, Wrapper):
        checks.refuse("model", "one Keras 3 model with Bayesian layers", model)
    checks.one_of("method", method, ("nuts", "sghmc"))
    checks.one_of("start", start, ("random", "model"))
    chains, thin = checks.positive_int("chains", chains), checks.positive_int("thin", thin)
    warmup = checks.positive_int("warmup", warmup)
    if checks.positive_int("num_samples", num_samples) < _FEWEST_SAMPLES:
        checks.refuse("num_samples", f"at least {_FEWEST_SAMPLES}, for R̂", num_samples)
    power = 1 / checks.positive("temperature", temperature)
    target_acceptance = checks.fraction("target_acceptance", target_acceptance)
    checks.between("max_tree_depth", max_tree_depth, 1, _DEEPEST_TREE)
    batch_size = checks.positive_int("batch_size", batch_size)
    checks.boolean("verbose", verbose)
    rngs = map(np.random.default_rng, random.spawn_seeds(checks.optional_seed(seed), chains))

    density, data, row_bytes = _prepare(model, x, y, likelihood, power)
    free, rows = density.free, density.rows
    if method == "sghmc":
        rows = min(rows, BATCHES_AT_ONCE * batch_size)
    shape = (chains, int(num_samples), len(free.is_free))
    _check_memory(shape, free.dtype.itemsize, rows * row_bytes, method)
    starts = [(free.start(start, rng), rng) for rng in rngs]
    for first in range(0, density.rows, rows):  # Eagerly, as XLA drops a likelihood's own checks.
        _check_finite(density(ops.array(starts[0][0]), take_rows(data, first, first + rows)))
    _warn_of_untrained_noise(model)

    sampler = (
        Nuts(density, data, target_acceptance, int(max_tree_depth))
        if method == "nuts"
        else Sghmc(density, data, batch_size)
    )
    samples, divergences, cut_short = np.empty(shape, free.dtype), 0, 0
    length = warmup + num_samples * thin
    with tqdm(total=chains * length, desc=method, unit="step", disable=not verbose) as progress:
        for chain, (position, rng) in enumerate(starts):
            transitions = itertools.islice(sampler.chain(position, warmup, rng), length)
            for number, transition in enumerate(transitions, -warmup):
                if number >= 0:
                    samples[chain, number // thin] = free.with_fixed(transition.position)
                    divergences += transition.diverged
                    cut_short += transition.cut_short
                progress.update()

    result = Chains(model, shape, free.dtype.name, likelihood)
    result._samples.assign(samples.reshape(result._samples.shape))
    r_hats, sizes = zip(worst(samples), worst(_watch(result, data[0], rows)), strict=True)
    share = cut_short / (chains * num_samples * thin)
    result.diagnostics = Diagnostics(*r_hats, *sizes, divergences, share)
    if message := complaint(result.diagnostics, method):
        warnings.warn(message, stacklevel=2)
    return result


def _prepare(
    model: keras.Layer, x: Any, y: Any, likelihood: Any, power: float
) -> tuple[LogPosterior, Any, int]:
    """Returns the density, the data as arrays, and about how many bytes a row's gradient takes."""
    if isinstance(x, Dataset):
        checks.refuse("x", "arrays, as the chains read them many times", x)
    inputs = as_arrays(x)
    if not (rows := count_rows(inputs)):
        checks.refuse("x", "at least one row", x)
    if not model.built:
        model(take_rows(inputs, 0, 1), training=False)
    layers = bayesian_layers(model)
    if not layers or not (free := FreeWeights(layers)).size:
        expected = "a model with free Bayesian weights: see `make_bayesian`, or use `laplace`"
        checks.refuse("model", expected, model)
    with keras.StatelessScope():
        probe = MeanFieldPosterior(model)._probe(take_rows(inputs, 0, 1))
    targets = targets_for(model, y, probe.outputs, rows)
    if any(target is None for target in targets):
        checks.refuse("y", "targets for every output", y)
    for name, arrays in (("x", inputs), ("y", targets)):
        if any(
            a.dtype.kind == "f" and not np.isfinite(a).all() for a in keras.tree.flatten(arrays)
        ):
            raise ValueError(f"`{name}` holds NaN or infinity. Fill those cells or drop the rows.")
    losses = for_each_output(model, likelihood, probe.outputs, "likelihood")
    for loss, target in zip(losses, targets, strict=True):
        if (
            stock_losses.loss_name(loss) == "binary_crossentropy"
            and (abs(target - 0.5) > 0.5).any()
        ):
            checks.refuse("y", "labels from 0 to 1 for binary cross-entropy", np.unique(target))
    density = LogPosterior(model, free, [summed_loss(loss) for loss in losses], rows, power)
    kernels = sum(len(weight.shape) > 1 for weight in model.weights)
    return density, (inputs, targets), 2 * kernels * probe.widest * 4


def _check_memory(
    shape: tuple[int, int, int], itemsize: int, activations: int, method: str
) -> None:
    if (size := math.prod(shape) * itemsize) > _MOST_BYTES:
        raise ValueError(
            f"{shape[0]} chains of {shape[1]:,} samples of {shape[2]:,} weights would take "
            f"{size / 2**30:.1f} GiB, and the limit is 1 GiB. Lower `num_samples` and raise "
            "`thin`, make fewer layers Bayesian, or use `laplace`."
        )
    if activations > _MOST_BYTES:
        remedy = 'Use method="sghmc"' if method == "nuts" else "Lower `batch_size`"
        raise ValueError(
            f"One gradient would take about {activations / 2**30:.1f} GiB, and the limit is "
            f"1 GiB. {remedy}."
        )


def _check_finite(log_density: Tensor) -> None:
    if not np.isfinite(log_density):
        raise ValueError(
            "The log posterior is not finite where a chain starts. Check that `likelihood` can "
            "give every target, and that the prior is positive everywhere. Standardise the inputs, "
            'or train the model and pass start="model".'
        )


def _warn_of_untrained_noise(model: keras.Layer) -> None:
    for layer in descendants(model):
        if isinstance(layer, LearnedNoise) and np.allclose(
            ops.softplus(layer._raw_stddev), layer._initial_stddev
        ):
            warnings.warn(
                f"`mcmc` does not sample the noise level, and that of '{layer.name}' is still at "
                "its start. Train the model first, or give the likelihood a fixed level.",
                stacklevel=3,
            )


def _watch(result: Chains, inputs: Any, most_rows: int) -> np.ndarray:
    """Returns every sample's outputs at evenly spaced rows, as (chains, samples, outputs)."""

    def spaced(count: int, most: int) -> np.ndarray:
        return np.linspace(0, count - 1, min(count, most)).astype(np.int32)

    def outputs(index: Tensor, rows: Any) -> Tensor:
        parts = keras.tree.flatten(result._call_sample(rows, index))
        flat = ops.concatenate([ops.reshape(ops.cast(part, "float64"), [-1]) for part in parts], 0)
        return gather(flat, spaced(flat.shape[0], _WATCHED_OUTPUTS))

    chosen = spaced(count_rows(inputs), min(most_rows, _WATCHED_ROWS))
    rows = keras.tree.map_structure(lambda array: ops.convert_to_tensor(array[chosen]), inputs)
    run = compiling.xla_or_graph(outputs)
    found = [run(np.array(index), rows) for index in range(result._samples.shape[0])]
    return np.reshape(found, (*result._shape[:2], -1))
