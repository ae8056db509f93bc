"""Keep, rename, reopen and delete objects, and undo each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari.layers import Labels, Layer
from psygnal import Signal
from scipy.ndimage import find_objects

from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.kept import KeptObject, Strokes, overlap
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.widgets.layers.edits import positions_in
from napari_hws.widgets.objects.history import History, Shelf, Step, Stroke
from napari_hws.widgets.objects.layer import ObjectsLayer
from napari_hws.widgets.objects.places import (
    cells_of,
    go_to_frame,
    go_to_strokes,
    in_picture,
    is_in_frame,
    middle_of,
)
from napari_hws.widgets.state.source import Source, shape_of

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


class Objects:
    """The kept objects of every image. They are pixels, so no setting can change them."""

    changed = Signal()  # the objects, or the strokes by an edit that can be undone

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._histories: WeakKeyDictionary[Layer, dict[tuple[int, ...], History]]
        self._histories = WeakKeyDictionary()
        self._painted_on: History | None = None  # whose strokes napari can undo
        self._joined: WeakSet[Layer] = WeakSet()
        self.layer = ObjectsLayer(model)
        model.painting.layers.brush_changed.connect(self._join_markers)
        model.source_changed.connect(self._on_source)

    @property
    def history(self) -> History:
        """That of the current image. A layer whose data changes shape counts as another image."""
        source = self._model.source
        return History() if source is None else self.history_of(source.layer)

    def history_of(self, layer: Layer) -> History:
        return self._histories.setdefault(layer, {}).setdefault(shape_of(layer), History())

    @property
    def kept(self) -> tuple[KeptObject, ...]:
        """The current image's objects, in every frame."""
        return self.history.shelf.objects

    def next_number(self) -> int:
        """The number after all that are kept, or painted in this frame."""
        shelf, painted = self.history.shelf, self._model.painting.highest_marker()
        numbers = (BACKGROUND, painted, *shelf.reopened, *(kept.number for kept in shelf.objects))
        return max(numbers) + 1

    def take_brush(self, number: int | None = None) -> None:
        """Go on with this object, or else the last one that is painted, or else a new one."""
        painting = self._model.painting
        if number is None:
            painted = painting.highest_marker()
            number = painted if painted >= FIRST_OBJECT else self.next_number()
        sheet = painting.sheet
        if sheet is not None and number > np.iinfo(sheet.markers.dtype).max:
            strokes = sheet.strokes()
            wide = replace(strokes, values=strokes.values.astype(np.uint32))
            painting.set_strokes(sheet.source.layer, wide)
        painting.layers.take_brush(number)

    def painted(self, *, in_all_frames: bool = False) -> list[KeptObject]:
        """The result as the objects that `keep` would make of it, in frames where it is current."""
        source, painting = self._source(), self._model.painting
        strokes = painting.strokes(source.layer)
        frames = painting.current_frames if in_all_frames else {source.frame}
        pictures = [replace(source, frame=frame) for frame in sorted(frames)]
        parts = [(one, strokes.where(in_picture(strokes.points, one))) for one in pictures]
        parts = [(one, own) for one, own in parts if (own.values >= FIRST_OBJECT).any()]
        is_busy = in_all_frames and painting.frames.is_behind
        if is_busy or (parts and painting.live is None):
            raise InputError("The result is not ready yet. Wait until it is, then try again.")
        return [kept for part in parts for kept in self._objects_of(*part)]

    def _objects_of(self, source: Source, strokes: Strokes) -> list[KeptObject]:
        results, shelf = self._model.painting.results, self.history.shelf
        assert results is not None
        taken = {kept.number for kept in shelf.objects if is_in_frame(kept, source)}
        markers = Strokes(strokes.points, strokes.values.astype(np.uint32))
        free = count(max(self.next_number(), int(strokes.values.max()) + 1))
        canvas, objects = source.canvas, []
        for marker, box, mask in _parts(results[source.frame], np.unique(strokes.values)):
            number = next(free) if marker in taken else marker
            if number != marker:
                markers.values[strokes.values == marker] = number
            name = shelf.reopened.get(number, default_name(number))
            objects.append(canvas.lift(number, name, source.frame, box, mask, markers))
        return objects

    def keep(self) -> None:
        """Keep what is painted in this frame, clear its strokes and go on to the next number."""
        objects = self.painted()
        if not objects:
            raise InputError("There is nothing to keep. Paint on an object that is not kept yet.")
        shelf = _with(self.history.shelf, objects)
        self.do(f"keep {_called(objects)}", shelf, erased=self._strokes_in_sight())
        self.take_brush()
        self._model.status.say(f"Kept {_called(objects)}. Paint on the next one.")

    def add(self, kept: KeptObject) -> None:
        """Keep an object that was not painted."""
        self.do(f"keep {_called([kept])}", _with(self.history.shelf, [kept]))
        self._model.status.say(f"Kept {_called([kept])}.")

    def rename(self, kept: KeptObject, name: str) -> None:
        name = name if name.strip() else default_name(kept.number)
        if name != kept.name:
            objects = tuple(replace(one, name=name) if one is kept else one for one in self.kept)
            self.do(f"rename {_called([kept])}", replace(self.history.shelf, objects=objects))

    def delete(self, objects: Sequence[KeptObject]) -> None:
        self.do(f"delete {_called(objects)}", _without(self.history.shelf, objects))
        self._model.status.say(f"Deleted {_called(objects)}. Ctrl+Z undoes that.")

    def reopen(self, kept: KeptObject) -> None:
        """Turn an object back into its strokes. What is being painted is kept first."""
        self._check_whole(kept)
        go_to_frame(self._model, kept)
        self._model.painting.start()
        others = self.painted()
        if any(other.number == kept.number for other in others):
            raise InputError(f"Keep or clear the strokes of number {kept.number} first.")
        shelf = _without(_with(self.history.shelf, others), [kept])
        shelf = replace(shelf, reopened={**shelf.reopened, kept.number: kept.name})
        # The strokes of the objects that were kept along with it still hold it back.
        values = np.where(kept.markers.values == kept.number, kept.number, BACKGROUND)
        drawn = Strokes(kept.markers.points, values.astype(np.min_scalar_type(kept.number)))
        erased = self._strokes_in_sight() if others else None
        self.do(f"reopen {_called([kept])}", shelf, erased=erased, drawn=drawn)
        go_to_strokes(self._model, drawn.where(drawn.values == kept.number))
        self.take_brush(kept.number)
        self._model.status.say(f"Reopened {_called([kept])}. Paint, then keep it again (C).")

    def do(
        self, title: str, shelf: Shelf, erased: Strokes | None = None, drawn: Strokes | None = None
    ) -> None:
        """Change the shelf and the strokes, as one step of undo."""
        layer, history = self._source().layer, self.history
        erased = erased or Strokes.none(layer.ndim)
        if drawn is not None:
            present = self._model.painting.strokes(layer)
            erased = erased.plus(present.where(present.under(drawn)))
        step = Step(title, history.shelf, shelf, erased, drawn or Strokes.none(layer.ndim))
        history.add(step)
        self._apply(step)

    def undo(self) -> None:
        history = self.history
        if history.past:
            history.future.append(step := history.past.pop())
            self._replay(step.reversed() if isinstance(step, Step) else step, Labels.undo, "Undone")

    def redo(self) -> None:
        history = self.history
        if history.future:
            history.past.append(step := history.future.pop())
            self._replay(step, Labels.redo, "Done again")

    def _replay(self, step: Step | Stroke, of_stroke: Callable[[Any], None], verb: str) -> None:
        layers = self._model.painting.layers
        if isinstance(step, Stroke):
            if layers.markers is not None:
                of_stroke(layers.markers)
                self._model.painting.review_frames(step.frames)
            self.changed.emit()
            return
        self._apply(step)
        if layers.markers is not None and len(step.erased.values) + len(step.drawn.values):
            self.take_brush()
        self._model.status.say(f"{verb}: {step.title}.")

    def _apply(self, step: Step) -> None:
        painting = self._model.painting
        self.history.shelf = step.after
        if len(step.erased.values) + len(step.drawn.values):
            painting.exchange(step.erased, step.drawn)
        self.show()
        source = self._source()
        if source.frame:
            changed = set(step.before.objects) ^ set(step.after.objects)
            middles = [middle_of(kept, source) for kept in changed]
            points = np.vstack([step.erased.points, step.drawn.points, *middles])
            frames = np.unique(cells_of(points, source)[:, : len(source.frame)], axis=0)
            painting.review_frames(set(map(tuple, frames.tolist())))

    def show(self) -> None:
        """Bring the `objects` layer up to date, or back."""
        self.layer.show(self.kept)
        self._join(self.layer.layer)
        self.changed.emit()

    def _on_source(self) -> None:
        self._painted_on = self.history
        self.show()

    def _source(self) -> Source:
        if self._model.source is None or self._model.refusal:
            raise InputError(self._model.refusal or "Open an image first.")
        return self._model.source

    def _strokes_in_sight(self) -> Strokes:
        """Those in this frame and crop."""
        source = self._source()
        strokes = self._model.painting.strokes(source.layer)
        return strokes.where(in_picture(strokes.points, source))

    def _check_whole(self, kept: KeptObject) -> None:
        """Refuse to reopen an object of which keeping it again would bring back only a part."""
        source = self._source()
        box = kept.box_on(source.canvas.grid)
        if any(kept.mask.shape[axis] > 1 for axis in source.axes("time") + source.axes("channel")):
            raise InputError(f"Give the axes the roles that {_called([kept])} was made with first.")
        if overlap(box, source.window) != box:
            raise InputError(f"Widen the crop first: it cuts off {_called([kept])}.")

    def _join_markers(self) -> None:
        layer = self._model.painting.layers.markers
        if layer is None or layer not in self._joined:
            self._forget_strokes()
        if self._join(layer):
            assert layer is not None
            layer.events.paint.connect(self._on_stroke)
            layer.events.editable.connect(self._forget_strokes)

    def _join(self, layer: Any) -> bool:
        """Make a new layer's undo and redo, and so Ctrl+Z, go through our history."""
        if layer is None or layer in self._joined:
            return False
        self._joined.add(layer)
        layer.undo, layer.redo = self.undo, self.redo
        return True

    def _on_stroke(self, event: Any) -> None:
        """Follow every stroke, also in other frames and while no dock is open."""
        painting = self._model.painting
        if painting.sheet is not None and event.source is painting.layers.markers:
            frames = positions_in(event.value, painting.sheet.source.axes("time"))
            painting.review_frames(frames)
            self._painted_on = self.history
            self._painted_on.add(Stroke(frames))
            self.changed.emit()

    def _forget_strokes(self, _event: Any = None) -> None:
        if self._painted_on is not None:
            self._painted_on.forget_strokes()


def default_name(number: int) -> str:
    return f"object {number}"


def _called(objects: Sequence[KeptObject]) -> str:
    return f'"{objects[0].name}"' if len(objects) == 1 else f"{len(objects)} objects"


def _with(shelf: Shelf, objects: Sequence[KeptObject]) -> Shelf:
    numbers = {kept.number for kept in objects}
    reopened = {number: name for number, name in shelf.reopened.items() if number not in numbers}
    return Shelf((*shelf.objects, *objects), reopened)


def _without(shelf: Shelf, objects: Sequence[KeptObject]) -> Shelf:
    gone = set(objects)
    return replace(shelf, objects=tuple(kept for kept in shelf.objects if kept not in gone))


def _parts(labels: np.ndarray, numbers: np.ndarray) -> Iterator[tuple[int, Box, np.ndarray]]:
    """Each object's number, box and mask. `numbers` is sorted and holds all that may occur."""
    numbers = np.union1d([0], numbers).astype(np.int64)
    ranked = numbers[-1] >= 2**16  # find_objects makes a list as long as the highest number
    boxes = find_objects(np.searchsorted(numbers, labels) if ranked else labels)
    for index, box in enumerate(boxes, start=1):
        if box is not None:
            number = int(numbers[index]) if ranked else index
            yield number, box, labels[box] == number
