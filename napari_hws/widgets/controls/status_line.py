"""The status line in the bar."""

from time import monotonic

from napari.utils.theme import get_theme
from qtpy.QtWidgets import QFrame, QGridLayout, QProgressBar, QWidget

from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.forms import ShortLabel
from napari_hws.widgets.workspace.workspace import Workspace

_BAR_HEIGHT = 3
#: Any repaint draws the whole window again. Without a graphics card, a bar that moved more often
#: would take half the processor from the job.
_BAR_SECONDS = 0.25


class StatusLine(QWidget):
    """Shows the running job with a Cancel button, or else the latest message."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._bar_moved_at = workspace, 0.0
        self.label = ShortLabel(n_lines=2)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(_BAR_HEIGHT)
        self.cancel = button("Cancel", "Stop this work. Strokes are kept.", self._cancel)
        self.resume = button("Resume", "Start the stopped work again.", self._resume)
        self._mark = QFrame()  # beside a message about a problem
        self._mark.setFixedWidth(3)
        layout = QGridLayout(self)
        layout.setContentsMargins(8, 0, 8, 0)
        layout.setVerticalSpacing(0)
        layout.setColumnStretch(1, 1)
        layout.addWidget(self._mark, 0, 0)
        layout.addWidget(self.label, 0, 1)
        layout.addWidget(self.cancel, 0, 2)
        layout.addWidget(self.resume, 0, 3)
        layout.addWidget(self.bar, 1, 1, 1, 3)
        # A fixed height keeps the window's controls from moving as messages come and go.
        layout.setRowMinimumHeight(1, _BAR_HEIGHT)
        self.setFixedHeight(self.fontMetrics().lineSpacing() * 2 + _BAR_HEIGHT + 2)

    def _cancel(self) -> None:
        self._workspace.jobs.cancel_all()
        self._workspace.status.say("Cancelled.")

    def _resume(self) -> None:
        self._workspace.editor.resume()

    def _show_progress(self, fraction: float | None) -> None:
        """Without a fraction, the bar fills over and over."""
        if (now := monotonic()) - self._bar_moved_at >= _BAR_SECONDS:
            self._bar_moved_at = now
            self.bar.setUpdatesEnabled(False)  # or it draws the whole window at once
            self.bar.setValue(round(100 * (now / 3 % 1 if fraction is None else fraction)))
            self.bar.setUpdatesEnabled(True)

    def refresh(self) -> None:
        status, job = self._workspace.status, self._workspace.jobs.shown
        work = self._workspace.annotation
        if job is None:
            self.label.show_text(status.text)
        else:
            self.label.show_text(f"{job.title}: {job.stage}" if job.stage else f"{job.title}...")
            self._show_progress(job.fraction)
        is_problem = job is None and status.is_problem
        colour = get_theme(self._workspace.viewer.theme).warning.as_hex() if is_problem else "none"
        if (style := f"background: {colour};") != self._mark.styleSheet():
            self._mark.setStyleSheet(style)
        self.bar.setVisible(job is not None)
        self.cancel.setVisible(job is not None and not job.lasting)
        self.resume.setVisible(job is None and work is not None and work.editor.is_stalled)
