"""Redacting JSON and CSV one record at a time. A bad record is reported and left out."""

import functools
import itertools
import json
from collections.abc import Callable, Iterator

from symbnn_apps._files import csv_rows
from symbnn_apps._files.decoding import is_undecoded
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.json_values import Value, json_values
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources import records
from symbnn_apps.ner._sources.csv_header import Header
from symbnn_apps.ner._sources.fields import MISSING, unfolded, value_of
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._workflows.redaction.editor import Text, Unit, applied, in_source
from symbnn_apps.ner._workflows.redaction.json_strings import strings_in
from symbnn_apps.ner._workflows.redaction.placeholders import Edit
from symbnn_apps.ner._workflows.redaction.record_fields import field_text, key_text

Fail = Callable[[InputError], None]


def json_units(source: Source, reading: Reading, fail: Fail) -> Iterator[Unit[str]]:
    """Yields a unit for each value. A broken array is refused, as it cannot be written valid."""
    sample = records.json_entries([source.opening], source)
    if reading.text_field is not None:
        sample = itertools.islice(
            records.unfolded_entries(sample, reading), records.SAMPLED_RECORDS
        )
        records.check_fields(sample, source.name, reading._replace(id_field=None))
    held: str | None = None  # The gap before a record that is left out serves the next.
    for own in json_values(source.chunks(lenient=True)):
        fault = f"line {own.line} {source.not_text}" if is_undecoded(own.written) else own.fault
        texts = [value_of(reading.text, item) for item in unfolded(reading.text, own.value)]
        lacks_text = reading.text_field and texts and all(text is MISSING for text in texts)
        if not fault and own.written and lacks_text and not own.item:
            fault = f'line {own.line}: has no string under "{reading.text}"'
        if fault and own.item:
            raise InputError(f"{source.name}: {fault}; --input-format text reads it as plain text")
        gap, held = own.gap if held is None else held, None
        if fault:
            fail(InputError(f"{source.name}: {fault}; it is left out"))
            held = gap
        else:
            yield _json_unit(own._replace(gap=gap), reading)


def _json_unit(own: Value, reading: Reading) -> Unit[str]:
    strings = list(strings_in(own.written))

    def finish(edits: list[list[Edit]]) -> str:
        placed = (
            edit
            for string, its in zip(strings, edits, strict=True)
            if its
            for edit in in_source(string.mapped(own.written), its, lambda s: json.dumps(s)[1:-1])
        )
        return own.gap + applied(own.written, placed)

    texts = [
        key_text(text, reading) if is_key else field_text(text, path, reading)
        for text, path, is_key, *_ in strings
    ]
    return Unit(texts, finish)


def csv_units(source: Source, header: Header, reading: Reading, fail: Fail) -> Iterator[Unit[str]]:
    """Yields a unit for the header with any titles above it, and one for each row."""
    lines = source.lines(lenient=True)
    title = "".join(itertools.islice(lines, header.line - 1))
    rows = csv_rows.split_rows(lines, header.separator, len(header.names), header.line)
    names = next(rows).written
    if is_undecoded(title + names):
        raise InputError(f"{source.name}: {source.not_text}")
    keys = [key_text(name, reading) for name in header.names]
    yield Unit([Text(title), *keys], lambda edits: applied(title, edits[0]) + names)
    for row in rows:
        if row.fault or is_undecoded(row.written) or len(row.cells) > len(header.names):
            fail(InputError(f"{source.name}: line {row.line} is broken; it is left out"))
            continue
        cells = zip(row.texts(), header.names, strict=False)
        texts = [field_text(cell, (name,), reading) for cell, name in cells]
        yield Unit(texts, functools.partial(_edited_row, row, header.separator))


def _edited_row(row: csv_rows.Row, separator: str, edits: list[list[Edit]]) -> str:
    def rewritten() -> Iterator[Edit]:
        extents = row.extents()
        for cell, its, (start, end, is_quoted) in zip(row.texts(), edits, extents, strict=False):
            if its:
                safe = ((a, b, new.replace(separator, " ").replace('"', "'")) for a, b, new in its)
                text = applied(cell, safe)
                yield start, end, text.replace('"', '""') if is_quoted else text

    return applied(row.written, rewritten()) if any(edits) else row.written
