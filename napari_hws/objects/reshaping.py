"""Edits that give kept objects other pixels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from napari_hws.core import splitting, tidying
from napari_hws.core.arrays import Bools, Ints
from napari_hws.core.boxes import (
    absolute,
    grown,
    placed,
    shape_of,
    split_labels,
    whole,
)
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.markers import LAST_OBJECT
from napari_hws.core.progress import checkpoint
from napari_hws.core.weights import EdgeWeights
from napari_hws.image.size import is_huge
from napari_hws.image.view import View
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import (
    KeptObject,
    Patch,
    Stroke,
    gaps,
    joined,
    joined_object,
    near,
)

Pixels = tuple[Box, Bools]


def reshaped(kept: KeptObject, view: View, box: Box, mask: Bools) -> KeptObject | None:
    """An object with the pixels of a mask in a box of the picture, or None if it has none."""
    made = KeptObject.at(view, box, mask, kept.number, kept.name, kept.strokes, kept.class_key)
    return replace(made, is_corrected=kept.is_corrected).trimmed(made.box, made.mask)


def renumbered(kept: KeptObject, number: int) -> KeptObject:
    is_named = kept.name != edits.default_name(kept.number)
    name = kept.name if is_named else edits.default_name(number)
    return kept.of_class(
        kept.class_key, number=number, name=name, strokes=(), is_corrected=kept.is_by_hand
    )


def check_editable(kept: KeptObject, view: View) -> None:
    """Refuse an object that the picture does not show whole and pixel for pixel."""
    edits.check_whole(kept, view)
    if kept.grid != view.grid:
        raise InputError(f"Go to the level that {edits.called([kept])} was made on first.")


def erase(contents: Contents, objects: Iterable[KeptObject], pixels: Patch) -> Contents:
    """Take pixels from some objects. One that has none left is deleted."""
    rests = ((one, one.without(pixels)) for one in objects)
    changes = {
        one: rest and replace(rest, is_corrected=True) for one, rest in rests if rest is not one
    }
    return edits.exchange(contents, changes) if changes else contents


def draw(contents: Contents, drawn: KeptObject, view: View) -> Contents:
    """Give pixels to the object with their number, which is made if need be."""
    if drawn.number > LAST_OBJECT:
        raise InputError(f"An object's number is at most {LAST_OBJECT}.")
    own = next((o for o in contents.objects if o.number == drawn.number and o.is_at(view)), None)
    close = compress(contents.objects, gaps(contents.objects, drawn.grid, drawn.box) < 0)
    contents = erase(contents, (one for one in close if one is not own), drawn)
    if own is None:
        new = replace(drawn, name=edits.default_name(drawn.number), is_corrected=True)
        return edits.add(contents, [new], view)
    if drawn.without(own) is None:
        return contents
    if own.grid > drawn.grid:  # a fine object does not become coarse
        box, mask = drawn.sampled(own.grid, whole(own.grid)) or (own.box, own.mask)
        drawn = replace(drawn, grid=own.grid).trimmed(box, mask) or own
    return edits.exchange(contents, {own: replace(joined_object([own, drawn]), is_corrected=True)})


def with_loops_filled(line: Patch, owner: Patch | None, objects: Sequence[KeptObject]) -> Patch:
    """A line in a plane, with the free pixels that it encloses, alone or together with its owner.

    The owner's earlier holes stay, unless the line goes right around them.
    """
    if line.mask.squeeze().ndim != 2:
        return line

    def filled(mask: Bools) -> Bools:
        return tidying.TIDYINGS["holes"](mask.squeeze(), (1, 1)).reshape(mask.shape)

    inside = filled(line.mask)
    if owner is not None and (shared := owner.sampled(line.grid, line.box)):
        own = placed(shared[1], shared[0], line.box)
        inside = inside | (filled(line.mask | own) & ~filled(own))
    enclosed = KeptObject(line.grid, line.corner, inside & ~line.mask, 0, "")
    return joined([line, *edits.less([enclosed], objects)])


def split(
    objects: Sequence[KeptObject],
    strokes: Sequence[Patch],
    view: View,
    weights: EdgeWeights,
    spacing: Sequence[float],
) -> dict[KeptObject, list[KeptObject]]:
    """Split each object that one line divides, or one object with a stroke in each part."""
    splits = {}
    for kept in objects:
        box, mask = _with_margin(kept, view, 1)
        marks, contours = (
            [_within(one, view, box) for one in strokes],
            splitting.contours_in(weights, box),
        )
        if len(marks) == 1:
            labels = splitting.split_at_line(mask, marks[0], contours)
        else:
            seeds = np.zeros(mask.shape, np.int32)
            for number, mark in enumerate(marks, 1):
                seeds[mark & mask] = number
            labels = splitting.split_at_seeds(mask, seeds, contours, spacing)
        if labels is not None and len(parts := _parts(kept, view, box, labels)) > 1:
            splits[kept] = parts
    if not splits:
        raise InputError(
            "That does not divide an object. Draw right across, or click in each part."
        )
    return splits


def with_parts(
    contents: Contents, splits: Mapping[KeptObject, list[KeptObject]]
) -> tuple[Contents, list[KeptObject]]:
    """Contents in which each object is its first part, and the others have new numbers."""
    free = edits.free_numbers(contents, None)
    added = [
        replace(part, number=(number := next(free)), name=edits.default_name(number))
        for parts in splits.values()
        for part in parts[1:]
    ]
    contents = edits.exchange(contents, {kept: parts[0] for kept, parts in splits.items()})
    firsts = [parts[0] for parts in splits.values()]
    return contents.changed(objects=(*contents.objects, *added)), firsts + added


def tidied(
    chosen: Sequence[KeptObject],
    every: Sequence[KeptObject],
    view: View,
    what: str,
    spacing: Sequence[float],
) -> tuple[dict[KeptObject, KeptObject | None], int]:
    """The tidied form of each object that changes, and the number that the view cuts off."""
    n_left = 0
    changes, gains = dict[KeptObject, KeptObject | None](), list[KeptObject]()
    taken = cache(lambda grid: LazyLabels(view.on_grid(grid), every, all_times=True))
    for done, kept in enumerate(chosen):
        checkpoint(fraction=done / len(chosen))
        own = replace(view, time_point=tuple(kept.corner[axis] for axis in view.axes("time")))
        own = own.on_grid(kept.grid) if is_huge(view) else own
        try:
            box, mask = _with_margin(kept, own, tidying.TIDY_MARGIN)
        except InputError:
            n_left += 1
            continue
        steps = np.multiply(spacing, own.of_space(own.factors / view.factors)).tolist()
        new = tidying.TIDYINGS[what](mask, steps)
        if (new & ~mask).any():
            new &= mask | (taken(own.grid).read_at(own.time_point, box) == 0)
            for other in near(gains, own, box):
                new &= mask | ~_within(other, own, box)
        if new.any() and (new != mask).any():
            changes[kept] = changed = reshaped(kept, own, box, new)
            gains += [changed] if changed and (new & ~mask).any() else []
    return changes, n_left


def _with_margin(kept: KeptObject, view: View, margin: int) -> Pixels:
    check_editable(kept, view)
    _, box, mask = next(kept.pieces(view))
    around = grown(box, margin, view.shape)
    return around, placed(mask, box, around)


def _within(pixels: Patch, view: View, box: Box) -> Bools:
    """The mask of a tool's stroke, which may be on any grid, within a box of the picture."""
    patch = (
        pixels if pixels.grid < view.grid else Stroke(pixels.grid, pixels.corner, pixels.mask, 1)
    )
    mask = np.zeros(shape_of(box), bool)
    for at, own, part in patch.pieces(view.within(absolute(box, view.space_window))):
        mask[own] |= part & (at == view.time_point)
    return mask


def _parts(kept: KeptObject, view: View, box: Box, labels: Ints) -> list[KeptObject]:
    """An object's parts, the largest first. They get no strokes, which would bring back all."""
    pieces = sorted(split_labels(labels, box), key=lambda piece: -np.count_nonzero(piece[2]))
    return [
        KeptObject.at(view, own, mask, kept.number, kept.name, (), kept.class_key, True)
        for _, own, mask in pieces
    ]
