"""What stands in for a name: its type, or a pseudonym that stays the same."""

import collections
import unicodedata
from collections.abc import Iterator, Sequence

import regex

from symbnn_apps.ner._workflows.redaction.names import WORD, Removal

Edit = tuple[int, int, str]
"""Where characters start and end, and what replaces them."""

_Name = tuple[str, tuple[str, ...]]  # A type, and words.

_ON_ONE_LINE = regex.compile(r"\S+(?:\p{Zs}+\S+)*")
_WITHIN_WORD = regex.compile(r"[-‐\u00ad]\s*[\r\n]\s*(?=\p{Ll})|\p{Cf}")


class Placeholders:
    """Gives `[PER]` or, with `numbered`, `[PER_1]`. Numbers hold for every text that it sees."""

    def __init__(self, *, numbered: bool) -> None:
        self._numbered = numbered
        self._numbers: dict[_Name, int] = {}
        self._counts: collections.Counter[str] = collections.Counter()

    def edits(self, text: str, removals: Sequence[Removal]) -> Iterator[Edit]:
        """Yields a document's edits. A name over two lines has two, so that the lines stay."""
        stand_ins = (
            self._pseudonyms(text, removals) if self._numbered else (r.label for r in removals)
        )
        for (start, end, _), stand_in in zip(removals, stand_ins, strict=True):
            for piece in _ON_ONE_LINE.finditer(text, start, end):
                yield piece.start(), piece.end(), f"[{stand_in}]"

    def _pseudonyms(self, text: str, removals: Sequence[Removal]) -> Iterator[str]:
        names = [(label, _words(text[start:end])) for start, end, label in removals]
        fullest = _fullest_forms(names)
        for name in names:
            if (full := fullest[name]) not in self._numbers:
                self._counts[name[0]] += 1
                self._numbers[full] = self._counts[name[0]]
        for name, full in fullest.items():
            self._numbers.setdefault(name, self._numbers[full])
        return (f"{name[0]}_{self._numbers[fullest[name]]}" for name in names)


def _words(name: str) -> tuple[str, ...]:
    return tuple(WORD.findall(unicodedata.normalize("NFKC", _WITHIN_WORD.sub("", name)).casefold()))


def _fullest_forms(names: Sequence[_Name]) -> dict[_Name, _Name]:
    """Takes each name to the only longer one that has all its words, or else to itself."""
    fullest: dict[_Name, _Name] = {}
    having: dict[tuple[str, str], set[_Name]] = collections.defaultdict(set)
    for name in sorted(dict.fromkeys(names), key=lambda name: -len(name[1])):
        with_word = [having[name[0], word] for word in name[1]]
        longer = set.intersection(*sorted(with_word, key=len)) if with_word else set()
        fullest[name] = next(iter(longer)) if len(longer) == 1 else name
        for others in [] if longer else with_word:
            others.add(name)
    return fullest
