"""The headers and texts of e-mail as documents."""

import collections
import contextlib
import re
from collections.abc import Callable, Iterator
from email.message import Message

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources import mail
from symbnn_apps.ner._sources.html_pages import nodes_of, readable_text
from symbnn_apps.ner._sources.mapped_text import MappedDocument, passages_over
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.tokenizer import passages_from_text

_TAGGED_HEADERS = ("from", "to", "cc", "bcc", "subject")
_STILL_ENCODED = re.compile(
    r"(?im)^content-transfer-encoding: *(base64|quoted)|^(?:[a-z\d+/]{60,80}\r?\n){2}|^begin \d{3} "
)


def mail_documents(source: Source, fail: Callable[[InputError], None]) -> Iterator[Document]:
    """Yields a document for each header and text of each message. `fail` hears of bad ones."""
    encoding = "utf-8" if source.mark else source.codec
    for letter in mail.letters(source):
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
            keys: dict[str, object] = {
                "id": id,
                "part": name if times[name] == 1 else f"{name} {times[name]}",
            }
            try:
                if isinstance(piece, str):
                    if (text := mail.header_text(piece, encoding)).strip():
                        yield Document(source.path, passages_from_text([text]), keys)
                elif (text := _text(piece, encoding, letter.where)).strip():
                    yield _document(source.path, piece, text, keys)
            except InputError as error:
                fail(InputError(f"{letter.where}: {error}"))


def _text(part: Message, encoding: str, where: str) -> str:
    """Returns a part's text. One that neither is nor claims to be text gets only a note."""
    claims_text = part.get_content_maintype() in ("text", "multipart")
    with contextlib.suppress(*[] if claims_text else [InputError]):
        text = mail.part_text(part, encoding)
        if claims_text or "\0" not in text:
            if _STILL_ENCODED.search(text):
                note(f"note: {where}: has encoded data outside any proper part, which is not read")
            return text
    note(f"note: {where}: {mail.described(part, encoding)} is not read")
    return ""


def _document(path: str, part: Message, text: str, keys: dict[str, object]) -> Document:
    if mail.is_page(part):
        return MappedDocument(path, text, readable_text(text, nodes_of(text)), keys)
    return Document(path, passages_over(text, mail.unquoted_part(part, text)), keys)


def _pieces(part: Message, is_message: bool = True) -> Iterator[tuple[str, str | Message]]:
    """Yields the headers and the parts to tag, in order, each with its name in the output."""
    for name in _TAGGED_HEADERS if is_message else ():
        if values := part.get_all(name):
            yield name, ", ".join(values)
    inner = mail.children(part)
    if not inner:
        yield "attachment" if part.get_content_disposition() == "attachment" else "body", part
    elif part.get_content_subtype() == "alternative":  # An invitation says more than its body.
        best = max(inner, key=_worth)
        inner = [own for own in inner if own is best or own.get_content_subtype() == "calendar"]
    for child in inner:
        yield from _pieces(child, part.get_content_maintype() == "message")


def _worth(alternative: Message) -> int:
    """Counts words, and plain text's twice: it wins unless it only points to the HTML."""
    words = 0
    for part in alternative.walk():
        if weight := {"text/plain": 2, "text/html": 1}.get(part.get_content_type()):
            with contextlib.suppress(InputError):
                text = mail.part_bytes(part).decode("latin-1")
                text = readable_text(text, nodes_of(text)).text if mail.is_page(part) else text
                words += weight * len(text.split())
    return words
