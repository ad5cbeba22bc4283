"""From passages to their entities: which are listed, and where they lie in the source."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._corpora.schemes import Span, to_tags
from symbnn_apps.ner._model.confidence.near_misses import near_misses
from symbnn_apps.ner._model.confidence.scores import TokenScores, token_scores
from symbnn_apps.ner._model.jobs import in_processes
from symbnn_apps.ner._model.network.decoding import Spans
from symbnn_apps.ner._model.network.heads import Passes
from symbnn_apps.ner._model.results import Entity, Found, NearMiss, Tagged, Token
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.threads import in_threads, usable_threads
from symbnn_apps.ner._settings import Listing
from symbnn_apps.ner._text.document import Excerpt
from symbnn_apps.ner._text.passages import Passage


class _Listed(NamedTuple):
    """What the model makes of one passage, in plain values that can cross between processes."""

    spans: list[list[int]]  # The first token, the one after the last, and the label's number.
    scores: list[list[float]]
    is_near: list[bool]
    tokens: list[TokenScores]


def tag_passages(
    runner: Runner, read: Iterable[Excerpt], listing: Listing, jobs: int | None = None
) -> Iterator[Tagged]:
    """Yields each passage with its entities. So many `jobs` are processes of one thread each."""
    of_batch = functools.partial(_list_batch, runner, listing)
    work = functools.partial(in_threads, of_batch, most=1 if jobs else usable_threads())
    located = functools.partial(_located, runner.model.labels, listing)
    for batch, listed in in_processes(work, runner.batches(read), _passages, jobs or 1):
        yield from map(located, batch, listed)


def _passages(batch: list[Excerpt]) -> list[Passage]:
    return [passage for _, passage in batch]


def _list_batch(runner: Runner, listing: Listing, passages: Sequence[Passage]) -> list[_Listed]:
    edges = [0, *itertools.accumulate(len(passage.tokens) for passage in passages)]
    if not edges[-1]:
        return [_Listed([], [], [], [])] * len(passages)
    passes, spans = runner.find_spans(passages)
    table, *of_each = _chosen(runner, listing, passes, spans)
    cuts = table[0].searchsorted(edges)
    table[:2] -= np.array(edges[:-1]).repeat(cuts[1:] - cuts[:-1])
    rows, scores, is_near = (array.tolist() for array in (table.T, *of_each))
    draws = runner.network.draw_all(passes) if listing.tokens else ()
    tokens = [own for drawn in draws for own in token_scores(drawn, runner.model.labels)]
    pairs = zip(itertools.pairwise(cuts.tolist()), itertools.pairwise(edges), strict=True)
    return [_Listed(rows[a:b], scores[a:b], is_near[a:b], tokens[c:d]) for (a, b), (c, d) in pairs]


def _chosen(
    runner: Runner, listing: Listing, passes: Passes, spans: Spans
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the (3, entities) spans to list, their scores, and which are near misses."""
    wanted = runner.model.wanted(listing.labels)
    table = np.array(spans)[:, wanted[spans.label]]
    spans = Spans(*table)
    scores = runner.scores(passes, spans)
    is_near = scores[:, 0] < runner.model.threshold
    if listing.near_misses:
        more = near_misses(passes.logits, passes.batch.sentence, spans, wanted)
        table, scores = np.hstack([table, more]), np.vstack([scores, runner.scores(passes, more)])
        is_near = np.append(is_near, np.ones(len(more.start), bool))
    least, most = listing.confidences(runner.model.threshold)
    (kept,) = ((least <= scores[:, 0]) & (scores[:, 0] <= most)).nonzero()
    kept = kept[table[0, kept].argsort()]
    return table[:, kept], scores[kept], is_near[kept]


def _located(labels: Sequence[str], listing: Listing, excerpt: Excerpt, listed: _Listed) -> Tagged:
    document, passage = excerpt
    tagged, locate = Tagged(document, passage, [], [], []), document.locate
    kinds = (Found, NearMiss) if listing.near_misses else (Entity, Entity)
    for (start, end, label), score, is_near in zip(*listed[:3], strict=True):
        tagged.spans.append(Span(start, end, labels[label]))
        entity = (*locate(passage, start, end), labels[label], *score)
        tagged.entities.append(kinds[is_near]._make(entity))
    tags = to_tags(tagged.spans, len(passage.tokens)) if listed.tokens else []
    for place, (tag, scores) in enumerate(zip(tags, listed.tokens, strict=True)):
        tagged.tokens.append(Token(*locate(passage, place, place + 1), tag, *scores))
    return tagged
