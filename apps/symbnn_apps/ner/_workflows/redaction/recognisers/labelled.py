"""Values that a label in the text gives away, as in `Address: …` or `"surname": "…"`."""

from collections.abc import Iterator

import regex

from symbnn_apps.ner._workflows.redaction.pieces import ADDRESS, ID, LOC, ORG, PER, Mark
from symbnn_apps.ner._workflows.redaction.recognisers.keys import Hint, hint_of
from symbnn_apps.ner._workflows.redaction.recognisers.words import is_nobody, is_ordinary

_NOTHING = regex.compile(
    r"(?i)(?-i:(?!Nan$|Null$|Nil$))[\W_]*(?:true|false|yes|no|y|n|null|nil|none|nan|n/?a|unknown|"
    r"anonymous|tb[acd]|not (?:given|known|provided|applicable)|(?:same )?as above|0?)[\W_]*"
)
_SIGN = regex.compile(
    r"(?<=\p{L}[\d\"'*.) \t]{0,30})(?P<sign>:(?!//)|=>?| is(?= )(?!:))[* \t]*(?P<quote>[\"']?)"
)
_KEY = regex.compile(r"(?r)\p{L}[\w.'’-]*(?: [\w'’-]+){0,3}(?: ?\([^()]*\))?(?=[\"'*. \t]*$)")
_NEXT_LABEL = r"(?:[,.] +\p{L}+ | {2,}\p{L}+ |[ ,.]+)\p{L}[\p{L}_-]*[:=]"
_FIELD = regex.compile(
    rf"(?:(?!{_NEXT_LABEL}|(?<=\w{{5}}|\d\w{{0,2}})\. )[^\r\n\t|;<>\"{{}}]){{1,200}}"
)
_QUOTED = {quote: regex.compile(rf"[^{quote}\r\n]{{0,200}}(?={quote})") for quote in "\"'"}
_ONE_WORD = regex.compile(r"[^\s,&'()]*[^\s,&'().]")
_NAME = r"(?:\p{Lu}\.|[\p{Lu}\p{Lo}](?:[\p{L}\p{M}-]|['’](?!s\b))*+)"
_PARTICLE = "al|bin|da|de|del|den|der|di|dos|du|el|la|le|van|von"
_NAMES = regex.compile(rf"{_NAME}(?:(?:(?: (?:{_PARTICLE}))* |(?<=^\S+), )(?!I\b){_NAME}){{0,4}}")
_FEW_WORDS = regex.compile(r"\p{L}[\p{L}\p{M}'’.-]*(?:,? \p{L}[\p{L}\p{M}'’.-]*){0,3}(?=,|$)")
_INTRODUCED = regex.compile(r"(?i)\bmy (?:\w+ )?name$")
_MORE_ADDRESS = regex.compile(
    r"(?m)(?:[ ,]*\r?\n[ \t]*(?!(?i:thanks|thank you|regards|best|kind|cheers|please|dear|hi)\b)"
    r"(?=[^\n]{0,80}\d|(?![^\n]{0,80} \p{Ll}+ [^\n]{0,80}\b\p{Ll}{3}))"  # It is no sentence.
    r"(?=[\p{Lu}\p{Lo}\d])[^\s:=]{1,30}(?: [^\s:=]{1,30}){0,7}(?<![?!]|\b\p{Ll}+\.)(?= *\r?$)){1,4}"
)
_BEFORE_PROSE = regex.compile(r".*?\d.*?(?=,? (?:and|but|so|as|if|since|please|which|thanks)\b|$)")


def is_nothing(value: str) -> bool:
    """Tells a value such as `n/a` or `true`, which no key makes personal."""
    return len(value) < 30 and bool(_NOTHING.fullmatch(value))


def labelled_values(text: str) -> Iterator[Mark]:
    """Yields labelled names, secrets and addresses. `numbers` reads the labels of numbers."""
    for sign in _SIGN.finditer(text):
        if not (key := _KEY.search(text[max(0, sign.start() - 80) : sign.start()])):
            continue
        hint, start = hint_of(key[0]), sign.end()
        # Any other word for a person may be a speaker's label, as in `Customer: Hello`.
        is_name = key[0].lower().endswith("name") or sign["quote"] or sign["sign"] == "="
        if not hint.is_sure and not (hint.label == PER and is_name):
            continue
        field = _QUOTED.get(sign["quote"], _FIELD).match(text, start)
        value = field[0].rstrip(" ,.") if field else ""
        if hint.label == ADDRESS:
            value = _address(text, start, value, is_prose=sign["sign"] == " is")
        elif not hint.is_word and hint.label not in (PER, ORG, LOC):
            continue
        elif not sign["quote"]:
            value = _opening_name(value, key[0], sign["sign"], hint)
        if not is_nothing(value) and not is_nobody(value):
            yield Mark(start, start + len(value), hint.label)


def _opening_name(field: str, key: str, sign: str, hint: Hint) -> str:
    if hint.is_word and hint.label == ID:  # A secret may hold any sign, and a password spaces too.
        is_phrase = sign == ":" and "pass" in key.lower()
        word = field if is_phrase else field.partition(" ")[0]
        return "" if sign == " is" and is_ordinary(word.rstrip(",")) else word
    if hint.is_word or (sign == "=" and not _NAMES.match(field)):
        word = match[0] if (match := _ONE_WORD.match(field)) else ""
        return "" if sign == " is" and is_ordinary(word) else word
    if sign == " is" and hint.label != PER:
        return ""
    match = _NAMES.match(field) or (_FEW_WORDS.match(field) if sign != " is" else None)
    match = match or (_ONE_WORD.match(field) if _INTRODUCED.search(key) else None)
    return match[0] if match else ""


def _address(text: str, start: int, field: str, *, is_prose: bool) -> str:
    """Returns the address that a field opens with, and the short lines that go on with it."""
    if is_prose:
        return match[0] if (match := _BEFORE_PROSE.match(field)) else ""
    if is_nothing(field) and field:
        return ""
    more = _MORE_ADDRESS.match(text, start + len(field))
    return text[start : more.end()] if more else field
