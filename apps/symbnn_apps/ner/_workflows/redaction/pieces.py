"""What the three steps hand to each other."""

import enum
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

PER, LOC, ORG = "PER", "LOC", "ORG"
IDENTIFIERS = EMAIL, PHONE, ADDRESS, DATE, ID = "EMAIL", "PHONE", "ADDRESS", "DATE", "ID"
MEASURES = DATE, "TIME", "MONEY", "PERCENT"
UNREAD = "UNREAD"

Edit = tuple[int, int, str]
"""Where characters start and end, and what replaces them."""

_Result = TypeVar("_Result")
_Next = TypeVar("_Next")


class Kind(enum.Enum):
    """How a piece is read. Every kind is swept."""

    PROSE = enum.auto()  # Text for people, or the value of a column.
    CODE = enum.auto()  # A link, a path, a script or a technical header.
    HEADING = enum.auto()  # The name of a column or a key, where an everyday word is no name.
    MARKUP = enum.auto()  # A class or a style, whose words and numbers are the format's own.


class Piece(NamedTuple):
    """A text that a document holds.

    Attributes:
        text: Its characters, with the format's own encoding undone.
        kind: How it is read.
        keys: Its column, or the keys that lead to it, outermost first.
        table: Tells apart the columns of one file that have the same keys.
        label: What it is as a whole, where the format says so.
        is_unique: Whether texts that differ must still differ afterwards, as ids of messages must.
    """

    text: str
    kind: Kind = Kind.PROSE
    keys: tuple[str, ...] = ()
    table: str = ""
    label: str = ""
    is_unique: bool = False


class Opened(NamedTuple, Generic[_Result]):
    """A document's pieces, and what makes the result from the edits to each."""

    pieces: Sequence[Piece]
    finish: Callable[[Sequence[list[Edit]]], _Result]

    def then(self, step: Callable[[_Result], _Next]) -> "Opened[_Next]":
        """Returns the same document, with one more step in making its result."""
        return Opened(self.pieces, lambda edits: step(self.finish(edits)))


class Mark(NamedTuple):
    """Characters to remove.

    Attributes:
        start: The first.
        end: The one after the last.
        label: What they are.
        chance: The highest threshold at which they go: under 1 only for a near miss.
        is_sure: Whether the sweep is to look for their other mentions.
        name: The words of the name that they stand for, if those are not their own.
    """

    start: int
    end: int
    label: str
    chance: float = 1.0
    is_sure: bool = True
    name: tuple[str, ...] = ()

    @classmethod
    def of(cls, match: Any, label: str, group: int | str = 0) -> "Mark":
        """Returns the sure mark of what a regular expression matched."""
        return cls(match.start(group), match.end(group), label)


def applied(text: str, edits: Iterable[Edit]) -> str:
    """Returns a text after edits that are in order and do not overlap."""
    pieces, position = [], 0
    for start, end, replacement in edits:
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def hidden(text: str, marks: Iterable[Mark], sign: str = "\0") -> str:
    """Returns a text of the same length, with the sign for each character that is marked."""
    edits: list[Edit] = []
    for start, end, *_ in sorted(marks):
        start = max(start, edits[-1][1] if edits else 0)
        edits += [(start, end, sign * (end - start))] if start < end else []
    return applied(text, edits)


def bare(edits: Iterable[Edit]) -> list[Edit]:
    """Drops the placeholders' brackets, for a path, an address or a name in markup."""
    return [(start, end, new.strip("[]")) for start, end, new in edits]


def in_address(edits: Iterable[Edit]) -> list[Edit]:
    """Makes the placeholder of an e-mail address a valid one that leads nowhere."""
    return [(a, b, new + "@redacted.invalid" * new.startswith(EMAIL)) for a, b, new in bare(edits)]


def together(
    parts: Sequence[Opened[Any]], join: Callable[[list[Any]], _Result], table: str = ""
) -> Opened[_Result]:
    """Returns one document of several, whose columns `table` keeps apart from any others."""

    def finish(edits: Sequence[list[Edit]]) -> _Result:
        each = iter(edits)
        return join([own.finish([*itertools.islice(each, len(own.pieces))]) for own in parts])

    pieces = (piece for own in parts for piece in own.pieces)
    return Opened([own._replace(table=table + own.table) for own in pieces], finish)


class Distinct:
    """Keeps keys or file names apart that redaction would make the same."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}
        self._given: dict[str, str] = {}
        self._last: dict[tuple[str, str], int] = {}

    def name(self, old: str, stem: str, suffix: str = "") -> str:
        """Returns `old`'s new name: the stem and the suffix, with `-2` or so between if need be."""
        new = stem + suffix
        if new == old:
            self._taken.add(old.casefold())
        elif old not in self._given:
            while new.casefold() in self._taken:
                self._last[stem, suffix] = number = self._last.get((stem, suffix), 1) + 1
                new = f"{stem}-{number}{suffix}"
            self._taken.add(new.casefold())
            self._given[old] = new
        return self._given.get(old, old)
