"""Pieces that lie in a source text, so that all its other characters stay as they are."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from symbnn_apps.ner._sources.mapped_text import MappedText, unescaped
from symbnn_apps.ner._workflows.redaction.folding import in_source
from symbnn_apps.ner._workflows.redaction.pieces import Edit, Kind, Opened, Piece, applied, bare

Escapes = tuple[re.Pattern[str], Callable[[str], str]]


class Spot(NamedTuple):
    """A piece, and what turns its edits into edits of the source."""

    piece: Piece
    placed: Callable[[list[Edit]], Iterable[Edit]]

    def then(self, step: Callable[[Iterable[Edit]], Iterable[Edit]]) -> "Spot":
        """Returns the same spot, with one more step in placing its edits."""
        return Spot(self.piece, lambda edits: step(self.placed(edits)))


def mapped_spot(mapped: MappedText, *args: Any, **fields: Any) -> Spot:
    """Returns the spot of a decoded text. The other arguments are those of its `Piece`."""
    return Spot(Piece(mapped.text, *args, **fields), functools.partial(in_source, mapped))


def spot(
    source: str, span: tuple[int, int], *args: Any, escapes: Escapes | None = None, **fields: Any
) -> Spot:
    """Returns the spot of a stretch of the source, with any escapes in it read."""
    if escapes and escapes[0].search(source, *span):
        return mapped_spot(MappedText(unescaped(source, *span, *escapes)), *args, **fields)
    start, end = span
    piece = Piece(source[start:end], *args, **fields)
    return Spot(piece, lambda edits: ((start + a, start + b, new) for a, b, new in edits))


def rewritten(own: Spot, span: tuple[int, int], write: Callable[[list[Edit]], str]) -> Spot:
    """Returns a spot whose whole stretch is written anew if it has an edit."""
    return own._replace(placed=lambda edits: [(*span, write(edits))])


def spliced(source: str, spots: Iterable[Spot]) -> Opened[str]:
    """Returns a document whose result is the source after its spots' edits."""
    filled = [own for own in spots if own.piece.text.strip()]

    def finish(edits: Sequence[list[Edit]]) -> str:
        placed = (
            own.placed(bare(its) if own.piece.kind == Kind.MARKUP else its)
            for own, its in zip(filled, edits, strict=True)
            if its
        )
        return applied(source, sorted(itertools.chain(*placed)))

    return Opened([own.piece for own in filled], finish)
