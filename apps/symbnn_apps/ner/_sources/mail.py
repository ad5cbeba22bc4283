"""E-mail: the messages of a file, and the decoded text of their headers and parts."""

import binascii
import copy
import email
import email.errors
import email.header
import email.policy
import functools
import itertools
import re
from collections.abc import Iterator
from email.message import Message
from typing import Any, NamedTuple, cast

import regex
from w3lib.encoding import html_body_declared_encoding

from symbnn_apps._files.decoding import decode_as_browser, is_undecoded
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.source import MAX_RECORD_CHARACTERS, Source
from symbnn_apps.ner._sources.mapped_text import MappedText
from symbnn_apps.ner._sources.quoting import unquoted

_STRUCTURED = ("content-type", "content-disposition", "content-transfer-encoding")
_COMMENT = regex.compile(
    r'(?s)"(?:[^"\\]|\\.)*+"(*SKIP)(*FAIL)|(\((?:[^()\\]|\\.|(?1))*+(?:\)|\Z))'
)
_UNENCODED = ("", "7bit", "8bit", "binary")
_DEEPEST = 50
_HEADER = re.compile(rb"[!-9;-~]+:")
# A line of text may begin with "From " too, but a mailbox's own has a date, or one word.
_SEPARATOR = re.compile(rb"From (?:\S*\s*\Z|.{0,300}\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.*\d{4})")
_ENCODED_WORD = r"=\?[^?\s]+\?[BbQq]\?[ ->@-~]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*")


class Part(Message):
    """A message or a part of one. Only a whole, unencoded message is parsed as one inside it."""

    is_marked = False  # Whether its file has a byte order mark, which outranks a `charset`.

    def get_content_type(self) -> str:
        kind = "".join(super().get_content_type().split())
        is_whole = kind in ("message/rfc822", "message/global", "message/news")
        if kind.startswith("message/") and not (is_whole and transfer_encoding(self) in _UNENCODED):
            return "text/plain"  # Such as a bounce's report.
        return kind


class AsWritten(email.policy.Compat32):
    """Keeps headers as they stand, however malformed. `raw_items` gives them so.

    Asked by name, MIME's own headers come without their comments (RFC 2045).
    """

    message_factory = Part

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, _, value = "".join(sourcelines).partition(":")
        return name, value.removeprefix(" ").rstrip("\r\n")

    def header_fetch_parse(self, name: str, value: str) -> str:
        if name.lower() in _STRUCTURED:
            value = _COMMENT.sub("", value)
        if name.lower() == "content-transfer-encoding":  # Also written 7-bit, "BASE64" or base64;
            value = re.sub(r"[^a-z\d]", "", value.lower()).replace("quotedp", "quoted-p")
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
    is_marked: bool

    def parsed(self) -> Message:
        """Returns the message, or raises an `InputError`."""
        if len(self.data) > MAX_RECORD_CHARACTERS:
            raise InputError(f"is over the limit of {MAX_RECORD_CHARACTERS:,} bytes")
        try:
            message = email.message_from_bytes(self.data, policy=AsWritten())
            if _depth(message) <= _DEEPEST:
                for part in message.walk():
                    cast(Part, part).is_marked = self.is_marked
                return message
        except RecursionError:
            pass
        raise InputError(f"has parts within parts over {_DEEPEST} deep")


def _depth(part: Message) -> int:
    return 1 + max(map(_depth, children(part)), default=0)


def letters(source: Source) -> Iterator[Letter]:
    """Yields the one message of a file, or each of a mailbox. One in UTF-16 becomes UTF-8."""
    lines: Iterator[bytes]
    if source.mark and source.codec != "utf-8":  # Mail is parsed as bytes, with ASCII as itself.
        lead, lines = b"", map(str.encode, source.lines())
    else:
        lead = source.stream.read(len(source.mark))
        lines = iter(functools.partial(source.stream.readline, MAX_RECORD_CHARACTERS + 1), b"")
    own: list[bytes] = []
    size, number, where = 0, 1, source.name
    is_mailbox = False
    for at, (line, following) in enumerate(itertools.pairwise(itertools.chain(lines, [b""])), 1):
        may_part = is_mailbox and _SEPARATOR.match(line) if own else line.startswith(b"From ")
        if may_part and _HEADER.match(following):
            if own:
                yield Letter(lead, b"".join(own), number, where, bool(source.mark))
                lead, own, size, number = b"", [], 0, number + 1
            lead, where, is_mailbox = lead + line, f"{source.name}: the message at line {at}", True
        elif not own and not line.strip() and at < 100:
            lead += line
        elif size <= MAX_RECORD_CHARACTERS:
            own.append(line)
            size += len(line)
    yield Letter(lead, b"".join(own), number, where, bool(source.mark))


def header_text(value: str, encoding: str) -> str:
    """Returns a header's value on one line, with its encoded words decoded."""

    def read(words: re.Match[str]) -> str:
        try:
            pieces = email.header.decode_header(words[0])
        except email.errors.HeaderParseError:
            raise InputError("has a header whose base64 is cut short") from None
        return "".join(_decoded(data, _charset(own, encoding), "a header") for data, own in pieces)

    value = re.sub(r"[\r\n]", "", value).strip()
    if is_undecoded(value):
        value = _decoded(value.encode("utf-8", "surrogateescape"), encoding, "a header")
    return _ENCODED_WORDS.sub(read, value)


def children(part: Message) -> list[Message]:
    """Returns the parts directly inside a part."""
    return cast(Any, part.get_payload()) if part.is_multipart() else []


def transfer_encoding(part: Message) -> str:
    """Returns how a part's bytes are written, in the standard spelling, or nothing."""
    return part.get("content-transfer-encoding", "")


def file_name(part: Message, encoding: str) -> str:
    """Returns an attachment's name, or nothing."""
    return header_text(part.get_filename(""), encoding)


def described(part: Message, encoding: str) -> str:
    """Returns what notes call an attachment."""
    return f"the attachment {file_name(part, encoding) or 'of type ' + part.get_content_type()}"


def _charset(named: str | None, encoding: str) -> str:
    """Returns a charset's name. `encoding` serves where none is named, or ASCII."""
    charset = (named or "").partition("*")[0]  # A language may follow.
    return (
        encoding if charset in ("us-ascii", "ascii", "unknown-8bit", "x-unknown", "") else charset
    )


def part_bytes(part: Message) -> bytes:
    """Returns the content of a part with no parts of its own, or raises an `InputError`."""
    if (written := transfer_encoding(part)) not in (*_UNENCODED, "base64", "quoted-printable"):
        raise InputError(f"has a part in the unknown transfer encoding {written!r}")
    if written == "quoted-printable":
        # The library misreads a soft line break that was padded in transit, or ends in a lone CR.
        raw = copy.copy(part)
        del raw["content-transfer-encoding"]
        return binascii.a2b_qp(re.sub(rb"=[ \t]*(?:\r*\n|\r)", b"=\n", part_bytes(raw)))
    data = cast(bytes, part.get_payload(decode=True))
    if any(isinstance(defect, email.errors.InvalidBase64LengthDefect) for defect in part.defects):
        raise InputError("has a part whose base64 is cut short")
    return data


def part_text(part: Message, encoding: str) -> str:
    """Returns `part_bytes` as text, whatever type the part claims, or raises an `InputError`."""
    data = part_bytes(part)
    declared = html_body_declared_encoding(data) if is_page(part) else None
    charset = _charset(part.get_content_charset(), declared or encoding)
    if cast(Part, part).is_marked and transfer_encoding(part) in _UNENCODED and not data.isascii():
        charset = "utf-8"
    text = _decoded(data, charset, "a part")
    if "\0" in text.rstrip("\0")[:20] or text.lstrip().startswith("%PDF-"):
        raise InputError("has a part that is binary, or in UTF-16 without saying so")
    return text


def is_page(part: Message) -> bool:
    """Tells HTML, by a part's type or by its file's name."""
    is_named = part.get_filename("").lower().endswith((".html", ".htm", ".xhtml"))
    return is_named or part.get_content_subtype() in ("html", "xhtml+xml")


def unquoted_part(part: Message, text: str) -> MappedText:
    """Returns the plain `text` of a part as `unquoted` reads it, flowed if the part says so."""
    flowed = str(part.get_param("format", "")).lower() == "flowed"
    deletes_space = str(part.get_param("delsp", "")).lower() == "yes"
    return unquoted(text, flowed=flowed, deletes_space=deletes_space)


def _decoded(data: bytes, charset: str, what: str) -> str:
    try:
        return decode_as_browser(data, charset)
    except InputError as error:
        raise InputError(
            f"has {what} that {error}; --encoding serves those that name no charset"
        ) from None
