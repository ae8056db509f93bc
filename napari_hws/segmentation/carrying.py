"""Carries objects that the network does not see from each time point of a movie to the next."""

from collections.abc import Iterator
from dataclasses import replace

from napari_hws.core.progress import checkpoint, quietly
from napari_hws.core.tracks.carrying import Frame, carried
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.tracks import NEW, Link, Links, Tracks, by_time, is_near, successors
from napari_hws.segmentation.parts import Parts
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages

#: An object that is kept at the next time point is the same one if they share this much.
SAME_OBJECT = 0.5


class Carrier:
    """With `parts`, only the pixels around the objects are read."""

    def __init__(self, source: Source, settings: Settings, parts: Parts | None) -> None:
        self._source, self._settings, self._parts = source, settings, parts
        self._last: tuple[View, Frame] | None = None

    def carry(self, contents: Contents, objects: list[KeptObject], times: range) -> Contents:
        """The contents with the objects' copies. Earlier copies go, unless made by hand."""
        tracks, views = Tracks(contents, self._source.view), list[View]()
        old, kept = tracks.links(), by_time(contents.objects, tracks.axis)
        onward, links, gone = successors(old), {one: old[one] for one in objects}, set[KeptObject]()
        former = {one: one for one in objects}  # for each, the object that stood for it before
        for done, time in enumerate(times):
            checkpoint(f"time point {time}", done / len(times))
            there, found, groups = kept.get(time, []), Links(), self._groups(objects, views)
            for one, moved in (
                pair for group in groups.items() for pair in self._moved(*group, time)
            ):
                copies = (own for own in onward.get(former[one], ()) if own in there)
                copy = next((own for own in copies if own not in found), None)
                is_close = copy is not None and is_near(copy, one, tracks.axis)
                if copy and (old[copy].is_fixed or (copy.is_by_hand and (is_close or not moved))):
                    found[copy], former[copy] = old[copy]._replace(origin=one), copy
                    continue
                if copy and moved and is_close:
                    gone.add(copy)
                elif copy:
                    links[copy] = Link()
                others = [other for other in (*there, *found) if other not in gone]
                if later := moved and _settled(moved, others, found):
                    found[later], former[later] = (
                        Link(one),
                        copy if copy and copy in gone else later,
                    )
            links |= found
            if not (objects := list(found)):
                break
            views = list(groups)
        rest, self._last = edits.exchange(contents, dict.fromkeys(gone)), None
        return Tracks(rest, self._source.view).relinked(links)

    def _moved(
        self, part: View, objects: list[KeptObject], time: int
    ) -> Iterator[tuple[KeptObject, KeptObject | None]]:
        """Each object with a NEW one where it has gone in a part, or with None if it is lost."""
        earlier, view = (replace(part, time_point=(at,)) for at in (time - 1, time))
        before, after = self._frame(earlier), self._frame(view)
        spacing = replace(self._source, view=view).spacing
        for one in objects:
            checkpoint()
            place = (piece := one.piece(earlier)) and carried(*piece, before, after, spacing)
            yield one, place and KeptObject.at(view, *place, NEW, edits.default_name(NEW))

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
        if self._last is None or self._last[0] != view:
            source = replace(self._source, view=view)
            source.check_fits()
            with quietly():
                stages = Stages(source.read()[0])
                self._settings = stages.resolve(
                    self._settings
                )  # each frame is seen in the same way
                self._last = view, Frame(stages.picture.channels, stages.weights(self._settings))
        return self._last[1]


def _settled(moved: KeptObject, others: list[KeptObject], taken: Links) -> KeptObject | None:
    """The kept object that is in the same place, or else the free pixels, if they are enough."""
    for other in edits.objects_under(others, moved)[:1] if others else ():
        shared = moved.within(other)
        if (
            other not in taken
            and shared
            and shared.n_pixels > SAME_OBJECT * max(moved.n_pixels, other.n_pixels)
        ):
            return other
    rests = edits.less([moved], others) if others else [moved]
    return next((rest for rest in rests if rest.n_pixels > SAME_OBJECT * moved.n_pixels), None)
