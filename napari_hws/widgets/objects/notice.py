"""The box at the top of the Paint dock that asks about unsaved work or a missing image."""

from pathlib import Path

from napari.utils.theme import get_theme
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QFrame, QPushButton, QVBoxLayout

from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import button, row
from napari_hws.widgets.controls.status_line import plain_label
from napari_hws.widgets.objects.saving import Notice


class NoticeBox(QFrame):
    """It blocks nothing: the user may paint on and answer later."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._model = dock, dock.model
        self.label = plain_label()
        self.buttons: dict[str, QPushButton] = {}
        self._row = row()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 4, 2, 6)
        layout.addWidget(self.label)
        layout.addWidget(self._row)
        self.setObjectName("notice")
        colour = get_theme(dock.viewer.theme).warning.as_hex()
        self.setStyleSheet(f"#notice {{ border-left: 3px solid {colour}; }}")
        for signal in (self._model.saving.changed, self._model.reopening.changed):
            dock.listen(signal, self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        notice = self._model.reopening.notice or self._model.saving.offer
        self.setVisible(notice is not None)
        notice = notice or Notice("")
        # A label wraps only at spaces, and a path may have none.
        self.label.setText(notice.text.replace("/", "/\u200b").replace("\\", "\\\u200b"))
        for old in self.buttons.values():
            old.hide()
            old.deleteLater()
        answers = {"Find it...": self._ask_for_image} if notice.wants_image else {}
        self.buttons = {
            text: button(text, "", self._dock.guarded(answer))
            for text, answer in {**answers, **notice.answers}.items()
        }
        layout = self._row.layout()
        assert layout is not None
        for made in self.buttons.values():
            # Or the focus would go on to a number box, which swallows the window's keys.
            made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            layout.addWidget(made)

    def _ask_for_image(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Find the image")
        if path:
            self._model.reopening.point_to(Path(path))
