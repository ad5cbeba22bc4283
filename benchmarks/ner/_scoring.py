"""Scoring a model on sentences, with its encoder's states cached between runs."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from _shared import DEV, UNER, corpus

from bundled_taggers import BTC_DEV, WNUT_DEV, wnut
from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._corpora.scoring import calibration_scores, gold_spans, match_scores
from symbnn_apps.ner._corpora.sentences import Sentence, in_pieces, labels_of, respelt
from symbnn_apps.ner._model.confidence.calibration import Calibrator
from symbnn_apps.ner._model.judging import judge
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._text.pieces import WORDS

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


def dev_sets(data: Path) -> dict[str, list[Sentence]]:
    """Returns the English sets that people labelled, with their files' own tokens."""
    sets = {"news": corpus(data / DEV), "web": corpus(data / UNER), "wikipedia": wikipedia(data)}
    sets |= {"btc": corpus(data / BTC_DEV), "wnut": [*wnut(data / WNUT_DEV)]}
    return sets | {"lone tweets": alone(sets["btc"])}


def alone(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Makes each sentence a document."""
    return [sentence._replace(document=n) for n, sentence in enumerate(sentences)]


def cut_for(model: TaggerModel, sentences: Sequence[Sentence]) -> list[Sentence]:
    """Cuts a file's own tokens as the model reads them."""
    return [*(sentences if model.cuts == WORDS else map(in_pieces, sentences))]


def score(
    model: TaggerModel, sentences: Sequence[Sentence], labels: Sequence[str] = (), **settings
) -> dict[str, float]:
    """Returns `ner evaluate`'s figures over `labels`, or the sentences' types.

    The `raw` ones have no calibrator.
    """
    sentences = respelt(sentences, model.labels)
    labels = labels or labels_of(sentences)
    judged = judge(Runner(model, TagSettings(**settings)), sentences, labels)
    matches = match_scores(judged.found, [s for s in gold_spans(sentences) if s.label in labels])

    def figures(prefix: str, own: np.ndarray) -> dict[str, float]:
        log_loss = -np.log(np.maximum(np.where(judged.right, own, 1 - own), 1e-6)).mean()
        scores = calibration_scores(own, judged.right)
        scores |= {"log_loss": log_loss, "confidence": own.mean()}
        return {prefix + key: value for key, value in scores.items()}

    return {
        **{key: matches[key] for key in ("f1", "precision", "recall")},
        **figures("", judged.confidence),
        **figures("raw_", Calibrator().confidence(judged.evidence)),
    }
