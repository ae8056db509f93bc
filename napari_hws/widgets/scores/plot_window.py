"""A large window that the plot and its controls move into."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QVBoxLayout, QWidget

_SHARE = 0.55, 0.85  # of napari's width and height


class PlotWindow(QDialog):
    """This window stays above the right part of napari's, and leaves the rest usable."""

    def __init__(self, dock: QWidget, title: str, content: QWidget) -> None:
        super().__init__(dock)
        self.setWindowTitle(title)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self.setSizeGripEnabled(True)
        QVBoxLayout(self).addWidget(content)
        around = dock.window().geometry()
        self.resize(round(_SHARE[0] * around.width()), round(_SHARE[1] * around.height()))
        self.move(around.right() - self.width(), around.center().y() - self.height() // 2)
