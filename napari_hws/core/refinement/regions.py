"""How strokes edit an object in a volume or a drawing: by regions, and a watershed between them."""

from collections.abc import Iterable

import numpy as np

from napari_hws.core.arrays import Bools, Floats, distinct
from napari_hws.core.boxes import grown, placed, shape_of, union, whole
from napari_hws.core.distance import distance_transform
from napari_hws.core.grid import Box
from napari_hws.core.refinement.components import components_of
from napari_hws.core.refinement.inputs import RefinementInputs
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Mark, extent, points_of
from napari_hws.core.refinement.proposal import Proposal, Rays, propose
from napari_hws.core.refinement.regrowth import CLOSED, FREE, regrow
from napari_hws.core.refinement.state import Piece, State


def begin(state: State, mark: Mark, proposals: list[Proposal]) -> None:
    """Make a new piece of an object from the best proposal."""
    _add_region(state, mark.marker, proposals[0])


def _add_region(state: State, marker: int, proposal: Proposal) -> None:
    """Add a proposal to an object, with its outline placed on the ridge around it."""
    inputs = state.inputs
    own = _bounds(state, proposal)
    proposed = proposal.mask(inputs, own)
    if proposed.size > REFINED.max_flooded:
        state.extend(marker, own, proposed)
        return
    margin = 2 + int(REFINED.ridge_margin * extent(own))
    ridge = inputs.weight_range[0] + REFINED.ridge_share * proposal.strength
    while True:  # until the box reaches over the ridge
        box = grown(own, [int(margin / step) + 1 for step in inputs.spacing], inputs.shape)
        inside, is_free = placed(proposed, own, box), _heights(inputs, box) > ridge
        if not (inside | is_free).all() or box == whole(inputs.shape):
            break
        margin *= 2
    paint, leaves = state.paint(box), inputs.leaves[box]
    is_rival = (paint != 0) & (paint != marker)
    if (is_rival & inside).any():  # no region parts them, so they share the leaf
        is_free |= np.isin(leaves, leaves[is_rival & inside])
    is_free &= inside | ~_faces(box, inputs.shape)
    add(state, marker, box, inside, is_free)


def correct(state: State, marker: int, piece: Piece, mark: Mark) -> None:
    """Edit a piece after a stroke of any marker."""
    inputs, grows, proposal = state.inputs, mark.marker == marker, propose(state, mark)[0]
    near = grown(union(piece.box, mark.box) or piece.box, 1, inputs.shape)
    farthest = REFINED.max_flooded ** (1 / len(inputs.shape)) / 2
    depth = _depth(state, marker, mark, grown(mark.box, int(farthest), near))
    reach = min(REFINED.reach * depth + 2, farthest)
    margins = [int(reach / step) + 2 for step in inputs.spacing]
    box = grown(mark.box, margins, inputs.shape if grows else near)
    painted = _pixels(state, mark, box)
    is_wrong = (state.labels(box) == marker) != grows
    away = distance_transform(painted, inputs.spacing)
    inside = np.where(painted, grows, is_wrong != grows)
    is_free = is_wrong & ~painted & (away <= reach)
    state.reshape(marker, box, _regrown(state, marker, box, inside, is_free))
    radius = min(np.multiply(shape_of(proposal.box), inputs.spacing)) / 2
    is_deep = depth >= REFINED.deep_share * radius
    if is_deep and grows:
        _add_region(state, marker, proposal)
    elif is_deep:
        own = _bounds(state, proposal)
        region = proposal.mask(inputs, own)
        if not (region & (state.paint(own) == marker)).any():
            state.reshape(marker, own, (state.labels(own) == marker) & ~region)


def fill_box(state: State, marker: int, box: Box) -> None:
    """Make a new piece of an object from the region that fits a box best.

    In a volume, the box may be a rectangle in one slice.
    """
    inputs, lengths = state.inputs, np.array(shape_of(box))
    is_wide = lengths > 2  # along any other axis, the box says nothing of the object's length
    # A box may be tight, or even cut a little of the object off.
    margins = REFINED.box_margin_pixels + (REFINED.box_margin * lengths).astype(int)
    outer = grown(box, np.where(is_wide, margins, 0).tolist(), inputs.shape)
    leaves = inputs.leaves[outer]
    is_rim = _faces(outer, inputs.shape, is_wide)
    rivals, is_open = distinct(leaves[is_rim & (leaves > 0)]), ~state.is_blocked(marker, box)
    points = points_of(is_open & ~np.isin(inputs.leaves[box], rivals), box)
    if not len(points):
        return
    centre = [part.start + (part.stop - part.start - 1) / 2 for part in box]
    start = points[None, np.square(points - centre).sum(axis=1).argmin()]

    def misfit(proposal: Proposal) -> float:
        return float(np.abs(np.log(shape_of(proposal.box) / lengths))[is_wide].sum())

    proposals = Rays(inputs, start).proposals(rivals, REFINED.n_box_proposals)
    _add_region(state, marker, min(proposals, key=misfit))


def share_all(state: State, markers: list[int]) -> None:
    """Give each pixel to the paint that floods it first."""
    from scipy.ndimage import find_objects

    box = whole(state.inputs.shape)
    numbers = np.array([0, 1, *markers])
    paint = state.paint(box)
    seeds = np.where(paint == 0, FREE, np.searchsorted(numbers, paint)).astype(np.int32)
    seeds[state.is_closed(box) | ~np.isin(state.labels(box), numbers)] = CLOSED
    flood = regrow(state.inputs, box, seeds).clip(0)
    for index, own in enumerate(find_objects(flood)[1:], 2):
        if own is not None:
            state.reshape(int(numbers[index]), own, flood[own] == index)


def add(state: State, marker: int, box: Box, inside: Bools, is_free: Bools) -> None:
    """Add a mask to an object. A watershed decides the free pixels, and loose parts are dropped."""
    inside, own = _regrown(state, marker, box, inside, is_free), state.labels(box) == marker
    joined = components_of(inside, own, diagonally=False) if own.any() else inside
    state.reshape(marker, box, joined)


def _bounds(state: State, proposal: Proposal) -> Box:
    state.look(proposal.box)
    return proposal.bounds(state.inputs)


def _regrown(state: State, marker: int, box: Box, inside: Bools, is_free: Bools) -> Bools:
    paint = state.paint(box)
    seeds = np.where(paint == 0, np.where(is_free, np.int8(FREE), inside), paint == marker)
    seeds[state.is_blocked(marker, box)] = 0
    seeds[state.is_closed(box)] = CLOSED
    return regrow(state.inputs, box, seeds) == 1


def _depth(state: State, marker: int, mark: Mark, near: Box) -> float:
    """How deep a mark lies in the error: its greatest distance to a pixel with the right label."""
    margin = 4
    while True:
        box = grown(mark.box, margin, near)
        painted = _pixels(state, mark, box)
        is_right = ((state.labels(box) == marker) == (mark.marker == marker)) & ~painted
        depth = float(distance_transform(is_right, state.inputs.spacing)[painted].max())
        if depth <= margin or box == near:
            return depth
        margin *= 3


def _pixels(state: State, mark: Mark, box: Box) -> Bools:
    return placed(state.paint(mark.box) == mark.marker, mark.box, box)


def _faces(box: Box, shape: tuple[int, ...], axes: Iterable[bool] | None = None) -> Bools:
    """The outermost pixels of a box along all or some axes, except at the image's border."""
    counted = [True] * len(box) if axes is None else axes
    inner = tuple(
        slice(part.start + (part.start > 0), part.stop - (part.stop < length)) if counts else part
        for part, length, counts in zip(box, shape, counted, strict=True)
    )
    return ~placed(np.True_, inner, box)


def _heights(inputs: RefinementInputs, box: Box) -> Floats:
    """The lowest edge of each pixel."""
    heights = inputs.weights[(slice(None), *box)].min(axis=0)
    for axis, plane in enumerate(inputs.weights):
        before, after = ((slice(None),) * axis + (part,) for part in np.s_[:-1, 1:])
        np.minimum(heights[after], plane[box][before], out=heights[after])
    return heights
