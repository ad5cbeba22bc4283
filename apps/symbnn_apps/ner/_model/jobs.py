"""Sharing a stream of tasks between this process and others, with the results in order.

joblib reads on however slowly the results are taken, so its memory has no bound.
"""

import collections
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

from symbnn_apps._files.errors import InputError

_Item = TypeVar("_Item")
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_SECONDS_ALONE = 0.1
_SENT_AHEAD = 3  # Tasks for each worker, so that it never waits while this process does one.
_HELD = 24  # Results that may wait for an earlier one, as they do while a worker starts.

# In a worker.
_work: Callable[[Any], Any]
_interrupted = threading.Event()


def in_processes(
    work: Callable[[_Task], _Result],
    items: Iterable[_Item],
    task_of: Callable[[_Item], _Task],
    jobs: int,
) -> Iterator[tuple[_Item, _Result]]:
    """Yields each item with the result of its task. `work` and the tasks are pickled.

    This process is one of the jobs: besides reading the items, it does the tasks that the workers
    are too busy for. It begins alone, since a short stream ends before a worker could start.
    """
    items, start = iter(items), time.monotonic()
    for item in items:
        yield item, work(task_of(item))
        if jobs > 1 and time.monotonic() - start >= _SECONDS_ALONE:
            break
    else:
        return
    workers = jobs - 1
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (work,))
    # Sending a task may start a worker. The main thread would wait a second for that, and Ctrl-C
    # could stop it half way. A worker inherits its sender's mask, until it can take Ctrl-C quietly.
    senders = ThreadPoolExecutor(_SENT_AHEAD * workers, "sender", _hold_interrupts, (True,))
    waiting: collections.deque[tuple[_Item, Future[_Result]]] = collections.deque()
    try:
        for item in items:
            if sum(not future.done() for _, future in waiting) < _SENT_AHEAD * workers:
                future = senders.submit(_send, pool, task_of(item))
            else:
                future = Future()
                future.set_result(work(task_of(item)))
            waiting.append((item, future))
            while waiting and (
                waiting[0][1].done() or len(waiting) > _HELD + _SENT_AHEAD * workers
            ):
                item, future = waiting.popleft()
                yield item, future.result()
        for item, future in waiting:
            yield item, future.result()
    except BrokenExecutor:
        raise InputError("a worker process ended early; if memory ran out, lower --jobs") from None
    finally:
        senders.shutdown(cancel_futures=True)
        pool.shutdown()


def _send(pool: ProcessPoolExecutor, task: Any) -> Any:
    return pool.submit(_run, task).result()


def _hold_interrupts(hold: bool) -> None:
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK if hold else signal.SIG_UNBLOCK, [signal.SIGINT])


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, lambda *_: _interrupted.set())
    _hold_interrupts(False)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(task: Any) -> Any:
    if _interrupted.is_set():
        raise KeyboardInterrupt
    return _work(task)
