"""What each of a model's types means to redaction, and which of them go."""

from collections.abc import Sequence

import numpy as np
import regex

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._workflows.redaction.pieces import (
    ADDRESS,
    IDENTIFIERS,
    LOC,
    MEASURES,
    ORG,
    PER,
)

_OTHER_NAMES = {"person": PER, "location": LOC, "organisation": ORG, "organization": ORG}


def label_for(name: str) -> str:
    """Returns what marks call a type of a model, or one that was asked for."""
    return _OTHER_NAMES.get(name.casefold(), regex.sub(r"\W", "_", name.upper()))


class Types:
    """A model's types, sorted by what is done with them.

    A model with all of `MEASURES` and ADDRESS is taken to mean by them what the bundled ones do:
    "annual" is a DATE. In any other model, they are types like the rest, which its owner chose.

    Attributes:
        labels: What marks call each of the model's types.
        wanted: The types of the marks that go.
        unnamed: The model's types that are no names, and go whole with their signs.
        kept: Those of `unnamed` that stay, but for a date with a day and a year.
        doubted: Whether each of the model's types has near misses.
    """

    def __init__(self, of_model: Sequence[str], asked: Sequence[str] | None) -> None:
        self.labels = [label_for(label) for label in of_model]
        known = list(dict.fromkeys([*self.labels, PER, LOC, ORG, *IDENTIFIERS]))
        for label in asked or ():
            if label_for(label) not in known:
                raise InputError(f"there is no type called {label!r}; there are {', '.join(known)}")
        self.unnamed = own if (own := {*MEASURES, ADDRESS}) <= {*self.labels} else set()
        self.kept = self.unnamed - {ADDRESS, *map(label_for, asked or ())}
        usual = {*known} - {"MISC", *self.kept} | {*IDENTIFIERS}
        self.wanted = {*map(label_for, asked)} if asked else usual
        has_people = PER in self.wanted and PER in self.labels
        self.doubted = np.isin(self.labels, [PER] if has_people else [*self.wanted - self.unnamed])
