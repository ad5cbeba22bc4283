"""How both pages show users' text: its direction, its control characters, and excerpts."""

import regex

from symbnn_apps.ner._output.writers import visible

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]+")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}+")
# Overrides are not among these, since they can make a text look like another.
_DIRECTION_MARKS = regex.compile(r"([\u202a-\u202c\u2066-\u2069]+)")


def shown(text: str) -> str:
    """Returns `text` with control characters as escapes, except marks that a browser obeys."""
    pieces = _DIRECTION_MARKS.split(text) if not text.isascii() else [text]
    return "".join(piece if place % 2 else visible(piece) for place, piece in enumerate(pieces))


def direction(text: str) -> str:
    """Returns "rtl" if a third of the words run that way, as names often do not, or "ltr"."""
    backward = 0 if text.isascii() else len(_RIGHT_TO_LEFT.findall(text))
    return "rtl" if backward and 2 * backward >= len(_LEFT_TO_RIGHT.findall(text)) else "ltr"


def around(text: str, start: int, end: int, reach: int) -> tuple[str, str]:
    """Returns the whole words within `reach` characters before and after `text[start:end]`."""
    before, after = text[max(0, start - reach) : start], text[end : end + reach]
    if start > reach:
        before = "…" + before[before.find(" ") + 1 :]
    if end + reach < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return before, after
