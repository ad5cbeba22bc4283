"""The names of the files and folders that are written."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import PurePath

from symbnn_apps.ner._workflows.redaction.pieces import (
    Distinct,
    Edit,
    Kind,
    Opened,
    Piece,
    applied,
    bare,
)

_NAME = re.compile(
    r"(?s)(?:([^=]+)=(?=.))?(.*?)((?:\.[A-Za-z]\w{0,3}|\.parquet|\.jsonl)?(?:\.gz)?)"
)

_Name = tuple[str, str]  # Its stem and its suffix.


def new_paths(
    files: Collection[PurePath], redact: Callable[[list[Opened[_Name]]], list[_Name]]
) -> dict[PurePath, PurePath]:
    """Returns what relative paths become when `redact` has had each name in them."""
    every = sorted({own for file in files for own in (file, *file.parents[:-1])})
    names = redact([_opened(path.name, path in files) for path in every])
    new, distinct = {PurePath(): PurePath()}, Distinct(map(str, every))
    for path, (stem, suffix) in zip(every, names, strict=True):
        renamed = distinct.name(str(path), str(path.parent / stem), suffix)
        new[path] = new[path.parent] / PurePath(renamed).name
    return new


def _opened(name: str, is_file: bool) -> Opened[_Name]:
    """A name such as `key=value` is a column's cell."""
    match = _NAME.fullmatch(name)
    assert match
    key, stem, suffix = match.groups("")
    stem, suffix = (stem, suffix) if is_file else (stem + suffix, "")
    value = Piece(stem, keys=(key,)) if key else Piece(stem, Kind.CODE)
    pieces = [Piece(key, Kind.HEADING), value, Piece(suffix, Kind.MARKUP)]

    def finish(edits: Sequence[list[Edit]]) -> _Name:
        key, stem, suffix = (applied(p.text, bare(e)) for p, e in zip(pieces, edits, strict=True))
        return f"{key}={stem}" if key else stem, suffix

    return Opened(pieces, finish)
