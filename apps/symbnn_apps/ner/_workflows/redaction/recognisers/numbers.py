"""Numbers that identify. A long one goes unless something shows it to be a quantity."""

import functools
from collections.abc import Iterator

import phonenumbers
import regex

from symbnn_apps.ner._workflows.redaction.pieces import ADDRESS, DATE, ID, PER, PHONE, Mark
from symbnn_apps.ner._workflows.redaction.recognisers.keys import AMOUNT, Hint, hint_of

_FEWEST_DIGITS = 7  # Of a number that nothing explains.
_FEWEST_IN_CODE = 5  # The same among letters, or after a word such as "order".
_FEWEST_CUED = 3

_CURRENCY = (
    r"(?:\p{Sc}|(?-i:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL|ZAR|NGN|KRW|IDR|"
    r"MXN|RUB|VND|HUF|Rs\.?|kr\.?|zł))"
)
UNIT = (
    rf"\ ?(?:(?:{_CURRENCY}(?!\ ?\d)|%|°)|(?-i:[mkµμn]?[gl]|mL|mcg|mmol|mmHg|IU|bpm|[kcm]m|m[²³2]|"
    r"[kMG]Wh?|[kKMGT]i?B|[kMG]?Hz|ms|px|rpm|kcal|lbs?)(?!\p{L})|(?i:euros?|dollars?|pounds?|yen|"
    r"francs?|rupees?|units?|items?|pieces?|pcs|bytes|rows|records|requests|people|users|views|"
    r"copies|tablets?|doses?|cells|miles|steps|tons|tonnes|seconds|minutes|hours|days|weeks|months|"
    r"years|points|shares|million|billion)\b)"
)
VERSION = r"(?i:\b(?:v|ver|version|build|release|firmware|rev)[.:=]?\ ?)"
_FIGURE = r"(?:[1-9]\d{0,2}(?:[ ,.'’]\d{3}){1,4}|[1-9]\d{0,9}|0)(?:[.,]\d+)?"
_DOSE = r"(?:[1-9]\d?[05]|\d)"
_QUANTITY = regex.compile(
    rf"""(?<![A-Za-z\d+]|\d[-/.])(?:
        {_CURRENCY}\ ?{_FIGURE}(?:[-–]{_FIGURE})?(?!\d)
      | {_FIGURE}(?:\ ?[-–/x×]\ ?{_FIGURE}){{0,2}}{UNIT}
      | [1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+)?(?!\d)                             # 1,234,567
      | [1-9]\d{{0,2}}(?:[.\ '’]\d{{3}})+[.,]\d\d?(?![-/.]?\d)(?<!\.\d{{3}}\.\d+)  # 1.234,50
      | \d{{1,3}}\.\d\.\d+(?:\.\d+)?(?![-/.]?\d)  # 120.0.6099.129
      | (?<!\d\ ){_DOSE}(?:-{_DOSE}){{2,3}}(?![-/.]?\d)                           # 100-50-100
      | (?:(?<!\d\ )\d{{1,9}}[.,]\d+(?:[eE][-+]?\d+)?|\d+\.\d\d?)(?<!\.0)(?![-/.]?\d)
        (?<!,\d{{5,}}|\d{{4}},\d{{3,}})                                        # decimals
      | \d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\ ?[-+]\d\d:?\d\d)?(?!\d)             # times
      | (?<!\d\ )(?:
            (?:19|20)\d\d(?:[-–/\ ](?:19|20)\d\d)+ | \d+00[-–]\d+00              # ranges
          | [1-9]\d{{1,2}}/\d{{2,3}} | \d{{3,4}}[x×]\d{{3,4}}
          | [1-9]\d{{0,3}}0{{4,6}}(?<=\d{{7}})
        )(?![-/.]?\d|\ \d{{3}})
      | {VERSION}\d[\w.-]* | (?<=\p{{L}}/)\d+(?:\.\d+)+ | 0x[\da-fA-F]{{1,8}}\b
      | (?<=HTTP/\d\.\d"\ )\d{{3}}\ \d+
      | (?:CVE|ISO|IEC|RFC|KB|ISBN|ORA)[-:\ ]{{0,2}}\d[\d-]*
      | (?<=(?:[:=]\ ?["']?|^)\#)[\da-fA-F]{{6}}\b                             # colours
    )""",
    regex.VERBOSE,
)
_GROUP = r"(?:\(\+?\d{1,6}(?:[-\ ]\d{1,4})?\)|\d++)"
_JOINT = r"(?:\ ?[-‐‑–/]\ ?|[._]|\+(?=\d\d)|\ {1,2}|(?<=\))|(?=\())"
_WRAP = r"(?<=\d\ \d{3,})\ ?\r?\n(?=\d{3,}\b(?![.,/:-]\d|[,;\t|]))"
_INTERNATIONAL = regex.compile(
    rf"(?<![\w+])(?:\(\+\d++\)|\+\ ?\d++)(?:(?:{_JOINT}|{_WRAP}){_GROUP}){{0,9}}"
)
_EXTENSION = regex.compile(r"(?i),? ?(?:x|ext\.?|extension) ?\d{1,6}\b")
# Groups of digits, or one word of letters and digits.
_NUMBER = regex.compile(
    rf"""(?<![A-Za-z\d])(?:
        {_GROUP}(?:(?:{_JOINT}|{_WRAP}){_GROUP}(?![A-Za-wyz]))*+
        (?:-?[A-Z]\b|(?=x\d)|(?![A-Za-z\d]|[-/][A-Z]+\d))
      | (?:[A-Z]{{1,6}}[-/]){{0,2}}[A-Za-z]*+\d[A-Za-z\d]*+(?:[-/.](?:[A-Z]*+\d[A-Z\d]*+|[A-Z]\b))*+
        (?:\ \d{{3,}}+(?<=\d\ \d+)(?![A-Za-z]))*+
    )""",
    regex.VERBOSE,
)
_CUE = regex.compile(
    r"(?ri)(\p{L}[\p{L}._'’-]*(?: [\p{L}'’-]+\.?){0,3})(?<!\b(?:is|was|of|on|at|to|in|with|me|us))"
    r"(?:[\s\"':=*(/]|\b(?:is|was|of|on|at|to|in|with|me|us)\b)*(#)? ?$"
)
_CALL = regex.compile(r"(?i)\b(?:call(?:ed|ing)?|dial|ring|text|reach(?:ed)?|ph|[tm])\.?$")
_ENDING = regex.compile(r"(?i)\b(?:end(?:ing|s)|last (?:4|four)(?: digits)?|digits)\.?$")
_FILED = regex.compile(
    r"(?i)\b(?:booking|case|claim|contract|id|invoice|no|number|order|ref|reference|ticket|"
    r"tracking)\.?$"
)
_CHANGES = regex.compile(r"(?<=\d)(?=[A-Za-z])|(?<=[A-Za-z])(?=\d)")
_ONE_NUMBER = regex.compile(r"\d{1,3}(?:[ .]\d{3})*|\d+(?:\.0)?")
_YEAR = regex.compile(r"(?:19|20)\d\d")
_TELEPHONE = regex.compile(r"[(0].*|1?\W*\d{3}\W+\d{3}\W+\d{4}")


def is_quantity(text: str, start: int, end: int) -> bool:
    """Tells whether a stretch lies in an amount, a dose, a decimal or the like."""
    near = _QUANTITY.finditer(text, max(0, start - 30), end + 30)
    return any(match.start() <= start and end <= match.end() for match in near)


def international_numbers(text: str) -> Iterator[Mark]:
    """Yields telephone numbers that open with a plus, without a count that follows one."""
    for match in _INTERNATIONAL.finditer(text):
        written = match[0]
        if _digits(written) >= _FEWEST_DIGITS and not regex.fullmatch(r"\+\d{1,3}\.\d+", written):
            shorter, _, last = written.rpartition(" ")
            if len(last) < 4 and _is_valid(shorter) and not _is_valid(written):
                written = shorter
            yield _with_extension(text, Mark(match.start(), match.start() + len(written), PHONE))


def numbers(text: str) -> Iterator[Mark]:
    """Yields each number that its length, or the words before it, show to be an identifier."""
    rest = _QUANTITY.sub(lambda match: "\0" * len(match[0]), text)
    for match in _NUMBER.finditer(rest):
        if (digits := _digits(match[0])) < _FEWEST_CUED:
            continue
        cue = _CUE.search(rest[max(0, match.start() - 60) : match.start()])
        words = f"{cue[1]}{' no' if cue[2] else ''}" if cue else ""
        if label := _label(match[0], digits, words):
            mark = Mark.of(match, label)
            yield _with_extension(text, mark) if label in (PHONE, ID) else mark


def _label(written: str, digits: int, cue: str) -> str:
    hint = hint_of(cue) if cue else Hint()
    is_date = hint.label == DATE and not _YEAR.fullmatch(written)
    if hint.is_sure and (is_date or hint.label in (ID, PHONE, ADDRESS)):
        return hint.label
    if digits > _FEWEST_CUED and not _YEAR.fullmatch(written) and hint.label in (ID, PER):
        return ID
    if digits > _FEWEST_CUED and _ENDING.search(cue):
        return ID
    if regex.search("[A-Za-z]", written):
        is_code = written.isupper() and len(written) > 5 and len(_CHANGES.findall(written)) > 2
        return ID if digits >= _FEWEST_IN_CODE or is_code else ""
    if digits >= _FEWEST_IN_CODE and _FILED.search(cue) and not _CALL.search(cue):
        return PHONE if cue.endswith("number") and _is_dialled(written) else ID
    groups = regex.findall(r"\d+", written)
    is_list = digits < 1.5 * len(groups)
    is_amount = hint.label == AMOUNT and digits < 14 and _ONE_NUMBER.fullmatch(written)
    if digits < _FEWEST_DIGITS or is_list or is_amount:
        return ""
    return PHONE if _CALL.search(cue) or _is_dialled(written) else ID


def national_digits(written: str) -> str:
    """Returns a telephone number without its country code or trunk prefix."""
    try:
        return str(phonenumbers.parse(regex.sub("^00", "+", written), "US").national_number)
    except phonenumbers.NumberParseException:
        return written


def _digits(text: str) -> int:
    return sum(map(str.isdecimal, text))


def _with_extension(text: str, mark: Mark) -> Mark:
    extension = _EXTENSION.match(text, mark.end)
    return mark._replace(end=extension.end(), label=PHONE) if extension else mark


def _is_valid(written: str) -> bool:
    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(written))
    except phonenumbers.NumberParseException:
        return False


def _is_dialled(written: str) -> bool:
    """Tells whether some country writes its telephone numbers so. It only chooses the label."""
    groups = tuple(map(len, regex.findall(r"\d+", written)))
    if not 8 <= sum(groups) <= 14 or groups == (3, 2, 4):
        return False
    return bool(_TELEPHONE.fullmatch(written)) or (len(groups) > 1 and groups in _groupings())


@functools.cache
def _groupings() -> set[tuple[int, ...]]:
    """Returns the lengths of the groups in every country's national spellings."""
    kinds = phonenumbers.PhoneNumberType.FIXED_LINE, phonenumbers.PhoneNumberType.MOBILE
    examples = (
        phonenumbers.example_number_for_type(region, kind)
        for region in phonenumbers.SUPPORTED_REGIONS
        for kind in kinds
    )
    national = phonenumbers.PhoneNumberFormat.NATIONAL
    spellings = (phonenumbers.format_number(own, national) for own in examples if own)
    return {tuple(map(len, regex.findall(r"\d+", own))) for own in spellings}
