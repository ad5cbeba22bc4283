"""From marks that overlap to the stretches that are replaced."""

import bisect
from collections.abc import Iterable, Iterator, Sequence

import regex

from symbnn_apps.ner._workflows.redaction.pieces import IDENTIFIERS, PER, Mark

_WORDS = regex.compile(r"(?s)[\p{L}\p{N}](?:.*[\p{L}\p{N}\p{M}])?")


def outside(text: str, marks: Iterable[Mark], kept: Sequence[tuple[int, int]]) -> Iterator[Mark]:
    """Takes stretches that must stay, in order, out of names. An identifier goes or stays whole."""
    for mark in marks:
        at = mark.start
        first = bisect.bisect_right(kept, mark.start, key=lambda own: own[1])
        inner = kept[first : bisect.bisect_left(kept, (mark.end, 0))]
        if not inner:
            yield mark
            continue
        left = []
        for start, end in [*inner, (mark.end, mark.end)]:
            if at < start and (words := _WORDS.search(text, at, start)):
                left.append(mark._replace(start=words.start(), end=words.end(), name=()))
            at = max(at, end)
        yield from [mark] if left and mark.label in IDENTIFIERS else left


def merged(text: str, marks: Iterable[Mark]) -> list[Mark]:
    """Joins marks that overlap, and a near miss to its neighbour, but never two people."""
    joined: list[Mark] = []
    full_name_end = 0  # Of the last full name inside the last mark.
    for mark in sorted(marks, key=lambda own: (own.start, -own.end)):
        last = joined[-1] if joined else Mark(0, 0, "")
        is_beside = last.label == mark.label and text[last.end : mark.start] in (" ", "")
        if mark.start >= last.end and not (is_beside and min(mark.chance, last.chance) < 1):
            joined.append(mark)
            full_name_end = 0
        elif mark.name and last.label == PER and 0 < full_name_end < mark.start:
            start = mark.start - len(text[full_name_end : mark.start].lstrip(" "))
            joined[-1] = last._replace(end=full_name_end, name=())
            joined.append(mark._replace(start=start, end=max(mark.end, last.end), name=()))
        elif mark[:2] == last[:2]:
            joined[-1] = max(last, mark, key=lambda own: own.chance)._replace(
                name=last.name or mark.name
            )
        elif mark.end > last.end:
            main = max(last, mark, key=lambda own: (own.chance, own.end - own.start))
            joined[-1] = main._replace(start=last.start, end=mark.end, name=())
        if mark.name:
            full_name_end = max(full_name_end, mark.end)
    return joined
