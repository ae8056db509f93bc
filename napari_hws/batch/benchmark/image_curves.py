"""Each image's own curves. The SVG is written directly: Matplotlib takes minutes for a data set."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.batch.benchmark.entries import Lines
from napari_hws.evaluation.fragmentation import FRAGMENTATIONS

#: The size of a plot and the room around it, in pixels. Points are rounded to 1 / FINE of a pixel.
WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM, FINE = 240, 190, 56, 28, 18, 40, 3
LEGEND_WIDTH, LINE, LETTER = 36, 17, 7


class _Plot(NamedTuple):
    """A plot's axis titles, and the keys of its `solid` curve and any `dashed` one.

    `points` turns a curve's stored values into x and y.
    """

    across: str
    up: str
    solid: str
    dashed: str
    points: Callable[[Any], tuple[ArrayLike, ArrayLike]]
    has_unit_height: bool = True


def _counted(values: Any) -> tuple[ArrayLike, ArrayLike]:
    return np.arange(len(values)) + 1, values


_PLOTS = [
    _Plot("Recall", "Precision", "image_precision_recall", "", lambda pair: (pair[1], pair[0])),
    _Plot(
        "Regions for each true region",
        "BCE: FOC, FHC dashed",
        "image_foc",
        "image_fhc",
        lambda values: (FRAGMENTATIONS, values),
    ),
    _Plot(
        "Regions",
        "Error: least, merging dashed",
        "image_bound_error",
        "image_merging_error",
        _counted,
        has_unit_height=False,
    ),
    _Plot("Clicks", "Mean IoU", "image_click_ious", "", _counted),
]


def draw_image(entries: Lines, index: int, name: str) -> str | None:
    """The SVG of one image's curves, or None if the entries have none."""
    plots = [one for one in _PLOTS if any(one.solid in entry.curves for entry, _ in entries)]
    if not plots:
        return None
    step = LEFT + WIDTH + RIGHT
    parts = [_text(0, 14, name, 'font-weight="bold" font-size="14"')]
    for column, plot in enumerate(plots):
        shift = f"translate({column * step + LEFT} {TOP})"
        parts.append(f'<g transform="{shift}">{_draw(plot, entries, index)}</g>')
    left = step * len(plots)
    for line, (entry, colour) in enumerate(entries):
        y = TOP + line * LINE
        parts.append(f'<rect x="{left}" y="{y}" width="14" height="9" fill="{colour}"/>')
        parts.append(_text(left + 20, y + 9, entry.name))
    width = left + LEGEND_WIDTH + LETTER * max(len(entry.name) for entry, _ in entries)
    height = TOP + HEIGHT + BOTTOM
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">'
        f"{''.join(parts)}</svg>"
    )


def _draw(plot: _Plot, entries: Lines, index: int) -> str:
    def points(curves: Mapping[str, Any], key: str) -> np.ndarray:
        return np.array(plot.points(curves[key][index]), float)

    lines = [
        (points(entry.curves, key), colour, key == plot.dashed)
        for entry, colour in entries
        for key in (plot.solid, plot.dashed)
        if key in entry.curves
    ]
    right, top = np.max([xy.max(axis=1, initial=1e-9) for xy, _, _ in lines], axis=0)
    right, top = np.ceil(right), 1 if plot.has_unit_height else np.ceil(top * 4) / 4
    parts = [f'<path d="M0 0V{HEIGHT}H{WIDTH}" fill="none" stroke="black"/>']
    for share in np.arange(6) / 5:
        x, y = round(share * WIDTH), round((1 - share) * HEIGHT)
        parts.append(f'<path d="M{x} {HEIGHT}v4M0 {y}h-4" stroke="black"/>')
        parts.append(_text(x, HEIGHT + 17, f"{share * right:g}", 'text-anchor="middle"'))
        parts.append(_text(-7, y + 4, f"{share * top:g}", 'text-anchor="end"'))
    parts.append(_text(WIDTH // 2, HEIGHT + 33, plot.across, 'text-anchor="middle"'))
    parts.append(_text(-HEIGHT // 2, -43, plot.up, 'text-anchor="middle" transform="rotate(-90)"'))
    style = f'fill="none" stroke-width="{1.4 * FINE:g}" stroke-linecap="round"'
    parts.append(f'<g transform="translate(0 {HEIGHT}) scale({1 / FINE:.5f})" {style}>')
    for xy, colour, is_dashed in lines:
        dashes = f' stroke-dasharray="{2 * FINE} {3 * FINE}"' if is_dashed else ""
        path = _path(xy.T * (WIDTH / right, -HEIGHT / top) * FINE)
        parts.append(f'<path d="{path}" stroke="{colour}"{dashes}/>')
    return "".join(parts) + "</g>"


def _path(points: np.ndarray) -> str:
    """An SVG path through the points, rounded to keep the report small. One point gives a dot."""
    if not len(points):
        return ""
    whole = np.rint(points).astype(int)
    steps = " ".join(f"{x} {y}" for x, y in np.diff(whole, axis=0).tolist() if x or y)
    return f"M{whole[0, 0]} {whole[0, 1]}l{steps or '0 0'}".replace(" -", "-")


def _text(x: int, y: int, text: str, style: str = "") -> str:
    printable = "".join(sign if sign.isprintable() else " " for sign in text)
    return f'<text x="{x}" y="{y}" {style}>{escape(printable)}</text>'
