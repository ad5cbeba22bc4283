"""A verdict on each column or key as a whole, from its name and all its values."""

import collections
import itertools
from collections.abc import Iterator, Sequence

import regex

from symbnn_apps.ner._text.words import folded, name_words
from symbnn_apps.ner._workflows.redaction.pieces import (
    ADDRESS,
    EMAIL,
    ID,
    IDENTIFIERS,
    LOC,
    MEASURES,
    ORG,
    PER,
    PHONE,
    Kind,
    Mark,
    Piece,
)
from symbnn_apps.ner._workflows.redaction.recognisers.keys import AMOUNT, THING, hint_of, is_heading
from symbnn_apps.ner._workflows.redaction.recognisers.labelled import is_nothing
from symbnn_apps.ner._workflows.redaction.recognisers.words import (
    commonness,
    is_ordinary,
    is_proper,
    without_non_names,
)

_FEWEST_CELLS = 3  # Fewer say nothing of a column.
_MOST = 0.6  # The share of cells that makes a column what they are.
_FEWEST_PEOPLE = 1 / 3  # Under this share, a column called `name` lists things.
_MAY_BE_PERSON = 0.02
_AS_A_NAME = 12  # A lone word that is capitalised so commonly, as Blessing is, may be a name.
_MOST_COLUMNS = 100_000  # Any further keys are judged by name.
_LONGEST_VALUE = 200
_NUMBER = regex.compile(r"-?(?:\d{1,13}|[1-9]\d{0,2}(?:[ .,'’]\d{3}){1,3})(?:[.,]\d+)?")
_LABEL_AND_VALUE = regex.compile(
    r"(?i)(?:field|key|label|name|question|title) (?:answer|text|value)s?"
)
_PERSON = regex.compile(r"[^\s,;|](?:(?! (?:and|&) |(?<=\w \S+), \S+ \w)[^;|])*(?<!\s)")


class ColumnVerdicts:
    """Counts what the cells of one file hold, and then marks them alike."""

    def __init__(self) -> None:
        self._tallies: dict[tuple[str, ...], collections.Counter[str]] = {}

    def count(self, piece: Piece, marks: Sequence[Mark]) -> None:
        """Adds a cell to its column."""
        if not _is_cell(piece) or len(self._tallies) > _MOST_COLUMNS:
            return
        tally = self._tallies.setdefault((piece.table, *piece.keys), collections.Counter())
        whole = _label_of_whole(piece.text, _without_everyday(piece.text, marks))
        tally.update(["cells", whole])
        tally["people"] += _may_be_person(piece.text, marks)
        tally["numbers"] += bool(_NUMBER.fullmatch(piece.text.strip()))

    def judged(
        self, pieces: Sequence[Piece], marks: Sequence[list[Mark]], *, is_final: bool
    ) -> list[list[Mark]]:
        """Returns a document's marks after the verdicts. Until `is_final`, only sure ones hold."""
        judged = [self._cell(*pair, is_final) for pair in zip(pieces, marks, strict=True)]
        for parts in _parts_of_names(pieces):
            parts.sort(key=lambda n: hint_of(*pieces[n].keys).part == "last")
            name = tuple(folded(word) for n in parts for word in name_words(pieces[n].text))
            for n in parts:
                judged[n] = [m._replace(name=name) if m.label == PER else m for m in judged[n]]
        return judged

    def _cell(self, piece: Piece, marks: list[Mark], is_final: bool) -> list[Mark]:
        if not _is_cell(piece) and not (piece.label and piece.text.strip()):
            return marks
        text, verdict = piece.text, piece.label or self._verdict(piece)
        whole, words = _label_of_whole(text, marks), name_words(text)
        if verdict == AMOUNT and _NUMBER.fullmatch(text.strip()) and not _is_padded(text):
            return []
        if verdict == THING and len(words) < 5:
            return [
                own for own in marks if _needs_no_context(text, own) or _is_known_name(text, own)
            ]
        is_due = (
            is_final or piece.label or hint_of(*piece.keys).is_sure or _may_be_person(text, marks)
        )
        if not is_due or not (label := _label_for(piece, verdict, whole)):
            return _without_everyday(text, marks) if len(words) < 4 else marks
        if label == PER:
            # A sender called Order Updates goes, but its words are not looked for elsewhere.
            is_sure = hint_of(*piece.keys).is_sure or not any(map(is_ordinary, words))
            is_sure = is_sure or any(own.label == PER and own.chance > 0.1 for own in marks)
            people = (Mark.of(own, PER)._replace(is_sure=is_sure) for own in _PERSON.finditer(text))
            return [*without_non_names(text, people), *marks]
        return [Mark(len(text) - len(text.lstrip()), len(text.rstrip()), label), *marks]

    def _verdict(self, piece: Piece) -> str:
        hint = hint_of(*piece.keys)
        tally = self._tallies.get((piece.table, *piece.keys), collections.Counter())
        if hint.is_sure or hint.label in (AMOUNT, ID) or tally["cells"] < _FEWEST_CELLS:
            return hint.label
        usual = max((PER, ORG, LOC, *IDENTIFIERS), key=tally.__getitem__)
        if tally[usual] >= _MOST * tally["cells"]:
            return usual
        if tally["numbers"] == tally["cells"] > 2 * tally[usual] and len(piece.text) < 10:
            return AMOUNT
        is_of_things = hint.label == PER and tally["people"] < _FEWEST_PEOPLE * tally["cells"]
        return "" if is_of_things else hint.label


def with_labels(pieces: Sequence[Piece]) -> list[Piece]:
    """Makes a label the key of the value after it, as in `{"name": "Surname", "value": "Long"}`."""
    keyed = list(pieces)
    cells = [index for index, piece in enumerate(pieces) if piece.keys]
    for label, value in itertools.pairwise(cells):
        names = pieces[label].keys[-1] + " " + pieces[value].keys[-1]
        if _LABEL_AND_VALUE.fullmatch(names) and is_heading(pieces[label].text):
            keyed[label] = pieces[label]._replace(kind=Kind.HEADING)
            keyed[value] = pieces[value]._replace(keys=(pieces[label].text,))
    return keyed


def _is_cell(piece: Piece) -> bool:
    is_value = piece.keys and piece.kind in (Kind.PROSE, Kind.CODE)
    return bool(is_value) and len(piece.text) <= _LONGEST_VALUE and not is_nothing(piece.text)


def _is_padded(number: str) -> bool:
    return bool(regex.match(r"\s*0\d", number))


def _label_for(piece: Piece, verdict: str, whole: str) -> str:
    """Returns what a cell is under a verdict, or nothing if it cannot be one of those."""
    hint, words = hint_of(*piece.keys), len(piece.text.split())
    digits = sum(map(str.isdecimal, piece.text))
    if verdict in ("", THING, AMOUNT) or (whole == EMAIL and piece.label != ID):
        return ""
    if verdict == ADDRESS or hint.is_word or piece.label:
        return verdict
    if verdict in (PER, LOC, ORG) and not regex.search(r"\p{L}", piece.text):
        return ID if digits > 3 and not whole and not piece.keys[-1].endswith("s") else ""
    if verdict in (PER, LOC, ORG):
        return verdict if words <= (8 if hint.label else 4) else ""
    if verdict == EMAIL:
        return EMAIL if "@" in piece.text and words < 4 else ""
    return (
        verdict if words <= 8 and digits >= (1 if hint.is_sure and verdict != PHONE else 3) else ""
    )


def _label_of_whole(text: str, marks: Sequence[Mark]) -> str:
    size = 0.7 * len(text.strip())
    whole = (own.label for own in marks if own.chance == 1 and own.end - own.start >= size)
    return next(whole, "")


def _may_be_person(text: str, marks: Sequence[Mark]) -> bool:
    words = regex.findall(r"\p{L}{3,}", text)
    is_doubted = any(own.label == PER and own.chance >= _MAY_BE_PERSON for own in marks)
    is_lone = len(text.split()) == 1 and all(commonness(word)[1] >= _AS_A_NAME for word in words)
    return is_doubted or is_lone or not all(map(is_ordinary, words))


def _needs_no_context(text: str, mark: Mark) -> bool:
    """Tells what is no name. An address without a number may be just the word `west`."""
    if mark.label == ADDRESS:
        return mark.chance == 1 and any(map(str.isdigit, text[mark.start : mark.end]))
    return mark.label in IDENTIFIERS or mark.label in MEASURES


def _is_known_name(text: str, mark: Mark) -> bool:
    """Tells a name among products or drugs, any of which the tagger may take for one."""
    words = name_words(text[mark.start : mark.end])
    is_whole = mark.end - mark.start == len(text.strip())
    is_full = mark.label == PER and mark.chance == 1 and len(words) > 1
    return is_full or (any(map(is_proper, words)) and (mark.label == PER or not is_whole))


def _without_everyday(text: str, marks: Sequence[Mark]) -> list[Mark]:
    """With no context, the tagger takes a value such as `Open` for a firm, or a near miss."""
    return [
        own
        for own in marks
        if _needs_no_context(text, own)
        or (own.label == PER and own.chance == 1)
        or not all(map(is_ordinary, name_words(text[own.start : own.end])))
    ]


def _parts_of_names(pieces: Sequence[Piece]) -> Iterator[list[int]]:
    """Yields the places of cells that make up one name, as a first name and a surname do."""
    parts: list[int] = []
    order = ""  # The kinds of their parts, each once.
    for index, piece in enumerate(pieces):
        if _is_cell(piece) and (part := hint_of(*piece.keys).part):
            is_next_row = parts and piece.keys == pieces[parts[-1]].keys and index > parts[-1] + 1
            if is_next_row or (part in order and not order.endswith(part)):
                yield parts
                parts, order = [], ""
            parts.append(index)
            order += part
    if len(parts) > 1:
        yield parts
