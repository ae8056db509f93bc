"""The dialog that says how an image is understood, and which of its pixels are worked on."""

from dataclasses import replace
from typing import Any

import numpy as np
from magicgui.widgets import SpinBox
from napari.layers import Image, Labels
from qtpy.QtWidgets import QGridLayout, QLabel, QWidget

from napari_hws.core.errors import InputError
from napari_hws.core.words import plural
from napari_hws.image.picture import Picture
from napari_hws.image.source import Source
from napari_hws.image.view import ROLES, View
from napari_hws.widgets.compat.camera import box_in_sight, face_space
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.compat.rasters import axis_labels_of, name_of, shape_of
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.forms import (
    Choice,
    LayerChoice,
    SettingsDialog,
    form,
    labelled,
    plain_label,
    row,
    set_quietly,
)
from napari_hws.widgets.controls.pixel_size import PixelSize, sizes_text
from napari_hws.widgets.controls.tick_list import TickList
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget

_ROLES = {role: role.capitalize() for role in ROLES}


def describe(source: Source, picture: Picture | None = None) -> str:
    """One line on how an image is understood, such as "Volume 8 x 40 x 40, 2 channels"."""
    view, n_invalid = source.view, picture.n_invalid if picture else 0
    is_grey = picture is not None and picture.rgb and not picture.is_colour
    parts = [f"{'Volume' if len(view.shape) == 3 else 'Plane'} {' x '.join(map(str, view.shape))}"]
    if source.n_channels > 1:
        is_rgb = view.rgb and source.n_channels == 3
        colours = "grey" if is_grey else "colour"
        parts.append(colours if is_rgb else f"{source.n_channels} channels")
    if view.channels and len(view.channels) < view.n_channels:
        names = [source.channel_names[channel] for channel in view.channels]
        parts[1:] = [" + ".join([*names, *(other.name for other in source.more_channels)])]
    spacing = source.seen(level=0).spacing
    if source.unit or set(spacing) != {1}:
        parts.append(f"pixels of {sizes_text(spacing)} {source.unit or ''}".strip())
    else:
        parts.append("no pixel size")
    if view.time_point:
        parts.append(f"time point {', '.join(map(str, view.time_point))}")
    if len(view.shapes) > 1:
        parts.append(f"level {view.level}")
    parts += [word for word, is_so in (("cropped", view.crop), ("masked", source.mask)) if is_so]
    if n_invalid:
        parts.append(f"{plural(n_invalid, 'NaN or infinite pixel')} left out")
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

    def show(self, view: View, axis: int, label: str) -> None:
        size = view.full_shape[axis]
        self.name.setText(f"Axis {axis}" if label.lstrip("-").isdigit() else label)
        self.role.offer(_ROLES, view.roles[axis])
        is_space = view.roles[axis] == "space"
        span = view.crop[view.axes("space").index(axis)] if view.crop and is_space else (0, size)
        for box, value in zip((self.start, self.stop), span, strict=True):
            with box.changed.blocked():
                box.max = size
            set_quietly(box, value)
            box.enabled = is_space


class ImageSettings:
    """Pixel size, axis roles, crop, pyramid level, channels, mask and boundary map."""

    def __init__(self, owner: WorkspaceWidget) -> None:
        self._owner, self._workspace = owner, owner.workspace
        self.summary = plain_label()
        self.pixel_size = PixelSize(owner)
        self.axes: list[AxisRow] = []
        axes = QWidget()
        self._axes_layout = QGridLayout(axes)
        self._axes_layout.setContentsMargins(0, 6, 0, 0)
        self._axes_layout.setSpacing(3)
        for column, title in enumerate(("Role", "Crop from", "Crop to"), 1):
            self._axes_layout.addWidget(QLabel(title), 0, column)
        self.crop_to_view = button(
            "Crop to view",
            "Work only on what the canvas shows now.",
            self._slot(self._crop_to_view),
        )
        self.uncrop = button(
            "Whole image", "Undo the crop.", self._slot(lambda: self._change(crop=None))
        )
        self.level = Choice("Level", "The finest resolution to work at.")
        self.mask = LayerChoice("Mask", "Pixels where this layer is 0 are left out.")
        self.boundaries = LayerChoice(
            "Boundaries", "Take the boundaries from another layer, such as a network's prediction."
        )
        self.channels = TickList()
        self.channels.setToolTip("Boundaries are looked for in the ticked channels.")
        self._channels_row = labelled(Channels=self.channels)
        self._form = form(self.level, self.mask, self.boundaries)
        self.dialog = SettingsDialog(
            owner,
            "Image settings",
            self.summary,
            self.pixel_size.native,
            axes,
            row(self.crop_to_view, self.uncrop),
            self._channels_row,
            self._form.native,
        )
        self.level.changed.connect(self._slot(lambda: self._change(level=self.level.value)))
        self.mask.changed.connect(self._slot(lambda: self._use("mask", self.mask)))
        self.boundaries.changed.connect(
            self._slot(lambda: self._use("boundaries", self.boundaries))
        )
        self.channels.itemChanged.connect(self._slot(self._pick_channels))
        events, layers_changed = owner.workspace.events, owner.workspace.layers_changed
        owner.keep_current(
            self._refresh, events.source_changed, events.picture_ready, layers_changed
        )

    @property
    def _view(self) -> View:
        return self._owner.work.view

    def _slot(self, action: Any) -> Any:
        """A slot after which the form is refreshed, also if the change was refused."""
        guarded = self._owner.guarded(action)

        def slot(*_arguments: Any) -> None:
            guarded()
            self._refresh()

        return slot

    def _change(self, **changes: Any) -> None:
        self._owner.work.change(**changes)

    def _use(self, name: str, choice: LayerChoice) -> None:
        layer = choice.layer(self._owner.viewer)
        self._change(**{name: layer and self._workspace.raster_of(layer)})

    def _set_role(self, axis: int) -> None:
        """Change one role. Where that leaves too many or too few space axes, swap with another."""
        view, role = self._view, self.axes[axis].role.value
        roles = list(view.roles)
        roles[axis] = role
        others = [other for other in range(len(roles)) if other != axis]
        if roles.count("space") > 3:
            roles[next(a for a in others if roles[a] == "space")] = view.roles[axis]
        elif roles.count("space") < 2 < len(roles):
            roles[max(a for a in others if roles[a] != "space")] = "space"
        self._change(roles=tuple(roles))
        face_space(self._owner.viewer, self._workspace.placement)
        self._workspace.review_time_point()

    def _crop_to_boxes(self) -> None:
        rows = [self.axes[axis] for axis in self._view.axes("space")]
        if any(one.start.value >= one.stop.value for one in rows):
            raise InputError("The crop holds no pixel.")
        self._change(crop=[(one.start.value, one.stop.value) for one in rows])

    def _crop_to_view(self) -> None:
        viewer, everything = self._owner.viewer, replace(self._view, level=0, crop=None)
        if viewer.dims.ndisplay != 2:
            raise InputError("Switch to the 2D view to crop to it.")
        place = Placement.on(self._workspace.image, everything)
        box = box_in_sight(viewer, place)
        spans = list(self._view.crop or ((0, length) for length in everything.shape))
        for axis in place.seen_axes(viewer.dims):
            if box[axis].start == box[axis].stop:
                raise InputError("The crop holds no pixel.")
            spans[axis] = box[axis].start, box[axis].stop
        self._change(crop=spans)

    def _other_channels(self) -> list[Image]:
        images = self._workspace.user_layers(Image)
        fitting = (one for one in images if shape_of(one) == self._view.full_shape)
        return [layer for layer in fitting if layer is not self._workspace.image]

    def _pick_channels(self) -> None:
        ticks, n_own = self.channels.ticks(), self._view.n_channels
        own = tuple(np.flatnonzero(ticks[:n_own]).tolist())
        if not own:
            name = self._workspace.image_name
            raise InputError(f'Keep a channel of "{name}", or choose another image.')
        more = zip(self._other_channels(), ticks[n_own:], strict=False)
        self._change(
            channels=None if len(own) == n_own else own,
            more_channels=[self._workspace.raster_of(layer) for layer, ticked in more if ticked],
        )

    def _refresh(self) -> None:
        workspace, picture = self._workspace, self._workspace.picture
        if workspace.annotation is None:
            self.dialog.hide()
            return
        source, view, image = workspace.editor.source, self._view, workspace.placement.image
        self.summary.setText(describe(source, picture))
        while len(self.axes) < len(view.roles):
            self._add_axis_row(len(self.axes))
        for axis, one in enumerate(self.axes):
            for widget in one.widgets:
                widget.setVisible(axis < len(view.roles))
        self.pixel_size.refresh()
        for axis, label in zip(range(len(view.roles)), axis_labels_of(image), strict=False):
            self.axes[axis].show(view, axis, label)
        self._show_channels(source)
        self.uncrop.setEnabled(view.crop is not None)
        sizes = (" x ".join(map(str, shape)) for shape in view.shapes)
        self.level.offer({i: f"{i}: {size}" for i, size in enumerate(sizes)}, view.level)
        self.level.visible = len(view.shapes) > 1
        for choice, kind, chosen in (
            (self.mask, Image | Labels, source.mask),
            (self.boundaries, Image, source.boundaries),
        ):
            others = [layer for layer in workspace.user_layers(kind) if layer is not image]
            choice.offer_layers(others, workspace.layer_of(chosen), "None")

    def _add_axis_row(self, axis: int) -> None:
        one = AxisRow()
        self.axes.append(one)
        for column, widget in enumerate(one.widgets):
            self._axes_layout.addWidget(widget, axis + 1, column)
        one.role.changed.connect(self._slot(lambda: self._set_role(axis)))
        one.start.changed.connect(self._slot(self._crop_to_boxes))
        one.stop.changed.connect(self._slot(self._crop_to_boxes))

    def _show_channels(self, source: Source) -> None:
        own, others = source.channel_names, self._other_channels()
        in_use = list(map(self._workspace.layer_of, source.more_channels))
        ticks = [n in (source.view.channels or range(len(own))) for n in range(len(own))]
        ticks += [layer in in_use for layer in others]
        self.channels.show_names([*own, *map(name_of, others)], ticks)
        self._channels_row.setVisible(len(ticks) > 1)
