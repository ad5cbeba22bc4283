"""How much the posterior doubts each token."""

from collections.abc import Iterable, Iterator

import numpy as np

from symbnn_apps.ner._model.network.decoding import Spans, softmax
from symbnn_apps.ner._model.network.heads import Passes
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._text.document import Document, Excerpt
from symbnn_apps.ner._text.passages import Passage


def doubts(
    runner: Runner, read: Iterable[Excerpt]
) -> Iterator[tuple[Document, Passage, np.ndarray]]:
    """Yields each passage with the posterior chance that each token's likeliest tag is wrong."""

    def of_tokens(mean: Passes, _: Spans) -> np.ndarray:
        drawn = map(softmax, runner.network.draw_all(mean))
        return np.maximum(1 - np.concatenate([p.mean(axis=1).max(axis=1) for p in drawn]), 0)

    return runner.measure(read, of_tokens)
