"""The sentences that are up for review, each with what the model made of it."""

import bisect
import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from symbnn_apps.ner._model.results import NearMiss, Tagged
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.tagging import tag_passages
from symbnn_apps.ner._settings import Listing
from symbnn_apps.ner._sources.records import RecordDocument
from symbnn_apps.ner._text.document import Excerpt
from symbnn_apps.ner._text.passages import Passage

_LEAST_HINTED = 0.05


class Guess(NamedTuple):
    """A span that the model found, which starts out `marked`, or one that it only hints at."""

    start: int
    end: int
    label: str
    confidence: float
    marked: bool

    @property
    def certainty(self) -> float:
        """The chance that the span is right as it starts out, marked or not."""
        return self.confidence if self.marked else 1 - self.confidence


class Item(NamedTuple):
    """A sentence, which is known by its text: wherever that is repeated, it is reviewed once.

    Attributes:
        key: A digest of the text.
        id: What its record is called in the labels.
        file: Where it is from.
        text: Its characters, in which the offsets of `guesses` count.
        guesses: In order.
        offset: Where `text` starts in its document.
        parts: Its passage and its tokens' places there; several if sentences were joined.
        shorter: The sentences that a model with the older cuts makes of it, if they are several.
    """

    key: str
    id: str
    file: str
    text: str
    guesses: list[Guess]
    offset: int
    parts: tuple[tuple[Passage, range], ...]
    shorter: tuple["Item", ...] = ()


def key_of(text: str) -> str:
    """Returns a short name for a text that is the same in every run."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


def certainty(guesses: Iterable[Guess]) -> float:
    """Returns the certainty of the least certain guess, which is 1 if there is none."""
    return min((guess.certainty for guess in guesses), default=1.0)


def unfiltered(runner: Runner, read: Iterable[Excerpt]) -> Iterator[Tagged]:
    """Tags passages with every entity, whatever its confidence, and near misses."""
    model = dataclasses.replace(runner.model, threshold=0.0)
    return tag_passages(Runner(model, runner.settings), read, Listing(near_misses=True))


def collect_items(results: Iterable[Tagged], min_confidence: float) -> list[Item]:
    """Returns every sentence, in order. Less confident entities become hints."""
    first: dict[str, list[Guess]] = {}  # A repeated sentence starts out the same everywhere.
    items = (item for tagged in results for item in _items(tagged, min_confidence))
    return [item._replace(guesses=first.setdefault(item.key, item.guesses)) for item in items]


def joined(first: Item, second: Item) -> Item | None:
    """Returns two sentences that follow each other as one, or None if a document ends between."""
    early, late = first.parts[-1][0], second.parts[0][0]
    if late is not early and late.offset != early.offset + len(early.text):
        return None
    gap = slice(first.offset + len(first.text) - early.offset, second.offset - early.offset)
    text = first.text + (early.text + late.text)[gap] + second.text
    later = [moved(guess, second.offset - first.offset) for guess in second.guesses]
    name = f"{first.id.rpartition('-')[0]}-{second.id.rpartition('-')[2]}"
    names = key_of(text), name, first.file
    return Item(*names, text, first.guesses + later, first.offset, first.parts + second.parts)


def moved(span: Any, distance: int) -> Any:
    """Returns a guess or a mark as it lies in a text that begins `distance` earlier."""
    return span._replace(start=span.start + distance, end=span.end + distance)


def _items(tagged: Tagged, min_confidence: float) -> Iterator[Item]:
    document, passage = tagged.document, tagged.passage
    file, source = document.id, document.name
    if isinstance(document, RecordDocument):
        record = document.record
        # What was picked or labelled as one piece stays one, under the same id.
        is_piece = record.source or "spans" in record.fields
        if is_piece and passage.tokens and passage.text == document.text:
            tokens = range(len(passage.tokens))
            guesses = _guesses(tagged, tokens, 0, min_confidence)
            name = str(record.fields.get("id", source))
            names = key_of(passage.text), name, record.source or file
            yield Item(*names, passage.text, guesses, 0, ((passage, tokens),))
            return

    def item_of(first: int, end: int) -> Item:
        text, offset = passage.text[passage.extent(first, end)], passage.starts[first]
        guesses = _guesses(tagged, range(first, end), offset, min_confidence)
        start, stop, _ = document.locate(passage, first, end)
        names = key_of(text), f"{source}:{start}-{stop}", file
        return Item(*names, text, guesses, offset, ((passage, range(first, end)),))

    for first, end in itertools.pairwise(itertools.accumulate(passage.lengths, initial=0)):
        inner = [i for i in range(first + 1, end) if passage.starts[i] in passage.mended]
        edges = itertools.pairwise([first, *inner, end] if inner else [])
        yield item_of(first, end)._replace(shorter=tuple(itertools.starmap(item_of, edges)))


def _guesses(tagged: Tagged, tokens: range, offset: int, min_confidence: float) -> list[Guess]:
    first, end = (bisect.bisect_left(tagged.spans, (edge,)) for edge in (tokens.start, tokens.stop))
    return [
        Guess(
            tagged.passage.starts[span.start] - offset,
            tagged.passage.ends[span.end - 1] - offset,
            span.label,
            entity.confidence,
            entity.confidence >= min_confidence and not isinstance(entity, NearMiss),
        )
        for span, entity in zip(tagged.spans[first:end], tagged.entities[first:end], strict=True)
        if span.end <= tokens.stop
        if entity.confidence >= _LEAST_HINTED or not isinstance(entity, NearMiss)
    ]
