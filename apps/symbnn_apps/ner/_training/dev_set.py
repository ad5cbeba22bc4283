"""What is done with held-out sentences: scoring each epoch, and calibrating."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._corpora.schemes import Span
from symbnn_apps.ner._corpora.scoring import are_right, gold_spans
from symbnn_apps.ner._corpora.sentences import Sentence, passages_from_sentences
from symbnn_apps.ner._corpora.training_set import Corpus
from symbnn_apps.ner._model.batching import batches
from symbnn_apps.ner._model.confidence.calibration import (
    Calibrator,
    Caution,
    Evidence,
    calibrated_draws,
    fit_calibration,
)
from symbnn_apps.ner._model.confidence.clues import CAUTIOUS_CLUES, cautious_clues, clues_of
from symbnn_apps.ner._model.confidence.likeness import KnownText, passage_vectors
from symbnn_apps.ner._model.confidence.log_odds import draw_log_odds
from symbnn_apps.ner._model.network.decoding import Spans
from symbnn_apps.ner._model.network.heads import Passes
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._training.variations import careless

_FEW_ENTITIES = 100  # A corpus of about so few says little, and counts less.


class _Judged(NamedTuple):
    """The entities found in a corpus, with both sets of clues, and their passages' vectors."""

    corpus: Corpus
    evidence: Evidence
    cautious: Evidence
    right: np.ndarray
    passages: np.ndarray


def held_out_f1(model: TaggerModel, held: list[list[Corpus]]) -> float:
    """Returns the mean `dev_f1` over the held-out parts. See `Parts`."""
    return float(np.mean([dev_f1(*pair) for pair in _scored(model, held)]))


def held_out_calibration(model: TaggerModel, held: list[list[Corpus]]) -> Calibrator:
    """Returns the mean of the held-out parts' calibrations, with any caution from the first."""
    fitted = []
    for number, (own, dev) in enumerate(_scored(model, held)):
        # Word vectors go wrong on untidy text far more often than a tidy dev set shows.
        harder = [] if model.encoder.is_contextual else [*map(careless, dev)]
        fitted.append(calibrate(own, [*dev, *harder], with_caution=number == 0))
    return fitted[0]._replace(coefficients=np.mean([c.coefficients for c in fitted], axis=0))


def _scored(model: TaggerModel, held: list[list[Corpus]]) -> list[tuple[TaggerModel, list[Corpus]]]:
    """Pairs the model, or else each of its heads, with the corpora that it did not learn from."""
    if len(held) == 1:
        return [(model, held[0])]
    alone = (dataclasses.replace(model, heads=[head]) for head in model.heads)
    return [*zip(alone, held, strict=True)]


def dev_f1(model: TaggerModel, dev: Sequence[Corpus]) -> float:
    """Returns the mean of the model's F1 on each corpus, over the types that the corpus labels."""
    runner, scores = Runner(model, TagSettings()), []
    for _, sentences, labels in dev:
        found = [s for *_, spans in decode(runner, sentences) for s in spans if s.label in labels]
        gold = gold_spans(sentences)
        scores.append(2 * are_right(found, gold).sum() / max(1, len(found) + len(gold)))
    return float(np.mean(scores))


def evidence_of(runner: Runner, passes: Passes, spans: Spans) -> Evidence:
    """Returns what a calibrator is fitted on. There must be at least one entity."""
    log_odds = draw_log_odds(runner.network, passes, spans)
    return Evidence(log_odds.draws, clues_of(passes, spans, log_odds))


def calibrate(
    model: TaggerModel, dev: Sequence[Corpus], *, with_caution: bool = True
) -> Calibrator:
    """Returns a calibrator fitted on the entities of the types that each corpus labels.

    Each corpus counts the same, so that one large and easy one does not decide for all.
    """
    runner = Runner(model, TagSettings())
    judged = [own for corpus in dev if (own := _judge(runner, corpus))]
    if not judged:
        return Calibrator()
    counts = np.array([len(own.right) for own in judged])
    sizes = counts + _FEW_ENTITIES
    calibration = fit_calibration(
        Evidence.joined(own.evidence for own in judged),
        np.concatenate([own.right for own in judged]),
        (sizes.mean() / sizes).repeat(counts),
    )
    # One corpus shows nothing of how kinds of text differ. With word vectors, careless copies are
    # among the dev corpora already.
    large = [own for own in judged if len(own.right) >= _FEW_ENTITIES]
    if not with_caution or len(large) < 2 or not model.encoder.is_contextual:
        return calibration
    return calibration._replace(caution=_caution(runner, large))


def _caution(runner: Runner, judged: Sequence[_Judged]) -> Caution:
    """Fits each corpus together with a careless copy of it, and keeps the least confident fit."""
    fits = []
    for own in judged:
        both = [*filter(None, [own, _judge(runner, careless(own.corpus))])]
        evidence = Evidence.joined(part.cautious for part in both)
        right = np.concatenate([part.right for part in both])
        fits.append(fit_calibration(evidence, right, clues=CAUTIOUS_CLUES))
    lowest = min(
        fits, key=lambda fit: sum(calibrated_draws(own.cautious, fit).mean() for own in judged)
    )
    return Caution(lowest.coefficients, KnownText.of([own.passages for own in judged]))


def _judge(runner: Runner, corpus: Corpus) -> _Judged | None:
    """Tags a corpus. Returns None if nothing of its types is found."""
    gold = gold_spans(corpus.sentences)
    evidence, cautious, right, passages = [], [], [], []
    for passes, spans, found in decode(runner, corpus.sentences):
        if (known := np.array([span.label in corpus.labels for span in found])).any():
            own = evidence_of(runner, passes, spans)
            evidence.append(own.at(known))
            cautious.append(own._replace(clues=cautious_clues(passes, spans, own.clues)).at(known))
            right.append(are_right(found, gold)[known])
            with_names = np.unique(passes.batch.passage[spans.start[known]])
            passages.append(passage_vectors(passes)[with_names])
    if not evidence:
        return None
    both = Evidence.joined(evidence), Evidence.joined(cautious)
    return _Judged(corpus, *both, np.concatenate(right), np.vstack(passages))


def decode(
    runner: Runner, sentences: Sequence[Sentence]
) -> Iterator[tuple[Passes, Spans, list[Span]]]:
    """Yields each batch's pass and entities, the latter also as numbered along the corpus."""
    labels = runner.model.labels
    first = 0
    corpus = Document("dev", passages_from_sentences(sentences))
    for batch in batches([corpus], runner.settings.batch_size):
        passes, spans = runner.find_spans([tagged.passage for tagged in batch])
        rows = np.stack(spans, axis=1).tolist()
        yield passes, spans, [Span(first + a, first + b, labels[label]) for a, b, label in rows]
        first += len(passes.logits)
