"""Cut each block into pieces, join the pieces that continue across a face, and measure them.

A face is the side that two blocks share. The depth is the network's map that rises from an object's
outline to its middle.
"""

import json
from collections.abc import Iterator
from itertools import product
from math import ceil, prod
from typing import Any

import numpy as np

from napari_hws.batch.block_maps import BlockReader, diameter_of, is_empty
from napari_hws.batch.blocks import Blocks, BlockStep, HeldSource
from napari_hws.batch.jobs import table_rows
from napari_hws.contours.parameters import DETECTION
from napari_hws.core import memory
from napari_hws.core.arrays import Floats
from napari_hws.core.boxes import absolute, grown, overlap, relative, shape_of, tiled
from napari_hws.core.grid import Box
from napari_hws.image.view import Shape
from napari_hws.segmentation.detection import foreground_hierarchy, least_size

#: A block is cut with a margin of this share of the objects' diameter.
MARGIN = 0.5
#: The margin is never more than this share of the block's longest side.
MAX_MARGIN = 1 / 6
#: Two blocks compare their pieces on layers that lie these shares of the margin from their face.
LAYERS = 0, 0.25, 0.5
#: Two pieces are one object if, on those layers, this share of the smaller lies in the other.
SAME_OBJECT = 0.5
#: At the margin's outer edge, a peak of the depth above this marks an object that continues.
CUT_DEPTH = 0.2
#: A chunk of the pieces is so many slices thick. A block's sides are multiples of it.
THICKNESS = 8
#: Measuring an object takes about so many bytes for each pixel of its box.
MEASURING_BYTES = 40


def chunk_of(blocks: Blocks) -> tuple[int, ...]:
    """The shape of a chunk of the stored pieces."""
    return (*(THICKNESS,) * (len(blocks.shape) - 2), *blocks.sides[-2:])


def cut_steps(blocks: Blocks) -> list[BlockStep]:
    """The steps that store each block's pieces."""
    blocks.create("pieces", blocks.shape, chunk_of(blocks), np.int32)
    return [BlockStep("cut", _cut, blocks, core) for core in blocks.cores]


def join(blocks: Blocks) -> list[Any]:
    """Number the objects from 1, and save the number of the object that each piece is part of.

    For each block, it returns the boxes of the objects that begin there, as an array of starts and
    stops.
    """
    from scipy import sparse

    cores = blocks.cores
    found = [blocks.load("cut", core, ("areas", "n_deep", "boxes")) for core in cores]
    starts = np.cumsum([0, *(len(one["areas"]) for one in found)])
    areas, n_deep, boxes = (np.concatenate([one[key] for one in found]) for key in found[0])
    links = np.hstack([np.zeros((2, 0), int), *_links(blocks, starts)])
    graph = sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), (len(areas),) * 2)
    regions = sparse.csgraph.connected_components(graph, directed=False)[1]

    first = np.unique(regions, return_index=True)[1]
    ends = boxes[first]
    np.minimum.at(ends[:, 0], regions, boxes[:, 0])
    np.maximum.at(ends[:, 1], regions, boxes[:, 1])
    shape = np.array(blocks.shape)
    on_border = (((ends[:, 0] == 0) | (ends[:, 1] == shape)) & (shape > 1)).any(axis=1)
    least = least_size(blocks.shape, blocks.spacing, diameter_of(blocks))
    sums = np.bincount(regions, areas), np.bincount(regions, n_deep)
    is_object = blocks.job.recipe.selection.takes(*sums, on_border, least)
    numbers = (is_object.cumsum() * is_object)[regions]
    for core, own in zip(cores, np.split(numbers, starts[1:-1]), strict=True):
        blocks.save("numbers", core, {"numbers": own})
    return np.split(ends[is_object], np.searchsorted(first[is_object], starts[1:-1]))


def read_labels(blocks: Blocks, box: Box) -> np.ndarray:
    """The objects' numbers in a box. Call `join` first."""
    labels = blocks.array("pieces")[box]
    corner = [part.start - part.start % side for part, side in zip(box, blocks.sides, strict=True)]
    for tile in tiled(tuple(map(slice, corner, (part.stop for part in box))), blocks.sides):
        own = labels[relative(overlap(tile, box) or (), box)]
        own[...] = blocks.load("numbers", tile)["numbers"].astype(np.int32)[own]
    return np.asarray(labels)


def table_steps(blocks: Blocks, boxes: list[Any]) -> list[BlockStep]:
    """The steps that save the table's rows. `boxes` is what `join` returned."""
    firsts = np.cumsum([1, *map(len, boxes)]).tolist()
    each = zip(blocks.cores, firsts, boxes, strict=False)
    return [
        BlockStep("rows", _measure, blocks, core, (n, own)) for core, n, own in each if len(own)
    ]


def rows_of(step: BlockStep) -> list[dict[str, Any]]:
    """The rows that one of `table_steps` has saved."""
    return list(json.loads(step.blocks.load(step.name, step.box)["rows"].tobytes()))


def _cut(blocks: Blocks, core: Box) -> dict[str, Any]:
    """Store a block's pieces.

    It returns each piece's box and its counts of pixels and of deep pixels, all within the core.
    For `join`, it also returns the labels on the layers around each face.
    """
    from scipy.ndimage import find_objects

    reader, diameter = BlockReader(blocks), diameter_of(blocks)
    margins = [
        max(2, ceil(min(MARGIN * diameter / step, MAX_MARGIN * max(blocks.sides))))
        for step in blocks.spacing
    ]
    outer = grown(core, margins, blocks.shape)
    maps, inner = reader.maps(outer), relative(core, outer)
    is_deep = maps.depth[inner] >= DETECTION.least_depth
    _deepen_cut_objects(maps.depth, outer, blocks.shape)
    tree = None if is_empty(blocks) else foreground_hierarchy(maps, reader.mask(outer))
    del maps
    labels = (
        np.zeros(shape_of(outer), np.int32)
        if tree is None
        else tree.cut(level=blocks.job.recipe.selection.level(blocks.job.network()))
    )
    own, count = np.ascontiguousarray(labels[inner]), int(labels.max()) + 1
    blocks.array("pieces")[core] = own

    boxes = np.zeros((count, 2, len(core)), np.int64)
    for number, box in enumerate(find_objects(own), 1):
        if box is not None:
            boxes[number].T[:] = [(part.start, part.stop) for part in absolute(box, core)]
    found = {
        name: np.bincount(own[where & (own > 0)], minlength=count)
        for name, where in (("areas", True), ("n_deep", is_deep))
    }
    for axis, (part, margin) in enumerate(zip(core, margins, strict=True)):
        column = labels[*inner[:axis], :, *inner[axis + 1 :]].swapaxes(0, axis)
        away = np.multiply(LAYERS, margin).astype(int)
        for name, face in ("low", part.start), ("high", part.stop):
            if 0 < face < blocks.shape[axis]:
                layers = np.ravel([face - 1 - away, face + away], "F") - outer[axis].start
                found[f"{name}{axis}"] = column.take(layers, 0, mode="clip").astype(
                    np.min_scalar_type(count)
                )
    return found | {"boxes": boxes}


def _deepen_cut_objects(depth: Floats, box: Box, shape: Shape) -> None:
    """Give each object that the box cuts through a deep middle at the cut, in place.

    The object's true middle may lie outside the box, and without one it would merge with a
    neighbour. Joining the blocks can mend a false split, but not a false merge.
    """
    from scipy.ndimage import maximum_filter

    for axis, (part, length) in enumerate(zip(box, shape, strict=True)):
        layers = depth.swapaxes(0, axis)
        for is_cut, ends in (part.start > 0, layers[:2]), (part.stop < length, layers[:-3:-1]):
            if is_cut:
                ends[:, (ends[0] == maximum_filter(ends[0], 3)) & (ends[0] > CUT_DEPTH)] = 1


def _links(blocks: Blocks, starts: np.ndarray) -> Iterator[np.ndarray]:
    """For each face, the pairs of pieces that are one object, as an array of two rows.

    Pieces are numbered through all blocks. Each block's numbers begin at its entry of `starts`.
    """
    cores = blocks.cores
    counts = [ceil(length / side) for length, side in zip(blocks.shape, blocks.sides, strict=True)]
    for (index, core), axis in product(enumerate(cores), range(len(counts))):
        if core[axis].start:
            before = index - prod(counts[axis + 1 :])
            [ours] = blocks.load("cut", core, [f"low{axis}"]).values()
            [theirs] = blocks.load("cut", cores[before], [f"high{axis}"]).values()
            yield np.add(_matches(ours, theirs), starts[[[index], [before]]])


def _matches(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The pairs of labels, one from each block, that belong to one object.

    Both must cross the face at the same place, since only such objects are seen well by both
    blocks, and one must lie mostly in the other. The first two layers are those at the face.
    """
    base = int(second.max()) + 1
    keys = (first.astype(np.int64) * base + second) * ((first > 0) & (second > 0))
    found, shared = np.unique(keys[keys > 0], return_counts=True)
    pairs = np.array(np.divmod(found, base))
    smaller = np.minimum(
        np.bincount(first.ravel())[pairs[0]], np.bincount(second.ravel())[pairs[1]]
    )
    return pairs[:, np.isin(found, keys[0][keys[0] == keys[1]]) & (shared > SAME_OBJECT * smaller)]


def _measure(blocks: Blocks, core: Box, first: int, ends: np.ndarray) -> dict[str, Any]:
    """The rows of the objects with these starts and stops, which are numbered from `first`."""
    around = tuple(map(slice, ends[:, 0].min(axis=0).tolist(), ends[:, 1].max(axis=0).tolist()))
    held = overlap(around, grown(core, [side // 2 for side in blocks.sides], blocks.shape)) or core
    labels, objects = read_labels(blocks, held), []
    for number, (starts, stops) in enumerate(ends.tolist(), first):
        box = tuple(map(slice, starts, stops))
        if overlap(box, held) == box:
            own = labels[relative(box, held)]
        else:
            memory.check_room(shape_of(box), MEASURING_BYTES * prod(shape_of(box)))
            own = read_labels(blocks, box)
        objects.append((blocks.time_point, number, box, own == number))
    rows = table_rows(HeldSource.of(blocks.open(), held), objects)
    return {"rows": np.frombuffer(json.dumps(rows).encode(), np.uint8)}
