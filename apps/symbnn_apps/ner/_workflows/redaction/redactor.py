"""Redacting one file of any format, into a file of the same format."""

import codecs
from collections.abc import Callable, Iterable
from typing import BinaryIO

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.source import Source
from symbnn_apps.ner._limits import MAX_REDACTED_BYTES
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import Redaction
from symbnn_apps.ner._sources.csv_header import find_header, first_cells
from symbnn_apps.ner._sources.fields import no_field
from symbnn_apps.ner._sources.formats import format_of, note_encoded_mail
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._workflows.redaction import in_html
from symbnn_apps.ner._workflows.redaction.editor import Editor, Text, Unit
from symbnn_apps.ner._workflows.redaction.exact_bytes import EncodedText
from symbnn_apps.ner._workflows.redaction.in_mail import mail_units
from symbnn_apps.ner._workflows.redaction.in_parquet import redact_parquet
from symbnn_apps.ner._workflows.redaction.in_records import csv_units, json_units
from symbnn_apps.ner._workflows.redaction.json_strings import looks_like_json
from symbnn_apps.ner._workflows.redaction.record_fields import headings

_MARKUP_SUFFIXES = (".eml", ".htm", ".html", ".mbox", ".rtf", ".xhtml", ".xml")


class Redactor:
    """Replaces names in one file after another."""

    def __init__(self, runner: Runner, settings: Redaction) -> None:
        self._editor = Editor(runner, settings)
        self.encoding = settings.encoding
        fields = settings.text_field, settings.id_field
        self._reading = Reading(settings.input_format, None, settings.encoding, *fields)

    @property
    def replaced(self) -> int:
        """How many names were replaced so far."""
        return self._editor.replaced

    def write(self, source: Source, out: BinaryIO, fail: Callable[[InputError], None]) -> None:
        """Writes an input with the names replaced. `fail` hears of each record that is left out."""
        reading = self._reading
        source.refuse_unreadable()
        format, opening = format_of(source, reading), source.opening
        if reading.input_format == "auto" and format == "text" and looks_like_json(opening):
            format = "json"
        names = [reading.text] if reading.text_field else [reading.text, reading.id]
        header = find_header(opening, [*filter(None, names)]) if format == "csv" else None
        if format == "csv" and not header and not reading.text_field:
            header = find_header(opening, headings(first_cells(opening)))
        if format == "parquet":
            redact_parquet(source, out, reading, self._editor)
        elif format == "email":
            units = mail_units(source, reading.encoding, self._editor, fail)
            out.writelines(self._editor.results(units, source.name))
        elif format == "json":
            self._write_records(source, json_units(source, reading, fail), out)
        elif header:
            self._write_records(source, csv_units(source, header, reading, fail), out)
        elif format == "csv" and reading.text_field:
            raise no_field(source.name, reading.text, first_cells(opening), "--text-field")
        else:
            out.write(self._whole(source, is_page=format == "html"))

    def _write_records(self, source: Source, units: Iterable[Unit[str]], out: BinaryIO) -> None:
        mark, encoding = source.mark, source.codec
        encode = codecs.getincrementalencoder(encoding)("replace").encode
        out.write(mark)
        for number, text in enumerate(self._editor.results(units, source.name)):
            out.write(encode(text.removeprefix("\ufeff") if mark and not number else text))

    def _whole(self, source: Source, *, is_page: bool) -> bytes:
        data = source.stream.read(MAX_REDACTED_BYTES + 1)
        if len(data) > MAX_REDACTED_BYTES:
            limit = f"{MAX_REDACTED_BYTES:,} bytes"
            raise InputError(f"{source.name}: is over the limit of {limit}; split it")
        file = EncodedText(data, source.name, self._reading.encoding)
        if is_page:
            self._editor.say_once(source.name, in_html.LIMIT)
        elif source.suffix in _MARKUP_SUFFIXES:
            self._editor.say_once(source.name, "read as plain text, so an encoded name is missed")
        if not is_page:
            note_encoded_mail(source, file.text)
        unit = in_html.page_unit(file.text) if is_page else Unit([Text(file.text)], lambda e: e[0])
        (edits,) = self._editor.results([unit], source.name)
        return file.edited(edits)
