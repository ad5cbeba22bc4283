"""Tokenised sentences, with their tags, and the passages that they make."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from symbnn_apps._files.errors import note
from symbnn_apps.ner._corpora.schemes import OUTSIDE, spread
from symbnn_apps.ner._text.passages import PASSAGE_TOKENS, Passage, group_up_to
from symbnn_apps.ner._text.pieces import cut_given

_USUAL_NAMES = {
    **dict.fromkeys(["person", "pers"], "per"),
    **dict.fromkeys(["location", "gpe", "place"], "loc"),
    **dict.fromkeys(["organisation", "organization", "corporation", "company"], "org"),
    "miscellaneous": "misc",
}


class Sentence(NamedTuple):
    """One sentence of a file. `tags` and `predicted` are empty unless they were asked for.

    Sentences of one `document` share context. Records never do, but those that were cut from the
    same text have the same `source`, which is otherwise empty. Where the file has tokens and not
    text, `given` counts those that `in_pieces` cut these from.
    """

    tokens: list[str]
    tags: list[str]
    predicted: list[str]
    document: int
    line: int
    source: str = ""
    given: int = 0


def labels_of(sentences: Sequence[Sentence]) -> list[str]:
    """Returns the entity types in the sentences' tags and predictions, sorted."""
    tags = {tag for sentence in sentences for tag in (*sentence.tags, *sentence.predicted)}
    return sorted({tag[2:] for tag in tags if tag != OUTSIDE})


def respelt(sentences: Sequence[Sentence], labels: Sequence[str]) -> list[Sentence]:
    """Writes types that differ from one of `labels` only in letter case as `labels` does."""
    spellings = {label.casefold(): label for label in labels}
    return [
        s._replace(tags=[tag[:2] + spellings.get(tag[2:].casefold(), tag[2:]) for tag in s.tags])
        for s in sentences
    ]


def under_known_names(
    sentences: Sequence[Sentence], labels: Sequence[str], name: str, kept: Iterable[str] = ()
) -> list[Sentence]:
    """Writes a file's types as a model with `labels` does, but for those to be `kept`."""
    sentences, kept = respelt(sentences, labels), {label.casefold() for label in kept}
    known = {_usual_name(label): label for label in labels}
    new = {
        own: known[_usual_name(own)]
        for own in labels_of(sentences)
        if own not in labels and own.casefold() not in kept and _usual_name(own) in known
    }
    if new:
        pairs = ", ".join(f"{own} as {label}" for own, label in new.items())
        note(f"note: {name}: reading {pairs}, as the model calls them")
    return [s._replace(tags=[t[:2] + new.get(t[2:], t[2:]) for t in s.tags]) for s in sentences]


def _usual_name(label: str) -> str:
    return _USUAL_NAMES.get(label.casefold(), label.casefold())


def in_pieces(sentence: Sentence) -> Sentence:
    """Cuts the tokens that a file gives as raw text is cut. Entities keep their characters."""
    cut = cut_given(sentence.tokens)
    tags, predicted = (
        [tag for own, pieces in zip(column, cut, strict=False) for tag in spread(own, len(pieces))]
        for column in (sentence.tags, sentence.predicted)
    )
    tokens = [*itertools.chain.from_iterable(cut)]
    return sentence._replace(tokens=tokens, tags=tags, predicted=predicted, given=len(cut))


def in_passages(
    sentences: Iterable[Sentence], most: int = PASSAGE_TOKENS
) -> Iterator[list[Sentence]]:
    """Groups sentences as they share context, up to the `most` tokens."""
    for _, own in itertools.groupby(sentences, key=lambda sentence: sentence.document):
        yield from group_up_to(((len(s.tokens), s) for s in own), most)


def passages_from_sentences(
    sentences: Iterable[Sentence], *, is_final: bool = True
) -> Iterator[Passage]:
    """Lays tokenised sentences out as text: a space between tokens, a line for each sentence."""
    offset = 0
    for group in in_passages(sentences):
        text = "".join(" ".join(s.tokens) + "\n" for s in group)
        tokens = [token for s in group for token in s.tokens]
        *starts, end = itertools.accumulate((len(t) + 1 for t in tokens), initial=offset)
        ends = [start - 1 for start in (*starts[1:], end)]
        lengths = [len(s.tokens) for s in group]
        about = group[0].document, bool(group[0].given) or not is_final, is_final
        yield Passage(text, offset, tokens, starts, ends, lengths, (), *about)
        offset = end
