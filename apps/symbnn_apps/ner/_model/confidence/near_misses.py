"""Spans that the decoder passed over, though the network gives them some chance."""

import numpy as np

from symbnn_apps.ner._model.network.decoding import Spans, softmax, spans_of, viterbi

LEAST_CHANCE = 0.05

_RULED_OUT = -1e4


def type_chances(logits: np.ndarray) -> np.ndarray:
    """Returns (tokens, types) probabilities of lying in an entity of each type."""
    return softmax(logits)[:, 1:].reshape(len(logits), -1, 4).sum(axis=2)


def near_misses(
    logits: np.ndarray, sentence: np.ndarray, found: Spans, wanted: np.ndarray
) -> Spans:
    """Returns the best entities over the tokens outside `found` that may be of a wanted type.

    Args:
        logits: (tokens, classes) scores.
        sentence: Each token's sentence.
        found: Entities that no near miss may overlap.
        wanted: Whether each type counts.
    """
    is_open = type_chances(logits)[:, wanted].sum(axis=1) >= LEAST_CHANCE
    is_open[found.tokens_and_classes()[0]] = False
    allowed = np.column_stack([~is_open, np.outer(is_open, np.repeat(wanted, 4))])
    return spans_of(viterbi(np.where(allowed, logits, _RULED_OUT), sentence), sentence)
