"""How like the dev text a passage is, by the cosine to the nearest of its passages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._model.network.heads import Passes
from symbnn_apps.ner._model.network.row_arithmetic import STEPS, Groups

_MOST_PASSAGES = 300  # Of one corpus.
_UNUSUAL_SHARE = 0.05
_FADE = 0.1  # So far below the least usual cosine, no likeness is left.


def passage_vectors(passes: Passes) -> np.ndarray:
    """Returns the mean of the first head's embeddings over each passage."""
    return Groups(passes.batch.passage).means(*passes.members[0].blocks[0]).astype(float) / STEPS


class KnownText(NamedTuple):
    """The dev passages as `directions` from their `centre`.

    Nearly all of them have another at a cosine of `least_usual` or more.
    """

    centre: np.ndarray
    directions: np.ndarray
    least_usual: float

    @classmethod
    def of(cls, corpora: Sequence[np.ndarray]) -> "KnownText":
        """Takes the `passage_vectors` of two or more corpora. They count alike in the centre."""
        centre = np.mean([own.mean(axis=0) for own in corpora], axis=0)
        kept = [own[:: -(-len(own) // _MOST_PASSAGES)] for own in corpora]
        directions = _unit(np.vstack(kept) - centre)
        nearest_other = np.sort(directions @ directions.T)[:, -2]
        least_usual = float(np.quantile(nearest_other, _UNUSUAL_SHARE))
        return cls(centre, directions.astype(np.float16), least_usual)

    def likeness(self, vectors: np.ndarray) -> np.ndarray:
        """Returns 1 for a passage that would be usual in the dev text, and down to 0 for others."""
        nearest = (_unit(vectors - self.centre) @ self.directions.T).max(axis=1)
        return np.clip(1 + (nearest - self.least_usual) / _FADE, 0, 1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
