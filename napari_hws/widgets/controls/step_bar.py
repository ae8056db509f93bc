"""The row that steps through the images of a folder or of a data set."""

from collections.abc import Container
from functools import partial
from typing import Any

from napari_hws.widgets.controls.buttons import narrow
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, row
from napari_hws.widgets.workspace.stepping import Stepper


class StepBar:
    """Two buttons around a list of the images."""

    def __init__(self, dock: Dock, stepper: Stepper[Any], tooltip: str) -> None:
        self._dock, self._stepper = dock, stepper
        back, on = (partial(stepper.step, by) for by in (-1, 1))
        self.previous = narrow(dock.button("◀", "Go to the image before (Page Up).", back))
        self.next = narrow(dock.button("▶", "Go to the next image (Page Down).", on))
        self.images = Choice("", tooltip)
        self.images.native.activated.connect(dock.guarded(self._choose))
        self.native = row(self.previous, self.images.native, self.next)

    def refresh(self, done: Container[int] = ()) -> None:
        """List the images, with a tick at those that are `done`."""
        stepper, box, titles = self._stepper, self.images.native, []
        for index in range(count := stepper.count):
            sign = "✗ " if index in stepper.troubles else "✓ " if index in done else ""
            titles.append(f"{index + 1}/{count}  {sign}{stepper.name_of(index)}")
        if box.count() != count:
            self.images.offer(dict(enumerate(titles)), 0)
        for index, title in enumerate(titles):  # a plate has thousands, and few of them change
            if box.itemText(index) != title:
                box.setItemText(index, title)
        box.setCurrentIndex(min(max(stepper.index or 0, 0), count - 1))

    def _choose(self) -> None:
        self._stepper.go(self.images.value)
        self._dock.focus_canvas()
