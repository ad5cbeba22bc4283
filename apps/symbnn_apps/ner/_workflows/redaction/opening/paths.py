"""The names of the files and folders that are written."""

import functools
import re
from collections.abc import Sequence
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


class NewPaths:
    """Relative paths, with a document for each name in them. `key=value` is a column's cell."""

    def __init__(self, paths: Sequence[PurePath]) -> None:
        every = sorted({own for path in paths for own in (path, *path.parents[:-1])})
        self._new = {PurePath(): PurePath()}
        self._names = Distinct(map(str, every))
        files = set(paths)
        self.documents = [self._opened(path, path in files) for path in every]

    def __getitem__(self, path: PurePath) -> PurePath:
        """Returns a path's new form, once the documents were finished in their order."""
        return self._new[path]

    def _opened(self, path: PurePath, is_file: bool) -> Opened[None]:
        match = _NAME.fullmatch(path.name)
        assert match
        key, stem, suffix = match.groups("")
        stem, suffix = (stem, suffix) if is_file else (stem + suffix, "")
        value = Piece(stem, keys=(key,)) if key else Piece(stem, Kind.CODE)
        pieces = [Piece(key, Kind.HEADING), value, Piece(suffix, Kind.MARKUP)]
        return Opened(pieces, functools.partial(self._rename, path, pieces))

    def _rename(self, path: PurePath, pieces: Sequence[Piece], edits: Sequence[list[Edit]]) -> None:
        key, stem, suffix = (applied(p.text, bare(e)) for p, e in zip(pieces, edits, strict=True))
        name = f"{key}={stem}" if key else stem
        distinct = self._names.name(str(path), str(path.parent / name), suffix)
        self._new[path] = self._new[path.parent] / PurePath(distinct).name
