"""Finds the objects of one picture, and fits them in among those that the user has."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from napari_hws.core.boxes import overlap, split_labels, whole
from napari_hws.core.errors import InputError
from napari_hws.image.picture import Picture
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, near
from napari_hws.objects.reshaping import renumbered
from napari_hws.objects.tracks import NEW
from napari_hws.segmentation.detection import Detection, Selection
from napari_hws.segmentation.growth import Growth
from napari_hws.segmentation.learning.model import network_of
from napari_hws.segmentation.set_recipe import SetRecipe

#: A found object is left out if kept objects cover more than this share of it.
SAME_OBJECT = 0.3
#: So is one that holds this share of a kept object, or of which deleted objects hold this share.
HELD_OBJECT = 0.5

COMMAND = "The command napari-hws detect finds those of a whole image of any size."

Objects = Sequence[KeptObject]


class Finds(NamedTuple):
    """What a search changes. An earlier find with the same pixels is neither new nor replaced."""

    new: list[KeptObject]
    replaced: set[KeptObject]
    n_deleted: int


def read_whole(source: Source) -> Picture:
    try:
        source.check_fits()
    except InputError as error:
        raise InputError(f"{error} {COMMAND}") from error
    return source.read()[0]


def seeds_for(recipe: SetRecipe, contents: Contents) -> tuple[KeptObject, ...]:
    """The objects that a set is grown around, or none if it is found by itself."""
    seeds = contents.sets.get(recipe.around or "", ())
    if recipe.around is not None and not seeds:
        raise InputError(
            f'The set "{recipe.around}" has no objects to grow around. Find those first.'
        )
    return seeds


def detection_in(
    picture: Picture, view: View, recipe: SetRecipe, seeds: Objects
) -> Detection | Growth:
    """The slow part of a search."""
    network = network_of(recipe.model)
    if recipe.around is None:
        return Detection(picture, recipe.diameter, network, with_doubts=True)
    return Growth(picture, _drawn(seeds, view), recipe.diameter, network, recipe.distance)


def objects_in(detection: Detection | Growth, selection: Selection, view: View) -> list[KeptObject]:
    """The selected objects. They are NEW, or have their seeds' numbers."""
    objects, doubts = [], detection.doubts(selection)
    for index, box, mask in split_labels(detection.labels(selection), whole(view.shape)):
        number = int(detection.numbers[index]) if isinstance(detection, Growth) else NEW
        facts = number, edits.default_name(number), (), "", False, doubts[index]
        objects.append(KeptObject.at(view, box, mask, *facts))
    return objects


def fitted_in(
    found: Objects,
    kept: Objects,
    deleted: Objects,
    view: View,
    gives_way: Callable[[KeptObject], bool],
) -> Finds:
    """The found objects less the kept and deleted ones. Earlier finds may give way."""

    def is_inside(one: KeptObject) -> bool:
        return one.grid == view.grid and overlap(one.box, view.window) == one.box

    kept = near(kept, view)
    earlier = {one for one in kept if one.is_as_found and is_inside(one) and gives_way(one)}
    staying = [one for one in kept if one not in earlier]
    taken, gone = _drawn(staying, view), _drawn(deleted, view)
    sizes = dict(
        zip(*np.unique(taken[taken > 0] if staying else [], return_counts=True), strict=True)
    )
    same, new, n_deleted = {_pixels(one): one for one in earlier}, list[KeptObject](), 0
    for one in found:
        _, box, mask = next(one.pieces(view))
        if staying and (under := taken[box][mask]).any():
            numbers, counts = np.unique(under[under > 0], return_counts=True)
            # What is left around a smaller outline of the same object would be a ring.
            is_ring = (counts > HELD_OBJECT * np.array([sizes[n] for n in numbers])).any()
            is_grown = (
                one.number != NEW
            )  # a cell that was painted may cover much of its neighbour's
            if is_ring or counts.sum() > (HELD_OBJECT if is_grown else SAME_OBJECT) * len(under):
                continue
            mask = mask & (taken[box] == 0)
            one = one.trimmed(one.box, mask.reshape(one.mask.shape)) or one
        if deleted and np.mean(gone[box][mask] > 0) > HELD_OBJECT:
            n_deleted += 1
        elif (twin := same.get(_pixels(one))) and one.number in (NEW, twin.number):
            del same[_pixels(one)]
        else:
            new.append(one)
    return Finds(new, set(same.values()), n_deleted)


def numbered(new: Objects, rest: Contents, view: View, class_key: str) -> list[KeptObject]:
    """New objects with a class, under their seeds' numbers where those are free."""
    times = view.axes("time")

    def place(one: KeptObject) -> tuple[int, ...]:
        return one.number, *(one.corner[axis] for axis in times)

    used = set(map(place, rest.objects)) if any(one.number != NEW for one in new) else set()
    free = edits.free_numbers(rest.changed(objects=(*rest.objects, *new)), None)
    own = (
        renumbered(one, next(free)) if one.number == NEW or place(one) in used else one
        for one in new
    )
    return [one.of_class(class_key) for one in own]


def _drawn(objects: Iterable[KeptObject], view: View) -> np.ndarray:
    labels = LabelArray(view)
    labels.draw(near(list(objects), view))
    return labels.array


def _pixels(one: KeptObject) -> tuple[object, ...]:
    return one.corner, one.mask.shape, one.mask.tobytes()
