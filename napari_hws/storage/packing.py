"""Writes work in the layout of `work_format`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.raster import Raster
from napari_hws.io.fingerprints import MAX_HASHED
from napari_hws.objects.history import Lineage
from napari_hws.objects.patches import KeptObject, Stroke
from napari_hws.segmentation.settings import for_file
from napari_hws.storage.archive import write_archive
from napari_hws.storage.object_table import pack_objects
from napari_hws.storage.work import Work
from napari_hws.storage.work_format import (
    FORMAT,
    MAX_LISTED,
    VERSION,
    CutEntry,
    HierarchyEntry,
    ImportedEntry,
    LineageEntry,
    ObjectEntry,
    PatchEntry,
    RasterEntry,
    ReopenedEntry,
    ResultEntry,
    StrokeEntry,
    TableEntry,
    WorkEntry,
)


def pack(file: BinaryIO, work: Work, folder: Path, *, with_images: bool) -> None:
    """Write `work` into a file in `folder`. `with_images` adds images that have no file."""
    arrays: dict[str, np.ndarray] = {}
    source, contents, imported = work.source, work.contents, work.imported

    def put(kind: str, array: np.ndarray) -> str:
        arrays[name := f"{kind}/{len(arrays)}.npy"] = array
        return name

    def patch(kind: str, one: Stroke | KeptObject) -> PatchEntry:
        return PatchEntry(one.number, one.grid, one.corner, put(kind, one.mask))

    def stroke(one: Stroke) -> StrokeEntry:
        return StrokeEntry(**vars(patch("strokes", one)), kind=one.kind)

    def raster(one: Raster, is_labels: bool = False) -> RasterEntry:
        fits = all(
            isinstance(data, np.ndarray) and data.nbytes <= MAX_HASHED for data in one.levels
        )
        is_held = fits and (is_labels or (with_images and not (one.path and one.is_as_in_file)))
        levels = tuple(put("images", data) for data in one.levels if is_held)
        path, relative = (str(one.path), _relative(one.path, folder)) if one.path else (None, None)
        places = path, relative, levels, one.series
        return RasterEntry(one.name, one.fingerprint, one.rgb, *places, one.channel_names)

    def hierarchy(tree: Hierarchy) -> HierarchyEntry:
        leaves, levels, merges = (
            put("hierarchies", array) for array in (tree.leaves, tree.join_levels, tree.merges)
        )
        is_painted_on = imported is not None and tree is imported.tree
        weights = put("hierarchies", tree.weights.values) if is_painted_on else None
        connectivity = max(int(np.count_nonzero(offset)) for offset in tree.offsets)
        floor, are_levels = float(tree.floor), tree.weights.are_levels
        return HierarchyEntry(leaves, levels, merges, floor, connectivity, weights, are_levels)

    # Objects that were kept together share one tuple of strokes.
    sets = contents.every_set
    every = (*sets.values(), *contents.deleted.values())
    lists = {id(kept.strokes): kept.strokes for objects in every for kept in objects}
    places = {key: index for index, key in enumerate(lists)}
    trees = [*([imported.tree] if imported else []), *(c.header.hierarchy for c in contents.cuts)]
    trees = list(dict.fromkeys(trees))

    def table_of(groups: list[tuple[KeptObject, ...]]) -> TableEntry:
        keys = [one.key for one in contents.classes]
        rows, masks, names, doubts = pack_objects(groups, keys, places)
        return TableEntry(
            put("objects", rows), put("objects", masks), names, put("objects", doubts)
        )

    table = table_of(list(sets.values())) if sum(map(len, sets.values())) > MAX_LISTED else None
    deleted = [contents.deleted.get(name, ()) for name in sets]
    recipes = {name: one.to_dict() for name, one in work.recipes.items()}
    packed = WorkEntry(
        raster(source.image),
        source.transform,
        source.view,
        for_file(work.settings, folder, may_copy=with_images),
        list(map(stroke, contents.strokes)),
        [list(map(stroke, strokes)) for strokes in lists.values()],
        [
            ObjectEntry(
                **vars(patch("objects", one)),
                name=one.name,
                strokes=places[id(one.strokes)],
                class_key=one.class_key,
                object_set=index,
                is_corrected=one.is_corrected,
                doubt=one.doubt,
            )
            for index, objects in enumerate(() if table else sets.values())
            for one in objects
        ],
        [
            ReopenedEntry(*key, one.name, one.number, one.class_key)
            for key, one in contents.reopened.items()
        ],
        list(map(raster, source.more_channels)),
        raster(source.mask, True) if source.mask else None,
        raster(source.boundaries) if source.boundaries else None,
        [
            ResultEntry(at, [patch("results", one) for one in parts])
            for at, parts in work.results.items()
        ],
        ImportedEntry(imported.name, 0, imported.view, imported.min_area) if imported else None,
        [
            CutEntry(
                cut.header.title,
                trees.index(cut.header.hierarchy),
                cut.view,
                put("cuts", cut.starts),
            )
            for cut in contents.cuts
        ],
        list(map(hierarchy, trees)),
        dict(work.cut_at),  # type: ignore[arg-type]
        None if work.truths is None else [raster(one, True) for one in work.truths],
        work.ignore,
        work.checksum,
        work.saved_as,
        contents.classes,
        tuple(sets),
        list(sets).index(contents.set_name),
        work.class_key,
        table,
        table_of(deleted) if any(deleted) else None,
        {name: _lineage(one) for name, one in contents.lineages.items()},
        for_file({"sets": recipes}, folder, may_copy=with_images)["sets"],
    )
    version = VERSION if table else 2
    write_archive(file, {"format": FORMAT, "version": version, **vars(packed)}, arrays)


def _lineage(one: Lineage) -> LineageEntry:
    doubts = sorted((*place, doubt) for place, doubt in one.doubts.items())
    return LineageEntry(dict(one.mothers), doubts, sorted(one.fixed), sorted(one.ended))


def _relative(path: Path, folder: Path) -> str | None:
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(path.resolve(), folder)).as_posix()
    return None
