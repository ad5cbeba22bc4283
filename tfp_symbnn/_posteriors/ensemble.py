"""A mixture of mean-field members."""

import itertools
import math
import warnings
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._objective.elbo import ElboModel
from tfp_symbnn._posteriors.interface import Posterior, Probe
from tfp_symbnn._posteriors.mean_field import MeanFieldPosterior
from tfp_symbnn._serialization import register, unversioned
from tfp_symbnn._wrapper import without_sample_axis


@register
class Ensemble(ElboModel, Posterior):
    """Several networks that one `fit` trains, each on its own ELBO, and whose draws are pooled.

    Outputs have the shape (rows, members, ...). Compile it as you would compile one member. The
    logged `elbo`, `nll` and `kl` are means over the members, and metrics see the mean output. Each
    member gets the gradient that it would get alone, unless `global_clipnorm` ties them together.

    Each member may have its own `kl_weight`, which `set_kl` changes, and its own `sample_weight`:
    give that a last axis with an entry for each member, as (rows, members), or for sequences
    (rows, steps, members). Weighted metrics see the mean of those weights.

    Args:
        members: Models with the same inputs and outputs, each with a seed of its own. They may
            differ inside, and those without Bayesian layers make an ordinary deep ensemble. To
            train on n draws of each, wrap every one as `MonteCarlo(member, n)`; the outputs then
            have n entries for each member. They stay available, unwrapped, as `self.members`.
        **kwargs: Arguments of `keras.Model`.
    """

    def __init__(self, members: Sequence[keras.Layer], **kwargs: Any) -> None:
        super().__init__(members, **kwargs)

    def _hold(self, members: Any) -> None:
        if not isinstance(members, Sequence) or not members or not all(map(_is_network, members)):
            checks.refuse("members", "a list of Keras 3 models, each a single network", members)
        counts = {m.num_samples if isinstance(m, ElboModel) else 1 for m in members}
        if len(counts) > 1:
            checks.refuse("num_samples", "the same for every member", sorted(counts))
        (self.num_samples,) = counts
        self.members: list[keras.Layer] = list(map(without_sample_axis, members))
        self.loss = getattr(members[0], "loss", None)
        _check_members_differ(self.members)

    @property
    def _networks(self) -> list[keras.Layer]:
        return self.members

    @property
    def _network(self) -> keras.Layer:
        return next((member for member in self.members if not member.built), self.members[0])

    def _probe(self, row: Any) -> Probe:
        probes = [MeanFieldPosterior(member)._probe(row) for member in self.members]
        widest, is_opaque = max(p.widest for p in probes), any(p.is_opaque for p in probes)
        return Probe(probes[0].outputs, widest, is_opaque, probes)

    def _draw_outputs(self, inputs: Any, probe: Probe, count: int, seed: Tensor) -> list[Tensor]:
        each = math.ceil(count / len(self.members))
        probes = [own._replace(is_joint=probe.is_joint) for own in probe.details]
        draws = [
            MeanFieldPosterior(member)._draw_outputs(inputs, own, each, random.offspring(seed, i))
            for i, (member, own) in enumerate(zip(self.members, probes, strict=True))
        ]
        return in_turns(draws, count)

    def _call_draw(self, inputs: Any, seed: Tensor) -> Any:
        member = self.members[int(seed) % len(self.members)]
        return MeanFieldPosterior(member)._call_draw(inputs, seed)

    def _held_config(self) -> dict[str, Any]:
        members = [keras.saving.serialize_keras_object(member) for member in self.members]
        return {"members": members, "num_samples": self.num_samples}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Ensemble":
        config = unversioned(config)
        members = [keras.saving.deserialize_keras_object(c) for c in config.pop("members")]
        num_samples = config.pop("num_samples")
        with warnings.catch_warnings():  # The members' weights are yet to be loaded.
            warnings.filterwarnings("ignore", "Members")
            ensemble = cls(members, **config)
        ensemble.num_samples = num_samples
        return ensemble


def in_turns(draws: list[list[Tensor]], count: int) -> list[Tensor]:
    """Pools the members' draws of each output, so that their shares differ by one at most."""
    turns = [ops.stack(output, axis=1) for output in zip(*draws, strict=True)]
    total = math.ceil(count / len(draws)) * len(draws)
    return [ops.reshape(t, [total, *ops.shape(t)[2:]])[:count] for t in turns]


def _is_network(member: Any) -> bool:
    return isinstance(member, keras.Layer) and not isinstance(member, Posterior)


def _check_members_differ(members: list[keras.Layer]) -> None:
    for (i, one), (j, other) in itertools.combinations(enumerate(members), 2):
        if one is other:
            checks.refuse("members", "different models; build each anew", members)
        ours, theirs = one.trainable_weights, other.trainable_weights
        if ours and len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs)):
            warnings.warn(
                f"Members {i} and {j} start from the same weights, so they will hardly differ. "
                "Give each member a seed of its own.",
                stacklevel=6,
            )
            return
