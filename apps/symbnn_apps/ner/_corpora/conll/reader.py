"""Reading CoNLL files: a token on each line, in columns, and a blank line after each sentence."""

import itertools
import statistics
from collections.abc import Iterable, Iterator

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.lines import numbered_lines
from symbnn_apps.ner._corpora.conll.columns import ColumnReader, Columns, is_conllu
from symbnn_apps.ner._corpora.conll.rows import (
    Line,
    sample_rows,
    split_fields,
    starts_document,
    with_tabs,
)
from symbnn_apps.ner._corpora.conll.tags import TAG, holds_bare_types, mostly
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._limits import MAX_LINE_CHARACTERS, MAX_SENTENCE_TOKENS

_LINES_TO_FIND_COLUMNS = 5_000


def read_conll(chunks: Iterable[str], name: str, columns: Columns) -> list[Sentence]:
    """Returns every sentence of a CoNLL text that has tags."""
    sentences = list(read_sentences(chunks, name, columns))
    prefixes = {sentence.tags[0][0] for sentence in sentences}
    if prefixes >= {"B", "I"} and all(len(sentence.tokens) == 1 for sentence in sentences):
        raise InputError(f"{name}: has a blank line after every token; keep one for each sentence")
    return sentences


def read_sentences(
    chunks: Iterable[str], name: str, columns: Columns, *, tagged: bool = True
) -> Iterator[Sentence]:
    """Yields the sentences of a CoNLL text, in bounded memory.

    Args:
        chunks: The text, in pieces of any size.
        name: What to call the text in errors.
        columns: The columns that the user chose.
        tagged: Whether to read tags as well as tokens.

    Raises:
        InputError: The text has no token, ragged rows, a bad tag or ambiguous columns.
    """
    lines = numbered_lines(chunks, name, MAX_LINE_CHARACTERS)
    head: list[Line] = []
    while not sample_rows(head) and (more := list(itertools.islice(lines, _LINES_TO_FIND_COLUMNS))):
        head = head[-_LINES_TO_FIND_COLUMNS:] + more
    reader = ColumnReader([*with_tabs(head, head)], name, columns, tagged)
    lines = with_tabs(itertools.chain(head, lines), head)
    sentences = (reader.sentence(*group) for group in _group_rows(lines, reader, name))
    yield from (sentence for sentence in sentences if sentence.tokens)


def _group_rows(
    lines: Iterable[Line], reader: ColumnReader, name: str
) -> Iterator[tuple[list[tuple[int, list[str]]], int]]:
    """Yields each sentence's numbered rows, and the number of its document."""
    rows: list[tuple[int, list[str]]] = []
    document, document_is_empty = 0, True
    for number, line in itertools.chain(lines, [(0, "")]):
        fields = split_fields(line)
        new_document = starts_document(line, fields)
        if fields and not new_document and not reader.is_boundary(fields):
            if row := reader.token_row(number, line, fields):
                if rows and reader.changes_sentence(rows[-1][1], row):
                    yield rows, document
                    rows = []
                rows.append((number, row))
            if len(rows) > MAX_SENTENCE_TOKENS:
                raise InputError(
                    f"{name}: the sentence at line {rows[0][0]} is over the limit of "
                    f"{MAX_SENTENCE_TOKENS:,} tokens; put a blank line after each sentence"
                )
            continue
        if rows:
            yield rows, document
            rows, document_is_empty = [], False
        if new_document and not document_is_empty:
            document, document_is_empty = document + 1, True


def looks_like_conll(opening: str) -> bool:
    """Tells whether the opening of a text is CoNLL-U, or equal rows with a column of tags."""
    head = [*enumerate(opening.splitlines()[:200])]
    rows = sample_rows(with_tabs(head, head))[:-1]
    width = statistics.mode([*map(len, rows), 0])
    equal = [row for row in rows if len(row) == width]
    if width < 2 or len(equal) < max(3, 0.9 * len(rows)):
        return False
    columns = [*zip(*equal, strict=True)]
    return is_conllu(columns) or any(mostly(TAG, c, 1) or holds_bare_types(c, 0.4) for c in columns)
