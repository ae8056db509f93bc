"""Refuse a job that cannot fit in memory, before any of it is read."""

import math
from pathlib import Path

import psutil

from napari_hws.core.errors import InputError
from napari_hws.core.grid import check_shape, neighbour_offsets

#: Bytes for each pixel that building a hierarchy takes at its peak, on top of the weights.
BUILD_BYTES = 48
#: Where Linux states the limit of a container or of a cluster's job.
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def total_memory() -> int:
    """Bytes of memory that this process may hope to use."""
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    return min(psutil.virtual_memory().total, int(limit) if limit.isdigit() else 1 << 63)


def free_memory() -> int:
    """Bytes that this process can still take without swapping."""
    own = psutil.Process().memory_info().rss
    return max(0, min(psutil.virtual_memory().available, total_memory() - own))


def memory_needed(shape: tuple[int, ...], connectivity: int = 1, bytes_to_read: int = 0) -> int:
    """Bytes that the weights and a hierarchy take at their peak, for an image of this shape."""
    weights = 4 * len(neighbour_offsets(len(shape), connectivity))
    return bytes_to_read + math.prod(shape) * (weights + BUILD_BYTES)


def check_fits(shape: tuple[int, ...], connectivity: int = 1, bytes_to_read: int = 0) -> None:
    """Raise InputError unless an image of this spatial shape can be worked on."""
    if shape:
        check_room(shape, memory_needed(shape, connectivity, bytes_to_read))
    check_shape(shape)


def check_room(shape: tuple[int, ...], needed: int) -> None:
    """Raise an InputError that says what to do, unless `needed` bytes are free."""
    free = free_memory()
    if needed > free:
        raise InputError(
            f"An image of {' x '.join(map(str, shape))} pixels needs about {needed / 1e9:,.1f} GB "
            f"of memory, and {free / 1e9:,.1f} GB is free. Crop it, or use a coarser level."
        )
