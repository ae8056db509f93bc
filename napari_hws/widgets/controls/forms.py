"""Small parts from which the docks build their forms."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, Widget
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from napari_hws.core.errors import InputError
from napari_hws.widgets.viewer.rasters import name_of

LABEL_FILES = "TIFF (*.tif *.tiff);;PNG (*.png);;OME-Zarr (*.zarr)"
_LONGEST_LABEL = "Boundaries    "  # all forms line up with it


class _LettersPassOn(QObject):
    """A list takes letters for searching its entries. In a dock they are the window's keys."""

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        is_letter = event.type() == QEvent.Type.KeyPress and event.text().strip().isprintable()
        if is_letter and event.text().strip():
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
    """Labelled controls, one under the other. Add its `native` to a layout, and keep it."""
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


def set_quietly(widget: Any, value: Any) -> None:
    """Show a value of the annotation in a magicgui control, without sending it back."""
    window = widget.native.window()
    focused = window.focusWidget()
    with widget.changed.blocked():
        widget.value = value
    # A number box takes the focus when its value is set, and would then swallow our keys.
    if window.focusWidget() is not focused:
        (focused or window).setFocus()


def button(text: str, tooltip: str, slot: Callable[..., object]) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip)
    made.clicked.connect(slot)
    return made


def narrow(made: QPushButton) -> QPushButton:
    """A button for one sign."""
    made.setFixedWidth(26)
    return made


def menu_button(text: str, tooltip: str, fill: Callable[[QMenu], object]) -> QPushButton:
    """A button whose menu is filled anew each time that it opens."""
    made = QPushButton(f"{text} ▾")
    made.setToolTip(tooltip)
    made.setStyleSheet("QPushButton::menu-indicator { image: none; width: 0; }")
    made.setMenu(menu := QMenu(made))
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(lambda: fill(menu))
    return made


def tint(tool: QPushButton, colour: str, *, is_underlined: bool = True) -> None:
    """Fill a tool's button with a colour while it is in hand."""
    style = f"QPushButton {{ border-bottom: 3px solid {colour}; }}" * is_underlined
    style += f"QPushButton:checked {{ background: {colour}; color: black; }}"
    if style != tool.styleSheet():
        tool.setStyleSheet(style)


def ask_to_save(parent: QWidget, title: str, suggestion: str, kinds: str) -> Path | None:
    """Ask for a file to write. A name with no ending of these `kinds` gets the chosen one."""
    name, kind = QFileDialog.getSaveFileName(parent, title, suggestion, kinds)
    if not name:
        return None
    path = Path(name)
    if path.suffix.lower() not in re.findall(r"\*(\.\w+)", kinds):
        path = Path(name + re.findall(r"\*(\.\w+)", kind or kinds)[0])
        if path.exists():  # the dialog asked about another name
            raise InputError(f"{path.name} exists. To replace it, choose it by its full name.")
    return path


def row(*widgets: QWidget) -> QWidget:
    """Controls side by side."""
    made = QWidget()
    _fill(QHBoxLayout(made), widgets)
    return made


def column(*widgets: QWidget) -> QWidget:
    """Controls one under the other."""
    made = QWidget()
    _fill(QVBoxLayout(made), widgets)
    return made


class Folded(QWidget):
    """A section that stays closed until it is needed."""

    def __init__(self, title: str, tooltip: str, *widgets: QWidget) -> None:
        super().__init__()
        self._title = title
        self._header = button("", tooltip, lambda: self.set_open(not self.is_open))
        self._header.setStyleSheet("QPushButton { text-align: left; background: transparent; }")
        self._content = column(*widgets)
        _fill(QVBoxLayout(self), (self._header, self._content))
        self.set_open(False)

    @property
    def is_open(self) -> bool:
        return not self._content.isHidden()

    def set_open(self, is_open: bool) -> None:
        self._content.setVisible(is_open)
        self._header.setText(f"{'▾' if is_open else '▸'}  {self._title}")


def _fill(layout: QBoxLayout, widgets: Iterable[QWidget]) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
