"""The edits of strokes and objects, each as a function from contents to new contents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, compress, count, filterfalse, groupby
from math import prod
from numbers import Integral
from operator import attrgetter
from typing import Any

import numpy as np

from napari_hws.core.arrays import Bools, numeric
from napari_hws.core.boxes import (
    absolute,
    bounding_box,
    by_tile,
    grown,
    overlap,
    placed,
    shape_of,
    size_of,
    split_labels,
    whole,
)
from napari_hws.core.distance import distance_transform
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.cuts import Region
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT, LAST_OBJECT
from napari_hws.image.size import is_huge
from napari_hws.image.view import TimePoint, View
from napari_hws.objects.history import Contents, Reopened
from napari_hws.objects.patches import (
    JOINED_PIXELS,
    KeptObject,
    Patch,
    Stroke,
    check_size,
    gaps,
    joined,
    joined_if_near,
    joined_object,
    near,
)

#: An object that is reopened gets back at most this many of the strokes around it, the nearest.
MAX_STROKES_AROUND = 64


def selected(shape: tuple[int, ...], where: Any, marker: Any) -> list[tuple[Box, Bools, Any]]:
    """What `picture[where] = marker` sets: a box, a mask in it, and one marker or a box of them.

    Pixels that lie far apart come as several such pieces.
    """
    values, pieces = checked_markers(marker), []
    try:
        is_mask = hasattr(where, "shape") and np.asarray(where).dtype == bool
        if is_mask and where.shape == shape and not values.ndim:
            where = np.asarray(where)
            box = bounding_box(where)
            return [(box, where[box].copy(), values)] if box else []
        along = [axis[where] for axis in _coordinates(shape)]
        if along[0].size and 0 in along[0].strides and not values.ndim:
            ends = [one[tuple(slice(None if n else 1) for n in one.strides)] for one in along]
            box = tuple(slice(int(one.min()), int(one.max()) + 1) for one in ends)
            if along[0].size == size_of(box):  # plain slices
                check_size(box if values else ())
                mask = np.broadcast_to(True, shape_of(box))
                return [(box, mask.copy() if values else mask, values)]
        check_size(whole(along[0].shape))
        for box, chosen in by_tile(along, JOINED_PIXELS):
            index = tuple(one[chosen] - part.start for one, part in zip(along, box, strict=True))
            mask, painted = np.zeros(shape_of(box), bool), np.zeros(shape_of(box), np.int32)
            mask[index] = True
            if values.ndim:
                painted[index] = np.broadcast_to(values, along[0].shape)[chosen]
            pieces.append((box, mask, painted if values.ndim else values))
    except InputError:
        raise
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"Cannot paint there on a picture of shape {shape}: {error}") from error
    return pieces


@lru_cache(8)
def _coordinates(shape: tuple[int, ...]) -> list[np.ndarray]:
    """Each pixel's place along each axis. Indexing these costs only as much as is selected."""
    return [np.broadcast_to(axis, shape) for axis in np.indices(shape, sparse=True)]


def patch_at(view: View, where: Any) -> Patch | None:
    """The pixels that `where` selects in a view's picture, if any. It may be a patch already."""
    if isinstance(where, Patch):
        return where
    pieces = [Patch.at(view, box, mask) for box, mask, _ in selected(view.shape, where, 1)]
    return joined(pieces) if len(pieces) > 1 else next(iter(pieces), None)


def checked_markers(markers: Any) -> np.ndarray:
    values = numeric(markers, "marker")
    wrong = values[values % 1 != 0] if values.dtype.kind == "f" else values.flat[:0]
    ends = values.min(initial=0).item(), values.max(initial=0).item()
    for value in (*wrong[:1].tolist(), *ends):
        if values.dtype == bool or not 0 <= value <= LAST_OBJECT or value % 1:
            raise InputError(
                f"Markers are whole numbers from 0 to {LAST_OBJECT} (0 unmarked or erased, "
                f"1 background, 2 and up objects), but one is {value}."
            )
    return values if values.dtype.kind in "iu" else values.astype(np.int32)


def paint(contents: Contents, view: View, box: Box, mask: Bools, markers: Any) -> Contents:
    """Paint a mask within a box of the picture, with one marker or with an array for the box."""
    if np.ndim(markers):
        parts = list(split_labels(np.where(mask, markers, 0), box))
        kind = "seed" if len(parts) > 1 else "stroke"
        added = [Stroke.at(view, at, own, number, kind) for number, at, own in parts]
        mask = mask & (markers == 0)
    elif markers:
        return contents.changed(
            strokes=(*contents.strokes, Stroke.at(view, box, mask, int(markers)))
        )
    else:
        added = []
    strokes = (
        _erased(contents.strokes, view, box, mask)
        if mask.flat[0] or mask.any()
        else contents.strokes
    )
    strokes += tuple(added)
    return contents if strokes == contents.strokes else contents.changed(strokes=strokes)


def enclose(contents: Contents, around: Patch, marker: int) -> Contents:
    """Add a box around an object."""
    stroke = Stroke(around.grid, around.corner, np.ones(around.mask.shape, bool), marker, "box")
    return contents.changed(strokes=(*contents.strokes, stroke))


def fuse(contents: Contents, earlier: Contents) -> Contents:
    """Make one stroke of the pieces that a drag has added to the `earlier` contents."""
    n = len(earlier.strokes)
    if contents.strokes[:n] != earlier.strokes:
        return contents
    runs = groupby(contents.strokes[n:], lambda one: (one.number, one.grid, one.kind))
    fused = (stroke for _, run in runs for stroke in joined_if_near(list(run)))
    return contents.changed(strokes=(*earlier.strokes, *fused))


def split_strokes(contents: Contents, view: View) -> tuple[tuple[Stroke, ...], Contents]:
    """The strokes in the view's picture, and the contents without them."""
    picture = _in_all_channels(view, whole(view.shape), np.True_)
    inside: list[Stroke | None] = []
    outside: list[Stroke | None] = []
    for stroke in contents.strokes:
        is_inside = stroke.grid == view.grid and overlap(stroke.box, picture.box) == stroke.box
        inside.append(stroke if is_inside else stroke.within(picture))
        is_used_up = is_inside or (inside[-1] is not None and not stroke.is_paint)
        outside.append(None if is_used_up else stroke.without(picture))
    painted = _present(inside)
    return painted, contents.changed(strokes=_present(outside)) if painted else contents


def free_numbers(contents: Contents, view: View | None) -> Iterator[int]:
    """Unused numbers, from above the highest in use. Strokes count only at a view's time point."""
    strokes = contents.strokes
    if view is not None and view.time_point:
        strokes = tuple(near(strokes, view.uncropped))
    used = {BACKGROUND, *(number for number, _ in contents.reopened), *contents.lineage.mothers}
    used.update([stroke.number for stroke in strokes], [kept.number for kept in contents.objects])
    return chain(
        range(max(used) + 1, LAST_OBJECT + 1), (n for n in count(BACKGROUND) if n not in used)
    )


def next_number(contents: Contents, view: View) -> int:
    return next(free_numbers(contents, view))


def objects_of(
    contents: Contents, view: View, result: Sequence[KeptObject], class_key: str
) -> list[KeptObject]:
    """Give the objects of a result their numbers, names, classes and strokes.

    An object whose marker is the number of a kept object gets a free number. So do the further
    pieces of an object, if they lie too far apart for one mask.
    """
    strokes, _ = split_strokes(contents, view)
    groups = groupby(sorted(result, key=attrgetter("number")), attrgetter("number"))
    pieces = {marker: joined_if_near(list(group)) for marker, group in groups}
    taken = {one.number for one in contents.objects if one.number in pieces and one.is_at(view)}
    free = free_numbers(contents, view)
    numbers = {marker: next(free) for marker in pieces if marker in taken}
    strokes = _renumbered(tuple(stroke for stroke in strokes if stroke.is_paint), numbers)
    objects = []
    for marker, (found, *far) in pieces.items():
        number = numbers.get(marker, marker)
        earlier = (contents.reopened.get((number, at)) for at in (view.time_point, None))
        name, old, key = next(filter(None, earlier), (default_name(number), number, class_key))
        kept = replace(found, number=number, name=name, strokes=strokes, class_key=key)
        if old != number and not any(o.number == old and o.is_at(view) for o in contents.objects):
            kept = replace(kept, number=old, strokes=(), is_corrected=True)
        objects.append(kept)
        for one, new in zip(far, free, strict=False):
            objects.append(replace(one, number=new, name=default_name(new), class_key=key))
    return objects


def add(contents: Contents, objects: Sequence[KeptObject], view: View) -> Contents:
    done = {(kept.number, at) for kept in objects for at in (view.time_point, None)}
    reopened = {
        (marker, at): one
        for (marker, at), one in contents.reopened.items()
        if done.isdisjoint([(marker, at), (one.number, at)])
    }
    return contents.changed(objects=(*contents.objects, *objects), reopened=reopened)


def keep(contents: Contents, objects: Sequence[KeptObject], view: View) -> Contents:
    """Add the objects that the strokes in the view's picture gave, and clear those strokes."""
    return add(split_strokes(contents, view)[1], objects, view)


def exchange(contents: Contents, changes: Mapping[KeptObject, KeptObject | None]) -> Contents:
    """Put objects in the place of others. None deletes one."""
    return contents.changed(objects=_present(changes.get(one, one) for one in contents.objects))


def delete(contents: Contents, objects: Sequence[KeptObject], view: View) -> Contents:
    """Delete objects, and `remember` them.

    To delete several that are all in a picture is to begin anew there, which forgets them.
    """
    rest = remember(exchange(contents, dict.fromkeys(objects)), objects)
    if len(objects) == 1:
        return rest
    deleted, times = rest.deleted[rest.set_name], view.axes("time")

    def time_of(one: KeptObject) -> TimePoint:
        return tuple(one.corner[axis] for axis in times)

    emptied = set(map(time_of, objects)) - set(map(time_of, rest.objects)) - {view.time_point}
    here = set() if near(rest.objects, view) else set(near(deleted, view))
    others = tuple(one for one in deleted if one not in here and time_of(one) not in emptied)
    return rest.changed(deleted={**rest.deleted, rest.set_name: others})


def remember(contents: Contents, gone: Iterable[KeptObject]) -> Contents:
    """Note deleted objects as false, so that no search brings them back.

    One that the user painted is no false object, but a bad outline of a true one.
    """
    false = (one.of_class("") for one in gone if not one.strokes)
    deleted = (*contents.deleted.get(contents.set_name, ()), *false)
    return contents.changed(deleted={**contents.deleted, contents.set_name: deleted})


def approved(objects: Iterable[KeptObject]) -> dict[KeptObject, KeptObject]:
    """For `exchange`: copies of those that were only found, which no search will replace."""
    return {one: one.of_class(one.class_key, doubt=None) for one in objects if one.is_as_found}


def merge(contents: Contents, objects: Sequence[KeptObject]) -> Contents:
    """Make objects one, with the number, the name and the class of the first."""
    first, *others = objects
    merged = joined_object(list(objects))
    strokes = [
        stroke
        for one in (objects if first.number >= FIRST_OBJECT else ())
        for stroke in _renumbered(_strokes_of(one, merged), {one.number: first.number})
    ]
    merged = replace(merged, strokes=tuple(strokes), is_corrected=True)
    return exchange(contents, {first: merged, **dict.fromkeys(others)})


def reopen(contents: Contents, kept: KeptObject, view: View, method: str) -> Contents:
    """Turn an object back into its strokes, and its outline for the refined method to edit.

    An object that has no stroke gets a dab in its middle, or for Algorithm 1 is painted all over.
    """
    contents, earlier = (
        exchange(contents, {kept: None}),
        Reopened(kept.name, kept.number, kept.class_key),
    )
    if kept.number < FIRST_OBJECT:
        kept = replace(kept, number=next_number(contents, view))
    view = view.on_grid(min(kept.grid, view.grid)) if is_huge(view) else view
    strokes, (_, box, mask) = _strokes_of(kept), next(kept.pieces(view))
    if not any(stroke.number == kept.number for stroke in strokes):
        from scipy.ndimage import binary_dilation

        if method == "refined":
            depths = distance_transform(~np.pad(mask, 1), [1] * mask.ndim)
            pixel = np.subtract(np.unravel_index(depths.argmax(), depths.shape), 1).tolist()
            dab = absolute(tuple(slice(at, at + 1) for at in pixel), box)
            strokes += (Stroke.at(view, dab, np.ones(shape_of(dab), bool), kept.number),)
        else:
            around = grown(box, 1, view.shape)
            ring = Stroke.at(view, around, binary_dilation(placed(mask, box, around)), BACKGROUND)
            strokes = (ring, Stroke.at(view, box, mask, kept.number))
    outline = Stroke(kept.grid, kept.corner, kept.mask, kept.number, "outline")
    strokes = (*(replace(stroke, kind="exact") for stroke in strokes), outline)
    return contents.changed(
        strokes=contents.strokes + strokes,
        reopened={**contents.reopened, (kept.number, view.time_point): earlier},
    )


def region_of(tree: Hierarchy, region: Region, leaf: int, view: View) -> KeptObject:
    """A region around a leaf, with markers from which it comes back.

    One pixel inside and one in the region that it merges with next leave Algorithm 1 no other
    choice. A further one on each side of the image that it touches keeps the border away.
    """

    def dab(mask: Bools, marker: int, origin: Box) -> Stroke:
        found = np.flatnonzero(mask)
        pixel = np.unravel_index(found[len(found) // 2], mask.shape)
        box = absolute(tuple(slice(at, at + 1) for at in pixel), origin)
        return Stroke.at(view, box, np.ones((1,) * mask.ndim, bool), marker)

    leaves, levels = tree.leaves, tree.join_levels
    inside, everywhere = (leaves >= region.first) & (leaves <= region.last), whole(leaves.shape)
    strokes = [dab(leaves == leaf, FIRST_OBJECT, everywhere)]
    for axis, size in enumerate(leaves.shape):
        for end in {0, size - 1}:
            side = (*everywhere[:axis], slice(end, end + 1), *everywhere[axis + 1 :])
            if inside[side].any():
                strokes.append(dab(inside[side], FIRST_OBJECT, side))
    before, after = levels[region.first - 1], levels[region.last]
    if min(before, after) < np.inf:
        neighbour = region.first - 1 if before <= after else region.last + 1
        strokes.append(dab(leaves == neighbour, BACKGROUND, everywhere))
    box = bounding_box(inside) or everywhere
    return KeptObject.at(view, box, inside[box].copy(), FIRST_OBJECT, "", tuple(strokes))


def add_rest(contents: Contents, region: KeptObject, view: View) -> Contents:
    """Keep the part of a region that is not kept yet, under the next number."""
    if not (rests := less([region], contents.objects)):
        raise InputError("This region is kept already.")
    [rest], number = rests, next_number(contents, view)
    strokes = _renumbered(region.strokes, {region.number: number})
    return add(
        contents, [replace(rest, number=number, name=default_name(number), strokes=strokes)], view
    )


def check_whole(kept: KeptObject, view: View) -> None:
    """Refuse an object that the view does not show whole, since an edit would lose the rest."""
    view = view.on_grid(min(kept.grid, view.grid))
    box = kept.box_on(view.grid)
    if any(kept.mask.shape[axis] > 1 for axis in view.axes("channel")):
        raise InputError(f"Give the axes the roles that {called([kept])} was made with first.")
    if overlap(box, view.window) != box:
        raise InputError(f"Widen the crop first: it cuts off {called([kept])}.")
    if not any(mask.any() for at, _, mask in kept.pieces(view) if at == view.time_point):
        raise InputError(f"Go to the time point and the level of {called([kept])} first.")


def markers_beyond_crop(contents: Contents, view: View) -> set[tuple[int, TimePoint]]:
    """The marker and the time point of each object that has a stroke outside the crop."""
    corner = tuple(part.start for part in view.window)
    crop = Patch(view.grid, corner, np.broadcast_to(True, shape_of(view.window)))
    strokes = (one for one in contents.strokes if view.crop and one.number >= FIRST_OBJECT)
    rests = filter(None, (one.without(crop) for one in strokes))
    return {(one.number, at) for one in rests for at, _, _ in one.pieces(view.uncropped)}


def check_not_only_boxed(contents: Contents, view: View) -> None:
    """Refuse an object at the view's time point that has a box and no paint."""
    strokes = [one for one in contents.strokes if one.is_at(view)]
    painted = {one.number for one in strokes if one.is_paint}
    for one in strokes:
        if one.kind == "box" and one.number not in painted:
            raise InputError(
                f"Object {one.number} is only a box, which Algorithm 1 cannot use. Paint on it, "
                "or switch to the Refined method."
            )


def find(objects: Sequence[KeptObject], wanted: Iterable[Any], view: View) -> list[KeptObject]:
    """The objects that a user means: each by itself, or by its number at the view's time point."""
    shown = near(objects, view.uncropped) if view.time_point else objects
    known: dict[Any, KeptObject] = {one.number: one for one in reversed(shown)}
    known |= zip(objects, objects, strict=True)
    for one in (wanted := list(wanted)):
        if not isinstance(one, KeptObject | Integral) or one not in known:
            where = " at this time point" if view.time_point else ""
            raise InputError(f"There is no kept object {getattr(one, 'number', one)}{where}.")
    return [known[one] for one in wanted]


def objects_under(objects: Sequence[KeptObject], pixels: Patch) -> list[KeptObject]:
    """The objects that some pixels touch, with the one that they cover most first."""
    close = compress(objects, gaps(objects, pixels.grid, pixels.box) < 0)
    shared = {one: pixels.within(one) or one.within(pixels) for one in close}
    areas = {one: part.n_pixels / prod(part.grid) for one, part in shared.items() if part}
    return sorted(areas, key=lambda one: (-areas[one], one.number))


def less(objects: Iterable[KeptObject], others: Sequence[KeptObject]) -> list[KeptObject]:
    """What is left of some objects without the pixels of others."""
    rests = []
    for one in objects:
        rest: KeptObject | None = one
        for other in compress(others, gaps(others, one.grid, one.box) < 0):
            rest = rest and rest.without(other)
        rests.append(rest)
    return list(filter(None, rests))


def default_name(number: int) -> str:
    return f"object {number}"


def called(objects: Sequence[KeptObject]) -> str:
    """What a message calls some objects: the name of one, or else their number."""
    return f'"{objects[0].name}"' if len(objects) == 1 else f"{len(objects):,} objects"


def _erased(strokes: tuple[Stroke, ...], view: View, box: Box, mask: Bools) -> tuple[Stroke, ...]:
    """Take the pixels of a mask out of the strokes.

    An outline is removed with its object's last paint, and a box only if all of it is erased.
    """
    eraser, rest = _in_all_channels(view, box, mask), dict[Stroke, tuple[Stroke, ...]]()
    touched = near(strokes, view, box)
    for stroke in filter(attrgetter("is_paint"), touched):
        bands = stroke.bands()
        if (left := _present(band.without(eraser) for band in bands)) != tuple(bands):
            rest[stroke] = left
    for stroke in filterfalse(attrgetter("is_paint"), touched):
        own = (one for one in strokes if one.number == stroke.number and one.is_at(view))
        has_paint = any(one.is_paint and rest.get(one, True) for one in own)
        if stroke.without(eraser) is None if stroke.kind == "box" else not has_paint:
            rest[stroke] = ()
    return tuple([part for stroke in strokes for part in rest.get(stroke, (stroke,))])


def _strokes_of(kept: KeptObject, partner: KeptObject | None = None) -> tuple[Stroke, ...]:
    """The strokes that bring an object back: its own inside it, and others as background around."""
    strokes = kept.strokes
    is_own = np.array([stroke.number == kept.number for stroke in strokes], bool)
    if np.count_nonzero(~is_own) > MAX_STROKES_AROUND:  # such as the seeds of all other nuclei
        distances = np.where(is_own, np.inf, gaps(strokes, kept.grid, kept.box))
        around = [strokes[index] for index in np.argsort(distances)[:MAX_STROKES_AROUND]]
        levels = groupby(sorted(around, key=lambda one: one.grid), lambda one: one.grid)
        others = (one for _, some in levels for one in joined_if_near(list(some)))
        strokes = (*others, *compress(strokes, is_own))
    parts = []
    for stroke in strokes:
        if stroke.number == kept.number:
            parts.append(stroke.within(kept))
        else:
            rest = replace(stroke, number=BACKGROUND).without(kept)
            parts.append(rest.without(partner) if rest and partner else rest)
    return _present(parts)


def _renumbered(strokes: tuple[Stroke, ...], numbers: dict[int, int]) -> tuple[Stroke, ...]:
    return tuple(
        replace(s, number=numbers[s.number]) if s.number in numbers else s for s in strokes
    )


def _in_all_channels(view: View, box: Box, mask: Any) -> Patch:
    """A mask on the picture, in every channel: strokes lie along any axis that was once space."""
    patch = Patch.at(view, box, np.broadcast_to(mask, shape_of(box)))
    sizes = zip(view.roles, view.grid, patch.mask.shape, strict=True)
    shape = [whole_axis if role == "channel" else own for role, whole_axis, own in sizes]
    return replace(patch, mask=np.broadcast_to(patch.mask, shape))


def _present(patches: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(patch for patch in patches if patch is not None)
