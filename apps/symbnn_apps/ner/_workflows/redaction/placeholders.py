"""What stands in for a mark: its type, or a pseudonym that stays the same."""

import collections
import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence

import regex

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, atomic_write, reserved
from symbnn_apps.ner._text.words import folded
from symbnn_apps.ner._workflows.entities.grouping import FullNames
from symbnn_apps.ner._workflows.entities.names import PERSON, Name, kind_of, read_name, title_before
from symbnn_apps.ner._workflows.redaction.pieces import PHONE, Mark
from symbnn_apps.ner._workflows.redaction.recognisers.numbers import national_digits

PLACEHOLDER = regex.compile(r"\[(\p{Lu}+)(?:_(\d{1,9}))?\]|\b(\p{Lu}{2,})_(\d{1,9})(?=@redacted)")

_KEY_FORMAT = 2
_LONGEST_PERSON = 3  # In words. A longer name may be two that touch.


def name_of(text: str, mark: Mark) -> Name:
    """Returns what a mark is a mention of."""
    written = " ".join(mark.name) or text[mark.start : mark.end]
    if kind_of(mark.label):
        return read_name(mark.label, written, title_before(text, mark.start))
    return Name(mark.label, (national_digits(written) if mark.label == PHONE else folded(written),))


class Pseudonyms:
    """Gives each person, place, firm or identifier a number of its type."""

    def __init__(self) -> None:
        self._numbers: dict[Name, int] = {}
        self._full = FullNames()
        self._last: collections.Counter[str] = collections.Counter()
        self._taken: set[tuple[str, int]] = set()

    def notice(self, text: str, marks: Iterable[Mark]) -> None:
        """Learns a text's full names, and the numbers that it already uses, before any is given."""
        for match in PLACEHOLDER.finditer(text):
            self._taken.add((match[1] or match[3], int(match[2] or match[4] or 0)))
        for name in (name_of(text, mark) for mark in marks if mark.is_sure and kind_of(mark.label)):
            if len(name.words) <= _LONGEST_PERSON or name.kind != PERSON:
                self._full.add(name)

    def numbers(self, names: Sequence[Name]) -> Iterator[int]:
        """Yields the numbers of a document's mentions. A short form looks there first."""
        near = FullNames(names)
        for name in names:
            for known in (near, self._full):
                fullest = known.fullest(name)
                name = next(iter(fullest)) if len(fullest) == 1 else name
                if len(fullest) > 1 or name in self._numbers:
                    break
            yield self._number(name)

    def _number(self, name: Name) -> int:
        number = self._numbers.get(name)
        while number is None:
            self._last[name.label] += 1
            if (name.label, self._last[name.label]) not in self._taken:
                number = self._numbers[name] = self._last[name.label]
        return number

    @contextlib.contextmanager
    def kept_in(self, path: PathLike) -> Iterator[None]:
        """Goes on from a key file's numbers, and writes them back with the new ones."""
        with reserved(path, force=True):
            if os.path.exists(path) and os.path.getsize(path):
                self._read(path)
            try:
                yield
            finally:
                entries = [[n, name.label, *name.words] for name, n in self._numbers.items()]
                key = {"format": "symbnn key", "version": _KEY_FORMAT, "pseudonyms": entries}
                with atomic_write(path, private=True) as stream:
                    stream.write(json.dumps(key).encode())

    def _read(self, path: PathLike) -> None:
        try:
            with open(path, "rb") as stream:
                key = json.load(stream)
            if key["format"] != "symbnn key" or key["version"] != _KEY_FORMAT:
                raise ValueError
            for number, label, *words in key["pseudonyms"]:
                name = Name(label, tuple(words))
                self._numbers[name] = number
                self._last[label] = max(self._last[label], number)
                self._full.add(name)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InputError(f"{path} is not a key of pseudonyms that symbnn can read") from None
