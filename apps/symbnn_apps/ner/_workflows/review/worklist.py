"""Narrowing and ordering the sentences, and moving through them."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from symbnn_apps.ner._workflows.review.decisions import State
from symbnn_apps.ner._workflows.review.items import Guess, Item, certainty


class Narrowing(NamedTuple):
    """Which sentences to list, and how.

    Attributes:
        label: Only those with an entity of this type, if it is given,
        low: whose confidence is at least this
        high: and at most this.
        file: Only those from this file or, if there is none, from files with this in their names.
        words: Only those that hold these, in any letter case.
        status: "unfinished", "finished", or anything else for both.
        order: "text", "random", or anything else for the least certain first.
    """

    label: str = ""
    low: float = 0.0
    high: float = 1.0
    file: str = ""
    words: str = ""
    status: str = ""
    order: str = ""

    def guesses(self, item: Item) -> list[Guess]:
        """Returns the guesses of the chosen type and confidence."""
        return [
            guess
            for guess in item.guesses
            if self.label in ("", guess.label) and self.low <= guess.confidence <= self.high
        ]


class Worklist:
    """Every sentence, ready to be listed in any order."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = {item.key: item for item in items}
        self.files = sorted({item.file for item in items})
        self._orders = {"text": items, "random": sorted(items, key=lambda item: item.key)}
        self._by_certainty = sorted(items, key=lambda item: certainty(item.guesses))

    def narrowed(self, by: Narrowing, states: Mapping[str, State], kept: str) -> Sequence[Item]:
        """Lists the sentences that fit, and the one whose key is `kept`, which is on the screen."""
        items = self._orders.get(by.order, self._by_certainty)
        if by.file:
            files = {by.file} if by.file in self.files else {f for f in self.files if by.file in f}
            items = [item for item in items if item.file in files or item.key == kept]
        if words := by.words.casefold():
            items = [item for item in items if words in item.text.casefold() or item.key == kept]
        if by.status in ("finished", "unfinished"):
            finished, wanted = finished_keys(states), by.status == "finished"
            items = [item for item in items if (item.key in finished) == wanted or item.key == kept]
        if by[:3] == Narrowing()[:3]:
            return items

        also = {kept}
        if by[1:3] == Narrowing()[1:3]:  # A person's own entities have a type but no confidence.
            also |= {k for k, state in states.items() for m in state.marks if m.label == by.label}
        found = ((item, by.guesses(item)) for item in items)
        ranked = [(certainty(own), item) for item, own in found if own or item.key in also]
        if by.order not in self._orders:
            ranked.sort(key=lambda pair: pair[0])
        return [item for _, item in ranked]


def finished_keys(states: Mapping[str, State]) -> set[str]:
    """Returns the keys of the finished sentences."""
    return {key for key, state in states.items() if state.finished}


def place_of(items: Sequence[Item], key: str, step: int | None, finished: set[str]) -> int:
    """Returns the place `step` away from `key` or, for None, of the next unfinished sentence.

    Without that key, it is the first unfinished one. If all are finished, there is no move.
    """
    place = next((place for place, item in enumerate(items) if item.key == key), None)
    if place is not None and step is not None:
        return max(0, min(place + step, len(items) - 1))
    first = 0 if place is None else place + 1
    places = itertools.chain(range(first, len(items)), range(first))
    return next((other for other in places if items[other].key not in finished), place or 0)
