"""One cell around each nucleus."""

import numpy as np
import pytest
from drawn_cells import CENTRES, two_stains
from numpy.testing import assert_array_equal
from scipy import ndimage

import napari_hws as hws

IMAGE, NUCLEI, CELLS = two_stains()


def ious(found, truth):
    return [hws.object_scores(found == n, truth == n).iou for n in np.unique(found)[1:]]


def test_each_cell_has_its_nucleus_whole_and_its_number():
    seeds = NUCLEI * 10**8
    cells = hws.detect_objects(IMAGE[1], seeds=seeds)
    assert_array_equal(cells[seeds > 0], seeds[seeds > 0])
    assert min(ious(cells // 10**8, CELLS)) > 0.88


def test_a_neighbour_whose_nucleus_was_not_found_is_not_taken_in():
    cells = hws.detect_objects(IMAGE[1], diameter=40, seeds=NUCLEI * (NUCLEI != 5))
    assert min(ious(cells, CELLS)) > 0.88 and not cells[CENTRES[5]]


def test_the_stain_of_the_nuclei_alone_gives_rings():
    cells = hws.detect_objects(IMAGE[0], seeds=NUCLEI)
    assert_array_equal(cells, hws.detect_objects(IMAGE[0], seeds=NUCLEI, distance=0.25 * 15.8))


def test_a_seed_on_bare_ground_gets_a_ring_and_the_others_their_cells():
    seeds = NUCLEI.copy()
    seeds[10:18, 105:113] = 1
    cells = hws.detect_objects(IMAGE[1], diameter=40, seeds=seeds)
    assert 150 < np.sum(cells == 1) < 260 and min(ious(cells * (cells > 1), CELLS)) > 0.88


def test_a_distance_is_in_the_units_of_the_spacing_and_stays_within_the_mask(rng):
    seeds, spacing = np.zeros((9, 30, 30), int), (2, 0.5, 0.5)
    seeds[4, 15, 10], seeds[4, 15, 19] = 7, 2
    mask = np.indices(seeds.shape)[1] < 20
    cells = hws.detect_objects(
        rng.random(seeds.shape), None, spacing, mask=mask, seeds=seeds, distance=4
    )
    away = np.array([ndimage.distance_transform_edt(seeds != n, spacing) for n in (7, 2)])
    assert_array_equal(
        cells, np.array([7, 2])[away.argmin(axis=0)] * (away.min(axis=0) <= 4) * mask
    )


def test_no_seeds_give_no_objects_and_cells_at_the_border_can_be_left_out():
    assert not hws.detect_objects(IMAGE[1], seeds=0 * NUCLEI).any()
    cells = hws.detect_objects(IMAGE[1], seeds=NUCLEI, distance=17, keep_border=False)
    assert np.unique(cells).tolist() == [0, 3, 5, 9]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seeds": NUCLEI[1:]}, "shape"),
        ({"seeds": NUCLEI > 0}, "true or false"),
        ({"seeds": NUCLEI / 2}, "whole numbers"),
        ({"seeds": -NUCLEI}, "from 1"),
        ({"seeds": NUCLEI, "distance": -1}, "distance"),
        ({"distance": 3}, "needs the seeds"),
    ],
)
def test_bad_seeds_are_refused_with_their_cause(options, cause):
    with pytest.raises(hws.InputError, match=cause):
        hws.detect_objects(IMAGE[1], **options)


@pytest.mark.parametrize("wider", [0, 2])
def test_nuclei_that_are_dark_in_the_stain_of_the_cells_are_grown_around(wider):
    holes = ndimage.distance_transform_edt(NUCLEI == 0) <= wider
    cells = hws.detect_objects(np.where(holes, 20, IMAGE[1]), diameter=40, seeds=NUCLEI)
    assert min(ious(cells, CELLS)) > 0.88
