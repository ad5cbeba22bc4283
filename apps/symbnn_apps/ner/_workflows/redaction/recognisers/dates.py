"""Dates that give a day and a year."""

from collections.abc import Iterator

import regex

from symbnn_apps.ner._workflows.redaction.pieces import DATE, Mark
from symbnn_apps.ner._workflows.redaction.recognisers.numbers import UNIT, VERSION
from symbnn_apps.ner._workflows.redaction.recognisers.words import is_ordinary

_DAY, _MONTH, _YEAR = r"(?:[0-2]?[1-9]|[123]0|31)", r"(?:0?[1-9]|1[0-2])", r"(?:1[89]|2[01])\d\d"
_ORDINAL = (
    r"(?:(?:twenty|thirty)[- ])?(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|"
    r"twelf|(?:thir|four|fif|six|seven|eigh|nine)teen|twentie|thirtie)th)"
)
_NTH = rf"(?:{_DAY}(?:st|nd|rd|th|er|[.º°o])?|{_ORDINAL})"
_DAYS = rf"{_NTH}(?:\s?(?:[-–&]|to|and)\s?{_NTH})?"
_NAMED = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch|s)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?!\p{L})\.?"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_GAP = r"[\s,]{1,4}"
_DATE = regex.compile(
    rf"""(?<![a-z\d]|\d[.:]|{VERSION})(?:
        {_YEAR}(?P<s>[-/._]|\.\ ){_DAY}(?P=s){_DAY}(?:T{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?|(?=T))?
      | {_YEAR}(?:0[1-9]|1[0-2])(?=\d\d){_DAY}(?:T\d{{4,6}}Z?)?(?![-/+]\d)(?<!\d[-\ ]\d{{8}})
      | (?<!\d[-/]|\d\d\ (?=\d+\ ))
        (?:{_DAY}(?P<s>\ ?[-/._]\ ?|\ ){_MONTH}|{_MONTH}(?P<s>[-/._]){_DAY})(?P=s){_YEAR}
      | (?<!\d[-/])(?:{_DAY}(?P<s>[-/]){_MONTH}|{_MONTH}(?P<s>[-/]){_DAY}
          |(?=\d\d\.\d\d|\d\d?\.\d\d?\.[4-9]){_DAY}(?P<s>\.){_MONTH})(?P=s)\d\d(?![-/.]\d|{UNIT})
      | {_DAYS}(?:[-/]|\s{{0,3}}|\ (?:day\ )?of\ ){_NAMED}
        (?:(?:[-/]|{_GAP})?{_YEAR}|(?:[-/]|,?\ ?['’]?)\d\d(?!:|\.\d|{UNIT}|\ ?[ap]m))
      | {_NAMED}(?:[-/]|\s{{0,3}}|\ the\ ){_DAYS}
        (?:(?:[-/]|{_GAP})(?:{_CLOCK}\ (?:[A-Z]{{3,4}}\ )?)?{_YEAR}|,?\ ['’]\d\d)
      | {_YEAR}[-/\ ]{_NAMED}[-/\ ]{_NTH}
      | {_DAYS}\s(?:de\s)?(?P<foreign>[\p{{L}}\p{{M}}]{{3,12}})\.?,?\s(?:del?\s)?{_YEAR}(?!{UNIT})
      | {_YEAR}\.\ (?P<foreign>\p{{L}}{{3,12}})\.?\ {_DAY}(?=\.)
      | \d{{2,4}}\ ?[年년]\ ?\d\d?\ ?[月월]\ ?\d\d?\ ?[日일号]?
    )(?!\d)""",
    regex.VERBOSE | regex.IGNORECASE,
)
_PARTS = [regex.compile(rf"(?i)\b{part}(?!\w)") for part in (_NTH, _NAMED, _YEAR)]


def has_day_and_year(date: str) -> bool:
    """Tells whether what the tagger calls a date has a day, a month and a year."""
    return all(part.search(date) for part in _PARTS)


def dates(text: str) -> Iterator[Mark]:
    """Yields the dates. Between a day and a year, any word that is not English is a month."""
    for match in _DATE.finditer(text):
        if not (match["foreign"] and is_ordinary(match["foreign"])):
            yield Mark.of(match, DATE)
