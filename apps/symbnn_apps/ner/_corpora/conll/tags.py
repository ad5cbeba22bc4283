"""Knowing a column of entity tags, and reading it however they are written."""

import re
from collections.abc import Sequence

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._corpora.schemes import OUTSIDE, to_spans, to_tags

TAG = re.compile(r"O|[BIESLU][-_](?!.*(\s#|[|,;][BIESLU]-))\S.*", re.IGNORECASE)
_PHRASE_TAG = re.compile(r"O|.-(ADJP|ADVP|CONJP|INTJ|LST|NP|PP|PRT|SBAR|UCP|VP)", re.IGNORECASE)
_BARE_TYPE = re.compile(r"(?![BIESLU][-_]|.*[-_][BIES]$)[^\W\d_][\w ./:-]+", re.IGNORECASE)
_NAMED = re.compile(r"(?:^|\|)(?:name|ner?|ner_?tags?|entity)=([^|]*)", re.IGNORECASE)


def mostly(pattern: re.Pattern[str], column: Sequence[str], share: float) -> bool:
    """Tells whether at least that share of the values match."""
    return sum(bool(pattern.fullmatch(value)) for value in column) >= share * len(column)


def holds_phrases(column: Sequence[str]) -> bool:
    """Tells whether tags are syntactic chunks, as in the third column of CoNLL-2003."""
    inside = [tag for tag in column if tag.upper() != OUTSIDE]
    return bool(inside) and mostly(_PHRASE_TAG, inside, 0.9)


def holds_bare_types(column: Sequence[str], outside: float) -> bool:
    """Tells whether that share of the values are O, and the rest are types such as PER."""
    inside = [tag for tag in column if tag.upper() != OUTSIDE]
    return len(inside) <= (1 - outside) * len(column) and mostly(_BARE_TYPE, inside, 1)


def holds_named_tags(column: Sequence[str]) -> bool:
    """Tells whether tags are among attributes, as in CoNLL-U's `SpaceAfter=No|name=B-LOC`."""
    return any(TAG.fullmatch(match[1]) for match in map(_NAMED.search, column) if match)


class TagColumn:
    """Reads the tags of one column.

    Args:
        position: The column's place in a row.
        sample: Its first values.
        spellings: Each type as the file first spelt it, by its caseless form. It is added to.
    """

    def __init__(self, position: int, sample: Sequence[str], spellings: dict[str, str]) -> None:
        self._position = position
        self._spellings = spellings
        self._is_named = holds_named_tags(sample)
        values = {self._unwrapped(field).upper() for field in set(sample)}
        self._may_be_bare = [*filter(TAG.fullmatch, values)] == [OUTSIDE]
        self._tags: dict[str, str] = {}

    def read(
        self, rows: Sequence[tuple[int, list[str]]], name: str, unit: str = "line"
    ) -> list[str]:
        """Returns a sentence's tags, each with a capital prefix, a hyphen and its type."""
        for number, fields in rows:
            if (field := fields[self._position]) not in self._tags:
                self._tags[field] = self._tag(self._unwrapped(field), f"{name}: {unit} {number}")
        tags = [self._tags[fields[self._position]] for _, fields in rows]
        return to_tags(to_spans(tags), len(tags)) if self._may_be_bare else tags

    def _unwrapped(self, field: str) -> str:
        if not self._is_named:
            return field
        return match[1] if (match := _NAMED.search(field)) else OUTSIDE

    def _tag(self, value: str, where: str) -> str:
        if TAG.fullmatch(value):
            prefix, label = value[0].upper(), value[2:].strip()
            self._may_be_bare &= not label
        elif self._may_be_bare and _BARE_TYPE.fullmatch(value):
            prefix, label = "I", value
        else:
            raise InputError(
                f"{where}: {value[:40]!r} is not a tag; expected O, or "
                "B-, I-, E-, S-, L- or U- and a label"
            )
        label = self._spellings.setdefault(label.casefold(), label)
        return f"{prefix}-{label}" if label else OUTSIDE
