"""The line-based output formats. None lets a control character through."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from symbnn_apps._files.errors import printable
from symbnn_apps.ner._corpora.conll.rows import DOCUMENT_MARKER
from symbnn_apps.ner._corpora.schemes import OUTSIDE, to_tags
from symbnn_apps.ner._model.results import Entity, Tagged
from symbnn_apps.ner._sources.inputs import Failure
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.spelling import unglued

SURE, DOUBTFUL = 0.9, 0.6  # Confidences at which the colour changes.

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CARRIAGE_RETURN = re.compile(r"\r\n?")
_GREEN, _YELLOW, _RED, _DIM, _PLAIN = (f"\x1b[{code}m" for code in ("1;32", "1;33", "1;31", 2, 0))
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def visible(text: str) -> str:
    """Returns `text` with its line ends and tabs, and other control characters as escapes."""
    return _CONTROL.sub(lambda match: printable(match[0]), _CARRIAGE_RETURN.sub("\n", text))


def json_lines(records: Iterable[dict[str, object]]) -> str:
    """Returns a line for each record, with control characters as escapes."""
    lines = "".join(_to_json(record) + "\n" for record in records)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)


def marked_up(
    tagged: Tagged, plain: Callable[[str], str], mark: Callable[[Entity, str, slice], str]
) -> str:
    """Returns a passage with `mark` applied to each entity's extent and `plain` to the rest."""
    passage = tagged.passage
    pieces, position = [], 0
    for span, entity in zip(tagged.spans, tagged.entities, strict=True):
        extent = passage.extent(span.start, span.end)
        pieces += [plain(passage.text[position : extent.start]), mark(entity, passage.text, extent)]
        position = extent.stop
    return "".join([*pieces, plain(passage.text[position:])])


class Writer:
    """Turns tagged passages into output."""

    def passage(self, tagged: Tagged) -> str:
        """Returns the output for the next passage."""
        raise NotImplementedError

    def disclose(self, filters: Sequence[str], failures: Sequence[Failure]) -> None:
        """Learns what the output lacks, which matters where it is read apart from the command."""

    def finish(self) -> Iterator[str]:
        """Yields whatever follows the last passage."""
        return iter(())


class JsonLines(Writer):
    """A JSON object on a line for each entity, or for each token if the passage has them."""

    def passage(self, tagged: Tagged) -> str:
        name, keys = tagged.document.id, tagged.document.keys
        items = tagged.tokens or tagged.entities
        return json_lines({"file": name, **item._asdict(), **keys} for item in items)


class Conll(Writer):
    """A token, a tab and an IOB2 tag on each line, with a marker between documents."""

    def __init__(self) -> None:
        self._section: int | None = None

    def passage(self, tagged: Tagged) -> str:
        passage = tagged.passage
        is_new = passage.offset == 0 or passage.section != self._section
        lines = (
            [f"{DOCUMENT_MARKER}\t{OUTSIDE}\n\n"] if is_new and self._section is not None else []
        )
        self._section = passage.section
        rows = [*_rows(passage, to_tags(tagged.spans, len(passage.tokens)))]
        first = 0
        for length in passage.lengths:
            lines += [*rows[first : first + length], "\n"]
            first += length
        return visible("".join(lines))


def _rows(passage: Passage, tags: Sequence[str]) -> Iterator[str]:
    """Yields each token's line. The pieces of a token that a file gave share one, at the last."""
    first = 0
    for end, token in enumerate(passage.tokens, 1):
        is_inner = end < len(tags)
        if passage.is_given and is_inner and passage.ends[end - 1] == passage.starts[end]:
            yield ""
            continue
        word = passage.text[passage.extent(first, end)] if passage.is_given else unglued(token)
        yield f"{word}\t{next((t for t in tags[first:end] if t != OUTSIDE), OUTSIDE)}\n"
        first = end


class Terminal(Writer):
    """The text itself, with each entity as [words TYPE confidence]."""

    def __init__(self, *, colour: bool, headings: bool) -> None:
        self._colour = colour
        self._headings = headings
        self._line_is_open = False

    def passage(self, tagged: Tagged) -> str:
        opening = ""
        if tagged.passage.offset == 0:
            is_headed = self._headings or bool(tagged.document.keys)
            heading = f"==> {printable(tagged.document.name)} <==\n" * is_headed
            opening = "".join(self.finish()) + heading
        text = marked_up(tagged, visible, self._mark)
        self._line_is_open = not text.endswith("\n")
        return opening + text

    def finish(self) -> Iterator[str]:
        yield "\n" * self._line_is_open

    def _mark(self, entity: Entity, text: str, extent: slice) -> str:
        words, verdict = visible(text[extent]), f"{printable(entity.label)} {entity.confidence:.2f}"
        if not self._colour:
            return f"[{words} {verdict}]"
        colour = _YELLOW if entity.confidence >= DOUBTFUL else _RED
        colour = _GREEN if entity.confidence >= SURE else colour
        return f"{colour}[{words}{_PLAIN} {_DIM}{verdict}{_PLAIN}{colour}]{_PLAIN}"
