"""Pixels that are read when they are needed, a block at a time."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from napari_hws.core.grid import Box
from napari_hws.io.faults import reading
from napari_hws.io.stored import MAX_CHANNELS, Pixels

#: Small tiles are read in blocks of about this many values, since each block costs dask 0.1 ms.
_BLOCK_VALUES = 2**20
#: Blocks grow beyond that to keep their number below this, or indexing would be slow.
_MAX_BLOCKS = 2**16


def lazy_array(
    path: Path,
    read: Callable[[Box], Pixels],
    shape: Sequence[int],
    dtype: Any,
    tile: Sequence[int],
) -> Any:
    """A dask array that calls `read` with boxes of whole tiles. Any thread may call that."""
    import dask.array  # it takes long to import

    from napari_hws.io.readers.local_array import local

    def read_block(_source: Any, box: Box) -> Pixels:
        with reading(path):
            return np.asarray(local(read(box)))

    source = SimpleNamespace(shape=tuple(shape), dtype=np.dtype(dtype), ndim=len(shape))
    array = dask.array.from_array(
        source,
        _block_shape(shape, tile),
        name=False,
        getitem=read_block,
        meta=np.empty((0,) * len(shape), dtype),
    )
    return local(array)


def mapped_array(
    path: Path, dtype: Any, offset: int, shape: Sequence[int], axes: str, order: Any = "C"
) -> Any:
    """A lazy array of values that lie uncompressed in a file. The file is not kept open."""
    native = np.dtype(dtype).newbyteorder("=")

    def read(box: Box) -> Pixels:
        return np.array(np.memmap(path, dtype, "r", offset, tuple(shape), order)[box], native)

    tile = [256 if letter in "YXS" or letter == axes[-1] else 1 for letter in axes]
    return lazy_array(path, read, shape, native, tile)


def from_memmap(path: Path, pixels: Any, axes: str) -> Any:
    """The `mapped_array` with the values of a NumPy memmap."""
    order = "F" if pixels.flags.fnc else "C"
    return mapped_array(path, pixels.dtype, pixels.offset, pixels.shape, axes, order)


def _block_shape(shape: Sequence[int], tile: Sequence[int]) -> tuple[int, ...]:
    """The shape of dask's blocks, found by doubling a tile along its shortest side.

    Blocks grow within a plane for as long as they can, since the window reads a plane at a time. A
    tile that is one plane thick is never joined to the next plane.
    """
    block = [min(size, length) for size, length in zip(tile, shape, strict=True)]
    wanted = max(_BLOCK_VALUES, math.prod(shape) // _MAX_BLOCKS)
    plane = [axis for axis, length in enumerate(shape) if length > MAX_CHANNELS][-2:]
    while math.prod(block) < wanted:
        short = [axis for axis, size in enumerate(block) if 1 < size < shape[axis]]
        if not short:
            break
        axis = min([one for one in short if one in plane] or short, key=block.__getitem__)
        block[axis] = min(2 * block[axis], shape[axis])
    return tuple(block)
