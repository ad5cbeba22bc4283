"""Postcodes, coordinates, and street addresses of the commonest shapes."""

from collections.abc import Iterator, Sequence

import regex

from symbnn_apps.ner._workflows.redaction.pieces import ADDRESS, LOC, Mark, hidden
from symbnn_apps.ner._workflows.redaction.recognisers.numbers import is_quantity

_NAME = r"\p{Lu}[\p{L}\p{M}'’-]*+(?:(?<=\b\p{L}{1,3})\.)?"
_HOUSE = r"\d{1,5}[A-Za-z]?(?:[-/]\d{1,4}[A-Za-z]?)?(?![\w:%]|[.,]\d)"
_STREET = (
    "Alley|Ave|Avenue|Blvd|Boulevard|Close|Court|Crescent|Ct|Dr|Drive|Gardens|Green|Grove|Highway|"
    "Hill|Lane|Ln|Mews|Parade|Park|Parkway|Pl|Place|Rd|Road|Row|Square|St|Street|Terrace|Walk|Way"
)
_JOINED = (
    r"allee|boulevard|damm|gade|gasse|gatan?|gracht|katu|laan|plein|platz|stigen|str\.|straat|"
    r"stra(?:ss|ß)e|torget|vägen|veien|vej|weg"
)
_LEADING = (
    r"al\.|allée|av\.|avda\.|avenida|avenue|boulevard|calle|camino|carrer|chemin|corso|impasse|"
    r"paseo|piazza|plaza|praça|quai|rua|rue|strada|travessa|ul\.|ulica|viale"
)
_PLACE = rf"(?:(?:d[aeiou]\p{{L}}{{0,3}}|l[aeo]s?)\ |[dl]['’]){{0,2}}{_NAME}"
_FLAT = (
    r"(?i:Apartment|Apt\.?|Box|Flat|Floor|House|Level|Piso|Studio|Suite|Unit|"
    r"(?:at\ )?(?:No\.?|Number))\ \#?\d{1,5}[A-Za-z]?"
)
_ADDRESS = regex.compile(
    rf"""(?<![\p{{L}}\d]|\d[-./:])(?:
        {_HOUSE},?\ (?:(?:{_NAME}|\d+(?:st|nd|rd|th))\ ){{1,3}}(?=\p{{Lu}}|st|rd|road|ave|lane)
        (?i:{_STREET})\b(?:\ (?:[NS][EW]?|[EW])\b)?
      | \d{{1,4}}[a-z]?\ (?:\p{{Ll}}{{3,}}\ ){{1,2}}(?<!\b(?:the|one|this|that|per|and)\ )
        (?:avenue|crescent|lane|road|street)\b
      | \p{{L}}{{3,30}}?(?:{_JOINED})\ {_HOUSE}
      | {_NAME}[-\ ](?=\p{{Lu}})(?i:{_JOINED})\ {_HOUSE}
      | {_HOUSE},?\ (?i:{_LEADING}|place)(?:\ {_PLACE}){{1,4}}
      | (?:(?i:{_LEADING})|Via)(?:\ {_PLACE}){{1,4}},?\ {_HOUSE}
      | (?i:P\.?\ ?O\.?\ Box|Postfach|Postbus)\ \d+ | (?:Apartment|Apt\.?|Flat)\ \d{{1,4}}[A-Za-z]?
      | (?i:[A-PR-UWYZ][A-HK-Y]?\d[A-Z\d]?\ ?\d[ABD-HJLNP-UW-Z]{{2}})           # Britain
        (?<!\d(?:st|nd|rd|th|hr|lb|GB|TB))
      | [A-Z]\d[A-Z][-\ ]?\d[A-Z]\d                                            # Canada
      | [AC-FHKNPRTV-Y]\d[\dW]\ [A-Z][A-Z\d]{{3}}(?<=\d[A-Z\d]{{0,2}})          # Ireland
      | (?<=,\ )(?!ID|NO|PO)[A-Z]{{2}},?\ \d{{5}}(?:-\d{{4}})?                  # , CA 94107
      | (?:ACT|NSW|NT|QLD|SA|TAS|VIC|WA),?\ \d{{4}}
      | (?<![\d)]\ ?)\d{{5}}-\d{{3,4}}(?!-\d) | 〒\ ?\d{{3}}-\d{{4}}
      | -?\d{{1,2}}\.\d{{4,}}°?(?:\ ?[NS])?,\ ?-?\d{{1,3}}\.\d{{4,}}°?(?:\ ?[EW]\b)?
    )(?![\p{{Latin}}\d])""",
    regex.VERBOSE,
)
# These are postcodes only beside a place.
_CODE = (
    r"(?:[A-Z]{1,2}-)?(?:\d{4}\ ?(?!A[DM]|BC|PM)[A-Z]{2}|\d{2}-\d{3}|\d{3}\ \d{2,3}"
    r"|(?!(?:19|20)\d\d\b)(?:\d{3,4}-\d{3,4}|\d{4,6}))(?![\w%]|[.,:/-]\d|\ \d|\ \p{Ll}{3,}s\b)"
)
_LINK = rf"(?P<address>\x01++)|(?P<place>\x02++)|(?P<code>{_CODE})|(?P<flat>{_FLAT}|\({_FLAT}\))"
_CHAIN = regex.compile(
    rf"""(?<![\w$€£.-])(?:{_HOUSE},?\ (?:{_NAME}\ ){{0,2}}?)?(?:{_LINK})
    (?:(?:,?\ |,?\ ?\r?\n\ *|-)(?:(?:{_HOUSE}|{_NAME}),?\ ){{0,2}}?(?:{_LINK})){{1,8}}""",
    regex.VERBOSE,
)
_LIVES_AT = regex.compile(rf"(?<=\b(?:at|to) |^|\n){_HOUSE}(?<!(?:19|20)\d\d)(?: \x02++|,? \x01++)")


def is_house_number(text: str, token: slice) -> bool:
    """Tells whether a token has the shape of one, and is no quantity."""
    has_shape = regex.fullmatch(_HOUSE, text[token])
    return bool(has_shape) and not is_quantity(text, token.start, token.stop)


def addresses(text: str) -> Iterator[Mark]:
    """Yields what is an address by its shape alone."""
    return (Mark.of(match, ADDRESS) for match in _ADDRESS.finditer(text))


def whole_addresses(text: str, marks: Sequence[Mark]) -> Iterator[Mark]:
    """Yields runs of places with the numbers among them, as in `Kyrkostigen 80, 73479 Västerås`."""
    signs = {ADDRESS: "\x01", LOC: "\x02"}
    known = [mark for mark in marks if mark.label in signs and mark.chance == 1]
    if not known or not regex.search(r"\d", text):
        return
    for label in (LOC, ADDRESS):
        text = hidden(text, [mark for mark in known if mark.label == label], signs[label])
    for chain in _CHAIN.finditer(text):
        if chain["address"] or (chain["place"] and (chain["code"] or chain["flat"])):
            yield Mark.of(chain, ADDRESS)
    yield from (Mark.of(match, ADDRESS) for match in _LIVES_AT.finditer(text))
