"""What saved work and a folder's record teach the network for microscopy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_hws.batch.export_many import objects_of
from napari_hws.core.boxes import covering, even_sides, tiled, whole
from napari_hws.core.errors import EmptyPicture, InputError
from napari_hws.core.progress import checkpoint
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects.exporting import Objects
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, near
from napari_hws.segmentation.learning.examples import Labelled
from napari_hws.segmentation.learning.learn import learn
from napari_hws.segmentation.learning.model import Model, ModelOrPath
from napari_hws.segmentation.set_recipe import SetRecipe
from napari_hws.storage.finding import ImageFinder
from napari_hws.storage.folder_record import FolderRecord, read_record
from napari_hws.storage.work_file import read_header, read_work

#: A larger picture teaches from parts of this many pixels.
PART_PIXELS = 2**23
#: One image gives at most this many parts or time points: those with the most objects.
MAX_PARTS = 4
#: The latest work is read, until it has given this many pictures or this many pixels.
MAX_PICTURES, MAX_PIXELS = 24, 2**26

NOTHING = (
    "There is nothing to learn from yet. Make or correct a few objects, delete false ones, or "
    "mark an image of a folder done."
)


class ImageWork(NamedTuple):
    """The objects on one image. If it `is_done`, the user has checked all of it."""

    objects: Objects
    is_done: bool


class SavedWork:
    """The work in some files, in their order. A file is read when its turn comes.

    One that cannot be used is passed over, and `troubles` says why.
    """

    def __init__(self, files: Sequence[Path], *, all_done: bool = False) -> None:
        self._files, self._all_done = files, all_done
        self.troubles: dict[Path, str] = {}

    def __iter__(self) -> Iterator[ImageWork]:
        finder, records = ImageFinder(), {}
        for folder in dict.fromkeys(file.parent for file in self._files):
            own = (file for file in self._files if file.parent == folder)
            headers = {file: header for file in own if (header := read_header(file))}
            record = read_record(folder) or FolderRecord.of_work(headers.values())
            records[folder] = record.following(headers)
        for file in self._files:
            checkpoint("Reading your work")
            record = records[file.parent]
            try:
                objects = objects_of(read_work(file), file, record, finder)
            except InputError as error:
                self.troubles[file] = str(error)
            else:
                yield ImageWork(objects, self._all_done or file.stem in record.done)


def latest_first(files: Iterable[Path]) -> list[Path]:
    """The files, from the one that was saved last."""
    return sorted(files, key=lambda one: (one.exists() and one.stat().st_mtime_ns, one))[::-1]


def learn_from(
    works: Iterable[ImageWork], set_name: str | None = None, earlier: ModelOrPath | None = None
) -> Model:
    """Learn one set of objects from work that comes with the latest first.

    The default is the set that the latest work was left in. The check holds out objects of the
    latest work, which the `earlier` model is least likely to have seen.
    """
    labelled, names = list[Labelled](), set[str]()
    for work in works:
        names.update(work.objects.contents.sets)
        set_name = set_name or work.objects.contents.set_name
        labelled += _labelled(work, set_name)
        if len(labelled) >= MAX_PICTURES or sum(one.labels.size for one in labelled) >= MAX_PIXELS:
            break
    if names and set_name not in names:
        raise InputError(f'The work has no set "{set_name}". It has {", ".join(sorted(names))}.')
    if not labelled:
        raise InputError(NOTHING)
    return learn(labelled[::-1], earlier)


def _labelled(work: ImageWork, set_name: str) -> Iterator[Labelled]:
    """Done work teaches within its crop, which is all that the user has checked."""
    source, contents = work.objects.source, work.objects.contents
    every, deleted = contents.every_set.get(set_name, ()), contents.deleted.get(set_name, ())
    own = every if work.is_done else tuple(one for one in every if not one.is_as_found)
    if not own and not (deleted or (work.is_done and not any(contents.every_set.values()))):
        return  # an image that is done in one set may not have been begun in another
    source = SetRecipe(work.objects.channels.get(set_name, source.view.channels)).source(source)
    source = source if work.is_done else source.seen(crop=None)
    for part in _fullest_parts(source, (*own, *deleted)):
        try:
            picture, _ = part.read()
        except EmptyPicture:
            continue
        # Objects that were only found teach nothing, unless all that the user did was to weed them.
        is_weeded = near(deleted, part.view) and len(near(own, part.view)) < 2
        labels, ground = (_drawn(one, part.view) for one in (every if is_weeded else own, deleted))
        labels = labels if picture.mask is None else labels * picture.mask
        yield Labelled(picture, labels, work.is_done, (ground > 0) & (labels == 0))


def _fullest_parts(source: Source, objects: Sequence[KeptObject]) -> list[Source]:
    """The time points, or parts of them, with the most objects. With none, it is the first."""
    view, parts = source.view, []
    times = view.axes("time")
    time_points = {tuple(one.corner[axis] for axis in times) for one in objects}
    window, grid, full = view.space_window, view.of_space(view.grid), view.of_space(view.full_shape)
    boxes = tiled(window, even_sides(view.shape, PART_PIXELS))
    crops = [tuple((a.start, a.stop) for a in covering(box, grid, full)) for box in boxes]
    for at in sorted(time_points) or [view.time_point]:
        own = near(objects, replace(view, time_point=at))
        for crop in crops if len(crops) > 1 else [view.crop]:
            part = source.seen(time_point=at, crop=crop)
            parts.append((len(near(own, part.view)), part))
    ranked = sorted(parts, key=lambda pair: -pair[0])[:MAX_PARTS]
    return [part for index, (count, part) in enumerate(ranked) if count or not index]


def _drawn(objects: Sequence[KeptObject], view: View) -> np.ndarray:
    labels = LabelArray(view)
    labels.draw(near(objects, view), whole(view.shape))
    return labels.array
