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
from symbnn_apps.ner._workflows.redaction.pieces import Kind, Mark, Piece
from symbnn_apps.ner._workflows.redaction.recognisers.keys import THING, hint_of
from symbnn_apps.ner._workflows.redaction.recognisers.labelled import is_nothing
from symbnn_apps.ner._workflows.redaction.recognisers.spelled_out import name_in, spelled_out
from symbnn_apps.ner._workflows.redaction.recognisers.words import (
    commonness,
    without_non_names,
)

_BETWEEN = "\n\n"
_SHORTEST_PROSE = 200  # Without so long a text, no note says that a document is unfamiliar.
_SURE = 0.5  # From this mean chance, a name is swept for.
_UNCASED_ODDS = 4  # The tagger leans on capitals, so it underrates a "rose" that may be Rose.
_IS_WORD = regex.compile(r"[\p{L}\p{N}]").search
_JOINERS = frozenset("-‐‑.&'’")  # Any other mark parts two names: it may end a cell.
_TOKEN = np.dtype([("label", int), ("begins", bool), ("named", float), ("chance", float)])


class _Paragraphs(Document):
    """What the tagger reads of some pieces: their prose, and names in their code spelled out."""

    def __init__(self, pieces: Sequence[Piece], name: str) -> None:
        self.pieces = pieces
        self.parts: list[tuple[int, MappedText | None]] = []
        for index, piece in enumerate(pieces):
            hint, words = hint_of(*piece.keys), len(piece.text.split(maxsplit=3))
            is_known = hint.is_sure and words < (2 if hint.label == THING else 4)
            has_words = regex.search(r"\p{L}", piece.text) and not is_nothing(piece.text)
            if piece.kind == Kind.PROSE and has_words and not is_known:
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
    labels: Sequence[str],
    doubted: np.ndarray,
    least: float,
    name: str,
) -> Iterator[tuple[Sequence[Piece], list[list[Mark]]]]:
    """Yields each document, with the marks of each piece.

    Args:
        runner: The tagger.
        documents: The pieces of each.
        labels: What marks call each of the tagger's types.
        doubted: Whether each type has near misses.
        least: The least chance of a near miss.
        name: What notes call the documents' file, if anything.
    """

    def of_tokens(passes: Passes, spans: Spans) -> np.ndarray:
        chances = type_chances(passes.logits)
        inside, _ = spans.tokens_and_classes()
        tokens = np.zeros(len(chances), _TOKEN)
        tokens["named"], tokens["chance"] = chances.sum(axis=1), chances @ doubted
        tokens["label"] = -1 - np.argmax((chances + 1) * doubted, axis=1)
        tokens["label"][inside] = np.repeat(spans.label, spans.end - spans.start)
        tokens["begins"][spans.start] = True
        return tokens

    def marks_in(passage: Passage, tokens: np.ndarray) -> Iterator[Mark]:
        for first, last in _entities(passage, tokens):
            is_sure = bool(tokens["named"][first : last + 1].mean() >= _SURE)
            label = labels[tokens["label"][first]]
            yield Mark(passage.starts[first], passage.ends[last], label, is_sure=is_sure)
        for at in np.flatnonzero(tokens["chance"] * _UNCASED_ODDS >= least).tolist():
            word, (number, _, _, chance) = unglued(passage.tokens[at]), tokens[at].tolist()
            lower, capitalised = commonness(word)
            chance *= _UNCASED_ODDS if word.islower() and capitalised >= lower else 1
            if chance >= least and word[0].isalpha() and (number < 0 or not doubted[number]):
                label = labels[-1 - number if number < 0 else int(doubted.argmax())]
                yield Mark(passage.starts[at], passage.ends[at], label, min(chance, 0.999), False)

    measured = runner.measure(excerpts(_Paragraphs(own, name) for own in documents), of_tokens)
    for document, own in itertools.groupby(measured, lambda row: cast(_Paragraphs, row[0])):
        marks = (mark for _, passage, tokens in own for mark in marks_in(passage, tokens))
        yield document.pieces, document.shared_out(marks)


def _entities(passage: Passage, tokens: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yields the first and the last word of each entity."""
    words: list[int] = []
    for at in np.flatnonzero(tokens["label"] >= 0).tolist():
        is_word = _IS_WORD(passage.tokens[at])
        if words and (tokens["begins"][at] or not (is_word or passage.tokens[at][0] in _JOINERS)):
            yield words[0], words[-1]
            words = []
        words += [at] if is_word else []
    if words:
        yield words[0], words[-1]
