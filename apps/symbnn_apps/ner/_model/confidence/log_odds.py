"""The network's own log odds that an entity's tags are all right, under the posterior."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._model.network.decoding import Spans, softmax
from symbnn_apps.ner._model.network.heads import Heads, Passes

TINY = 1e-30

_TOKENS_AT_ONCE = 200  # So many stay in the processor's cache.


class Evidence(NamedTuple):
    """Each entity's log odds as a Gaussian for each head, (entities, heads), and its type."""

    mean: np.ndarray
    stddev: np.ndarray
    is_type: np.ndarray  # (entities, types)

    @classmethod
    def joined(cls, parts: Iterable["Evidence"]) -> "Evidence":
        """Returns the entities of all parts. There must be at least one."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, chosen: np.ndarray) -> "Evidence":
        """Returns the chosen entities."""
        return Evidence(*(rows[chosen] for rows in self))


def evidence_of(heads: Heads, passes: Passes, spans: Spans) -> Evidence:
    """Linearises the log odds around each head's expected logits, so it takes no draws.

    There must be at least one entity.
    """
    first, *more = (_of_run(heads, passes, run) for run in spans.runs(_TOKENS_AT_ONCE))
    return Evidence.joined([first, *more]) if more else first


def chances(rivals: np.ndarray, classes: np.ndarray, firsts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns the chance that each token's class is wrong, that each entity is right, and wrong.

    It takes those classes out of `rivals`, the tokens' probabilities, which may have draws.
    """
    places = np.arange(len(classes))
    hit, rivals[places, ..., classes] = rivals[places, ..., classes], 0
    miss = np.einsum("...c->...", rivals) + TINY  # 1 - hit would lose its digits.
    right = np.multiply.reduceat(hit, firsts, dtype=float)
    return miss, right, np.where(right < 0.999, 1 - right, np.add.reduceat(miss, firsts))


def _of_run(heads: Heads, passes: Passes, spans: Spans) -> Evidence:
    tokens, classes = spans.tokens_and_classes()
    firsts, places = tokens.searchsorted(spans.start), np.arange(len(tokens))
    mentions = np.bincount(passes.batch.mention)[passes.batch.mention[tokens]]
    means, variances = np.empty((2, len(firsts), len(passes.members)))
    for head, (sampler, mean) in enumerate(zip(heads.samplers, passes.members, strict=True)):
        noise = sampler.noise(mean, tokens)
        rivals = softmax(sampler.expected_logits(mean, tokens, noise))
        miss, right, wrong = chances(rivals, classes, firsts)
        rivals[places, classes] = -miss
        slopes = rivals / -wrong.repeat(spans.end - spans.start).astype(np.float32)[:, None]
        means[:, head] = np.log(right / wrong + TINY)
        variances[:, head] = sampler.variance_along(noise, slopes, firsts, mentions)
    types = np.arange(passes.logits.shape[1] // 4)
    return Evidence(means, np.sqrt(variances), spans.label[:, None] == types)
