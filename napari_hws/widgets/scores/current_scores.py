"""The scores of the objects, painted or kept, and of the current cut, which follow every change."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QLabel, QSizePolicy, QWidget

from napari_hws.core.arrays import Ints
from napari_hws.core.boxes import union
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.evaluation.instances import INSTANCE_MEASURES, instance_scores
from napari_hws.evaluation.measures import MEASURES, scores
from napari_hws.evaluation.objects import OBJECT_MEASURES, object_scores
from napari_hws.evaluation.overlap import Overlap
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import plain_label, row
from napari_hws.widgets.controls.saving import save_table

Scores = dict[str, float]
Task = tuple[str, Callable[[], Scores | Iterator[Scores]]]

NO_OBJECT = "paint one to see its score"
NO_CUT = "choose one in Cuts, or on a curve"

_NO_VALUE = "\N{EN DASH}"
_INSTANCE_ROW = {f"instance_{name}": texts for name, texts in INSTANCE_MEASURES.items()}


class ScoreTable(QWidget):
    """A heading, and `cells` with each measure's title and value. The owner lays them out.

    `task()` gives the name of what is scored, and a function for a worker. That function returns
    the scores, or yields them several times as more become known. Without scores the heading
    gives the `hint`, and the cells keep their places.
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
        self._dock, self._task, self.title, self._hint = dock, task, title, hint
        self.values: Scores = {}
        self._is_stale = False
        self.heading = plain_label()
        self.heading.setWordWrap(False)
        self.cells = {name: (QLabel(text), QLabel()) for name, (text, _) in measures.items()}
        for name, labels in self.cells.items():
            for label in labels:
                label.setToolTip(measures[name][1])
        self._show("", {})

    def update_scores(self) -> None:
        """Drop the scores that are being worked out, and score again if the dock is in sight."""
        self._dock.cancel(self.title)
        self._is_stale = False
        if self._dock.is_in_sight and (task := self._task()) is not None:
            self._dock.run(self.title, task[1], partial(self._take, task[0]))
        else:
            self._show("", {})

    def follow(self, _box: Box) -> None:
        """Score again once the running job is done, so that a long drag gets scores on its way."""
        self._is_stale = True
        if self._dock.is_in_sight and not self._dock.is_running(self.title):
            self.update_scores()

    def _take(self, subject: str, values: Scores) -> None:
        self._show(subject, values)
        if self._is_stale:
            self.update_scores()

    def _show(self, subject: str, values: Scores) -> None:
        self.values = values
        self.heading.setText(
            ": ".join(filter(None, (self.title, subject if values else self._hint)))
        )
        for name, (_, label) in self.cells.items():
            value = values.get(name)
            label.setText(
                _NO_VALUE if value is None else "..." if math.isnan(value) else f"{value:.3f}"
            )


class CurrentScores:
    """The table of the objects, in large figures and with the export, and the table of the cut."""

    def __init__(self, dock: Dock) -> None:
        truth = dock.workspace.truth
        self._workspace, self._truth = dock.workspace, truth
        measures = OBJECT_MEASURES | _INSTANCE_ROW
        self.object = ScoreTable(dock, "Objects", NO_OBJECT, measures, self._object_task)
        measures = {name: (measure.title, measure.summary) for name, measure in MEASURES.items()}
        self.cut = ScoreTable(dock, "Cut", NO_CUT, measures, self._cut_task)
        tip = "Save the scores of the objects and of the cut as CSV."
        self.export = dock.button("Export...", tip, self._save)
        self.export.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._lay_out_objects()
        self._lay_out_cut()

        events = self._workspace.events
        for edit in (events.result_changed, events.objects_changed):
            dock.listen(edit, self.object.follow)
        dock.listen(events.source_changed, self.object.update_scores)
        dock.listen(events.cut_changed, self.cut.update_scores)
        dock.keep_current(self.update_scores, truth.changed)

    def update_scores(self) -> None:
        if (truth := self._truth.ready) is not None:
            for label in self._instance_row:
                label.setVisible(_has_instances(truth))
        self.object.update_scores()
        self.cut.update_scores()

    def _lay_out_objects(self) -> None:
        """A column for each measure: its title, its value by pixel, and that by instance."""
        cells, grid = self.object.cells, QGridLayout(self.object)
        grid.setContentsMargins(6, 0, 6, 2)
        grid.setSpacing(0)
        grid.addWidget(row(self.object.heading, self.export), 0, 0, 1, len(OBJECT_MEASURES))
        self._instance_row = [*(cells[name][1] for name in _INSTANCE_ROW), QLabel("by instance")]
        for column, (name, below) in enumerate(
            zip(OBJECT_MEASURES, self._instance_row, strict=True)
        ):
            cells[name][1].setStyleSheet("font-size: 20px; font-weight: bold;")
            grid.setColumnStretch(column, 1)
            for line, label in enumerate((*cells[name], below), start=1):
                label.setAlignment(Qt.AlignmentFlag.AlignCenter)
                label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
                grid.addWidget(label, line, column)

    def _lay_out_cut(self) -> None:
        grid = QGridLayout(self.cut)
        grid.setContentsMargins(4, 4, 4, 2)
        grid.setVerticalSpacing(0)
        grid.addWidget(self.cut.heading, 0, 0, 1, 2)
        for line, (title, value) in enumerate(self.cut.cells.values(), start=1):
            grid.addWidget(title, line, 0)
            grid.addWidget(value, line, 1, Qt.AlignmentFlag.AlignRight)
        grid.setRowStretch(grid.rowCount(), 1)

    def _save(self) -> None:
        rows: list[dict[str, object]] = [
            {
                "ground truth": "; ".join(layer.name for layer in self._truth.layers),
                "scored": table.heading.text(),
                "measure": table.cells[name][0].text(),
                "value": value,
            }
            for table in (self.object, self.cut)
            for name, value in table.values.items()
        ]
        if not rows:
            raise InputError("There are no scores to save yet.")
        save_table(self.object, self._workspace, "scores.csv", rows)

    def _object_task(self) -> Task | None:
        work, truth = self._workspace.annotation, self._truth.ready
        if work is None or truth is None:
            return None
        result, kept = work.editor.results.labels, work.editor.drawings.objects
        if (box := union(result.written, kept.written)) is None:
            return None
        return "", partial(_object_scores, result.array, kept.lend(), truth, box)

    def _cut_task(self) -> Task | None:
        cut, truth = self._workspace.cut, self._truth.ready
        if cut is None or truth is None:
            return None
        return cut.caption, partial(_cut_scores, cut, truth)


def _has_instances(truth: GroundTruth) -> bool:
    return max(truth.counts) > 2


class _TruthInBox(GroundTruth):
    """A truth for objects that all lie in a box. Its regions keep their areas outside the box."""

    def __init__(self, truth: GroundTruth, box: Box) -> None:
        self.regions, self.values = [one[box] for one in truth.regions], truth.values
        self.shape, self._areas = self.regions[0].shape, truth.areas

    def overlaps(self, labels: Ints, highest: int) -> list[Overlap]:
        tables = zip(super().overlaps(labels, highest), self._areas, strict=True)
        return [replace(table, true_areas=areas) for table, areas in tables]


def _object_scores(result: np.ndarray, kept: np.ndarray, truth: GroundTruth, box: Box) -> Scores:
    """Score the kept and painted objects in a box, and by instance if the truth has several."""
    found = np.where(kept[box] > 0, kept[box], result[box])  # a copy: the brush goes on writing
    if not found.any():
        return {}
    part = _TruthInBox(truth, box)
    values = object_scores(found, part)._asdict()
    if _has_instances(truth):
        values |= {f"instance_{k}": v for k, v in instance_scores(found, part)._asdict().items()}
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
