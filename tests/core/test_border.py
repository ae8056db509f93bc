import numpy as np
import pytest

import napari_hws as hws
from napari_hws.core.live import METHODS


def scene(rng, box, shape=(90, 120)):
    """A noisy bright box, and a dab of object marker in its middle."""
    truth, markers = np.zeros(shape, bool), np.zeros(shape, np.uint8)
    truth[box] = True
    markers[tuple(slice(int(i.mean()), int(i.mean()) + 3) for i in np.nonzero(truth))] = 2
    return truth + rng.normal(0, 0.05, shape), truth, markers


def iou(image, markers, truth, **options):
    """The IoU of whichever method scores lower."""
    every = (hws.segment(image, markers, None, one, gradient="rgb", **options) for one in METHODS)
    return min(hws.object_scores(labels, truth).iou for labels in every)


@pytest.mark.parametrize(
    "box",
    [np.s_[20:60, 30:80], np.s_[20:60, :50], np.s_[50:, 70:], np.s_[:, 40:70], np.s_[:, :60]],
    ids=["inside", "one side", "a corner", "two sides", "half"],
)
def test_one_dab_gives_the_object_and_a_background_dab_keeps_it(rng, box):
    image, truth, markers = scene(rng, box)
    assert iou(image, markers, truth) > 0.98
    markers[5, 100] = 1
    assert iou(image, markers, truth) > 0.98


def test_a_border_that_always_counts_keeps_the_object_off_it(rng):
    image, _, markers = scene(rng, np.s_[20:60, :50])
    assert not hws.segment(image, markers, None, "algorithm1", gradient="rgb", frame=True)[
        :, 0
    ].any()


def test_a_stroke_up_to_the_border_lets_the_object_reach_it(rng):
    image, truth, markers = scene(rng, np.s_[:, :110])
    markers[40, :60] = markers[:, 55] = 2
    assert iou(image, markers, truth) > 0.98


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_an_object_fills_all_slices_of_a_thin_stack(rng, depth):
    image, truth, markers = scene(rng, np.s_[:, 10:30, 10:30], (depth, 40, 40))
    assert iou(image, markers, truth) > 0.98


def test_the_edge_of_a_mask_counts_as_the_border(rng):
    image, truth, markers = scene(rng, np.s_[20:60, 30:80])
    assert iou(image, markers, truth, mask=np.pad(np.ones((80, 110)), 5)) > 0.98


def test_the_border_is_not_background_once_there_are_several_objects(rng):
    image, _, markers = scene(rng, np.s_[20:60, 30:80])
    markers[70, 10] = 3
    np.testing.assert_array_equal(
        *(hws.segment(image, markers, None, "algorithm1", frame=one) for one in ("auto", False))
    )


def algorithm_1(image, markers):
    live = hws.LiveSegmentation(hws.build_hierarchy(hws.edge_weights(image, "rgb"), "qfz"))
    live.update(markers)
    return live.labels == 2


def test_a_stroke_that_stops_just_short_of_the_sides_frees_them(rng):
    _, truth, markers = scene(rng, np.s_[:, :110])
    markers[40, 2:60] = markers[2:-2, 55] = 2
    np.testing.assert_array_equal(algorithm_1(truth, markers), truth)


def test_the_strongest_outline_wins_once_background_strokes_fence_the_border_off():
    """The wider of two nested regions has a slightly stronger outline, and reaches the border."""
    image, markers = np.zeros((90, 120)), np.zeros((90, 120), int)
    image[20:70, :80], image[35:55, 40:60] = 1.1, 2.1
    markers[45, 50], markers[5, 100] = 2, 1
    np.testing.assert_array_equal(algorithm_1(image, markers), image > 0)


def test_an_object_does_not_take_most_of_the_border_for_one_strong_edge():
    image, markers = np.zeros((90, 120)), np.zeros((90, 120), int)
    image[35:55, 40:60], image[:, 115:], markers[45, 50] = 1, 10, 2
    np.testing.assert_array_equal(algorithm_1(image, markers), image == 1)


def test_the_border_does_not_count_in_a_leaf_that_both_kinds_of_stroke_share():
    live = hws.LiveSegmentation(hws.build_hierarchy(hws.edge_weights(np.zeros((60, 60)), "rgb")))
    markers = np.zeros((60, 60), int)
    markers[30, 20], markers[30, 40] = 2, 1
    live.update(markers)
    assert live.stuck and not live.uses_border
