"""Joins tokenised corpora back into text as it was typed."""

import re
from collections.abc import Sequence

_CLOSES = re.compile(r"[,;:!?.…)\]}%”]+|(?i:['’](?:s|re|ve|ll|d|m)|n['’]t)")
_OPENS = re.compile(r"[(\[{“‘$£€#`]+")
_IN_NUMBER = re.compile(r"[.:]\d|,\d{3}\b")
_CLITICS = ("s", "t", "m", "d", "re", "ll", "ve")
_SECOND_HALVES = {"'": _CLITICS, "’": _CLITICS, ".": ("com", "org", "net")}
_HEADERS = (
    "From|To|Cc|cc|Bcc|Date|Sent|Subject|Reply-To|Message-ID|Mime-Version|Content-Type|"
    r"Content-Transfer-Encoding|Importance|Attachments?|X-\w+"
)
_MENDS = [
    (re.compile(pattern), mended)
    for pattern, mended in [
        (r"(?<=\w) ?([’']) (?=(?:s|t|re|ve|ll|d|m)\b)", r"\1"),
        (r"(?<=[a-z]{2}) s\b(?![./)])", "’s"),
        (r"\b([Gg]on|[Ww]an|[Gg]ot) (na|ta)\b", r"\1\2"),
        (r"(?<=\w-) (?!and\b|or\b|to\b)(?=\w)", ""),
        (r"(?<=\d) ([-–]) (?=\d)", r"\1"),
        (r"(?<=\d) (?=(?:st|nd|rd|th|s)\b)", ""),
        (r"(?<=\d\d-\d\d) T ([\d:]+) Z\b", r"T\1Z"),
        (r"(?<=\w) ([/_]) (?=\w)", r"\1"),
        (r"\b([A-Z]{1,2}) & (?=[A-Z]\b)", r"\1&"),
        (r"(?<=[A-Z])_(?=[A-Z]\b)", ""),
        (r"< (\S+) >", r"<\1>"),
        (r"- -", "--"),
        (r"(?<=\bO) ?(['’]) ?(?=[A-Z])", r"\1"),
    ]
]


def gaps(tokens: Sequence[str], quoting: bool = False) -> list[str]:
    """Returns the space, or none, after each token. `quoting` says that a quote is open."""
    spaces = [" "] * len(tokens)
    for place, token in enumerate(tokens):
        before, after = "".join(tokens[place - 1 : place]), "".join(tokens[place + 1 : place + 2])
        opens, closes = bool(_OPENS.fullmatch(token)), bool(_CLOSES.fullmatch(token))
        if token == '"':
            closes = quoting or place == len(tokens) - 1
            opens = quoting = not closes
        elif token in ("'", "’"):
            closes = token == "’" or before.endswith(("s", ".", ",")) or token in tokens[:place]
            opens = not closes
        in_number = before[-1:].isdigit() and _IN_NUMBER.match(token + after)
        if in_number or after.lower() in _SECOND_HALVES.get(token, ()):
            opens = closes = True
        elif (token, after) in {("n", "'"), ("n", "’")}:
            closes = True
        elif token in ":;" and after in ("D", "P", "p", ")", "(", "/"):
            opens, closes = True, False
        if closes and place:
            spaces[place - 1] = ""
        if opens:
            spaces[place] = ""
    return spaces


def typed(tokens: Sequence[str], quoting: bool, is_mail: bool) -> str:
    """Returns one of MASC's sentences without the cuts that its tagging made."""
    text = "".join(map(str.__add__, tokens, gaps(tokens, quoting))).strip()
    for pattern, mended in _MENDS:
        text = pattern.sub(mended, text)
    return re.sub(rf" (?=(?:{_HEADERS}):| ?-----)", "\n", text) if is_mail else text
