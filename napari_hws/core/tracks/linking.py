"""Go through a movie's frames, and give each object the number of its track."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from napari_hws.core.arrays import Bools, Doubles, Ints
from napari_hws.core.progress import checkpoint
from napari_hws.core.tracks.assignment import LINKING, NONE, OpenTracks, assign
from napari_hws.core.tracks.spots import Motion, Spots, long_axes

#: A track may lie hidden in a fusion for so many frames for each that it was seen apart. Case: a
#: false split in the first frame.
PATIENCE = 2


class Links(NamedTuple):
    """For each frame, the track of each spot. Two spots have one number if they are one cell.

    `fused` lists, by frame and spot, the number and centre of each track that lies in it, if there
    are two. `parents` gives each daughter's mother. `doubts` has, by frame and spot, the chance
    that its link to the past is wrong.
    """

    numbers: list[Ints]
    fused: dict[int, dict[int, dict[int, Doubles]]]
    parents: dict[int, int]
    doubts: list[Doubles]


class Settled(NamedTuple):
    """The spots of a frame that get no link to the past, none to the future, and no mending."""

    has_origin: Bools
    has_successor: Bools
    is_firm: Bools


@dataclass(eq=False)
class _Track:
    """`own` has the frame and index of its spots. `shared` also has its centre within each."""

    born: int
    mother: _Track | None = None
    own: list[tuple[int, int]] = field(default_factory=list)
    shared: list[tuple[int, int, Doubles]] = field(default_factory=list)
    last_alone: int = 0  # the last frame in which it, or a daughter, was seen apart
    is_firm: bool = False  # whether one of its spots must stay an object of its own

    def is_young(self, time: int) -> bool:
        return self.mother is not None and time - self.born <= LINKING.youth

    def may_hide(self, time: int) -> bool:
        """Whether it was seen apart for long enough to be believed inside another object now."""
        return time - self.last_alone <= PATIENCE * len(self.own)


def link(
    frames: Sequence[Spots],
    shape: Sequence[int],
    spacing: Sequence[float],
    settled: Sequence[Settled] | None = None,
    *,
    may_mend: bool = True,
) -> Links:
    """Link the spots of all frames. Unless it `may_mend`, each spot is exactly one cell."""
    doubts = [np.zeros(len(found.sizes)) for found in frames]
    tracks, size = list[_Track](), np.multiply(*long_axes(shape, spacing))
    if not any(len(found.sizes) for found in frames):
        return _numbered(tracks, doubts)
    motion, nothing = Motion.of(frames), np.zeros(0, int)
    living, ends, gaps = list[_Track](), frames[0].take(nothing), nothing
    for time, found in enumerate(frames):
        checkpoint("Linking", time / len(frames))
        ends = ends._replace(places=ends.places + motion.drifts[time])
        may_fuse = np.array([may_mend and one.may_hide(time) for one in living], bool)
        is_young = np.array([one.is_young(time) for one in living], bool)
        known = settled[time] if settled else Settled(*np.zeros((3, len(found.sizes)), bool))
        free, open_tracks = (
            np.flatnonzero(~known.has_origin),
            OpenTracks(ends, gaps, may_fuse, is_young),
        )
        events, chances = assign(open_tracks, found.take(free), ~known.is_firm[free], motion, size)
        events[:, 2:] = np.append(free, NONE)[events[:, 2:]]
        for spots in events[:, 2:].T:
            doubts[time][spots[spots != NONE]] = 1 - chances[spots != NONE]
        owners, hidden = dict[int, _Track](), list[tuple[int, Doubles]]()
        for end, other_end, spot, other_spot in events.tolist():
            track = living[end]
            if other_spot != NONE:
                track.last_alone = time
                owners |= {spot: _Track(time, track), other_spot: _Track(time, track)}
            elif other_end == NONE:
                owners[spot] = track
            elif _touch(ends.take(np.array([end, other_end]))) and (
                whole := _reunited(track, living[other_end], time)
            ):
                owners[spot] = whole
            else:
                shift = found.places[spot] - ends.paired(*np.array([[end], [other_end]])).places[0]
                for one in end, other_end:
                    hidden.append((one, ends.places[one] + shift))
                    living[one].shared.append((time, spot, hidden[-1][1]))
        for spot in np.setdiff1d(np.arange(len(found.sizes)), events[:, 2:]).tolist():
            owners[spot] = _Track(time)
        for spot, track in sorted(owners.items()):
            tracks += [track] if track.born == time else []
            track.own.append((time, spot))
            track.last_alone = time
            track.is_firm |= known.is_firm[spot]
        owners = {spot: track for spot, track in owners.items() if not known.has_successor[spot]}

        missed = np.setdiff1d(np.flatnonzero(gaps < LINKING.longest_gap), events[:, :2])
        inside = np.array([end for end, _ in hidden], int)
        places = np.reshape([place for _, place in hidden], (-1, len(size)))
        parts = found.take(np.array(list(owners), int)), ends.take(inside)._replace(places=places)
        living = [*owners.values(), *(living[end] for end in (*inside, *missed))]
        ends = Spots.joined([*parts, ends.take(missed)])
        gaps = np.concatenate([np.zeros(len(owners) + len(inside), int), gaps[missed] + 1])
    return _numbered(tracks, doubts)


def _touch(pair: Spots) -> bool:
    return bool(np.linalg.norm(np.subtract(*pair.places)) < pair.widths.mean())


def _reunited(first: _Track, second: _Track, time: int) -> _Track | None:
    """If two tracks that fuse are only a cell's pieces, give their spots to it and return it."""
    mother = first.mother
    if mother is None or mother is not second.mother or not first.is_young(time):
        return None
    if first.is_firm or second.is_firm:
        return None
    for piece in first, second:
        mother.own += piece.own
        mother.shared += piece.shared
        piece.own, piece.shared = [], []
    return mother


def _numbered(tracks: list[_Track], doubts: list[Doubles]) -> Links:
    """Number the tracks as they begin. A spot stays whole unless both its tracks come out of it."""
    numbers = {track: n for n, track in enumerate((one for one in tracks if one.own), 1)}
    tables = [np.zeros(len(own), np.int32) for own in doubts]
    sharing = defaultdict(list)
    fused: dict[int, dict[int, dict[int, Doubles]]] = defaultdict(dict)
    for track, number in numbers.items():
        for time, spot in track.own:
            tables[time][spot] = number
        for time, spot, place in track.shared:
            sharing[time, spot].append((track, place))
    for (time, spot), inside in sharing.items():
        lasting = {numbers[one]: place for one, place in inside if one.last_alone > time}
        longest = max((one for one, _ in inside), key=lambda one: len(one.own))
        tables[time][spot] = min(lasting, default=numbers[longest])
        if len(lasting) > 1:
            fused[time][spot] = lasting
    parents = {number: numbers[one.mother] for one, number in numbers.items() if one.mother}
    return Links(tables, dict(fused), parents, doubts)
