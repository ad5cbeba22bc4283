"""Redacting an HTML page: its text, and the names that hide in its markup."""

import html
import re
import urllib.parse
from collections.abc import Iterator

import regex

from symbnn_apps.ner._sources.html_pages import (
    REFERENCE,
    Node,
    nodes_of,
    readable_text,
    with_references_read,
)
from symbnn_apps.ner._sources.mapped_text import MappedText, unescaped
from symbnn_apps.ner._workflows.redaction.editor import Role, Text, Unit, in_source
from symbnn_apps.ner._workflows.redaction.placeholders import Edit

LIMIT = "names may remain in links, scripts, styles and attributes that are not prose"

_ATTRIBUTE = re.compile(r"""(?<![^\s/>="'])([^\s/>=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_FOR_READERS = re.compile(r"alt|title|label|placeholder|summary|abbr|value|content|aria-label")
_STRUCTURAL = re.compile(
    r"class|style|type|rel|role|lang|xml.*|dir|charset|http-equiv|media|target|method|face|d|"
    r"v?align|(bg)?color|property|itemprop|itemtype|integrity"
)
_SETTINGS = re.compile(r"(?i)http-equiv|viewport|robots|generator|progid|color|og:(type|locale)")
_ATTRIBUTE_ESCAPE = re.compile(
    rf"{REFERENCE}|%[0-7][\da-fA-F]|(?:%[89a-fA-F][\da-fA-F]){{1,4}}|\\u[\da-fA-F]{{4}}"
)
_PROGRAM = re.compile(
    r"(?i)\s*(?:module|importmap|speculationrules|.*(?:script|json|babel|jsx).*)?"
)
_FULL_NAME = regex.compile(r"\p{Lu}(?:[\p{L}\p{M}]++|\.),? (?:\p{Ll}{1,3} ){0,2}\p{Lu}")
# A string or a comment. Capitalised words in a row are no code, even where a quotation mark in a
# regular expression hides that they are in a string.
_WORDS_IN_CODE = regex.compile(
    r"""(?<!\\)(?:"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)'|`((?:[^`\\]|\\.)*+)`)"""
    r"|(?<![^\s;{}>])(?://(.*)|/\*((?s:.*?))(?:\*/|\Z))"
    r"|\b(\p{Lu}\p{L}++(?: \p{Lu}[\p{L}-]++)+)"
)
_COMMENT_IN_STYLE = regex.compile(r"(?s)/\*(.*?)(?:\*/|\Z)")
_AFTER_NAMES_KEY = regex.compile(r'(?<="(?:\w*[Nn]ame|author)"\s*:\s*")')
_SCRIPT_ESCAPE = re.compile(r"\\u[\da-fA-F]{4}|\\x[\da-fA-F]{2}|\\.|\$\{[^{}]*\}")
_LINK = re.compile(r"\S*[/@]\S*")
_DEEPEST = 2  # Of markup within comments and scripts.

_Part = tuple[MappedText, Role]


def page_unit(source: str) -> Unit[list[Edit]]:
    """Returns a unit whose result is the edits to a page's source, in order."""
    parts = [part for part in _parts(source, 0, len(source), 0) if part[0].text.strip()]

    def finish(edits: list[list[Edit]]) -> list[Edit]:
        pairs = zip(parts, edits, strict=True)
        return sorted(e for (mapped, _), own in pairs for e in in_source(mapped, own, html.escape))

    return Unit([Text(mapped.text, role) for mapped, role in parts], finish)


def _parts(source: str, start: int, end: int, depth: int) -> Iterator[_Part]:
    nodes = [
        node._replace(start=node.start + start, end=node.end + start)
        for node in nodes_of(source[start:end])
    ]
    yield readable_text(source, nodes), Role.READ
    opening = ""  # The last tag that opened, which is a script's own when its content comes.
    for node in nodes:
        if node.kind == "open":
            opening = source[node.start : node.end]
            yield from _attributes(source, node)
        elif node.kind == "script" and _is_program(opening):
            yield from _words_in_code(source, node.start, node.end, _WORDS_IN_CODE)
        elif node.kind == "script":
            yield from _inner_markup(source, node.start, node.end, depth)
        elif node.kind == "style":
            yield from _words_in_code(source, node.start, node.end, _COMMENT_IN_STYLE)
        elif node.kind == "template":
            yield MappedText(with_references_read(source, node.start, node.end)), Role.READ
        elif node.kind == "comment":
            yield from _comment(source, node, depth)


def _is_program(tag: str) -> bool:
    """Tells a script of JavaScript or JSON from a template, or other text for readers."""
    types = (a[a.lastindex or 0] for a in _ATTRIBUTE.finditer(tag) if a[1].lower() == "type")
    return bool(_PROGRAM.fullmatch(next(types, "")))


def _comment(source: str, node: Node, depth: int) -> Iterator[_Part]:
    """Reads a comment as markup, which it often is: Word keeps the author's name in one."""
    opening = re.match(
        r"<!--\s*\[if[^\]]*\]>|<!(?:--)?\[(?:end)?if[^\]]*\]|<!\[CDATA\[|<\?xml[^>]*|<!--|<.",
        source[node.start : node.end],
    )
    start = node.start + len(opening[0] if opening else "")
    end = start + len(source[start : node.end].rstrip("->]?"))
    return _inner_markup(source, start, end, depth)


def _inner_markup(source: str, start: int, end: int, depth: int) -> Iterator[_Part]:
    if depth < _DEEPEST:
        yield from _parts(source, start, end, depth + 1)
    else:
        yield MappedText(with_references_read(source, start, end)), Role.READ


def _attributes(source: str, node: Node) -> Iterator[_Part]:
    is_meta = node.tag == "meta"
    attributes = list(_ATTRIBUTE.finditer(source, node.start, node.end))
    if is_meta and any(_SETTINGS.search(a[0]) for a in attributes if a[1].lower() != "content"):
        return
    for attribute in attributes:
        name, (start, end) = attribute[1].lower(), attribute.span(attribute.lastindex or 0)
        value = source[start:end]
        if _STRUCTURAL.fullmatch(name) or value.startswith("data:") or (is_meta and name == "name"):
            continue
        is_prose = _FOR_READERS.fullmatch(name) and not _LINK.fullmatch(value)
        mapped = MappedText(unescaped(source, start, end, _ATTRIBUTE_ESCAPE, _unquoted))
        is_read = is_prose or _FULL_NAME.search(mapped.text)
        role = Role.READ if len(mapped.text.split()) > 1 else Role.VALUE
        yield mapped, role if is_read else Role.CODE


def _unquoted(escape: str) -> str:
    if escape[0] == "\\":  # Of JSON in a data attribute.
        return _unescaped(escape)
    if escape[0] == "%":
        return urllib.parse.unquote(escape)
    return html.unescape(escape) if escape[-1] == ";" else escape  # As in ?a=1&copy=2.


def _words_in_code(source: str, start: int, end: int, places: regex.Pattern) -> Iterator[_Part]:
    for place in places.finditer(source, start, end):
        first, last = place.span(place.lastindex or 0)
        if not source.startswith("data:", first):
            mapped = MappedText(unescaped(source, first, last, _SCRIPT_ESCAPE, _unescaped))
            role = Role.VALUE if _AFTER_NAMES_KEY.match(source, first) else Role.CODE
            yield mapped, Role.READ if _FULL_NAME.search(mapped.text) else role


def _unescaped(escape: str) -> str:
    if escape[0] == "$":
        return "\n"  # No placeholder runs over a line's end, so the expression stays.
    if len(escape) > 2:
        return chr(int(escape[2:], 16))
    return " " if escape[1].isalpha() else escape[1]
