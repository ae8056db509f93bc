"""The size of a pixel, and the time between time points, to read and to type."""

import re
from collections.abc import Callable, Sequence

from qtpy.QtWidgets import QLineEdit, QWidget

from napari_hws.core.errors import InputError
from napari_hws.widgets.compat.camera import show_whole
from napari_hws.widgets.controls.forms import Choice, column, labelled, row
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget

_SIZE_TIP = 'One number, or one for each axis such as "2 x 0.5 x 0.5". Then press Enter.'
_FOR_THE_FOLDER = (
    "This size holds for all files of the folder that state the same size as this one."
)


def sizes_text(sizes: Sequence[float]) -> str:
    """Write sizes as "2 x 0.5 x 0.5", or as one number if all are equal."""
    texts = [f"{size:.6g}" for size in sizes]
    return texts[0] if len(set(texts)) == 1 else " x ".join(texts)


def sizes_in(text: str, count: int) -> list[float]:
    """Parse sizes. In a text without a point, a comma just before a digit is a decimal comma."""
    text = text.replace(",", " ") if "." in text else re.sub(r",(?=\d)", ".", text)
    try:
        sizes = [
            float(word) for word in re.findall("[^\\sx\N{MULTIPLICATION SIGN}*;,]+", text.lower())
        ]
    except ValueError:
        sizes = []
    if len(sizes) not in (1, count) or not all(1e-30 < size < 1e30 for size in sizes):
        more = f", or {count} with x between them" if count > 1 else ""
        raise InputError(f'Type one positive number{more}, not "{text.strip()}".')
    return sizes * (count // len(sizes))


class _Measure:
    """A box for one size or several, with a list of units beside it."""

    def __init__(
        self, label: str, tip: str, units: list[str], on_change: Callable[..., None]
    ) -> None:
        self._units, self.text, self.unit = units, QLineEdit(), Choice("", "The unit.")
        self.text.setToolTip(tip)
        self.text.setPlaceholderText("Not stated")
        self.unit.native.setMinimumContentsLength(2)
        self.unit.native.setFixedWidth(72)
        self.text.editingFinished.connect(on_change)
        self.unit.changed.connect(on_change)
        self.native = labelled(**{label: row(self.text, self.unit.native)})
        self._shown = "", ""

    def show(self, sizes: Sequence[float], unit: str | None) -> None:
        is_bare = unit is None and set(sizes) == {1}
        offered = [*self._units, *([] if is_bare else [unit or "px"])]
        shown = ("", self._units[0]) if is_bare else (sizes_text(sizes), unit or "px")
        if shown != self._shown or not self.text.hasFocus():
            self.text.setText(shown[0])
            self.text.setCursorPosition(0)
            self.unit.offer({name: name for name in offered}, shown[1])
        self._shown = shown

    def typed(self, count: int) -> tuple[list[float], str | None] | None:
        """The sizes and the unit that were typed, or None if unchanged. No text means pixels."""
        text, unit = self.text.text().strip(), self.unit.value
        if (text, unit) == self._shown or not (text or self._shown[0]):
            return None
        if not text:
            return [1.0] * count, None
        return sizes_in(text, count), None if unit == "px" else unit


class PixelSize:
    """The size that the user types goes into the layer's scale, and so into all measures."""

    def __init__(self, owner: WorkspaceWidget) -> None:
        self._owner, take = owner, owner.guarded(self._take)
        self.size = _Measure("Pixel size", _SIZE_TIP, ["µm", "nm", "mm"], take)
        self.interval = _Measure(
            "Interval", "The time from one time point to the next.", ["s", "ms", "min", "h"], take
        )
        self.native: QWidget = column(self.size.native, self.interval.native)

    def refresh(self) -> None:
        source = self._owner.editor.source
        time, full = source.view.axes("time"), source.seen(level=0)
        self.size.show(full.spacing, source.unit)
        self.interval.native.setVisible(len(time) == 1)
        if len(time) == 1:
            interval = abs(source.transform.scale[time[0]]) if source.time_unit else 1
            self.interval.show([interval], source.time_unit)

    def _take(self) -> None:
        workspace = self._owner.workspace
        if workspace.annotation is None:
            return
        view = workspace.work.view
        for measure, axes in (self.size, view.axes("space")), (self.interval, view.axes("time")):
            if (measure is self.size or len(axes) == 1) and (typed := measure.typed(len(axes))):
                point = workspace.placement.image.world_to_data(self._owner.viewer.dims.point)
                workspace.place_image(workspace.editor.source.transform.with_sizes(axes, *typed))
                show_whole(self._owner.viewer, workspace.image, point)
                self._owner.focus_canvas()
                if measure is self.size and workspace.folder.in_sight:
                    workspace.status.say(_FOR_THE_FOLDER)
