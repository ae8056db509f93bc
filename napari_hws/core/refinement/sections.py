"""An object in a volume, from its three sections through a click.

Where objects are solid, as nuclei are, the network outlines their sections better than the
hierarchy's regions do. Between walls, the regions are better.
"""

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import absolute, bounding_box, grown, placed, shape_of, union
from napari_hws.core.distance import distance_transform
from napari_hws.core.grid import Box
from napari_hws.core.refinement import planes, regions
from napari_hws.core.refinement.components import components_of
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Mark, Points, extent, index_within
from napari_hws.core.refinement.proposal import Proposal
from napari_hws.core.refinement.state import State


def begin(state: State, mark: Mark, proposals: list[Proposal]) -> None:
    """Make a new piece of an object. The best proposal suggests its size."""
    inputs, points, box = state.inputs, mark.points, proposals[0].box
    centre = points[np.square(points - points.mean(axis=0)).sum(axis=1).argmin()]
    sections = [_section(state, mark, box, axis, int(at)) for axis, at in enumerate(centre)]
    around = mark.box
    for own, _ in sections:
        around = union(around, own) or around
    around = grown(around, [2 + length // 4 for length in shape_of(around)], inputs.shape)
    squares = np.zeros(shape_of(around), np.float32)
    for axis, (own, mask) in enumerate(sections):
        mask = placed(mask, own, (*around[:axis], own[axis], *around[axis + 1 :]))
        outside, inside = (distance_transform(one, inputs.spacing) for one in (mask, ~mask))
        depths = (inside - outside).clip(max=extent(around) * inputs.spacing.max())
        squares += np.square(1 - depths / depths.max()) / 2  # 1 on an ellipsoid's surface
    is_free = (squares > (1 - REFINED.body_band) ** 2) & (squares < (1 + REFINED.body_band) ** 2)
    regions.add(state, mark.marker, around, squares < 1, is_free)


def _section(state: State, mark: Mark, box: Box, axis: int, at: int) -> tuple[Box, Bools]:
    """The box and the mask of the object in one slice of the volume."""
    points: Points = np.delete(mark.points[mark.points[:, axis] == at], axis, axis=1)
    with state.section(axis, at) as plane:
        shown = [(*box[:axis], *box[axis + 1 :])]
        answer = planes.first_answer(plane, Mark.of(mark.marker, points), shown)
    window = answer.closeup.window
    seeds = np.zeros(shape_of(window.box), bool)
    seeds[index_within(points, window.box)] = True
    mask = components_of(window.write(answer.logits, window.box) > 0, seeds)
    used = bounding_box(mask) or ()
    own = absolute(used, window.box)
    return (*own[:axis], slice(at, at + 1), *own[axis:]), np.expand_dims(mask[used], axis)
