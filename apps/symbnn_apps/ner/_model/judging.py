"""Running a model over labelled sentences, to see where it is right."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._corpora.schemes import Span
from symbnn_apps.ner._corpora.scoring import are_right, gold_spans
from symbnn_apps.ner._corpora.sentences import Sentence, passages_from_sentences
from symbnn_apps.ner._model.confidence.calibration import Evidence
from symbnn_apps.ner._model.confidence.clues import cautious_clues, clues_of
from symbnn_apps.ner._model.confidence.likeness import passage_vectors
from symbnn_apps.ner._model.confidence.log_odds import draw_log_odds
from symbnn_apps.ner._model.network.decoding import Spans
from symbnn_apps.ner._model.network.heads import Passes
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._text.document import Document, excerpts


class Judged(NamedTuple):
    """The entities found in a corpus, and what a calibrator is fitted on."""

    found: list[Span]  # Numbered along the corpus.
    right: np.ndarray
    confidence: np.ndarray  # As the model gives it.
    evidence: Evidence
    cautious: Evidence  # The same, with the clues of the caution.
    passages: np.ndarray  # The vectors of those that hold an entity.


def decode(
    runner: Runner, sentences: Sequence[Sentence]
) -> Iterator[tuple[Passes, Spans, list[Span]]]:
    """Yields each batch's pass and entities, the latter also as numbered along the corpus."""
    labels, first = runner.model.labels, 0
    for batch in runner.batches(excerpts([Document("", passages_from_sentences(sentences))])):
        passes, spans = runner.find_spans([passage for _, passage in batch])
        rows = np.stack(spans, axis=1).tolist()
        yield passes, spans, [Span(first + a, first + b, labels[label]) for a, b, label in rows]
        first += len(passes.logits)


def judge(runner: Runner, sentences: Sequence[Sentence], labels: Collection[str]) -> Judged | None:
    """Tags the sentences. Returns None if no entity of the types `labels` is found."""
    found, parts = [], []
    for passes, spans, own in decode(runner, sentences):
        if (known := np.array([span.label in labels for span in own])).any():
            found += [span for span in own if span.label in labels]
            log_odds = draw_log_odds(runner.network, passes, spans)
            clues = clues_of(passes, spans, log_odds)
            each = [runner.scores(passes, spans)[:, 0], log_odds.draws, clues]
            each.append(cautious_clues(passes, spans, clues))
            with_names = np.unique(passes.batch.passage[spans.start[known]])
            parts.append([*(rows[known] for rows in each), passage_vectors(passes)[with_names]])
    if not found:
        return None
    confidence, draws, clues, cautious, passages = map(np.concatenate, zip(*parts, strict=True))
    both = Evidence(draws, clues), Evidence(draws, cautious)
    return Judged(found, are_right(found, gold_spans(sentences)), confidence, *both, passages)
