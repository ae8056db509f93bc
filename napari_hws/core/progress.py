"""Progress and cancellation for long work, without an argument on every function."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Watcher = Callable[[str | None, float | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class Cancelled(Exception):
    """Raised by a watcher to stop the work that it watches."""


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Call `watcher(stage, fraction)` at each checkpoint of the work done in this block.

    Either argument may be None, and calls may come from several threads.
    """
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def checkpoint(stage: str | None = None, fraction: float | None = None) -> None:
    """Report what is being done and how much of it is done, and let the watcher cancel."""
    watcher = _watcher.get()
    if watcher is not None:
        watcher(stage, fraction)


def quietly() -> AbstractContextManager[None]:
    """The work in this block can be cancelled, but is only a step of what is reported."""
    watcher = _watcher.get()
    return nullcontext() if watcher is None else watching(lambda *_: watcher(None, None))
