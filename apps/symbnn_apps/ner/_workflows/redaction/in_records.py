"""Redacting JSON and CSV one record at a time. A bad record is reported and left out."""

import functools
import itertools
import json
from collections.abc import Callable, Iterator

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._corpora.json_stream import Value, json_values
from symbnn_apps.ner._sources import csv_rows, records
from symbnn_apps.ner._sources.fields import MISSING, unfolded, value_of
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._sources.source import Source, is_undecoded, not_text
from symbnn_apps.ner._workflows.redaction.editor import Text, Unit, applied, in_source
from symbnn_apps.ner._workflows.redaction.json_strings import strings_in
from symbnn_apps.ner._workflows.redaction.placeholders import Edit
from symbnn_apps.ner._workflows.redaction.record_fields import field_text, key_text

Fail = Callable[[InputError], None]


def json_units(source: Source, reading: Reading, fail: Fail) -> Iterator[Unit[str]]:
    """Yields a unit for each value. A broken array is refused, as it cannot be written valid."""
    sample = records.json_entries([source.opening(reading.encoding)], reading.encoding)
    if reading.text_field is not None:
        sample = itertools.islice(
            records.unfolded_entries(sample, reading), records.SAMPLED_RECORDS
        )
        records.check_fields(sample, source.name, reading._replace(id_field=None))
    held: str | None = None  # The gap before a record that is left out serves the next.
    for own in json_values(source.chunks(reading.encoding)):
        entry = records.json_entry(own, reading.encoding)
        fault = entry.fault
        texts = [value_of(reading.text, item) for item in unfolded(reading.text, own.value)]
        lacks_text = reading.text_field and texts and all(text is MISSING for text in texts)
        if not fault and own.written and lacks_text and not own.item:
            fault = f'{entry.where}: has no string under "{reading.text}"'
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


def csv_units(
    source: Source, header: csv_rows.Header, reading: Reading, fail: Fail
) -> Iterator[Unit[str]]:
    """Yields a unit for the header with any titles above it, and one for each row."""
    lines = source.lines(reading.encoding)
    title = "".join(itertools.islice(lines, header.line - 1))
    names = "".join(itertools.islice(lines, header.last_line - header.line + 1))
    if is_undecoded(title + names):
        raise InputError(f"{source.name}: {not_text(reading.encoding)}")
    keys = [key_text(name, reading) for name in header.names]
    yield Unit([Text(title), *keys], lambda edits: applied(title, edits[0]) + names)
    for row in csv_rows.rows(lines, header):
        if fault := records.csv_fault(row, reading.encoding):
            fail(InputError(f"{source.name}: {fault}; it is left out"))
            continue
        cells = zip(row.cells, header.names, strict=False)
        texts = [field_text(cell, (name,), reading) for cell, name in cells]
        yield Unit(texts, functools.partial(_edited_row, row, header.separator))


def _edited_row(row: csv_rows.Row, separator: str, edits: list[list[Edit]]) -> str:
    def rewritten() -> Iterator[Edit]:
        extents = csv_rows.cell_extents(row.cells, row.written, is_bare=row.is_bare)
        for cell, its, (start, end, is_quoted) in zip(row.cells, edits, extents, strict=False):
            if its:
                safe = ((a, b, new.replace(separator, " ").replace('"', "'")) for a, b, new in its)
                text = applied(cell, safe)
                yield start, end, text.replace('"', '""') if is_quoted else text

    return applied(row.written, rewritten()) if any(edits) else row.written
