"""Turning bytes into text. A byte order mark wins over any other word on the encoding."""

import codecs
import re

from w3lib.encoding import read_bom, resolve_encoding, to_unicode

from symbnn_apps._files.errors import InputError

_UNDECODED = re.compile("[\udc80-\udcff]")
_NO_CHANCE = re.compile(r"[A-Za-z0-9][^\0-\x7f]|[^\0-\x7f][A-Za-z0-9]|[^\0-\x7f]{4}")
_UTF_32 = {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"}


def mark_and_codec(head: bytes, encoding: str) -> tuple[bytes, str]:
    """Returns the byte order mark that opens some bytes, if any, and the codec of the rest."""
    if head[:4] in _UTF_32:  # Browsers do not know it.
        return head[:4], _UTF_32[head[:4]]
    codec, mark = read_bom(head)
    return (mark, codec) if mark and codec else (b"", encoding)


def decode_as_browser(data: bytes, charset: str) -> str:
    """Returns a page or a part of a message as text, without its byte order mark.

    Charsets hold what their writers really put in them, which is more than Python's codecs read:
    Latin-1 is all of Windows-1252, and gb2312 all of GB18030. A name is often stale, so
    UTF-8 wins where it reads the bytes as fewer characters: `ë`, and not `Ã«`. It wins a tie too,
    unless all that it reads may be short Chinese or Korean words, which can be UTF-8 by chance.

    Raises:
        InputError: The charset is unknown, or the bytes are not in it. The message has no subject.
    """
    mark, charset = mark_and_codec(data, charset)
    data = data[len(mark) :]
    try:
        if resolve_encoding(charset) in (None, "replacement"):  # Mail has some that pages lack.
            text = data.decode(charset)
        elif "\ufffd" in (text := to_unicode(data, charset)):
            text = data.decode(resolve_encoding(charset) or charset)
    except UnicodeError:
        raise InputError(f"is not {charset} text") from None
    except (LookupError, ValueError):
        raise InputError(f"is in the unknown charset {charset!r}") from None
    as_utf_8 = data.decode(errors="surrogateescape")
    is_likelier = len(as_utf_8) < len(text) or _NO_CHANCE.search(as_utf_8)
    return as_utf_8 if is_likelier and not is_undecoded(as_utf_8) else text


def is_undecoded(text: str) -> bool:
    """Tells whether text that was read leniently held bytes that are not in the encoding."""
    return not text.isascii() and bool(_UNDECODED.search(text))
