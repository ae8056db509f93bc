"""Three sections through the selected object of a volume, for review."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QCheckBox, QVBoxLayout, QWidget
from skimage import measure  # it loads only once it is used

from napari_hws.core.boxes import grown, placed, shape_of
from napari_hws.core.grid import Box
from napari_hws.image.picture import Picture
from napari_hws.image.source import Source
from napari_hws.objects.patches import KeptObject, Patch, box_around
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.scene.colouring import colours_in_use, contrast_of, mean_colouring

#: The axes of the picture that run down and across each section, and its caption.
_PLANES = {(1, 2): "XY", (0, 2): "XZ", (0, 1): "YZ"}
#: The sections show this share of the object's length around it, and at least this many pixels.
_MARGIN_SHARE, _LEAST_MARGIN = 0.2, 2
_HEIGHT, _GAP = 110, 4  # in pixels of the screen
_EMPTY = "Select one object, or press O, to see it from three sides."


class _Section(NamedTuple):
    image: QImage
    outlines: list[QPolygonF]  # in pixels of the image


class _Sections(NamedTuple):
    kept: KeptObject
    source: Source  # on the object's own grid, if that is finer than the picture's
    box: Box  # what is shown, of the source's picture
    pixel: tuple[int, ...]  # where the three cross
    planes: list[_Section]


class SideViews(QWidget):
    """Shows itself only for a volume, and reads nothing while it is out of sight."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)  # without a parent, it would show as a window of its own
        self._dock, workspace = dock, dock.workspace
        self._alone = QCheckBox("Show the selected object alone")
        self._alone.setToolTip("Hide all other kept objects, in the 2D and in the 3D view.")
        self._alone.toggled.connect(dock.guarded(self._refresh))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self._alone)
        layout.addWidget(SectionsView(dock))
        dock.keep_current(self._refresh, workspace.events.source_changed)

    def stop_showing_alone(self) -> None:
        self._alone.setChecked(False)

    def _refresh(self) -> None:
        work, selection = self._dock.workspace.annotation, self._dock.workspace.selection
        is_volume = work is not None and len(work.view.shape) == 3
        self.setHidden(not is_volume)
        selection.hide_others(is_volume and self._alone.isChecked())


class SectionsView(QWidget):
    """The sections side by side, on one scale. A click or a drag moves the other two there."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self._shown: _Sections | None = None
        self._wanted: _Sections | None = None  # what was last asked for, without its planes
        self.setFixedHeight(_HEIGHT)
        self.setToolTip("Sections through the selected object. Click to go to that slice.")
        follow = dock.guarded(self._follow)
        dock.listen(self._workspace.selection.changed, follow)
        dock.listen(self._workspace.events.picture_ready, dock.guarded(self._read_again))
        dock.listen(self._workspace.labels.kept.recoloured, self._repaint)
        dock.listen(dock.viewer.dims.events.point, follow)

    def showEvent(self, _event: Any) -> None:
        self._dock.guarded(self._read_again)()

    def paintEvent(self, _event: Any) -> None:
        with QPainter(self) as painter:
            if (shown := self._shown) is None or self._workspace.annotation is None:
                painter.setOpacity(0.6)
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), centred, _EMPTY)
                return
            colour = QColor(self._workspace.labels.kept.colour_of(shown.kept))
            for (axes, place), section in zip(self._places(shown), shown.planes, strict=True):
                painter.drawText(QPointF(place.left(), self.fontMetrics().ascent()), _PLANES[axes])
                y, x = (shown.pixel[axis] - shown.box[axis].start + 0.5 for axis in axes)
                _paint_section(painter, section, place, QPointF(x, y), colour)

    def mousePressEvent(self, event: Any) -> None:
        self._dock.guarded(partial(self._go_to, event.position()))()

    def mouseMoveEvent(self, event: Any) -> None:
        self.mousePressEvent(event)  # Qt sends moves only while a button is down

    def _places(self, shown: _Sections) -> Iterator[tuple[tuple[int, int], QRectF]]:
        """The axes of each section, and where it lies in the widget."""
        lengths, top = (
            np.multiply(shape_of(shown.box), shown.source.spacing),
            self.fontMetrics().height(),
        )
        heights, widths = lengths[np.transpose(list(_PLANES))]
        scale = min((self.width() - 2 * _GAP) / widths.sum(), (self.height() - top) / heights.max())
        gap, left = (self.width() - scale * widths.sum()) / 2, 0.0
        for axes, height, width in zip(_PLANES, scale * heights, scale * widths, strict=True):
            yield axes, QRectF(left, top, width, height)
            left += width + gap

    def _go_to(self, position: QPointF) -> None:
        if (shown := self._shown) is None or (wanted := self._wanted) is None:
            return
        for axes, place in self._places(shown):
            if place.contains(position) and shown.kept is wanted.kept:
                offset, pixel = position - place.topLeft(), list(wanted.pixel)
                shares = offset.y() / place.height(), offset.x() / place.width()
                for axis, share in zip(axes, shares, strict=True):
                    along = range(shown.box[axis].start, shown.box[axis].stop)
                    pixel[axis] = along[min(int(share * len(along)), len(along) - 1)]
                self._ask(wanted._replace(pixel=tuple(pixel)))
                view = shown.source.view
                point = view.to_full((*view.time_point, *pixel))
                self._workspace.placement.go_to(self._dock.viewer, point, "space")

    def _repaint(self) -> None:
        self.update()

    def _read_again(self) -> None:
        self._wanted = None
        self._follow()

    def _follow(self) -> None:
        """Cut through the middle of a newly selected object, and through the slice in sight."""
        workspace, viewer = self._workspace, self._dock.viewer
        selected = (
            workspace.selection.objects if self.isVisible() and workspace.is_in_step() else []
        )
        if len(selected) != 1 or len(workspace.work.view.shape) != 3:
            self._ask(None)
            return
        [kept], view = selected, workspace.work.view
        view = view.on_grid(max(kept.grid, view.grid) if workspace.editor.is_huge else view.grid)
        if not kept.is_at(view) or (own := box_around([kept], view)) is None:
            self._ask(None)
            return
        source = replace(workspace.editor.source, view=view)
        room = _MARGIN_SHARE * max(np.multiply(shape_of(own), source.spacing))
        margins = [max(_LEAST_MARGIN, round(room / size)) for size in source.spacing]
        box, before = grown(own, margins, view.shape), self._wanted
        is_same = before is not None and (before.kept.number, before.source) == (
            kept.number,
            source,
        )
        pixel = view.from_full(kept.middle(view.full_shape))[-3:].tolist()
        pixel = list(before.pixel) if before is not None and is_same else pixel
        place = Placement.on(workspace.image, view)
        for axis in {0, 1, 2}.difference(place.seen_axes(viewer.dims)):
            at = int(place.indices_at(viewer.dims.point)[axis - 3])
            if is_same or own[axis].start <= at < own[axis].stop:
                pixel[axis] = at
        inside = (min(max(at, a.start), a.stop - 1) for at, a in zip(pixel, box, strict=True))
        self._ask(_Sections(kept, source, box, tuple(inside), []))

    def _ask(self, wanted: _Sections | None) -> None:
        if wanted is None:
            self._wanted = None
            self._dock.cancel("side views")
            self._show(None)
        elif wanted != self._wanted and (picture := self._workspace.picture) is not None:
            self._wanted = wanted
            self._dock.run("side views", partial(_read, wanted, picture), self._show)

    def _show(self, sections: _Sections | None) -> None:
        if sections is not self._shown:
            self._shown = sections
            self.update()


def _paint_section(
    painter: QPainter, section: _Section, place: QRectF, crossing: QPointF, colour: QColor
) -> None:
    width, height = section.image.width(), section.image.height()
    painter.save()
    painter.translate(place.topLeft())
    painter.scale(place.width() / width, place.height() / height)
    painter.drawImage(0, 0, section.image)
    painter.setPen(QPen(colour, 0, Qt.PenStyle.DotLine))
    painter.drawLine(QLineF(crossing.x(), 0, crossing.x(), height))
    painter.drawLine(QLineF(0, crossing.y(), width, crossing.y()))
    pen = QPen(colour, 1.5)
    pen.setCosmetic(True)
    painter.setPen(pen)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for outline in section.outlines:
        painter.drawPolyline(outline)
    painter.restore()


def _read(wanted: _Sections, picture: Picture) -> _Sections:
    """Read the three planes from the source, and colour them as the `picture` suggests."""
    source, planes = wanted.source, []
    to_rgb = mean_colouring(picture, colours_in_use(source)) or _grey_colouring(picture)
    for axes in _PLANES:
        across = (slice(at, at + 1) for at in wanted.pixel)
        box = tuple(wanted.box[n] if n in axes else one for n, one in enumerate(across))
        height, width = (shape_of(box)[axis] for axis in axes)
        rows = source.read_channels(box).reshape(height * width, -1)
        rgb = np.round(255 * np.nan_to_num(to_rgb(rows)).clip(0, 1)).astype(np.uint8)
        image = QImage(rgb.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()
        plane = Patch.at(source.view, box, np.broadcast_to(True, shape_of(box)))
        shared = wanted.kept.sampled(plane.grid, plane.box)
        masks = [placed(shared[1], shared[0], plane.box).reshape(height, width)] if shared else []
        lines = (
            line - 0.5 for mask in masks for line in measure.find_contours(np.pad(mask, 1), 0.5)
        )
        outlines = [QPolygonF([QPointF(x, y) for y, x in line.tolist()]) for line in lines]
        planes.append(_Section(image, outlines))
    return wanted._replace(planes=planes)


def _grey_colouring(picture: Picture) -> Callable[[np.ndarray], np.ndarray]:
    [(black, white)] = contrast_of(picture.channels, picture.mask)
    return lambda rows: np.repeat((rows - black) / (white - black), 3, axis=1)
