"""Telling an input's format: by its suffix where that is known, and else by its opening."""

import re

from symbnn_apps._files.errors import note
from symbnn_apps._files.json_values import is_json
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources.csv_header import find_header
from symbnn_apps.ner._sources.fields import key_for
from symbnn_apps.ner._sources.reading import Reading

_SYNONYMS = {"jsonl": "json", "tsv": "csv", "eml": "email", "mbox": "email"}
SUFFIXES = {
    suffix: format
    for format, suffixes in {
        "text": ".txt .text .md .markdown .rst",
        "conll": ".conll .conllu .conllup .iob .iob2 .bio",
        "json": ".json .jsonl .ndjson",
        "csv": ".csv .tsv",
        "parquet": ".parquet .pq",
        "html": ".html .htm .xhtml",
        "email": ".eml .mbox .mht .mhtml",
    }.items()
    for suffix in suffixes.split()
}

_HTML = re.compile(r"(?is)\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*-->\s*)*<(!doctype\s+)?html\b")
_HTML_FRAGMENT = re.compile(r"(?i)\s*<(?:head|body|meta|p|div|h[1-6]|table|ul|article)[\s>]")
_MAIL_HEADERS = re.compile(r"(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*){2,}")
_ENCODED_MAIL = re.compile(r"(?im)^content-transfer-encoding:\s*(base64|quoted)|=\?[\w-]+\?[bq]\?")


def format_of(source: Source, reading: Reading) -> str:
    """Returns "text", "conll", "json", "csv", "parquet", "html" or "email".

    A note says so where the content decided, or where it is unlike what the suffix decided.

    Raises:
        InputError: It is a kind of file that must be converted first.
    """
    chosen = _SYNONYMS.get(reading.input_format, reading.input_format)
    if chosen != "text" or b"\0" in source.head:
        source.refuse_unreadable()
    named = SUFFIXES.get(source.suffix) if chosen == "auto" else chosen
    if named == "parquet":
        return named
    if chosen == "auto" and source.is_parquet:
        return by_content(source, "parquet")
    if "\0" in source.opening[:20]:  # The reader of plain text says that this is binary.
        return "text"
    if chosen != "auto":
        return chosen
    if reading.token_column is not None:
        return "conll"
    if named and named != "text":
        return named
    seeming = _seeming_format(source, reading)
    has_fields = reading.text_field and seeming in ("json", "csv")
    if seeming != "text" and named and not has_fields:
        note(
            f"note: {source.name} is read as plain text, as its name says; "
            f"if it is {seeming}, give --input-format {seeming}"
        )
        return named
    return seeming if seeming == "text" else by_content(source, seeming)


def by_content(source: Source, format: str) -> str:
    """Returns `format`, with the note that no name or option chose it."""
    note(f"note: {source.name} is read as {format}, by its content; --input-format overrules that")
    return format


def _seeming_format(source: Source, reading: Reading) -> str:
    opening = source.opening[:100_000]
    if is_json(opening):
        return "json"
    if _HTML.match(opening) or (not source.suffix and _HTML_FRAGMENT.match(opening)):
        return "html"
    if _is_mail(opening):
        return "email"
    if reading.text.strip().casefold() in opening[:10_000].casefold():  # Splitting costs more.
        header = find_header(opening[:10_000], [reading.text])
        if header and header.line == 1 and len(header.names) > 1:
            return "csv" if reading.text_field or key_for(reading.id, header.names) else "text"
    return "text"


def _is_mail(opening: str) -> bool:
    headers = _MAIL_HEADERS.match(opening)
    names = {*re.findall(r"(?m)^([\w-]+):", headers[0].lower())} if headers else set()
    is_sent = opening.startswith("From ") or {"message-id", "mime-version", "received"} & names
    return "from" in names and bool(is_sent)


def note_encoded_mail(source: Source, opening: str) -> None:
    """Says so when a file that is read as plain text has a message's encoded text in it."""
    if _ENCODED_MAIL.search(opening):
        note(f"note: {source.name} has encoded e-mail text, which is not read; save it as .eml")
