"""The form that says which pixels of an image are worked on."""

from typing import Any

import numpy as np
from magicgui.widgets import SpinBox
from napari.layers import Image, Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QListWidget, QListWidgetItem, QWidget

from napari_hws.core.errors import InputError
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import (
    Choice,
    Folded,
    LayerChoice,
    button,
    form,
    row,
    set_quietly,
)
from napari_hws.widgets.controls.status_line import plain_label
from napari_hws.widgets.layers.placement import face_space
from napari_hws.widgets.state.source import Role, Source, shape_of

_ROLES: dict[Role, str] = {"space": "Space", "time": "Time", "channel": "Channel"}


def describe(source: Source, n_invalid: int = 0) -> str:
    """One line on how an image is understood, such as "Volume 8 x 40 x 40, 2 channels"."""
    kind = "Volume" if len(source.shape) == 3 else "Plane"
    parts = [f"{kind} {' x '.join(map(str, source.shape))}"]
    if source.n_channels > 1:
        is_rgb = source.layer.rgb and source.n_channels == 3
        parts.append("colour" if is_rgb else f"{source.n_channels} channels")
    if source.frame:
        parts.append(f"frame {', '.join(map(str, source.frame))}")
    if source.layer.multiscale:
        parts.append(f"level {source.level}")
    if source.crop is not None:
        parts.append("cropped")
    if source.mask is not None:
        parts.append("masked")
    if n_invalid:
        parts.append(
            f"{n_invalid:,} NaN or infinite {'pixel' if n_invalid == 1 else 'pixels'} left out"
        )
    return ", ".join(parts)


class AxisRow:
    """The role of one axis and, for space, the part of it that is worked on."""

    def __init__(self) -> None:
        self.name = plain_label()
        self.name.setMinimumWidth(44)
        self.role = Choice(
            "", "Objects grow along space axes. Each time point is worked on by itself."
        )
        self.start = SpinBox(tooltip="The first pixel of the crop.")
        self.stop = SpinBox(tooltip="The crop ends before this pixel.")
        for box in (self.start, self.stop):
            box.native.setKeyboardTracking(False)
            box.native.setButtonSymbols(box.native.ButtonSymbols.NoButtons)
            box.native.setStyleSheet("min-width: 36px; padding: 1px 2px;")
        self.widgets = [self.name, self.role.native, self.start.native, self.stop.native]

    def show(self, source: Source, axis: int) -> None:
        size, label = source.full_shape[axis], str(source.layer.axis_labels[axis])
        self.name.setText(f"Axis {axis}" if label.lstrip("-").isdigit() else label)
        self.role.offer(_ROLES, source.roles[axis])
        is_space = source.roles[axis] == "space"
        span = source.crop[axis] if source.crop and is_space else (0, size)
        for box, value in zip((self.start, self.stop), span, strict=True):
            with box.changed.blocked():
                box.max = size
            set_quietly(box, value)
            box.enabled = is_space


class SourceForm:
    """Axis roles, crop, pyramid level, channels, mask and boundary map."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._model = dock, dock.model
        self.summary = plain_label()
        self.summary.setToolTip(
            'How the image is understood. Change it under "Axes, crop, channels".'
        )
        self.axes: list[AxisRow] = []
        axes = QWidget()
        self._axes_layout = QGridLayout(axes)
        self._axes_layout.setContentsMargins(0, 0, 0, 0)
        self._axes_layout.setSpacing(3)
        self.crop_to_view = button(
            "Crop to view",
            "Work only on what the canvas shows now.",
            self._slot(self._crop_to_view),
        )
        self.uncrop = button(
            "Whole image", "Undo the crop.", self._slot(lambda: self._change(crop=None))
        )
        self.level = Choice("Level", "The resolution to work at. Coarser levels need less memory.")
        self.mask = LayerChoice("Mask", "Pixels where this layer is 0 are left out.")
        self.boundaries = LayerChoice(
            "Boundaries", "Take the borders from another layer, such as a network's prediction."
        )
        self.channels = QListWidget()
        self.channels.setToolTip("Borders are looked for in the ticked channels.")
        self._form = form(self.level, self.mask, self.boundaries)
        self.section = Folded(
            "Axes, crop, channels",
            "For volumes, movies, several stains, masks and very large images.",
            axes,
            row(self.crop_to_view, self.uncrop),
            self.channels,
            self._form.native,
        )
        viewer = dock.viewer
        self.level.changed.connect(self._slot(lambda: self._change(level=self.level.value)))
        self.mask.changed.connect(self._slot(lambda: self._change(mask=self.mask.layer(viewer))))
        self.boundaries.changed.connect(
            self._slot(lambda: self._change(boundaries=self.boundaries.layer(viewer)))
        )
        self.channels.itemChanged.connect(self._slot(self._pick_channels))
        model = self._model
        for signal in (model.source_changed, model.picture_ready, model.layers_changed):
            dock.listen(signal, self._refresh)
        self._refresh()

    @property
    def _source(self) -> Source:
        assert self._model.source is not None
        return self._model.source

    def _slot(self, action: Any) -> Any:
        """A slot after which the form shows the model again, also if the change was refused."""
        guarded = self._dock.guarded(action)

        def slot(*_arguments: Any) -> None:
            guarded()
            self._refresh()

        return slot

    def _change(self, **changes: Any) -> None:
        self._model.change_source(**changes)

    def _set_role(self, axis: int) -> None:
        """Change one role. Where that leaves too many or too few space axes, swap with another."""
        source, role = self._source, self.axes[axis].role.value
        roles = list(source.roles)
        roles[axis] = role
        others = [other for other in range(len(roles)) if other != axis]
        if roles.count("space") > 3:
            roles[next(a for a in others if roles[a] == "space")] = source.roles[axis]
        elif roles.count("space") < 2 < len(roles):
            roles[max(a for a in others if roles[a] != "space")] = "space"
        self._change(roles=tuple(roles), channels=None)
        face_space(self._dock.viewer, self._source)

    def _crop_to_boxes(self) -> None:
        rows = self.axes[: len(self._source.roles)]
        self._crop([(one.start.value, one.stop.value) for one in rows])

    def _crop_to_view(self) -> None:
        source, viewer = self._source, self._dock.viewer
        if viewer.dims.ndisplay != 2:
            raise InputError("Switch to the 2D view to crop to it.")
        displayed = list(viewer.dims.displayed)
        half = np.divide(viewer.canvas.size, 2 * viewer.scene.camera.zoom)
        corners = np.tile(viewer.dims.point, (4, 1)).astype(float)
        signs = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
        corners[:, displayed] = viewer.scene.camera.center[-2:] + signs * half
        pixels = np.array([source.layer.world_to_data(corner) for corner in corners]) + 0.5
        spans = list(source.crop or ((0, size) for size in source.full_shape))
        for axis in source.axes("space"):
            if axis + viewer.dims.ndim - len(spans) in displayed:
                ends = np.floor(pixels[:, axis].min()), np.ceil(pixels[:, axis].max())
                start, stop = np.clip(ends, 0, source.full_shape[axis])
                spans[axis] = int(start), int(stop)
        self._crop(spans)

    def _crop(self, spans: list[tuple[int, int]]) -> None:
        is_whole = spans == [(0, size) for size in self._source.full_shape]
        self._change(crop=None if is_whole else tuple(spans))

    def _other_channels(self) -> list[Image]:
        source = self._source
        return [
            layer
            for layer in self._model.user_layers(Image)
            if layer is not source.layer and shape_of(layer) == source.full_shape
        ]

    def _pick_channels(self) -> None:
        items = map(self.channels.item, range(self.channels.count()))
        ticks = [item is not None and item.checkState() == Qt.CheckState.Checked for item in items]
        n_own = self._source.n_own_channels
        own = tuple(np.flatnonzero(ticks[:n_own]).tolist())
        more = zip(self._other_channels(), ticks[n_own:], strict=False)
        self._change(
            channels=None if len(own) == n_own else own,
            more_channels=tuple(layer for layer, ticked in more if ticked),
        )

    def _refresh(self) -> None:
        model, source = self._model, self._model.source
        if source is None:
            return
        self.summary.setText(describe(source, model.picture.n_invalid if model.picture else 0))
        self._show_axes(source)
        self._show_channels(source)
        self.uncrop.setEnabled(source.crop is not None)
        levels = range(len(source.layer.level_shapes))
        sizes = (" x ".join(map(str, shape_of(source.layer, level))) for level in levels)
        self.level.offer({i: f"{i}: {size}" for i, size in enumerate(sizes)}, source.level)
        self.level.visible = source.layer.multiscale
        for choice, kind, chosen in (
            (self.mask, Image | Labels, source.mask),
            (self.boundaries, Image, source.boundaries),
        ):
            others = [layer for layer in model.user_layers(kind) if layer is not source.layer]
            choice.offer_layers(others, chosen, "None")
        if model.refusal:
            self.section.set_open(True)

    def _show_axes(self, source: Source) -> None:
        while len(self.axes) < len(source.roles):
            self._add_axis_row(len(self.axes))
        for axis, one in enumerate(self.axes):
            for widget in one.widgets:
                widget.setVisible(axis < len(source.roles))
            if axis < len(source.roles):
                one.show(source, axis)

    def _add_axis_row(self, axis: int) -> None:
        one = AxisRow()
        self.axes.append(one)
        for column, widget in enumerate(one.widgets):
            self._axes_layout.addWidget(widget, axis, column)
        one.role.changed.connect(self._slot(lambda: self._set_role(axis)))
        one.start.changed.connect(self._slot(self._crop_to_boxes))
        one.stop.changed.connect(self._slot(self._crop_to_boxes))

    def _show_channels(self, source: Source) -> None:
        n_own = source.n_own_channels
        names = [source.layer.name] if n_own == 1 else [f"Channel {i}" for i in range(n_own)]
        if source.layer.rgb and n_own == 3:
            names = ["Red", "Green", "Blue"]
        entries = [(name, i in (source.channels or range(n_own))) for i, name in enumerate(names)]
        entries += [(one.name, one in source.more_channels) for one in self._other_channels()]
        # Items are changed in place: Qt may be in the middle of a click on one of them.
        self.channels.blockSignals(True)
        while self.channels.count() > len(entries):
            self.channels.takeItem(len(entries))
        for index, (name, ticked) in enumerate(entries):
            item = self.channels.item(index) or QListWidgetItem(self.channels)
            item.setText(name)
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        self.channels.blockSignals(False)
        self.channels.setVisible(len(entries) > 1)
        self.channels.setFixedHeight(min(len(entries), 5) * self.channels.sizeHintForRow(0) + 8)
