"""Scoring a model on sentences, with its encoder's states cached between runs."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from _shared import corpus

from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._corpora.scoring import are_right, calibration_scores, gold_spans, match_scores
from symbnn_apps.ner._corpora.sentences import Sentence, labels_of, respelt
from symbnn_apps.ner._model.confidence.calibration import Calibrator
from symbnn_apps.ner._model.confidence.scores import entity_scores
from symbnn_apps.ner._model.judging import decode
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings

_CROSSNER_TYPES = {
    **dict.fromkeys(["person", "researcher", "musicalartist"], "PER"),
    **dict.fromkeys(["location", "country"], "LOC"),
    **dict.fromkeys(["organisation", "university", "band"], "ORG"),
}


def cached(model: str | Path) -> TaggerModel:
    """Loads a model whose encoder keeps its states."""
    loaded = load_model(model)
    return dataclasses.replace(loaded, encoder=loaded.encoder.training(progress=False))


def wikipedia(data: Path) -> list[Sentence]:
    """Returns both dev sets of CrossNER, with its people, places and organisations as such."""

    def mapped(tag: str) -> str:
        return tag[:2] + _CROSSNER_TYPES[tag[2:]] if tag[2:] in _CROSSNER_TYPES else OUTSIDE

    return [
        s._replace(tags=[*map(mapped, s.tags)], document=number)
        for number, domain in enumerate(("ai", "music"))
        for s in corpus(data / "crossner" / domain / "dev.txt")
    ]


def score(model: TaggerModel, sentences: Sequence[Sentence], **settings) -> dict[str, float]:
    """Returns `ner evaluate`'s figures over the sentences' types, and two more sets of them.

    The `raw` ones have no calibrator, and the `uncapped` ones have no caution.
    """
    sentences = respelt(sentences, model.labels)
    runner, labels = Runner(model, TagSettings(**settings)), labels_of(sentences)
    found, rows = [], []
    for passes, spans, own in decode(runner, sentences):
        found += [span for span in own if span.label in labels]
        both = [
            entity_scores(runner.network, passes, spans, c)
            for c in (model.calibration, Calibrator(), Calibrator(model.calibration.coefficients))
        ]
        rows.append(np.hstack(both)[[span.label in labels for span in own]])
    confidence, _, epistemic, raw, _, raw_epistemic, uncapped, _, _ = np.vstack(rows).T
    gold = gold_spans(sentences)
    right, matches = are_right(found, gold), match_scores(found, gold)

    def judged(prefix: str, own: np.ndarray) -> dict[str, float]:
        log_loss = -np.log(np.maximum(np.where(right, own, 1 - own), 1e-6)).mean()
        scores = calibration_scores(own, right) | {"log_loss": log_loss, "confidence": own.mean()}
        return {prefix + key: value for key, value in scores.items()}

    return {
        **{key: matches[key] for key in ("f1", "precision", "recall")},
        **judged("", confidence),
        **judged("raw_", raw),
        **judged("uncapped_", uncapped),
        "epistemic": epistemic.mean(),
        "raw_epistemic": raw_epistemic.mean(),
    }
