"""Compute the network's maps of an image that is never in memory. They equal a single pass's.

The network needs a wide margin, which in a small cube would be most of the work. So it sees a
volume's slices in large tiles, one direction at a time, and their maps are stored on disk. The
slices are read from a copy that is chunked in cubes, since a file's own chunks suit one direction
at best.
"""

from dataclasses import replace
from functools import cached_property
from math import ceil, isqrt
from typing import Any

import numpy as np

from napari_hws.batch.blocks import Blocks, BlockStep
from napari_hws.contours.cell_input import InputScale, input_planes
from napari_hws.contours.cell_size import find_diameter
from napari_hws.contours.cells import CellMaps, detect_cells, maps_of, mean_maps
from napari_hws.contours.channels import sample_strides
from napari_hws.contours.slicing import N_MAPS, Slicing
from napari_hws.contours.tuned_network import diameter_for, finest_spacing
from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.boxes import grown, relative, shape_of, tiled, whole
from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.image.source import Source
from napari_hws.segmentation.detection import fills_picture, is_uneven_light, ways_to_see

#: The chunks of a volume's copy are cubes with sides of this many pixels.
CUBE_SIDE = 64
#: One step of the copying reads about this many bytes.
READ_BYTES = 2**27
#: The maps are stored as integers, after they have been multiplied by this.
MAP_SCALE = 2**12
#: No side of a chunk of the stored maps has more pixels than this.
CHUNK_SIDE = 160


class BlockReader:
    """A time point as a lazy array of the planes that the network takes."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks

    @property
    def shape(self) -> tuple[int, ...]:
        return self._scale.n_planes, *self._blocks.shape

    def __getitem__(self, index: tuple[Any, ...]) -> Floats:
        box = index[1:]
        around = grown(box, 1, self._blocks.shape)  # hot pixels are found from their neighbours
        channels = self.channels(around)
        if (mask := _finite(channels)) is not None and not mask.any():
            return np.zeros((self.shape[0], *shape_of(box)), np.float32)
        return input_planes(channels, mask, self._scale)[:, *relative(box, around)]

    def channels(self, box: Box) -> Any:
        """The stored values in a box. Those of a volume come from its copy."""
        return self._copy[box] if self._blocks.is_volume else self._source.read_channels(box)

    def mask(self, box: Box) -> Bools | None:
        """The pixels of a box that are not NaN or infinite, or None if that is all of them."""
        return _finite(self.channels(box)) if self._blocks.dtype.kind == "f" else None

    def maps(self, box: Box) -> CellMaps:
        """The network's maps in a box. A volume's are read from disk, and a plane's computed."""
        ways = _slicings(self._blocks)
        if not self._blocks.is_volume:
            network = self._blocks.job.network()
            return maps_of(self, [replace(way, network=network) for way in ways], box)
        found = [
            self._blocks.array(f"maps{index}")[:, *way.to_image.source(box)] / np.float32(MAP_SCALE)
            for index, way in enumerate(ways)
        ]
        return mean_maps(ways, found, box)

    @cached_property
    def _source(self) -> Source:
        return self._blocks.open()

    @cached_property
    def _copy(self) -> Any:
        return self._blocks.array("copy")

    @cached_property
    def _scale(self) -> InputScale:
        return InputScale(**self._blocks.load("scale"))


def read_steps(blocks: Blocks) -> list[BlockStep]:
    """The steps that take a sample of the pixels, and that copy a volume."""
    boxes = blocks.cores
    if blocks.is_volume:
        n_channels, dtype = blocks.n_channels, blocks.dtype
        blocks.create("copy", (*blocks.shape, n_channels), (CUBE_SIDE,) * 3 + (n_channels,), dtype)
        side = CUBE_SIDE * max(1, isqrt(READ_BYTES // (CUBE_SIDE**3 * n_channels * dtype.itemsize)))
        boxes = tiled(whole(blocks.shape), (CUBE_SIDE, side, side))
    return [BlockStep("read", _read, blocks, box) for box in boxes]


def diameter_steps(blocks: Blocks) -> list[BlockStep]:
    """The step that finds what all blocks share: the range of values, and the objects' size."""
    read = [one.box for one in read_steps(blocks)]
    return [BlockStep("diameter", _find_diameter, blocks, (), (read,))]


def map_steps(blocks: Blocks) -> list[BlockStep]:
    """The steps that store a volume's maps. A flat image needs none."""
    steps = []
    for index, way in enumerate(_slicings(blocks) if blocks.is_volume else ()):
        name, chunks = f"maps{index}", way.tile_shape(whole(way.shape))
        for axis in way.axes:
            while chunks[axis] > CHUNK_SIDE:  # a side between tiles can be halved four times
                chunks[axis] = ceil(chunks[axis] / 2)
        blocks.create(name, (N_MAPS, *way.shape), (N_MAPS, *chunks), np.int16)
        tiles = way.tiles(whole(way.shape))
        steps += [BlockStep(name, _predict, blocks, tile, (name, way)) for tile in tiles]
    return steps


def diameter_of(blocks: Blocks) -> float:
    return float(blocks.load("diameter")["diameter"])


def is_empty(blocks: Blocks) -> bool:
    """Whether the image is an unevenly lit field without objects."""
    return bool(blocks.load("diameter")["is_empty"])


def _slicings(blocks: Blocks) -> list[Slicing]:
    return ways_to_see(blocks.shape, blocks.spacing, diameter_of(blocks))


def _finite(channels: Any) -> Bools | None:
    if channels.dtype.kind != "f" or (is_finite := np.isfinite(channels)).all():
        return None
    return np.asarray(is_finite.all(axis=-1))


def _read(blocks: Blocks, box: Box) -> dict[str, Any]:
    channels, strides = blocks.open().read_channels(box), sample_strides(blocks.shape)
    if blocks.is_volume:
        blocks.array("copy")[box] = channels
    grid = (slice(-part.start % n, None, n) for part, n in zip(box, strides, strict=True))
    sample = channels[tuple(grid)]
    return {"sample": sample[np.isfinite(sample).all(axis=-1)]}


def _find_diameter(blocks: Blocks, _: Box, read: list[Box]) -> dict[str, Any]:
    sample = np.concatenate([blocks.load("read", box)["sample"] for box in read], dtype=np.float64)
    if not len(sample):
        raise InputError("Every pixel that was looked at is NaN or infinite.")
    blocks.save("scale", (), InputScale.of(sample)._asdict())
    network = blocks.job.network()
    diameter = blocks.job.recipe.settings.diameter or diameter_for(
        network,
        finest_spacing(blocks.shape, blocks.spacing),
        lambda: find_diameter(BlockReader(blocks), blocks.spacing),
    )
    is_blank = False
    if fills_picture(blocks.shape, blocks.spacing, diameter):
        planes, spacing = _overview(blocks, read)
        maps = detect_cells(planes, spacing, diameter, ways_to_see, network)
        is_blank = is_uneven_light(planes[0], spacing, maps)
    return {"diameter": diameter, "is_empty": is_blank}


def _overview(blocks: Blocks, read: list[Box]) -> tuple[Floats, list[float]]:
    """The image shrunk to about as many pixels as the sample has, and its spacing."""
    from skimage.transform import resize_local_mean  # it takes long to import

    reader, strides = BlockReader(blocks), sample_strides(blocks.shape)

    def shrunk(box: Box) -> Box:
        axes = zip(box, strides, strict=True)
        return tuple(slice(ceil(part.start / n), ceil(part.stop / n)) for part, n in axes)

    shape = shape_of(shrunk(whole(blocks.shape)))
    planes = np.empty((reader.shape[0], *shape), np.float32)
    for box in read:
        if (own := planes[:, *shrunk(box)]).size:
            own[...] = resize_local_mean(reader[:, *box], own.shape)
    return planes, (np.multiply(blocks.spacing, blocks.shape) / shape).tolist()


def _predict(blocks: Blocks, tile: Box, name: str, way: Slicing) -> dict[str, Any]:
    maps = np.empty((N_MAPS, *shape_of(tile)), np.float32)
    replace(way, network=blocks.job.network()).predict(BlockReader(blocks), tile, maps)
    maps *= MAP_SCALE
    blocks.array(name)[:, *tile] = maps.round(out=maps).astype(np.int16)
    return {}
