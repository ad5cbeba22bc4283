"""Narrowing and ordering the sentences, and moving through them."""

import bisect
import functools
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from symbnn_apps.ner._workflows.review.decisions import State
from symbnn_apps.ner._workflows.review.items import Guess, Item, certainty, joined

_NOT_SEARCHED = regex.compile(r"[\p{Pd}\u00ad](?: *[\r\n]\s*)?|[\u0300-\u036f\p{Cf}]")
_CHARACTER = regex.compile(r"\X")
_PLAIN_QUOTES = str.maketrans("‘’‚ʼ`“”„«»", "'" * 5 + '"' * 5)


class Narrowing(NamedTuple):
    """Which sentences to list, and how.

    Attributes:
        label: Only those with an entity of this type, if it is given,
        low: whose confidence is at least this
        high: and at most this.
        file: Only those from this file or, if there is none, from files with this in their names.
        words: Only those that hold these, as `_folded` reads both.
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

    def fitting(self, guesses: Iterable[Guess]) -> list[Guess]:
        """Returns the guesses of the chosen type and confidence."""
        label, low, high = self[:3]
        return [g for g in guesses if label in ("", g.label) and low <= g.confidence <= high]

    def hit(self, text: str) -> tuple[int, int] | None:
        """Returns where the words are first found."""
        if not (words := _folded(self.words)) or (at := _folded(text).find(words)) < 0:
            return None
        reaching = functools.partial(
            bisect.bisect, range(len(text)), key=lambda n: len(_folded(text[:n]))
        )
        last = reaching(at + len(words) - 1) - 1
        return reaching(at) - 1, _CHARACTER.match(text, last).end()


class Worklist:
    """Every sentence, ready to be listed in any order.

    Attributes:
        items: Those that are up for review, each where it first occurs, by their keys.
        known: Also those that have gone into a longer one, or been parted again.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        self.files = sorted({item.file for item in items})
        self.known = _distinct(items)
        self._as_cut, self._cut_keys = items, {*self.known}
        self._longer: list[str] | None = None
        self._folded = functools.cache(_folded)

    def regroup(self, saved: Mapping[str, str]) -> None:
        """Joins the runs of sentences whose text is saved as one, which is all that a join is."""
        longer = sorted(saved[key] for key in saved.keys() - self._cut_keys)
        if longer != self._longer:
            self._longer, self._all = (
                longer,
                [*_with_joins([*_as_saved(self._as_cut, longer)], longer)],
            )
            self.items = _distinct(self._all)
            self.known |= self.items
            self._listed = functools.lru_cache(4)(self._list)

    def pair(self, item: Item, step: int) -> list[Item]:
        """Returns a sentence with the one before (-1) or after (1) it, if there is one."""
        place = self._all.index(item) + min(step, 0)
        return self._all[max(place, 0) : place + 2]

    def narrowed(self, by: Narrowing, states: Mapping[str, State], kept: str) -> Sequence[Item]:
        """Lists the sentences that fit, and the one whose key is `kept`, which is on the screen."""
        listed = self._listed(by.file, by.order)
        items = [*listed.values()]
        if kept in self.items and kept not in listed:
            items.append(self.items[kept])
        if words := _folded(by.words):
            items = [i for i in items if words in self._folded(i.text) or i.key == kept]
        if by.status in ("finished", "unfinished"):
            finished, wanted = finished_keys(states), by.status == "finished"
            items = [item for item in items if (item.key in finished) == wanted or item.key == kept]
        if by[:3] == Narrowing()[:3]:
            return items
        ranked = []
        for item in items:
            own, state = by.fitting(item.guesses), states.get(item.key)
            if (by.fitting(state.guesses(item)) if state else own) or item.key == kept:
                ranked.append((certainty(own), item))
        if by.order not in ("text", "random"):  # By the model's doubt, so that no edit moves a row.
            ranked.sort(key=lambda pair: pair[0])
        return [item for _, item in ranked]

    def _list(self, file: str, order: str) -> dict[str, Item]:
        files = {file} if file in self.files else {own for own in self.files if file in own}
        items = [*_distinct(item for item in self._all if item.file in files).values()]
        if order != "text":
            items.sort(key=lambda item: item.key if order == "random" else certainty(item.guesses))
        return _distinct(items)


def _folded(text: str) -> str:
    """Evens out letter case, accents, white space, hyphens and quotation marks."""
    text = _NOT_SEARCHED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return " ".join(text.translate(_PLAIN_QUOTES).split())


def _distinct(items: Iterable[Item]) -> dict[str, Item]:
    first: dict[str, Item] = {}
    for item in items:
        first.setdefault(item.key, item)
    return first


def _as_saved(items: Sequence[Item], texts: Sequence[str]) -> Iterator[Item]:
    """Parts each sentence where labels were saved for a text that begins or ends inside it."""
    for item in items:
        cuts = itertools.pairwise(own.text for own in item.shorter)
        is_parted = any(text.endswith(a) or text.startswith(b) for a, b in cuts for text in texts)
        yield from item.shorter if is_parted else [item]


def _with_joins(items: Sequence[Item], texts: Sequence[str]) -> Iterator[Item]:
    """Yields the sentences, with each longest run that reads as one of the sorted texts as one."""
    place = 0
    while place < len(items):
        run: Item | None = (longest := items[place])
        end = place = place + 1
        while run and (at := bisect.bisect_left(texts, run.text)) < len(texts):
            if texts[at] == run.text:
                longest, place = run, end
            goes_on = texts[at].startswith(run.text) and end < len(items)
            run, end = joined(run, items[end]) if goes_on else None, end + 1
        yield longest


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
