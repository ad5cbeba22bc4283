"""Keeping count of what reading a labelled file changed or left out."""

import enum
from collections import Counter

from symbnn_apps._files.errors import note


class Mend(enum.Enum):
    """A kind of change, as the note words it."""

    UNLABELLED = "records left out, as they were skipped or never labelled"
    SUPERSEDED = "earlier annotations of a task passed over for its latest"
    UTF_16 = "records whose offsets were read as UTF-16 units"
    GRAPHEMES = "records whose offsets were read as grapheme clusters"
    BYTES = "records whose offsets were read as UTF-8 bytes"
    LINE_ENDS = "records whose offsets were read with CRLF as one character"
    MOVED = "spans moved to the words that they quote"
    EMPTY = "spans left out, as they hold no word"
    TRIMMED = "spans trimmed of white space"
    WIDENED = "spans widened to whole tokens"
    CUT = "spans for which a token was cut in two"
    JOINED = "spans for which sentences were joined"
    REPEATED = "repeated spans counted once"
    NESTED = "spans left out, as they lie inside another"
    CONFLICT = "sentences left out, as spans in them cross or give the same words two types"
    MENTION_SIGN = "lone @ signs read as O, as the name after each has its own B- tag"


class Mends:
    """The changes made to one file."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._counts: Counter[Mend] = Counter()
        self._first: dict[Mend, str] = {}

    def add(self, mend: Mend, where: str, words: str = "") -> None:
        """Counts a change, which is to `words` if those are given."""
        self._counts[mend] += 1
        self._first.setdefault(mend, f"{words[:60]!r} in {where}" if words else f"in {where}")

    def report(self) -> None:
        """Prints a line for each kind of change, with its count and its first case."""
        for mend in filter(self._counts.__contains__, Mend):
            count, first = self._counts[mend], self._first[mend]
            note(f"note: {self._name}: {mend.value}: {count:,} (first {first})")
