"""The confidence of files of format 2: a regression on draws and clues, and perhaps a cap on it."""

import numpy as np

from symbnn_apps._files.archive import Archive
from symbnn_apps.ner._model._older.draws import DrawnCalibrator, LogOdds, group_means, regression
from symbnn_apps.ner._model.confidence.near_misses import type_chances
from symbnn_apps.ner._model.network.decoding import Spans, softmax
from symbnn_apps.ner._model.network.grid import FineGrid
from symbnn_apps.ner._model.network.heads import Passes

_SHARED = ("log_odds", "intercept", "spread")


class CautiousCalibrator(DrawnCalibrator):
    """The cap applies as far as a passage's mean embedding is unlike those of the dev text."""

    def __init__(self, archive: Archive) -> None:
        _, metadata, arrays = archive
        self._usual = np.array([metadata["calibration"][n] for n in (*_SHARED, "name_density")])
        self._cap = None
        if "caution" in metadata:
            self._cap = np.array(
                [metadata["caution"][n] for n in (*_SHARED, "type_doubt", "length")]
            )
            self._centre, self._known = arrays["known/centre"], arrays["known/passages"]
            self._least_usual = float(metadata["least_usual_cosine"])

    def probabilities(
        self, values: np.ndarray, passes: Passes, spans: Spans, log_odds: LogOdds
    ) -> np.ndarray:
        spread = np.log1p(np.sqrt((log_odds.stddev**2).mean(axis=1) + log_odds.mean.var(axis=1)))
        shared, passage = [np.ones_like(spread), spread], passes.batch.passage[spans.start]
        usual = regression(values, [*shared, _name_density(passes)[passage]], self._usual)
        if self._cap is None:
            return usual
        clues = [*shared, _type_doubt(passes, spans), np.log(spans.end - spans.start)]
        capped = np.minimum(usual, regression(values, clues, self._cap))
        return capped + self._likeness(passes)[passage, None] * (usual - capped)

    def _likeness(self, passes: Passes) -> np.ndarray:
        embeddings = passes.members[0].inputs[:, : len(self._centre)]
        away = group_means(embeddings, passes.batch.passage) / FineGrid().steps - self._centre
        away /= np.linalg.norm(away, axis=1, keepdims=True) + 1e-12
        return np.clip(1 + ((away @ self._known.T).max(axis=1) - self._least_usual) / 0.1, 0, 1)


def _name_density(passes: Passes) -> np.ndarray:
    """Returns the log of each passage's expected share of name tokens, over the usual share."""
    outside = np.mean([softmax(own.logits)[:, 0] for own in passes.members], 0, float)
    passage = passes.batch.passage
    return np.log((np.bincount(passage, 1 - outside) / 0.1 + 10) / (np.bincount(passage) + 10))


def _type_doubt(passes: Passes, spans: Spans) -> np.ndarray:
    """Grows with the chance that an entity's tokens are of another type or of none."""
    tokens, lengths = spans.tokens_and_classes()[0], spans.end - spans.start
    chances = np.mean([type_chances(own.logits[tokens]) for own in passes.members], 0, float)
    doubt = 1 - chances[np.arange(len(tokens)), spans.label.repeat(lengths)]
    return np.add.reduceat(doubt, lengths.cumsum() - lengths) / lengths / 0.2
