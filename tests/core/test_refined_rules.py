"""Small drawn cases, each of which fails without one rule of the refined method."""

import numpy as np
import pytest
from scipy import ndimage

import napari_hws as hws


def photographed(image):
    blurred = ndimage.gaussian_filter(image.astype(float), 1.2)
    return blurred + np.random.default_rng(0).normal(0, 0.05, image.shape)


def dab(*point):
    return tuple(slice(at - 1, at + 2) for at in point)


def object_after(image, *strokes, **settings):
    """The pixels of object 2 after some strokes, each of which is a place and a marker."""
    work = hws.Annotation(image, **settings)
    for where, marker in strokes:
        work.paint(where, marker)
    return work.result == 2


def iou(found, truth):
    return hws.object_scores(found, truth).iou


def test_a_strong_edge_on_one_side_only_is_no_outline():
    image = np.zeros((120, 120))
    image[50:70, 30:50], image[:, 112:] = 1, 10
    found = object_after(image, (dab(60, 40), 2), gradient="rgb", hierarchy="qfz")
    np.testing.assert_array_equal(found, image == 1)


def test_a_dab_some_way_outside_an_object_extends_it_and_begins_no_other():
    disc = np.hypot(*(np.indices((300, 300)) - 80)) < 30
    found = object_after(disc * 1, (dab(80, 80), 2), (dab(80, 117), 2), gradient="step")
    assert ndimage.label(found)[1] == 1 and iou(found, disc) > 0.8


def test_a_drawn_shape_in_a_volume_keeps_its_arms():
    shape = np.zeros((44, 44, 44), int)
    shape[8:36, 8:18, 8:18] = shape[26:36, 8:36, 8:18] = 1
    np.testing.assert_array_equal(object_after(shape, (dab(13, 13, 13), 2)), shape)


def test_a_long_stroke_in_a_volume_follows_a_bent_tube():
    z, y, x = np.indices((30, 80, 80))
    from_axis = np.hypot(z - 15, np.hypot(y - 40, x - 40) - 28)
    stroke = (z == 15) & (from_axis < 1.5) & (y < 60)
    found = object_after(photographed(from_axis < 6), (stroke, 2), gradient="step")
    assert iou(found, from_axis < 6) > 0.85


@pytest.fixture
def two_bars():
    image = np.zeros((90, 120), int)
    image[35:55, 10:30], image[35:55, 30:80] = 1, 2
    return image


def test_a_dab_deep_in_a_neighbouring_region_adds_all_of_it(two_bars):
    found = object_after(two_bars, (dab(45, 20), 2), (dab(45, 38), 2), gradient="rgb")
    np.testing.assert_array_equal(found, two_bars > 0)


def test_a_background_dab_deep_in_one_region_of_an_object_removes_all_of_it(two_bars):
    work = hws.Annotation(two_bars, gradient="rgb")
    work.import_labels(2 * (two_bars > 0))
    work.reopen(2)
    work.paint(np.s_[:, 25:], 0)
    np.testing.assert_array_equal(work.result == 2, two_bars > 0)
    work.paint(dab(45, 38), 1)
    np.testing.assert_array_equal(work.result == 2, two_bars == 1)


def test_a_box_around_a_cell_gives_the_cell_and_not_its_nucleus():
    image = np.zeros((90, 90))
    image[15:75, 15:75], image[35:55, 35:55] = 3, 5.7
    work = hws.Annotation(image, gradient="rgb", hierarchy="qfz")
    work.enclose(np.s_[13:77, 13:77], 2)
    np.testing.assert_array_equal(work.result == 2, image > 0)


def test_a_whole_outline_beats_two_stronger_edges_that_leave_the_border_open():
    image = np.zeros((120, 120))
    image[50:70, 50:70], image[:, 112:], image[112:] = 1, 1.5, 1.5
    found = object_after(image, (dab(60, 60), 2), gradient="rgb", hierarchy="qfz")
    np.testing.assert_array_equal(found, image == 1)


def test_a_click_in_a_narrow_strip_gives_its_object():
    bar = np.zeros((8, 200), bool)
    bar[2:-2, 80:110] = True
    assert iou(object_after(photographed(bar), (dab(4, 95), 2), gradient="step"), bar) > 0.9


def test_an_object_reaches_to_the_middle_of_a_thick_round_wall():
    radius = np.hypot(*(np.indices((200, 200)) - 100))
    found = object_after(abs(radius - 48) < 8, (dab(100, 100), 2), gradient="boundary")
    assert iou(found, radius < 48) > 0.94


@pytest.mark.parametrize("dab_at", [(353, 531), (359, 533)])
def test_a_dab_adds_a_region_to_an_object_that_is_mostly_painted(dab_at):
    y, x = np.indices((700, 700))
    first, second = np.hypot(y - 350, x - 300), np.hypot(y - 350, x - 590)
    image = photographed(np.select([first < 200, second < 100], [0.6, 1]))
    strokes = (first < 125, 2), (np.hypot(y - dab_at[0], x - dab_at[1]) < 4, 2)
    found = object_after(image, *strokes, gradient="step")
    assert iou(found, (first < 200) | (second < 100)) > 0.95


def test_a_line_along_a_faint_margin_does_not_take_the_ground(data):
    [path] = data.glob("cells/check/deepcell-phase/images/3T3_set1*")
    work = hws.Annotation(hws.read_image(path).data)
    work.detect()
    line = np.zeros(work.markers.shape, bool)
    line[np.linspace(48, 61, 94).round().astype(int), np.arange(253, 347)] = True
    work.paint(line, 500)
    assert 500 < np.count_nonzero(work.result == 500) < 8000
