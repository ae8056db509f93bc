"""Follows some objects through the next time points of a movie, as one edit.

Those that the network sees are found in each frame, and linked. Any others are carried.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from napari_hws.annotation import finding, tracking
from napari_hws.annotation.editor import TRACKING, Editor
from napari_hws.annotation.outcomes import Followed
from napari_hws.contours.image_kind import ImageKind
from napari_hws.core.errors import InputError
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects import edits, reshaping
from napari_hws.objects.history import Contents, Reopened
from napari_hws.objects.linking import Frame, linked
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.tracks import Link, Links, Tracks, by_time, pinned, successors, time_axis
from napari_hws.segmentation.carrying import Carrier
from napari_hws.segmentation.set_recipe import SetRecipe

#: The network sees an object if it finds one with this intersection over union. Case: a correction
#: carries forward.
SEEN = 0.65


def check_can_follow(view: View) -> None:
    time_axis(view)
    if view.time_point[0] + 1 == view.sizes("time")[0]:
        raise InputError("This is the last time point.")


class Following:
    """One run of following. `reached` is the last time point at which an object was found.

    `lost` has, for the number of each object that was lost, the time point where that happened.
    `parents` gives the mother of each daughter that was born on the way, and is followed too.
    """

    def __init__(
        self, editor: Editor, chosen: list[KeptObject], recipe: SetRecipe, to_end: bool
    ) -> None:
        self._editor, self._source, self._basis = editor, editor.source, editor.contents
        view, builds, self._axis = editor.view, editor.builds, time_axis(editor.view)
        self._recipe = replace(recipe, around=None)
        self._objects = chosen or [one for one in self._basis.objects if one.is_at(view)]
        if not self._objects:
            raise InputError("There is no object at this time point. Paint or select one first.")
        parts = builds.parts if builds.parts.is_split else None
        self._may_search = not editor.is_huge and editor.settings.gradient in ("auto", "cells")
        for one in self._objects:
            reshaping.check_editable(one, view.on_grid(one.grid) if parts else view)
        settings = (not editor.is_huge and builds.resolved) or editor.settings
        self._carrier = Carrier(self._source, settings, parts)
        self.numbers = [kept.number for kept in self._objects]
        self.reached: int = view.time_point[0]
        self.lost: dict[int, int] = {}
        self.parents: dict[int, int] = {}
        self._times = range(self.reached, view.sizes("time")[0] if to_end else self.reached + 2)

    def start(
        self, finds: tracking.MovieFinds, on_done: Callable[["Following"], object] | None
    ) -> "Following":
        editor = self._editor

        def take(made: Contents) -> None:
            tracking.commit(editor, self._basis, self._source.view, "follow", made)
            self._made = editor.contents
            count = self._take_stock(Tracks(made, self._source.view))
            if on_done is not None:
                on_done(self)
            editor.status.show(Followed(count, self.reached, self.lost, self.parents))

        editor.jobs.run(
            TRACKING, lambda: self._work(finds), take, "Following", for_any_picture=True
        )
        return self

    def marker_for_lost(self) -> int:
        """The marker that paints the only object again where it was lost, with name and class."""
        editor, [kept] = self._editor, self._objects
        marker, time = kept.number, self.lost[kept.number]
        if marker < FIRST_OBJECT:  # as a marker, that is the background
            marker = next(edits.free_numbers(editor.contents, None))
        own = Reopened(kept.name, kept.number, kept.class_key)
        if own != Reopened(edits.default_name(marker), marker, editor.class_key):
            reopened = {**editor.contents.reopened, (marker, (time,)): own}
            is_last = editor.contents is self._made is not self._basis
            editor.edit("follow", lambda now: now.changed(reopened=reopened), amend=is_last)
        return marker

    def _work(self, finds: tracking.MovieFinds) -> Contents:
        contents = self._basis
        found = finds.at(self._source, self._recipe) if self._suits_network() else ()
        if seen := [one for one in self._objects if _is_among(one, found)]:
            contents = self._found_and_linked(seen, finds)
        if others := [one for one in self._objects if one not in seen]:
            contents = self._carrier.carry(contents, others, self._times[1:])
        return contents

    def _suits_network(self) -> bool:
        """A user who has chosen another gradient gets outlines from that."""
        return self._may_search and self._source.read()[0].analysis.kind is not ImageKind.PHOTOGRAPH

    def _found_and_linked(self, seen: list[KeptObject], finds: tracking.MovieFinds) -> Contents:
        """All objects take part in the linking, but only the successors of these are kept."""
        basis, view, numbers = self._basis, self._source.view, {one.number for one in seen}
        gone = (one for one in basis.deleted.get(basis.set_name, ()) if one.number not in numbers)
        kept, deleted = by_time(basis.objects, self._axis), by_time(gone, self._axis)
        copies, stale = self._copies_of(seen), dict[KeptObject, KeptObject]()

        def frame(time: int, now: Source) -> Frame:
            found, own = finds.at(now, self._recipe), kept.get(time, [])
            outdone = [
                one for one in own if one in copies and found and edits.objects_under(found, one)
            ]
            own = [one for one in own if one not in outdone]
            new = finding.fitted_in(found, own, deleted.get(time, ()), now.view).new
            for one in outdone:
                better = edits.objects_under(new, one) if new else []
                stale.update((one, other) for other in better[:1])
            return Frame.of(now, [*own, *(one for one in outdone if one not in stale), *new])

        frames = tracking.each_time_point(self._source, self._times, frame)
        tracks, firm = Tracks(edits.exchange(basis, dict.fromkeys(stale)), view), set(basis.objects)
        firm |= set(stale.values())
        links, _ = linked(frames, tracks, lambda one: one.is_by_hand, firm.__contains__)
        known = tracks.links()
        onward, old, taken, left = successors(links), successors(known), Links(), list(seen)
        while left:
            one = left.pop()
            taken |= {
                later: Link() for later in old.get(one, ()) if later in links and later not in taken
            }
            taken |= {later: links[later] for later in onward.get(one, ())}
            left += onward.get(one, ())
        rest = edits.exchange(
            basis, {one: None for one, better in stale.items() if better in taken}
        )
        return Tracks(rest, view).relinked({one: known[one] for one in seen} | taken)

    def _copies_of(self, objects: list[KeptObject]) -> set[KeptObject]:
        """The later copies of those that the user has corrected, unless they were corrected too."""
        view, copies = self._source.view, set[KeptObject]()
        left = [one for one in objects if one.is_by_hand]
        onward = successors(Tracks(self._basis, view).links(one.number for one in left))
        while left:
            copies.update(later := onward.get(left.pop(), ()))
            left += later
        return {
            one
            for one in copies - pinned(self._basis, view)
            if not one.is_by_hand and one.doubt is None
        }

    def _take_stock(self, tracks: Tracks) -> int:
        """Note what became of the objects. Returns how many reached the last time point."""
        numbers, times = set(self.numbers), self._times
        parents = tracks.parents.items()
        births = sorted((tracks.time_of(tracks.members(n)[0]), n, mother) for n, mother in parents)
        for time, daughter, mother in births:
            if mother in numbers and time in times:
                self.parents[daughter] = mother
                numbers.add(daughter)
        seen = {number: map(tracks.time_of, tracks.members(number)) for number in sorted(numbers)}
        ends = {number: max(at for at in own if at in times) for number, own in seen.items()}
        mothers = {mother for _, mother in parents}
        self.lost = {n: end + 1 for n, end in ends.items() if end < times[-1] and n not in mothers}
        self.reached = max(ends.values())
        return sum(end >= times[-1] for end in ends.values())


def _is_among(kept: KeptObject, found: Sequence[KeptObject]) -> bool:
    other = next(iter(edits.objects_under(found, kept) if found else ()), None)
    shared = other.within(kept) if other else None
    return bool(
        other
        and shared
        and shared.n_pixels > SEEN * (kept.n_pixels + other.n_pixels - shared.n_pixels)
    )
