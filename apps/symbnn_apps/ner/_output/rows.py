"""Output for spreadsheets: separated values, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Iterator

from symbnn_apps._files.spreadsheets import inert
from symbnn_apps.ner._model.results import Entity, Tagged
from symbnn_apps.ner._output.writers import Writer

SEPARATORS = {"csv": ",", "tsv": "\t"}

_KEYS = ("id", "part")  # Always there, since any later file may have them.


def separated(rows: Iterable[Iterable[object]], format: str) -> str:
    """Returns a line of CSV or TSV for each row."""
    lines = io.StringIO()
    writer = csv.writer(lines, delimiter=SEPARATORS[format], lineterminator="\n")
    writer.writerows([inert(own) if isinstance(own, str) else own for own in row] for row in rows)
    return lines.getvalue()


class MentionRows(Writer):
    """A header, and a row for each entity with the fields of `JsonLines`."""

    def __init__(self, format: str, *, near_misses: bool) -> None:
        self._format = format
        self._header = [["file", *Entity._fields, *["near_miss"] * near_misses, *_KEYS]]

    def passage(self, tagged: Tagged) -> str:
        name, keys = tagged.document.id, [*map(tagged.document.keys.get, _KEYS)]
        rows = ([name, *entity._asdict().values(), *keys] for entity in tagged.entities)
        header, self._header = self._header, []
        return separated([*header, *rows], self._format)

    def finish(self) -> Iterator[str]:
        yield separated(self._header, self._format)
