"""The labels that strokes gave in one part of a picture, as a value that is cheap to update."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from napari_hws.core.boxes import even_sides, overlap, relative, shape_of, split_labels, tiled
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.label_ranges import LabelRanges
from napari_hws.image.view import View
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, LabelTile, box_around

#: A tile holds about this many pixels. A stroke copies only the tiles that it changes.
TILE_PIXELS = 2**17


@dataclass(frozen=True, eq=False)
class Solution:
    """The result in a view's picture, less the kept objects. Solutions share unchanged tiles."""

    view: View
    tiles: Mapping[tuple[int, ...], LabelTile] = field(default_factory=dict)  # none is all 0
    markers: frozenset[int] = frozenset()  # every number that may occur
    is_stuck: bool = False  # as in `LiveSegmentation`
    uses_border: bool = False
    proposed: Mapping[int, list[LabelRanges]] = field(default_factory=dict)  # as in `Refinement`

    @classmethod
    def of(cls, view: View, objects: Iterable[KeptObject]) -> Self:
        """The solution that consists of some objects."""
        labels, objects = LabelArray(view), list(objects)
        box = labels.draw(objects)
        numbers = frozenset(one.number for one in objects)
        return cls(view, markers=numbers).updated(labels.array, box)

    def updated(self, labels: np.ndarray, box: Box | None, kept: LabelArray | None = None) -> Self:
        """This solution with other labels within a box, less the pixels that are `kept`."""
        if box is None:
            return self
        view, tiles = self.view, dict(self.tiles)
        sides, highest = even_sides(view.shape, TILE_PIXELS), max(self.markers, default=0)
        axes = zip(box, sides, view.shape, strict=True)
        of_whole_tiles = tuple(
            slice(a.start - a.start % side, min(a.stop + -a.stop % side, end))
            for a, side, end in axes
        )
        for place in tiled(of_whole_tiles, sides):
            corner = tuple(span.start for span in place)
            part = overlap(place, box) or place
            new, old = labels[part], tiles.get(corner)
            if kept and kept.written and overlap(part, kept.written):
                new = new * (kept.array[part] == 0)
            shape, within, is_painted = shape_of(place), relative(part, place), bool(new.max())
            if old is None:
                if not is_painted:
                    continue
                tile = np.zeros(shape, labels.dtype)
            elif ((before := old.mask.reshape(shape))[within] == new).all():
                continue
            else:
                tile = before.astype(np.promote_types(before.dtype, labels.dtype), order="C")
            tile[within] = new
            if is_painted or tile.max():
                tiles[corner] = LabelTile.at(view, place, tile, highest)
            else:
                del tiles[corner]
        return replace(self, tiles=tiles)

    def labels(self, box: Box) -> np.ndarray:
        """The labels within a box of the picture."""
        highest = max((tile.number for tile in self.tiles.values()), default=0)
        labels = np.zeros(shape_of(box), np.promote_types(np.uint16, np.min_scalar_type(highest)))
        for own, values in filter(None, (tile.piece(self.view) for tile in self.tiles.values())):
            labels[relative(own, box)] = values
        return labels

    @cached_property
    def objects(self) -> tuple[KeptObject, ...]:
        """An object for each marker, without a name. Any thread may ask for them."""
        if (box := box_around(list(self.tiles.values()), self.view)) is None:
            return ()
        pieces = split_labels(self.labels(box), box, sorted(self.markers))
        return tuple(KeptObject.at(self.view, own, mask, n, "") for n, own, mask in pieces)

    def is_same_as(self, other: "Solution") -> bool:
        """Whether two solutions have the same labels at the same resolution."""
        if self.view != other.view or self.tiles.keys() != other.tiles.keys():
            return False
        pairs = ((tile, other.tiles[corner]) for corner, tile in self.tiles.items())
        return all(a is b or np.array_equal(a.mask, b.mask) for a, b in pairs)
