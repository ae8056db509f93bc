"""Finds out why a stroke did nothing, or why an object is not worth keeping."""

from collections.abc import Sequence

from napari_hws.annotation.builds import Builds
from napari_hws.annotation.outcomes import CutOff, NoEffect, OnKeptObject, Outcome, Stuck
from napari_hws.core.boxes import relative
from napari_hws.core.markers import BACKGROUND
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject, Stroke, near
from napari_hws.segmentation.layout import Part

#: No advice is given on a stroke whose box has more pixels, since that would take too long.
LARGEST_STROKE = 2**21
#: An object is a speck if it has at most this many pixels, or this many times those of its dab.
SPECK, DAB_GROWTH = 6, 1.5
#: A dab has at most this many pixels. More paint may be the whole object.
DAB = 150


def trouble_with(part: Part, builds: Builds) -> Outcome | None:
    """What is wrong with a part that has just been solved, if anything is."""
    parts, solution = builds.parts, part.solution
    if solution is not None and solution.is_stuck:
        return Stuck(bool(builds.settings.min_area), solution.uses_border)
    for one in part.objects if parts.is_split and not part.may_need_move else ():
        if parts.cuts_off(part.view, part.view.of_space(one.box)):
            return CutOff(len(parts.picture.shapes) > 1)
    return None


def advice_on(
    stroke: Stroke, contents: Contents, builds: Builds, before: list[Part], after: list[Part]
) -> Outcome | None:
    """Why a stroke left the result as it was, if it did. The parts are those of its time point."""
    view, picture = builds.source.view, builds.picture
    if stroke.mask.size > LARGEST_STROKE or (box := stroke.box_in(view)) is None:
        return None
    masked = picture and picture.mask is not None and stroke.piece(builds.shown.view)
    if picture and masked and not picture.mask[masked[0]][masked[1]].any():  # type: ignore[index]
        return NoEffect.OUTSIDE_MASK
    close = near(contents.objects, view, relative(box, view.space_window))
    shared = {one: stroke.within(one) for one in close}
    covered = {one.number: part.n_pixels for one, part in shared.items() if part}
    if covered and (sum(covered.values()) >= stroke.n_pixels or not after):
        return OnKeptObject(max(covered))
    if not after:
        return NoEffect.NO_OBJECT
    earlier = {part.key: part.solution for part in before if part.is_solved}
    for part in after:
        old, new = earlier.get(part.key), part.solution
        if not (old and new and new.is_same_as(old)) or new.is_stuck:
            return None
    return NoEffect.BACKGROUND if stroke.number == BACKGROUND else NoEffect.OBJECT


def specks_among(objects: Sequence[KeptObject]) -> list[KeptObject]:
    """The objects for which a click gave hardly more than its own pixels."""

    def is_speck(kept: KeptObject) -> bool:
        if kept.n_pixels > DAB * DAB_GROWTH:
            return False
        own = [one for one in kept.strokes if one.number == kept.number and one.kind != "exact"]
        return bool(own) and kept.n_pixels <= max(SPECK, DAB_GROWTH * sum(s.n_pixels for s in own))

    return list(filter(is_speck, objects))
