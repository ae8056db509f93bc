"""Carries kept objects through the time points of a movie, as one edit."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from napari_hws.annotation.editor import ChangedMeanwhile, Editor
from napari_hws.annotation.outcomes import Followed
from napari_hws.core.errors import InputError
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.core.progress import checkpoint
from napari_hws.core.tracking import Frame, carried
from napari_hws.image.view import View
from napari_hws.objects import edits, reshaping
from napari_hws.objects.history import Contents, Reopened
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, gaps, near
from napari_hws.segmentation.stages import Stages

#: An object that was kept at the next time point is the same one if they share this much.
SAME_OBJECT = 0.5

#: The objects that change at one time point, and those that are new there.
_Step = tuple[dict[KeptObject, KeptObject | None], list[KeptObject]]


def check_can_follow(view: View) -> None:
    if len(view.time_point) != 1:
        raise InputError("Following needs a movie. Give one axis the role Time.")
    if view.time_point[0] + 1 == view.sizes("time")[0]:
        raise InputError("This is the last time point.")


class Following:
    """One run of following. `reached` is the last time point done.

    `lost` has, for the number of each object that was lost, the time point where that happened.
    """

    def __init__(self, editor: Editor, chosen: list[KeptObject], to_end: bool) -> None:
        self._editor, self._source, builds = editor, editor.source, editor.builds
        self._kept, view = editor.contents.objects, editor.view
        # The objects that are not followed, at the last time point done.
        self._others = {one.number: one for one in self._kept if one.is_at(view)}
        self._objects = chosen or list(self._others.values())
        if not self._objects:
            raise InputError("There is no object at this time point. Paint or select one first.")
        self._parts = builds.parts if builds.parts.is_split else None
        self._settings = (not editor.is_huge and builds.resolved) or editor.settings
        self._stages = None if editor.is_huge else builds.stages
        for one in self._objects:
            reshaping.check_editable(one, view.on_grid(one.grid) if self._parts else view)
        self._free = edits.free_numbers(editor.contents, None)
        self._displaced: dict[int, int] = {}  # the new numbers of other objects that had ours
        self._basis = editor.contents
        self._made: Contents | None = None  # the contents after the last step
        self.numbers = [kept.number for kept in self._objects]
        self.reached: int = view.time_point[0]
        self.lost: dict[int, int] = {}
        self._times = range(self.reached + 1, view.sizes("time")[0] if to_end else self.reached + 2)

    def start(self, on_done: Callable[["Following"], object] | None) -> "Following":
        def take(step: tuple[int, _Step] | None) -> None:
            if step is not None:
                self._take(*step)
                return
            if on_done is not None:
                on_done(self)
            count = len(self.numbers) - len(self.lost)
            self._editor.status.show(Followed(count, self.reached, self.lost))

        self._editor.jobs.run("follow", self._steps, take, "Following", for_any_picture=True)
        return self

    def marker_for_lost(self) -> int:
        """The marker that paints the only object again where it was lost, with name and class."""
        editor, [kept] = self._editor, self._objects
        marker = kept.number
        if marker < FIRST_OBJECT:  # as a marker, that is the background
            marker = next(edits.free_numbers(editor.contents, None))
        own = Reopened(kept.name, kept.number, kept.class_key)
        if own != Reopened(edits.default_name(marker), marker, editor.class_key):
            reopened = {**editor.contents.reopened, (marker, (self.lost[kept.number],)): own}
            editor.edit(
                "follow",
                lambda now: now.changed(reopened=reopened),
                amend=editor.contents is self._made,
            )
        return marker

    def _take(self, time: int, step: _Step) -> None:
        editor, (changes, added) = self._editor, step
        firsts = edits.approved(self._objects)  # a new search would part them from their tracks

        def change(now: Contents) -> Contents:
            return now.changed(
                objects=(*edits.exchange(now, {**firsts, **changes}).objects, *added)
            )

        if changes or added:
            try:
                editor.commit(self._basis, "follow", change, amend=editor.contents is self._made)
            except ChangedMeanwhile:
                editor.jobs.cancel("follow")
                raise
            self._basis = self._made = editor.contents
        self.reached = time

    def _steps(self) -> Iterator[tuple[int, _Step] | None]:
        objects, views, last = self._objects, list[View](), None
        for done, time in enumerate(self._times):
            checkpoint(f"time point {time}", done / len(self._times))
            view = replace(self._source.view, time_point=(time,))
            there = {one.number: one for one in self._kept if one.is_at(view)}
            groups, found = self._groups(objects, views), dict[int, KeptObject]()
            for part, group in groups.items():
                now, earlier = (replace(part, time_point=(at,)) for at in (time, time - 1))
                before = last[1] if last and last[0] == earlier else self._frame(earlier)
                last = now, self._frame(now)
                step, there = self._step(group, before, last[1], now, there, found)
                if any(one.number in found for one in group):
                    yield time, step
            self.lost |= {one.number: time for one in objects if one.number not in found}
            self._others, objects, views = there, list(found.values()), list(groups)
            if not objects:
                break
        yield None

    def _groups(self, objects: list[KeptObject], views: list[View]) -> dict[View, list[KeptObject]]:
        """Group the objects by a part that has room for them, if possible one of `views`."""
        picture, groups = self._source.view, dict[View, list[KeptObject]]()
        if self._parts is None:
            return {picture: objects}
        for one in objects:
            room = self._parts.room_around(one.box_in(picture) or picture.space_window, 0.5)
            known = (view for view in (*groups, *views) if view.grid == one.grid)
            part = next((view for view in known if self._parts.holds(view, room)), None)
            groups.setdefault(part or self._parts.around(room, grid=one.grid), []).append(one)
        return groups

    def _frame(self, view: View) -> Frame:
        source = replace(self._source, view=view)
        source.check_fits()
        picture, _ = source.read()
        stages = (view == self._source.view and self._stages) or Stages(picture)
        self._settings = stages.resolve(self._settings)  # every frame is seen in the same way
        return Frame(picture.channels, stages.weights(self._settings))

    def _step(
        self,
        objects: list[KeptObject],
        before: Frame,
        after: Frame,
        view: View,
        there: dict[int, KeptObject],
        found: dict[int, KeptObject],
    ) -> tuple[_Step, dict[int, KeptObject]]:
        """The edit that puts objects at the view's time point, and what stays of those `there`.

        They are added to the ones that were `found` in other parts.
        """
        earlier = replace(view, time_point=(view.time_point[0] - 1,))
        spacing = replace(self._source, view=view).spacing
        moved, changes = list[KeptObject](), dict[KeptObject, KeptObject | None]()
        for kept in objects:
            checkpoint()
            _, box, mask = next(kept.pieces(earlier))
            place = carried(box, mask, before, after, spacing)
            old, unmoved = there.get(kept.number), _in_place(kept, earlier, view)
            # Imported frames may each have their own numbers, so one far away is another cell.
            if old and _is_by_hand(old) and (place is None or _is_near(old, unmoved)):
                if any(own.any() for _, _, own in old.pieces(view)):  # or the crop hides it
                    found[kept.number] = old
                continue
            if place is None:
                continue
            moved.append(KeptObject.at(view, *place, kept.number, kept.name, (), kept.class_key))
            if old:
                is_copy = old.within(moved[-1]) or old.within(unmoved)
                changes[old] = None if is_copy else self._displace(old)
        others = {new.number: old for old in there.values() if (new := changes.get(old, old))}
        taken, added = LabelArray(view), []
        staying = [*(changes.get(one) or one for one in others.values()), *found.values()]
        taken.draw(near(staying, view))
        for new in moved:
            _, box, mask = next(new.pieces(view))
            labels = taken.part(box, new.number)
            numbers, counts = np.unique(labels[mask], return_counts=True)
            number = int(numbers[counts.argmax()])
            same, its_past = (
                None if number in found else others.get(number),
                self._others.get(number),
            )
            if same and its_past and _in_place(its_past, earlier, view).within(same):
                same = None  # it goes on from the frame before, so it is another cell
            if same and counts.max() > SAME_OBJECT * max(same.n_pixels, new.n_pixels):
                changes[others.pop(number)] = None  # such as one that Find all objects gave
                new = replace(new, is_corrected=_is_by_hand(same), doubt=None)
                added.append(replace(new, grid=same.grid, corner=same.corner, mask=same.mask))
            elif np.count_nonzero(free := mask & (labels == 0)) > SAME_OBJECT * new.n_pixels:
                labels[free] = new.number
                added.append(reshaping.reshaped(new, view, box, free) or new)
        found |= {one.number: one for one in added}
        return (changes, added), {number: changes.get(old) or old for number, old in others.items()}

    def _displace(self, other: KeptObject) -> KeptObject:
        """Renumber another object that has a followed one's number, alike in every frame."""
        if other.number not in self._displaced:
            self._displaced[other.number] = next(self._free)
        return reshaping.renumbered(other, self._displaced[other.number])


def _is_by_hand(kept: KeptObject) -> bool:
    return kept.is_corrected or bool(kept.strokes)


def _is_near(one: KeptObject, other: KeptObject) -> bool:
    """Whether the gap between two objects is less than the length of the second."""
    return bool(gaps([one], other.grid, other.box)[0] < max(other.mask.shape))


def _in_place(kept: KeptObject, old: View, new: View) -> KeptObject:
    """A copy of an object at another time point, in the same place."""
    [axis], corner = old.axes("time"), list(kept.corner)
    corner[axis] = new.time_point[0]
    return replace(kept, corner=tuple(corner))
