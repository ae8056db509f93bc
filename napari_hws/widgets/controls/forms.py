"""Small parts from which the docks build their forms."""

import re
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, FloatSpinBox, Widget
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtGui import QPainter
from qtpy.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QElidingLabel

from napari_hws.core.errors import InputError
from napari_hws.widgets.compat.rasters import name_of
from napari_hws.widgets.controls.buttons import button

_LONGEST_LABEL = "Boundaries    "  # all forms line up with it


class _LettersPassOn(QObject):
    """Keeps a list from searching its entries by a typed letter, which is a shortcut of ours."""

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        text = event.text().strip() if event.type() == QEvent.Type.KeyPress else ""
        if text and text.isprintable():
            event.ignore()
            return True
        return False


class Choice(ComboBox):
    """A drop-down list that stays narrow whatever its entries, each of which may have a tooltip."""

    def __init__(self, label: str, tooltip: str) -> None:
        entries: list[tuple[str, Any]] = []
        # magicgui asks for the choices again whenever the list gets another parent.
        super().__init__(label=label, tooltip=tooltip, choices=lambda _: entries)
        self._entries = entries
        self.native.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.native.setMinimumContentsLength(6)
        self.native.installEventFilter(_LettersPassOn(self.native))

    def offer(self, titles: Mapping[Any, str], value: Any, tips: Iterable[str] = ()) -> None:
        """Show these entries with `value` chosen, and emit nothing."""
        with self.changed.blocked():
            entries = [(title, key) for key, title in titles.items()]
            if entries != self._entries:
                self._entries[:] = entries
                self.native.clear()
                self.reset_choices()
            if value in titles:
                self.value = value
        for row, tip in enumerate(tips):
            self.native.setItemData(row, tip, Qt.ItemDataRole.ToolTipRole)

    def offer_kinds(self, kinds: Mapping[str, Any], value: str) -> None:
        """Offer a registry, such as `HIERARCHIES`, whose kinds have a title and a summary."""
        titles = {name: kind.title for name, kind in kinds.items()}
        self.offer(titles, value, (kind.summary for kind in kinds.values()))


class LayerChoice(Choice):
    """A list of layers. It holds their ids, so that it keeps no deleted layer alive."""

    def offer_layers(self, layers: Iterable[Any], chosen: Any, nothing: str | None = None) -> None:
        titles = {} if nothing is None else {"": nothing}
        titles.update({str(layer.unique_id): name_of(layer) for layer in layers})
        self.offer(titles, "" if chosen is None else str(chosen.unique_id))

    def layer(self, viewer: Any) -> Any:
        """The chosen layer, or None."""
        return next((one for one in viewer.layers if str(one.unique_id) == self.value), None)


def form(*widgets: Widget, lined_up: bool = True) -> Container:
    """Labelled controls, one under the other. Lay out its `native`, and keep a reference to it."""
    container = Container(widgets=widgets)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    for label in container.native.findChildren(QLabel) if lined_up else ():
        label.setMinimumWidth(label.fontMetrics().horizontalAdvance(_LONGEST_LABEL))
    return container


def labelled(**widgets: QWidget) -> QWidget:
    """As `form`, for plain Qt controls, which get their keywords as labels."""
    made = QWidget()
    layout = QFormLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for text, widget in widgets.items():
        label = QLabel(text)
        label.setMinimumWidth(label.fontMetrics().horizontalAdvance(_LONGEST_LABEL))
        layout.addRow(label, widget)
    return made


def plain_label(text: str = "") -> QLabel:
    """A label that wraps, and shows file and layer names as they are, never as HTML."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    label.setText(text)
    return label


def as_tooltip(text: str) -> str:
    """A user's text as a tooltip, which Qt would otherwise read as HTML."""
    return text and f"<p>{escape(text)}</p>"


class ShortLabel(QLabel):
    """A label of a fixed number of lines, so that no text moves its neighbours.

    A text that does not fit ends in an ellipsis. The tooltip has all of it.
    """

    def __init__(self, n_lines: int = 1) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._n_lines = n_lines
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_text(self, text: str) -> None:
        self.setText(text)
        self.setToolTip(as_tooltip(text))

    def sizeHint(self) -> QSize:
        return QSize(0, self._n_lines * self.fontMetrics().lineSpacing())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def fits(self, text: str) -> bool:
        """Whether a text would be shown whole. A label that is not on the screen cuts nothing."""
        return not self.isVisible() or not any(one.endswith("…") for one in self._lines(text))

    def _lines(self, text: str) -> list[str]:
        width, last = self.contentsRect().width(), self._n_lines - 1
        lines = QElidingLabel.wrapText(text, width, self.font())
        lines[last:] = ["".join(lines[last:])] if lines[last:] else []
        metrics, at_end = self.fontMetrics(), Qt.TextElideMode.ElideRight
        return [metrics.elidedText(line.strip(), at_end, width) for line in lines]

    def paintEvent(self, _event: Any) -> None:
        with QPainter(self) as painter:
            text = "\n".join(self._lines(self.text()))
            painter.drawText(self.contentsRect(), Qt.AlignmentFlag.AlignVCenter, text)


def auto_box(label: str, tooltip: str, *, step: float, decimals: int = 0, **options: Any) -> Any:
    """A number box whose lowest value reads "Auto". magicgui's SpinBox cannot show that."""
    box = FloatSpinBox(label=label, tooltip=tooltip, max=10**9, step=step, **options)
    box.native.setDecimals(decimals)
    box.native.setKeyboardTracking(False)
    box.native.setSpecialValueText("Auto")
    box.native.setMinimumWidth(60)
    return box


def none_if_negative(value: float) -> float | None:
    return None if value < 0 else value


def show_number(box: Any, chosen: float | None, used: float | None, unit: str = "") -> None:
    """Show a setting. None is the box's lowest value, which reads "Auto" with the value used."""
    automatic = "Auto" if chosen is not None or used is None else f"Auto: {round(used, 3):g}"
    box.native.setSuffix(suffix := unit and f" {unit}")
    if automatic != "Auto":
        automatic += suffix
    box.native.setSpecialValueText(automatic)
    set_quietly(box, box.min if chosen is None else chosen)


def set_quietly(widget: Any, value: Any) -> None:
    """Show a value of the annotation in a magicgui control, without sending it back."""
    window = widget.native.window()
    focused = window.focusWidget()
    with widget.changed.blocked():
        widget.value = value
    # A number box takes the focus when its value is set, and would then swallow our keys.
    if window.focusWidget() is not focused:
        (focused or window).setFocus()


def ask_to_save(parent: QWidget, title: str, suggestion: str, kinds: str) -> Path | None:
    """Ask for a file to write. A name without an ending of `kinds` gets the selected kind's."""
    name, kind = QFileDialog.getSaveFileName(parent, title, suggestion, kinds)
    if not name:
        return None
    path = Path(name)
    if path.suffix.lower() not in re.findall(r"\*(\.\w+)", kinds):
        path = Path(name + re.findall(r"\*(\.\w+)", kind or kinds)[0])
        if path.exists():  # the dialog asked about another name
            raise InputError(f"{path.name} exists. To replace it, choose it by its full name.")
    return path


def confirm(parent: QWidget, title: str, question: str) -> bool:
    return QMessageBox.question(parent, title, question) == QMessageBox.StandardButton.Yes


def row(*widgets: QWidget) -> QWidget:
    """Controls side by side."""
    made = QWidget()
    lay_out(QHBoxLayout(made), *widgets)
    return made


def column(*widgets: QWidget) -> QWidget:
    """Controls one under the other."""
    made = QWidget()
    lay_out(QVBoxLayout(made), *widgets)
    return made


def scrolling(content: QWidget) -> QScrollArea:
    """`content`, with a scroll bar whenever it does not fit."""
    made = QScrollArea()
    made.setWidgetResizable(True)
    made.setFrameShape(QFrame.Shape.NoFrame)
    made.setWidget(content)
    return made


class Folded(QWidget):
    """A section that stays closed until it is needed."""

    def __init__(self, title: str, tooltip: str, *widgets: QWidget) -> None:
        super().__init__()
        self._title = title
        self._header = button("", tooltip, lambda: self.set_open(not self.is_open))
        self._header.setStyleSheet("QPushButton { text-align: left; background: transparent; }")
        self._content = column(*widgets)
        lay_out(QVBoxLayout(self), self._header, self._content)
        self.set_open(False)

    @property
    def is_open(self) -> bool:
        return not self._content.isHidden()

    def set_open(self, is_open: bool) -> None:
        self._content.setVisible(is_open)
        self._header.setText(f"{'▾' if is_open else '▸'}  {self._title}")


class SettingsDialog(QDialog):
    """A small window of rare settings. It blocks nothing, and each change acts at once."""

    def __init__(self, parent: QWidget, title: str, *widgets: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Tool)
        self.setWindowTitle(title)
        self.setMinimumWidth(330)
        layout = lay_out(QVBoxLayout(self), *widgets)
        layout.setContentsMargins(10, 10, 10, 10)
        layout.addStretch()
        layout.addSpacing(6)
        layout.addWidget(button("Close", "", self.hide), 0, Qt.AlignmentFlag.AlignRight)
        for one in self.findChildren(QPushButton):
            one.setAutoDefault(False)  # or Enter in a number box would press one

    def show_in_front(self) -> None:
        """Open over napari's layer controls, where it covers neither the image nor a score."""
        if self.isHidden() and (parent := self.parentWidget()):
            self.adjustSize()
            corner = parent.window().geometry().topLeft()
            self.move(corner.x() + 4, corner.y() + 90)
        self.show()
        self.raise_()
        self.activateWindow()


def lay_out(layout: QBoxLayout, *widgets: QWidget) -> QBoxLayout:
    """Fill a layout that has no margins, and return it."""
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return layout
