"""The scores of the painted object and of the current cut, which follow every change."""

from collections.abc import Callable, Mapping
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QGridLayout, QLabel, QVBoxLayout, QWidget

from napari_hws.evaluation.measures import MEASURES, scores
from napari_hws.evaluation.objects import OBJECT_MEASURES, object_scores
from napari_hws.io.tables import write_csv
from napari_hws.widgets.dock import Dock
from napari_hws.widgets.forms import button
from napari_hws.widgets.scores.truth_form import TruthForm
from napari_hws.widgets.status_line import plain_label

Scores = dict[str, float]

NO_OBJECT = "Paint an object in the Paint dock."
NO_CUT = "Open the Cuts dock, or click a curve under Hierarchies."


class ScoreTable(QWidget):
    """A heading over measures and their values, or over a hint while there is nothing to score.

    `values` may lag by one computation, which is never dropped for a newer one. So the numbers
    keep moving during a stroke, and end on the last change.
    """

    def __init__(
        self,
        dock: Dock,
        title: str,
        hint: str,
        measures: Mapping[str, tuple[str, str]],
        task: Callable[[], tuple[str, Callable[[], Scores]] | None],
    ) -> None:
        super().__init__()
        self._dock, self._task, self.title = dock, task, title
        self.values: Scores = {}
        self.subject = ""
        self._hint, self._is_stale = hint, False
        self.heading, self.note = plain_label(title), plain_label(hint)
        self.heading.setStyleSheet("font-weight: bold;")
        self.rows = {name: (QLabel(text), QLabel()) for name, (text, _) in measures.items()}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 4)
        grid.setVerticalSpacing(1)
        grid.addWidget(self.heading, 0, 0, 1, 2)
        grid.addWidget(self.note, 1, 0, 1, 2)
        for row, (name, labels) in enumerate(self.rows.items(), start=2):
            labels[1].setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            for column, label in enumerate(labels):
                label.setToolTip(measures[name][1])
                grid.addWidget(label, row, column)
        self._show("", {})

    def update_scores(self) -> None:
        task = self._task()
        if task is None:
            self._dock.cancel(self.title)
            self._show("", {})
            return
        self._is_stale = self._dock.is_running(self.title)
        if not self._is_stale:
            subject, compute = task
            self._dock.run(self.title, compute, lambda values: self._take(subject, values))

    def _take(self, subject: str, values: Scores) -> None:
        self._show(subject, values)
        if self._is_stale:
            self.update_scores()

    def _show(self, subject: str, values: Scores) -> None:
        self.subject, self.values = subject, values
        self.heading.setText(f"{self.title}: {subject}" if subject and values else self.title)
        self.note.setVisible(not values)
        for name, (title, value) in self.rows.items():
            value.setText(f"{values[name]:.3f}" if name in values else "")
            title.setVisible(name in values)
            value.setVisible(name in values)


class PresentScores(QWidget):
    """The two tables, and their export."""

    def __init__(self, dock: Dock, truth: TruthForm) -> None:
        super().__init__()
        self._model, self._truth = dock.model, truth
        self.object = ScoreTable(dock, "Object", NO_OBJECT, OBJECT_MEASURES, self._object_task)
        measures = {name: (measure.title, measure.summary) for name, measure in MEASURES.items()}
        self.cut = ScoreTable(dock, "Cut", NO_CUT, measures, self._cut_task)
        self.export = button(
            "Export table...", "Save these scores as CSV.", dock.guarded(self._ask)
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.addWidget(self.object)
        layout.addWidget(self.cut)
        layout.addStretch()
        layout.addWidget(self.export)

        painting = self._model.painting
        dock.listen(painting.result_changed, lambda _box: self.object.update_scores())
        for signal in (truth.changed, painting.replaced):
            dock.listen(signal, self.object.update_scores)
        for signal in (truth.changed, self._model.cut_changed):
            dock.listen(signal, self.cut.update_scores)

    def export_to(self, path: Path) -> None:
        source = self._model.source
        assert source is not None
        rows = [
            {
                "image": source.layer.name,
                "ground truth": "; ".join(layer.name for layer in self._truth.layers),
                "scored": table.heading.text(),
                "measure": table.rows[name][0].text(),
                "value": value,
            }
            for table in (self.object, self.cut)
            for name, value in table.values.items()
        ]
        if not rows:
            self._model.status.warn("There are no scores to save yet.")
            return
        write_csv(path, rows)
        self._model.status.say(f"Saved the scores as {path.name}.")

    def _ask(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self, "Export scores", "scores.csv", "CSV (*.csv)")
        if path:
            self.export_to(Path(path))

    def _object_task(self) -> tuple[str, Callable[[], Scores]] | None:
        result, truth = self._model.painting.result, self._truth.ready
        if result is None or truth is None:
            return None
        # The brush goes on writing to the result, so the worker takes a copy first.
        return "", lambda: object_scores(result.copy(), truth)._asdict() if result.any() else {}

    def _cut_task(self) -> tuple[str, Callable[[], Scores]] | None:
        cut, truth = self._model.cut, self._truth.ready
        if cut is None or truth is None:
            return None
        return cut.caption, lambda: scores(cut.labels(), truth, mask=cut.hierarchy.mask)
