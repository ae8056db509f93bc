"""The controls for how every panel is shown."""

import math
from functools import partial

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QCheckBox, QSlider, QSpinBox

from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, column, form, row
from napari_hws.widgets.figures.colour_bar import ColourBarView
from napari_hws.widgets.figures.maps import MAX_REGIONS, TRANSFERS

_NOTCHES = 50  # the slider's steps for each tenfold increase in regions
_FIRST_REGIONS = 20


class LookForm:
    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        self._comparison = comparison
        self.transfer = Choice("Brightness", "How the level of a contour becomes its brightness.")
        self.transfer.offer_kinds(TRANSFERS, comparison.look.transfer)
        self._form, self.bar = form(self.transfer), ColourBarView()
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
        self.objects = QCheckBox("Show the objects of Algorithm 1")
        self.objects.setChecked(comparison.look.objects)
        self.objects.setToolTip(
            "Show the objects that Algorithm 1 finds for your strokes on each hierarchy. Paint's "
            "Method does not count here: refinement would hide how the hierarchies differ."
        )

        self.native = column(
            self._form.native,
            self.bar,
            self.same_count,
            row(self.slider, self.regions),
            self.over_image,
            self.objects,
        )
        apply = dock.guarded(self._apply)
        self.transfer.changed.connect(apply)
        for box in (self.same_count, self.over_image, self.objects):
            box.toggled.connect(apply)
        self.slider.valueChanged.connect(dock.guarded(self._on_slider))
        self.regions.valueChanged.connect(dock.guarded(self._on_number))
        dock.keep_current(self._show_bar, comparison.changed, comparison.workspace.view_turned)

    def _show_bar(self) -> None:
        look, dims = self._comparison.look, self._comparison.workspace.viewer.dims
        self.bar.show_bar(look.colour_bar(look.ink(dims.ndisplay)))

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


class DisagreementForm:
    """Chooses the two hierarchies of the map of disagreement. A choice also shows the map."""

    def __init__(self, dock: Dock, comparison: Comparison) -> None:
        self._comparison = comparison
        self.shows = QCheckBox("Where two disagree")
        self.shows.setToolTip(
            "Add a panel that colours each contour by the hierarchy that ranks it higher. With "
            "the same number of regions, it colours the contours that only one of the cuts has."
        )
        self.choices = [
            Choice("Orange", "The contours that this hierarchy ranks higher are orange."),
            Choice("Blue", "The contours that this hierarchy ranks higher are blue."),
        ]
        self.bar = ColourBarView()
        self.native = column(self.shows, row(*(one.native for one in self.choices)), self.bar)
        self.shows.toggled.connect(dock.guarded(self._on_tick))
        for side, choice in enumerate(self.choices):
            choice.changed.connect(dock.guarded(partial(self._on_choice, side)))
        dock.keep_current(self._refresh, comparison.changed)

    def _on_tick(self) -> None:
        self._comparison.change_look(disagreement=self.shows.isChecked())

    def _on_choice(self, side: int) -> None:
        """To choose the other side's hierarchy swaps the two."""
        comparison = self._comparison
        keys = [panel.key for panel in comparison.pair or ()]
        chosen = comparison.panels[self.choices[side].value].key
        if chosen in keys:
            keys.reverse()
        keys[side] = chosen
        comparison.change_look(chosen=tuple(keys))
        self.shows.setChecked(True)

    def _refresh(self) -> None:
        panels, pair = self._comparison.panels, self._comparison.pair
        titles = {index: panel.title for index, panel in enumerate(panels)}
        for side, choice in enumerate(self.choices):
            choice.offer(titles, pair and panels.index(pair[side]))
        self.native.setEnabled(pair is not None)
        self.bar.show_bar(self._comparison.disagreement_bar())


def _notch(regions: int) -> int:
    return round(_NOTCHES * math.log10(regions))
