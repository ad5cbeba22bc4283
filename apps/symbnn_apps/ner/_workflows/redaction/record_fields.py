"""What redaction does to each field of a record."""

import regex

from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._workflows.redaction.editor import Role, Text

# Values that would stop being of their column's type: numbers, times, truth values, gaps, UUIDs.
_NO_WORDS = regex.compile(
    r"\P{L}*|\s*(?:(?i:true|false|null|none|yes|no|n/?a)|NaN|nan|\d[\d\s.,:+/TZeE-]*"
    r"|(?i:(?=.*\d)[\da-f-]{16,}))\s*"
)
_OF_PEOPLE = regex.compile(r"(?i)name|author|user|person|customer|sender|recipient|owner|contact")
_PERSONS_NAME = regex.compile(
    r"(?i)(?<![a-z])(?:first|last|given|family|middle|maiden|sur|fore|full|nick|author|contact|"
    r"customer|employee|patient|person|student)[ _-]?name\s*\Z"
)
_HEADING = regex.compile(
    r"(?i)(?:\p{L}+[ _-]){0,2}(?:id|name|date|subject|title|body|message|description|comments?|"
    r"notes?|status|e-?mail|phone|address|author|customer)"
)
_WORD = regex.compile(r"\p{L}{3}")
_CAPITALISED = regex.compile(r"\b\p{Lu}|@")


def field_text(value: str, path: tuple[str, ...], reading: Reading) -> Text:
    """Returns a field's value with its role.

    The id stays. All else is redacted or, if the text's field was named, that field alone.
    """
    name = ".".join(path)
    if any(_is_called(".".join(path[:depth]), reading.text) for depth in range(len(path) + 1)):
        return Text(value)
    if _NO_WORDS.fullmatch(value):
        return Text("", Role.CODE)
    place = f'"{name}"' if path else ""
    if reading.id and _is_called(name, reading.id):
        return Text(value, Role.KEPT, place) if _WORD.search(value) else Text("", Role.CODE)
    if reading.text_field is not None:
        return Text(value, Role.KEPT, place or "an array")
    if _PERSONS_NAME.search(name):
        return Text(value, Role.PERSON, place)
    is_word = len(value.split()) == 1
    is_value = path and is_word and not _OF_PEOPLE.search(name)
    return Text(value, Role.VALUE if is_value else Role.READ, place, is_compact=is_word)


def key_text(key: str, reading: Reading) -> Text:
    """Returns the name of a field, which stays. One with a capital may be a person's."""
    if not _CAPITALISED.search(key) or _is_called(key, reading.text) or _is_called(key, reading.id):
        return Text("", Role.CODE)
    return Text(key, Role.KEPT, "the names of fields")


def headings(cells: list[str]) -> list[str]:
    """Returns the usual names of columns in a row, if there are enough to show a header."""
    if any(cell[:1].isdigit() for cell in cells):
        return []
    usual = [cell for cell in cells if _HEADING.fullmatch(cell.strip())]
    return usual if len(usual) > 1 else [c for c in cells if _PERSONS_NAME.fullmatch(c.strip())]


def _is_called(name: str, wanted: str) -> bool:
    return name.strip().casefold() == wanted.strip().casefold()
