"""What the browser is sent: one sentence, and one page of the list."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import regex

from symbnn_apps._files.errors import printable
from symbnn_apps.ner._workflows.review.decisions import State, overlap
from symbnn_apps.ner._workflows.review.display import after_label, around, shown
from symbnn_apps.ner._workflows.review.items import Item
from symbnn_apps.ner._workflows.review.worklist import Narrowing

_CONTEXT_CHARACTERS = 160
_ROW_CHARACTERS = 40
_LONGEST_NAME = 12  # In words.
# Where a script has no spaces, a name may begin at any character of a token.
_UNSPACED = regex.compile(r"(?=[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}])\X")


def sentence_view(item: Item, state: State, names: Mapping[str, str]) -> dict[str, Any]:
    """Returns a sentence as words with their offsets, so that the page never counts characters."""
    ends = (
        (own.text, own.extent(at.start, at.stop)) for own, at in (item.parts[0], item.parts[-1])
    )
    (before, _), (_, after) = (around(text, at, _CONTEXT_CHARACTERS) for text, at in ends)
    pieces = list(_words(item, state))
    words = []
    for (_, position), (first, end) in itertools.pairwise([(0, 0), *pieces]):
        gap, text = shown(item.text[position:first]), shown(item.text[first:end])
        tail = after_label(item.text, end)
        words.append({"start": first, "end": end, "gap": gap, "text": text, "tail": tail})
    return {
        "key": item.key,
        "id": printable(item.id),
        "before": shown(before),
        "after": shown(after),
        "words": words,
        "guesses": [guess._asdict() for guess in item.guesses],
        "earlier": [] if state.finished else list(_known_names(item.text, pieces, names)),
        **state_view(state),
    }


def state_view(state: State) -> dict[str, Any]:
    """Returns a state in the form in which the page sends one back."""
    spans = [mark._asdict() for mark in state.marks]
    return {"spans": spans, "finished": state.finished, "version": state.version}


def row_view(item: Item, state: State | None, by: Narrowing) -> dict[str, Any]:
    """Returns an excerpt around what was searched for, or corrected, or is least certain."""
    hit, guesses = by.hit(item.text), by.fitting(state.guesses(item) if state else item.guesses)
    guesses = [guess for guess in guesses if not hit or overlap(guess, hit)]
    guess = min(guesses, key=lambda own: (own in item.guesses, own.certainty), default=None)
    start, end = hit or (guess[:2] if guess else (0, 0))
    before, after = around(item.text, slice(start, end), _ROW_CHARACTERS * (1 if end else 2))
    is_checked = bool(state and guess and (*guess[:3], True) in state.marks)
    return {
        "key": item.key,
        "file": printable(item.file),
        "excerpt": [shown(part) for part in (before, item.text[start:end], after)],
        "hit": hit,
        "guess": guess and guess._asdict() | {"checked": is_checked},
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
    for passage, token in ((own, token) for own, tokens in item.parts for token in tokens):
        start, end = passage.starts[token] - item.offset, passage.ends[token] - item.offset
        yield from itertools.pairwise(sorted({start, end, *cuts.intersection(range(start, end))}))
