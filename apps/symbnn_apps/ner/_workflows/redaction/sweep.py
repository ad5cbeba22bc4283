"""Looking again for whatever was found, however it is written."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from symbnn_apps.ner._text.words import folded, name_words
from symbnn_apps.ner._workflows.redaction.folding import spellings, split_words
from symbnn_apps.ner._workflows.redaction.pieces import (
    EMAIL,
    IDENTIFIERS,
    ORG,
    PER,
    Kind,
    Mark,
    Piece,
)
from symbnn_apps.ner._workflows.redaction.recognisers.keys import AMOUNT, hint_of
from symbnn_apps.ner._workflows.redaction.recognisers.numbers import is_quantity
from symbnn_apps.ner._workflows.redaction.recognisers.words import (
    commonness,
    is_nobody,
    is_ordinary,
)

_MOST_TERMS = 2_000_000
_HEAD = 5  # Letters by which most words are ruled out at once.
_LONGEST_TERM = 24  # In words.
_SHORTEST_NUMBER = 5
_LONGEST_EVERYDAY = 6  # Digits of a number that other documents may well have by chance.
_SHORTEST_INSIDE = 4  # Letters of a name that is looked for inside a longer word of code.
_SHORTEST_APART = 6  # The same, anywhere in that word; and of one word that spaces break up.
_GAP = regex.compile(r"(?![,;!?:]\s|(?<=\w\w)\.\s)[^\r\n]{0,3}|[ -]*\r?\n *")
_IS_CODE = regex.compile(
    r"(?<=[/\\@_=#]\S{0,40}|\w\.|\d)|\S{0,40}?(?:[/\\@_=]|\.\w)|\p{L}{1,40}\d"
).match
_OPENS_SENTENCE = regex.compile(r"(?<=(?:^|[.!?:\n])\W{0,20})").match
_WORD_START = regex.compile(r"(?r)[\p{Latin}\d]{0,40}")
_WORD_END = regex.compile(r"[\p{Latin}\d]{0,40}")
_LEGAL_FORM = regex.compile(r"(?i)ab|ag|bv|co|corp|gmbh|inc|llc|llp|ltd|limited|plc|sa|sarl|the")


class _Term(NamedTuple):
    label: str
    name: tuple[str, ...]
    is_everyday: bool  # It is also a word such as "will", which the context must vouch for.
    is_joined: bool = False  # It is a login's form, and has no spaces.


class Terms:
    """Things to look for, by their letters and digits alone."""

    def __init__(self, exactly: Iterable[str] = (), label: str = "") -> None:
        self.terms: dict[str, _Term] = {}
        self.heads: set[str] = set()
        self._label = label
        terms = {term.strip() for term in exactly} - {""}
        # Nothing is left of C++ or #1 without its signs.
        signed = {term for term in terms if len(folded(term)) < min(len(term), _SHORTEST_INSIDE)}
        self._signed = signed and regex.compile(r"(?i)(?<!\w)\L<own>(?!\w)", own=signed)
        for term in terms - signed:
            self._add(spellings(term), _Term(label, (), False))

    def learn(self, text: str, marks: Iterable[Mark]) -> None:
        """Adds the sure marks of a text, in the forms that they may take elsewhere."""
        distinct = {(text[own.start : own.end], *own[2:]): own for own in marks if own.is_sure}
        for (written, *_), mark in distinct.items() if len(self.terms) < _MOST_TERMS else ():
            if mark.label == PER:
                self._add_person(name_words(written), mark.name)
            elif mark.label not in IDENTIFIERS:
                self._add_name(name_words(written), mark.label)
            elif len(form := folded(written)) >= _SHORTEST_NUMBER:
                is_short = form.isdigit() and len(form) <= _LONGEST_EVERYDAY
                self._add([form], _Term(mark.label, (), is_short or is_ordinary(form)))
            if mark.label == EMAIL and "@" in written:
                login, _, host = written.rpartition("@")
                parts = regex.findall(r"\p{L}{4,}", login)
                self._add_person([own for own in parts if not is_ordinary(own)], ())
                self._add([folded(host)] if "." in host else [], _Term(ORG, (), False))

    def _add_person(self, words: list[str], name: tuple[str, ...]) -> None:
        words = [word for word in words if not is_nobody(word)]
        for word in [own for own in words if not own.islower()] or words:  # Not the "van".
            if len(word) > 1 and not word.isdigit():
                self._add(spellings(word), _Term(PER, (), is_ordinary(word) or len(word) < 3))
        name = name or tuple(map(folded, words))
        if len(name) > 1:
            ends = [spellings(own) for own in (words if len(words) > 1 else name)]
            for first, last in itertools.product(ends[0], ends[-1]):
                logins = [own for own in (last + first, first[:1] + last) if len(own) > 3]
                self._add([first + last], _Term(PER, name, is_ordinary(first + last)))
                self._add(itertools.filterfalse(is_ordinary, logins), _Term(PER, name, False, True))

    def _add_name(self, words: list[str], label: str) -> None:
        plain = [word for word in words if not _LEGAL_FORM.fullmatch(word)]
        brand = plain[:1] if label == ORG and plain and not is_ordinary(plain[0]) else []
        for own in filter(None, (words, plain, brand)):
            is_everyday = all(is_ordinary(word) or len(word) < 4 for word in own)
            self._add(spellings("".join(own)), _Term(label, (), is_everyday))

    def _add(self, forms: Iterable[str], term: _Term) -> None:
        for form in filter(None, forms):
            old = self.terms.get(form)
            # The tagger may have found "jsmith" before anyone knew whose login it is.
            is_login = old and term.is_joined and not old.name and not any(commonness(form))
            if not old or is_login or term.label == PER != old.label:
                self.terms[form] = term
                self.heads.update(form[:size] for size in range(1, _HEAD + 1))

    def mentions(self, text: str, *, is_code: bool = False) -> Iterator[tuple[Mark, bool]]:
        """Yields each mention, and whether it is an everyday word."""
        for match in self._signed.finditer(text) if self._signed else ():
            yield Mark.of(match, self._label), False
        for start, end, word in split_words(text) if self.terms else ():
            found = self._from(text, start) if word[:_HEAD] in self.heads else None
            if found is None and len(word) > _SHORTEST_INSIDE and not word.isdigit():
                is_compact = is_code or _IS_CODE(text, start) or end - start == len(text)
                found = self._inside(word, end) if is_compact and not is_ordinary(word) else None
            if found:
                end, (label, name, is_everyday, _) = found
                if not is_everyday and label not in IDENTIFIERS:  # Nothing of mokonkwo7 is left.
                    start -= len(_WORD_START.match(text, 0, start)[0])
                    end += len(_WORD_END.match(text, end)[0])
                if not (
                    text[start].isdigit() and self._label == "" and is_quantity(text, start, end)
                ):
                    yield Mark(start, end, label, name=name), is_everyday

    def _from(self, text: str, start: int) -> tuple[int, _Term] | None:
        """Returns the longest term that opens at a word, and where it ends."""
        found, form, at, is_apart = None, "", start, False
        for first, end, word in itertools.islice(split_words(text, start), _LONGEST_TERM):
            form, is_apart = (
                form + word,
                is_apart or " " in text[at:first] or "\n" in text[at:first],
            )
            if form[:_HEAD] not in self.heads or not _GAP.fullmatch(text, at, first):
                break
            term, at = self.terms.get(form), end
            is_brief = (
                term and term.label == PER and (term.is_joined or len(form) < _SHORTEST_APART)
            )
            if term and not (is_apart and is_brief):
                found = end, term
        return found

    def _inside(self, word: str, end: int) -> tuple[int, _Term] | None:
        """Finds the "okonkwo" of "okonkwocv", or the "berg" of "tberg"."""
        for a, b in itertools.combinations(range(min(len(word), 40) + 1), 2):
            term = self.terms.get(word[a:b]) if b - a >= _SHORTEST_INSIDE else None
            is_most = b - a >= min(_SHORTEST_APART, len(word) - 2)
            if term and term.label == PER and (is_most or word[b:] in self.terms):
                return end, term._replace(is_everyday=False)
        return None


def swept(piece: Piece, marks: Sequence[Mark], own: Terms, others: Terms) -> Iterator[Mark]:
    """Yields the mentions in a piece of its document's terms, and of the other documents'.

    An everyday word counts only in its own document, and there only in code, with a capital that no
    sentence explains, or where the tagger gave it some chance.
    """
    text, is_code = piece.text, piece.kind != Kind.PROSE
    doubted = {mark.start for mark in marks}
    for mark, is_everyday in own.mentions(text, is_code=is_code):
        start = mark.start
        if not is_everyday or piece.kind == Kind.CODE:
            yield mark
        elif piece.kind == Kind.PROSE:
            is_alone = mark.end - start == len(text.strip())
            is_capital = text[start].isupper() and (is_alone or not _OPENS_SENTENCE(text, start))
            is_number = text[start].isdigit() and hint_of(*piece.keys).label != AMOUNT
            if is_capital or is_number or start in doubted or _IS_CODE(text, start):
                yield mark
    yield from (
        mark for mark, is_everyday in others.mentions(text, is_code=is_code) if not is_everyday
    )
