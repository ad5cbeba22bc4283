"""Made-up documents, and real sentences with made-up names in place of their own."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from faker.providers.address.en import Provider

from open_text.grammar import Grammar
from open_text.labels import NAMES
from open_text.texts import Entity, Text, count_tokens, cut, recased, replaced

_SHAPES = {"{letter}": 4, "{conversation}": 5, "{record}": 5, "{table}": 2, "{report}": 7}
_LANGUAGES = ["english", "english", "danish", "portuguese", "croatian", "slovak", "chinese"]
_SENTENCE_END = re.compile(r"""\n+|(?<=[a-z\d]{3}[.?!]) +|(?<=[a-z]{2}[.?!]["”]) +(?=[A-Z])""")
_TITLED = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|President|Senator|Justice|Judge|Gen|Governor)\.? $")
_AFTER_THE = re.compile(r"(?i)\b(?:the|an?) $")
_COUNTRIES = {*Provider.countries, "England", "Scotland", "Wales", "Russia", "Britain", "America"}
_AT = re.compile(r"\b(?:at|to|in|from|near) $")


def up_to(tokens: int, texts: Iterable[Text]) -> Iterator[Text]:
    """Yields texts until they hold so many tokens."""
    for text in texts:
        yield text
        if (tokens := tokens - count_tokens(text.text)) <= 0:
            return


def documents(grammar: Grammar) -> Iterator[Text]:
    """Yields letters, conversations, records, tables and reports without end."""
    while True:
        yield grammar.document(*grammar.rng.choices([*_SHAPES], [*_SHAPES.values()]))


def contrasts(grammar: Grammar) -> Iterator[Text]:
    """Yields lines in which something that is no name touches one, without end."""
    while True:
        yield grammar.document("{contrast}")


def people(grammar: Grammar) -> Iterator[Text]:
    """Yields one or two short sentences with full names, in six languages, without end."""
    while True:
        line = f"{{in_{grammar.rng.choice(_LANGUAGES)}}}"
        yield grammar.document("\n".join([line] * grammar.rng.randint(1, 2)))


def _sentences(document: Text) -> Iterator[Text]:
    ends = [
        match.span()
        for match in _SENTENCE_END.finditer(document.text)
        if not Entity(*match.span(), "").overlaps(document.entities)
    ]
    for (_, start), (end, _) in itertools.pairwise([(0, 0), *ends, (len(document.text), 0)]):
        yield cut(document, start, end)


def _stand_in(sentence: Text, entity: Entity) -> str:
    """Returns a template for a name that would read well in the entity's place."""
    name = sentence.text[entity.start : entity.end]
    before, after = sentence.text[: entity.start], sentence.text[entity.end :]
    if entity.label == "PER":
        if " " in name:
            return "{{whole}|{whole}|{whole}|{whole}|{known_person}|{{suffixed}|{initialled}}}"
        return (
            "{last}" if _TITLED.search(before) else "{{first}|{first}|{last}|{{last}|{wordname}}}"
        )
    if entity.label == "ORG":
        if _AFTER_THE.search(before):
            return "{{body}|{known_body}|{known_body}|{org}}"
        return "{{org}|{org}|{org}|{org}|{org}|{school}|{hospital}|{known_body}}"
    if name in _COUNTRIES:
        return "{country}"
    if _AFTER_THE.search(before):
        return "{landmark}"
    if _AT.search(before) and re.match(
        r"[.;!?]|$| (?:(?:on|for|with|in|when|to|by)\b|and [a-z])", after
    ):
        return "{{place}|{place}|{address}|{street}}"
    return "{place}"


def swapped(grammar: Grammar, real: Sequence[Text]) -> Iterator[Text]:
    """Yields labelled sentences with most names replaced, and an eighth in lower case."""
    sentences = [
        sentence
        for document in real
        for sentence in _sentences(document)
        if 5 <= len(sentence.text.split()) <= 45
        and not re.search(r"[@=_<]|http", sentence.text)
        and any(entity.label in NAMES for entity in sentence.entities)
    ]
    while sentences:
        for sentence in grammar.rng.sample(sentences, len(sentences)):
            new: dict[str, Text] = {}
            edits = []
            for entity in sentence.entities:
                if entity.label in NAMES and grammar.rng.random() < 0.9:
                    old = sentence.text[entity.start : entity.end]
                    name = new.setdefault(old, grammar.document(_stand_in(sentence, entity)))
                    if old.isupper() and len(old) > 5:
                        name = recased(name, str.upper)
                    two_stops = name.text[-1] + sentence.text[entity.end :][:1] == ".."
                    edits.append((entity.start, entity.end + two_stops, name))
            text = replaced(sentence, edits)
            yield recased(text, str.lower) if grammar.rng.random() < 1 / 8 else text
