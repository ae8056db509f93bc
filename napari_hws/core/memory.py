"""Refuse a job that cannot fit in memory, before any of it is read."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from napari_hws.core.errors import InputError
from napari_hws.core.grid import check_shape, neighbour_offsets

#: Bytes for each pixel that building a hierarchy takes at its peak, on top of the weights.
BUILD_BYTES = 40
#: Where Linux lists a process's control groups, and where it states their limits.
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
#: What the user reads if memory runs out in spite of the estimates.
OUT_OF_MEMORY = "There is not enough memory. Crop the image, or choose a coarser level."


def total_memory() -> int:
    """Bytes of memory that this process may hope to use, in a container or a cluster's job too."""
    return min(psutil.virtual_memory().total, *_group_limits(), _address_limit())


def _address_limit() -> int:
    """The bytes of address space that `ulimit -v` allows. Only Linux and FreeBSD enforce that."""
    limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if hasattr(psutil, "RLIMIT_AS") else -1
    return limit if limit >= 0 else 1 << 63


def _group_limits() -> Iterator[int]:
    """The limit of the process's group, and of each group that holds it, in versions 2 and 1."""
    lines = OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in ["0::/", *lines]):
        if controllers and "memory" not in controllers.split(","):
            continue
        inner, name = Path(group.lstrip("/")), "limit_in_bytes" if controllers else "max"
        for folder in inner, *inner.parents:
            with suppress(OSError, ValueError):  # "max" is no limit
                yield int((GROUPS / controllers / folder / f"memory.{name}").read_text())


def free_memory() -> int:
    """Bytes that this process can still take without swapping."""
    used = psutil.Process().memory_info()
    left = total_memory() - used.rss, _address_limit() - used.vms
    return max(0, min(psutil.virtual_memory().available, *left))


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
