"""One run of redaction. Everything is read before anything is edited."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import regex

from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import Redaction
from symbnn_apps.ner._sources.mapped_text import MappedText
from symbnn_apps.ner._workflows.redaction.columns import ColumnVerdicts, with_labels
from symbnn_apps.ner._workflows.redaction.folding import in_source, undisguised
from symbnn_apps.ner._workflows.redaction.merging import merged, outside
from symbnn_apps.ner._workflows.redaction.names import tagged_names
from symbnn_apps.ner._workflows.redaction.pieces import (
    ADDRESS,
    DATE,
    ID,
    IDENTIFIERS,
    UNREAD,
    Edit,
    Kind,
    Mark,
    Opened,
    Piece,
    hidden,
)
from symbnn_apps.ner._workflows.redaction.placeholders import PLACEHOLDER, Pseudonyms, name_of
from symbnn_apps.ner._workflows.redaction.recognisers.addresses import whole_addresses
from symbnn_apps.ner._workflows.redaction.recognisers.identifiers import identifiers
from symbnn_apps.ner._workflows.redaction.recognisers.scripts import (
    reads_only_english,
    unread_prose,
)
from symbnn_apps.ner._workflows.redaction.sweep import Terms, swept
from symbnn_apps.ner._workflows.redaction.wanted import Types

Findings = list[list[Mark]]
"""The marks of each piece of a document."""

UNREAD_ADVICE = (
    f"has text in a script that this model cannot read, which is left out as [{UNREAD}]; "
    "--model multilingual reads it"
)

_FAINT = 0.001  # Under this chance, "will" is taken to be no mention of Will.
_ON_ONE_LINE = regex.compile(r"\S+(?:\p{Zs}+\S+)*")

_Result = TypeVar("_Result")


class Run:
    """Finds in one document after another, and then sweeps each for what was found in all.

    Unless it `is_shared`, a document is swept only for what was found in it.

    Attributes:
        types: The model's types, and those to remove.
        replaced: How many stretches were replaced so far.
        unread: How many of them were prose in a script that the model cannot read.
    """

    def __init__(
        self, runner: Runner, choices: Redaction, pseudonyms: Pseudonyms, *, is_shared: bool = True
    ) -> None:
        self._runner, self._choices, self._pseudonyms = runner, choices, pseudonyms
        self.types = Types(runner.model.labels, choices.labels)
        self._shown = dict(zip(self.types.labels, runner.model.labels, strict=True))
        self._wanted = {*self.types.wanted, UNREAD}
        wants_names = bool(self.types.wanted - {*IDENTIFIERS} - self.types.unnamed)
        self._only_english = wants_names and reads_only_english(runner.model.familiarity.words)
        self._always, self._never = Terms(choices.always, ID), Terms(choices.never, ID)
        self._terms, self._is_shared = Terms(), is_shared
        self.replaced = self.unread = 0

    def find(
        self, documents: Iterable[Sequence[Piece]], columns: ColumnVerdicts, name: str = ""
    ) -> Iterator[Findings]:
        """Yields the marks of each document, and learns from them."""
        least = min(_FAINT, self._choices.threshold)
        plain = (_undisguised(pieces)[0] for pieces in documents)
        for pieces, names in tagged_names(self._runner, plain, self.types, least, name):
            found = [_recognised(*pair) for pair in zip(pieces, names, strict=True)]
            judged = columns.judged(pieces, found, is_final=False)
            for piece, own, sure in zip(pieces, found, judged, strict=True):
                columns.count(piece, own)
                self._learn(self._terms, piece, sure if self._is_shared else [])
                if self._choices.is_numbered:
                    self._pseudonyms.notice(piece.text, sure)
            yield found

    def marks(
        self,
        pieces: Sequence[Piece],
        found: Findings,
        columns: ColumnVerdicts,
        is_path: bool = False,
    ) -> Findings:
        """Returns every mark of undisguised pieces after the sweep, whatever its chance."""
        judged = columns.judged(pieces, found, is_final=True)
        own = self._terms if is_path else Terms()  # A path belongs to all the documents.
        for piece, marks in zip(pieces, judged, strict=True):
            self._learn(own, piece, marks)
        return [self._swept(piece, marks, own) for piece, marks in zip(pieces, judged, strict=True)]

    def finish(
        self,
        document: Opened[_Result],
        found: Findings,
        columns: ColumnVerdicts,
        is_path: bool = False,
    ) -> _Result:
        """Returns what a document makes of its edits."""
        pieces, maps = _undisguised(document.pieces)
        removals = [
            merged(piece.text, (mark for mark in own if mark.chance >= self._choices.threshold))
            for piece, own in zip(pieces, self.marks(pieces, found, columns, is_path), strict=True)
        ]
        self.replaced += sum(map(len, removals))
        self.unread += sum(mark.label == UNREAD for marks in removals for mark in marks)
        edits = zip(maps, self._edits(pieces, removals), strict=True)
        return document.finish([[*in_source(mapped, own)] for mapped, own in edits])

    def results(
        self, documents: Sequence[Opened[_Result]], columns: ColumnVerdicts, is_path: bool = False
    ) -> list[_Result]:
        """Finds in all of some documents that memory can hold, and then finishes each."""
        findings = list(self.find((own.pieces for own in documents), columns))
        pairs = zip(documents, findings, strict=True)
        return [self.finish(document, found, columns, is_path) for document, found in pairs]

    def _learn(self, terms: Terms, piece: Piece, marks: Iterable[Mark]) -> None:
        if marks and not piece.is_unique:
            terms.learn(piece.text, self._kept_out(piece.text, marks))

    def _swept(self, piece: Piece, marks: list[Mark], own: Terms) -> list[Mark]:
        marks = self._kept_out(piece.text, [*marks, *swept(piece, marks, own, self._terms)])
        if self._only_english and piece.kind in (Kind.PROSE, Kind.CODE):
            marks += self._kept_out(piece.text, unread_prose(piece.text, marks))
        return marks + [mark for mark, _ in self._always.mentions(piece.text, is_code=True)]

    def _kept_out(self, text: str, marks: Iterable[Mark]) -> list[Mark]:
        """Returns the marks of the wanted types, outside `never` and earlier placeholders."""
        if not (marks := [mark for mark in marks if mark.label in self._wanted]):
            return marks
        kept = [match.span() for match in PLACEHOLDER.finditer(text)]
        kept += [(mark.start, mark.end) for mark, _ in self._never.mentions(text)]
        return list(outside(text, marks, sorted(kept)))

    def _edits(self, pieces: Sequence[Piece], removals: Findings) -> list[list[Edit]]:
        """A name that runs over a line's end gets a placeholder on each, so that the lines stay."""
        placed = [(n, mark) for n, marks in enumerate(removals) for mark in marks]
        numbered = [own for own in placed if self._choices.is_numbered or pieces[own[0]].is_unique]
        names = [name_of(pieces[n].text, mark) for n, mark in numbered]
        numbers = dict(zip(numbered, self._pseudonyms.numbers(names), strict=True))
        edits: list[list[Edit]] = [[] for _ in pieces]
        for n, mark in placed:
            label = regex.sub(r"[^\w-]", "_", self._shown.get(mark.label, mark.label))
            stand_in = f"[{label}_{numbers[n, mark]}]" if (n, mark) in numbers else f"[{label}]"
            lines = _ON_ONE_LINE.finditer(pieces[n].text, mark.start, mark.end)
            edits[n] += [(line.start(), line.end(), stand_in) for line in lines]
        return edits


@contextlib.contextmanager
def running(runner: Runner, choices: Redaction, pseudonyms: Pseudonyms) -> Iterator[Run]:
    """Yields a run. Any key file is read before it, and written after it."""
    with contextlib.nullcontext() if choices.key is None else pseudonyms.kept_in(choices.key):
        yield Run(runner, choices, pseudonyms)


def _undisguised(pieces: Sequence[Piece]) -> tuple[list[Piece], list[MappedText]]:
    """Returns pieces as they are searched, and the way back from each to what was written."""
    maps = [undisguised(piece.text) for piece in pieces]
    pairs = zip(with_labels(pieces), maps, strict=True)
    return [piece._replace(text=mapped.text) for piece, mapped in pairs], maps


def _recognised(piece: Piece, names: list[Mark]) -> list[Mark]:
    marks = identifiers(piece.text, is_markup=piece.kind == Kind.MARKUP)
    rest = hidden(piece.text, (own for own in marks if own.label != ADDRESS)) if names else ""
    marks += [own for own in names if not _is_claimed(own.label, rest[own.start : own.end])]
    marks += whole_addresses(piece.text, marks)
    return [mark for mark in marks if piece.kind != Kind.HEADING or mark.label != DATE]


def _is_claimed(label: str, rest: str) -> bool:
    """To the tagger an IBAN may be an address, and a time part of its date. Shapes know better."""
    needs = {ADDRESS: [str.isalpha, str.isdigit], DATE: [str.isalpha]}.get(label, [])
    return "\0" in rest and not all(any(map(test, rest)) for test in needs)
