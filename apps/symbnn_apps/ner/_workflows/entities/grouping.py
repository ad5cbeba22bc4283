"""Finding the one fuller name that a short form stands for, without comparing any two names."""

import collections
from collections.abc import Iterable

from symbnn_apps.ner._workflows.entities.names import FIRM, Name

_MOST_BEARERS = 8  # Of one short form. With more, it is unclear without a further look.
_LETTERS = 15  # Two initials are the same about once in so many times.
_COINCIDENCE = 0.05  # An acronym is believed if some name would fit it by a lesser chance.


class FullNames:
    """Names, each filed under its short forms.

    Args:
        names: The first ones, in the order of their text.
        is_near: Whether they are one document's, where a surname or a firm's first word will do.
    """

    def __init__(self, names: Iterable[Name] = (), *, is_near: bool = True) -> None:
        self._is_near = is_near
        self._bearers: dict[str, tuple[Name, ...]] = {}
        self._initials: dict[str, tuple[Name, ...]] = {}
        self._sizes: collections.Counter[tuple[str, int]] = collections.Counter()
        self._seen: set[tuple[str, ...]] = set()
        self._whole: set[Name] = set()
        self._last: Name | None = None
        for name in names:
            self.add(name)

    def add(self, name: Name) -> None:
        """Files the next mention's name.

        An acronym that comes straight after what it fits is taken as defined. A firm's name is no
        short form if it comes twice before any longer one: Google is not the Google Cloud of a
        later sentence.
        """
        if self._is_near:
            last, self._last = self._last, name
            if last and name in self._initials and name in last.acronyms():
                _file(self._bearers, last, name)
            is_seen = (name.label, *name.words) in self._seen
            if name.is_whole or (is_seen and name.kind == FIRM and name not in self._bearers):
                self._whole.add(name)
            if is_seen:
                return
            self._seen.add((name.label, *name.words))
        for form in name.short_forms(is_near=self._is_near):
            _file(self._bearers, name, form)
        for form in name.acronyms():
            self._sizes[name.label, len(form)] += name not in self._initials.get(form, ())
            _file(self._initials, name, form)

    def fullest(self, name: Name) -> set[Name]:
        """Returns the fullest names that it may stand for: none, one, or several if unclear."""
        title = name.honorific
        bare = Name(name.label, name.words[1:]) if title else name
        bearers = () if name in self._whole else self._bearers.get(bare, ())
        if not bearers and name in self._initials:
            letters = len(name.partition(":")[2])
            chance = self._sizes[name.label, len(name)] / _LETTERS**letters
            bearers = self._initials[name] if chance < _COINCIDENCE else ()
        if not 0 < len(bearers) <= _MOST_BEARERS:
            return {*bearers}
        fullest = {self.resolved(own) for own in bearers if not (title and own.honorific)}
        if title and len(fullest) == 1:
            # Mrs Smith is not John Smith. Beside Mr Smith, it is unclear if she is Kim Smith.
            usual = {own.usual_honorific for own in fullest} - {""}
            if not (usual or {own.honorific for own in bearers}) <= {"", title}:
                fullest.add(name)
        return fullest

    def resolved(self, name: Name) -> Name:
        """Returns the one fullest name that it stands for, or else itself."""
        return fullest.pop() if len(fullest := self.fullest(name)) == 1 else name


def _file(index: dict[str, tuple[Name, ...]], name: Name, form: str) -> None:
    if name not in (filed := index.get(form, ())) and len(filed) <= _MOST_BEARERS:
        index[form] = (*filed, name)
