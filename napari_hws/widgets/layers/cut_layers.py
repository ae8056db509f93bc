"""The current cut on the canvas, and the region under the pointer."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from psygnal import Signal
from skimage import color  # it loads only once it is used

from napari_hws.core.boxes import whole
from napari_hws.core.hierarchies import cut_views
from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.picture import Picture
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.scene.colouring import colours_in_use, mean_colouring
from napari_hws.widgets.scene.own_layer import OwnLayer
from napari_hws.widgets.scene.scene import Scene


class CutStyle(NamedTuple):
    title: str
    summary: str


STYLES = {
    "outlines": CutStyle("Outlines", "Lines between the regions, over the image."),
    "labels": CutStyle("Labels", "Each region in a colour of its own."),
    "mean": CutStyle("Mean colour", "Each region in its average colour: the image, simplified."),
}
OUTLINE_COLOUR, HIGHLIGHT_COLOUR = (1, 0.9, 0.1, 1), (0.2, 0.85, 1, 1)
_SHADOW = (0, 0, 0, 0.7)  # beside each outline, so that it shows on any colour
#: Larger pictures are drawn in the background, since the window would wait too long for them.
DIRECT_PIXELS = 6_000_000

_N_COLOURS = 1021
_DRAW, _HIGHLIGHT = "draw the cut", "draw the region"


class CutLayers:
    """Draws the present cut in a layer named `cut`, for as long as a dock wants to see it.

    The layer holds colours, not region numbers, so that even millions of regions draw quickly.
    """

    changed = Signal()  # the style or the colours have changed, or the layer came or went

    def __init__(self, scene: Scene, above: Sequence[OwnLayer]) -> None:
        self._scene = scene
        self.style = next(iter(STYLES))
        self._region = OwnLayer(scene, above)
        self._cut = OwnLayer(scene, [*above, self._region])
        self._watchers: set[Hashable] = set()
        self._links = Links()
        self._prepared: dict[tuple[Hierarchy, str], Any] = {}  # the last result of `_prepare`
        self._shown_style, self._lines = "", tuple[Any, ...]()
        self._highlighted: tuple[Hierarchy, Region] | None = None

    @property
    def layer(self) -> Any:
        """The `cut` layer, or None."""
        return self._cut.layer

    @property
    def is_shown(self) -> bool:
        return bool(self._watchers)

    def colour_of(self, region: Region) -> str:
        """The colour in which a region of the cut shows, as "#rrggbb"."""
        cut, rgb = self._scene.cut, np.array(OUTLINE_COLOUR[:3])
        prepared = self._prepared.get((cut.hierarchy, self.style)) if cut else None
        if cut is not None and prepared is not None and self.style == "labels":
            key = int(prepared[region.first : region.last + 1].max())
            rgb = region_colours()[((key & 0xFFFF) - 1) % _N_COLOURS + 1, :3]
        elif cut is not None and prepared is not None and self.layer is not None:
            mean = prepared.mean_of(cut.hierarchy, region)
            low, high = self.layer.contrast_limits
            shares = np.clip((mean - low) / (high - low), 0, 1) ** self.layer.gamma
            rgb = shares if np.ndim(shares) else self.layer.colormap.map([shares])[0, :3]
        return "#" + np.round(255 * rgb).astype(np.uint8).tobytes().hex()

    def show_for(self, watcher: Hashable) -> None:
        if not self._watchers:
            scene, dims = self._scene, self._scene.viewer.dims.events
            self._links.connect(scene.events.cut_changed, self.draw)
            self._links.connect(scene.events.picture_ready, self.draw)
            self._links.connect(scene.events.source_changed, self._clear)
            for event in (scene.viewer.scene.camera.events.zoom, dims.order, dims.ndisplay):
                self._links.connect(event, self._on_camera)
            scene.jobs.later(self.draw)
        self._watchers.add(watcher)
        self.changed.emit()

    def hide_for(self, watcher: Hashable) -> None:
        self._watchers.discard(watcher)
        if not self._watchers:
            self._links.clear()
            self._clear()

    def set_style(self, style: str) -> None:
        self.style = style
        self.draw()
        self.changed.emit()

    def draw(self) -> None:
        """Show the present cut. Without one, the layer stays in its place but is empty."""
        cut, picture, jobs = self._scene.cut, self._scene.picture, self._scene.jobs
        jobs.cancel(_DRAW)
        self.highlight(None)
        if not self._watchers:
            return
        if cut is None or picture is None:
            self._prepared = {}
            _blank(self._cut)
        elif (key := (cut.hierarchy, self.style)) in self._prepared:
            self._write(_DRAW, self._cut, self._drawing(cut))
        else:
            work = partial(_prepare, *key, picture, colours_in_use(self._scene.editor.source))
            jobs.run(_DRAW, work, partial(self._on_prepared, key), "Drawing the cut")

    def highlight(self, region: Region | None) -> None:
        """Tint a region of the cut's hierarchy, in a layer named `region`."""
        cut = self._scene.cut
        marked = None if cut is None or region is None else (cut.hierarchy, region)
        if marked == self._highlighted:
            return
        self._highlighted = marked
        self._scene.jobs.cancel(_HIGHLIGHT)
        if marked is None:
            _blank(self._region)
            return
        if self._region.layer is None:
            blank = np.zeros(marked[0].shape, np.uint8)
            self._region.show(blank, name="region", colormap=_tint(HIGHLIGHT_COLOUR), opacity=0.35)
        self._write(_HIGHLIGHT, self._region, partial(cut_views.draw_region, *marked))

    def _on_prepared(self, key: tuple[Hierarchy, str], prepared: Any) -> None:
        self._prepared = {key: prepared}
        self.draw()
        self.changed.emit()

    def _drawing(self, cut: Cut) -> Callable[[np.ndarray], None]:
        """Add the layer for this style if need be, and return a function that fills its array."""
        prepared = self._prepared[cut.hierarchy, self.style]
        if self.layer is None or self._shown_style != self.style:
            self._cut.close()
            self._shown_style = self.style
            self._add_layer(cut.hierarchy.shape)
            self.changed.emit()
        if self.style == "labels":
            return partial(cut_views.draw_labels, cut, prepared)
        if self.style == "mean":
            return partial(prepared.draw, cut)
        self._lines = self._lines_now()
        return partial(_draw_outlines, cut, *self._lines)

    def _add_layer(self, shape: tuple[int, ...]) -> None:
        show, image = partial(self._cut.show, name="cut"), self._scene.placement.image
        if self.style == "labels":
            colormap = CyclicLabelColormap(region_colours())
            show(np.zeros(shape, np.uint16), colormap=colormap, opacity=0.6)
        elif self.style == "outlines":
            # Half a pixel centres the lines on the boundaries. In a volume it falls between slices.
            offset, colormap = 0.5 * (len(shape) == 2), _tint(OUTLINE_COLOUR, _SHADOW)
            show(np.zeros(shape, np.uint8), offset=offset, colormap=colormap, opacity=0.9)
        elif self._scene.picture is not None and self._scene.picture.channels.shape[-1] > 1:
            show(np.zeros((*shape, 4), np.uint8), "image", contrast_limits=(0, 255))
        else:
            names = ("contrast_limits", "gamma", "colormap")[: 2 if image.rgb else 3]
            show(np.zeros(shape, np.float32), "image", **{n: getattr(image, n) for n in names})

    def _write(self, key: str, own: OwnLayer, drawing: Callable[[np.ndarray], None]) -> None:
        array, box = own.array, whole(self._scene.editor.shown.shape)
        if math.prod(self._scene.editor.shown.shape) <= DIRECT_PIXELS:
            drawing(array)
            own.redraw(box)
        else:
            self._scene.jobs.run(key, lambda: drawing(array), lambda _: own.redraw(box))

    def _lines_now(self) -> tuple[tuple[int, ...], int]:
        """The picture's axes on display, and the width that keeps a line visible at this zoom."""
        viewer, placement = self._scene.viewer, self._scene.placement
        axes = sorted(placement.seen_axes(viewer.dims))
        pixel = viewer.scene.camera.zoom * min(placement.spacing[axes], default=1)
        return tuple(axes), 1 if len(axes) == 3 else max(1, math.ceil(1 / pixel))

    def _on_camera(self, _event: Any = None) -> None:
        has_lines = self.style == "outlines" and self.layer and self._scene.annotation
        if has_lines and self._lines != self._lines_now():  # the camera also moves between images
            self._lines = self._lines_now()
            self._scene.jobs.later(self.draw)

    def _clear(self) -> None:
        for key in (_DRAW, _HIGHLIGHT):
            self._scene.jobs.cancel(key)
        self._prepared, self._highlighted = {}, None
        self._cut.close()
        self._region.close()
        self.changed.emit()


@cache
def region_colours() -> np.ndarray:
    """RGBA for the labels view. Row 0 is clear; see `CutLayers.colour_of` for the others.

    Large regions tend to hold the few highest keys, so keys in a row get hues far apart.
    """
    turns = np.arange(_N_COLOURS + 1) / 2
    hue, saturation, value = (turns * step % 1 for step in (0.618034, 0.414214, 0.732051))
    rgb = color.hsv2rgb(np.stack([hue, 0.5 + 0.5 * saturation, 0.7 + 0.3 * value], axis=-1))
    return np.column_stack([rgb, np.arange(len(rgb)) > 0])


def _tint(*colours: Any) -> CyclicLabelColormap:
    return CyclicLabelColormap(colors=np.array([(0, 0, 0, 0), *colours]))


def _draw_outlines(cut: Cut, axes: tuple[int, ...], width: int, out: np.ndarray) -> None:
    cut_views.draw_outlines(cut, axes, width, out)
    if len(axes) < 3:  # in the 3D view a shadow would cover its line
        cut_views.shade_outlines(axes, width, out)


def _blank(own: OwnLayer) -> None:
    if own.layer is not None:
        own.array[...] = np.nan if own.array.dtype.kind == "f" else 0
        own.layer.refresh(thumbnail=False, extent=False, highlight=False)


def _prepare(tree: Hierarchy, style: str, picture: Picture, colours: list[str]) -> Any:
    """Do the slow part of drawing in a style, which is the same for all cuts of a hierarchy."""
    if style == "mean":
        return cut_views.MeanColours(tree, picture.channels, mean_colouring(picture, colours))
    return cut_views.colour_keys(tree.n_leaves) if style == "labels" else None
