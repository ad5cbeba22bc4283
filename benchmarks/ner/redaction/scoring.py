"""Aligns a redacted text with its original, and counts what was removed.

A word is a run of letters and digits. A planted word is removed only if none of it is left, and
any other word is lost if some of it is gone. An item survives if one of its words does.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

OTHER = "other_words"
_WORD = re.compile(r"[^\W_]+")
_TOKEN = re.compile(r"[^\W\d_]+|\s+|.")  # Digits stand alone, since part of a number can survive.
_PLACEHOLDER = re.compile(r"(\[[A-Z]+(?:_\d+)?\]|[A-Z]+(?:_\d+)?@redacted\.invalid)")


class Item(NamedTuple):
    """Something planted, by its place in a text."""

    start: int
    end: int
    group: str
    kind: str


class Piece(NamedTuple):
    """A text, a mail's header or body, or a cell under its heading."""

    text: str
    items: list[Item]
    heading: str = ""


def kept_characters(original: str, redacted: str) -> np.ndarray:
    """Says of each character of the original whether the redacted text still has it.

    The alignment is that of least edits, in which a placeholder stands for any tokens at no cost.
    So a word that occurs twice is matched where it was really kept.
    """
    found = list(_TOKEN.finditer(original))
    source = np.array([match[0].strip() or " " for match in found], dtype=str)
    target: list[str | None] = []
    for index, part in enumerate(_PLACEHOLDER.split(redacted)):
        if index % 2 and part not in original:  # A log's own `[INFO]` is no placeholder.
            target.append(None)
        else:
            target += [token.strip() or " " for token in _TOKEN.findall(part)]

    steps = np.arange(len(source) + 1)
    costs = [steps]  # Of turning the first i source tokens into the first j target tokens: [j][i].
    for token in target:
        above = costs[-1]
        row = above + 1
        if token is None:
            row[1:] = np.minimum(row[1:], np.minimum.accumulate(above)[:-1])
        else:
            row[1:] = np.where(source == token, np.minimum(row[1:], above[:-1]), row[1:])
        costs.append(np.minimum.accumulate(row - steps) + steps)

    kept = np.zeros(len(original), dtype=bool)
    i, j = len(source), len(target)
    while i and j:
        token, above, cost = target[j - 1], costs[j - 1], costs[j][i]
        if token is None and above[:i].min() == cost:
            i, j = int(above[:i].argmin()), j - 1
        elif token == source[i - 1] and above[i - 1] == cost:
            i, j = i - 1, j - 1
            kept[found[i].start() : found[i].end()] = True
        elif above[i] + 1 == cost:
            j -= 1
        else:
            i -= 1
    return kept


def kept_in_pieces(pieces: list[Piece], redacted: list[str]) -> list[np.ndarray]:
    """Aligns a document as one text, so that an output that has merged cells can be scored."""
    kept = kept_characters("¦".join(piece.text for piece in pieces), "¦".join(redacted))
    ends = np.cumsum([len(piece.text) + 1 for piece in pieces])
    return np.split(kept, ends[:-1])


class Score:
    """The counts over a set of documents, and each mistake in its context."""

    def __init__(self) -> None:
        self.words: Counter[str] = Counter()
        self.removed: Counter[str] = Counter()
        self.items: Counter[str] = Counter()
        self.whole: Counter[str] = Counter()  # Items that survive whole.
        self.partly: Counter[str] = Counter()
        self.leaks: list[set[str]] = []  # For each document, the groups with a survivor.
        self.errors: list[str] = []

    def add(self, name: str, pieces: list[Piece], kept: list[np.ndarray]) -> None:
        """Counts a document, given which characters of each piece were kept."""
        self.leaks.append(set())
        for piece, mask in zip(pieces, kept, strict=True):
            self.errors += (f"{name} {error}" for error in self._count(piece, mask))

    def _count(self, piece: Piece, kept: np.ndarray) -> Iterator[str]:
        others = list(piece.text)
        for start, end, group, kind in piece.items:
            others[start:end] = " " * (end - start)
            left = [kept[slice(*w.span())].any() for w in _WORD.finditer(piece.text, start, end)]
            self.items[group] += 1
            self.words[group] += len(left)
            self.removed[group] += left.count(False)
            if any(left):
                (self.whole if all(left) else self.partly)[group] += 1
                self.leaks[-1].add(group)
                rest = "".join(piece.text[i] if kept[i] else "_" for i in range(start, end))
                yield f"LEFT {group}/{kind} {rest!r} in {_context(piece, start, end)}"
        for word in _WORD.finditer("".join(others)):
            self.words[OTHER] += 1
            if not kept[slice(*word.span())].all():
                self.removed[OTHER] += 1
                yield f"LOST {word[0]!r} in {_context(piece, *word.span())}"

    def wrong_words(self) -> int:
        """Returns the number of planted words left and other words lost."""
        left = sum(self.words[group] - self.removed[group] for group in self.items)
        return left + self.removed[OTHER]

    def summary(self) -> dict[str, Any]:
        """Returns the shares of words, items and documents."""
        groups = sorted(self.items)
        personal = [leaks - {"places_and_organisations"} for leaks in self.leaks]
        return {
            "words_removed": {g: self.removed[g] / self.words[g] for g in [*groups, OTHER]},
            "items_surviving_whole": {g: self.whole[g] / self.items[g] for g in groups},
            "items_surviving_in_part": {g: self.partly[g] / self.items[g] for g in groups},
            "documents_with_no_leak": self.leaks.count(set()) / len(self.leaks),
            "documents_with_no_leak_but_places_and_organisations": (
                personal.count(set()) / len(personal)
            ),
        }


def _context(piece: Piece, start: int, end: int) -> str:
    text = piece.text
    around = f"{text[max(start - 30, 0) : start]}«{text[start:end]}»{text[end : end + 30]}"
    return repr(f"{piece.heading}: {around}" if piece.heading else around)
