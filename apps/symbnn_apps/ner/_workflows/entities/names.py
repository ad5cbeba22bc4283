"""What a mention's words say of its bearer, and the shorter forms that a name may take."""

import functools
from collections.abc import Iterable, Iterator
from importlib import resources

import regex
from cleanco import prepare_default_terms

from symbnn_apps.ner._text.words import folded, name_words

PERSON, PLACE, FIRM = "PER", "LOC", "ORG"

_KINDS = {
    **dict.fromkeys(["per", "person"], PERSON),
    **dict.fromkeys(["loc", "gpe", "location", "country"], PLACE),
    **dict.fromkeys(["org", "organisation", "organization", "company", "corporation"], FIRM),
}
_MALE, _FEMALE = "mr", "ms"
_TITLES = {
    **dict.fromkeys(["mr", "herr", "monsieur", "senor", "sir", "lord"], _MALE),
    **dict.fromkeys(
        ["ms", "mrs", "miss", "frau", "madame", "mme", "senora", "dame", "lady"], _FEMALE
    ),
}
_RANK = regex.compile(
    "ambassador|capt|captain|chairman|chancellor|colonel|doctor|dr|emperor|general|gov|governor|"
    "judge|lt|mayor|minister|mx|president|prof|professor|rep|rev|secretary|senator|sgt"
)
_HONOURS = {"cbe", "dbe", "esq", "frs", "kc", "mbe", "md", "mp", "obe", "phd", "qc"}
_GENERATIONS = {"jr", "sr", "ii", "iii", "iv"}
_SMALL_WORDS = {"at", "de", "for", "in", "of", "on", "the"}
_LEGAL_FORMS = {tuple(filter(None, map(folded, words))) for _, words in prepare_default_terms()}
_LEGAL_FORMS |= {("group",), ("holding",), ("holdings",)}
_LEGAL_ENDS = {words[-1] for words in _LEGAL_FORMS}
_SYNONYMS = {
    **dict.fromkeys(["us", "usa", "america", "unitedstatesofamerica"], "unitedstates"),
    **dict.fromkeys(["uk", "britain", "greatbritain"], "unitedkingdom"),
    "eu": "europeanunion",
    "un": "unitednations",
    "ussr": "sovietunion",
}
_ABBREVIATIONS = {"st": "saint", "mt": "mount", "dept": "department", "univ": "university"}
_LONGEST = 8  # In words. A longer name is likely several that touch, so it has no short forms.
_SHORTEST_RESPELT = 6  # In letters. Ana and Anna may well be two.

_DOTTED = regex.compile(r"(?<=\b\p{L})(?:\. ?|/)(?=\p{L}\b)")
_POSSESSIVE = regex.compile(r"(?i)['’]s\b")
_INVERTED = regex.compile(  # Okonkwo, Maria; or OKONKWO Maria.
    r"(?|([^,]+), *+(?!(?i:\L<after>)\b)([^,]+)|(\p{Lu}{4,}) (\p{Lu}\p{Ll}[^,]*))$",
    after=_GENERATIONS | _HONOURS,
)
# Mexico City is not Mexico, so only a longer name may lose that word.
_PLACE_WORD = regex.compile(r"^(?:city|town) of | (?:island|peninsula)$|(?<= \w+) city$")
_TITLE_BEFORE = regex.compile(r"\b(?=\p{Lu})(?i:\L<titles>)\.?(?=\s+$)", titles=_TITLES)
_TRANSLITERATED = regex.compile(r"(?<=[aou])e|(?<=[dgkt])h|([a-z])(?=\1)")
_BRITISH = regex.compile(r"(?<=o)u(?=r)|(?<=[aou])e")


class Name(str):
    """A name of some type. As a string, it is what all its spellings have in common.

    Args:
        label: The type.
        words: Its folded words. They open with a title only if one word follows that.
    """

    __slots__ = ("kind", "label", "words")

    def __new__(cls, label: str, words: tuple[str, ...]) -> "Name":
        return super().__new__(cls, _key(label, words))

    def __init__(self, label: str, words: tuple[str, ...]) -> None:
        self.label, self.words, self.kind = label, words, kind_of(label)

    def __reduce__(self) -> tuple[type["Name"], tuple[str, tuple[str, ...]]]:
        return Name, (self.label, self.words)

    @property
    def honorific(self) -> str:
        """Whether it is Mr or Ms somebody, if either."""
        is_titled = self.kind == PERSON and len(self.words) == 2
        return _TITLES.get(self.words[0], "") if is_titled else ""

    @property
    def usual_honorific(self) -> str:
        """The one that goes with its given name, if that is a common one."""
        return _given_names().get(self.words[0], ("", []))[0]

    @property
    def is_whole(self) -> bool:
        """Whether it is surely no part of a longer name, as one that ends in Ltd is not."""
        return self.kind == FIRM and (
            _without_legal_form(self.words) != self.words or "".join(self.words) in _SYNONYMS
        )

    def short_forms(self, *, is_near: bool) -> set[str]:
        """Returns what its own document may call it, or else what any other may."""
        forms: Iterable[tuple[str, ...]] = ()
        if self.honorific:
            forms = [self.words[1:]] * is_near
        elif self.kind == PERSON and 1 < len(self.words) <= _LONGEST:
            forms = {*_of_person(self.words, is_near)} - {self.words}
        elif self.kind == PLACE and is_near:
            forms = [tuple(_PLACE_WORD.sub("", " ".join(self.words)).split())]
        elif self.kind == FIRM and is_near and len(self.words) <= _LONGEST:
            # The University of Texas is neither "Texas" nor "University of".
            words = _without_legal_form(self.words)
            cuts = [n for n in range(1, len(words)) if words[n - 1] not in _SMALL_WORDS]
            forms = [words[:n] for n in cuts]
            forms += [words[n:] for n in cuts if words[n] not in _SMALL_WORDS]
        return {_key(self.label, own) for own in forms} - {self}

    def acronyms(self) -> set[str]:
        """Returns its initials, with and without its small words and its legal form."""
        if self.kind not in (PLACE, FIRM) or not 1 < len(self.words) <= _LONGEST:
            return set()
        wholes = {self.words, _without_legal_form(self.words)}
        wholes |= {tuple(word for word in own if word not in _SMALL_WORDS) for own in wholes}
        initials = ("".join(word[0] for word in own) for own in wholes if len(own) > 1)
        return {_key(self.label, (own,)) for own in initials if own not in _SYNONYMS} - {self}


@functools.cache
def kind_of(label: str) -> str | None:
    """Returns whether a model's type is one of people, of places or of organisations."""
    return _KINDS.get(label.casefold())


def title_before(text: str, start: int) -> str:
    """Returns the Mr, Mrs or the like that stands before a place in a text, as written."""
    return match[0] if (match := _TITLE_BEFORE.search(text[max(0, start - 12) : start])) else ""


@functools.lru_cache(maxsize=10_000)
def read_name(label: str, text: str, title: str = "") -> Name:
    """Returns the name in a mention, which the `title_before` it may qualify."""
    words, kind = [], kind_of(label)
    if kind == PERSON:
        words = _person_words(_POSSESSIVE.sub("", text), title)
    elif kind:
        words = [
            *filter(None, map(folded, name_words(_DOTTED.sub("", _POSSESSIVE.sub("s", text)))))
        ]
        words = [_ABBREVIATIONS.get(own, own) for own in words if own != "and"]
        words = words[words[:1] == ["the"] :]
    return Name(label, tuple(words or text.casefold().split() or [text]))


def _person_words(text: str, title: str) -> list[str]:
    """Whatever comes before a title or a rank describes the person, and is no part of the name."""
    written = name_words(f"{parts[2]} {parts[1]}" if (parts := _INVERTED.match(text)) else text)
    words = [*filter(None, map(folded, written))]
    while len(words) > 1 and words[-1] in _HONOURS:
        words.pop()
    title = _TITLES.get(folded(title), "")
    while len(words) > 1:
        at = next((n for n, w in enumerate(words[:-1]) if w in _TITLES or _RANK.fullmatch(w)), None)
        if at is None:
            break
        title, words = _TITLES.get(words[at], title), words[at + 1 :]
    return [title, *words] if title and len(words) == 1 else words


def _of_person(words: tuple[str, ...], is_near: bool) -> Iterator[tuple[str, ...]]:
    """Middle names go from the last to the first, so George W. Bush is not George H. W. Bush."""
    tail = words[-1:] if len(words) > 2 and words[-1] in _GENERATIONS else ()
    first, *middle, last = words[: len(words) - len(tail)]
    initials = [word[0] for word in middle]
    firsts = [first[0], *_given_names().get(first, ("", []))[1]] if is_near else []
    for given in (first, *firsts):
        for count in range(len(middle) + 1):
            if is_near or len(first) > 1:
                yield given, *middle[:count], last, *tail
                yield given, *initials[:count], last, *tail
    if is_near:
        whole = [own for own in (first, *middle, last) if len(own) > 1]
        yield from ((own,) for own in (*whole, *firsts[1:]))
        yield from ((own, last, *tail) for own in whole[1:-1])
        yield from (tuple(whole[n:]) + tail for n in range(1, len(whole) - 1))
        yield from (tuple(whole[:n]) for n in range(2, len(whole)))
        yield from [(first, last[0]), (last, first[0])] * (min(len(first), len(last)) > 1)


def _key(label: str, words: tuple[str, ...]) -> str:
    """Michelle is not Michele, so only a surname is freely respelt. Other names' spaces may go."""
    if (kind := kind_of(label)) is None:
        return f"{label}:{' '.join(words)}"
    if kind == PERSON:
        given = (word.replace("ue", "u").replace("oe", "o") for word in words[:-1])
        return f"{label}:{' '.join([*given, *map(_respelt, words[-1:])])}"
    joined = "".join(_without_legal_form(words) if kind == FIRM else words)
    if len(joined := _SYNONYMS.get(joined, joined)) >= _SHORTEST_RESPELT:
        joined = _BRITISH.sub("", joined.replace("iza", "isa").replace("centre", "center"))
    return f"{label}:{joined}"


@functools.lru_cache(maxsize=10_000)
def _respelt(word: str) -> str:
    """Makes one of Müller and Mueller, of Gaddafi and Gadhafi, or of Zelensky and Zelenskiy."""
    is_long = len(word) >= _SHORTEST_RESPELT
    return _TRANSLITERATED.sub("", word.replace("y", "i")) if is_long else word


def _without_legal_form(words: tuple[str, ...]) -> tuple[str, ...]:
    while len(words) > 1 and words[-1] in _LEGAL_ENDS:
        forms = (n for n in range(1, len(words)) if words[n:] in _LEGAL_FORMS)
        if (at := next(forms, None)) is None or words[at - 1] in _SMALL_WORDS:
            break
        words = words[:at]
    return words


@functools.cache
def _given_names() -> dict[str, tuple[str, list[str]]]:
    """Returns each name's title and short forms. A form that either sex has gets no title."""
    text = (resources.files("symbnn_apps.ner") / "data" / "given_names.txt").read_text("utf-8")
    names: dict[str, tuple[str, list[str]]] = {}
    for title, *entries in (line.split() for line in text.splitlines() if line[0] != "#"):
        for name, *short in ([*map(folded, regex.split("[:,]", own))] for own in entries):
            names[name] = folded(title), short
            for own in short:
                is_shared = own in names and names[own][0] != names[name][0]
                names[own] = "" if is_shared else names[name][0], []
    return names
