"""Sharing a batch of passages out among threads."""

import bisect
import functools
import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from symbnn_apps.ner._text.passages import Passage

_MOST_THREADS = 2  # More would mostly wait for the interpreter's lock.
_TOKENS_PER_THREAD = 1_000

_Item = TypeVar("_Item")


def in_threads(
    work: Callable[[Sequence[Passage]], list[_Item]], batch: Sequence[Passage], most: int
) -> list[_Item]:
    """Does the work on a part of the batch in each thread that it can keep busy, and joins it."""
    ends = [*itertools.accumulate(len(passage.tokens) for passage in batch)]
    threads = min(most, ends[-1] // _TOKENS_PER_THREAD)
    # BLAS's own threads gain little on these products, and stall when cores are shared.
    with _blas().limit(limits=1):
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
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
