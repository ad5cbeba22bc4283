"""Turns the teacher's labels into ours: nine types, and spans that hold the name alone."""

import re
from collections.abc import Sequence

from open_text.sources import for_teacher
from open_text.teacher import Cache
from open_text.texts import Entity, Text, joined, replaced

NAMES = ("PER", "LOC", "ORG")

_TYPES = {"PERSON": "PER"} | {same: same for same in ("ORG", "DATE", "TIME", "MONEY", "PERCENT")}
_TYPES |= dict.fromkeys(["GPE", "LOC", "FAC"], "LOC")
_TYPES |= dict.fromkeys(["NORP", "EVENT", "WORK_OF_ART", "LAW", "LANGUAGE", "PRODUCT"], "MISC")
_BEFORE = re.compile(r"""(?:[\s"“‘'(\[<>*@#:,=|~•–—-]|(?i:the|\.)\s)*""")
_AFTER = re.compile(r"""(?:[\s"“”‘’',:;!?(\[<>*=|/~#&`®™–—-]|\.{2,}|…|(?<!0)['’][sS])+$""")
_BREAK = re.compile(r"\n|   |(?<=:\d\d)-0\d00|(?<=[a-z])/(?=[A-Z]{3})")  # Also `Ann Lee/HOU/ECT`.
_TITLE = re.compile(
    r"(?i)(?:(?:mrs?|ms|miss|dr|prof|professor|sir|madam|rev|fr|gen|sgt|capt|captain|col|lt|sen|"
    r"senator|president|judge|justice|governor|uncle|aunt|dear|hi|hey|hello)\b[. ]+)+(?=\w)"
)
_CURRENCY = re.compile(r"(?:\b[A-Z]{1,3} ?)?[$£€¥] ?$")
_NO_NAME = re.compile(r"https?:\S+|www\.\S+|[\w.+%-]+@[\w.-]+")
_LEFT_OUT = re.compile(
    r"(?m)(?<![\w.])@\w+:? ?|^(?:Mime-Version|Content-Type|X-Folder|X-Origin|X-b?cc):.*\n"
    r"|^Content-Transfer-Encoding: (?:\d bit|\S+)\s|^X-FileName: .*?\. ?(?:nsf|pst)\s"
    r"|^X-(?=From|To)"
)
_ZONED = re.compile(r"\d\d:\d\d:\d\d(?=-0\d00)")
_WORD = r"(?:[A-Z][\w'’]*\.?|\d+(?:st|nd|rd|th))"
_TOWN = r"(?:[A-Z][a-z]+\.?,? ){1,3}(?:[A-Z]\.?[A-Z]\.?|[A-Z][a-z]+),? \d{5}(?:-\d{4})?\b"
_ADDRESS = re.compile(
    rf"""(?<![\w$:.,/-])(?:
        (?!(?:19|20)\d\d\ Wall)\d{{1,5}}(?:[-–]\d+|[A-Za-z])?,?\ (?:{_WORD}\ ){{1,3}}?(?=[A-Z])
        (?i:street|st|avenue|ave|road|rd|boulevard|blvd|drive|lane|parkway|pkwy|plaza|square|
        terrace|highway|broadway|way|place)\b(?:\.(?=,))?
        (?:,?\ (?:[NS]\.?[EW]\b|(?:East|West|Central)\b))?
      | (?i:\d{{2,5}}\ (?:(?:east|west)\ )?(?:[a-z]{{5,}}|\d+(?:st|nd|rd|th))\ (?:st|ave|blvd)\b)
      | (?i:p\.?\ ?o\.?\ box)\ \d+
    )(?:,?\ (?:Suite|Ste\.?|Apt\.?|Room|\#)\ ?\d+\w?)?(?:\.?,?\ (?-x:{_TOWN}))?""",
    re.VERBOSE,
)
_POSTCODE = re.compile(r"\b[A-Z]\w+,? [A-Z]{2},? \d{5}\b|\b[A-Z]{1,2}\d\d?[A-Z]? \d[A-Z]{2}\b")


def _trimmed(text: str, start: int, end: int, label: str) -> Entity:
    """Keeps the first line, less articles, titles, possessives and stray marks."""
    while text[end - 1 : end + 1].isalnum() and end < len(text):
        end += 1
    if before := _BEFORE.match(text, start, end):
        start = before.end()
    end = start + len(_BREAK.split(text[start:end])[0])
    if label == "PER" and (title := _TITLE.match(text, start, end)):
        start = title.end()
    if label == "MONEY":
        if sign := _CURRENCY.search(text, max(0, start - 6), start):
            start = sign.start()
        if text[end - 1] in "$£€" and (figure := re.match(r" ?\d+(?:[.,]\d+)*", text[end:])):
            end += figure.end()
    if after := _AFTER.search(text, start, end):
        end = after.start()
    words = text[start:end]
    unpaired = words[-1:] in ")]" and not re.search(r"[(\[]", words)
    if unpaired or re.search(r"(?:[a-z]{3}|[A-Z]{2}|\d)(?<!Corp|Bros|alif|Mass|Sept)\.$", words):
        end -= 1
    return Entity(start, end, label)


def _has_word(text: str, entity: Entity) -> bool:
    return bool(re.search(r"\w", text[entity.start : entity.end]))


def _teachers(text: str, cache: Cache) -> list[Entity]:
    links = [Entity(*match.span(), "") for match in _NO_NAME.finditer(text)]
    found: list[Entity] = []
    for start, end, kind in cache.get(for_teacher(text), ()):
        if kind in _TYPES and not (kind == "MONEY" and "#" in text[max(0, start - 1) : end]):
            start = max(start, text.rfind("\n\n", start, end))  # A heading may have run into it.
            entity = _trimmed(text, start, end, _TYPES[kind])
            if _has_word(text, entity) and not entity.overlaps(links):
                if found and found[-1].end >= entity.start:  # As in `$100` and `K`.
                    entity = found.pop()._replace(end=entity.end)
                found.append(entity)
    return found


def labelled(text: str, cache: Cache, human: Sequence[Entity] | None = None) -> Text:
    """Labels a passage. Given `human` labels, the teacher adds only the types that they lack.

    Street addresses, which neither knows, are found by their shape.
    """
    addresses = [Entity(*match.span(), "ADDRESS") for match in _ADDRESS.finditer(text)]
    theirs = (_trimmed(text, *entity) for entity in human or ())
    kept = addresses + [e for e in theirs if _has_word(text, e) and not e.overlaps(addresses)]
    added = (e for e in _teachers(text, cache) if human is None or e.label not in NAMES)
    return Text(text, sorted(kept + [entity for entity in added if not entity.overlaps(kept)]))


def is_complete(passage: Text) -> bool:
    """Tells whether every postcode is in an address."""
    addresses = [entity for entity in passage.entities if entity.label == "ADDRESS"]
    return all(Entity(*m.span(), "").overlaps(addresses) for m in _POSTCODE.finditer(passage.text))


def document(passages: Sequence[Text]) -> Text:
    """Joins passages, less mailers' own headers, and @-mentions, which only BTC labels."""
    spaced = (p if p.text[-1].isspace() else joined([p, Text(" ")]) for p in passages)
    whole = joined(filter(is_complete, spaced))
    whole = replaced(whole, ((*m.span(), Text("")) for m in _LEFT_OUT.finditer(whole.text)))
    whole = replaced(whole, ((m.end(), m.end(), Text(" ")) for m in _ZONED.finditer(whole.text)))
    return whole._replace(text=whole.text.rstrip())
