"""Several networks on one encoding, as one mixture."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._encoders.encoder import Encoding
from symbnn_apps.ner._model.network.decoding import rule_out_names
from symbnn_apps.ner._model.network.layout import Head, WindowLayout
from symbnn_apps.ner._model.network.mean_pass import MeanNetwork, MeanPass, places_of
from symbnn_apps.ner._model.network.sampler import Sampler
from symbnn_apps.ner._text.batch import Batch


class Passes(NamedTuple):
    """A batch's pass through each head, and the mean of their (tokens, classes) logits."""

    batch: Batch
    members: list[MeanPass]
    logits: np.ndarray


def head_in(arrays: dict[str, np.ndarray], prefix: str) -> Head:
    """Returns the head whose weights have this before their names."""
    own = {name: array for name, array in arrays.items() if name.startswith(prefix)}
    return {name.removeprefix(prefix): array.astype(np.float32) for name, array in own.items()}


class Heads:
    """Runs `TaggerModel.heads`. Each has `samples` draws; see `Sampler`."""

    def __init__(
        self, layout: WindowLayout, heads: Sequence[Head], samples: int, seed: int
    ) -> None:
        self.members = [MeanNetwork(layout, weights) for weights in heads]
        self.samplers = [Sampler(own, samples, seed + n) for n, own in enumerate(self.members)]
        self._reach = len(layout.neighbours)

    def mean_pass(
        self, batch: Batch, encoding: Encoding, non_names: Sequence[int], labels: Sequence[str]
    ) -> Passes:
        """Runs each head's posterior mean. The tokens `non_names` are kept out of every name."""
        places = places_of(batch, encoding.row, self._reach)
        passes = [member.run(batch, encoding, places) for member in self.members]
        for own in passes if non_names else []:
            rule_out_names(own.logits, non_names, labels)
        first, *others = (own.logits for own in passes)
        return Passes(batch, passes, sum(others, first) / len(passes) if others else first)

    def draw_all(self, passes: Passes) -> Iterator[np.ndarray]:
        """Yields (tokens, draws, classes) logits of every token from all heads, a run at a time."""
        runs = map(Sampler.draw_all, self.samplers, passes.members)
        return (np.concatenate(run, axis=1) for run in zip(*runs, strict=True))
