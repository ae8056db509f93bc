"""How strokes edit an object in a photograph or a micrograph of two axes.

The object is seen through a window that fits it. The network, or for long strokes a graph cut,
gives the window's cells, and the outline is then placed on the pixels.
"""

import math

from napari_hws.core.arrays import Floats
from napari_hws.core.boxes import grown, shape_of, union, whole
from napari_hws.core.grid import Box
from napari_hws.core.refinement import correction, graph_cut
from napari_hws.core.refinement.closeup import CloseUp, is_crisp
from napari_hws.core.refinement.components import components_of
from napari_hws.core.refinement.correction import Answer, ask
from napari_hws.core.refinement.outline import place, unsure_along
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Mark, extent, points_of
from napari_hws.core.refinement.proposal import Proposal, propose
from napari_hws.core.refinement.state import Piece, State
from napari_hws.core.refinement.window import Window


def first_answer(state: State, mark: Mark, boxes: list[Box]) -> Answer:
    """The object of a first stroke. It is looked for around each box, and the best answer wins."""
    shape = state.inputs.shape

    def look(box: Box) -> Answer:
        closeup = CloseUp.of(state, mark.marker, Window.around(box, shape), mark)
        return ask(closeup.without_mask(), mark.points)

    best = max(map(look, boxes), key=lambda answer: answer.quality)
    for attempt in range(REFINED.max_widenings):
        window, found = best.closeup.window, union(best.box, mark.box) or mark.box
        zoom = Window.around(found, shape).step / window.step
        if not window.cuts(found) and (attempt or 1 / REFINED.misfit < zoom < REFINED.misfit):
            break
        best = look(found)
    return correction.without_false_holes(best)


def begin(state: State, mark: Mark, proposals: list[Proposal], *more: Box) -> None:
    """Make a new piece of an object, whose size some proposals and `more` boxes suggest.

    Crisp edges leave the network nothing to judge, so there the best proposal stands.
    """
    window = Window.around(proposals[0].box, state.inputs.shape)
    if is_crisp(state.inputs.image[window.box]):
        window = Window.around(_bounds(state, proposals[0]), state.inputs.shape)
        blocked = CloseUp.of(state, mark.marker, window).blocked
        logits = _cells(state, window, proposals[0]) - blocked - 0.5
    else:
        boxes = [*(proposal.box for proposal in proposals), *more, *_figures(state, mark)]
        answer = first_answer(state, mark, boxes)
        window, logits = answer.closeup.window, answer.logits
    region = components_of(logits > 0, window.cover(mark.points))
    state.extend(mark.marker, *place(state, mark.marker, window, logits, region))


def fill_box(state: State, marker: int, around: Box) -> None:
    """Make a new piece of an object from a box around it."""
    window = Window.around(around, state.inputs.shape)
    answer = ask(CloseUp.of(state, marker, window).without_mask(), box=around)
    state.extend(marker, *place(state, marker, window, answer.logits, window.within(around) > 0))


def correct(state: State, marker: int, piece: Piece, mark: Mark) -> None:
    """Edit a piece after a stroke of any marker."""
    shown = (union(piece.box, mark.box) if mark.marker == marker else None) or piece.box
    window = Window.around(shown, state.inputs.shape)
    for _ in range(REFINED.max_widenings + 1):
        answer = ask(CloseUp.of(state, marker, window, mark), mark.points)
        if (found := answer.box) is None or not window.cuts(found):
            break
        window = Window.around(union(found, shown) or shown, state.inputs.shape)
    window = answer.closeup.window
    region = correction.changeable_cells(answer.closeup, answer.logits, window.cover(mark.points))
    state.reshape(marker, *place(state, marker, window, answer.logits, region))


def begin_scribbled(state: State, mark: Mark, proposals: list[Proposal]) -> None:
    """Make a new object by a graph cut, which has its own proposal from all the object's paint.

    A faint cell is one region with its neighbours or the ground. Then the network decides.
    """
    is_long = extent(proposals[0].box) > REFINED.ground_size * extent(mark.box)
    if is_long and not state.inputs.is_photograph:
        begin(state, mark, proposals, mark.box)
    else:
        cut_from_paint(state, mark.marker)


def cut_from_paint(state: State, marker: int) -> None:
    """Make an object anew by a graph cut, from all the paint in the picture."""
    shape = state.inputs.shape
    points = points_of(state.paint(whole(shape)) == marker, whole(shape))
    if not len(points):
        return
    proposal = propose(state, Mark.of(marker, points))[0]
    state.step.proposed[marker] = [proposal.ranges]
    state.step.remade.add(marker)
    around = _bounds(state, proposal)
    shown = grown(around, [int(REFINED.cut_margin * length) for length in shape_of(around)], shape)
    for piece in state.pieces(marker):
        shown = union(shown, piece.box) or shown
    window = Window.around(shown, shape, side=REFINED.cut_side)
    closeup = CloseUp.of(state, marker, window)
    cells = graph_cut.graph_cut(closeup, _cells(state, window, proposal) > 0.5)
    logits = unsure_along(cells, REFINED.cut_band)
    box, inside = place(state, marker, window, logits, cells | (closeup.mask > 0))
    state.reshape(marker, box, inside, is_scribbled=True)


def _figures(state: State, mark: Mark) -> list[Box]:
    """Boxes as large as a photograph's figures, whose texture may keep all proposals small."""
    shape = state.inputs.shape
    shares = REFINED.figure_shares if state.inputs.is_photograph else ()
    return [grown(mark.box, int(one * math.sqrt(math.prod(shape)) / 2), shape) for one in shares]


def _bounds(state: State, proposal: Proposal) -> Box:
    return proposal.bounds(state.inputs, 1 + extent(proposal.box) // REFINED.bounds_samples)


def _cells(state: State, window: Window, proposal: Proposal) -> Floats:
    """The share of each cell that lies in a proposal."""
    return window.read(proposal.mask(state.inputs, window.samples))
