"""Text that was decoded from a source, with the way back to the source's offsets."""

import bisect
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping

from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.tokenizer import passages_from_text

Piece = tuple[str, int, int]
"""Characters, and where the source starts and ends that they stand for."""


def unescaped(
    source: str, start: int, end: int, escapes: re.Pattern[str], decode: Callable[[str], str]
) -> Iterator[Piece]:
    """Yields `source[start:end]`, with each match of `escapes` decoded as a piece of its own."""
    for escape in escapes.finditer(source, start, end):
        if (decoded := decode(escape[0])) != escape[0]:
            yield source[start : escape.start()], start, escape.start()
            yield decoded, *escape.span()
            start = escape.end()
    yield source[start:end], start, end


class MappedText:
    """Pieces joined as `text`. One that is as long as its source maps character by character."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        texts = []
        self._edges, self._starts, self._ends = array("q", [0]), array("q"), array("q")
        for text, start, end in pieces:
            if text:
                texts.append(text)
                self._edges.append(self._edges[-1] + len(text))
                self._starts.append(start)
                self._ends.append(end)
        self.text = "".join(texts)

    def stretches(self, start: int, end: int) -> list[tuple[int, int]]:
        """Returns the parts of the source that give `text[start:end]`, without markup between."""
        found: list[tuple[int, int]] = []
        edges = self._edges
        for piece in range(bisect.bisect_right(edges, start) - 1, bisect.bisect_left(edges, end)):
            first, last = self._starts[piece], self._ends[piece]
            if last - first == edges[piece + 1] - edges[piece]:
                first += max(0, start - edges[piece])
                last -= max(0, edges[piece + 1] - end)
            if found and found[-1][1] == first:
                first = found.pop()[0]
            if first < last:
                found.append((first, last))
        return found


def passages_over(source: str, mapped: MappedText) -> Iterator[Passage]:
    """Yields the passages of a `mapped` text with the characters and offsets of its source."""
    if mapped.text == source:
        yield from passages_from_text([source])
        return
    begin, passages = 0, [*passages_from_text([mapped.text])]
    for own in passages:
        placed = [mapped.stretches(*token) for token in zip(own.starts, own.ends, strict=True)]
        starts, ends = [parts[0][0] for parts in placed], [parts[-1][1] for parts in placed]
        end = len(source) if own is passages[-1] else max([begin, *ends])
        yield own._replace(text=source[begin:end], offset=begin, starts=starts, ends=ends)
        begin = end


class MappedDocument(Document):
    """A decoded text whose entities are given as they stand in its source."""

    def __init__(
        self, id: str, source: str, mapped: MappedText, keys: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(id, passages_from_text([mapped.text]), keys)
        self._source = source
        self._mapped = mapped

    def locate(self, passage: Passage, first: int, end: int) -> tuple[int, int, str]:
        stretches = self._mapped.stretches(passage.starts[first], passage.ends[end - 1])
        start, stop = stretches[0][0], stretches[-1][1]
        return start, stop, self._source[start:stop]
