"""Decide what became of each open track in one frame: it moved, divided, fused or is missing.

Each event has a cost, which is about minus the logarithm of its chance. The cheapest set of events
that uses no object twice is an integer programme, which SciPy's HiGHS solves.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from napari_hws.core.arrays import Bools, Doubles
from napari_hws.core.tracks.spots import Motion, Spots

NONE = -1
_ROUNDS = 30  # of belief propagation


@dataclass(frozen=True)
class LinkingParameters:
    """The tuned numbers of linking, each with the test that needs it."""

    #: An object is sought among its `neighbours` nearest, within so many diameters or, if that is
    #: further, so many usual steps. Cases: a division; fast cells.
    neighbours: int = 5
    reach_in_diameters: float = 2
    reach_in_steps: float = 5
    #: The cost of a track's start or end, and of one within a diameter of the image's border.
    #: Case: a cell that enters beside another.
    loose_end: float = 7
    at_border: float = 3
    #: A track may miss so many frames, and each takes this share off the cost of its end. Cases:
    #: gaps; a cell that was just seen goes first.
    longest_gap: int = 2
    missing: float = 0.2
    #: The cost of a division. The daughters' joint size spreads by `inheritance` about their
    #: mother's, and their ratios in size and brightness by `sisterhood`, as logarithms. Case:
    #: specks are no daughters.
    division: float = 3
    inheritance: float = 0.5
    sisterhood: float = 0.25
    #: Within `youth` frames of its birth, a cell divides at this further cost. Case: a newborn.
    young_mother: float = 4
    youth: int = 4
    #: The cost of two cells that are found as one. By as much, the two together must also fit the
    #: object better than either does alone. Case: a small neighbour that vanishes.
    fusion: float = 4


LINKING = LinkingParameters()


class OpenTracks(NamedTuple):
    """The tracks that may go on. Their `ends` are where they are expected, after `gaps` frames."""

    ends: Spots
    gaps: np.ndarray
    may_fuse: Bools
    is_young: Bools


def assign(
    tracks: OpenTracks, found: Spots, may_be_two: Bools, motion: Motion, size: Doubles
) -> tuple[np.ndarray, Doubles]:
    """The events, as rows of two ends and two found objects, and the chance that each is right.

    Unused places hold NONE. `size` is the image's.
    """
    ends, gaps, may_fuse, is_young = tracks
    if not len(ends.sizes) or not len(found.sizes):
        return np.zeros((0, 4), int), np.zeros(0)
    reach = max(LINKING.reach_in_diameters * motion.diameter, LINKING.reach_in_steps * motion.step)
    onward, steps = _nearest(ends, found, reach), motion.step * np.sqrt(1 + gaps)
    ending = _loose(ends, motion, size) * (1 - LINKING.missing * gaps)
    starting = _loose(found, motion, size)

    def moving(end: np.ndarray, one: np.ndarray) -> Doubles:
        before, after = ends.take(end), found.take(one)
        # The size of what the border cuts off is unknown. Case: a dense movie that drifts.
        is_cut = np.minimum(_to_border(before, size), _to_border(after, size)) < before.widths / 2
        sizes = np.where(is_cut, before.sizes, after.sizes)
        return _change(before, after._replace(sizes=sizes), steps[end], motion)

    end, one = _singles(onward)
    events = [(_rows(end, NONE, one, NONE), moving(end, one))]

    end, one, other = _pairs(onward)
    costs = _dividing(ends.take(end), found, one, other, steps[end])
    costs += LINKING.young_mother * is_young[end]
    # Otherwise a move and a start would do better, and the solver need not see it.
    can = costs < np.minimum(moving(end, one) + starting[other], moving(end, other) + starting[one])
    events.append((_rows(end, NONE, one, other)[can], costs[can]))

    one, end, other = _pairs(_nearest(found, ends, reach))
    costs = LINKING.fusion + _change(ends.paired(end, other), found.take(one), steps[end], motion)
    can = costs < np.minimum(moving(end, one), moving(other, one))
    can &= may_be_two[one] & may_fuse[end] & may_fuse[other] & (gaps[end] + gaps[other] == 0)
    events.append((_rows(end, other, one, NONE)[can], costs[can]))

    rows, costs = map(np.concatenate, zip(*events, strict=True))
    return _cheapest(rows, costs, ending, starting)


def _dividing(
    mothers: Spots, found: Spots, one: np.ndarray, other: np.ndarray, steps: Doubles
) -> Doubles:
    a, b, both = found.take(one), found.take(other), found.paired(one, other)
    return (
        LINKING.division
        + _surprise(_apart(mothers, both) / (2 * steps), 2)
        + _surprise(_apart(a, b) / mothers.widths, 2) / 2
        + np.square(np.log(both.sizes / mothers.sizes) / LINKING.inheritance) / 2
        + _surprise(np.log(a.sizes / b.sizes) / LINKING.sisterhood)
        + _surprise(np.log(a.brightness / b.brightness) / LINKING.sisterhood)
    )


def _cheapest(
    rows: np.ndarray, costs: Doubles, ending: Doubles, starting: Doubles
) -> tuple[np.ndarray, Doubles]:
    """The events that save most, against ending each track and starting one for each object."""
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array

    event, place = np.nonzero(rows != NONE)
    members = rows[event, place] + len(ending) * (place >= 2)
    loose = np.concatenate([ending, starting])
    uses = csr_array((np.ones(len(event)), (event, members)), (len(rows), len(loose)))
    gains = uses @ loose - costs
    if not len(worthy := np.flatnonzero(gains > 0)):
        return rows[:0], gains[:0]
    once = LinearConstraint(uses[worthy].T, ub=1)
    for integrality in 0, 1:  # the relaxed problem is far quicker, and mostly has a whole answer
        chosen = milp(
            -gains[worthy], integrality=integrality, bounds=Bounds(0, 1), constraints=once
        ).x
        if np.allclose(chosen, chosen.round(), atol=1e-6):
            break
    taken = worthy[chosen > 0.5]
    return rows[taken], _chances(event, members, gains)[taken]


def _chances(event: np.ndarray, members: np.ndarray, gains: Doubles) -> Doubles:
    """Each event's chance among all that compete for its members, by belief propagation."""
    claims = np.ones(len(event))  # the odds of an event, apart from its rivals for this member
    for _ in range(_ROUNDS):
        rivals = 1 + (np.bincount(members, claims)[members] - claims).clip(0)
        odds = np.exp(gains - np.bincount(event, np.log(rivals)))
        claims = np.sqrt(claims * odds[event] * rivals)
    return np.asarray(odds / (1 + odds))


def _surprise(spreads: Doubles, ndim: int = 1) -> Doubles:
    """The cost of a deviation by so many spreads, under Student's t with 3 degrees of freedom."""
    return (3 + ndim) / 2 * np.log1p(np.square(spreads) / 3)


def _change(before: Spots, after: Spots, steps: Doubles, motion: Motion) -> Doubles:
    return (
        _surprise(_apart(before, after) / steps, 2)
        + _surprise(np.log(after.sizes / before.sizes) / motion.growth) / 2
        + _surprise(np.log(after.brightness / before.brightness) / motion.flicker) / 2
    )


def _loose(spots: Spots, motion: Motion, size: Doubles) -> Doubles:
    is_near = _to_border(spots, size) < motion.diameter
    return np.where(is_near, LINKING.at_border, LINKING.loose_end)


def _to_border(spots: Spots, size: Doubles) -> Doubles:
    """The distance to the image's sides. Cells do not leave a volume by its top or bottom."""
    return np.minimum(spots.places, size - spots.places)[:, -2:].min(axis=1)


def _apart(first: Spots, second: Spots) -> Doubles:
    return np.linalg.norm(first.places - second.places, axis=1)


def _nearest(spots: Spots, others: Spots, reach: float) -> np.ndarray:
    """For each spot, the nearest others within reach, and then NONE."""
    from scipy.spatial import KDTree

    near = KDTree(others.places).query(spots.places, LINKING.neighbours, distance_upper_bound=reach)
    return np.where(near[1] < len(others.sizes), near[1], NONE)


def _singles(near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.nonzero(near != NONE)[0], near[near != NONE]


def _pairs(near: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pairs = near[:, list(combinations(range(near.shape[1]), 2))]
    exists = pairs[..., 1] != NONE
    return np.nonzero(exists)[0], pairs[exists][:, 0], pairs[exists][:, 1]


def _rows(*columns: np.ndarray | int) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*columns))
