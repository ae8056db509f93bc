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
    """That of the worse method."""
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


def test_the_strict_frame_keeps_the_object_off_it(rng):
    image, _, markers = scene(rng, np.s_[20:60, :50])
    assert not hws.segment(image, markers, None, "algorithm1", gradient="rgb", frame=True)[
        :, 0
    ].any()


def test_a_stroke_up_to_the_frame_takes_it(rng):
    image, truth, markers = scene(rng, np.s_[:, :110])
    markers[40, :60] = markers[:, 55] = 2
    assert iou(image, markers, truth) > 0.98


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_a_thin_stack_has_no_lid(rng, depth):
    image, truth, markers = scene(rng, np.s_[:, 10:30, 10:30], (depth, 40, 40))
    assert iou(image, markers, truth) > 0.98


def test_the_frame_follows_a_mask(rng):
    image, truth, markers = scene(rng, np.s_[20:60, 30:80])
    assert iou(image, markers, truth, mask=np.pad(np.ones((80, 110)), 5)) > 0.98


def test_several_objects_do_without_the_frame(rng):
    image, _, markers = scene(rng, np.s_[20:60, 30:80])
    markers[70, 10] = 3
    np.testing.assert_array_equal(
        *(hws.segment(image, markers, None, "algorithm1", frame=one) for one in ("auto", False))
    )
