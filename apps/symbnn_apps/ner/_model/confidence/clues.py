"""What the calibrator knows of an entity besides its log odds. All comes from the posterior."""

import numpy as np

from symbnn_apps.ner._model.confidence.log_odds import LogOdds
from symbnn_apps.ner._model.confidence.near_misses import type_chances
from symbnn_apps.ner._model.network.decoding import Spans, softmax
from symbnn_apps.ner._model.network.heads import Passes

Bounds = dict[str, tuple[int | None, int | None]]

# Each clue, and the bounds of its coefficient. A dev set may suggest the wrong sign by chance, and
# on other text that would raise the confidence just where it should fall.
_SHARED: Bounds = {"intercept": (None, None), "spread": (None, 0)}
CLUES: Bounds = {**_SHARED, "name_density": (0, None)}
CAUTIOUS_CLUES: Bounds = {**_SHARED, "type_doubt": (None, 0), "length": (0, None)}

# A short passage says little, so it counts as having some more tokens of the usual kind.
_MORE_TOKENS = 10
_USUAL_DENSITY = 0.1
_MUCH_DOUBT = 0.2


def clues_of(passes: Passes, spans: Spans, log_odds: LogOdds) -> np.ndarray:
    """Returns a row of `CLUES` for each entity.

    `spread` is the log of 1 plus the posterior's standard deviation of the log odds.
    `name_density` is the log of the expected share of the passage's tokens that are in names, over
    the usual share. Where names are scarce, more of those found are false.
    """
    heads = len(passes.members)
    apart = log_odds.mean - log_odds.mean.sum(axis=1, keepdims=True) / heads
    spread = np.sqrt((log_odds.stddev**2 + apart**2).sum(axis=1) / heads)
    outside = sum(softmax(own.logits)[:, 0].astype(float) for own in passes.members) / heads
    passage = passes.batch.passage
    names = np.bincount(passage, 1 - outside) / _USUAL_DENSITY + _MORE_TOKENS
    density = np.log(names / (np.bincount(passage) + _MORE_TOKENS))[passage[spans.start]]
    return np.array([np.ones(len(spread)), np.log1p(spread), density]).T.copy()


def cautious_clues(passes: Passes, spans: Spans, clues: np.ndarray) -> np.ndarray:
    """Returns a row of `CAUTIOUS_CLUES` for each entity, given its `CLUES`.

    `type_doubt` grows with the chance that its tokens are of another type or of none. `length` is
    the log of their number. A product over tokens counts one doubt several times.
    """
    tokens, lengths = spans.tokens_and_classes()[0], spans.end - spans.start
    chances = np.mean([type_chances(own.logits[tokens]) for own in passes.members], 0, float)
    doubt = 1 - chances[np.arange(len(tokens)), spans.label.repeat(lengths)]
    doubt = np.add.reduceat(doubt, lengths.cumsum() - lengths) / lengths
    return np.column_stack([clues[:, : len(_SHARED)], doubt / _MUCH_DOUBT, np.log(lengths)])
