"""The region of the hierarchy that a stroke most likely means.

Rays leave the stroke in all directions, and cross the outlines of ever larger regions around it.
The best region is the one whose outline stands out most from the contours inside it. The leaves
just beyond that outline are the automatic background, against which Algorithm 1 is run.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_hws._kernels import rays
from napari_hws.core.arrays import Bools, Doubles, Floats, Ints, distinct
from napari_hws.core.boxes import absolute, bounding_box, grown, shape_of, union
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.label_ranges import LabelRanges
from napari_hws.core.markers import FIRST_OBJECT
from napari_hws.core.refinement.inputs import RefinementInputs
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Mark, Points, box_around
from napari_hws.core.refinement.state import State

NO_LEAVES: Ints = np.empty(0, np.int32)


class Proposal(NamedTuple):
    """A region: its ranges of leaves, the box around the rays in it, and its outline's weight."""

    ranges: LabelRanges
    box: Box
    strength: float

    def bounds(self, inputs: RefinementInputs, step: int = 1) -> Box:
        """The box around the region, which may reach round corners that no ray did.

        With a `step`, only pixels that far apart are looked at.
        """
        box = self.box
        while True:
            outer = grown(box, [2 * step + length // 8 for length in shape_of(box)], inputs.shape)
            inside = self.mask(inputs, tuple(slice(part.start, part.stop, step) for part in outer))
            if used := bounding_box(inside):
                used = tuple(slice(step * part.start, step * (part.stop - 1) + 1) for part in used)
                box = union(box if step > 1 else None, absolute(used, outer)) or box
            if grown(box, step, inputs.shape) == grown(box, step, outer):
                return box

    def mask(self, inputs: RefinementInputs, box: Box) -> Bools:
        """The region's pixels in a box, whose slices may have a step."""
        return (self.ranges.table(inputs.tree.n_leaves) > 0)[inputs.leaves[box]]


class Rays:
    """The leaves and the contours that rays from some painted pixels cross."""

    def __init__(self, inputs: RefinementInputs, points: Points) -> None:
        self._inputs, self._points = inputs, points
        shape = np.array(inputs.shape)
        is_thin = shape * inputs.spacing < REFINED.thin_stack
        is_thin &= REFINED.thin_aspect * shape <= np.sort(shape)[-2:].min()
        is_on_border = (((points == 0) | (points == shape - 1)) & ~is_thin).any()
        is_long = (np.ptp(points, axis=0) > REFINED.border_stroke * shape.max()).any()
        self._min_enclosed = (
            REFINED.min_enclosed_at_border if is_on_border and is_long else REFINED.min_enclosed
        )
        directions = _directions(len(shape)) * ~is_thin / inputs.spacing
        self._origins = points[np.arange(len(directions)) * len(points) // len(directions)]
        self._moves = directions / np.abs(directions).sum(axis=1, keepdims=True)
        entered, steps = np.zeros((2, len(directions), REFINED.max_crossings), np.int32)
        crossed = np.zeros(entered.shape, np.float32)
        weights = inputs.weights.reshape(len(shape), -1)
        origins = self._origins.astype(np.int64)
        leaves = inputs.leaves.reshape(-1)
        rays.cast(leaves, weights, shape, origins, directions, entered, crossed, steps)
        used = np.s_[:, : np.count_nonzero(entered.any(axis=0)) + 1]
        self._entered, self._steps = entered[used], steps[used]
        self._crossed = (crossed[used] - inputs.weight_range[0]) * (self._entered > 0)
        self.marked = distinct(inputs.leaves[tuple(points.T)])

    def proposals(self, rivals: Ints = NO_LEAVES, count: int = 1) -> list[Proposal]:
        """The best regions that hold the painted leaves and none of the sorted `rivals`."""
        index, marked = self._inputs.index, self.marked
        rivals, owners = rivals[~np.isin(rivals, marked)], np.full_like(marked, FIRST_OBJECT)
        leaves = distinct(np.append(self._entered, marked))
        is_marked = np.isin(leaves, marked)
        levels = _join_levels(self._inputs.tree.join_levels, leaves, is_marked)
        levels[index.label_ranges(marked, owners, rivals).owners_of(leaves) == 0] = np.inf
        levels[is_marked] = -np.inf
        ranks = np.unique(levels, return_inverse=True)[1]
        tops, exits = _exits(ranks[np.searchsorted(leaves, self._entered)], ranks.max())
        inner = np.maximum.accumulate(np.roll(self._crossed, 1, axis=1), axis=1).take(exits)
        enclosed = (self._entered.take(exits) > 0).mean(axis=0)
        strengths = self._crossed.take(exits).mean(axis=0) / np.maximum(enclosed, 1e-9)
        scores = strengths - REFINED.inner_share * inner.mean(axis=0)
        if self._inputs.are_levels:  # then the region that lasts longest is the best
            faint = REFINED.faint_level * self._inputs.weight_range[1]
            scores = strengths / (inner.mean(axis=0) + faint)
        scores *= 1 - REFINED.border_cost * (1 - enclosed)
        scores[enclosed < self._min_enclosed] = -np.inf
        lengths, found = self._steps.take(exits), list[Proposal]()
        sizes = np.log(lengths.mean(axis=0) + 1)
        while not found or (len(found) < count and scores.max() > -np.inf):
            best = int(scores.argmax())
            background = distinct(np.append(rivals, leaves[(ranks > tops[best]) & (leaves > 0)]))
            ends = (self._origins + self._moves * lengths[:, best, None]).astype(np.intp)
            ends = ends.clip(0, np.subtract(self._inputs.shape, 1))
            ranges = index.label_ranges(marked, owners, background)
            box = box_around(np.concatenate([ends, self._points]))
            found.append(Proposal(ranges, box, float(strengths[best])))
            scores[np.abs(sizes - sizes[best]) < math.log(REFINED.distinct_sizes)] = -np.inf
        return found


def propose(state: State, mark: Mark, count: int = 1) -> list[Proposal]:
    """The best regions around a mark that hold no other marker's paint.

    Only the paint within the regions is read, so that the step does not depend on distant strokes.
    """
    rays, rivals = Rays(state.inputs, mark.points), NO_LEAVES
    while True:
        proposals = rays.proposals(rivals, count)
        around = mark.box
        for proposal in proposals:
            around = union(around, proposal.box) or around
        met = distinct(state.inputs.leaves[tuple(state.rival_points(mark.marker, around).T)])
        met = met[~np.isin(met, rays.marked) & ~np.isin(met, rivals)]
        if not any(proposal.ranges.owners_of(met).any() for proposal in proposals):
            return proposals
        rivals = distinct(np.append(rivals, met))


@cache
def _directions(ndim: int) -> Doubles:
    """Directions all around, mixed so that any few in a row are spread out."""
    if ndim == 2:
        mixed = np.arange(REFINED.n_rays) * 19 % REFINED.n_rays  # 19 and n_rays are coprime
        angles = (mixed + 0.5) * 2 * math.pi / REFINED.n_rays
        return np.column_stack([np.sin(angles), np.cos(angles)])
    # RandomState gives the same numbers in every version of NumPy.
    half = np.random.RandomState(0).normal(size=(REFINED.n_volume_rays // 2, ndim))
    return np.stack([half, -half], axis=1).reshape(-1, ndim)


def _exits(ranks: NDArray[np.intp], outside: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The highest rank in each nested region, and where in the flat `ranks` each ray leaves it."""
    reached = np.maximum.accumulate(ranks, axis=1)
    tops = np.union1d(reached[reached < outside], 0)
    offsets = np.arange(len(ranks))[:, None] * (outside + 1)
    return tops, np.searchsorted((reached + offsets).ravel(), tops + offsets, side="right")


def _join_levels(join_levels: Floats, leaves: Ints, is_marked: Bools) -> Floats:
    """The level at which each of the sorted leaves, 0 among them, first joins a marked one."""
    between = np.maximum.reduceat(join_levels[: leaves[-1]], leaves[:-1])
    levels, ranks = np.unique(np.concatenate([[np.inf], between, [np.inf]]), return_inverse=True)

    def from_one_side(before: NDArray[np.intp], marks: Bools) -> NDArray[np.intp]:
        # A higher offset after each marked leaf makes the running maximum start afresh.
        offsets = (marks.cumsum() - marks) * len(levels)
        return np.maximum.accumulate(before + offsets) - offsets

    left = from_one_side(ranks[:-1], is_marked)
    return levels[np.minimum(left, from_one_side(ranks[:0:-1], is_marked[::-1])[::-1])]
