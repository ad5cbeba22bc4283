"""GUM's named mentions of people, places and organisations, and what each refers to.

GUM marks whole noun phrases. One is named if its head is a proper noun, and its name is the run
of proper nouns around the head, with the small words between them. A list of names is left out.
"""

import re
from pathlib import Path
from typing import NamedTuple

_LABELS = {"person": "PER", "place": "LOC", "organization": "ORG"}
_BETWEEN = {"of", "for", "the", "and", "&", "-", "'s", "’s", "de", "van", "von", '"'}
_BRACKET = re.compile(r"\(([^()]+)(\))?|([^()]+)\)")


class Named(NamedTuple):
    """A name in a document's text. `referent` holds within it, and `page` across documents."""

    start: int
    end: int
    head: int
    label: str
    referent: str
    page: str


def halves(data: Path) -> dict[str, list[Path]]:
    """Splits the documents by turns, so that each half has every genre."""
    paths = sorted((data / "gum").glob("*.conllu"))
    return {"tuning": paths[::2], "test": paths[1::2]}


def read_gum(path: Path) -> tuple[str, list[Named]]:
    """Returns a document's text, with a line for each sentence, and its names in order."""
    text, names = "", []
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        rows, starts, joined = [], [], range(0)
        for row in (line.split("\t") for line in block.splitlines() if line[0] != "#"):
            if "-" in row[0]:
                joined, after = range(*map(int, row[0].split("-"))), row[9]
            elif row[0].isdigit():
                rows.append(row)
                starts.append(len(text))
                misc = after if int(row[0]) == joined.stop else row[9]
                text += row[1] + " " * (int(row[0]) not in joined and "SpaceAfter=No" not in misc)
        text = text.rstrip(" ") + "\n\n"
        for first, last, head, fields in _names(rows):
            place = starts[first], starts[last] + len(rows[last][1]), starts[head]
            names.append(Named(*place, _LABELS[fields[1]], fields[0], "".join(fields[7:])))
    return text, sorted(names)


def _names(rows):
    phrases, opened = {}, {}
    for at, row in enumerate(rows):
        brackets = re.search(r"Entity=([^|]+)", row[9])
        for opening, is_closed, closing in _BRACKET.findall(brackets[1] if brackets else ""):
            if opening:
                opened.setdefault(opening.split("-")[0], []).append((at, opening.split("-")))
            if (is_closed or closing) and (own := opened.get(closing or opening.split("-")[0])):
                first, fields = own.pop()
                inside = range(first, at + 1)
                head = next(i for i in inside if int(rows[i][6]) - 1 not in inside)
                phrases.setdefault(head, (inside, fields))  # A list closes after its first item.
    for head, (inside, fields) in phrases.items():
        if fields[1] in _LABELS and rows[head][3] == "PROPN":
            yield _edge(rows, inside, head, -1), _edge(rows, inside, head, 1), head, fields


def _edge(rows, inside, head, step):
    edge, at = head, head + step
    while at in inside and (rows[at][4].startswith("NNP") or rows[at][1] in _BETWEEN):
        edge = at if rows[at][4].startswith("NNP") else edge
        at += step
    return edge
