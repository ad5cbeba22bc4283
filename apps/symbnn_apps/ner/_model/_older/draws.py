"""What the confidences of formats 1 and 2 share: they average over draws of the log odds."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._model.confidence.calibration import Calibrator, nodes, posterior_moments
from symbnn_apps.ner._model.confidence.log_odds import TINY, chances
from symbnn_apps.ner._model.network.decoding import Spans, logit, softmax
from symbnn_apps.ner._model.network.heads import Heads, Passes
from symbnn_apps.ner._model.network.mean_pass import MeanPass
from symbnn_apps.ner._model.network.sampler import Sampler


class LogOdds(NamedTuple):
    """(entities, draws) values, and the (entities, heads) Gaussians that they nearly follow.

    A few draws give a mean well and a variance badly, so `stddev` does not come from their spread.
    """

    draws: np.ndarray
    mean: np.ndarray
    stddev: np.ndarray


class DrawnCalibrator(Calibrator, abc.ABC):
    """The confidence is the mean over the draws, and the variance an integral over Gaussians."""

    def moments(self, heads: Heads, passes: Passes, spans: Spans) -> tuple[np.ndarray, np.ndarray]:
        log_odds = _draw_log_odds(heads, passes, spans)
        points, draws = nodes(log_odds.mean, log_odds.stddev), log_odds.draws.shape[1]
        clipped = logit(1 / (1 + np.exp(-points.reshape(len(points), -1))))
        both = self.probabilities(np.hstack([log_odds.draws, clipped]), passes, spans, log_odds)
        variance = posterior_moments(both[:, draws:].reshape(points.shape))[1]
        return both[:, :draws].sum(axis=1) / draws, variance

    @abc.abstractmethod
    def probabilities(
        self, values: np.ndarray, passes: Passes, spans: Spans, log_odds: LogOdds
    ) -> np.ndarray:
        """Calibrates (entities, any number) values of the log odds."""


def regression(values: np.ndarray, clues: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Returns a logistic regression's probabilities. The first weight is that of the values."""
    shift = (np.column_stack(clues) * weights[1:]).sum(axis=1, keepdims=True)
    return 1 / (1 + np.exp(-(weights[0] * values + shift)))


def group_means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Returns the mean of the (tokens, width) values in each of a `Batch`'s groups."""
    return np.array([np.bincount(group, own) / np.bincount(group) for own in values.T]).T


def _draw_log_odds(heads: Heads, passes: Passes, spans: Spans) -> LogOdds:
    """Draws every head at the entities' tokens. There must be at least one entity."""
    runs, pairs = [], [*zip(heads.samplers, passes.members, strict=True)]
    for run in spans.runs(heads.samplers[0].tokens_at_once):
        runs.append(_join([_draw_head(*pair, run) for pair in pairs], axis=1))
    return _join(runs, axis=0)


def _join(parts: list[LogOdds], axis: int) -> LogOdds:
    return LogOdds(*(np.concatenate(own, axis) for own in zip(*parts, strict=True)))


def _draw_head(sampler: Sampler, mean: MeanPass, spans: Spans) -> LogOdds:
    tokens, classes = spans.tokens_and_classes()
    firsts, places = tokens.searchsorted(spans.start), np.arange(len(tokens))
    noise = sampler.noise(mean, tokens)
    rivals = softmax(sampler.draw(mean, tokens, noise))
    miss, right, wrong = chances(rivals, classes, firsts)

    # The slope of the log odds in each logit, averaged over the draws.
    samples = miss.shape[1]
    slopes = np.einsum("tsc,ts->tc", rivals, 1 / miss) / -samples
    slopes[places, classes] = 1
    slopes *= (miss / wrong.repeat(spans.end - spans.start, axis=0)).sum(1, keepdims=True) / samples
    variance = sampler.variance_along(noise, slopes, firsts, np.ones(len(tokens))) * (samples > 1)
    centre = np.log(right / wrong + TINY).sum(axis=1, keepdims=True) / samples
    return LogOdds(logit(right), centre, np.sqrt(variance)[:, None])
