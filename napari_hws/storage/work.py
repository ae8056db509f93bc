"""All that a saved file holds, and how its images are found again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.image.raster import Raster
from napari_hws.image.size import is_huge, is_large
from napari_hws.image.source import Source
from napari_hws.image.transform import Transform
from napari_hws.image.view import TimePoint
from napari_hws.objects.classes import ObjectClass
from napari_hws.objects.history import Contents
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.set_recipe import SetRecipe, SetRecipes
from napari_hws.segmentation.settings import Settings
from napari_hws.storage.finding import ImageFinder, former_images

SUFFIX = ".hws"
#: The result at each time point where it is up to date, as objects without names or strokes.
SavedResults = dict[TimePoint, list[KeptObject]]


class Header(NamedTuple):
    """What a saved file says of its image, its classes, sets and model. The image has no pixels."""

    image: Raster
    classes: tuple[ObjectClass, ...]
    sets: tuple[str, ...]
    model: str | None = None


@dataclass(frozen=True, eq=False)
class Work:
    """An annotation at one moment, without its history. `read_work` gives one.

    Attributes
    ----------
    objects : tuple
        The kept objects of the set that was worked on. Each has a `number` and a `name`.
    sets : dict
        Those of every set, by its name.
    settings : dict
        Keywords for `segment`.
    image : object
        The image's `scale`, `translate` and `units`, with an entry for each axis.
    """

    source: Source
    settings: Mapping[str, Any]
    contents: Contents
    results: SavedResults = field(default_factory=dict)
    imported: ImportedHierarchy | None = None
    cut_at: Mapping[str, Any] = field(default_factory=dict)
    truths: tuple[Raster, ...] | None = None
    ignore: tuple[int, ...] = ()
    class_key: str = ""  # the key of the class that the painted objects get when they are kept
    checksum: int | None = None  # of the image's pixels in the picture
    saved_as: tuple[str, str] | None = None  # in a recovery copy: the work's file and its digest
    recipes: SetRecipes = field(default_factory=dict)  # by set. The present one's is in use.

    @property
    def objects(self) -> tuple[KeptObject, ...]:
        return self.contents.objects

    @property
    def sets(self) -> dict[str, tuple[KeptObject, ...]]:
        return self.contents.every_set

    @property
    def image(self) -> Transform:
        return self.source.transform

    def recipe_of(self, name: str) -> SetRecipe:
        """How a set is found. Earlier work has one way for all its sets."""
        own = self.recipes.get(name) or SetRecipe()
        if name in self.recipes and name != self.contents.set_name:
            return own
        return own.in_use(self.source.view, Settings.from_dict(self.settings))

    def with_recipes(self, recipes: SetRecipes) -> Work:
        """This work with a recipe for each of its sets, and that of the present one in use."""
        own = recipes[self.contents.set_name]
        settings = own.settings(Settings.from_dict(self.settings)).to_dict()
        return replace(self, source=own.source(self.source), settings=settings, recipes=recipes)

    def labels(self, set_name: str | None = None) -> Any:
        """`objects`, or one of `sets`, as labels with the image's shape less its channels.

        Those of a huge image are drawn where they are indexed.
        """
        return self._draw(self.objects if set_name is None else self.sets[set_name])

    def markers(self) -> Any:
        """The strokes that are not yet kept, as an array of the same shape."""
        return self._draw(self.contents.strokes)

    def is_made_on(self, image: Raster) -> bool:
        """Whether this work was made on an image. Of a lazy image, the picture is read to tell."""
        own, other = self.source.image.fingerprint, image.fingerprint
        if not own.matches(other) or (own.pixels and other.pixels) or self.checksum is None:
            return own.matches(other)
        source = self.source_on(image)
        if source.view.grid != self.source.view.grid or is_huge(source.view):
            return True  # there is no more to go by
        return source.checksums() == [self.checksum]

    def with_checksum(self) -> Work:
        """This work with a checksum of its picture, which tells a lazy image from others."""
        source = Source(self.source.image, self.source.view, self.source.transform)
        if self.checksum is not None or source.image.fingerprint.pixels or is_large(source.view):
            return self
        with suppress(InputError):  # work whose image has gone must still be saved
            return replace(self, checksum=source.checksums()[0])
        return self

    def as_image(self, array: Any) -> Raster:
        """Take an array as this work's image, on the user's word. Only its shape is checked."""
        saved, wanted = self.source.image, self.source.view.full_shape
        image = replace(
            saved, levels=Raster.of("image", array).levels, rgb=False, is_as_in_file=False
        )
        shape = image.shapes[0]
        for axis in reversed(range(len(shape)) if shape != wanted else ()):
            if shape[axis] in (3, 4) and shape[:axis] + shape[axis + 1 :] == wanted:
                return image.with_colours(axis)
        if shape != wanted:
            raise InputError(f"The image has shape {shape}, and the work's has {wanted}.")
        return image

    def source_on(self, image: Raster) -> Source:
        """The saved view of an image of the right shape, without the other arrays."""
        view = self.source.view
        level = min(view.level, len(image.levels) - 1)
        view = replace(view, shapes=image.shapes, rgb=image.rgb, level=level)
        if max(view.channels or [0]) >= view.n_channels:
            view = replace(view, channels=None)
        return Source(image, view, self.source.transform)

    def find_image(
        self, work_path: Path, paths: Iterable[Path] = (), finder: ImageFinder | None = None
    ) -> tuple[Source | None, str]:
        """The image, or else a changed one of its shape, and what is wrong if anything is.

        It is looked for in `paths`, or else where the work says and under the work's own name.
        A `finder` also looks for it under any other name, which may take long.
        """
        saved, troubles = self.source.image, list[tuple[Source | None, str]]()
        if saved.levels and not paths:
            return self.source_on(saved), ""
        name, any_name = work_path.name, finder is not None
        paths = paths or (finder or ImageFinder()).candidates(work_path, saved, any_name=any_name)
        for path in (one for one in paths if one.exists()):
            try:
                found = Source.of_file(path, saved.series, or_first=True)
            except InputError as error:
                troubles.append((None, str(error)))
                continue
            if own := self.own_reading(found):
                return own, ""
            changed = f"{path} is not the image that {name} was made on"
            shape, wanted = found.view.full_shape, self.source.view.full_shape
            if shape == wanted:
                troubles.append((found, f"{changed}: its pixels differ."))
            else:
                troubles.append((None, f"{changed}: its shape is {shape}, not {wanted}."))
        where = f", which is no longer at {saved.path}" if saved.path else ""
        missing = f'{name} belongs to the image "{saved.fingerprint.name}"{where}.'
        return troubles[0] if troubles else (None, missing)

    def own_reading(self, found: Source) -> Source | None:
        """A file's image if this work was made on it, or else as an earlier release read it."""
        if self.is_made_on(found.image):
            return found
        path = found.image.path
        formers = former_images(path, self.source.image) if path else ()
        return next(map(self.source_on, filter(self.is_made_on, formers)), None)

    def on(self, image: Raster, at_hand: Iterable[Raster] = ()) -> tuple[Work, list[str]]:
        """This work on an image, with its other arrays, and the names of any that are lacking.

        Each is taken from `at_hand`, or else from the saved file, or else from its own file. The
        saved results are dropped unless all pixels are those that they were made from.
        """
        named, missing = {raster.name: raster for raster in at_hand}, []

        def fits(raster: Raster) -> bool:
            return any(self.source.view.of_other(shape, raster.rgb) for shape in raster.shapes)

        def find(saved: Raster) -> Raster | None:
            known = named.get(saved.name)
            if known and saved.levels and not saved.fingerprint.matches(known.fingerprint):
                known = None
            found = known or (saved if saved.levels else _from_file(saved))
            if found is None or not fits(found):
                missing.append(f'"{saved.name}"')
                return None
            return found

        truths = self.truths and tuple(filter(None, map(find, self.truths)))
        source = replace(
            self.source.with_rasters(find), image=image, view=self.source_on(image).view
        )
        pairs = zip(self.source.rasters[1:], source.rasters[1:], strict=False)
        is_same = len(source.rasters) == len(self.source.rasters) and self.is_made_on(image)
        is_same &= source.view.geometry == self.source.view.geometry
        is_same = is_same and all(old.fingerprint.matches(new.fingerprint) for old, new in pairs)
        results = self.results if is_same else {}
        return replace(self, source=source, truths=truths, results=results), missing

    def _draw(self, patches: Iterable[Any]) -> Any:
        view = replace(self.source.view.uncropped, level=0)
        labels, axes = LazyLabels(view, patches, all_times=True), view.axes("time", "space")
        if is_huge(view) and list(axes) == sorted(axes):
            return labels
        return labels[...].transpose(np.argsort(axes))


def _from_file(saved: Raster) -> Raster | None:
    for path in saved.paths:
        try:
            found = replace(Source.of_file(path, saved.series).image, name=saved.name)
        except InputError:
            continue
        if found.fingerprint.matches(saved.fingerprint):
            return found
    return None
