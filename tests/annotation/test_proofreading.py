"""Another tool's labels become objects, and are merged, split, drawn on and tidied."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import napari_hws as hws

#: The wall between two cells bends, so that no straight cut finds it.
Y, X = np.mgrid[:60, :90]
BOTH = (abs(Y - 30) < 20) & (abs(X - 45) < 35)
LEFT = BOTH & (38 + 3 * np.sin(Y / 6) > X)


def two_cells(depth=0, seed=0):
    """Work in which the two are one object, number 1, and where the left one is."""
    left, both = (np.stack([one] * depth) if depth else one for one in (LEFT, BOTH))
    noise = np.random.default_rng(seed).normal(0, 0.02, both.shape)
    work = hws.Annotation(both + 0.6 * left + noise, gradient="rgb")
    work.import_labels(both)
    return work, left


def blank(labels, **options):
    work = hws.Annotation(np.zeros(np.shape(labels)), gradient="rgb", **options)
    work.import_labels(labels)
    return work


@pytest.mark.parametrize("shape", [(30, 40), (6, 10, 12), (3, 4, 10, 12)])
def test_labels_keep_their_numbers_through_undo_and_saving(tmp_path, rng, shape):
    labels = rng.choice([0, 1, 2, 7, 70_000], shape)
    work = blank(labels)
    work.undo()
    assert not work.kept
    work.redo()
    work.save(tmp_path / "a.hws")
    assert_array_equal(hws.read_work(tmp_path / "a.hws").labels(), labels)


def test_labels_from_a_file_reach_beyond_the_crop(tmp_path, rng):
    hws.write_labels(tmp_path / "a.png", labels := rng.integers(0, 9, (30, 40)))
    work = hws.Annotation(np.zeros((30, 40)), gradient="rgb", crop=[(5, 20), (5, 20)])
    work.import_labels(tmp_path / "a.png")
    work.change(crop=None)
    assert_array_equal(work.objects, labels)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.ones((40, 30), int), r"\(40, 30\).*\(30, 40\)"),
        (np.full((30, 40), -1), "whole numbers"),
        (np.full((30, 40), 0.5), "whole numbers"),
        (np.zeros((30, 40), int), "no object"),
    ],
)
def test_wrong_labels_are_refused(labels, cause):
    work = hws.Annotation(np.zeros((30, 40)), gradient="rgb")
    with pytest.raises(hws.InputError, match=cause):
        work.import_labels(labels)
    assert not work.editor.history.past


def test_a_second_import_takes_nothing_from_the_first():
    work = blank([[1, 1, 0, 0, 0, 0]] * 2)
    work.import_labels([[0, 5, 5, 0, 1, 1]] * 2)
    assert work.objects[0].tolist() == [1, 1, 5, 0, 6, 6] and work.editor.status.is_problem


def test_an_import_over_the_same_objects_leaves_no_slivers():
    work = blank([[1, 1, 1, 1, 0, 0, 0]] * 2)
    work.import_labels([[4, 4, 4, 4, 4, 0, 5]] * 2)
    assert work.editor.status.text.endswith(". Left out 1 that kept objects cover.")
    assert "gave up" not in work.editor.status.text
    assert work.objects[0].tolist() == [1, 1, 1, 1, 0, 0, 5]


@pytest.mark.parametrize("method", ["refined", "algorithm1"])
def test_object_1_is_reopened_corrected_and_kept_as_1(tmp_path, method):
    work, left = two_cells()
    work.change(method=method)
    work.add_class("cell")
    work.set_class("cell", 1)
    work.set_class(None)
    work.reopen(1)
    assert_array_equal(work.result > 0, BOTH)
    work.paint(np.s_[15:45, 60:63], 1)
    work.save(tmp_path / "a.hws")
    work = hws.Annotation.open(tmp_path / "a.hws")
    assert work.keep() == [1] and work.table()[0]["class"] == "cell"
    assert (work.objects[left] == 1).mean() > 0.95 and not work.objects[15:45, 60:63].any()


@pytest.mark.parametrize("depth", [0, 5])
@pytest.mark.parametrize(
    "where",
    [[(30, 15), (20, 55)], [np.s_[5:55, 39]], [np.s_[14:46, 37:40]]],
    ids=["clicks", "a line across", "a line that stops short"],
)
def test_a_split_follows_the_contour(depth, where):
    work, left = two_cells(depth)
    assert work.split(*((2,) * bool(depth) + one for one in where)) == [1, 2]
    assert hws.object_scores(work.objects == 2, left).iou > 0.98
    assert_array_equal(work.objects > 0, np.broadcast_to(BOTH, left.shape))
    work.merge(1, 2)
    assert work.objects.max() == 1 and len(work.editor.history.past) == 3


def test_without_a_contour_a_split_takes_the_neck_or_the_line():
    discs = (np.hypot(Y - 30, X - 25) < 18) | (np.hypot(Y - 30, X - 52) < 13)
    work = blank(discs)
    work.split((30, 12), (30, 50))
    assert abs(np.argmax(work.objects[30] == 2) - 41) <= 2
    work.undo()
    work.split(np.s_[5:55, 20])
    assert abs(np.argmax(work.objects[30] == 1) - 20) <= 1


@pytest.mark.parametrize("where", [[(2, 2), (30, 30)], [np.s_[5:14, 40]], [(30, 30)], []])
def test_a_split_that_divides_nothing_says_so(where):
    work, _ = two_cells()
    with pytest.raises(hws.InputError):
        work.split(*where)
    assert len(work.kept) == 1


@pytest.mark.parametrize("shape", [(20, 24), (5, 8, 9)])
def test_drawing_changes_exactly_the_pixels_under_it(rng, shape):
    work = blank(expected := rng.integers(0, 5, shape))
    for number in rng.integers(0, 8, 30):
        work.draw(where := rng.random(shape) < rng.choice([0.05, 0.6]), number)
        expected = np.where(where, number, expected)
        assert_array_equal(work.objects, expected)
        assert sum(kept.n_pixels for kept in work.kept) == np.count_nonzero(expected)


def test_tidying_takes_no_other_objects_pixels():
    labels = np.zeros((40, 60), int)
    labels[5:25, 5:25], labels[30, 30], labels[5:25, 35:55] = 1, 1, 3
    labels[8:11, 8:11], labels[15:18, 15:18], labels[10:13, 40:43] = 0, 2, 0
    work = blank(labels)
    work.tidy("holes", 1)
    assert (work.objects[9, 9], work.objects[16, 16], work.objects[11, 41]) == (1, 2, 0)
    work.tidy("holes")
    work.tidy("fragments")
    assert (work.objects[11, 41], work.objects[30, 30], len(work.editor.history.past)) == (3, 0, 4)


def test_tidying_says_what_the_crop_kept_it_from():
    work = blank(BOTH, crop=[(0, 60), (0, 40)])
    work.tidy("outline")
    assert work.editor.status.is_problem and "Left out 1 " in work.editor.status.text


def test_smoothing_shortens_the_outline_and_keeps_the_size(rng):
    rough = np.hypot(Y - 30, X - 45) < 20 + rng.normal(0, 1, Y.shape)
    work = blank(rough)
    [before] = work.table()
    work.tidy("outline")
    [after] = work.table()
    assert after["pixels"] == pytest.approx(before["pixels"], abs=2)
    assert after["circularity"] > 0.85 > before["circularity"]
    assert ndimage.label(work.objects)[1] == 1


@pytest.mark.parametrize(
    ("strokes", "why"),
    [
        ([((30, 60), 2)], "object 1, which is kept"),
        ([((2, 2), 1)], "none yet"),
        ([((30, 20), 2), ((31, 21), 2)], "part of the object already"),
        ([((30, 20), 2), ((2, 88), 1)], "background already"),
    ],
)
def test_a_stroke_that_does_nothing_says_why(strokes, why):
    work = hws.Annotation(BOTH + 1.0 * LEFT, gradient="rgb")
    work.import_labels(BOTH & ~LEFT)
    for stroke in strokes:
        assert not work.editor.status.is_problem
        work.paint(*stroke)
    assert work.editor.status.is_problem and why in work.editor.status.text


def test_a_failed_click_is_not_kept_in_silence():
    work = hws.Annotation(np.zeros((32, 32)), method="algorithm1")
    work.paint(np.s_[14:17, 23:26], 1)
    work.paint(np.s_[14:17, 6:9], 2)
    work.keep()
    assert work.editor.status.is_problem and "only 9 pixels" in work.editor.status.text


def test_what_is_painted_anywhere_stays_in_its_set():
    work = hws.Annotation(np.stack([BOTH] * 2), gradient="rgb", roles=("time", "space", "space"))
    work.paint((30, 60), 2)
    work.change(time_point=1, crop=[(0, 60), (0, 30)])
    with pytest.raises(hws.InputError, match="outside the crop"):
        work.use_set("nuclei")
    work.change(crop=None)
    work.use_set("nuclei")
    assert [(row["set"], row["frame"]) for row in work.table()] == [("objects", 0)]
    assert not work.editor.contents.strokes and len(work.editor.history.past) == 2
