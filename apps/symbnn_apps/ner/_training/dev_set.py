"""What is done with held-out sentences: scoring each epoch, and calibrating."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from symbnn_apps.ner._corpora.scoring import are_right, gold_spans
from symbnn_apps.ner._corpora.training_set import Corpus
from symbnn_apps.ner._model.confidence.calibration import Calibrator, fit_calibration
from symbnn_apps.ner._model.confidence.log_odds import Evidence
from symbnn_apps.ner._model.judging import decode, judge
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings

_FEW_ENTITIES = 100  # A corpus of about so few says little, and counts less.


def held_out_f1(model: TaggerModel, held: list[list[Corpus]]) -> float:
    """Returns the mean over the held-out parts of the mean F1 on their corpora. See `Parts`."""
    parts = _scored(model, held)
    return float(np.mean([np.mean([_f1(runner, own) for own in part]) for runner, part in parts]))


def held_out_calibration(model: TaggerModel, held: list[list[Corpus]]) -> Calibrator:
    """Returns the calibrator that suits the held-out parts."""
    pairs = ((runner, corpus) for runner, part in _scored(model, held) for corpus in part)
    judged = [own for runner, c in pairs if (own := judge(runner, c.sentences, c.labels))]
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


def _scored(model: TaggerModel, held: list[list[Corpus]]) -> Iterator[tuple[Runner, list[Corpus]]]:
    """Pairs the model, or else each of its heads, with the corpora that it did not learn from."""
    for number, part in enumerate(held):
        heads = model.heads if len(held) == 1 else [model.heads[number]]
        yield Runner(dataclasses.replace(model, heads=heads), TagSettings()), part


def _f1(runner: Runner, corpus: Corpus) -> float:
    """Scores only the types that the corpus labels."""
    spans = (span for *_, own in decode(runner, corpus.sentences) for span in own)
    found, gold = [s for s in spans if s.label in corpus.labels], gold_spans(corpus.sentences)
    return 2 * are_right(found, gold).sum() / max(1, len(found) + len(gold))
