"""Many kept objects as two arrays, which are written and read far sooner than a file for each."""

import math
from collections.abc import Sequence

import numpy as np

from napari_hws.core.markers import FIRST_OBJECT, LAST_OBJECT
from napari_hws.objects.edits import default_name
from napari_hws.objects.patches import KeptObject, Stroke
from napari_hws.storage.archive import require

#: The columns before each object's grid, corner and shape.
_N_FIELDS = 5


def pack_objects(
    sets: Sequence[Sequence[KeptObject]], class_keys: Sequence[str], places: dict[int, int]
) -> tuple[np.ndarray, np.ndarray, dict[int, str], np.ndarray]:
    """A row for each object, all their masks in a row, the uncommon names, and the doubts.

    `places` has the index of each list of strokes, by its `id`.
    """
    classes = {key: number for number, key in enumerate(class_keys, 1)}
    objects = [one for own in sets for one in own]
    rows = [
        (
            one.number,
            index,
            classes.get(one.class_key, 0),
            places[id(one.strokes)],
            one.is_corrected,
        )
        for index, own in enumerate(sets)
        for one in own
    ]
    boxes = [one.grid + one.corner + one.mask.shape for one in objects]
    masks = np.concatenate([one.mask for one in objects], axis=None)
    names = {n: one.name for n, one in enumerate(objects) if one.name != default_name(one.number)}
    doubts = np.array([one.doubt for one in objects], float)  # None becomes NaN
    return np.hstack([rows, boxes]).astype(np.int32), masks, names, doubts


def unpack_objects(
    table: np.ndarray,
    masks: np.ndarray,
    names: dict[int, str],
    doubts: np.ndarray,
    class_keys: Sequence[str],
    stroke_lists: Sequence[tuple[Stroke, ...]],
) -> list[tuple[int, KeptObject]]:
    """Each object, with the index of its set. The caller checks that the grids fit the image."""
    require(table.ndim == 2 and table.min() >= 0 and masks.ndim == 1, "a bad table of objects")
    grids, corners, shapes = np.split(table[:, _N_FIELDS:].astype(np.int64), 3, axis=1)
    sizes, numbers = shapes.prod(axis=1, dtype=float), table[:, 0]
    fits = (corners + shapes <= grids).all() and sizes.min() > 0 and sizes.sum() == len(masks)
    require(fits and numbers.min() >= 1 and numbers.max() <= LAST_OBJECT, "an object does not fit")
    starts = (sizes.cumsum() - sizes).astype(np.int64)
    require(np.logical_or.reduceat(masks, starts).all(), "an object has no pixel")
    require(doubts.shape == numbers.shape and not (np.abs(doubts - 0.5) > 0.5).any(), "bad doubts")
    keys, objects = ["", *class_keys], []
    known = [None if math.isnan(doubt) else doubt for doubt in doubts.tolist()]
    places = (map(tuple, one.tolist()) for one in (grids, corners, shapes))
    rows = zip(table[:, :_N_FIELDS].tolist(), np.split(masks, starts[1:]), *places, strict=True)
    for row, ((number, in_set, of_class, strokes, corrected), mask, grid, at, shape) in enumerate(
        rows
    ):
        own = stroke_lists[strokes] if number >= FIRST_OBJECT else ()
        name = names.get(row) or default_name(number)
        facts = name, own, keys[of_class], bool(corrected), known[row]
        kept = KeptObject(grid, at, mask.reshape(shape), number, *facts)
        objects.append((in_set, kept))
    return objects
