"""Fills a set's templates, writes each document in its format, and reads redacted ones back.

In `dev.txt` and `test.txt`, whose wording is model-written, `=== GENRE FORMAT [SEPARATOR]` opens a
template and `=== list NAME` a list of values. A slot is `{kind}`, `{kind:lower}`, `{kind:upper}`,
or `{kind=text}` for a fixed item. A table cycles through the rows of its template.
"""

import csv
import email
import email.header
import email.message
import email.policy
import io
import itertools
import json
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scoring import Item, Piece
from values import GROUPS, HOMES, Values

COPIES = 3  # Documents from each template.
ROWS = 6
HEADERS = ("From", "To", "Cc", "Subject")  # The others are not scored.
_SLOT = re.compile(r"\{([a-z_.]+)(?::(lower|upper)|=([^}]+))?\}")
_GROUP_OF = {kind: group for group, kinds in GROUPS.items() for kind in kinds}


@dataclass
class Document:
    """A file, and the texts that `read` finds in it."""

    name: str
    genre: str
    separator: str
    content: bytes
    pieces: list[Piece]

    def read(self, content: bytes) -> list[str]:
        """Decodes this file or its redacted copy, giving a text for each piece."""
        if self.name.endswith(".eml"):
            raw = email.message_from_bytes(content)  # Lenient with `[PER] <...>`.
            headers = (email.header.decode_header(raw.get(name, "")) for name in HEADERS)
            body = email.message_from_bytes(content, policy=email.policy.default).get_body()
            texts = [str(email.header.make_header(header)) for header in headers]
            return [*texts, body.get_content() if body else ""]
        text = content.decode("utf-8-sig")
        if self.name.endswith(".csv"):
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=self.separator)
            return [cell for row in rows for cell in row]
        if self.name.endswith(".jsonl"):
            records = [json.loads(line) for line in text.splitlines()]
            values = (value for record in records for _, value in _leaves(record))
            return [*_keys(records[0]), *("" if v is None else str(v) for v in values)]
        return [text]


def generate(name: str) -> list[Document]:
    """Returns the documents of the set `dev` or `test`, seeded by that name."""
    source = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8")
    sections = [part.strip().split("\n", 1) for part in re.split("(?m)^=== ", source)[1:]]
    lists = {h.split()[1]: body.split(" | ") for h, body in sections if h.startswith("list")}
    templates = [(h.split(), body) for h, body in sections if not h.startswith("list")]
    stems = map("".join, itertools.product("q", *["bcdfghjklmnpqrstvwxz"] * 2))
    rng = random.Random(name)
    documents = []
    for (genre, suffix, *rest), template in templates * COPIES:
        separator = "".join(rest)
        content, pieces = _WRITERS[suffix](
            template, lambda: Values(rng, lists, rng.choice(HOMES)), separator
        )
        documents.append(Document(f"{next(stems)}.{suffix}", genre, separator, content, pieces))
    return documents


def _fill(template: str, values: Values, heading: str = "") -> Piece:
    text, items, done = "", [], 0
    for match in _SLOT.finditer(template):
        slot, case, fixed = match.groups()
        value = fixed or values.draw(slot)
        value = getattr(value, case)() if case else value
        text += template[done : match.start()]
        kind = slot.rpartition(".")[2]
        if kind in _GROUP_OF:
            label = f"{kind}:{case}" if case else kind
            items.append(Item(len(text), len(text) + len(value), _GROUP_OF[kind], label))
        text, done = text + value, match.end()
    return Piece(text + template[done:], items, heading)


def _leaves(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        yield from _leaves(value) if isinstance(value, dict) else [(key, value)]


def _keys(record: dict[str, Any]) -> Iterator[str]:
    for key, value in record.items():
        yield key
        if isinstance(value, dict):
            yield from _keys(value)


_Written = tuple[bytes, list[Piece]]


def _text(template: str, cast: Callable[[], Values], _: str) -> _Written:
    piece = _fill(template + "\n", cast())
    return piece.text.encode(), [piece]


def _mail(template: str, cast: Callable[[], Values], _: str) -> _Written:
    head, body = template.split("\n\n", 1)
    headers = dict(line.split(": ", 1) for line in head.splitlines())
    values = cast()
    pieces = [_fill(headers.get(name, ""), values, name) for name in HEADERS]
    message = email.message.EmailMessage(email.policy.SMTP)
    for piece in pieces:
        if piece.text:  # A firm's name may hold a comma, which has to be quoted.
            message[piece.heading] = re.sub(r"^(.+) (?=<.+>$)", r'"\1" ', piece.text)
    message["Date"] = "Tue, 04 Mar 2025 09:30:00 +0000"
    pieces.append(_fill(body + "\n", values))
    encodings = ("8bit", "quoted-printable", "base64")
    message.set_content(pieces[-1].text, cte=encodings[len(pieces[-1].text) % len(encodings)])
    return message.as_bytes(), pieces


def _table(template: str, cast: Callable[[], Values], separator: str) -> _Written:
    headings, *patterns = (line.split(" | ") for line in template.splitlines())
    rows = [[Piece(heading, []) for heading in headings]]
    for pattern in itertools.islice(itertools.cycle(patterns), ROWS):
        values = cast()
        rows.append([_fill(c, values, h) for c, h in zip(pattern, headings, strict=True)])
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([cell.text for cell in row] for row in rows)
    return out.getvalue().encode(), [cell for row in rows for cell in row]


def _records(template: str, cast: Callable[[], Values], _: str) -> _Written:
    patterns = [json.loads(line) for line in template.splitlines()]
    pieces = [Piece(key, []) for key in _keys(patterns[0])]  # Counted once, as headings are.

    def filled(value: Any, key: str, values: Values) -> Any:
        if isinstance(value, dict):
            return {k: filled(v, k, values) for k, v in value.items()}
        pieces.append(_fill(str(value), values, key))
        if value == "{digits}":
            return int(pieces[-1].text)
        return pieces[-1].text if isinstance(value, str) else value

    records = [filled(p, "", cast()) for p in itertools.islice(itertools.cycle(patterns), ROWS)]
    return "".join(json.dumps(record) + "\n" for record in records).encode(), pieces


_WRITERS = {"txt": _text, "eml": _mail, "csv": _table, "jsonl": _records}
