"""The one owner of the work on an image, as scripts and docks call it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_hws.annotation.jobs import Jobs
from napari_hws.annotation.proofreading import Proofreading
from napari_hws.core.checks import check_name
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.live import METHODS
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.view import CHOICES
from napari_hws.objects import edits
from napari_hws.objects.exporting import FORMATS, Exporter, format_of, legends_of
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import tree_settings
from napari_hws.storage.work import SUFFIX
from napari_hws.storage.work_file import read_with_digest

FileName = str | os.PathLike[str]

_RASTERS = ("mask", "boundaries", "more_channels")


class Annotation(Proofreading):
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
        self._start(*_changed(source, Settings(), settings), Jobs())
        self.resume()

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
        path = Path(path).expanduser()
        if path.suffix.lower() != SUFFIX:
            made = cls.of(Source.of_file(path, series), Settings(), Jobs())
            made.resume()
            return made
        saved, digest = read_with_digest(path)
        if image is None or isinstance(image, str | os.PathLike):
            source, trouble = saved.find_image(path, [Path(image)] if image else [])
            if source is None or trouble:
                raise InputError(f"{trouble} Give its path or its pixels as image=.")
        else:
            source = saved.source_on(saved.as_image(image))
        saved, missing = saved.on(source.image, _named_as(saved.source, arrays))
        if missing:
            raise InputError(f"{path.name} also needs {' and '.join(missing)}: give it by keyword.")
        made = cls.of(source, Settings(), Jobs())
        made.load(saved, (str(path.resolve()), digest))
        return made

    @property
    def markers(self) -> Any:
        """The picture's strokes: 0 unmarked, 1 background, 2 and up objects. Read-only."""
        return self._as_array(self.results.markers, self.contents.strokes)

    @property
    def result(self) -> Any:
        """What the strokes give, less the kept objects. The background is 0. Read-only."""
        self._require_results(at := self.view.time_point)
        return self._as_array(
            self.results.labels, self.results.found(at) if self.builds.is_huge else (), self.kept
        )

    def paint(self, where: Any, marker: ArrayLike) -> None:
        """Paint a stroke, as one step of undo.

        Parameters
        ----------
        where
            Indexes the picture as NumPy does: a pixel, slices, a mask or arrays of indices.
        marker : int or array
            1 for the background, 2 and up for an object, or 0 to erase.
        """
        self.end_drag()
        try:
            for piece in edits.selected(self.view.shape, where, marker):
                self.drag(self.view, *piece)
        finally:
            self.end_drag()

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
            self.edit("box", partial(edits.enclose, around=around, marker=int(marker)))

    def undo(self) -> None:
        """Take back the last edit, wherever it was made. With none left, nothing happens."""
        self._travel(self.history.undo, "Undone")

    def redo(self) -> None:
        """Make the edit that was last undone again."""
        self._travel(self.history.redo, "Done again")

    def change(self, **settings: Any) -> None:
        """Change settings, or the part of the image that is worked on. This is not an edit.

        Parameters
        ----------
        **settings
            Those of `segment`, and: ``crop``, a start and a stop for each space axis, or None;
            ``time_point``; ``level`` of a pyramid; ``channels``; ``roles``, "time", "channel" or
            "space" for each axis; ``mask``; and ``boundaries``, a boundary map.
        """
        source, new = _changed(self.source, self.settings, settings)
        # An imported hierarchy takes the area filter, and gives way to other such settings.
        for_tree = tree_settings(replace(new, min_area=self.settings.min_area))
        stays = for_tree == tree_settings(self.settings) and "hierarchy" not in settings
        before = self.source, self.settings, self.builds.imported
        try:
            self.configure(source, new, self.builds.imported if stays else None)
        except InputError:
            with suppress(InputError):  # these may never have worked either
                self.configure(*before)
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
        self.configure(self.source, self.settings, self.imported_as(tree, name))

    def refresh(self) -> None:
        """Read the image, the mask and the boundary map again, after they were edited in place."""
        self.reread(*self.source.rasters)

    def cut_at(self, regions: int | None = None, level: float | None = None) -> None:
        """Make `cut` a horizontal cut. Leaving an edited cut is a step of undo.

        Parameters
        ----------
        regions, level : optional
            As for `Hierarchy.cut`. With neither, the last one holds: at first, 20 regions.
        """
        wish = Recipe(regions=regions, level=level)
        if regions is not None or level is not None:
            self.cutting.wish = (
                {"level": wish.level} if regions is None else {"regions": wish.regions}
            )
        self._require_hierarchy()
        if self.builds.hierarchy is not None:
            self.set_cut(self.cutting.horizontal(self.builds.hierarchy))

    def split_region(self, pixel: Sequence[int]) -> None:
        """Replace the cut's region at a pixel with its children.

        Parameters
        ----------
        pixel : sequence of int
            A pixel of the picture.
        """
        cut, leaf = self._leaf_at(pixel)
        self.set_cut(cut.split(leaf))

    def merge_region(self, pixel: Sequence[int]) -> None:
        """Replace the cut's region at a pixel with its parent.

        Parameters
        ----------
        pixel : sequence of int
            A pixel of the picture.
        """
        cut, leaf = self._leaf_at(pixel)
        self.set_cut(cut.merged(leaf))

    def keep_region(self, pixel: Sequence[int]) -> None:
        """Keep the cut's region at a pixel as an object, less what is kept already.

        Parameters
        ----------
        pixel : sequence of int
            A pixel of the picture.
        """
        (cut, leaf), view = self._leaf_at(pixel), self.shown

        def keep(region: KeptObject) -> None:
            self.edit(
                "keep a region",
                partial(
                    edits.add_rest, region=replace(region, class_key=self.class_key), view=view
                ),
            )
            self.status.say(f"Kept {edits.called(self.kept[-1:])}.")

        self.jobs.run(
            ("keep", cut.region_of(leaf)), partial(edits.region_of, cut, leaf, view), keep
        )

    def table(self) -> list[dict[str, Any]]:
        """A row of measurements for each object, kept or painted, of every set and time point."""
        self.source.check_unchanged()
        return self.exported().rows()

    def export(self, path: FileName, format: str | None = None) -> None:
        """Write the objects of every time point, kept or painted.

        Parameters
        ----------
        path : str or path
            The file. With several sets, each label image or mask gets a set's name added to it.
            Class masks come with ``NAME-legend.csv``.
        format : {"labels", "binary", "classes", "coco", "rois", "table"}, optional
            By default a table for ``.csv``, COCO for ``.json``, ImageJ ROIs for ``.zip``, and
            otherwise labels, as `write_labels` takes them.
        """
        path, objects = self._target(path), self.exported()
        check_name("format", format := format or format_of(path), FORMATS)
        if not objects.count:
            raise InputError("There is nothing to export. Paint on an object first.")
        is_partial = edits.is_cropped(self.contents, self.view)
        exporter = Exporter(format, (), self._target)

        def done(paths: list[Path]) -> None:
            names = " and ".join(one.name for one in paths)
            text = f"Exported {objects.count:,} object{'s' * (objects.count != 1)} to {names}."
            text += " Strokes outside the crop are left out." * is_partial
            self.status.say(text, is_problem=is_partial)

        def write() -> list[Path]:
            objects.source.check_unchanged()
            paths = exporter.add(objects, path) + exporter.finish(path)
            return paths + list(map(exporter.write_legend, legends_of(path, format)))

        self.jobs.run(("save", path), write, done, "Exporting", lasting=True)

    def save(self, path: FileName | None = None, *, overwrite: bool = False) -> None:
        """Save all the work in one file. An image in memory that no file holds goes into it.

        Parameters
        ----------
        path : str or path, optional
            A ``.hws`` file. The default is the one that was last opened or saved.
        overwrite : bool
            Replace a file that this work was not opened from, or that has changed since.
        """
        if (path := path or self.file.path) is None:
            raise InputError("This work has no file yet. Give it a name that ends in .hws.")
        self.end_drag()
        target, gather, file = self._target(path), self.snapshot(), self.file
        if target.suffix.lower() != SUFFIX:
            raise InputError(f"Cannot write {target}: the name must end in {SUFFIX}.")
        summary = self.contents.summary

        def done(is_written: bool) -> None:
            self.events.file_changed.emit()
            if not is_written:
                other_way = ", or replace it (overwrite=True)" if file.conflict else ""
                raise InputError(
                    f"Nothing was saved: {file.refusal} Save under another name{other_way}."
                )
            self.status.say(f"Saved {target.name}: {summary}.")

        def write() -> bool:
            return file.write(target, gather(), overwrite=overwrite)

        self.jobs.run(("save", target.resolve()), write, done, "Saving", lasting=True)

    def _travel(self, step: Callable[[], str | None], verb: str) -> None:
        self.end_drag()
        if title := step():
            self.cutting.recall(self.contents, self.builds.hierarchy)
            self._follow()
            self.status.say(f"{verb}: {title}.")

    def _leaf_at(self, pixel: Sequence[int]) -> tuple[Cut, int]:
        if self.cut is None:
            raise InputError("There is no cut yet. Make one with cut_at.")
        index, shape = np.array(pixel), self.shown.shape
        is_pixel = index.shape == (len(shape),) and index.dtype.kind in "iu"
        is_inside = is_pixel and ((index >= 0) & (index < shape)).all()
        if not is_inside or not (leaf := int(self.cut.hierarchy.leaves[tuple(index)])):
            raise InputError(f"There is no region at {pixel}.")
        return self.cut, leaf

    def _target(self, name: FileName) -> Path:
        path = Path(name).expanduser()
        for raster in (*self.source.rasters, *(self.truths or ())):
            raster.protect(path)
        return path


def _named_as(saved: Source, arrays: dict[str, Any]) -> list[Raster]:
    """The keywords of `Annotation.open`, under the names that the saved work knows."""
    rasters: list[Raster] = []
    for key, given in arrays.items():
        check_name("keyword", key, _RASTERS)
        known = getattr(saved, key)
        pairs = zip(known, given, strict=False) if key == "more_channels" else [(known, given)]
        rasters += [Raster.of(old.name, array) for old, array in pairs if old is not None]
    return rasters


def _changed(
    source: Source, settings: Settings, changes: dict[str, Any]
) -> tuple[Source, Settings]:
    """A source and settings with the keywords of `Annotation.change`."""
    names = [field.name for field in fields(Settings)]
    for name in changes:
        check_name("setting", name, [*names, *CHOICES, *_RASTERS])
    view, rasters, own = (
        {name: changes[name] for name in group if name in changes}
        for group in (CHOICES, _RASTERS, names)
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
