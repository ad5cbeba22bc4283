"""Cutting the tokenizer's words into the pieces that a model reads, and mending its sentences.

A compound is cut at each mark, and it is the model that joins `Jean-Paul` and parts `London-based`.
A script without spaces is cut into grapheme clusters. A model's `cuts` say whether it reads pieces.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

import regex

from symbnn_apps.ner._text.passages import PASSAGE_TOKENS, Passage, group_up_to
from symbnn_apps.ner._text.spelling import CACHED_WORDS, GLUE, unglued
from symbnn_apps.ner._text.tokenizer import is_address

WORDS, PIECES = CUTS = "words", "pieces"

_LONGEST_PASSAGE = 3 * PASSAGE_TOKENS // 2  # Compounds alone never cause a passage to be parted.
_MARKS = frozenset("-‐‑–/")
_MARK = f"[{regex.escape(''.join(sorted(_MARKS)))}]"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Line_Break=SA}ーｰ]"
_WIDE_MARK = r"[\u3001-\u303f・！（），：；？]"
# Korean has spaces, but its particles are written onto names.
_CLUSTERS = regex.compile(rf"((?={_UNSPACED}|\p{{Hangul}})\X)")
# Marks between digits stay in their date, score or telephone number.
_JOINTS = regex.compile(
    rf"((?<=[\p{{L}}\p{{M}}.]){_MARK}(?=\p{{L}})|(?<=[\p{{L}}\p{{M}}]){_MARK}(?=\d)"
    rf"|(?<=\d){_MARK}(?=\p{{L}}))"
)
_IS_UNSPACED = regex.compile(rf"{_UNSPACED}|\p{{Hangul}}").match
_TAKES_NO_SPACE = regex.compile(f"{_UNSPACED}|{_WIDE_MARK}").match
_STOPS = frozenset("｡។៕။।॥؟۔")
_SHORT_FORMS = regex.compile(
    r"(?i)apt|av|avda|bd|bldg|blk|ct|ctra|flr?|hwy|intl|ln|mfg|nr|pkwy|pl|pte|pty|pvt|rm|sq|ste|ul"
    r"|\p{L}*str"
)


def cut_passages(passages: Iterable[Passage]) -> Iterator[Passage]:
    """Yields one document's passages in pieces. Those that are `is_final` stay as they are."""
    for passage in _with_whole_sentences(passages):
        if not passage.is_final:
            passage = _in_pieces(passage)
        is_long = not passage.is_final and len(passage.tokens) > _LONGEST_PASSAGE
        yield from _parted(passage) if is_long and not passage.is_given else [passage]


def cut_given(tokens: Sequence[str]) -> list[list[str]]:
    """Returns the pieces of each token of a sentence that a file gives as tokens."""
    cut = [[*_pieces_of(token)] for token in tokens]
    for before, after in itertools.pairwise(cut):
        if _run_together(before[-1], after[0]):
            before[-1] = unglued(before[-1]) + GLUE
    return cut


def is_joint(token: str) -> bool:
    """Tells whether a piece is a mark inside a compound."""
    return token[-1] == GLUE and token[:-1] in _MARKS


def in_compounds(passage: Passage) -> list[bool]:
    """Tells for each piece whether it starts inside a compound that was given as one token."""
    tokens, inside = passage.tokens, [False] * len(passage.tokens)
    for place in range(1, len(tokens) - 1) if passage.is_given else ():
        if is_joint(tokens[place]) and tokens[place - 1][-1] != GLUE:
            inside[place] = inside[place + 1] = True
    return inside


@functools.lru_cache(maxsize=CACHED_WORDS)
def _pieces_of(word: str) -> tuple[str, ...]:
    parts: list[str] = []
    for part in [word] if word[-1] == GLUE else filter(None, _CLUSTERS.split(word)):
        parts += [part] if is_address(part) else _JOINTS.split(part)
    parts = [part.strip() for part in parts if not part.isspace()] or [word]
    return *(a if b in _MARKS else a + GLUE for a, b in itertools.pairwise(parts)), parts[-1]


def _run_together(before: str, after: str) -> bool:
    """Tells whether two tokens are read with no space between, where the source has none."""
    if _TAKES_NO_SPACE(before):
        return bool(_TAKES_NO_SPACE(after)) or not after[0].isalpha()
    return bool(_TAKES_NO_SPACE(after)) and not before[0].isalpha()


def _in_pieces(passage: Passage) -> Passage:
    words = passage.tokens
    places = [i for i, word in enumerate(words) if "-" in word or "/" in word or not word.isascii()]
    if not places:
        return passage
    tokens, starts, ends = [*words], [*passage.starts], [*passage.ends]
    last_words = {end - 1 for end in itertools.accumulate(passage.lengths)}

    def touches_next(i: int) -> bool:
        is_inside = i >= 0 and i not in last_words
        return is_inside and (passage.is_given or passage.ends[i] == passage.starts[i + 1])

    sizes = [1] * len(words)
    for i in reversed(places):
        pieces = _pieces_of(words[i])
        if len(pieces) > 1 and (extents := _extents(passage, i, pieces)):
            tokens[i : i + 1], sizes[i] = pieces, len(pieces)
            starts[i : i + 1], ends[i : i + 1] = zip(*extents, strict=True)
        elif words[i] in _MARKS and not passage.is_given and all(map(touches_next, (i - 1, i))):
            around = words[i - 1][-1] + words[i] + words[i + 1][0]
            tokens[i] += GLUE * bool(_JOINTS.search(around))
    firsts = [0, *itertools.accumulate(sizes)]
    for i in {i - step for i in places if not words[i].isascii() for step in (0, 1)}:
        last = firsts[i + 1] - 1
        if touches_next(i) and _run_together(tokens[last], tokens[last + 1]):
            tokens[last] = unglued(tokens[last]) + GLUE

    breaks = {i + 1 for i in places if words[i] in _STOPS and not passage.is_given}
    breaks |= {i + 1 for i in last_words}
    lengths = [firsts[b] - firsts[a] for a, b in itertools.pairwise([0, *sorted(breaks)])]
    barred = (piece for i in passage.non_names for piece in range(firsts[i], firsts[i + 1]))
    non_names = [piece for piece in barred if not _IS_UNSPACED(tokens[piece])]
    return passage._replace(
        tokens=tokens, starts=starts, ends=ends, lengths=lengths, non_names=non_names
    )


def _extents(passage: Passage, place: int, pieces: Sequence[str]) -> list[tuple[int, int]] | None:
    """Finds a word's pieces in the text, where a line's end or the like may lie inside them."""
    extent = passage.extent(place, place + 1)
    extents, at = [], extent.start
    for piece in pieces:
        found = []
        for character in unglued(piece):
            if not (at := passage.text.find(character, at, extent.stop) + 1):
                return None
            found.append(passage.offset + at)
        extents.append((found[0] - 1, found[-1]))
    return extents


def _with_whole_sentences(passages: Iterable[Passage]) -> Iterator[Passage]:
    """Takes back the sentence ends at short forms, as in `Apt. 4`, also between passages."""
    held = None
    for passage in passages:
        if passage.is_final or passage.is_given:
            yield passage
            continue
        if held:
            passage, held = _concatenated(held, passage), None
        ends = [*itertools.accumulate(passage.lengths)]
        if wrong := {end for end in ends[:-1] if _goes_on(passage, end, passage.tokens[end])}:
            kept = [0, *(end for end in ends if end not in wrong)]
            lengths = [b - a for a, b in itertools.pairwise(kept)]
            mended = [*passage.mended, *(passage.starts[end] for end in sorted(wrong))]
            passage = passage._replace(lengths=lengths, mended=mended)
        if 0 < len(passage.tokens) <= PASSAGE_TOKENS and _goes_on(passage, ends[-1], None):
            held = passage
        else:
            yield passage
    if held:
        yield held


def _goes_on(passage: Passage, end: int, following: str | None) -> bool:
    """Tells whether a sentence ends at a short form. What is `following` may not be known."""
    if end < 2 or passage.tokens[end - 1] != ".":
        return False
    after = passage.ends[end - 1] - passage.offset
    if not passage.text.startswith(" ", after) and not passage.text[after : after + 1].isalnum():
        return False
    word = passage.tokens[end - 2]
    is_numbered = word.istitle() if following is None else following[0].isdigit()
    if len(word) < 5 and word.isalpha() and is_numbered:  # No. 7, Mar. 5, kr. 50
        return True
    is_ordinal = len(word) < 3 and word.isdigit() and (following or "a").islower()  # 3. maj
    return is_ordinal or bool(_SHORT_FORMS.fullmatch(word))


def _concatenated(first: Passage, second: Passage) -> Passage:
    return first._replace(
        text=first.text + second.text,
        tokens=first.tokens + second.tokens,
        starts=[*first.starts, *second.starts],
        ends=[*first.ends, *second.ends],
        lengths=first.lengths + second.lengths,
        non_names=[*first.non_names, *(len(first.tokens) + i for i in second.non_names)],
    )


def _parted(passage: Passage) -> Iterator[Passage]:
    """Returns passages of the usual size, with any longer sentence cut where there is a space."""
    tokens, lengths, first = passage.tokens, [], 0
    for end in itertools.accumulate(passage.lengths):
        while end - first > PASSAGE_TOKENS:
            cuts = range(first + PASSAGE_TOKENS, first + PASSAGE_TOKENS // 2, -1)
            is_gap = (
                c for c in cuts if tokens[c - 1][-1] != GLUE or not tokens[c - 1][0].isalpha()
            )
            lengths.append(next(is_gap, cuts[0]) - first)
            first += lengths[-1]
        lengths.append(end - first)
        first = end
    return passage.parted(group_up_to(((n, n) for n in lengths), PASSAGE_TOKENS))
