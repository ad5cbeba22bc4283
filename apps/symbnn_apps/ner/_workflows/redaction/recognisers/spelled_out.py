"""Words in a link, a path or a key that may be a name, written out for the tagger to judge."""

import functools
from collections.abc import Iterator

import regex

from symbnn_apps.ner._sources.mapped_text import MappedText
from symbnn_apps.ner._workflows.redaction.folding import split_words
from symbnn_apps.ner._workflows.redaction.pieces import PER, Kind, Mark, Piece
from symbnn_apps.ner._workflows.redaction.recognisers.keys import is_heading
from symbnn_apps.ner._workflows.redaction.recognisers.words import (
    commonness,
    is_ordinary,
    is_proper,
)

_CODE_IN_PROSE = regex.compile(r"(?<!\S)(?=\S*?(?:\w[/\\_=+]\p{L}|\p{L}{2}[._]\w{2}))[^\s@]++(?!@)")
_CAPITALISED_PAIR = regex.compile(r"\p{Lu}\p{Ll}*\.?,?[ _]\p{Lu}\p{Ll}")
_RUN = regex.compile(r"[\p{L}\p{M}]++(?:(?:[ ._+'’-]|[,.] )[\p{L}\p{M}]++){0,7}")


def spelled_out(piece: Piece) -> Iterator[MappedText]:
    """Yields `Helen Varga notes` for `/tmp/helen_varga_notes`, and nothing for `/tmp/old_notes`."""
    if piece.kind == Kind.MARKUP:
        return
    extents = [(0, len(piece.text))]
    if piece.kind == Kind.PROSE:
        extents = [match.span() for match in _CODE_IN_PROSE.finditer(piece.text)]
    for extent in extents:
        for run in _RUN.finditer(piece.text, *extent):
            if words := _spelled(run[0], piece.kind == Kind.HEADING):
                yield MappedText((text, run.start() + a, run.start() + b) for text, a, b in words)


def name_in(spelled: MappedText, start: int, end: int, mark: Mark) -> tuple[int, int] | None:
    """Returns where the tagger's find lies in the piece, if it counts with so little context."""
    words = spelled.text[start:end].split()
    if mark.label == PER and mark.is_sure and (len(words) > 1 or not is_ordinary(words[0])):
        before, after = spelled.text[:start].split()[-1:], spelled.text[end:].split()[:1]
        start -= sum(len(word) + 1 for word in filter(is_proper, before))  # As in Okonkwo, Maria.
        end += sum(len(word) + 1 for word in filter(is_proper, after))
    elif mark.chance < 1 or not is_proper(words[0]):
        return None
    stretches = spelled.stretches(start, end)
    return stretches[0][0], stretches[-1][1]


@functools.lru_cache(maxsize=10_000)
def _spelled(run: str, in_heading: bool) -> list[tuple[str, int, int]]:
    words = [(run[start:end], start, end) for start, end, _ in split_words(run)]
    if len(run) > 6 and not any(commonness(run)) and is_proper(run[1:]):  # As in jdelacroix.
        words = [(run[0].upper() + ".", 0, 1), (run[1:], 1, len(run))]
    is_pair = _CAPITALISED_PAIR.search(run) and not is_heading(run)
    may_name = is_pair or any(
        len(word) > 2
        and not is_heading(word)
        and (is_proper(word) or (word.istitle() and not in_heading and not any(commonness(word))))
        for word, _, _ in words
    )
    spelled = []
    for word, start, end in words if may_name else ():
        spelled += [(word if is_ordinary(word) else word.title(), start, end), (" ", end, end)]
    return spelled
