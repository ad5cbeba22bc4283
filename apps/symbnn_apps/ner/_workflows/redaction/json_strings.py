"""The strings of a JSON value, with the way back through their escapes."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from symbnn_apps.ner._sources.mapped_text import MappedText, unescaped

_TOKEN = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?|[{}]')
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")


class String(NamedTuple):
    """A key or a value, the keys that lead to it, and where it lies inside its quotes."""

    text: str
    path: tuple[str, ...]
    is_key: bool
    start: int
    end: int

    def mapped(self, source: str) -> MappedText:
        """Returns the text with its places in the source."""
        return MappedText(unescaped(source, self.start, self.end, _ESCAPE, _decoded))


def strings_in(source: str) -> Iterator[String]:
    """Yields every string of a valid JSON value, also those under a key that is given twice."""
    path: list[str] = []
    for token in _TOKEN.finditer(source):
        if token[0] == "{":
            path.append("")
        elif token[0] == "}":
            path.pop()
        else:
            text = _decoded(token[1])
            if token[2]:
                path[-1] = text
            yield String(text, tuple(path), bool(token[2]), *token.span(1))


def looks_like_json(opening: str) -> bool:
    """Tells whether a text opens as an object, or as a list of objects or strings, does."""
    return bool(re.match(r'\s*(?:\[\s*)?\{\s*"|\s*\[\s*"', opening))


def _decoded(written: str) -> str:
    return json.loads(f'"{written}"', strict=False) if "\\" in written else written
