"""The markers, and the result that follows them."""

from collections.abc import Callable, Set
from time import perf_counter
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Labels, Layer
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.kept import Strokes, overlap
from napari_hws.core.live import METHODS, LiveSegmentation
from napari_hws.widgets.layers.paint_layers import PaintLayers
from napari_hws.widgets.state.boxes import union, whole
from napari_hws.widgets.state.frames import Frame, OtherFrames
from napari_hws.widgets.state.source import Source, shape_of
from napari_hws.widgets.state.strokes import Sheet, blank

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


class Painting:
    """Holds the markers and the result of every frame, and keeps the current frame's in step.

    There are none until `start`, which the Paint dock calls. Boxes are in the picture's
    coordinates. The arrays belong to this object, so deleting a layer loses nothing.
    """

    markers_changed = Signal(object)  # a box that holds every change
    result_changed = Signal(object)  # likewise
    replaced = Signal()  # `markers` and `result` are other arrays now, or None

    def __init__(self, model: "Model") -> None:
        self._model = model
        self.layers = PaintLayers(model, self._on_edit)
        self.sheet: Sheet | None = None
        self.results: np.ndarray | None = None  # of all frames, like `sheet.markers`
        self.live: LiveSegmentation | None = None
        self.last_update_ms = 0.0
        self._started = False
        self._grid: tuple[Any, ...] | None = None
        self._method = ""
        self._frame: Frame = ()
        self._unseen: Box | None = None  # what was edited while `live` was being prepared
        self._written: dict[Frame, Box | None] = {}  # around each frame's result
        self.frames = OtherFrames(model, self._take_frame)
        self._strokes: WeakKeyDictionary[Layer, Strokes] = WeakKeyDictionary()
        model.hierarchy_outdated.connect(self._drop_live)
        model.hierarchy_ready.connect(self.prepare)
        model.settings_changed.connect(self._on_settings)

    @property
    def markers(self) -> np.ndarray | None:
        """The picture's markers: 0 unmarked, 1 background, 2 and up objects. Use `write`."""
        return None if self.sheet is None else self.sheet.markers[self._frame]

    @property
    def result(self) -> np.ndarray | None:
        """The picture's objects, each with its marker's number."""
        return None if self.results is None else self.results[self._frame]

    @property
    def stalled(self) -> bool:
        return self.sheet is not None and (self.live is None or self.frames.is_behind)

    def start(self) -> None:
        """Add the markers and result layers, now or as soon as there is an image."""
        self._started = True
        if self.sheet is None:
            self.follow_source()
            self.prepare()
        self.show()

    def show(self) -> None:
        """Bring back whichever of the two layers is missing."""
        if self.sheet is not None and self.results is not None:
            self.layers.show(self.sheet, self.results)

    def resume(self) -> None:
        self.layers.watch()
        self._on_edit(None)

    def pause(self) -> None:
        self.layers.unwatch()

    def follow_source(self) -> None:
        """Move to the model's source. Strokes that it cannot show are kept for later."""
        source = None if self._model.refusal or not self._started else self._model.source
        grid = None if source is None else source.grid
        if source is None or source.frame == self._frame:  # more than the frame has changed
            self.frames.outdate()
        self._frame = () if source is None else source.frame
        if grid != self._grid:
            if self.sheet is not None:
                self._strokes[self.sheet.source.layer] = self.sheet.strokes()
            self._grid = grid
            self._open_sheet(source)
        self.layers.follow()
        self.replaced.emit()

    def strokes(self, layer: Layer) -> Strokes:
        """All that is painted on an image: every frame, inside the crop or not."""
        if self.sheet is not None and self.sheet.source.layer is layer:
            return self.sheet.strokes()
        strokes = self._strokes.get(layer)
        if strokes is None or strokes.points.shape[1] != layer.ndim:
            return Strokes.none(layer.ndim)
        return strokes

    def stroke_reader(self, layer: Layer) -> Callable[[], Strokes]:
        """`strokes(layer)`, with the slow part left for any thread to call."""
        if self.sheet is not None and self.sheet.source.layer is layer:
            return self.sheet.reader()
        strokes = self.strokes(layer)
        return lambda: strokes

    def exchange(self, erased: Strokes, drawn: Strokes) -> None:
        """Change the current image's strokes, in any frame, unseen by napari's own undo."""
        assert self._model.source is not None
        layer, sheet = self._model.source.layer, self.sheet
        strokes = self.strokes(layer)
        strokes = strokes.where(~strokes.under(erased)).plus(drawn)
        highest = np.min_scalar_type(strokes.values.max(initial=0))
        if sheet is None or not np.can_cast(highest, sheet.markers.dtype):
            self.set_strokes(layer, strokes)
            return
        sheet.rewrite(strokes)
        self._on_edit(None)
        if self.layers.markers is not None:
            self.layers.markers.refresh(thumbnail=False, extent=False, highlight=False)

    @property
    def current_frames(self) -> frozenset[Frame]:
        """The shown frame, and the others whose results are up to date."""
        return self.frames.current | {self._frame}

    def review_frames(self, frames: Set[Frame] | None = None) -> None:
        """Follow a change of the markers or kept objects in some frames of a movie, or in all."""
        if self.sheet is None:
            return
        if frames is None:
            self.frames.outdate()
        else:
            self.sheet.painted_frames |= frames
            if not frames - {self._frame}:
                return
            for frame in frames:
                self.frames.outdate(frame)
        if self.live is not None:
            self.frames.catch_up(self.sheet)

    def review_result(self, box: Box) -> None:
        """Follow a change of the kept objects within a box."""
        written = self._written.get(self._frame)
        if self.live is not None and written is not None and (both := overlap(box, written)):
            self._show_result(both)

    def set_strokes(self, layer: Layer, strokes: Strokes) -> None:
        """Replace all that is painted on an image. This cannot be undone."""
        self._strokes[layer] = strokes
        if self.sheet is not None and self.sheet.source.layer is layer:
            self._drop_live()
            self._open_sheet(self._model.source)
            self.replaced.emit()
            self.prepare()

    def pass_strokes(self, giver: Layer, taker: Layer) -> None:
        """Copy one image's strokes to another of the same shape that has none."""
        if shape_of(giver) == shape_of(taker) and not len(self.strokes(taker).values):
            self.set_strokes(taker, self.strokes(giver))

    def write(self, where: tuple[np.ndarray, ...], values: int | np.ndarray) -> None:
        """Set markers at indices of the picture, as one step that Ctrl+Z undoes."""
        source = self._model.source
        if self.sheet is None or source is None or not len(where[0]):
            return
        index = [np.zeros_like(where[0])] * len(source.roles)
        for axis, position in zip(source.axes("time"), source.frame, strict=True):
            index[axis] = np.full_like(where[0], position)
        for axis, positions in zip(source.axes("space"), where, strict=True):
            index[axis] = positions
        self.show()
        layer = self.layers.markers
        assert layer is not None
        layer.visible = True
        layer.data_setitem(tuple(index), values)
        if source.axes("channel"):
            layer.refresh()

    def highest_marker(self) -> int:
        markers = self.markers
        return 0 if markers is None else int(markers.max())

    def clear(self) -> None:
        """Erase the picture's markers."""
        markers = self.markers
        if markers is not None:
            self.write(np.unravel_index(np.flatnonzero(markers != 0), markers.shape), 0)

    def prepare(self) -> None:
        """Compute the first result in the background. Later ones follow each edit at once."""
        model, markers = self._model, self.markers
        tree, picture, settings = model.hierarchy, model.picture, model.settings
        self._drop_live()
        if tree is None or picture is None or markers is None:
            return
        self._method = settings.method

        def work() -> tuple[LiveSegmentation, Box | None]:
            live = LiveSegmentation(tree, settings.method, picture.without_alpha, settings.frame)
            return live, live.update(markers)

        model.jobs.run("live", work, lambda made: self._take_live(*made), "Getting ready to paint")

    def _open_sheet(self, source: Source | None) -> None:
        self.sheet = self.results = None
        self._written.clear()
        self.frames.outdate()
        if source is not None:
            self.sheet = Sheet(source, self.strokes(source.layer))
            self.results = blank(self.sheet.markers.shape, self.sheet.markers.dtype)
        self.layers.replace(self.sheet, self.results)

    def _drop_live(self) -> None:
        self._model.jobs.cancel("live")
        self.live = self._unseen = None

    def _take_live(self, live: LiveSegmentation, found: Box | None) -> None:
        assert self.sheet is not None
        self.live = live
        if self._unseen is not None or live.frame != self._model.settings.frame:
            live.frame = self._model.settings.frame
            found = union(found, live.update(self.sheet.markers[self._frame], self._unseen))
        if (box := union(found, self._written.pop(self._frame, None))) is not None:
            self._show_result(box)
        self._describe(self._model.status.text + " Paint on the object.")
        self.frames.catch_up(self.sheet)

    def _take_frame(self, frame: Frame, labels: np.ndarray) -> None:
        assert self.results is not None
        if frame in self._written or labels.any():  # zeros that were never written take no room
            self._store(frame, labels, whole(labels.shape))
            self.layers.redraw_result(self.sheet, self.results, whole(labels.shape))

    def _on_settings(self) -> None:
        settings = self._model.settings
        self.frames.outdate()
        if settings.method != self._method:
            self.prepare()
        elif self.live is not None and self.live.frame != settings.frame:
            self.live.frame = settings.frame
            self._on_edit(None)
            self.review_frames()

    def _on_edit(self, box: Box | None) -> None:
        """Follow an edit within a box on all the layer's axes; None is anywhere."""
        sheet, start = self.sheet, perf_counter()
        if sheet is None:
            return
        # An exception here would end the user's stroke without an undo entry.
        with self._model.status.reporting():
            if self._adopt_new_data(sheet):
                box = None
                self.review_frames()
            source = sheet.source
            sheet.painted_frames.add(self._frame)
            box = (
                whole(source.shape) if box is None else tuple(box[a] for a in source.axes("space"))
            )
            if self.live is None:
                self._unseen = union(self._unseen, box)
                self.frames.outdate(self._frame)
            elif (changed := self.live.update(sheet.markers[self._frame], box)) is not None:
                self._show_result(changed)
                self.last_update_ms = 1e3 * (perf_counter() - start)
                self._describe(f"Updated in {self.last_update_ms:.1f} ms.")
            self.markers_changed.emit(box)

    def _adopt_new_data(self, sheet: Sheet) -> bool:
        """Take over an array that a script or another plugin assigned to the markers layer."""
        layer = self.layers.markers
        if layer is None or not self.layers.has_foreign_markers():
            return False
        try:
            sheet.assign(_from_layer(layer, sheet))
        finally:
            self.layers.set_markers(sheet.markers)
        return True

    def _show_result(self, box: Box) -> None:
        assert self.live is not None and self.results is not None
        self._store(self._frame, self.live.labels, box)
        self.layers.redraw_result(self.sheet, self.results, box)
        self.result_changed.emit(box)

    def _store(self, frame: Frame, labels: np.ndarray, box: Box) -> None:
        assert self.results is not None
        if not np.can_cast(labels.dtype, self.results.dtype):
            self.results = self._widened(self.results, labels.dtype)
            self.layers.set_results(self.results)
            self.replaced.emit()
        self.results[frame][box] = labels[box]
        if (kept := self._model.objects.layer.labels) is not None:
            self.results[frame][box][kept[frame][box] != 0] = 0
        self._written[frame] = union(self._written.get(frame), box)

    def _widened(self, results: np.ndarray, dtype: np.dtype) -> np.ndarray:
        wide = blank(results.shape, dtype)
        for frame in self._written:
            wide[frame] = results[frame]
        return wide

    def _describe(self, text: str) -> None:
        if self.live is None or not self.live.stuck:
            self._model.status.say(text)
            return
        ways = ["lower the area filter"] if self._model.settings.min_area else []
        ways.append("set Frame to never" if self.live.uses_border else "try another gradient")
        ways.insert(0, f"choose the {METHODS['refined'].title} method")
        self._model.status.warn(
            "Object and background meet in one region with no border inside, so only painted "
            f"pixels are chosen. To get more, {', or '.join(ways)}."
        )


def _from_layer(layer: Labels, sheet: Sheet) -> np.ndarray:
    """A markers layer's data in the sheet's order of axes."""
    source, data = sheet.source, np.asarray(layer.data)
    shape = tuple(part.stop - part.start for part in source.window)
    if data.shape != shape:
        raise InputError(f"The markers have shape {data.shape}, but the image has {shape}.")
    if data.min() < 0:
        raise InputError("Markers cannot be negative.")
    data = data.transpose(source.axes("channel") + source.axes("time") + source.axes("space"))
    return data.max(axis=tuple(range(len(source.axes("channel")))))
