"""Reading a reply through its `> ` marks, and flowed text (RFC 3676) through its soft breaks."""

import re
from collections.abc import Iterator

from symbnn_apps.ner._sources.mapped_text import MappedText, Piece

_LINE = re.compile(r"(?P<marks> {0,3}>(?: ?>)* ?|)(?P<words>[^\r\n]*)(?P<end>\r*\n|\r|)")


def unquoted(text: str, *, flowed: bool = False, deletes_space: bool = False) -> MappedText:
    """Returns a text without the marks that open its lines, and with a blank line between writers.

    Args:
        text: Any plain text.
        flowed: Whether a line that ends in a space goes on in the next.
        deletes_space: Whether that space is only there to say so.
    """
    if not flowed and ">" not in text:
        return MappedText([(text, 0, len(text))])
    return MappedText(_pieces(text, flowed, deletes_space))


def _pieces(text: str, flowed: bool, deletes_space: bool) -> Iterator[Piece]:
    line = _LINE.match(text)
    while line and line[0]:
        following = _LINE.match(text, line.end())
        assert following
        words, (start, end) = line["words"], line.span("words")
        has_one_writer = line["marks"].count(">") == following["marks"].count(">")
        if flowed and has_one_writer and following["words"] and _goes_on(words):
            yield words[: len(words) - deletes_space], start, end - deletes_space
        else:
            yield words + line["end"], start, line.end()
            if not has_one_writer and words.strip() and following["words"].strip():
                yield line["end"], line.end(), line.end()
        line = following


def _goes_on(words: str) -> bool:
    return words.endswith(" ") and words != "-- "  # That line opens a signature.
