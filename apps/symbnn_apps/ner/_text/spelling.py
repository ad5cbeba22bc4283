"""How a word is spelt: its plain form, its shape and its hash."""

import functools
import unicodedata
import zlib

import numpy as np

CACHED_WORDS = 100_000
LONGEST_READ = 64  # Characters of a word.
GLUE = "\u2063"  # Ends a piece of a word that the next token follows with no space between.

_PLAIN_MARKS = str.maketrans("‘’“”«»‐‑–—−", '\'\'""""-----', "\u00ad\u200c\u200d\u2060")
_TREEBANK = {"``": '"', "''": '"', "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}


class _Shapes(dict[int, str]):
    """A translation table from any character to X, x, d or itself."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        kind = "X" if char.isupper() else "x" if char.isalpha() else "d" if char.isdigit() else char
        return self.setdefault(code, kind)


_SHAPES = _Shapes()
_ASCII = bytes(ord(_SHAPES[code % 128]) for code in range(256))  # Bytes are translated far faster.


def bucket(text: str, count: int) -> int:
    """Returns a hash below `count` that is the same in every process."""
    return zlib.crc32(text.encode("utf-8", "replace")) % count


def unglued(token: str) -> str:
    """Returns a token as it is shown."""
    return token.removesuffix(GLUE) or token


def plain(word: str) -> str:
    """Returns a word with ligatures, typographic marks and the like made plain."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", unglued(word)).translate(_PLAIN_MARKS) or word
    return _TREEBANK.get(word, word)


@functools.lru_cache(maxsize=CACHED_WORDS)
def shape_of(word: str) -> str:
    """Returns a word's plain form with X for each capital, x for other letters and d for digits."""
    return shape_of_plain(plain(word))


def shape_of_plain(word: str) -> str:
    """Returns `shape_of` a word that is plain already."""
    return word.encode().translate(_ASCII).decode() if word.isascii() else word.translate(_SHAPES)


def in_capitals(shape: str) -> bool:
    """Tells whether a shape has letters, and all are capitals."""
    return "X" in shape and "x" not in shape


def shape_bits(shape: str) -> int:
    """Returns eight facts about a shape's letter case, digits and marks, as the bits of a byte."""
    flags = (
        shape[0] == "X",
        in_capitals(shape),
        "x" in shape and "X" not in shape,
        "d" in shape,
        not any(map(str.isalpha, shape)),
        "-" in shape,
        "." in shape,
        "X" in shape[1:] and "x" in shape,
    )
    return sum(flag << position for position, flag in enumerate(flags))


def unpack_bits(values: np.ndarray) -> np.ndarray:
    """Returns a row of eight zeros and ones for each value of `shape_bits`."""
    return values[:, None] >> np.arange(8) & 1
