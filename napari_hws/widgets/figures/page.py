"""Panels, laid out on a page with a title under each."""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from napari_hws.core.progress import checkpoint
from napari_hws.widgets.compat.grid import best_shape
from napari_hws.widgets.figures.backdrop import Backdrop
from napari_hws.widgets.figures.colour_bar import ColourBar
from napari_hws.widgets.figures.drawing import DIMMED, OBJECT_OPACITY, PALETTES, Palette, cased
from napari_hws.widgets.figures.plane import SIDE, Plane
from napari_hws.widgets.layers.colours import marker_colormap

FORMATS = ("png", "pdf", "svg")
INKS = {
    "colour": "Colours on black",
    "black": "Black on white",
    "white": "White on black",
    "image": "Over the image",
}

_DPI, _POINTS = 300, 10
_GAP, _LINE, _UNDER = 24, 54, 30  # in dots: between panels, a line of text, and around a title
_BAR, _BAR_ROW = (720, 30), 190  # in dots: a colour bar, and its row with the texts
_PAGE = (2, 3)  # the proportions that the figure aims at


@dataclass(frozen=True)
class FigureStyle:
    """How a figure looks. `ink` is one of INKS, and without `columns` their number is chosen."""

    ink: str = "colour"
    zoomed: bool = False
    letters: bool = True
    columns: int | None = None


class FigurePanel(NamedTuple):
    """A panel shows the picture, or else `lines`: the steps for `draw`, and the grey of each.

    `labels` are strokes or objects to draw on top. They have been through `Plane.pick`. A
    `palette` colours the lines, whatever the figure's ink.
    """

    title: str
    lines: tuple[np.ndarray, np.ndarray] | None = None
    labels: np.ndarray | None = None
    palette: Palette | None = None


def render(
    panels: Iterable[FigurePanel],
    bars: Sequence[ColourBar],
    plane: Plane,
    backdrop: Backdrop,
    style: FigureStyle,
    kind: str,
) -> bytes:
    """The content of a file in one of FORMATS. The `bars` go under the panels."""
    from matplotlib.figure import Figure

    picture = backdrop.colours(plane.pick(backdrop.pixels)).astype(np.float32)
    drawn = [(panel.title, _colours(panel, plane, picture, style.ink)) for panel in panels]
    height, width = picture.shape[:2]
    across = max(width, SIDE * 2 // 3) + _GAP
    letters = [f"({letter}) " if style.letters else "" for letter in ascii_lowercase]
    titles = [_wrapped(letters[i] + title, across - _GAP) for i, (title, _) in enumerate(drawn)]
    down = height + _UNDER + _LINE * max(map(len, titles))
    columns = min(style.columns or best_shape(len(drawn), _PAGE, (down, across))[1], len(drawn))
    page = np.array([columns * across + _GAP, math.ceil(len(drawn) / columns) * down + _GAP])
    bars_across = max(min(len(bars), page[0] // SIDE), 1)
    bar_rows = math.ceil(len(bars) / bars_across)
    page[1] += bar_rows * _BAR_ROW
    figure = Figure(tuple(page / _DPI), _DPI, facecolor="white")
    for index, bar in enumerate(bars):
        row, column = divmod(index, bars_across)
        size = np.minimum(_BAR, page[0] - 6 * _GAP)
        middle = np.array(
            [(column + 0.5) * page[0] / bars_across, (bar_rows - row - 0.5) * _BAR_ROW]
        )
        _draw_bar(figure.add_axes((*((middle - size / 2) / page), *(size / page))), bar)
    for index, (lines, (_, colours)) in enumerate(zip(titles, drawn, strict=True)):
        row, column = divmod(index, columns)
        left = column * across + (across + _GAP - width) // 2
        corner = np.array([left, page[1] - _GAP - row * down - height])
        axes = figure.add_axes((*(corner / page), *(np.array([width, height]) / page)))
        axes.imshow(colours, interpolation="none", aspect="auto")
        axes.set(xticks=[], yticks=[], frame_on=style.ink == "black")  # white on white needs one
        axes.spines[:].set_linewidth(0.5)
        axes.annotate(
            "\n".join(lines),
            (0.5, 0),
            (0, -3),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=_POINTS,
            parse_math=False,
        )
    checkpoint()
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=_DPI)
    return content.getvalue()


def _draw_bar(axes: Any, bar: ColourBar) -> None:
    axes.imshow(bar.colours[None], extent=(0, 1, 0, 1), interpolation="none", aspect="auto")
    axes.set_title(bar.title, fontsize=_POINTS - 2, pad=3)
    axes.set_yticks([])
    texts = axes.set_xticks(
        list(bar.ticks), bar.ticks.values(), fontsize=_POINTS - 2, parse_math=False
    )
    axes.tick_params(length=2, pad=1)
    axes.spines[:].set_linewidth(0.5)
    for place, tick in zip(bar.ticks, texts, strict=True):
        if place in (0, 1):  # a long text at either end must not leave the page
            tick.label1.set_horizontalalignment("right" if place else "left")


def _colours(panel: FigurePanel, plane: Plane, picture: np.ndarray, ink: str) -> np.ndarray:
    """One panel as RGB bytes, blended as layers are on the canvas."""
    checkpoint()
    colours: Any = picture
    if panel.lines is not None:
        steps, greys = panel.lines
        lines = greys[plane.lines(steps)]
        if ink == "image" and panel.palette is None:
            bold = cased(maximum_filter(lines, 3), (0, 1))  # or print would mix line and casing
            colours = _blend(DIMMED * picture, bold / np.float32(255), 1)
        else:
            colours = (panel.palette or PALETTES[ink]).paint(lines)[..., :3] / np.float32(255)
    if panel.labels is not None:
        opacity = 1 if panel.lines is None else OBJECT_OPACITY
        colours = _blend(colours, marker_colormap().map(panel.labels), opacity)
    return np.round(255 * colours).astype(np.uint8)


def _blend(below: np.ndarray, rgba: np.ndarray, opacity: float) -> np.ndarray:
    cover = opacity * rgba[..., 3:]
    return (1 - cover) * below + cover * rgba[..., :3]


def _wrapped(title: str, dots: int) -> list[str]:
    """The lines of a title, broken between words where they would be wider than a panel."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextToPath

    measure, font = TextToPath().get_text_width_height_descent, FontProperties(size=_POINTS)
    lines: list[str] = []
    for line in title.splitlines():
        for index, word in enumerate(line.split()):
            if index and measure(f"{lines[-1]} {word}", font, False)[0] * _DPI / 72 <= dots:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
    return lines
