"""Prose in a script that the model cannot read, where a name would pass unseen."""

from collections.abc import Collection, Iterator, Sequence

import regex

from symbnn_apps.ner._workflows.redaction.folding import split_words
from symbnn_apps.ner._workflows.redaction.pieces import UNREAD, Mark, hidden

OTHER_SCRIPT = r"[\p{L}\p{M}--\p{Latin}--\p{Common}--\p{Inherited}]"

_FEWEST_FOREIGN = 20  # An English model has a few, from the text around names in other scripts.
_FEWEST_WORDS = 5  # Fewer are a greeting or a gloss, or have the shape of a name.
_WORD = rf"{OTHER_SCRIPT}(?:{OTHER_SCRIPT}|[\p{{M}}\p{{Lm}}])*+"
_GAP = r"(?:,\ |[\p{Zs}\d.!?()-]|[\p{P}--\p{ASCII}]){1,20}+"  # Nothing that may end a cell.
_STRETCH = regex.compile(rf"{_WORD}(?:{_GAP}{_WORD})*+", regex.VERSION1)


def reads_only_english(everyday_words: Collection[str]) -> bool:
    """Judges a model by its everyday words. One that knows other languages is trusted with all."""
    foreign = sum(not word.isascii() for word in everyday_words)
    return bool(everyday_words) and foreign < _FEWEST_FOREIGN


def unread_prose(text: str, marks: Sequence[Mark]) -> Iterator[Mark]:
    """Yields the stretches in other scripts, if those have several words that are not marked.

    In a script without spaces each character counts as a word. A lone Greek letter does not.
    """
    stretches = [] if text.isascii() else [*_STRETCH.finditer(text)]
    left = hidden(text, (mark for mark in marks if mark.chance == 1)) if stretches else ""
    sizes = [_words_in(left[own.start() : own.end()]) for own in stretches]
    for stretch, size in zip(stretches, sizes, strict=True) if sum(sizes) >= _FEWEST_WORDS else ():
        if size:
            yield Mark.of(stretch, UNREAD)


def _words_in(text: str) -> int:
    words = (text[start:end] for start, end, _ in split_words(text))
    return sum(
        word[0].isalpha() and (len(word) > 1 or word.lower() == word.upper()) for word in words
    )
