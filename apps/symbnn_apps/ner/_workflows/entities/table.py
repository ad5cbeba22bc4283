"""From tagged passages to a table with a row for each person, place or organisation."""

from collections.abc import Iterable, Iterator, Sequence

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._model.results import Tagged
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._output.rows import separated
from symbnn_apps.ner._output.writers import Writer, json_lines
from symbnn_apps.ner._tagger import Tagger
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.spelling import unglued
from symbnn_apps.ner._workflows.entities.names import title_before
from symbnn_apps.ner._workflows.entities.register import EntityRow, Register
from symbnn_core.checks import between

_NO_NAMES = {"DATE", "TIME", "MONEY", "PERCENT", "ADDRESS", "CARDINAL", "ORDINAL", "QUANTITY"}


def entities(
    texts: Iterable[str],
    tagger: Tagger | PathLike | None = None,
    *,
    labels: Sequence[str] | None = None,
    min_confidence: float = 0.0,
) -> list[EntityRow]:
    """Returns a row for each person, place or organisation, as `symbnn ner entities` does.

    Args:
        texts: The documents, which are read lazily.
        tagger: The tagger, or its name or file. The default is the bundled one.
        labels: List these types. By default, all but MISC, dates, times, amounts and addresses.
        min_confidence: Leave out rows below this confidence.

    Raises:
        InputError: The model cannot be used, or a setting is out of range.
    """
    if isinstance(texts, str) or isinstance(labels, str):
        raise TypeError("texts and labels each take a list of strings, not one string")
    tagger = tagger if isinstance(tagger, Tagger) else Tagger(tagger)
    table = EntityTable(tagger._runner.model, labels, min_confidence)
    for tagged in tagger._tagged_texts(texts):
        table.passage(tagged)
    return list(table.rows())


class EntityTable(Writer):
    """Writes its rows, as CSV, TSV or JSON lines, once it has seen every passage."""

    def __init__(
        self, model: TaggerModel, labels: Sequence[str] | None, least: float, format: str = "csv"
    ) -> None:
        between("min_confidence", least, 0.0, 1.0, InputError)
        names = {label for label in model.labels if label.upper() not in _NO_NAMES}
        asked = {
            own for own, is_in in zip(model.labels, model.wanted(labels), strict=True) if is_in
        }
        self._listed = asked if labels else {own for own in names if own.upper() != "MISC"} or asked
        self._counted = names | self._listed  # A name's other types are evidence too.
        self._least, self._format = least, format
        self._register = Register()
        self._source: tuple[object, int] | None = None

    def passage(self, tagged: Tagged) -> str:
        passage = tagged.passage
        if (source := (_whole(tagged.document), passage.section)) != self._source:
            self._register.end_document()
            self._source = source
        for (first, end, label), entity in zip(tagged.spans, tagged.entities, strict=True):
            if label in self._counted:
                title = title_before(passage.text, passage.extent(first, end).start)
                self._register.add(_as_read(passage, first, end), label, entity.confidence, title)
        return ""

    def rows(self) -> Iterator[EntityRow]:
        """Yields the rows, the most mentioned first."""
        self._register.end_document()
        self._register.end()
        rows = self._register.rows()
        return (row for row in rows if row.label in self._listed and row.confidence >= self._least)

    def finish(self) -> Iterator[str]:
        rows = (row._replace(confidence=round(row.confidence, 6)) for row in self.rows())
        if self._format == "jsonl":
            yield from (json_lines([row._asdict()]) for row in rows)
        else:
            yield separated([EntityRow._fields], self._format)
            for *cells, aliases in rows:
                yield separated([[*cells, "; ".join(aliases)]], self._format)


def _whole(document: Document) -> object:
    """A message's headers and parts are one document here."""
    return (document.id, document.keys["id"]) if "part" in document.keys else document


def _as_read(passage: Passage, first: int, end: int) -> str:
    """Returns a mention's tokens, without line ends, quoting or a hyphen that only wraps it."""
    text = unglued(passage.tokens[first])
    for at in range(first + 1, end):
        text += " " * (passage.starts[at] > passage.ends[at - 1]) + unglued(passage.tokens[at])
    return text
