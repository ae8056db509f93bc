"""What a click, a stroke or a box does with each tool."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from napari_hws.annotation import keeping, proofreading, tracking
from napari_hws.annotation.annotation import Annotation
from napari_hws.core.boxes import overlap, shape_of, whole
from napari_hws.core.errors import InputError
from napari_hws.objects import edits, reshaping
from napari_hws.objects.patches import KeptObject, Patch
from napari_hws.objects.tracks import Tracks
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.tools.selection import Selection

#: A box is at least this many pixels wide and high.
_SMALLEST_BOX = 3
_NO_OBJECT = "There is no object there."


class Click(NamedTuple):
    """A click at a point of the world. `direction` is the line of sight in the 3D view."""

    scene: Scene
    selection: Selection
    position: Sequence[float]
    direction: Any
    is_shifted: bool


class Stroke(NamedTuple):
    """A finished stroke of a proofreading tool."""

    work: Annotation
    selection: Selection
    pixels: Patch
    start: Patch  # the pixels of its first dab
    earlier: Patch | None  # the stroke before, if that asked for this one
    is_click: bool
    has_erased_strokes: bool  # whether the eraser has taken strokes since it was picked

    def objects_under(self, pixels: Patch) -> list[KeptObject]:
        """The visible objects that some pixels touch, the most covered first."""
        return edits.objects_under(self.selection.unhidden_objects, pixels)


def select(click: Click) -> None:
    """With Shift, add the object to the selection, or take it out again."""
    kept = click.selection.object_at(click.position, click.direction)
    selected = click.selection.objects if click.is_shifted else []
    others = [one for one in selected if one is not kept]
    click.selection.select(others if kept is None or kept in selected else [*others, kept])


def merge(stroke: Stroke) -> None:
    under = stroke.objects_under
    objects = list(dict.fromkeys([*under(stroke.start), *under(stroke.pixels)]))
    if len(objects) < 2:
        raise InputError("That does not touch two objects. Draw from one into another.")
    stroke.work.merge(*objects)


def split(stroke: Stroke) -> str | None:
    editor, under = stroke.work.editor, stroke.objects_under
    objects = stroke.selection.unhidden_objects
    if not stroke.is_click:
        proofreading.split(editor, [stroke.pixels], objects)
    elif stroke.earlier is not None and set(under(stroke.earlier)) & set(under(stroke.pixels)):
        proofreading.split(editor, [stroke.earlier, stroke.pixels], objects)
    elif under(stroke.pixels):
        return "Now click in its other part."
    else:
        raise InputError(_NO_OBJECT)
    return None


def delete(stroke: Stroke) -> None:
    if not (objects := stroke.objects_under(stroke.pixels)):
        raise InputError(_NO_OBJECT)
    stroke.work.delete(*(objects[:1] if stroke.is_click else objects))


def draw(stroke: Stroke) -> None:
    """Add to the object that the stroke starts on, the only selected one, or one it touches."""
    editor, under = stroke.work.editor, stroke.objects_under
    selected = [one for one in stroke.selection.objects if one.is_at(editor.view)]
    owners = [
        *under(stroke.start),
        *(selected if len(selected) == 1 else ()),
        *under(stroke.pixels),
    ]
    owner = owners[0] if owners else None
    pixels = reshaping.with_loops_filled(stroke.pixels, owner, editor.every_object)
    proofreading.draw(editor, pixels, owner)


def erase(stroke: Stroke) -> None:
    """Take pixels from objects. Where the user may have aimed at a stroke, only selected ones."""
    editor, touched = stroke.work.editor, stroke.objects_under(stroke.pixels)
    allowed = set(stroke.selection.objects)
    if not touched:
        raise InputError("There is nothing to erase there.")
    if stroke.has_erased_strokes:
        refusal = "There is no stroke there. To erase an object's pixels, pick Erase (E) again."
    else:
        refusal = "While you paint, Erase spares kept objects. Select one (I) to erase from it."
        is_painting = any(one.is_at(editor.view) for one in editor.contents.strokes)
        allowed.update(editor.painted_objects if is_painting else touched)
    if not (objects := [one for one in touched if one in allowed]):
        raise InputError(refusal)
    proofreading.erase(editor, stroke.pixels, objects)


def enclose(scene: Scene, corners: Sequence[Sequence[float]]) -> int:
    """Start an object in the box between two points of the world, and return its number."""
    editor, shape = scene.editor, scene.editor.shown.shape
    pixels = np.array([scene.placement.indices_at(corner)[-len(shape) :] for corner in corners])
    ends = pixels.min(axis=0).tolist(), (pixels.max(axis=0) + 1).tolist()
    box = overlap(tuple(map(slice, *ends)), whole(shape))
    if box is None:
        is_cropped = editor.view.crop is not None
        raise InputError(f"This box lies outside the {'crop' if is_cropped else 'image'}.")
    if sum(length >= _SMALLEST_BOX for length in shape_of(box)) < min(len(shape), 2):
        raise InputError("Drag from one corner of the object to the opposite one.")
    number = edits.next_number(editor.contents, editor.view)
    scene.work.enclose(Patch.at(editor.shown, box, np.ones(shape_of(box), bool)), number)
    return number


def join(click: Click) -> None:
    _link(click, tracking.join, "the same cell", "the same cell")


def set_mother(click: Click) -> None:
    _link(click, tracking.set_mother, "her mother", "her daughter")


def cut(click: Click) -> None:
    tracking.cut(click.scene.editor, _clicked(click))


def _link(click: Click, action: Callable[..., None], earlier: str, later: str) -> None:
    """The first click goes one time point on, or back from a track's start. The second acts."""
    scene, selection, kept = click.scene, click.selection, _clicked(click)
    first, selection.first_click = selection.first_click, None
    tracks, view = Tracks(scene.editor.contents, scene.work.view), scene.work.view
    if first and first in tracks.members(first.number) and not first.is_at(view):
        action(scene.editor, first, kept)
        return
    if kept not in tracks.members(kept.number):
        raise InputError("Keep that object first (C).")
    [time], starts = view.time_point, tracks.members(kept.number)[0] is kept
    goes_back = (starts and time > 0) or time + 1 == view.sizes("time")[0]
    selection.first_click = kept
    scene.go_to_time_of(view.to_full((time + (-1 if goes_back else 1), *[0] * len(view.shape))))
    scene.status.say(f"Now click {earlier if goes_back else later}, here or at another time point.")


def _clicked(click: Click) -> KeptObject:
    if (kept := click.selection.object_at(click.position, click.direction)) is None:
        raise InputError(_NO_OBJECT)
    return kept


def make_finer(click: Click) -> None:
    work = click.scene.work
    if (pixel := _pixel_in_region(click)) is not None:
        (work.merge_region if click.is_shifted else work.split_region)(pixel)


def make_coarser(click: Click) -> None:
    make_finer(click._replace(is_shifted=not click.is_shifted))


def take_region(click: Click) -> None:
    if (pointed := click.scene.pointed) is not None:
        keeping.keep_region(click.scene.editor, *pointed, pointed[1].first)
    elif (pixel := _pixel_in_region(click)) is not None:
        click.scene.work.keep_region(pixel)


def _pixel_in_region(click: Click) -> tuple[int, ...] | None:
    """The pixel that was clicked, if it lies in a region of the cut."""
    scene = click.scene
    if scene.viewer.dims.ndisplay == 3:
        raise InputError("Switch to the 2D view to click on regions.")
    cut, pixel = scene.cut, scene.placement.pixel_at(click.position)
    return pixel if cut is not None and pixel is not None and cut.hierarchy.leaves[pixel] else None
