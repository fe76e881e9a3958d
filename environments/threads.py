"""The local cores, and how work on them is told to stop."""

import os
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

_is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def cancellable(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Inside this, `stop_if_cancelled` raises once `is_cancelled()` is true."""
    before = _is_cancelled.set(is_cancelled)
    try:
        yield
    finally:
        _is_cancelled.reset(before)


def stop_if_cancelled() -> None:
    """A thread cannot be stopped from outside, so long work calls this between its steps."""
    if _is_cancelled.get()():
        raise CancelledError


@lru_cache(maxsize=4)
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, because starting threads costs as much as a small run. A forked child needs its own."""
    return ThreadPoolExecutor(threads)


def on_threads(
    function: Callable[[Item], Done], items: list[Item], threads: int
) -> Generator[Done, None, None]:
    """`map`, in order. Closing it, or cancelling the job that it serves, drops what has not begun.

    `function` may use threads itself only if it asks for fewer, or it could wait on its own pool.
    """
    is_cancelled = _is_cancelled.get()

    def step(item: Item) -> Done:
        if is_cancelled():
            raise CancelledError
        return function(item)

    if threads == 1 or len(items) == 1:
        yield from map(step, items)
    else:
        yield from _pool(threads, os.getpid()).map(step, items)
