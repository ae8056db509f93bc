"""Finds the objects of one picture, and fits them in among those that the user has."""

from collections import defaultdict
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
from napari_hws.objects.relations import parents_between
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

    def class_key(self, picked: str) -> str:
        """That of the new ones. Objects without a class do not get one that was picked since."""
        return min((one.class_key for one in self.replaced), default=picked)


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
    gives_way: Callable[[KeptObject], bool] = lambda _: False,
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
            # A cell that was painted may cover much of what grew around its neighbour's nucleus.
            share = SAME_OBJECT if one.number == NEW else HELD_OBJECT
            if is_ring or counts.sum() > share * len(under):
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


def with_finds(
    contents: Contents, finds: Finds, seeds: Objects, view: View, class_key: str
) -> Contents:
    """The contents after a search. Each object around one of the `seeds` gets its number."""
    rest = edits.exchange(contents, dict.fromkeys(finds.replaced))
    every = rest.changed(objects=(*rest.objects, *seeds))
    free, times = edits.free_numbers(every, None), view.axes("time")

    def place(one: KeptObject) -> tuple[int, ...]:
        return one.number, *(one.corner[axis] for axis in times)

    held, sown, used = defaultdict(list), set(map(place, seeds)), set[tuple[int, ...]]()
    parents = parents_between(seeds, rest.objects, view)
    for seed in seeds:
        held[parents.get(seed)].append(seed.number)
    changes = dict[KeptObject, KeptObject]()
    for one in rest.objects if seeds else ():
        if one.number not in held[one] and (held[one] or place(one) in sown):
            changes[one] = renumbered(one, min(held[one]) if held[one] else next(free))
        used.add(place(changes.get(one, one)))
    is_free = (one.number != NEW and place(one) not in used for one in finds.new)
    new = (
        one if own else renumbered(one, next(free))
        for one, own in zip(finds.new, is_free, strict=True)
    )
    key = finds.class_key(class_key)
    objects = edits.exchange(rest, changes).objects
    return rest.changed(objects=(*objects, *(one.of_class(key) for one in new)))


def _drawn(objects: Iterable[KeptObject], view: View) -> np.ndarray:
    labels = LabelArray(view)
    labels.draw(near(list(objects), view))
    return labels.array


def _pixels(one: KeptObject) -> tuple[object, ...]:
    return one.corner, one.mask.shape, one.mask.tobytes()
