"""Running a model over documents: encoder, network, decoder and confidence in turn."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._corpora.schemes import Span, to_tags
from symbnn_apps.ner._model.batching import batches, in_threads, merged, usable_threads
from symbnn_apps.ner._model.confidence.familiarity import Watch
from symbnn_apps.ner._model.confidence.near_misses import near_misses
from symbnn_apps.ner._model.confidence.scores import TokenScores, entity_scores, token_scores
from symbnn_apps.ner._model.jobs import in_processes
from symbnn_apps.ner._model.network.decoding import Spans, spans_of, viterbi, vote
from symbnn_apps.ner._model.network.heads import Heads, Passes
from symbnn_apps.ner._model.results import Entity, Found, NearMiss, Tagged, Token
from symbnn_apps.ner._model.trained import TaggerModel, damaged, load_model
from symbnn_apps.ner._settings import Listing, TagSettings
from symbnn_apps.ner._text.batch import Batch
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.tokenizer import passages_from_text


class _Findings(NamedTuple):
    """What the model makes of one passage, in plain values that can cross between processes."""

    spans: list[list[int]]  # The first token, the one after the last, and the label's number.
    scores: list[list[float]]
    is_near: list[bool]
    tokens: list[TokenScores]


class Runner:
    """A model, ready to run with chosen settings."""

    def __init__(self, model: TaggerModel, settings: TagSettings) -> None:
        self.model = model
        self.settings = settings
        self.listing = Listing()
        self.network = Heads(model.layout, model.heads, settings.draws, settings.seed)
        self._watch = Watch(model.familiarity)

    @classmethod
    def load(cls, path: PathLike | None, settings: TagSettings) -> "Runner":
        """Loads a model, and tries it so that a damaged one fails here and not in mid output."""
        model = load_model(path)
        if settings.encoder is not None:
            model.encoder.read_from(settings.encoder)
        try:
            runner = cls(model, settings)
            mean, _ = runner.find_spans([*passages_from_text(["A test"])])
            scores = runner._scores(mean, Spans(*np.array([[0], [1], [len(model.labels) - 1]])))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError):
            raise damaged(path) from None
        if not np.isfinite(scores).all() or mean.logits.shape[1] != 1 + 4 * len(model.labels):
            raise damaged(path)
        return runner

    def __reduce__(self) -> tuple[Any, ...]:
        return Runner, (self.model, self.settings), {"listing": self.listing}

    def listing_only(self, listing: Listing) -> "Runner":
        """Returns a copy that lists the chosen entities."""
        runner = copy.copy(self)
        runner.listing = listing
        runner.wanted(listing.labels)
        if listing.max_confidence is not None and listing.max_confidence < runner.min_confidence:
            raise InputError(
                f"--max-confidence is below the least confidence kept, {runner.min_confidence:g}"
                "; lower --min-confidence"
            )
        return runner

    @property
    def min_confidence(self) -> float:
        """The chosen minimum, or else the model's threshold unless near misses are wanted."""
        if self.settings.min_confidence is not None:
            return self.settings.min_confidence
        return 0.0 if self.listing.near_misses else self.model.threshold

    def filters(self) -> list[str]:
        """Returns a phrase for each way in which the list differs from all that was found."""
        labels, most = self.listing.labels, self.listing.max_confidence
        phrases = [
            self.min_confidence and f"confidence at least {self.min_confidence:g}",
            most is not None and f"confidence at most {most:g}",
            labels and f"only {', '.join(labels)}",
            self.listing.near_misses and "with near misses",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)]

    def wanted(self, labels: Sequence[str] | None) -> np.ndarray:
        """Tells which of the model's types are named, in any letter case. None names all."""
        known = [label.casefold() for label in self.model.labels]
        for label in labels or ():
            if label.casefold() not in known:
                types = ", ".join(self.model.labels)
                raise InputError(f"the model has no type called {label!r}; it has {types}")
        named = {label.casefold() for label in labels or known}
        return np.array([label in named for label in known], bool)

    def measure(
        self, documents: Iterable[Document], of_tokens: Callable[[Passes, Spans], np.ndarray]
    ) -> Iterator[tuple[Document, Passage, np.ndarray]]:
        """Yields each passage that has tokens, with its rows of what `of_tokens` makes."""
        for batch in self.batches(documents):
            if filled := [tagged for tagged in batch if tagged.passage.tokens]:
                rows = of_tokens(*self.find_spans([tagged.passage for tagged in filled]))
                ends = np.cumsum([len(tagged.passage.tokens) for tagged in filled])
                for tagged, own in zip(filled, np.split(rows, ends[:-1]), strict=True):
                    yield tagged.document, tagged.passage, own

    def annotate(self, documents: Iterable[Document], *, tokens: bool = False) -> Iterator[Tagged]:
        """Yields each passage with its entities and, if asked, its tokens."""
        return self._fill_all(self.batches(documents), tokens, None)

    def batches(self, documents: Iterable[Document]) -> Iterator[list[Tagged]]:
        """Reads documents into batches for `fill`."""
        return batches(self._watch.over(documents), self.settings.batch_size)

    def fill(
        self, read: Iterable[list[Tagged]], *, tokens: bool, jobs: int | None
    ) -> Iterator[Tagged]:
        """Does what `annotate` does, for the batches of any number of inputs.

        With `jobs`, so many processes share the work, on one thread each.
        """
        return self._fill_all(merged(read, self.settings.batch_size), tokens, jobs)

    def _fill_all(
        self, read: Iterable[list[Tagged]], tokens: bool, jobs: int | None
    ) -> Iterator[Tagged]:
        find = functools.partial(self._find, with_tokens=tokens)
        work = functools.partial(in_threads, find, most=1 if jobs else usable_threads())
        for batch, found in in_processes(work, read, _passages, jobs or 1):
            yield from map(self._fill_in, batch, found)

    def find_spans(self, passages: Sequence[Passage]) -> tuple[Passes, Spans]:
        """Decodes one batch."""
        batch = Batch.of(passages)
        firsts = itertools.accumulate((len(p.tokens) for p in passages), initial=0)
        barred = [
            first + i for p, first in zip(passages, firsts, strict=False) for i in p.non_names
        ]
        encoding = self.model.encoder.encode(batch)
        mean = self.network.mean_pass(batch, encoding, barred, self.model.labels)
        if self.settings.decode == "vote":
            classes = np.concatenate([*map(vote, self.network.draw_all(mean))])
        else:
            classes = viterbi(mean.logits, batch.sentence)
        return mean, spans_of(classes, batch.sentence)

    def _scores(self, mean: Passes, spans: Spans) -> np.ndarray:
        return entity_scores(self.network, mean, spans, self.model.calibration)

    def _listed(self, mean: Passes, spans: Spans) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the (3, entities) spans to list, their scores, and which are near misses."""
        table, wanted = np.array(spans), self.wanted(self.listing.labels)
        table = table[:, wanted[spans.label]]
        spans = Spans(*table)
        scores = self._scores(mean, spans)
        is_near = scores[:, 0] < self.model.threshold
        if self.listing.near_misses:
            more = near_misses(mean.logits, mean.batch.sentence, spans, wanted)
            table, scores = np.hstack([table, more]), np.vstack([scores, self._scores(mean, more)])
            is_near = np.append(is_near, np.ones(len(more.start), bool))
        most = 1.0 if self.listing.max_confidence is None else self.listing.max_confidence
        (kept,) = ((self.min_confidence <= scores[:, 0]) & (scores[:, 0] <= most)).nonzero()
        kept = kept[table[0, kept].argsort()]
        return table[:, kept], scores[kept], is_near[kept]

    def _find(self, passages: Sequence[Passage], with_tokens: bool) -> list[_Findings]:
        edges = [0, *itertools.accumulate(len(passage.tokens) for passage in passages)]
        if not edges[-1]:
            return [_Findings([], [], [], [])] * len(passages)
        mean, spans = self.find_spans(passages)
        table, *of_each = self._listed(mean, spans)
        cuts = table[0].searchsorted(edges)
        table[:2] -= np.array(edges[:-1]).repeat(cuts[1:] - cuts[:-1])
        rows, scores, is_near = (array.tolist() for array in (table.T, *of_each))
        draws = self.network.draw_all(mean) if with_tokens else ()
        tokens = [own for drawn in draws for own in token_scores(drawn, self.model.labels)]
        pairs = zip(itertools.pairwise(cuts.tolist()), itertools.pairwise(edges), strict=True)
        return [
            _Findings(rows[a:b], scores[a:b], is_near[a:b], tokens[c:d]) for (a, b), (c, d) in pairs
        ]

    def _fill_in(self, tagged: Tagged, found: _Findings) -> Tagged:
        labels, passage, locate = self.model.labels, tagged.passage, tagged.document.locate
        kinds = (Found, NearMiss) if self.listing.near_misses else (Entity, Entity)
        for (start, end, label), score, is_near in zip(*found[:3], strict=True):
            tagged.spans.append(Span(start, end, labels[label]))
            entity = (*locate(passage, start, end), labels[label], *score)
            tagged.entities.append(kinds[is_near]._make(entity))
        tags = to_tags(tagged.spans, len(passage.tokens)) if found.tokens else []
        for place, (tag, scores) in enumerate(zip(tags, found.tokens, strict=True)):
            tagged.tokens.append(Token(*locate(passage, place, place + 1), tag, *scores))
        return tagged


def _passages(batch: list[Tagged]) -> list[Passage]:
    return [tagged.passage for tagged in batch]
