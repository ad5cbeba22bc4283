"""What is done with held-out sentences: scoring each epoch, and calibrating."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from symbnn_apps.ner._corpora.scoring import are_right, gold_spans
from symbnn_apps.ner._corpora.training_set import Corpus
from symbnn_apps.ner._model.confidence.calibration import (
    Calibrator,
    Caution,
    Evidence,
    calibrated_draws,
    fit_calibration,
)
from symbnn_apps.ner._model.confidence.clues import CAUTIOUS_CLUES
from symbnn_apps.ner._model.confidence.likeness import KnownText
from symbnn_apps.ner._model.judging import Judged, decode, judge
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._training.variations import careless

_FEW_ENTITIES = 100  # A corpus of about so few says little, and counts less.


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
    return Calibrator(np.mean([c.coefficients for c in fitted], axis=0), fitted[0].caution)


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


def calibrate(
    model: TaggerModel, dev: Sequence[Corpus], *, with_caution: bool = True
) -> Calibrator:
    """Returns a calibrator fitted on the entities of the types that each corpus labels.

    Each corpus counts the same, so that one large and easy one does not decide for all.
    """
    runner = Runner(model, TagSettings())
    judged = [(c, own) for c in dev if (own := judge(runner, c.sentences, c.labels))]
    if not judged:
        return Calibrator()
    counts = np.array([len(own.right) for _, own in judged])
    sizes = counts + _FEW_ENTITIES
    calibration = fit_calibration(
        Evidence.joined(own.evidence for _, own in judged),
        np.concatenate([own.right for _, own in judged]),
        (sizes.mean() / sizes).repeat(counts),
    )
    # One corpus shows nothing of how kinds of text differ. With word vectors, careless copies are
    # among the dev corpora already.
    large = [(c, own) for c, own in judged if len(own.right) >= _FEW_ENTITIES]
    if not with_caution or len(large) < 2 or not model.encoder.is_contextual:
        return calibration
    return Calibrator(calibration.coefficients, _caution(runner, large))


def _caution(runner: Runner, judged: Sequence[tuple[Corpus, Judged]]) -> Caution:
    """Fits each corpus together with a careless copy of it, and keeps the least confident fit."""
    fits = []
    for corpus, own in judged:
        both = [*filter(None, [own, judge(runner, careless(corpus).sentences, corpus.labels)])]
        evidence = Evidence.joined(part.cautious for part in both)
        right = np.concatenate([part.right for part in both])
        fits.append(fit_calibration(evidence, right, clues=CAUTIOUS_CLUES))
    lowest = min(
        fits, key=lambda fit: sum(calibrated_draws(own.cautious, fit).mean() for _, own in judged)
    )
    return Caution(lowest.coefficients, KnownText.of([own.passages for _, own in judged]))
