"""A text with its entities, and files of them."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from symbnn_apps._files.files import atomic_write


class Entity(NamedTuple):
    """Offsets in characters, and a type."""

    start: int
    end: int
    label: str

    def overlaps(self, others: Iterable["Entity"]) -> bool:
        """Tells whether it shares a character with any of the others."""
        return any(other.start < self.end and self.start < other.end for other in others)


class Text(NamedTuple):
    """A document, or a part of one, with its entities in order."""

    text: str
    entities: Sequence[Entity] = ()


def named(text: str, label: str) -> Text:
    """Returns a text that is one entity."""
    return Text(text, [Entity(0, len(text), label)])


def joined(parts: Iterable[Text], between: str = "") -> Text:
    """Returns the parts as one text."""
    texts, entities, at = [], [], 0
    for text, own in parts:
        entities += [Entity(at + start, at + end, label) for start, end, label in own]
        texts.append(text)
        at += len(text) + len(between)
    return Text(between.join(texts), entities)


def cut(whole: Text, start: int, end: int) -> Text:
    """Returns a stretch of a text, with the entities that lie within it."""
    inside = (e for e in whole.entities if start <= e.start and e.end <= end)
    return Text(whole.text[start:end], [Entity(a - start, b - start, t) for a, b, t in inside])


def replaced(whole: Text, edits: Iterable[tuple[int, int, Text]]) -> Text:
    """Returns a text with others in place of some stretches, which must be in order."""
    parts, at = [], 0
    for start, end, new in edits:
        parts += [cut(whole, at, start), new]
        at = end
    return joined([*parts, cut(whole, at, len(whole.text))])


def recased(whole: Text, change: Callable[[str], str]) -> Text:
    """Returns a text in another letter case, but for any letter whose length that would change."""
    letters = (new if len(new := change(old)) == 1 else old for old in whole.text)
    return Text("".join(letters), whole.entities)


def count_tokens(text: str) -> int:
    """Counts words and marks, about as the tagger does."""
    return len(re.findall(r"\w+(?:[-'’.@/]\w+)*|[^\w\s]", text))


def write(path: Path, texts: Iterable[Text]) -> None:
    """Writes the JSON lines that `symbnn ner train` reads."""
    with atomic_write(path) as stream:
        for text, entities in texts:
            record = {"text": text, "spans": [entity._asdict() for entity in entities]}
            stream.write(f"{json.dumps(record, ensure_ascii=False)}\n".encode())
