"""The scores of the objects, painted or kept, and of the current cut, which follow every change."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QLabel, QVBoxLayout, QWidget

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.evaluation.instances import INSTANCE_MEASURES, instance_scores
from napari_hws.evaluation.measures import MEASURES, scores
from napari_hws.evaluation.objects import OBJECT_MEASURES, object_scores
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import plain_label
from napari_hws.widgets.controls.saving import save_table

Scores = dict[str, float]
Task = tuple[str, Callable[[], Scores | Iterator[Scores]]]

NO_OBJECT = "Go to Paint, and paint on an object."
NO_CUT = "Choose one in Cuts, or click a curve under Hierarchies."

_OBJECT_ROWS = OBJECT_MEASURES | {f"instance_{k}": row for k, row in INSTANCE_MEASURES.items()}


class ScoreTable(QWidget):
    """A heading over measures and their values, or over a hint while there is nothing to score.

    `task()` gives the name of what is scored, and a function for a worker. That function returns
    the scores, or yields them several times as more become known.
    """

    def __init__(
        self,
        dock: Dock,
        title: str,
        hint: str,
        measures: Mapping[str, tuple[str, str]],
        task: Callable[[], Task | None],
    ) -> None:
        super().__init__()
        self._dock, self._task, self.title = dock, task, title
        self.values: Scores = {}
        self._is_stale = False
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

    def update_scores(self, *, finish_first: bool = False) -> None:
        """Score again. With `finish_first`, a running job goes on, so a long drag gets scores."""
        task = self._task()
        self._is_stale = finish_first and self._dock.is_running(self.title)
        if task is not None and self._is_stale:
            return
        self._dock.cancel(self.title)
        self._is_stale = task is not None and self._dock.can_wait
        if task is None or self._is_stale:
            self._show("", {})
        else:
            self._dock.run(self.title, task[1], partial(self._take, task[0]))

    def paintEvent(self, _event: Any) -> None:
        if self._is_stale and not self._dock.is_running(self.title):
            self._is_stale = False
            self._dock.workspace.jobs.later(self.update_scores)

    def _take(self, subject: str, values: Scores) -> None:
        self._show(subject, values)
        if self._is_stale:
            self.update_scores()

    def _show(self, subject: str, values: Scores) -> None:
        self.values = values
        self.heading.setText(f"{self.title}: {subject}" if subject and values else self.title)
        self.note.setVisible(not values)
        for name, (title, value) in self.rows.items():
            value.setText(
                "..." if math.isnan(values.get(name, math.nan)) else f"{values[name]:.3f}"
            )
            title.setVisible(name in values)
            value.setVisible(name in values)


class CurrentScores(QWidget):
    """The two tables, and their export."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        truth = dock.workspace.truth
        self._workspace, self._truth = dock.workspace, truth
        self.object = ScoreTable(dock, "Objects", NO_OBJECT, _OBJECT_ROWS, self._object_task)
        measures = {name: (measure.title, measure.summary) for name, measure in MEASURES.items()}
        self.cut = ScoreTable(dock, "Cut", NO_CUT, measures, self._cut_task)
        self.export = button(
            "Export table...", "Save these scores as CSV.", dock.guarded(self._save)
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.addWidget(self.object)
        layout.addWidget(self.cut)
        layout.addStretch()
        layout.addWidget(self.export)

        events = self._workspace.events
        for edit in (events.result_changed, events.objects_changed):
            dock.listen(edit, lambda _box: self.object.update_scores(finish_first=True))
        for signal in (truth.changed, events.source_changed):
            dock.listen(signal, self.object.update_scores)
        for signal in (truth.changed, self._workspace.events.cut_changed):
            dock.listen(signal, self.cut.update_scores)
        self.object.update_scores()
        self.cut.update_scores()

    def _save(self) -> None:
        rows: list[dict[str, object]] = [
            {
                "ground truth": "; ".join(layer.name for layer in self._truth.layers),
                "scored": table.heading.text(),
                "measure": table.rows[name][0].text(),
                "value": value,
            }
            for table in (self.object, self.cut)
            for name, value in table.values.items()
        ]
        if not rows:
            raise InputError("There are no scores to save yet.")
        save_table(self, self._workspace, "scores.csv", rows)

    def _object_task(self) -> Task | None:
        work, truth = self._workspace.annotation, self._truth.ready
        if work is None or truth is None:
            return None
        result = work.editor.results.labels.array
        return "", partial(_object_scores, result, work.editor.drawings.objects.lend(), truth)

    def _cut_task(self) -> Task | None:
        cut, truth = self._workspace.cut, self._truth.ready
        if cut is None or truth is None:
            return None
        return cut.caption, partial(_cut_scores, cut, truth)


def _object_scores(result: np.ndarray, kept: np.ndarray, truth: GroundTruth) -> Scores:
    """Score kept and painted objects together, and by instance if the truth has several."""
    found = np.where(kept > 0, kept, result)  # a copy: the brush goes on writing to the result
    if not found.any():
        return {}
    values = object_scores(found, truth)._asdict()
    if max(truth.counts) > 2:
        values |= {f"instance_{k}": v for k, v in instance_scores(found, truth)._asdict().items()}
    return values


def _cut_scores(cut: Cut, truth: GroundTruth) -> Iterator[Scores]:
    """Yield the region measures first, and then all, since the boundary measure is far slower."""
    labels, mask = cut.labels(), cut.hierarchy.mask
    slow = [name for name, measure in MEASURES.items() if measure.only_2d]
    found = scores(labels, truth, [name for name in MEASURES if name not in slow], mask=mask)
    if labels.ndim == 2:
        yield {**found, **dict.fromkeys(slow, math.nan)}
        found |= scores(labels, truth, slow, mask=mask)
    yield found
