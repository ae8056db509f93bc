"""The dialog that shows a figure as it will be saved, with the choices of its style."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QSizePolicy,
    QSpinBox,
    QVBoxLayout,
)

from napari_hws.core.errors import InputError
from napari_hws.io.atomic import atomic_write
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import plain_label
from napari_hws.widgets.controls.saving import save_as
from napari_hws.widgets.figures.backdrop import backdrop_job
from napari_hws.widgets.figures.colour_bar import ColourBar
from napari_hws.widgets.figures.page import FORMATS, INKS, FigurePanel, FigureStyle, render
from napari_hws.widgets.figures.plane import Plane, plane_in_view

_PREVIEW = "figure preview"
_MAX_COLUMNS = 12


class FigureDialog(QDialog):
    """A subclass supplies `panels`. Rows that it adds to `fields` should call `preview_soon`."""

    file_name = "figure"

    def __init__(self, dock: Dock, title: str, style: FigureStyle) -> None:
        super().__init__(dock)
        self._dock, self._workspace = dock, dock.workspace
        self._picture: QImage | None = None
        self.setWindowTitle(title)
        self.part = QComboBox()
        self.part.addItems(["The whole image", "The zoomed view"])
        self.part.setToolTip("The zoomed view is the part that is in sight on the canvas.")
        self.part.setEnabled(dock.viewer.dims.ndisplay == 2)
        self.part.setCurrentIndex(int(style.zoomed and self.part.isEnabled()))
        self.ink = QComboBox()
        for key, text in INKS.items():
            self.ink.addItem(text, key)
        self.ink.setCurrentText(INKS[style.ink])
        self.columns = QSpinBox(minimum=0, maximum=_MAX_COLUMNS, value=style.columns or 0)
        self.columns.setSpecialValueText("Auto")
        self.letters = QCheckBox("Panel letters")
        self.letters.setChecked(style.letters)
        self.preview = plain_label()
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.preview.setMinimumSize(320, 240)
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Save | choices.Cancel)
        self.save = buttons.button(choices.Save)
        self.save.setText("Save...")

        self.fields = QFormLayout()
        self.fields.addRow("Show", self.part)
        self.fields.addRow("Contours", self.ink)
        self.fields.addRow("Columns", self.columns)
        self.fields.addRow("", self.letters)
        side, layout = QVBoxLayout(), QHBoxLayout(self)
        side.addLayout(self.fields)
        side.addStretch()
        side.addWidget(buttons)
        layout.addWidget(self.preview, 1)
        layout.addLayout(side)
        self.resize(1000, 560)

        for signal in (self.part.currentIndexChanged, self.ink.currentIndexChanged):
            signal.connect(self.preview_soon)
        for signal in (self.columns.valueChanged, self.letters.toggled):
            signal.connect(self.preview_soon)
        buttons.accepted.connect(dock.guarded(self._ask_where))
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._on_finished)

    @property
    def figure_style(self) -> FigureStyle:
        zoomed, columns = self.part.currentIndex() == 1, self.columns.value() or None
        return FigureStyle(self.ink.currentData(), zoomed, self.letters.isChecked(), columns)

    def panels(self, plane: Plane) -> Iterable[FigurePanel]:
        """The panels to draw. A worker iterates over them, so they may be computed lazily."""
        raise NotImplementedError

    def colour_bars(self) -> list[ColourBar]:
        return []

    def preview_soon(self, *_arguments: Any) -> None:
        self._dock.cancel(_PREVIEW)
        try:
            draw = self._drawing_job()
        except InputError as error:
            self._picture = None
            self.preview.setText(str(error))
            self.save.setEnabled(False)
            return
        if self._picture is None:
            self.preview.setText("Drawing...")
        self.save.setEnabled(True)
        title = "Drawing the figure"
        self._dock.run(_PREVIEW, lambda: QImage.fromData(draw("png")), self._show, title)

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.preview_soon()

    def resizeEvent(self, _event: Any) -> None:
        if self._picture is not None:
            self._show(self._picture)

    def _drawing_job(self) -> Callable[[str], bytes]:
        """Note what to draw, and return the slow work of drawing it in one of FORMATS."""
        if self._workspace.picture is None:
            raise InputError("Export the figure once the image is read.")
        style, backdrop = self.figure_style, backdrop_job(self._workspace)
        plane = plane_in_view(self._workspace, zoomed=style.zoomed)
        panels, bars = self.panels(plane), self.colour_bars()
        return lambda kind: render(panels, bars, plane, backdrop(), style, kind)

    def _show(self, picture: QImage) -> None:
        self._picture, ratio = picture, self.devicePixelRatio()
        fit = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        pixmap = QPixmap.fromImage(picture.scaled(self.preview.size() * ratio, *fit))
        pixmap.setDevicePixelRatio(ratio)
        self.preview.setPixmap(pixmap)

    def _ask_where(self) -> None:
        kinds = ";;".join(f"{suffix.upper()} (*.{suffix})" for suffix in FORMATS)
        draw = self._drawing_job()

        def write(path: Path) -> None:
            content = draw(path.suffix.lower()[1:])
            with atomic_write(path) as file:
                file.write(content)

        if save_as(self, self._workspace, "figure", f"{self.file_name}.png", kinds, write):
            self.accept()

    def _on_finished(self) -> None:
        self._dock.cancel(_PREVIEW)
        self.deleteLater()
