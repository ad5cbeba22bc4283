"""Words that look like names and are none: everyday words, titles, drugs and diagnoses."""

import functools
from collections.abc import Iterable, Iterator

import regex

from symbnn_apps.ner._model.saving import bundled_vectors
from symbnn_apps.ner._workflows.redaction.pieces import PER, Mark
from symbnn_apps.ner._workflows.redaction.recognisers.keys import is_heading
from symbnn_apps.ner._workflows.redaction.recognisers.scripts import OTHER_SCRIPT

_COMMON = 13  # On the scale of `commonness`, about the 40,000 commonest forms.
_PROPER = 4  # A form that leads by so much is nearly three times as high in rank.

_TITLES = "dr|dra|fr|frau|herr|madame|miss|mlle|mme|monsieur|mr|mrs|ms|mx|prof|senor|senora|sr|sra"
_ROLES = (
    "admin|billing|colleagues?|dad|desk|doctor|everyone|folks|helpdesk|info|madam|mom|mum|noreply|"
    "nurse|professor|sales|sir|sirs|support|team|customer|service|accounts|notifications|office|"
    "average|subtotal|total|captain|constable|detective|inspector|officer|president|sergeant|"
    r"bic|bp|cc|dob|dx|fwd?|gp|hr|hx|iban|ip|mrn|nok|pmh|pt|px|re|rx|sx|tx|"
    r"attn|cheers|dear|hello|hey|hi|please|pls|regards|thanks|thx"
)
_CALENDAR = regex.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july|august|"
    r"september|october|november|december|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
)
_NOBODY = regex.compile(rf"(?i){_TITLES}|{_ROLES}")
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]++(?:(?!['’]s\b)[-‐‑'’][\p{L}\p{N}\p{M}]++)*")
_TITLED = regex.compile(
    rf"\b(?=\p{{Lu}}\p{{Ll}})(?i:{_TITLES})\.? +(?!(?i:{_TITLES}|{_ROLES})\b)"
    r"((?:\p{Lu}\.? ){0,2}\p{Lu}\p{Ll}*+(?:[-'’]?\p{Lu}\p{Ll}++)*)(?<!\b.)"
    rf"|(?m:(?<=^(?:Best|Cheers|Love|Thanks|\w* ?(?i:regards|wishes)),\r?\n)"
    rf"((?=\p{{Lu}})(?i:{_CALENDAR.pattern}))(?=\r?$))"
)

_CAPITALISED = rf"(?=\p{{Lu}}){OTHER_SCRIPT}(?:{OTHER_SCRIPT}|\p{{M}}|[-'’ʼ])*+"
_UNCASED = r"[[\p{Lo}\p{M}]--[\p{Latin}\p{Han}\p{Hangul}\p{Hiragana}\p{Thai}]]++"
_SURNAMES = "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林罗羅郑鄭梁谢謝宋唐韩韓冯邓曹彭曾"
_SURNAMES += (
    "佐鈴高田伊渡山中小加吉松井木清斎森池橋阿石前藤岡長村近坂김이박최정강조윤장임한오서신권"
)
_FOREIGN = regex.compile(
    rf"""(?<!\p{{L}})(?:
        {_CAPITALISED}(?:\.?[\ _]{_CAPITALISED})++
      | (?<!(?:^|[.!?\n])\W{{0,9}}){_CAPITALISED} | {_CAPITALISED}(?![,\ ]+{OTHER_SCRIPT})
      | (?<!\p{{Lo}}\p{{M}}*\W{{1,3}})
        (?:{_UNCASED}(?:[\ ·・]{_UNCASED}){{0,3}}|[{_SURNAMES}]\p{{Lo}}{{0,2}}\ ?\p{{Lo}}{{1,2}})
        (?!\W{{0,3}}\p{{Lo}})
    )(?<=\p{{L}}\p{{M}}*[\p{{L}}\p{{M}}]|\p{{Lo}})""",
    regex.VERBOSE | regex.VERSION1,
)

_DISORDER = (
    "anaemia|anemia|angina|aneurysm|ataxia|cyst|dementia|disease|disorder|dystrophy|"
    "encephalopathy|fracture|lymphoma|o?esophagus|palsy|phenomenon|sarcoma|syndrome|thyroiditis"
)
# Diagnoses that go by a person's name alone.
_EPONYMS = (
    "addison|alzheimer|asperger|barrett|bell|behcet|burkitt|crohn|cushing|down|dupuytren|graves?|"
    "hashimoto|(?:non-)?hodgkin|huntington|kaposi|marfan|m[eé]ni[eè]re|paget|parkinson|raynaud|"
    "sj[oö]gren|tourette|wernicke|wilson"
)
_CLINICAL = (
    r"\b(?:[dh]x|pmh|history|diagnos\w+|has|had|known|suspected|with|for|of|from|early|mild)\b"
)
_MEDICINE = regex.compile(
    rf"(?i)(?<!\b(?:{_TITLES})\.? )\b(?:"
    rf"(?:(?:{_EPONYMS})(?:['’]s?|s)?|\p{{L}}++(?:[-–]\p{{L}}++){{0,2}})(?<!['’]s?(?<!(?:{_EPONYMS})"
    rf"['’]s?)) (?:{_DISORDER})\b"
    rf"|(?<={_CLINICAL}[^.\n]{{0,60}})(?:{_EPONYMS})(?:['’]s?|s)"
    r"(?= *(?:[,.;:)/(\r\n]|$)| (?:and|or|in|on|since|for|with|but|was|is|flare|diagnos\w+|\d+)\b))"
)
_UNIT = r"(?i:mg|mcg|[µμ]g|ml|g|iu|units?|mmol)\b"
_AT_DOSE = regex.compile(rf" ?\d[\d.,/]* ?{_UNIT}|(?<=\d ?{_UNIT})")  # After a drug, or its unit.


@functools.lru_cache(maxsize=100_000)
def commonness(word: str) -> tuple[int, int]:
    """Returns how common a word is in lower case and capitalised: 0 if unknown, 39 for "will"."""
    return bundled_vectors().commonness(word.lower())


def is_ordinary(word: str) -> bool:
    """Tells a word of the language, such as "hope" or "june", from one that only names."""
    lower, capitalised = commonness(word)
    return (lower >= _COMMON and capitalised < lower + _PROPER) or (
        lower >= capitalised + _PROPER or bool(_CALENDAR.fullmatch(word.lower()))
    )


def is_proper(word: str) -> bool:
    """Tells a word that is mostly written with a capital."""
    lower, capitalised = commonness(word)
    return capitalised >= lower + _PROPER and not _CALENDAR.fullmatch(word.lower())


def is_nobody(word: str) -> bool:
    """Tells a title, a role or a greeting."""
    return bool(_NOBODY.fullmatch(word))


def titled_names(text: str) -> Iterator[Mark]:
    """Yields the name after each title such as `Dr.`, and an April who signs a letter."""
    return (Mark.of(match, PER, match.lastindex) for match in _TITLED.finditer(text))


def foreign_names(text: str) -> Iterator[Mark]:
    """Yields what has the shape of a name in another script, which an English tagger may miss."""
    return (Mark.of(match, PER) for match in _FOREIGN.finditer("" if text.isascii() else text))


def without_non_names(text: str, marks: Iterable[Mark]) -> Iterator[Mark]:
    """Takes titles off the tagger's names, and drops those that are labels, drugs or diagnoses."""
    diagnoses = {at for match in _MEDICINE.finditer(text) for at in range(*match.span())}
    for mark in marks:
        words = list(_WORD.finditer(text, mark.start, mark.end))
        while mark.label == PER and words and is_nobody(words[0][0]):
            del words[0]
        is_person = mark.label == PER and mark.chance == 1
        is_label = all(is_nobody(w[0]) or (is_heading(w[0]) and not is_person) for w in words)
        is_drug = not is_person and _AT_DOSE.match(text, mark.end)
        if not is_label and not is_drug and not {mark.start, words[-1].start()} <= diagnoses:
            start = words[0].start() if mark.label == PER else mark.start
            yield mark._replace(start=start, end=max(mark.end, words[-1].end()))
