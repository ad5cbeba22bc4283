"""The text of an HTML page as a reader sees it, and where everything else in the page lies."""

import html
import itertools
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import NamedTuple

from symbnn_apps.ner._sources.mapped_text import MappedText, Piece, unescaped

_BLOCKS = (
    "address article aside blockquote body button caption center dd details dialog dir div dl dt "
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe "
    "legend li main menu nav noscript ol optgroup option p pre section select summary svg table "
    "tbody td text textarea tfoot th thead title tr ul"
)
# What an element's edge puts between words. A footnote's number is no part of the name before it.
_BREAKS = {
    **dict.fromkeys(_BLOCKS.split(), "\n\n"),
    **dict.fromkeys(["img", "input", "label", "rt", "sup"], " "),
    "br": "\n",
}
_CODE = ("script", "style")
_KEEPS_LINES = ("pre", "textarea")

REFERENCE = r"&(?:#[0-9]{1,20}|#[xX][0-9a-fA-F]{1,20}|[A-Za-z][A-Za-z0-9]{0,31});?"
_REFERENCES = re.compile(REFERENCE)
_WHITE = " \t\r\n\f"
_REFERENCES_AND_SPACE = re.compile(rf"{REFERENCE}|[{_WHITE}]{{2,}}|[\t\r\n\f]")


class Node(NamedTuple):
    """A stretch of a page.

    `kind` is "text", "open" or "close" for a tag, "comment", "declaration", or the content of a
    "script", "style" or "template".
    """

    kind: str
    tag: str
    start: int
    end: int


class _Splitter(HTMLParser):
    """Lists what starts where."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self._lines = [0, *(match.end() for match in re.finditer("\n", source))]
        self.marks: list[tuple[str, str, int]] = []
        self.feed(source)
        self.close()

    def _mark(self, kind: str, tag: str = "") -> None:
        line, column = self.getpos()
        if kind != "text" or not self.marks or self.marks[-1][0] != "text":
            self.marks.append((kind, tag, self._lines[line - 1] + column))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._mark("open", tag)
        # The parser says nothing of a script that is never closed.
        self.marks.append(("text", "", self.marks[-1][2] + len(self.get_starttag_text() or "")))

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self._mark("open", tag if tag in _BREAKS and tag not in _KEEPS_LINES else "")

    def handle_endtag(self, tag: str) -> None:
        self._mark("close", tag)

    def handle_data(self, data: str) -> None:
        self._mark("text")

    def handle_comment(self, data: str) -> None:
        self._mark("comment")

    unknown_decl = handle_pi = handle_comment

    def handle_decl(self, decl: str) -> None:
        self._mark("declaration")

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Reads `<![…>` as a comment, as browsers do. Older Pythons fail on unknown ones."""
        return self.parse_bogus_comment(i)


def nodes_of(source: str) -> list[Node]:
    """Cuts a page into its tags and what lies between them."""
    marks = _Splitter(source).marks
    nodes, code, templates = [], "", 0
    for (kind, tag, start), (_, _, end) in itertools.pairwise([*marks, ("", "", len(source))]):
        if kind == "text":
            kind = code or ("template" if templates else kind)
        else:
            code = tag if kind == "open" and tag in _CODE else ""
            if tag == "template":
                templates = max(0, templates + (1 if kind == "open" else -1))
        if start < end:
            nodes.append(Node(kind, tag, start, end))
    return nodes


def readable_text(source: str, nodes: list[Node]) -> MappedText:
    """Returns the title and the body's text, with a blank line between blocks."""
    return MappedText(_readable_pieces(source, nodes))


def _readable_pieces(source: str, nodes: list[Node]) -> Iterator[Piece]:
    kept_lines, has_begun = 0, False
    gap: Piece | None = None  # The white space that is due before the next word.
    last_letter, has_closed, is_sibling = "", False, False  # The flags are of tags since then.
    for kind, tag, start, end in nodes:
        has_closed |= kind == "close"
        is_sibling |= has_closed and kind == "open"
        if tag in _KEEPS_LINES:
            kept_lines = max(0, kept_lines + (1 if kind == "open" else -1))
        if edge := _BREAKS.get(tag):
            due = gap[0] if gap else ""
            gap = "\n\n" if edge == due == "\n" else max(edge, due, key=_strength), start, start
        if kind != "text":
            continue
        first, last = start, end
        if not kept_lines:
            first = end - len(source[start:end].lstrip(_WHITE))
            last = first + len(source[first:end].rstrip(_WHITE))
        if start < first:
            gap = gap or (" ", start, first)
        if first < last:
            if not gap and is_sibling and _are_apart(last_letter, source[first]):
                gap = "\n\n", first, first
            last_letter, has_closed, is_sibling = source[last - 1], False, False
            if gap and has_begun:
                yield gap
            yield from _decoded(source, first, last, kept_lines > 0)
            gap, has_begun = (" ", last, end) if last < end else None, True


def _are_apart(last: str, first: str) -> bool:
    """Tells elements that only a style sheet parts, as in a menu, from two halves of a word."""
    return first.isupper() and (last.islower() or last.isdigit())


def _strength(gap: str) -> tuple[int, int]:
    return gap.count("\n"), len(gap)


def _decoded(source: str, start: int, end: int, keeps_lines: bool) -> Iterator[Piece]:
    """Yields `source[start:end]`, with `&uuml;` as ü and perhaps any white space as one space."""

    def decode(escape: str) -> str:
        return html.unescape(escape) if escape[0] == "&" else " "

    escapes = _REFERENCES if keeps_lines else _REFERENCES_AND_SPACE
    for text, first, last in unescaped(source, start, end, escapes, decode):
        # A reference that lacks its semicolon is parted from the letters after it: `&nbspAnn`.
        rest = len(text) - 1
        if 0 < rest < last - first - 1 and source.endswith(text[1:], first, last):
            yield text[0], first, last - rest
            text, first = text[1:], last - rest
        yield text, first, last
