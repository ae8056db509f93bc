"""The numbers and the table of the objects of a movie."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from math import dist
from typing import Any

import numpy as np

from napari_hws.core.tracks.linking import Links, link
from napari_hws.core.tracks.spots import Spots
from napari_hws.image.view import View

Row = dict[str, Any]


def is_movie(view: View) -> bool:
    """Whether exactly one axis of time has several points."""
    return sum(length > 1 for length in view.sizes("time")) == 1


def link_time_points(
    frames: Sequence[Spots], view: View, spacing: Sequence[float], *, may_mend: bool = True
) -> Links:
    """Link a movie's objects. Along two axes of time the order is unknown, so none are linked."""
    if is_movie(view):
        return link(frames, view.shape, spacing, may_mend=may_mend)
    ends = np.cumsum([len(frame.sizes) for frame in frames])
    return Links(np.split(np.arange(1, ends[-1] + 1, dtype=np.int32), ends[:-1]), {}, {}, [])


def with_track_columns(
    rows: Iterable[Row], view: View, parents: Mapping[int, int], only: Container[int] | None = None
) -> Iterator[Row]:
    """The rows, which are in the order of time, with a movie's mothers and speeds.

    A speed is that since the object was last seen. With `only`, other numbers are no tracks.
    """
    if not is_movie(view):
        yield from rows
        return
    last: dict[int, tuple[float, list[float]]] = {}
    centroids: list[str] = []
    for row in rows:
        if not centroids:
            centroids = [title for title in row if title.startswith("centroid ")]
            clock = [title for title in row if title.startswith("time (")]
            times = clock or [title for title in row if title.startswith("frame")]
            title = f"speed ({_unit(centroids[0])}/{_unit(clock[0]) if clock else 'frame'})"
        time, place = sum(map(row.__getitem__, times)), list(map(row.__getitem__, centroids))
        then, there = last.get(number := row["number"], (time, place))
        if only is None or number in only:
            last[number] = time, place
        speed = dist(place, there) / abs(time - then) if time != then else None
        yield row | {"mother": parents.get(number), title: speed}


def _unit(title: str) -> str:
    return title.partition("(")[2].removesuffix(")")
