"""Keeping the most doubtful sentences of a stream, and choosing a varied few of them."""

import collections
import heapq
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._model.network.decoding import Spans, softmax
from symbnn_apps.ner._model.network.heads import Passes
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._text.document import Document, Excerpt
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._workflows.selection.duplicates import Seen, words_of

_OVERHEAD = 5  # What opening a sentence costs a person, in tokens read.
_DISCOUNT = 0.25  # What is left of a word's doubt each time that a chosen sentence has it.
_SPARE = 5  # Sentences kept for each one wanted.
_FEWEST_KEPT = 1_000


def doubts(
    runner: Runner, read: Iterable[Excerpt]
) -> Iterator[tuple[Document, Passage, np.ndarray]]:
    """Yields each passage with the posterior chance that each token's likeliest tag is wrong."""

    def of_tokens(mean: Passes, _: Spans) -> np.ndarray:
        drawn = map(softmax, runner.network.draw_all(mean))
        return np.maximum(1 - np.concatenate([p.mean(axis=1).max(axis=1) for p in drawn]), 0)

    return runner.measure(read, of_tokens)


class Candidate(NamedTuple):
    """A sentence, where it lies in its document, and the doubt about each of its tokens."""

    document: str
    start: int
    end: int
    text: str
    tokens: list[str]
    doubts: list[float]

    def worth(self, in_all: dict[str, float], times_chosen: dict[str, float]) -> float:
        """Returns doubt for each token read, less what chosen sentences will already settle.

        A word counts for more if it is doubtful elsewhere too, as its label then settles more.
        """
        left = (
            doubt * math.sqrt(1 + in_all[token] - doubt) * _DISCOUNT ** times_chosen.get(token, 0)
            for token, doubt in zip(self.tokens, self.doubts, strict=True)
        )
        return sum(left) / (len(self.tokens) + _OVERHEAD)


class Shortlist:
    """Holds a bounded number of sentences, however many it is shown.

    Args:
        count: Sentences wanted.
        labelled: Sentences to pass over, with their near duplicates.
    """

    def __init__(self, count: int, labelled: Iterable[Sentence] = ()) -> None:
        self._count = count
        self._size = max(_FEWEST_KEPT, _SPARE * count)
        self._labelled = Seen(_word_sets(labelled))
        self._kept: list[tuple[float, frozenset[str], Candidate]] = []
        self._floor = -1.0
        self.sentences = 0

    def add(self, document: Document, passage: Passage, doubts: np.ndarray) -> None:
        """Considers a passage's sentences, given the doubt about each token."""
        edges = [0, *itertools.accumulate(passage.lengths)]
        worths = np.add.reduceat(doubts, edges[:-1]) / (np.diff(edges) + _OVERHEAD)
        self.sentences += len(worths)
        for (first, end), worth in zip(itertools.pairwise(edges), worths.tolist(), strict=True):
            if worth <= self._floor:
                continue
            tokens = passage.tokens[first:end]
            words = words_of(tokens)
            if words - {"0"} and words not in self._labelled:
                start, stop, _ = document.locate(passage, first, end)
                text, own = passage.text[passage.extent(first, end)], doubts[first:end].tolist()
                candidate = Candidate(document.name, start, stop, text, tokens, own)
                self._kept.append((worth, words, candidate))
        if len(self._kept) >= 2 * self._size:
            self._prune()

    def _prune(self) -> None:
        """Drops near duplicates first, so that one template cannot crowd out all else."""
        ranked, self._kept, seen = sorted(self._kept, key=lambda kept: -kept[0]), [], Seen()
        for worth, words, candidate in ranked:
            if words not in seen:
                seen.add(words)
                self._kept.append((worth, words, candidate))
            if len(self._kept) == self._size:
                self._floor = worth
                return

    def chosen(self) -> Iterator[tuple[Candidate, float]]:
        """Yields the sentences to label, each with its worth after those before it."""
        self._prune()
        in_all: dict[str, float] = collections.defaultdict(float)
        for *_, candidate in self._kept:
            for token, doubt in zip(candidate.tokens, candidate.doubts, strict=True):
                in_all[token] += doubt
        queue = sorted((-own.worth(in_all, {}), n) for n, (*_, own) in enumerate(self._kept))
        times_chosen: dict[str, float] = {}
        wanted = self._count
        while queue and wanted:
            _, place = heapq.heappop(queue)
            candidate = self._kept[place][2]
            worth = candidate.worth(in_all, times_chosen)
            if queue and (-worth, place) > queue[0]:  # Worth only falls, so the rest can wait.
                heapq.heappush(queue, (-worth, place))
                continue
            for token, doubt in zip(candidate.tokens, candidate.doubts, strict=True):
                # A word that was plain here teaches nothing about where it is doubtful.
                times_chosen[token] = times_chosen.get(token, 0) + min(1, 4 * doubt)
            wanted -= 1
            yield candidate, worth


def _word_sets(sentences: Iterable[Sentence]) -> Iterator[frozenset[str]]:
    """A chosen sentence may be cut in several when it is read alone, so a record counts whole."""
    for _, record in itertools.groupby(sentences, lambda sentence: sentence.document):
        own = [words_of(sentence.tokens) for sentence in record]
        yield from own
        yield frozenset().union(*own)
