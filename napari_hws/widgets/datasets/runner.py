"""A run of `evaluate` in the background, with its progress."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from napari_hws.annotation.jobs import Jobs
from napari_hws.batch.benchmark.plan import Request, make_plan
from napari_hws.batch.benchmark.report import write_report
from napari_hws.batch.benchmark.run import REPORT, Run
from napari_hws.core.errors import InputError
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import lay_out

_JOB = "run"
_DELIVERY_MS = 100
#: What a run reports: a text, and how many of how many images are scored.
_Progress = tuple[str, int, int]


class Runner(QWidget):
    """Shown while a run goes on. `on_done` gets its folder.

    A run takes minutes, so it has jobs of its own: it must neither cover the status line's
    messages nor end with the Cancel button there.
    """

    shown_or_hidden = Signal()

    def __init__(self, dock: Dock, on_done: Callable[[Path], object]) -> None:
        super().__init__()
        self._status, self._on_done = dock.workspace.status, on_done
        self.jobs = Jobs(in_background=True)
        self.jobs.status = self._status
        self.last: tuple[Request, Path] | None = None  # the latest run that was started
        self.progress = QProgressBar()
        tip = "Stop the run. The scores so far are kept, and a run into the same folder resumes."
        lay_out(QHBoxLayout(self), self.progress, dock.button("Stop", tip, self._stop_and_say))
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.jobs.deliver)
        self.destroyed.connect(lambda: self.jobs.cancel_all())
        self.hide()

    def start(self, request: Request, folder: Path) -> None:
        """Score what the folder does not hold yet, and write the results there."""
        if self.jobs.is_running(_JOB):
            raise InputError("A run is under way. Stop it first, or wait until it is done.")
        self.last, is_written = (request, folder), False

        def take(progress: _Progress | None) -> None:
            nonlocal is_written
            is_written = progress is None
            if progress is not None:
                self._show(progress)

        def finish() -> None:
            self._stop()
            if is_written:
                self._status.say(f"The run is done. Its report is {folder / REPORT}.")
                self._on_done(folder)

        self._show(("Finding the files", 0, 1))
        self.jobs.run(_JOB, partial(_carry_out, request, folder), take, then=finish)
        self._timer.start(_DELIVERY_MS)
        self.show()
        self.shown_or_hidden.emit()

    def _stop(self) -> None:
        self.jobs.cancel(_JOB)
        self._timer.stop()
        self.hide()
        self.shown_or_hidden.emit()

    def _stop_and_say(self) -> None:
        self._stop()
        self._status.say("The run is stopped. To resume it, choose New run and press Start.")

    def _show(self, progress: _Progress) -> None:
        text, done, total = progress
        self.progress.setFormat(text)
        self.progress.setRange(0, total)
        self.progress.setValue(done)


def _carry_out(request: Request, folder: Path) -> Iterator[_Progress | None]:
    """Do what the command does, and yield the progress. None says that all is written."""
    run = Run(plan := make_plan(request), folder)
    total = sum(map(len, plan.images.values()))
    done = total - len(run.tasks)
    yield f"{done:,} of {total:,} images", done, total
    # Further processes would each run the user's script again, if that has no `__main__` guard.
    for done, _ in enumerate(run.score(workers=1), total - len(run.tasks) + 1):
        yield f"{done:,} of {total:,} images", done, total
    yield "Writing the report", total, total
    run.write()
    write_report([folder], folder / REPORT)
    yield None
