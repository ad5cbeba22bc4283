"""Telling a sentence that is nearly one seen before."""

import collections
import math
from collections.abc import Iterable

import regex

from symbnn_apps.ner._text.spelling import GLUE

_SIMILARITY = 0.7  # The share of two sentences' words that both must have.

_DIGITS = regex.compile(r"\d+")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}]+|\d+")


def words_of(tokens: Iterable[str]) -> frozenset[str]:
    """Returns a sentence's words, without case or punctuation, and with all numbers alike."""
    text = " ".join(tokens).replace(f"{GLUE} ", "")
    return frozenset(_WORD.findall(_DIGITS.sub("0", text.casefold())))


class Seen:
    """Sets of words. `words in seen` tells whether one of them is nearly the same."""

    def __init__(self, sentences: Iterable[frozenset[str]] = ()) -> None:
        self._having: dict[str, set[frozenset[str]]] = collections.defaultdict(set)
        for words in sentences:
            self.add(words)

    def add(self, words: frozenset[str]) -> None:
        """Adds a sentence."""
        for word in _longest(words):
            self._having[word].add(words)

    def __contains__(self, words: frozenset[str]) -> bool:
        others = (other for word in _longest(words) for other in self._having.get(word, ()))
        return any(len(words & other) / len(words | other) >= _SIMILARITY for other in others)


def _longest(words: frozenset[str]) -> list[str]:
    """Two similar sets must share one of these. Long words are rare, so few other sets do."""
    count = len(words) - math.ceil(_SIMILARITY * len(words) - 1e-9) + 1
    return sorted(words, key=lambda word: (-len(word), word))[:count]
