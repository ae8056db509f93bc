"""The calls that scripts and docks make to work on an image."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.annotation import files, keeping, labelling, proofreading, tracking
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.files import FileName
from napari_hws.annotation.following import Following, check_can_follow
from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.recovery import Recovery
from napari_hws.annotation.search import Search
from napari_hws.core.checks import check_name
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.live import METHODS
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.view import CHOICES, View
from napari_hws.objects import edits
from napari_hws.objects.classes import ObjectClass
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import KeptObject, Patch
from napari_hws.objects.tracks import Tracks, time_axis
from napari_hws.segmentation.detection import Selection
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import tree_settings


class Annotation:
    """The work on one image: its strokes, objects, cuts, settings, history and file.

    Each call returns when its result is ready. Defaults are the window's. The *picture* is the
    image's space axes at one time point, within the crop. It may be of any size: of a huge one,
    only the parts around the strokes are read, and `markers`, `result` and `objects` are drawn
    where they are indexed.

    Parameters
    ----------
    image : array
        In memory or lazy. Axes before the last three of space are time.
    channel_axis, spacing, mask, rgb
        As for `edge_weights`.
    **settings
        As for `change`.

    Examples
    --------
    >>> import napari_hws as hws, numpy as np
    >>> image = np.zeros((40, 60))
    >>> image[10:30, 10:25] = image[10:30, 35:50] = 1
    >>> work = hws.Annotation(image, gradient="rgb")
    >>> work.paint((20, 15), 2)
    >>> work.keep()
    [2]
    >>> work.paint(np.s_[18:22, 40], 3)
    >>> [(row["number"], row["pixels"]) for row in work.table()]
    [(2, 300), (3, 300)]
    >>> work.undo()
    >>> work.save("squares.hws")
    >>> np.unique(hws.Annotation.open("squares.hws").objects).tolist()
    [0, 2]
    """

    def __init__(
        self,
        image: Any,
        channel_axis: int | None = None,
        spacing: float | Sequence[float] | None = None,
        mask: ArrayLike | None = None,
        *,
        rgb: bool | None = None,
        **settings: Any,
    ) -> None:
        source = Source.of_array(image, channel_axis, spacing, mask, rgb)
        self._hold(Editor(*_changed(source, Settings(), settings), Jobs()))
        self.editor.resume()

    @classmethod
    def open(
        cls, path: FileName, image: Any = None, *, series: int | None = None, **arrays: Any
    ) -> Self:
        """Open an image file, or saved work with its image. The history starts empty.

        Parameters
        ----------
        path : str or path
            What `read_image` takes, or a ``.hws`` file.
        image : array or path, optional
            The image of saved work, if it is not where the work says. An array need only have
            the right shape.
        series : int, optional
            Which image of a file with several series or positions, counted from 0.
        **arrays
            ``mask``, ``boundaries`` or ``more_channels``, if they were lazy and so not saved.
        """
        return cls.of(files.open_work(Path(path).expanduser(), image, series, arrays))

    @classmethod
    def of(cls, editor: Editor) -> Self:
        """The annotation that holds an editor, as the window makes one.

        Parameters
        ----------
        editor : Editor
            It becomes `editor`. Its calls are for the window, and may change in any release.
        """
        made = cls.__new__(cls)
        made._hold(editor)
        return made

    def _hold(self, editor: Editor) -> None:
        self.editor, self.recovery, self.search = editor, Recovery(editor), Search(editor)
        self.movie_finds = tracking.MovieFinds()

    @property
    def view(self) -> View:
        """The axis roles, level, crop, time point and channels."""
        return self.editor.view

    @property
    def settings(self) -> Settings:
        """The settings, as `segment` names them."""
        return self.editor.settings

    @property
    def markers(self) -> Any:
        """The picture's strokes: 0 unmarked, 1 background, 2 and up objects. Read-only."""
        return self._as_array(self.editor.drawings.markers, lambda: self.editor.contents.strokes)

    @property
    def result(self) -> Any:
        """What the strokes give, less the kept objects. The background is 0. Read-only."""
        results, at = self.editor.results, self.view.time_point
        self.editor.require_results(at)
        return self._as_array(results.labels, lambda: results.found(at), self.kept)

    @property
    def objects(self) -> Any:
        """The kept objects in the picture, each with its number. Read-only."""
        return self._as_array(self.editor.drawings.objects, lambda: self.kept)

    @property
    def kept(self) -> tuple[KeptObject, ...]:
        """The present set's objects, at all time points. Each has a `number` and a `name`."""
        return self.editor.contents.objects

    @property
    def classes(self) -> tuple[ObjectClass, ...]:
        """The classes, each with a `name` and a `colour`. The first has the number 1."""
        return self.editor.contents.classes

    @property
    def sets(self) -> dict[str, tuple[KeptObject, ...]]:
        """The kept objects of each set, by its name."""
        return self.editor.contents.every_set

    @property
    def parents(self) -> dict[int, int]:
        """In a movie, the number of each daughter's mother, in the present set."""
        return Tracks(self.editor.contents, self.view).parents

    @property
    def cut(self) -> Cut | None:
        """The present cut, with `labels()` and `n_regions`. It is None until `cut_at`."""
        return self.editor.cutting.cut

    def change(self, **settings: Any) -> None:
        """Change settings, or the part of the image that is worked on. This is not an edit.

        Parameters
        ----------
        **settings
            Those of `segment`, and: ``crop``, a start and a stop for each space axis, or None;
            ``time_point``; ``level`` of a pyramid; ``channels``; ``roles``, "time", "channel" or
            "space" for each axis; ``mask``; and ``boundaries``, a boundary map.
        """
        editor, old = self.editor, self.settings
        source, new = _changed(editor.source, old, settings)
        # An imported hierarchy takes the area filter, and gives way to other such settings.
        for_tree = tree_settings(replace(new, min_area=old.min_area))
        stays = for_tree == tree_settings(old) and "hierarchy" not in settings
        before = editor.source, old, editor.builds.imported
        try:
            editor.configure(source, new, editor.builds.imported if stays else None)
        except InputError:
            with suppress(InputError):  # these may never have worked either
                editor.configure(*before)
            raise

    def use_hierarchy(self, tree: Hierarchy, name: str = "imported") -> None:
        """Work on a hierarchy made elsewhere, until `change` sets another or a gradient.

        Parameters
        ----------
        tree : Hierarchy
            Of the whole image or of the picture. It takes the crop, mask and area filter.
        name : str
            What the window calls it.
        """
        imported = ImportedHierarchy.of(tree, name, self.view)
        self.editor.configure(self.editor.source, self.settings, imported)

    def refresh(self) -> None:
        """Read the image, the mask and the boundary map again, after they were edited in place."""
        self.editor.reread(*self.editor.source.rasters)

    def paint(self, where: Any, marker: ArrayLike) -> None:
        """Paint a stroke, as one step of undo.

        Parameters
        ----------
        where
            Indexes the picture as NumPy does: a pixel, slices, a mask or arrays of indices.
        marker : int or array
            1 for the background, 2 and up for an object, or 0 to erase.
        """
        self.editor.end_drag()
        try:
            for piece in edits.selected(self.view.shape, where, marker):
                self.editor.drag(self.view, *piece)
        finally:
            self.editor.end_drag()

    def enclose(self, where: Any, marker: int) -> None:
        """Make an object of what a box encloses, as one step of undo. It needs the refined method.

        Parameters
        ----------
        where
            Slices of the picture. In a volume, they may be a rectangle in one slice.
        marker : int
            The object's number, from 2 up.
        """
        if self.settings.method != "refined":
            raise InputError(f"A box needs the {METHODS['refined'].title} method.")
        edits.checked_markers(marker)
        if np.ndim(marker) or marker < FIRST_OBJECT:
            raise InputError(f"A box takes the number of one object, from 2 up, not {marker}.")
        if around := edits.patch_at(self.view, where):
            self.editor.edit("box", partial(edits.enclose, around=around, marker=int(marker)))

    def undo(self) -> None:
        """Take back the last edit, wherever it was made. With none left, nothing happens."""
        self.editor.undo()

    def redo(self) -> None:
        """Make the edit that was last undone again."""
        self.editor.redo()

    def keep(self) -> list[int]:
        """Keep the picture's result, clear its strokes, and return the objects' numbers."""
        return keeping.keep(self.editor)

    def detect(
        self, splitting: float = 0.5, min_size: int | None = None, keep_border: bool = True
    ) -> None:
        """Keep all objects that `detect_objects` finds in the picture, as one step of undo.

        They replace the objects of earlier searches that you have not touched. Other kept objects
        stay as they are, and those that you deleted do not come back.

        Parameters
        ----------
        splitting, min_size, keep_border
            As for `detect_objects`. The diameter and the model are among the settings.
        """
        self.editor.remember(
            selection=Selection(splitting, min_size, keep_border), around=None, distance=None
        )
        self.search.run(self.editor.recipe)

    def grow(self, around: str, distance: float | None = None) -> None:
        """As `detect`, but keep one object around each of another set, under the same number.

        Parameters
        ----------
        around : str
            The name of that set, such as "nuclei".
        distance : float, optional
            As for `detect_objects`. By default the objects follow the image's contours.
        """
        labelling.grow_around(self.editor, around, distance, needs_seeds=True)
        self.search.run(self.editor.recipe)

    def import_labels(self, labels: Any) -> None:
        """Keep each label of another tool as an object with that number, 1 included.

        Objects that are kept already stay as they are, and a label that they mostly cover is left
        out. One whose number is taken gets another.

        Parameters
        ----------
        labels : array or path
            Whole numbers, with 0 for the background. It has the shape of the image less its
            channels, or of the picture. A file may also be a mask, a picture with objects in
            colours, or ImageJ ROIs, COCO or GeoJSON with their classes.
        """
        proofreading.import_labels(self.editor, labels)

    def reopen(self, number: int | KeptObject) -> None:
        """Turn a kept object back into its strokes. What is painted is kept first.

        Parameters
        ----------
        number : int
            The number of an object at this time point, which the crop does not cut off.
        """
        keeping.reopen(self.editor, *self._find(number))

    def delete(self, *numbers: int | KeptObject) -> None:
        """Delete kept objects.

        Parameters
        ----------
        *numbers : int
            The numbers of objects at this time point.
        """
        keeping.delete(self.editor, self._find(*numbers))

    def merge(self, a: int | KeptObject, b: int | KeptObject, *more: int | KeptObject) -> None:
        """Make two or more kept objects one.

        Parameters
        ----------
        a, b, *more : int
            Their numbers. The number, the name and the class of `a` stay.
        """
        keeping.merge(self.editor, self._find(a, b, *more))

    def rename(self, number: int | KeptObject, name: str) -> None:
        """Name a kept object.

        Parameters
        ----------
        number : int
            The number of an object at this time point.
        name : str
            Any text. An empty one brings back the default.
        """
        keeping.rename(self.editor, *self._find(number), name=str(name))

    def objects_under(self, where: Any) -> list[KeptObject]:
        """The kept objects that some pixels touch, with the one that they cover most first.

        Parameters
        ----------
        where
            Indexes the picture, as for `paint`.
        """
        return edits.objects_under(self.kept, self._pixels(where))

    def split(self, *where: Any) -> list[int]:
        """Split a kept object along the image's contours, and return the numbers of its parts.

        The largest part keeps the number.

        Parameters
        ----------
        *where
            A pixel or a stroke in each part, or one line across the object. A line splits all
            objects that it crosses. In a volume it lies in one slice. Each is as for `paint`.
        """
        return proofreading.split(self.editor, list(map(self._pixels, where)), self.kept)

    def draw(self, where: Any, number: int | None = None) -> None:
        """Give exactly these pixels to a kept object, whichever had them before.

        Parameters
        ----------
        where
            Indexes the picture, as for `paint`.
        number : int, optional
            That of an object, which is made if there is none. 0 erases the pixels. By default
            they are a new object.
        """
        proofreading.draw(self.editor, self._pixels(where), number)

    def tidy(self, what: str, *numbers: int | KeptObject) -> None:
        """Tidy some kept objects, or else all within the crop. None takes another's pixels.

        Parameters
        ----------
        what : {"holes", "fragments", "outline"}
            Fill the holes, drop all but the largest piece, or smooth the outline.
        *numbers : int
            The numbers of objects at this time point.
        """
        proofreading.tidy(self.editor, what, self._find(*numbers))

    def track(self, *, find: bool = True) -> None:
        """Link a movie's objects, so that a number is one cell. It is one step of undo.

        Links that you made or confirmed stay. What is painted is kept first.

        Parameters
        ----------
        find : bool
            First search every time point, as `detect` or `grow` last did in this set. False links
            the kept objects, such as imported ones, and changes no outline.
        """
        tracking.track(self.editor, self.movie_finds if find else None, self.editor.recipe)

    def join_tracks(self, first: tuple[int, int], second: tuple[int, int]) -> None:
        """Make two objects of different time points one cell.

        Parameters
        ----------
        first, second : tuple of int
            The time point and the number of each.
        """
        tracking.join(self.editor, self._find_at(first), self._find_at(second))

    def cut_track(self, start: tuple[int, int]) -> None:
        """Let a new track without a mother start with an object.

        Parameters
        ----------
        start : tuple of int
            Its time point and its number.
        """
        tracking.cut(self.editor, self._find_at(start))

    def set_mother(self, mother: tuple[int, int], daughter: tuple[int, int]) -> None:
        """Record a division. If the mother's track goes on, that becomes the other daughter.

        Parameters
        ----------
        mother, daughter : tuple of int
            The time point and the number of each. The earlier one is the mother.
        """
        tracking.set_mother(self.editor, self._find_at(mother), self._find_at(daughter))

    def follow(
        self,
        *numbers: int | KeptObject,
        to_end: bool = False,
        then: Callable[[Following], object] | None = None,
    ) -> Following:
        """Find objects at the next time point, under their numbers. What is painted is kept first.

        The daughters of one that divides are followed too. An object that is lost goes no further,
        and the others go on. What you painted or corrected there stays. It is one step of undo.

        Parameters
        ----------
        *numbers : int
            The numbers of objects at this time point. By default all.
        to_end : bool
            Go on to the last time point.
        then : callable, optional
            Gets the result when all is done, as a window needs.

        Returns
        -------
        Following
            With `lost`, the time point at which each lost number was not found, and `parents`.
        """
        check_can_follow(self.view)
        if keeping.painted(self.editor):
            self.keep()
        if self.editor.contents.reopened:  # one of another time point must be in its track
            keeping.keep_all(self.editor)
        following = Following(self.editor, self._find(*numbers), self.editor.recipe, to_end)
        return following.start(self.movie_finds, then)

    def add_class(self, name: str, colour: str | None = None) -> None:
        """Add a class, and give it to the objects that are made from now on.

        Parameters
        ----------
        name : str
            Any text that no other class has.
        colour : str, optional
            Such as ``"#ffb000"``.
        """
        labelling.add_class(self.editor, name, colour)

    def change_class(
        self, old: str | int, name: str | None = None, colour: str | None = None
    ) -> None:
        """Give a class another name or colour.

        Parameters
        ----------
        old : str or int
            Its name or its number.
        name, colour : str, optional
            As for `add_class`.
        """
        labelling.change_class(self.editor, old, name, colour)

    def remove_class(self, old: str | int) -> None:
        """Remove a class. Its objects stay, with none.

        Parameters
        ----------
        old : str or int
            Its name or its number.
        """
        labelling.remove_class(self.editor, old)

    def set_class(self, new: str | int | None, *numbers: int | KeptObject) -> None:
        """Give a class to some objects, and to those that are made from now on.

        Parameters
        ----------
        new : str or int or None
            Its name or its number, or None for no class.
        *numbers : int
            The numbers of objects at this time point.
        """
        labelling.set_class(self.editor, new, self._find(*numbers))

    def use_set(self, name: str) -> None:
        """Go on in another set of objects, which is made if it is new. What is painted is kept.

        Each set remembers its channels, diameter and model. A new one starts with those in use.

        Parameters
        ----------
        name : str
            Such as "nuclei". The first set is named "objects".
        """
        labelling.use_set(self.editor, name)

    def rename_set(self, name: str) -> None:
        """Rename the present set.

        Parameters
        ----------
        name : str
            Any text that no other set has.
        """
        labelling.rename_set(self.editor, name)

    def cut_at(self, regions: int | None = None, level: float | None = None) -> None:
        """Make `cut` a horizontal cut. Leaving an edited cut is a step of undo.

        Parameters
        ----------
        regions, level : optional
            As for `Hierarchy.cut`. With neither, the last one holds: at first, 20 regions.
        """
        editor, wish = self.editor, Recipe(regions=regions, level=level)
        if regions is not None or level is not None:
            editor.cutting.wish = (
                {"level": wish.level} if regions is None else {"regions": wish.regions}
            )
        editor.require_hierarchy()
        if editor.builds.hierarchy is not None:
            editor.set_cut(editor.cutting.horizontal(editor.builds.hierarchy))

    def split_region(self, pixel: Sequence[int]) -> None:
        """Replace the cut's region at a pixel with its children.

        Parameters
        ----------
        pixel : sequence of int
            A pixel of the picture.
        """
        cut, leaf = self.editor.cutting.leaf_at(pixel)
        self.editor.set_cut(cut.split(leaf))

    def merge_region(self, pixel: Sequence[int]) -> None:
        """Replace the cut's region at a pixel with its parent.

        Parameters
        ----------
        pixel : sequence of int
            A pixel of the picture.
        """
        cut, leaf = self.editor.cutting.leaf_at(pixel)
        self.editor.set_cut(cut.merged(leaf))

    def keep_region(self, pixel: Sequence[int]) -> None:
        """Keep the cut's region at a pixel as an object, less what is kept already.

        Parameters
        ----------
        pixel : sequence of int
            A pixel of the picture.
        """
        cut, leaf = self.editor.cutting.leaf_at(pixel)
        keeping.keep_region(self.editor, cut.hierarchy, cut.region_of(leaf), leaf)

    def table(self) -> list[dict[str, Any]]:
        """A row of measurements for each object, kept or painted, of every set and time point."""
        self.editor.source.check_unchanged()
        return files.gather_objects(self.editor)().rows()

    def export(self, path: FileName, format: str | None = None) -> None:
        """Write the objects of every time point, kept or painted.

        Parameters
        ----------
        path : str or path
            The file. With several sets, each label image or mask gets a set's name added to it.
            Class masks come with ``NAME-legend.csv``.
        format : str, optional
            "labels", "cellpose", "binary", "classes", "coco", "rois", "geojson" or "table". By
            default the last four for ``.json``, ``.zip``, ``.geojson`` and ``.csv``, and otherwise
            labels, as `write_labels` takes them. "ctc" writes tracks into the folder `path`.
        """
        files.export(self.editor, path, format)

    def save(self, path: FileName | None = None, *, overwrite: bool = False) -> None:
        """Save all the work in one file. An image in memory that no file holds goes into it.

        Parameters
        ----------
        path : str or path, optional
            A ``.hws`` file. The default is the one that was last opened or saved.
        overwrite : bool
            Replace a file that this work was not opened from, or that has changed since.
        """
        files.save(self.editor, path, overwrite=overwrite)

    def _as_array(self, labels: LabelArray, patches: Callable[[], Any], left_out: Any = ()) -> Any:
        """One of the editor's arrays. That of a huge picture is drawn where it is read."""
        return LazyLabels(self.view, patches(), left_out) if self.editor.is_huge else labels.lend()

    def _find(self, *wanted: int | KeptObject) -> list[KeptObject]:
        """A number means a kept object. The window also passes painted objects themselves."""
        self.editor.end_drag()
        has_objects = any(isinstance(one, KeptObject) for one in wanted)
        return edits.find(self.editor.every_object if has_objects else self.kept, wanted, self.view)

    def _find_at(self, place: tuple[int, int]) -> KeptObject:
        if isinstance(place, KeptObject):
            return self._find(place)[0]
        if np.shape(place) != (2,):
            raise InputError(f"Name an object by its time point and its number, not {place!r}.")
        time_axis(self.view)
        return edits.find(self.kept, place[1:], self.view.changed(time_point=place[0]))[0]

    def _pixels(self, where: Any) -> Patch:
        self.editor.end_drag()
        if (pixels := edits.patch_at(self.view, where)) is None:
            raise InputError("That selects no pixel.")
        return pixels


def _changed(
    source: Source, settings: Settings, changes: dict[str, Any]
) -> tuple[Source, Settings]:
    """A source and settings with the keywords of `Annotation.change`."""
    names = [field.name for field in fields(Settings)]
    for name in changes:
        check_name("setting", name, [*names, *CHOICES, *files.RASTERS])
    view, rasters, own = (
        {name: changes[name] for name in group if name in changes}
        for group in (CHOICES, files.RASTERS, names)
    )
    for name, given in rasters.items():
        many = (
            tuple(Raster.of(name, one) for one in (() if given is None else given))
            if name == "more_channels"
            else None
        )
        rasters[name] = many if many is not None or given is None else Raster.of(name, given)
    new = replace(source, view=source.view.changed(**view), **rasters)
    if (new.boundaries is None) != (source.boundaries is None):
        own.setdefault("gradient", "auto" if new.boundaries is None else "boundary")
    return new, replace(settings, **own)
