"""Sharing a batch of passages between two threads."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from symbnn_apps.ner._onnx.graph import usable_cores
from symbnn_apps.ner._text.passages import Passage

_FEWEST_TOKENS = 2_000

_Item = TypeVar("_Item")


def in_threads(
    work: Callable[[Sequence[Passage]], list[_Item]], batch: Sequence[Passage]
) -> list[_Item]:
    """Works on both halves of a large batch at once. More threads would wait for Python's lock."""
    ends = [*itertools.accumulate(len(passage.tokens) for passage in batch)]
    if ends[-1] < _FEWEST_TOKENS or usable_cores() < 2:
        return work(batch)
    middle = bisect.bisect_left(ends, ends[-1] / 2)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(work, batch[middle:])
        return [*work(batch[:middle]), *second.result()]
