"""What the browser is sent: one sentence, and one page of the list."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import regex

from symbnn_apps._files.errors import printable
from symbnn_apps.ner._workflows.review.decisions import State
from symbnn_apps.ner._workflows.review.display import around, direction, shown
from symbnn_apps.ner._workflows.review.items import Guess, Item

_CONTEXT_CHARACTERS = 160
_ROW_CHARACTERS = 40
_LONGEST_NAME = 12  # In words.
# Where a script has no spaces, a name may begin at any character of a token.
_UNSPACED = regex.compile(r"(?=[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}])\X")


def sentence_view(item: Item, state: State, names: Mapping[str, str]) -> dict[str, Any]:
    """Returns a sentence as words with their offsets, so that the page never counts characters."""
    start = item.offset - item.passage.offset
    before, after = around(item.passage.text, start, start + len(item.text), _CONTEXT_CHARACTERS)
    pieces = list(_words(item, state))
    words, position = [], 0
    for first, end in pieces:
        gap, text = shown(item.text[position:first]), shown(item.text[first:end])
        words.append({"start": first, "end": end, "gap": gap, "text": text})
        position = end
    return {
        "key": item.key,
        "id": printable(item.id),
        "direction": direction(item.text),
        "before": {"text": shown(before), "direction": direction(before)},
        "after": {"text": shown(after), "direction": direction(after)},
        "words": words,
        "guesses": [guess._asdict() for guess in item.guesses],
        "earlier": [] if state.finished else list(_known_names(item.text, pieces, names)),
        "spans": [mark._asdict() for mark in state.marks],
        "finished": state.finished,
        "version": state.version,
    }


def row_view(item: Item, state: State | None, guesses: Sequence[Guess]) -> dict[str, Any]:
    """Returns a row of the list: an excerpt around the least certain of `guesses`."""
    guess = min(guesses, key=lambda own: own.certainty, default=None)
    start, end = guess[:2] if guess else (0, 0)
    before, after = around(item.text, start, end, _ROW_CHARACTERS * (1 if guess else 2))
    return {
        "key": item.key,
        "file": printable(item.file),
        "direction": direction(item.text),
        "excerpt": [shown(part) for part in (before, item.text[start:end], after)],
        "guess": guess and guess._asdict(),
        "status": "new" if state is None else "finished" if state.finished else "started",
    }


def _known_names(
    text: str, words: Sequence[tuple[int, int]], names: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
    """Yields the longest runs of words that the person has labelled in other sentences."""
    position = 0
    for place, (start, _) in enumerate(words):
        ends = [end for _, end in words[place : place + _LONGEST_NAME] if text[start:end] in names]
        if ends and start >= position:
            position = ends[-1]
            yield {"start": start, "end": position, "label": names[text[start:position]]}


def _words(item: Item, state: State) -> Iterator[tuple[int, int]]:
    """Yields the offsets of the pieces that a span can be made of."""
    cuts = {edge for mark in state.marks for edge in mark[:2]}
    cuts.update(edge for match in _UNSPACED.finditer(item.text) for edge in match.span())
    for token in item.tokens:
        start, end = (at[token] - item.offset for at in (item.passage.starts, item.passage.ends))
        yield from itertools.pairwise(
            [start, *sorted(cuts.intersection(range(start + 1, end))), end]
        )
