"""Says why a stroke did nothing, or why an object is not worth keeping."""

import zlib
from collections.abc import Sequence

import numpy as np

from napari_hws.annotation.builds import Builds
from napari_hws.annotation.results import Results
from napari_hws.core.markers import BACKGROUND
from napari_hws.image.view import TimePoint
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject

#: A larger result is not compared before and after each stroke.
LARGEST_COMPARED = 2**21
#: An object is a speck if it has at most so many pixels, or that many times those of its dab.
SPECK, DAB_GROWTH = 6, 1.5
#: A dab has at most so many pixels. More paint may be the whole object.
DAB = 150


def summed(results: Results, time_point: TimePoint) -> tuple[object, int] | None:
    """Equal for equal results. None for one that is large or out of date."""
    box = results.labels.written.get(time_point)
    part = results.labels.array[time_point][box or (slice(0),)]
    if part.size > LARGEST_COMPARED or time_point in results.stale:
        return None
    return box, zlib.crc32(np.ascontiguousarray(part).data)


def advice_on(before: Contents, results: Results, builds: Builds, unpainted: object) -> str | None:
    """Why the stroke that was added to these contents left the result as it was, if it did."""
    added, view = results.contents.strokes[len(before.strokes) :], builds.shown.view
    if len(added) != 1 or results.contents.strokes[:-1] != before.strokes:
        return None
    [stroke], shown = added, view.time_point
    box, mask = next(((b, m) for at, b, m in stroke.pieces(view) if at == shown), (None, None))
    if box is None or mask is None or not mask.any() or mask.size > LARGEST_COMPARED:
        return None
    kept, picture = results.objects.array[shown][box][mask], builds.picture
    if picture is not None and picture.mask is not None and not picture.mask[box][mask].any():
        return "That stroke lies outside the mask, where nothing can be an object."
    is_painting = shown in results.painted
    if kept.all() or (kept.any() and not is_painting):
        return (
            f"That is object {kept.max()}, which is kept. To correct it, point at it and press R."
        )
    if not is_painting:
        return "Background takes from an object that you are painting, and there is none yet."
    if (
        unpainted is None
        or unpainted != summed(results, shown)
        or (results.live and results.live.stuck)
    ):
        return None
    if stroke.number == BACKGROUND:
        return "That was background already. To take something out, paint on it."
    return "That was part of the object already. To add something, paint on it."


def specks_among(objects: Sequence[KeptObject]) -> str | None:
    """A warning if a click gave hardly more than its own pixels."""

    def is_speck(kept: KeptObject) -> bool:
        if kept.n_pixels > DAB * DAB_GROWTH:
            return False
        own = [one for one in kept.strokes if one.number == kept.number and one.kind != "exact"]
        return bool(own) and kept.n_pixels <= max(SPECK, DAB_GROWTH * sum(s.n_pixels for s in own))

    if not (specks := list(filter(is_speck, objects))):
        return None
    size = max(kept.n_pixels for kept in specks)
    return (
        f"Kept {edits.called(specks)} of only {size} pixel{'s' * (size != 1)}: the click found no "
        "outline. Ctrl+Z takes it back, to paint more of it or to draw a box."
    )
