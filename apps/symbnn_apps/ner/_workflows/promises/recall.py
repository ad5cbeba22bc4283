"""How much of the names in labelled text redaction removes, and what that promises."""

import bisect
import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus, read_texts
from symbnn_apps.ner._corpora.labelled_texts import TextSpan
from symbnn_apps.ner._corpora.scoring import gold_spans
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import Redaction
from symbnn_apps.ner._text.pieces import cut_passages
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._workflows.promises import bounds
from symbnn_apps.ner._workflows.redaction.columns import ColumnVerdicts
from symbnn_apps.ner._workflows.redaction.folding import undisguised
from symbnn_apps.ner._workflows.redaction.pieces import Piece
from symbnn_apps.ner._workflows.redaction.placeholders import Pseudonyms
from symbnn_apps.ner._workflows.redaction.run import Run
from symbnn_apps.ner._workflows.redaction.wanted import label_for

THRESHOLDS = [*(m / 10**e for e in range(5, 0, -1) for m in (1, 1.5, 2, 3, 5, 7)), 1.0]


class LabelledDocument(NamedTuple):
    """A text with its true entities, as offsets and types, and the file that it is from."""

    text: str
    spans: Sequence[TextSpan]
    source: str


class Words(NamedTuple):
    """The scores of labelled text's words: those in names, and the others."""

    names: np.ndarray
    groups: bounds.Clusters
    others: np.ndarray
    documents: int

    def recall(self, threshold: float) -> float:
        """Returns the share of the names' words that is removed."""
        return float(np.mean(self.names >= threshold))

    def promised(self, threshold: float) -> float:
        """Returns the lower bound on `recall` in new text of the same kind."""
        return bounds.lower_bound(self.names >= threshold, self.groups)

    def excess(self, threshold: float) -> float:
        """Returns the share of the other words that is removed."""
        return float(np.sum(self.others >= threshold) / max(1, len(self.others)))

    def threshold_for(self, recall: float) -> float | None:
        """Returns the highest threshold shown to give `recall`, or None."""
        return bounds.last_to_pass(THRESHOLDS, map(self.promised, THRESHOLDS), recall)


def read_labelled(path: PathLike, columns: Columns, encoding: str) -> list[LabelledDocument]:
    """Reads labelled text, as its own characters where the file has them."""
    if (texts := read_texts(path, encoding)) is not None:
        return [LabelledDocument(t.text, t.spans, t.record.source) for t in texts]
    documents = itertools.groupby(read_corpus(path, columns, encoding), lambda s: s.document)
    return [_joined(list(sentences)) for _, sentences in documents]


def _joined(sentences: Sequence[Sentence]) -> LabelledDocument:
    starts = np.cumsum([0, *(len(token) + 1 for s in sentences for token in s.tokens)]).tolist()
    spans = [TextSpan(starts[a], starts[b] - 1, label) for a, b, label in gold_spans(sentences)]
    text = "".join(" ".join(sentence.tokens) + "\n" for sentence in sentences)
    return LabelledDocument(text, spans, sentences[0].source)


def score_words(runner: Runner, documents: Sequence[LabelledDocument], choices: Redaction) -> Words:
    """Redacts each labelled document on its own. A word is a token with a letter or a digit."""
    lowest = dataclasses.replace(choices, threshold=THRESHOLDS[0])
    run = Run(runner, lowest, Pseudonyms(), is_shared=False)
    wanted = run.types.wanted - run.types.kept
    types = [label for label in runner.model.labels if label_for(label) in wanted]
    findings = run.find(([Piece(own.text)] for own in documents), ColumnVerdicts())
    scores, names = [], []
    parts: list[tuple[str | int, int]] = []
    for document, found in zip(documents, findings, strict=True):
        mapped = undisguised(text := document.text)
        chances = np.zeros(len(text))
        for mark in run.marks([Piece(mapped.text)], found, ColumnVerdicts())[0]:
            for start, end in mapped.stretches(mark.start, mark.end):
                chances[start:end] = np.maximum(chances[start:end], mark.chance)
        chances[[not character.isalnum() for character in text]] = 2  # A mark identifies nobody.
        passages = list(cut_passages(passages_from_text([text])))
        starts = [start for passage in passages for start in passage.starts]
        ends = [end for passage in passages for end in passage.ends]
        own = np.full(len(starts), "", object)
        for start, end, label, _ in document.spans:
            if label_for(label) in wanted:
                covered = slice(bisect.bisect_right(ends, start), bisect.bisect_left(starts, end))
                own[covered] = text[start:end]
        least = np.array([chances[a:b].min() for a, b in zip(starts, ends, strict=True)])
        scores.append(np.where(least > 1, -1, least))
        names.append(own)
        parts.append((document.source or len(parts), len(own)))
    if not any(np.any((n != "") & (s >= 0)) for n, s in zip(names, scores, strict=True)):
        raise InputError(
            f"the labelled text has no entity of type {' or '.join(types or sorted(wanted))}"
        )
    score, name = np.concatenate(scores), np.concatenate(names)
    in_name, outside = (score >= 0) & (name != ""), (score >= 0) & (name == "")
    unit, count = bounds.units(parts)
    groups = bounds.Clusters.of(zip(unit[in_name], name[in_name], strict=True))
    return Words(score[in_name], groups, score[outside], count)


def required_threshold(words: Words, recall: float) -> float:
    """Returns `threshold_for`, or refuses with the reason why there is none."""
    if (threshold := words.threshold_for(recall)) is not None:
        return threshold
    lowest = THRESHOLDS[0]
    offer = f"--recall {bounds.rounded_down(words.promised(lowest))} can be promised"
    raise bounds.why_not("recall", recall, offer, words.names >= lowest, words.groups)
