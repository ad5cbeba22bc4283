"""Seeing through the ways in which one text can be written."""

import html
import json
import re
import unicodedata
import urllib.parse
from collections.abc import Iterable, Iterator

import regex

from symbnn_apps.ner._sources.mapped_text import MappedText, unescaped
from symbnn_apps.ner._text.words import folded
from symbnn_apps.ner._workflows.redaction.pieces import Edit

_HEX = "[0-9a-fA-F]"
_BYTE = "(?:%(?:25){0,3}|=)"  # In a link, perhaps inside another; or in quoted-printable text.
_DISGUISE = re.compile(
    r"&(?:amp;)?(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8});"
    r"|(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[\d;]{0,30}[A-Za-z]"  # A terminal's colour code.
    r"|(?:\\u[dD][89abAB][0-9a-fA-F]{2}(?=\\u[dD]))?\\u[0-9a-fA-F]{4}|\\[nt](?=[A-Z\d+])|\\[\"/]"
    rf"|{_BYTE}[2-7]{_HEX}(?<!=..)|%0[9aAdD]|{_BYTE}[cdCD]{_HEX}{_BYTE}[89abAB]{_HEX}"
    rf"|{_BYTE}[eE]{_HEX}(?:{_BYTE}[89abAB]{_HEX}){{2}}"
    r"|(?m:^(?: ?>)+ ?)"  # A reply's quoting.
    r"|=(?<=[^\n]{70})\r?\n"  # The soft line break of quoted-printable.
    r"|[\u00a0\u00ad\u2007\u2009\u200b-\u200f\u202a-\u202f\u2060-\u2069\u3000\ufb00-\ufb06\ufeff"
    r"\uff01-\uff5e\U0001d400-\U0001d7ff]"
)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_WORD = regex.compile(
    rf"(?:\p{{Lu}}\p{{M}}*)?\p{{Ll}}[\p{{Ll}}\p{{M}}]*+|(?:\p{{Lu}}\p{{M}}*+)+(?!\p{{Ll}})|\p{{Nd}}++"
    rf"|[{_UNSPACED}]\p{{M}}*+|(?:(?![{_UNSPACED}])[\p{{Lo}}\p{{Lm}}\p{{Lt}}]\p{{M}}*+)++"
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def undisguised(text: str) -> MappedText:
    """Reads through any escapes, colour codes, quoting, invisible and full-width characters."""
    return MappedText(unescaped(text, 0, len(text), _DISGUISE, _decoded))


def _decoded(written: str) -> str:
    if written[0] in "&%=" and written[-1] != "\n":
        text = re.sub("%(?:25)+(?=..)|=", "%", written.replace("&amp;", "&", len(written) > 5))
        text = html.unescape(urllib.parse.unquote(text))
        return "".join(_decoded(own) if own > "~" else own for own in text)
    if re.search(r"[>\[\n]", written) or unicodedata.category(written[0]) == "Cf":
        return ""
    if written[0] == "\\":
        return json.loads(f'"{written}"')
    return unicodedata.normalize("NFKC", written)


def in_source(mapped: MappedText, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Yields a decoded text's edits as edits of its source. Markup inside a name stays."""
    for start, end, stand_in in edits:
        for number, stretch in enumerate(mapped.stretches(start, end)):
            yield *stretch, "" if number else stand_in


def split_words(text: str, start: int = 0) -> Iterator[tuple[int, int, str]]:
    """Yields each word's extent and folded form. A change of case or to digits parts two words."""
    return ((own.start(), own.end(), folded(own[0])) for own in _WORD.finditer(text, start))


def spellings(word: str) -> set[str]:
    """Returns a word folded, also as an address would have it: muller and mueller."""
    return {folded(word), folded(unicodedata.normalize("NFC", word).lower().translate(_UMLAUTS))}
