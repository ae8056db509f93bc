"""Makes kept objects of another tool's labels or outlines."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, product
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_hws.core.boxes import overlap, relative, shape_of, split_labels, tiles, whole
from napari_hws.core.errors import InputError
from napari_hws.core.markers import LAST_OBJECT
from napari_hws.core.memory import check_room
from napari_hws.core.progress import checkpoint
from napari_hws.image.raster import TILE_PIXELS, Raster
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.io.file_names import OUTLINES
from napari_hws.io.outlines.reading import read_shapes
from napari_hws.io.outlines.shapes import Canvas, Identity, Shape
from napari_hws.io.readers.overlays import read_objects
from napari_hws.objects import edits
from napari_hws.objects.classes import ObjectClass, new_class, united
from napari_hws.objects.history import Contents
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject, joined
from napari_hws.objects.reshaping import renumbered, reshaped

#: Objects are sorted into tiles with this side, to find those that overlap.
_TILE_SIDE = 128
#: The bytes for each pixel that it takes to tell the pieces of a mask apart.
_PIECE_BYTES = 16
#: An imported label is left out if kept objects leave no more than this share of it free.
SLIVER = 0.3


class Incoming(NamedTuple):
    """The objects of a file or a layer, by the name of their set. "" is the set in use."""

    sets: dict[str, list[KeptObject]]
    classes: tuple[ObjectClass, ...] = ()
    n_overlapping: int = 0  # those that gave up pixels to smaller ones of the same file
    n_empty: int = 0  # points, lines and boxes, which have no pixels


def read_file(path: Path, source: Source, class_key: str) -> Incoming:
    """The objects of a label image, a mask, or a file of outlines."""
    if path.suffix.lower() in OUTLINES:
        return _of_shapes(read_shapes(path, canvas_of(source)), source.view)
    pixels, are_pieces = read_objects(path)
    labels = Raster.of("labels", pixels)
    return Incoming({"": objects_in(labels, source.view, class_key, by_pieces=are_pieces)})


def added(contents: Contents, new: Incoming, view: View) -> tuple[Contents, list[KeptObject], int]:
    """The contents with those objects that fit in, those objects, and how many had to change."""
    classes, keys = united(contents.classes, new.classes)
    result, objects, n_changed = contents.changed(classes=classes), list[KeptObject](), 0
    for name, own in new.sets.items():
        result = result.in_set(name or contents.set_name)
        own = [one.of_class(keys.get(one.class_key, one.class_key)) for one in own]
        own, n = fitted(result, own, view)
        if lineage := result.lineages.get(result.set_name):  # a deleted track's number is none
            gone = {one.number for one in own} - {one.number for one in result.objects}
            result = result.with_lineage(lineage.without(gone))
        result = result.changed(objects=(*result.objects, *own))
        objects, n_changed = objects + own, n_changed + n
    return result.in_set(contents.set_name), objects, n_changed


def canvas_of(source: Source) -> Canvas:
    """The image, as the formats of outlines see it."""
    view, location = source.seen(level=0, crop=None).view, source.image.location
    check_one_time_axis(view)
    counts = prod(view.sizes("time")), prod(view.shape[:-2]), prod(view.sizes("channel"))
    return Canvas(view.shape[-2:], *counts, location.title(0) if location else "")


def check_one_time_axis(view: View) -> None:
    if len(view.time_point) > 1:
        raise InputError("COCO, ROIs and GeoJSON hold one axis of time. Use a label image instead.")


def objects_in(
    labels: Raster, view: View, class_key: str, *, by_pieces: bool = False
) -> list[KeptObject]:
    """The objects of a label image. One without the time axes is of the view's time point.

    With `by_pieces`, each connected piece of one value is an object, numbered from 1.
    """
    places = (replace(view, level=0, crop=None), view.uncropped, view)
    fitting = (
        one
        for one in places
        if (own := one.of_other(labels.shapes[0], False)) and (own.crop or one is view)
    )
    if labels.rgb or (place := next(fitting, None)) is None:
        wanted = tuple(view.full_shape[axis] for axis in sorted(view.axes("time", "space")))
        raise InputError(f"The labels have shape {labels.shapes[0]}, but the image has {wanted}.")
    is_movie, objects = labels.under(place)[0].time_point, list[KeptObject]()
    for own in place.each_time_point() if is_movie else [place]:
        checkpoint()
        its_view, data = labels.under(own)
        pieces: dict[int, list[KeptObject]] = {}
        for tile in [whole(own.shape)] if by_pieces else tiles(whole(own.shape), TILE_PIXELS):
            checkpoint()
            with labels.reading():
                values = replace(its_view, channels=(0,)).read(data, tile)[..., 0]
            numbers = _pieces(values) if by_pieces else _whole_numbers(values)
            for index, box, mask in split_labels(numbers, tile):
                number = index + by_pieces * len(objects)
                name = edits.default_name(number)
                found = KeptObject.at(own, box, mask, number, name, (), class_key)
                pieces.setdefault(number, []).append(found)
        objects += [joined(pieces[number]) for number in sorted(pieces)]
    return objects


def fitted(contents: Contents, new: list[KeptObject], view: View) -> tuple[list[KeptObject], int]:
    """Take from new objects the pixels and numbers that kept ones have. Count those changed."""
    if not (contents.objects and new):
        return new, 0
    time, fits = view.axes("time"), list[KeptObject | None]()

    def key(kept: KeptObject) -> tuple[int, ...]:
        return kept.number, *(kept.corner[axis] for axis in time)

    used = set(map(key, contents.objects))
    free = edits.free_numbers(contents.changed(objects=(*contents.objects, *new)), None)
    numbers = dict(zip(sorted({one.number for one in new if key(one) in used}), free, strict=False))
    taken = LazyLabels(
        view := view.uncropped.on_grid(new[0].grid), contents.objects, all_times=True
    )
    for kept in new:
        kept = renumbered(kept, numbers[kept.number]) if kept.number in numbers else kept
        at, box, mask = next(kept.pieces(view))
        free_part = mask & (taken.read_at(at, box) == 0)
        share, own = np.count_nonzero(free_part) / kept.n_pixels, replace(view, time_point=at)
        rest = reshaped(kept, own, box, free_part) if SLIVER < share < 1 else None
        fits.append(kept if share == 1 else rest)
    return list(filter(None, fits)), len(set(fits) - {None, *new})


def _of_shapes(shapes: Sequence[Shape], view: View) -> Incoming:
    """Shapes of one set, frame and number are one object. Any other gets a number of its own."""
    view = replace(view, level=0, crop=None)
    numbers = {n for one in shapes if (n := one.identity.number) and n <= LAST_OBJECT}
    free, classes = (n for n in count(1) if n not in numbers), dict[str, ObjectClass]()
    groups: dict[tuple[object, ...], list[KeptObject]] = defaultdict(list)
    for pixels, own, z, frame in shapes:
        if pixels is None:
            continue
        checkpoint()
        (box, mask), number = pixels, own.number if own.number in numbers else next(free)
        if len(view.shape) == 3:
            box = (slice(0, view.shape[0]) if z is None else slice(z, z + 1), *box)
            mask = np.broadcast_to(mask, shape_of(box)).copy()
        at = replace(view, time_point=(frame,)) if view.time_point and frame is not None else view
        name, key = own.name or edits.default_name(number), _class_key(classes, own)
        group = groups[own.set_name, at.time_point, number, name]
        group.append(KeptObject.at(at, box, mask, number, name, (), key))
    sets, seen = defaultdict[str, list[KeptObject]](list), set[object]()
    for (set_name, *place, _), parts in groups.items():
        kept = joined(parts)  # a copy that was made and renamed in another program is a new object
        sets[str(set_name)].append(
            renumbered(kept, next(free)) if (set_name, *place) in seen else kept
        )
        seen.add((set_name, *place))
    apart = {name: _without_overlaps(own, view) for name, own in sets.items()}
    n_whole = sum(len(set(own) & set(apart[name])) for name, own in sets.items())
    n_empty = sum(one.pixels is None for one in shapes)
    return Incoming(apart, tuple(classes.values()), len(groups) - n_whole, n_empty)


def _class_key(classes: dict[str, ObjectClass], own: Identity) -> str:
    """The key of a shape's class, which is added to the `classes` if it is new."""
    if own.class_name and own.class_name not in classes:
        classes[own.class_name] = new_class(list(classes.values()), own.class_name, own.colour)
    return classes[own.class_name].key if own.class_name else ""


def _without_overlaps(objects: Iterable[KeptObject], view: View) -> list[KeptObject]:
    """A pixel of several objects goes to the smallest, so that one inside another stays."""
    sides = [_TILE_SIDE if role == "space" else 1 for role in view.roles]
    smaller, rests = defaultdict[object, list[KeptObject]](list), list[KeptObject]()
    for one in sorted(objects, key=lambda one: one.n_pixels):
        checkpoint()
        spans = zip(one.box, sides, strict=True)
        own = list(product(*(range(a.start // n, (a.stop - 1) // n + 1) for a, n in spans)))
        mask = one.mask.copy()
        for other in {other for at in own for other in smaller[at]}:
            if both := overlap(one.box, other.box):
                mask[relative(both, one.box)] &= ~other.mask[relative(both, other.box)]
        is_whole = np.count_nonzero(mask) == one.n_pixels
        rests += filter(None, [one if is_whole else one.trimmed(one.box, mask)])
        for at in own:
            smaller[at].append(one)
    return sorted(rests, key=lambda one: one.number)


def _pieces(values: np.ndarray) -> np.ndarray:
    """A number for each connected piece of one value other than 0."""
    from skimage.measure import label  # it takes long to import

    check_room(values.shape, _PIECE_BYTES * values.size)
    return np.asarray(label(values))


def _whole_numbers(labels: np.ndarray) -> np.ndarray:
    is_whole = labels.dtype.kind in "biu" or (labels % 1 == 0).all()
    if not is_whole or labels.min() < 0 or labels.max() > LAST_OBJECT:
        raise InputError(f"Labels are whole numbers from 0 to {LAST_OBJECT:,}, and these are not.")
    return labels if labels.dtype.kind in "iu" else labels.astype(np.int32)
