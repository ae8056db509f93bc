"""How strokes edit an object in a photograph or a micrograph of two axes.

The object is seen through a window that fits it. The network, or for long strokes a graph cut,
gives the window's cells, and the outline is then placed on the pixels.
"""

from napari_hws.core.arrays import Floats
from napari_hws.core.boxes import grown, shape_of, union
from napari_hws.core.grid import Box
from napari_hws.core.refinement import correction, graph_cut
from napari_hws.core.refinement.closeup import CloseUp, is_crisp
from napari_hws.core.refinement.components import components_of
from napari_hws.core.refinement.correction import Answer, ask
from napari_hws.core.refinement.outline import place, unsure_along
from napari_hws.core.refinement.prompts import Mark, extent
from napari_hws.core.refinement.proposal import Proposal
from napari_hws.core.refinement.state import Piece, State
from napari_hws.core.refinement.window import Window

#: A mask that reaches the side of its window is sought again in a wider one, up to this often.
MAX_WIDENINGS = 2
#: A first mask is sought again if the window that fits it is this much larger or smaller.
MISFIT = 1.2
#: The window of a graph cut shows this share of the proposal's size more on each side.
CUT_MARGIN = 0.25
#: Its outline may then move by this many cells.
CUT_BAND = 1.5


def first_answer(state: State, mark: Mark, boxes: list[Box]) -> Answer:
    """The object of a first stroke. It is looked for around each box, and the best answer wins."""
    shape = state.inputs.shape

    def look(box: Box) -> Answer:
        closeup = CloseUp.of(state, mark.marker, Window.around(box, shape))
        return ask(closeup.without_mask(), mark.points)

    best = max(map(look, boxes), key=lambda answer: answer.quality)
    for attempt in range(MAX_WIDENINGS):
        window, found = best.closeup.window, union(best.box, mark.box) or mark.box
        zoom = Window.around(found, shape).step / window.step
        if not window.cuts(found) and (attempt or 1 / MISFIT < zoom < MISFIT):
            break
        best = look(found)
    return correction.without_false_holes(best)


def begin(state: State, mark: Mark, proposals: list[Proposal]) -> Piece:
    """Make a new piece of an object, whose size some proposals suggest.

    Crisp edges leave the network nothing to judge, so there the best proposal stands.
    """
    window = Window.around(proposals[0].box, state.inputs.shape)
    if is_crisp(state.inputs.image[window.box]):
        window = Window.around(_bounds(state, proposals[0]), state.inputs.shape)
        logits = (
            _cells(state, window, proposals[0]) - CloseUp.of(state, mark.marker, window).blocked
        )
        logits -= 0.5
    else:
        answer = first_answer(state, mark, [proposal.box for proposal in proposals])
        window, logits = answer.closeup.window, answer.logits
    region = components_of(logits > 0, window.cover(mark.points))
    box, inside = place(state, mark.marker, window, logits, region)
    return state.reshape(mark.marker, box, inside | (state.labels(box) == mark.marker))


def fill_box(state: State, marker: int, around: Box) -> Piece:
    """Make a new piece of an object from a box around it."""
    window = Window.around(around, state.inputs.shape)
    answer = ask(CloseUp.of(state, marker, window).without_mask(), box=around)
    box, inside = place(state, marker, window, answer.logits, window.within(around) > 0)
    return state.reshape(marker, box, inside | (state.labels(box) == marker))


def correct(state: State, marker: int, piece: Piece, mark: Mark) -> Piece:
    """Edit a piece after a stroke of any marker."""
    shown = (union(piece.box, mark.box) if mark.marker == marker else None) or piece.box
    window = Window.around(shown, state.inputs.shape)
    for _ in range(MAX_WIDENINGS + 1):
        answer = ask(CloseUp.of(state, marker, window), mark.points)
        if (found := answer.box) is None or not window.cuts(found):
            break
        window = Window.around(union(found, shown) or shown, state.inputs.shape)
    window = answer.closeup.window
    logits, region = correction.accepted(answer.closeup, answer.logits, window.cover(mark.points))
    return state.reshape(marker, *place(state, marker, window, logits, region))


def cut(state: State, marker: int, proposal: Proposal) -> Piece:
    """Make an object anew from all paint, starting from a proposal."""
    shape, around = state.inputs.shape, _bounds(state, proposal)
    shown = grown(around, [int(CUT_MARGIN * length) for length in shape_of(around)], shape)
    for piece in state.pieces(marker):
        shown = union(shown, piece.box) or shown
    window = Window.around(shown, shape, side=graph_cut.SIDE)
    closeup = CloseUp.of(state, marker, window)
    cells = graph_cut.graph_cut(closeup, _cells(state, window, proposal) > 0.5)
    logits = unsure_along(cells, CUT_BAND)
    box, inside = place(state, marker, window, logits, cells | (closeup.mask > 0))
    return state.reshape(marker, box, inside, is_scribbled=True)


def _bounds(state: State, proposal: Proposal) -> Box:
    return proposal.bounds(state.inputs, 1 + extent(proposal.box) // 300)


def _cells(state: State, window: Window, proposal: Proposal) -> Floats:
    """The share of each cell that lies in a proposal."""
    parts = zip(window.box, window.samples, strict=True)
    samples = tuple(slice(part.start, part.stop, own.step) for part, own in parts)
    return window.read(proposal.mask(state.inputs, samples))
