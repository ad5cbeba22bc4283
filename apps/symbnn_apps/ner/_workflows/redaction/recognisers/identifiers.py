"""All that a text's shapes and labels give away. A checksum is never asked for."""

import ipaddress
import itertools
from collections.abc import Iterator

import regex

from symbnn_apps.ner._workflows.redaction.pieces import EMAIL, ID, PER, Mark, hidden
from symbnn_apps.ner._workflows.redaction.recognisers.addresses import addresses
from symbnn_apps.ner._workflows.redaction.recognisers.dates import dates
from symbnn_apps.ner._workflows.redaction.recognisers.labelled import labelled_values
from symbnn_apps.ner._workflows.redaction.recognisers.numbers import (
    VERSION,
    international_numbers,
    numbers,
)
from symbnn_apps.ner._workflows.redaction.recognisers.words import (
    foreign_names,
    is_nobody,
    titled_names,
)

_LETTER = r"[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"
_LOCAL = rf"(?:{_LETTER}|[_%+-]|(?<={_LETTER})[.'](?=[\w.]))"
_HOST = rf"(?:{_LETTER}|-){{1,63}}+"
_DOT = r"(?:\.|\ ?[\[(]dot[\])]\ ?|\ dot\ )"
_EMAIL = regex.compile(
    rf"""(?i)(?<!{_LOCAL})(?:
        (?:{_LOCAL}{{1,64}}+|"[^"\n@]{{1,64}}")@(?:{_HOST}(?:\.{_HOST}){{0,8}}(?<=\p{{L}}{{2}})
          (?<!@\dx\.\w+)|\[[\w.:]+\]|[\d.]{{7,15}}(?<=\d))
      | (?:{_LOCAL}{{1,64}}+{_DOT}){{0,2}}{_LOCAL}{{1,64}}+
        (?:\ ?[\[(]at[\])]\ ?|\ @\ |\ at\ (?=\S+\ dot\ ))
        {_HOST}(?:{_DOT}{_HOST}){{1,4}}(?<=\p{{L}}{{2}})
    )""",
    regex.VERBOSE | regex.VERSION1,
)
_HAS_AT = regex.compile(r"(?i)@|[\[(]at[\])]| dot ")
_SITES = "facebook|github|gitlab|instagram|linkedin|reddit|twitter|x|t|wa"
_LOGIN = regex.compile(
    rf"""(?i)(?:
        (?<![\w@])@(?!(?:all|channel|everyone|here|media|import|param|returns?)\b)
      | [/\\](?:Users|Documents\ and\ Settings)[/\\]{{1,2}}(?=[^/\\\n]+\ [^/\\\n]+[/\\])
        (?P<login>\p{{L}}[\w.'-]*\ \p{{L}}[\w.'-]*(?=[/\\]))
      | [/\\](?:Users|home|u|user|people|profiles?)[/\\]{{1,2}}(?!(?:Public|Shared|Default|me)\b)
      | /~ | \b(?:{_SITES})\.(?:com|me)/(?:in/|u/|user/)?
    )(?(login)|(?P<login>\p{{L}}[\w.-]{{1,60}}(?<![.-])))""",
    regex.VERBOSE,
)
_IP = regex.compile(
    rf"(?<![\w.]|{VERSION}|\b\p{{Lu}}\p{{L}}+/)(?:\d{{1,3}}\.){{3}}\d{{1,3}}(?!\w|\.\d)"
    r"|(?<!\w)(?i:(?:[\da-f]{0,4}:){2,7}(?:(?:\d{1,3}\.){3}\d{1,3}|[\da-f]{0,4}))(?!\w)"
)
_BLOCK = r"(?:[A-Z\d]{4}|(?=[a-z]*\d)[a-z\d]{4}|(?<=^....|\d\d\ )[a-z]{4}(?=\ \d))"
_CODE = regex.compile(
    rf"""(?<![A-Za-z\d])(?:
        [A-Za-z]{{2}}\d\d(?:(?:[ +_-]|\ ?\r?\n)?{_BLOCK}){{2,8}}                 # IBAN
        (?:[ +_-]?(?:\d[A-Z\d]{{0,2}}|(?!BIC|EUR|AND)[A-Z](?:[A-Z\d]{{1,2}}|(?<=\d.))))?
        (?<=(?:\d\D{{0,6}}){{8}})
      | (?i:[\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{12}})                  # UUID
      | (?i:[\da-f]{{2}}(?:[:-][\da-f]{{2}}){{5}}(?<=:..|[a-f].{{0,16}}))     # MAC
      | [A-Z]{{2}}(?:\ ?\d\d){{3}}\ ?[A-Z]                                  # National Insurance
      | (?i:[x*•]{{4}}[ -]?){{1,3}}\d{{4}} | (?i:[x*]{{3}}-[x*]{{2}})-\d{{4}}     # partly hidden
      | [A-Z]{{2}}\d\d\ [A-Z]{{3}}(?<!BIC) | [A-Z]{{2}}-\d{{3}}-[A-Z]{{2}}       # number plates
    )(?![A-Za-z\d])""",
    regex.VERBOSE,
)
# Base64 and the like may hold anything.
_ENCODED = regex.compile(r"=\?[\w-]+\?[BbQq]\?[^\s?]*\?=|(?<![\w+/-])[A-Za-z\d+/_-]{16,}+={0,2}")
_JUMBLE = regex.compile(r"\d[A-Za-z]|[a-z][A-Z](?![a-z]{2})|[A-Z]{2}[a-z](?![a-z])")
_ENCODED_LINES = regex.compile(
    r"(?m)^begin \d{3} .*\n\K(?:[ -`]*\r?\n)+(?=end\b)|^M[!-`]{60}"
    r"|^(?i:content-transfer-encoding: *base64).*\n(?:.*\S.*\n){0,9}\r?\n\K(?:[\w+/=]+\r?$\n?)+"
)
_SEGMENT = regex.compile(r"[^/]+")


def identifiers(text: str, *, is_markup: bool) -> list[Mark]:
    """Returns the marks of every recogniser. Among shapes, the first to claim a text has it."""
    marks = [] if is_markup else [*labelled_values(text), *titled_names(text), *foreign_names(text)]
    by_shape = [_emails] if is_markup else [_emails, _logins, _encoded]
    if regex.search(r"\d", text):
        by_shape += [_ip_addresses, _codes, international_numbers]
        by_shape += [] if is_markup else [dates, addresses, numbers]
    for recognise in by_shape:
        if found := list(recognise(text)):
            marks += found
            text = hidden(text, found)
    return marks


def _emails(text: str) -> Iterator[Mark]:
    matches = _EMAIL.finditer(text) if _HAS_AT.search(text) else ()
    return (Mark.of(match, EMAIL) for match in matches)


def _logins(text: str) -> Iterator[Mark]:
    return (Mark.of(m, PER, "login") for m in _LOGIN.finditer(text) if not is_nobody(m["login"]))


def _codes(text: str) -> Iterator[Mark]:
    return (Mark.of(match, ID) for match in _CODE.finditer(text))


def _ip_addresses(text: str) -> Iterator[Mark]:
    for match in _IP.finditer(text):
        try:
            address = ipaddress.ip_address(regex.sub(r"\b0+(?=\d+(?:\.|$))", "", match[0]))
        except ValueError:
            continue
        if not address.is_loopback and not address.is_unspecified and int(address) > 0xFFFF:
            yield Mark.of(match, ID)


def _encoded(text: str) -> Iterator[Mark]:
    """Yields runs whose case and digits change as in no word: whole, or else between slashes."""
    yield from (Mark.of(match, ID) for match in _ENCODED_LINES.finditer(text))
    for match in _ENCODED.finditer(text):
        for run in itertools.chain([match], _SEGMENT.finditer(text, *match.span())):
            changes = len(_JUMBLE.findall(run[0]))
            is_base64 = changes > 1 and run[0].endswith("=")
            if run[0].startswith("=?") or is_base64 or changes >= max(3, len(run[0]) / 7):
                yield Mark.of(run, ID)
                if run is match:
                    break
