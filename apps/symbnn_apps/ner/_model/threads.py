"""Sharing a batch of passages out among threads."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from symbnn_apps.ner._onnx.graph import usable_cores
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
    if threads < 2:
        return work(batch)
    cuts = [bisect.bisect_left(ends, part * ends[-1] / threads) for part in range(threads)]
    own, *others = (batch[start:end] for start, end in itertools.pairwise([*cuts, len(batch)]))
    with ThreadPoolExecutor() as pool:
        done = pool.map(work, others)
        return [*work(own), *itertools.chain.from_iterable(done)]


def usable_threads() -> int:
    """Returns the most threads that pay in one process."""
    return min(_MOST_THREADS, usable_cores())
