"""The object of long strokes, from the contours and from the colours under the strokes.

The strokes flood the window's cells, as in a seeded watershed. A minimum cut then moves the
outline wherever the colours outweigh the cost of a new one.
"""

import math
from functools import cache

import numpy as np

from napari_hws._kernels import mincut
from napari_hws.core.arrays import Bools, Doubles, Floats, Ints
from napari_hws.core.boxes import bounding_box, placed, whole
from napari_hws.core.colour import lab_planes
from napari_hws.core.grid import Box
from napari_hws.core.refinement.closeup import CloseUp
from napari_hws.core.refinement.components import components_of
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.regrowth import CLOSED, FREE, watershed


def graph_cut(closeup: CloseUp, proposed: Bools) -> Bools:
    """The object's cells. Beyond the image, they repeat those at its edge."""
    shown = bounding_box(closeup.window.inside > 0.5) or whole(proposed.shape)
    is_open = placed(np.True_, shown, whole(proposed.shape)) & (closeup.blocked < 0.5)
    own, rival = closeup.own, closeup.rival & ~closeup.own
    around = _surroundings(own, shown) & ~proposed & ~own
    seeds = np.select([own, ~is_open, rival | around], [1, CLOSED, 0], FREE).astype(np.int8)
    flood = watershed(closeup.contours, seeds) == 1
    odds = _log_odds(closeup.colours, own, rival, around & is_open, is_open)
    width = math.sqrt(min(np.sum(flood & is_open), np.sum(~flood & is_open)) + 1)
    odds += np.where(flood, REFINED.flood_trust, -REFINED.flood_trust)
    gains = odds * (REFINED.colour_weight / width)
    gains[around | rival | ~is_open], gains[own] = -np.inf, np.inf
    starts, tails, heads, twins = _grid()
    contours, sides, opens = closeup.contours.ravel(), flood.ravel(), is_open.ravel()
    costs = np.exp(-REFINED.cut_sharpness * np.maximum(contours[tails], contours[heads]))
    costs[sides[tails] != sides[heads]] *= REFINED.flood_outline_cost
    costs *= opens[tails] & opens[heads]
    inside = mincut.source_side(starts, heads, twins, costs, gains.ravel()).reshape(own.shape)
    margins = [(part.start, REFINED.cut_side - part.stop) for part in shown]
    return np.pad(components_of(inside, own, diagonally=False)[shown], margins, "edge")


def _surroundings(own: Bools, shown: Box) -> Bools:
    """The outermost cells of a box, but for any side that the object's paint comes near."""
    around = np.zeros_like(own)
    for turn in range(4):
        if not np.rot90(own[shown], turn)[: REFINED.near_side].any():
            np.rot90(around[shown], turn)[0] = True
    return around


def _log_odds(colours: Floats, own: Bools, rival: Bools, around: Bools, is_open: Bools) -> Doubles:
    """How much more usual each cell's colour is under the object's strokes than elsewhere."""
    from scipy import ndimage

    lab = lab_planes(np.moveaxis(colours, 0, -1), 0, 1)
    bins = np.rint(lab / REFINED.colour_blur).astype(np.intp)
    bins -= bins.min(axis=1, keepdims=True)
    shape = tuple(bins.max(axis=1) + 1)
    shades = np.ravel_multi_index(tuple(bins), shape).reshape(own.shape)

    def shares(cells: Bools) -> Doubles:
        return np.bincount(shades[cells], minlength=math.prod(shape)) / max(cells.sum(), 1)

    def usual(counts: Doubles) -> Doubles:
        counts = (counts + REFINED.unseen_colours * shares(is_open)).reshape(shape)
        return np.log(ndimage.gaussian_filter(counts, 1, truncate=3).take(shades) + 1e-12)

    painted = [shares(ndimage.binary_dilation(cells)) for cells in (own, rival)]
    return usual(painted[0]) - usual((painted[1] + shares(around)) / 2)


@cache
def _grid() -> tuple[Ints, Ints, Ints, Ints]:
    """The arcs between the cells: where each cell's begin, their two ends, and their reverses."""
    cells = np.arange(REFINED.cut_side**2).reshape(REFINED.cut_side, REFINED.cut_side)
    first, second = np.append(cells[:-1], cells[:, :-1]), np.append(cells[1:], cells[:, 1:])
    keys = np.sort(np.append(first * cells.size + second, second * cells.size + first))
    tails, heads = np.divmod(keys, cells.size)
    starts = np.searchsorted(tails, np.arange(cells.size + 1))
    twins = np.searchsorted(keys, heads * cells.size + tails)
    return tuple(one.astype(np.int32) for one in (starts, tails, heads, twins))  # type: ignore[return-value]
