"""Laying spans of characters on the tokens and sentences that the tagger would cut."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from symbnn_apps.ner._corpora.labelled_texts import LabelledText, TextSpan
from symbnn_apps.ner._corpora.mends import Mend, Mends
from symbnn_apps.ner._corpora.schemes import Span, to_tags
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._text.pieces import WORDS, cut_passages
from symbnn_apps.ner._text.tokenizer import passages_from_text

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}]")


class _Token(NamedTuple):
    start: int
    end: int
    word: str
    opens_sentence: bool


def aligned_sentences(texts: Sequence[LabelledText], mends: Mends, cuts: str) -> list[Sentence]:
    """Returns the sentences of the texts, with IOB2 tags. Each text is a document."""
    return [
        Sentence(words, tags, [], document, labelled.record.number, labelled.record.source)
        for document, labelled in enumerate(texts)
        for words, tags in _sentences(labelled, mends, cuts)
    ]


def _sentences(
    labelled: LabelledText, mends: Mends, cuts: str
) -> Iterator[tuple[list[str], list[str]]]:
    text, where = labelled.text, labelled.record.where
    tokens = _tokens(text, cuts)
    spans, conflicts = _flattened(_trimmed(labelled, tokens, mends), labelled, mends)
    tokens = _cut(tokens, spans, labelled, mends)

    breaks = {place for place, token in enumerate(tokens) if token.opens_sentence}
    for span in (*spans, *conflicts):
        first, end = _covered(tokens, span)
        if span not in conflicts:
            start, stop = tokens[first].start, tokens[end - 1].end
            if (start, stop) != span[:2]:
                mends.add(Mend.WIDENED, where, text[span.start : span.end])
            if not breaks.isdisjoint(range(first + 1, end)):
                mends.add(Mend.JOINED, where, text[start:stop])
        breaks.difference_update(range(first + 1, end))

    tags = to_tags((Span(*_covered(tokens, span), span.label) for span in spans), len(tokens))
    spoilt = {_covered(tokens, span)[0]: span for span in conflicts}
    for first, end in itertools.pairwise([*sorted(breaks), len(tokens)]):
        if cause := next(filter(None, map(spoilt.get, range(first, end))), None):
            mends.add(Mend.CONFLICT, where, text[cause.start : cause.end])
        else:
            yield [token.word for token in tokens[first:end]], tags[first:end]


def _tokens(text: str, cuts: str) -> list[_Token]:
    tokens: list[_Token] = []
    passages = passages_from_text([text])
    for passage in passages if cuts == WORDS else cut_passages(passages):
        opens = (place == 0 for length in passage.lengths for place in range(length))
        tokens += map(_Token, passage.starts, passage.ends, passage.tokens, opens)
    return tokens


def _covered(tokens: Sequence[_Token], span: TextSpan) -> tuple[int, int]:
    """Returns the range of the tokens that a span touches."""
    return (
        bisect.bisect_right(tokens, span.start, key=lambda token: token.end),
        bisect.bisect_left(tokens, span.end, key=lambda token: token.start),
    )


def _trimmed(labelled: LabelledText, tokens: Sequence[_Token], mends: Mends) -> list[TextSpan]:
    """Returns the spans without what lies between tokens at their ends."""
    spans = []
    for span in labelled.spans:
        first, end = _covered(tokens, span)
        if first >= end or span.start == span.end:
            mends.add(Mend.EMPTY, labelled.record.where)
            continue
        edges = max(span.start, tokens[first].start), min(span.end, tokens[end - 1].end)
        if edges != span[:2]:
            mends.add(Mend.TRIMMED, labelled.record.where, labelled.text[span.start : span.end])
        spans.append(TextSpan(*edges, span.label))
    return spans


def _flattened(
    spans: Sequence[TextSpan], labelled: LabelledText, mends: Mends
) -> tuple[list[TextSpan], dict[TextSpan, None]]:
    """Returns ordered spans that do not overlap, and those at odds with one of them."""
    kept: list[TextSpan] = []
    conflicts: dict[TextSpan, None] = {}
    for span in sorted(spans, key=lambda span: (span.start, -span.end, span.label)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
        elif span == kept[-1] or (span.end <= kept[-1].end and span[:2] != kept[-1][:2]):
            mend = Mend.REPEATED if span == kept[-1] else Mend.NESTED
            mends.add(mend, labelled.record.where, labelled.text[span.start : span.end])
        else:
            conflicts[span] = None
    return kept, conflicts


def _cut(
    tokens: list[_Token], spans: Sequence[TextSpan], labelled: LabelledText, mends: Mends
) -> list[_Token]:
    """Cuts the tokens that two spans share, and those of a script that has no spaces."""
    text = labelled.text
    ranges = [_covered(tokens, span) for span in spans]
    shared = {first for (_, end), (first, _) in itertools.pairwise(ranges) if first < end}
    cuts: dict[int, set[int]] = {}
    for span, (first, end) in zip(spans, ranges, strict=True):
        inside = [
            (place, edge)
            for place, edge in ((first, span.start), (end - 1, span.end))
            if tokens[place].start < edge < tokens[place].end
            and (place in shared or _UNSPACED.search(text, edge - 1, edge + 1))
        ]
        if inside:
            mends.add(Mend.CUT, labelled.record.where, text[span.start : span.end])
        for place, edge in inside:
            cuts.setdefault(place, set()).add(edge)
    for place in sorted(cuts, reverse=True):
        token = tokens[place]
        tokens[place : place + 1] = [
            _Token(a, b, "".join(text[a:b].split()) or "-", token.opens_sentence and not index)
            for index, (a, b) in enumerate(
                itertools.pairwise([token.start, *sorted(cuts[place]), token.end])
            )
        ]
    return tokens
