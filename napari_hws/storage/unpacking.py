"""Reads saved work, and checks every value in it."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from zipfile import ZipFile

import numpy as np
from pydantic import TypeAdapter, ValidationError

from napari_hws.core.arrays import checked_mask
from napari_hws.core.errors import InputError
from napari_hws.core.grid import neighbour_offsets
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.core.weights import EdgeWeights
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.transform import Transform
from napari_hws.image.view import CHOICES, View
from napari_hws.objects.classes import checked_colour
from napari_hws.objects.history import Contents, EditedCut, Lineage, Reopened
from napari_hws.objects.patches import KeptObject, Stroke
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.set_recipe import recipes_from
from napari_hws.segmentation.settings import Settings, from_file
from napari_hws.segmentation.stages import check_names
from napari_hws.storage.archive import Archive, require
from napari_hws.storage.migration import from_version_1
from napari_hws.storage.object_table import unpack_objects
from napari_hws.storage.work import Header, Work
from napari_hws.storage.work_format import (
    FORMAT,
    VERSION,
    CutEntry,
    HierarchyEntry,
    ImportedEntry,
    LineageEntry,
    PatchEntry,
    RasterEntry,
    StrokeEntry,
    TableEntry,
    WorkEntry,
)

#: The lowest marker of each kind of stroke that cannot be background.
_LOWEST = {"box": FIRST_OBJECT, "outline": FIRST_OBJECT}

#: A mask is repeated along time or channels at most so often, or drawing it would take very long.
_MAX_STRETCH = 1024

_Made = TypeVar("_Made")
_CHECKED = TypeAdapter(WorkEntry)


def unpack(file: BinaryIO, folder: Path) -> Work:
    """Read and check a whole file in `folder`. The caller adds its name to an InputError."""
    return _unpack(file, folder, _work)


def unpack_header(file: BinaryIO, folder: Path) -> Header:
    """As `unpack`, but much quicker, since the objects' pixels are not read."""
    return _unpack(file, folder, _header)


def _unpack(
    file: BinaryIO, folder: Path, make: Callable[[WorkEntry, Archive, Path], _Made]
) -> _Made:
    try:
        with ZipFile(file) as zipped:
            archive = Archive(zipped)
            values, version = archive.contents, archive.contents["version"]
            require(values["format"] == FORMAT and version >= 1, "it names no known format")
            if version > VERSION:
                raise InputError(
                    f"it has format version {version}, and this napari-hws reads up to "
                    f"{VERSION}. Update napari-hws to open it."
                )
            values = from_version_1(values, archive) if version == 1 else values
            return make(_CHECKED.validate_python(values), archive, folder)
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"it is damaged ({place}: {first['msg']}).") from error
    except Exception as error:  # zipfile, zlib, json and NumPy each have errors of their own
        raise InputError("it is cut short, damaged, or not work saved by napari-hws.") from error


def _header(packed: WorkEntry, _archive: Archive, folder: Path) -> Header:
    model = Settings.from_dict(from_file(packed.settings, folder)).model
    image = _raster(packed.image, (), folder)
    return Header(image, packed.classes, packed.object_sets, None if model is None else str(model))


def _raster(one: RasterEntry, levels: tuple[np.ndarray, ...], folder: Path) -> Raster:
    given = filter(None, (one.relative_path, one.absolute_path))
    whole = (Path(os.path.normpath(folder / path)) for path in given)
    paths: list[Any] = list(filter(_can_look_for, whole)) or [None]
    made = Raster(one.name, levels, one.rgb, paths[0], not levels, paths[-1])
    made.series, made.channel_names = one.series, one.channel_names
    made.fingerprint = one.fingerprint
    require(not levels or made.shapes[0] == one.fingerprint.shape, f"{one.name} is misshapen")
    return made


def _work(packed: WorkEntry, archive: Archive, folder: Path) -> Work:
    shape = packed.image.fingerprint.shape
    view = _checked_view(packed.view, shape)
    _check_transform(packed.transform, len(shape))
    check_names(Settings.from_dict(settings := from_file(packed.settings, folder)))

    beyond_space = view.axes("time", "channel")

    @cache
    def is_grid(grid: tuple[int, ...]) -> bool:
        fits = len(grid) == len(shape) and all(np.less_equal(grid, shape))
        return fits and all(shape[a] <= _MAX_STRETCH * grid[a] for a in beyond_space)

    def pixels(one: PatchEntry, least: int = BACKGROUND) -> tuple[Any, Any, Any, int]:
        mask = archive.array(one.mask, "|b1").view(np.uint8) != 0
        fits = len(one.grid) == len(one.corner) == mask.ndim == len(shape)
        fits = fits and all(np.add(one.corner, mask.shape) <= one.grid) and is_grid(one.grid)
        require(fits, f"{one.mask} does not fit the image")
        require(mask.any() and one.number >= least, f"{one.mask} has no pixel, or a bad number")
        return one.grid, one.corner, mask, one.number

    def strokes(entries: list[StrokeEntry]) -> tuple[Stroke, ...]:
        return tuple(
            Stroke(*pixels(one, _LOWEST.get(one.kind, BACKGROUND)), one.kind) for one in entries
        )

    def raster(one: RasterEntry) -> Raster:
        return _raster(one, tuple(map(archive.array, one.levels)), folder)

    trees, lists = [_tree(one, archive) for one in packed.hierarchies], packed.stroke_lists

    def tree_in(entry: CutEntry | ImportedEntry) -> Hierarchy:
        tree = trees[entry.hierarchy]
        require(tree.shape == _checked_view(entry.view, shape).shape, "a misshapen hierarchy")
        return tree

    def cut(entry: CutEntry) -> EditedCut:
        header = Cut(tree_in(entry), np.empty(0, np.int32), None, entry.title, True)
        starts = archive.array(entry.starts, "|u1")
        is_whole = starts.shape == (-(-header.hierarchy.n_leaves // 8),) and starts[0] > 127
        require(is_whole, f"{entry.starts} does not fit its hierarchy")
        return EditedCut(entry.view, header, starts)

    imported, cuts = None, map(cut, packed.cuts)
    if (entry := packed.imported) is not None:
        require(packed.hierarchies[entry.hierarchy].weights, "a hierarchy lacks its weights")
        imported = ImportedHierarchy(entry.name, tree_in(entry), entry.view, entry.min_area)
    for result in packed.results:
        view.changed(time_point=result.time_point)
    reopened = {
        (one.number, one.time_point): Reopened(one.name, one.kept_as or one.number, one.class_key)
        for one in packed.reopened
    }
    shared = list(map(strokes, lists))
    names, objects = packed.object_sets, [list[KeptObject]() for _ in packed.object_sets]
    for one in packed.objects:
        own = shared[one.strokes] if one.number >= FIRST_OBJECT else ()
        kept = KeptObject(*pixels(one), one.name, own, one.class_key, one.is_corrected, one.doubt)
        objects[one.object_set].append(kept)
    deleted, keys = [list[KeptObject]() for _ in names], [one.key for one in packed.classes]
    for table, groups in (packed.object_table, objects), (packed.deleted, deleted):
        for index, kept in _table(table, archive, keys, shared) if table else ():
            require(is_grid(kept.grid), "an object does not fit the image")
            groups[index].append(kept)
    sets, present = dict(zip(names, map(tuple, objects), strict=True)), names[packed.present_set]
    require(len(sets) == len(names), "two sets have one name")
    classes = tuple(replace(one, colour=checked_colour(one.colour)) for one in packed.classes)
    others = [raster(one) if one else None for one in (packed.mask, packed.boundaries)]
    more, wish = tuple(map(raster, packed.more_channels)), Recipe(**packed.cut_at)  # type: ignore[arg-type]
    return Work(
        Source(raster(packed.image), view, packed.transform, more, *others),
        settings,
        Contents(
            strokes(packed.strokes),
            sets[present],
            reopened,
            tuple(cuts),
            classes,
            present,
            sets | {present: ()},
            {name: tuple(own) for name, own in zip(names, deleted, strict=True) if own},
            {name: _lineage(packed.lineages[name]) for name in names if name in packed.lineages},
        ),
        {
            one.time_point: [KeptObject(*pixels(p), "") for p in one.objects]
            for one in packed.results
        },
        imported,
        {name: getattr(wish, name) for name in packed.cut_at},
        None if packed.truths is None else tuple(map(raster, packed.truths)),
        packed.ignore,
        packed.present_class,
        packed.checksum,
        packed.saved_as,
        recipes_from(from_file({"sets": packed.sets}, folder)["sets"]),
    )


def _lineage(one: LineageEntry) -> Lineage:
    doubts = {(time, number): doubt for time, number, doubt in one.doubts}
    return Lineage(one.mothers, doubts, frozenset(one.fixed), frozenset(one.ended))


def _table(
    table: TableEntry, archive: Archive, class_keys: list[str], lists: list[tuple[Stroke, ...]]
) -> list[tuple[int, KeptObject]]:
    rows, masks = archive.array(table.rows, "<i4"), archive.array(table.masks, "|b1")
    doubts = archive.array(table.doubts, "<f8") if table.doubts else np.full(len(rows), np.nan)
    return unpack_objects(rows, masks.view(np.uint8) != 0, table.names, doubts, class_keys, lists)


def _checked_view(view: View, shape: tuple[int, ...]) -> View:
    levels = (*view.shapes, *filter(None, [view.sampled]))
    sizes = [size for level in levels for size in level]
    require({len(view.roles), *map(len, levels)} == {len(shape)}, "the numbers of axes differ")
    require(view.full_shape == shape and min(sizes) > 0 and max(sizes) < 2**31, "no such shape")
    try:
        return replace(view, crop=None).changed(**{name: getattr(view, name) for name in CHOICES})
    except InputError as error:
        raise InputError(f"it is damaged. {error}") from error


def _check_transform(transform: Transform, n: int) -> None:
    shapes = {"rotate": (n, n), "shear": (n, n), "affine": (n + 1, n + 1)}
    for name, value in vars(transform).items():
        if value is not None:
            require(np.shape(value) == shapes.get(name, (n,)), "the numbers of axes differ")
            require(name == "units" or np.isfinite(value).all(), f"bad {name}")
            require(name not in shapes or np.linalg.det(value), f"bad {name}")
    require(all(transform.scale), "bad scale")


def _tree(entry: HierarchyEntry, archive: Archive) -> Hierarchy:
    """Kernels trust a hierarchy, so every index in it is checked."""
    leaves, merges = (archive.array(name, "<i4") for name in (entry.leaves, entry.merges))
    levels = archive.array(entry.join_levels, "<f4")
    n = levels.size - 1
    require(levels.ndim == 1 and leaves.min() >= 0 and leaves.max() == n > 0, "bad leaves")
    require(np.bincount(leaves.ravel())[1:].all(), "an empty leaf")
    require(np.array_equal(np.sort(merges), np.arange(1, n)), "bad merges")
    rising = np.concatenate([[entry.floor], levels[merges]]).astype(np.float32)
    is_sorted = (rising[:-1] <= rising[1:]).all() and np.isfinite(entry.floor)
    require(is_sorted and levels[0] == levels[-1] == np.inf, "bad levels")
    offsets = neighbour_offsets(leaves.ndim, entry.connectivity)
    shape = (len(offsets), *leaves.shape)
    if entry.weights is None:  # a cut needs none
        zeros = np.broadcast_to(np.float32(0), shape)
        weights = EdgeWeights(zeros, offsets, checked_mask(leaves, leaves.shape))
    else:
        values = archive.array(entry.weights, "<f4")
        require(values.shape == shape, "bad weights")
        weights = EdgeWeights.adopt(values, offsets, leaves)
        weights = replace(weights, are_levels=entry.weights_are_levels)
    return Hierarchy(leaves, levels, merges, entry.floor, weights)


def _can_look_for(path: Path) -> bool:
    """False for a name that this system refuses, or in a folder that the user may not enter."""
    try:
        path.stat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return True
