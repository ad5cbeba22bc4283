"""From passages to their entities: which are listed, and where they lie in the source."""

import bisect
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
from symbnn_apps.ner._model.threads import in_threads
from symbnn_apps.ner._settings import Listing
from symbnn_apps.ner._text.document import Excerpt
from symbnn_apps.ner._text.passages import Passage

# The first token, the one after the last, the label's number, the scores, and if it is a near miss.
_Row = tuple[int, int, int, list[float], bool]


class _Listed(NamedTuple):
    """What the model makes of one passage, in plain values that can cross between processes."""

    first: int  # The number that its first token has in the rows.
    rows: list[_Row]
    tokens: list[TokenScores]


def tag_passages(
    runner: Runner, read: Iterable[Excerpt], listing: Listing, jobs: int | None = None
) -> Iterator[Tagged]:
    """Yields each passage with its entities. So many `jobs` are processes of one thread each."""
    of_batch = functools.partial(_list_batch, runner, listing)
    work = of_batch if jobs else functools.partial(in_threads, of_batch)
    located = functools.partial(_located, runner.model.labels, listing)
    for batch, listed in in_processes(work, runner.batches(read), _passages, jobs or 1):
        yield from map(located, batch, listed)


def _passages(batch: list[Excerpt]) -> list[Passage]:
    return [passage for _, passage in batch]


def _list_batch(runner: Runner, listing: Listing, passages: Sequence[Passage]) -> list[_Listed]:
    edges = [0, *itertools.accumulate(len(passage.tokens) for passage in passages)]
    if not edges[-1]:
        return [_Listed(0, [], [])] * len(passages)
    passes, spans = runner.find_spans(passages)
    rows = _chosen(runner, listing, passes, spans)
    cuts = [bisect.bisect_left(rows, (edge,)) for edge in edges]
    draws = runner.network.draw_all(passes) if listing.tokens else ()
    tokens = [own for drawn in draws for own in token_scores(drawn, runner.model.labels)]
    pairs = zip(itertools.pairwise(cuts), itertools.pairwise(edges), strict=True)
    return [_Listed(c, rows[a:b], tokens[c:d]) for (a, b), (c, d) in pairs]


def _chosen(runner: Runner, listing: Listing, passes: Passes, spans: Spans) -> list[_Row]:
    """Returns the entities to list, in order."""
    threshold = runner.model.threshold
    least, most = listing.confidences(threshold)

    def rows(spans: Spans, are_near: bool) -> list[_Row]:
        columns = (array.tolist() for array in (*spans, runner.scores(passes, spans)))
        return [
            (start, end, label, scores, are_near or scores[0] < threshold)
            for start, end, label, scores in zip(*columns, strict=True)
            if least <= scores[0] <= most
        ]

    if listing.labels:
        spans = Spans(*np.array(spans)[:, runner.model.wanted(listing.labels)[spans.label]])
    if not listing.near_misses:
        return rows(spans, False)
    wanted = runner.model.wanted(listing.labels)
    more = near_misses(passes.logits, passes.batch.sentence, spans, wanted)
    return sorted(rows(spans, False) + rows(more, True))


def _located(labels: Sequence[str], listing: Listing, excerpt: Excerpt, listed: _Listed) -> Tagged:
    document, passage = excerpt
    tagged, locate = Tagged(document, passage, [], [], []), document.locate
    kinds = (Found, NearMiss) if listing.near_misses else (Entity, Entity)
    for start, end, label, scores, is_near in listed.rows:
        start, end = start - listed.first, end - listed.first
        tagged.spans.append(Span(start, end, labels[label]))
        entity = (*locate(passage, start, end), labels[label], *scores)
        tagged.entities.append(kinds[is_near]._make(entity))
    tags = to_tags(tagged.spans, len(passage.tokens)) if listed.tokens else []
    for place, (tag, own) in enumerate(zip(tags, listed.tokens, strict=True)):
        tagged.tokens.append(Token(*locate(passage, place, place + 1), tag, *own))
    return tagged
