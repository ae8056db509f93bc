"""Run one task for each image, on all cores or on a dask cluster."""

import multiprocessing
import operator
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic, sleep
from typing import Any, Generic, TypeVar

from napari_hws.core.errors import InputError
from napari_hws.core.progress import Cancelled
from napari_hws.core.threads import core_count, using_threads

Item = TypeVar("Item")
Value = TypeVar("Value")

#: Seconds to wait for a scheduler to answer, and for it to have a worker.
CONNECT_TIMEOUT, WORKER_TIMEOUT = 10, 60
#: A pool of more processes is an error there.
MAX_WINDOWS_WORKERS = 61

_DIED = "The process that worked on it died, perhaps for lack of memory."

_Answer = tuple[Any, str | None]


@dataclass(frozen=True)
class Outcome(Generic[Item, Value]):
    """How a task ended: with a `value`, or with an `error` of one line, fit to show."""

    item: Item
    value: Value | None = None
    error: str | None = None


def run_tasks(
    task: Callable[[Item], Value],
    items: Iterable[Item],
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[Outcome[Item, Value]]:
    """Yield the outcome of `task(item)` for each item, as it ends. No failure stops the rest.

    The task, items and values must be picklable, and a task must be safe to run again, because
    it is when its worker dies. A script that calls this needs a `__main__` guard.

    `scheduler` is the address of a dask.distributed scheduler, whose workers must have this
    package and see the same files. Without it, up to `workers` processes work on this machine, by
    default one for each core. With one worker or one item, the work is done in this process.
    """
    todo = list(items)
    workers = min(workers or core_count(), len(todo))
    workers = min(workers, MAX_WINDOWS_WORKERS) if sys.platform == "win32" else workers
    if scheduler is not None:
        yield from _on_cluster(task, todo, scheduler)
    elif workers > 1:
        yield from _in_processes(task, deque(todo), workers)
    else:
        yield from (Outcome(item, *_attempt(task, item)) for item in todo)


def _attempt(task: Callable[[Item], Value], item: Item) -> _Answer:
    try:
        return task(item), None
    except Cancelled:
        raise
    except Exception as error:
        return None, _describe(error)


def _attempt_with(threads: int, task: Callable[[Item], Value], item: Item) -> _Answer:
    with using_threads(threads):
        return _attempt(task, item)


def _attempt_on_cluster(task: Callable[[Item], Value], item: Item) -> _Answer:
    import dask.config

    # Or a lazy image would be read by the cluster, to which an open file cannot be sent. The
    # setting is the whole worker's, so it cannot be undone while other threads may be reading.
    dask.config.set(scheduler="synchronous")
    return _attempt_with(1, task, item)


def _describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return " ".join(text.splitlines())


def _in_processes(
    task: Callable[[Item], Value], todo: deque[Item], workers: int
) -> Iterator[Outcome[Item, Value]]:
    """Run tasks in a pool. If a worker dies, rerun the pool's tasks alone to find the cause."""
    while todo:
        suspects: list[Item] = []
        yield from _until_broken(task, todo, workers, suspects)
        for item in suspects:
            if workers == 1:
                yield Outcome(item, error=_DIED)
            else:
                yield from _in_processes(task, deque([item]), 1)


def _until_broken(
    task: Callable[[Item], Value], todo: deque[Item], workers: int, suspects: list[Item]
) -> Iterator[Outcome[Item, Value]]:
    threads = max(1, core_count() // workers)
    running: dict[Future[_Answer], Item] = {}
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        while running or (todo and not suspects):
            try:
                while todo and not suspects and len(running) < workers:
                    running[pool.submit(_attempt_with, threads, task, todo[0])] = todo[0]
                    todo.popleft()
            except BrokenProcessPool:
                suspects.append(todo.popleft())
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item, error = running.pop(future), future.exception()
                if isinstance(error, BrokenProcessPool):
                    suspects.append(item)
                else:
                    yield Outcome(item, *((None, _describe(error)) if error else future.result()))


def _on_cluster(
    task: Callable[[Item], Value], todo: list[Item], address: str
) -> Iterator[Outcome[Item, Value]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "A scheduler needs dask.distributed. Install it with: pip install distributed"
        ) from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a scheduler at {address}: {error}") from error
    with client:
        # As bytes, a task passes a scheduler that lacks this package, and is never taken for a key.
        calls = (pickle.dumps(partial(_attempt_on_cluster, task, item)) for item in todo)
        items = {
            client.submit(operator.call, client.submit(pickle.loads, call, pure=False)): item
            for call, item in zip(calls, todo, strict=True)
        }
        for future in _as_they_end(client, items, address):
            try:
                answer = future.result()
            except KilledWorker:
                answer = None, _DIED
            except ModuleNotFoundError as error:
                answer = None, f"A worker lacks {error.name}. Install napari-hws on every worker."
            except Exception as error:
                answer = None, _describe(error)
            yield Outcome(items.pop(future), *answer)
            future.release()


def _as_they_end(client: Any, futures: Iterable[Any], address: str) -> Iterator[Any]:
    """The futures as they end. Without a scheduler or any worker, waiting would never end."""
    waiting, last_worker = list(futures), monotonic()
    while waiting:
        ended = [future for future in waiting if future.status != "pending"]
        if client.status != "running" or any(one.status == "cancelled" for one in ended):
            raise InputError(f"The scheduler at {address} is gone. Run this again to go on.")
        waiting = [future for future in waiting if future not in ended]
        yield from ended
        with suppress(OSError, AttributeError):  # the next turn sees that the scheduler is gone
            last_worker = monotonic() if client.nthreads() else last_worker
        if monotonic() - last_worker > WORKER_TIMEOUT:
            raise InputError(
                f"The scheduler at {address} has had no worker for {WORKER_TIMEOUT} s."
            )
        sleep(0.05)
