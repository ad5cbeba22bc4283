"""Cutting raw text into tokens, sentences and passages, as CoNLL-2003 is cut.

The text is never altered, so offsets are exact; only a token's own string is mended where a line's
end or an invisible character breaks it. Every repetition is bounded, so the time is linear.
"""

import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence

import regex

from symbnn_apps.ner._text.passages import PASSAGE_TOKENS, Passage, group_up_to

_WINDOW_CHARACTERS = 1 << 16
_NARROWEST_WRAP = 40
_WIDEST_WRAPPED_LINE = 160
_LONGEST_CLUSTER = 64

# A full stop after one of these belongs to it. After a title it never ends the sentence.
_TITLES = (
    "Adm Brig Capt Cmdr Col Dr Fr Ft Gen Gov Hon Lt Maj Messrs Mr Mrs Ms Mt Pres Prof Rep Rev Sen "
    "Sgt St vs"
)
_ABBREVIATIONS = (
    "Ala Ariz Assn Aug Ave Blvd Bros Calif Co Colo Conn Corp Dec Dept Feb Fla Ga Inc Jan Jr Kan Ky "
    "Ltd Md Mich Minn Mo Neb Nev Nov Oct Okla Pa Ph.D Rd Sep Sept Sr Tenn Univ Va Vt Wis "
    "Wyo approx etc"
)
_SHORT_FORMS = frozenset(f"{word}.".lower() for word in f"{_TITLES} {_ABBREVIATIONS}".split())

# Before one of these, a hyphen at a line's end is the word's own and not the printer's.
_COMPOUND_ENDS = "backed based born bound controlled educated led made owned speaking"
# A capitalised word before one of these is a domain name, and not a sentence with no space after.
_TOP_DOMAINS = (
    "ai app au biz br ca ch cn co com de dev dk edu es eu fi fr gov ie info int io jp mil net nl "
    "nz org pl pt ru se tv uk za"
)

_SUPERSCRIPT = r"[²³¹\u2070-\u207f\u02b0-\u02b8\u02e1-\u02e3\u1d2c-\u1d61\u1d9b-\u1dbf①-⑳]"
# Scripts whose words touch a foreign name with no space between.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰﾞﾟ]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}\u00ad\u200c\u200d\u2060]--{_SUPERSCRIPT}--{_UNSPACED}]"
_WORD = rf"[\w--{_UNSPACED}]"
_INVISIBLE = r"[\u200b\u200e\u200f\ufeff]"
_WRAP = r"\ {0,2}(?:\r{0,2}\n|\r)[\ \t]{0,40}+"
_CLITIC = rf"(?i:['’](?:s|re|ve|ll|d|m)|n['’]t)(?!{_LETTER})"
_RUN = rf"{_LETTER}{{1,100}}+"
_SPACE = rf"[\s\p{{Cc}}\u202a-\u202e\u2066-\u2069{_INVISIBLE}{_SUPERSCRIPT}]"
_COLOUR_CODE = r"\x1b\[[\d;]{0,20}m"  # As in text saved from a terminal.
_SHORT_FORM = "|".join(regex.escape(word) for word in sorted(_SHORT_FORMS))
_PATH = r"[^\s\p{Cc}<>\"“”，。]{0,2000}[\w/]"
_DOMAIN = (
    rf"(?=[{_WORD}-]{{2,63}}+\.[a-z\d])(?!(?i:{_SHORT_FORM}))(?:"
    rf"(?:[{_WORD}-]{{1,63}}+\.){{1,8}}(?:{_TOP_DOMAINS.replace(' ', '|')})"
    rf"|[a-z][a-z\d-]{{1,62}}+(?:\.[a-z][a-z\d-]{{1,62}}+){{1,8}})(?!{_LETTER}|\.[a-z])"
)
_PLAIN_WORD = r"[A-Za-z0-9]{1,100}+(?=[\ \n\r;)?!]|,\ )"
# The groups are a gap, a token, and the plain words that follow it, each after one space.
_TOKEN = regex.compile(
    rf"""(\ ?+(?=[!-~]) | \n\n?+(?=[!-~]) | (?:{_COLOUR_CODE}|{_SPACE})*+)(
        [,()";:] | [-.](?=\s) | {_PLAIN_WORD}                   # the usual, for speed
      | (?:[A-Za-z]{{7,100}}+|(?!(?i:{_SHORT_FORM}))[A-Za-z]{{2,6}}+)(?=\.["\ \n\r]|,")
      | [0-9]{{1,20}}+(?:[-.,:/][0-9]{{1,20}}+){{1,8}}+(?=[\ \n\r)])
      | (?:https?://|www\.){_PATH}                              # web addresses
      | {_WORD}[{_WORD}.+-]{{0,63}}+@[{_WORD}-]{{1,63}}+(?:\.[{_WORD}-]{{1,63}}+){{1,8}}
      | {_DOMAIN}(?:/{_PATH})?
      | (?:\p{{L}}\.){{2,8}}(?:-{_RUN}){{0,8}}                  # U.S.  U.S.-led
      | \p{{L}}(?:\.\p{{L}}){{1,8}}(?!{_LETTER})                # U.S
      | (?=\p{{L}}{{2,6}}+\.)(?i:{_SHORT_FORM})(?:-{_RUN}){{0,8}}
      | (?!I)\p{{Lu}}\.(?!\.) | \p{{Lu}}{{1,2}}\$               # an initial, US$
      | {_CLITIC}
      | \p{{L}}{{1,10}}?(?=[nN]['’][tT](?!{_LETTER}))           # do|n't
      | (?<![^\r\n])\d{{1,3}}\.(?=\ )                           # a list's numbering
      | (?:(?<!\S)[-+.](?=\d))?(?![\p{{M}}\p{{Cf}}]){_RUN}(?:(?:
            [-‐‑_] | (?<=\p{{Lu}})&(?=\p{{Lu}}) | (?<=\d)[.,:/](?=\d) | (?!{_CLITIC})['’]
          | \.(?=(?:com|org|net|edu|gov)\b) | [-‐‑]?{_INVISIBLE}{{1,4}}+
          | (?:(?<=\p{{L}})[-‐]|(?<=\u00ad)){_WRAP}(?=\p{{Ll}})(?!(?:and|or)\ )   # Copen-|hagen
          | (?<=[^\r\n]{{15}}\p{{L}})[-‐]{_WRAP}(?=\p{{Lu}})     # Rolls-|Royce, not "Mark-|Please"
        ){_RUN}){{0,16}}
      | {_UNSPACED}[{_UNSPACED}\p{{M}}]{{0,99}}+
      | \.{{2,20}} | -{{2,100}} | `` | ''
      | .[\p{{M}}\p{{Emoji_Modifier}}]{{0,20}}+
      | \Z
    )((?:\ {_PLAIN_WORD})*+)""",
    regex.VERBOSE | regex.DOTALL | regex.VERSION1,
)
_NOT_READ = regex.compile(
    rf"""{_INVISIBLE} | (?:
        [-‐\u00ad](?={_WRAP}\p{{Ll}})(?!{_WRAP}(?:{_COMPOUND_ENDS.replace(" ", "|")})\b)
      | (?<=\p{{Lu}}{{3}})[-‐](?={_WRAP}\p{{Lu}}{{2}})
    )?{_WRAP}""",
    regex.VERBOSE,
)
# A firm may be called Amazon.com.
_ADDRESS = regex.compile(
    rf"(?!\p{{Lu}}[^.@]*\.(?:com|net|org)$)(?:https?://|www\.|[^@]+@.|{_DOMAIN})", regex.VERSION1
)
# Every grapheme cluster (UAX #29) of several characters, such as a flag, holds one of these.
_JOINER = regex.compile(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LV}\p{GCB=LVT}\r\n]")
_CLUSTERS = regex.compile(r"\X").findall
_IS_UNSPACED = regex.compile(_UNSPACED).match
_LINE_END = re.compile(r"\n|\r(?:\r?\n)?|\x85|\u2028")
_QUOTED_LINES = re.compile(r"(?m)^(>(?: ?>){0,30}+)(?! ?>).*+(?:\n\1(?! ?>).*+)++")
_IN_PROSE = regex.compile(r"\b\p{Ll}|^\P{Ll}{40}")  # A list of names has no lower-case word.
_FULL_STOP = regex.compile(r"[.!?…]")
_STOPS = frozenset([".", "!", "?", "...", "…", "。", "！", "？"])
_CLOSERS = _STOPS | frozenset(["''", *"\"'”’»)]"])
_OPENER = regex.compile(
    r"A|After|And|As|At|But|He|However|I|If|In|It|She|Th(at|e|ere|ese|ey|is)|We"
)


def passages_from_text(chunks: Iterable[str]) -> Iterator[Passage]:
    """Yields the passages of a text in bounded memory, the same however it is cut into chunks."""
    text, position, offset = "", 0, 0
    for chunk in itertools.chain(chunks, [None]):
        text, position = text[position:] + (chunk or ""), 0
        while len(text) - position > (0 if chunk is None else _WINDOW_CHARACTERS):
            window = text[position : position + _WINDOW_CHARACTERS]
            is_last = position + len(window) == len(text)
            for passage in _cut_window(window, offset, is_last):
                yield passage
                position += len(passage.text)
                offset += len(passage.text)


def _cut_window(text: str, offset: int, is_last: bool) -> Iterator[Passage]:
    """Returns the passages of a window, leaving what may run on for the next window."""
    read = _QUOTED_LINES.sub(_as_one_quotation, text) if "\n>" in text else text
    tokens, starts, ends, gaps = _tokens(read, offset)
    lengths = _sentence_lengths(read, tokens, gaps, starts, offset)
    non_names = _non_names(tokens, gaps, text.isascii())
    groups = list(group_up_to(((n, n) for n in lengths), PASSAGE_TOKENS)) or [[]]
    if not is_last and len(groups) > 1:
        groups.pop()
    elif not is_last and tokens and starts[-1] - offset > len(text) // 2:
        groups[0][-1] -= 1  # The window may have cut this token in two.
    return Passage(text, offset, tokens, starts, ends, lengths, non_names).parted(groups)


def _as_one_quotation(lines: re.Match[str]) -> str:
    """Blanks the `>` marks of a reply's lines after the first, which could part a wrapped name."""
    return lines[0].replace("\n" + lines[1], "\n" + " " * len(lines[1]))


def _tokens(text: str, offset: int) -> tuple[list[str], list[int], list[int], dict[int, str]]:
    """Returns the tokens, their starts and ends, and by their numbers some of the gaps before them.

    A token that is not among the gaps is a plain word after one space.
    """
    tokens: list[str] = []
    gaps, may_join = {}, not text.isascii() and _JOINER.search(text)
    for gap, token, words in _TOKEN.findall(text):
        if may_join and not gap and tokens and _is_one_cluster(tokens[-1], token):
            tokens[-1] += token
        elif token:
            gaps[len(tokens)] = gap
            tokens.append(token)
        if words:
            tokens += words.split()
    sizes, spaces = [*map(len, tokens)], [1] * len(tokens)
    for index, gap in gaps.items():
        spaces[index] = len(gap)
        if not tokens[index].isprintable():
            tokens[index] = _NOT_READ.sub("", tokens[index])
    ends = [*itertools.accumulate(map(operator.add, spaces, sizes), initial=offset)][1:]
    return tokens, [*map(operator.sub, ends, sizes)], ends, gaps


def _is_one_cluster(token: str, following: str) -> bool:
    """Tells whether a cut between two tokens would tear what is drawn as one character."""
    if not following or not _JOINER.search(token[-1] + following[0]):
        return False
    return 1 < len(_CLUSTERS(token[-_LONGEST_CLUSTER:] + following[0])[-1]) <= _LONGEST_CLUSTER


def is_address(token: str) -> bool:
    """Tells whether a token is a web or mail address."""
    return len(token) > 4 and "." in token and bool(_ADDRESS.match(token))


def _non_names(tokens: Sequence[str], gaps: dict[int, str], is_ascii: bool) -> list[int]:
    """Finds web and mail addresses, and unspaced script that touches a word of another script."""
    found = [i for i in gaps if "." in (t := tokens[i]) and t != "." and is_address(t)]
    for index in [] if is_ascii else [i for i, gap in gaps.items() if i and not gap]:
        before, after = tokens[index - 1][-1], tokens[index][0]
        if before.lower() != before.upper() and _IS_UNSPACED(after):
            found.append(index)
        elif after.lower() != after.upper() and _IS_UNSPACED(tokens[index - 1]):
            found.append(index - 1)
    return found


def _sentence_lengths(
    text: str, tokens: Sequence[str], gaps: dict[int, str], starts: Sequence[int], offset: int
) -> list[int]:
    breaks = {len(tokens)}
    for index in [i for i in gaps if tokens[i][-1] == "." or tokens[i] in _STOPS]:
        after = index + 1
        while gaps.get(after) == "" and after < index + 6 and tokens[after] in _CLOSERS:
            after += 1
        if after < len(tokens) and _ends_sentence(tokens[index], tokens[after], after > index + 1):
            breaks.add(after)
    for index in [i for i, gap in gaps.items() if gap != " " and gap and i and i not in breaks]:
        line_ends = len(_LINE_END.findall(gaps[index]))
        is_paragraph = line_ends > 1 or "\f" in gaps[index] or "\u2029" in gaps[index]
        start = starts[index] - offset
        is_cell = "\t" in gaps[index] and not line_ends and not tokens[index - 1].islower()
        gap_start = start - len(gaps[index])
        if is_paragraph or is_cell or (line_ends and not _is_wrapped(text, gap_start, start)):
            breaks.add(index)

    lengths, first = [], 0
    for last in sorted(breaks):
        while last - first > PASSAGE_TOKENS:
            lengths.append(_safest_cut(tokens[first : first + PASSAGE_TOKENS + 1]))
            first += lengths[-1]
        if last > first:
            lengths.append(last - first)
        first = last
    return lengths


def _ends_sentence(stop: str, following: str, is_closed: bool) -> bool:
    if following in _STOPS or following in ",;:":
        return False
    if stop not in _STOPS:  # An abbreviation, whose full stop may do for both.
        may_end = len(stop) > 2 and stop[0].isalpha() and stop[:-1] not in _TITLES.split()
        return may_end and bool(_OPENER.fullmatch(following))
    return not (following.islower() and (is_closed or stop in ("...", "…")))


def _is_wrapped(text: str, line_end: int, next_start: int) -> bool:
    """Tells a line end that an editor put inside a sentence from one after a heading or a row.

    A wrapped line has a few words, its sentence soon ends in a stop, and the next word would have
    made it about as long as the lines around it, or longer.
    """
    reach = 2 * _WIDEST_WRAPPED_LINE
    *earlier, line = _LINE_END.split(text[max(0, line_end - reach) : line_end])
    if len(line) > _WIDEST_WRAPPED_LINE or len(line.split(maxsplit=2)) < 3:
        return False
    ahead = text[next_start : next_start + reach]
    following = _LINE_END.split(ahead, maxsplit=1)[0]
    if following[0].islower() or line[-1] == ",":
        return True
    if not (line[-1].isalpha() or line[-1] == ".") or not _IN_PROSE.search(line):
        return False
    if not _FULL_STOP.search(following if len(line) < _NARROWEST_WRAP else ahead):
        return False
    width = max(len(following), len(earlier[-1]) if earlier else 0)
    fills_line = len(line) + len(following.partition(" ")[0]) >= 0.7 * width
    is_heading = line.isupper() and not following.isupper()
    return fills_line and not is_heading


def _safest_cut(tokens: Sequence[str]) -> int:
    """Returns where to cut an overlong sentence: late, and away from capitals if possible."""
    latest = len(tokens) - 1
    for clearance in (2, 1):
        for cut in range(latest, latest // 2, -1):
            if not any(token[0].isupper() for token in tokens[cut - clearance : cut + clearance]):
                return cut
    return latest
