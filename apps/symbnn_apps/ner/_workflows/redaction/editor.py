"""Deciding the edits to texts that belong together, such as a record's fields or a page's parts."""

import bisect
import enum
import html
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from symbnn_apps._files.errors import note
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import Redaction
from symbnn_apps.ner._sources.fields import shortened
from symbnn_apps.ner._sources.mapped_text import MappedText, unescaped
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._workflows.redaction.names import Names, Removal, find_names
from symbnn_apps.ner._workflows.redaction.placeholders import Edit, Placeholders

_BETWEEN = "\n\n"
_MOST_FIELDS = 100
# Those of HTML or JSON that was pasted into a text. C:\new has none.
_ESCAPE = re.compile(
    r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8});|\\u[0-9a-fA-F]{4}|\\[nt](?=[A-Z])"
)
_CHANGED = "names were replaced in {} too; --text-field keeps redaction to one field"
_LEFT = "names may remain in {}"

_Result = TypeVar("_Result")
_Noted = dict[str, dict[str, None]]  # The places that each notice is due for, in order.


class Role(enum.IntEnum):
    """What is done to a text. The model reads them in this order."""

    READ = enum.auto()  # Its names are replaced.
    PERSON = enum.auto()  # It is a person's name unless the model knows better.
    VALUE = enum.auto()  # One word, such as a status, in which a near miss is mostly no name.
    KEPT = enum.auto()  # It stays, whatever names it has.
    CODE = enum.auto()  # It is not for the model, but loses the words of the others' names.


class Text(NamedTuple):
    """A text, and what notes call the `place` where it had a name, or may still have one.

    One that `is_compact`, such as a login or a file's name, may hide a name in a longer word.
    """

    text: str
    role: Role = Role.READ
    place: str = ""
    is_compact: bool = False


class Unit(Generic[_Result]):
    """Texts that share their names, and what makes a result of the edits to each."""

    def __init__(
        self, texts: Sequence[Text], finish: Callable[[list[list[Edit]]], _Result]
    ) -> None:
        self.texts = texts
        self.finish = finish


class _Joined(Document):
    """A unit's texts as paragraphs, of which the passages cover those that the model reads."""

    def __init__(self, name: str, unit: Unit) -> None:
        self.unit = unit
        self.order = sorted(range(len(unit.texts)), key=lambda index: unit.texts[index].role)
        self.texts = [unit.texts[index] for index in self.order]
        self.escaped: dict[int, MappedText] = {}
        for number, own in enumerate(self.texts):
            if _ESCAPE.search(own.text):
                pieces = unescaped(own.text, 0, len(own.text), _ESCAPE, _decoded)
                self.escaped[number] = mapped = MappedText(pieces)
                self.texts[number] = own._replace(text=mapped.text)
        self.text = _BETWEEN.join(own.text for own in self.texts)
        sizes = (len(own.text) + len(_BETWEEN) for own in self.texts)
        self.starts = list(itertools.accumulate(sizes, initial=0))
        read = self.text[: self.starts[sum(own.role != Role.CODE for own in self.texts)]]
        super().__init__(name, _never_empty(passages_from_text([read])))

    def extents(self, role: Role) -> list[tuple[int, int]]:
        """Returns where the texts of one role lie."""
        placed = zip(self.starts, self.texts, strict=False)
        return [(start, start + len(own.text)) for start, own in placed if own.role == role]


def _decoded(escape: str) -> str:
    return html.unescape(escape) if escape[0] == "&" else json.loads(f'"{escape}"')


def _never_empty(passages: Iterable[Passage]) -> Iterator[Passage]:
    """Gives a unit with no token a full stop, so that it too comes back from the model in turn."""
    filled = (passage for passage in passages if passage.tokens)
    yield next(filled, None) or next(passages_from_text(["."]))
    yield from filled


class Editor:
    """Finds the edits for one unit after another, and counts the names `replaced`."""

    def __init__(self, runner: Runner, settings: Redaction) -> None:
        self._runner = runner
        self._threshold = settings.threshold
        self._wanted = runner.model.wanted(settings.labels)
        self._placeholders = Placeholders(numbered=settings.pseudonyms)
        people = (n for n, label in enumerate(runner.model.labels) if _is_person(label))
        self._person = next((number for number in people if self._wanted[number]), None)
        self._said: set[str] = set()
        self.replaced = 0

    def say_once(self, name: str, notice: str) -> None:
        """Notes a limit that holds for a kind of file, at the first such file."""
        if notice not in self._said:
            self._said.add(notice)
            note(f"note: {name} and its like: {notice}")

    def results(self, units: Iterable[Unit[_Result]], name: str) -> Iterator[_Result]:
        """Yields what each unit of a file makes of its edits, in order."""
        noted: _Noted = {_CHANGED: {}, _LEFT: {}}
        documents = (_Joined(name, unit) for unit in units)
        for document, names in find_names(self._runner, documents, self._wanted):
            yield document.unit.finish(self._edits(document, names, noted))
        for notice, places in noted.items():
            if places:
                note(f"note: {name}: {notice.format(shortened([*places]))}")

    def _edits(self, document: _Joined, names: Names, noted: _Noted) -> list[list[Edit]]:
        def place(offset: int) -> int:
            return bisect.bisect_right(document.starts, offset) - 1

        if self._person is not None and (people := document.extents(Role.PERSON)):
            names.take_as_names(people, self._person)
        found = names.removals(document.text, self._threshold)
        inner = set(self._hidden(document, names))
        removals: list[Removal] = []
        for removal in sorted([*inner, *found], key=lambda own: (own.start, -own.end)):
            if removals and removal.start < removals[-1].end:
                continue
            _, role, where, _ = document.texts[place(removal.start)]
            is_slight = role == Role.VALUE and not (
                removal in inner or names.has_name(*removal[:2])
            )
            stays = role == Role.KEPT or is_slight
            if not stays:
                removals.append(removal)
            if where and len(places := noted[_LEFT if stays else _CHANGED]) < _MOST_FIELDS:
                places[where] = None
        self.replaced += len(removals)
        edits: list[list[Edit]] = [[] for _ in document.texts]
        for start, end, stand_in in self._placeholders.edits(document.text, removals):
            offset = document.starts[own := place(start)]
            edits[document.order[own]].append((start - offset, end - offset, stand_in))
        for own, mapped in document.escaped.items():
            edits[document.order[own]] = [*in_source(mapped, edits[document.order[own]], str)]
        return edits

    def _hidden(self, document: _Joined, names: Names) -> Iterator[Removal]:
        """Finds the words of names inside code, and of people's names inside compact texts."""
        for start, (text, role, _, is_compact) in zip(
            document.starts, document.texts, strict=False
        ):
            if role == Role.CODE or is_compact:
                found = names.within(document.text, start, start + len(text))
                yield from (own for own in found if role == Role.CODE or _is_person(own.label))


def _is_person(label: str) -> bool:
    return label.casefold() in ("per", "person")


def applied(text: str, edits: Iterable[Edit]) -> str:
    """Returns a text after edits that are in order and do not overlap."""
    pieces, position = [], 0
    for start, end, replacement in edits:
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def in_source(
    mapped: MappedText, edits: Iterable[Edit], escape: Callable[[str], str]
) -> Iterator[Edit]:
    """Yields a decoded text's edits as edits of its source. Markup inside a name stays."""
    for start, end, stand_in in edits:
        for number, stretch in enumerate(mapped.stretches(start, end)):
            yield *stretch, "" if number else escape(stand_in)
