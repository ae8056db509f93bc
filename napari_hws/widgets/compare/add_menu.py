"""The menu of the panels that can be added to the grid."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QInputDialog,
    QLabel,
    QMenu,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from napari_hws.core.hierarchies.combine import COMBINATIONS
from napari_hws.io.bsds import read_ucm
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.controls.buttons import literal, menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.scene.mat_files import contours_of, hierarchy_name
from napari_hws.widgets.workspace.entries import Entry, Key, varied_entry

_HOWS = {
    "mean": "Mean: a vote on every contour",
    "minimum": "Minimum: contours that all agree on",
    "maximum": "Maximum: contours that any one has",
}


class AddMenu:
    """The `button` of this object opens the menu."""

    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        self._dock, self._comparison = dock, comparison
        tip = "Another hierarchy, a combination of those listed, or one from a file."
        self.button = menu_button("Add a panel", tip, self._fill)

    def _fill(self, menu: QMenu) -> None:
        comparison = self._comparison
        actions: list[tuple[str, str, Callable[[], object]]] = [
            (literal(panel.title), panel.summary, partial(comparison.add, panel))
            for panel in comparison.offered()
        ]
        if comparison.variable == "min_area":
            actions.append(("Another size...", "A filter of any size.", self._ask_for_size))
        if len(comparison.panels) > 1:
            actions.append(("Combination...", "One hierarchy from several.", self._ask_for_parts))
        actions.append(("From a ucm2 file...", "Such as gPb-owt-ucm or MCG.", self._ask_for_file))
        for text, tip, action in actions:
            entry = menu.addAction(text)
            entry.setToolTip(tip)
            entry.triggered.connect(self._dock.guarded(action))

    def _ask_for_file(self) -> None:
        self._comparison.check_room()
        name, _ = QFileDialog.getOpenFileName(self._dock, "Open a hierarchy", "", "ucm2 (*.mat)")
        if not name:
            return
        workspace, path = self._dock.workspace, Path(name)
        image_name = workspace.image_name

        def add(contours: Any) -> None:
            key = ("layer", workspace.hierarchy_layers.add(contours).unique_id)
            workspace.jobs.later(lambda: self._add_listed(key))  # once the list has the new layer

        def read() -> Any:
            return contours_of(read_ucm(path), hierarchy_name(path), image_name)

        self._dock.run("ucm2", read, add, f"Reading {path.name}")

    def _add_listed(self, key: Key) -> None:
        if entry := self._dock.workspace.hierarchies.find(key):
            self._comparison.add(entry)

    def _ask_for_size(self) -> None:
        pixels, accepted = QInputDialog.getInt(self._dock, "Area filter", "Fewest pixels", 100, 0)
        if accepted:
            self._comparison.add(varied_entry("min_area", pixels))

    def _ask_for_parts(self) -> None:
        self._comparison.check_room()
        dialog = CombineDialog(self._dock, self._comparison.panels)

        def add() -> None:
            self._comparison.add(self._dock.workspace.hierarchies.combine(*dialog.choice()))

        dialog.accepted.connect(self._dock.guarded(add))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


class CombineDialog(QDialog):
    """Asks which panels to combine, and how."""

    def __init__(self, parent: QWidget, panels: list[Entry]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Combine hierarchies")
        self.parts = {panel: QCheckBox(literal(panel.title)) for panel in panels}
        self.hows = {how: QRadioButton(_HOWS[how]) for how in COMBINATIONS}
        self.hows["mean"].setChecked(True)
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Ok | choices.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.ok = buttons.button(choices.Ok)
        layout = QVBoxLayout(self)
        layout.addWidget(QLabel("Tick two or more:"))
        for box in self.parts.values():
            box.toggled.connect(self._refresh)
            layout.addWidget(box)
        layout.addSpacing(8)
        for widget in (*self.hows.values(), buttons):
            layout.addWidget(widget)
        self._refresh()

    def choice(self) -> tuple[list[Entry], str]:
        """The ticked parts, and how to combine them."""
        how = next(how for how, button in self.hows.items() if button.isChecked())
        return [panel for panel, box in self.parts.items() if box.isChecked()], how

    def _refresh(self, *_arguments: Any) -> None:
        self.ok.setEnabled(sum(box.isChecked() for box in self.parts.values()) > 1)
