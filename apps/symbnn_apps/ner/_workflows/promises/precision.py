"""Refitting a model's confidence on labelled text, and choosing a threshold for a precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._corpora.scoring import gold_spans
from symbnn_apps.ner._corpora.sentences import Sentence, respelt
from symbnn_apps.ner._model.confidence.calibration import Calibrator, fit_calibration
from symbnn_apps.ner._model.confidence.log_odds import Evidence
from symbnn_apps.ner._model.judging import judge
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._workflows.promises import bounds
from symbnn_apps.ner._workflows.promises.thresholds import Thresholds

FEWEST_ENTITIES = 30

_FOLDS = 5


class Findings(NamedTuple):
    """The entities that a model finds in labelled text, with its confidence `before` refitting."""

    evidence: Evidence
    before: np.ndarray
    right: np.ndarray
    groups: bounds.Clusters
    gold: int  # Labelled entities.
    documents: int

    def at(self, chosen: np.ndarray) -> "Findings":
        """Returns the chosen entities."""
        own = self.before[chosen], self.right[chosen], self.groups.at(chosen)
        return Findings(self.evidence.at(chosen), *own, self.gold, self.documents)

    def confidence(self, calibration: Calibrator) -> np.ndarray:
        """Returns each entity's confidence under a calibration."""
        return calibration.confidence(self.evidence)

    def fitted(self) -> Calibrator:
        """Returns the calibration that suits these entities."""
        return fit_calibration(self.evidence, self.right)

    def held_out_confidence(self) -> np.ndarray:
        """Returns each entity's confidence under a fit that saw nothing of its document."""
        fold = np.unique(self.groups.document, return_inverse=True)[1] % _FOLDS
        if not fold.any():
            fold = np.arange(len(fold)) * _FOLDS // len(fold)
        confidence = np.empty(len(fold))
        for is_held in np.unique(fold)[:, None] == fold:
            confidence[is_held] = self.at(is_held).confidence(self.at(~is_held).fitted())
        return confidence


def find(runner: Runner, sentences: Sequence[Sentence], labels: Sequence[str] | None) -> Findings:
    """Tags labelled sentences, and judges the entities of the types in `labels`, or of all."""
    model, wanted = runner.model, runner.model.wanted(labels)
    sentences = respelt(sentences, model.labels)
    types = {label for label, is_in in zip(model.labels, wanted, strict=True) if is_in}
    gold = [span for span in gold_spans(sentences) if span.label in types]
    if not gold:
        raise InputError(f"the labelled text has no entity of type {', '.join(sorted(types))}")

    judged = judge(runner, sentences, types)
    found = judged.found if judged else []
    if not judged or len(found) < FEWEST_ENTITIES:
        raise InputError(
            f"the labels are too few: the model finds {len(found)} entities in their text. "
            f"It takes {FEWEST_ENTITIES} to calibrate at all, and a few hundred to do it well"
        )

    tokens = [token for sentence in sentences for token in sentence.tokens]
    unit, documents = bounds.units([(s.source or s.document, len(s.tokens)) for s in sentences])
    mentions = ((unit[a], " ".join(tokens[a:b])) for a, b, _ in found)
    groups = bounds.Clusters.of(mentions, are_stretches=documents < bounds.FEWEST_DOCUMENTS)
    return Findings(judged.evidence, judged.confidence, judged.right, groups, len(gold), documents)


def required_threshold(findings: Findings, confidence: np.ndarray, precision: float) -> float:
    """Returns the threshold that the held-out `confidence` shows to give `precision`."""
    right, groups = findings.right, findings.groups
    thresholds = Thresholds(confidence, right, groups)
    if (threshold := thresholds.lowest(precision)) is not None:
        return threshold
    offer = "no threshold gives any"
    if best := thresholds.offer(precision):
        recall = right[confidence >= best[1]].sum() / findings.gold
        offer = f"--precision {best[0]:g} can be promised, at a recall of {recall:.2f}"
    kept = confidence >= thresholds.start(precision)
    raise bounds.why_not("precision", precision, offer, right[kept], groups.at(kept))
