"""Splitting a labelled file into records: JSON lines, a JSON array, or Label Studio's CSV."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from symbnn_apps._files.csv_rows import dialects, split_rows
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.json_values import Value, is_json, json_values
from symbnn_apps._files.source import Source

_EXPORT_HEADER = re.compile(r"(?i)\s*+(?=[^\n]*\bannotation_id\b)(?=[^\n]*\bannotator\b)")
_PAIR = re.compile(r"""["']\s*,\s*\{\s*["'](?:entities|words|cats)["']\s*:""")  # Valid JSON or not.
_SPANS = re.compile(r'(?s)\s*\[\{.*labels":')


class Record(NamedTuple):
    """One object of a file, which is its line or, in an array, its record of that `number`."""

    fields: dict[str, Any]
    number: int
    unit: str = "line"

    @property
    def where(self) -> str:
        """The record's place, for messages."""
        return f"{self.unit} {self.number}"

    @property
    def source(self) -> str:
        """What the record was cut from, if its id is SOURCE:START-END, and otherwise nothing."""
        match = re.fullmatch(r"(?s)(.+):\d+-\d+", str(self.fields.get("id")))
        return match[1] if match else ""


def records_in(source: Source) -> list[Record] | None:
    """Returns the records of an input, or None if its opening shows that it is not made of any."""
    name = source.name
    if is_json(source.opening) or _PAIR.search(source.opening):
        records = list(json_records(source.chunks(), name))
    elif _EXPORT_HEADER.match(source.opening):
        records = list(_csv_records(source))
    else:
        return None
    if not records:
        raise InputError(f"{name}: holds no records")
    return records


def json_records(chunks: Iterable[str], name: str) -> Iterator[Record]:
    """Yields objects that follow each other, on one line each or on several, or in an array.

    One of spaCy's training pairs, `[text, {"entities": …}]`, counts as such an object.
    """
    values = _values(chunks, name)
    for own in values:
        value, place = own.value, (own.item, "record") if own.item else (own.line, "line")
        if isinstance(value, str):  # A pair on a line of its own was taken for the file's array.
            value, place = [value, next(values, own).value], (own.line, "line")
        if pairs := _listed_pairs(value):
            yield from (Record(pair, number, "record") for number, pair in enumerate(pairs, 1))
        elif isinstance(fields := _pair(value) or value, dict):
            yield Record(fields, *place)
        else:
            raise InputError(
                f"{name}: {place[1]} {place[0]}: expected an object such as "
                '{"text": …, "spans": …}, or a pair such as [text, {"entities": …}]'
            )


def _values(chunks: Iterable[str], name: str) -> Iterator[Value]:
    for own in json_values(chunks):
        if own.fault:
            raise InputError(f"{name}: {own.fault}")
        if own.written:
            yield own


def _pair(value: Any) -> dict[str, Any] | None:
    match value:
        case [str(text), dict(labels)]:
            return {"text": text, "words": labels.get("words"), "ents": labels.get("entities")}
    return None


def _listed_pairs(value: Any) -> list[dict[str, Any]]:
    """Returns the pairs of an object that only wraps them, where null stands for a skipped text."""
    match value:
        case {"annotations": list(listed)} if any(map(_pair, listed)):
            return [_pair(item) or {} for item in listed]
    return []


def _csv_records(source: Source) -> Iterator[Record]:
    """Yields the rows of Label Studio's CSV or TSV, in which spans are JSON inside a cell."""
    name, split = source.name, [*split_rows(source.lines(), dialects(source.opening)[0].separator)]
    if bad := next((row for row in split if row.fault), None):
        raise InputError(f"{name}: line {bad.line} {bad.fault}")
    header, *rows = (row.texts() for row in split if "".join(row.cells).strip())
    keys = [key.strip().lower() for key in header]
    of_spans = {k for row in rows for k, cell in zip(keys, row, strict=False) if _SPANS.match(cell)}
    if rows and not of_spans:
        raise InputError(f"{name}: no column holds Label Studio's spans")
    for number, row in enumerate(rows, 1):
        if len(row) != len(keys):
            raise InputError(f"{name}: record {number} has {len(row)} cells, not {len(keys)}")
        fields: dict[str, Any] = dict(zip(keys, row, strict=True))
        for key in of_spans:
            try:
                fields[key] = list(json.loads(fields[key].strip() or "[]"))
            except (RecursionError, TypeError, ValueError):
                raise InputError(f"{name}: record {number}: {key} is no list of spans") from None
        yield Record(fields, number, "record")
