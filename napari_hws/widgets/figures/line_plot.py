"""Line plots that follow napari's theme and can be saved as PNG or SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QPointF, QSize, Qt, Signal
from qtpy.QtWidgets import QSizePolicy

# isort: split
import pyqtgraph as pg  # after qtpy, so that it takes the same binding of Qt

from napari_hws.evaluation.regions import f_measure
from napari_hws.io.atomic import atomic_write

_PICK_PIXELS = 25


@dataclass(frozen=True, eq=False)
class Curve:
    """A line. `key` tells its owner which one was clicked, and `name` goes in a saved legend.

    A line without a key takes no click. `best` is the x and y of a point that gets a triangle.
    """

    key: Any
    name: str
    x: np.ndarray
    y: np.ndarray
    colour: str
    dashed: bool = False
    best: tuple[float, float] | None = None


class Axes(NamedTuple):
    """With `equal_f`, the axes are recall and precision, and lines of equal F-measure show.

    A star then marks the precision and recall of the `annotators` against each other.
    """

    x_title: str = ""
    y_title: str = ""
    log_x: bool = False
    equal_f: bool = False
    annotators: tuple[float, float] | None = None


class Plot(pg.PlotWidget):
    """A plot that rings the point nearest to the pointer, and reports a click on that point."""

    picked = Signal(object, int)  # a curve, and the index of its point

    def __init__(self, theme: str) -> None:
        super().__init__(enableMenu=False)
        self.curves: list[Curve] = []
        self.axes = Axes()
        self._equal_f = pg.PlotCurveItem(*_equal_f_lines(), connect="finite", antialias=True)
        self._equal_f.setPen(pg.mkPen("#80808070"))
        self._equal_f.hide()
        self.addItem(self._equal_f, ignoreBounds=True)
        self._lines: list[Any] = []
        self._marks: list[Any] = []
        self._pointed, self._chosen = pg.ScatterPlotItem(), pg.ScatterPlotItem()
        for ring in (self._pointed, self._chosen):
            ring.setZValue(1)
            self.addItem(ring, ignoreBounds=True)
        for side in ("bottom", "left"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setStyle(maxTickLevel=1)
        self.getAxis("bottom").setHeight(2 * self.fontMetrics().height() + 8)
        self.getAxis("left").setWidth(self.fontMetrics().height() + 34)
        self.hideButtons()
        self.getPlotItem().layout.setContentsMargins(1, 6, 8, 4)
        self.setMinimumSize(200, 150)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setStyleSheet("border: none; padding: 0px;")
        self.set_theme(theme)

    def sizeHint(self) -> QSize:
        return QSize(260, 150)

    def set_theme(self, name: str) -> None:
        theme = get_theme(name)
        self._text, self._ground = theme.text.as_hex(), theme.background.as_hex()
        self.setBackground(self._ground)
        for side, title in zip(("bottom", "left"), self.axes[:2], strict=True):
            axis = self.getAxis(side)
            axis.setPen(self._text)
            axis.setTextPen(self._text)
            axis.setLabel(title, color=self._text)
            axis.resizeEvent()  # centres the new title
        self._theme = name
        self._draw_marks()

    def show_curves(self, curves: Sequence[Curve], axes: Axes) -> None:
        """Draw these curves. If they are drawn already, the zoom and the chosen point stay."""
        before, after = (
            [(c.name, c.colour, id(c.y)) for c in one] for one in (self.curves, curves)
        )
        if (before, self.axes) == (after, axes):
            return
        for line in self._lines:
            self.removeItem(line)
        self.curves, self.axes = list(curves), axes
        self._equal_f.setVisible(axes.equal_f)
        self.showGrid(not axes.equal_f, not axes.equal_f, 0.12)
        self._lines = [
            pg.PlotCurveItem(*self._plotted(c), pen=_pen(c), antialias=True) for c in curves
        ]
        dots = (curve for curve in curves if len(curve.x) == 1)  # a line needs two points
        self._lines += [pg.ScatterPlotItem(*self._plotted(c), brush=c.colour) for c in dots]
        for line in self._lines:
            self.addItem(line)
        decades = [(np.log10(n), str(n)) for k in range(7) for n in np.multiply((1, 2, 5), 10**k)]
        self.getAxis("bottom").setTicks([decades] if axes.log_x else None)
        self._pointed.clear()
        self._chosen.clear()
        self.set_theme(self._theme)
        self.setLimits(xMin=None, xMax=None, yMin=None, yMax=None)
        if axes.equal_f:
            self.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.02)
        elif curves:
            self.autoRange(padding=0.03)
        (left, right), (bottom, top) = self.viewRange()
        self.setLimits(xMin=left, xMax=right, yMin=bottom, yMax=top)  # zooming out ends here

    def position_of(self, curve: Curve, index: int) -> QPointF:
        """Where a point is in this widget."""
        x, y = self._plotted(curve)
        return self.getViewBox().mapViewToScene(QPointF(x[index], y[index]))

    def mark(self, curve: Curve, index: int | None) -> None:
        """Put the filled ring on a point, or take it away."""
        self._ring(self._chosen, None if index is None else (curve, index), filled=True)

    @property
    def note(self) -> str:
        """The text in the plot's corner, which gives the F of the marked points."""
        return "".join(one.toPlainText() for one in self._marks if isinstance(one, pg.TextItem))

    def mouseMoveEvent(self, event: Any) -> None:
        self._ring(self._pointed, self._nearest(event.position()), filled=False)

    def mousePressEvent(self, event: Any) -> None:
        nearest = self._nearest(event.position())
        if nearest is not None:
            self.mark(*nearest)
            self.picked.emit(*nearest)

    def leaveEvent(self, _event: Any) -> None:
        self._pointed.clear()

    def _draw_marks(self) -> None:
        """Mark each curve's best point and that of the annotators, and write the highest F."""
        for mark in self._marks:
            self.removeItem(mark)
        points = [(curve.best, curve.colour, "t1", 10) for curve in self.curves if curve.best]
        notes = []
        if points:
            best = max((point[0] for point in points), key=lambda xy: f_measure(*xy))
            notes.append(f"▲ Best F {f_measure(*best):.3f}")
        if (annotators := self.axes.annotators) is not None:
            points.append((annotators[::-1], self._text, "star", 14))
            notes.append(f"★ Annotators {f_measure(*annotators):.3f}")
        self._marks = [
            pg.ScatterPlotItem([x], [y], symbol=symbol, size=size, brush=colour, pen=self._ground)
            for (x, y), colour, symbol, size in points
        ]
        if notes:
            note = pg.TextItem("\n".join(notes), self._text, anchor=(0, 1), fill=self._ground)
            self._marks.insert(0, note)
            note.setPos(0, 0)
        for mark in self._marks:
            self.addItem(mark, ignoreBounds=True)

    def _plotted(self, curve: Curve) -> tuple[np.ndarray, np.ndarray]:
        x = np.log10(curve.x) if self.axes.log_x else np.asarray(curve.x)
        return x, np.asarray(curve.y)

    def _nearest(self, point: QPointF) -> tuple[Curve, int] | None:
        box = self.getViewBox()
        at, (x_size, y_size) = box.mapSceneToView(point), box.viewPixelSize()
        best, nearest = float(_PICK_PIXELS), None
        for curve in (one for one in self.curves if one.key is not None):
            x, y = self._plotted(curve)
            distances = np.hypot((x - at.x()) / x_size, (y - at.y()) / y_size)
            if distances.min() < best:
                best, nearest = distances.min(), (curve, int(distances.argmin()))
        return nearest

    def _ring(self, ring: Any, point: tuple[Curve, int] | None, *, filled: bool) -> None:
        ring.clear()
        if point is not None:
            curve, index = point
            x, y = self._plotted(curve)
            brush = curve.colour if filled else None
            ring.setData([x[index]], [y[index]], size=10, pen=self._text, brush=brush)


def _equal_f_lines() -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision for an F of 0.1 to 0.9, with NaN between one line and the next."""
    f = np.arange(1, 10)[:, None] / 10
    recall = (f / (2 - f)) ** np.append(np.linspace(1, 0, 40), np.nan)
    return recall.ravel(), (f * recall / (2 * recall - f)).ravel()


def _pen(curve: Curve) -> Any:
    style = Qt.PenStyle.DashLine if curve.dashed else Qt.PenStyle.SolidLine
    return pg.mkPen(curve.colour, width=1.6, style=style)


def save_plot(curves: Sequence[Curve], kind: Axes, path: Path) -> None:
    """Write curves with a legend, in the style of the benchmark's figures."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from napari_hws.batch.benchmark.figures import STYLE, draw_annotators, draw_equal_f

    with rc_context(STYLE):
        figure = Figure((8.5, max(4, 0.22 * len(curves))), layout="constrained")
        scale = "log" if kind.log_x else "linear"
        axes = figure.add_subplot(xlabel=kind.x_title, ylabel=kind.y_title, xscale=scale)
        if kind.equal_f:
            draw_equal_f(axes)
        lines = [axes.plot(c.x, c.y, "--" if c.dashed else "-", color=c.colour)[0] for c in curves]
        names = [c.name + (f": best F {f_measure(*c.best):.3f}" if c.best else "") for c in curves]
        for curve in curves:
            if curve.best is not None:
                axes.plot(*curve.best, "^", color=curve.colour)
        if kind.annotators is not None:
            lines.append(draw_annotators(axes, *kind.annotators))
            names.append(str(lines[-1].get_label()))
        figure.legend(lines, names, loc="outside right upper")
        with atomic_write(path) as file:
            figure.savefig(file, format=path.suffix.lower()[1:], dpi=300)
