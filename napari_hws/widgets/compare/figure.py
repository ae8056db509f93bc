"""The grid as a figure: the slice in view, whole, with a title under each cell."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint
from napari_hws.io.atomic import atomic_write
from napari_hws.widgets.compare.backdrop import Backdrop
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.compare.lines import draw
from napari_hws.widgets.compare.panels import DIMMED, LINE_COLOUR, OBJECT_OPACITY
from napari_hws.widgets.viewer.colours import marker_colormap
from napari_hws.widgets.viewer.grid import best_shape
from napari_hws.widgets.viewer.placement import Placement

FORMATS = ("png", "pdf", "svg")

_DPI = 300
_SIDE, _GAP, _CAPTION = 960, 24, 84  # of a cell, in dots
_PAGE = (2, 3)  # the proportions that the figure aims at


@dataclass(frozen=True)
class Plane:
    """A slice of the picture, as dots that are square in the world."""

    axes: tuple[int, ...]  # the axes of the picture that run down and across
    window: tuple[slice, ...]  # the slice; along `axes` it counts dots
    size: tuple[int, ...]  # the picture's shape, with dots along `axes`

    def pick(self, array: np.ndarray) -> np.ndarray:
        """The pixel under each dot, from an array whose first axes are the picture's."""
        pixels = [
            (2 * np.arange(part.start, part.stop) + 1) * length // (2 * dots)
            for part, dots, length in zip(self.window, self.size, array.shape, strict=False)
        ]
        return self._flat(array[np.ix_(*pixels)])

    def lines(self, steps: np.ndarray) -> np.ndarray:
        return self._flat(draw(steps, self.size, sorted(self.axes), self.window))

    def _flat(self, block: np.ndarray) -> np.ndarray:
        block = np.moveaxis(block, self.axes, (0, 1))
        return block.reshape(*block.shape[:2], *block.shape[len(self.size) :])


def plane_in_view(place: Placement, dims: Any) -> Plane:
    axes = place.seen_axes(dims)[-2:]
    if len(axes) < 2:
        raise InputError("Turn the view so that it shows two axes of space, then export again.")
    sides = np.multiply(place.view.shape, place.spacing)
    dots = np.maximum(1, np.round(_SIDE * sides / sides[list(axes)].max())).astype(int)
    point = place.indices_at(dims.point)[len(place.view.time_point) :]
    window, size = [], []
    for index, length in enumerate(place.view.shape):
        at = int(np.clip(point[index], 0, length - 1))
        size.append(int(dots[index]) if index in axes else length)
        window.append(slice(0, size[-1]) if index in axes else slice(at, at + 1))
    return Plane(axes, tuple(window), tuple(size))


def export_job(comparison: Comparison, path: Path) -> Callable[[], None]:
    """Note what the grid shows now, and return the slow work of saving it."""
    workspace, look, backdrop = comparison.workspace, comparison.look, comparison.backdrop
    if path.suffix.lower()[1:] not in FORMATS:
        raise InputError(f"The name of a figure must end in .png, .pdf or .svg: {path.name}.")
    if backdrop is None or None in map(comparison.outcome, comparison.cells):
        raise InputError("Export the figure once the grid shows every cell.")
    plane = plane_in_view(workspace.placement, workspace.viewer.dims)
    strokes = plane.pick(workspace.work.results.shown_markers) if look.objects else None
    cells = [("Original", partial(_colours, plane, backdrop, None, strokes))]
    for cell in comparison.cells:
        if (built := comparison.built(cell)) is not None:
            objects = comparison.objects.of(built.tree)
            labels = None if objects is None else plane.pick(objects.shown)
            lines = built.contours.steps, built.greys(look)
            title = cell.title
            if look.regions is not None:
                count = built.contours.count(look.regions)
                title += f", {count:,} region{'s' * (count != 1)}"
            under = backdrop if look.over_image else None
            cells.append((title, partial(_colours, plane, under, lines, labels)))
    return lambda: _save(path, [(title, colours()) for title, colours in cells])


def _colours(
    plane: Plane,
    backdrop: Backdrop | None,
    lines: tuple[np.ndarray, np.ndarray] | None,
    labels: np.ndarray | None,
) -> np.ndarray:
    """One cell as RGB bytes, blended as its layers are on the canvas."""
    checkpoint()
    colours: Any = 0 if backdrop is None else backdrop.colours(plane.pick(backdrop.pixels))
    if lines is not None:
        steps, greys = lines
        ink = np.array((1, 1, 1) if backdrop is None else LINE_COLOUR)
        cover = greys[plane.lines(steps)][..., None] / 255
        colours = (1 - cover) * DIMMED * colours + cover * ink
    if labels is not None:
        tint = marker_colormap().map(labels)
        cover = tint[..., 3:] * (1 if lines is None else OBJECT_OPACITY)
        colours = (1 - cover) * colours + cover * tint[..., :3]
    return np.round(255 * colours).astype(np.uint8)


def _save(path: Path, cells: list[tuple[str, np.ndarray]]) -> None:
    from matplotlib.figure import Figure

    height, width = cells[0][1].shape[:2]
    down, across = height + _CAPTION, max(width, _SIDE * 2 // 3) + _GAP
    rows, columns = best_shape(len(cells), _PAGE, (down, across))
    page = np.array([columns * across + _GAP, rows * down + _GAP])
    figure = Figure(tuple(page / _DPI), _DPI, facecolor="white")
    for index, (title, colours) in enumerate(cells):
        row, column = divmod(index, columns)
        left = column * across + (across + _GAP - width) // 2
        corner = np.array([left, page[1] - _GAP - row * down - height])
        axes = figure.add_axes((*(corner / page), *(np.array([width, height]) / page)))
        axes.imshow(colours, interpolation="none", aspect="auto")
        axes.set_axis_off()
        axes.annotate(
            title,
            (0.5, 0),
            (0, -3),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=10,
            parse_math=False,
        )
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix.lower()[1:], dpi=_DPI)
    with atomic_write(path) as file:
        file.write(content.getvalue())
