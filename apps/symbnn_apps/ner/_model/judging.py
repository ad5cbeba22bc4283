"""Running a model over labelled sentences, to see where it is right."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._corpora.schemes import Span
from symbnn_apps.ner._corpora.scoring import are_right, gold_spans
from symbnn_apps.ner._corpora.sentences import Sentence, passages_from_sentences
from symbnn_apps.ner._model.confidence.log_odds import Evidence, evidence_of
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
    found, confidence, evidence = [], [], []
    for passes, spans, own in decode(runner, sentences):
        if (known := np.array([span.label in labels for span in own])).any():
            found += [span for span in own if span.label in labels]
            confidence.append(runner.scores(passes, spans)[known, 0])
            evidence.append(evidence_of(runner.network, passes, spans).at(known))
    if not found:
        return None
    right = are_right(found, gold_spans(sentences))
    return Judged(found, right, np.concatenate(confidence), Evidence.joined(evidence))
