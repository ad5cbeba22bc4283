"""Finding what a file's offsets count, and turning them into characters.

Tools that run in a browser count UTF-16 units, so each emoji moves every later span. No export says
which unit it uses, so each is tried against the words that the spans quote, or else the tokens.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._corpora.labelled_texts import LabelledText, TextSpan
from symbnn_apps.ner._corpora.mends import Mend, Mends
from symbnn_apps.ner._text.tokenizer import passages_from_text

_Unit = Mend | None  # None is characters.
_UNITS = (None, Mend.UTF_16, Mend.LINE_ENDS, Mend.GRAPHEMES, Mend.BYTES)
_NOWHERE = -1


def in_characters(texts: Sequence[LabelledText], name: str, mends: Mends) -> list[LabelledText]:
    """Returns the texts with spans that are in range and hold the words that they quote.

    The unit is the one that fits the file best, except in a record that only another unit fits.
    """
    readings = [_readings(labelled) for labelled in texts]
    fits = [_fits(labelled.text, own) for labelled, own in zip(texts, readings, strict=True)]
    totals: Counter[_Unit] = Counter()
    for fitting in fits:
        totals.update(fitting)
    is_doccanos = {"spans", "ents"}.isdisjoint(texts[0].record.fields) and not any(
        span.quote for labelled in texts for span in labelled.spans
    )
    units = sorted(_UNITS, key=lambda unit: (-totals[unit], is_doccanos and unit != Mend.UTF_16))

    results = []
    for labelled, own, fitting in zip(texts, readings, fits, strict=True):
        whole = [unit for unit in units if fitting[unit] == len(labelled.spans)]
        unit = whole[0] if whole else units[0] if fitting[units[0]] >= 0 else None
        if unit and own[unit] != own[None]:
            mends.add(unit, labelled.record.where)
        pairs = zip(own[unit], labelled.spans, strict=True)
        spans = [_checked(span, written, labelled, name, mends) for span, written in pairs]
        results.append(labelled._replace(spans=spans))
    return results


def _readings(labelled: LabelledText) -> dict[_Unit, list[TextSpan]]:
    """Returns the spans in characters, supposing each unit in turn."""
    text, spans, _ = labelled
    readings = dict.fromkeys(_UNITS, spans)
    if not spans or (text.isascii() and "\r\n" not in text):
        return readings
    for unit in _UNITS[1:]:
        pieces, widths = _pieces(text, unit)
        counted, places = (itertools.accumulate(x, initial=0) for x in (widths, map(len, pieces)))
        place = dict(zip(counted, places, strict=True)).get
        readings[unit] = [
            span._replace(start=place(span.start, _NOWHERE), end=place(span.end, _NOWHERE))
            for span in spans
        ]
    return readings


def _pieces(text: str, unit: _Unit) -> tuple[Sequence[str], Iterable[int]]:
    """Cuts a text wherever an offset can point, and gives each piece's width in the unit."""
    if unit == Mend.UTF_16:
        return text, (1 + (character > "\uffff") for character in text)
    if unit == Mend.BYTES:
        return text, (len(character.encode(errors="surrogatepass")) for character in text)
    pieces = regex.findall(r"\X" if unit == Mend.GRAPHEMES else r"(?s)\r\n|.", text)
    return pieces, [1] * len(pieces)


def _fits(text: str, readings: dict[_Unit, list[TextSpan]]) -> dict[_Unit, int]:
    """Counts the spans that look right in each unit, or gives -1 for a unit that cannot be."""
    if all(spans == readings[None] for spans in readings.values()):
        return dict.fromkeys(readings, 0)
    passages = list(passages_from_text([text]))
    starts, ends = {i for p in passages for i in p.starts}, {i for p in passages for i in p.ends}

    def fits(span: TextSpan) -> bool:
        return _holds(text, span) if span.quote else span.start in starts and span.end in ends

    return {
        unit: sum(map(fits, spans)) if all(_is_in(text, span) for span in spans) else -1
        for unit, spans in readings.items()
    }


def _is_in(text: str, span: TextSpan) -> bool:
    return 0 <= span.start <= span.end <= len(text)


def _holds(text: str, span: TextSpan) -> bool:
    """Tells whether a span is in range and on the words that it quotes, if any."""
    words = text[span.start : span.end]
    return _is_in(text, span) and (not span.quote or _plain(words) == _plain(span.quote))


def _plain(words: str) -> list[str]:
    return words.replace("\\n", " ").replace("\\r", " ").split()  # Label Studio escapes these.


def _checked(
    span: TextSpan, written: TextSpan, labelled: LabelledText, name: str, mends: Mends
) -> TextSpan:
    text, _, record = labelled
    if _holds(text, span):
        return span
    if span.quote and text.count(span.quote) == 1:
        mends.add(Mend.MOVED, record.where, span.quote)
        start = text.index(span.quote)
        return span._replace(start=start, end=start + len(span.quote))
    fault = (
        f"is not {span.quote[:60]!r}" if span.quote else f"is not within {len(text):,} characters"
    )
    raise InputError(
        f"{name}: {record.where}: the text from {written.start} to {written.end} {fault}"
    )
