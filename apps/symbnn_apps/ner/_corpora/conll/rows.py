"""Cutting the lines of a CoNLL file into fields."""

import re
from collections.abc import Iterable, Iterator, Sequence

from symbnn_apps._files.csv_rows import Dialect, dialects, split_rows
from symbnn_apps.ner._corpora.conll.tags import TAG

DOCUMENT_MARKER = "-DOCSTART-"
BOUNDARY = "-X-"  # As a token, it ends the sentence, as it does for conlleval.

_SEPARATORS = ",;|/"
_NEW_DOCUMENT = re.compile(r"# *newdoc( |$)")
_ALL_QUOTED = re.compile(r'"[^\t]*"(\t"[^\t]*")+')
_QUOTED = re.compile(r'(?<![^\t])"(?=[^\t"]*(?:,|""))((?:[^\t"]|"")+)"(?![^\t])')

Line = tuple[int, str]


def split_fields(line: str) -> list[str]:
    """Splits at tabs if there are any, so that tokens may hold spaces, and else at spaces."""
    if not line.strip():
        return []
    line = line.removeprefix("\ufeff").rstrip(" \t")  # Joined files keep their BOMs.
    if "\t" not in line:
        return [field for field in line.split(" ") if field]
    if _ALL_QUOTED.fullmatch(line):  # As some spreadsheets save it.
        line = line[1:-1].replace('"\t"', "\t").replace('""', '"')
    elif '"' in line:
        line = _QUOTED.sub(lambda match: match[1].replace('""', '"'), line)
    return [field.strip(" ") or " " for field in line.split("\t") if field]


def starts_document(line: str, fields: Sequence[str]) -> bool:
    """Tells whether a line is a `-DOCSTART-` row or a `# newdoc` comment."""
    is_marker = bool(fields) and fields[0].upper().partition(" ")[0] == DOCUMENT_MARKER
    return is_marker or bool(_NEW_DOCUMENT.match(line))


def sample_rows(lines: Iterable[Line]) -> list[list[str]]:
    """Returns the rows that cannot be comments or, failing those, the ones that end in a tag."""
    split = ((line, split_fields(line)) for _, line in lines)
    rows = [fields for line, fields in split if fields and not starts_document(line, fields)]
    rows = [row for row in rows if row[0].upper() != BOUNDARY]
    rows = [row for row in rows if len(row) > 1 or not TAG.fullmatch(row[0])] or rows
    plain = [row for row in rows if not row[0].startswith("#")]
    return plain or [row for row in rows if TAG.fullmatch(row[-1])]


def with_tabs(lines: Iterable[Line], head: Sequence[Line]) -> Iterator[Line]:
    """Yields the lines with tabs between fields, if the `head` has rows like `Maria,B-PER`."""
    opening = "\n".join(line for _, line in head if line.strip() and not line.startswith("#"))
    dialect = next(filter(_parts_tags, dialects(opening, _SEPARATORS)), None)
    for number, line in lines:
        if dialect and line and not line.startswith("# "):
            row = next(split_rows([line], dialect.separator))
            # The token holds the separator too.
            is_bare = dialect.width == 2 != len(row.cells) and any(row.cells)
            line = "\t".join(line.rsplit(dialect.separator, 1) if is_bare else row.cells)
        yield number, line


def _parts_tags(dialect: Dialect) -> bool:
    rows = [[cell.strip(' "') for cell in row.cells] for row in dialect.rows if len(row.cells) > 1]
    if not rows or len(rows) < 0.9 * len(dialect.rows):
        return False
    unspaced = (row for row in rows if all(len(field.split()) < 2 for field in row[-2:]))
    return 4 * sum(any(map(TAG.fullmatch, row)) for row in unspaced) >= len(rows)
