"""How both pages show users' text. Its direction is left to the browser."""

import unicodedata

import regex

from symbnn_apps.ner._output.writers import visible

_LINE_BREAK = regex.compile(r"[\v\f\x85\u2028\u2029]")
# Overrides are not among these, since they can make a text look like another.
_ESCAPED = regex.compile(r"[^\u202a-\u202c\u2066-\u2069]+")
_RIGHT_TO_LEFT = regex.compile(r"[\p{bc=R}\p{bc=AL}]")
_LETTER = r"(\p{bc=L})|(\p{bc=R})|(\p{bc=AL})|[\r\n]"
_FIRST_LETTER, _LAST_LETTER = regex.compile(_LETTER), regex.compile(_LETTER, regex.REVERSE)
_UNSEEN_LETTERS = ("", "\u200e", "\u200f", "\u061c")  # One for each group of `_LETTER`.
_NEARBY = 200
# Each takes the rest of a character that was cut, and of a short word.
_CUT_START, _CUT_END = regex.compile(r"\X(\S{0,12}\s+)?"), regex.compile(r"(?r)(\s+\S{0,12})?\X")


def shown(text: str) -> str:
    """Returns `text` with control characters as escapes, except those that a browser obeys."""
    return _ESCAPED.sub(lambda run: visible(run[0]), _LINE_BREAK.sub("\n", text))


def around(text: str, extent: slice, reach: int) -> tuple[str, str]:
    """Returns what lies within `reach` characters before and after `text[extent]`.

    A line that has lost its start keeps its direction, which a browser takes from its first letter.
    """
    start, end = extent.start, extent.stop
    before, after = text[:start], text[end:]
    if start > reach:
        cut = _CUT_START.match(text, start - reach, start).end()
        line = text.rfind("\n", 0, cut) + 1
        before = f"{_unseen_letter(_FIRST_LETTER, text, line, cut)}…{text[cut:start]}"
    if len(after) > reach:
        after = text[end : _CUT_END.match(text, end, end + reach).start()] + "…"
    return before, after


def after_label(text: str, end: int) -> str:
    """Returns what keeps a label beside the word that ends at `end`, without moving any word."""
    is_word = unicodedata.category(text[end - 1])[0] in "LMN"
    return _unseen_letter(_LAST_LETTER, text, max(0, end - _NEARBY), end) * is_word


def _unseen_letter(pattern: regex.Pattern, text: str, start: int, end: int) -> str:
    """Returns an invisible letter with the direction of the one found, where directions mix."""
    is_mixed = not text.isascii() and _RIGHT_TO_LEFT.search(text, start, end + _NEARBY)
    found = is_mixed and pattern.search(text, start, end)
    return _UNSEEN_LETTERS[found.lastindex or 0] if found else ""
