"""Redacting e-mail: headers, every alternative and forwarded message, and attachments of text."""

import base64
import binascii
import email.generator
import email.header
import email.utils
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from email.message import Message

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources import mail
from symbnn_apps.ner._workflows.redaction import in_html
from symbnn_apps.ner._workflows.redaction.editor import Editor, Role, Text, Unit, applied
from symbnn_apps.ner._workflows.redaction.placeholders import Edit

_LIMIT = "names may remain in addresses and technical headers"
_ADDRESSES = re.compile(
    r"(resent-|x-original-)?(from|sender|to|cc|bcc)|(mail-)?reply-to|(disposition-notification|"
    r"return-receipt|mail-followup)-to"
)
_PROSE = re.compile(
    r"subject|comments|keywords|summary|organi[sz]ation|thread-topic|content-description|"
    r"x-(from|to|cc|bcc|.*(name|author|subject))"
)
_KEPT = re.compile(
    r"content-(type|disposition|transfer-encoding|length|language)|mime-version|(resent-)?date"
)
_FULL_NAME = re.compile(r"(?:[A-Z][^\W\d_]+\.?,? ){1,3}[A-Z][^\W\d_]+")
_NO_DISPLAY_NAME = re.compile(r'(<[^<>]*>|(?<![^\s,;"<>])[^\s,;"<>]*[@:][^\s,;"<>]*|[,;"])')
_EXTENSION = re.compile(r"\.(?:[a-z\d]{1,5}|[A-Z\d]{1,4})\Z")
_FILE_NAMES = (("content-disposition", "filename"), ("content-type", "name"))

_Change = Unit[None]  # It edits a message in place.


def mail_units(
    source: Source, encoding: str, editor: Editor, fail: Callable[[InputError], None]
) -> Iterator[Unit[bytes]]:
    """Yields a unit for each message. One that cannot be read whole is reported and left out."""
    editor.say_once(source.name, _LIMIT)
    for letter in mail.letters(source):
        try:
            message = letter.parsed()
            changes = list(_changes(message, letter, encoding))
        except InputError as error:
            fail(InputError(f"{letter.where}: {error}; it is left out"))
            continue
        if any(part.get_content_type() == "text/html" for part in message.walk()):
            editor.say_once(source.name, in_html.LIMIT)
        yield _message_unit(letter, message, changes)


def _message_unit(letter: mail.Letter, message: Message, changes: Sequence[_Change]) -> Unit[bytes]:
    def finish(edits: list[list[Edit]]) -> bytes:
        lead, *rest = edits
        if not any(edits):
            return letter.lead + letter.data
        left = iter(rest)
        for change in changes:
            if any(own := list(itertools.islice(left, len(change.texts)))):
                change.finish(own)
        del message["content-length"]
        line_end = "\r\n" if letter.data.partition(b"\n")[0].endswith(b"\r") else "\n"
        out = io.BytesIO()
        policy = mail.AsWritten(linesep=line_end)
        email.generator.BytesGenerator(out, mangle_from_=False, policy=policy).flatten(message)
        return _to_bytes(applied(envelope, _bare(lead))) + out.getvalue()

    envelope = letter.lead.decode(errors="surrogateescape")
    sender = re.match(r"(?s).*?From \S*", envelope)  # The date that follows stays.
    texts = [Text(sender[0].replace("From ", "     ") if sender else "", Role.CODE)]
    return Unit(texts + [text for change in changes for text in change.texts], finish)


def _changes(part: Message, letter: mail.Letter, encoding: str) -> Iterator[_Change]:
    is_opaque = part.get_content_maintype() not in ("text", "multipart", "message")
    if is_opaque:
        note(f"note: {letter.where}: {mail.described(part, encoding)} is not read, and stays")
    elif not part.is_multipart():
        yield _body(part, mail.part_text(part, encoding), encoding)
    for place, (name, value) in enumerate(part.raw_items()):
        if not _KEPT.fullmatch(name.lower()):
            yield _header(part, place, name.lower(), value, encoding)
    for header, parameter in _FILE_NAMES:
        if (written := part.get_param(parameter, header=header)) is not None:
            name = mail.header_text(email.utils.collapse_rfc2231_value(written), encoding)
            yield _file_name(part, header, parameter, name)
    for margin in ("preamble", "epilogue"):
        if getattr(part, margin):
            yield _margin(part, margin)
    for child in [] if is_opaque else mail.children(part):
        yield from _changes(child, letter, encoding)


def _body(part: Message, text: str, encoding: str) -> _Change:
    is_page = part.get_content_subtype() == "html"
    unit = in_html.page_unit(text) if is_page else Unit([Text(text)], lambda edits: edits[0])

    def finish(edits: list[list[Edit]]) -> None:
        data = applied(text, unit.finish(edits)).encode(mail.charset_of(part, encoding), "replace")
        if mail.transfer_encoding(part) == "base64":
            ending = re.search(r"\s*\Z", str(part.get_payload())[-100:])
            data = base64.encodebytes(data).rstrip() + (ending[0] if ending else "").encode()
        elif mail.transfer_encoding(part) == "quoted-printable":
            data = re.sub(rb"(?m)^From ", b"From=\n ", binascii.b2a_qp(data))
        part.set_payload(data.decode("ascii", "surrogateescape"))

    return Unit(unit.texts, finish)


def _header(part: Message, place: int, name: str, value: str, encoding: str) -> _Change:
    text = mail.header_text(value, encoding)
    if _ADDRESSES.fullmatch(name) and (pairs := _addresses(value, encoding)):
        return _address_header(part, place, text, pairs)
    if _ADDRESSES.fullmatch(name):
        return _loose_address_header(part, place, text)
    is_read = _PROSE.fullmatch(name) or _FULL_NAME.fullmatch(text)
    if is_read or "=?" in value or not value.isascii():
        return Unit([Text(text)], lambda edits: _put(part, place, applied(text, edits[0])))
    return Unit([Text(value, Role.CODE)], lambda e: _put(part, place, applied(value, _bare(e[0]))))


def _addresses(value: str, encoding: str) -> list[tuple[str, str]]:
    """Returns each display name and address, or nothing if the header is malformed."""
    value = re.sub(r"[\r\n]", "", value)
    pairs = [pair for pair in email.utils.getaddresses([value]) if any(pair)]
    if not all("@" in address for _, address in pairs):
        return []
    return [
        (mail.header_text(name, encoding), mail.header_text(own, encoding)) for name, own in pairs
    ]


def _address_header(part: Message, place: int, whole: str, pairs: list[tuple[str, str]]) -> _Change:
    """Writes a changed header from its addresses alone, so no group's name or comment is left."""

    def finish(edits: list[list[Edit]]) -> None:
        written = []
        for (name, address), own, its in zip(pairs, edits[1::2], edits[2::2], strict=True):
            name = applied(name, _bare(own) if "@" in name else own)
            address = applied(address, _bare(its))
            shown = email.utils.formataddr((" ".join(name.split()), "")).removesuffix(" <>")
            written.append(f"{shown} <{address}>" if name else address)
        _replace(part, place, ",\n ".join(written))

    texts = [Text(whole, Role.CODE)]
    for name, address in pairs:
        texts += [Text(name, Role.CODE if "@" in name else Role.PERSON), Text(address, Role.CODE)]
    return Unit(texts, finish)


def _loose_address_header(part: Message, place: int, text: str) -> _Change:
    """Takes what is no address as a name, as in Outlook's `To: Lee, Ann; Bo Ek </O=…>`."""
    pieces = _NO_DISPLAY_NAME.split(text)
    texts = [Text(own, Role.CODE if n % 2 else Role.PERSON) for n, own in enumerate(pieces)]

    def finish(edits: list[list[Edit]]) -> None:
        safe = (_bare(own) if n % 2 else own for n, own in enumerate(edits))
        _put(part, place, "".join(map(applied, pieces, safe)))

    return Unit(texts, finish)


def _file_name(part: Message, header: str, parameter: str, name: str) -> _Change:
    def finish(edits: list[list[Edit]]) -> None:
        new = applied(name, edits[0])
        part.set_param(
            parameter, new, header, charset=None if new.isascii() else "utf-8", replace=True
        )

    stem = _EXTENSION.sub("", name)
    return Unit([Text(re.sub(r"[_.+-]", " ", stem), is_compact=True)], finish)


def _margin(part: Message, margin: str) -> _Change:
    text = getattr(part, margin)
    role = Role.CODE if "MIME" in text else Role.READ  # "This is a message in MIME format."
    return Unit([Text(text, role)], lambda edits: setattr(part, margin, applied(text, edits[0])))


def _put(part: Message, place: int, text: str) -> None:
    if text.isascii() and not re.search(r"[\r\n](?![\n \t])|=\?|[^\n]{900}", text):
        _replace(part, place, text)
    else:
        _replace(part, place, email.header.Header(text, "utf-8", 60).encode())


def _replace(part: Message, place: int, value: str) -> None:
    """Changes one header where it stands. `replace_header` reaches only the first of a name."""
    headers = list(part.raw_items())
    headers[place] = headers[place][0], value
    for name in {name for name, _ in headers}:
        del part[name]
    for name, own in headers:
        part.set_raw(name, own)


def _bare(edits: list[Edit]) -> list[Edit]:
    """Drops the placeholders' brackets, which an address may not have."""
    return [(start, end, re.sub(r"\W", "", new, flags=re.A)) for start, end, new in edits]


def _to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
