"""Run pieces of work on several threads. Kernels release the GIL, so they overlap."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import TypeVar

from napari_hws.core.arrays import whole_number
from napari_hws.core.progress import checkpoint

Item = TypeVar("Item")
Result = TypeVar("Result")

#: More threads than this only wait for memory, and each one holds scratch space.
MAX_THREADS = 8
#: A serial kernel takes this many items between two checkpoints: a fraction of a second's work.
STRIDE = 1 << 20

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """The number of threads that work started here may use."""
    return _limit.get() or min(core_count(), MAX_THREADS)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Set the number of threads inside a ``with`` block. Results do not depend on it.

    Parameters
    ----------
    count
        At least 1. Outside such a block, work uses a thread for each core, up to eight.

    Examples
    --------
    >>> with hws.using_threads(1):
    ...     weights = hws.edge_weights([[0, 1, 9, 9]], "rgb")
    """
    token = _limit.set(whole_number("The number of threads", count, 1))
    try:
        yield
    finally:
        _limit.reset(token)


def spans(size: int, step: int = STRIDE) -> list[slice]:
    """Cut range(size) into slices of at most `step`."""
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def in_strides(size: int) -> Iterator[slice]:
    """The spans of a serial pass, with a checkpoint before each."""
    for span in spans(size):
        checkpoint(fraction=span.start / size)
        yield span


def parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map `function` over the items on all threads. A checkpoint precedes each; errors stop all."""
    todo = list(items)
    results: dict[int, Result] = {}
    queue = iter(range(len(todo)))
    lock, failed = threading.Lock(), threading.Event()

    def take() -> int | None:
        with lock:
            return None if failed.is_set() else next(queue, None)

    def work() -> None:
        try:
            while (index := take()) is not None:
                checkpoint(fraction=index / len(todo))
                results[index] = function(todo[index])
        except BaseException:
            failed.set()
            raise

    helpers = [_start(work) for _ in range(min(thread_count(), len(todo)) - 1)]
    try:
        work()
    finally:
        # One that has not begun is not waited for, so that calls within calls cannot deadlock.
        wait(begun := [helper for helper in helpers if not helper.cancel()])
    for helper in begun:
        helper.result()
    return [results[index] for index in range(len(todo))]


def ahead(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield `function` of each item, in order. Other threads compute ahead of the caller."""
    results = [Future[Result]() for _ in items]
    queue = iter(list(zip(results, items, strict=True)))

    def work() -> None:
        for result, item in queue:
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(function(item))
                except BaseException as error:
                    result.set_exception(error)

    for _ in range(min(thread_count() - 1, len(items))):
        _start(work)
    pairs = zip(results, items, strict=True)
    return (function(item) if result.cancel() else result.result() for result, item in pairs)


def behind(functions: list[Callable[[Item], object]], items: Iterable[Item]) -> None:
    """Give the items in order to each function, on other threads as the caller makes the next."""
    running: list[tuple[Future[object], Callable[[], object]]] = []

    def finish() -> None:
        while running:
            helper, call = running.pop()
            call() if helper.cancel() else helper.result()

    try:
        for item in items:
            finish()
            for call in (partial(function, item) for function in functions):
                running.append((_start(call), call)) if thread_count() > 1 else call()
        finish()
    finally:
        wait([helper for helper, _ in running if not helper.cancel()])


def _start(call: Callable[[], object]) -> Future[object]:
    return _helpers(os.getpid()).submit(copy_context().run, call)


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """A process's threads, which wait for work. Starting one takes longer than a small job."""
    return ThreadPoolExecutor(4 * max(MAX_THREADS, core_count()), "napari-hws")
