"""Each entity's and token's probability, and the two parts of its uncertainty."""

from collections.abc import Iterator, Sequence

import numpy as np

from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._model.network.decoding import BEGIN, END, INSIDE, SINGLE, softmax
from symbnn_core.uncertainty import split_class_variance

_DECIMALS = 6

TokenScores = tuple[dict[str, float], float, float]


def entity_scores(confidence: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Returns a row for each entity: its confidence, aleatoric part and epistemic part."""
    total = confidence * (1 - confidence)
    epistemic = np.minimum(variance, total)
    return np.array([confidence, total - epistemic, epistemic]).T.round(_DECIMALS)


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
