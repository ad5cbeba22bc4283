"""E-mail: the messages of a file, and the decoded text of their headers and parts."""

import binascii
import codecs
import collections
import copy
import email
import email.errors
import email.header
import email.policy
import functools
import itertools
import re
from collections.abc import Callable, Iterator
from email.message import Message
from typing import Any, NamedTuple, cast

import webencodings

from symbnn_apps._files.errors import InputError, note
from symbnn_apps.ner._limits import MAX_RECORD_CHARACTERS
from symbnn_apps.ner._sources.html_pages import nodes_of, readable_text
from symbnn_apps.ner._sources.mapped_text import MappedDocument
from symbnn_apps.ner._sources.source import Source
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.tokenizer import passages_from_text

_TAGGED_HEADERS = ("from", "to", "cc", "bcc", "subject")
_TEXT_TYPES = ("plain", "html", "csv", "tab-separated-values", "markdown")
_UNENCODED = ("", "7bit", "8bit", "binary")
_DEEPEST = 50
_HEADER = re.compile(rb"[!-9;-~]+:")
# A line of text may begin with "From " too, but a mailbox's own has a date, or one word.
_SEPARATOR = re.compile(rb"From (?:\S*\s*\Z|.{0,300}\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.*\d{4})")
_ENCODED_WORD = r"=\?[^?\s]+\?[BbQq]\?[ ->@-~]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*")
_STILL_ENCODED = re.compile(
    r"(?im)^content-transfer-encoding: *(base64|quoted)|^(?:[a-z\d+/]{60,80}\r?\n){2}|^begin \d{3} "
)


class Verbatim(email.policy.Compat32):
    """Reads and writes headers as they stand, however malformed."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, _, value = "".join(sourcelines).partition(":")
        return name, value.removeprefix(" ").rstrip("\r\n")

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.strip()

    def fold_binary(self, name: str, value: str) -> bytes:
        value = re.sub(r"\r?\n", self.linesep, value)
        space = "" if value.startswith(("\r", "\n", "\t")) else " "
        return f"{name}:{space}{value}{self.linesep}".encode("utf-8", "surrogateescape")


class Letter(NamedTuple):
    """A message's bytes, after `lead`: its line in a mailbox, or a BOM and blank lines."""

    lead: bytes
    data: bytes
    number: int
    where: str

    def parsed(self) -> Message:
        """Returns the message, or raises an `InputError`."""
        if len(self.data) > MAX_RECORD_CHARACTERS:
            raise InputError(f"is over the limit of {MAX_RECORD_CHARACTERS:,} bytes")
        try:
            message = email.message_from_bytes(self.data, policy=Verbatim())
            if _depth(message) <= _DEEPEST:
                return message
        except RecursionError:
            pass
        raise InputError(f"has parts within parts over {_DEEPEST} deep")


def _depth(part: Message) -> int:
    return 1 + max(map(_depth, children(part)), default=0)


def letters(source: Source) -> Iterator[Letter]:
    """Yields the one message of a file, or each of a mailbox."""
    lines = iter(functools.partial(source.stream.readline, MAX_RECORD_CHARACTERS + 1), b"")
    own: list[bytes] = []
    lead, size, number, where = b"", 0, 1, source.name
    is_mailbox = False
    for at, (line, following) in enumerate(itertools.pairwise(itertools.chain(lines, [b""])), 1):
        if at == 1 and line.startswith(codecs.BOM_UTF8):
            lead, line = codecs.BOM_UTF8, line.removeprefix(codecs.BOM_UTF8)
        may_part = is_mailbox and _SEPARATOR.match(line) if own else line.startswith(b"From ")
        if may_part and _HEADER.match(following):
            if own:
                yield Letter(lead, b"".join(own), number, where)
                lead, own, size, number = b"", [], 0, number + 1
            lead, where, is_mailbox = lead + line, f"{source.name}: the message at line {at}", True
        elif not own and not line.strip():
            lead += line
        elif size <= MAX_RECORD_CHARACTERS:
            own.append(line)
            size += len(line)
    yield Letter(lead, b"".join(own), number, where)


def header_text(value: str, encoding: str) -> str:
    """Returns a header's value on one line, with its encoded words decoded."""

    def read(words: re.Match[str]) -> str:
        try:
            pieces = email.header.decode_header(words[0])
        except email.errors.HeaderParseError:
            raise InputError("has a header whose base64 is cut short") from None
        return "".join(_decoded(data, _codec(own, encoding), "a header") for data, own in pieces)

    value = re.sub(r"[\r\n]", "", value).strip()
    if re.search("[\udc80-\udcff]", value):
        value = _decoded(value.encode("utf-8", "surrogateescape"), encoding, "a header")
    return _ENCODED_WORDS.sub(read, value)


def children(part: Message) -> list[Message]:
    """Returns the parts directly inside a part."""
    return cast(Any, part.get_payload()) if part.is_multipart() else []


def transfer_encoding(part: Message) -> str:
    """Returns how a part's bytes are written, in lower case."""
    return part.get("content-transfer-encoding", "").lower()


def is_opaque(part: Message) -> bool:
    """Tells a part that holds neither text that can be read, nor other parts."""
    if part.get_content_maintype() == "multipart":
        return False
    if part.is_multipart():
        return transfer_encoding(part) not in _UNENCODED
    is_text = part.get_content_maintype() == "text" and part.get_content_subtype() in _TEXT_TYPES
    return not is_text or transfer_encoding(part) not in (*_UNENCODED, "base64", "quoted-printable")


def file_name(part: Message, encoding: str) -> str:
    """Returns an attachment's name, or nothing."""
    return header_text(part.get_filename(""), encoding)


def described(part: Message, encoding: str) -> str:
    """Returns what notes call an attachment."""
    return f"the attachment {file_name(part, encoding) or 'of type ' + part.get_content_type()}"


def charset_of(part: Message, encoding: str) -> str:
    """Returns a part's encoding. `encoding` serves where it names none, or ASCII."""
    return _codec(part.get_content_charset(), encoding)


def _codec(charset: str | None, encoding: str) -> str:
    """Reads a charset's name as mail programs do, to whom ISO-8859-1 means Windows-1252."""
    charset = (charset or "").partition("*")[0]  # A language may follow.
    if charset in ("us-ascii", "ascii", "unknown-8bit", "x-unknown", ""):
        return encoding
    if charset == "utf-16":  # Its BOM gives the order.
        return charset
    known = webencodings.lookup(charset)
    return known.codec_info.name if known and known.name != "replacement" else charset


def part_text(part: Message, encoding: str, where: str) -> str:
    """Returns the text of a part with no parts of its own, or raises an `InputError`."""
    data = _content(part)
    if any(isinstance(defect, email.errors.InvalidBase64LengthDefect) for defect in part.defects):
        raise InputError("has a part whose base64 is cut short")
    text = _decoded(data, charset_of(part, encoding), "a part")
    if "\0" in text.rstrip("\0")[:20]:
        raise InputError("has a part that is binary, or in UTF-16 without saying so")
    if _STILL_ENCODED.search(text):
        note(f"note: {where}: has encoded data outside any proper part, which is not read")
    return text


def _content(part: Message) -> bytes:
    if transfer_encoding(part) != "quoted-printable":
        return cast(bytes, part.get_payload(decode=True))
    # The library misreads a soft line break that was padded in transit, or that ends in a lone CR.
    raw = copy.copy(part)
    del raw["content-transfer-encoding"]
    return binascii.a2b_qp(re.sub(rb"=[ \t]*(?:\r*\n|\r)", b"=\n", _content(raw)))


def _decoded(data: bytes, charset: str, what: str) -> str:
    try:
        return data.decode(charset)
    except UnicodeError:
        raise InputError(
            f"has {what} that is not {charset} text; --encoding serves those that name no charset"
        ) from None
    except (LookupError, ValueError):
        raise InputError(f"has {what} in the unknown charset {charset!r}") from None


def mail_documents(
    source: Source, encoding: str, fail: Callable[[InputError], None]
) -> Iterator[Document]:
    """Yields a document for each header and text of each message. `fail` hears of bad ones."""
    for letter in letters(source):
        try:
            message = letter.parsed()
        except InputError as error:
            fail(InputError(f"{letter.where}: {error}"))
            continue
        written = message.get("message-id", "").encode(errors="surrogateescape")
        id = written.decode(errors="replace").partition(">")[0].lstrip("<") or letter.number
        times: collections.Counter[str] = collections.Counter()
        for name, piece in _pieces(message):
            times[name] += 1
            keys = {"id": id, "part": name if times[name] == 1 else f"{name} {times[name]}"}
            try:
                if isinstance(piece, str):
                    text = header_text(piece, encoding)
                elif is_opaque(piece):
                    note(f"note: {letter.where}: {described(piece, encoding)} is not read")
                    continue
                else:
                    text = part_text(piece, encoding, letter.where)
            except InputError as error:
                fail(InputError(f"{letter.where}: {error}"))
                continue
            if isinstance(piece, Message) and piece.get_content_subtype() == "html":
                yield MappedDocument(source.path, text, readable_text(text, nodes_of(text)), keys)
            elif text.strip():
                yield Document(source.path, passages_from_text([text]), keys)


def _pieces(part: Message, is_message: bool = True) -> Iterator[tuple[str, str | Message]]:
    """Yields the headers and the parts to tag, in order, each with its name in the output."""
    for name in _TAGGED_HEADERS if is_message else ():
        if values := part.get_all(name):
            yield name, ", ".join(values)
    inner = children(part)
    if not inner or is_opaque(part):
        yield "attachment" if part.get_content_disposition() == "attachment" else "body", part
    elif part.get_content_subtype() == "alternative":
        yield from _pieces(max(inner, key=_worth), False)
    else:
        for child in inner:
            yield from _pieces(child, part.get_content_maintype() == "message")


def _worth(alternative: Message) -> int:
    """Counts words, and plain text's twice: it wins unless it only points to the HTML."""
    words = 0
    for part in alternative.walk():
        if not part.is_multipart() and not is_opaque(part):
            text = _content(part).decode("latin-1")
            is_page = part.get_content_subtype() == "html"
            text = readable_text(text, nodes_of(text)).text if is_page else text
            words += len(text.split()) * (1 if is_page else 2)
    return words
