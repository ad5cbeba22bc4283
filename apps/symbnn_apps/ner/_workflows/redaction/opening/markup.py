"""HTML and XML: the text, the attributes, and whatever comments, scripts and styles hold."""

import collections
import html
import json
import re
from collections.abc import Iterator
from xml.parsers import expat

from symbnn_apps._files.errors import InputError, note
from symbnn_apps.ner._sources.html_pages import REFERENCE, Node, nodes_of, readable_text
from symbnn_apps.ner._workflows.redaction.opening.grids import Grid
from symbnn_apps.ner._workflows.redaction.opening.records import json_spots
from symbnn_apps.ner._workflows.redaction.opening.spots import Spot, mapped_spot, spliced, spot
from symbnn_apps.ner._workflows.redaction.pieces import Kind, Opened
from symbnn_apps.ner._workflows.redaction.recognisers.keys import is_heading

_REFERENCES = re.compile(REFERENCE.removesuffix("?")), html.unescape
_ATTRIBUTE = re.compile(r"""([^\s/<>=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+)))?""")
_FOR_READERS = re.compile(r"alt|title|label|placeholder|summary|abbr|value|content|aria-label")
_STRUCTURAL = re.compile(r"style|xml.*|xsi:.*|d|points|viewbox|transform|coords")
_OF_HTML = re.compile(
    r"class|type|rel|role|lang|dir|charset|http-equiv|media|target|method|face|v?align|(bg)?color|"
    r"property|itemprop|itemtype|integrity"
)
_EMBEDDED = re.compile(r"(?i)\bdata:[\w/+.-]*(?:;[\w=-]+)*,(?:(?<=4,)[\w+/=%\s&#;]+|[^\s\"')>]+)")
_STYLE = re.compile(
    r"(?s)/\*(.*?)(?:\*/|\Z)|(url\([^)]*|\"[^\"]*\")|[^/u\"]+(?:u(?!rl\()[^/u\"]*)*|."
)
_PROGRAM = re.compile(r"(?i)module|importmap|script|json|babel|jsx")
_XML = re.compile(
    r"""(?s)<!--(?P<comment>.*?)-->|<!\[CDATA\[(?P<data>.*?)]]>|<\?xml\s.*?\?>"""
    r"""|<\?(?P<order>.*?)\?>|<(?P<sign>[!/]?)(?P<tag>[^\s/>]+)(?:[^>"']|"[^"]*"|'[^']*')*>|[^<]+"""
)
_DEEPEST = 2  # Of markup within comments and scripts.


def html_document(source: str, name: str) -> Opened[str]:
    """Opens a page."""
    source = _without_embedded(source, name)
    return spliced(source, _page_spots(source, 0, len(source), 0))


def xml_document(source: str, name: str) -> Opened[str]:
    """Opens XML. It is refused unless it is well formed, before and after."""

    def checked(text: str) -> str:
        def refuse_definitions(*declared: object) -> None:
            if declared[-1]:
                raise InputError(f"{name}: is XML with its own entities; expand them first")

        parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = refuse_definitions
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            raise InputError(f"{name}: cannot be redacted as well-formed XML: {error}") from None
        return text

    source = _without_embedded(checked(source), name)
    return spliced(source, _xml_spots(source)).then(checked)


def _without_embedded(source: str, name: str) -> str:
    source, count = _EMBEDDED.subn("data:,", source)
    if count:
        note(f"note: {name}: embedded files (data: addresses) are not read, and are left out")
    return source


def _xml_spots(source: str) -> Iterator[Spot]:
    path: list[str] = []
    for token in _XML.finditer(source):
        if token["tag"]:
            key = _named(source, token.end("tag"), token.end()) or token["tag"].rpartition(":")[2]
            yield spot(source, token.span("tag"), Kind.MARKUP)
            yield from _attributes(source, token.end("tag"), token.end(), (*path, key), Kind.PROSE)
            is_opening = not token["sign"] and not token[0].endswith("/>")
            path = path[:-1] if token["sign"] == "/" else path + [key] * is_opening
        elif token.lastgroup:
            keys = tuple(path) if token.lastgroup == "data" else ()
            yield spot(source, token.span(token.lastgroup), keys=keys)
        elif token[0][0] != "<":
            yield spot(source, token.span(), keys=tuple(path), escapes=_REFERENCES)


def _page_spots(source: str, start: int, end: int, depth: int) -> Iterator[Spot]:
    nodes = [
        node._replace(start=node.start + start, end=node.end + start)
        for node in nodes_of(source[start:end])
    ]
    yield from _readable(source, nodes)
    opening = ""  # The last tag that opened, which is a script's own when its content comes.
    for kind, tag, first, last in nodes:
        written = source[first:last]
        if kind in ("open", "close", "declaration"):
            opening, own = written, re.match(r"<[!/]?[a-zA-Z\d]*(?![^\s/>])|</?", written)
            key = _named(source, first, last)
            yield from _attributes(source, first + len(own[0] if own else ""), last, (key or tag,))
        elif kind == "style":
            for part in _STYLE.finditer(source, first, last):
                how = (Kind.MARKUP, Kind.PROSE, Kind.CODE)[part.lastindex or 0]
                yield spot(source, part.span(part.lastindex or 0), how)
        elif kind == "script" and _is_json(written):
            yield from json_spots(source, first, last)
        elif kind == "script" and _PROGRAM.search(opening.partition("type")[2] or "script"):
            yield spot(source, (first, last), Kind.CODE)
        elif kind != "text":  # A template or a comment: Word keeps the author's name in one.
            edge = re.match(r"<!--(?:\[if[^\]]*\]>)?|<!\[CDATA\[|<[!?]|", written)
            body = written.rstrip("->]?").removesuffix("<![endif")
            inner = first + len(edge[0] if edge else ""), first + len(body.removesuffix("[endif"))
            if depth < _DEEPEST:
                yield from _page_spots(source, inner[0], max(inner), depth + 1)
            else:
                yield spot(source, inner, escapes=_REFERENCES)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (RecursionError, ValueError):
        return False


def _readable(source: str, nodes: list[Node]) -> Iterator[Spot]:
    """Yields the text that a reader sees: the cells of each table, and what lies between."""
    prose: list[Node] = []
    stretches = [prose]
    tables: dict[int, list[list[list[Node]]]] = collections.defaultdict(list)
    inside: list[int] = []  # Where the open tables start.
    for node in nodes:
        if node.tag == "table":
            inside = [*inside, node.start] if node.kind == "open" else inside[:-1]
        if node.tag in ("table", "tr", "td", "th"):
            stretches.append(prose)
        if inside and node.kind == "open" and node.tag in ("tr", "td", "th"):
            rows = tables[inside[-1]]
            rows += [[]] if node.tag == "tr" or not rows else []
            if node.tag != "tr":
                stretches.append([])
                rows[-1].append(stretches[-1])
        stretches[-1].append(node)
    yield mapped_spot(readable_text(source, prose))
    for start, table in tables.items():
        cells = [[mapped_spot(readable_text(source, cell)) for cell in row] for row in table]
        grid = Grid([[cell.piece.text for cell in row] for row in cells[:200]], str(start))
        for number, row in enumerate(cells):
            yield from grid.placed(number, row)


def _named(source: str, start: int, end: int) -> str:
    """Returns what an element such as `<input name="surname">` is called."""
    named = re.search(
        r"""(?i)\s(?:name|key|itemprop)=["']?([\w. -]+?)(?:["'>]|\s\w+=)""", source[start:end]
    )
    return named[1] if named and is_heading(named[1]) else ""


def _attributes(
    source: str, start: int, end: int, keys: tuple[str, ...], usual: Kind = Kind.CODE
) -> Iterator[Spot]:
    for attribute in _ATTRIBUTE.finditer(source, start, end):
        name, group = attribute[1].lower(), attribute.lastindex or 1
        if group == 1 or "-" in name or usual == Kind.PROSE:
            yield spot(source, attribute.span(1), Kind.MARKUP)
        if group > 1:
            is_key = name in ("name", "key") and (
                attribute[group] == keys[-1] or usual == Kind.CODE
            )
            kind = Kind.PROSE if _FOR_READERS.fullmatch(name) else usual
            is_own = _STRUCTURAL.fullmatch(name) or (
                usual == Kind.CODE and _OF_HTML.fullmatch(name)
            )
            kind = Kind.MARKUP if is_own else Kind.HEADING if is_key else kind
            own = keys if name in ("value", "content") else (*keys, name)
            yield spot(source, attribute.span(group), kind, own, escapes=_REFERENCES)
