"""What the text of a cell means: a number, a label or nothing."""

import contextlib
import datetime
import decimal
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

# "NA" and "None" are absent: they are real categories as often as they are gaps.
_BLANKS = frozenset(["", "?", "nan", "n/a", "#n/a", "null"])
_USUAL_GAPS = _BLANKS | {"NA", "N/A", "#N/A", "NULL"}
_GAP_WORD = re.compile(r"n\.?[ad]\.?|none|missing|unknown|[-–—.*]+|#[a-z/0]+[!?]", re.I)

TRUTHS = {
    **dict.fromkeys(["1", "true", "yes", "T", "t", "Y", "y"], 1.0),
    **dict.fromkeys(["0", "false", "no", "F", "f", "N", "n"], 0.0),
    # Spreadsheets translate them in text files, and not in workbooks.
    **dict.fromkeys(["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина"], 1.0),
    **dict.fromkeys(["falsch", "faux", "falso", "onwaar", "ложь"], 0.0),
}
"""The labels that stand for true and false."""


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    """Groups have one separator and no exponent, so only the likes of 1,234 read in two ways."""
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}([{thousands} '’])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?"
    lakhs = rf"[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}(?:\.\d*)?"  # India's 12,34,567.
    forms = [plain, grouped] + [lakhs] * (mark == ".")
    return re.compile(rf"[-+]?(?:{'|'.join(forms)})", re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_CURRENCY = r"[A-Z]{0,2}\$|[£¥฿₠-₿]|CHF|EUR|GBP|USD|kr\.?|Rp|Rs\.?"
_WITH_UNIT = re.compile(
    rf"([-+]?)({_CURRENCY}|%|) ?(\d(?:[\d.,'’ ]{{0,30}}\d)?) ?([^\d.,]\D{{0,11}}|[ck]?m[23])?"
)
_MULTIPLIER = re.compile(
    r"^[%‰-]$|[千万萬億亿만억]|\b(k|(?i:bn|mio|mrd|[mb]illion|thousand|lakh|тыс|млн|cr|dr))\b"
)

_FOLDABLE = re.compile("[^²³¹¼-¾⁰-₉⅐-⅞]+")  # Folding these would turn 10³ into 103.
_NEGATIVE = re.compile(rf"\((.+)\)|({_CURRENCY}) ?-(.+)|–(\d.*)|'-(.+)|(.*\d[.,]\d+)-")


def cell_text(value: Any) -> str:
    """Returns the text that stands for a workbook's or a data frame's value."""
    if isinstance(value, float | np.floating | decimal.Decimal) and not math.isnan(value):
        is_exact = isinstance(value, decimal.Decimal)
        text = f"{value:f}" if is_exact else repr(float(value)).removesuffix(".0")
        return text + "0" if _AMBIGUOUS.fullmatch(text) else text
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if isinstance(value, np.timedelta64):
        return cell_text(value / np.timedelta64(1, "s"))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def tidy(text: str) -> str:
    """Returns `text` in one Unicode form, with single spaces and none at its ends."""
    if not text.isascii():
        text = _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return " ".join(text.replace("−", "-").split())


def is_blank(text: str) -> bool:
    """Tells whether tidy text is empty or a mark for a missing value."""
    return text.lower() in _BLANKS


def marks_gap(text: str) -> bool:
    """Tells whether tidy text is blank, or would say "no value" if it stood among numbers."""
    return is_blank(text) or bool(_GAP_WORD.fullmatch(text))


def label(text: str) -> str:
    """Returns the category that tidy text names: `North`, `NORTH` and `north.` are one.

    Labels of one or two characters keep their case, which often matters in codes (`Aa`, `AA`).
    """
    if re.fullmatch(r"-?\d+\.0+", text):
        return text.partition(".")[0]
    word = text.removesuffix(".").casefold()
    return word if len(word) > 2 or word == "no" else text


def other_spellings(label: str) -> list[str]:
    """Returns the labels that the same number or date has when it comes from another source."""
    if is_ambiguous(label):  # `cell_text` adds a zero.
        return [label + "0"]
    if label.endswith("0") and is_ambiguous(label[:-1]):
        return [label[:-1]]
    if re.fullmatch(r"\d{4}-\d\d-\d\dt\d\d:\d\d:\d\d(\.0+)?", label):
        return [label[:19].replace("t", " ").removesuffix(" 00:00:00")]
    if re.fullmatch(r"-?\d{1,8}\.\d{7,}", label) and float(np.float32(label)) == float(label):
        return [cell_text(float(str(np.float32(label))))]
    return []


def is_number(text: str) -> bool:
    """Tells whether tidy text is a number with either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def is_ambiguous(text: str) -> bool:
    """Tells whether tidy text is a different number with each decimal mark, as `1,234` is."""
    return bool(_AMBIGUOUS.fullmatch(text))


def split_unit(text: str) -> tuple[str, str]:
    """Splits `$12.5` or `12.5 kg` into number and unit. Other text has the unit "".

    `(12.5)`, `$-12.5` and `12.5-` are negative, as in accounts. So is `'-12 kg`, which is
    how a cell is copied for a spreadsheet.
    """
    negative = _NEGATIVE.fullmatch(text)
    match = _WITH_UNIT.fullmatch("-" + "".join(negative.groups("")) if negative else text)
    if not match or not is_number(match[3]):
        return text, ""
    return match[1] + match[3], match[2] + (match[4] or "")


def changes_value(unit: str) -> bool:
    """Tells whether a number without this unit has another size or sign, as with `%` and `k`."""
    return bool(_MULTIPLIER.search(unit))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """Returns the decimal marks that some of the tidy texts can only be read with."""
    marks: set[str] = set()
    for text in texts:
        fitting = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
        if len(fitting) == 1:
            marks.update(fitting)
    return marks


def to_number(text: str, marks: Iterable[str]) -> float:
    """Reads tidy text with the first decimal mark that fits it, or returns NaN."""
    for mark in marks:
        if _NUMBER[mark].fullmatch(text):
            return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
    return math.nan


def has_other_marks(texts: Sequence[str], mark: str | None) -> bool:
    """Tells whether some text has marks besides a decimal `mark`, so is not for `plain_numbers`."""
    joined = "\0".join(texts)
    if any(char in joined for char in "_.," if char != mark):  # Python reads 1_2 as twelve.
        return True
    return bool(mark and re.search(rf"[{mark}][0-9]{{3}}[^0-9\0]", joined))  # As in 1.234.567.


def plain_numbers(texts: Sequence[str], mark: str | None) -> np.ndarray | None:
    """Quickly reads a column of gaps and numbers with no other mark than `mark`, or gives None."""
    if mark == ",":
        texts = [text.replace(",", ".") for text in texts]
    with contextlib.suppress(ValueError):
        return np.array(texts, dtype=float)
    with contextlib.suppress(ValueError):
        return np.array(["nan" if text in _USUAL_GAPS else text for text in texts], dtype=float)
    return None
