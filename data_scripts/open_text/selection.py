"""Chooses the passages that are worth the teacher's time, and the documents to hold out."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from open_text import sources
from open_text.sources import Document
from open_text.texts import Text, replaced

Passages = list[list[str]]

TWEETS = {
    "btc": "btc/btc.train",
    "btc-dev": "btc/btc.dev",
    "wnut": "wnut17/wnut17train.conll",
    "wnut-dev": "wnut17/emerging.dev.conll",
}
_HELD_OUT = ("teacher-dev", "teacher-test")
_HELD_OUT_WORDS = 2300  # At most, for each genre in each of the two files.
_CLUES = re.compile(r"(?<=[a-z,;] )[A-Z][a-zA-Z]|\b(?:19|20)\d\d\b|[$£€%]")
_POST_CLUES = re.compile(
    r"""(?<![\w#:;<])\d | [$£€%] | (?<=[a-z,]\ )[A-Z][a-z]+\ (?:of\ |the\ )*[A-Z]
    | \b[A-Z][a-z]+(?:ish|an|ese|ist|ic|im|nch|rat|eli|qi|ni)s?\b
    | (?i:days?\b|\b(?:to?m+o?r+o?w|tmrw?|tonite|week|month|year|yr|decade|centur|hour|hr
        |min(?:ute)?s?\b
        |seconds|morning|(?:after)?noon|evening|(?:to|mid)?night|summer|winter|spring|autumn|season
        |christmas|xmas|halloween|easter|daily|annual|dollar|buck|pound|percent|english|american
        |(?:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|[a-z]*ber)?\b
        |(?:mon|tues?|wed|thur?s?|fri|sat)\b))""",
    re.VERBOSE,
)


def needs_teacher(post: Text) -> bool:
    """Tells whether a post may hold a date, an amount or a MISC outside its human labels."""
    rest = replaced(post, ((start, end, Text("x")) for start, end, _ in post.entities))
    return bool(_POST_CLUES.search(sources.for_teacher(rest.text)))


def _lot(text: str) -> int:
    return zlib.crc32(text.encode())


def _worthwhile(passage: list[str], density: float) -> bool:
    """Takes what seems to have names, dates or amounts, and a tenth of the rest."""
    text = "".join(passage)
    return len(_CLUES.findall(text)) >= density * len(text.split()) or _lot(text) % 10 == 0


def _held_out(documents: Iterable[Document]) -> dict[str, str]:
    """Returns the file for each held-out document's name. No genre gives up more than a third."""
    sizes: dict[str, Counter[str]] = {}
    for name, genre, sentences in documents:
        sizes.setdefault(genre, Counter())[name] += len("".join(sentences).split())
    files = {}
    for own in sizes.values():
        room = dict.fromkeys(_HELD_OUT, min(_HELD_OUT_WORDS, own.total() / 6))
        for name in sorted(own, key=_lot):
            if own[name] <= room[file := max(room, key=room.__getitem__)]:
                files[name] = file
                room[file] -= own[name]
    return files


def chosen(data: Path) -> dict[str, list[Passages]]:
    """Returns each file's documents."""
    found = {
        "gum": (list(sources.gum(data, "academic court interview news")), 0.0),
        "masc": (list(sources.masc(data)), 0.065),
        "gum-share-alike": (list(sources.gum(data, "bio voyage")), 0.0),
        "wordnet": (list(sources.glosses(data)), 0.0),
        "speeches": (list(sources.speeches(data)), 0.14),
    }
    held_out = _held_out([*found["gum"][0], *found["masc"][0]])
    files: dict[str, list[Passages]] = {name: [] for name in (*_HELD_OUT, *found)}
    for source, (documents, density) in found.items():
        for document in documents:
            file = held_out.get(document.name, source)
            kept = [p for p in document.passages() if file != source or _worthwhile(p, density)]
            files[file] += [kept] * bool(kept)
    return files
