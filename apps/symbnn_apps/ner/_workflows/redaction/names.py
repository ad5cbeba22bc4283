"""The tagger's part in finding: the names in a document's pieces, and the near misses."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

import numpy as np
import regex

from symbnn_apps.ner._model.confidence.near_misses import type_chances
from symbnn_apps.ner._model.network.decoding import Spans
from symbnn_apps.ner._model.network.heads import Passes
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._sources.mapped_text import MappedText
from symbnn_apps.ner._text.document import Document, excerpts
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.spelling import unglued
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._workflows.redaction.pieces import (
    ADDRESS,
    DATE,
    LOC,
    ORG,
    PER,
    Kind,
    Mark,
    Piece,
)
from symbnn_apps.ner._workflows.redaction.recognisers.addresses import is_house_number
from symbnn_apps.ner._workflows.redaction.recognisers.dates import has_day_and_year
from symbnn_apps.ner._workflows.redaction.recognisers.keys import THING, hint_of
from symbnn_apps.ner._workflows.redaction.recognisers.labelled import is_nothing
from symbnn_apps.ner._workflows.redaction.recognisers.spelled_out import name_in, spelled_out
from symbnn_apps.ner._workflows.redaction.recognisers.words import (
    commonness,
    is_ordinary,
    without_non_names,
)
from symbnn_apps.ner._workflows.redaction.wanted import Types

_BETWEEN = "\n\n"
_SHORTEST_PROSE = 200  # Without so long a text, no note says that a document is unfamiliar.
_SURE = 0.5  # From this mean chance, a name is swept for.
_UNCASED_ODDS = 4  # A tagger of news leans on capitals, and underrates a "rose" that may be Rose.
_IS_WORD = regex.compile(r"[\p{L}\p{N}]").search
_IS_WORD_OR_UNIT = regex.compile(r"[\p{L}\p{N}\p{Sc}%]").search
_JOINS_NAME = regex.compile(r"[-‐‑.&'’]").match  # Any other mark may end a cell.
_JOINS_OTHER = regex.compile(r"[-‐‑–.&'’/#:°]|,\s").match
_IN_NAME = regex.compile(r"[^\d,/#:]+").fullmatch
_ADDRESSEE = 0.02  # From this mean chance, words of an address are a person or a firm.
_CHANCES = "named", "chance", PER, ORG, ADDRESS
_TOKEN = np.dtype([("label", int), ("begins", bool), *((own, float) for own in _CHANCES)])


class _Paragraphs(Document):
    """What the tagger reads of some pieces: their prose, and names in their code spelled out."""

    def __init__(self, pieces: Sequence[Piece], name: str, reads_numbers: bool) -> None:
        self.pieces = pieces
        self.parts: list[tuple[int, MappedText | None]] = []
        readable = r"[\p{L}\p{Sc}%:]" if reads_numbers else r"\p{L}"
        for index, piece in enumerate(pieces):
            hint, words = hint_of(*piece.keys), len(piece.text.split(maxsplit=3))
            is_known = hint.is_sure and words < (2 if hint.label == THING else 4)
            has_words = regex.search(readable, piece.text) and not is_nothing(piece.text)
            if piece.kind == Kind.PROSE and has_words and (reads_numbers or not is_known):
                self.parts.append((index, None))
            self.parts += [(index, own) for own in spelled_out(piece)]
        texts = [(own or pieces[index]).text for index, own in self.parts]
        sizes = (len(text) + len(_BETWEEN) for text in texts)
        self.starts = list(itertools.accumulate(sizes, initial=0))
        has_prose = any(len(text) > _SHORTEST_PROSE for text in texts)
        # Without the full stop, one with no token would not come back from the model in its turn.
        super().__init__(
            name if has_prose else "", passages_from_text([_BETWEEN.join([*texts, "."])])
        )

    def shared_out(self, marks: Iterable[Mark]) -> list[list[Mark]]:
        """Returns each piece's marks, in its own offsets."""
        shares: list[list[Mark]] = [[] for _ in self.pieces]
        for mark in marks:
            part = bisect.bisect_right(self.starts, mark.start) - 1
            start, end = mark.start - self.starts[part], mark.end - self.starts[part]
            index, spelled = self.parts[part]
            if span := name_in(spelled, start, end, mark) if spelled else (start, end):
                shares[index].append(mark._replace(start=span[0], end=span[1]))
        pairs = zip(self.pieces, shares, strict=True)
        return [list(without_non_names(piece.text, own)) if own else [] for piece, own in pairs]


def tagged_names(
    runner: Runner,
    documents: Iterable[Sequence[Piece]],
    types: Types,
    least: float,
    name: str,
) -> Iterator[tuple[Sequence[Piece], list[list[Mark]]]]:
    """Yields each document, with the marks of each piece.

    Args:
        runner: The tagger.
        documents: The pieces of each.
        types: Its types.
        least: The least chance of a near miss.
        name: What notes call the documents' file, if anything.
    """
    labels, doubted = types.labels, types.doubted
    uncased_odds = 1 if types.unnamed else _UNCASED_ODDS  # The open models know lower case.
    is_name = ~np.isin(labels, [*types.unnamed - {ADDRESS}])
    reads_numbers = bool(types.unnamed - types.kept - {ADDRESS})

    def of_tokens(passes: Passes, spans: Spans) -> np.ndarray:
        chances = type_chances(passes.logits)
        inside, _ = spans.tokens_and_classes()
        tokens = np.zeros(len(chances), _TOKEN)
        tokens["named"], tokens["chance"] = chances @ is_name, chances @ doubted
        tokens[PER], tokens[ORG] = (chances @ np.isin(labels, own) for own in (PER, ORG))
        tokens["label"] = -1 - np.argmax((chances + 1) * doubted, axis=1)
        tokens["label"][inside] = np.repeat(spans.label, spans.end - spans.start)
        tokens["begins"][spans.start] = True
        if types.unnamed:  # Torn between a name and an address, the best path may have neither.
            tokens[ADDRESS] = chances[:, labels.index(ADDRESS)]
            is_torn = (tokens["label"] < 0) & (tokens[ADDRESS] >= _SURE)
            tokens["label"][is_torn], tokens["begins"][is_torn] = labels.index(ADDRESS), True
        return tokens

    def marks_in(passage: Passage, tokens: np.ndarray) -> Iterator[Mark]:
        yield from _entities(passage, tokens, types)
        yield from _house_numbers(passage, tokens, least)
        for at in np.flatnonzero(tokens["chance"] * uncased_odds >= least).tolist():
            word, (number, _, _, chance, *_) = unglued(passage.tokens[at]), tokens[at].tolist()
            lower, capitalised = commonness(word)
            chance *= uncased_odds if word.islower() and capitalised >= lower else 1
            if chance >= least and word[0].isalpha() and (number < 0 or not doubted[number]):
                label = labels[-1 - number if number < 0 else int(doubted.argmax())]
                yield Mark(passage.starts[at], passage.ends[at], label, min(chance, 0.999), False)

    read = excerpts(_Paragraphs(own, name, reads_numbers) for own in documents)
    measured = runner.measure(read, of_tokens)
    for document, own in itertools.groupby(measured, lambda row: cast(_Paragraphs, row[0])):
        marks = (mark for _, passage, tokens in own for mark in marks_in(passage, tokens))
        yield document.pieces, document.shared_out(marks)


def _entities(passage: Passage, tokens: np.ndarray, types: Types) -> Iterator[Mark]:
    """Yields each entity. A time or the like that stays has no label: it only shows some doubt."""
    for first, last in _runs(passage, tokens, types):
        label, own = types.labels[tokens["label"][first]], tokens[first : last + 1]
        is_sure = bool(own["named"].mean() >= _SURE)
        mark = Mark(passage.starts[first], passage.ends[last], label, is_sure=is_sure)
        is_dated = label == DATE and has_day_and_year(passage.text[passage.extent(first, last + 1)])
        yield mark._replace(label="", chance=0) if label in types.kept and not is_dated else mark
        if label == ADDRESS and label in types.unnamed:
            yield from _names_in_address(passage, tokens, range(first, last + 1), is_sure)


def _house_numbers(passage: Passage, tokens: np.ndarray, least: float) -> Iterator[Mark]:
    """Yields near misses of an address: the tagger may take a street for a person, or cut it."""
    for at in np.flatnonzero(tokens[ADDRESS] >= least).tolist():
        has_name = tokens["named"][max(0, at - 2) : at + 3].max() >= _SURE
        if has_name and is_house_number(passage.text, passage.extent(at, at + 1)):
            chance = min(float(tokens[ADDRESS][at]), 0.999)
            yield Mark(passage.starts[at], passage.ends[at], ADDRESS, chance, is_sure=False)


def _runs(passage: Passage, tokens: np.ndarray, types: Types) -> Iterator[tuple[int, int]]:
    """Yields the first and the last word of each entity."""
    words: list[int] = []
    for at in np.flatnonzero(tokens["label"] >= 0).tolist():
        is_name = types.labels[tokens["label"][at]] not in types.unnamed
        is_word = (_IS_WORD if is_name else _IS_WORD_OR_UNIT)(passage.tokens[at])
        joins = _JOINS_NAME if is_name else _JOINS_OTHER
        goes_on = is_word or joins(passage.text, passage.starts[at] - passage.offset)
        if words and (tokens["begins"][at] or not goes_on):
            yield words[0], words[-1]
            words = []
        words += [at] if is_word else []
    if words:
        yield words[0], words[-1]


def _names_in_address(
    passage: Passage, tokens: np.ndarray, address: range, is_sure: bool
) -> Iterator[Mark]:
    """Yields the street, the town and any addressee, which may be wanted alone or met elsewhere."""

    def line_of_name(at: int) -> int | None:
        is_name = _IN_NAME(passage.tokens[at])
        return passage.text.count("\n", 0, passage.starts[at] - passage.offset) if is_name else None

    for line, run in itertools.groupby(address, line_of_name):
        if line is not None and (words := [at for at in run if _IS_WORD(passage.tokens[at])]):
            chance, label = max((tokens[own][words].mean(), own) for own in (PER, ORG))
            is_plain = len(words) == 1 and is_ordinary(unglued(passage.tokens[words[0]]))
            label = label if chance >= _ADDRESSEE and not is_plain else LOC
            yield Mark(passage.starts[words[0]], passage.ends[words[-1]], label, is_sure=is_sure)
