"""The four routes by which the refined method finds an object, and the one choice among them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_hws.core.boxes import grown
from napari_hws.core.grid import Box
from napari_hws.core.refinement import planes, regions, sections
from napari_hws.core.refinement.closeup import has_flat_colours
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Mark, extent
from napari_hws.core.refinement.proposal import Proposal
from napari_hws.core.refinement.state import Piece, State
from napari_hws.core.refinement.window import Window


class Route(NamedTuple):
    """The functions that begin a piece of an object, correct it, and make one from a box."""

    begin: Callable[[State, Mark, list[Proposal]], None]
    correct: Callable[[State, int, Piece, Mark], None]
    fill_box: Callable[[State, int, Box], None]


#: In a plane that a camera took, the network gives the mask.
NETWORK = Route(planes.begin, planes.correct, planes.fill_box)
#: There, a large object that is scribbled on begins with a graph cut.
GRAPH_CUT = NETWORK._replace(begin=planes.begin_scribbled)
#: In a volume or a drawing, strokes add and remove regions of the hierarchy.
REGIONS = Route(regions.begin, regions.correct, regions.fill_box)
#: A solid object in a volume begins from the network's masks of three sections through the click.
SECTIONS = REGIONS._replace(begin=sections.begin)


def choose_route(state: State, box: Box, first_mark: Mark | None = None) -> Route:
    """The route for an object that lies roughly within a box.

    `first_mark` is the paint that begins a new piece of the object, if any does.
    """
    inputs, shape = state.inputs, state.inputs.shape
    if len(shape) not in (2, 3) or min(shape) < REFINED.shortest_side:
        return REGIONS
    if len(shape) == 3:
        if first_mark is None or inputs.has_walls:
            return REGIONS
        plane = inputs.image[first_mark.points[0, 0]][grown(box, 4, shape)[1:]]
        longest_click = max(REFINED.click_share * extent(box), REFINED.click_pixels)
        is_click = extent(first_mark.box) <= longest_click
        return SECTIONS if is_click and not has_flat_colours(plane) else REGIONS
    if has_flat_colours(inputs.image[Window.around(box, shape).box]):
        return REGIONS
    if first_mark is None or state.pieces(first_mark.marker):
        return NETWORK
    is_large = extent(box) >= REFINED.scribbled_object or max(shape) <= REFINED.small_picture
    return GRAPH_CUT if is_large and is_scribble(state, first_mark) else NETWORK


def is_scribble(state: State, mark: Mark) -> bool:
    """Whether a mark is a long line, as opposed to a dab with a brush of any size."""
    length, side = extent(mark.box), max(state.inputs.shape)
    if length < np.clip(REFINED.scribble_length, *np.multiply(side, REFINED.scribble_shares)):
        return False
    area = int(np.count_nonzero(state.paint(mark.box) == mark.marker))
    return length**2 >= REFINED.scribble_slenderness * area
