"""From a labelled file and a model to a recalibrated model, and what it can promise."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from symbnn_apps._files.errors import note
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.sentences import labels_of, under_known_names
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.saving import save_model
from symbnn_apps.ner._workflows.promises.precision import find, required_threshold
from symbnn_core.uncertainty import calibration_error

_ENOUGH_ENTITIES = 200


def calibrate(
    labelled: PathLike,
    runner: Runner,
    out: PathLike,
    *,
    precision: float | None,
    labels: Sequence[str] | None,
    columns: Columns,
    encoding: str,
) -> dict[str, Any]:
    """Writes the recalibrated model, and returns figures of held-out confidence.

    Raises:
        InputError: A file cannot be used, or the labels do not show `precision`.
    """
    sentences = read_corpus(labelled, columns, encoding, runner.model.cuts)
    old = runner.model
    sentences = under_known_names(sentences, old.labels, str(labelled))
    own, is_chosen = set(labels_of(sentences)), labels is not None
    labels = labels or [label for label in old.labels if label in own] or None
    findings = find(runner, sentences, labels)
    if not is_chosen:
        _note_unshared(str(labelled), own, old.labels)

    confidence, right = findings.held_out_confidence(), findings.right
    threshold = 0.0 if precision is None else required_threshold(findings, confidence, precision)
    calibration = findings.fitted().keeping(old.calibration, ~old.wanted(labels))
    save_model(dataclasses.replace(old, calibration=calibration, threshold=threshold), out)
    if len(right) < _ENOUGH_ENTITIES:
        note(f"note: {len(right)} entities are few; a few hundred calibrate better")
    if old.threshold and precision is None:
        note(f"note: {out} has no threshold, as the old one would not hold; give --precision")
    if precision is not None and labels and not runner.model.wanted(labels).all():
        note(f"note: the promise covers only these types, so tag with --labels {','.join(labels)}")

    kept = right[confidence >= threshold]
    return {
        "documents": findings.documents,
        "entities": findings.gold,
        "found": len(right),
        "ece_before": calibration_error(findings.before, right),
        "ece": calibration_error(confidence, right),
        "promised_precision": precision,
        "threshold": threshold,
        "precision": float(kept.mean()),
        "recall": float(kept.sum() / findings.gold),
        "recall_before": float(right.sum() / findings.gold),
    }


def _note_unshared(name: str, own: set[str], known: Sequence[str]) -> None:
    if missing := ", ".join(sorted({*known} - own)):
        note(f"note: {name} has no {missing}, unlike the model; those are not scored")
    if extra := ", ".join(sorted(own - {*known})):
        note(f"note: the model has no {extra}, which recall leaves out")
