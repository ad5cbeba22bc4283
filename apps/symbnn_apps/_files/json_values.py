"""JSON values from a stream, one at a time, carrying on past a broken one."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.source import MAX_RECORD_CHARACTERS

_LOOK_AHEAD = 200
_JSON = re.compile(
    r"""\s*((```|\#|//).*\n\s*){0,3}     # Not valid, but it is as JSON that it should be refused.
    (\[\s*)?\{\s*["'][^\n"']*["']\s*:  # An object, or an array of them.
    |\s*\[\s*(\]\s*\Z|\[\s*["\[])      # An empty array, or one of arrays.
    """,
    re.VERBOSE,
)
_GAP = re.compile(r"[\s\ufeff,]*")  # Files that were joined may each have had a BOM.
_LINE_END = re.compile(r"\r*\n|\r")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_ARRAY = re.compile(r'\[\s*(?:[\]{\["]|\Z)')
_AFTER_VALUE = re.compile(r"[ \t\ufeff,]*(?:[\r\n{]|\Z)")
_decode = json.JSONDecoder(strict=False).raw_decode


class Value(NamedTuple):
    """A value at the top of a file, or an item of an array there.

    Attributes:
        gap: The white space, commas and brackets before it.
        written: Its own characters. There are none if it is broken, or after the last value.
        value: What they mean.
        line: Where it starts.
        item: Its number among the arrays' items, or 0 outside an array.
        fault: A sentence that says where and why it is broken, or nothing.
    """

    gap: str
    written: str
    value: Any
    line: int
    item: int
    fault: str = ""


class _Unread:
    """The unread part of a text: `text[at:]`, and the chunks to come."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self.text, self.at = "", 0

    def widen(self) -> bool:
        """At least doubles the unread text, unless the end is reached."""
        pieces = [self.text[self.at :]]
        wanted = len(pieces[0])
        for chunk in self._chunks:
            pieces.append(chunk)
            if (wanted := wanted - len(chunk)) < 0:
                break
        if len(pieces) > 1:
            self.text, self.at = "".join(pieces), 0
        return len(pieces) > 1

    def ahead(self) -> str:
        """Returns the next few characters."""
        while len(self.text) - self.at < _LOOK_AHEAD and self.widen():
            pass
        return self.text[self.at : self.at + _LOOK_AHEAD]

    def take(self, length: int) -> str:
        """Reads so many characters."""
        self.at += length
        return self.text[self.at - length : self.at]

    def run(self, pattern: re.Pattern[str]) -> Iterator[str]:
        """Reads, in pieces, a run of the characters that a pattern repeats."""
        while match := pattern.match(self.text, self.at):
            yield self.take(len(match[0]))
            if self.at < len(self.text) or not self.widen():
                return


class _Broken(Exception):
    """Holds what is wrong with a value, and the characters before the fault."""


def is_json(opening: str) -> bool:
    """Tells whether a text that opens so is meant as JSON records."""
    return bool(_JSON.match(opening))


def json_values(chunks: Iterable[str]) -> Iterator[Value]:
    """Yields values that follow each other or lie in arrays, and last whatever gap ends the text.

    Memory holds one value. After a broken one, reading goes on at the next line or, where values
    are spread over indented lines, at the next value.
    """
    unread = _Unread(chunks)
    line, items, gap = 1, 0, ""
    in_array, may_open, was_broken = False, True, False
    while True:
        gap += _gap(unread)
        ahead = unread.ahead()
        if ahead.startswith("]") if in_array else may_open and _ARRAY.match(ahead):
            in_array = not in_array
            gap += unread.take(1)
            continue
        line += _line_ends(gap)
        if not ahead:
            fault = f"line {line} is not valid JSON: the file ends inside an array"
            yield Value(gap, "", None, line, items * in_array, fault * (in_array > was_broken))
            return
        items += in_array
        may_open &= in_array
        try:
            value, written = _next_value(unread, in_array)
        except _Broken as broken:
            cause, before = broken.args
            place = line + _line_ends(before) * in_array  # A cut line fails only on the next.
            fault = f"line {place} {cause}" + "; nothing more is read from that line" * in_array
            yield Value(gap, "", None, line, items * in_array, fault)
            lines, gap = _pass_over(unread, _indent(gap))
            line, was_broken = line + lines, True
        else:
            yield Value(gap, written, value, line, items * in_array)
            line, gap, was_broken = line + _line_ends(written), "", False


def _gap(unread: _Unread) -> str:
    pieces, size = [], 0
    for piece in unread.run(_GAP):
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_RECORD_CHARACTERS:
            raise InputError(
                f"JSON has white space over the limit of {MAX_RECORD_CHARACTERS:,} characters"
            )
    return "".join(pieces)


def _next_value(unread: _Unread, in_array: bool) -> tuple[Any, str]:
    while True:
        try:
            value, end = _decode(unread.text, unread.at)
            is_whole = in_array or _AFTER_VALUE.match(unread.text, end)
            cause, may_go_on = "" if is_whole else "Extra data", False
        except json.JSONDecodeError as error:
            cause, end = error.msg.removesuffix(" at").removesuffix(" starting"), error.pos
            may_go_on = cause == "Unterminated string"
        except (RecursionError, ValueError):
            raise _Broken("holds JSON too deep or large to read", "") from None
        if (len(unread.text) if may_go_on else end) - unread.at > MAX_RECORD_CHARACTERS:
            raise _Broken(f"is over the limit of {MAX_RECORD_CHARACTERS:,} characters", "")
        if (may_go_on or end + _LOOK_AHEAD > len(unread.text)) and unread.widen():
            continue
        if cause:
            raise _Broken(f"is not valid JSON: {cause}", unread.text[unread.at : end])
        return value, unread.take(end - unread.at)


def _pass_over(unread: _Unread, indent: int) -> tuple[int, str]:
    """Reads a broken value's lines, and returns how many ended and the gap that follows them."""
    is_spread = bool(re.match(r"\{[ \t]*[\r\n]", unread.ahead()))
    lines = 0
    while True:
        for _ in unread.run(_REST_OF_LINE):
            pass
        gap, ahead = _gap(unread), unread.ahead()
        if not is_spread or not ahead or (_indent(gap) <= indent and ahead[0] in "{]"):
            return lines, gap
        lines += _line_ends(gap)


def _line_ends(text: str) -> int:
    return len(_LINE_END.findall(text)) if "\r" in text else text.count("\n")


def _indent(gap: str) -> int:
    return len(gap) - len(gap.rstrip(" \t"))
