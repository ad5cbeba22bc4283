"""What is done with held-out sentences: scoring each epoch, and calibrating."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from symbnn_apps.ner._corpora.scoring import are_right, gold_spans
from symbnn_apps.ner._corpora.training_set import Corpus
from symbnn_apps.ner._model.confidence.calibration import Calibrator, fit_calibration
from symbnn_apps.ner._model.confidence.log_odds import Evidence
from symbnn_apps.ner._model.judging import Judged, decode, judge
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings

_FEW_ENTITIES = 100  # A corpus of about so few says little, and counts less.


def held_out_f1(model: TaggerModel, held: list[list[Corpus]]) -> float:
    """Returns the mean `dev_f1` over the held-out parts. See `Parts`."""
    return float(np.mean([dev_f1(*pair) for pair in _scored(model, held)]))


def held_out_calibration(model: TaggerModel, held: list[list[Corpus]]) -> Calibrator:
    """Returns the calibrator that suits the held-out parts."""
    judged = [own for pair in _scored(model, held) for own in _judged(*pair)]
    if not judged:
        return Calibrator()
    # Each corpus counts the same, so that one large and easy one does not decide for all.
    counts = np.array([len(own.right) for own in judged])
    sizes = counts + _FEW_ENTITIES
    return fit_calibration(
        Evidence.joined(own.evidence for own in judged),
        np.concatenate([own.right for own in judged]),
        (sizes.mean() / sizes).repeat(counts),
    )


def _judged(model: TaggerModel, dev: Sequence[Corpus]) -> list[Judged]:
    runner = Runner(model, TagSettings())
    return [own for corpus in dev if (own := judge(runner, corpus.sentences, corpus.labels))]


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
