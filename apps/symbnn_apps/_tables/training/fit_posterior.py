"""From trained networks to their posterior: the library's `laplace`, kept as NumPy arrays."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.model.familiarity import PlainFeatures
from symbnn_apps._tables.model.features import with_contrasts
from symbnn_apps._tables.model.interface import in_group
from symbnn_apps._tables.model.posterior import LinearisedEnsemble
from symbnn_apps._tables.model.tangent import NetworkTangent
from symbnn_apps._tables.model.trend import fit_trend
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training.network import TrainedNetwork
from tfp_symbnn import GaussianNLL, laplace

_MOST_ROWS, _MOST_CELLS = 30_000, 30_000_000
_WEIGHTS_IN_BATCH = 100_000  # For more in all, the rows are taken in several batches.
_FEWEST_DRAWS, _MOST_DRAWS = 8, 32
_SAVED_NUMBERS = 2_000_000


class TrainedEnsemble(NamedTuple):
    """The networks, each one's share of the mixture, and the result of `find_contrasts`."""

    members: list[TrainedNetwork]
    shares: np.ndarray
    contrasts: np.ndarray

    def locations(self, inputs: Inputs) -> np.ndarray:
        """Returns the mixture's mean locations, for rows with no cell missing or unknown."""
        count = self.members[0].weights["linear"].shape[1]
        each = (NetworkTangent(own.weights, self.contrasts, inputs) for own in self.members)
        return np.tensordot(self.shares, [own.outputs[:, :count] for own in each], 1)


class _Locations(keras.Model):
    """A network's means or logits, as a function of the dense inputs and then the marks."""

    def __init__(self, member: TrainedNetwork, contrasts: np.ndarray) -> None:
        super().__init__(autocast=False)
        self.network, self._contrasts = member.model, contrasts
        self._count, self.built = member.weights["linear"].shape[1], True

    def call(self, x: Any) -> Any:
        dense, marks = x[:, : len(self._contrasts) - 1], x[:, len(self._contrasts) - 1 :]
        x = keras.ops.concatenate([with_contrasts(dense, self._contrasts, keras.ops), marks], 1)
        return self.network(x)[:, : self._count]


def fit_posterior(
    networks: TrainedEnsemble,
    data: EncodedRows,
    precisions: Callable[[np.ndarray], np.ndarray] | None = None,
) -> LinearisedEnsemble:
    """Returns the posterior of networks that were trained on `data`.

    Args:
        networks: The networks.
        data: Their rows.
        precisions: For a regressor, takes a network's outputs to how much each row tells about
            its locations: one over the noise's variance.

    Raises:
        InputError: Training diverged.
    """
    if not all(np.isfinite(w).all() for own in networks.members for w in own.weights.values()):
        raise InputError(
            "training diverged, so there is no model; look for extreme values in the table, "
            "or try another --seed"
        )
    data, contrasts = _sample(data), networks.contrasts
    x, features = data.design_matrix().astype(np.float32).toarray(), PlainFeatures(data.schema)
    size = sum(kernel.size for own in networks.members for kernel in own.weights.values())
    count = int(np.clip(_SAVED_NUMBERS // size - 1, _FEWEST_DRAWS, _MOST_DRAWS))
    arrays, slopes = {"shares": networks.shares, "contrasts": contrasts}, []
    for index, member in enumerate(networks.members):
        loss, weights = keras.losses.CategoricalCrossentropy(from_logits=True), None
        if precisions is not None:
            outputs = NetworkTangent(member.weights, contrasts, data.inputs).outputs
            loss, weights = GaussianNLL(1.0), precisions(outputs)
        (found,) = laplace(
            _Locations(member, contrasts),
            x,
            likelihood=loss,
            layers=[layer for layer, _ in member.layers.values()],
            columns=features.places,
            sample_weight=weights,
            batch_size=math.ceil(len(x) / math.ceil(size / _WEIGHTS_IN_BATCH)),
            verbose=False,
        ).arrays(count, seed=index)
        arrays |= in_group(f"member{index}", member.weights)
        arrays |= in_group(f"changes{index}", _changes(member, found))
        slopes.append(found["slopes"])

    # The slabs lie where the rows do not, so all members have the same ones.
    slabs = {name: found[name][features.places] for name in ("centre", "directions")}
    slabs |= {"low": found["low"], "high": found["high"], "slopes": np.stack(slopes)}
    trend = fit_trend(data, contrasts, networks.locations)
    arrays |= in_group("slabs", slabs) | in_group("trend", trend._asdict())
    return LinearisedEnsemble(data.schema, arrays)


def _sample(data: EncodedRows) -> EncodedRows:
    """Bounds the work. A sample would miss the columns' ends, so their rows join it."""
    dense, most = data.inputs.dense, min(_MOST_ROWS, _MOST_CELLS // data.schema.width)
    sample = np.random.default_rng(0).permutation(len(dense))[:most]
    return data.take(np.unique(np.r_[sample, dense.argmin(axis=0), dense.argmax(axis=0)]))


def _changes(member: TrainedNetwork, found: dict[str, Any]) -> dict[str, np.ndarray]:
    """Lays out the library's draws as `NetworkTangent.moves` reads them, behind the gates.

    Entry 0 would move the mean, which needs targets and gains nothing once training has converged.
    """
    changes, pairs = {}, [*zip(found["variables"], found["changes"], strict=True)]
    for name, (layer, gate) in member.layers.items():
        kernel, *bias = (change[1:] for v, change in pairs if any(v is w for w in layer.weights))
        last = bias[0] if bias else 0 * kernel[:, 0]
        changes[name] = np.vstack([gate[:, None, None] * kernel.swapaxes(0, 1), last[None]])
        if name == "output":
            changes[name] = changes[name][..., : member.weights["linear"].shape[1]]
    return changes
