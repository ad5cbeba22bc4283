"""Records of JSON, CSV or Parquet as documents: a text each, and an id."""

import itertools
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from symbnn_apps._files.decoding import is_undecoded
from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.json_values import json_values
from symbnn_apps._files.parquet import parquet_batches, parquet_file
from symbnn_apps._files.source import MAX_RECORD_CHARACTERS, Source
from symbnn_apps.ner._corpora.json_records import Record
from symbnn_apps.ner._sources.csv_header import Header, rows_below
from symbnn_apps.ner._sources.fields import (
    MISSING,
    field_names,
    key_for,
    listed,
    no_field,
    unfolded,
    value_of,
)
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.tokenizer import passages_from_text

SAMPLED_RECORDS = 1_000  # From which a file's fields are learned.

_IDS_REMEMBERED = 100_000
_MARKUP = re.compile(r"&(?!amp;|[gl]t;|quot;)(?:#x?[\da-fA-F]+|[A-Za-z]{3,8});\w|</(?:p|div)>")


class Entry(NamedTuple):
    """A record, with the number that stands in for an id. A bad one has a `fault` that names it."""

    fields: Any
    number: int
    where: str
    fault: str = ""


class RecordDocument(Document):
    """The `text` of one record of the file `id`. Offsets count in that text."""

    def __init__(self, id: str, text: str, record: Record, own_id: object) -> None:
        passages = passages_from_text([text]) if text else [Passage("", 0, [], [], [], [])]
        super().__init__(id, passages, {"id": own_id})
        self.text = text
        self.record = record


def json_entries(chunks: Iterable[str], source: Source) -> Iterator[Entry]:
    """Yields the records of JSON lines, or of a JSON array."""
    for own in json_values(chunks):
        if own.written or own.fault:
            where = f"line {own.line}" + f", record {own.item}" * bool(own.item)
            fault = f"{where} {source.not_text}" if is_undecoded(own.written) else own.fault
            yield Entry(own.value, own.item or own.line, where, fault)


def csv_entries(source: Source, header: Header, reading: Reading) -> Iterator[Entry]:
    """Yields the rows that are not blank."""
    if header.names.count(name := key_for(reading.text, header.names) or "") > 1:
        raise InputError(f'{source.name}: has several columns called "{name}"; rename the others')
    for number, row in enumerate(rows_below(header, source), 1):
        fields, where = dict(zip(header.names, row.texts(), strict=False)), f"line {row.line}"
        yield Entry(fields, number, where, row.fault and f"{where} {row.fault}")


def parquet_entries(source: Source, reading: Reading) -> Iterator[Entry]:
    """Yields the rows, with only the columns of the text and the id."""
    with parquet_file(source) as file:
        names, columns = file.schema_arrow.names, []
        for flag, name in (("--text-field", reading.text), ("--id-field", reading.id)):
            if key := key_for(name, names) or key_for(name.partition(".")[0], names):
                columns.append(key)
            elif flag == "--text-field" or reading.id_field:
                raise no_field(source.name, name, names, flag)
        batches = parquet_batches(file, source.name, [*{*columns}])
        for number, fields in enumerate((row for own in batches for row in own.to_pylist()), 1):
            yield Entry(fields, number, f"row {number}")


def unfolded_entries(entries: Iterable[Entry], reading: Reading) -> Iterator[Entry]:
    """Makes a record of each item of a list that the text's field lies in."""
    numbers = itertools.count(1)
    for entry in entries:
        for item, own in enumerate(unfolded(reading.text, entry.fields), 1):
            is_item = own != entry.fields
            place = (next(numbers), f"{entry.where}, item {item}") if is_item else entry[1:3]
            yield Entry(own, *place, entry.fault)


def check_fields(sample: Iterable[Entry], name: str, reading: Reading) -> None:
    """Refuses a file whose first records all lack the text's field, or the chosen id's."""
    objects = [entry for entry in sample if isinstance(entry.fields, dict) and not entry.fault]

    def is_absent(field: str) -> bool:
        return bool(objects) and all(value_of(field, own.fields) is MISSING for own in objects)

    keys = (key for own in objects for key in field_names(own.fields))
    if is_absent(reading.text):
        raise InputError(
            f'{name}: {objects[0].where}: has no string under "{reading.text}"; '
            f"--text-field takes one of {listed(keys)}"
        )
    if reading.id_field and is_absent(reading.id_field):
        raise no_field(name, reading.id_field, keys, "--id-field")


def record_documents(
    entries: Iterator[Entry], source: Source, reading: Reading, fail: Callable[[InputError], None]
) -> Iterator[Document]:
    """Yields a document for each record. `fail` hears of each bad one."""
    entries = _until_fault(entries, fail)
    if "." in reading.text:
        entries = unfolded_entries(entries, reading)
    sample = list(_sample(entries, reading))
    check_fields(sample, source.name, reading)
    ids = _Ids(source.name, reading.id, sample)
    has_markup = False
    for entry in itertools.chain(sample, entries):
        try:
            text = _text_of(entry, reading.text, source)
        except InputError as error:
            fail(InputError(f"{source.name}: {error}"))
            continue
        if not has_markup and (has_markup := bool(_MARKUP.search(text))):
            note(
                f"note: {source.name}: texts hold HTML, first at {entry.where}; it is read as it "
                "stands, which can split a name, so use a field of plain text if there is one"
            )
        yield RecordDocument(source.path, text, Record(entry.fields, entry.number), ids.of(entry))


def _until_fault(entries: Iterator[Entry], fail: Callable[[InputError], None]) -> Iterator[Entry]:
    """Lets the records before a cut or damaged place be tagged."""
    try:
        yield from entries
    except InputError as error:
        fail(error)


def _sample(entries: Iterator[Entry], reading: Reading) -> Iterator[Entry]:
    """Yields the first records, until one has both fields or they take much memory."""
    size = 0
    for entry in itertools.islice(entries, SAMPLED_RECORDS):
        yield entry
        text, id = (value_of(name, entry.fields) for name in (reading.text, reading.id))
        size += len(str(entry.fields))
        if (text is not MISSING and id is not MISSING) or size > 5_000_000:
            return


def _text_of(entry: Entry, field: str, source: Source) -> str:
    if entry.fault:
        raise InputError(entry.fault)
    text = value_of(field, entry.fields)
    if isinstance(text, bytes):  # Some programs do not mark Parquet's strings as such.
        try:
            text = text.decode(source.codec)
        except UnicodeError:
            raise InputError(f"{entry.where} {source.not_text}") from None
    if not isinstance(text, str):
        raise InputError(f'{entry.where}: has no string under "{field}"')
    if len(text) > MAX_RECORD_CHARACTERS:
        raise InputError(f"{entry.where} is over the limit of {MAX_RECORD_CHARACTERS:,} characters")
    return text


class _Ids:
    """Gives each record of a file its id, and notes the first that is repeated."""

    def __init__(self, name: str, field: str, sample: list[Entry]) -> None:
        self._name = name
        self._field = field
        self._has_ids = any(value_of(field, entry.fields) is not MISSING for entry in sample)
        self._seen: set[int] | None = set()

    def of(self, entry: Entry) -> object:
        """Returns the id as a string or a number."""
        id = value_of(self._field, entry.fields)
        if id is MISSING or id is None or id == "" or (type(id) is float and math.isnan(id)):
            return entry.where if self._has_ids else entry.number
        if isinstance(id, dict | list):
            id = json.dumps(id, ensure_ascii=False, default=str)
        elif isinstance(id, bytes):
            id = id.decode() if id.isascii() else id.hex()
        elif not isinstance(id, str | int) and not (type(id) is float and math.isfinite(id)):
            id = str(id)
        if self._seen is not None and (key := hash(repr(id))) in self._seen:
            note(f"note: {self._name}: ids repeat, first at {entry.where}; --id-field names others")
            self._seen = None
        elif self._seen is not None and len(self._seen) < _IDS_REMEMBERED:
            self._seen.add(key)
        return id
