"""An object belongs to one time point, also after an axis has become time or has ceased to be."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product

from napari_hws.core.boxes import relative
from napari_hws.image.view import View
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject, joined_if_near

Objects = tuple[KeptObject, ...]


def regrouping(view: View, *, may_join: bool) -> Callable[[Contents], Contents]:
    """A function that parts the objects of any contents by the view's time points.

    If it `may_join`, those of one time point with the same number, name and class become one
    again. It remembers its answers, so that the steps of a history go on sharing their objects.
    """
    time = view.axes("time")

    @cache
    def parted(kept: KeptObject) -> Objects:
        if all(kept.mask.shape[axis] == 1 for axis in time):
            return (kept,)
        spans = (
            [slice(at, at + 1) for at in range(part.start, part.stop)] if axis in time else [part]
            for axis, part in enumerate(kept.box)
        )
        # The strokes of the whole would paint on the other time points too.
        whole = replace(kept, strokes=(), is_corrected=kept.is_by_hand)
        pieces = (whole.trimmed(box, kept.mask[relative(box, kept.box)]) for box in product(*spans))
        return tuple(filter(None, pieces))

    @cache
    def joined(pieces: Objects) -> list[KeptObject]:
        strokes = tuple(dict.fromkeys(stroke for one in pieces for stroke in one.strokes))
        is_corrected = any(one.is_corrected for one in pieces)
        first = replace(pieces[0], strokes=strokes, is_corrected=is_corrected)
        return joined_if_near([first, *pieces[1:]])

    @cache
    def regrouped(objects: Objects) -> Objects:
        groups: dict[object, list[KeptObject]] = {}
        for one in (piece for kept in objects for piece in parted(kept)):
            key = one.number, one.name, one.class_key, *(one.corner[axis] for axis in time)
            groups.setdefault(key if may_join else one, []).append(one)
        every = (joined(tuple(own)) if len(own) > 1 else own for own in groups.values())
        return tuple(one for own in every for one in own)

    @cache
    def regroup(contents: Contents) -> Contents:
        sets = {name: regrouped(own) for name, own in contents.sets.items()}
        objects = regrouped(contents.objects)
        reopened = {
            (marker, at if at is not None and len(at) == len(time) else None): one
            for (marker, at), one in contents.reopened.items()
        }
        if (objects, sets, reopened) == (contents.objects, contents.sets, contents.reopened):
            return contents
        return contents.changed(objects=objects, sets=sets, reopened=reopened)

    return regroup
