"""A clear sheet over the canvas, on which the Tree dock draws.

It is no layer: napari takes 0.2 s to add one, and milliseconds to move it with the camera.
"""

from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QTransform
from qtpy.QtWidgets import QWidget

from napari_hws.widgets.compat.camera import on_canvas
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.tree.sample import Drawing, Sample, Spot


class Overlay(QWidget):
    """Shows the drawings of one sample. They go with the camera until the next sample comes."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self._scene = scene
        self.drawings: dict[str, Drawing] = {}
        self._images: dict[str, QImage] = {}
        self._corners = np.zeros(
            (3, 2)
        )  # in the world: the first dot's, and one dot right and down
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def lay_on(self, sample: Sample | None) -> None:
        """Drop all drawings, and get ready for those of another sample."""
        for name in list(self.drawings):
            self.draw(name, None)
        if sample is not None:
            place, plane = self._scene.placement, sample.plane
            dots = np.tile([part.start for part in plane.window], (3, 1))
            dots[[1, 2], plane.axes[::-1]] += 1
            pixels = dots * np.divide(place.view.shape, plane.size) - 0.5
            points = place.view.to_full([(*place.view.time_point, *pixel) for pixel in pixels])
            self._corners = np.array([place.to_world(point) for point in points])

    def draw(self, name: str, drawing: Drawing | None) -> None:
        """Replace the drawing of this name. They lie on each other in the order of their names."""
        if drawing is not None:
            self.drawings[name], self._images[name] = drawing, _image_of(drawing)
        elif self.drawings.pop(name, None) is None:
            return
        else:
            del self._images[name]
        if (canvas := self.parentWidget()) is not None:
            self.setGeometry(canvas.rect())
            self.setVisible(bool(self.drawings))
            self.update()

    def paintEvent(self, _event: Any) -> None:
        origin, right, down = on_canvas(self._scene.viewer, self._corners)
        to_canvas = QTransform(*(right - origin), *(down - origin), *origin)
        with QPainter(self) as painter:
            for name in sorted(self._images):
                painter.setTransform(to_canvas)
                painter.drawImage(0, 0, self._images[name])
                painter.resetTransform()
                for spot in self.drawings[name].spots:
                    _draw_spot(painter, to_canvas.map(QPointF(spot.x, spot.y)), spot)


def _image_of(drawing: Drawing) -> QImage:
    codes, table = np.ascontiguousarray(drawing.codes), [0]
    for name, opacity in drawing.palette:
        colour = QColor(name)
        colour.setAlphaF(opacity)
        table.append(colour.rgba())
    height, width = codes.shape
    image = QImage(codes.data, width, height, width, QImage.Format.Format_Indexed8)
    image.setColorTable(table)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def _draw_spot(painter: QPainter, centre: QPointF, spot: Spot) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor("black" if spot.is_filled else "white"), 1.2))
    painter.setBrush(QColor(spot.colour) if spot.is_filled else Qt.BrushStyle.NoBrush)
    painter.drawEllipse(centre, spot.radius, spot.radius)
    box = QRectF(centre - QPointF(20, 10), centre + QPointF(20, 10))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, spot.text)
