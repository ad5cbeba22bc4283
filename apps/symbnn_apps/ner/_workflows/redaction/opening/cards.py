"""vCard and iCalendar. A typed value gets a stand-in of its type, so that the result is valid."""

import re
from collections.abc import Iterator

from symbnn_apps._files.errors import InputError, note
from symbnn_apps.ner._workflows.redaction.opening.spots import Spot, rewritten, spliced, spot
from symbnn_apps.ner._workflows.redaction.pieces import (
    ADDRESS,
    DATE,
    ID,
    ORG,
    PER,
    PHONE,
    Kind,
    Opened,
    in_address,
)

_FOLD = re.compile(r"\r?\n[ \t]")
_LINE = re.compile(r'((?:[\w-]+\.)?([\w-]+))((?:;(?:[^";:\r\n]|"[^"\r\n]*")*)*):([^\r\n]*)\s*')
_PARAMETER = re.compile(r';(?:([\w-]+)=)?(?:"([^"]*)"|([^";]*))')
_COMPONENT = re.compile(r"(?:[^\\;]|\\.)+")
_ESCAPES = re.compile(r"\\."), lambda written: "\n" if written[1] in "nN" else written[1]
_DAY = re.compile(r"(?<![\d+])(?:[12]\d{3}|-)-?[01]\d-?[0-3]\d(?=T|\b)")
_LONG_LINE = re.compile(r"([^\r\n]{60})(?=[^\r\n]{15})")

_STRUCTURE = re.compile(
    r"BEGIN|END|VERSION|CALSCALE|METHOD|STATUS|TRANSP|CLASS|ACTION|KIND|TZ(?:NAME|OFFSET.*)|"
    r"(?:R|EX)RULE|TRIGGER|DURATION|TYPE|VALUE|ROLE|PARTSTAT|CUTYPE|RSVP"
)
_DATED = re.compile(r"[-\dTZPHMS:,./+]+|FREQ=[A-Z\d=;,+-]+")
_ZONE = re.compile(r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[\w/-]+")
_UNREAD = re.compile(r"(?i);(?:ENCODING=)?(?:B|BASE64)[;:]|:data:|^GEO\b")
_LINKS = ("ATTACH", "ATTENDEE", "EMAIL", "IMPP", "ORGANIZER", "PHOTO", "SOURCE", "URL")
_LABELS = {"FN": PER, "CN": PER, "NICKNAME": PER, "ORG": ORG, "TEL": PHONE, "UID": ID}
_LABELS |= {"N": PER, "ADR": ADDRESS, "LABEL": ADDRESS}


def card_document(source: str, name: str) -> Opened[str]:
    """Opens a file of cards or calendars. Its long lines are folded anew."""
    if re.search(r"(?i)[;=]QUOTED-PRINTABLE[;:]", source):
        raise InputError(f"{name}: is an old vCard with encoded text; export it as version 3 or 4")
    line_end = "\r\n" if "\r\n" in source else "\n"
    lines = re.findall(r"[^\r\n]+\s*", _FOLD.sub("", source))
    if wrong := next((n for n, line in enumerate(lines, 1) if not _LINE.fullmatch(line)), 0):
        raise InputError(f"{name}: property {wrong} is not NAME:VALUE, as a card or calendar needs")
    source = "".join(line for line in lines if not _UNREAD.search(line))
    if len(source) < sum(map(len, lines)):
        note(f"note: {name}: embedded files and positions are not read, and are left out")
    spots = (own for line in _LINE.finditer(source) for own in _property(source, line))
    return spliced(source, spots).then(lambda new: _LONG_LINE.sub(rf"\1{line_end} ", new))


def _property(source: str, line: re.Match[str]) -> Iterator[Spot]:
    key, value = line[2].upper(), line.span(4)
    yield spot(source, line.span(1), Kind.MARKUP)
    for parameter in _PARAMETER.finditer(source, *line.span(3)):
        name, span = (parameter[1] or "TYPE").upper(), parameter.span(parameter.lastindex or 0)
        if not _ZONE.fullmatch(source, *span):
            kind = Kind.MARKUP if _STRUCTURE.fullmatch(name) else Kind.CODE
            yield spot(source, span, kind, (name,), label=_LABELS.get(name, ""))
    if key not in _LABELS and _DAY.search(line[4]) and _DATED.fullmatch(line[4]):
        day = "19700102" if key == "DTEND" else "19700101"  # No event may end before it starts.
        own = spot(source, value, Kind.CODE, label=DATE)
        yield rewritten(own, value, lambda _: _DAY.sub(day, line[4]))
    elif _STRUCTURE.fullmatch(key):
        yield spot(source, value, Kind.MARKUP)
    elif key in _LINKS:
        yield spot(source, value, Kind.CODE).then(in_address)
    elif not _ZONE.fullmatch(line[4]):
        parts = [own.span() for own in _COMPONENT.finditer(source, *value)]
        keys = [("last name",), ("first name",)] if key == "N" else [(key,)]
        fields = {"label": _LABELS.get(key, ""), "is_unique": key == "UID"}
        for number, part in enumerate(parts if key in _LABELS else [value]):
            yield spot(
                source, part, keys=keys[min(number, len(keys) - 1)], escapes=_ESCAPES, **fields
            )
