"""The controls for how every panel is shown."""

import math

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QCheckBox, QSlider, QSpinBox

from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, column, form, row
from napari_hws.widgets.figures.maps import MAX_REGIONS, TRANSFERS

_NOTCHES = 50  # the slider's steps for each tenfold increase in regions
_FIRST_REGIONS = 20


class LookForm:
    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        self._comparison = comparison
        self.transfer = Choice("Brightness", "How the level of a contour becomes its brightness.")
        self.transfer.offer_kinds(TRANSFERS, comparison.look.transfer)
        self._form = form(self.transfer)
        self.same_count = QCheckBox("Same number of regions")
        self.same_count.setToolTip(
            "Show each hierarchy's finest cut with at most this many regions. Contours that "
            "tie come and go together, so a panel may have fewer."
        )
        self.regions = QSpinBox(minimum=2, maximum=MAX_REGIONS, value=_FIRST_REGIONS)
        self.regions.setKeyboardTracking(False)
        self.regions.setToolTip("The most regions that a panel shows.")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip(self.regions.toolTip())
        self.slider.setRange(_notch(2), _notch(MAX_REGIONS))
        self.slider.setValue(_notch(_FIRST_REGIONS))
        self.over_image = QCheckBox("Over the image")
        self.over_image.setToolTip("Draw the contours on the image instead of on black.")
        self.objects = QCheckBox("Objects")
        self.objects.setChecked(comparison.look.objects)
        self.objects.setToolTip("Show the object that each hierarchy gives for your strokes.")

        self.native = column(
            self.same_count,
            row(self.slider, self.regions),
            self._form.native,
            row(self.over_image, self.objects),
        )
        apply = dock.guarded(self._apply)
        self.transfer.changed.connect(apply)
        for box in (self.same_count, self.over_image, self.objects):
            box.toggled.connect(apply)
        self.slider.valueChanged.connect(dock.guarded(self._on_slider))
        self.regions.valueChanged.connect(dock.guarded(self._on_number))

    def _on_slider(self) -> None:
        self.regions.setValue(round(10 ** (self.slider.value() / _NOTCHES)))

    def _on_number(self) -> None:
        if round(10 ** (self.slider.value() / _NOTCHES)) != self.regions.value():
            with QSignalBlocker(self.slider):
                self.slider.setValue(_notch(self.regions.value()))
        self.same_count.setChecked(True)
        self._apply()

    def _apply(self) -> None:
        self._comparison.change_look(
            transfer=self.transfer.value,
            regions=self.regions.value() if self.same_count.isChecked() else None,
            over_image=self.over_image.isChecked(),
            objects=self.objects.isChecked(),
        )


def _notch(regions: int) -> int:
    return round(_NOTCHES * math.log10(regions))
