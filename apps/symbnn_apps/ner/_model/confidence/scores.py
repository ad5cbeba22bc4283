"""Each entity's and token's probability, and the two parts of its uncertainty."""

from collections.abc import Iterator, Sequence

import numpy as np

from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._model.confidence.calibration import Calibrator, Evidence, calibrated_draws
from symbnn_apps.ner._model.confidence.clues import cautious_clues
from symbnn_apps.ner._model.confidence.likeness import passage_vectors
from symbnn_apps.ner._model.confidence.log_odds import draw_log_odds
from symbnn_apps.ner._model.network.decoding import (
    BEGIN,
    END,
    INSIDE,
    SINGLE,
    Spans,
    logit,
    softmax,
)
from symbnn_apps.ner._model.network.heads import Heads, Passes
from symbnn_core.uncertainty import split_class_variance

_DECIMALS = 6
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_WEIGHTS /= _WEIGHTS.sum()

TokenScores = tuple[dict[str, float], float, float]


def entity_scores(
    heads: Heads, passes: Passes, spans: Spans, calibration: Calibrator
) -> np.ndarray:
    """Returns a row for each entity: its confidence, aleatoric part and epistemic part.

    The confidence is the mean over the draws, and the epistemic part an integral over Gaussians.
    """
    if not spans.start.size:
        return np.empty((0, 3))
    log_odds = draw_log_odds(heads, passes, spans)
    clues = calibration.clues(passes, spans, log_odds)
    count, draws = log_odds.draws.shape
    nodes = (log_odds.mean[..., None] + log_odds.stddev[..., None] * _NODES).reshape(count, -1)
    both = np.concatenate([log_odds.draws, logit(1 / (1 + np.exp(-nodes)))], axis=1)
    both = _probabilities(Evidence(both, clues), calibration, passes, spans)
    confidence, values = both[:, :draws].sum(axis=1) / draws, both[:, draws:]
    weights = np.concatenate([_WEIGHTS / len(heads.members)] * len(heads.members))
    values -= (values * weights).sum(axis=1, keepdims=True)
    total = confidence * (1 - confidence)
    epistemic = np.minimum((values**2 * weights).sum(axis=1), total)
    return np.array([confidence, total - epistemic, epistemic]).T.round(_DECIMALS)


def _probabilities(
    evidence: Evidence, calibration: Calibrator, passes: Passes, spans: Spans
) -> np.ndarray:
    """Calibrates log odds, and caps the result as far as each passage is unlike the dev text."""
    usual = calibrated_draws(evidence, calibration)
    if (caution := calibration.caution) is None:
        return usual
    evidence = evidence._replace(clues=cautious_clues(passes, spans, evidence.clues))
    capped = np.minimum(usual, calibrated_draws(evidence, Calibrator(caution.coefficients)))
    likeness = caution.known.likeness(passage_vectors(passes))[passes.batch.passage[spans.start]]
    return capped + likeness[:, None] * (usual - capped)


def token_scores(logits: np.ndarray, labels: Sequence[str]) -> Iterator[TokenScores]:
    """Turns (tokens, samples, classes) logits into each token's IOB2 probabilities and parts."""
    names = [OUTSIDE] + [f"{prefix}-{label}" for label in labels for prefix in "BI"]
    bioes = softmax(logits.astype(float)).swapaxes(0, 1)
    roles = bioes[..., 1:].reshape(*bioes.shape[:2], -1, 4)
    merged = roles[..., [BEGIN, INSIDE]] + roles[..., [SINGLE, END]]
    iob2 = np.concatenate([bioes[..., :1], merged.reshape(*bioes.shape[:2], -1)], axis=2)
    means, *parts = split_class_variance(iob2)
    rows = (dict(zip(names, row, strict=True)) for row in means.round(_DECIMALS).tolist())
    aleatoric, epistemic = (part.sum(axis=1).round(_DECIMALS).tolist() for part in parts)
    return zip(rows, aleatoric, epistemic, strict=True)
