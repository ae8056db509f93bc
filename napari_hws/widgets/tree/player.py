"""A slider through the steps of a view, with buttons that step and play."""

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QHBoxLayout, QSlider, QWidget

from napari_hws.widgets.controls.buttons import button, narrow
from napari_hws.widgets.controls.forms import lay_out

#: All steps together play for this long.
_PLAY_MS = 12_000
_PLAY, _PAUSE = "\N{BLACK RIGHT-POINTING TRIANGLE}", "\N{HEAVY VERTICAL BAR}" * 2


class Player(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.slider, self._timer = QSlider(Qt.Orientation.Horizontal), QTimer(self)
        self.slider.setPageStep(1)
        self.slider.setToolTip("Drag through the steps. A click beside the handle takes one.")
        self.play = narrow(button(_PLAY, "Play or pause.", self._toggle))
        lay_out(QHBoxLayout(self), self.play, self.slider)
        self._timer.timeout.connect(self._advance)
        self.slider.sliderPressed.connect(self.pause)

    def offer(self, n_steps: int) -> None:
        """Go to the first of so many steps, and emit nothing."""
        self.pause()
        self.slider.blockSignals(True)
        self.slider.setRange(0, n_steps)
        self.slider.setValue(0)
        self.slider.blockSignals(False)
        self.setVisible(n_steps > 0)

    def pause(self) -> None:
        self._timer.stop()
        self.play.setText(_PLAY)

    def _toggle(self) -> None:
        if self._timer.isActive():
            self.pause()
            return
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self._timer.start(_PLAY_MS // self.slider.maximum())
        self.play.setText(_PAUSE)

    def _advance(self) -> None:
        self.slider.setValue(self.slider.value() + 1)
        if self.slider.value() == self.slider.maximum():
            self.pause()
