"""E-mail: every header, and every part as a file of its own. One that is unread is left out."""

import base64
import binascii
import codecs
import email.generator
import functools
import io
import mimetypes
import re
from collections.abc import Callable, Iterator, Sequence
from email.message import Message

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources import mail
from symbnn_apps.ner._workflows.redaction.folding import in_source
from symbnn_apps.ner._workflows.redaction.opening.mail_headers import open_headers
from symbnn_apps.ner._workflows.redaction.opening.records import Fail
from symbnn_apps.ner._workflows.redaction.opening.spots import rewritten, spliced, spot
from symbnn_apps.ner._workflows.redaction.opening.text import text_spots
from symbnn_apps.ner._workflows.redaction.pieces import (
    Kind,
    Opened,
    Piece,
    applied,
    in_address,
    together,
)

OpenFile = Callable[[Source, str], Opened[bytes]]

_LEFT_OUT = "[A part that could not be read was left out.]\n"
_NO_DATE = " Thu Jan  1 00:00:00 1970"


def mail_documents(
    source: Source, encoding: str, open_file: OpenFile, fail: Fail
) -> Iterator[Opened[bytes]]:
    """Yields each message. One whose headers cannot be read is reported and left out."""
    for letter in mail.letters(source):
        try:
            message = letter.parsed()
            parts = [_open_part(own, letter, encoding, open_file, fail) for own in message.walk()]
        except InputError as error:
            fail(InputError(f"{letter.where}: {error}; it is left out"))
            continue
        written = functools.partial(_written, message, letter)
        yield together([_envelope(letter), *parts], written, str(letter.number))


def _envelope(letter: mail.Letter) -> Opened[bytes]:
    """Opens the line `From SENDER DATE` that a mailbox has before each message."""
    lead, spots = letter.lead.decode(errors="surrogateescape"), []
    if line := re.search(r"From (\S+)(.*?)(?=\r?\n|\Z)", lead):
        sender, date = (spot(lead, line.span(group), Kind.CODE) for group in (1, 2))
        spots = [sender.then(in_address), rewritten(date, line.span(2), lambda _: _NO_DATE)]
    return spliced(lead, spots).then(lambda new: new.encode(errors="surrogateescape"))


def _written(message: Message, letter: mail.Letter, results: Sequence) -> bytes:
    out = io.BytesIO()
    out.write(results[0])  # The envelope. The parts have changed the message itself.
    policy = mail.AsWritten(linesep="\r\n" if re.match(rb"[^\n]*\r\n", letter.data) else "\n")
    email.generator.BytesGenerator(out, mangle_from_=False, policy=policy).flatten(message)
    if letter.lead.strip():  # In a mailbox, a blank line ends each message.
        out.write(policy.linesep.encode() * (not re.search(rb"\n\r?\n\Z", out.getvalue()[-3:])))
    return out.getvalue()


def _open_part(
    part: Message, letter: mail.Letter, encoding: str, open_file: OpenFile, fail: Fail
) -> Opened[None]:
    del part["content-length"], part["content-md5"]
    content = [_margin(part, name) for name in ("preamble", "epilogue") if getattr(part, name)]
    if not part.is_multipart():
        try:
            content.append(_content(part, encoding, open_file, letter.where))
        except InputError as error:
            what = mail.described(part, encoding)
            if part.get_content_maintype() == "text" and not part.get_filename():
                fail(InputError(f"{letter.where}: {error}; that part is left out"))
            else:
                note(f"note: {letter.where}: {what} cannot be read, and is left out")
            for name in {own for own in part if own.lower().startswith("content-")}:
                del part[name]
            part["Content-Type"] = "text/plain"
            part.set_payload(_LEFT_OUT)
    return together([open_headers(part, encoding), *content], lambda _: None)


def _margin(part: Message, name: str) -> Opened[None]:
    text = getattr(part, name).encode(errors="surrogateescape").decode(errors="ignore")
    piece = Piece(text, Kind.CODE if "MIME" in text else Kind.PROSE)
    return Opened([piece], lambda edits: setattr(part, name, _raw(applied(text, *edits).encode())))


def _content(part: Message, encoding: str, open_file: OpenFile, where: str) -> Opened[None]:
    kind = part.get_content_type()
    name = mail.file_name(part, encoding) or f"part{mimetypes.guess_extension(kind) or ''}"
    is_text = part.get_content_charset() or kind.startswith(("text/", "multipart/"))
    if not is_text or mail.part_bytes(part).startswith(b"\x1f\x8b"):
        document = open_file(Source(mail.part_bytes(part), name, encoding), where)
        return document.then(functools.partial(_put, part))
    text = mail.part_text(part, encoding).rstrip("\0")
    put = functools.partial(_put_text, part, text)
    if part.get_param("delsp") and (flowing := mail.unquoted_part(part, text)):
        unflowed = functools.partial(in_source, flowing)
        return spliced(text, (own.then(unflowed) for own in text_spots(flowing.text))).then(put)
    # The mark overrules any charset that the text itself names.
    name += ".html" * (kind == "text/html")
    document = open_file(Source(codecs.BOM_UTF8 + text.encode(errors="replace"), name), where)
    return document.then(lambda new: put(new.decode("utf-8-sig")))


def _put_text(part: Message, old: str, new: str) -> None:
    if new != old:
        if not new.isascii() or (part.get_content_charset() or "").startswith("utf"):
            part.set_param("charset", "utf-8", replace=True)
        _put(part, new.encode())


def _put(part: Message, data: bytes) -> None:
    written = mail.transfer_encoding(part)
    if written in ("", "7bit") and not data.isascii():
        del part["content-transfer-encoding"]
        part["Content-Transfer-Encoding"] = written = "quoted-printable"
    if written == "base64":
        data = base64.encodebytes(data)
    elif written == "quoted-printable":
        data = re.sub(rb"(?m)^From ", b"From=\n ", binascii.b2a_qp(data))
    part.set_payload(_raw(data))


def _raw(data: bytes) -> str:
    return data.decode("ascii", "surrogateescape")
