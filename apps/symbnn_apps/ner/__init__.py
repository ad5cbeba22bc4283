"""Names with calibrated confidence: `Tagger`, `entities`, `Redactor`, `train`, `evaluate`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symbnn_apps.ner._model.results import Entity, Token
    from symbnn_apps.ner._tagger import Tagger
    from symbnn_apps.ner._training.train import train
    from symbnn_apps.ner._workflows.entities.register import EntityRow
    from symbnn_apps.ner._workflows.entities.table import entities
    from symbnn_apps.ner._workflows.evaluation.evaluate import evaluate
    from symbnn_apps.ner._workflows.redaction.redactor import Redactor

__all__ = ["Entity", "EntityRow", "Redactor", "Tagger", "Token", "entities", "evaluate", "train"]

# Loaded on first use, so that `symbnn --help` imports nothing heavy.
_MODULES = {
    "Entity": "_model.results",
    "EntityRow": "_workflows.entities.register",
    "Redactor": "_workflows.redaction.redactor",
    "Tagger": "_tagger",
    "Token": "_model.results",
    "entities": "_workflows.entities.table",
    "evaluate": "_workflows.evaluation.evaluate",
    "train": "_training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
