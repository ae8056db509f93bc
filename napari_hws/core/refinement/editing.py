"""What each prompt does to the result before it."""

import math

import numpy as np

from napari_hws.core.arrays import distinct
from napari_hws.core.boxes import grown, overlap, union, whole
from napari_hws.core.grid import Box
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.core.progress import checkpoint
from napari_hws.core.refinement import planes, regions, sections
from napari_hws.core.refinement.closeup import is_natural
from napari_hws.core.refinement.prompts import Mark, Points, Prompt, box_around, extent, points_of
from napari_hws.core.refinement.proposal import NO_LEAVES, Proposal, Rays
from napari_hws.core.refinement.state import Piece, State

#: The number of proposals that are tried for an object's first stroke.
FIRST_CHOICES = 2
#: A stroke belongs to a piece of its object if the gap is at most this share of that one's length.
NEAR = 0.3
#: It also does if its proposal reaches the piece, unless the proposal is this many times longer.
GROUND_SIZE = 4
#: The least lengths, in pixels, of a scribble and of the object that it is on. The first is
#: clipped to between a sixteenth and a quarter of the picture's length.
LONG_STROKE, LARGE_OBJECT = 40, 120
#: A scribble is at least this many times longer than wide.
SLENDER = 2.5
#: MANY_SEEDS or more share all of a volume if their proposals fill FILLED of it.
#: Between walls there is seldom a background, so less is enough.
MANY_SEEDS, FILLED, FILLED_WITH_WALLS = 8, 0.8, 0.5
#: The most seeds that are tried for that, and the share from which a proposal is the background.
SEED_SAMPLE, GROUND_SHARE = 128, 0.35


def lay(state: State, prompt: Prompt) -> None:
    """Put down the paint, which gives its own pixels their label."""
    mask = prompt.mask & ~state.is_closed(prompt.box)
    state.write("paint", prompt.box, mask, prompt.marker)
    state.write("labels", prompt.box, mask, prompt.marker * (prompt.marker >= FIRST_OBJECT))


def follow(state: State, prompt: Prompt) -> None:
    """Edit the objects that a stroke concerns, once `lay` has put its paint down."""
    marker, solved = prompt.marker, set[int]()
    state.look(prompt.box)
    for mark in prompt.marks:
        checkpoint()
        points = mark.points[state.paint(mark.box)[_index(mark.points, mark.box)] == marker]
        if not len(points):
            continue
        mark = Mark.of(marker, points)
        beside = _labels_beside(state, points)
        others = set(beside.tolist()) - {0, marker}
        is_long = _is_long(state, mark)
        if is_long and marker == BACKGROUND:
            others.update(n for n in state.objects() if _is_scribbled(state, n))
        for number in sorted(others) + [marker] * (marker != BACKGROUND):
            if number in solved:
                continue
            if is_long and _is_scribbled(state, number):
                _scribble(state, number)
                solved.add(number)
            elif number != marker:
                _shrink(state, number, mark)
            elif (beside != marker).any() and _grow(state, mark, prompt.box):
                solved.add(marker)


def fill_box(state: State, prompt: Prompt) -> None:
    """Make an object of what a box encloses."""
    tool = planes if is_natural(state.inputs, prompt.box) else regions
    tool.fill_box(state, prompt.marker, prompt.box)


def set_outline(state: State, prompt: Prompt) -> None:
    """Give an object the pixels that it had before."""
    state.reshape(prompt.marker, prompt.box, prompt.mask)


def fills_volume(state: State, seeds: list[Prompt]) -> bool:
    """Whether there is a seed in each cell of a tissue, so that no background is left."""
    inputs = state.inputs
    seeds = [seed for seed in seeds if seed.marker >= FIRST_OBJECT and seed.marks]
    if len(seeds) < MANY_SEEDS or is_natural(inputs, whole(inputs.shape)):
        return False
    sample = seeds[:: math.ceil(len(seeds) / SEED_SAMPLE)]
    areas, is_taken = inputs.tree.areas, np.zeros(inputs.tree.n_leaves + 1, bool)
    shares = np.append(0, areas.cumsum()) / areas[1:].sum() * len(seeds) / len(sample)
    for seed in sample:
        for start, stop, _ in Rays(inputs, seed.marks[0].points).proposals()[0].ranges.rows:
            is_taken[start:stop] |= shares[stop] - shares[start] < GROUND_SHARE
    return bool(
        np.diff(shares)[is_taken].sum() >= (FILLED_WITH_WALLS if inputs.has_walls else FILLED)
    )


def _grow(state: State, mark: Mark, around: Box) -> bool:
    """Add to an object. Returns whether all its paint was taken into account."""
    inputs, marker, pieces = state.inputs, mark.marker, state.pieces(mark.marker)
    proposals = _propose(state, marker, mark.points, FIRST_CHOICES)
    best, natural = proposals[0], is_natural(inputs, proposals[0].box)
    piece = min(pieces, key=lambda piece: _gap(piece.box, mark.box), default=None)
    if piece is not None and _belongs(mark, best, piece):
        if is_natural(inputs, piece.box):
            planes.correct(state, marker, piece, mark)
        else:
            regions.correct(state, marker, piece, mark, best)
        return False
    least = LARGE_OBJECT if max(inputs.shape) > 4 * LONG_STROKE else 0
    is_large = max(extent(best.box), extent(around)) >= least
    if natural and is_large and not pieces and _is_long(state, mark):
        _scribble(state, marker)
        return True
    if sections.applies(inputs, mark, best.box):
        sections.begin(state, mark, best.box)
    elif not natural:
        regions.begin(state, marker, best)
    else:
        piece = planes.begin(state, mark, proposals)
        rivals = _rival_points(state, marker, piece.box)
        if len(rivals) and np.mean(_labels_beside(state, rivals) == marker) > 0.5:
            planes.correct(state, marker, piece, Mark.of(BACKGROUND, rivals))
    return False


def _belongs(mark: Mark, proposal: Proposal, piece: Piece) -> bool:
    """Whether a stroke corrects a piece of its object, and does not begin another."""
    if _gap(piece.box, mark.box) <= 3 + NEAR * extent(piece.box):
        return True
    is_ground = extent(proposal.box) > GROUND_SIZE * extent(piece.box)
    return not is_ground and overlap(piece.box, proposal.box) is not None


def _gap(first: Box, second: Box) -> int:
    """The pixels between two boxes. It is negative if they overlap."""
    return max(max(a.start - b.stop, b.start - a.stop) for a, b in zip(first, second, strict=True))


def _shrink(state: State, marker: int, mark: Mark) -> None:
    for piece in state.pieces(marker):
        if overlap(grown(piece.box, 1, state.inputs.shape), mark.box):
            if is_natural(state.inputs, piece.box):
                planes.correct(state, marker, piece, mark)
            else:
                proposal = _propose(state, mark.marker, mark.points)[0]
                regions.correct(state, marker, piece, mark, proposal)


def _scribble(state: State, marker: int) -> None:
    everywhere = whole(state.inputs.shape)
    points = points_of(state.paint(everywhere) == marker, everywhere)
    if len(points):
        planes.cut(state, marker, _propose(state, marker, points)[0])


def _is_long(state: State, mark: Mark) -> bool:
    """Whether a stroke is a scribble, and not a dab with a brush of any size."""
    length, side = extent(mark.box), max(state.inputs.shape)
    if length < np.clip(LONG_STROKE, side / 16, side / 4):
        return False
    return length**2 >= SLENDER * int(np.count_nonzero(state.paint(mark.box) == mark.marker))


def _is_scribbled(state: State, marker: int) -> bool:
    return [piece.is_scribbled for piece in state.pieces(marker)] == [True]


def _propose(state: State, marker: int, points: Points, count: int = 1) -> list[Proposal]:
    """The best regions around some paint. Only the rival paint that is in their way is read."""
    rays, rivals = Rays(state.inputs, points), NO_LEAVES
    while True:
        proposals = rays.proposals(rivals, count)
        around = box_around(points)
        for proposal in proposals:
            around = union(around, proposal.box) or around
        met = distinct(state.inputs.leaves[tuple(_rival_points(state, marker, around).T)])
        met = met[~np.isin(met, rays.marked) & ~np.isin(met, rivals)]
        if not any(proposal.ranges.owners_of(met).any() for proposal in proposals):
            return proposals
        rivals = distinct(np.append(rivals, met))


def _rival_points(state: State, marker: int, box: Box) -> Points:
    paint = state.paint(box)
    return points_of((paint != 0) & (paint != marker), box)


def _index(points: Points, box: Box) -> tuple[Points, ...]:
    """Some pixels as an index into an array that covers a box."""
    return tuple((points - [part.start for part in box]).T)


def _labels_beside(state: State, points: Points) -> np.ndarray:
    """The labels of the pixels next to some, but for those that no stroke can change."""
    ndim, shape = points.shape[1], state.inputs.shape
    steps = np.concatenate([np.eye(ndim, dtype=np.intp), -np.eye(ndim, dtype=np.intp)])
    beside = (points[:, None] + steps).reshape(-1, ndim).clip(0, np.subtract(shape, 1))
    box = box_around(beside)
    index = _index(beside, box)
    is_open = (state.paint(box)[index] == 0) & ~state.is_closed(box, index)
    return state.labels(box)[index][is_open]
