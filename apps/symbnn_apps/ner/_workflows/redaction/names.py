"""Which tokens of a document to remove: names found, near misses, and their other mentions."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar, cast

import numpy as np
import regex

from symbnn_apps.ner._model.confidence.near_misses import type_chances
from symbnn_apps.ner._model.network.decoding import Spans
from symbnn_apps.ner._model.network.heads import Passes
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._text.document import Document, excerpts
from symbnn_apps.ner._text.passages import Passage

_FAINT = 0.001  # Under this chance, "will" is taken to be no mention of Will.
_SURE = 0.5  # From this chance, a token's other mentions are removed.
# Letters of a name that is looked for inside the words of an address, and of other code.
_SHORTEST_WITHIN, _SHORTEST_IN_CODE = 4, 6

_JOINERS = frozenset("-‐‑.&'’")  # Other marks stay even inside a name: they may end a cell.

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_PART = regex.compile(r"\p{L}[\p{L}\p{M}]+")

_UNSPACED = regex.compile(r"\S+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

_Document = TypeVar("_Document", bound=Document)

_TOKEN = np.dtype(
    [
        ("start", np.int32),
        ("end", np.int32),
        ("word", np.int32),
        ("chance", np.float32),
        ("label", np.int16),
        ("is_found", bool),
        ("begins_name", bool),
        ("begins_sentence", bool),
        ("is_address", bool),
    ]
)


class Removal(NamedTuple):
    """Characters to replace, and the type of name that they are."""

    start: int
    end: int
    label: str


class Names:
    """A document's tokens, and how likely each is to be part of a name.

    Attributes:
        tokens: A record for each token.
        scores: The highest threshold at which each token is removed: 1 for a name found and its
            other mentions, -1 for punctuation, and else the network's probability.
        is_word: Whether each token has a letter or a digit.
    """

    def __init__(self, parts: Iterable[tuple[Passage, np.ndarray]], labels: Sequence[str]) -> None:
        self._labels = labels
        numbers: dict[str, int] = {}
        self.tokens = np.concatenate([_placed(*part, numbers) for part in parts])
        self._words, self._numbers = list(numbers), numbers
        self._score()

    def take_as_names(self, extents: Iterable[tuple[int, int]], label: int) -> None:
        """Makes a sure name of each stretch of the text, of type `label` unless it has another."""
        for extent in extents:
            first, end = np.searchsorted(self.tokens["start"], extent)
            own = self.tokens[first:end]
            found = own["label"][own["is_found"]]
            own["label"] = found[0] if len(found) == len(own) > 0 else label
            own["chance"], own["is_found"] = 1, True
            own["begins_name"] = np.arange(len(own)) == 0
        self._score()

    def _score(self) -> None:
        self._parts = self._parts_of_names()
        self.scores = np.where(self.tokens["is_found"], 1, self.tokens["chance"])
        self._add_other_mentions(self._numbers)
        self.is_word = self._of_words(map(WORD.search, self._words))
        joins = self.tokens["is_found"] & self._of_words(word in _JOINERS for word in self._words)
        self.scores[~self.is_word & ~joins] = -1

    def _of_words(self, answers: Iterable[object]) -> np.ndarray:
        return np.fromiter(map(bool, answers), bool)[self.tokens["word"]]

    def _parts_of_names(self) -> dict[str, int]:
        """Returns the type of each word of a sure name, but not of the "van" among capitals."""
        tokens = self.tokens[self.tokens["is_found"] & (self.tokens["chance"] >= _SURE)]
        parts: dict[str, int] = {}
        for name in np.split(tokens, np.flatnonzero(tokens["begins_name"])):
            own = _PART.findall(" ".join(self._words[word] for word in name["word"].tolist()))
            for part in [part for part in own if not part.islower()] or own:
                for spelling in _spellings(part.casefold()):
                    parts.setdefault(spelling, int(name["label"][0]))
        return parts

    def _add_other_mentions(self, known: dict[str, int]) -> None:
        def label_of(word: str) -> int:
            parts = (part.casefold() for part in _PART.findall(word))
            return next((self._parts[part] for part in parts if part in self._parts), -1)

        tokens = self.tokens
        labels = np.fromiter(map(label_of, self._words), np.int16)[tokens["word"]]
        has_lower_twin = self._of_words(w != w.lower() and w.lower() in known for w in self._words)
        looks_plain = self._of_words(w.islower() and "_" not in w for w in self._words)
        looks_plain |= tokens["begins_sentence"] & has_lower_twin
        is_mention = (labels >= 0) & ~tokens["is_found"] & ~tokens["is_address"]
        is_mention &= ~looks_plain | (tokens["chance"] >= _FAINT)
        self.scores[is_mention] = 1
        tokens["label"][is_mention] = labels[is_mention]

    def removals(self, text: str, threshold: float) -> list[Removal]:
        """Returns what to replace in the document's text, in order."""
        is_removed = self.scores >= threshold
        found: list[Removal] = []
        fields = ["start", "end", "label", "begins_name", "begins_sentence"]
        for start, end, number, *begins in self.tokens[is_removed][fields].tolist():
            label = self._labels[number]
            joins = found and found[-1].label == label and not any(begins)
            if joins and not text[found[-1].end : start].strip():
                start = found.pop().start
            found.append(Removal(start, end, label))
        addresses = self.tokens[self.tokens["is_address"] & ~is_removed]
        for start, end in addresses[["start", "end"]].tolist():
            found += self._within(text, start, end, _SHORTEST_WITHIN)
        return sorted(found)

    def has_name(self, start: int, end: int) -> bool:
        """Tells whether a stretch of the text holds more than a near miss."""
        first, last = np.searchsorted(self.tokens["start"], (start, end))
        return bool((self.scores[first:last] >= 1).any() or self.tokens["is_address"][last - 1])

    def within(self, text: str, start: int, end: int) -> Iterator[Removal]:
        """Finds the words of these names in a link or other code, in order."""
        for piece in _UNSPACED.finditer(text, start, end) if self._parts else ():
            shortest = _SHORTEST_WITHIN if "@" in piece[0] else _SHORTEST_IN_CODE
            yield from self._within(text, piece.start(), piece.end(), shortest)

    def _within(self, text: str, start: int, end: int, shortest: int) -> Iterator[Removal]:
        """Finds the "okonkwo" of okonkwo@example.org, or of mokonkwo7@example.org."""
        for match in WORD.finditer(text, start, end):
            word = match[0].casefold()
            edges = itertools.combinations(range(min(len(word), 40) + 1), 2)
            inner = (word[a:b] for a, b in edges if b - a >= shortest)
            for part in itertools.chain(_PART.findall(word), inner):
                if part in self._parts:
                    yield Removal(match.start(), match.end(), self._labels[self._parts[part]])
                    break


def find_names(
    runner: Runner, documents: Iterable[_Document], wanted: np.ndarray
) -> Iterator[tuple[_Document, Names]]:
    """Yields each document that has tokens, with its names of the wanted types."""

    def judge(mean: Passes, spans: Spans) -> np.ndarray:
        chances = type_chances(mean.logits) * wanted
        spans = Spans(*np.stack(spans)[:, wanted[spans.label]])
        inside, _ = spans.tokens_and_classes()
        tokens = np.zeros(len(chances), _TOKEN)
        tokens["chance"], tokens["label"] = chances.sum(axis=1), chances.argmax(axis=1)
        tokens["label"][inside] = np.repeat(spans.label, spans.end - spans.start)
        tokens["is_found"][inside] = tokens["begins_name"][spans.start] = True
        return tokens

    measured = runner.measure(excerpts(documents), judge)
    for document, own in itertools.groupby(measured, lambda m: m[0]):
        yield cast(_Document, document), Names((part[1:] for part in own), runner.model.labels)


def _spellings(word: str) -> list[str]:
    """Returns a word as it is, and as an address would have it: müller, muller and mueller."""
    if word.isascii():
        return [word]
    forms = (unicodedata.normalize("NFKD", own) for own in (word, word.translate(_UMLAUTS)))
    return [word, *(regex.sub(r"\p{M}", "", form) for form in forms)]


def _placed(passage: Passage, tokens: np.ndarray, numbers: dict[str, int]) -> np.ndarray:
    tokens["start"], tokens["end"] = passage.starts, passage.ends
    tokens["word"] = [numbers.setdefault(word, len(numbers)) for word in passage.tokens]
    tokens["begins_sentence"][np.cumsum([0, *passage.lengths[:-1]])] = True
    tokens["is_address"][list(passage.non_names)] = True
    return tokens
