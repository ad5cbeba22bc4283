"""The words of a name, and their letters without case or accents."""

import functools
import unicodedata

import regex

_NAME_WORD = regex.compile(r"[\p{L}\p{Nd}](?:[\p{L}\p{Nd}\p{M}]|['’](?=\p{L}{2}))*")
_WRAP = regex.compile(r"[-‐]\s*\n\s*(?=\p{Ll})")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)


@functools.lru_cache(maxsize=100_000)
def folded(word: str) -> str:
    """Returns a word's letters and digits, without case or accents."""
    plain = unicodedata.normalize("NFKD", word.casefold()).translate(_PLAIN_LETTERS)
    return "".join(filter(str.isalnum, plain))


def name_words(name: str) -> list[str]:
    """Returns a name's words as they are written."""
    return _NAME_WORD.findall(_WRAP.sub("", name))
