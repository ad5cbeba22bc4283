"""Splitting a labelled file into records: JSON lines, a JSON array, or Label Studio's CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._corpora.json_stream import json_values

_JSON = re.compile(
    r"""\s*((```|\#|//).*\n\s*){0,3}     # Not valid, but it is as JSON that it should be refused.
    (\[\s*)?\{\s*["'][^\n"']*["']\s*:  # An object, or an array of them.
    |\s*\[\s*(\]\s*\Z|\[\s*["\[])      # An empty array, or one of arrays.
    """,
    re.VERBOSE,
)
_EXPORT_HEADER = re.compile(
    r"(?i)(?=[^\n]*\bannotation_id\b)(?=[^\n]*\bannotator\b)[^\n]*?([,;\t])"
)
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


def is_json(opening: str) -> bool:
    """Tells whether a text that opens so is meant as JSON records."""
    return bool(_JSON.match(opening))


def records_in(opening: str, chunks: Iterable[str], name: str) -> list[Record] | None:
    """Returns the records in a text, or None if its `opening` shows that it is not made of any."""
    if is_json(opening):
        records = list(json_records("".join(chunks), name))
    elif header := _EXPORT_HEADER.match(opening.lstrip()):
        records = list(_csv_records("".join(chunks), header[1], name))
    else:
        return None
    if not records:
        raise InputError(f"{name}: holds no records")
    return records


def json_records(text: str, name: str) -> Iterator[Record]:
    """Yields objects that follow each other, on one line each or on several, or in an array."""
    for own in json_values([text]):
        if own.fault:
            raise InputError(f"{name}: {own.fault}")
        if not own.written:
            return
        record = Record(own.value, own.item, "record") if own.item else Record(own.value, own.line)
        if not isinstance(own.value, dict):
            raise InputError(
                f'{name}: {record.where}: expected an object such as {{"text": …, "spans": …}}'
            )
        yield record


def _csv_records(text: str, separator: str, name: str) -> Iterator[Record]:
    """Yields the rows of Label Studio's CSV or TSV, in which spans are JSON inside a cell."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    try:
        header, *rows = (row for row in reader if "".join(row).strip())
    except csv.Error as error:
        raise InputError(f"{name}: line {reader.line_num}: {error}") from None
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
