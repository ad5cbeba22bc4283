"""Opening a file of any format, as documents whose results add up to a file of that format."""

import codecs
import functools
import gzip
import re
from collections.abc import Iterable, Iterator

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources.fields import no_field
from symbnn_apps.ner._sources.formats import SUFFIXES, by_content, format_of, note_encoded_mail
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._workflows.redaction.opening import cards, mail, markup, parquet, records
from symbnn_apps.ner._workflows.redaction.opening.records import Fail
from symbnn_apps.ner._workflows.redaction.opening.text import text_document
from symbnn_apps.ner._workflows.redaction.pieces import Opened, Piece, together

_DEEPEST = 10  # Of messages that are attached as files to messages.
_OWN_SUFFIXES = {".vcf": "vCard", ".ics": "iCalendar", ".xml": "XML", ".svg": "XML", ".rss": "XML"}
_OPENINGS = {
    "RTF": r"\{\\rtf",
    "vCard": r"(?i:BEGIN:VCARD)\s*\n",
    "iCalendar": r"(?i:BEGIN:VCALENDAR)\s*\n",
    "XML": r"<\?xml\s(?![\s\S]{0,500}<html)",
    "json": r'(?:\[\s*)?\{\s*"|\[\s*"',
}


def open_file(
    source: Source, reading: Reading, fail: Fail, depth: int = 0
) -> Iterator[Opened[bytes]]:
    """Yields a file's documents. `fail` hears of each record or part that is left out.

    Raises:
        InputError: The file as a whole cannot be opened.
    """
    source.refuse_unreadable()
    format = _format(source, reading)
    if format == "RTF":
        raise InputError(f"{source.name}: is RTF; save it as plain text or HTML")
    if depth > _DEEPEST:
        raise InputError(f"{source.name}: is attached over {_DEEPEST} messages deep")
    if format == "email":
        attached = functools.partial(_attached, fail=fail, depth=depth + 1)
        return mail.mail_documents(source, reading.encoding, attached, fail)
    if format == "parquet":
        return _chosen(parquet.parquet_documents(source), source, reading)
    if format in ("json", "csv"):
        read = records.json_documents if format == "json" else records.csv_documents
        return _chosen(_encoded(read(source, fail), source), source, reading)
    if format in ("html", "XML"):
        open_markup = markup.html_document if format == "html" else markup.xml_document
        return _encoded([open_markup(source.page(), source.name)], source)
    if format in ("vCard", "iCalendar"):
        return _encoded([cards.card_document(source.text(), source.name)], source)
    note_encoded_mail(source, "" if depth else source.opening)
    return _encoded([text_document(source.text(), source.suffix, source.name)], source)


def _format(source: Source, reading: Reading) -> str:
    if not source.opening.strip():
        return "text"
    if reading.input_format == "auto" and source.suffix in _OWN_SUFFIXES:
        return _OWN_SUFFIXES[source.suffix]
    for format, opening in _OPENINGS.items() if reading.input_format == "auto" else ():
        is_open = source.suffix not in SUFFIXES or format not in ("XML", "json")
        if is_open and re.match(rf"\s*(?:{opening})", source.opening):
            return format if format == "RTF" else by_content(source, format)
    return format_of(source, reading)


def _attached(source: Source, where: str, fail: Fail, depth: int) -> Opened[bytes]:
    """Opens a part of a message as one document, whose columns are its own."""
    source.name = f"{where}: {source.name}"
    documents = list(open_file(source, Reading("auto", None, source.codec), fail, depth))
    pack = functools.partial(gzip.compress, mtime=0) if source.is_gzipped else bytes
    return together(documents, b"".join, source.path).then(pack)


def _encoded(documents: Iterable[Opened[str]], source: Source) -> Iterator[Opened[bytes]]:
    encode = codecs.getincrementalencoder(source.codec)("xmlcharrefreplace").encode
    for number, own in enumerate(documents):
        data = own.then(lambda text: encode(text, True))
        yield data if number else data.then(lambda first: source.mark + first)


def _chosen(
    documents: Iterator[Opened[bytes]], source: Source, reading: Reading
) -> Iterator[Opened[bytes]]:
    """Hides from redaction the field of `--id-field`, or all but that of `--text-field`."""
    if reading.text_field is None and not reading.id_field:
        yield from documents
        return
    wanted = reading.id if reading.text_field is None else reading.text
    seen: dict[str, None] = {}
    for pieces, finish in documents:
        names = [".".join(piece.keys) for piece in pieces]
        seen |= dict.fromkeys(names if len(seen) < 1_000 else [])
        is_in = [
            f"{name}.".casefold().startswith(f"{wanted.strip()}.".casefold()) for name in names
        ]
        seen |= {wanted: None} if any(is_in) else {}
        pairs = zip(pieces, is_in, strict=True)
        yield Opened(
            [p if own == bool(reading.text_field) else Piece("") for p, own in pairs], finish
        )
    flag = "--id-field" if reading.text_field is None else "--text-field"
    if wanted not in seen:
        raise no_field(source.name, wanted, filter(None, seen), flag)
    stays = "all but " * bool(reading.text_field)
    note(f'note: {source.name}: {flag} leaves {stays}"{wanted}" as it is, whatever it holds')
