"""The current cut on the canvas, and the region under the pointer."""

import math
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap
from psygnal import Signal
from skimage.color import hsv2rgb

from napari_hws.core.hierarchies import cut_views
from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.layers.colouring import mean_colouring
from napari_hws.widgets.layers.placement import Placement, redraw
from napari_hws.widgets.state.boxes import whole
from napari_hws.widgets.state.links import Links

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


class View(NamedTuple):
    title: str
    summary: str


VIEWS = {
    "outlines": View("Outlines", "Lines between the regions, over the image."),
    "labels": View("Labels", "Each region in a colour of its own."),
    "mean": View("Mean colour", "Each region in its average colour: the image, simplified."),
}
OUTLINE_COLOUR, HIGHLIGHT_COLOUR = (1, 0.9, 0.1, 1), (0.2, 0.85, 1, 1)
#: Larger pictures are drawn in the background, since the window would wait too long for them.
DIRECT_PIXELS = 6_000_000

_N_COLOURS = 1021
_DRAW, _HIGHLIGHT = "draw the cut", "draw the region"


class CutLayers:
    """Draws the model's cut in a layer named `cut`, for as long as a dock wants to see it.

    The layer holds colours, not region numbers, so that even millions of regions draw quickly.
    """

    changed = Signal()  # the view, or the layer that shows it

    def __init__(self, model: "Model") -> None:
        self._model = model
        self.view = next(iter(VIEWS))
        self._cut, self._region = _Slot(model), _Slot(model)
        self._watchers: set[Hashable] = set()
        self._links = Links()
        self._ready: dict[tuple[Hierarchy, str], Any] = {}  # what the last view needs of its tree
        self._lines: tuple[Any, ...] = ()
        self._marked: tuple[Hierarchy, Region] | None = None

    @property
    def layer(self) -> Any:
        """The `cut` layer, or None."""
        return self._cut.shown

    def show_for(self, watcher: Hashable) -> None:
        if not self._watchers:
            model, dims = self._model, self._model.viewer.dims
            self._links.connect(model.cut_changed, self.draw)
            self._links.connect(model.source_changed, self._clear)
            for event in (model.viewer.scene.camera.events.zoom, dims.events.order):
                self._links.connect(event, self._on_camera)
            self._links.connect(dims.events.ndisplay, self._on_camera)
            model.jobs.later(self.draw)
        self._watchers.add(watcher)

    def hide_for(self, watcher: Hashable) -> None:
        self._watchers.discard(watcher)
        if not self._watchers:
            self._links.clear()
            self._clear()

    def set_view(self, view: str) -> None:
        self.view = view
        self.draw()
        self.changed.emit()

    def draw(self) -> None:
        """Show the model's cut. Without one, the layer stays in its place but is empty."""
        cut, jobs = self._model.cut, self._model.jobs
        jobs.cancel(_DRAW)
        self.highlight(None)
        if not self._watchers:
            return
        if cut is None:
            self._ready = {}
            self._cut.blank()
        elif (cut.hierarchy, self.view) in self._ready:
            self._write(_DRAW, self._cut, self._drawing(cut))
        else:
            key = cut.hierarchy, self.view
            jobs.run(_DRAW, self._preparation(cut), partial(self._take, key), "Drawing the cut")

    def highlight(self, region: Region | None) -> None:
        """Tint a region of the cut's hierarchy, in a layer named `region`."""
        cut = self._model.cut
        marked = None if cut is None or region is None else (cut.hierarchy, region)
        if marked == self._marked:
            return
        self._marked = marked
        self._model.jobs.cancel(_HIGHLIGHT)
        if marked is None:
            self._region.blank()
            return
        self._region.open("region", partial(_tint, "region", HIGHLIGHT_COLOUR, 0.35))
        self._write(_HIGHLIGHT, self._region, partial(cut_views.draw_region, *marked))

    def _preparation(self, cut: Cut) -> Callable[[], Any]:
        tree, picture, source = cut.hierarchy, self._model.picture, self._model.source
        if self.view == "labels":
            return partial(cut_views.colour_keys, tree.n_leaves)
        if self.view == "mean" and source is not None:
            return partial(_mean_colours, tree, source, picture)
        return lambda: None

    def _take(self, key: tuple[Hierarchy, str], prepared: Any) -> None:
        self._ready = {key: prepared}
        self.draw()

    def _drawing(self, cut: Cut) -> Callable[[np.ndarray], None]:
        """Have the layer for this view in the viewer, and return what fills its array."""
        prepared, before = self._ready[cut.hierarchy, self.view], self.layer
        drawing: Callable[[np.ndarray], None]
        if self.view == "labels":
            self._cut.open("labels", _coloured)
            drawing = partial(cut_views.draw_labels, cut, prepared)
        elif self.view == "mean":
            means, is_rgb = prepared
            self._cut.open(f"mean {is_rgb}", partial(_averaged, is_rgb))
            drawing = partial(means.draw, cut)
        else:
            self._cut.open("outlines", _outlined)
            self._lines = self._lines_now()
            drawing = partial(cut_views.draw_outlines, cut, *self._lines)
        if self.layer is not before:
            self._region.close()  # it would lie below the new layer
            self.changed.emit()
        return drawing

    def _write(self, key: str, slot: "_Slot", drawing: Callable[[np.ndarray], None]) -> None:
        array, source = slot.array, self._model.source
        assert source is not None
        if math.prod(source.shape) <= DIRECT_PIXELS:
            drawing(array)
            slot.refresh()
        else:
            self._model.jobs.run(key, lambda: drawing(array), lambda _: slot.refresh())

    def _lines_now(self) -> tuple[tuple[int, ...], int]:
        """The picture's axes on display, and the width that keeps a line visible at this zoom."""
        viewer, source = self._model.viewer, self._model.source
        assert source is not None
        lacking = viewer.dims.ndim - len(source.roles)
        space = enumerate(source.axes("space"))
        axes = tuple(own for own, axis in space if axis + lacking in viewer.dims.displayed)
        pixel = viewer.scene.camera.zoom * min((source.spacing[axis] for axis in axes), default=1)
        return axes, 1 if len(axes) == 3 else max(1, math.ceil(1 / pixel))

    def _on_camera(self, _event: Any = None) -> None:
        shows_lines = self.view == "outlines" and self.layer is not None
        if shows_lines and self._model.source is not None and self._lines != self._lines_now():
            self._lines = self._lines_now()
            self._model.jobs.later(self.draw)

    def _clear(self) -> None:
        for key in (_DRAW, _HIGHLIGHT):
            self._model.jobs.cancel(key)
        self._ready, self._marked = {}, None
        self._cut.close()
        self._region.close()


class _Slot:
    """A layer of ours with the array behind it. It comes back if the user deletes it."""

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._layer: Any = None
        self._kind, self._is_new = "", True
        self.array = np.empty(0)

    @property
    def shown(self) -> Any:
        return self._layer if self._layer in self._model.viewer.layers else None

    def open(self, kind: str, make: Callable[[Any], tuple[np.ndarray, Any]]) -> None:
        if self.shown is None or kind != self._kind:
            self.close()
            self._kind, self._is_new = kind, True
            self.array, self._layer = make(self._model.source)
            self._model.painting.layers.insert_below_markers(self._layer)

    def refresh(self) -> None:
        layer = self.shown
        if isinstance(layer, Labels) and not self._is_new:
            redraw(layer, self._model.viewer.dims, whole(self.array.shape))
        elif layer is not None:
            layer.refresh(thumbnail=self._is_new, extent=False, highlight=False)
            self._is_new = False

    def blank(self) -> None:
        if self.shown is not None:
            self.array[...] = np.nan if self.array.dtype.kind == "f" else 0
            self.refresh()

    def close(self) -> None:
        layers = self._model.viewer.layers
        if self.shown is not None:
            active = layers.selection.active
            layers.remove(self._layer)
            if active in layers:
                layers.selection.active = active
        self._layer, self.array = None, np.empty(0)


@cache
def region_colours() -> np.ndarray:
    """RGBA for the labels view. Row 0 is clear; see `colour_of_key` for the others.

    Large regions tend to hold the few highest keys, so keys in a row get hues far apart.
    """
    turns = np.arange(_N_COLOURS + 1) / 2
    hue, saturation, value = (turns * step % 1 for step in (0.618034, 0.414214, 0.732051))
    rgb = hsv2rgb(np.stack([hue, 0.5 + 0.5 * saturation, 0.7 + 0.3 * value], axis=-1))
    return np.column_stack([rgb, np.arange(len(rgb)) > 0])


def colour_of_key(colour_key: int) -> np.ndarray:
    """The colour that the labels view gives the region whose highest key this is."""
    return region_colours()[((colour_key & 0xFFFF) - 1) % _N_COLOURS + 1]


def _made(placement: Placement, kind: str, array: np.ndarray, **options: Any) -> tuple[Any, Any]:
    layer = placement.layer(kind, array, **options)
    placement.own(layer)
    if kind == "labels":
        layer.editable = False
    return array, layer


def _tint(
    name: str, colour: Any, opacity: float, source: Any, offset: float = 0
) -> tuple[Any, Any]:
    colormap = CyclicLabelColormap(colors=np.array([(0, 0, 0, 0), colour]))
    array, placement = np.zeros(source.shape, np.uint8), Placement(source, offset=offset)
    return _made(placement, "labels", array, name=name, colormap=colormap, opacity=opacity)


def _outlined(source: Any) -> tuple[Any, Any]:
    # Half a pixel centres the lines on the borders. In a volume it would fall between slices.
    return _tint("cut", OUTLINE_COLOUR, 0.9, source, offset=0.5 * (len(source.shape) == 2))


def _coloured(source: Any) -> tuple[Any, Any]:
    array, colormap = np.zeros(source.shape, np.uint16), CyclicLabelColormap(region_colours())
    return _made(Placement(source), "labels", array, name="cut", colormap=colormap, opacity=0.6)


def _averaged(is_rgb: bool, source: Any) -> tuple[Any, Any]:
    if is_rgb:
        array = np.zeros((*source.shape, 4), np.uint8)
        return _made(Placement(source), "image", array, name="cut", contrast_limits=(0, 255))
    look = {name: getattr(source.layer, name) for name in ("colormap", "contrast_limits", "gamma")}
    if source.layer.rgb:
        del look["colormap"]
    return _made(Placement(source), "image", np.zeros(source.shape, np.float32), name="cut", **look)


def _mean_colours(tree: Hierarchy, source: Any, picture: Any) -> tuple[Any, bool]:
    picture = picture or source.read()
    to_rgb = mean_colouring(picture)
    return cut_views.MeanColours(tree, picture.channels, to_rgb), to_rgb is not None
