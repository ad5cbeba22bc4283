"""Finding which column of a CoNLL file holds what, and reading its rows accordingly."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._corpora.conll.rows import BOUNDARY, Line, sample_rows
from symbnn_apps.ner._corpora.conll.tags import (
    TAG,
    TagColumn,
    holds_bare_types,
    holds_named_tags,
    holds_phrases,
    mostly,
)
from symbnn_apps.ner._corpora.schemes import without
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._limits import MAX_COLUMNS, MAX_TOKEN_CHARACTERS

_METADATA = re.compile(r"#+ *[\w.-]+( \w+)? *=( |$)")
_COUNTER = re.compile(r"\d+([-.]\d+)?")
_PART_OF_SPEECH = re.compile(  # Penn Treebank and Universal Dependencies tags.
    r"\W+|CC|CD|DT|EX|FW|IN|JJ[RS]?|MD|NNP?S?|PDT|POS|PRP\$?|RB[RS]?|RP|SYM|TO|UH|VB[DGNPZ]?|"
    r"WDT|WP\$?|WRB|ADJ|ADP|ADV|AUX|[CS]CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|VERB|X|_"
)
_HEADING = re.compile(r"((ner?|bio|iob2?|gold|entity)[_ -]?)?(tags?|labels?)|ner?|gold", re.I)
_COLUMN_NAMES = re.compile(r"# *global\.columns *=(.*)")


class Columns(NamedTuple):
    """Positions of the columns, counted from 0. None for token or tag means: find it."""

    token: int | None = None
    tag: int | None = None
    predicted: int | None = None


class ColumnReader:
    """Which column holds what, as found from the first lines of a file."""

    def __init__(self, head: Sequence[Line], name: str, chosen: Columns, tagged: bool) -> None:
        self._name = name
        self._first_row = True
        rows = sample_rows(head)
        if not rows:
            raise InputError(f"{name}: holds no tokens")
        self._width = Counter(map(len, rows)).most_common(1)[0][0]
        if self._width > MAX_COLUMNS:
            raise InputError(f"{name}: has {self._width:,} columns, and the limit is {MAX_COLUMNS}")
        for role, position in chosen._asdict().items():
            if position is not None and not 0 <= position < self._width:
                raise InputError(
                    f"{name}: --{role}-column is {position}, "
                    f"but the columns are 0 to {self._width - 1}"
                )
        given = [position for position in chosen if position is not None]
        if len(set(given)) < len(given):
            raise InputError(f"{name}: the column options must name different columns")

        columns = [*zip(*(row for row in rows if len(row) == self._width), strict=True)]
        free = {p: column for p, column in enumerate(columns) if p not in given}
        tag_like = _tag_like(free) if self._width > 1 else {}
        tag = self._find_tags(tag_like) if tagged and chosen.tag is None else chosen.tag
        spellings: dict[str, str] = {}
        self._tag_columns = [
            None if p is None else TagColumn(p, columns[p], spellings)
            for p in (tag, chosen.predicted)
        ]
        token = _stated_tokens(head, columns) if chosen.token is None else chosen.token
        if token is None:
            token = self._find_tokens({p: c for p, c in free.items() if p not in tag_like})
        self._token = token
        self._any_tag = next(reversed(tag_like), None) if tag is None else tag
        self._known_tags = set(() if self._any_tag is None else columns[self._any_tag])
        self._has_tabs = 2 * sum("\t" in line for _, line in head) > len(rows)
        has_breaks = "\n\n" in "\n".join(line.strip() for _, line in head).strip()
        before_tokens = [p for p in free if p < token and p not in tag_like]
        self._counter = next((p for p in before_tokens if mostly(_COUNTER, free[p], 1)), None)
        later = [p for p in free if p > token and self._counter is None]  # Not CoNLL-U's heads.
        numbered = [p for p in later if mostly(_COUNTER, free[p][1:], 1)]
        self._identifiers = [
            p for p in before_tokens + numbered if _is_identifier(free[p]) and not has_breaks
        ]

    def changes_sentence(self, previous: Sequence[str], fields: Sequence[str]) -> bool:
        """Tells where a sentence ends in a file that numbers them in place of blank lines."""
        return any(previous[column] != fields[column] for column in self._identifiers)

    def _find_tags(self, candidates: dict[int, tuple[str, ...]]) -> int:
        found = [p for p, column in candidates.items() if not holds_phrases(column)]
        if not found:
            raise InputError(
                f"{self._name}: no column holds entity tags such as O, B-PER and I-PER; "
                "expected a token and its tag on each line, with a tab, space or comma between"
            )
        if len(found) > 1:
            raise InputError(
                f"{self._name}: columns {' and '.join(map(str, found))} hold tags; "
                "choose with --tag-column, or --predicted-column for predictions (the first is 0)"
            )
        return found[0]

    def _find_tokens(self, candidates: dict[int, tuple[str, ...]]) -> int:
        variety = {
            position: len(set(column))
            for position, column in candidates.items()
            if not mostly(_COUNTER, column, 0.95)
            and not mostly(_PART_OF_SPEECH, column, 0.8)
            and not _is_identifier(column)
        }
        first = next(iter(variety or candidates), None)
        uncased = {p for p in variety if "".join(candidates[p]).islower()}
        is_prose = len(variety) == self._width > 1
        is_lemma = first in uncased and len(uncased) < len(variety)
        if (
            first is None
            or is_prose
            or is_lemma
            or any(n > 2 * variety[first] for n in variety.values())
        ):
            raise InputError(
                f"{self._name}: cannot tell which column holds the tokens; "
                "choose with --token-column (the first is 0), or for prose --input-format text"
            )
        return first

    def is_boundary(self, fields: Sequence[str]) -> bool:
        """Tells whether a row only marks the end of a sentence."""
        return fields[self._token if len(fields) == self._width else 0].upper() == BOUNDARY

    def token_row(self, number: int, line: str, fields: list[str]) -> list[str] | None:
        """Returns a token's fields, or None for a comment or a header. Refuses a ragged row."""
        if fields[0].startswith("#") and self._is_comment(line, fields):
            return None
        if len(fields) != self._width:
            if not self._lacks_token(line, fields):
                raise InputError(
                    f"{self._name}: line {number}: "
                    f"{self._width} columns expected, {len(fields)} found"
                )
            fields.insert(self._token, " ")
        if self._counter is not None and re.fullmatch(r"\d+[-.]\d+", fields[self._counter]):
            return None  # In CoNLL-U, a contraction whose parts follow, or an unspoken word.
        first, self._first_row = self._first_row, False
        is_header = (
            first and self._any_tag is not None and _HEADING.fullmatch(fields[self._any_tag])
        )
        return None if is_header else fields

    def _is_tag(self, field: str) -> bool:
        return field in self._known_tags or bool(TAG.fullmatch(field))

    def _is_comment(self, line: str, fields: Sequence[str]) -> bool:
        fits, is_spaced = len(fields) == self._width, self._has_tabs and "\t" not in line
        if _METADATA.match(line) or self._counter == 0 or (is_spaced and len(fields) > 2):
            return True
        if self._any_tag is None or (fits and "\t" in line and fields[0] != "#"):
            return is_spaced or not fits
        return len(fields) > self._width or not self._is_tag(fields[self._any_tag if fits else -1])

    def _lacks_token(self, line: str, fields: Sequence[str]) -> bool:
        """Tells whether a row is whole but for an empty cell where its token would be."""
        cells = [cell.strip(' "') for cell in line.split("\t" if "\t" in line else " ")]
        if len(fields) != self._width - 1 or len(cells) < self._width or cells[self._token]:
            return False
        return "\t" in line if self._any_tag is None else self._is_tag(cells[self._any_tag])

    def sentence(self, rows: Sequence[tuple[int, list[str]]], document: int) -> Sentence:
        """Returns the sentence that the rows make, passing over those with an empty token."""
        tokens = [fields[self._token] for _, fields in rows]
        longest = max(tokens, key=len)
        if len(longest) > MAX_TOKEN_CHARACTERS:
            raise InputError(
                f"{self._name}: line {rows[tokens.index(longest)][0]}: the token is over the "
                f"limit of {MAX_TOKEN_CHARACTERS:,} characters"
            )
        tags, predicted = (c.read(rows, self._name) if c else [] for c in self._tag_columns)
        while " " in tokens:
            place = tokens.index(" ")
            del tokens[place]
            tags, predicted = without(tags, place), without(predicted, place)
        return Sentence(tokens, tags, predicted, document, rows[0][0])


def _tag_like(columns: dict[int, tuple[str, ...]]) -> dict[int, tuple[str, ...]]:
    """Returns the columns of tags, looking for rarer forms only if the usual one is absent."""
    found = {p: column for p, column in columns.items() if mostly(TAG, column, 0.5)}
    if all(map(holds_phrases, found.values())):
        found |= {
            p: c for p, c in columns.items() if holds_named_tags(c) or holds_bare_types(c, 0.2)
        }
    return found


def is_conllu(columns: Sequence[Sequence[str]]) -> bool:
    """Tells whether there are ten columns, of which the first counts a sentence's words."""
    return len(columns) == 10 and columns[0][0] == "1" and mostly(_COUNTER, columns[0], 1)


def _stated_tokens(head: Sequence[Line], columns: Sequence[Sequence[str]]) -> int | None:
    """Returns the column of the tokens in CoNLL-U, or in a file whose first line names it."""
    match = _COLUMN_NAMES.match(head[0][1])
    names = match[1].upper().split() if match else []
    if "FORM" in names and len(names) == len(columns):
        return names.index("FORM")
    return 1 if is_conllu(columns) and not mostly(_COUNTER, columns[1], 0.95) else None


def _is_identifier(column: Sequence[str]) -> bool:
    """Tells whether values come in unbroken runs, as a sentence's or a document's name does."""
    runs = len(list(itertools.groupby(column)))
    return runs == len(set(column)) and 2 * runs <= len(column)
