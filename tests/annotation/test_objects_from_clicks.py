"""The refined method through `Annotation`: cases 41 to 46, boxes, and the order of strokes."""

from dataclasses import replace

import numpy as np
import pytest
from fresh import as_in_a_window
from scipy import ndimage

import napari_hws as hws
from napari_hws.annotation import results
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.jobs import Jobs
from napari_hws.core.refinement import editing
from napari_hws.segmentation.settings import Settings

NUCLEI = "microscopy/nuclei-2d/{}/00ae65c1c663"


def discs(centres, radius, shape):
    """Labels from 2, split halfway where discs overlap."""
    away = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1)[..., None, :] - centres, axis=-1)
    return (away.argmin(axis=-1) + 2) * (away.min(axis=-1) < radius)


def photographed(image, noise=0.05):
    blurred = ndimage.gaussian_filter(image.astype(float), 1.2)
    return blurred + np.random.default_rng(0).normal(0, noise, image.shape)


def dab(*point):
    return tuple(slice(at - 1, at + 2) for at in point)


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


def innermost(mask):
    return np.unravel_index(
        ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1].argmax(), mask.shape
    )


@pytest.fixture
def nuclei(data):
    image, labels = (next(data.glob(NUCLEI.format(part) + "*")) for part in ("images", "labels"))
    return hws.Annotation.open(image), hws.read_image(labels).data


@pytest.fixture
def grid():
    centres = np.mgrid[30:200:45, 30:200:45].reshape(2, -1).T
    truth = discs(centres, 14, (200, 200))
    return photographed(truth > 0), truth, centres


@pytest.mark.parametrize("look", [photographed, np.asarray])
@pytest.mark.parametrize("shape", [(160, 160), (80, 80, 80)])
@pytest.mark.parametrize(("offset", "marker"), [(26, 1), (33, 2)])
def test_41_a_stroke_beside_the_outline_moves_it_there_only(look, shape, offset, marker):
    centre = np.array(shape) // 2
    truth = discs([centre], 30, shape) > 0
    work = hws.Annotation(look(truth * 1.0))
    work.paint(dab(*centre), 2)
    before = work.result == 2
    assert iou(before, truth) > 0.85
    point = (*centre[:-1], centre[-1] + offset)
    work.paint(dab(*point), marker)
    changed = np.argwhere((work.result == 2) != before)
    assert len(changed) > 3 ** len(shape) and np.linalg.norm(changed - point, axis=1).max() < 26
    assert iou(work.result == 2, before) > 0.9
    # The outline has moved: the stroke has left neither an island nor a hole.
    assert ndimage.label(work.result == 2)[1] == ndimage.label(work.result == 0)[1] == 1


def test_42_any_number_of_seeds_needs_no_background(nuclei):
    work, labels = nuclei
    by_size = np.argsort(np.bincount(labels.ravel())[1:]) + 1
    typical = by_size[len(by_size) // 2 :][:6]
    for marker, number in enumerate(typical, 2):
        work.paint(dab(*innermost(labels == number)), marker)
        assert (work.result > 0).mean() < 0.1
    scores = [iou(work.result == m, labels == n) for m, n in enumerate(typical, 2)]
    assert min(scores) > 0.5 and np.mean(scores) > 0.75


@pytest.mark.parametrize("noise", [0, 8])
def test_43_a_far_hot_patch_changes_no_object(noise, rng):
    centres = [(100, 100), (100, 134), (131, 117)]
    truth = discs(centres, 19, (256, 256))
    image = (100 + 200 * (truth > 0) + rng.normal(0, noise, truth.shape)).astype(np.uint16)
    hot = image.copy()
    hot[230:236, 230:236] = 65535
    found = []
    for work in map(hws.Annotation, (image, hot)):
        for marker, centre in enumerate(centres, 2):
            work.paint(dab(*centre), marker)
        found.append(work.result)
    for marker in 2, 3, 4:
        assert iou(found[1] == marker, truth == marker) > 0.85
        assert iou(found[1] == marker, found[0] == marker) > 0.97


@pytest.mark.parametrize("order", [(2, 1), (1, 2)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_44_a_thick_wall_is_split_in_the_middle_both_ways(mirrored, order):
    image = np.zeros((9, 41))
    image[:, 10:31] = 1
    work = hws.Annotation(image, gradient="boundary")
    for marker in order:
        work.paint((4, 4 if (marker == 2) != mirrored else 36), marker)
    labels = work.result[:, ::-1] if mirrored else work.result
    assert (labels[:, :20] == 2).all() and not labels[:, 21:].any()


@pytest.mark.parametrize("order", [(2, 1), (1, 2)])
def test_2_strokes_in_either_order_share_one_basin(order):
    work = hws.Annotation(np.zeros((32, 32)))
    for marker in order:
        work.paint(dab(15, 7 if marker == 2 else 24), marker)
    assert (work.result[:, :15] == 2).all() and not work.result[:, 17:].any()


@pytest.mark.parametrize("look", [photographed, np.asarray])
def test_45_a_kept_object_bounds_the_next(look):
    truth = discs([(50, 50), (50, 66)], 20, (100, 120))
    work = hws.Annotation(look(truth > 0), gradient="step")
    work.change(method="algorithm1", frame=False)
    work.paint(..., np.where(truth == 2, 2, 1))
    work.keep()
    work.change(method="refined")
    work.paint(dab(50, 72), 3)
    assert iou(work.result == 3, truth == 3) > 0.85


@pytest.mark.parametrize("method", ["refined", "algorithm1"])
def test_46_the_bear_survives_a_round_trip_through_a_ucm(data, tmp_path, method):
    work = hws.Annotation.open(next(data.glob("BSDS500/**/images/test/100007.jpg")))
    work.change(hierarchy="volume", method=method)
    work.paint(np.s_[160:164, 135:205], 2)
    before = work.result == 2
    hws.write_ucm(tmp_path / "bear.mat", work.editor.builds.hierarchy)
    work.use_hierarchy(hws.read_ucm(tmp_path / "bear.mat"))
    assert 0.02 < before.mean() < 0.06 and iou(work.result == 2, before) > 0.9


@pytest.mark.parametrize("look", [photographed, np.asarray])
@pytest.mark.parametrize("shape", [(90, 120), (50, 50, 90)])
def test_a_stroke_across_a_neighbour_takes_it_out(shape, look):
    middle = [length // 2 for length in shape[:-1]]
    truth = discs([(*middle, 30), (*middle, 58)], 16, shape)
    work = hws.Annotation(look(truth > 0))
    work.change(method="algorithm1", frame=False)
    work.paint(..., np.where(truth, 2, 1))
    work.keep()
    work.change(method="refined")
    work.reopen(2)
    work.paint((truth > 0) & (discs([(*middle, 30)], 2, shape) == 0), 0)
    np.testing.assert_array_equal(work.result == 2, truth > 0)
    work.paint((*middle, slice(52, 68)), 1)
    assert iou(work.result == 2, truth == 2) > 0.75


@pytest.mark.parametrize("look", [photographed, np.asarray])
@pytest.mark.parametrize("shape", [(90, 120), (50, 50, 90)])
def test_a_box_gives_the_object_in_it(shape, look, tmp_path):
    middle = [length // 2 for length in shape[:-1]]
    truth = discs([(*middle, 25), (*middle, 65)], 15, shape)
    work = hws.Annotation(look(truth > 0))
    work.enclose((*middle[:-1], slice(middle[-1] - 18, middle[-1] + 18), slice(47, 84)), 5)
    result = work.result
    assert iou(result == 5, truth == 3) > 0.8 and not work.markers.any()
    work.save(tmp_path / "box.hws")
    opened = hws.Annotation.open(tmp_path / "box.hws")
    opened.paint((0,) * len(shape), 1)
    np.testing.assert_array_equal(opened.result, result)
    assert opened.keep() == [5]
    work.paint(..., 0)
    assert not work.result.any()


def test_a_box_needs_the_refined_method_and_an_object():
    work = hws.Annotation(np.zeros((20, 20)))
    with pytest.raises(hws.InputError, match="from 2 up"):
        work.enclose(np.s_[2:9, 2:9], 1)
    work.change(method="algorithm1")
    with pytest.raises(hws.InputError, match="Refined"):
        work.enclose(np.s_[2:9, 2:9], 2)


def test_undo_redo_and_reopening_give_exactly_the_earlier_result(grid, tmp_path):
    work, seen = hws.Annotation(grid[0]), []
    for point, marker in ((75, 75), 2), ((75, 92), 2), ((66, 75), 1), ((120, 75), 3), ((75, 92), 0):
        work.paint(dab(*point), marker)
        seen.append(work.result)
    assert len({result.tobytes() for result in seen}) == len(seen)
    for earlier in seen[-2::-1]:
        work.undo()
        np.testing.assert_array_equal(work.result, earlier)
    for later in seen[1:]:
        work.redo()
        np.testing.assert_array_equal(work.result, later)
    work.keep()
    work.reopen(2)
    np.testing.assert_array_equal(work.result, seen[-1] * (seen[-1] == 2))
    work.paint(work.markers > 0, 0)
    assert not work.result.any()


def test_a_saved_result_stands_where_another_machine_would_give_another(
    grid, tmp_path, monkeypatch
):
    work = hws.Annotation(grid[0])
    work.paint(dab(75, 75), 2)
    work.save(tmp_path / "work.hws")
    monkeypatch.setattr(editing, "apply_stroke", lambda state, prompt: None)
    opened = hws.Annotation.open(tmp_path / "work.hws")
    opened.paint((5, 5), 1)
    np.testing.assert_array_equal(opened.result, work.result)


def test_a_drag_gives_the_same_at_any_speed(grid):
    whole, pieces = hws.Annotation(grid[0]), hws.Annotation(grid[0])
    for work in whole, pieces:
        work.paint(dab(75, 75), 2)
    whole.paint(np.s_[75:77, 84:100], 2)
    for x in range(84, 100, 4):
        pieces.editor.drag(pieces.view, np.s_[75:77, x : x + 4], np.ones((2, 4), bool), 2)
    np.testing.assert_array_equal(pieces.result, whole.result)


def test_erasing_one_of_many_clicks_redoes_only_its_neighbours(monkeypatch):
    image = np.kron(np.ones((8, 8)), np.pad(np.ones((12, 12)), 2))
    centres = np.mgrid[8:128:16, 8:128:16].reshape(2, -1).T
    work, fresh = hws.Annotation(image), hws.Annotation(image)
    for marker, centre in enumerate(centres, 2):
        work.paint(dab(*centre), marker)
        if marker > 2:
            fresh.paint(dab(*centre), marker)
    followed, follow = [], editing.apply_stroke
    monkeypatch.setattr(editing, "apply_stroke", lambda *given: followed.append(follow(*given)))
    work.paint(dab(*centres[0]), 0)
    np.testing.assert_array_equal(work.result, fresh.result)
    assert len(followed) <= 3 and work.result.max() == 65


def test_a_window_goes_on_in_the_background_when_strokes_take_long(grid, monkeypatch):
    image, truth, centres = grid
    script = hws.Annotation(image)
    work = as_in_a_window(script)
    work.editor.resume()
    work.editor.jobs.wait()
    monkeypatch.setattr(results, "DIRECT_SECONDS", 0.0)
    seeds = np.zeros_like(truth)
    seeds[tuple(centres.T)] = truth[tuple(centres.T)]
    for one in script, work:
        one.paint(..., seeds)
        one.paint(dab(75, 86), 1)
    assert work.editor.results.is_busy
    work.editor.jobs.wait()
    np.testing.assert_array_equal(work.result, script.result)
    assert iou(work.result > 0, truth > 0) > 0.85


def test_a_dab_beside_one_of_two_pieces_edits_that_one(grid):
    work = hws.Annotation(grid[0])
    work.paint(dab(30, 30), 2)
    work.paint(dab(165, 165), 2)
    before = work.result
    work.paint(dab(30, 47), 2)
    changed = np.argwhere(work.result != before)
    assert len(changed) > 9 and np.linalg.norm(changed - (30, 47), axis=1).max() < 22


def test_an_object_reopens_whole_on_another_level(grid):
    levels = grid[0], grid[0][::2, ::2]
    source = hws.Annotation(levels[0]).editor.source
    image = replace(source.image, levels=levels)
    view = replace(source.view, shapes=image.shapes, level=1)
    work = hws.Annotation.of(Editor(replace(source, image=image, view=view), Settings(), Jobs()))
    work.paint(dab(37, 37), 2)
    work.keep()
    work.change(level=0)
    kept = work.objects
    work.reopen(2)
    np.testing.assert_array_equal(work.result, kept)


def test_a_box_outlasts_the_eraser_a_far_scribble_and_algorithm_1(grid):
    work = hws.Annotation(grid[0])
    work.enclose(np.s_[13:48, 13:48], 2)
    boxed = work.result
    work.paint(dab(30, 42), 1)
    work.paint(dab(30, 42), 0)
    np.testing.assert_array_equal(work.result, boxed)
    work.paint(np.s_[164:167, 30:170], 2)
    np.testing.assert_array_equal(work.result[:60], boxed[:60])
    work.undo()
    work.paint(dab(120, 120), 3)
    work.change(method="algorithm1")
    with pytest.raises(hws.InputError, match="Object 2 is only a box"):
        work.keep()


@pytest.mark.parametrize("hollow", [np.s_[:0], np.s_[20:90, 40:110], np.s_[20:90, 40:88]])
def test_a_crisp_shape_comes_whole_from_a_click_in_its_corner(hollow, rng):
    truth = np.zeros((128, 128), bool)
    truth[20:110, 20:110], truth[hollow] = True, False
    work = hws.Annotation(truth + rng.normal(0, 0.03, truth.shape))
    work.paint(dab(105, 24), 2)
    assert iou(work.result == 2, truth) > 0.98


@pytest.mark.parametrize("radius", [20, 60])
@pytest.mark.parametrize("hole", [0, 0.4])
def test_a_click_near_the_rim_gives_a_hole_only_if_there_is_one(radius, hole):
    away = np.hypot(*(np.indices((240, 240)) - 120)) / radius
    truth = (hole <= away) & (away < 1)
    work = hws.Annotation(photographed(truth, 0.03))
    work.paint((120, 120 + int(0.8 * radius)), 2)
    assert iou(work.result == 2, truth) > 0.95


@pytest.mark.parametrize("inset", [0, 1])
def test_a_tight_box_gives_its_object(inset):
    truth = np.pad(np.ones((30, 40), int), 15)
    work = hws.Annotation(truth)
    work.enclose(np.s_[15 + inset : 45, 15 : 55 - inset], 2)
    np.testing.assert_array_equal(work.result, 2 * truth)


def test_finding_all_leaves_an_object_that_is_being_corrected(grid):
    work = hws.Annotation(grid[0])
    work.paint(dab(75, 75), 2)
    work.paint(np.s_[82:92, 60:90], 1)
    corrected = work.result
    work.detect()
    assert len(work.kept) == 15
    assert iou(work.result == 2, corrected == 2) > 0.95
