"""Long work in background threads, with progress, cancel, and no stale results."""

from collections import deque
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from functools import partial
from threading import Thread
from typing import Any

from psygnal import Signal

from napari_hws.annotation.status import Status
from napari_hws.core.progress import Cancelled, watching


@dataclass(eq=False)
class BackgroundJob:
    """One piece of background work. `stage` and `fraction` are its latest checkpoint."""

    key: Hashable
    title: str
    lasting: bool
    for_any_picture: bool = False
    then: Callable[[], object] | None = None
    thread: Thread = field(init=False)
    stage: str | None = None
    fraction: float | None = None
    cancelled: bool = False

    def watch(self, stage: str | None, fraction: float | None) -> None:
        if self.cancelled:
            raise Cancelled
        if stage is not None:
            self.stage, self.fraction = stage, fraction
        elif fraction is not None:
            self.fraction = fraction


class Jobs:
    """Runs work off the main thread, and hands the results back on it.

    Nothing reaches the main thread until it calls `deliver`, which every open dock does on a
    timer. So no result can arrive after the last dock has closed. A script has no such timer:
    without `in_background`, work is done at once and its errors are raised.
    """

    changed = Signal()  # a job began, advanced or ended

    def __init__(self, *, in_background: bool = False) -> None:
        self.status, self.in_background = Status(), in_background
        self._jobs: dict[Hashable, BackgroundJob] = {}
        self._threads: dict[Hashable, Thread] = {}
        self._mail: deque[tuple[BackgroundJob | None, Callable[[], object]]] = deque()
        self._next_turn: list[Callable[[], object]] = []
        self._delivering = False

    def run(
        self,
        key: Hashable,
        work: Callable[[], Any],
        on_result: Callable[[Any], object] = lambda value: None,
        title: str = "",
        *,
        lasting: bool = False,
        for_any_picture: bool = False,
        then: Callable[[], object] | None = None,
    ) -> None:
        """Call `work()` in a thread, then `on_result(value)` on the main thread.

        If `work` is a generator function, `on_result` gets each value that it yields. A job
        replaces the one with the same key, whose results are dropped. Errors go to the status
        line, and so does the progress of a job with a title. Work is cancelled at its next
        `checkpoint`, also when the picture changes, unless it is `lasting` (as a save is). A job
        `for_any_picture` outlasts such a change, but the user can still cancel it. `then` is
        called once a background job has ended, unless it was cancelled.
        """
        if not self.in_background:
            value = work()
            for item in value if isinstance(value, Generator) else [value]:
                on_result(item)
            return
        self.cancel(key)
        job = self._jobs[key] = BackgroundJob(key, title, lasting, for_any_picture, then)
        job.thread = Thread(target=self._work, args=(job, work, on_result), daemon=not lasting)
        # Starting on delivery means that a burst of changes starts only its last job.
        self._mail.append((job, job.thread.start))
        self.changed.emit()

    def later(self, call: Callable[[], object]) -> None:
        """Call `call()` on the main thread, once the event being handled is over."""
        self._mail.append((None, call))

    def next_turn(self, call: Callable[[], object]) -> None:
        """As `later`, but the window gets to draw and take input first."""
        self._next_turn.append(call)

    def cancel(self, key: Hashable) -> None:
        job = self._jobs.pop(key, None)
        if job is not None:
            job.cancelled = True
            self.changed.emit()

    def cancel_all(self) -> None:
        """Cancel every job but the lasting ones."""
        for job in list(self._jobs.values()):
            if not job.lasting:
                self.cancel(job.key)

    def leave_picture(self) -> None:
        """Cancel the jobs whose results would be of a picture that is no longer worked on."""
        for job in list(self._jobs.values()):
            if not (job.lasting or job.for_any_picture):
                self.cancel(job.key)

    def is_running(self, key: Hashable) -> bool:
        return key in self._jobs

    @property
    def idle(self) -> bool:
        return not (self._jobs or self._mail or self._next_turn)

    @property
    def shown(self) -> BackgroundJob | None:
        """The job whose progress the user sees: the oldest one with a title."""
        return next((job for job in self._jobs.values() if job.title), None)

    def deliver(self) -> None:
        """Hand over what the threads have finished. Call it on the main thread."""
        if self._delivering or self.idle:
            return
        self._delivering = True
        while self._next_turn:
            self.later(self._next_turn.pop(0))
        try:
            while self._mail:
                job, call = self._mail.popleft()
                if job is None or not job.cancelled:
                    with self.status.reporting():
                        call()
        finally:
            self._delivering = False
        self.changed.emit()

    def wait(self) -> None:
        """Block until all work is delivered. For scripts and tests: docks never wait."""
        self.deliver()
        while not self.idle:
            if self._jobs:
                next(iter(self._jobs.values())).thread.join(0.01)
            self.deliver()

    def join(self) -> None:
        """As `wait`, and for the threads of cancelled jobs too, which hold on to their input."""
        self.wait()
        for thread in list(self._threads.values()):
            thread.join()
        self.wait()

    def _work(
        self, job: BackgroundJob, work: Callable[[], Any], on_result: Callable[[Any], object]
    ) -> None:
        # Wait for the job that this one replaced, so that the two never add up in memory.
        replaced, self._threads[job.key] = self._threads.get(job.key), job.thread
        if replaced is not None:
            replaced.join()
        last: Callable[[], object] | None = None
        try:
            with watching(job.watch):
                job.watch(None, None)
                value = work()
                if isinstance(value, Generator):
                    for item in value:
                        self._mail.append((job, partial(on_result, item)))
                        job.watch(None, None)
                else:
                    last = partial(on_result, value)
        except Cancelled:
            pass
        except Exception as error:
            last = partial(self.status.report, error)
        self._mail.append((job, partial(self._finish, job, last)))

    def _finish(self, job: BackgroundJob, last: Callable[[], object] | None) -> None:
        del self._jobs[job.key]
        self._threads.pop(job.key, None)
        if last is not None:
            last()
        if job.then is not None:
            job.then()
