"""The headers of a message or a part, written back so that mail programs still read them."""

import email.header
import email.utils
import re
from collections.abc import Callable, Sequence
from email.message import Message

import regex

from symbnn_apps.ner._sources import mail
from symbnn_apps.ner._workflows.redaction.opening.spots import spliced, spot
from symbnn_apps.ner._workflows.redaction.pieces import (
    ID,
    PER,
    Edit,
    Kind,
    Opened,
    Piece,
    applied,
    bare,
    in_address,
    together,
)

_ADDRESSES = re.compile(r"(?:.*-)?(?:from|sender|to|cc|bcc)|return-path")
_IDS = re.compile(r"(?:.*-)?(?:message-id|content-id)|in-reply-to|references")
_PROSE = re.compile(
    r"comments|keywords|summary|organi[sz]ation|.*(?:subject|topic|description|name|author)"
)
# These hold hosts, routes and signatures, which no reader needs.
_TRACES = re.compile(
    r".*(?:received|signature|authentication|antispam).*|arc-.*|autocrypt|thread-index|(?:x-)?face"
)
_MAILBOX = re.compile(r'(?:"(?:[^"\\]|\\.)*"|<[^<>]*>|\([^()]*\)|[^,;])+')
_ADDRESS = regex.compile(r'(?r)<([^<>]*)>|(?<![^\s(),;:"])([^\s<>(),;:"@]++@[^\s<>(),;:"@]++)')
_MIME_OWN = ("boundary", "charset", "format", "method", "micalg", "protocol", "report-type", "type")
_NO_DATE = "Thu, 01 Jan 1970 00:00:00 +0000"


def open_headers(part: Message, encoding: str) -> Opened[None]:
    """Opens the names and values of all the headers."""

    def put(results: Sequence[str]) -> None:
        for name in {*part}:
            del part[name]
        for name, value in zip(results[::2], results[1::2], strict=True):
            part.set_raw(name, value)

    opened = []
    for name, value in part.raw_items():
        opened.append(spliced(name, [spot(name, (0, len(name)), Kind.MARKUP)]))
        opened.append(_value(part, name.lower(), value, encoding))
    return together(opened, put)


def _value(part: Message, name: str, value: str, encoding: str) -> Opened[str]:
    if name in ("content-type", "content-disposition", "content-transfer-encoding"):
        return _parameters(part, name, value, encoding)
    if _IDS.fullmatch(name):
        ids = re.findall(r"[^\s<>]+", value)
        pieces = [Piece(own, Kind.CODE, label=ID, is_unique=True) for own in ids]
        return _if_edited(value, pieces, lambda edits: "\n ".join(map(_id, ids, edits)))
    if _ADDRESSES.fullmatch(name) and not re.fullmatch(
        r"(?i)\s*undisclosed.recipients:\s*;", value
    ):
        boxes = [_mailbox(own, encoding) for own in _MAILBOX.findall(value) if own.strip()]
        return _if_edited(value, *together(boxes, ",\n ".join))
    text = mail.header_text(value, encoding)
    if name in ("date", "resent-date"):
        return _if_edited(value, [Piece(text, Kind.CODE)], lambda _: _NO_DATE)
    kind = Kind.PROSE if _PROSE.fullmatch(name) or not text.isascii() else Kind.CODE
    piece = Piece(text, kind, (name,), label=ID if _TRACES.fullmatch(name) else "")
    if name.endswith(("subject", "topic")):
        piece = Piece(text)
    return _if_edited(value, [piece], lambda edits: _encoded(applied(text, *edits)))


def _if_edited(
    value: str, pieces: Sequence[Piece], write: Callable[[Sequence[list[Edit]]], str]
) -> Opened[str]:
    return Opened(pieces, lambda edits: write(edits) if any(edits) else value)


def _id(text: str, edits: list[Edit]) -> str:
    new = applied(text, bare(edits))
    return f"<{new}>" if "@" in new else f"<{new}@redacted.invalid>"


def _mailbox(written: str, encoding: str) -> Opened[str]:
    """Takes whatever is no address as a name, as in Outlook's `To: Ann Lee; Bo Ek </O=…>`."""
    written = re.sub(r"[\r\n]", "", written)
    found = _ADDRESS.search(written)
    address = mail.header_text(found[1] or found[2] or "", encoding) if found else ""
    rest = written[: found.start()] + written[found.end() :] if found else written
    name = " ".join(re.sub(r'[\\"():]', " ", mail.header_text(rest, encoding)).split())

    def finish(edits: Sequence[list[Edit]]) -> str:
        shown = email.utils.formataddr((applied(name, edits[0]), "")).removesuffix(" <>")
        own = applied(address, in_address(edits[1]))
        return f"{shown} <{own}>".strip() if found and (shown or found[1]) else shown or own

    label = "" if "@" in address or not address else ID
    return Opened([Piece(name, label=PER), Piece(address, Kind.CODE, label=label)], finish)


def _parameters(part: Message, name: str, value: str, encoding: str) -> Opened[str]:
    """Writes a MIME header from its type and parameters alone, if it has comments or an edit."""
    (kind, _), *given = part.get_params([("", "")], name)
    given = [pair for pair in given if not pair[0].endswith("-date")]
    values = [mail.header_text(email.utils.collapse_rfc2231_value(v), encoding) for _, v in given]
    pieces = [Piece(kind, Kind.MARKUP)] + [
        Piece(own, Kind.MARKUP if key in _MIME_OWN else Kind.CODE)
        for (key, _), own in zip(given, values, strict=True)
    ]

    def finish(edits: Sequence[list[Edit]]) -> str:
        if not any(edits) and not re.search(r"(?i)\(|-date", value):
            return value
        header = Message()
        header[name] = applied(kind, bare(edits[0]))
        for (key, _), own, its in zip(given, values, edits[1:], strict=True):
            new = applied(own, its if key.endswith("name") else bare(its))
            new += f".{len(list(part.walk()))}" if key == "boundary" and its else ""
            header.set_param(key, new, name, charset=None if new.isascii() else "utf-8")
        return str(header[name])

    return Opened(pieces, finish)


def _encoded(text: str) -> str:
    if text.isascii() and not re.search(r"[\r\n]|=\?|.{900}", text):
        return text
    return email.header.Header(text, "utf-8", 60).encode()
