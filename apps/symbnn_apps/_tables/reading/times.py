"""What tidy text means as a date, a time of day or a duration."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from symbnn_apps._tables.limits import DATE_ORDERS

YEAR_DAYS = 365.2425

# A duration column's unit tells how it writes 12:30: never, always, or only below an hour.
# A column that was typed as durations never does, and also takes plain seconds.
DURATION_UNITS = ("h:mm:ss", "m:ss", "[h:]m:ss", "seconds or h:mm:ss")
HOURS, MINUTES, STOPWATCH, TYPED = DURATION_UNITS

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d(?::?\d\d)?))?"
_TIME = rf"(?:,?[ t]{_CLOCK})?"
_NUMERIC_DATE = re.compile(
    rf"(\d\d?)([/-]|\. ?)(\d\d?)\2(\d{{4}}|\d\d)\.?({_TIME})", re.I | re.ASCII
)
_YEAR_FIRST = re.compile(r"^(\d{4})(?:[/-]|[.年년] ?)(\d\d?)(?:[/-]|[.月월] ?)(\d\d?)[.日일]?")
_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? )?"
_PLAIN_DATE = re.compile(
    rf"(?:{_YEAR_FIRST.pattern}|(?:19|20)\d\d-[01]\d|\d\d?{_MONTH}\d{{4}}|{_MONTH}[ -]\d{{4}}"
    rf"|{_WEEKDAY}(?:\d\d?[ -]{_MONTH},?[ -](?:\d\d)?\d\d|{_MONTH} \d\d?,? \d{{4}})){_TIME}",
    re.I | re.ASCII,
)
_TIME_OF_DAY = re.compile(_CLOCK, re.I | re.ASCII)
_DURATION = re.compile(
    r"(?:(?P<days>-?\d{1,6}) days?,? \+?|(?P<minus>-))?"
    r"(?P<first>\d{1,9}):(?P<second>[0-5]\d)(?P<third>:[0-5]\d)?(?P<fraction>[.,]\d+)?",
    re.ASCII,
)
_SERIAL = re.compile(r"[2-5]\d{4}(?:[.,]\d+)?")  # A spreadsheet's days from 1954 to 2064.
_NAMED_MONTH_SHORT_YEAR = re.compile(rf"\d\d?[ -]{_MONTH},?[ -]\d\d{_TIME}", re.I | re.ASCII)
_MIDNIGHT = re.compile(r"0?0:00(?::00)?|12:00(?::00)? ?am", re.I)
# What spreadsheets, databases and .NET write for a date that was never set.
_ZERO_DATES = np.array(["0001-01-01", "1899-12-30", "1899-12-31", "1900-01-01"], "datetime64[D]")


def is_clock(text: str) -> bool:
    """Tells whether text has the form of a time of day or a duration."""
    return bool(_TIME_OF_DAY.fullmatch(text) or _DURATION.fullmatch(text))


def is_time_of_day(centre: float, spread: float) -> bool:
    """Tells whether a column with this scale, in days since 1970, held times without dates."""
    return 0 <= centre <= 1 and spread < 1


def is_date(text: str) -> bool:
    """Tells whether text has the form of a date, with or without a time."""
    return bool(_PLAIN_DATE.fullmatch(text)) or needs_order(text)


def needs_order(text: str) -> bool:
    """Tells whether text is a date like 01/02/24, whose fields may stand in several orders."""
    return bool(_NUMERIC_DATE.fullmatch(text))


def without_time(text: str) -> str:
    """Returns the date alone of text that `needs_order`, and "" for other text."""
    match = _NUMERIC_DATE.fullmatch(text)
    return text[: match.start(5)] if match else ""


def has_short_year(text: str) -> bool:
    """Tells whether text is a date that does not give its century."""
    match = _NUMERIC_DATE.fullmatch(text)
    return len(match[4]) == 2 if match else bool(_NAMED_MONTH_SHORT_YEAR.fullmatch(text))


def is_midnight(text: str) -> bool:
    """Tells whether text is the time that a spreadsheet shows for a date of zero."""
    return bool(_MIDNIGHT.fullmatch(text))


def are_remote(days: np.ndarray, centre: float, spread: float) -> np.ndarray:
    """Tells which dates are over half a century, and over three spreads, from the centre."""
    return np.abs(days - centre) > max(50 * YEAR_DAYS, 3 * spread)


def without_zero_dates(days: np.ndarray, known: tuple[float, float] | None) -> np.ndarray:
    """Puts NaN for dates like 1899-12-30, unless the `known` or the other dates come near them."""
    is_zero = np.isin(days, days_since_1970(_ZERO_DATES))
    others = days[~is_zero & ~np.isnan(days)]
    if not is_zero.any() or not (known or others.size):
        return days
    centre, spread = known or (float(np.median(others)), float(others.std()))
    return np.where(is_zero & are_remote(days, centre, spread), np.nan, days)


def is_serial(text: str) -> bool:
    """Tells whether text is what a spreadsheet shows for a date that has lost its format."""
    return bool(_SERIAL.fullmatch(text))


def outlasts_a_day(text: str) -> bool:
    """Tells whether text is a duration that cannot be a time of day."""
    in_a_day = _TIME_OF_DAY.fullmatch(text) and _hours_first(text) <= 86_400
    return bool(_DURATION.fullmatch(text)) and not in_a_day


def duration_unit(texts: Sequence[str]) -> str:
    """Returns which of `DURATION_UNITS` the texts use, or "" if none is a duration."""
    thirds = {match["third"] for match in map(_DURATION.fullmatch, texts) if match}
    if None not in thirds:
        return HOURS if thirds else ""
    # A spreadsheet leaves 23:10 as it is, and saves 27:30 as 27:30:00.
    return MINUTES if len(thirds) == 1 else HOURS if thirds == {None, ":00"} else STOPWATCH


def misfits(text: str, unit: str) -> bool:
    """Tells whether text is a duration with another number of fields than `unit` allows."""
    match = _DURATION.fullmatch(text)
    return match is not None and unit in ((MINUTES,) if match["third"] else (HOURS, TYPED))


def is_stopwatch(text: str) -> bool:
    """Tells whether text is like 1:02:03, as a stopwatch writes once minutes pass an hour."""
    return bool(re.match(r"\d:\d\d:(?!00)", text))


def to_seconds(text: str, shorter_unit: int = 1) -> float:
    """Reads a duration, or returns NaN. With two fields, the second counts `shorter_unit`s."""
    if not (match := _DURATION.fullmatch(text)):
        return math.nan
    seconds = 60 * int(match["first"]) + int(match["second"])
    seconds = 60 * seconds + int(match["third"][1:]) if match["third"] else seconds * shorter_unit
    exact = seconds + float("0." + (match["fraction"] or ".")[1:])
    return -exact if match["minus"] else exact + 86_400 * int(match["days"] or 0)


def _hours_first(text: str) -> float:
    return to_seconds(text, 60)


def clock_days(texts: Sequence[str]) -> np.ndarray:
    """Reads times of day as days, with NaN for other text. 27:30 runs on into the next day."""
    moments = _parse([f"1970-01-01 {t}" if _TIME_OF_DAY.fullmatch(t) else None for t in texts])
    return np.where(np.isnan(moments), np.array([*map(_hours_first, texts)]) / 86_400, moments)


def to_days(texts: Sequence[str], order: str | None) -> np.ndarray:
    """Reads dates as days since 1970, with NaN for other text."""

    def unambiguous(text: str) -> str | None:
        if not (match := _NUMERIC_DATE.fullmatch(text)):
            return _YEAR_FIRST.sub(r"\1-\2-\3", text) if _PLAIN_DATE.fullmatch(text) else None
        first, _, second, last, time = match.groups()
        layouts = {"day-first": (last, second, first), "year-first": (first, second, last)}
        year, month, day = layouts.get(order or "", (last, first, second))
        if len(year) == 2:
            year = ("20" if year < "69" else "19") + year
        is_possible = len(year) == 4 and 0 < int(month) <= 12 and 0 < int(day) <= 31
        return f"{year}-{month:0>2}-{day:0>2}{time}" if is_possible else None

    return _parse([unambiguous(text) for text in texts])


def possible_orders(texts: Sequence[str], known: tuple[float, float] | None) -> list[str] | None:
    """Returns the orders that the dates allow, or None if the order makes no difference.

    Nearly every date like 31/01/24 can also be read with its year first. That reading is kept only
    where it is as plausible as the others: no more scattered, or as near to the `known` centre and
    spread of the training dates.
    """
    texts = [text for text in texts if needs_order(text)]
    readings = np.array([to_days(texts, order) for order in DATE_ORDERS])
    readings = readings[:, ~np.isnan(readings).all(axis=0)]
    fitting = {o: d for o, d in zip(DATE_ORDERS, readings, strict=True) if not np.isnan(d).any()}
    if not readings.size:
        return None
    if "year-first" in fitting and len(fitting) > 1 and not any("-" in t[:3] for t in texts):
        centre, spread = known or (None, -math.inf)
        *others, own = (
            np.ptp(days) if centre is None else np.abs(days - centre).max()
            for days in fitting.values()
        )
        if own > max(*others, 2 * spread + YEAR_DAYS):
            del fitting["year-first"]
    is_moot = list(fitting) == list(DATE_ORDERS[:2]) and np.array_equal(*fitting.values())
    return None if is_moot else list(fitting)


def _parse(texts: Sequence[str | None]) -> np.ndarray:
    moments = pd.to_datetime(pd.Series(texts, dtype=object), "coerce", utc=True, format="mixed")
    return days_since_1970(moments.dt.tz_localize(None).to_numpy())


def days_since_1970(moments: np.ndarray) -> np.ndarray:
    """Converts `datetime64` values, with NaN for NaT."""
    return (moments.astype("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")
