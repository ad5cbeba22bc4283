"""Grouping passages into batches, and sharing each batch out among threads."""

import bisect
import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import LibController, ThreadpoolController

from symbnn_apps.ner._model.results import Tagged
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.passages import Passage, group_up_to

_MOST_THREADS = 2  # More would mostly wait for the interpreter's lock.
_TOKENS_PER_THREAD = 1_000
_CHARACTERS_PER_TOKEN = 64  # Bounds the text in a batch of passages with few tokens.

_Item = TypeVar("_Item")


def batches(documents: Iterable[Document], size: int) -> Iterator[list[Tagged]]:
    """Groups the documents' passages, with nothing found in them yet, up to `size` tokens."""
    sized = ((_size(p), Tagged(d, p, [], [], [])) for d in documents for p in d.passages)
    return group_up_to(sized, size)


def merged(small: Iterable[list[Tagged]], size: int) -> Iterator[list[Tagged]]:
    """Joins batches, such as those of short files, up to `size` tokens."""
    sized = ((sum(_size(tagged.passage) for tagged in batch), batch) for batch in small)
    return ([*itertools.chain.from_iterable(group)] for group in group_up_to(sized, size))


def _size(passage: Passage) -> int:
    return max(len(passage.tokens), len(passage.text) // _CHARACTERS_PER_TOKEN, 1)


def in_threads(
    work: Callable[[Sequence[Passage]], list[_Item]], batch: Sequence[Passage], most: int
) -> list[_Item]:
    """Does the work on a part of the batch in each thread that it can keep busy, and joins it."""
    ends = [*itertools.accumulate(len(passage.tokens) for passage in batch)]
    threads = min(most, ends[-1] // _TOKENS_PER_THREAD)
    with _one_blas_thread():
        if threads < 2:
            return work(batch)
        cuts = [bisect.bisect_left(ends, part * ends[-1] / threads) for part in range(threads)]
        own, *others = (batch[start:end] for start, end in itertools.pairwise([*cuts, len(batch)]))
        with ThreadPoolExecutor() as pool:
            done = pool.map(work, others)
            return [*work(own), *itertools.chain.from_iterable(done)]


def usable_threads() -> int:
    """Returns the most threads that pay in one process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(_MOST_THREADS, cores or 1)


@functools.cache
def _blas_libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextlib.contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's own threads gain little on these products, and stall when cores are shared."""
    before = [(own, count) for own in _blas_libraries() if (count := own.num_threads) != 1]
    for library, _ in before:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in before:
            library.set_num_threads(count)
