"""Where two hierarchies disagree. Their levels have different units, so ranks are compared."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from napari_hws.core.progress import checkpoint
from napari_hws.widgets.figures.colour_bar import ColourBar
from napari_hws.widgets.figures.drawing import Palette
from napari_hws.widgets.figures.maps import LAST_RANK, ContourMap

#: Contours that lie within this many pixels of each other, along every axis, count as the same.
TOLERANCE = 2
#: The colours of the contours that the first hierarchy ranks higher, and the second.
FIRST_COLOUR, SECOND_COLOUR = (255, 150, 20), (60, 180, 255)

_AGREED_COLOUR = (64, 64, 64)
_FULL = 126  # the strength of a contour of rank 1. Twice this, with a sign, fits into a byte.
_CLEAREST_RATIO = 5  # ranks that differ by this factor, or more, get the full colour
_DECADE = _FULL / np.log10(LAST_RANK)  # a contour of ten times the rank is this much weaker
_CLEAREST = _DECADE * np.log10(_CLEAREST_RATIO)
#: A contour that neither ranks among its first 100 is drawn only if the ranks differ threefold.
_LEAST_STRENGTH, _LEAST_LEAD = _FULL - 2 * _DECADE, _DECADE * np.log10(3)


class Pair(NamedTuple):
    """Two saliency maps. With `regions`, only their cuts of at most so many are compared."""

    first: ContourMap
    second: ContourMap
    regions: int | None


def disagreement(pair: Pair) -> np.ndarray:
    """The steps for `draw`, which `PALETTE` colours.

    A contour's *lead* is how much stronger it is than all of the other hierarchy's contours within
    `TOLERANCE`. Its step is `1 + 2 * lead`, and 1 more if it is the second hierarchy that leads.
    So where lines meet on the screen, the greater disagreement shows.
    """
    first, second = (_strengths(one, pair.regions) for one in (pair.first, pair.second))
    first_lead, second_lead = _lead(first, second), _lead(second, first)
    lead = first_lead + second_lead  # one of the two is 0
    is_drawn = (np.maximum(first, second) >= round(_LEAST_STRENGTH)) | (lead >= round(_LEAST_LEAD))
    return is_drawn * (1 + 2 * lead + (second_lead > 0))


def _strengths(contours: ContourMap, regions: int | None) -> np.ndarray:
    """The strength of each edge: by the logarithm of its rank, or by whether it is in the cut."""
    shares = contours.rank_shares() if regions is None else contours.in_cut(regions)
    return np.round(_FULL * shares).astype(np.uint8)[contours.steps]


def _lead(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    checkpoint()
    nearby = maximum_filter(other.max(axis=0), 2 * TOLERANCE + 1)
    return own - np.minimum(own, nearby)


def _colours(leads: np.ndarray) -> np.ndarray:
    """The RGB bytes for leads, which are negative for the second hierarchy."""
    shares = np.minimum(np.abs(leads) / _CLEAREST, 1)[:, None] ** 2
    hues = np.where(leads[:, None] > 0, FIRST_COLOUR, SECOND_COLOUR)
    return np.round((1 - shares) * _AGREED_COLOUR + shares * hues).astype(np.uint8)


#: The steps are their own greys.
GREYS = np.arange(256, dtype=np.uint8)
_STEPS = np.arange(255)
PALETTE = Palette(np.vstack([(0, 0, 0), _colours(_STEPS // 2 * (-1) ** _STEPS)]))


def disagreement_bar(first: str, second: str, regions: int | None) -> ColourBar:
    """The key to the colours, for the hierarchies of these names."""
    if regions is not None:
        thirds = _colours(np.repeat([_FULL, 0, -_FULL], 85))
        ticks = {1 / 6: first, 1 / 2: "both", 5 / 6: second}
        return ColourBar("The cut that has the contour", thirds, ticks)
    ratio = f"{_CLEAREST_RATIO}\N{MULTIPLICATION SIGN}"
    ticks = {0: f"{first} {ratio}", 1 / 2: "equal", 1: f"{second} {ratio}"}
    return ColourBar(
        "The hierarchy that ranks the contour higher",
        _colours(np.linspace(_CLEAREST, -_CLEAREST, 255)),
        ticks,
    )
