"""Making a trained Keras model Bayesian."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import keras

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._layers.base import BayesianLayer
from tfp_symbnn._layers.priors import Prior
from tfp_symbnn._symmetry.batch_norm import noise_hiders
from tfp_symbnn._symmetry.chains import find_calls, find_chains, spread_mask
from tfp_symbnn._symmetry.counterparts import KINDS, copy_means, counterpart, obstacle
from tfp_symbnn._symmetry.counting import SymmetryWarning, warn_if_symmetric
from tfp_symbnn._symmetry.inventory import directions, weighted_layers
from tfp_symbnn._symmetry.masks import SCHEMES, build_masks

_MOST_NAMED = 5


def make_bayesian(
    model: keras.Model,
    *,
    num_data: int,
    layers: Iterable[str | keras.Layer] | None = None,
    scheme: str | None = None,
    fixed: str = "trained",
    prior: float | Prior = 1.0,
    kl_weight: float = 1.0,
    seed: int | None = None,
    initial_stddev: float = 0.01,
) -> keras.Model:
    """Returns an uncompiled Bayesian copy of a trained model, and leaves the original untouched.

    `Dense`, `Conv1D`, `Conv2D`, `EinsumDense`, `Embedding`, `LSTM`, `GRU`, `MultiHeadAttention` and
    `GroupQueryAttention` layers, in nested models too, become Bayesian layers of the same names,
    with the trained weights as means. The prior takes the place of their weight regularisers and
    constraints. Other layers are copied with their weights. `BatchNormalization` after a converted
    layer is frozen, as batch statistics would hide the weights' noise from training.

    Args:
        model: A built Sequential or functional model.
        num_data: Size of the training set.
        layers: The layers to convert, or their names. The default is every trainable one that is
            eligible: grouped, channels-first, stateful and quantised layers are not.
        scheme: Which entries are fixed, along each chain of converted dense and convolution
            layers. See `symmetry_masks`. The default is "none", or "heavy" with `fixed="zero"`.
        fixed: "trained" keeps the fixed entries' trained values, so that `PosteriorMean` of the
            copy starts equal to the original. "zero" prunes them.
        prior: As in `BayesianDense`.
        kl_weight: As in `BayesianDense`.
        seed: Seed of the random places and the draws.
        initial_stddev: As in `BayesianDense`.

    Warns:
        SymmetryWarning: Masks leave neurons interchangeable, or a branch or a shared layer voids
            the guarantee that they do not.
        UserWarning: `layers` is not given, and a matrix of weights stays deterministic.
    """
    if not isinstance(model, keras.Sequential | keras.Function) or not model.built:
        checks.refuse("model", "a built Sequential or functional Keras model", model)
    usual = "heavy" if checks.one_of("fixed", fixed, ("trained", "zero")) == "zero" else "none"
    scheme = checks.one_of("scheme", usual if scheme is None else scheme, SCHEMES)
    chosen = _choose(model, layers)
    runs = [run for chain in find_chains(model) for run in chain.runs(lambda x: id(x) in chosen)]
    seeds = iter(random.spawn_seeds(checks.optional_seed(seed), len(runs) + len(chosen)))
    shared = {
        "num_data": num_data,
        "prior": prior,
        "kl_weight": kl_weight,
        "initial_stddev": initial_stddev,
    }
    replacements: dict[int, keras.Layer] = {}
    for run in runs:
        # A lone layer has no hidden neurons to tell apart: point layers hold theirs in place.
        masks = build_masks(run.sizes, scheme if len(run.layers) > 1 else "none", next(seeds))
        for layer, mask in zip(run.layers, masks, strict=True):
            replacements[id(layer)] = counterpart(
                layer,
                fixed_mask=spread_mask(mask, layer) if mask.any() else None,
                fixed_value=layer.kernel.numpy() if mask.any() and fixed == "trained" else 0.0,
                seed=next(seeds),
                **shared,
            )
    for key, layer in chosen.items():
        if key not in replacements:
            replacements[key] = counterpart(layer, seed=next(seeds), **shared)

    bayesian = _copy(model, replacements)
    for layer in noise_hiders(bayesian):
        layer.trainable = False
    if scheme != "none":
        _warn_of_symmetry(bayesian, scheme)
    if layers is None:
        _warn_of_point_weights(bayesian)
    return bayesian


def _copy(model: keras.Model, replacements: Mapping[int, keras.Layer]) -> keras.Model:
    """Copies a model and its weights, with a counterpart for each layer whose `id` has one."""
    copies: dict[int, Any] = {}
    to_fill = []

    def copy(layer: Any) -> Any:
        if id(layer) in copies:
            return copies[id(layer)]
        if isinstance(layer, keras.Sequential | keras.Function):
            result = keras.models.clone_model(layer, clone_function=copy)
        elif isinstance(layer, keras.layers.TimeDistributed):
            result = keras.layers.TimeDistributed(copy(layer.layer), name=layer.name)
        elif type(layer) is keras.layers.Bidirectional:
            forward, backward = map(copy, directions(layer))
            result = keras.layers.Bidirectional(
                forward,
                layer.merge_mode,
                backward_layer=backward,
                trainable=layer.trainable,
                dtype=layer.dtype_policy,
                name=layer.name,
            )
            copies[id(layer.forward_layer)] = result.forward_layer  # Keras has made it anew.
        elif hasattr(layer, "adapt") or isinstance(layer, keras.layers.Lambda):
            result = layer  # `fit` never changes these, and a config does not hold all of them.
        else:
            result = replacements[id(layer)] if id(layer) in replacements else _from_config(layer)
            to_fill.append(layer)
        copies[id(layer)] = result
        return result

    result = copy(model)
    for layer in to_fill:
        if id(layer) in replacements:
            copy_means(layer, copies[id(layer)])
        elif getattr(layer, "weights", None):
            copies[id(layer)].set_weights(layer.get_weights())
    return result


def _from_config(layer: Any) -> Any:
    try:
        return type(layer).from_config(layer.get_config())
    except (NotImplementedError, TypeError, ValueError) as error:
        if not layer.weights:
            return layer
        raise ValueError(
            f"Layer '{layer.name}' cannot be copied. Give {type(layer).__name__} a `get_config` "
            "and a `from_config`, as saving it would need too."
        ) from error


def _choose(
    model: keras.Model, wanted: Iterable[str | keras.Layer] | None
) -> dict[int, keras.Layer]:
    """Returns the layers to convert, by their `id`. A `Bidirectional` stands for both halves."""
    eligible = [
        (call.operation, layer)
        for call in find_calls(model)[0]
        for layer in directions(call.operation)
        if not obstacle(layer)
    ]
    if wanted is None:
        chosen = [layer for _, layer in eligible if layer.trainable]
    else:
        chosen = []
        for item in [wanted] if isinstance(wanted, str | keras.Layer) else wanted:
            matches = [pair[1] for pair in eligible if any(item in (x, x.name) for x in pair)]
            if not matches:
                names = list(dict.fromkeys(outer.name for outer, _ in eligible))
                checks.refuse("layers", f"among {names}", item)
            chosen += matches
    if not chosen:
        raise ValueError(
            "There is no layer to convert: `model` needs a trainable layer of a kind among "
            f"{', '.join(kind.__name__ for kind in KINDS)}, or `layers` must name one. "
            f"Received: layers={wanted!r}"
        )
    return {id(layer): layer for layer in chosen}


def _warn_of_point_weights(model: keras.Model) -> None:
    left = [
        f"'{item.name}' ({item.deterministic})"
        for item in weighted_layers(model)
        if item.deterministic and any(len(weight.shape) > 1 for weight in item.weights)
    ]
    if left:
        more = f" and {len(left) - _MOST_NAMED} more" * (len(left) > _MOST_NAMED)
        warnings.warn(
            f"No uncertainty will come from the weights of {', '.join(left[:_MOST_NAMED])}{more}. "
            "`report` shows each layer. If this is meant, name the layers to convert in `layers`.",
            stacklevel=3,
        )


def _warn_of_symmetry(model: keras.Model, scheme: str) -> None:
    gaps = []
    for chain in find_chains(model):
        for run in chain.runs(lambda layer: isinstance(layer, BayesianLayer)):
            warn_if_symmetric(run.fixed_entries(), scheme, stacklevel=3)
            if run.gap:
                gaps.append(f"'{run.layers[-1].name}' ({run.gap})")
    if gaps:
        warnings.warn(
            f"Masks cannot guarantee that symmetry is gone at {', '.join(gaps)}. The model is "
            "still a valid Bayesian network; `report` shows each layer.",
            SymmetryWarning,
            stacklevel=3,
        )
