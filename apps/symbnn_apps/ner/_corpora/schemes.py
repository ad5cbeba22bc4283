"""Entity spans, and the schemes that write them as one tag for each token."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

OUTSIDE = "O"

# Prefixes of an entity's first, middle and last tokens, and of an entity of one token.
SCHEMES = {"IOB2": "BIIB", "BIOES": "BIES", "BILOU": "BILU", "IOB1": "IIII"}


class Span(NamedTuple):
    """An entity as token positions in its sentence, counted from 0 with the end excluded."""

    start: int
    end: int
    label: str


def to_spans(tags: Sequence[str]) -> list[Span]:
    """Reads tags of any scheme as conlleval does: a tag that continues nothing starts an entity."""
    spans: list[Span] = []
    open_label = None
    for position, tag in enumerate(tags):
        if tag == OUTSIDE:
            open_label = None
            continue
        prefix, label = tag[0], tag[2:]
        if prefix in "IEL" and label == open_label:
            spans[-1] = Span(spans[-1].start, position + 1, label)
        else:
            spans.append(Span(position, position + 1, label))
        open_label = label if prefix in "BI" else None
    return spans


def to_tags(spans: Iterable[Span], length: int, scheme: str = "IOB2") -> list[str]:
    """Writes ordered spans as the tags of a sentence of `length` tokens."""
    first, middle, last, single = tuple(SCHEMES[scheme])
    tags = [OUTSIDE] * length
    for start, end, label in spans:
        prefixes = single if end - start == 1 else first + middle * (end - start - 2) + last
        if scheme == "IOB1" and start and tags[start - 1][2:] == label:
            prefixes = "B" + prefixes[1:]
        tags[start:end] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags


def without(tags: Sequence[str], place: int) -> list[str]:
    """Returns the tags less one, with the next token beginning any entity that it began."""
    rest = [*tags[:place], *tags[place + 1 :]]
    if place < len(rest) and tags[place] == f"B{rest[place][1:]}" and rest[place][0] in "IEL":
        rest[place] = {"I": "B", "E": "S", "L": "U"}[rest[place][0]] + rest[place][1:]
    return rest


def spread(tag: str, count: int) -> list[str]:
    """Returns the tags of a token's `count` pieces, in the scheme of its own."""
    if tag == OUTSIDE or count == 1:
        return [tag] * count
    first = "B" if tag[0] in "BSU" else "I"
    last = {"E": "E", "S": "E", "L": "L", "U": "L"}.get(tag[0], "I")
    return [prefix + tag[1:] for prefix in first + "I" * (count - 2) + last]


def well_formed_spans(tags: Sequence[str], scheme: str) -> list[Span]:
    """Reads tags strictly: an entity counts only if `scheme` would write it just so."""
    spans = to_spans(tags)
    proper = to_tags(spans, len(tags), scheme)
    return [s for s in spans if proper[s.start : s.end] == list(tags[s.start : s.end])]


def likeliest_scheme(sentences: Sequence[Sequence[str]], among: Iterable[str] = SCHEMES) -> str:
    """Returns the first scheme under which the most entities are well formed."""
    return max(among, key=lambda scheme: sum(len(well_formed_spans(t, scheme)) for t in sentences))


def class_names(labels: Sequence[str]) -> list[str]:
    """Returns the network's classes in order: O, then B, I, E and S for each label."""
    return [OUTSIDE] + [f"{prefix}-{label}" for label in labels for prefix in SCHEMES["BIOES"]]
