"""Telling an input's format from its name and its opening."""

import re

from symbnn_apps._files.errors import InputError, note
from symbnn_apps.ner._corpora.json_records import is_json
from symbnn_apps.ner._sources.csv_rows import find_header
from symbnn_apps.ner._sources.fields import key_for
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._sources.source import Source

_SYNONYMS = {"jsonl": "json", "tsv": "csv", "eml": "email", "mbox": "email"}
_SUFFIXES = {
    suffix: format
    for format, suffixes in {
        "conll": ".conll .conllu .conllup .iob .iob2 .bio",
        "json": ".json .jsonl .ndjson",
        "csv": ".csv .tsv",
        "parquet": ".parquet .pq",
        "html": ".html .htm .xhtml",
        "email": ".eml .mbox .mht .mhtml",
    }.items()
    for suffix in suffixes.split()
}

_WORD = "is a Word file; save it as plain text or HTML, or run `pandoc -t plain FILE.docx`"
_WORKBOOK = "is a workbook; save the sheet as CSV"
_UNREADABLE_OFFICE = {
    **dict.fromkeys([".doc", ".docm", ".docx", ".odt"], _WORD),
    **dict.fromkeys([".ods", ".xls", ".xlsx"], _WORKBOOK),
    ".msg": "is an Outlook message; save it as .eml",
}
_OTHER_ARCHIVE = re.compile(rb"(?s)BZh.1AY&SY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf|.{256}\0ustar")
_HTML = re.compile(r"(?is)\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*-->\s*)*<(!doctype\s+)?html\b")
_HTML_FRAGMENT = re.compile(r"(?i)\s*<(?:head|body|meta|p|div|h[1-6]|table|ul|article)[\s>]")
_MAIL_HEADERS = re.compile(r"(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*){2,}")
_ENCODED_MAIL = re.compile(r"(?im)^content-transfer-encoding:\s*(base64|quoted)|=\?[\w-]+\?[bq]\?")


def format_of(source: Source, reading: Reading) -> str:
    """Returns "text", "conll", "json", "csv", "parquet", "html" or "email".

    Raises:
        InputError: It is a kind of file that must be converted first.
    """
    chosen = _SYNONYMS.get(reading.input_format, reading.input_format)
    if chosen != "text" or b"\0" in source.head:
        refuse_unreadable(source)
    if chosen == "parquet" or (chosen == "auto" and source.is_parquet):
        return "parquet"
    opening = source.opening(reading.encoding)[:100_000]
    if "\0" in opening[:20]:  # The reader of plain text says that this is binary, or UTF-16.
        return "text"
    format = _guess(source, opening, reading) if chosen == "auto" else chosen
    return "text" if format == "email" and b"\0" in source.head[:20] else format  # In UTF-16.


def _guess(source: Source, opening: str, reading: Reading) -> str:
    if reading.token_column is not None:
        return "conll"
    if is_json(opening):
        return "json"
    if source.suffix in _SUFFIXES:
        return _SUFFIXES[source.suffix]
    if _HTML.match(opening) or (not source.suffix and _HTML_FRAGMENT.match(opening)):
        return "html"
    if _is_mail(opening) and (source.suffix != ".txt" or _ENCODED_MAIL.search(opening)):
        return "email"
    header = find_header(opening, [reading.text])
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


def refuse_unreadable(source: Source) -> None:
    """Raises an `InputError` that says how to convert a PDF, an Office file or an archive."""
    head, advice = source.head, None
    if head.lstrip().startswith(b"%PDF-"):
        advice = "is a PDF; extract its text first, as with `pdftotext FILE.pdf`"
    elif head.startswith(b"PK\3\4"):
        inside = _WORD if b"word/" in head else _WORKBOOK if b"xl/workbook" in head else None
        advice = _UNREADABLE_OFFICE.get(source.suffix, inside or "is a zip archive; unpack it")
    elif head.startswith(b"\xd0\xcf\x11\xe0"):
        other = "is a Word or other Office file; save it as plain text, HTML or CSV"
        advice = _UNREADABLE_OFFICE.get(source.suffix, other)
    elif _OTHER_ARCHIVE.match(head):
        advice = "is an archive other than gzip; unpack it"
    if advice:
        raise InputError(f"{source.name}: {advice}")
