"""What stands in for a mark: its type, or a pseudonym that stays the same."""

import collections
import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence

import regex

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, atomic_write, reserved
from symbnn_apps.ner._text.words import folded, name_words
from symbnn_apps.ner._workflows.redaction.pieces import ORG, PER, PHONE, Mark
from symbnn_apps.ner._workflows.redaction.recognisers.numbers import national_digits

PLACEHOLDER = regex.compile(r"\[(\p{Lu}+)(?:_(\d{1,9}))?\]|\b(\p{Lu}{2,})_(\d{1,9})(?=@redacted)")

_KEY_FORMAT = 1
_TITLE = regex.compile(r"(?i)(?<=\b(?:(?P<man>mr)|mrs|ms|miss)\.? )")

Name = tuple[str, ...]
"""A type, and the folded words of one thing in alphabetical order."""


def name_of(text: str, mark: Mark) -> Name:
    """Returns what a mark is a mention of."""
    written = text[mark.start : mark.end]
    if mark.label in (PER, ORG):
        return mark.label, *sorted(mark.name or map(folded, name_words(written)))
    return mark.label, national_digits(written) if mark.label == PHONE else folded(written)


def names_of(mentions: Sequence[tuple[str, Mark]]) -> list[Name]:
    """Returns the `name_of` a document's mentions, of which Mr Smith and Mrs Smith are two."""
    titles = [_TITLE.match(text, mark.start) for text, mark in mentions]
    names = [name_of(*mention) for mention in mentions]
    men = {name for name, title in zip(names, titles, strict=True) if title and title["man"]}
    return [
        (PER, " ".join(["mrs", *name[1:]])) if title and not title["man"] and name in men else name
        for name, title in zip(names, titles, strict=True)
    ]


class _FullNames:
    """Names of several words, to find the one that a short form stands for."""

    def __init__(self, names: Iterable[Name] = ()) -> None:
        self._having: dict[Name, set[Name]] = collections.defaultdict(set)
        for name in names:
            self.add(name)

    def add(self, name: Name) -> None:
        for word in name[1:] if len(name) > 2 else ():
            self._having[name[0], word].add(name)

    def fuller(self, name: Name) -> list[Name]:
        """Returns the fullest names that it is short for: several, if that is unclear."""
        words = (word for word in name[1:] if len(word) > 1)
        having = min((self._having.get((name[0], w), set()) for w in words), key=len, default=set())
        fullest: list[Name] = []
        for own in sorted(having, key=lambda own: -len("".join(own))) if len(having) < 100 else ():
            if _is_short_for(name, own) and not any(_is_short_for(own, full) for full in fullest):
                fullest.append(own)
        return fullest


def _is_short_for(short: Name, full: Name) -> bool:
    rest = [word for word in full if word not in short]
    missing = [word for word in short if word not in full]
    return bool(rest) and all(word in [own[0] for own in rest] for word in missing)


class Pseudonyms:
    """Gives each person, place, firm or identifier a number of its type."""

    def __init__(self) -> None:
        self._numbers: dict[Name, int] = {}
        self._full = _FullNames()
        self._last: collections.Counter[str] = collections.Counter()
        self._taken: set[tuple[str, int]] = set()

    def notice(self, text: str, marks: Iterable[Mark]) -> None:
        """Learns a text's full names, and the numbers that it already uses, before any is given."""
        for match in PLACEHOLDER.finditer(text):
            self._taken.add((match[1] or match[3], int(match[2] or match[4] or 0)))
        for name in (name_of(text, mark) for mark in marks if mark.is_sure):
            if len(name) <= 4:  # A longer one may be two that touch.
                self._full.add(name)

    def numbers(self, names: Sequence[Name]) -> Iterator[int]:
        """Yields the numbers of a document's mentions. A short form looks there first."""
        near = _FullNames(names)
        for name in names:
            for known in (near, self._full):
                fuller = known.fuller(name)
                name = fuller[0] if len(fuller) == 1 else name
                if len(fuller) > 1 or name in self._numbers:
                    break
            while name not in self._numbers:
                self._last[name[0]] += 1
                if (name[0], self._last[name[0]]) not in self._taken:
                    self._numbers[name] = self._last[name[0]]
            yield self._numbers[name]

    @contextlib.contextmanager
    def kept_in(self, path: PathLike) -> Iterator[None]:
        """Goes on from a key file's numbers, and writes them back with the new ones."""
        with reserved(path, force=True):
            if os.path.exists(path) and os.path.getsize(path):
                self._read(path)
            try:
                yield
            finally:
                entries = [[number, *name] for name, number in self._numbers.items()]
                key = {"format": "symbnn key", "version": _KEY_FORMAT, "pseudonyms": entries}
                with atomic_write(path, private=True) as stream:
                    stream.write(json.dumps(key).encode())

    def _read(self, path: PathLike) -> None:
        try:
            with open(path, "rb") as stream:
                key = json.load(stream)
            if (key["format"], key["version"]) != ("symbnn key", _KEY_FORMAT):
                raise ValueError
            for number, label, *words in key["pseudonyms"]:
                self._numbers[label, *words] = number
                self._last[label] = max(self._last[label], number)
                self._full.add((label, *words))
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{path} is not a key that this version of symbnn wrote") from None
