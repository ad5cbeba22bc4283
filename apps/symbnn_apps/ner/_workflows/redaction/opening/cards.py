"""vCard and iCalendar. A typed value gets a stand-in of its type, so that the result is valid."""

import functools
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
    Edit,
    Kind,
    Opened,
    applied,
    in_address,
)

_FOLD = re.compile(r"\r?\n[ \t]")
_LINE = re.compile(r'((?:[\w-]+\.)?([\w-]+))((?:;(?:[^";:\r\n]|"[^"\r\n]*")*)*):([^\r\n]*)\s*')
_PARAMETER = re.compile(r';(?:([\w-]+)=)?(?:"([^"]*)"|([^";]*))')
_COMPONENT = re.compile(r"(?:[^\\;]|\\.)+")
_ESCAPES = re.compile(r"\\."), lambda written: "\n" if written[1] in "nN" else written[1]
_DAY = re.compile(r"(?<!\d)(?:\d{4}|-)-?\d\d-?\d\d(?=T|\b)")
_LONG_LINE = re.compile(r"([^\r\n]{60})(?=[^\r\n]{15})")

_STRUCTURE = re.compile(r"BEGIN|END|VERSION|CALSCALE|METHOD|STATUS|TRANSP|CLASS|ACTION|KIND|TZ.*")
_DATED = re.compile(
    r"DT.*|.*DATE|.*RULE|DUE|BDAY|ANNIVERSARY|CREATED|COMPLETED|LAST-MODIFIED|REV|RECURRENCE-ID|"
    r"FREEBUSY|TRIGGER|DURATION"
)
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
    pieces, finish = spliced(source, spots)
    return Opened(pieces, lambda edits: _LONG_LINE.sub(rf"\1{line_end} ", finish(edits)))


def _property(source: str, line: re.Match[str]) -> Iterator[Spot]:
    key, value = line[2].upper(), line.span(4)
    yield spot(source, line.span(1), Kind.MARKUP)
    for parameter in _PARAMETER.finditer(source, *line.span(3)):
        name, span = (parameter[1] or "TYPE").upper(), parameter.span(parameter.lastindex or 0)
        is_plain = name in ("TYPE", "VALUE", "TZID", "ROLE", "PARTSTAT", "CUTYPE", "RSVP")
        yield spot(
            source, span, Kind.MARKUP if is_plain else Kind.CODE, label=_LABELS.get(name, "")
        )
    if _DATED.fullmatch(key) and _DAY.search(line[4]):
        own = spot(source, value, Kind.CODE, label=DATE)
        yield rewritten(own, value, lambda _: _DAY.sub("19700101", line[4]))
    elif _STRUCTURE.fullmatch(key) or _DATED.fullmatch(key):
        yield spot(source, value, Kind.MARKUP)
    elif key in _LINKS:
        own = spot(source, value, Kind.CODE)
        yield rewritten(own, value, functools.partial(_link, line[4]))
    else:
        parts = [own.span() for own in _COMPONENT.finditer(source, *value)]
        keys = [("last name",), ("first name",)] if key == "N" else [(key,)]
        fields = {"label": _LABELS.get(key, ""), "is_unique": key == "UID"}
        for number, part in enumerate(parts if key in _LABELS else [value]):
            yield spot(
                source, part, keys=keys[min(number, len(keys) - 1)], escapes=_ESCAPES, **fields
            )


def _link(written: str, edits: list[Edit]) -> str:
    return applied(written, in_address(edits))
