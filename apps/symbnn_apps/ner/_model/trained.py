"""A trained tagger as plain arrays."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._model.confidence.calibration import Calibrator
from symbnn_apps.ner._model.confidence.familiarity import EverydayWords
from symbnn_apps.ner._model.network.layout import Head, WindowLayout
from symbnn_apps.ner._text.pieces import WORDS


class Origin(NamedTuple):
    """The terms that a model comes under, and the name of the one that it was adapted from."""

    terms: str = ""
    parent: str = ""

    def passed_on(self, name: str, terms: str) -> "Origin":
        """Returns the origin of a model adapted from this one, `name`, under further `terms`."""
        is_new = terms not in self.terms
        return Origin("; ".join(filter(None, [self.terms, terms * is_new])), name)


@dataclasses.dataclass
class TaggerModel:
    """Everything that tagging needs.

    Attributes:
        labels: The entity types.
        layout: The network's widths.
        encoder: Turns tokens into the network's input.
        heads: The weights of each network in the mixture.
        training: How the model was trained, for the record.
        calibration: From the networks' log odds to a confidence.
        familiarity: What the training text was like.
        threshold: The least confidence of the entities that are kept by default.
        cuts: How the text that it learned from was cut. See `_text/pieces.py`.
        origin: Its terms and its parent.
    """

    labels: list[str]
    layout: WindowLayout
    encoder: Encoder
    heads: list[Head]
    training: dict[str, Any]
    calibration: Calibrator = dataclasses.field(default_factory=Calibrator)
    familiarity: EverydayWords = dataclasses.field(default_factory=EverydayWords)
    threshold: float = 0.0
    cuts: str = WORDS
    origin: Origin = dataclasses.field(default_factory=Origin)

    def wanted(self, labels: Sequence[str] | None) -> np.ndarray:
        """Tells which of the model's types are named, in any letter case. None names all."""
        known = [label.casefold() for label in self.labels]
        for label in labels or ():
            if label.casefold() not in known:
                types = ", ".join(self.labels)
                raise InputError(f"the model has no type called {label!r}; it has {types}")
        named = {label.casefold() for label in labels or known}
        return np.array([label in named for label in known], bool)
