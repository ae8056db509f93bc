"""Boxes: tuples of slices with explicit starts and stops, one for each axis."""

from napari_hws.core.grid import Box


def whole(shape: tuple[int, ...]) -> Box:
    return tuple(slice(0, size) for size in shape)


def union(first: Box | None, second: Box | None) -> Box | None:
    """The smallest box that holds both. None is an empty one."""
    if first is None or second is None:
        return first or second
    return tuple(
        slice(min(a.start, b.start), max(a.stop, b.stop))
        for a, b in zip(first, second, strict=True)
    )
