"""Reading an input of any format as documents."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.source import HEAD_BYTES, Source
from symbnn_apps.ner._corpora.conll.reader import Columns, looks_like_conll, read_sentences
from symbnn_apps.ner._corpora.sentences import passages_from_sentences
from symbnn_apps.ner._sources import records
from symbnn_apps.ner._sources.csv_header import find_header, first_cells
from symbnn_apps.ner._sources.fields import MISSING, field_names, listed, no_field, value_of
from symbnn_apps.ner._sources.formats import by_content, format_of, note_encoded_mail
from symbnn_apps.ner._sources.html_pages import nodes_of, readable_text
from symbnn_apps.ner._sources.mail_documents import mail_documents
from symbnn_apps.ner._sources.mapped_text import MappedDocument
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.tokenizer import passages_from_text


def read_documents(
    source: Source, reading: Reading, fail: Callable[[InputError], None]
) -> Iterable[Document]:
    """Returns an input's documents. `fail` hears of each bad record or message among them.

    Raises:
        InputError: The input as a whole cannot be read.
    """
    format = format_of(source, reading)
    if not source.opening.strip() and format != "parquet":
        format = "text"
    if format == "email":
        return mail_documents(source, fail)
    if format == "html":
        return [_page(source)]
    if format in _ENTRIES and (entries := _ENTRIES[format](source, reading)):
        return records.record_documents(entries, source, reading, fail)
    return [_text(source, reading, format)]


def _json_entries(source: Source, reading: Reading) -> Iterator[records.Entry] | None:
    if reading.json_as_text and reading.input_format == "auto" and reading.text_field is None:
        opening = source.opening
        sample = itertools.islice(records.json_entries([opening], source), records.SAMPLED_RECORDS)
        keys: dict[str, None] = {}
        for entry in sample:
            keys |= dict.fromkeys(field_names(entry.fields) if type(entry.fields) is dict else ())
            if value_of("text", entry.fields) is not MISSING:
                break
        else:
            if keys or not re.search(r"""(?i)["']text["']\s*:""", opening):
                _note_plain(source, keys)
                return None
    return records.json_entries(source.chunks(lenient=True), source)


def _csv_entries(source: Source, reading: Reading) -> Iterator[records.Entry] | None:
    opening = source.opening
    is_guess = reading.input_format == "auto" and reading.text_field is None
    if is_guess and looks_like_conll(opening):
        return None
    if header := find_header(opening, [reading.text]):
        return records.csv_entries(source, header, reading)
    if not is_guess:
        raise no_field(source.name, reading.text, first_cells(opening), "--text-field")
    _note_plain(source, first_cells(opening))
    return None


def _note_plain(source: Source, keys: Iterable[str]) -> None:
    advice = f"; --text-field takes one of {listed(keys)}" if keys else ""
    note(f'note: {source.name} has no field "text", so all of it is read as plain text{advice}')


_ENTRIES = {"json": _json_entries, "csv": _csv_entries, "parquet": records.parquet_entries}


def _page(source: Source) -> Document:
    markup = source.page()
    mapped = readable_text(markup, nodes_of(markup))
    if not mapped.text.strip():
        note(f"note: {source.name} has no text outside its markup and scripts")
    return MappedDocument(source.path, markup, mapped)


def _text(source: Source, reading: Reading, format: str) -> Document:
    chunks, opening = source.lines() if format == "csv" else source.chunks(), source.opening
    if not opening.strip() and len(source.head) < HEAD_BYTES:
        raise InputError(f"{source.name}: holds no text")
    if format != "conll" and reading.input_format == "auto" and looks_like_conll(opening):
        format = by_content(source, "conll")  # Corpora are usually called train.txt.
    chunks = itertools.chain([next(chunks, "")], chunks)  # Bad bytes are refused before any output.
    if format == "conll":
        sentences = read_sentences(chunks, source.name, Columns(reading.token_column), tagged=False)
        return Document(source.path, passages_from_sentences(sentences, is_final=False))
    if reading.input_format == "auto" and opening.startswith("{\\rtf"):
        note(f"note: {source.name} is RTF, and is read with its markup; save it as plain text")
    if reading.input_format == "auto":
        note_encoded_mail(source, opening)
    return Document(source.path, passages_from_text(chunks))
