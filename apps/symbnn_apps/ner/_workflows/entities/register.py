"""Counting a stream of mentions by what they name: first in each document, and then over all."""

import array
import collections
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from symbnn_apps.ner._workflows.entities.grouping import FullNames
from symbnn_apps.ner._workflows.entities.names import PERSON, Name, read_name

_SURE = 0.8  # From this confidence, a name keeps its type, whatever its other mentions have.
_ACRONYM_REACH = 5  # Documents that follow each one that spells an acronym out.


class EntityRow(NamedTuple):
    """A person, place or organisation, with all its mentions.

    Attributes:
        name: The commonest of its full spellings.
        label: The type.
        mentions: How often it is named.
        documents: In how many documents.
        confidence: Probability that most of those mentions are right, in span and in this type.
        aliases: Its other spellings, the commonest first.
    """

    name: str
    label: str
    mentions: int
    documents: int
    confidence: float
    aliases: tuple[str, ...]


@dataclasses.dataclass(slots=True)
class _Count:
    """The mentions of one name. `support` sums, over them, the chance that they have its type."""

    title: str
    documents: "array.array[int]"
    spellings: dict[str, int] = dataclasses.field(default_factory=dict)
    mentions: int = 0
    support: float = 0.0
    best: float = 0.0

    @property
    def confidence(self) -> float:
        """A model repeats its mistakes, so mentions are averaged, and never multiplied."""
        return (self.support / self.mentions + self.best) / 2

    def absorb(self, other: "_Count", *, agrees: bool = True) -> None:
        self.documents += other.documents
        self.mentions += other.mentions
        self.support += other.support if agrees else other.mentions - other.support
        self.best = max(self.best, other.best * agrees)
        for text, count in other.spellings.items():
            self.spellings[text] = self.spellings.get(text, 0) + count


class Register:
    """Holds each distinct name once, with the numbers of the documents that have it."""

    def __init__(self) -> None:
        self._document = 0
        self._near: dict[Name, _Count] = {}
        self._names = FullNames()
        self._all: dict[Name, _Count] = {}
        self._shortened: dict[Name, collections.Counter[Name]] = {}

    def add(self, text: str, label: str, confidence: float, title: str = "") -> Name:
        """Counts a mention of the present document, and returns its name."""
        name = read_name(label, text, title)
        self._names.add(name)
        if (count := self._near.get(name)) is None:
            count = self._near[name] = _Count(title, array.array("I"))
        count.spellings[text] = count.spellings.get(text, 0) + 1
        count.mentions += 1
        count.support += confidence
        count.best = max(count.best, confidence)
        return name

    def end_document(self) -> dict[Name, Name]:
        """Groups the document's names, and returns what each has joined, if anything."""
        counts, joined = self._near, _join(self._near, self._names, {})
        self._near, self._names = {}, FullNames()
        for short, full in joined.items():
            if full.kind != PERSON and short.label == full.label:
                self._shortened.setdefault(short, collections.Counter())[full] += 1
        for name, count in counts.items():
            count.documents.append(self._document)
            if self._all.setdefault(name, count) is not count:
                self._all[name].absorb(count)
        self._document += 1
        return joined

    def end(self) -> dict[Name, Name]:
        """Groups the names of all documents, and returns what each has joined, if anything.

        A short form that its document leaves open follows the documents that spell it out, if they
        agree and are not fewer. A person's does not, since many share a surname.
        """
        usual = {}
        for short, fulls in self._shortened.items():
            ((full, documents),) = fulls.most_common(1)
            most = documents * (_ACRONYM_REACH if short in full.acronyms() else 1)
            is_open = short in self._all and len(self._all[short].documents) <= most
            if is_open and documents >= 0.9 * fulls.total():
                usual[short] = full
        return _join(self._all, FullNames(self._all, is_near=False), usual)

    def rows(self) -> Iterator[EntityRow]:
        """Yields a row for each name after the `end`, the most mentioned first."""
        for name, count in sorted(self._all.items(), key=lambda pair: -pair[1].mentions):
            aliases = sorted(count.spellings, key=lambda text: -count.spellings[text])
            shown = max(aliases, key=_fullness)
            if name.honorific and not read_name(name.label, shown).honorific:
                shown = f"{count.title or name.honorific.title()} {shown}"
            others = tuple(own for own in aliases if own != shown)
            documents = len({*count.documents})
            yield EntityRow(shown, name.label, count.mentions, documents, count.confidence, others)


def _fullness(text: str) -> tuple[bool, bool]:
    words = [word for word in text.replace(".", " ").split() if len(word) > 1]
    return len(words) > 1, not (text.isupper() or text.islower())


def _join(
    counts: dict[Name, _Count], names: FullNames, usual: dict[Name, Name]
) -> dict[Name, Name]:
    """Moves each name's mentions to its fuller name or, if its type is in doubt, to another's."""
    joined: dict[Name, Name] = {}

    def last(name: Name) -> Name:
        while name in joined:
            name = joined[name]
        return name

    def move(name: Name, to: Name) -> None:
        if to != name and to in counts:
            counts[to].absorb(counts.pop(name), agrees=to.label == name.label)
            joined[name] = to

    for name in list(counts):
        move(name, last(usual.get(name) or names.resolved(name)))
    labels = sorted({name.label for name in counts})
    doubted = [name for name, count in counts.items() if count.confidence < _SURE]
    for name in sorted(doubted, key=lambda own: counts[own].support) if len(labels) > 1 else ():
        count, rivals = counts[name], []
        text = max(count.spellings, key=_fullness)
        for own in (read_name(label, text, count.title) for label in labels if label != name.label):
            rival = last(names.resolved(own) if own.kind == PERSON else own)
            if rival in counts and (rival != own or counts[rival].support > count.support):
                rivals.append(rival)
        move(name, max(rivals, key=lambda own: counts[own].support, default=name))
    return {name: last(name) for name in joined}
