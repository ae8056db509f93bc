"""What each kind of prompt does to the result before it."""

import math

import numpy as np

from napari_hws.core.boxes import grown, overlap, whole
from napari_hws.core.grid import Box
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.core.progress import checkpoint
from napari_hws.core.refinement import planes
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Mark, Prompt, extent, index_within
from napari_hws.core.refinement.proposal import Rays, propose
from napari_hws.core.refinement.routes import REGIONS, choose_route, is_scribble
from napari_hws.core.refinement.state import Piece, State


def put_down_paint(state: State, prompt: Prompt) -> None:
    """Paint the prompt's pixels, which gives them its label and changes no others."""
    mask = prompt.mask & ~state.is_closed(prompt.box)
    state.write("paint", prompt.box, mask, prompt.marker)
    state.write("labels", prompt.box, mask, prompt.marker * (prompt.marker >= FIRST_OBJECT))


def apply_stroke(state: State, prompt: Prompt) -> None:
    """Grow the stroke's object, and shrink those that it touches. Its paint is already down."""
    marker = prompt.marker
    remade = set[int]()  # objects that were made anew from all paint, so need no further mark
    state.look(prompt.box)
    for mark in prompt.marks:
        checkpoint()
        points = mark.points[state.paint(mark.box)[index_within(mark.points, mark.box)] == marker]
        if not len(points):
            continue
        mark = Mark.of(marker, points)
        beside = state.labels_beside(points)
        others = set(beside.tolist()) - {0, marker}
        is_long = is_scribble(state, mark)
        if is_long and marker == BACKGROUND:
            others.update(number for number in state.objects() if _is_scribbled(state, number))
        for number in sorted(others) + ([] if marker == BACKGROUND else [marker]):
            if number in remade:
                continue
            if is_long and _is_scribbled(state, number):
                planes.cut_from_paint(state, number)
                remade.add(number)
            elif number != marker:
                _shrink(state, number, mark)
            elif (beside != marker).any():
                _grow(state, mark)
                if _is_scribbled(state, marker):
                    remade.add(marker)


def fill_box(state: State, prompt: Prompt) -> None:
    """Make an object of what a box encloses."""
    choose_route(state, prompt.box).fill_box(state, prompt.marker, prompt.box)


def set_outline(state: State, prompt: Prompt) -> None:
    """Give an object exactly the prompt's pixels, as when a kept object is reopened."""
    state.reshape(prompt.marker, prompt.box, prompt.mask)


def fills_volume(state: State, seeds: list[Prompt]) -> bool:
    """Whether there is a seed in each cell of a tissue, so that no background is left."""
    inputs = state.inputs
    seeds = [seed for seed in seeds if seed.marker >= FIRST_OBJECT and seed.marks]
    if len(seeds) < REFINED.many_seeds or choose_route(state, whole(inputs.shape)) is not REGIONS:
        return False
    sample = seeds[:: math.ceil(len(seeds) / REFINED.max_seeds_tried)]
    areas, is_taken = inputs.tree.areas, np.zeros(inputs.tree.n_leaves + 1, bool)
    shares = np.append(0, areas.cumsum()) / areas[1:].sum() * len(seeds) / len(sample)
    for seed in sample:
        for start, stop, _ in Rays(inputs, seed.marks[0].points).proposals()[0].ranges.rows:
            is_taken[start:stop] |= shares[stop] - shares[start] < REFINED.ground_share
    least = REFINED.filled_share_with_walls if inputs.has_walls else REFINED.filled_share
    return bool(np.diff(shares)[is_taken].sum() >= least)


def _grow(state: State, mark: Mark) -> None:
    """Correct the nearest piece of the mark's object, or begin a new piece."""
    pieces = state.pieces(mark.marker)
    piece = min(pieces, key=lambda piece: _gap(piece.box, mark.box), default=None)
    if piece is not None and _corrects(state, mark, piece):
        choose_route(state, piece.box).correct(state, mark.marker, piece, mark)
    else:
        proposals = propose(state, mark, REFINED.n_first_proposals)
        state.step.proposed.setdefault(mark.marker, []).append(proposals[0].ranges)
        choose_route(state, proposals[0].box, mark).begin(state, mark, proposals)


def _shrink(state: State, marker: int, mark: Mark) -> None:
    """Correct each piece of an object that a mark of another marker touches."""
    for piece in state.pieces(marker):
        if overlap(grown(piece.box, 1, state.inputs.shape), mark.box):
            choose_route(state, piece.box).correct(state, marker, piece, mark)


def _corrects(state: State, mark: Mark, piece: Piece) -> bool:
    """Whether a mark corrects this piece of its object, as opposed to beginning another."""
    length = extent(piece.box)
    if _gap(piece.box, mark.box) <= REFINED.near_pixels + REFINED.near_share * length:
        return True
    proposed = propose(state, mark)[0].box
    is_ground = extent(proposed) > REFINED.ground_size * length
    return not is_ground and overlap(piece.box, proposed) is not None


def _gap(first: Box, second: Box) -> int:
    """The number of pixels between two boxes. It is negative if they overlap."""
    return max(max(a.start - b.stop, b.start - a.stop) for a, b in zip(first, second, strict=True))


def _is_scribbled(state: State, marker: int) -> bool:
    """Whether an object is a single piece, which a graph cut made."""
    return [piece.is_scribbled for piece in state.pieces(marker)] == [True]
