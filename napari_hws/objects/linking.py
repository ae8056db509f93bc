"""Has the linker link a movie's objects, around what the user has settled."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_hws.core.arrays import Doubles
from napari_hws.core.boxes import split_labels
from napari_hws.core.tracks import linking
from napari_hws.core.tracks.frames import spots_in_boxes, spots_of
from napari_hws.core.tracks.spots import Spots
from napari_hws.image.fusions import parted
from napari_hws.image.size import is_huge
from napari_hws.image.source import Source
from napari_hws.objects import edits
from napari_hws.objects.patches import KeptObject, extents, joined, near
from napari_hws.objects.tracks import NEW, Link, Links, Tracks, is_near, place_of

Rule = Callable[[KeptObject], bool]


class Frame(NamedTuple):
    """The objects that show in a time point's picture, and a spot for each."""

    source: Source
    objects: list[KeptObject]
    spots: Spots

    @classmethod
    def of(cls, source: Source, objects: Sequence[KeptObject]) -> "Frame":
        """Measure objects. Of a huge picture nothing is read, and their boxes stand for them."""
        view, objects = source.view, near(objects, source.view)
        if is_huge(view):
            ends = extents(objects, view.grid) - [part.start for part in view.window]
            spots = spots_in_boxes(ends[..., view.axes("space")], view.shape, source.spacing)
            return cls(source, objects, spots)
        labels = np.zeros(view.shape, np.int32)
        for index, one in enumerate(objects, 1):
            if piece := one.piece(view):
                labels[piece[0]][piece[1]] = index
        shown = [objects[index - 1] for index in np.unique(labels[labels > 0]).tolist()]
        return cls(source, shown, spots_of(labels, source.spacing, source.read_channels()))


def linked(
    frames: Sequence[Frame], tracks: Tracks, holds: Rule, is_firm: Rule
) -> tuple[Links, set[KeptObject]]:
    """The link of each object, and the objects that NEW ones have replaced to mend a frame.

    Links stay if they are fixed or lead out of the frames, or if the object `holds` its number
    and lies near its origin. No object that `is_firm` is mended.
    """
    old, inside = tracks.links(), {one for frame in frames for one in frame.objects}

    def stays(one: KeptObject, link: Link) -> bool:
        if link.origin is None or link.is_fixed:
            return link.is_fixed
        if (
            tracks.time_of(one) > frames[-1].source.view.time_point[0]
        ):  # a gap before it may be filled
            return False
        if one not in inside or link.origin not in inside:
            return one.number in tracks.lineage.mothers
        return holds(one) and not link.is_birth and is_near(one, link.origin, tracks.axis)

    settled = {one: link for one, link in old.items() if stays(one, link)}
    closed = {link.origin for link in settled.values()}
    closed |= {one for one in old if place_of(one, tracks.axis) in tracks.lineage.ended}

    def facts(one: KeptObject) -> tuple[bool, ...]:
        return one in settled, one in closed, one in settled or one in closed or is_firm(one)

    known = [np.array(list(map(facts, frame.objects)), bool).reshape(-1, 3).T for frame in frames]
    spots, shape = [frame.spots for frame in frames], frames[0].source.view.shape
    found = linking.link(
        spots, shape, frames[0].source.spacing, [linking.Settled(*own) for own in known]
    )
    links, last = Links(), dict[int, KeptObject]()
    for time, frame in enumerate(frames):
        own = _mended(frame, found.numbers[time].tolist(), found.fused.get(time, {}))
        for number, spot, one in own:
            origin = last.get(number) or last.get(found.parents.get(number, NEW))
            is_birth = origin is not None and number not in last
            doubt = round(float(found.doubts[time][spot]), 3)
            links[one], last[number] = settled.get(one) or Link(origin, is_birth, doubt=doubt), one
    return links, inside - links.keys()


def _mended(
    frame: Frame,
    numbers: list[int],
    fused: Mapping[int, dict[int, Doubles]],
) -> Iterator[tuple[int, int, KeptObject]]:
    """Each track's number, spot and one object. Fused cells are parted, and pieces joined."""
    source, view, pieces = frame.source, frame.source.view, defaultdict(list)
    for spot, (number, one) in enumerate(zip(numbers, frame.objects, strict=True)):
        if spot not in fused:
            pieces[number].append((spot, one))
            continue
        _, box, mask = next(one.pieces(view))
        parts = parted(
            box, mask, list(fused[spot].values()), view.shape, source.spacing, source.read_channels
        )
        for index, own, part in split_labels(parts, box):
            new = KeptObject.at(view, own, part, NEW, edits.default_name(NEW), (), one.class_key)
            pieces[list(fused[spot])[index - 1]].append((spot, replace(new, doubt=one.doubt)))
    for number, own_pieces in pieces.items():
        whole = joined([one for _, one in own_pieces])
        if len(own_pieces) > 1:
            whole = replace(whole, number=NEW, name=edits.default_name(NEW))
        yield number, own_pieces[0][0], whole
