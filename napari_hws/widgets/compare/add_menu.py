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
from napari_hws.widgets.compare.panels import Panel, combined_panel, filter_panel, imported_panel
from napari_hws.widgets.controls.buttons import literal, menu_button
from napari_hws.widgets.controls.dock import Dock

_HOWS = {
    "mean": "Mean: a vote on every contour",
    "minimum": "Minimum: contours that all agree on",
    "maximum": "Maximum: contours that any one has",
}


class AddMenu:
    """Its `button` opens the menu."""

    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        self._dock, self._comparison = dock, comparison
        tip = "Another hierarchy, a combination of those listed, or one from a file."
        self.button = menu_button("Add a panel", tip, self._fill)

    def _fill(self, menu: QMenu) -> None:
        comparison = self._comparison
        actions: list[tuple[str, str, Callable[[], object]]] = [
            (literal(panel.title), panel.summary, partial(self.add, panel))
            for panel in comparison.offered()
        ]
        if comparison.axis == "min_area":
            actions.append(("Another size...", "A filter of any size.", self._ask_for_size))
        if len(comparison.panels) > 1:
            actions.append(("Combination...", "One hierarchy from several.", self._ask_for_parts))
        actions.append(("From a ucm2 file...", "Such as gPb-owt-ucm or MCG.", self._ask_for_file))
        for text, tip, action in actions:
            entry = menu.addAction(text)
            entry.setToolTip(tip)
            entry.triggered.connect(self._dock.guarded(action))

    def add(self, panel: Panel) -> None:
        self._comparison.add(panel)
        self._comparison.start()

    def add_file(self, path: Path) -> None:
        def take(tree: Any) -> None:
            self.add(imported_panel(self._dock.work.imported_as(tree, path.stem)))

        self._dock.run("ucm2", partial(read_ucm, path), take, f"Reading {path.name}")

    def _ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self._dock, "Open a hierarchy", "", "ucm2 (*.mat)")
        if path:
            self.add_file(Path(path))

    def _ask_for_size(self) -> None:
        pixels, accepted = QInputDialog.getInt(self._dock, "Area filter", "Fewest pixels", 100, 0)
        if accepted:
            self.add(filter_panel(pixels))

    def _ask_for_parts(self) -> None:
        dialog = CombineDialog(self._dock, self._comparison.panels)
        dialog.accepted.connect(self._dock.guarded(lambda: self.add(dialog.panel())))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


class CombineDialog(QDialog):
    """Asks which panels to combine, and how."""

    def __init__(self, parent: QWidget, panels: list[Panel]) -> None:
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

    def panel(self) -> Panel:
        how = next(how for how, button in self.hows.items() if button.isChecked())
        return combined_panel([panel for panel, box in self.parts.items() if box.isChecked()], how)

    def _refresh(self, *_arguments: Any) -> None:
        self.ok.setEnabled(sum(box.isChecked() for box in self.parts.values()) > 1)
